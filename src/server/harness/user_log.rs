//! A user's `--log`, and what happens when its reader is slow, late or missing.
//!
//! A log that is behind holds the program, as a pipe would. Only a FIFO may have nobody at its other
//! end, so only a FIFO is given up on: once it has taken nothing for a while, the program goes on,
//! and what does not fit in the queue is counted.

use std::fs::File;
use std::io;

use crate::error::cause;
use crate::limits::{LOG_PATIENCE_MS, LOG_QUEUE_BYTES};
use crate::server::reactor::{Port, Reactor, earliest};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::{Kind, Sink, Spool};
use crate::sys::fd;

/// No event says that a FIFO has been read to its end.
const LOOK_AGAIN_MS: u64 = 20;
const NOT_READ: &str = "it is not being read";

pub struct UserLog {
    spool: Spool,
    /// The bytes that have been dropped since the last that were queued.
    dropped: u64,
    /// What a FIFO held when it was last looked at.
    unread: usize,
    is_given_up: bool,
    /// Why some output is missing from it, until that is taken.
    pub loss: Option<String>,
}

impl UserLog {
    pub fn new(file: File, now: u64) -> Self {
        Self::over(Spool::new(Sink::Open(file.into()), now))
    }

    fn over(spool: Spool) -> Self {
        Self { spool, dropped: 0, unread: 0, is_given_up: false, loss: None }
    }

    pub fn spool(&self) -> &Spool {
        &self.spool
    }

    fn is_fifo(&self) -> bool {
        self.spool.kind() == Some(Kind::Fifo)
    }

    fn gives_up_at(&self) -> u64 {
        self.spool.moved_at + LOG_PATIENCE_MS
    }

    pub fn is_given_up(&self) -> bool {
        self.is_given_up
    }

    /// Whether it has all that it can be expected to take. A FIFO's reader may only start once the
    /// program has ended.
    pub fn is_flushed(&self) -> bool {
        self.spool.is_empty() || self.is_fifo() && self.spool.is_full()
    }

    pub fn write(&mut self, bytes: &[u8], now: u64) {
        // The second bound is for runs that are stopped again and again, and each leave some more.
        let queued = self.spool.queued();
        if queued >= LOG_QUEUE_BYTES && self.is_given_up || queued >= 4 * LOG_QUEUE_BYTES {
            self.dropped += bytes.len() as u64;
            self.loss = Some(NOT_READ.into());
        } else {
            self.mark_gap(now);
            self.spool.push(bytes, now);
        }
    }

    fn mark_gap(&mut self, now: u64) {
        if let dropped @ 1.. = std::mem::take(&mut self.dropped) {
            let note = format!("\r\n[harness: {dropped} bytes are missing here: {NOT_READ}]\r\n");
            self.spool.push(note.as_bytes(), now);
        }
    }

    /// Returns when to come back.
    pub fn advance(&mut self, port: Port, is_urgent: bool, reactor: &Reactor) -> Option<u64> {
        let now = reactor.now();
        if self.spool.queued() < LOG_QUEUE_BYTES {
            self.mark_gap(now);
        }
        let next = self.spool.advance(port, is_urgent, reactor);
        if let Some(error) = self.spool.failure.take() {
            self.loss = Some(cause(&error));
        }
        self.is_given_up = self.is_fifo() && self.spool.is_full() && now >= self.gives_up_at();
        let patience = Some(self.gives_up_at()).filter(|&at| self.spool.is_full() && at > now);
        earliest([next, patience])
    }

    /// Nothing more will come, and its reader has a while from now.
    pub fn end(&mut self, now: u64) {
        self.mark_gap(now);
        self.spool.moved_at = now;
    }

    /// After `end`: when to look again, for as long as it is worth keeping open.
    pub fn lingers_until(&mut self, now: u64) -> Option<u64> {
        // What is still in a FIFO is lost if we close it before a reader has opened it.
        let fifo = self.spool.file().filter(|_| self.is_fifo());
        let unread = fifo.map_or(0, fd::unread_bytes);
        if std::mem::replace(&mut self.unread, unread) > unread {
            self.spool.moved_at = now;
        }
        match self.spool.is_empty() {
            _ if now >= self.gives_up_at() => None,
            true => (unread > 0).then_some(now + LOOK_AGAIN_MS),
            false => Some(self.gives_up_at()),
        }
    }

    /// Returns how much it had yet to deliver.
    pub fn close(self, port: Port, reactor: &Reactor) -> usize {
        let left = self.spool.queued() + self.unread;
        self.spool.close(port, reactor);
        left
    }

    pub fn save(&self, logs: &mut snapshot::Logs, kept: &mut Kept) {
        let (queue, open_write) = self.spool.save(kept);
        let written = self.spool.written;
        logs.user =
            self.spool.file().map(|file| snapshot::Channel { fd: kept.add(file), queue, written });
        logs.user_write = open_write;
        logs.user_dropped = self.dropped;
    }

    pub fn restore(
        logs: &mut snapshot::Logs,
        now: u64,
        inherited: &mut Inherited,
    ) -> io::Result<Option<Self>> {
        let Some(saved) = logs.user.take() else { return Ok(None) };
        let sink = Sink::Open(File::from(inherited.take(saved.fd)?).into());
        let mut spool = Spool::restore(sink, inherited.bytes(saved.queue)?, logs.user_write, now);
        spool.written = saved.written;
        Ok(Some(Self { dropped: logs.user_dropped, ..Self::over(spool) }))
    }
}
