//! A program on a PTY: signalling it, its end, and the end of the rest of its session.

use std::io;

use nix::sys::signal::Signal;

use crate::server::reactor::{Channel, HarnessId, Port, Reactor};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::sys::{process, pty};

const LONGEST_SWEEP_PAUSE_MS: u64 = 200;

pub struct Process {
    pub pty: Channel,
    /// The slave's device number, by which a viewer inside this harness is known.
    pub device: u64,
    /// The program's pid, which stays the number of its session.
    pub session: i32,
    /// `None` from the moment when it is reaped, so that its successor is never signalled.
    pid: Option<i32>,
    /// The status of a program that is reaped, and whose last output has yet to be read.
    reaped: Option<i32>,
    sweep: Option<Sweep>,
}

/// The wait for the rest of a stopped program's session. Those are not our children, so no signal
/// tells of their end, and they are looked for at growing intervals.
#[derive(Clone, Copy)]
struct Sweep {
    due: u64,
    pause_ms: u64,
    signalled: bool,
}

impl Process {
    pub fn new(pid: i32, pty: Channel, device: u64) -> Self {
        Self { pty, device, session: pid, pid: Some(pid), reaped: None, sweep: None }
    }

    pub fn pid(&self) -> Option<i32> {
        self.pid
    }

    /// A harness that is listed as running has a pid, even if it has just been reaped.
    pub fn listed_pid(&self) -> Option<i32> {
        self.pid.or(self.reaped.map(|_| self.session))
    }

    pub fn set_size(&self, size: [u16; 4]) {
        // It fails only for a descriptor that is no terminal.
        _ = pty::set_size(&self.pty, size);
    }

    pub fn reaped(&mut self, code: i32) {
        self.pid = None;
        self.reaped = Some(code);
    }

    pub fn has_exit(&self) -> bool {
        self.reaped.is_some()
    }

    pub fn take_exit(&mut self) -> Option<i32> {
        self.reaped.take()
    }

    /// One signal only: a second kind would kill a program that was saving on the first.
    pub fn terminate(&self, signal: &str) {
        self.signal_groups(process::signal_named(signal).unwrap_or(Signal::SIGTERM));
    }

    pub fn kill(&mut self, now: u64) {
        self.signal_groups(Signal::SIGKILL);
        if let Some(sweep) = &mut self.sweep {
            sweep.due = now;
        }
    }

    /// A shell's foreground job is in a group of its own.
    fn signal_groups(&self, signal: Signal) {
        let Some(pid) = self.pid else { return };
        process::signal(-pid, signal);
        if let Some(group) = process::foreground_group(&self.pty).filter(|&group| group != pid) {
            process::signal(-group, signal);
        }
    }

    pub fn begin_sweep(&mut self, now: u64) {
        self.sweep = Some(Sweep { due: now, pause_ms: 2, signalled: false });
    }

    /// When its session should next be looked at.
    pub fn sweep_due(&self) -> Option<u64> {
        self.sweep.map(|sweep| sweep.due)
    }

    /// Signals those that are still in its session. Returns whether the session is empty.
    pub fn sweep(&mut self, members: &[i32], killed: bool, now: u64) -> bool {
        let Some(sweep) = &mut self.sweep else { return false };
        // The leader is dead, so a process with its pid leads a stranger's session.
        if members.is_empty() || members.contains(&self.session) {
            return true;
        }
        if killed || !sweep.signalled {
            sweep.signalled = true;
            for &pid in members {
                process::signal(pid, if killed { Signal::SIGKILL } else { Signal::SIGTERM });
            }
        }
        sweep.due = now + sweep.pause_ms;
        sweep.pause_ms = (sweep.pause_ms * 2).min(LONGEST_SWEEP_PAUSE_MS);
        false
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Process {
        let Self { device, session, pid, reaped, sweep, .. } = *self;
        let sweep = sweep.map(|Sweep { due, pause_ms, signalled }| snapshot::Sweep {
            due,
            pause_ms,
            signalled,
        });
        snapshot::Process { pty: self.pty.save(kept), device, session, pid, reaped, sweep }
    }

    pub fn restore(
        saved: snapshot::Process,
        id: HarnessId,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let snapshot::Process { pty, device, session, pid, reaped, sweep } = saved;
        let pty = reactor.restore(pty, Port::Source(id), inherited)?;
        let sweep = sweep.map(|snapshot::Sweep { due, pause_ms, signalled }| Sweep {
            due,
            pause_ms,
            signalled,
        });
        Ok(Self { pty, device, session, pid, reaped, sweep })
    }
}
