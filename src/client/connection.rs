//! A connection to the server: the hello, requests and their replies, and streams of output.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use super::response::{self, Answer, Response};
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::config::paths::Paths;
use crate::config::{log_file, socket};
use crate::error::{Code, Error, Result};
use crate::limits::FRAME_BYTES;
use crate::protocol::frame::{self, Decoder, Frame, Kind};
use crate::protocol::reply::Started;
use crate::protocol::request::{List, Logs, ScratchRun};
use crate::protocol::{
    Attach, ClientHello, Close, Info, Operation, PROTO_VERSION, ServerHello, loop_died, payload,
    same_major,
};
use crate::sys::tty::RawTty;
use crate::sys::{self, fd};

const HELLO_PATIENCE_MS: u32 = 15_000;

pub struct Client {
    stream: UnixStream,
    paths: Paths,
    decoder: Decoder,
    last_id: u64,
    pub hello: ServerHello,
    /// This client started the server.
    pub started_server: bool,
    /// There is no server, and the answers come from what is stored.
    pub is_stored: bool,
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

pub(super) fn server_silent() -> Error {
    Error::new(Code::DaemonUnreachable, "the server does not answer")
        .next("if `harness daemon` is suspended, resume it with `kill -CONT`")
}

pub fn too_old_for(what: &str) -> Error {
    Error::new(Code::UnknownOp, format!("the server is too old for {what}"))
        .next("run `harness daemon upgrade`, which ends no program")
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
            if let Some(client) = Self::greet(stream, paths, wants)? {
                return Ok(Some(client));
            }
        }
        Ok(None)
    }

    /// `None` if the server closes without a word.
    pub(super) fn greet(stream: UnixStream, paths: &Paths, wants: Wants) -> Result<Option<Self>> {
        let mut client = Self {
            stream,
            paths: paths.clone(),
            decoder: Decoder::default(),
            last_id: 0,
            hello: ServerHello::default(),
            started_server: false,
            is_stored: false,
        };
        let hello = ClientHello::new(wants == Wants::Events);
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

    pub fn send_frame(&mut self, kind: Kind, payload: &[u8]) -> Result<()> {
        self.stream.write_all(&encode(kind, payload)?).map_err(|_| self.why_closed())
    }

    /// If the same server still answers, it was only its loop that died.
    fn why_closed(&self) -> Error {
        if self.same_server().is_some() { loop_died() } else { server_lost() }
    }

    /// A new connection, if the server still has the keeper that this one was made to.
    fn same_server(&self) -> Option<Self> {
        let pid = self.hello.pid?;
        Self::connect(&self.paths, Wants::Control).ok()?.filter(|it| it.hello.pid == Some(pid))
    }

    /// Passes the tty to the server.
    pub(super) fn send_attach(&mut self, options: &Attach, tty: &RawTty) -> Result<()> {
        self.send_with(Kind::Attach, &frame::to_json(options), &tty.fd)
    }

    fn send_with(&mut self, kind: Kind, payload: &[u8], passed: &impl AsRawFd) -> Result<()> {
        let bytes = encode(kind, payload)?;
        let sent = sys::socket::send_with_fd(&self.stream, &bytes, passed);
        sent.and_then(|sent| self.stream.write_all(&bytes[sent..])).map_err(|_| self.why_closed())
    }

    /// An older server would pass over the fields that it does not know.
    pub fn check_can_run(&self, definitions: &[Definition]) -> Result<()> {
        if !self.hello.has_serial() && definitions.iter().any(|it| it.serial.is_some()) {
            return Err(too_old_for("serial lines"));
        }
        if !self.hello.has_dependencies() && definitions.iter().any(Definition::needs_dependencies)
        {
            return Err(too_old_for("env, depends_on and ready"));
        }
        Ok(())
    }

    /// Starts a scratchpad. Its log is opened here, where the path means what the user meant.
    pub fn start(&mut self, mut request: ScratchRun) -> Result<Answer<Started>> {
        self.check_can_run(std::slice::from_ref(&request.definition))?;
        if request.keep && !self.hello.has_keep() {
            return Err(too_old_for("kept sessions"));
        }
        let Some(path) = &request.log else { return self.call_with_json(&request) };
        let (log, path) = log_file::open_as_caller(path.path())?;
        request.log = Some(Bytes::of(path));
        request.log_passed = true;
        self.call_passing(&request, &log)
    }

    /// Makes a request that comes with a descriptor.
    pub fn call_passing<O: Operation>(
        &mut self,
        operation: &O,
        passed: &impl AsRawFd,
    ) -> Result<Answer<O::Reply>> {
        self.last_id += 1;
        self.send_with(Kind::Request, &payload::request(self.last_id, operation), passed)?;
        self.next_response()?.answer::<O>()
    }

    /// Sends a request without waiting for its answer. Returns its id.
    pub fn request<O: Operation>(&mut self, operation: &O) -> Result<u64> {
        self.last_id += 1;
        self.send_frame(Kind::Request, &payload::request(self.last_id, operation))?;
        Ok(self.last_id)
    }

    /// Waits for the next frame.
    fn receive(&mut self) -> Result<Frame> {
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
            _ => return Err(self.why_closed()),
        }
        Ok(())
    }

    /// Makes a request while no other is waiting. Events before its answer are passed over.
    pub fn call<O: Operation>(&mut self, operation: &O) -> Result<O::Reply> {
        Ok(self.call_with_json(operation)?.reply)
    }

    /// As `call`, for a reply that `--json` prints.
    pub fn call_with_json<O: Operation>(&mut self, operation: &O) -> Result<Answer<O::Reply>> {
        self.request(operation)?;
        self.next_response()?.answer::<O>()
    }

    /// Waits for the answer to any request.
    pub fn next_response(&mut self) -> Result<Response> {
        loop {
            if let Some(response) = Response::of(&self.receive()?)? {
                return Ok(response);
            }
        }
    }

    pub fn list(&mut self) -> Result<Vec<Info>> {
        self.request(&List::default())?;
        loop {
            if let Some(infos) = response::list_in(&self.receive()?)? {
                return Ok(infos);
            }
        }
    }

    /// Makes many requests at once, so that their waits overlap. The outcomes are in their order.
    pub fn call_all<O: Operation>(
        &mut self,
        operations: impl IntoIterator<Item = O>,
    ) -> Result<Vec<Result<Answer<O::Reply>>>> {
        let first_id = self.last_id + 1;
        let mut outcomes = Vec::new();
        let mut frames = Vec::new();
        for operation in operations {
            self.request(&operation)?;
            outcomes.push(Err(server_lost()));
            // The server stops listening to a client that does not read.
            while let Some(frame) = self.try_receive()? {
                frames.push(frame);
            }
        }
        while frames.len() < outcomes.len() {
            frames.push(self.receive()?);
        }
        for frame in frames {
            let Some(response) = Response::of(&frame)? else { continue };
            // A refusal of the whole connection, as when the loop has died.
            if let Response { id: None, outcome: Err(error) } = response {
                return Err(error);
            }
            let place = response.id.and_then(|id| id.checked_sub(first_id));
            if let Some(outcome) = place.and_then(|place| outcomes.get_mut(place as usize)) {
                *outcome = response.answer::<O>();
            }
        }
        Ok(outcomes)
    }

    /// Makes several requests, and returns the first answer. A refusal with the code `passed_over`
    /// counts only if all have it.
    pub fn call_any<O: Operation>(
        &mut self,
        operations: impl IntoIterator<Item = O>,
        passed_over: Code,
    ) -> Result<O::Reply> {
        let mut left = 0;
        for operation in operations {
            self.request(&operation)?;
            left += 1;
        }
        loop {
            left -= 1;
            match self.next_response()?.answer::<O>() {
                Err(error) if error.code == passed_over && left > 0 => {}
                outcome => return Ok(outcome?.reply),
            }
        }
    }

    /// The whole text of a `logs`, and how it ended. It comes as a stream, so it can outgrow a frame.
    pub fn read_logs(&mut self, logs: Logs) -> Result<(Vec<u8>, Close)> {
        self.call(&Logs { stream: true, ..logs })?;
        let mut text = Vec::new();
        let close = self.read_stream(|piece| {
            text.extend_from_slice(piece);
            Ok(())
        })?;
        Ok((text, close))
    }

    /// Waits for the next event, and returns its JSON as it came.
    pub fn next_event(&mut self) -> Result<Vec<u8>> {
        loop {
            let frame = refuse_errors(self.receive()?)?;
            if frame.kind == Kind::Event {
                return Ok(frame.payload);
            }
        }
    }

    /// Hands each piece of a stream of output to `take`, until the stream closes.
    pub fn read_stream(&mut self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<Close> {
        loop {
            let frame = refuse_errors(self.receive()?)?;
            match frame.kind {
                Kind::Output => take(&frame.payload)?,
                Kind::Close => return frame.json(),
                _ => {}
            }
        }
    }

    /// Waits for the server to end, which a death of its loop only looks like.
    pub fn wait_until_gone(mut self) {
        // A connection that fails is closed too.
        _ = io::copy(&mut self.stream, &mut io::sink());
        if let Some(next) = self.same_server() {
            next.wait_until_gone();
        }
    }
}

impl AsFd for Client {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}

fn encode(kind: Kind, payload: &[u8]) -> Result<Vec<u8>> {
    if payload.len() >= FRAME_BYTES {
        let message = format!("the request is larger than the limit of {FRAME_BYTES} bytes");
        return Err(Error::new(Code::BadRequest, message).next("send less at once"));
    }
    Ok(frame::encode(kind, payload))
}

/// An error frame becomes the error that it holds.
pub(super) fn refuse_errors(frame: Frame) -> Result<Frame> {
    if frame.kind == Kind::Error { Err(frame.json()?) } else { Ok(frame) }
}
