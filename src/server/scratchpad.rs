//! Starting a scratchpad: a harness with a minted name, which nothing on disk mentions unless its
//! session is kept.

use std::fs::File;
use std::sync::Arc;

use super::clients::Caller;
use super::harness::registry::NewHarness;
use super::harness::{Environment, Harness, Owner, Registration};
use super::parts::Server;
use super::reactor::{ConnectionId, HarnessId};
use super::services::Services;
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::protocol::Profile;
use crate::protocol::request::ScratchRun;
use crate::screenrc;
use crate::supervisor::lifecycle::Event;
use crate::supervisor::names::{self, Reading};
use crate::sys::random;
use crate::terminal::Terminal;

/// Returns the harness, whose start may be under way, and whether it was there already.
/// `connection` is the one that the request's `attach` and `pipe` speak of.
pub fn run(
    server: &mut Server,
    connection: ConnectionId,
    request: &ScratchRun,
    log: Option<File>,
) -> Result<(HarnessId, bool)> {
    request.definition.check().map_err(|flaw| flaw.error)?;
    request.profile.as_ref().map_or(Ok(()), screenrc::check_size)?;
    let label = request.definition.name.as_deref().filter(|name| !name.is_empty());
    let slug = label.map_or_else(|| names::slug_of(&request.definition.argv()), names::clean);
    let label = label.and_then(names::label);
    let found =
        request.session.as_ref().map(|it| server.harnesses.find_session(it, Reading::Usual));
    let session = found.transpose()?.map(|found| found.place().session.clone());
    let is_reusable = |it: &Harness| {
        it.is_scratch()
            && (it.is_running() || it.can_resume())
            && session.as_ref().is_none_or(|session| it.place.session == *session)
            && [it.first_label(), it.label.as_deref().or(it.first_label())].into_iter().any(|own| {
                names::is_same(
                    (own, &it.definition.argv()),
                    (label.as_deref(), &request.definition.argv()),
                )
            })
    };
    let reusable = server.harnesses.registered().filter(|it| request.reuse && is_reusable(it));
    let reused = reusable.max_by_key(|it| it.is_running()).map(Harness::id);
    let id = match reused {
        Some(id) => id,
        None => add(server, &slug, request)?,
    };
    if let Some(session) = session.as_ref().filter(|_| reused.is_none()) {
        server.harnesses.move_to_session(id, session);
    }
    if reused.is_none() {
        settle_in(server, id, request);
    }
    let own_session = server.harnesses.get(id).map(|it| it.place.session.clone());
    if let Some(session) = own_session.filter(|it| request.keep || server.harnesses.is_kept(it)) {
        server.keep_session(&session, true)?;
    }
    let room = server.harnesses.check_room(0);
    server.harnesses.ask(id, &mut server.services, |harness, services| {
        if reused.is_some() && !harness.is_running() {
            room?;
            harness.take_surroundings(&request.surroundings());
            harness.console.held_for = request.attach.then_some(connection);
            harness.on(Event::Start, services);
        }
        if reused.is_none() {
            if session.is_none() {
                harness.place.session_label.clone_from(&label);
            }
            harness.label = label;
            if let Some(log) = log {
                harness.console.logs.take_user(log, services.now());
            }
            if let Err(error) = start(harness, connection, request, services) {
                harness.remove(0, services);
                return Err(error);
            }
        }
        if request.pipe {
            if harness.console.piped_to.is_some() {
                let message = format!("another `run --wait` has the output of {}", harness.name());
                return Err(
                    Error::new(Code::BadRequest, message).next("use `harness logs --follow`")
                );
            }
            harness.console.piped_to = Some(connection);
        }
        if let Some(token) = &request.token {
            harness.console.tokens.remember(token.clone(), None);
        }
        services.clients.link(connection, id);
        Ok((id, reused.is_some()))
    })
}

/// Gives a new window the number that was asked for, and its session a profile with a pid.
fn settle_in(server: &mut Server, id: HarnessId, request: &ScratchRun) -> Option<()> {
    let Server { harnesses, services, .. } = server;
    let place = harnesses.get(id)?.place.clone();
    if let Some(wanted) = request.number {
        let is_free =
            |&it: &u32| harnesses.sessions.window(&place.session, it).is_none_or(|it| it == id);
        let number = (wanted..=u32::MAX).find(is_free)?;
        harnesses.renumber(id, number, services);
    }
    let profile = match place.profile {
        None => request.profile.clone()?,
        Some(profile) if profile.pid.is_some() => return None,
        Some(profile) => {
            let pid = harnesses.windows_of(&place.session).find_map(Harness::pid);
            Profile { pid, ..Profile::clone(&profile) }
        }
    };
    harnesses.set_profile(&place.session, &Arc::new(profile), services);
    Some(())
}

/// The same for a client, which is answered when the start is over.
pub fn run_for(
    server: &mut Server,
    caller: &Caller,
    request: &ScratchRun,
    log: Option<File>,
) -> Result<()> {
    let (id, reused) = run(server, caller.connection, request, log)?;
    server.harnesses.work_on(id, &mut server.services, |harness, services| {
        harness.answer_when_started(caller.clone(), reused, services);
    });
    Ok(())
}

fn add(server: &mut Server, slug: &str, request: &ScratchRun) -> Result<HarnessId> {
    let Server { harnesses, durable, services, .. } = server;
    harnesses.check_room(1)?;
    let is_taken = |name: &str| harnesses.named(name).is_some() || harnesses.sessions.has(name);
    let name = names::mint(slug, random::number(), is_taken);
    let scratch_dir = durable.free_folder(&name, harnesses, &services.paths);
    let mut definition = request.definition.clone();
    definition.name = None;
    definition.restart = Some("no".into());
    definition.stop_signal.get_or_insert_with(|| "HUP".into());
    if request.in_scratch {
        definition.workdir = Some(Bytes::of(&scratch_dir));
    }
    let umask = request.umask.unwrap_or(services.defaults.umask);
    let mut environment = match &request.env {
        Some(variables) => Environment::of_caller(variables, umask),
        None => Environment::of_server(umask),
    };
    environment.conditions.clone_from(&request.conditions);
    let scrollback = request.scrollback.unwrap_or(durable.scrollback);
    let mut terminal =
        Terminal::new(request.cols.unwrap_or(80), request.rows.unwrap_or(24), scrollback);
    terminal.set_pixels(request.pixels.unwrap_or_default());
    let owner = Owner::Scratch;
    let new = NewHarness { name, owner, definition, environment, terminal, scratch_dir };
    Ok(harnesses.add(new, services))
}

fn start(
    harness: &mut Harness,
    connection: ConnectionId,
    request: &ScratchRun,
    services: &mut Services,
) -> Result<()> {
    if request.rm {
        harness.registration = Registration::UntilExit;
    }
    if request.stdin_passed {
        let passed = services.clients.get_mut(connection).and_then(|it| it.stdin.take());
        harness.stdin = Some(passed.ok_or_else(|| {
            Error::new(Code::SpawnFailed, "no descriptor for stdin has been passed").next(
                "send `pass_stdin` first; if you did, the server is at its limit on open files",
            )
        })?);
    }
    harness.console.held_for = request.attach.then_some(connection);
    harness.on(Event::Start, services);
    harness.failure.clone().map_or(Ok(()), Err)
}
