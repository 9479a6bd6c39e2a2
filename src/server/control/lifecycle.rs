//! `start`, `stop`, `restart`, `remove` and `detach`.

use crate::error::{Code, Error, Result};
use crate::protocol::reply::Detached;
use crate::protocol::request::{Detach, Remove, Restart, Start, Stop};
use crate::server::attach;
use crate::server::clients::Caller;
use crate::server::harness::{Harness, Registration};
use crate::server::jobs::Answer;
use crate::server::parts::Server;
use crate::supervisor::lifecycle::Event;
use crate::supervisor::names::Reading;

pub fn start(server: &mut Server, caller: &Caller, request: &Start) -> Result<()> {
    control(server, caller, &request.name, |_| Event::Start)
}

pub fn stop(server: &mut Server, caller: &Caller, request: &Stop) -> Result<()> {
    control(server, caller, &request.name, |harness| Event::Stop {
        grace_ms: request.timeout_ms.unwrap_or(harness.grace_ms()),
    })
}

pub fn restart(server: &mut Server, caller: &Caller, request: &Restart) -> Result<()> {
    control(server, caller, &request.name, |harness| Event::Restart {
        grace_ms: request.timeout_ms.unwrap_or(harness.grace_ms()),
    })
}

fn control(
    server: &mut Server,
    caller: &Caller,
    name: &str,
    event_for: impl FnOnce(&Harness) -> Event,
) -> Result<()> {
    let id = server.harnesses.resolve(name, Reading::Usual)?;
    let room = server.harnesses.check_room(0);
    let is_stored = server.harnesses.ask(id, &mut server.services, |harness, services| {
        let event = event_for(harness);
        let stops = matches!(event, Event::Stop { .. });
        if !stops {
            room?;
            if harness.registration == Registration::Leaving {
                let message = format!("{} is being removed", harness.name());
                return Err(Error::new(Code::UnknownHarness, message).next("run it anew"));
            }
        }
        harness.stopped_by_user = stops;
        harness.on(event, services);
        Ok(!harness.is_scratch())
    })?;
    if is_stored {
        server.durable.store.touch();
    }
    server.jobs.add(caller, vec![id], Answer::Info, is_stored)
}

pub fn remove(server: &mut Server, caller: &Caller, request: &Remove) -> Result<()> {
    let found = server.harnesses.resolve(&request.name, Reading::Strict);
    let id = found.map_err(|error| match error.code {
        Code::UnknownHarness => error.code(Code::NotRemovable),
        _ => error,
    })?;
    let (name, is_stored) =
        server.harnesses.ask(id, &mut server.services, |harness, services| {
            harness.check_removable()?;
            let grace_ms = request.timeout_ms.unwrap_or(harness.grace_ms());
            harness.hangs_up = request.hang_up && harness.is_scratch();
            harness.remove(if request.force { 0 } else { grace_ms }, services);
            Ok((harness.name().to_owned(), !harness.is_scratch()))
        })?;
    server.jobs.add(caller, vec![id], Answer::Removed(name), is_stored)
}

pub fn detach(server: &mut Server, request: &Detach) -> Result<Detached> {
    let harness = server.harnesses.find(&request.name, Reading::Usual)?;
    let name = harness.name().into();
    Ok(Detached { name, detached: attach::detach_all(server, harness.id()) })
}
