//! The mouse in a terminal that has a status line or regions.

use std::ops::Range;

use super::{commands, travel};
use crate::escape::mouse::{Encoding, Mouse};
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId};
use crate::session::{Command, Region, Target};
use crate::terminal::first_row;

/// Returns `None` if the report is not for the server to place, and goes to the program as it is.
pub fn take(server: &mut Server, connection: ConnectionId, report: &[u8]) -> Option<()> {
    let (viewer, harness) = server.viewer(connection)?;
    let shape = &viewer.shape;
    let encoding = match shape.is_split() {
        true => Encoding::Sgr,
        false => shape.has_status().then(|| harness.console.terminal.mouse_encoding())?,
    };
    let mut mouse = Mouse::parse(report).filter(|_| encoding != Encoding::Utf8)?;
    if encoding == Encoding::Pixels {
        let (width, height) = shape.cell_size()?;
        mouse.col /= width;
        mouse.row /= height;
    }
    let is_under = |it: &&Region<HarnessId>| {
        it.cols.contains(&mouse.col) && (it.rows.start..=it.rows.end).contains(&mouse.row)
    };
    let under = shape.regions.iter().find(is_under).map(|it| (it.window, mouse.row < it.rows.end));
    let is_on_status = match shape.status.is_on_top {
        true => mouse.row == shape.status_row(),
        false => mouse.row >= shape.room().1,
    };
    let (focus, is_split, was_dragging) = (viewer.focus(), shape.is_split(), viewer.is_dragging);
    let window = match under {
        _ if mouse.follows_press() => Some(focus).filter(|_| was_dragging),
        Some((window, true)) => Some(window),
        _ => None,
    };
    if mouse.is_press() && is_on_status {
        if let Some(number) = viewer.bearings.status.window_at(mouse.col) {
            go_to_tab(server, connection, number, harness.place.number);
        }
    } else if let Some((other, _)) = under.filter(|it| mouse.is_press() && it.0 != focus) {
        travel::go(server, connection, other);
    }
    let viewer = server.services.viewers.get_mut(connection)?;
    if mouse.is_press() || mouse.is_release() {
        viewer.is_dragging = mouse.is_press() && window.is_some();
    }
    match window.filter(|_| viewer.may_type()) {
        Some(_) if !is_split && !is_on_status => return None,
        Some(window) => _ = send(server, connection, window, mouse),
        None => {}
    }
    Some(())
}

/// A click on the tab in focus does nothing: if that is the only window, going to its number would
/// lead to the session with that number.
fn go_to_tab(server: &mut Server, connection: ConnectionId, number: u32, current: u32) {
    if number != current {
        commands::run(server, connection, Command::Go(Target::Number(number)));
    }
}

/// In the window's own encoding and coordinates. A drag that has left its region stays at the edge.
fn send(
    server: &mut Server,
    connection: ConnectionId,
    window: HarnessId,
    mut mouse: Mouse,
) -> Option<()> {
    let shape = &server.services.viewers.get(connection)?.shape;
    let (region, terminal) =
        (shape.region(window)?, &server.harnesses.get(window)?.console.terminal);
    terminal.mouse_tracking().filter(|&tracking| mouse.is_wanted_by(tracking))?;
    let within =
        |place: usize, span: &Range<usize>| place.clamp(span.start, span.end - 1) - span.start;
    mouse.col = within(mouse.col, &region.cols);
    mouse.row = within(mouse.row, &region.rows) + first_row(terminal, region.rows.len());
    let encoding = terminal.mouse_encoding();
    if let Some((width, height)) = shape.cell_size().filter(|_| encoding == Encoding::Pixels) {
        mouse.col *= width;
        mouse.row *= height;
    }
    server.deliver((window, mouse.encode(encoding)));
    Some(())
}
