//! Moving a viewer to another window, in its own session or another.

use super::{arrange, bearings, nesting, resuming};
use crate::error::{Code, Error, Result};
use crate::protocol::RunState;
use crate::server::harness::finding::Found;
use crate::server::harness::{Harness, Registration};
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId};
use crate::server::viewer::{Dialog, Viewer};
use crate::session::{Layout, Window};

/// The harnesses in the order of the list, but for those out of focus that are being removed.
pub fn windows(server: &Server, viewer: &Viewer) -> Vec<Window> {
    let (now, in_view) = (server.services.now(), viewer.layout.windows());
    let window = |it: &Harness| {
        let mut status = it.status(now);
        if it.is_starting() || it.awaits_key() {
            status.state = RunState::Running;
        }
        let last = server.harnesses.sessions.layout(&it.place.session).map(|layout| layout.focus);
        Window {
            name: it.name().into(),
            status,
            session: it.place.session.clone(),
            number: it.place.number,
            was_last: last == Some(it.id()),
            urgency: it.console.urgency(),
            is_in_view: in_view.contains(&it.id()),
        }
    };
    let counts = |it: &&Harness| {
        it.id() == viewer.focus()
            || !matches!(it.registration, Registration::Leaving | Registration::Gone)
    };
    server.harnesses.all().filter(counts).map(window).collect()
}

/// The window that a name leads to. For a session, it is the last shown of those that run.
pub fn entrance<'a>(server: &'a Server, found: Found<'a>) -> &'a Harness {
    let first = match found {
        Found::Window(window) => return window,
        Found::Session(first) => first,
    };
    let (harnesses, session) = (&server.harnesses, &first.place.session);
    let last = harnesses.sessions.layout(session);
    let shown =
        last.into_iter().flat_map(|layout| [layout.focus].into_iter().chain(layout.windows()));
    let shown = shown.filter_map(|id| harnesses.get(id)).filter(|it| it.place.session == *session);
    let candidates: Vec<&Harness> = shown.chain(harnesses.windows_of(session)).collect();
    let is_there = |it: &&&Harness| it.registration != Registration::Gone;
    candidates.iter().find(|it| it.is_open()).or(candidates.iter().find(is_there)).unwrap_or(&first)
}

/// What a viewer has once it has gone to a window: its own regions within a session, and those
/// that were last shown in another.
pub fn layout_for(server: &Server, viewer: &Viewer, to: &Harness) -> Layout<HarnessId> {
    let session = &to.place.session;
    let last = server.harnesses.sessions.layout(session).filter(|_| viewer.has_commands());
    let layout = if viewer.bearings.session == *session { Some(&viewer.layout) } else { last };
    let mut layout = layout.cloned().unwrap_or(Layout::of(to.id()));
    layout.show(to.id());
    let host = nesting::host_of_viewer(server, viewer);
    for id in layout.windows().into_iter().filter(|&id| id != to.id()) {
        if nesting::check(server, id, host).is_err() {
            layout.close(id);
        }
    }
    layout
}

/// The first of these that would make no loop.
pub fn first_allowed(server: &Server, viewer: &Viewer, names: &[String]) -> Result<HarnessId> {
    let mut refusal = Error::new(Code::UnknownHarness, "there is no harness to go to");
    let host = nesting::host_of_viewer(server, viewer);
    for id in names.iter().filter_map(|name| server.harnesses.named(name)).map(Harness::id) {
        match nesting::check(server, id, host) {
            Ok(()) => return Ok(id),
            Err(error) => refusal = error,
        }
    }
    Err(refusal)
}

pub fn go_to_first(server: &mut Server, connection: ConnectionId, names: &[String]) -> Result<()> {
    let Some(viewer) = server.services.viewers.get(connection) else { return Ok(()) };
    go(server, connection, first_allowed(server, viewer, names)?);
    Ok(())
}

/// The same from a window that is of no more use. Among several regions, its own goes back to the
/// window that it showed before, or else is closed.
pub fn go_on(server: &mut Server, connection: ConnectionId, names: &[String]) -> Result<()> {
    let Some(viewer) = server.services.viewers.get(connection) else { return Ok(()) };
    let to = first_allowed(server, viewer, names)?;
    let is_within =
        server.harnesses.get(to).is_some_and(|it| it.place.session == viewer.bearings.session);
    let mut rest = viewer.layout.clone();
    let has_gone_back = arrange::give_up(server, viewer, &mut rest, viewer.focus());
    if !is_within || arrange::has_ended(server, rest.focus) {
        go(server, connection, to);
        return Ok(());
    }
    if !has_gone_back && rest.windows().contains(&to) {
        rest.show(to);
    }
    arrange::arrange(server, connection, rest);
    Ok(())
}

/// Going to the window in focus paints it again.
pub fn go(server: &mut Server, connection: ConnectionId, to: HarnessId) -> Option<()> {
    let viewer = server.services.viewers.get(connection)?;
    if viewer.focus() == to {
        server.work_on_shown(connection, |harness, services| {
            if let Some(viewer) = services.viewers.get_mut(connection) {
                viewer.redraw(&harness.console.terminal);
            }
        });
        return Some(());
    }
    if server.harnesses.get(to)?.can_resume()
        && let Some(from) = resuming::surroundings_of(&viewer.options)
    {
        resuming::resume(server, to, &from);
    }
    let layout =
        layout_for(server, server.services.viewers.get(connection)?, server.harnesses.get(to)?);
    arrange::arrange(server, connection, layout);
    name_the_window(server, connection)
}

/// After a move, where nothing else would say where the viewer is.
pub fn name_the_window(server: &mut Server, connection: ConnectionId) -> Option<()> {
    let (viewer, harness) = server.viewer(connection)?;
    if !viewer.shape.has_status() && !viewer.shape.is_split() {
        let glance = Dialog::glance(bearings::heading(server, harness), server.services.now());
        server.services.viewers.get_mut(connection)?.dialog = Some(glance);
    }
    Some(())
}
