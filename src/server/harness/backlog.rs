//! Output that has been read, and that the emulator has yet to take. While there is some, nothing
//! more is read.

use std::io;

use super::timeline::Timeline;
use super::waiters::Waiters;
use crate::limits::QUEUED_INPUT_BYTES;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::sys::clock;
use crate::terminal::{Budget, Terminal};

#[derive(Default)]
pub struct Backlog {
    bytes: Vec<u8>,
    fed: usize,
    /// It is from the log of earlier runs, so no one is shown it, and nothing in it is answered.
    is_replay: bool,
}

impl Backlog {
    pub fn of_output(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), fed: 0, is_replay: false }
    }

    pub fn of_log(bytes: Vec<u8>) -> Self {
        Self { bytes, fed: 0, is_replay: true }
    }

    /// They are dropped if it is long already, as it stays while the program is held.
    pub fn append(&mut self, bytes: &[u8]) {
        if self.bytes.len() > QUEUED_INPUT_BYTES {
            return;
        }
        self.is_replay &= !self.is_empty();
        self.bytes.extend_from_slice(bytes);
    }

    pub fn is_empty(&self) -> bool {
        self.fed == self.bytes.len()
    }

    pub fn is_replaying(&self) -> bool {
        self.is_replay && !self.is_empty()
    }

    /// Feeds what the budget allows, but never past what a waiter has yet to search. Returns the
    /// bytes that were fed.
    pub fn feed(
        &mut self,
        terminal: &mut Terminal,
        revision: &mut u64,
        waiters: &mut Waiters,
        timeline: &mut Timeline,
        now: u64,
        budget: &mut Budget,
    ) -> &[u8] {
        let start = self.fed;
        while !self.is_empty() && !budget.is_spent() && !terminal.is_stopped() {
            let rest = &self.bytes[self.fed..];
            if self.is_replay {
                let piece = timeline.replay(rest, terminal.cursor_line());
                self.fed += terminal.feed_within(piece, budget);
                timeline.stamp_replayed(terminal.cursor_line());
            } else {
                self.fed += terminal.feed_within(waiters.next_piece(rest), budget);
                timeline.stamp(terminal.cursor_line(), clock::unix_us());
            }
            *revision += 1;
            terminal.discount_repaints(now, budget);
            if !self.is_replay && !self.is_empty() {
                // It leaves some of the budget only if every search has caught up.
                waiters.search(terminal, *revision, budget);
            }
        }
        &self.bytes[start..self.fed]
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Backlog {
        snapshot::Backlog {
            bytes: kept.bulk(&[&self.bytes[self.fed..]]),
            is_replay: self.is_replay,
        }
    }

    pub fn restore(saved: snapshot::Backlog, inherited: &Inherited) -> io::Result<Self> {
        Ok(Self { bytes: inherited.bytes(saved.bytes)?, fed: 0, is_replay: saved.is_replay })
    }
}
