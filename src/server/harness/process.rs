//! A program on a PTY: signalling it, its end, and the end of the rest of its session.

use std::io;

use nix::sys::signal::Signal;

use crate::keeper::Order;
use crate::server::keeper_link::KeeperLink;
use crate::server::reactor::{Channel, HarnessId, Port, Reactor};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::sys::{process, pty};

const LONGEST_SWEEP_PAUSE_MS: u64 = 200;

pub struct Process {
    pub pty: Channel,
    /// The slave's device number, by which a viewer inside this harness is known.
    pub device: u64,
    /// The program's pid, which stays the number of its session. 0 until it has started.
    pub session: i32,
    /// Counts the harness's runs, so that late news of one is not taken for the next.
    pub number: u64,
    pub suspended: bool,
    /// `None` until it has started, and once it is reaped.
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
    pub fn new(number: u64, pty: Channel, device: u64) -> Self {
        Self {
            pty,
            device,
            session: 0,
            number,
            suspended: false,
            pid: None,
            reaped: None,
            sweep: None,
        }
    }

    /// Whether the keeper has said that it has started, or has tried to.
    pub fn has_begun(&self) -> bool {
        self.session != 0 || self.reaped.is_some()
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

    /// The keeper may tell of an exit again, and it counts once.
    pub fn learn(&mut self, pid: i32, exit: Option<i32>, suspended: bool) {
        if self.pid.is_some() || !self.has_begun() {
            self.session = pid;
            self.pid = exit.is_none().then_some(pid);
            self.reaped = exit;
            self.suspended = suspended;
        }
    }

    /// Full-screen programs draw everything anew at this signal.
    pub fn ask_to_redraw(&self) {
        if let Some(group) = process::foreground_group(&self.pty) {
            process::nudge(-group, Signal::SIGWINCH);
        }
    }

    pub fn has_exit(&self) -> bool {
        self.reaped.is_some()
    }

    pub fn take_exit(&mut self) -> Option<i32> {
        self.reaped.take()
    }

    /// One signal only: a second kind would kill a program that was saving on the first.
    pub fn terminate(&self, id: HarnessId, signal: &str, keeper: &mut KeeperLink) {
        self.signal(id, process::signal_named(signal).unwrap_or(Signal::SIGTERM), keeper);
    }

    pub fn kill(&mut self, id: HarnessId, now: u64, keeper: &mut KeeperLink) {
        self.signal(id, Signal::SIGKILL, keeper);
        if let Some(sweep) = &mut self.sweep {
            sweep.due = now;
        }
    }

    /// Only the keeper knows whether the pid is still the program's.
    fn signal(&self, id: HarnessId, signal: Signal, keeper: &mut KeeperLink) {
        let foreground = process::foreground_group(&self.pty);
        keeper.order(Order::Signal { harness: id.0, signal: signal as i32, foreground });
    }

    pub fn begin_sweep(&mut self, now: u64) {
        self.sweep = Some(Sweep { due: now, pause_ms: 2, signalled: false });
    }

    /// When its session should next be looked at.
    pub fn sweep_due(&self) -> Option<u64> {
        self.sweep.map(|sweep| sweep.due)
    }

    pub fn put_off_sweep(&mut self, until: u64) {
        if let Some(sweep) = &mut self.sweep {
            sweep.due = sweep.due.max(until);
        }
    }

    /// Signals those that are still in its session. Returns whether the session is empty.
    pub fn sweep(&mut self, members: &[i32], killed: bool, now: u64) -> bool {
        let Some(sweep) = &mut self.sweep else { return false };
        // The leader is dead, so a process with its pid leads a stranger's session.
        if members.is_empty() || self.session == 0 || members.contains(&self.session) {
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
        let Self { device, session, number, suspended, pid, reaped, sweep, .. } = *self;
        let sweep = sweep.map(|Sweep { due, pause_ms, signalled }| snapshot::Sweep {
            due,
            pause_ms,
            signalled,
        });
        snapshot::Process {
            pty: self.pty.save(kept),
            device,
            session,
            number,
            suspended,
            pid,
            reaped,
            sweep,
        }
    }

    pub fn restore(
        saved: snapshot::Process,
        id: HarnessId,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let snapshot::Process { pty, device, session, number, suspended, pid, reaped, sweep } =
            saved;
        let pty = reactor.restore(pty, Port::Source(id), inherited)?;
        let sweep = sweep.map(|snapshot::Sweep { due, pause_ms, signalled }| Sweep {
            due,
            pause_ms,
            signalled,
        });
        Ok(Self { pty, device, session, number, suspended, pid, reaped, sweep })
    }
}
