//! A descriptor in the loop, with a queue for what it will not take yet.
//!
//! Events come on edges, so `readable` is cleared only by EAGAIN: a short read proves nothing.

use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use serde::{Deserialize, Serialize};

use super::table::Id;
use crate::config::bytes::Bytes;
use crate::sys::fd::Fd;

/// Which of its owner's descriptors an event is for. A harness's viewers share one.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Main,
    Viewers,
    Log,
}

pub fn token(owner: Id, slot: Slot) -> Token {
    Token(owner << 2 | slot as usize)
}

pub fn owner(token: Token) -> (Id, Slot) {
    (token.0 >> 2, [Slot::Main, Slot::Viewers, Slot::Log][(token.0 & 3).min(2)])
}

pub enum Read {
    Bytes(usize),
    Nothing,
    Closed,
}

#[derive(Serialize, Deserialize)]
pub struct Channel {
    pub fd: Fd,
    token: usize,
    queue: Bytes,
    /// How much of the queue has been written.
    sent: usize,
    /// All bytes ever written, by which progress shows.
    pub written: u64,
    #[serde(skip)]
    pub readable: bool,
    #[serde(skip)]
    blocked: bool,
    #[serde(skip)]
    wants_writable: bool,
    /// Why writing has failed for good.
    #[serde(skip)]
    pub failure: Option<io::Error>,
}

impl Channel {
    pub fn new(fd: Fd, token: Token) -> Self {
        let (token, queue) = (token.0, Bytes::default());
        let (readable, blocked, wants_writable) = (true, false, false);
        Self {
            fd,
            token,
            queue,
            sent: 0,
            written: 0,
            readable,
            blocked,
            wants_writable,
            failure: None,
        }
    }

    pub fn register(&mut self, registry: &Registry) -> io::Result<()> {
        self.readable = true;
        registry.register(
            &mut SourceFd(&self.fd.as_raw_fd()),
            Token(self.token),
            Interest::READABLE,
        )
    }

    /// Closing is not enough while a client has the same tty open.
    pub fn deregister(&self, registry: &Registry) {
        _ = registry.deregister(&mut SourceFd(&self.fd.as_raw_fd()));
    }

    pub fn notice(&mut self, event: &mio::event::Event) {
        let ended = event.is_error() || event.is_read_closed() || event.is_write_closed();
        self.readable |= event.is_readable() || ended;
        self.blocked &= !(event.is_writable() || ended);
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> Read {
        if !self.readable {
            return Read::Nothing;
        }
        let result = self.fd.read(buffer);
        self.account(result)
    }

    /// Notes what a read of this descriptor gave.
    pub fn account(&mut self, result: io::Result<usize>) -> Read {
        self.readable = matches!(result, Ok(1..));
        match result {
            Ok(count @ 1..) => Read::Bytes(count),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Read::Nothing,
            _ => Read::Closed,
        }
    }

    pub fn queued(&self) -> usize {
        self.queue.0.len() - self.sent
    }

    /// To be appended to, and then flushed.
    pub fn queue(&mut self) -> &mut Vec<u8> {
        if self.sent > self.queued() {
            self.queue.0.drain(..std::mem::take(&mut self.sent));
        }
        &mut self.queue.0
    }

    /// Writes at once if nothing is waiting, and queues the rest.
    pub fn send(&mut self, registry: &Registry, bytes: &[u8]) {
        let taken = if self.queued() == 0 { self.write(bytes) } else { 0 };
        if taken < bytes.len() {
            self.queue().extend_from_slice(&bytes[taken..]);
            self.flush(registry);
        }
    }

    pub fn flush(&mut self, registry: &Registry) {
        if self.queued() > 0 {
            let queue = std::mem::take(&mut self.queue.0);
            self.sent += self.write(&queue[self.sent..]);
            if self.sent < queue.len() {
                self.queue.0 = queue;
            } else {
                self.sent = 0;
            }
        }
        if self.wants_writable != (self.queued() > 0) {
            self.wants_writable = !self.wants_writable;
            let both = Interest::READABLE | Interest::WRITABLE;
            let interest = if self.wants_writable { both } else { Interest::READABLE };
            _ = registry.reregister(
                &mut SourceFd(&self.fd.as_raw_fd()),
                Token(self.token),
                interest,
            );
        }
    }

    pub fn discard(&mut self) {
        (self.queue, self.sent, self.blocked) = (Bytes::default(), 0, false);
    }

    /// Returns how much is dealt with. After a failure that is everything.
    fn write(&mut self, bytes: &[u8]) -> usize {
        let mut taken = 0;
        while taken < bytes.len() && !self.blocked && self.failure.is_none() {
            match self.fd.write(&bytes[taken..]) {
                Ok(count @ 1..) => taken += count,
                Err(error) if error.kind() != ErrorKind::WouldBlock => self.failure = Some(error),
                _ => self.blocked = true,
            }
        }
        self.written += taken as u64;
        if self.failure.is_some() { bytes.len() } else { taken }
    }
}
