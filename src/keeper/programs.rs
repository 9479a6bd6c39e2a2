//! The keeper's children: starting, signalling and reaping them, and remembering how each ended.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use nix::sys::signal::Signal;

use super::launch;
use super::link::Record;
use super::messages::{HandedRun, Progress, Run};
use crate::config::bytes::Bytes;
use crate::sys::fd;
use crate::sys::process::{self, Change};

/// Finding out who stopped a program reads all of /proc, and it may stop again at once.
const LOOK_PAUSE_MS: u64 = 20;

/// By the number of their harness.
#[derive(Default)]
pub struct Programs {
    runs: BTreeMap<usize, Run>,
    /// Those that have not been reaped. No other pid is ever signalled.
    by_pid: BTreeMap<i32, usize>,
    starts: BTreeMap<usize, Start>,
    /// Those with news that the loop has not been sent.
    untold: BTreeSet<usize>,
    /// Those that have stopped and have not been looked at: the pid and the signal.
    stopped: VecDeque<(i32, i32)>,
    next_look: u64,
}

/// A child before its `exec`.
#[derive(Default)]
struct Start {
    /// It closes at the `exec`, or after an error has been written to it.
    report: Option<OwnedFd>,
    said: Vec<u8>,
}

impl Programs {
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.values()
    }

    pub fn next_news(&mut self) -> Option<Run> {
        self.runs.get(&self.untold.pop_first()?).cloned()
    }

    /// `record` holds a `Launch` and a terminal.
    pub fn start(&mut self, harness: usize, number: u64, record: Option<Record>) {
        let missing = || io::Error::from_raw_os_error(nix::libc::EMFILE);
        match record.ok_or_else(missing).and_then(launch::fork) {
            Ok((pid, report)) => {
                self.insert(Run { harness, number, pid, progress: Progress::Starting });
                self.starts.insert(harness, Start { report: Some(report), said: Vec::new() });
            }
            Err(error) => {
                let progress = Progress::Failed(launch::no_process(&error));
                self.insert(Run { harness, number, pid: 0, progress });
            }
        }
    }

    pub fn insert(&mut self, run: Run) {
        self.forget(run.harness);
        if !matches!(run.progress, Progress::Failed(_) | Progress::Ended(_)) {
            self.by_pid.insert(run.pid, run.harness);
        }
        if !matches!(run.progress, Progress::Starting) {
            self.untold.insert(run.harness);
        }
        self.runs.insert(run.harness, run);
    }

    /// A process that outlived SIGKILL is still reaped, as a stranger.
    pub fn forget(&mut self, harness: usize) {
        if let Some(run) = self.runs.remove(&harness)
            && self.by_pid.get(&run.pid) == Some(&harness)
        {
            self.by_pid.remove(&run.pid);
        }
        self.starts.remove(&harness);
        self.untold.remove(&harness);
    }

    pub fn signal(&self, harness: usize, signal: i32, foreground: Option<i32>) {
        let living =
            self.runs.get(&harness).filter(|run| self.by_pid.get(&run.pid) == Some(&harness));
        let (Some(&Run { pid, .. }), Ok(signal)) = (living, Signal::try_from(signal)) else {
            return;
        };
        // Until its `exec` it may not lead a group yet.
        let is_leader = nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid)))
            .is_ok_and(|group| group.as_raw() == pid);
        process::signal(if is_leader { -pid } else { pid }, signal);
        // A shell's foreground job is in a group of its own.
        if let Some(group) = foreground.filter(|&group| group != pid) {
            process::signal(-group, signal);
        }
    }

    pub fn report_pipes(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.starts.values().filter_map(|start| Some(start.report.as_ref()?.as_fd()))
    }

    pub fn read_reports(&mut self) {
        let started = self.starts.iter_mut().filter_map(|(&harness, start)| {
            start.read();
            (start.report.is_none() && start.said.is_empty()).then_some(harness)
        });
        for harness in started.collect::<Vec<_>>() {
            self.starts.remove(&harness);
            self.set(harness, Progress::Running);
        }
    }

    pub fn child_changed(&mut self, pid: i32, change: Change) {
        self.stopped.retain(|&(other, _)| other != pid);
        let Some(&harness) = self.by_pid.get(&pid) else { return };
        let progress = match change {
            Change::Ended(status) => {
                self.by_pid.remove(&pid);
                let mut start = self.starts.remove(&harness).unwrap_or_default();
                start.read();
                serde_json::from_slice(&start.said)
                    .map_or(Progress::Ended(status), Progress::Failed)
            }
            Change::Stopped(signal) => return self.stopped.push_back((pid, signal)),
            Change::Continued if self.starts.contains_key(&harness) => return,
            Change::Continued => Progress::Running,
        };
        self.set(harness, progress);
    }

    /// Looks at one if it is time to. Returns when to come back.
    pub fn look_at_stopped(&mut self, now: u64) -> Option<u64> {
        if now >= self.next_look
            && let Some((pid, signal)) = self.stopped.pop_front()
        {
            self.look_at(pid, signal);
            self.next_look = now + LOOK_PAUSE_MS;
        }
        self.stopped.front().map(|_| self.next_look)
    }

    /// Before an upgrade, since a stop is reported only once.
    pub fn look_at_all_stopped(&mut self) {
        for (pid, signal) in std::mem::take(&mut self.stopped) {
            self.look_at(pid, signal);
        }
    }

    fn look_at(&mut self, pid: i32, signal: i32) {
        let Some(&harness) = self.by_pid.get(&pid) else { return };
        if signal != Signal::SIGSTOP as i32 || process::stopped_itself(pid) {
            // It asks a shell to take the terminal back, and there is none.
            process::nudge(-pid, Signal::SIGCONT);
        } else if !self.starts.contains_key(&harness) {
            self.set(harness, Progress::Suspended);
        }
    }

    fn set(&mut self, harness: usize, progress: Progress) {
        if let Some(run) = self.runs.get_mut(&harness) {
            run.progress = progress;
            self.untold.insert(harness);
        }
    }

    pub fn hand_over(&self) -> Vec<HandedRun> {
        let hand = |run: &Run| {
            let start = self.starts.get(&run.harness);
            HandedRun {
                run: run.clone(),
                report: start.and_then(|start| Some(start.report.as_ref()?.as_raw_fd())),
                said: Bytes(start.map(|start| start.said.clone()).unwrap_or_default()),
            }
        };
        self.runs().map(hand).collect()
    }

    pub fn take_over(runs: Vec<HandedRun>) -> Self {
        let mut programs = Self::default();
        for HandedRun { run, report, said } in runs {
            let start = Start { report: report.and_then(fd::inherited), said: said.0 };
            let starting =
                matches!(run.progress, Progress::Starting).then_some((run.harness, start));
            programs.insert(run);
            programs.starts.extend(starting);
        }
        programs
    }
}

impl Start {
    fn read(&mut self) {
        let mut buffer = [0; 4096];
        while let Some(report) = &self.report {
            match fd::read(report, &mut buffer) {
                Ok(count @ 1..) => self.said.extend_from_slice(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                _ => self.report = None,
            }
        }
    }
}
