//! Bringing a viewer up to date with its windows, and seeing it off at the end of the one in focus.

use super::{arrange, bearings, depart, travel};
use crate::protocol::frame::Kind;
use crate::protocol::{Close, Reason};
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Task};
use crate::server::services::Services;
use crate::server::viewer::{Ending, Next, Shown};
use crate::terminal::INTERRUPT;

/// After a harness's turn.
pub fn refresh_all(server: &mut Server, id: HarnessId) {
    let Services { viewers, reactor, .. } = &mut server.services;
    if let Some(harness) = server.harnesses.get(id)
        && harness.console.quiet_ms(reactor.now()) == 0
    {
        viewers.note_output(&harness.place.session, reactor);
    }
    for connection in server.services.viewers.connections_of(id) {
        refresh(server, connection);
    }
}

pub fn refresh(server: &mut Server, connection: ConnectionId) {
    let now = server.services.now();
    let Some(viewer) = server.services.viewers.get(connection) else { return };
    if viewer.is_looped {
        return depart::detach(server, connection, Close::because(Reason::Looped));
    }
    if viewer.bearings.due.is_some_and(|at| now >= at) {
        arrange::review(server, connection);
    }
    match advance(server, connection) {
        Some(Next::Turn(at)) => server.services.reactor.schedule(Task::Viewer(connection), at),
        Some(Next::Leave(ending)) => see_off(server, connection, ending),
        None => {}
    }
}

fn advance(server: &mut Server, connection: ConnectionId) -> Option<Next> {
    let Services { reactor, clients, viewers, witness, .. } = &mut server.services;
    let viewer = viewers.get(connection)?;
    let console = &server.harnesses.get(viewer.focus())?.console;
    let shown =
        viewer.shape.windows().map(|id| Some(server.harnesses.get(id)?.console.shown(viewers)));
    let shown: Vec<Shown> = shown.collect::<Option<_>>()?;
    let viewer = viewers.get_mut(connection)?;
    let held_program = viewer.view.holds_program();
    witness.note(Some(console.id));
    let next = viewer.advance(&shown, reactor.now());
    witness.note(None);
    if held_program && !viewer.view.holds_program() {
        reactor.wake(Task::Harness(console.id));
    }
    let tty = &viewer.tty.channel;
    let has_keys = tty.readable && !console.input.is_full() || !viewer.unscanned.is_empty();
    if has_keys || tty.failure.is_some() {
        reactor.wake(Task::Viewer(connection));
    }
    // A client that is behind gets only the latest, when its connection has drained.
    let undo = viewer.undo(&console.terminal);
    if viewer.known_undo.as_ref() != Some(&undo) && clients.backlog(connection) == 0 {
        let mut bytes = INTERRUPT.to_vec();
        undo.write(&mut bytes);
        clients.send(connection, Kind::Output, &bytes);
        viewer.known_undo = Some(undo);
    }
    for delivery in viewer.tty.queries.take_ready() {
        server.deliver(delivery);
    }
    Some(next)
}

/// It goes to another window if there is one to go to, and is detached if not.
fn see_off(server: &mut Server, connection: ConnectionId, ending: Ending) {
    let Ending { reason, code, gone, .. } = ending;
    if let Some((viewer, harness)) = server.viewer(connection)
        && viewer.has_commands()
        && reason != Reason::Shutdown
    {
        let onward = viewer.navigation.after_end(harness.name(), &travel::windows(server, viewer));
        let notice = arrange::is_end_told(server, connection, harness)
            .then(|| bearings::end_notice(server, harness));
        if travel::go_on(server, connection, &onward).is_ok() {
            match (notice, server.services.viewers.get_mut(connection)) {
                (Some(notice), _) => arrange::tell(server, connection, notice),
                (None, Some(viewer)) => viewer.end_notice(),
                (None, None) => {}
            }
            return;
        }
    }
    depart::detach(server, connection, Close { code, gone, ..Close::because(reason) });
}
