//! One answer for each query: the live terminal's, or else the emulator's.
//!
//! The emulator's answers are put by while the terminal has its chance. If the terminal stops being
//! live first they are sent, and as many of its own are dropped when they come.

use std::collections::VecDeque;

use crate::server::snapshot;
use crate::terminal::Reply;

/// A terminal that is silent this long after a query that all answer is taken for a dead link.
const SILENCE_MS: u64 = 1000;
const MOST_KEPT: usize = 1024;

#[derive(Default)]
pub struct Queries {
    /// Each with the time when it was asked.
    open: VecDeque<(Reply, u64)>,
    /// Certain replies that are still to come, to queries that the emulator has answered.
    pub late: usize,
    pub deadline: Option<u64>,
}

impl Queries {
    pub fn ask(&mut self, reply: Reply, now: u64) {
        if self.deadline.is_none() {
            // The terminal has ignored these, as it may.
            self.open.retain(|(_, asked)| now - asked < SILENCE_MS);
            self.deadline = reply.certain.then_some(now + SILENCE_MS);
        }
        if self.open.len() < MOST_KEPT {
            self.open.push_back((reply, now));
        }
    }

    pub fn is_reply_due(&self) -> bool {
        self.deadline.is_some() || self.late > 0
    }

    /// The terminal has sent something, so the link is alive.
    pub fn heard(&mut self, now: u64) {
        self.deadline = self.deadline.map(|_| now + SILENCE_MS);
    }

    /// Returns whether the terminal's reply goes to the program.
    pub fn replied(&mut self, certain: bool, live: bool) -> bool {
        let first_certain = self.open.iter().position(|(reply, _)| reply.certain);
        let wanted = live
            && (self.late == 0 || !self.open.is_empty() && (!certain || first_certain.is_some()));
        if !wanted {
            self.late = self.late.saturating_sub(certain.into());
            return false;
        }
        // Replies come in order, so the terminal has dealt with all before this one.
        self.open.drain(..first_certain.map_or(self.open.len(), |at| at + usize::from(certain)));
        self.deadline = self.deadline.filter(|_| self.open.iter().any(|(reply, _)| reply.certain));
        true
    }

    /// Adds the emulator's answers to what the terminal has left open.
    pub fn give_up(&mut self, now: u64, answers: &mut Vec<u8>) {
        let any_certain = self.deadline.take().is_some();
        for (reply, asked) in std::mem::take(&mut self.open) {
            if any_certain || now - asked < SILENCE_MS {
                self.late += usize::from(reply.certain);
                answers.extend_from_slice(reply.text.as_bytes());
            }
        }
    }

    pub fn save(&self) -> snapshot::Queries {
        let save = |(Reply { text, certain }, asked)| (snapshot::Query { text, certain }, asked);
        let open = self.open.iter().cloned().map(save).collect();
        snapshot::Queries { open, late: self.late, deadline: self.deadline }
    }

    pub fn restore(saved: snapshot::Queries) -> Self {
        let restore = |(snapshot::Query { text, certain }, asked)| (Reply { text, certain }, asked);
        let open = saved.open.into_iter().map(restore).collect();
        Self { open, late: saved.late, deadline: saved.deadline }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(replies: &[(&str, bool)]) -> Queries {
        let mut queries = Queries::default();
        for &(text, certain) in replies {
            queries.ask(Reply { text: text.into(), certain }, 0);
        }
        queries
    }

    fn given_up(queries: &mut Queries, now: u64) -> String {
        let mut answers = Vec::new();
        queries.give_up(now, &mut answers);
        String::from_utf8(answers).unwrap()
    }

    #[test]
    fn a_reply_from_the_terminal_settles_the_queries_up_to_its_own() {
        let mut queries = asked(&[("a", false), ("b", true), ("c", true)]);
        assert!(queries.replied(true, true));
        assert_eq!(given_up(&mut queries, 1), "c");
    }

    #[test]
    fn what_the_emulator_has_answered_is_dropped_when_the_terminal_answers_too() {
        let mut queries = asked(&[("a", true)]);
        assert_eq!(given_up(&mut queries, 1), "a");
        assert!(queries.is_reply_due());
        assert!(!queries.replied(true, true));
        assert!(!queries.is_reply_due());
    }

    #[test]
    fn a_query_that_a_terminal_may_ignore_is_not_answered_long_after() {
        assert_eq!(given_up(&mut asked(&[("a", false)]), SILENCE_MS - 1), "a");
        assert_eq!(given_up(&mut asked(&[("a", false)]), SILENCE_MS), "");
    }
}
