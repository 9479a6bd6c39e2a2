//! What happens between one attach and the next: the keys after the prefix that are the client's.

use std::os::fd::AsFd;

use signal_hook::consts::{SIGCONT, SIGTSTP};

use super::{run, table};
use crate::client::{self, Client, Departure, Terminal, Wants};
use crate::cmdline::Context;
use crate::config::bytes::Bytes;
use crate::config::definition::GENERIC;
use crate::config::settings::{Prefix, Settings};
use crate::error::{Code, Error, Result};
use crate::json::{ToJson, object};
use crate::protocol::{Attach, Info, Reason};
use crate::sys::{account, fd};
use crate::ui::{self, Choice, Screen, Setting};

/// A removal that takes longer goes on unwatched.
const REMOVAL_PATIENCE_MS: u32 = 300;

/// One terminal's way through the harnesses.
pub struct Tour<'a> {
    context: &'a Context,
    settings: &'a Settings,
    /// `None` until there is a server.
    client: Option<Client>,
    options: Attach,
    terminal: Terminal,
    /// The latest is last.
    visits: Vec<Visit>,
    /// The shells that `c` has started.
    shells: Vec<String>,
    /// How the latest attach ended. The terminal still shows that harness.
    last: Option<Departure>,
}

struct Visit {
    name: String,
    /// The terminal has been sent its history up to this row.
    line: u64,
}

enum Step {
    /// To the first of these that accepts.
    Attach(Vec<String>),
    /// To where the user was, with something to tell.
    Back(Option<String>),
    Pick(Option<String>),
    Leave,
}

fn notice(message: impl Into<String>) -> Result<Step> {
    Ok(Step::Back(Some(message.into())))
}

/// Whether it can be hopped to. One that is on its way out would end the client.
fn is_open(info: &Info) -> bool {
    info.is_running() || info.state.to_string() == "restarting"
}

impl<'a> Tour<'a> {
    pub fn new(
        context: &'a Context,
        settings: &'a Settings,
        client: Option<Client>,
        mut options: Attach,
    ) -> Result<Self> {
        let mut terminal = Terminal::open()?;
        terminal.unread = std::mem::take(&mut options.typed.0);
        let (visits, shells) = (Vec::new(), Vec::new());
        Ok(Self { context, settings, client, options, terminal, visits, shells, last: None })
    }

    pub fn run(&mut self, starts_in_picker: bool) -> Result<()> {
        // A link that comes back knows its harness by its token.
        let mut step = match starts_in_picker && !(self.options.resume && self.client.is_some()) {
            true => Step::Pick(None),
            false => Step::Attach(vec![self.options.name.clone()]),
        };
        loop {
            step = match step {
                Step::Attach(names) => self.attach(names, starts_in_picker)?,
                Step::Back(message) => self.go_back(message)?,
                Step::Pick(message) => self.pick(message)?,
                Step::Leave => return Ok(()),
            };
        }
    }

    /// Gives the terminal back. Returns how the last attach ended, and whether the link is dead.
    pub fn end(mut self) -> (Option<Departure>, bool) {
        self.last.as_ref().inspect(|last| self.terminal.write(&last.close.park.0));
        (self.last, self.terminal.is_dead)
    }

    fn current(&self) -> String {
        self.last.as_ref().map(|last| last.close.name.clone()).unwrap_or_default()
    }

    fn connect(&self) -> Result<Client> {
        Client::connect(&self.context.paths, Wants::Control)?.ok_or_else(client::server_lost)
    }

    fn client(&mut self) -> Result<&mut Client> {
        let client = self.client.take().map_or_else(|| self.connect(), Ok)?;
        Ok(self.client.insert(client))
    }

    /// Runs a part of the interface on the alternate screen.
    fn show(
        &mut self,
        part: &mut dyn FnMut(&mut Screen, &Setting) -> Result<Step>,
    ) -> Result<Step> {
        let (paths, current) = (&self.context.paths, self.current());
        let setting = Setting {
            connect: &|wants| Client::connect(paths, wants),
            current: &current,
            read_only: self.options.read_only,
            prefix: self.options.prefix,
            prefix_name: &Prefix(self.options.prefix).name(),
            screen_keys: self.options.screen_keys,
            state: table::state,
            colour: table::colour,
            command_line: table::command_line,
        };
        part(&mut Screen::enter(&mut self.terminal), &setting)
    }

    fn attach(&mut self, names: Vec<String>, has_picker: bool) -> Result<Step> {
        let mut refusal = None;
        for name in names {
            let visit = self.visits.iter().find(|visit| visit.name == name);
            self.options.from_line = visit.map(|visit| visit.line).or(self.options.from_line);
            self.options.name = name;
            self.client()?;
            let client = self.client.as_mut().ok_or_else(client::server_lost)?;
            let outcome = self.terminal.lend(client, &self.options);
            let was_resuming = std::mem::take(&mut self.options.resume);
            self.options.from_line = None;
            match outcome {
                Ok(departure) => return self.departed(departure),
                Err(error) if error.code == Code::DaemonUnreachable => {
                    // The terminal has moved on from where that would park it.
                    self.last = None;
                    return Err(error);
                }
                Err(_) if was_resuming && has_picker => return Ok(Step::Pick(None)),
                Err(error) => refusal = Some(error),
            }
        }
        match (refusal, &self.last) {
            (None, _) => Ok(Step::Leave),
            (Some(error), None) if has_picker => Ok(Step::Pick(Some(error.to_string()))),
            (Some(_), Some(last)) if last.close.gone => Ok(Step::Leave),
            (Some(error), Some(last)) if last.close.name != self.options.name => {
                notice(error.to_string())
            }
            (Some(error), _) => Err(error),
        }
    }

    fn departed(&mut self, departure: Departure) -> Result<Step> {
        let (close, signal) = (departure.close.clone(), departure.signal);
        self.last = Some(departure);
        self.visits.retain(|visit| visit.name != close.name);
        self.visits.push(Visit { name: close.name.clone(), line: close.line });
        (self.options.in_place, self.options.detach_others) = (true, false);
        match (close.reason, signal) {
            (Reason::Key, None) => self.command(close.key.unwrap_or_default()),
            (Reason::Detached | Reason::Key, Some(signal @ (SIGTSTP | SIGCONT))) => {
                self.terminal.write(&close.park.0);
                self.terminal.reopen(signal == SIGTSTP)?;
                self.options.in_place = false;
                Ok(Step::Attach(vec![close.name]))
            }
            (Reason::Exited | Reason::Removed, None) if self.shells.contains(&close.name) => {
                let infos = self.client()?.list()?;
                Ok(Step::Attach(self.earlier(&infos)))
            }
            _ => Ok(Step::Leave),
        }
    }

    /// The others that have been visited and are still open, the latest first.
    fn earlier(&self, infos: &[Info]) -> Vec<String> {
        let names = self.visits.iter().rev().skip(1).map(|visit| &visit.name);
        let still_open = |name: &&String| infos.iter().any(|it| it.name == **name && is_open(it));
        names.filter(still_open).cloned().collect()
    }

    /// The others that are open, in the list's order from the current one on.
    fn following(&self, infos: &[Info]) -> Vec<String> {
        let current = self.current();
        let at = infos.iter().position(|info| info.name == current).unwrap_or(0);
        let around = infos[at..].iter().chain(&infos[..at]);
        around.filter(|it| is_open(it) && it.name != current).map(|it| it.name.clone()).collect()
    }

    fn command(&mut self, key: char) -> Result<Step> {
        let infos = self.client()?.list()?;
        let hop = |names: Vec<String>, otherwise: &str| {
            if names.is_empty() { notice(otherwise) } else { Ok(Step::Attach(names)) }
        };
        match key {
            'n' | 'p' => {
                let mut names = self.following(&infos);
                if key == 'p' {
                    names.reverse();
                }
                hop(names, "no other harness is running")
            }
            'l' => hop(self.earlier(&infos), "no harness that you were in before is running"),
            '0'..='9' => match infos.get(key as usize - '0' as usize) {
                Some(info) if is_open(info) => Ok(Step::Attach(vec![info.name.clone()])),
                Some(info) => {
                    notice(format!("{} is not running: {}", info.name, table::state(info)))
                }
                None => notice(format!("the list has no harness at {key}")),
            },
            'c' | 'k' if self.options.read_only => notice(ui::READ_ONLY),
            'c' => self.new_shell(),
            'k' => self.remove(),
            'w' => Ok(Step::Pick(None)),
            '[' => self.show(&mut |screen, setting| {
                ui::page(screen, setting, setting.current).map(Step::Back)
            }),
            '?' => self.show(&mut |screen, setting| {
                ui::list_keys(screen, setting).map(|()| Step::Back(None))
            }),
            _ => Ok(Step::Back(None)),
        }
    }

    fn go_back(&mut self, message: Option<String>) -> Result<Step> {
        if self.last.is_none() {
            return Ok(Step::Pick(message));
        }
        if let Some(message) = message {
            self.show(&mut |screen, setting| {
                ui::tell(screen, setting, &message).map(|()| Step::Back(None))
            })?;
        }
        // Were it gone, its name might be taken as the start of another's.
        let (infos, current) = (self.client()?.list()?, self.current());
        match infos.iter().any(|info| info.name == current) {
            true => Ok(Step::Attach(vec![current])),
            false => Ok(self.move_on(&infos)),
        }
    }

    /// The current harness has gone while the client was between attaches.
    fn move_on(&mut self, infos: &[Info]) -> Step {
        if let Some(Departure { close, .. }) = &mut self.last {
            (close.reason, close.gone, close.code) = (Reason::Removed, true, Some(0));
        }
        Step::Attach([self.earlier(infos), self.following(infos)].concat())
    }

    fn pick(&mut self, mut message: Option<String>) -> Result<Step> {
        let mut wants_shell = false;
        let step = self.show(&mut |screen, setting| {
            Ok(match ui::pick(screen, setting, message.take())? {
                Choice::Attach(name) => Step::Attach(vec![name]),
                Choice::Quit if !setting.current.is_empty() => Step::Back(None),
                choice => {
                    wants_shell = matches!(choice, Choice::Shell);
                    Step::Leave
                }
            })
        })?;
        if wants_shell { self.new_shell() } else { Ok(step) }
    }

    fn new_shell(&mut self) -> Result<Step> {
        if self.client.is_none() {
            match self.terminal.while_cooked(&|| self.context.connect_or_start(Wants::Control))? {
                Ok(client) => self.client = Some(client),
                Err(error) => return notice(error.to_string()),
            }
        }
        let words = vec![Bytes::of(account::shell())];
        let mut request = run::scratch_request(GENERIC, words, self.settings);
        (request["rm"], request["attach"]) = (true.into(), true.into());
        let (infos, current) = (self.client()?.list()?, self.current());
        if let Some(info) = infos.iter().find(|it| it.name == current && it.workdir.path().is_dir())
        {
            request["workdir"] = info.workdir.to_json();
        }
        match self.client()?.call("scratch_run", request) {
            Ok(reply) => {
                let name = reply["name"].as_str().unwrap_or_default().to_owned();
                self.shells.push(name.clone());
                Ok(Step::Attach(vec![name]))
            }
            Err(error) => unless_lost(error),
        }
    }

    fn remove(&mut self) -> Result<Step> {
        let (name, mut agreed) = (self.current(), false);
        let back = self.show(&mut |screen, setting| {
            agreed = ui::confirm(screen, setting, &ui::question("remove", &name, screen.cols))?;
            Ok(Step::Back(None))
        })?;
        let infos = self.client()?.list()?;
        if !agreed || !infos.iter().any(|info| info.name == name) {
            return Ok(back);
        }
        // On a connection of its own, so that a late answer is never taken for another's.
        let mut aside = self.connect()?;
        aside.request("remove", object! { "name": name })?;
        fd::wait_readable(&[aside.as_fd()], Some(REMOVAL_PATIENCE_MS));
        // A refusal comes at once, and so before the answer to this.
        match aside.call("daemon_info", object! {}) {
            Ok(_) => Ok(self.move_on(&infos)),
            Err(error) => unless_lost(error),
        }
    }
}

/// A refusal is told, and the stay goes on.
fn unless_lost(error: Error) -> Result<Step> {
    if error.code == Code::DaemonUnreachable { Err(error) } else { notice(error.to_string()) }
}
