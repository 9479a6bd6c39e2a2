//! A harness follows the viewer that leads it, in its size and its SSH agent.

use crate::keeper::Key;
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, Task};
use crate::server::services::Services;

/// A terminal of this size is about to show the harness. If it will lead, the harness
/// takes its size first, so that history is replayed as it is then.
pub fn make_way(harness: &mut Harness, size: [u16; 4], read_only: bool, services: &mut Services) {
    if !read_only || services.viewers.writers(harness.id()).next().is_none() {
        take_size(harness, size, None, services);
    }
}

/// To be called after any change in who the harness's viewers are, or in their order.
pub fn follow(harness: &mut Harness, services: &mut Services) {
    services.keeper.mark(Key::Server);
    let Some(lead) = services.viewers.lead(harness.id()) else { return };
    take_size(harness, lead.view.size, Some(lead.connection), services);
    let writers = services.viewers.writers(harness.id());
    let agents = writers.filter_map(|it| Some(it.options.agent.as_ref()?.path().into()));
    harness.agent.offer(&services.paths, &harness.agent_link, agents.collect());
    let task = Task::Harness(harness.id());
    harness.agent.hasten(&services.paths, &harness.agent_link, task, services.reactor.workers());
}

fn take_size(
    harness: &mut Harness,
    size: [u16; 4],
    lead: Option<ConnectionId>,
    services: &mut Services,
) {
    let now = services.now();
    for viewer in services.viewers.of_mut(harness.id()).filter(|it| Some(it.connection) != lead) {
        viewer.view.demote(&mut viewer.tty, &harness.console.terminal, now);
    }
    harness.console.set_size(size, &mut services.reactor);
}

/// The client says that its terminal may have another size.
pub fn resize(server: &mut Server, connection: ConnectionId) {
    server.work_on_shown(connection, |harness, services| {
        let Some(viewer) = services.viewers.get_mut(connection) else { return };
        let size = viewer.tty.measure(harness.console.terminal.size());
        if size != viewer.view.size {
            viewer.view.resize(&mut viewer.tty, size);
            services.viewers.make_latest(connection);
            follow(harness, services);
        }
    });
}
