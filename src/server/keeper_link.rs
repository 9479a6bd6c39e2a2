//! The loop's end of its link to the keeper, and which of the keeper's records are out of date.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::os::fd::{OwnedFd, RawFd};

use serde::Serialize;

use super::reactor::{Channel, HarnessId, Port, Reactor, Task};
use super::snapshot::{self, Kept};
use crate::config::bytes::Bytes;
use crate::keeper::{HANDOVER_VERSION, Key, Link, News, Order};
use crate::sys::fd;

/// How many starts of a project are under way at once. Each child has a share of the processors as
/// large as the loop's, and holds locks on terminals that the loop needs too.
const STARTS_AT_ONCE: usize = 2;
/// A start that takes longer is held by something else, such as a hung mount, and no longer counts.
const SLOW_START_MS: u64 = 20;
/// The most that is written to the keeper in a round. One on another processor reads as fast as
/// the loop writes, so the largest record would otherwise go in one turn.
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
    waiting: BTreeSet<HarnessId>,
    /// The starts that count, each by the keeper's number for it, and with when it began.
    starts: Vec<(usize, u64)>,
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
            waiting: BTreeSet::new(),
            starts: Vec::new(),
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
        let news = self.link.receive()?.map(|message| message.head);
        if let Some(News::Run(run)) = &news {
            self.starts.retain(|&(harness, _)| harness != run.harness);
        }
        Ok(news)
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

    /// Whether a harness of a project may start now. If not, it gets a turn when it may.
    /// The start counts until there is news of `key`, which is the `harness` of its order.
    pub fn admit(&mut self, id: HarnessId, key: usize, now: u64) -> bool {
        let has_room = !self.link.is_backed_up() && self.free_starts(now) > 0;
        if has_room {
            self.starts.push((key, now));
        } else {
            self.waiting.insert(id);
        }
        has_room
    }

    fn free_starts(&mut self, now: u64) -> usize {
        self.starts.retain(|&(_, began)| now < began + SLOW_START_MS);
        STARTS_AT_ONCE - self.starts.len()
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
        let free = self.free_starts(reactor.now());
        for id in std::iter::from_fn(|| self.waiting.pop_first()).take(free) {
            reactor.wake(Task::Harness(id));
        }
        // One that has been woken may no longer want to start.
        let next_start =
            self.starts.first().filter(|_| free == 0).map_or(0, |it| it.1 + SLOW_START_MS);
        let next =
            if self.has_stale() { Some(0) } else { self.waiting.first().map(|_| next_start) };
        reactor.schedule(Task::Keeper, next);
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
    use crate::keeper::{Progress, Run};

    #[test]
    fn a_project_s_starts_take_turns_and_one_that_hangs_holds_no_other() {
        let (near, _far) = UnixStream::pair().unwrap();
        let mut link = KeeperLink::new(near.into(), Vec::new(), &Reactor::new().unwrap()).unwrap();
        assert!((0..STARTS_AT_ONCE).all(|id| link.admit(HarnessId(id), id, 0)));
        assert!(!link.admit(HarnessId(9), 9, SLOW_START_MS - 1));
        assert!(link.admit(HarnessId(9), 9, SLOW_START_MS));
    }

    #[test]
    fn news_of_a_probe_makes_room_for_the_next_start() {
        let (near, far) = UnixStream::pair().unwrap();
        let reactor = Reactor::new().unwrap();
        let mut link = KeeperLink::new(near.into(), Vec::new(), &reactor).unwrap();
        let mut keeper = Link::new(far, Vec::new(), Vec::new());
        assert!((0..STARTS_AT_ONCE).all(|id| link.admit(HarnessId(id), 100 + id, 0)));

        let run = Run { harness: 100, number: 1, pid: 0, progress: Progress::Running };
        keeper.send(&News::Run(run), b"", &[]);
        assert!(link.receive().unwrap().is_some());
        assert!(link.admit(HarnessId(9), 9, 0) && !link.admit(HarnessId(8), 8, 0));
    }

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
