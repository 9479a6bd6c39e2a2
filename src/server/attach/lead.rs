//! A harness follows the viewer that leads it, in its size and its SSH agent.

use crate::keeper::Key;
use crate::server::harness::Harness;
use crate::server::reactor::Task;
use crate::server::services::Services;
use crate::server::viewer::size_report;

/// To be called after any change in who the harness's viewers are, in their order or their shapes.
pub fn follow(harness: &mut Harness, services: &mut Services) {
    services.keeper.mark(Key::Server);
    take_size(harness, services);
    if services.viewers.lead(harness.id()).is_none() {
        return;
    }
    let writers = services.viewers.writers(harness.id());
    let agents = writers.filter_map(|it| Some(it.options.agent.as_ref()?.path().into()));
    harness.agent.offer(&services.paths, &harness.agent_link, agents.collect());
    let task = Task::Harness(harness.id());
    harness.agent.hasten(&services.paths, &harness.agent_link, task, services.reactor.workers());
}

fn take_size(Harness { console, .. }: &mut Harness, services: &mut Services) {
    let (id, now) = (console.id, services.now());
    let Some(lead) = services.viewers.lead(id) else { return };
    let (size, first_line) = (lead.shape.size_of(id), lead.first_unseen(id, &console.name));
    let (lead, is_in_region) = (lead.connection, lead.shape.is_split());
    for viewer in services.viewers.of_mut(id).filter(|it| it.connection != lead) {
        viewer.view.demote(&mut viewer.tty, &console.terminal, now);
    }
    let before = console.terminal.size();
    console.set_size(size, first_line, &mut services.reactor);
    // A live terminal would send this itself.
    if is_in_region && console.terminal.wants_size_reports() && console.terminal.size() != before {
        console.write_input(size_report(size).as_bytes(), &mut services.reactor);
    }
}
