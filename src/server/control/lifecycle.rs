//! `start`, `stop`, `restart`, `remove` and `detach`.

use crate::error::{Code, Error, Result};
use crate::limits::HARNESSES;
use crate::protocol::reply::Detached;
use crate::protocol::request::{Detach, Remove, Restart, Start, Stop, Surroundings};
use crate::server::attach;
use crate::server::clients::Caller;
use crate::server::harness::{Harness, Registration};
use crate::server::jobs::Answer;
use crate::server::parts::Server;
use crate::server::reactor::HarnessId;
use crate::supervisor::lifecycle::Event;
use crate::supervisor::names::Reading;

pub fn start(server: &mut Server, caller: &Caller, request: &Start) -> Result<()> {
    lend_surroundings(server, &request.name, &request.from);
    control(server, caller, &request.name, &request.with, |_| Event::Start)
}

pub fn stop(server: &mut Server, caller: &Caller, request: &Stop) -> Result<()> {
    control(server, caller, &request.name, &request.with, |harness| Event::Stop {
        grace_ms: request.timeout_ms.unwrap_or(harness.grace_ms()),
    })
}

pub fn restart(server: &mut Server, caller: &Caller, request: &Restart) -> Result<()> {
    lend_surroundings(server, &request.name, &request.from);
    control(server, caller, &request.name, &request.with, |harness| Event::Restart {
        grace_ms: request.timeout_ms.unwrap_or(harness.grace_ms()),
    })
}

fn lend_surroundings(server: &mut Server, name: &str, from: &Surroundings) -> Option<()> {
    let id = server.harnesses.resolve(name, Reading::Usual).ok()?;
    server.harnesses.get_mut(id).map(|harness| harness.take_surroundings(from))
}

fn control(
    server: &mut Server,
    caller: &Caller,
    name: &str,
    with: &[String],
    event_for: impl Fn(&Harness) -> Event,
) -> Result<()> {
    let Server { harnesses, services, .. } = server;
    let first = harnesses.find(name, Reading::Usual)?;
    let stops = matches!(event_for(first), Event::Stop { .. });
    // The others go by their full names, and one that has gone meanwhile is passed over.
    let others = with.iter().take(HARNESSES).filter_map(|name| harnesses.named(name));
    let mut named = vec![first];
    named.extend(others.filter(|it| it.registration == Registration::Registered));
    if !stops {
        harnesses.check_room(0)?;
        if first.registration == Registration::Leaving {
            let message = format!("{} is being removed", first.name());
            return Err(Error::new(Code::UnknownHarness, message).next("run it anew"));
        }
    }
    let is_stored = named.iter().any(|it| !it.is_scratch());
    let mut ids: Vec<HarnessId> = named.into_iter().map(Harness::id).collect();
    let mut needed = harnesses.needed_by(&ids);
    for &id in &ids {
        harnesses.work_on(id, services, |harness, services| {
            harness.stopped_by_user = stops;
            harness.on_in_turn(event_for(harness), needed.remove(&id), services);
        });
    }
    for id in needed.into_iter().filter(|_| !stops) {
        harnesses.start(id, true, services);
        ids.push(id);
    }
    if is_stored {
        server.durable.store.touch();
    }
    server.jobs.add(caller, ids, Answer::Info, is_stored)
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
            Ok((harness.name().to_owned(), !harness.is_scratch() || harness.kept.is_some()))
        })?;
    server.jobs.add(caller, vec![id], Answer::Removed(name), is_stored)
}

pub fn detach(server: &mut Server, request: &Detach) -> Result<Detached> {
    let harness = server.harnesses.find(&request.name, Reading::Usual)?;
    let name = harness.name().into();
    Ok(Detached { name, detached: attach::detach_all(server, harness.id()) })
}
