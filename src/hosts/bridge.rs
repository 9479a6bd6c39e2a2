//! `daemon stdio`: the protocol on stdin and stdout, whether or not a server runs.
//!
//! It outlives servers. Each time that another begins to answer, or what is stored does, the client
//! gets a new hello, and knows that its open requests are void.

use std::io::{ErrorKind, stdin};
use std::os::fd::AsFd;

use serde_json::{Value, json};

use crate::client::{self, Client, Wants};
use crate::cmdline::{Context, output};
use crate::error::{Error, Result};
use crate::protocol::frame::{self, Decoder, Frame, Kind};
use crate::protocol::request::{Heading, List, Remove, Rename, Restart, Start};
use crate::protocol::{ClientHello, Operation, Reply, ServerHello, payload};
use crate::sys::{clock, fd};

/// Nothing tells of a new server, so its socket is tried this often.
const LOOK_MS: u64 = 250;
/// Requests get their turn between this many frames.
const FRAMES_PER_TURN: usize = 256;

struct Bridge<'a> {
    context: &'a Context,
    /// `None` until the client's hello.
    wants: Option<Wants>,
    /// `None` while there is no server, and nothing is stored.
    client: Option<Client>,
    looks_at: u64,
}

/// Returns when stdin ends.
pub fn serve(context: &Context) -> Result<()> {
    let mut bridge = Bridge { context, wants: None, client: None, looks_at: 0 };
    let (input, mut decoder, mut buffer) = (stdin(), Decoder::default(), [0; 16 * 1024]);
    loop {
        let timeout = if bridge.pass_on()? { Some(0) } else { bridge.until_next_look() };
        let watched = [input.as_fd()].into_iter().chain(bridge.client.as_ref().map(AsFd::as_fd));
        if fd::wait_readable(&watched.collect::<Vec<_>>(), timeout)[0] {
            match fd::read(&input, &mut buffer) {
                Ok(count @ 1..) => decoder.push(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => return Ok(()),
            }
        }
        while let Some(frame) = decoder.pop()? {
            bridge.take(frame)?;
            // The server stops listening to a client that does not read.
            bridge.pass_on()?;
        }
        if bridge.until_next_look() == Some(0) {
            bridge.looks_at = clock::monotonic_ms() + LOOK_MS;
            if let Some(server) = bridge.connect()? {
                bridge.change_to(Some(server))?;
            }
        }
    }
}

fn send(kind: Kind, payload: &[u8]) -> Result<()> {
    output::print(frame::encode(kind, payload))
}

impl Bridge<'_> {
    fn has_server(&self) -> bool {
        self.client.as_ref().is_some_and(|client| !client.is_stored)
    }

    fn until_next_look(&self) -> Option<u32> {
        let left = || self.looks_at.saturating_sub(clock::monotonic_ms()) as u32;
        (self.wants.is_some() && !self.has_server()).then(left)
    }

    fn connect(&self) -> Result<Option<Client>> {
        Client::connect(&self.context.paths, self.wants.unwrap_or(Wants::Control))
    }

    /// To a server, or else to what is stored.
    fn change_to(&mut self, server: Option<Client>) -> Result<()> {
        let hello = match &server {
            Some(server) => frame::to_json(&server.hello),
            None => frame::to_json(&ServerHello::of_no_server()),
        };
        self.client = match server {
            Some(server) => Some(server),
            None => client::connect_to_stored(&self.context.paths)?,
        };
        send(Kind::Hello, &hello)
    }

    /// Passes on what the server has sent. Returns whether there may be more.
    fn pass_on(&mut self) -> Result<bool> {
        for _ in 0..FRAMES_PER_TURN {
            match self.client.as_mut().map_or(Ok(None), Client::try_receive) {
                Ok(Some(frame)) => send(frame.kind, &frame.payload)?,
                Ok(None) => return Ok(false),
                Err(_) => self.change_to(self.connect()?)?,
            }
        }
        Ok(true)
    }

    fn take(&mut self, frame: Frame) -> Result<()> {
        match (frame.kind, self.wants) {
            (Kind::Hello, None) => {
                let has_events = frame.json::<ClientHello>()?.wants_events();
                self.wants = Some(if has_events { Wants::Events } else { Wants::Control });
                self.change_to(self.connect()?)
            }
            (Kind::Ping, _) => send(Kind::Pong, &frame.payload),
            (Kind::Request, Some(wants)) => self.request(frame.value()?, wants),
            (kind, _) => {
                let message = format!("a frame of type {} is out of place", kind as u8);
                Err(Error::usage(message).next("send one hello, and then requests"))
            }
        }
    }

    fn request(&mut self, mut message: Value, wants: Wants) -> Result<()> {
        let id = Heading::id_in(&message);
        let op = message["op"].as_str().unwrap_or_default().to_owned();
        let Context { paths, autostart, .. } = self.context;
        let starts = [Start::OP, Restart::OP].contains(&op.as_str());
        let changes = starts || [Remove::OP, Rename::OP].contains(&op.as_str());
        // As in the picker, a change to what is stored takes a server.
        if changes && *autostart && self.client.as_ref().is_some_and(|client| client.is_stored) {
            match client::connect_or_start(paths, wants) {
                Ok(server) => self.change_to(Some(server))?,
                Err(error) => return send(Kind::Error, &payload::refusal(&id, &error)),
            }
        }
        // A program gets this machine's variables, and the client's stay at home.
        if starts && message["from"]["env"].is_null() {
            message["from"] = json!(client::surroundings());
        }
        match &mut self.client {
            Some(client) => {
                // If the server has gone, the next read finds that out.
                _ = client.send_frame(Kind::Request, &frame::to_json(&message));
                Ok(())
            }
            None if op == List::OP => {
                send(Kind::Response, &payload::response(&id, &op, &Reply::Listed(Vec::new())))
            }
            None => send(Kind::Error, &payload::refusal(&id, &client::not_running(paths))),
        }
    }
}
