//! Where a run's bytes come from, and where its input goes.
//!
//! The rest of a harness uses only this type, so another kind of source is another variant here.

use std::io;

use super::process::Process;
use crate::server::keeper_link::KeeperLink;
use crate::server::reactor::{Channel, HarnessId, Reactor};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::sys::tty;

pub enum Source {
    Process(Process),
}

impl Source {
    pub fn channel(&self) -> &Channel {
        match self {
            Self::Process(process) => &process.pty,
        }
    }

    pub fn channel_mut(&mut self) -> &mut Channel {
        match self {
            Self::Process(process) => &mut process.pty,
        }
    }

    /// For what only a process has: a pid, a session and a terminal device.
    pub fn process(&self) -> Option<&Process> {
        match self {
            Self::Process(process) => Some(process),
        }
    }

    pub fn process_mut(&mut self) -> Option<&mut Process> {
        match self {
            Self::Process(process) => Some(process),
        }
    }

    /// Columns, rows, and the width and height in pixels.
    pub fn set_size(&self, size: [u16; 4]) {
        match self {
            Self::Process(process) => process.set_size(size),
        }
    }

    /// Whether its start is over. Until then it is not read, since whoever started it hears first.
    pub fn has_begun(&self) -> bool {
        match self {
            Self::Process(process) => process.has_begun(),
        }
    }

    /// Whether the kernel gathers its input into lines.
    pub fn is_cooked(&self) -> bool {
        match self {
            Self::Process(process) => tty::is_cooked(&process.pty),
        }
    }

    /// Whether `take_exit` has a status to give.
    pub fn has_exit(&self) -> bool {
        match self {
            Self::Process(process) => process.has_exit(),
        }
    }

    /// The status with which it has ended, once.
    pub fn take_exit(&mut self) -> Option<i32> {
        match self {
            Self::Process(process) => process.take_exit(),
        }
    }

    /// Asks it to end. `signal` is a name such as `TERM`.
    pub fn terminate(&mut self, id: HarnessId, signal: &str, keeper: &mut KeeperLink) {
        match self {
            Self::Process(process) => process.terminate(id, signal, keeper),
        }
    }

    pub fn kill(&mut self, id: HarnessId, keeper: &mut KeeperLink) {
        match self {
            Self::Process(process) => process.kill(id, keeper),
        }
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Source {
        match self {
            Self::Process(process) => snapshot::Source::Process(process.save(kept)),
        }
    }

    pub fn restore(
        saved: snapshot::Source,
        id: HarnessId,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        match saved {
            snapshot::Source::Process(process) => {
                Process::restore(process, id, reactor, inherited).map(Self::Process)
            }
        }
    }
}
