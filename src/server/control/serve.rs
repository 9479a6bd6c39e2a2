//! A connection from its start to its end: the hello, and then a few frames a turn.

use std::sync::Arc;

use serde_json::Value;

use super::{dispatch, list, stand_ins};
use crate::error::{Code, Error, Result};
use crate::keeper::Key;
use crate::limits::{CONNECTIONS, UNFINISHED_FRAME_BYTES};
use crate::protocol::frame::{self, Frame, Kind};
use crate::protocol::message::Message;
use crate::protocol::{Close, PROTO_VERSION, Request, ServerHello, VERSION, same_major};
use crate::server::attach;
use crate::server::clients::{self, Caller, Current, Stage};
use crate::server::handover::Upgrade;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, Pending, Task};
use crate::supervisor::names::Reading;
use crate::terminal::Budget;
use crate::text;

/// A client that has left this much unread is not heard until it reads.
const UNREAD_BYTES: usize = 256 * 1024;
/// A larger frame is parsed on a thread.
const SMALL_FRAME_BYTES: usize = 16 * 1024;
/// Reading one that is larger leaves several times as much memory unused.
const LARGE_FRAME_BYTES: usize = 1024 * 1024;
/// While the threads have this much to parse, no more is read of other large frames.
const PARSING_BYTES: usize = 32 * 1024 * 1024;
/// A connection that waits for those threads, or for a plan, looks again after this long.
const RETRY_MS: u64 = 5;
/// One read, or one stage of a frame, apart from its bytes.
const FRAME_WORK: usize = 125_000;
/// A byte that is parsed, or written in an answer.
const BYTE_WORK: usize = 50;

/// Takes one new connection, if one is waiting.
pub fn accept(server: &mut Server) {
    if server.opens_at.is_some() {
        return;
    }
    let services = &mut server.services;
    let Some((fd, pid)) = server.listener.accept(&services.paths, &mut services.reactor) else {
        return;
    };
    server.had_client = true;
    if services.clients.count() - services.clients.stand_in_count() >= CONNECTIONS {
        clients::refuse(fd, &format!("the server has its limit of {CONNECTIONS} connections"));
    } else if let Err(error) = services.clients.add(fd, pid, &mut services.reactor) {
        services.log(&format!("cannot take a connection: {error}"));
    }
}

pub fn give_turn(
    server: &mut Server,
    upgrade: &mut Option<Upgrade>,
    id: ConnectionId,
    buffer: &mut [u8],
) {
    flush(server, id);
    let budget = &mut Budget::of_turn();
    while !budget.is_spent() {
        budget.spend(FRAME_WORK);
        let clients = &mut server.services.clients;
        let Some(connection) = clients.get_mut(id) else { return };
        if connection.is_closing() && connection.backlog() == 0 {
            return close(server, id);
        }
        if connection.is_closing() || connection.is_paused || connection.backlog() > UNREAD_BYTES {
            return;
        }
        let current = connection.current.take();
        let outcome = match current {
            Some(current) => advance(server, upgrade, id, current, budget),
            None => receive(server, id, buffer, budget),
        };
        match outcome {
            Ok(true) => flush(server, id),
            Ok(false) => return,
            Err(error) => server.services.clients.dismiss(id, &error, &mut server.services.reactor),
        }
    }
    server.services.reactor.wake(Task::Connection(id));
}

/// Whatever was waiting for the connection to drain goes on.
fn flush(server: &mut Server, id: ConnectionId) {
    let services = &mut server.services;
    let Some(connection) = services.clients.get_mut(id) else { return };
    let before = connection.backlog();
    if connection.flush() {
        services.reactor.wake(Task::Connection(id));
    }
    if connection.backlog() < before {
        for &harness in &connection.harnesses {
            services.reactor.wake(Task::Harness(harness));
        }
        services.reactor.wake(Task::Viewer(id));
    }
    services.clients.note_if_cut(id);
}

/// Reads once. Returns whether there may be more to do at once. An error ends the connection.
fn receive(
    server: &mut Server,
    id: ConnectionId,
    buffer: &mut [u8],
    budget: &mut Budget,
) -> Result<bool> {
    let services = &mut server.services;
    let unfinished = services.clients.get(id).map_or(0, |it| it.unfinished_bytes());
    if unfinished > SMALL_FRAME_BYTES && services.clients.current_bytes() >= PARSING_BYTES {
        services.reactor.schedule(Task::Connection(id), Some(services.now() + RETRY_MS));
        return Ok(false);
    }
    let Some(connection) = services.clients.get_mut(id) else { return Ok(false) };
    match connection.next_frame(buffer)? {
        Some(frame) => take_frame(server, id, frame, budget)?,
        None if connection.is_closing() => {}
        None if connection.channel.readable => check_unfinished_frames(server)?,
        None => return Ok(false),
    }
    Ok(true)
}

fn check_unfinished_frames(server: &Server) -> Result<()> {
    if server.services.clients.unfinished_bytes() > UNFINISHED_FRAME_BYTES {
        let message = "the server holds too many half-sent frames";
        return Err(Error::new(Code::BadRequest, message).next("try again, with smaller frames"));
    }
    Ok(())
}

fn take_frame(
    server: &mut Server,
    id: ConnectionId,
    frame: Frame,
    budget: &mut Budget,
) -> Result<()> {
    let services = &mut server.services;
    let greeted = services.clients.get(id).is_some_and(|connection| connection.greeted);
    match frame.kind {
        Kind::Hello if !greeted => parse(server, id, frame, budget),
        Kind::Request | Kind::Attach if greeted => parse(server, id, frame, budget),
        Kind::Resize if greeted => attach::resize(server, id),
        Kind::Close if greeted => attach::detach(server, id, Close::default()),
        Kind::Ping => {
            let pieces = vec![frame.payload.into()];
            services.clients.send_pieces(id, Kind::Pong, pieces, &mut services.reactor);
        }
        Kind::Pong => {}
        kind => {
            let message = format!("a frame of type {} is out of place", kind as u8);
            return Err(
                Error::new(Code::BadRequest, message).next("send one hello, and then requests")
            );
        }
    }
    Ok(())
}

fn parse(server: &mut Server, id: ConnectionId, frame: Frame, budget: &mut Budget) {
    let frame = Arc::new(frame);
    let stage = if frame.payload.len() > SMALL_FRAME_BYTES {
        let frame = frame.clone();
        let workers = server.services.reactor.workers();
        Stage::Parsing(Some(workers.run(Task::Connection(id), move || Message::read(&frame))))
    } else {
        budget.spend(frame.payload.len() * BYTE_WORK);
        Stage::Parsed(Box::new(Message::read(&frame)))
    };
    keep(server, id, Current { frame, stage });
}

fn keep(server: &mut Server, id: ConnectionId, current: Current) {
    if let Some(connection) = server.services.clients.get_mut(id) {
        connection.current = Some(current);
    }
}

/// Takes the frame in hand one stage on. Returns as `receive` does.
fn advance(
    server: &mut Server,
    upgrade: &mut Option<Upgrade>,
    id: ConnectionId,
    Current { frame, stage }: Current,
    budget: &mut Budget,
) -> Result<bool> {
    let (next, goes_on) = match stage {
        Stage::Parsing(mut pending) => match Pending::take(&mut pending) {
            Some(message) => (Some(Stage::Parsed(Box::new(message))), true),
            None => (Some(Stage::Parsing(pending)), false),
        },
        Stage::Parsed(message)
            if waits_for_replay(server, id, &message)
                || waits_for_files(server, id, &message)
                || waits_for_plan(server, id, &message) =>
        {
            (Some(Stage::Parsed(message)), false)
        }
        Stage::Parsed(message) => {
            let before = server.services.clients.backlog(id);
            let listing = carry_out(server, upgrade, id, *message)?;
            budget.spend(server.services.clients.backlog(id).saturating_sub(before) * BYTE_WORK);
            (listing.map(Stage::Listing), true)
        }
        Stage::Listing(listing) => {
            (list::advance(server, listing, budget).map(Stage::Listing), true)
        }
    };
    if let Some(stage) = next {
        keep(server, id, Current { frame, stage });
    } else {
        server.has_garbage |= frame.payload.len() > LARGE_FRAME_BYTES;
    }
    Ok(goes_on)
}

/// Whatever needs a harness's screen, history or modes must have the whole of them. A `wait` keeps
/// its own time.
fn waits_for_replay(server: &mut Server, id: ConnectionId, message: &Message) -> bool {
    let (name, reading) = match message {
        Message::Request { request: Ok(Request::Logs(it)), .. } => (&it.name, Reading::Loose),
        Message::Request { request: Ok(Request::Capture(it)), .. } => (&it.name, Reading::Loose),
        Message::Request { request: Ok(Request::SendInput(it)), .. } => (&it.name, Reading::Usual),
        Message::Attach(Ok(it)) => (&it.name, Reading::Loose),
        _ => return false,
    };
    let found = server.harnesses.find(name, reading).ok();
    let replaying = found.filter(|it| it.console.is_replaying()).map(|it| it.id());
    let Some(harness) = replaying.and_then(|it| server.harnesses.get_mut(it)) else { return false };
    harness.console.postpone(id);
    true
}

fn waits_for_files(server: &mut Server, id: ConnectionId, message: &Message) -> bool {
    let Message::Request { request: Ok(request), .. } = message else { return false };
    server.fetches.holds(id, request, &server.durable.store, &mut server.services)
}

/// A plan was checked against the names and the room that there were when it was made.
fn waits_for_plan(server: &mut Server, id: ConnectionId, message: &Message) -> bool {
    use Request::{ProjectDown, ProjectUp, Reload, ScratchRun};

    let Message::Request { request: Ok(request), .. } = message else { return false };
    let waits = server.durable.is_applying()
        && matches!(request, ProjectUp(_) | ProjectDown(_) | Reload(_) | ScratchRun(_));
    if waits {
        let reactor = &mut server.services.reactor;
        reactor.schedule(Task::Connection(id), Some(reactor.now() + RETRY_MS));
    }
    waits
}

/// Returns the start of a list, if that is what was asked for.
fn carry_out(
    server: &mut Server,
    upgrade: &mut Option<Upgrade>,
    connection: ConnectionId,
    message: Message,
) -> Result<Option<clients::Listing>> {
    let mut listing = None;
    match message {
        Message::Hello(hello) => {
            let (proto_version, wants_events) = hello?;
            greet(server, connection, &proto_version, wants_events)?;
        }
        Message::Request { id, op, request } => {
            answer_failure(server, &Caller { connection, id, op }, |server, caller| {
                dispatch::operate(server, upgrade, caller, request?, &mut listing)
            });
        }
        Message::Attach(options) => {
            let caller = Caller { connection, id: Value::Null, op: "attach".into() };
            answer_failure(server, &caller, |server, caller| {
                attach::attach(server, caller, options?)
            });
        }
    }
    Ok(listing)
}

/// Does the work of one request, and tells its caller of an error.
fn answer_failure(
    server: &mut Server,
    caller: &Caller,
    work: impl FnOnce(&mut Server, &Caller) -> Result<()>,
) {
    if let Err(error) = work(server, caller) {
        server.services.clients.answer(caller, Err(error));
    }
}

fn greet(
    server: &mut Server,
    id: ConnectionId,
    proto_version: &str,
    wants_events: bool,
) -> Result<()> {
    if !same_major(proto_version) {
        let theirs = text::cut(proto_version, 20);
        let message =
            format!("the server speaks protocol {PROTO_VERSION}, and the client '{theirs}'");
        return Err(
            Error::new(Code::VersionMismatch, message).next(format!("use harness {VERSION}"))
        );
    }
    let clients = &mut server.services.clients;
    if let Some(connection) = clients.get_mut(id) {
        connection.greeted = true;
        connection.subscribed = wants_events;
    }
    let answer =
        ServerHello::new(server.durable.notices.clone(), std::os::unix::process::parent_id());
    clients.send(id, Kind::Hello, &frame::to_json(&answer));
    server.services.keeper.mark(Key::Connection(id.0));
    Ok(())
}

fn close(server: &mut Server, id: ConnectionId) {
    let Some(connection) = server.services.clients.remove(id) else { return };
    server.services.keeper.forget(Key::Connection(id.0));
    server.jobs.forget(id);
    server.fetches.forget(id);
    attach::detach(server, id, Close::default());
    for harness in connection.harnesses {
        server.harnesses.work_on(harness, &mut server.services, |it, services| {
            it.console.forget(id, services.now())
        });
    }
    if let Some(pid) = connection.stand_in {
        stand_ins::hang_up(server, pid);
    }
}
