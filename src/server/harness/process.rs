//! A program on a PTY: signalling it, and its end.

use std::io;

use nix::sys::signal::Signal;

use crate::server::keeper_link::KeeperLink;
use crate::server::reactor::{Channel, HarnessId, Port, Reactor};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::sys::session::Session;
use crate::sys::{process, pty};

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
}

impl Process {
    pub fn new(number: u64, pty: Channel, device: u64) -> Self {
        Self { pty, device, session: 0, number, suspended: false, pid: None, reaped: None }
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

    /// The keeper may tell of an exit again, and it counts once. Returns the session as it is now,
    /// if this was news.
    pub fn learn(&mut self, pid: i32, exit: Option<i32>, suspended: bool) -> Option<Session> {
        if self.pid.is_none() && self.has_begun() {
            return None;
        }
        self.session = pid;
        self.pid = exit.is_none().then_some(pid);
        self.reaped = exit;
        self.suspended = suspended;
        Some(if exit.is_some() { Session::left_by(pid) } else { Session::led_by(pid) })
    }

    /// Whether its end has been taken, so that only its session is left.
    pub fn is_over(&self) -> bool {
        self.has_begun() && self.listed_pid().is_none()
    }

    /// One system call, where a `Foreground` reads files.
    pub fn foreground_group(&self) -> Option<i32> {
        process::foreground_group(&self.pty)
    }

    /// Full-screen programs draw everything anew at this signal.
    pub fn ask_to_redraw(&self) {
        if let Some(group) = self.foreground_group() {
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

    pub fn kill(&self, id: HarnessId, keeper: &mut KeeperLink) {
        self.signal(id, Signal::SIGKILL, keeper);
    }

    /// Only the keeper knows whether the pid is still the program's.
    fn signal(&self, id: HarnessId, signal: Signal, keeper: &mut KeeperLink) {
        keeper.signal(id.0, signal as i32, self.foreground_group());
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Process {
        let Self { device, session, number, suspended, pid, reaped, .. } = *self;
        snapshot::Process {
            pty: self.pty.save(kept),
            device,
            session,
            number,
            suspended,
            pid,
            reaped,
            sweep: None,
        }
    }

    pub fn restore(
        saved: snapshot::Process,
        id: HarnessId,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let snapshot::Process { pty, device, session, number, suspended, pid, reaped, .. } = saved;
        let pty = reactor.restore(pty, Port::Source(id), inherited)?;
        Ok(Self { pty, device, session, number, suspended, pid, reaped })
    }
}
