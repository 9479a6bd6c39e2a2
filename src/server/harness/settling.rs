//! What the end of a round does for the harnesses that were worked on in it. One that is removed
//! goes in two steps: it is forgotten, which frees its name, and is dropped once nobody reads it.

use std::time::{Duration, Instant};

use super::Registration;
use super::census::Count;
use super::registry::Harnesses;
use crate::keeper::Key;
use crate::server::reactor::{HarnessId, Task};
use crate::server::services::Services;

/// How long a round may spend on forgetting harnesses. It is timed and not counted, because the
/// removal of a folder can wait for the disk.
const FORGETTING: Duration = Duration::from_millis(2);

/// What the end of a round has done.
#[derive(Default)]
pub struct Settled {
    /// Some durable harness has lost its name or started a run, so the state may need storing.
    pub changed: bool,
    /// Some harness's memory has been freed.
    pub freed: bool,
}

impl Harnesses {
    /// Follows up on the harnesses that have been worked on in this round.
    pub fn settle(&mut self, services: &mut Services) -> Settled {
        self.take_census(services);
        let mut settled = Settled { changed: self.forget_some(services), freed: false };
        self.waitlist.has_news |= settled.changed;
        while let Some(id) = self.touched.pop_first() {
            let Some(harness) = self.all.get_mut(&id) else { continue };
            self.waitlist.hear(id, &mut harness.turn);
            settled.changed |= std::mem::take(&mut harness.has_unstored_run);
            if harness.registration == Registration::Gone
                && harness.cleaner.is_none()
                && !harness.console.is_in_use()
                && services.viewers.of(id).next().is_none()
            {
                if !harness.console.terminal.discard_history() {
                    services.reactor.wake(Task::Harness(id));
                    continue;
                }
                self.all.remove(&id);
                services.reactor.schedule(Task::Harness(id), None);
                services.clients.unlink_all(id);
                services.keeper.forget(Key::Screen(id.0));
                services.keeper.forget(Key::Harness(id.0));
                settled.freed = true;
            }
        }
        settled
    }

    /// Forgets those that are due to go, while there is time. Returns whether any was durable.
    fn forget_some(&mut self, services: &mut Services) -> bool {
        let is_due = |id: &&HarnessId| self.all.get(id).is_some_and(|it| it.is_due_to_go());
        self.due_to_go.extend(self.touched.iter().filter(is_due));
        if self.due_to_go.is_empty() {
            return false;
        }
        let began = Instant::now();
        let mut has_durable = false;
        while let Some(id) = self.due_to_go.pop_first() {
            if let Some(harness) = self.all.get_mut(&id)
                && harness.forget_if_done(services)
            {
                self.names.remove(harness.name());
                self.sessions.remove(&harness.place);
                self.folders.remove(&harness.scratch_dir);
                self.touched.insert(id);
                has_durable |= !harness.is_scratch();
            }
            if began.elapsed() > FORGETTING {
                services.reactor.wake(Task::Server);
                break;
            }
        }
        has_durable
    }

    /// When the server needs a turn, so that `settle` is called.
    pub fn due(&self) -> Option<u64> {
        self.census.due()
    }

    /// Gives the census the sweeps that are due, and the sweeps what it has found.
    fn take_census(&mut self, services: &mut Services) {
        for &id in &self.touched {
            let sweep = self.all.get_mut(&id).and_then(|harness| harness.sweep.as_mut());
            if let Some(session) = sweep.and_then(|sweep| sweep.begin_look(services.now())) {
                self.census.ask(id, session);
            }
        }
        for Count { harness, session, members } in self.census.advance(&services.reactor) {
            if let Some(sweep) = self.get_mut(harness).and_then(|it| it.sweep.as_mut()) {
                sweep.take_count(session, members);
                services.reactor.wake(Task::Harness(harness));
            }
        }
    }
}
