//! Giving a viewer another layout, or the same one in another size. Every move, split and resize
//! comes through here. The tty stays with the server meanwhile, and its client sleeps on.

use super::{bearings, lead, nesting};
use crate::keeper::Key;
use crate::protocol::{Change, Close};
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Task};
use crate::server::services::Services;
use crate::server::viewer::{Dialog, Parting, Shape, Viewer};
use crate::session::Layout;

/// The user asks for this layout, so the viewer takes the lead of its windows.
pub fn arrange(server: &mut Server, connection: ConnectionId, layout: Layout<HarnessId>) {
    let Some(size) = measure(server, connection, layout.focus) else { return };
    apply(server, connection, layout, size, true);
}

/// The client says that its terminal may have another size.
pub fn resize(server: &mut Server, connection: ConnectionId) {
    let Some(viewer) = server.services.viewers.get(connection) else { return };
    if measure(server, connection, viewer.focus()) != Some(viewer.shape.size) {
        arrange(server, connection, viewer.layout.clone());
    }
}

/// Follows what has happened in its session: windows that have come, ended or been renamed.
pub fn review(server: &mut Server, connection: ConnectionId) {
    let now = server.services.now();
    let Some(viewer) = server.services.viewers.get_mut(connection) else { return };
    viewer.bearings.note_look(now);
    let (layout, size) = (viewer.layout.clone(), viewer.shape.size);
    let others = layout.windows().into_iter().filter(|&id| id != layout.focus);
    let ended =
        others.filter_map(|id| server.harnesses.get(id)).find(|it| has_ended(server, it.id()));
    let notice = ended
        .filter(|it| is_end_told(server, connection, it))
        .map(|it| bearings::end_notice(server, it));
    apply(server, connection, layout, size, false);
    if let Some(notice) = notice {
        tell(server, connection, notice);
    }
}

/// Whether a viewer gets a notice of a window's end. As in screen, a window of one of screen's
/// sessions goes without a word, unless it could not start.
pub fn is_end_told(server: &Server, connection: ConnectionId, window: &Harness) -> bool {
    let has_screen_keys =
        server.services.viewers.get(connection).is_some_and(|it| it.options.screen_keys);
    !has_screen_keys || window.place.profile.is_none() || window.failure.is_some()
}

/// Shows a notice, unless the viewer is being asked a question.
pub fn tell(server: &mut Server, connection: ConnectionId, notice: String) {
    let now = server.services.now();
    if let Some(viewer) = server.services.viewers.get_mut(connection).filter(|it| !it.is_asked()) {
        viewer.dialog = Some(Dialog::notice(notice, now));
    }
}

/// A terminal that does not know its size takes that of a window that fills it.
fn measure(server: &Server, connection: ConnectionId, focus: HarnessId) -> Option<[u16; 4]> {
    let viewer = server.services.viewers.get(connection)?;
    let usual = match viewer.shape.size {
        [cols, rows, ..] if viewer.shape.has_status() || viewer.shape.is_split() => {
            (cols.into(), rows.into())
        }
        _ => server.harnesses.get(focus)?.console.terminal.size(),
    };
    Some(viewer.tty.measure(usual))
}

pub fn has_ended(server: &Server, id: HarnessId) -> bool {
    !server.harnesses.get(id).is_some_and(Harness::is_open)
}

/// Takes a window out of a layout. Returns whether its region has gone back to an earlier window.
pub fn give_up(
    server: &Server,
    viewer: &Viewer,
    layout: &mut Layout<HarnessId>,
    id: HarnessId,
) -> bool {
    let host = nesting::host_of_viewer(server, viewer);
    layout.give_up(id, |other| {
        !has_ended(server, other) && nesting::check(server, other, host).is_ok()
    })
}

fn apply(
    server: &mut Server,
    connection: ConnectionId,
    mut layout: Layout<HarnessId>,
    size: [u16; 4],
    takes_lead: bool,
) -> Option<()> {
    let viewer = server.services.viewers.get(connection)?;
    for id in layout.windows() {
        if id != layout.focus && has_ended(server, id) {
            give_up(server, viewer, &mut layout, id);
        }
    }
    let focus = server.harnesses.get(layout.focus)?;
    let status =
        bearings::status_rows(viewer, focus, &layout, bearings::has_several(server, focus));
    let shape = Shape::new(size, status, &layout);
    if takes_lead || shape != viewer.shape || layout != viewer.layout {
        change(server, connection, layout, shape, takes_lead);
    }
    bearings::update(server, connection);
    Some(())
}

fn change(
    server: &mut Server,
    connection: ConnectionId,
    layout: Layout<HarnessId>,
    shape: Shape,
    takes_lead: bool,
) -> Option<()> {
    let viewer = server.services.viewers.get(connection)?;
    let (old, focus) = (viewer.shape.clone(), layout.focus);
    let (old_focus, may_type) = (viewer.focus(), viewer.may_type());
    let has_moved = old_focus != focus;
    let goes_on =
        old.is_split() && shape.is_split() || old.only() == Some(focus) && !shape.is_split();
    let in_place = match goes_on {
        false if old.regions.is_empty() => viewer.options.in_place,
        false => leave_for_another(server, connection)?,
        true => {
            step_back(server, connection, &shape);
            true
        }
    };
    take_up(server, connection, layout, shape.clone(), takes_lead);

    // Each harness takes its size first, so that its history is replayed as it is then.
    let heading = bearings::heading(server, server.harnesses.get(focus)?);
    let Server { harnesses, services, .. } = server;
    for id in old.windows().filter(|&id| shape.region(id).is_none()) {
        harnesses.work_on(id, services, see_out);
    }
    for id in shape.windows() {
        harnesses.work_on(id, services, |harness, services| match old.region(id) {
            Some(_) => lead::follow(harness, services),
            None => welcome(harness, connection, services),
        });
    }
    harnesses.work_on(focus, services, |harness, services| {
        let (shown, now) = (harness.console.shown(&services.viewers), services.now());
        let viewer = services.viewers.get_mut(connection)?;
        if !goes_on {
            viewer.show(&shown, &heading, in_place, now);
        } else if old != shape {
            viewer.reshape(shown.terminal, now);
        }
        if (has_moved || old.regions.is_empty()) && may_type {
            harness.console.report_focus(true, &mut services.reactor);
        }
        if has_moved && may_type {
            harness.console.set_attention(false, services);
        }
        harness.release_if_at_rest(services);
        Some(())
    });
    services.reactor.wake(Task::Viewer(connection));
    if has_moved || old.regions.is_empty() {
        services.end_errands(&Close::default(), |errand| errand.from == focus);
    }
    Some(())
}

/// Stops showing what it does. Returns whether what comes next is painted over that.
fn leave_for_another(server: &mut Server, connection: ConnectionId) -> Option<bool> {
    let parting = leave(server, connection)?;
    let (viewer, harness) = server.viewer(connection)?;
    // No later visit would bring the last screen of an ended program into the scrollback.
    let for_good = harness.life.is_at_rest() && !harness.awaits_key() && !viewer.shape.is_split();
    let name = harness.name().to_owned();
    server.services.viewers.get_mut(connection)?.tidy(&name, parting, for_good);
    Some(!for_good)
}

pub fn leave(server: &mut Server, connection: ConnectionId) -> Option<Parting> {
    let (viewer, harness) = server.viewer(connection)?;
    let (id, now) = (harness.id(), server.services.now());
    let heading = viewer.shape.is_split().then(|| bearings::heading(server, harness));
    server.harnesses.work_on(id, &mut server.services, |it, services| {
        let shown = it.console.shown(&services.viewers);
        let viewer = services.viewers.get_mut(connection)?;
        Some(viewer.leave(&shown, heading.as_deref().unwrap_or_default(), now))
    })?
}

/// When the status line comes or goes, the window is resized and the terminal is not.
fn step_back(server: &mut Server, connection: ConnectionId, shape: &Shape) {
    server.work_on_shown(connection, |harness, services| {
        let viewer = services.viewers.get_mut(connection);
        if let Some(viewer) = viewer.filter(|it| it.shape.status != shape.status) {
            viewer.view.demote(&mut viewer.tty, &harness.console.terminal);
        }
    });
}

fn take_up(
    server: &mut Server,
    connection: ConnectionId,
    layout: Layout<HarnessId>,
    shape: Shape,
    takes_lead: bool,
) -> Option<()> {
    let Server { harnesses, services, .. } = server;
    let viewer = services.viewers.get_mut(connection)?;
    if viewer.sets_layout() {
        let session = harnesses.get(layout.focus)?.place.session.clone();
        harnesses.sessions.remember(&session, &layout);
    }
    if viewer.focus() != layout.focus {
        viewer.dialog = None;
        viewer.ending = None;
        viewer.is_dragging = false;
        // Within regions nothing is left, but `last` should still lead back.
        if let Some(old) = harnesses.get(viewer.focus()).filter(|_| viewer.shape.is_split()) {
            viewer.navigation.pass(old.name());
        }
    }
    viewer.layout = layout;
    viewer.shape = shape;
    if takes_lead {
        services.viewers.make_latest(connection);
    }
    services.keeper.mark(Key::Viewer(connection.0));
    Some(())
}

fn welcome(harness: &mut Harness, connection: ConnectionId, services: &mut Services) {
    lead::follow(harness, services);
    harness.console.welcome(connection);
    let viewers = services.viewers.of(harness.id()).count();
    services.emit(harness.name(), Change::ViewerAttached { viewers });
}

/// A viewer has just left the harness.
pub fn see_out(harness: &mut Harness, services: &mut Services) {
    let viewers = services.viewers.of(harness.id()).count();
    services.emit(harness.name(), Change::ViewerDetached { viewers });
    lead::follow(harness, services);
}
