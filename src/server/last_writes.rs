//! What a server does after its last program has stopped: it writes what it still holds, and lets
//! go of its locks and its socket.

use super::harness::Harness;
use super::parts::Server;
use super::reactor::{HarnessId, Task, earliest};
use super::storage::folders;
use crate::keeper::Order;
use crate::limits::EXIT_PATIENCE_MS;

/// Clients learn of the end from their connections, so those close after the locks.
pub fn finish(mut server: Server) {
    write_what_is_held(&mut server);
    let Server { mut services, harnesses, durable, mut jobs, listener, folder_lock, .. } = server;
    while !jobs.finish(&harnesses, &durable, &mut services) {}
    if folder_lock.is_some() {
        folders::tidy(&services.paths);
    }
    drop(durable);
    drop(folder_lock);
    listener.close(&services.paths);
    services.keeper.order(Order::Finish);
    if let Err(error) = services.keeper.drain() {
        services.log(&format!("cannot tell the keeper that the server is ending: {error}"));
    }
}

/// Takes a bounded time, and says in the server's log what it had to give up.
fn write_what_is_held(server: &mut Server) {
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
