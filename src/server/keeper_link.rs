//! The loop's end of its link to the keeper, and which of the keeper's records are out of date.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, ErrorKind};
use std::os::fd::{OwnedFd, RawFd};

use serde::Serialize;

use super::reactor::{Channel, Port, Reactor, Task};
use super::snapshot::{self, Kept};
use crate::config::bytes::Bytes;
use crate::keeper::{HANDOVER_VERSION, Key, Link, News, Order};
use crate::sys::fd;

/// How many of those that wait for room are woken at once.
const WOKEN_AT_ONCE: usize = 8;
/// In a round. A keeper on another processor could take the largest record in one go.
const FLUSHED_BYTES: usize = 1024 * 1024;
const LONGEST_RETRY_MS: u64 = 100;
/// How long the keeper may take nothing when the loop cannot go on without it.
const PATIENCE_MS: u32 = 2000;

pub struct KeeperLink {
    link: Link<Channel>,
    /// A record is written only when the link has room, so what waits for it stays bounded.
    stale: BTreeSet<Key>,
    /// The records that the keeper may have.
    kept: BTreeSet<Key>,
    /// Orders to signal a program, each waiting for its harness's record.
    signals: BTreeMap<Key, Order>,
    waiting: VecDeque<Task>,
    retry_ms: u64,
    /// The version of the keeper's own handover. It is this build's, unless the keeper has not
    /// followed an upgrade.
    pub hands_over: u32,
}

impl KeeperLink {
    /// `partial` is what an earlier build had read of a message.
    pub fn new(socket: OwnedFd, partial: Vec<u8>, reactor: &Reactor) -> io::Result<Self> {
        Ok(Self {
            link: Link::new(reactor.watch(socket, Port::Keeper)?, partial, Vec::new()),
            stale: BTreeSet::new(),
            kept: BTreeSet::new(),
            signals: BTreeMap::new(),
            waiting: VecDeque::new(),
            retry_ms: 1,
            hands_over: HANDOVER_VERSION,
        })
    }

    pub fn order(&mut self, order: Order) {
        self.link.send(&order, b"", &[]);
    }

    pub fn order_with(&mut self, order: Order, data: &impl Serialize, fds: &[RawFd]) {
        self.link.send(&order, &serde_json::to_vec(data).unwrap_or_default(), fds);
    }

    /// The order goes in one message with the harness's next record. If the loop died between two,
    /// the next would take a stop for an exit, or wait for a program that was never signalled.
    pub fn signal(&mut self, harness: usize, signal: i32, foreground: Option<i32>) {
        self.mark(Key::Harness(harness));
        self.signals.insert(Key::Harness(harness), Order::Signal { harness, signal, foreground });
    }

    /// It is an error when the keeper has gone.
    pub fn receive(&mut self) -> io::Result<Option<News>> {
        Ok(self.link.receive()?.map(|message| message.head))
    }

    /// Has the record written anew at the end of this round, or as soon as there is room.
    pub fn mark(&mut self, key: Key) {
        self.stale.insert(key);
    }

    /// The same for one that an earlier loop has written.
    pub fn mark_inherited(&mut self, key: Key) {
        self.stale.insert(key);
        self.kept.insert(key);
    }

    pub fn has_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn has_stale_harness(&self) -> bool {
        self.stale.range(Key::Harness(0)..=Key::Harness(usize::MAX)).next().is_some()
    }

    /// The next record to write, if there is room for one.
    pub fn next_stale(&mut self) -> Option<Key> {
        if self.link.is_backed_up() { None } else { self.stale.pop_first() }
    }

    pub fn keep(&mut self, key: Key, bytes: &[u8], fds: &[RawFd]) {
        self.stale.remove(&key);
        self.kept.insert(key);
        let order = self.signals.remove(&key).unwrap_or(Order::Keep(key));
        self.link.send(&order, bytes, fds);
    }

    /// The same with no copy made.
    pub fn keep_large(&mut self, key: Key, bytes: Vec<u8>) {
        self.kept.insert(key);
        self.link.send_later(&Order::Keep(key), bytes);
    }

    /// `save` gives what the record holds, and adds the descriptors that go with it.
    pub fn keep_value<T: Serialize>(&mut self, key: Key, save: impl FnOnce(&mut Kept) -> T) {
        let (bytes, kept) = snapshot::write_record(save);
        self.keep(key, &bytes, kept.numbers());
    }

    pub fn forget(&mut self, key: Key) {
        self.stale.remove(&key);
        self.signals.remove(&key);
        if self.kept.remove(&key) {
            self.order(Order::Forget(key));
        }
    }

    /// If the link has no room now, the task gets a turn when it has.
    pub fn has_room_for(&mut self, task: Task) -> bool {
        if self.link.is_backed_up() {
            self.waiting.push_back(task);
        }
        !self.link.is_backed_up()
    }

    /// Writes what the keeper will take, and sees that `Task::Keeper` comes back for the rest.
    pub fn advance(&mut self, reactor: &mut Reactor) {
        if self.link.flush_some(FLUSHED_BYTES) > 0 {
            self.retry_ms = 1;
        }
        if self.link.is_backed_up() {
            reactor.schedule(Task::Keeper, Some(reactor.now() + self.retry_ms));
            self.retry_ms = (self.retry_ms + 1).min(LONGEST_RETRY_MS);
            return;
        }
        self.retry_ms = 1;
        for task in self.waiting.drain(..self.waiting.len().min(WOKEN_AT_ONCE)) {
            reactor.wake(task);
        }
        let has_more = self.has_stale() || !self.waiting.is_empty();
        reactor.schedule(Task::Keeper, has_more.then_some(0));
    }

    /// Waits until the keeper has been sent everything, before an `exec` or the loop's end.
    pub fn drain(&mut self) -> io::Result<()> {
        while let Some((_, order)) = self.signals.pop_first() {
            self.order(order);
        }
        self.link.flush();
        while self.link.is_backed_up() {
            if !fd::wait_writable(self.link.socket(), PATIENCE_MS) {
                return Err(io::Error::new(ErrorKind::TimedOut, "the keeper is not reading"));
            }
            self.link.flush();
            // A keeper that has gone takes nothing, and is always writable.
            if fd::has_hung_up(self.link.socket()) {
                return Err(ErrorKind::BrokenPipe.into());
            }
        }
        Ok(())
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::KeeperLink {
        let partial = Bytes(self.link.partial().into());
        snapshot::KeeperLink {
            socket: kept.add(&self.link.socket()),
            partial,
            hands_over: Some(self.hands_over),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn a_signal_reaches_the_keeper_only_with_the_record_that_explains_it() {
        let (near, far) = UnixStream::pair().unwrap();
        far.set_nonblocking(true).unwrap();
        let reactor = Reactor::new().unwrap();
        let mut link = KeeperLink::new(near.into(), Vec::new(), &reactor).unwrap();
        let mut keeper = Link::new(far, Vec::new(), Vec::new());

        link.signal(7, 15, None);
        assert!(keeper.receive::<Order>().unwrap().is_none());
        assert_eq!(link.next_stale(), Some(Key::Harness(7)));
        link.keep(Key::Harness(7), b"stopping", &[]);
        let message = keeper.receive().unwrap().unwrap();
        assert!(matches!(message.head, Order::Signal { harness: 7, signal: 15, .. }));
        assert_eq!(message.record.unwrap().bytes, b"stopping");

        link.keep(Key::Harness(7), b"stopped", &[]);
        assert!(matches!(keeper.receive().unwrap().unwrap().head, Order::Keep(_)));
    }
}
