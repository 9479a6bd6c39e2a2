//! `-X` and `-Q`. What needs a file, or is known to every server, is done from here; the rest is
//! sent to the server as it was written.

use std::io::Write;

use super::call::Call;
use super::rc::{Script, Step};
use super::session::{Session, window_title};
use super::sessions::Sessions;
use super::window::{self, Site};
use super::{log, on_server};
use crate::client::Client;
use crate::cmdline::output;
use crate::config::bytes::Bytes;
use crate::config::paths;
use crate::config::screen_files::{create_hardcopy, explain_write};
use crate::error::{Code, Error, Result};
use crate::protocol::Info;
use crate::protocol::reply::Screened;
use crate::protocol::request::{
    Capture, CopyText, Lines, Logs, Remove, ScreenCommands, SendBreak, SendInput, Stop,
};
use crate::screenrc::words::{self, Word};
use crate::screenrc::{self, NewWindow, Order, Setting, not_offered};
use crate::text;

/// The session that commands are for.
struct Target<'a> {
    call: &'a Call<'a>,
    client: Client,
    session: Session,
    /// The window that the next command is about.
    info: Info,
    /// `None` if the server is too old to run commands.
    state: Option<Screened>,
    /// Commands that go together, so that a blank region lasts from one to the next.
    batch: Vec<Vec<Word>>,
}

pub fn run(call: &Call) -> Result<u8> {
    if call.flags.operands.is_empty() {
        return Err(Error::new(Code::BadRequest, "-X and -Q need a command")
            .next("`man harness-screen` lists them"));
    }
    // All are read first, so that an `eval` is refused whole, not carried out by half.
    let has_variables = call.flags.operands.iter().any(|it| it.as_encoded_bytes().contains(&b'$'));
    let mut script = read(call, Script::new())?;
    let mut sessions = Sessions::find(call)?;
    sessions.prefer_enclosing(call);
    if let Some(name) = &call.flags.name
        && ends_anything(&script)
    {
        // screen would end `web2` when asked to end a `web` that has gone.
        sessions.keep(|session| session.is_named(name), "only its whole name ends it");
    }
    let mut target = Target::new(call, sessions)?;
    if let Some(state) = target.state.as_ref().filter(|_| has_variables) {
        script = read(call, Script::within(state))?;
    }
    for problem in &script.problems {
        output::note(&problem.message);
    }
    if ends_anything(&script) {
        let orders = script.steps.iter().map(|step| &step.order);
        let selected =
            orders.take_while(|order| !matches!(order, Order::Open(_))).filter_map(|order| {
                if let Order::Select(window) = order { Some(window) } else { None }
            });
        for window in selected.chain(&call.flags.window).filter(|window| *window != ".") {
            target.session.named_window(window)?;
        }
    }
    for step in script.steps {
        target.take(step)?;
    }
    target.flush().map(|()| 0)
}

fn read(call: &Call, mut script: Script) -> Result<Script> {
    let expand = |word: &[u8]| words::expand(word, &|name| script.variable(name));
    script.take(call.flags.operands.iter().map(|it| expand(it.as_encoded_bytes())).collect())?;
    Ok(script)
}

fn ends_anything(script: &Script) -> bool {
    script.steps.iter().any(|step| matches!(step.order, Order::Quit | Order::Kill))
}

/// `screen COMMAND` inside a session opens a window there, in the present folder.
pub fn open_here(call: &Call) -> Result<u8> {
    let mut sessions = Sessions::find(call)?;
    sessions.prefer_enclosing(call);
    let mut target = Target::new(call, sessions)?;
    let mut window = window::of_flags(call);
    window.number =
        window.argv.first().and_then(|word| word.text().parse::<u16>().ok().map(u32::from));
    window.argv.drain(..usize::from(window.number.is_some()));
    target.open(&window, Some(Bytes::of(paths::logical(".".as_ref())?)))?;
    target.flush().map(|()| 0)
}

fn too_old(what: &str) -> Error {
    not_offered(what, "this server is too old for it; run `harness daemon upgrade`")
}

impl<'a> Target<'a> {
    fn new(call: &'a Call, sessions: Sessions) -> Result<Self> {
        let (mut client, session) = sessions.only(call)?;
        let info = call.window_in(&session)?.clone();
        let state = on_server::run(&mut client, &info.name, call.means_current(&session), &[])?;
        let mut target = Self { call, client, session, info, state, batch: Vec::new() };
        target.follow_window();
        Ok(target)
    }

    fn follow_window(&mut self) {
        let name = self.state.as_ref().map(|state| &state.window);
        if let Some(info) = self.session.windows.iter().find(|info| Some(&info.name) == name) {
            self.info = info.clone();
        }
    }

    fn flush(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        output::print(text::inert(&self.send(&batch)?))
    }

    /// Returns what they have to tell.
    fn send(&mut self, batch: &[Vec<Word>]) -> Result<String> {
        let Some(first) = batch.first() else { return Ok(String::new()) };
        let state = on_server::run(&mut self.client, &self.info.name, false, batch)?;
        let mut state = state.ok_or_else(|| too_old(&words::join(first)))?;
        let told = std::mem::take(&mut state.text);
        self.state = Some(state);
        self.follow_window();
        Ok(told)
    }

    fn take(&mut self, Step { words, order }: Step) -> Result<()> {
        let is_alone = self.state.is_none() || self.session.is_one_window;
        let is_ours = match &order {
            Order::Quit | Order::Kill | Order::Detach => true,
            Order::Stuff(_) => !self.info.zombie,
            // With `-X` it is for whoever is at the terminal.
            Order::Echo(_) | Order::Info if !self.call.flags.query => {
                self.flush()?;
                let message = self.send(&[words])?;
                self.batch.push(vec![b"wall".into(), message.into()]);
                return Ok(());
            }
            Order::Break | Order::Hardcopy { .. } | Order::ReadRegister(..) => true,
            Order::RemoveBuffer
            | Order::Log(_)
            | Order::WriteBuffer(_)
            | Order::Set(Setting::Register(b'.', _)) => true,
            Order::Select(_) => is_alone,
            Order::Windows | Order::Number(None) | Order::Title(None) => {
                is_alone
                    || self.batch.is_empty() && self.state.iter().all(|it| it.profile.is_none())
            }
            Order::Open(window) => return self.open(window, None),
            _ => false,
        };
        if !is_ours {
            self.batch.push(words);
            return Ok(());
        }
        self.flush()?;
        self.carry_out(order)
    }

    fn carry_out(&mut self, order: Order) -> Result<()> {
        let Self { client, session, info, .. } = self;
        let name = info.name.clone();
        let mut profile = self.state.as_ref().and_then(|it| it.profile.clone()).unwrap_or_default();
        let folder = profile.folder.get_or_insert(info.workdir.clone()).path().to_owned();
        let remove =
            |it: &Info| Remove { name: it.name.clone(), hang_up: true, ..Remove::default() };
        let title = |info: &Info| text::inert(&window_title(info));
        match order {
            Order::Quit | Order::Kill if !info.provenance.is_ad_hoc() => {
                client.call(&Stop { name, ..Stop::default() }).map(drop)
            }
            Order::Kill => client.call(&remove(info)).map(drop),
            Order::Quit => {
                // This process may run in `info`, and end with it.
                let others = session.windows.iter().filter(|other| other.name != name);
                let outcomes = client.call_all(others.chain([&*info]).map(remove))?;
                output::first_error(outcomes.into_iter().filter_map(Result::err).collect())
            }
            Order::Break => client.call(&SendBreak { name }).map(drop),
            Order::Detach => session.detach(client),
            Order::Stuff(text) => {
                client.call(&SendInput { name, text, raw: true, ..SendInput::default() }).map(drop)
            }
            Order::Hardcopy { history, file } => {
                let path =
                    screenrc::hardcopy_file(&profile, &folder, file, session.number_of(info));
                let copy = hardcopy(client, info, history)?;
                let mut file = create_hardcopy(&path, profile.appends_hardcopies)?;
                explain_write(file.write_all(&copy), &path)
            }
            Order::Log(wish) => {
                let number = session.number_of(info);
                let path = log::path(&profile, &session.short_name, number, window_title(info))?;
                log::turn(client, &name, wish, path)
            }
            Order::WriteBuffer(file) => {
                let request =
                    ScreenCommands { name, wants_copied: true, ..ScreenCommands::default() };
                screenrc::buffer_file(&profile, &folder, file)
                    .write(&client.call(&request)?.copied.0)
            }
            Order::RemoveBuffer => screenrc::buffer_file(&profile, &folder, None).remove(),
            Order::Set(Setting::Register(_, text)) => client.call(&CopyText { text }).map(drop),
            Order::ReadRegister(register, file) => {
                let text = screenrc::buffer_file(&profile, &folder, file).read()?;
                let words = vec![b"register".into(), vec![register], text.clone()];
                self.take(Step {
                    words,
                    order: Order::Set(Setting::Register(register, Bytes(text))),
                })
            }
            Order::Select(window) if window != "." => session.window(&window).map(drop),
            Order::Windows => {
                let numbered = |info| format!("{} {}", session.number_of(info), title(info));
                output::print(session.windows.iter().map(numbered).collect::<Vec<_>>().join("  "))
            }
            Order::Number(_) => {
                output::print(format!("{} ({})", session.number_of(info), title(info)))
            }
            Order::Title(_) => output::print(title(info)),
            _ => Ok(()),
        }
    }

    /// It is started from here, where its log can be opened and its failure be told.
    fn open(&mut self, window: &NewWindow, folder: Option<Bytes>) -> Result<()> {
        // Settings must have taken effect, but a blank region is to stay until this fills it.
        let is_layout = |words: &Vec<Word>| {
            matches!(
                Order::parse(words, &|_| None),
                Ok(Order::Regions(_) | Order::Layouts(_) | Order::Select(_))
            )
        };
        let layout = self.batch.extract_if(.., |words| is_layout(words)).collect();
        self.flush()?;
        self.batch = layout;
        let state = self.state.clone().ok_or_else(|| too_old("screen"))?;
        let mut profile = state.profile.unwrap_or_default();
        profile.folder = folder.or(profile.folder).or(Some(self.info.workdir.clone()));
        let taken: Vec<u32> = self.session.windows.iter().map(|info| info.window).collect();
        let title = &self.session.short_name;
        let site = Site { profile: &profile, title, taken: &taken, env: Some(state.env) };
        let mut request = window::request(window, site, &self.call.settings(&profile)?)?;
        request.session = Some(self.info.session.clone());
        request.resize(self.info.cols, self.info.rows);
        let started = self.client.start(request)?.reply;
        output::note_shortfall(&started);
        self.batch.push(on_server::select(started.harness_info.window));
        self.session.windows.push(started.harness_info);
        let Err(error) = self.flush() else { return Ok(()) };
        // It is no fault that a program has ended before it could be selected.
        let is_it = |info: &Info| info.name == started.name && info.is_running();
        if self.client.list()?.iter().any(is_it) { Err(error) } else { Ok(()) }
    }
}

/// As in screen, blank rows are written too.
fn hardcopy(client: &mut Client, info: &Info, history: bool) -> Result<Vec<u8>> {
    let screen = client.call(&Capture { name: info.name.clone(), ..Capture::default() })?.text;
    let mut copy = if history {
        let logs = Logs { name: info.name.clone(), lines: Some(Lines::All), ..Logs::default() };
        client.read_logs(logs)?.0
    } else {
        screen.clone().into_bytes()
    };
    copy.resize(copy.len() + info.rows.saturating_sub(screen.lines().count()), b'\n');
    Ok(copy)
}
