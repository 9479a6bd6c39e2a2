//! Bringing a kept session back for a viewer that comes to it.

use crate::error::{Error, Result};
use crate::protocol::Attach;
use crate::protocol::request::Surroundings;
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId};
use crate::supervisor::lifecycle::Event;

/// What a viewer's programs start with. `None` if it may start none.
pub fn surroundings_of(options: &Attach) -> Option<Surroundings> {
    let shell = options.commands.as_ref().map(|commands| commands.shell.surroundings());
    (!options.read_only).then(|| shell.unwrap_or_default())
}

/// Resumes a window, and those of its session that have not run under this server.
pub fn resume(server: &mut Server, id: HarnessId, from: &Surroundings) -> Option<()> {
    let Server { harnesses, services, .. } = server;
    let session = &harnesses.get(id).filter(|_| !harnesses.is_stopping())?.place.session;
    let is_meant = |it: &&Harness| it.can_resume() && (it.id() == id || it.is_dormant());
    let meant: Vec<_> = harnesses.windows_of(session).filter(is_meant).map(Harness::id).collect();
    for id in meant {
        harnesses
            .work_on(id, services, |window, services| window.resume_for_viewer(from, services));
    }
    Some(())
}

/// The viewer's focus is on a window that waits for Enter. Other keys are dropped.
pub fn type_to_waiting(server: &mut Server, connection: ConnectionId, keys: &[u8]) -> Result<()> {
    if !matches!(keys.first(), Some(b'\r' | b'\n')) {
        return Err(Error::usage("this window is stopped; Enter runs its command"));
    }
    server.harnesses.check_room(0)?;
    server.work_on_shown(connection, |window, services| {
        window.stopped_by_user = false;
        window.on(Event::Start, services);
    });
    Ok(())
}
