//! Work is counted, not timed, so that a turn is the same on any machine and in any test.
//!
//! A unit is about a nanosecond of a release build. The prices err upwards: a turn that ends early
//! costs only another round of the loop.
//! `tests/speed.rs` prints how long turns really take.

use crate::limits::TURN_WORK;

/// A control, a sequence or a run of text, apart from its bytes and the rows that it changes.
pub const STEP: usize = 30;
/// A byte that is decoded or parsed.
pub const PARSED_BYTE: usize = 2;
/// A byte of a sequence that is gathered before it is parsed.
pub const GATHERED_BYTE: usize = 16;
/// A column of a row that is decoded to find the one after it.
pub const DECODED_COLUMN: usize = 6;
/// A byte that the painter writes.
pub const PAINTED_BYTE: usize = 8;
/// A row that is visited, apart from what it holds.
pub const ROW: usize = 60;
/// A row that changes its place on the screen.
pub const MOVED_ROW: usize = 8;
/// A run of style that is copied or packed.
pub const RUN: usize = 8;

/// What is left of a turn.
#[derive(Debug)]
pub struct Budget {
    left: usize,
}

impl Budget {
    /// About 2 ms of work.
    pub fn of_turn() -> Self {
        Self { left: TURN_WORK }
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn is_spent(&self) -> bool {
        self.left == 0
    }

    pub fn spend(&mut self, work: usize) {
        self.left = self.left.saturating_sub(work);
    }
}
