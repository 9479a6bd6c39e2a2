//! How far a harness is with its `ready`. `getting_ready.rs` moves it on.

use super::probe::Probe;
use crate::server::snapshot;

#[derive(Default)]
pub struct Readiness {
    /// The latest run has given its sign.
    pub is_met: bool,
    /// Restarts by policy do not move it, or a program that keeps crashing would never be late.
    pub deadline: Option<u64>,
    pub is_overdue: bool,
    pub probe: Option<Box<Probe>>,
    /// What subscribers last heard: whether it is ready, and whether it is overdue.
    pub announced: (bool, bool),
}

impl Readiness {
    /// Gives it its whole timeout again.
    pub fn allow_more_time(&mut self) {
        self.deadline = None;
        self.is_overdue = false;
    }

    pub fn save(&self) -> snapshot::Readiness {
        let Self { is_met, deadline, is_overdue, announced, .. } = *self;
        snapshot::Readiness { is_met, deadline, is_overdue, announced }
    }

    /// A probe that was under way is simply made again.
    pub fn restore(saved: snapshot::Readiness) -> Self {
        let snapshot::Readiness { is_met, deadline, is_overdue, announced } = saved;
        Self { is_met, deadline, is_overdue, announced, probe: None }
    }
}
