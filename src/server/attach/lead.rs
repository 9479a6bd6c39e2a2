//! A harness follows the viewer that leads it, in its size, its theme and its SSH agent.

use crate::keeper::Key;
use crate::server::harness::Harness;
use crate::server::reactor::Task;
use crate::server::services::Services;

/// To be called after any change in who the harness's viewers are, in their order or their shapes.
pub fn follow(harness: &mut Harness, services: &mut Services) {
    services.keeper.mark(Key::Server);
    take_size(harness, services);
    harness.console.follow_theme(services);
    if !services.viewers.is_focus(harness.id()) {
        harness.console.report_focus(false, &mut services.reactor);
    }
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
    let id = console.id;
    let Some(lead) = services.viewers.lead(id) else { return };
    let (size, first_line) = (lead.shape.size_of(id), lead.first_unseen(id, &console.name));
    let term = lead.options.term.as_deref().unwrap_or_default();
    console.terminal.set_stays_on_sixels(!term.starts_with("tmux") && !term.starts_with("screen"));
    let lead = lead.connection;
    for viewer in services.viewers.of_mut(id).filter(|it| it.connection != lead) {
        viewer.view.demote(&mut viewer.tty, &console.terminal);
    }
    console.set_size(size, first_line, &mut services.reactor);
}
