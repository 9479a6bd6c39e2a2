//! Who is in the sessions that are being swept. One look at the process table serves all that are
//! due, and it is taken on a thread, since it costs more the more processes the machine has.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::server::reactor::{HarnessId, Pending, Reactor, Task};
use crate::sys::session;

/// The pause after a look is this many times as long as the look, up to the longest.
const PAUSE_FACTOR: u64 = 10;
const LONGEST_PAUSE_MS: u64 = 250;

#[derive(Default)]
pub struct Census {
    /// The numbers of the sessions for the next look.
    wanted: BTreeMap<HarnessId, i32>,
    /// With the milliseconds that it took.
    look: Option<Pending<(Vec<Count>, u64)>>,
    not_before: u64,
}

pub struct Count {
    pub harness: HarnessId,
    pub session: i32,
    pub members: Vec<i32>,
}

impl Census {
    pub fn ask(&mut self, harness: HarnessId, session: i32) {
        self.wanted.insert(harness, session);
    }

    /// When `advance` should next be called, if no look ends before.
    pub fn due(&self) -> Option<u64> {
        (self.look.is_none() && !self.wanted.is_empty()).then_some(self.not_before)
    }

    /// Returns what a look that has ended found, and begins the next if it is due.
    pub fn advance(&mut self, reactor: &Reactor) -> Vec<Count> {
        let mut counts = Vec::new();
        if let Some((found, took_ms)) = Pending::take(&mut self.look) {
            counts = found;
            self.not_before = reactor.now() + (PAUSE_FACTOR * took_ms).min(LONGEST_PAUSE_MS);
        }
        if self.due().is_some_and(|due| reactor.now() >= due) {
            let wanted = std::mem::take(&mut self.wanted);
            self.look = Some(reactor.workers().run(Task::Server, || look(wanted)));
        }
        counts
    }
}

fn look(wanted: BTreeMap<HarnessId, i32>) -> (Vec<Count>, u64) {
    let began = Instant::now();
    let found = session::members(wanted.values().copied());
    let count = |(harness, session)| Count { harness, session, members: found[&session].clone() };
    (wanted.into_iter().map(count).collect(), began.elapsed().as_millis() as u64)
}
