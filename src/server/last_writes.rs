//! What a server does after its last program has stopped: it writes what it still holds.

use super::harness::Harness;
use super::parts::Server;
use super::reactor::{HarnessId, Task, earliest};
use crate::limits::EXIT_PATIENCE_MS;

/// Takes a bounded time, and says in the server's log what it had to give up.
pub fn finish(server: &mut Server) {
    let Server { services, harnesses, durable, .. } = server;
    let deadline = services.now() + EXIT_PATIENCE_MS;
    let mut writing: Vec<HarnessId> = harnesses.all().map(Harness::id).collect();
    durable.store.touch();
    durable.archive.hurry_all(services.now());
    loop {
        durable.advance(harnesses, services);
        let mut next = earliest([Some(deadline), durable.due()]);
        writing.retain(|&id| {
            let Some(harness) = harnesses.get_mut(id) else { return false };
            next = earliest([next, harness.console.logs.advance(true, services)]);
            harness.console.logs.is_in_use()
        });
        let is_done = writing.is_empty() && durable.has_settled(durable.store.version());
        services.reactor.schedule(Task::Server, next);
        if is_done || services.now() >= deadline || services.reactor.wait().is_err() {
            break;
        }
    }
    for id in writing {
        if let Some(harness) = harnesses.get_mut(id) {
            harness.console.logs.abandon(services);
        }
    }
    durable.store.give_up(services.reactor.workers(), &services.paths);
    services.reactor.workers().finish(deadline.saturating_sub(services.now()));
}
