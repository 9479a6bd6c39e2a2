//! What the client does between one attach and the next. Each step returns the one that follows.

use signal_hook::consts::{SIGCONT, SIGTSTP};

use super::visit::visit;
use crate::client::{self, Client, Departure, Tty, Wants};
use crate::cmdline::{Context, Verbs};
use crate::config::bytes::Bytes;
use crate::config::definition::GENERIC;
use crate::config::settings::Settings;
use crate::error::{Code, Error, Result};
use crate::hosts::{Address, Fleet, Purpose};
use crate::key::Key;
use crate::protocol::request::ScratchRun;
use crate::protocol::{Attach, Commands, Reason, is_loop_death};
use crate::session::{Command, Keymap, Navigation, Page, Window};
use crate::sys::account;
use crate::ui::{self, Choice, Paged, Screen, Viewer};

#[derive(Clone)]
pub enum Step {
    /// To the first of these that accepts. With none, the stay ends.
    Attach(Vec<String>),
    /// To where the user was, perhaps after a notice.
    Back(Option<String>),
    /// To the picker, perhaps with a message.
    Pick(Option<String>),
    Open(Page),
    /// The server has left a command to the client.
    Command(Command),
    /// A shell that this terminal started has ended, and the server has not gone back from it.
    ShellEnded,
    Leave,
}

impl Step {
    pub fn notice(message: impl Into<String>) -> Self {
        Self::Back(Some(message.into()))
    }

    /// A refusal is told, and the stay goes on. Only the loss of the server ends it.
    pub fn after_refusal(error: Error) -> Result<Self> {
        if error.code == Code::DaemonUnreachable {
            return Err(error);
        }
        Ok(Self::notice(error.to_string()))
    }
}

pub struct Stay<'a> {
    verbs: Verbs,
    context: &'a Context,
    settings: &'a Settings,
    /// `None` until there is a server.
    client: Option<Client>,
    /// For the next attach, whichever harness that is to.
    options: Attach,
    tty: Tty,
    navigation: Navigation,
    /// How the latest attach ended. The terminal still shows that harness.
    last: Option<Departure>,
    /// In that attach. A released server does not, and knows nothing else of `Commands` either.
    server_ran_commands: bool,
    /// The other hosts, from when the picker is first opened.
    fleet: Option<Fleet>,
    /// Where the user has just been, if that was on one of them.
    visited: Option<Address>,
}

impl<'a> Stay<'a> {
    /// Takes the terminal, until `end`.
    pub fn open(
        verbs: Verbs,
        context: &'a Context,
        settings: &'a Settings,
        client: Option<Client>,
        options: Attach,
        navigation: Navigation,
    ) -> Result<Self> {
        let tty = Tty::open()?;
        Ok(Self {
            verbs,
            context,
            settings,
            client,
            options,
            tty,
            navigation,
            last: None,
            server_ran_commands: false,
            fleet: None,
            visited: None,
        })
    }

    /// Gives the terminal back. Returns how the last attach ended, and whether the link is dead.
    pub fn end(mut self) -> (Option<Departure>, bool) {
        if let Some(last) = &self.last {
            self.tty.write(&last.close.park.0);
        }
        (self.last, self.tty.is_dead)
    }

    /// The harness that the terminal shows; empty before the first.
    pub fn current(&self) -> &str {
        self.last.as_ref().map_or("", |last| &last.close.name)
    }

    pub fn navigation(&self) -> &Navigation {
        &self.navigation
    }

    pub fn is_read_only(&self) -> bool {
        self.options.read_only
    }

    /// The next step makes another.
    pub fn forget_connection(&mut self) {
        self.client = None;
    }

    /// A connection besides the stay's own.
    pub fn connect(&self) -> Result<Client> {
        Client::connect(&self.context.paths, Wants::Control)?.ok_or_else(client::server_lost)
    }

    /// The stay's own connection, and the terminal to lend over it.
    fn connection(&mut self) -> Result<(&mut Client, &mut Tty)> {
        let client = self.client.take().map_or_else(|| self.connect(), Ok)?;
        Ok((self.client.insert(client), &mut self.tty))
    }

    fn client(&mut self) -> Result<&mut Client> {
        Ok(self.connection()?.0)
    }

    pub fn windows(&mut self) -> Result<Vec<Window>> {
        Ok(self.client()?.list()?.iter().map(Window::from).collect())
    }

    /// Draws something on the alternate screen.
    pub fn show<T>(&mut self, draw: impl FnOnce(&mut Screen, &Viewer) -> Result<T>) -> Result<T> {
        let Attach { prefix: byte, screen_keys, .. } = self.options;
        let keymap = if self.last.is_some() && !self.server_ran_commands {
            Keymap::released(byte.map(|byte| Key::of(byte.into())), screen_keys)
        } else {
            Keymap::new(self.settings.prefix().0, screen_keys, &self.settings.key_changes())
        };
        let viewer = Viewer {
            paths: &self.context.paths,
            current: self.last.as_ref().map(|last| last.close.name.as_str()),
            read_only: self.options.read_only,
            may_start_server: self.context.autostart,
            has_screen_keys: screen_keys,
            keymap: &keymap,
        };
        draw(&mut Screen::enter(&mut self.tty, &keymap), &viewer)
    }

    /// With `has_picker`, the stay began in the picker, and can fall back to it.
    pub fn attach(&mut self, names: Vec<String>, has_picker: bool) -> Result<Step> {
        let mut refusal = None;
        for name in names {
            let options = self.options_for(&name);
            let was_resuming = std::mem::take(&mut self.options.resume);
            let (client, tty) = self.connection()?;
            match client::lend(tty, client, options) {
                Ok(departure) => return self.after_attach(departure),
                Err(error) if is_loop_death(&error) => return Err(error),
                Err(error) if error.code == Code::DaemonUnreachable => {
                    // The screen has changed since the last `Close`, so its `park` no longer fits.
                    self.last = None;
                    return Err(error);
                }
                Err(_) if was_resuming && has_picker => return Ok(Step::Pick(None)),
                Err(error) => refusal = Some((name, error)),
            }
        }
        let Some((name, error)) = refusal else { return Ok(Step::Leave) };
        match &self.last {
            None if has_picker => Ok(Step::Pick(Some(error.to_string()))),
            Some(last) if last.close.gone => Ok(Step::Leave),
            Some(last) if last.close.name != name => Ok(Step::notice(error.to_string())),
            _ => Err(error),
        }
    }

    fn options_for(&self, name: &str) -> Attach {
        let commands = Commands {
            shell: self.shell(),
            trail: self.navigation.trail().clone(),
            status: self.settings.status(),
            prefix: self.settings.prefix().0.map(|key| key.to_string()),
            keys: self.settings.key_changes(),
        };
        Attach {
            name: name.into(),
            from_line: self.navigation.line_of(name),
            commands: Some(commands),
            ..self.options.clone()
        }
    }

    fn after_attach(&mut self, departure: Departure) -> Result<Step> {
        let Departure { close, signal } = self.last.insert(departure);
        self.server_ran_commands = close.trail.is_some();
        match close.trail.take() {
            Some(trail) => self.navigation = Navigation::new(trail),
            None => self.navigation.leave(&close.name, close.line),
        }
        self.options.in_place = true;
        self.options.detach_others = false;
        self.options.or_session = false;
        Ok(match (close.reason, *signal) {
            (Reason::Key, None) => match close.key.and_then(Command::of_key) {
                Some(Command::Open(page)) => Step::Open(page),
                Some(command) => Step::Command(command),
                None => Step::Back(None),
            },
            (Reason::Detached | Reason::Key, Some(signal @ (SIGTSTP | SIGCONT))) => {
                self.tty.write(&close.park.0);
                self.tty.reopen(signal == SIGTSTP)?;
                self.options.in_place = false;
                Step::Attach(vec![close.name.clone()])
            }
            (Reason::Exited | Reason::Removed, None)
                if !self.server_ran_commands && self.navigation.is_own_shell(&close.name) =>
            {
                Step::ShellEnded
            }
            _ => Step::Leave,
        })
    }

    pub fn open_page(&mut self, page: Page) -> Result<Step> {
        let current = self.current().to_owned();
        match page {
            Page::Picker => self.pick(None),
            Page::History => {
                match self.show(|screen, viewer| ui::page(screen, viewer, &current))? {
                    Paged::Closed(notice) => Ok(Step::Back(notice)),
                    Paged::Detach => Ok(Step::Leave),
                }
            }
            Page::Keys => self.show(ui::list_keys).map(|()| Step::Back(None)),
        }
    }

    pub fn go_back(&mut self, notice: Option<String>) -> Result<Step> {
        if self.last.is_none() {
            return Ok(Step::Pick(notice));
        }
        if let Some(notice) = notice {
            self.show(|screen, viewer| ui::tell(screen, viewer, &notice))?;
        }
        // If it has gone, the server might take its name as the start of another's.
        let windows = self.windows()?;
        if windows.iter().any(|window| window.name == self.current()) {
            return Ok(Step::Attach(vec![self.current().into()]));
        }
        Ok(self.move_on(&windows))
    }

    /// The current harness has gone while the client was between attaches.
    pub fn move_on(&mut self, windows: &[Window]) -> Step {
        // For the farewell, if there is nowhere else to go.
        if let Some(Departure { close, .. }) = &mut self.last {
            close.reason = Reason::Removed;
            close.gone = true;
            close.code = Some(0);
        }
        Step::Attach(self.navigation.after_removal(self.current(), windows))
    }

    pub fn pick(&mut self, message: Option<String>) -> Result<Step> {
        // screen has no other hosts.
        let hosts = if self.options.screen_keys { &[] } else { &self.settings.hosts[..] };
        let mut fleet = self.fleet.take().map_or_else(|| Fleet::new(hosts, Purpose::Picker), Ok)?;
        let visited = self.visited.take();
        let choice =
            self.show(|screen, viewer| ui::pick(screen, viewer, &mut fleet, visited, message));
        self.fleet = Some(fleet);
        match choice? {
            Choice::Visit(address) => self.visit(address),
            Choice::Attach(name) => Ok(self.find_server()?.unwrap_or(Step::Attach(vec![name]))),
            Choice::Shell => self.new_shell(),
            Choice::Quit if self.last.is_some() => Ok(Step::Back(None)),
            Choice::Quit | Choice::Detach => Ok(Step::Leave),
        }
    }

    fn visit(&mut self, address: Address) -> Result<Step> {
        // The terminal will no longer show the harness that the user came from.
        if let Some(last) = &mut self.last {
            self.tty.write(&std::mem::take(&mut last.close.park.0));
        }
        self.options.in_place = false;
        let (verbs, settings, read_only) = (self.verbs, self.settings, self.options.read_only);
        let message = self.tty.hand_over(|| visit(verbs, settings, &address, read_only))?;
        self.visited = Some(address);
        Ok(Step::Pick(message))
    }

    /// The user's shell, which goes when it exits.
    fn shell(&self) -> ScratchRun {
        let words = vec![Bytes::of(account::shell())];
        let mut request = client::scratch_run(GENERIC, words, self.settings);
        request.rm = true;
        // The terminal is raw by now.
        request.conditions.get_or_insert_default().tty = self.tty.cooked_modes();
        request
    }

    /// Starts one if there is none. Returns what follows if that fails.
    fn find_server(&mut self) -> Result<Option<Step>> {
        if self.client.is_none() {
            // A new server may have notices to print.
            match self.tty.while_cooked(|| self.context.connect_or_start(Wants::Control))? {
                Ok(client) => self.client = Some(client),
                Err(error) => return Ok(Some(Step::notice(error.to_string()))),
            }
        }
        Ok(None)
    }

    /// Starts a shell in the current harness's folder, and a server first if there is none.
    pub fn new_shell(&mut self) -> Result<Step> {
        if let Some(refusal) = self.find_server()? {
            return Ok(refusal);
        }
        let mut request = ScratchRun { attach: true, ..self.shell() };
        let current = self.client()?.list()?.into_iter().find(|info| info.name == self.current());
        let mut folders = current.iter().flat_map(|info| info.cwd.iter().chain([&info.workdir]));
        if let Some(folder) = folders.find(|folder| folder.path().is_dir()) {
            request.start_in(folder.path());
        }
        match self.client()?.call(&request) {
            Ok(started) => {
                self.navigation.add_shell(&started.name);
                Ok(Step::Attach(vec![started.name]))
            }
            Err(error) => Step::after_refusal(error),
        }
    }
}
