//! Bringing a viewer up to date with its harness, and seeing it off at that harness's end.

use super::{depart, travel};
use crate::protocol::frame::Kind;
use crate::protocol::{Close, Reason};
use crate::server::harness::Console;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Task};
use crate::server::services::Services;
use crate::server::viewer::{Dialog, Ending, Next};
use crate::terminal::INTERRUPT;

pub fn refresh_all(server: &mut Server, id: HarnessId) {
    for connection in server.services.viewers.connections_of(id) {
        refresh(server, connection);
    }
}

pub fn refresh(server: &mut Server, connection: ConnectionId) {
    let Some(id) = server.services.viewers.get(connection).map(|it| it.shows) else { return };
    let next = server.harnesses.look_at(id, &mut server.services, |harness, services| {
        advance(&mut harness.console, connection, services)
    });
    match next.flatten() {
        Some(Next::Turn(at)) => server.services.reactor.schedule(Task::Viewer(connection), at),
        Some(Next::Leave(ending)) => see_off(server, connection, ending),
        None => {}
    }
}

fn advance(
    console: &mut Console,
    connection: ConnectionId,
    services: &mut Services,
) -> Option<Next> {
    let Services { reactor, clients, viewers, .. } = services;
    let shown = console.shown(viewers);
    let viewer = viewers.get_mut(connection)?;
    let held_program = viewer.view.holds_program();
    let next = viewer.advance(&shown, reactor.now());
    if held_program && !viewer.view.holds_program() {
        reactor.wake(Task::Harness(console.id));
    }
    let tty = &viewer.tty.channel;
    let has_keys = tty.readable && !console.input.is_full() || !viewer.unscanned.is_empty();
    if has_keys || tty.failure.is_some() {
        reactor.wake(Task::Viewer(connection));
    }
    // A client that is behind gets only the latest, when its connection has drained.
    let undo = viewer.view.undo(&console.terminal);
    if viewer.known_undo != Some(undo) && clients.backlog(connection) == 0 {
        let mut bytes = INTERRUPT.to_vec();
        undo.write(&mut bytes);
        clients.send(connection, Kind::Output, &bytes);
        viewer.known_undo = Some(undo);
    }
    console.write_input(&viewer.view.take_answers(), reactor);
    Some(next)
}

/// The end of a shell that the viewer started takes it back to where it was. Any other detaches it.
fn see_off(server: &mut Server, connection: ConnectionId, ending: Ending) {
    let Ending { reason, code, gone, .. } = ending;
    if let Some((viewer, harness)) = server.viewer(connection)
        && matches!(reason, Reason::Exited | Reason::Removed)
        && viewer.navigation.is_own_shell(harness.name())
    {
        let earlier = viewer.navigation.earlier(harness.name(), &travel::windows(server, harness));
        let failure = harness.failure.as_ref().map(|error| error.message.clone());
        if travel::go_to_first(server, connection, &earlier).is_ok() {
            let now = server.services.now();
            if let Some(viewer) = server.services.viewers.get_mut(connection) {
                viewer.dialog = failure.map(|message| Dialog::notice(message, now));
            }
            return;
        }
    }
    depart::detach(server, connection, Close { code, gone, ..Close::because(reason) });
}
