//! The order that `depends_on` gives: a start waits until all that it depends on are ready, and a
//! stop until those that depend on it, and are being stopped too, have gone.
//!
//! The lifecycle knows of neither. A start that waits is one that has yet to reach the keeper, and a
//! stop that waits is an event that has yet to be given.

use std::collections::BTreeSet;

use super::registry::Harnesses;
use super::turn::{Start, Stop};
use super::{Harness, Registration};
use crate::keeper::Key;
use crate::server::reactor::HarnessId;
use crate::server::services::Services;
use crate::supervisor::lifecycle::Event;

impl Harness {
    /// The full names of those that it depends on.
    pub fn dependencies(&self) -> impl Iterator<Item = String> {
        let names = if self.is_scratch() { &[] } else { self.definition.depends_on() };
        names.iter().map(|name| self.owner.full_name(name))
    }

    /// As `on`. If others that are being stopped depend on it, a stop or a restart waits for them.
    pub fn on_in_turn(&mut self, event: Event, has_dependents: bool, services: &mut Services) {
        match event {
            Event::Stop { grace_ms } | Event::Restart { grace_ms } if has_dependents => {
                let then_start = matches!(event, Event::Restart { .. });
                self.turn.stop = Some(Stop { grace_ms, then_start });
                self.turn.has_news = true;
                services.keeper.mark(Key::Harness(self.id().0));
            }
            _ => self.on(event, services),
        }
    }

    fn is_being_stopped(&self) -> bool {
        self.turn.holds_stop() || self.life.is_stopping() || self.life.is_sweeping()
    }
}

impl Harnesses {
    /// One that has been removed is no longer waited for.
    fn dependencies_of<'a>(&'a self, harness: &'a Harness) -> impl Iterator<Item = &'a Harness> {
        harness
            .dependencies()
            .filter_map(|name| self.named(&name))
            .filter(|it| it.owner == harness.owner)
    }

    /// All that these depend on, directly or through others.
    pub fn needed_by(&self, ids: &[HarnessId]) -> BTreeSet<HarnessId> {
        let mut needed = BTreeSet::new();
        let mut rest: Vec<&Harness> = ids.iter().filter_map(|&id| self.get(id)).collect();
        while let Some(harness) = rest.pop() {
            rest.extend(self.dependencies_of(harness).filter(|it| needed.insert(it.id())));
        }
        needed
    }

    /// Starts one as a user's wish. For another's sake, a job that has done its work is left alone.
    pub fn start(&mut self, id: HarnessId, is_dependency: bool, services: &mut Services) {
        self.work_on(id, services, |harness, services| {
            let is_done = is_dependency && harness.has_done_its_work();
            if harness.registration == Registration::Registered && !is_done {
                harness.stopped_by_user = false;
                harness.on(Event::Start, services);
            }
        });
    }

    /// The first that it depends on and that is not ready. A job that is over stands for those that
    /// it depended on.
    fn awaited_by<'a>(&'a self, harness: &'a Harness) -> Option<&'a Harness> {
        let mut jobs = BTreeSet::new();
        let mut rest = vec![harness];
        while let Some(harness) = rest.pop() {
            for other in self.dependencies_of(harness) {
                if !other.is_ready() {
                    return Some(other);
                }
                if other.life.is_at_rest() && jobs.insert(other.id()) {
                    rest.push(other);
                }
            }
        }
        None
    }

    /// Lets those go on whose turn has come. It is for the end of a round, unless a file is half
    /// applied.
    pub fn keep_order(&mut self, services: &mut Services) {
        if !std::mem::take(&mut self.waitlist.has_news) {
            return;
        }
        let mut still_needed = None;
        for id in std::mem::take(&mut self.waitlist.waiting) {
            let Some(harness) = self.get(id).filter(|it| it.turn.is_waiting()) else { continue };
            if let Some(Stop { grace_ms, then_start }) = harness.turn.stop {
                let find = || self.needed_by(&self.ids(Harness::is_being_stopped));
                if !still_needed.get_or_insert_with(find).contains(&id) {
                    let event = if then_start {
                        Event::Restart { grace_ms }
                    } else {
                        Event::Stop { grace_ms }
                    };
                    self.work_on(id, services, |harness, services| harness.on(event, services));
                }
            } else {
                let awaited = self.awaited_by(harness).map(Harness::name);
                if awaited.is_none() || awaited != harness.turn.waits_for() {
                    let start = awaited.map_or(Start::Free, |name| Start::WaitsFor(name.into()));
                    self.work_on(id, services, |harness, services| {
                        harness.turn.start = start;
                        harness.announce_state(services);
                        services.keeper.mark(Key::Harness(id.0));
                    });
                }
            }
            self.waitlist.waiting.insert(id);
        }
    }
}
