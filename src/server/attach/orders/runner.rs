//! One batch of orders. They work on copies of the profile and the layout, which take effect at the
//! end, so that `split`, `focus` and `screen` in a row make one change.

use std::collections::VecDeque;
use std::sync::Arc;

use super::regions;
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::limits::SCREEN_COMMANDS;
use crate::protocol::Profile;
use crate::screenrc::words::{self, Word};
use crate::screenrc::{self, NewWindow, Order, Setting};
use crate::server::attach::{screen_windows, travel};
use crate::server::chores::Step;
use crate::server::harness::Harness;
use crate::server::harness::finding::Found;
use crate::server::harness::registry::removed_meanwhile;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId};
use crate::server::viewer::{Dialog, Question, Viewer};
use crate::session::{Command, Layout, Prompt, Target};
use crate::supervisor::names;

/// What is left to do for a viewer, once the orders have run.
#[derive(Default)]
pub struct Sequel {
    pub viewer: Option<ConnectionId>,
    pub commands: Vec<Command>,
    /// For the page that one of those opens.
    pub keys: Vec<u8>,
    pub question: Option<Dialog>,
    /// What was asked for, which a client gets too.
    pub message: String,
    /// What has been done, which only a viewer is told.
    pub notice: String,
}

/// Where orders come from. From a key, `kill` and `quit` ask first. From a client, a bare `title`
/// tells the title, and does not ask for a new one.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Client,
    Key,
    Prompt,
}

pub struct Runner<'a> {
    pub(super) server: &'a mut Server,
    /// Of whoever gave the orders.
    pub(super) connection: ConnectionId,
    pub(super) origin: Origin,
    pub(super) session: String,
    /// The one that orders are about.
    pub(super) window: HarnessId,
    pub(super) profile: Profile,
    has_new_profile: bool,
    pub(super) layout: Layout<HarnessId>,
    pub(super) has_new_layout: bool,
    room: (usize, usize),
    pub(super) steps: VecDeque<Step>,
    /// The orders that it may still run, since all of them share one turn of the loop.
    pub(super) allowance: usize,
    pub(super) sequel: Sequel,
}

/// How many orders it counts as to start a program, to paste or to copy.
pub const HEAVY: usize = 32;

pub fn refusal(message: impl Into<String>, next: &str) -> Error {
    Error::new(Code::BadRequest, message).next(next)
}

fn too_many() -> Error {
    refusal("these are too many commands at once", "split them up")
}

fn no_viewer() -> Error {
    refusal("that needs a terminal, and none is attached", "attach with -r")
}

impl<'a> Runner<'a> {
    pub fn new(
        server: &'a mut Server,
        connection: ConnectionId,
        origin: Origin,
        viewer: Option<ConnectionId>,
        window: HarnessId,
    ) -> Result<Self> {
        let harness = server.harnesses.get(window).ok_or_else(removed_meanwhile)?;
        let session = harness.place.session.clone();
        let (layout, room) = match viewer.and_then(|it| server.services.viewers.get(it)) {
            Some(viewer) => (viewer.layout.clone(), viewer.shape.room()),
            None => {
                let current = travel::entrance(server, Found::Session(harness)).id();
                let last = server.harnesses.sessions.layout(&session).cloned();
                let mut layout = last.unwrap_or(Layout::of(current));
                layout.show(current);
                (layout, harness.console.terminal.size())
            }
        };
        let profile = harness.place.profile.as_deref().cloned().unwrap_or_default();
        // Regions have their captions within their room.
        let room = (room.0, room.1 + usize::from(profile.has_caption && !layout.is_split()));
        Ok(Self {
            profile,
            server,
            connection,
            origin,
            session,
            window,
            has_new_profile: false,
            layout,
            has_new_layout: false,
            room,
            steps: VecDeque::new(),
            allowance: SCREEN_COMMANDS,
            sequel: Sequel { viewer, ..Sequel::default() },
        })
    }

    /// Any `eval` must have been expanded into its commands, as `words::commands` does.
    pub fn parse(&self, commands: &[Vec<Word>]) -> Result<Vec<Order>> {
        let environment = self.harness()?.environment.passed_on();
        let variables = |name: &[u8]| screenrc::variable(&self.profile, &environment, name);
        commands.iter().map(|words| Order::parse(words, &variables)).collect()
    }

    /// As in screen, one that fails does not stop the rest. Returns the first error, or else the
    /// window that the next order would be about.
    pub fn run(mut self, steps: impl IntoIterator<Item = Step>) -> Result<(HarnessId, Sequel)> {
        self.steps.extend(steps);
        let mut outcome = Ok(());
        while let Some(step) = self.steps.pop_front() {
            outcome = outcome.and(self.take(step));
        }
        if self.has_new_profile {
            screenrc::check_size(&self.profile)?;
            let Server { harnesses, services, .. } = &mut *self.server;
            harnesses.set_profile(&self.session, &Arc::new(self.profile.clone()), services);
        }
        if self.has_new_layout {
            self.arrange()?;
        }
        outcome.map(|()| (self.window, self.sequel))
    }

    pub(super) fn harness(&self) -> Result<&Harness> {
        self.server.harnesses.get(self.window).ok_or_else(removed_meanwhile)
    }

    pub(super) fn viewer(&self) -> Option<&Viewer> {
        self.server.services.viewers.get(self.sequel.viewer?)
    }

    pub(super) fn windows(&self) -> impl Iterator<Item = &Harness> {
        screen_windows::open(self.server, &self.session)
    }

    pub(super) fn spend(&mut self, cost: usize) -> Result<()> {
        self.allowance = self.allowance.checked_sub(cost).ok_or_else(too_many)?;
        Ok(())
    }

    fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Order(order) => self.carry_out(order)?,
            Step::About(window) => self.window = window,
            Step::Tell(notice) => self.sequel.notice = notice,
            Step::TakeLog(file) => self.take_log(file)?,
            Step::CopyHistory(place, file, path) => self.copy_history(place, file, path)?,
        }
        Ok(())
    }

    fn carry_out(&mut self, order: Order) -> Result<()> {
        self.spend(1)?;
        match order {
            Order::Nothing => {}
            Order::Set(Setting::Register(b'.', Bytes(text))) => self.server.copy(text),
            Order::Set(setting) => {
                screenrc::apply(&mut self.profile, setting);
                self.has_new_profile = true;
            }
            // So screen's way to a second region, which is `split`, `focus` and `screen`, opens one shell.
            Order::Open(window) if window == NewWindow::default() && self.take_spare_shell() => {}
            Order::Open(window) => {
                let id = self.open(&window)?;
                self.show(id);
            }
            Order::Select(window) if window == "." => {}
            Order::Select(window) => self.show(self.find(&window)?),
            Order::Next | Order::Previous => self.show(self.neighbour(order == Order::Next)?),
            Order::Other => {
                match screen_windows::other(self.server, self.viewer(), self.harness()?) {
                    Some(other) => self.show(other),
                    None => self.ask_viewer(Command::Go(Target::Last))?,
                }
            }
            Order::Regions(step) => {
                regions::edit(&mut self.layout, step, self.room)?;
                self.show(self.layout.focus);
            }
            Order::Layouts(step) => self.edit_layouts(step)?,
            Order::Title(Some(title)) => self.set_title(&title),
            Order::Title(None) if self.origin == Origin::Client => self.say("%t")?,
            Order::Title(None) => {
                let title = screen_windows::title(self.harness()?);
                self.ask_user(Question::Label { session: false }, title)?;
            }
            Order::Number(Some(number)) => self.renumber(number),
            Order::MoveNumber(step) => {
                self.renumber(self.harness()?.place.number.saturating_add_signed(step))
            }
            Order::Bump { is_onward } => self.bump(is_onward)?,
            Order::Collapse => {
                self.spend(HEAVY)?;
                self.collapse();
            }
            Order::Number(None) => self.say("%n (%t)")?,
            Order::SessionName(Some(name)) => {
                let Server { harnesses, services, .. } = &mut *self.server;
                harnesses.label_session(&self.session, names::label(&name).as_deref(), services);
            }
            Order::SessionName(None) => self.say("%S")?,
            Order::Windows => self.say_windows()?,
            Order::EachWindow(format) => self.say_of_each(&format)?,
            Order::Info => self.say_info()?,
            Order::Echo(format) => self.say(&format)?,
            Order::Wall(text) => self.sequel.notice = text,
            // As in `eval copy "stuff ^b"`.
            Order::Stuff(text) if matches!(self.sequel.commands.last(), Some(Command::Open(_))) => {
                self.sequel.keys.extend(text.0);
            }
            Order::Stuff(text) if self.harness()?.is_zombie() => {
                screen_windows::type_to_zombie(self.server, self.window, &text.0)?;
            }
            Order::Stuff(text) => self.server.deliver((self.window, text.0)),
            Order::Paste(registers) => self.paste(&registers)?,
            Order::At(windows, words) => self.at(&windows, words)?,
            Order::Kill if self.origin == Origin::Key => self.ask_viewer(Command::Remove)?,
            Order::Kill => screen_windows::hang_up(self.server, self.window)?,
            Order::Quit if self.origin == Origin::Key => {
                self.sequel.question = Some(Dialog::ConfirmQuit)
            }
            Order::Quit => screen_windows::quit(self.server, &self.session)?,
            Order::Detach => self.ask_viewer(Command::Detach)?,
            Order::Break => self.ask_viewer(Command::Break)?,
            Order::Redisplay => {
                if let Some((viewer, focus)) = self.viewer().map(|it| (it.connection, it.focus())) {
                    travel::go(self.server, viewer, focus);
                }
            }
            Order::Ask(text) => self.ask_user(Question::Command, text)?,
            Order::Viewer(command) => self.ask_viewer(command)?,
            Order::Scrollback(lines) => {
                self.work_on_window(|it, _| it.console.terminal.set_scrollback(lines))
            }
            Order::Clear => self.clear(),
            Order::Reset => self.reset(),
            Order::Monitor(wish) => self.monitor(wish)?,
            Order::Silence(wish) => self.silence(wish)?,
            Order::SilenceAfter(seconds) => self.watch_silence(Some(seconds)),
            Order::Prefix(class) => self.viewer_mut().ok_or_else(no_viewer)?.keys.arm(class),
            Order::Log(wish) => self.log(wish)?,
            Order::WriteBuffer(file) => self.write_buffer(file)?,
            Order::RemoveBuffer => self.remove_buffer()?,
            Order::Source(file) => self.source(&file)?,
            Order::Hardcopy { history, file } => self.hardcopy(history, file)?,
            Order::ReadRegister(name, file) => self.read_register(name, file)?,
        }
        Ok(())
    }

    pub(super) fn viewer_mut(&mut self) -> Option<&mut Viewer> {
        self.server.services.viewers.get_mut(self.sequel.viewer?)
    }

    fn ask_viewer(&mut self, command: Command) -> Result<()> {
        self.viewer().ok_or_else(no_viewer)?;
        self.sequel.commands.push(command);
        Ok(())
    }

    fn ask_user(&mut self, question: Question, before: String) -> Result<()> {
        self.viewer().ok_or_else(no_viewer)?;
        self.sequel.question =
            Some(Dialog::Asking(question, Prompt { before, ..Prompt::default() }));
        Ok(())
    }

    fn paste(&mut self, registers: &[u8]) -> Result<()> {
        for &name in registers {
            self.spend(HEAVY)?;
            let set = self.profile.registers.iter().find(|(other, _)| *other == name);
            let text = match set {
                _ if name == b'.' => self.harness()?.console.encode_paste(&self.server.copied),
                Some((_, text)) => text.0.clone(),
                None => {
                    let message = format!("the register {} is empty", char::from(name));
                    return Err(refusal(message, "fill it with `register` or `readreg`"));
                }
            };
            self.server.deliver((self.window, text));
        }
        Ok(())
    }

    fn at(&mut self, windows: &str, words: Vec<Word>) -> Result<()> {
        let start = windows.strip_suffix('#').unwrap_or(windows);
        let fits = |it: &&Harness| match start.parse::<u32>() {
            Ok(number) => it.place.number == number,
            Err(_) => screen_windows::title(it).starts_with(start),
        };
        let meant: Vec<HarnessId> = self.windows().filter(fits).map(Harness::id).collect();
        if meant.is_empty() {
            return Err(refusal(format!("no window fits '{windows}'"), "`at '#'` means all"));
        }
        let commands =
            words::commands(words, &|name| screenrc::variable(&self.profile, &[], name))?;
        let (orders, before) = (self.parse(&commands)?, self.window);
        if orders.iter().any(|order| matches!(order, Order::At(..))) {
            return Err(refusal("`at` cannot be nested", "give each by itself"));
        }
        if meant.len() * orders.len() > self.allowance {
            return Err(too_many());
        }
        self.steps.push_front(Step::About(before));
        for window in meant.into_iter().rev() {
            for order in orders.iter().rev() {
                self.steps.push_front(Step::Order(order.clone()));
            }
            self.steps.push_front(Step::About(window));
        }
        Ok(())
    }
}
