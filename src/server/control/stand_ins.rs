//! The processes that stand for screen's sessions. A session's profile has the pid of its own.

use crate::error::Result;
use crate::keeper::Key;
use crate::protocol::reply::StoodFor;
use crate::protocol::request::StandIn;
use crate::server::clients::Caller;
use crate::server::harness::{Harness, Registration};
use crate::server::parts::Server;

fn is_live_window(harness: &Harness, stand_in: i32) -> bool {
    harness.place.pid() == Some(stand_in)
        && harness.is_scratch()
        && (!harness.life.is_at_rest() || harness.is_zombie())
}

pub fn register(server: &mut Server, caller: &Caller, request: &StandIn) -> Result<StoodFor> {
    server.services.clients.add_stand_in(caller.connection, request.pid)?;
    server.services.keeper.mark(Key::Connection(caller.connection.0));
    let mut windows: Vec<&Harness> =
        server.harnesses.registered().filter(|it| is_live_window(it, request.pid)).collect();
    windows.sort_by_key(|window| window.place.number);
    let program = windows.iter().find_map(|window| window.pid());
    Ok(StoodFor { is_running: !windows.is_empty(), program })
}

/// The stand-in has ended, and its session ends as at screen's `quit`. A kept one only stops,
/// since a shutdown ends the stand-in too.
pub fn hang_up(server: &mut Server, stand_in: i32) {
    let is_meant =
        |it: &Harness| is_live_window(it, stand_in) && it.registration != Registration::Leaving;
    for id in server.harnesses.ids(is_meant) {
        server.harnesses.work_on(id, &mut server.services, |harness, services| {
            harness.hangs_up = harness.kept.is_none();
            harness.end_unasked(harness.grace_ms(), services);
        });
    }
}
