//! `session`, `rename` and `set_log`.

use std::fs::File;

use crate::error::Result;
use crate::keeper::Key;
use crate::protocol::reply::{Logging, Renamed, Session};
use crate::protocol::request::{FindSession, Rename, SetLog};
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

/// A log that is there already stays.
pub fn set_log(server: &mut Server, request: &SetLog, file: Option<File>) -> Result<Logging> {
    let id = server.harnesses.resolve(&request.name, Reading::Usual)?;
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        let logs = &mut harness.console.logs;
        if let Some(file) = file.filter(|_| !logs.has_user()) {
            logs.take_user(file, services.now());
            services.keeper.mark(Key::Harness(id.0));
        }
        if let Some(on) = request.on {
            logs.is_user_off = !on;
        }
        Ok(Logging { is_logged: logs.has_user() })
    })
}
