//! Taking a client's tty as a viewer.

use std::io::IsTerminal;

use super::{arrange, depart, nesting, output, resuming, travel};
use crate::error::{Code, Context, Error, Result};
use crate::protocol::reply::Attached;
use crate::protocol::{Attach, Close, Reason, Reply};
use crate::server::clients::Caller;
use crate::server::harness::registry::removed_meanwhile;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Port};
use crate::server::viewer::{Errand, Tty, Viewer};
use crate::session::Layout;
use crate::supervisor::names::Reading;
use crate::sys::fd;

pub fn attach(server: &mut Server, caller: &Caller, mut options: Attach) -> Result<()> {
    let connection = caller.connection;
    let tty = take_tty(server, connection, options.shared)?;
    let resumed = options.token.as_deref().and_then(|token| take_token(server, token));
    let id = match resumed.filter(|_| options.resume) {
        // Its client knows what has arrived, and `line` is only what was sent.
        Some((id, _)) if options.marks_places => {
            let trail = options.commands.as_ref().map(|commands| &commands.trail);
            options.in_place &= trail.is_some_and(|trail| !trail.visits.is_empty());
            id
        }
        Some((id, line)) => {
            options.from_line = options.from_line.or(line);
            id
        }
        None => find(server, &mut options)?,
    };
    let host = nesting::host_of(server, connection, &tty, &options);
    nesting::check(server, id, host)?;
    if let Some(from) = resuming::surroundings_of(&options) {
        resuming::resume(server, id, &from);
    }
    let outer = viewer_to_move(server, &tty, &options, id);
    if options.detach_others {
        detach_others(server, id, options.or_session, outer);
    }
    let name = server.harnesses.get(id).ok_or_else(removed_meanwhile)?.name().to_owned();
    server.services.clients.answer(caller, Ok(Reply::Attached(Attached { name: name.clone() })));
    if let Some((viewer, from)) = outer.zip(host) {
        send_on_errand(server, Errand { client: connection, viewer, from, to: id, name });
        return Ok(());
    }
    let viewer = Viewer::new(connection, options, tty, id);
    let has_moved = viewer.navigation.trail().visits.last().is_some_and(|last| last.name != name);
    let layout = server.harnesses.get(id).map(|it| travel::layout_for(server, &viewer, it));
    add(server, viewer, layout.unwrap_or(Layout::of(id)));
    if has_moved {
        travel::name_the_window(server, connection);
    }
    // It must be live before the program's first query is read.
    output::refresh(server, connection);
    Ok(())
}

/// Takes up a viewer of a loop that has died.
pub fn resume(server: &mut Server, mut viewer: Viewer) {
    let Some(harness) = server.harnesses.get(viewer.focus()) else { return };
    viewer.start_over(&harness.console.terminal);
    let layout = viewer.layout.clone();
    add(server, viewer, layout);
}

fn add(server: &mut Server, viewer: Viewer, layout: Layout<HarnessId>) {
    let connection = viewer.connection;
    server.services.viewers.add(viewer);
    arrange::arrange(server, connection, layout);
}

/// The harness to attach to. Whoever asks for one harness of a project, or for one that has ended,
/// wants that one's status, so the attach is made to end with it.
fn find(server: &Server, options: &mut Attach) -> Result<HarnessId> {
    if !options.or_session {
        return server.harnesses.resolve(&options.name, Reading::Loose);
    }
    let mut harness =
        travel::entrance(server, server.harnesses.find_session(&options.name, Reading::Loose)?);
    // Typed inside its own session, a first window's name can only mean that window.
    if options.inside.as_deref() == Some(harness.name()) {
        harness = server.harnesses.find(&options.name, Reading::Loose).unwrap_or(harness);
    }
    let is_singled_out = harness.project().is_some() && harness.name() == options.name;
    let goes_on = harness.awaits_key() || harness.can_resume() && !options.read_only;
    if let Some(commands) = &mut options.commands
        && (is_singled_out || harness.life.is_at_rest() && !goes_on)
    {
        commands.trail.ends_with = Some(harness.name().into());
    }
    Ok(harness.id())
}

/// Detaches a harness's viewers, and with `of_session` those of its whole session.
fn detach_others(server: &mut Server, id: HarnessId, of_session: bool, but: Option<ConnectionId>) {
    let session = server.harnesses.get(id).filter(|_| of_session).map(|it| &it.place.session);
    let is_meant = |it: &&Viewer| it.shows(id) || Some(&it.bearings.session) == session;
    let meant: Vec<_> =
        server.services.viewers.all().filter(is_meant).map(|it| it.connection).collect();
    for connection in meant.into_iter().filter(|&connection| Some(connection) != but) {
        depart::displace(server, connection);
    }
}

/// The viewer through which this attach was typed, if it came from a harness's own terminal.
fn viewer_to_move(
    server: &Server,
    tty: &Tty,
    options: &Attach,
    to: HarnessId,
) -> Option<ConnectionId> {
    let host = nesting::owner_of(server, tty)
        .filter(|_| options.commands.is_some() && !options.read_only)?;
    let viewer = server.services.viewers.writers(host).find(|it| it.has_commands())?;
    nesting::check(server, to, nesting::host_of_viewer(server, viewer)).ok()?;
    Some(viewer.connection)
}

fn send_on_errand(server: &mut Server, errand: Errand) {
    let Errand { client, viewer, from, to, .. } = errand;
    // It is the region that the command was typed in that moves.
    if server.services.viewers.get(viewer).is_some_and(|it| it.focus() != from) {
        travel::go(server, viewer, from);
    }
    if let Some(viewer) = server.services.viewers.get_mut(viewer) {
        viewer.navigation.add_shell(&errand.name);
    }
    server.services.viewers.errands.push(errand);
    travel::go(server, viewer, to);
    server
        .harnesses
        .work_on(to, &mut server.services, |harness, _| harness.console.welcome(client));
    output::refresh(server, viewer);
}

fn take_tty(server: &mut Server, connection: ConnectionId, shared: bool) -> Result<Tty> {
    let services = &mut server.services;
    let passed = services.clients.get_mut(connection).and_then(|it| it.passed.take());
    let tty = passed.filter(IsTerminal::is_terminal).ok_or_else(|| {
        Error::new(Code::BadRequest, "no terminal came with the attach")
            .next("send a tty with it; if you did, the server is out of file descriptors")
    })?;
    let is_on_errand = services.viewers.errands.iter().any(|errand| errand.client == connection);
    if is_on_errand || services.viewers.get(connection).is_some() {
        return Err(Error::new(Code::BadRequest, "this connection is attached already")
            .next("send a close frame first"));
    }
    let watched = fd::set_nonblocking(&tty, true)
        .and_then(|_| services.reactor.watch(tty, Port::Tty(connection)));
    let failed = || "cannot use that terminal".into();
    Ok(Tty::new(watched.or_next(Code::Internal, failed, "try from another")?, shared))
}

/// Ends the viewer that has a token, and forgets the token. Returns the harness that it was last
/// on, and the row that it had reached.
fn take_token(server: &mut Server, token: &str) -> Option<(HarnessId, Option<u64>)> {
    let has_it = |viewer: &&Viewer| viewer.options.token.as_deref() == Some(token);
    let holder = server.services.viewers.all().find(has_it).map(|viewer| viewer.connection);
    if let Some(connection) = holder {
        depart::detach(server, connection, Close::because(Reason::Displaced));
    }
    let id = server.harnesses.registered().find(|harness| harness.console.tokens.has(token))?.id();
    Some((id, server.harnesses.get_mut(id)?.console.tokens.take(token)))
}
