//! Moving every history into the handover's file before the `exec`, and out of it afterwards.
//!
//! Both go in turns, so that the loop is held only for what programs have printed meanwhile. A
//! chunk is in one place at a time, so an upgrade needs no room for a second copy either.

use std::io;
use std::rc::Rc;

use crate::server::harness::registry::Harnesses;
use crate::server::parts::Server;
use crate::server::reactor::{HarnessId, Task};
use crate::sys::memory;
use crate::terminal::{Budget, Stash};

/// Finding a harness, apart from its chunks.
const HARNESS_WORK: usize = 200;
/// Memory goes back to the system after this many turns, which have freed a few megabytes.
const TURNS_BETWEEN_RELEASES: usize = 8;

pub struct HistoryMove {
    /// `None` is memory.
    to: Option<Rc<dyn Stash>>,
    left: Vec<HarnessId>,
    /// How far it has come in the last of those.
    before: u64,
    turns: usize,
}

impl HistoryMove {
    pub fn into_memory(harnesses: &Harnesses) -> Self {
        Self { to: None, left: harnesses.ids(|_| true), before: u64::MAX, turns: 0 }
    }

    pub fn into_stash(harnesses: &Harnesses, stash: Rc<dyn Stash>) -> Self {
        Self { to: Some(stash), ..Self::into_memory(harnesses) }
    }

    /// Takes a turn, and asks for another unless it returns that all is done. Only a stash can fail.
    pub fn advance(&mut self, server: &mut Server) -> io::Result<bool> {
        let mut budget = Budget::of_turn();
        while let Some(&id) = self.left.last() {
            if budget.is_spent() {
                self.turns += 1;
                if self.to.is_some() && self.turns.is_multiple_of(TURNS_BETWEEN_RELEASES) {
                    memory::release_freed();
                }
                server.services.reactor.wake(Task::Server);
                return Ok(false);
            }
            budget.spend(HARNESS_WORK);
            let terminal = server.harnesses.get_mut(id).map(|it| &mut it.console.terminal);
            let moved =
                terminal.map(|it| it.move_history(self.before, self.to.as_ref(), &mut budget));
            let next = moved.transpose()?.flatten();
            self.before = next.unwrap_or(u64::MAX);
            if next.is_none() {
                self.left.pop();
            }
        }
        Ok(true)
    }
}
