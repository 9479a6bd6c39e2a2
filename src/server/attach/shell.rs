//! Starting a new window for a viewer.

use std::path::PathBuf;

use super::bearings;
use crate::config::bytes::Bytes;
use crate::error::{Error, Result};
use crate::protocol::request::ScratchRun;
use crate::server::harness::Registration;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, MOMENT, Task};
use crate::server::scratchpad;
use crate::server::viewer::Shape;
use crate::session::{Layout, READ_ONLY};
use crate::sys::foreground::Foreground;

/// Stands in a layout for a window that has yet to be started. No harness has this number.
pub const NEW: HarnessId = HarnessId(0);

/// Starts a program, or with no words a shell, in the session and the folder of the window in focus.
/// It gets the size that `NEW` has in the layout.
pub fn start(
    server: &mut Server,
    connection: ConnectionId,
    words: &[String],
    layout: &Layout<HarnessId>,
) -> Result<HarnessId> {
    let viewer = server.viewer(connection).filter(|(viewer, _)| !viewer.options.read_only);
    let (viewer, harness) = viewer.ok_or_else(|| Error::usage(READ_ONLY))?;
    let shape =
        Shape::new(viewer.shape.size, bearings::status_rows(viewer, harness, layout, true), layout);
    let [cols, rows, width, height] = shape.size_of(NEW);
    let mut request = ScratchRun {
        cols: Some(cols.into()),
        rows: Some(rows.into()),
        pixels: Some([width, height]),
        // The viewer is there before the first output is read.
        attach: false,
        session: Some(harness.place.session.clone())
            .filter(|_| harness.registration != Registration::Gone),
        ..viewer.options.commands.as_ref().map(|it| it.shell.clone()).unwrap_or_default()
    };
    if !words.is_empty() {
        request.definition.args = Some(words.iter().map(Bytes::of).collect());
    }
    let folders = [harness.foreground().and_then(Foreground::folder), Some(harness.workdir())];
    if let Some(folder) = choose_folder(server, connection, folders.into_iter().flatten().collect())
    {
        request.start_in(&folder);
    }
    Ok(scratchpad::run(server, connection, &request, None)?.0)
}

/// The first of these that is there, by the last one's path if that leads to it too: the system gives
/// the present folder without the links that the user came by. One that does not answer at once
/// counts as there, and holds only the program that enters it.
fn choose_folder(
    server: &Server,
    connection: ConnectionId,
    folders: Vec<PathBuf>,
) -> Option<PathBuf> {
    let first = folders.first().cloned();
    let choose = move || {
        let found = folders.iter().find(|folder| folder.is_dir())?;
        let as_given =
            folders.last().filter(|last| last.canonicalize().is_ok_and(|it| it == *found));
        Some(as_given.unwrap_or(found).clone())
    };
    let answer = server.services.reactor.workers().run(Task::Viewer(connection), choose);
    answer.take_within(MOMENT).unwrap_or(first)
}
