//! Letting a viewer go.

use super::lead;
use crate::config::bytes::Bytes;
use crate::keeper::Key;
use crate::protocol::{Change, Close, Reason};
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Task};
use crate::server::services::Services;
use crate::server::viewer::Parting;

/// Lets a viewer go at once. The tty is closed before its client hears, and may take it back.
pub fn detach(server: &mut Server, connection: ConnectionId, why: Close) {
    server.work_on_shown(connection, |harness, services| {
        let Some(mut viewer) = services.viewers.remove(connection) else { return };
        // Before its client hears, so that no later loop takes the terminal from it.
        services.keeper.forget(Key::Viewer(connection.0));
        services.reactor.schedule(Task::Viewer(connection), None);
        let console = &mut harness.console;
        let Parting { line, undo, park } =
            viewer.leave(&console.name, &console.terminal, services.now());
        if services.clients.get(connection).is_none() {
            // Its client was killed, and no one else will tidy up.
            viewer.tty.restore(&[&undo[..], &park].concat(), viewer.options.cooked.as_ref());
        }
        console.write_input(&viewer.view.take_answers(), &mut services.reactor);
        if let Some(token) = viewer.options.token.take() {
            console.remember_token(token, Some(line));
        }
        let trail = viewer.options.commands.is_some().then(|| viewer.navigation.trail().clone());
        drop(viewer);
        let name = console.name.clone();
        let close = Close { name, line, undo: Bytes(undo), park: Bytes(park), trail, ..why };
        services.clients.send_close(connection, &close);
        announce(harness, services);
    });
}

/// Lets all of a harness's viewers go, at another client's wish. Returns how many there were.
pub fn detach_all(server: &mut Server, id: HarnessId) -> usize {
    let connections = server.services.viewers.connections_of(id);
    for &connection in &connections {
        detach(server, connection, Close::because(Reason::Displaced));
    }
    connections.len()
}

/// A viewer has just left the harness.
pub fn announce(harness: &mut Harness, services: &mut Services) {
    let viewers = services.viewers.of(harness.id()).count();
    services.emit(harness.name(), Change::ViewerDetached { viewers });
    lead::follow(harness, services);
}
