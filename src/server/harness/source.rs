//! Where a run's bytes come from, and where its input goes.
//!
//! The rest of a harness uses only this type, so another kind of source is another variant here.

use std::io;

use super::process::Process;
use super::serial::{Ending, Serial};
use crate::server::keeper_link::KeeperLink;
use crate::server::reactor::{Channel, HarnessId, Reactor, Read};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::sys::foreground::Foreground;
use crate::sys::tty;

pub enum Source {
    Process(Process),
    Serial(Serial),
}

impl Source {
    /// `None` while a serial line is not connected.
    pub fn channel(&self) -> Option<&Channel> {
        match self {
            Self::Process(process) => Some(&process.pty),
            Self::Serial(serial) => serial.channel(),
        }
    }

    pub fn channel_mut(&mut self) -> Option<&mut Channel> {
        match self {
            Self::Process(process) => Some(&mut process.pty),
            Self::Serial(serial) => serial.channel_mut(),
        }
    }

    /// The input that it has yet to take.
    pub fn queued(&self) -> usize {
        self.channel().map_or(0, Channel::queued)
    }

    /// Whether `take_notes` or `read` may have something.
    pub fn is_readable(&self) -> bool {
        self.channel().is_some_and(|channel| channel.readable)
            || matches!(self, Self::Serial(serial) if serial.has_notes())
    }

    /// Lines of our own for the screen, which go before the next read.
    pub fn take_notes(&mut self) -> Option<String> {
        match self {
            Self::Serial(serial) if serial.has_notes() => Some(serial.take_notes()),
            _ => None,
        }
    }

    /// With `is_draining` it stays readable until a read finds nothing, since the kernel may still
    /// be passing on a program's last bytes.
    pub fn read(&mut self, buffer: &mut [u8], is_draining: bool) -> Read {
        let Some(channel) = self.channel_mut() else { return Read::Nothing };
        let read = if is_draining { channel.read(buffer) } else { channel.read_terminal(buffer) };
        if let (Self::Serial(serial), Read::Closed) = (self, &read) {
            serial.hang_up();
        }
        read
    }

    /// For what only a process has: a pid, a session and a terminal device.
    pub fn process(&self) -> Option<&Process> {
        match self {
            Self::Process(process) => Some(process),
            Self::Serial(_) => None,
        }
    }

    pub fn process_mut(&mut self) -> Option<&mut Process> {
        match self {
            Self::Process(process) => Some(process),
            Self::Serial(_) => None,
        }
    }

    /// Of a program that is running.
    pub fn foreground(&self) -> Option<Foreground> {
        let process = self.process()?;
        Some(Foreground::of(&process.pty, process.pid()?))
    }

    /// Columns, rows, and the width and height in pixels.
    pub fn set_size(&self, size: [u16; 4]) {
        match self {
            Self::Process(process) => process.set_size(size),
            // A wire carries no size.
            Self::Serial(_) => {}
        }
    }

    /// Whether its start is over. Until then it is not read, since whoever started it hears first.
    pub fn has_begun(&self) -> bool {
        match self {
            Self::Process(process) => process.has_begun(),
            Self::Serial(serial) => serial.has_begun(),
        }
    }

    /// Whether the kernel gathers its input into lines.
    pub fn is_cooked(&self) -> bool {
        match self {
            Self::Process(process) => tty::is_cooked(&process.pty),
            Self::Serial(_) => false,
        }
    }

    /// Whether `take_exit` has a status to give.
    pub fn has_exit(&self) -> bool {
        match self {
            Self::Process(process) => process.has_exit(),
            Self::Serial(serial) => serial.has_ended(),
        }
    }

    /// The status with which it has ended, once.
    pub fn take_exit(&mut self) -> Option<i32> {
        match self {
            Self::Process(process) => process.take_exit(),
            Self::Serial(serial) => serial.has_ended().then_some(0),
        }
    }

    /// Asks it to end. `signal` is a name such as `TERM`.
    pub fn terminate(&mut self, id: HarnessId, signal: &str, keeper: &mut KeeperLink) {
        match self {
            Self::Process(process) => process.terminate(id, signal, keeper),
            Self::Serial(serial) => serial.end(Ending::Gentle),
        }
    }

    pub fn kill(&mut self, id: HarnessId, keeper: &mut KeeperLink) {
        match self {
            Self::Process(process) => process.kill(id, keeper),
            Self::Serial(serial) => serial.end(Ending::Abrupt),
        }
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Source {
        match self {
            Self::Process(process) => snapshot::Source::Process(process.save(kept)),
            Self::Serial(serial) => snapshot::Source::Serial(serial.save(kept)),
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
            snapshot::Source::Serial(serial) => {
                Serial::restore(serial, id, reactor, inherited).map(Self::Serial)
            }
        }
    }
}
