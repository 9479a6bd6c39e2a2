//! `keep`.

use crate::error::Result;
use crate::protocol::request::Keep;
use crate::server::clients::Caller;
use crate::server::jobs::Answer;
use crate::server::parts::Server;
use crate::supervisor::names::Reading;

/// It is answered when the session's file has been written or removed.
pub fn keep(server: &mut Server, caller: &Caller, request: &Keep) -> Result<()> {
    let found = server.harnesses.find_session(&request.name, Reading::Usual)?;
    let session = found.place().session.clone();
    let first = server.keep_session(&session, !request.undo)?;
    server.jobs.add(caller, vec![first], Answer::Info, true)
}
