//! One client's connection, and the frames that come on it.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;

use super::current::Current;
use super::outbox::{Outbox, Piece};
use crate::error::Result;
use crate::protocol::frame::{self, Decoder, Frame};
use crate::server::reactor::{Channel, ConnectionId, HarnessId, Port, Reactor, Read};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::sys::socket;

/// How much of the outbox goes to the channel in a turn.
const FLUSHED_BYTES: usize = 256 * 1024;

pub struct Connection {
    pub channel: Channel,
    pub pid: i32,
    pub greeted: bool,
    pub subscribed: bool,
    /// It is that of the stand-in with this pid.
    pub stand_in: Option<i32>,
    /// Those that it reads, waits on or types into. They are woken when it drains, and told when
    /// it closes.
    pub harnesses: BTreeSet<HarnessId>,
    /// The descriptor that came last, for the frame that it came with.
    pub passed: Option<OwnedFd>,
    /// For the program that the next request starts.
    pub stdin: Option<OwnedFd>,
    pub current: Option<Current>,
    /// It is not heard until a harness has written the text that it is owed.
    pub is_paused: bool,
    /// What is to be sent after all that the channel has.
    outbox: Outbox,
    decoder: Decoder,
    closing: bool,
    /// It waits for its client, perhaps in the middle of a frame, so no other loop could go on.
    pub is_cut: bool,
}

impl Connection {
    pub fn new(channel: Channel, pid: i32) -> Self {
        Self {
            channel,
            pid,
            greeted: false,
            subscribed: false,
            stand_in: None,
            harnesses: BTreeSet::new(),
            passed: None,
            stdin: None,
            current: None,
            is_paused: false,
            outbox: Outbox::default(),
            decoder: Decoder::default(),
            closing: false,
            is_cut: false,
        }
    }

    /// It is no longer heard, and closes once its queue is empty.
    pub fn is_closing(&self) -> bool {
        self.closing
    }

    pub fn stop_listening(&mut self) {
        self.closing = true;
        self.subscribed = false;
        self.current = None;
        self.decoder = Decoder::default();
    }

    pub fn unfinished_bytes(&self) -> usize {
        self.decoder.held()
    }

    /// What it has not taken yet.
    pub fn backlog(&self) -> usize {
        self.channel.queued() + self.outbox.bytes()
    }

    pub fn send(&mut self, bytes: Vec<u8>) {
        if self.outbox.bytes() == 0 {
            self.channel.send(&bytes);
        } else {
            self.outbox.push(bytes.into());
        }
    }

    /// For the turns to come.
    pub fn send_later(&mut self, piece: Piece) {
        self.outbox.push(piece);
    }

    /// Returns whether it would take more at once.
    pub fn flush(&mut self) -> bool {
        self.channel.flush();
        if self.channel.queued() == 0 {
            self.outbox.take(FLUSHED_BYTES, self.channel.queue());
            self.channel.flush();
        }
        self.channel.queued() == 0 && self.outbox.bytes() > 0
    }

    /// Reads once if no whole frame is at hand.
    pub fn next_frame(&mut self, buffer: &mut [u8]) -> Result<Option<Frame>> {
        if let Some(frame) = self.decoder.pop()? {
            return Ok(Some(frame));
        }
        match self.channel.read_with(|fd| socket::receive(fd, buffer, &mut self.passed)) {
            Read::Bytes(count) => self.decoder.push(&buffer[..count]),
            Read::Closed => self.stop_listening(),
            Read::Nothing => {}
        }
        self.decoder.pop()
    }

    pub fn save(&self, id: ConnectionId, kept: &mut Kept) -> snapshot::Connection {
        let channel = self.channel.save_with(self.outbox.unsent(), kept);
        let current =
            self.current.as_ref().map(|it| frame::encode(it.frame.kind, &it.frame.payload));
        let unread = kept.bulk(&[&current.unwrap_or_default(), self.decoder.unread()]);
        snapshot::Connection {
            id: id.0,
            channel,
            pid: self.pid,
            subscribed: self.subscribed,
            stand_in: self.stand_in,
            harnesses: self.harnesses.iter().map(|id| id.0).collect(),
            passed: self.passed.as_ref().map(|fd| kept.add(fd)),
            stdin: self.stdin.as_ref().map(|fd| kept.add(fd)),
            unread,
            greeted: self.greeted,
            closing: self.closing,
        }
    }

    pub fn save_for_keeper(&self, kept: &mut Kept) -> snapshot::KeptConnection {
        let channel = self.channel.save_without_queue(kept);
        snapshot::KeptConnection {
            channel,
            pid: self.pid,
            is_cut: self.is_cut,
            stand_in: self.stand_in,
        }
    }

    pub fn restore(
        saved: snapshot::Connection,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let port = Port::Connection(ConnectionId(saved.id));
        let is_cut = !saved.channel.queue.is_empty();
        let mut decoder = Decoder::default();
        decoder.push(&inherited.bytes(saved.unread)?);
        Ok(Self {
            channel: reactor.restore(saved.channel, port, inherited)?,
            pid: saved.pid,
            greeted: saved.greeted,
            subscribed: saved.subscribed,
            stand_in: saved.stand_in,
            harnesses: saved.harnesses.into_iter().map(HarnessId).collect(),
            passed: saved.passed.map(|fd| inherited.take(fd)).transpose()?,
            stdin: saved.stdin.map(|fd| inherited.take(fd)).transpose()?,
            current: None,
            is_paused: false,
            outbox: Outbox::default(),
            decoder,
            closing: saved.closing,
            is_cut,
        })
    }
}
