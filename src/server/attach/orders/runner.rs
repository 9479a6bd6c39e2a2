//! One batch of orders. They work on copies of the profile and the layout, which take effect at the
//! end, so that `split`, `focus` and `screen` in a row make one change.

use std::sync::Arc;

use super::regions::{self, is_blank};
use crate::error::{Code, Error, Result};
use crate::keeper::Key;
use crate::limits::SCREEN_COMMANDS;
use crate::protocol::Profile;
use crate::screenrc::words::{self, Word};
use crate::screenrc::{self, NewWindow, Order};
use crate::server::attach::{arrange, nesting, screen_windows, travel};
use crate::server::harness::Harness;
use crate::server::harness::finding::Found;
use crate::server::harness::registry::removed_meanwhile;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId};
use crate::server::scratchpad;
use crate::server::viewer::Viewer;
use crate::session::{Command, Layout, Target};
use crate::supervisor::names;

/// What is left to do for a viewer, once the orders have run.
#[derive(Default)]
pub struct Sequel {
    pub viewer: Option<ConnectionId>,
    pub commands: Vec<Command>,
    /// Opens the prompt with this text in it.
    pub prompt: Option<String>,
    pub message: String,
}

pub struct Runner<'a> {
    server: &'a mut Server,
    /// Of whoever gave the orders.
    connection: ConnectionId,
    session: String,
    /// The one that orders are about.
    window: HarnessId,
    profile: Profile,
    has_new_profile: bool,
    layout: Layout<HarnessId>,
    has_new_layout: bool,
    room: (usize, usize),
    /// The orders that it may still run, since all of them share one turn of the loop.
    allowance: usize,
    sequel: Sequel,
}

/// How many orders it counts as to start a program or to paste.
const HEAVY: usize = 32;

fn refusal(message: impl Into<String>, next: &str) -> Error {
    Error::new(Code::BadRequest, message).next(next)
}

impl<'a> Runner<'a> {
    pub fn new(
        server: &'a mut Server,
        connection: ConnectionId,
        viewer: Option<ConnectionId>,
        window: HarnessId,
    ) -> Option<Self> {
        let harness = server.harnesses.get(window)?;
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
        Some(Self {
            profile: harness.place.profile.as_deref().cloned().unwrap_or_default(),
            server,
            connection,
            session,
            window,
            has_new_profile: false,
            layout,
            has_new_layout: false,
            room,
            allowance: SCREEN_COMMANDS,
            sequel: Sequel { viewer, ..Sequel::default() },
        })
    }

    /// An `eval` must have been spelt out.
    pub fn parse(&self, commands: &[Vec<Word>]) -> Result<Vec<Order>> {
        let environment = self.harness()?.environment.passed_on();
        let variables = |name: &[u8]| screenrc::variable(&self.profile, &environment, name);
        commands.iter().map(|words| Order::parse(words, &variables)).collect()
    }

    /// As in screen, one that fails does not stop the rest. Returns the first error, or else the
    /// window that the next order would be about.
    pub fn run(mut self, orders: Vec<Order>) -> Result<(HarnessId, Sequel)> {
        let outcome = orders.into_iter().map(|order| self.carry_out(order)).collect::<Vec<_>>();
        if self.has_new_profile {
            screenrc::check_size(&self.profile)?;
            let Server { harnesses, services, .. } = &mut *self.server;
            harnesses.set_profile(&self.session, &Arc::new(self.profile.clone()), services);
        }
        if self.has_new_layout {
            self.arrange()?;
        }
        outcome.into_iter().collect::<Result<()>>()?;
        Ok((self.window, self.sequel))
    }

    fn harness(&self) -> Result<&Harness> {
        self.server.harnesses.get(self.window).ok_or_else(removed_meanwhile)
    }

    fn viewer(&self) -> Option<&Viewer> {
        self.server.services.viewers.get(self.sequel.viewer?)
    }

    fn windows(&self) -> impl Iterator<Item = &Harness> {
        screen_windows::open(self.server, &self.session)
    }

    fn spend(&mut self, cost: usize) -> Result<()> {
        let too_many = || refusal("these are too many commands at once", "split them up");
        self.allowance = self.allowance.checked_sub(cost).ok_or_else(too_many)?;
        Ok(())
    }

    fn carry_out(&mut self, order: Order) -> Result<()> {
        self.spend(1)?;
        match order {
            Order::Nothing => {}
            Order::Set(setting) => {
                screenrc::apply(&mut self.profile, setting);
                self.has_new_profile = true;
            }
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
            Order::Title(Some(title)) => self.set_title(&title),
            Order::Title(None) => self.say("%t")?,
            Order::Number(Some(number)) => {
                self.server.harnesses.renumber(self.window, number, &mut self.server.services);
            }
            Order::Number(None) => self.say("%n (%t)")?,
            Order::SessionName(Some(name)) => {
                let Server { harnesses, services, .. } = &mut *self.server;
                harnesses.label_session(&self.session, names::label(&name).as_deref(), services);
            }
            Order::SessionName(None) => self.say("%S")?,
            Order::Windows => {
                let harness = self.harness()?;
                let windows = screen_windows::listed(self.server, self.viewer(), harness);
                let current = self.viewer().map(|_| harness.place.number);
                self.sequel.message = screenrc::window_list(&windows, current);
            }
            Order::Echo(format) => self.say(&format)?,
            Order::Stuff(text) => self.server.deliver((self.window, text.0)),
            Order::Paste(registers) => self.paste(&registers)?,
            Order::At(windows, words) => self.at(&windows, words)?,
            Order::Kill => self.end(self.window)?,
            Order::Quit => {
                let windows: Vec<HarnessId> = self.windows().map(Harness::id).collect();
                windows.into_iter().try_for_each(|window| self.end(window))?;
            }
            Order::Detach => self.ask_viewer(Command::Detach)?,
            Order::Break => self.ask_viewer(Command::Break)?,
            Order::Redisplay => {
                if let Some((viewer, focus)) = self.viewer().map(|it| (it.connection, it.focus())) {
                    travel::go(self.server, viewer, focus);
                }
            }
            Order::Ask(text) => {
                self.need_viewer()?;
                self.sequel.prompt = Some(text);
            }
            Order::Viewer(command) => self.ask_viewer(command)?,
            Order::Scrollback(lines) => {
                self.server.harnesses.work_on(self.window, &mut self.server.services, |it, _| {
                    it.console.terminal.set_scrollback(lines);
                });
            }
            Order::Log(_)
            | Order::WriteBuffer(_)
            | Order::Source(_)
            | Order::Hardcopy { .. }
            | Order::ReadRegister(..) => {
                return Err(refusal("a key or the prompt cannot use a file", "use `screen -X`"));
            }
        }
        Ok(())
    }

    fn need_viewer(&self) -> Result<()> {
        let error = || refusal("that needs a terminal, and none is attached", "attach with -r");
        self.viewer().map(drop).ok_or_else(error)
    }

    fn ask_viewer(&mut self, command: Command) -> Result<()> {
        self.need_viewer()?;
        self.sequel.commands.push(command);
        Ok(())
    }

    fn say(&mut self, format: &str) -> Result<()> {
        let harness = self.harness()?;
        let windows = screen_windows::listed(self.server, self.viewer(), harness);
        self.sequel.message = screen_windows::with_facts(self.server, harness, &windows, |facts| {
            screenrc::plain(format, &facts)
        });
        Ok(())
    }

    fn show(&mut self, window: HarnessId) {
        self.layout.show(window);
        self.has_new_layout = true;
        if !is_blank(window) {
            self.window = window;
        }
    }

    /// By its number, its title, or the start of that.
    fn find(&self, name: &str) -> Result<HarnessId> {
        let numbered = self.windows().find(|it| it.place.number.to_string() == name);
        let titled = || self.windows().find(|it| screen_windows::title(it) == name);
        let is_number = name.parse::<u32>().is_ok();
        let begun =
            || self.windows().find(|it| !is_number && screen_windows::title(it).starts_with(name));
        let found = numbered.or_else(titled).or_else(begun).map(Harness::id);
        found.ok_or_else(|| refusal(format!("there is no window {name}"), "`windows` lists them"))
    }

    /// Those that have a region of their own are passed over.
    fn neighbour(&self, is_onward: bool) -> Result<HarnessId> {
        let (number, in_view) = (self.harness()?.place.number, self.layout.windows());
        let hidden = self.windows().filter(|it| !in_view.contains(&it.id()));
        let distance = |it: &&Harness| it.place.number.wrapping_sub(number);
        let found =
            if is_onward { hidden.min_by_key(distance) } else { hidden.max_by_key(distance) };
        found
            .map(Harness::id)
            .ok_or_else(|| refusal("there is no other window", "`screen` opens one"))
    }

    fn open(&mut self, window: &NewWindow) -> Result<HarnessId> {
        self.spend(HEAVY)?;
        let request = screen_windows::request_beside(self.harness()?, window, &self.profile);
        if window.logs || self.profile.logs {
            self.sequel.message =
                "this window is not logged; `screen -X screen` can log one".into();
        }
        Ok(scratchpad::run(self.server, self.connection, &request, None)?.0)
    }

    fn set_title(&mut self, title: &str) {
        let label = names::label(title);
        self.server.harnesses.work_on(self.window, &mut self.server.services, |it, services| {
            // A client takes a label that is the session's name for no title.
            if it.is_scratch() {
                it.definition.description.clone_from(&label);
            }
            it.set_label(label, services);
        });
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
        for window in meant {
            self.window = window;
            orders.iter().try_for_each(|order| self.carry_out(order.clone()))?;
        }
        self.window = before;
        Ok(())
    }

    fn end(&mut self, window: HarnessId) -> Result<()> {
        self.server.harnesses.ask(window, &mut self.server.services, |harness, services| {
            harness.check_removable()?;
            harness.hangs_up = harness.is_scratch();
            harness.remove(harness.grace_ms(), services);
            Ok(())
        })
    }

    /// A region cannot stay blank. For a viewer it gets a hidden window or a shell; else it goes.
    fn arrange(&mut self) -> Result<()> {
        for blank in self.layout.windows().into_iter().filter(|&it| is_blank(it)) {
            let hidden = self.neighbour(true).ok();
            let shell = if hidden.is_none() && self.viewer().is_some() {
                Some(self.open(&NewWindow::default())?)
            } else {
                None
            };
            let (focus, window) = (self.layout.focus, hidden.or(shell));
            match window {
                Some(window) => {
                    self.layout.show(blank);
                    self.layout.show(window);
                    self.layout.show(if focus == blank { window } else { focus });
                }
                None => self.layout.close(blank),
            }
        }
        self.window = self.layout.focus;
        let Some(viewer) = self.viewer() else {
            self.server.harnesses.sessions.remember(&self.session, &self.layout);
            self.server.services.keeper.mark(Key::Server);
            return Ok(());
        };
        let (connection, host) = (viewer.connection, nesting::host_of_viewer(self.server, viewer));
        for window in self.layout.windows() {
            nesting::check(self.server, window, host)?;
        }
        if self.layout != viewer.layout {
            arrange::arrange(self.server, connection, self.layout.clone());
        }
        Ok(())
    }
}
