//! One client's connection, and the frames that come on it.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;

use crate::config::bytes::Bytes;
use crate::error::Result;
use crate::protocol::frame::{Decoder, Frame};
use crate::server::reactor::{Channel, ConnectionId, HarnessId, Port, Reactor, Read};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::sys::socket;

pub struct Connection {
    pub channel: Channel,
    pub pid: i32,
    pub greeted: bool,
    pub subscribed: bool,
    /// Those that it reads, waits on or types into. They are woken when it drains, and told when
    /// it closes.
    pub harnesses: BTreeSet<HarnessId>,
    /// The descriptor that came last, for the attach frame that it came with.
    pub passed: Option<OwnedFd>,
    decoder: Decoder,
    closing: bool,
}

impl Connection {
    pub fn new(channel: Channel, pid: i32) -> Self {
        Self {
            channel,
            pid,
            greeted: false,
            subscribed: false,
            harnesses: BTreeSet::new(),
            passed: None,
            decoder: Decoder::default(),
            closing: false,
        }
    }

    /// It is no longer heard, and closes once its queue is empty.
    pub fn is_closing(&self) -> bool {
        self.closing
    }

    pub fn stop_listening(&mut self) {
        self.closing = true;
        self.subscribed = false;
        self.decoder = Decoder::default();
    }

    pub fn unfinished_bytes(&self) -> usize {
        self.decoder.held()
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
        snapshot::Connection {
            id: id.0,
            channel: self.channel.save(kept),
            pid: self.pid,
            subscribed: self.subscribed,
            harnesses: self.harnesses.iter().map(|id| id.0).collect(),
            passed: self.passed.as_ref().map(|fd| kept.add(fd)),
            unread: Bytes(self.decoder.unread().into()),
            greeted: self.greeted,
            closing: self.closing,
        }
    }

    pub fn restore(
        saved: snapshot::Connection,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let port = Port::Connection(ConnectionId(saved.id));
        let mut decoder = Decoder::default();
        decoder.push(&saved.unread.0);
        Ok(Self {
            channel: reactor.restore(saved.channel, port, inherited)?,
            pid: saved.pid,
            greeted: saved.greeted,
            subscribed: saved.subscribed,
            harnesses: saved.harnesses.into_iter().map(HarnessId).collect(),
            passed: saved.passed.map(|fd| inherited.take(fd)).transpose()?,
            decoder,
            closing: saved.closing,
        })
    }
}
