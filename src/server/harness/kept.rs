//! A harness as a window of a kept session: what its end means, and how it comes back.
//!
//! At a shutdown, programs and the server get their signals in any order. So an end is not
//! believed until the server has outlived it for a while.

use super::kept_window::KeptWindow;
use super::{Environment, Harness, Registration};
use crate::config::bytes::Bytes;
use crate::conversation::Command;
use crate::keeper::Key;
use crate::protocol::Change;
use crate::protocol::request::Surroundings;
use crate::server::services::Services;
use crate::supervisor::lifecycle::{Event, Phase};
use crate::supervisor::shells;
use crate::sys::foreground::Foreground;
use crate::text;

/// How long the server must outlive an end for that to count.
const DOUBT_MS: u64 = 4000;
/// An end this soon after a key or a `send` was probably asked for.
const AFTER_INPUT_MS: u64 = 1000;
/// But the key may have been the Enter after `reboot`, and zsh and fish exit as usual at a hangup.
const BRIEF_DOUBT_MS: u64 = 1000;
/// By SIGHUP, SIGKILL and SIGTERM.
const SHUTDOWN_CODES: [i32; 3] = [129, 137, 143];
/// Of a command, in the line that asks for Enter.
const SHOWN_COLS: usize = 1000;

impl Harness {
    /// Whether its session's file should have it.
    pub fn is_stored(&self) -> bool {
        self.kept.is_some()
            && !matches!(self.registration, Registration::Leaving | Registration::Gone)
            && !self.is_due_to_go()
    }

    pub fn set_kept(&mut self, is_kept: bool, services: &mut Services) {
        if self.is_scratch() && self.kept.is_some() != is_kept {
            self.kept = is_kept.then(Box::default);
            services.keeper.mark(Key::Harness(self.id().0));
            if self.is_announced() {
                services.emit(self.name(), Change::HarnessChanged);
            }
            self.release_if_at_rest(services);
        }
    }

    /// Whether what it shows now may be the work of a shutdown.
    pub fn is_cut_off(&self) -> bool {
        let is_doubted = self.kept.as_ref().is_some_and(|it| it.doubted_until.is_some());
        let was_killed = self.life.last_exit_code.is_some_and(|it| SHUTDOWN_CODES.contains(&it));
        self.life.is_stopping()
            || !self.is_open() && (is_doubted || was_killed || self.life.phase == Phase::Stopped)
    }

    pub(super) fn is_about_to_close(&self) -> bool {
        self.kept.as_ref().is_some_and(|it| it.closes_at_exit && it.doubted_until.is_some())
    }

    /// Before its lifecycle hears of an event. Only an exit that is its own removes a `--rm` window.
    pub(super) fn spare_if_kept(&mut self, event: Event, now: u64) {
        if matches!(event, Event::Stop { .. } | Event::Restart { .. }) {
            self.note_folder();
        }
        let input =
            self.console.typed_at().max(Some(self.console.input.last_send).filter(|&at| at > 0));
        let was_asked = input.is_some_and(|at| now < at + AFTER_INPUT_MS);
        let Some(kept) = &mut self.kept else { return };
        match event {
            Event::Reaped(code) if self.life.is_stopping() || SHUTDOWN_CODES.contains(&code) => {}
            Event::Reaped(_) if was_asked => kept.doubted_until = Some(now + BRIEF_DOUBT_MS),
            Event::Reaped(_) => kept.doubted_until = Some(now + DOUBT_MS),
            Event::Stop { .. } | Event::SpawnFailed { .. } => {
                kept.doubted_until = None;
                kept.awaits_enter = false;
            }
            Event::Start | Event::Restart { .. } => {
                kept.doubted_until = None;
                return;
            }
            Event::SessionEmpty | Event::Timer => return,
        }
        if self.registration == Registration::UntilExit {
            self.registration = Registration::Registered;
            kept.closes_at_exit = true;
        }
    }

    /// A run is about to start.
    pub(super) fn begin_kept_run(&mut self) {
        let Some(kept) = &mut self.kept else { return };
        if kept.closes_at_exit && self.registration == Registration::Registered {
            self.registration = Registration::UntilExit;
        }
        **kept = KeptWindow {
            folder: kept.folder.take(),
            problem: kept.problem.take(),
            ..KeptWindow::default()
        };
    }

    /// Its part of a turn. Returns when to come back.
    pub(super) fn advance_kept(&mut self, services: &mut Services) -> Option<u64> {
        let (id, kept) = (self.id(), self.kept.as_mut()?);
        if kept.doubted_until.take_if(|until| services.now() >= *until).is_some() {
            services.keeper.mark(Key::Harness(id.0));
            if kept.closes_at_exit && self.registration == Registration::Registered {
                self.registration = Registration::UntilExit;
            }
        }
        kept.doubted_until
    }

    pub(super) fn is_shell(&self) -> bool {
        self.definition.serial.is_none() && shells::is_shell(&self.definition.argv())
    }

    /// Whether it is an agent that its next start would not give a prompt to work on.
    fn is_quiet_agent(&self) -> bool {
        Command::parse(&self.definition.argv()).is_some_and(|command| {
            !command.has_prompt() || self.conversation.iter().any(|it| command.is_for(it))
        })
    }

    /// Remembers where its shell is, which cannot be asked once that has ended.
    pub fn note_folder(&mut self) {
        let Some(program) = self.pid().filter(|_| self.kept.is_some() && !self.is_starting())
        else {
            return;
        };
        let inner = self.foreground().filter(|it| it.is_interactive_shell());
        let folder = inner.unwrap_or(Foreground::of_program(program)).folder();
        if let Some((folder, kept)) = folder.filter(|_| self.is_shell()).zip(self.kept.as_mut()) {
            kept.folder = Some(Bytes::of(folder));
        }
    }

    /// Where the next run of its shell starts.
    pub(super) fn last_folder(&self) -> Option<Bytes> {
        self.kept.as_ref()?.folder.clone()
    }

    /// Whether an attach brings it back.
    pub fn can_resume(&self) -> bool {
        self.is_stored() && matches!(self.life.phase, Phase::Stopped | Phase::Failed)
    }

    pub fn is_dormant(&self) -> bool {
        self.kept.as_ref().is_some_and(|it| it.is_dormant)
    }

    pub fn awaits_enter(&self) -> bool {
        self.kept.as_ref().is_some_and(|it| it.awaits_enter) && self.can_resume()
    }

    /// One that has come from a file takes all but its `PATH` and its locale from whoever resumes it.
    pub fn take_surroundings(&mut self, from: &Surroundings) {
        if let Some(variables) = from.env.as_ref().filter(|_| self.is_dormant()) {
            let umask = from.umask.unwrap_or(self.environment.umask);
            let stored = self.environment.lasting();
            self.environment = Environment::of_caller(variables, umask).with_lasting(&stored);
            self.environment.conditions.clone_from(&from.conditions);
        }
    }

    /// A viewer has come. What is harmless to start is started, and the rest asks first.
    pub fn resume_for_viewer(&mut self, from: &Surroundings, services: &mut Services) {
        self.take_surroundings(from);
        if self.is_shell() || self.is_quiet_agent() {
            self.stopped_by_user = false;
            return self.on(Event::Start, services);
        }
        let Some(kept) = &mut self.kept else { return };
        kept.awaits_enter = true;
        if !std::mem::replace(&mut kept.has_prompt, true) {
            let command = text::command_line(self.definition.argv().iter().map(Bytes::text));
            let command = text::cut(&command, SHOWN_COLS);
            self.say(&format!("press Enter to run {command}"), services);
        }
        services.keeper.mark(Key::Harness(self.id().0));
        services.viewers.go_on(self.id());
    }

    /// Adds a line of our own below what an ended program has left.
    pub(super) fn say(&mut self, words: &str, services: &mut Services) {
        let (terminal, mut bytes) = (&self.console.terminal, Vec::new());
        terminal.undo().write(&mut bytes);
        terminal.park(&mut bytes);
        bytes.extend(format!("\x1b[1m[harness: {}]\x1b[0m\r\n", text::inert(words)).bytes());
        self.console.show(&bytes, &mut services.reactor);
    }
}
