//! The way to a viewer's terminal.

use std::os::fd::AsFd;

use crate::config::tty_modes::TtyModes;
use crate::server::reactor::{Channel, Read};
use crate::sys::{fd, pty, tty};
use crate::terminal;

/// How long the loop may wait to tidy the terminal of a client that was killed.
const LAST_WRITE_MS: u32 = 20;

/// What a `View` writes to. A test's stands in for a terminal of any speed.
pub trait Link {
    /// What the terminal has not taken yet.
    fn queued(&self) -> usize;
    /// To be appended to, and then flushed.
    fn queue(&mut self) -> &mut Vec<u8>;
    /// Writes at once if nothing is waiting, and queues the rest.
    fn send(&mut self, bytes: &[u8]);
    fn flush(&mut self);
    /// Throws away all that has not reached the terminal.
    fn discard(&mut self);
}

pub struct Tty {
    pub channel: Channel,
    /// Other processes have its open description too, and may make it block again.
    shared: bool,
}

impl Tty {
    pub fn new(channel: Channel, shared: bool) -> Self {
        Self { channel, shared }
    }

    fn keep_nonblocking(&self) {
        if self.shared {
            // If this fails, so does the read or the write, and the viewer is let go.
            _ = fd::set_nonblocking(&self.channel, true);
        }
    }

    /// Undoes what a client that was killed had done to it. Nothing may be read or sent after this.
    pub fn restore(&mut self, undo: &[u8], cooked: Option<&TtyModes>) {
        self.send(undo);
        // A tty refuses a write while another is under way, such as its shell's "Killed".
        if self.queued() > 0 && fd::wait_writable(self.channel.as_fd(), LAST_WRITE_MS) {
            self.flush();
        }
        // These fail only for a terminal that has gone.
        if let Some(cooked) = cooked {
            _ = cooked.restore(&self.channel);
        }
        if self.shared {
            _ = fd::set_nonblocking(&self.channel, false);
        }
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> Read {
        self.keep_nonblocking();
        self.channel.read(buffer)
    }

    /// Columns, rows, and the width and height in pixels. A terminal that does not know its size is
    /// given `usual`.
    pub fn measure(&self, usual: (usize, usize)) -> [u16; 4] {
        let [cols, rows, width, height] = pty::size(&self.channel).unwrap_or_default();
        let or = |told: u16, usual| if told == 0 { usual } else { told.into() };
        let (cols, rows) = terminal::clamp_size(or(cols, usual.0), or(rows, usual.1));
        [cols as u16, rows as u16, width, height]
    }
}

impl Link for Tty {
    fn queued(&self) -> usize {
        self.channel.queued()
    }

    fn queue(&mut self) -> &mut Vec<u8> {
        self.channel.queue()
    }

    fn send(&mut self, bytes: &[u8]) {
        self.keep_nonblocking();
        self.channel.send(bytes);
    }

    fn flush(&mut self) {
        if self.queued() > 0 {
            self.keep_nonblocking();
        }
        self.channel.flush();
    }

    fn discard(&mut self) {
        self.channel.discard();
        tty::discard_output(self.channel.as_fd());
    }
}
