//! The loop's side of a log: a queue, from which one batch at a time goes to a thread.
//!
//! The queue has no bound of its own. Whoever fills it watches `queued`.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};

use super::sink::{Batch, Kind, Progress, Sink};
use crate::server::reactor::{Pending, Port, Reactor, RoomWatch, lock};
use crate::server::snapshot::{self, Bulk, Kept};
use crate::sys::fd;

const BATCH_BYTES: usize = 64 * 1024;
/// Smaller batches are this far apart, so that a flood of short lines costs few of them.
const GAP_MS: u64 = 4;

pub struct Spool {
    sink: Sink,
    /// Known once a batch has been written.
    kind: Option<Kind>,
    /// What a thread has, or is to have next.
    batch: Option<Arc<Batch>>,
    work: Option<Pending<io::Result<Kind>>>,
    waiting: VecDeque<Vec<u8>>,
    queued: usize,
    /// While it has no room.
    watch: Option<RoomWatch>,
    /// All bytes ever written.
    pub written: u64,
    /// When it last took something, or had nothing to take.
    pub moved_at: u64,
    last_batch_at: u64,
    /// Why a batch has been lost.
    pub failure: Option<io::Error>,
}

impl Spool {
    pub fn new(sink: Sink, now: u64) -> Self {
        Self {
            // An empty batch finds out what kind of file it is.
            batch: matches!(sink, Sink::Open(_)).then(Arc::default),
            sink,
            kind: None,
            work: None,
            waiting: VecDeque::new(),
            queued: 0,
            watch: None,
            written: 0,
            moved_at: now,
            last_batch_at: 0,
            failure: None,
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        self.kind
    }

    pub fn queued(&self) -> usize {
        self.queued
    }

    pub fn is_empty(&self) -> bool {
        self.batch.is_none() && self.waiting.is_empty()
    }

    /// Whether it waits for its reader.
    pub fn is_full(&self) -> bool {
        self.watch.is_some()
    }

    pub fn push(&mut self, bytes: &[u8], now: u64) {
        if self.is_empty() {
            self.moved_at = now;
        }
        self.queued += bytes.len();
        for piece in bytes.chunks(BATCH_BYTES) {
            match self.waiting.back_mut() {
                Some(last) if last.len() + piece.len() <= BATCH_BYTES => last.extend(piece),
                _ => self.waiting.push_back(piece.into()),
            }
        }
    }

    /// Drops what no thread has yet.
    pub fn discard(&mut self) {
        self.waiting.clear();
        self.batch.take_if(|_| self.work.is_none());
        self.queued = self.batch.as_ref().map_or(0, |batch| batch.bytes.len());
    }

    /// Returns when to come back. The port's task also gets a turn when there is progress.
    pub fn advance(&mut self, port: Port, is_urgent: bool, reactor: &Reactor) -> Option<u64> {
        let now = reactor.now();
        if let Some(outcome) = Pending::take(&mut self.work) {
            self.take_back(outcome, now);
        }
        if self.work.is_some() || self.is_empty() || !self.has_room(port, reactor) {
            return None;
        }
        let due = self.last_batch_at + GAP_MS;
        if now < due && !is_urgent && self.waiting.len() < 2 {
            return Some(due);
        }
        self.last_batch_at = now;
        let next = || {
            let bytes = self.waiting.pop_front().unwrap_or_default();
            Arc::new(Batch { bytes, progress: Mutex::default() })
        };
        let batch = self.batch.get_or_insert_with(next).clone();
        let sink = self.sink.clone();
        let workers = reactor.workers().clone();
        self.work = Some(reactor.workers().run(port.task(), move || sink.write(&batch, &workers)));
        None
    }

    fn take_back(&mut self, outcome: io::Result<Kind>, now: u64) {
        let Some(batch) = self.batch.take() else { return };
        let written = lock(&batch.progress).written;
        self.written += written as u64;
        if written > 0 || outcome.is_err() {
            self.moved_at = now;
        }
        let mut done = batch.bytes.len();
        match outcome {
            Ok(kind) => {
                self.kind = Some(kind);
                if written < batch.bytes.len() {
                    let progress = Progress { written: 0, ..*lock(&batch.progress) };
                    let bytes = batch.bytes[written..].into();
                    self.batch = Some(Arc::new(Batch { bytes, progress: progress.into() }));
                    done = written;
                }
            }
            Err(error) => self.failure = Some(error),
        }
        self.queued -= done;
    }

    /// No thread waits for a reader: the poller does.
    fn has_room(&mut self, port: Port, reactor: &Reactor) -> bool {
        let Sink::Open(file) = &self.sink else { return true };
        if matches!(self.kind, None | Some(Kind::File)) || fd::wait_writable(file.as_fd(), 0) {
            self.watch = None;
            return true;
        }
        if self.watch.is_none() {
            match reactor.watch_for_room(file.clone(), port) {
                Ok(watch) => self.watch = Some(watch),
                Err(error) => {
                    self.discard();
                    self.failure = Some(error);
                }
            }
        }
        false
    }

    /// The descriptor, unless it is a log of our own.
    pub fn file(&self) -> Option<&File> {
        if let Sink::Open(file) = &self.sink { Some(file) } else { None }
    }

    /// Closing can block too, so a thread does it.
    pub fn close(self, port: Port, reactor: &Reactor) {
        let Self { sink, watch, .. } = self;
        drop(watch);
        reactor.workers().run(port.task(), move || drop(sink));
    }

    /// What is not known to be written, and the write that may have taken the start of it.
    pub fn save(&self, kept: &mut Kept) -> (Bulk, Option<snapshot::OpenWrite>) {
        let mut queue = Vec::with_capacity(self.queued);
        let mut open_write = None;
        if let Some(batch) = &self.batch {
            let Progress { written, began_at } = *lock(&batch.progress);
            queue.extend(&batch.bytes[written..]);
            open_write = began_at.map(|length| snapshot::OpenWrite { length, bytes: queue.len() });
        }
        queue.extend(self.waiting.iter().flatten());
        (kept.bulk(&[&queue]), open_write)
    }

    pub fn restore(
        sink: Sink,
        queue: Vec<u8>,
        open_write: Option<snapshot::OpenWrite>,
        now: u64,
    ) -> Self {
        let mut spool = Self::new(sink, now);
        if let Some(write) = open_write {
            let progress = Progress { written: 0, began_at: Some(write.length) };
            let bytes: Vec<u8> = queue.iter().copied().take(write.bytes).collect();
            spool.queued = bytes.len();
            spool.batch = Some(Arc::new(Batch { bytes, progress: progress.into() }));
        }
        spool.push(&queue[spool.queued..], now);
        spool
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::reactor::HarnessId;
    use crate::stored::RotatingFile;

    #[test]
    fn a_write_that_an_upgrade_cut_short_is_finished_and_not_repeated() {
        let path = std::env::temp_dir().join(format!("harness-spool-{}", std::process::id()));
        let mut reactor = Reactor::new().unwrap();
        for done in ["", "ab", "abcd"] {
            for is_ours in [true, false] {
                std::fs::write(&path, format!("old {done}")).unwrap();
                let sink = match is_ours {
                    true => Sink::Rotating(RotatingFile::new(path.clone(), 10)),
                    false => Sink::Open(File::options().append(true).open(&path).unwrap().into()),
                };
                let open_write = Some(snapshot::OpenWrite { length: 4, bytes: 4 });
                let mut spool = Spool::restore(sink, "abcdef".into(), open_write, 0);
                spool.advance(Port::Log(HarnessId(1)), true, &reactor);
                while !spool.is_empty() {
                    reactor.wait().unwrap();
                    spool.advance(Port::Log(HarnessId(1)), true, &reactor);
                }
                assert_eq!(std::fs::read_to_string(&path).unwrap(), "old abcdef");
                assert_eq!(spool.queued(), 0);
            }
        }
        std::fs::remove_file(path).unwrap();
    }
}
