//! A connection from its start to its end: the hello, and then a few frames a turn.

use serde_json::Value;

use super::dispatch;
use crate::error::{Code, Error, Result};
use crate::limits::{CONNECTIONS, UNFINISHED_FRAME_BYTES};
use crate::protocol::frame::{self, Frame, Kind};
use crate::protocol::request::Heading;
use crate::protocol::{
    ClientHello, Close, PROTO_VERSION, Request, ServerHello, VERSION, same_major,
};
use crate::server::clients::{self, Caller};
use crate::server::handover::Upgrade;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, Task};
use crate::server::{attach, guard};
use crate::text;

/// A client that has left this much unread is not heard until it reads.
const UNREAD_BYTES: usize = 256 * 1024;
const FRAMES_A_TURN: usize = 8;

/// Takes one new connection, if one is waiting.
pub fn accept(server: &mut Server) {
    let services = &mut server.services;
    let Some((fd, pid)) = server.listener.accept(&services.paths, &mut services.reactor) else {
        return;
    };
    server.had_client = true;
    if services.clients.count() >= CONNECTIONS {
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
    for _ in 0..FRAMES_A_TURN {
        let Some(connection) = server.services.clients.get_mut(id) else { return };
        if connection.is_closing() && connection.channel.queued() == 0 {
            return close(server, id);
        }
        if connection.is_closing() || connection.channel.queued() > UNREAD_BYTES {
            return;
        }
        let outcome = match connection.next_frame(buffer) {
            Ok(Some(frame)) => take_frame(server, upgrade, id, &frame),
            Ok(None) if connection.is_closing() => Ok(()),
            Ok(None) if connection.channel.readable => check_unfinished_frames(server),
            Ok(None) => return,
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            server.services.clients.dismiss(id, &error, &mut server.services.reactor);
        }
    }
    server.services.reactor.wake(Task::Connection(id));
}

/// Whatever was waiting for the connection to drain goes on.
fn flush(server: &mut Server, id: ConnectionId) {
    let services = &mut server.services;
    let Some(connection) = services.clients.get_mut(id) else { return };
    let before = connection.channel.queued();
    connection.channel.flush();
    if connection.channel.queued() < before {
        for &harness in &connection.harnesses {
            services.reactor.wake(Task::Harness(harness));
        }
        services.reactor.wake(Task::Viewer(id));
    }
}

fn check_unfinished_frames(server: &Server) -> Result<()> {
    if server.services.clients.unfinished_bytes() > UNFINISHED_FRAME_BYTES {
        let message = "the server holds too many half-sent frames";
        return Err(Error::new(Code::BadRequest, message).next("try again, with smaller frames"));
    }
    Ok(())
}

/// An error here ends the connection.
fn take_frame(
    server: &mut Server,
    upgrade: &mut Option<Upgrade>,
    id: ConnectionId,
    frame: &Frame,
) -> Result<()> {
    let greeted = server.services.clients.get(id).is_some_and(|connection| connection.greeted);
    match frame.kind {
        Kind::Hello if !greeted => greet(server, id, &frame.json()?)?,
        Kind::Request if greeted => answer_failure(server, id, |server, caller| {
            let message = frame.value()?;
            caller.id = Heading::id_in(&message);
            caller.op = frame::read::<Heading>(&message)?.op;
            let request = Request::read(&caller.op, &message)?;
            dispatch::operate(server, upgrade, caller, request)
        }),
        Kind::Attach if greeted => answer_failure(server, id, |server, caller| {
            caller.op = "attach".into();
            attach::attach(server, caller, frame.json()?)
        }),
        Kind::Resize if greeted => attach::resize(server, id),
        Kind::Close if greeted => attach::detach(server, id, Close::default()),
        Kind::Ping => server.services.clients.send(id, Kind::Pong, &frame.payload),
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

/// Does the work of one request, and tells its caller of an error or a panic. The work fills in the
/// caller as it learns of it.
fn answer_failure(
    server: &mut Server,
    connection: ConnectionId,
    work: impl FnOnce(&mut Server, &mut Caller) -> Result<()>,
) {
    let mut caller = Caller { connection, id: Value::Null, op: String::new() };
    let outcome = guard::contain(|| work(server, &mut caller));
    if let Err(error) = outcome.unwrap_or_else(|| Err(guard::failure(&server.services.paths))) {
        server.services.clients.answer(&caller, Err(error));
    }
}

fn greet(server: &mut Server, id: ConnectionId, hello: &ClientHello) -> Result<()> {
    if !same_major(&hello.proto_version) {
        let theirs = text::cut(&hello.proto_version, 20);
        let message =
            format!("the server speaks protocol {PROTO_VERSION}, and the client '{theirs}'");
        return Err(
            Error::new(Code::VersionMismatch, message).next(format!("use harness {VERSION}"))
        );
    }
    let clients = &mut server.services.clients;
    if let Some(connection) = clients.get_mut(id) {
        connection.greeted = true;
        connection.subscribed = hello.wants_events();
    }
    let answer = ServerHello::new(server.durable.notices.clone());
    clients.send(id, Kind::Hello, &frame::to_json(&answer));
    Ok(())
}

fn close(server: &mut Server, id: ConnectionId) {
    let Some(connection) = server.services.clients.remove(id) else { return };
    server.jobs.forget(id);
    attach::detach(server, id, Close::default());
    for harness in connection.harnesses {
        server.harnesses.work_on(harness, &mut server.services, |it, _| it.console.forget(id));
    }
}
