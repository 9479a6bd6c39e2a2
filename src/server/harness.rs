//! One supervised program with its terminal. This carries out what its lifecycle decides.

use std::path::PathBuf;

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use super::console::{Console, Ending};
use super::hub::{Hub, earliest};
use super::launch::{Inheritance, launch};
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::error::Error;
use crate::json::object;
use crate::protocol::{self, Info, Reason};
use crate::supervisor::lifecycle::{Effect, Event, Lifecycle, Phase, Policy};
use crate::sys::{account, clock, process};
use crate::text;

/// How long a viewer of a harness that is being removed has to take the last output.
const LAST_LOOK_MS: u64 = 1000;
const LONGEST_SWEEP_PAUSE_MS: u64 = 200;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Provenance {
    Scratch,
    Config,
    Project(String),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    Registered,
    /// It is forgotten when its program ends by itself: `--rm`.
    UntilExit,
    /// It is forgotten once it has stopped.
    Leaving,
    /// It has no name any more, and is kept only for those that are still reading it.
    Gone,
}

/// The wait for the rest of a stopped program's session. Those are not our children, so no signal
/// tells of their end, and they are looked for at growing intervals.
#[derive(Serialize, Deserialize)]
pub struct Sweep {
    pub due: u64,
    pause_ms: u64,
    signalled: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Harness {
    pub provenance: Provenance,
    pub standing: Standing,
    pub label: Option<String>,
    /// What the next start uses.
    pub definition: Definition,
    /// What is running, while that is another.
    pub outdated: Option<Definition>,
    pub inheritance: Inheritance,
    pub scratch_dir: Bytes,
    pub stopped_by_user: bool,
    pub life: Lifecycle,
    pub console: Console,
    /// Why the last start failed.
    pub failure: Option<Error>,
    /// `None` from the moment when it is reaped, so that its successor is never signalled.
    pub pid: Option<i32>,
    /// The status of a program that is reaped, and whose last output has yet to be read.
    pub reaped: Option<i32>,
    pub session: i32,
    pub sweep: Option<Sweep>,
    /// The child that is removing its scratch folder.
    pub cleaner: Option<i32>,
    started_at: Option<u64>,
}

impl Harness {
    pub fn new(
        provenance: Provenance,
        definition: Definition,
        inheritance: Inheritance,
        scratch_dir: PathBuf,
        console: Console,
    ) -> Self {
        Self {
            provenance,
            standing: Standing::Registered,
            label: None,
            definition,
            outdated: None,
            inheritance,
            scratch_dir: Bytes::of(scratch_dir),
            stopped_by_user: false,
            life: Lifecycle::default(),
            console,
            failure: None,
            pid: None,
            reaped: None,
            session: 0,
            sweep: None,
            cleaner: None,
            started_at: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.console.name
    }

    pub fn is_scratch(&self) -> bool {
        self.provenance == Provenance::Scratch
    }

    pub fn is_running(&self) -> bool {
        self.life.phase == Phase::Running
    }

    pub fn project(&self) -> Option<&str> {
        if let Provenance::Project(name) = &self.provenance { Some(name) } else { None }
    }

    pub fn workdir(&self) -> PathBuf {
        let given = self.definition.workdir.as_ref().map(|workdir| workdir.path().into());
        given.or_else(|| account::home().filter(|home| home.is_dir())).unwrap_or_else(|| "/".into())
    }

    fn running_definition(&self) -> &Definition {
        self.outdated.as_ref().unwrap_or(&self.definition)
    }

    pub fn grace_ms(&self) -> u64 {
        self.running_definition().stop_timeout_ms()
    }

    pub fn pump(&mut self, hub: &mut Hub, buffer: &mut [u8]) {
        if let Some(code) = self.reaped.take_if(|_| self.console.held_for.is_none()) {
            self.console.drain(hub, buffer);
            hub.emit("harness_exited", self.name(), object! { "code": code });
            self.on(Event::Reaped(code), hub);
        }
        if self.life.deadline().is_some_and(|deadline| hub.now >= deadline) {
            self.on(Event::Timer, hub);
        }
        let sweep_at = self.sweep.as_ref().map(|sweep| sweep.due);
        if sweep_at.is_some_and(|due| hub.now >= due) {
            hub.changed.push(self.console.id);
        }
        let next =
            earliest(self.console.pump(hub, buffer), earliest(self.life.deadline(), sweep_at));
        match next {
            Some(at) if at <= hub.now => hub.wake(self.console.id),
            _ => hub.set_timer(self.console.id, next),
        }
    }

    pub fn on(&mut self, event: Event, hub: &mut Hub) {
        let (from, was_stopping) = (self.life.state(), self.life.is_stopping());
        let policy = Policy {
            restart: self.definition.restart(),
            delay_ms: self.definition.restart_delay_ms(),
        };
        let mut effect = self.life.on(event, policy, hub.now);
        let has_ended = was_stopping || matches!(event, Event::Reaped(_));
        if has_ended && !self.life.is_stopping() {
            (self.pid, self.sweep, self.outdated) = (None, None, None);
            self.console.end_run(self.life.last_exit_code, hub);
        }
        if effect == Some(Effect::Spawn)
            && let Err(error) = self.spawn(hub)
        {
            let code = if error.exit == 127 { 127 } else { 126 };
            let asked = was_stopping || !matches!(event, Event::Timer);
            effect = self.life.on(Event::SpawnFailed { code, asked }, policy, hub.now);
            self.failure = Some(error);
        }
        match effect {
            Some(Effect::Terminate) => self.terminate(),
            Some(Effect::Kill) => self.kill(hub.now),
            Some(Effect::Sweep) => {
                self.sweep = Some(Sweep { due: hub.now, pause_ms: 2, signalled: false })
            }
            Some(Effect::Spawn) | None => {}
        }
        // A scratchpad that never started is not registered, so it has no news.
        if from != self.life.state() && (self.started_at.is_some() || !self.is_scratch()) {
            hub.emit(
                "harness_state_changed",
                self.name(),
                object! { "from": from, "to": self.life.state() },
            );
        }
        self.release_if_at_rest(hub.now);
        hub.wake(self.console.id);
        hub.changed.push(self.console.id);
    }

    /// With no run to come, viewers and waiters are let go.
    pub fn release_if_at_rest(&mut self, now: u64) {
        if self.life.is_at_rest() {
            let (reason, deadline) = match (self.standing, self.life.phase) {
                (Standing::Leaving, _) => (Reason::Removed, Some(now + LAST_LOOK_MS)),
                (_, Phase::Stopped) => (Reason::Stopped, None),
                _ => (Reason::Exited, None),
            };
            let gone = self.standing != Standing::Registered;
            self.console.end_all(Ending { reason, code: self.life.last_exit_code, gone, deadline });
        }
    }

    fn spawn(&mut self, hub: &mut Hub) -> Result<(), Error> {
        let launched = launch(self, hub)?;
        (self.pid, self.session, self.failure) = (Some(launched.pid), launched.pid, None);
        self.started_at = Some(clock::unix_s());
        self.console.begin_run(launched.pty, launched.device, hub);
        Ok(())
    }

    /// One signal only: a second kind would kill a program that was saving on the first.
    fn terminate(&mut self) {
        self.console.held_for = None;
        let signal = process::signal_named(&self.running_definition().stop_signal());
        self.signal_groups(signal.unwrap_or(Signal::SIGTERM));
    }

    fn kill(&mut self, now: u64) {
        self.console.held_for = None;
        self.signal_groups(Signal::SIGKILL);
        self.sweep.iter_mut().for_each(|sweep| sweep.due = now);
    }

    /// A shell's foreground job is in a group of its own.
    fn signal_groups(&self, signal: Signal) {
        let Some(pid) = self.pid else { return };
        let foreground =
            self.console.pty.as_ref().and_then(|pty| process::foreground_group(&pty.fd));
        for group in [pid].into_iter().chain(foreground.filter(|&group| group != pid)) {
            process::signal(-group, signal);
        }
    }

    /// Goes on with the sweep, given who is in the session now.
    pub fn found_in_session(&mut self, members: &[i32], hub: &mut Hub, buffer: &mut [u8]) {
        let Some(sweep) = &mut self.sweep else { return };
        // The leader is dead, so a process with its pid leads a stranger's session.
        if members.is_empty() || members.contains(&self.session) {
            self.console.drain(hub, buffer);
            return self.on(Event::SessionEmpty, hub);
        }
        let killed = matches!(self.life.phase, Phase::Stopping { killed: true, .. });
        if killed || !std::mem::replace(&mut sweep.signalled, true) {
            let signal = if killed { Signal::SIGKILL } else { Signal::SIGTERM };
            members.iter().for_each(|&pid| process::signal(pid, signal));
        }
        sweep.due = hub.now + sweep.pause_ms;
        sweep.pause_ms = (sweep.pause_ms * 2).min(LONGEST_SWEEP_PAUSE_MS);
        hub.wake(self.console.id);
    }

    /// Stops it, and has it forgotten.
    pub fn remove(&mut self, grace_ms: u64, hub: &mut Hub) {
        self.standing = Standing::Leaving;
        self.on(Event::Stop { grace_ms }, hub);
    }

    pub fn info(&self, now: u64) -> Info {
        let (console, definition) = (&self.console, self.running_definition());
        let (cols, rows) = console.terminal.size();
        let provenance = match self.provenance {
            Provenance::Scratch => protocol::Provenance::Scratch,
            Provenance::Config => protocol::Provenance::Config,
            Provenance::Project(_) => protocol::Provenance::Project,
        };
        Info {
            name: self.name().into(),
            state: self.life.state(),
            provenance: provenance,
            project: self.project().map(String::from),
            kind: definition.kind().into(),
            command: definition.argv(),
            workdir: definition.workdir.clone().unwrap_or_else(|| Bytes::of(self.workdir())),
            pid: self.pid.or(self.reaped.map(|_| self.session)),
            last_exit_code: self.life.last_exit_code,
            restart: self.definition.restart_name().into(),
            restart_count: self.life.restart_count,
            enabled: self.definition.is_enabled(),
            flapping: self.life.is_flapping(now),
            config_changed: self.outdated.is_some(),
            cols,
            rows,
            viewers: console.viewers.len(),
            title: console.terminal.title().map(String::from),
            attention: console.attention,
            idle_s: (now - console.last_output) / 1000,
            started_at: self.started_at.map(text::timestamp),
            scratch_dir: self.scratch_dir.clone(),
            age_s: self.started_at.map(|at| clock::unix_s().saturating_sub(at)),
            description: self.definition.description.clone(),
            label: self.label.clone(),
            problem: self
                .failure
                .as_ref()
                .map(|error| error.message.clone())
                .or_else(|| console.logs.problem.clone()),
        }
    }
}
