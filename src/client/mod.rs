//! Reaching or starting the server, making requests, and lending it the terminal.

mod lend;
mod start;

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

pub use lend::{Departure, Terminal, ended_by};
use serde_json::Value;
pub use start::own_binary;

use crate::config::paths::Paths;
use crate::config::socket;
use crate::error::{Code, Error, Result};
use crate::json::object;
use crate::limits::FRAME_BYTES;
use crate::protocol::frame::{self, Decoder, Frame, Kind};
use crate::protocol::{Close, Info, PROTO_VERSION, ServerHello, VERSION, same_major};
use crate::sys::fd;

const HELLO_PATIENCE_MS: u32 = 15_000;

pub struct Client {
    stream: UnixStream,
    decoder: Decoder,
    last_id: u64,
    pub hello: ServerHello,
    /// This client started the server.
    pub started_server: bool,
}

/// What a connection is for besides requests.
#[derive(Clone, Copy, PartialEq)]
pub enum Wants {
    Control,
    Events,
}

pub fn not_running(paths: &Paths) -> Error {
    Error::new(
        Code::DaemonUnreachable,
        format!("no server is running on {}", paths.socket.display()),
    )
    .next("start one with `harness run PROGRAM`, `harness up` or `harness daemon`")
}

fn server_silent() -> Error {
    Error::new(Code::DaemonUnreachable, "the server does not answer")
        .next("if `harness daemon` is suspended, resume it with `kill -CONT`")
}

pub fn server_lost() -> Error {
    Error::new(Code::DaemonUnreachable, "the server has gone, and its programs with it")
        .next("the next `harness run` or `harness up` starts a new one")
}

impl Client {
    /// `None` if no server is running.
    pub fn connect(paths: &Paths, wants: Wants) -> Result<Option<Self>> {
        // A server that is leaving closes without a hello, and the next try finds it gone.
        for _ in 0..10 {
            let Some(stream) = socket::connect(paths)? else { break };
            if let Some(client) = Self::greet(stream, wants)? {
                return Ok(Some(client));
            }
        }
        Ok(None)
    }

    /// `None` if the server closes without a word.
    fn greet(stream: UnixStream, wants: Wants) -> Result<Option<Self>> {
        let (decoder, hello) = Default::default();
        let mut client = Self { stream, decoder, last_id: 0, hello, started_server: false };
        let wants: &[&str] =
            if wants == Wants::Events { &["control", "events"] } else { &["control"] };
        let hello =
            object! { "proto_version": PROTO_VERSION, "client_version": VERSION, "wants": wants };
        // A server that turns us away may have said why, and closed, before this is sent.
        _ = client.send_frame(Kind::Hello, &frame::to_json(&hello));
        if !fd::wait_readable(&[client.as_fd()], Some(HELLO_PATIENCE_MS))[0] {
            return Err(server_silent());
        }
        let Ok(answer) = client.receive() else { return Ok(None) };
        client.hello = refuse_errors(answer)?.json()?;
        if !same_major(&client.hello.proto_version) {
            let message = format!(
                "the server speaks protocol {}, and this client {PROTO_VERSION}",
                client.hello.proto_version
            );
            return Err(Error::new(Code::VersionMismatch, message)
                .next(format!("use harness {}", client.hello.daemon_version)));
        }
        Ok(Some(client))
    }

    fn send_frame(&mut self, kind: Kind, payload: &[u8]) -> Result<()> {
        if payload.len() >= FRAME_BYTES {
            let message = format!("the request is larger than the limit of {FRAME_BYTES} bytes");
            return Err(Error::new(Code::BadRequest, message).next("send less at once"));
        }
        self.stream.write_all(&frame::encode(kind, payload)).map_err(|_| server_lost())
    }

    /// Sends a request without waiting for its answer. Returns its id.
    pub fn request(&mut self, op: &str, mut fields: Value) -> Result<u64> {
        self.last_id += 1;
        (fields["id"], fields["op"]) = (self.last_id.into(), op.into());
        self.send_frame(Kind::Request, &frame::to_json(&fields)).map(|()| self.last_id)
    }

    /// Waits for the next frame.
    pub fn receive(&mut self) -> Result<Frame> {
        loop {
            match self.decoder.pop()? {
                Some(frame) => return Ok(frame),
                None => self.read()?,
            }
        }
    }

    /// The next frame, if one can be had without waiting.
    pub fn try_receive(&mut self) -> Result<Option<Frame>> {
        loop {
            match self.decoder.pop()? {
                None if fd::wait_readable(&[self.as_fd()], Some(0))[0] => self.read()?,
                frame => return Ok(frame),
            }
        }
    }

    fn read(&mut self) -> Result<()> {
        let mut buffer = [0; 16 * 1024];
        match self.stream.read(&mut buffer) {
            Ok(count @ 1..) => self.decoder.push(&buffer[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            _ => return Err(server_lost()),
        }
        Ok(())
    }

    /// Makes a request while no other is waiting, and returns the answer's data. Events before it
    /// are passed over.
    pub fn call(&mut self, op: &str, fields: Value) -> Result<Value> {
        self.request(op, fields)?;
        loop {
            let frame = refuse_errors(self.receive()?)?;
            if frame.kind == Kind::Response {
                return Ok(frame.value()?.get_mut("data").map(Value::take).unwrap_or_default());
            }
        }
    }

    pub fn list(&mut self) -> Result<Vec<Info>> {
        frame::read(&self.call("list", object! {})?)
    }

    /// Makes many requests at once, so that their waits overlap. The outcomes are in their order.
    pub fn call_all(&mut self, op: &str, requests: Vec<Value>) -> Result<Vec<Result<Value>>> {
        let (first, count) = (self.last_id + 1, requests.len());
        let mut frames = Vec::new();
        for fields in requests {
            self.request(op, fields)?;
            // The server stops listening to a client that does not read.
            while let Some(frame) = self.try_receive()? {
                frames.push(frame);
            }
        }
        while frames.len() < count {
            frames.push(self.receive()?);
        }
        let mut outcomes = vec![Err(server_lost()); count];
        for frame in frames {
            let mut message = frame.value()?;
            let place = message["id"]
                .as_u64()
                .and_then(|id| outcomes.get_mut(id.checked_sub(first)? as usize));
            if let Some(outcome) = place {
                *outcome = refuse_errors(frame).map(|_| message["data"].take());
            }
        }
        Ok(outcomes)
    }

    /// Hands each piece of a stream of output to `take`, until the stream closes.
    pub fn read_stream(&mut self, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<Close> {
        loop {
            let frame = refuse_errors(self.receive()?)?;
            match frame.kind {
                Kind::Output => take(&frame.payload)?,
                Kind::Close => return frame.json(),
                _ => {}
            }
        }
    }

    pub fn wait_until_closed(&mut self) {
        _ = io::copy(&mut self.stream, &mut io::sink());
    }
}

impl AsFd for Client {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}

/// An error frame becomes the error that it holds.
pub fn refuse_errors(frame: Frame) -> Result<Frame> {
    if frame.kind == Kind::Error { Err(frame.json()?) } else { Ok(frame) }
}
