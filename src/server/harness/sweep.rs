//! Ending what is left in a run's session. Those are not our children, so no signal tells of their
//! end, and they are looked for at growing intervals.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::sys::signal::Signal;

use crate::config::state::Run;
use crate::server::snapshot;
use crate::supervisor::lifecycle::Treatment;
use crate::sys::process;
use crate::sys::session::{self, Session};

const FIRST_PAUSE_MS: u64 = 2;
const LONGEST_PAUSE_MS: u64 = 200;

/// A run's session, from its start until it is empty or given up.
pub struct Sweep {
    session: Session,
    /// When it should next be looked at.
    due: Option<u64>,
    pause_ms: u64,
    signalled: bool,
}

/// Asks an earlier server's run to end, when there is no harness any more to wait for that.
pub fn terminate_stored(run: &Run, scratch_dir: &Path) {
    let Some(mut sweep) = Sweep::of_stored(run) else { return };
    let members = &session::members([run.pid])[&run.pid];
    if sweep.finds(members, scratch_dir) {
        for &pid in members {
            process::signal(pid, Signal::SIGTERM);
        }
    }
}

impl Sweep {
    pub fn of(session: Session) -> Self {
        Self { session, due: None, pause_ms: FIRST_PAUSE_MS, signalled: false }
    }

    /// Of a run that an earlier server started. `None` after a reboot.
    pub fn of_stored(run: &Run) -> Option<Self> {
        let Run { pid, start, known_at, .. } = *run;
        let session = Session { id: pid, leader_start: start, known_at };
        (run.epoch == session::epoch()).then(|| Self::of(session))
    }

    pub fn stored(&self) -> Run {
        let Session { id, leader_start, known_at } = self.session;
        Run { pid: id, start: leader_start, known_at, epoch: session::epoch().into() }
    }

    pub fn session(&self) -> i32 {
        self.session.id
    }

    pub fn due(&self) -> Option<u64> {
        self.due
    }

    pub fn look_soon(&mut self, now: u64) {
        self.due = Some(now);
        self.pause_ms = FIRST_PAUSE_MS;
    }

    pub fn put_off(&mut self, until: u64) {
        self.due = self.due.map(|due| due.max(until));
    }

    /// Whether the processes that have the session's number are of the run with this scratch folder.
    pub fn finds(&mut self, members: &[i32], scratch_dir: &Path) -> bool {
        let mark = [b"HARNESS_TMP=", scratch_dir.as_os_str().as_bytes()].concat();
        let are_ours = self.session.owns(members, &mark);
        if are_ours {
            self.session.known_at = session::now();
        }
        are_ours
    }

    /// Deals with the members that it `finds`. As in any stop, a leader gets the stop signal first,
    /// and the others have their turn once it has gone.
    pub fn treat(&mut self, members: &[i32], treatment: Treatment, stop_signal: &str, now: u64) {
        let has_leader = members.contains(&self.session.id);
        if !has_leader && self.session.leader_start.take().is_some() {
            self.signalled = false;
        }
        let signal_all = |signal| members.iter().for_each(|&pid| process::signal(pid, signal));
        match treatment {
            Treatment::Spare => {
                self.due = None;
                return;
            }
            Treatment::Kill => signal_all(Signal::SIGKILL),
            Treatment::Terminate if self.signalled => {}
            Treatment::Terminate if has_leader => {
                let signal = process::signal_named(stop_signal).unwrap_or(Signal::SIGTERM);
                process::signal(-self.session.id, signal);
            }
            Treatment::Terminate => signal_all(Signal::SIGTERM),
        }
        self.signalled = true;
        self.due = Some(now + self.pause_ms);
        self.pause_ms = (self.pause_ms * 2).min(LONGEST_PAUSE_MS);
    }

    pub fn save(&self) -> snapshot::Session {
        let Self { session: Session { id, leader_start, known_at }, due, pause_ms, signalled } =
            *self;
        let sweep = due.map(|due| snapshot::Sweep { due, pause_ms, signalled });
        snapshot::Session { id, leader_start, known_at, sweep }
    }

    pub fn restore(saved: snapshot::Session) -> Self {
        let snapshot::Session { id, leader_start, known_at, sweep } = saved;
        Self::resume(Session { id, leader_start, known_at }, sweep)
    }

    /// For a snapshot from before sessions were saved apart from their processes.
    pub fn restore_from(saved: &snapshot::Process) -> Self {
        let session = saved.pid.map_or_else(|| Session::left_by(saved.session), Session::led_by);
        Self::resume(session, saved.sweep)
    }

    fn resume(session: Session, saved: Option<snapshot::Sweep>) -> Self {
        match saved {
            Some(snapshot::Sweep { due, pause_ms, signalled }) => {
                Self { session, due: Some(due), pause_ms, signalled }
            }
            None => Self::of(session),
        }
    }
}
