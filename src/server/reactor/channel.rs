//! A descriptor in the loop, with a queue for what it will not take yet.
//!
//! Events come on edges, so `readable` is cleared only once the descriptor is known to be empty.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::rc::Rc;

use mio::unix::SourceFd;
use mio::{Interest, Registry};

use super::task::Port;
use crate::server::snapshot::{self, Bulk, Kept};
use crate::sys::fd;

/// A read of a raw terminal gives at least this much, if it has as much. Linux may give no more.
const FEW_BYTES: usize = 64;

/// What an event says of a descriptor.
#[derive(Clone, Copy)]
pub struct Readiness {
    readable: bool,
    writable: bool,
    ended: bool,
}

impl Readiness {
    pub(super) fn of(event: &mio::event::Event) -> Self {
        let ended = event.is_error() || event.is_read_closed() || event.is_write_closed();
        Self { readable: event.is_readable(), writable: event.is_writable(), ended }
    }
}

pub enum Read {
    Bytes(usize),
    Nothing,
    Closed,
}

pub struct Channel {
    fd: OwnedFd,
    port: Port,
    registry: Rc<Registry>,
    queue: Vec<u8>,
    /// How much of the queue has been written.
    sent: usize,
    /// All bytes ever written, by which progress shows.
    written: u64,
    pub readable: bool,
    blocked: bool,
    /// While it is, all that is sent is queued. Whoever clears it flushes.
    pub is_paused: bool,
    /// The last event said that the other end has gone.
    ended: bool,
    /// Only while something is queued, or each read at the other end would wake the loop.
    wants_writable: bool,
    /// Why writing has failed. Until it is taken, whatever is sent is dropped.
    pub failure: Option<io::Error>,
}

impl Channel {
    pub(super) fn new(fd: OwnedFd, port: Port, registry: Rc<Registry>) -> Self {
        Self {
            fd,
            port,
            registry,
            queue: Vec::new(),
            sent: 0,
            written: 0,
            readable: true,
            blocked: false,
            is_paused: false,
            ended: false,
            wants_writable: false,
            failure: None,
        }
    }

    pub(super) fn register(&self) -> io::Result<()> {
        let mut source = SourceFd(&self.fd.as_raw_fd());
        self.registry.register(&mut source, self.port.token(), Interest::READABLE)
    }

    /// An end is found out by a read or a write. The write is tried only once: on a PTY whose slave
    /// is closed, each write that fails brings another event that says so.
    pub fn notice(&mut self, readiness: Readiness) {
        let has_just_ended = readiness.ended && !self.ended;
        self.ended = readiness.ended;
        self.readable |= readiness.readable || readiness.ended;
        self.blocked &= !(readiness.writable || has_just_ended);
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> Read {
        self.read_with(|source| fd::read(source, buffer))
    }

    /// The same, but a key or its echo is taken to be all there is, which saves a round and a read
    /// that fails. Later bytes bring a new event. An end that has been told of does not, and nor do
    /// the other lines of a terminal that gives one line at a time.
    pub fn read_terminal(&mut self, buffer: &mut [u8]) -> Read {
        let read = self.read(buffer);
        if let Read::Bytes(count @ ..FEW_BYTES) = read {
            self.readable = self.ended || buffer[count - 1] == b'\n';
        }
        read
    }

    /// Reads by a call of the caller's own, if there may be something to read.
    pub fn read_with(&mut self, read: impl FnOnce(BorrowedFd) -> io::Result<usize>) -> Read {
        if !self.readable {
            return Read::Nothing;
        }
        let result = read(self.fd.as_fd());
        self.readable = matches!(result, Ok(1..));
        match result {
            Ok(count @ 1..) => Read::Bytes(count),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Read::Nothing,
            _ => Read::Closed,
        }
    }

    pub fn queued(&self) -> usize {
        self.queue.len() - self.sent
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    /// To be appended to, and then flushed.
    pub fn queue(&mut self) -> &mut Vec<u8> {
        if self.sent > self.queued() {
            self.queue.drain(..self.sent);
            self.sent = 0;
        }
        &mut self.queue
    }

    /// Writes at once if nothing is waiting, and queues the rest.
    pub fn send(&mut self, bytes: &[u8]) {
        let taken = if self.queued() == 0 { self.write(bytes) } else { 0 };
        if taken < bytes.len() {
            self.queue().extend_from_slice(&bytes[taken..]);
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        if self.queued() > 0 {
            let queue = std::mem::take(&mut self.queue);
            self.sent += self.write(&queue[self.sent..]);
            if self.sent < queue.len() {
                self.queue = queue;
            } else {
                self.sent = 0;
            }
        }
        if self.wants_writable != (self.queued() > 0) {
            self.wants_writable = !self.wants_writable;
            let both = Interest::READABLE | Interest::WRITABLE;
            let interest = if self.wants_writable { both } else { Interest::READABLE };
            // It fails only for a regular file, which never leaves anything queued.
            let mut source = SourceFd(&self.fd.as_raw_fd());
            _ = self.registry.reregister(&mut source, self.port.token(), interest);
        }
    }

    /// Throws away all but the first bytes of the queue.
    pub fn truncate(&mut self, kept: usize) {
        self.queue.truncate(self.sent + kept);
        self.flush();
    }

    pub fn discard(&mut self) {
        self.queue = Vec::new();
        self.sent = 0;
        self.blocked = false;
    }

    /// Returns how much is dealt with. After a failure that is everything.
    fn write(&mut self, bytes: &[u8]) -> usize {
        let mut taken = 0;
        while taken < bytes.len() && !self.blocked && !self.is_paused && self.failure.is_none() {
            match fd::write(&self.fd, &bytes[taken..]) {
                Ok(count @ 1..) => taken += count,
                Err(error) if error.kind() != ErrorKind::WouldBlock => self.failure = Some(error),
                _ => self.blocked = true,
            }
        }
        self.written += taken as u64;
        if self.failure.is_some() { bytes.len() } else { taken }
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Channel {
        self.save_with([], kept)
    }

    /// The same, as if these pieces had been queued too.
    pub fn save_with<'a>(
        &'a self,
        more: impl IntoIterator<Item = &'a [u8]>,
        kept: &mut Kept,
    ) -> snapshot::Channel {
        let pieces: Vec<&[u8]> = [&self.queue[self.sent..]].into_iter().chain(more).collect();
        snapshot::Channel {
            fd: kept.add(&self.fd),
            queue: kept.bulk(&pieces),
            written: self.written,
        }
    }

    /// For the keeper. Whether what is queued was written is not known after a death.
    pub fn save_without_queue(&self, kept: &mut Kept) -> snapshot::Channel {
        snapshot::Channel { fd: kept.add(&self.fd), queue: Bulk::default(), written: 0 }
    }

    pub(super) fn resume(&mut self, queue: Vec<u8>, written: u64) {
        self.queue = queue;
        self.written = written;
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Drop for Channel {
    /// Closing is not enough while another process has the same file open, as a client has its tty.
    fn drop(&mut self) {
        // It fails only for a file that was never watched.
        _ = self.registry.deregister(&mut SourceFd(&self.fd.as_raw_fd()));
    }
}
