//! One client's connection: its frames, its hello, and its end.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::channel::{Channel, Read, Slot, token};
use super::table::Id;
use super::{Server, listener};
use crate::error::{Code, Error, Result};
use crate::json::object;
use crate::limits::{CONNECTIONS, UNFINISHED_FRAME_BYTES};
use crate::protocol::frame::{self, Decoder, Frame, Kind};
use crate::protocol::{ClientHello, PROTO_VERSION, VERSION, same_major};
use crate::sys::fd::Fd;
use crate::sys::socket;

/// A client that has left this much unread is not heard until it reads.
const UNREAD_BYTES: usize = 256 * 1024;
const FRAMES_A_TURN: usize = 8;

const CAPABILITIES: [&str; 7] =
    ["control", "events", "attach", "scratch", "projects", "scripts", "upgrade"];

#[derive(Serialize, Deserialize)]
pub struct Connection {
    pub id: Id,
    pub channel: Channel,
    pub pid: i32,
    pub subscribed: bool,
    /// Those that it views, reads or waits on.
    pub harnesses: Vec<Id>,
    /// The descriptor that came last, for the attach frame that it came with.
    pub passed: Option<Fd>,
    decoder: Decoder,
    greeted: bool,
    /// It closes once its queue is empty.
    closing: bool,
}

impl Connection {
    pub fn stop_listening(&mut self) {
        (self.closing, self.subscribed, self.decoder) = (true, false, Decoder::default());
    }

    /// Reads once if no whole frame is at hand.
    fn next_frame(&mut self, buffer: &mut [u8]) -> Result<Option<Frame>> {
        if let Some(frame) = self.decoder.pop()? {
            return Ok(Some(frame));
        }
        if self.channel.readable {
            let received = socket::receive(&self.channel.fd, buffer, &mut self.passed);
            match self.channel.account(received) {
                Read::Bytes(count) => self.decoder.push(&buffer[..count]),
                Read::Closed => self.stop_listening(),
                Read::Nothing => {}
            }
        }
        self.decoder.pop()
    }
}

impl Server {
    pub(super) fn accept(&mut self) {
        let Some((fd, pid)) = self.core.listener.accept(&mut self.hub) else { return };
        self.core.had_client = true;
        if self.hub.connections.len() >= CONNECTIONS {
            return listener::refuse(
                &fd,
                &format!("the server has its limit of {CONNECTIONS} connections"),
            );
        }
        let id = self.new_id();
        let mut channel = Channel::new(fd, token(id, Slot::Main));
        if channel.register(self.hub.registry()).is_ok() {
            let (harnesses, passed, decoder) = Default::default();
            let (subscribed, greeted, closing) = (false, false, false);
            let connection = Connection {
                id,
                channel,
                pid,
                subscribed,
                harnesses,
                passed,
                decoder,
                greeted,
                closing,
            };
            self.hub.connections.insert(id, connection);
            self.hub.wake(id);
        }
    }

    pub(super) fn serve(&mut self, id: Id, buffer: &mut [u8]) {
        let Some(connection) = self.hub.connections.get_mut(id) else { return };
        let before = connection.channel.queued();
        connection.channel.flush(self.hub.poll.registry());
        if connection.channel.queued() < before {
            connection.harnesses.clone().into_iter().for_each(|harness| self.hub.wake(harness));
        }
        for _ in 0..FRAMES_A_TURN {
            let Some(connection) = self.hub.connections.get_mut(id) else { return };
            if connection.closing && connection.channel.queued() == 0 {
                return self.close_connection(id);
            }
            if connection.closing || connection.channel.queued() > UNREAD_BYTES {
                return;
            }
            let outcome = match connection.next_frame(buffer) {
                Ok(Some(frame)) => self.take_frame(id, &frame),
                Ok(None) if connection.closing => Ok(()),
                Ok(None) if connection.channel.readable => self.check_unfinished_frames(),
                Ok(None) => return,
                Err(error) => Err(error),
            };
            outcome.unwrap_or_else(|error| self.hub.dismiss(id, &error));
        }
        self.hub.wake(id);
    }

    fn check_unfinished_frames(&self) -> Result<()> {
        let held: usize =
            self.hub.connections.iter().map(|connection| connection.decoder.held()).sum();
        if held > UNFINISHED_FRAME_BYTES {
            let message = "the server holds too many half-sent frames";
            return Err(
                Error::new(Code::BadRequest, message).next("try again, with smaller frames")
            );
        }
        Ok(())
    }

    /// An error here ends the connection.
    fn take_frame(&mut self, id: Id, frame: &Frame) -> Result<()> {
        let greeted = self.hub.connections.get(id).is_some_and(|connection| connection.greeted);
        match frame.kind {
            Kind::Hello if !greeted => self.greet(id, &frame.json()?)?,
            Kind::Request | Kind::Attach | Kind::Resize | Kind::Close if greeted => {
                self.take_request(id, frame)
            }
            Kind::Ping => self.hub.send(id, Kind::Pong, &frame.payload),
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

    fn greet(&mut self, id: Id, hello: &ClientHello) -> Result<()> {
        if !same_major(&hello.proto_version) {
            let theirs = crate::text::cut(&hello.proto_version, 20);
            let message =
                format!("the server speaks protocol {PROTO_VERSION}, and the client '{theirs}'");
            return Err(
                Error::new(Code::VersionMismatch, message).next(format!("use harness {VERSION}"))
            );
        }
        if let Some(connection) = self.hub.connections.get_mut(id) {
            connection.greeted = true;
            connection.subscribed = hello.wants.iter().any(|want| want == "events");
        }
        let answer: Value = object! {
            "proto_version": PROTO_VERSION,
            "daemon_version": VERSION,
            "capabilities": CAPABILITIES,
            "notices": self.core.notices,
        };
        self.hub.send(id, Kind::Hello, &frame::to_json(&answer));
        Ok(())
    }

    fn close_connection(&mut self, id: Id) {
        let Some(connection) = self.hub.connections.remove(id) else { return };
        connection.channel.deregister(self.hub.registry());
        self.core.jobs.retain(|job| job.asker.connection != id);
        for &harness in &connection.harnesses {
            self.with_harness(harness, |harness, hub| harness.console.forget(id, hub));
        }
    }
}
