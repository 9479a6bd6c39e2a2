//! A durable harness's own log: read back a piece at a time, then written, and at last deleted.
//!
//! One thread at a time works on it, which keeps those in order.

use std::io;
use std::path::PathBuf;

use crate::config::bytes::Bytes;
use crate::limits::OUTPUT_LOG_BYTES;
use crate::server::reactor::{Pending, Port, Reactor};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::{Sink, Spool};
use crate::stored::{Place, RotatingFile};

pub struct DurableLog {
    file: RotatingFile,
    pub spool: Spool,
    /// Where the output of earlier servers goes on, until all of it has been taken.
    unread: Option<Place>,
    reading: Option<Pending<(Vec<u8>, Option<Place>)>>,
    deleting: Option<Pending<()>>,
}

impl DurableLog {
    pub fn new(path: PathBuf, now: u64) -> Self {
        let file = RotatingFile::new(path, OUTPUT_LOG_BYTES);
        let spool = Spool::new(Sink::Rotating(file.clone()), now);
        Self { file, spool, unread: Some(Place::default()), reading: None, deleting: None }
    }

    pub fn is_reading(&self) -> bool {
        self.unread.is_some()
    }

    /// The next piece, if it has come. If not, the port's task gets a turn when it does.
    pub fn read(&mut self, port: Port, reactor: &Reactor) -> Option<Vec<u8>> {
        let place = self.unread?;
        if self.reading.is_none() {
            let file = self.file.clone();
            self.reading = Some(reactor.workers().run(port.task(), move || file.read(place)));
        }
        let (piece, next) = Pending::take(&mut self.reading)?;
        self.unread = next;
        Some(piece)
    }

    pub fn stop_reading(&mut self) {
        self.unread = None;
        self.reading = None;
    }

    /// Returns when to come back.
    pub fn advance(&mut self, port: Port, is_urgent: bool, reactor: &Reactor) -> Option<u64> {
        if self.is_reading() { None } else { self.spool.advance(port, is_urgent, reactor) }
    }

    /// Goes on with its deletion. Returns whether that is done.
    pub fn delete(&mut self, port: Port, reactor: &Reactor) -> bool {
        self.stop_reading();
        self.spool.discard();
        self.spool.advance(port, true, reactor);
        if self.spool.is_empty() && self.deleting.is_none() {
            let file = self.file.clone();
            self.deleting = Some(reactor.workers().run(port.task(), move || file.delete()));
        }
        Pending::take(&mut self.deleting).is_some()
    }

    pub fn save(&self, logs: &mut snapshot::Logs, kept: &mut Kept) {
        logs.durable = Some(Bytes::of(self.file.path()));
        (logs.durable_queue, logs.durable_write) = self.spool.save(kept);
        logs.durable_unread = self.unread.map(|place| (place.in_newer, place.offset));
    }

    pub fn restore(
        logs: &mut snapshot::Logs,
        now: u64,
        inherited: &Inherited,
    ) -> io::Result<Option<Self>> {
        let Some(path) = logs.durable.take() else { return Ok(None) };
        let mut log = Self::new(path.path().into(), now);
        let queue = inherited.bytes(std::mem::take(&mut logs.durable_queue))?;
        log.spool =
            Spool::restore(Sink::Rotating(log.file.clone()), queue, logs.durable_write, now);
        log.unread = logs.durable_unread.map(|(in_newer, offset)| Place { in_newer, offset });
        Ok(Some(log))
    }
}
