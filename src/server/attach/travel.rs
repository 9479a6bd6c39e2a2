//! Moving a viewer to another harness. Its tty stays with the server, and its client sleeps on.

use super::{depart, lead, nesting};
use crate::error::{Code, Error, Result};
use crate::keeper::Key;
use crate::protocol::Change;
use crate::server::harness::{Harness, Registration};
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Task};
use crate::server::services::Services;
use crate::session::Window;

/// The harnesses in the order of the list, but for others than `shown` that are being removed.
pub fn windows(server: &Server, shown: &Harness) -> Vec<Window> {
    let now = server.services.now();
    let window = |it: &Harness| Window { name: it.name().into(), status: it.status(now) };
    let counts = |it: &&Harness| it.registration != Registration::Leaving || it.id() == shown.id();
    server.harnesses.registered().filter(counts).map(window).collect()
}

/// Goes to the first of these that would make no loop.
pub fn go_to_first(server: &mut Server, connection: ConnectionId, names: &[String]) -> Result<()> {
    let mut refusal = Error::new(Code::UnknownHarness, "there is no harness to go to");
    let Some(viewer) = server.services.viewers.get(connection) else { return Ok(()) };
    let from = viewer.shows;
    let host = nesting::host_of_viewer(server, viewer);
    for name in names {
        let Some(to) = server.harnesses.named(name).map(Harness::id) else { continue };
        if let Err(error) = nesting::check(server, to, host) {
            refusal = error;
            continue;
        }
        if to == from {
            redraw(server, connection);
        } else {
            go(server, connection, from, to);
        }
        return Ok(());
    }
    Err(refusal)
}

fn redraw(server: &mut Server, connection: ConnectionId) {
    server.work_on_shown(connection, |harness, services| {
        let now = services.now();
        if let Some(viewer) = services.viewers.get_mut(connection) {
            viewer.view.redraw(&mut viewer.tty, &harness.console.terminal, now);
        }
    });
}

fn go(server: &mut Server, connection: ConnectionId, from: HarnessId, to: HarnessId) -> Option<()> {
    let Server { harnesses, services, .. } = server;
    let now = services.now();
    let parting = harnesses.work_on(from, services, |Harness { console, .. }, services| {
        let viewer = services.viewers.get_mut(connection)?;
        let parting = viewer.leave(&console.name, &console.terminal, now);
        console.write_input(&viewer.view.take_answers(), &mut services.reactor);
        Some(parting)
    })??;
    harnesses.work_on(to, services, |harness, services| {
        let viewer = services.viewers.get(connection)?;
        let size = viewer.tty.measure(harness.console.terminal.size());
        lead::make_way(harness, size, viewer.options.read_only, services);
        let shown = harness.console.shown(&services.viewers);
        services.viewers.get_mut(connection)?.show(&parting, size, &shown, now);
        Some(services.viewers.make_latest(connection))
    });
    harnesses.work_on(from, services, depart::announce);
    harnesses.work_on(to, services, |harness, services| welcome(harness, connection, services))
}

/// A viewer has just come to the harness.
pub fn welcome(harness: &mut Harness, connection: ConnectionId, services: &mut Services) {
    lead::follow(harness, services);
    harness.console.welcome(connection);
    services.keeper.mark(Key::Viewer(connection.0));
    let viewers = services.viewers.of(harness.id()).count();
    services.emit(harness.name(), Change::ViewerAttached { viewers });
    harness.release_if_at_rest(services);
    // It must be live before the program's first query is read.
    let now = services.now();
    let shown = harness.console.shown(&services.viewers);
    if let Some(viewer) = services.viewers.get_mut(connection) {
        viewer.advance(&shown, now);
    }
    services.reactor.wake(Task::Viewer(connection));
}
