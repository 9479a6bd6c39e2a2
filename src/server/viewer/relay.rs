//! Queries that only a terminal can answer, from programs that it is not live for.
//!
//! A terminal may ignore such a query, so each is followed by one that all answer. Until that answer
//! has come, replies belong to the program that asked, and the emulator's later answers to it are
//! held back: a program takes the order of its answers to mean what is supported.

use std::collections::VecDeque;

use super::link::Link;
use crate::server::reactor::HarnessId;

const IDENTIFY: &[u8] = b"\x1b[c";
const PATIENCE_MS: u64 = 1000;
/// A program may ask for all 256 colours at once.
const MOST_OPEN: usize = 1024;
const MOST_HELD_BYTES: usize = 4096;

/// Bytes for a program.
pub type Delivery = (HarnessId, Vec<u8>);

#[derive(Default)]
pub struct Relay {
    /// Who has asked, each with the answers that are held back.
    open: VecDeque<Delivery>,
    pub deadline: Option<u64>,
}

impl Relay {
    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn ask(&mut self, link: &mut impl Link, window: HarnessId, query: &str, now: u64) {
        if self.open.len() < MOST_OPEN {
            link.queue().extend_from_slice(&[query.as_bytes(), IDENTIFY].concat());
            self.open.push_back((window, Vec::new()));
            self.deadline.get_or_insert(now + PATIENCE_MS);
        }
    }

    /// Returns whether an answer of the emulator's has been taken, to be delivered later.
    pub fn hold(&mut self, window: HarnessId, answer: &str) -> bool {
        let last = self.open.iter_mut().rfind(|(asker, _)| *asker == window);
        let Some((_, held)) = last.filter(|(_, held)| held.len() < MOST_HELD_BYTES) else {
            return false;
        };
        held.extend_from_slice(answer.as_bytes());
        true
    }

    /// Takes a reply from the terminal. `certain` is for that to the query that all answer.
    pub fn replied(&mut self, reply: Vec<u8>, certain: bool, now: u64) -> Option<Delivery> {
        let delivery =
            if certain { self.open.pop_front() } else { Some((self.open.front()?.0, reply)) };
        self.deadline = self.is_open().then_some(now + PATIENCE_MS);
        delivery
    }

    pub fn give_up(&mut self) -> Vec<Delivery> {
        self.deadline = None;
        std::mem::take(&mut self.open).into()
    }

    pub fn save(&self) -> Vec<(usize, Vec<u8>)> {
        self.open.iter().map(|(window, held)| (window.0, held.clone())).collect()
    }

    pub fn restore(saved: Vec<(usize, Vec<u8>)>, now: u64) -> Self {
        let deadline = (!saved.is_empty()).then_some(now + PATIENCE_MS);
        let open = saved.into_iter().map(|(window, held)| (HarnessId(window), held)).collect();
        Self { open, deadline }
    }
}
