//! A start or a stop that is waiting for other harnesses. `order.rs` decides when it goes on.

use std::collections::BTreeSet;

use crate::server::reactor::HarnessId;
use crate::server::snapshot;
use crate::supervisor::lifecycle::Event;

/// What one harness is waiting for.
#[derive(Default)]
pub struct Turn {
    pub start: Start,
    pub stop: Option<Stop>,
    /// Something about it has changed that another may have been waiting for.
    pub has_news: bool,
}

#[derive(Default, PartialEq)]
pub enum Start {
    #[default]
    Free,
    /// Its dependencies are looked at when the round ends.
    Unasked,
    WaitsFor(String),
}

#[derive(Clone, Copy)]
pub struct Stop {
    pub grace_ms: u64,
    pub then_start: bool,
}

/// The harnesses that are waiting, so that the end of a round need not look at the others.
#[derive(Default)]
pub struct Waitlist {
    pub waiting: BTreeSet<HarnessId>,
    pub has_news: bool,
}

impl Waitlist {
    /// For each harness that has been worked on.
    pub fn hear(&mut self, id: HarnessId, turn: &mut Turn) {
        if std::mem::take(&mut turn.has_news) {
            self.has_news = true;
            self.waiting.extend(turn.is_waiting().then_some(id));
        }
    }
}

impl Turn {
    pub fn is_waiting(&self) -> bool {
        self.start != Start::Free || self.stop.is_some()
    }

    pub fn waits_for(&self) -> Option<&str> {
        if let Start::WaitsFor(name) = &self.start { Some(name) } else { None }
    }

    pub fn holds_stop(&self) -> bool {
        self.stop.is_some()
    }

    /// The latest request decides, but a start is no reason to give up a restart.
    pub fn take_event(&mut self, event: Event) {
        self.has_news = true;
        match event {
            Event::Start => _ = self.stop.take_if(|stop| !stop.then_start),
            Event::Stop { .. } | Event::Restart { .. } => self.stop = None,
            _ => {}
        }
    }

    pub fn begin_start(&mut self, has_dependencies: bool) {
        self.start = if has_dependencies { Start::Unasked } else { Start::Free };
    }

    pub fn end_start(&mut self) {
        self.start = Start::Free;
    }

    pub fn save(&self) -> snapshot::Turn {
        snapshot::Turn {
            holds_start: self.start != Start::Free,
            stop: self.stop.map(|stop| (stop.grace_ms, stop.then_start)),
        }
    }

    pub fn restore(saved: snapshot::Turn) -> Self {
        Self {
            start: if saved.holds_start { Start::Unasked } else { Start::Free },
            stop: saved.stop.map(|(grace_ms, then_start)| Stop { grace_ms, then_start }),
            has_news: true,
        }
    }
}
