//! The records that OSC 7501 has set in one terminal.

use std::rc::Rc;

use crate::escape::status::{CLEAR_ALL, Record, State};
use crate::limits::STATUS_RECORDS;

/// The least recently set first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Records(Vec<Rc<Record>>);

impl Records {
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    pub(super) fn set(&mut self, record: Record) {
        self.keep(|other| other.id != record.id);
        if self.count() == STATUS_RECORDS {
            self.0.remove(0);
        }
        self.0.push(record.into());
    }

    pub(super) fn keep(&mut self, is_kept: impl Fn(&Record) -> bool) {
        self.0.retain(|record| is_kept(record));
    }

    /// Drops those that were true only while their program ran.
    pub(super) fn keep_results(&mut self) {
        self.keep(|record| record.state.is_result());
    }

    /// The one that tells most of the program. A part of it that is blocked holds up all of it, but
    /// otherwise the root speaks for its parts, unless it has nothing to say.
    pub fn leading(&self) -> Option<Rc<Record>> {
        use State::*;
        let rank = |record: &&Rc<Record>| match (record.state, record.id.is_empty()) {
            (Blocked, _) => 6,
            (Working | Error | Done, true) => 5,
            (Working, false) => 4,
            (Error, false) => 3,
            (Done, false) => 2,
            (Idle, is_root) => u8::from(is_root),
        };
        self.0.iter().max_by_key(rank).cloned()
    }

    pub fn paint(&self, out: &mut Vec<u8>) {
        for record in &self.0 {
            record.write(out);
        }
    }

    /// For a terminal that is painted, and has these: gives it the next ones.
    pub fn follow(&mut self, next: &Self, out: &mut Vec<u8>) {
        if self == next {
            return;
        }
        let is_kept = |old: &Rc<Record>| next.0.iter().any(|new| new.id == old.id);
        if !self.0.iter().all(is_kept) {
            out.extend_from_slice(CLEAR_ALL);
            self.0.clear();
        }
        for record in next.0.iter().filter(|record| !self.0.contains(record)) {
            record.write(out);
        }
        self.clone_from(next);
    }
}
