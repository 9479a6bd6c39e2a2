//! One answer for each query: the live terminal's, or else the emulator's.
//!
//! The emulator's answers are put by while the terminal has its chance. If the terminal stops being
//! live first they are sent, and as many of its own are dropped when they come.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::terminal::Reply;

/// A terminal that is silent this long after a query that all answer is taken for a dead link.
const SILENCE_MS: u64 = 1000;
const MOST_KEPT: usize = 1024;

#[derive(Default, Serialize, Deserialize)]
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
}
