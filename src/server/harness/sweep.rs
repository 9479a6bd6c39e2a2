//! Ending what is left in a run's session. Those are not our children, so no signal tells of their
//! end, and they are looked for at growing intervals.
//!
//! The census (`census.rs`) says who has the session's number. A thread of the sweep's own then
//! makes sure that they are the run's, which can block, and signals them, who may be thousands.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;

use crate::config::state::Run;
use crate::server::reactor::{Pending, Reactor, Task, Workers};
use crate::server::snapshot;
use crate::supervisor::lifecycle::Treatment;
use crate::sys::process;
use crate::sys::session::{self, Session};

const FIRST_PAUSE_MS: u64 = 2;
const LONGEST_PAUSE_MS: u64 = 200;

/// A run's session, from its start until it is empty or given up.
pub struct Sweep {
    session: Session,
    /// When it should next be looked at. It stays during a look, so a successor takes that anew.
    due: Option<u64>,
    pause_ms: u64,
    signalled: bool,
    stage: Stage,
}

enum Stage {
    Waiting,
    Counting,
    Counted(Vec<i32>),
    Visiting(Option<Pending<Finding>>),
    /// Nothing of the run is left.
    Over,
}

/// What is to be done with the processes that have a session's number, if they are the run's.
struct Visit {
    session: Session,
    members: Vec<i32>,
    scratch_dir: PathBuf,
    signalling: Signalling,
}

#[derive(Clone, Copy, PartialEq)]
enum Signalling {
    None,
    LeadersGroup(Signal),
    Each(Signal),
}

#[derive(Debug, PartialEq)]
enum Finding {
    Ours {
        known_at: u64,
        signalled: bool,
    },
    Strangers,
    /// One that might have been the proof has ended since the census.
    Unclear,
}

impl Visit {
    fn make(self) -> Finding {
        let Self { session, members, scratch_dir, signalling } = self;
        let known_at = session::now();
        let mark = [b"HARNESS_TMP=", scratch_dir.as_os_str().as_bytes()].concat();
        if !session.owns(&members, &mark) {
            let are_all_there = members.iter().all(|&pid| session.has_member(pid));
            return if are_all_there { Finding::Strangers } else { Finding::Unclear };
        }
        match signalling {
            Signalling::None => {}
            Signalling::LeadersGroup(signal) => process::signal(-session.id, signal),
            Signalling::Each(signal) => {
                // A pid may have gone to another process since the census.
                for pid in members.into_iter().filter(|&pid| session.has_member(pid)) {
                    process::signal(pid, signal);
                }
            }
        }
        Finding::Ours { known_at, signalled: signalling != Signalling::None }
    }
}

/// Asks an earlier server's runs to end, when there is no harness any more to wait for that. Each
/// comes with its scratch folder.
pub fn terminate_stored(runs: Vec<(Run, PathBuf)>, workers: &Workers) {
    if runs.is_empty() {
        return;
    }
    workers.run(Task::Server, move || {
        let mut found = session::members(runs.iter().map(|(run, _)| run.pid));
        for (run, scratch_dir) in runs {
            if let Some(Sweep { session, .. }) = Sweep::of_stored(&run)
                && let Some(members) = found.remove(&run.pid)
            {
                let signalling = Signalling::Each(Signal::SIGTERM);
                Visit { session, members, scratch_dir, signalling }.make();
            }
        }
    });
}

impl Sweep {
    pub fn of(session: Session) -> Self {
        let stage = Stage::Waiting;
        Self { session, due: None, pause_ms: FIRST_PAUSE_MS, signalled: false, stage }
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

    /// When its harness needs a turn for its sake.
    pub fn due(&self) -> Option<u64> {
        self.due.filter(|_| matches!(self.stage, Stage::Waiting))
    }

    pub fn look_soon(&mut self, now: u64) {
        self.due = Some(now);
        self.pause_ms = FIRST_PAUSE_MS;
    }

    /// If a look is due, begins it, and returns the number to ask the census for.
    pub fn begin_look(&mut self, now: u64) -> Option<i32> {
        self.due().filter(|&due| due <= now)?;
        self.stage = Stage::Counting;
        Some(self.session.id)
    }

    /// What the census has found, perhaps for an earlier run.
    pub fn take_count(&mut self, session: i32, members: Vec<i32>) {
        if matches!(self.stage, Stage::Counting) && self.session.id == session {
            self.stage = if members.is_empty() { Stage::Over } else { Stage::Counted(members) };
        }
    }

    pub fn is_looking(&self) -> bool {
        !matches!(self.stage, Stage::Waiting)
    }

    /// Goes on with a look, in the turn of `task`. Returns whether nothing of the run is left.
    pub fn advance(
        &mut self,
        treatment: Treatment,
        stop_signal: &str,
        scratch_dir: &Path,
        task: Task,
        reactor: &Reactor,
    ) -> bool {
        match &mut self.stage {
            Stage::Waiting | Stage::Counting | Stage::Over => {}
            Stage::Counted(members) => {
                let members = std::mem::take(members);
                let signalling = self.choose_signalling(&members, treatment, stop_signal);
                let scratch_dir = scratch_dir.into();
                let visit = Visit { session: self.session, members, scratch_dir, signalling };
                self.stage = Stage::Visiting(Some(reactor.workers().run(task, || visit.make())));
            }
            Stage::Visiting(visit) => {
                if let Some(finding) = Pending::take(visit) {
                    self.end_look(finding, treatment, reactor.now());
                }
            }
        }
        matches!(self.stage, Stage::Over)
    }

    /// As in any stop, a leader gets the stop signal first, and the others have their turn once it
    /// has gone.
    fn choose_signalling(
        &mut self,
        members: &[i32],
        treatment: Treatment,
        stop_signal: &str,
    ) -> Signalling {
        let has_leader = members.contains(&self.session.id);
        if !has_leader && self.session.leader_start.take().is_some() {
            self.signalled = false;
        }
        match treatment {
            Treatment::Spare => Signalling::None,
            Treatment::Kill => Signalling::Each(Signal::SIGKILL),
            Treatment::Terminate if self.signalled => Signalling::None,
            Treatment::Terminate if has_leader => Signalling::LeadersGroup(
                process::signal_named(stop_signal).unwrap_or(Signal::SIGTERM),
            ),
            Treatment::Terminate => Signalling::Each(Signal::SIGTERM),
        }
    }

    /// `treatment` is the present one, which may be harsher than the visit's was.
    fn end_look(&mut self, finding: Finding, treatment: Treatment, now: u64) {
        self.stage = Stage::Waiting;
        self.due = Some(now + self.pause_ms);
        self.pause_ms = (self.pause_ms * 2).min(LONGEST_PAUSE_MS);
        match finding {
            Finding::Ours { known_at, signalled } => {
                self.session.known_at = known_at;
                self.signalled |= signalled;
                self.due = self.due.filter(|_| treatment != Treatment::Spare);
            }
            Finding::Strangers => self.stage = Stage::Over,
            Finding::Unclear => {}
        }
    }

    pub fn save(&self) -> snapshot::Session {
        let Self { session, due, pause_ms, signalled, stage: _ } = *self;
        let Session { id, leader_start, known_at } = session;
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
                Self { due: Some(due), pause_ms, signalled, ..Self::of(session) }
            }
            None => Self::of(session),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visit(session: Session, members: Vec<i32>) -> Finding {
        Visit { session, members, scratch_dir: "/none".into(), signalling: Signalling::None }.make()
    }

    #[test]
    fn members_that_have_ended_since_the_census_do_not_show_that_the_run_is_over() {
        let own = std::process::id() as i32;
        let id = nix::unistd::getsid(None).unwrap().as_raw();
        let long_gone = Session { id, leader_start: None, known_at: 0 };
        assert_eq!(visit(long_gone, vec![own]), Finding::Strangers);
        assert_eq!(visit(long_gone, vec![own, i32::MAX]), Finding::Unclear);
    }
}
