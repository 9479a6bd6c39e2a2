//! Starting a program: its PTY is opened here, and the keeper does the rest.
//!
//! A start is under way until the keeper says that the program runs or cannot. Meanwhile clients
//! are told the state that the harness had before, and its output is not read. A serial line's
//! start is the same, and lasts until a thread has tried to open its device.

use std::os::fd::AsRawFd;

use super::process::Process;
use super::serial::{News, Serial};
use super::source::Source;
use super::sweep::Sweep;
use super::{Harness, Registration};
use crate::config::bytes::Bytes;
use crate::config::conditions::Conditions;
use crate::error::{Code, Context, Error, Result};
use crate::keeper::{Key, Launch, OUT_OF_ROOM, Order, Progress, Run};
use crate::protocol::Reply;
use crate::protocol::reply::Started;
use crate::server::clients::Caller;
use crate::server::reactor::Port;
use crate::server::services::Services;
use crate::server::storage::folders;
use crate::supervisor::lifecycle::Event;
use crate::sys::{clock, pty, tty};
use crate::terminal::Budget;

impl Harness {
    /// Answers a `scratch_run`, now or when the start is over.
    pub fn answer_when_started(&mut self, caller: Caller, reused: bool, services: &mut Services) {
        self.callers.push((caller, reused));
        if self.starting.is_none() {
            self.answer_callers(services);
        }
    }

    fn answer_callers(&mut self, services: &mut Services) {
        for (caller, reused) in std::mem::take(&mut self.callers) {
            let conditions = self.environment.conditions.as_ref().filter(|_| !reused);
            let started = || Started {
                name: self.name().into(),
                harness_info: self.info(services),
                reused,
                warning: conditions.and_then(Conditions::shortfall),
            };
            let outcome = self.failure.clone().map_or_else(|| Ok(Reply::Started(started())), Err);
            services.clients.answer(&caller, outcome);
        }
    }

    /// Goes ahead with a start that has yet to reach the keeper. Projects start by the thousand, so
    /// theirs take turns.
    pub(super) fn launch_if_due(&mut self, services: &mut Services) {
        if self.starting.is_some()
            && self.console.source.is_none()
            && !self.turn.is_waiting()
            && !self.awaits_last_look()
            && (self.is_scratch() || services.keeper.admit(self.id(), self.id().0, services.now()))
            && let Err(error) = self.launch(services)
        {
            self.fail_start(error, services);
        }
    }

    fn launch(&mut self, services: &mut Services) -> Result<()> {
        let stdin = self.stdin.take();
        if self.definition.serial.is_some() {
            self.console.begin_run(Source::Serial(Serial::new(self.id())), services);
            self.keep(&mut services.keeper);
            self.keep_screen(services, &mut Budget::of_turn());
            return folders::make(&services.paths, &self.scratch_dir);
        }
        self.follow_profile();
        let size = self.console.terminal.size_in_pixels();
        let modes = self.environment.conditions.as_ref().and_then(|it| it.tty.as_ref());
        let opened = pty::open(size[0], size[1]).and_then(|(master, slave)| {
            pty::set_size(&slave, size)?;
            if let Some(modes) = modes {
                modes.pass_on(&slave)?;
            }
            Ok((services.reactor.watch(master, Port::Source(self.id()))?, slave))
        });
        let (pty, slave) =
            opened.or_next(Code::SpawnFailed, || "cannot open a terminal".into(), OUT_OF_ROOM)?;
        self.runs += 1;
        let (argv, variables) = self.plan_run(stdin.is_some());
        let process = Process::new(self.runs, pty, tty::device(&slave));
        self.console.begin_run(Source::Process(process), services);
        // The records go first, so that a new loop knows of every program, folder and link.
        self.keep(&mut services.keeper);
        self.keep_screen(services, &mut Budget::of_turn());
        folders::make(&services.paths, &self.scratch_dir)?;
        if let Some(agent) = self.environment.get("SSH_AUTH_SOCK")
            && self.is_scratch()
            && !self.agent_link.is_symlink()
        {
            self.agent.offer(&services.paths, &self.agent_link, vec![agent.into()]);
        }
        let order = Order::Start { harness: self.id().0, number: self.runs };
        let mut launch = Launch { argv, ..self.describe_launch(services) };
        launch.fixed.extend(variables);
        let stdin = stdin.as_ref().map(AsRawFd::as_raw_fd);
        let fds: Vec<_> = [slave.as_raw_fd()].into_iter().chain(stdin).collect();
        services.keeper.order_with(order, &launch, &fds);
        Ok(())
    }

    pub(super) fn describe_launch(&self, services: &Services) -> Launch {
        let fixed = [
            ("HARNESS_NAME", Bytes::of(self.name())),
            ("HARNESS_SOCKET", Bytes::of(&services.paths.socket)),
            ("HARNESS_TMP", Bytes::of(&self.scratch_dir)),
        ];
        let mut fixed = Vec::from(fixed.map(|(name, value)| (name.to_owned(), value)));
        let mut after_pid = Vec::new();
        if let Some(profile) = &self.place.profile {
            fixed.push(("WINDOW".into(), Bytes::of(self.place.number.to_string())));
            fixed.extend(profile.term.as_ref().map(|term| ("TERM".into(), Bytes::of(term))));
            let session = format!(".{}", self.place.title());
            match profile.pid {
                Some(pid) => fixed.push(("STY".into(), Bytes::of(format!("{pid}{session}")))),
                None => after_pid.push(("STY".into(), session)),
            }
        }
        Launch {
            argv: self.definition.argv(),
            workdir: self.definition.workdir.clone(),
            last_folder: self.last_folder(),
            inherited: self.environment.passed_on(),
            agent_link: Bytes::of(&self.agent_link),
            env_file: self.definition.env_file.clone(),
            variables: self.definition.variables.clone().unwrap_or_default(),
            fixed,
            after_pid,
            umask: self.environment.umask,
            open_files: services.defaults.open_files,
            conditions: self.environment.conditions.clone(),
        }
    }

    /// What tells a new keeper of a program that was started before there was one.
    pub fn adoption(&self) -> Option<Order> {
        Some(Order::Adopt { harness: self.id().0, number: self.runs, pid: self.pid()? })
    }

    /// What the keeper knows of its program.
    pub fn hear(&mut self, run: Run, services: &mut Services) {
        if run.harness != self.id().0 {
            return self.hear_of_probe(run);
        }
        let process = self.console.source.as_mut().and_then(Source::process_mut);
        let Some(process) = process.filter(|process| process.number == run.number) else { return };
        services.keeper.mark(Key::Harness(run.harness));
        let session = match run.progress {
            Progress::Starting => return,
            Progress::Failed(error) if self.starting.is_some() && self.life.is_running() => {
                return self.fail_start(error, services);
            }
            Progress::Failed(ref error) => {
                self.failure = Some(error.clone());
                process.learn(run.pid, Some(failure_code(error)), false)
            }
            Progress::Ended(code) => process.learn(run.pid, Some(code), false),
            Progress::Running => process.learn(run.pid, None, false),
            Progress::Suspended => process.learn(run.pid, None, true),
        };
        if let Some(session) = session {
            self.sweep = Some(Sweep::of(session));
        }
        self.finish_start(!matches!(run.progress, Progress::Failed(_)), services);
    }

    /// Gives its serial line, if it has one, its part of a turn.
    pub(super) fn advance_serial(&mut self, services: &mut Services) {
        let Some(Source::Serial(serial)) = &mut self.console.source else { return };
        let definition = self.outdated.as_ref().unwrap_or(&self.definition);
        match serial.advance(&self.console.name, definition, services) {
            Some(News::Started(Ok(()))) => {
                // The keeper has the device before a client hears of it.
                self.keep(&mut services.keeper);
                self.finish_start(true, services);
            }
            Some(News::Started(Err(error))) if self.life.is_running() => {
                self.fail_start(error, services);
            }
            Some(News::Started(Err(error))) => {
                self.failure = Some(error);
                self.finish_start(false, services);
            }
            Some(News::Closed { queued }) => {
                self.console.input.abandon(&self.console.name, queued, &mut services.clients);
            }
            // It may have been stopped before its device had opened.
            None if serial.has_ended() => self.finish_start(true, services),
            None => {}
        }
    }

    fn finish_start(&mut self, has_started: bool, services: &mut Services) {
        if self.starting.take().is_some() {
            self.turn.has_news = true;
            self.has_unstored_run = !self.is_scratch();
            if has_started {
                self.failure = None;
                self.started_at = Some(clock::unix_s());
            }
            self.announce_state(services);
            self.answer_callers(services);
        }
    }

    fn fail_start(&mut self, error: Error, services: &mut Services) {
        let asked = self.starting.take().is_some_and(|starting| starting.asked);
        let event = Event::SpawnFailed { code: failure_code(&error), asked };
        if self.kept.is_some() && self.is_announced() {
            // An attach may have started it, which hears of no failure.
            self.say(&error.to_string(), services);
        }
        self.failure = Some(error);
        self.answer_callers(services);
        if !self.is_announced() {
            self.registration = Registration::Leaving;
            self.console.piped_to = None;
        }
        self.on(event, services);
    }
}

/// As in a shell: 127 for a command that is not found, and 126 for one that cannot be run.
fn failure_code(error: &Error) -> i32 {
    if error.exit == 127 { 127 } else { 126 }
}
