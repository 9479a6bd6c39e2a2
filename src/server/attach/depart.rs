//! Letting a viewer go.

use super::{arrange, screen_windows};
use crate::config::bytes::Bytes;
use crate::keeper::Key;
use crate::protocol::{Close, Reason};
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Task};
use crate::server::viewer::Parting;

/// Lets a viewer go at once. The tty is closed before its client hears, and may take it back.
pub fn detach(server: &mut Server, connection: ConnectionId, why: Close) {
    server.services.end_errands(&Close::default(), |errand| errand.client == connection);
    let now = server.services.now();
    if let Some(viewer) = server.services.viewers.get_mut(connection) {
        viewer.tty.queries.end(now);
    }
    let Some(Parting { line, mut undo, park, clear }) = arrange::leave(server, connection) else {
        return;
    };
    if why.reason == Reason::Key {
        // Its client goes on to attach in place, and the next viewer knows nothing of this one.
        undo.extend(clear);
    }
    let Server { services, harnesses, .. } = server;
    let Some(mut viewer) = services.viewers.remove(connection) else { return };
    // Before its client hears, so that no later loop takes the terminal from it.
    services.keeper.forget(Key::Viewer(connection.0));
    services.reactor.schedule(Task::Viewer(connection), None);
    if services.clients.get(connection).is_none() {
        // Its client was killed, and no one else will tidy up.
        viewer.tty.restore(&[&undo[..], &park].concat(), viewer.options.cooked.as_ref());
    }
    let mut name = String::new();
    if let Some(harness) = harnesses.get_mut(viewer.focus()) {
        name = harness.name().into();
        if let Some(token) = viewer.options.token.take() {
            harness.console.tokens.remember(token, Some(line));
        }
        if viewer.sets_layout() {
            harnesses.sessions.remember(&viewer.bearings.session, &viewer.layout);
        }
    }
    let profile = harnesses.get(viewer.focus()).and_then(|it| it.place.profile.as_ref());
    let session = viewer.bearings.session.clone();
    let quits = profile.is_some_and(|it| it.quits_at_hangup)
        && !harnesses.is_kept(&session)
        && viewer.sets_layout()
        && viewer.tty.has_hung_up()
        && services.viewers.all().all(|it| it.bearings.session != session);
    let trail = viewer.has_commands().then(|| viewer.navigation.trail().clone());
    let (shape, unanswered) = (viewer.shape.clone(), viewer.tty.queries.take_ready());
    drop(viewer);
    let close = Close { name, line, undo: Bytes(undo), park: Bytes(park), trail, ..why };
    services.clients.send_close(connection, &close);
    for delivery in unanswered {
        server.deliver(delivery);
    }
    for id in shape.windows() {
        server.harnesses.work_on(id, &mut server.services, arrange::see_out);
    }
    if quits && let Err(error) = screen_windows::quit(server, &session) {
        server.services.log(&error.message);
    }
}

/// Lets all of a harness's viewers go, at another client's wish. Returns how many there were.
pub fn detach_all(server: &mut Server, id: HarnessId) -> usize {
    let connections = server.services.viewers.connections_of(id);
    for &connection in &connections {
        displace(server, connection);
    }
    connections.len()
}

pub fn displace(server: &mut Server, connection: ConnectionId) {
    server.services.end_errands(&Close::default(), |errand| errand.viewer == connection);
    detach(server, connection, Close::because(Reason::Displaced));
}
