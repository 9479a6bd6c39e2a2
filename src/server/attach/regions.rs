//! The commands that split a terminal, and that work on its regions.

use super::shell::{self, NEW};
use super::{arrange, bearings, travel};
use crate::error::{Error, Result};
use crate::server::parts::Server;
use crate::server::reactor::ConnectionId;
use crate::server::viewer::Shape;
use crate::session::{self, Axis, Direction, Layout};

/// The new region shows the session's next window that has none, or else a new shell.
pub fn split(server: &mut Server, connection: ConnectionId, axis: Axis) -> Result<()> {
    let Some((viewer, harness)) = server.viewer(connection) else { return Ok(()) };
    let mut layout = viewer.layout.clone();
    let status = bearings::status_rows(viewer, harness, &layout, true);
    let room = Shape::new(viewer.shape.size, status, &layout).room();
    if !layout.split(axis, NEW, room) {
        return Err(Error::usage("there is no room for another region"));
    }
    let hidden = session::hidden(harness.name(), &travel::windows(server, viewer));
    let window = match travel::first_allowed(server, viewer, &hidden) {
        Ok(window) => window,
        Err(_) => shell::start(server, connection, &[], &layout)?,
    };
    layout.show(window);
    arrange::arrange(server, connection, layout);
    Ok(())
}

#[derive(Clone, Copy)]
pub enum Edit {
    Focus(Option<Direction>),
    Resize(Direction, u16),
    Zoom,
    Close,
    Only,
}

pub fn edit(server: &mut Server, connection: ConnectionId, edit: Edit) -> Result<()> {
    let Some(viewer) = server.services.viewers.get(connection) else { return Ok(()) };
    let (mut layout, room) = (viewer.layout.clone(), viewer.shape.room());
    if !layout.is_split() {
        return Err(Error::usage("there is only one region"));
    }
    let was_zoomed = std::mem::take(&mut layout.zoomed);
    match edit {
        Edit::Focus(None) => layout.show(layout.next()),
        Edit::Focus(Some(way)) => {
            let window = layout.neighbour(way, room);
            layout.show(window.ok_or_else(|| Error::usage("there is no region that way"))?);
        }
        Edit::Resize(way, cells) => {
            if !layout.resize(way, cells.into(), room) {
                return Err(Error::usage("there is no border to move that way"));
            }
        }
        Edit::Zoom => layout.zoomed = !was_zoomed,
        Edit::Close => layout.close(layout.focus),
        Edit::Only => layout = Layout::of(layout.focus),
    }
    arrange::arrange(server, connection, layout);
    Ok(())
}
