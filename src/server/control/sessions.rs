//! `session` and `rename`.

use crate::error::Result;
use crate::protocol::reply::{Renamed, Session};
use crate::protocol::request::{FindSession, Rename};
use crate::server::parts::Server;
use crate::supervisor::names::{self, Reading};

pub fn find(server: &Server, request: &FindSession) -> Result<Session> {
    let reading = if request.strict { Reading::Strict } else { Reading::Usual };
    let place = server.harnesses.find_session(&request.name, reading)?.place();
    Ok(Session {
        name: place.session.clone(),
        label: place.session_label.clone(),
        windows: server.harnesses.windows_of(&place.session).map(|it| it.name().into()).collect(),
    })
}

pub fn rename(server: &mut Server, request: &Rename) -> Result<Renamed> {
    let Server { harnesses, services, .. } = server;
    let label = names::new_label(&request.label)?;
    if request.session {
        let name = harnesses.find_session(&request.name, Reading::Usual)?.place().session.clone();
        harnesses.label_session(&name, label.as_deref(), services);
        return Ok(Renamed { name, label });
    }
    let id = harnesses.resolve(&request.name, Reading::Usual)?;
    harnesses.ask(id, services, |harness, services| {
        harness.set_label(label.clone(), services);
        Ok(Renamed { name: harness.name().into(), label })
    })
}
