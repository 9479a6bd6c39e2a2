//! Refusing a viewer whose output would come back to the harness that it shows.

use crate::error::{Code, Error, Result};
use crate::protocol::Attach;
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId};
use crate::server::viewer::{Tty, Viewer};
use crate::sys::{process, tty};

/// The harness that a terminal is inside: the one whose PTY it is, or, with another PTY between
/// them, the one that its client names and descends from.
pub fn host_of(
    server: &Server,
    connection: ConnectionId,
    tty: &Tty,
    options: &Attach,
) -> Option<HarnessId> {
    let ancestor = || {
        let named = server.harnesses.named(options.inside.as_ref()?)?;
        let client = server.services.clients.get(connection)?;
        process::descends_from(client.pid, named.pid()?).then_some(named)
    };
    owner_of(server, tty).or_else(|| ancestor().map(Harness::id))
}

/// The harness whose PTY a terminal is.
pub fn owner_of(server: &Server, tty: &Tty) -> Option<HarnessId> {
    let device = Some(tty::device(&tty.channel));
    server.harnesses.registered().find(|harness| harness.device() == device).map(Harness::id)
}

pub fn host_of_viewer(server: &Server, viewer: &Viewer) -> Option<HarnessId> {
    host_of(server, viewer.connection, &viewer.tty, &viewer.options)
}

/// Whether a terminal inside `host` may show `target`.
pub fn check(server: &Server, target: HarnessId, host: Option<HarnessId>) -> Result<()> {
    // All the harnesses that would show what the terminal is sent.
    let mut reached: Vec<HarnessId> = host.into_iter().collect();
    let mut at = 0;
    while let Some(harness) = reached.get(at).and_then(|&id| server.harnesses.get(id)) {
        if harness.id() == target {
            let name = harness.name();
            let message = match at {
                0 => format!(
                    "this terminal is inside {name}, which cannot be attached inside itself"
                ),
                _ => format!(
                    "this terminal is shown inside {name}, so attaching it would make a loop"
                ),
            };
            return Err(Error::new(Code::BadRequest, message)
                .next("detach first, or attach from another terminal"));
        }
        for viewer in server.services.viewers.of(harness.id()) {
            reached.extend(host_of_viewer(server, viewer).filter(|outer| !reached.contains(outer)));
        }
        at += 1;
    }
    Ok(())
}
