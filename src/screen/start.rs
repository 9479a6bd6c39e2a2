//! Starting a session: scratchpads that are forgotten when their programs exit.

use std::io::stdin;
use std::os::fd::AsFd;

use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::call::Call;
use super::rc::{Script, Step};
use super::session::{is_window, window_title};
use super::stand_in::{self, Ending, PASSED_ON, StandIn};
use super::window::{self, Site};
use super::{log, on_server};
use crate::client::{self, Client, Signals, Wants};
use crate::cmdline::output;
use crate::config::bytes::Bytes;
use crate::config::paths;
use crate::config::settings::Settings;
use crate::error::{Code, Context, Error, Result, cause};
use crate::limits::LEAST_ROWS_FOR_STATUS;
use crate::protocol::request::{Remove, Wait};
use crate::protocol::{Info, Profile};
use crate::screenrc::words::Word;
use crate::screenrc::{self, NewWindow, Order, not_offered};
use crate::sys::{account, fd, tty};

/// A session while its windows are being started.
struct Startup<'a> {
    call: &'a Call<'a>,
    settings: Settings,
    client: Client,
    /// With all that the files and the flags set.
    profile: Profile,
    /// A viewer is about to come.
    attaches: bool,
    windows: Vec<Info>,
    /// With `-Dm`, this process is the session's.
    stand_in: Option<StandIn>,
}

/// A line of the files that has to wait for the server.
enum Planned {
    /// With the settings of the lines above it.
    Window(NewWindow, Box<Profile>),
    Other(Step),
}

/// They end a session that `-Dm` has started.
const LAST_SIGNALS: [i32; 3] = [SIGTERM, SIGINT, SIGHUP];

pub fn attached(call: &Call) -> Result<u8> {
    // A profile that starts screen unless STY is set would otherwise start sessions without end.
    if let Some(name) = call.context.enclosing().filter(|_| !call.flags.fresh) {
        let message = format!("this is inside {name}, and a session within it is not offered");
        return Err(Error::new(Code::BadRequest, message)
            .next("the prefix and c opens another shell, and -m nests a session"));
    }
    call.need_terminal()?;
    let Startup { client, profile, windows, attaches, .. } = start(call, true)?;
    if !attaches {
        return Ok(0);
    }
    let has_several = windows.len() > 1;
    let name = if has_several { &windows[0].session } else { &windows[0].name };
    call.attach(&profile, client, name.clone(), has_several)
}

pub fn detached(call: &Call) -> Result<u8> {
    if call.flags.foreground {
        return run_to_end(call);
    }
    let startup = start(call, false)?;
    if call.args.json() {
        output::json(&json!({ "name": startup.windows[0].name }))?;
    }
    Ok(0)
}

/// `-Dm`: lasts as long as the session. As in screen, the exit code is 1 after a signal, else 0.
fn run_to_end(call: &Call) -> Result<u8> {
    let mut signals = Signals::watch(Signals::heeded(&[&LAST_SIGNALS[..], &PASSED_ON].concat()))?;
    let Startup { client, windows, mut stand_in, .. } = start(call, false)?;
    let first = &windows[0];
    let ending = match &mut stand_in {
        Some(stand_in) => {
            drop(client);
            stand_in.stay(&mut signals, &LAST_SIGNALS)?
        }
        None => outlast(client, first, &mut signals)?,
    };
    if let Ending::Session = ending {
        return Ok(0);
    }
    // It fails only if the server has gone already.
    if let Ok(Some(mut client)) = call.context.try_connect(Wants::Control) {
        let remove = |info: Info| Remove { name: info.name, ..Remove::default() };
        let removals = running_beside(&mut client, first).into_iter().map(remove);
        _ = client.call_all(removals);
    }
    Ok(1)
}

/// The windows of this one's session; none if the server has gone.
fn running_beside(client: &mut Client, window: &Info) -> Vec<Info> {
    let mut infos = client.list().unwrap_or_default();
    infos.retain(|info| info.session_name() == window.session_name() && is_window(info));
    infos
}

/// Waits for each window in turn, with a server that is too old for stand-ins.
fn outlast(mut client: Client, first: &Info, signals: &mut Signals) -> Result<Ending> {
    let mut next = Some(first.name.clone());
    while let Some(name) = next {
        client.request(&Wait { name, ..Wait::default() })?;
        // An error frame says that the program had gone before the `wait`.
        while client.try_receive()?.is_none() {
            fd::wait_readable(&[client.as_fd(), signals.as_fd()], None);
            if signals.pending().any(|signal| LAST_SIGNALS.contains(&signal)) {
                return Ok(Ending::Signal);
            }
        }
        next = running_beside(&mut client, first).pop().map(|info| info.name);
    }
    Ok(Ending::Session)
}

/// As in `pts-3.host`, which scripts search `-ls` for.
fn usual_name() -> String {
    let device = tty::name(stdin()).unwrap_or_default();
    let device = device.strip_prefix("/dev").unwrap_or(&device).to_string_lossy();
    format!("{}.{}", device.replace('/', "-"), account::host_name())
}

fn note(error: &Error) {
    output::note(&format!("{error}; {}", error.next.as_deref().unwrap_or("it is passed over")));
}

/// What the flags set, which beats the files.
fn with_flags(mut profile: Profile, call: &Call) -> Profile {
    let flags = &call.flags;
    profile.shell = flags.shell.as_ref().map(Bytes::of).or(profile.shell);
    profile.term = flags.term.clone().or(profile.term);
    profile.scrollback = flags.scrollback.or(profile.scrollback);
    profile.escape = flags.escape.clone().or(profile.escape);
    profile.logs |= flags.log;
    profile.log_file = flags.log_file.clone().or(profile.log_file);
    profile
}

fn start<'a>(call: &'a Call, attaches: bool) -> Result<Startup<'a>> {
    let flags = &call.flags;
    if let Some(name) = flags.name.as_ref().filter(|name| name.contains('/')) {
        let instead = "sessions are not shared between users; give a name with no slash";
        return Err(not_offered(&format!("-S {name}"), instead));
    }
    let failed = || "cannot use the current folder".into();
    std::env::current_dir().or_next(Code::SpawnFailed, failed, "change to one that exists")?;
    let settings = call.settings(&Profile::default())?;
    let script = match &flags.rc_file {
        None if call.args.has("usual-keys") => Script::new(),
        chosen => Script::of_start(chosen.as_deref())?,
    };
    script.problems.iter().for_each(note);

    let here = Some(Bytes::of(paths::logical(".".as_ref())?));
    let mut profile = Profile { folder: here, ..Profile::default() };
    let mut steps = Vec::new();
    for Step { words, order } in script.steps {
        match order {
            Order::Set(setting) => screenrc::apply(&mut profile, setting),
            Order::Open(window) => {
                steps.push(Planned::Window(window, with_flags(profile.clone(), call).into()));
            }
            _ => steps.push(Planned::Other(Step { words, order })),
        }
    }
    let mut profile = with_flags(profile, call);
    let client = call.context.connect_or_start(Wants::Control)?;
    let has_one = client.hello.has_stand_ins();
    let stays = flags.foreground && !attaches;
    let stand_in = (has_one && stays).then(|| StandIn::register(call)).transpose()?;
    let forked = (has_one && !stays).then(|| stand_in::fork(call)).transpose();
    let forked = forked.unwrap_or_else(|error| {
        output::note(&format!("this session has no SCREEN process: {}", cause(&error)));
        None
    });
    profile.pid = stand_in.as_ref().map(|it| it.pid).or(forked.as_ref().map(|it| it.pid));
    let windows = Vec::new();
    let mut startup = Startup { call, settings, client, profile, attaches, windows, stand_in };
    let mut commands = Vec::new();
    for step in steps {
        match step {
            Planned::Window(window, profile) => match startup.open(&window, &profile, false) {
                Ok(number) => commands.push(on_server::select(number)),
                Err(error) => note(&error),
            },
            Planned::Other(step) => startup.follow(step, &mut commands),
        }
    }
    if startup.windows.is_empty() || !flags.operands.is_empty() {
        let is_alone = startup.windows.is_empty();
        let mut window = window::of_flags(call);
        window.title = window.title.or(startup.profile.shell_title.clone());
        let number = startup.open(&window, &startup.profile.clone(), is_alone)?;
        commands.extend((!is_alone).then(|| on_server::select(number)));
    }
    if let Some(window) = flags.window.as_ref().filter(|window| *window != "0") {
        commands.push(vec![b"select".into(), window.clone().into()]);
    }
    startup.send(&commands);
    Ok(startup)
}

impl Startup<'_> {
    /// Returns the window's number. With `is_alone`, no other has been or will be started.
    fn open(&mut self, window: &NewWindow, profile: &Profile, is_alone: bool) -> Result<u32> {
        let taken: Vec<u32> = self.windows.iter().map(|info| info.window).collect();
        let name = self.call.flags.name.clone().or_else(|| self.call.is_screen().then(usual_name));
        let site =
            Site { profile, title: name.as_deref().unwrap_or_default(), taken: &taken, env: None };
        let mut request = window::request(window, site, &self.settings)?;
        match self.windows.first() {
            Some(first) if first.session.is_empty() => {
                return Err(Error::new(Code::UnknownOp, "this server has one window to a session")
                    .next("run `harness daemon upgrade`"));
            }
            Some(first) => request.session = Some(first.session.clone()),
            None => {
                request.definition.name = name;
                request.profile = Some(self.profile.clone());
            }
        }
        request.attach = self.attaches && is_alone;
        request.token = self.call.args.text("token").filter(|_| self.attaches && is_alone);
        let lines = screenrc::status_rows(&self.profile, false).count;
        if self.attaches && lines > 0 {
            if let Some((cols, rows)) = request.cols.zip(request.rows)
                && rows + 1 >= LEAST_ROWS_FOR_STATUS + lines
            {
                request.resize(cols, rows - lines);
            }
        } else if self.attaches {
            client::leave_status_row(&mut request, &self.settings, false);
        }
        let started = match self.client.start(request) {
            // The windows so far have ended already, and their session with them.
            Err(error) if error.code == Code::UnknownHarness && !self.windows.is_empty() => {
                self.windows.clear();
                return self.open(window, profile, false);
            }
            outcome => outcome?.reply,
        };
        output::note_shortfall(&started);
        let number = started.harness_info.window;
        self.windows.push(Info { name: started.name, ..started.harness_info });
        Ok(number)
    }

    /// What is about one window goes to the last that was opened or selected, in order.
    fn follow(&mut self, Step { words, order }: Step, commands: &mut Vec<Vec<Word>>) {
        match order {
            Order::Detach => self.attaches = false,
            // A file's `select 0` often stands before there is any window.
            Order::Select(_)
            | Order::Title(_)
            | Order::Scrollback(_)
            | Order::Monitor(_)
            | Order::Silence(_)
                if self.windows.is_empty() => {}
            Order::Select(window) if !self.has_window(&window) => {}
            Order::Log(wish) => self.turn_log(wish).unwrap_or_else(|error| note(&error)),
            Order::Echo(_) | Order::Windows | Order::EachWindow(_) | Order::Redisplay => {}
            _ => commands.push(words),
        }
    }

    /// Before the first window there is nothing to log, as in screen.
    fn turn_log(&mut self, wish: Option<bool>) -> Result<()> {
        let Some(last) = self.windows.last() else { return Ok(()) };
        let path = log::path(&self.profile, last.session_title(), last.window, window_title(last))?;
        log::turn(&mut self.client, &last.name, wish, path)
    }

    fn has_window(&self, window: &str) -> bool {
        window
            .parse::<u32>()
            .ok()
            .is_none_or(|number| self.windows.iter().any(|it| it.window == number))
    }

    fn send(&mut self, commands: &[Vec<Word>]) {
        let Some(last) = self.windows.last().filter(|_| !commands.is_empty()) else { return };
        match on_server::run(&mut self.client, &last.name, true, commands) {
            Err(error) if error.code != Code::UnknownHarness => note(&error),
            _ => {}
        }
    }
}
