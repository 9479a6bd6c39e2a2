//! The keeper's own loop: obey the server's loop, reap, and start another loop if that one dies.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use nix::sys::signal::{SigSet, Signal};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::backoff::Backoff;
use super::link::{Link, Message, Record};
use super::messages::{Death, Key, News, Order, Progress, Run};
use super::succession::{self, Holdings};
use crate::error::cause;
use crate::limits::LOOP_DEATHS;
use crate::sys::process::{self, Change};
use crate::sys::{clock, fd};

/// A new binary that has not spoken by then never will, and is killed.
const SILENCE_PATIENCE_MS: u64 = 60_000;
/// The same for a loop that has closed its link, and has not ended.
const UNLINKED_PATIENCE_MS: u64 = 500;
/// How many loops in a row may die before they are ready, once the server has been told to stop.
const TRIES_TO_STOP: usize = 3;
/// Programs are reaped, and their starts reported, between this many orders.
const ORDERS_A_TURN: usize = 32;

pub struct Keeper {
    signals: SignalDelivery<UnixStream, SignalOnly>,
    held: Holdings,
    current: Option<Loop>,
    stage: Stage,
    /// From the server that this process was, until a loop is ready.
    snapshot: Option<OwnedFd>,
    /// Those that no loop has taken note of.
    deaths: Vec<Death>,
    backoff: Backoff,
    /// When to start a loop if there is none, or to give up on one that is being upgraded.
    deadline: Option<u64>,
}

struct Loop {
    pid: i32,
    /// `None` once it has closed.
    link: Option<Link<OwnedFd>>,
    born: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// No loop has been ready yet. With `has_programs`, this process was a whole server before.
    Starting {
        has_programs: bool,
    },
    Serving,
    Finishing,
}

/// `Keeper::run` returns in the keeper, and also in each loop that it forks.
pub enum Outcome {
    Exit(u8),
    Loop(Birth),
}

/// What a loop is born with.
pub struct Birth {
    pub link: OwnedFd,
    pub snapshot: Option<OwnedFd>,
    /// `None` until some loop has been ready.
    pub records: Option<BTreeMap<Key, Record>>,
    pub runs: Vec<Run>,
    pub deaths: Vec<Death>,
    /// The server has been told to stop, which an earlier loop may not have lived to record.
    pub must_stop: bool,
}

impl Keeper {
    /// With a snapshot, the first loop takes over from a server that was this one process.
    pub fn new(snapshot: Option<OwnedFd>) -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        // SIGXFSZ is caught so that a file size limit is an error from `write`.
        let watched = [SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGXFSZ];
        let signals = SignalDelivery::with_pipe(read, write, SignalOnly, watched)?;
        // An upgrade blocks them until this point.
        SigSet::all().thread_unblock()?;
        Ok(Self {
            signals,
            held: Holdings::default(),
            current: None,
            stage: Stage::Starting { has_programs: snapshot.is_some() },
            snapshot,
            deaths: Vec::new(),
            backoff: Backoff::default(),
            deadline: None,
        })
    }

    /// Goes on from where the keeper of another build stopped.
    pub fn take_over(handover: OwnedFd) -> io::Result<Self> {
        let (mut held, pid, link) = succession::read(handover)?;
        held.untold.push_back(News::Upgraded(None));
        let current = Some(Loop { pid, link: Some(link), born: 0 });
        Ok(Self { held, current, stage: Stage::Serving, ..Self::new(None)? })
    }

    pub fn run(mut self) -> io::Result<Outcome> {
        loop {
            self.take_signals();
            let has_more = self.take_orders();
            self.held.programs.read_reports();
            if let Some(code) = self.reap() {
                return Ok(self.exit(code));
            }
            let now = clock::monotonic_ms();
            let is_due = self.deadline.take_if(|deadline| now >= *deadline).is_some();
            match &self.current {
                Some(current) if is_due => process::signal(current.pid, Signal::SIGKILL),
                None if self.deadline.is_none() => match self.fork_loop() {
                    Ok(Some(link)) => return Ok(Outcome::Loop(self.into_birth(link))),
                    Ok(None) => {}
                    Err(error) if self.stage == (Stage::Starting { has_programs: false }) => {
                        return Err(error);
                    }
                    Err(_) => self.deadline = Some(now + self.backoff.pause_ms(0)),
                },
                _ => {}
            }
            let next_look = self.held.programs.look_at_stopped(now);
            self.tell();
            let deadline = self.deadline.into_iter().chain(next_look).min();
            let timeout = deadline.map(|deadline| deadline.saturating_sub(now) as u32);
            self.sleep(if has_more { Some(0) } else { timeout });
        }
    }

    fn link(&mut self) -> Option<&mut Link<OwnedFd>> {
        self.current.as_mut()?.link.as_mut()
    }

    fn sleep(&self, timeout_ms: Option<u32>) {
        let link = self.current.as_ref().and_then(|current| current.link.as_ref());
        let readable = [self.signals.get_read().as_fd()].into_iter().chain(link.map(Link::socket));
        let readable: Vec<_> = readable.chain(self.held.programs.report_pipes()).collect();
        let writable = link.filter(|link| link.is_backed_up()).map(Link::socket);
        fd::wait_for_either(&readable, writable, timeout_ms);
    }

    fn take_signals(&mut self) {
        for signal in self.signals.pending() {
            self.held.must_stop |= matches!(signal, SIGTERM | SIGINT);
            // A second stop kills, and more would say nothing new.
            if self.held.untold.len() < 8 {
                match signal {
                    SIGTERM | SIGINT => self.held.untold.push_back(News::Stop),
                    SIGHUP => self.held.untold.push_back(News::Reload),
                    _ => {}
                }
            }
        }
    }

    /// Only as fast as the loop reads, so that what waits here stays bounded.
    fn tell(&mut self) {
        let Some(link) = self.current.as_mut().and_then(|it| it.link.as_mut()) else { return };
        link.flush();
        while !link.is_backed_up()
            && let Some(news) = self
                .held
                .programs
                .next_news()
                .map(News::Run)
                .or_else(|| self.held.untold.pop_front())
        {
            link.send(&news, b"", &[]);
        }
    }

    /// Returns whether there may be more.
    fn take_orders(&mut self) -> bool {
        for _ in 0..ORDERS_A_TURN {
            match self.link().map(Link::receive) {
                Some(Ok(Some(message))) => self.obey(message),
                Some(Ok(None)) | None => return false,
                Some(Err(_)) => {
                    // Mostly it has died. Without its link it is of no use in any case.
                    if let Some(current) = &mut self.current {
                        current.link = None;
                        self.deadline = Some(clock::monotonic_ms() + UNLINKED_PATIENCE_MS);
                    }
                    return false;
                }
            }
        }
        true
    }

    fn obey(&mut self, Message { head, record }: Message<Order>) {
        match head {
            // If its descriptors did not come, the older record is better than none.
            Order::Keep(key) => self.held.records.extend(record.map(|record| (key, record))),
            Order::Forget(key) => {
                self.held.records.remove(&key);
                if let Key::Harness(harness) = key {
                    self.held.programs.forget(harness);
                }
            }
            Order::Ready => {
                if let Stage::Starting { .. } = self.stage {
                    // They were kept for the first loop, and the records have copies now.
                    fd::close_inherited();
                    self.snapshot = None;
                    self.stage = Stage::Serving;
                }
                self.deaths.clear();
            }
            Order::Start { harness, number } => self.held.programs.start(harness, number, record),
            Order::Adopt { harness, number, pid } => {
                self.held.programs.insert(Run {
                    harness,
                    number,
                    pid,
                    progress: Progress::Running,
                });
            }
            Order::Signal { harness, signal, foreground } => {
                if let Some(record) = record.filter(|record| !record.bytes.is_empty()) {
                    self.held.records.insert(Key::Harness(harness), record);
                }
                self.held.programs.signal(harness, signal, foreground);
            }
            Order::Upgrading(begins) => {
                self.deadline = begins.then(|| clock::monotonic_ms() + SILENCE_PATIENCE_MS);
            }
            Order::Upgrade(path) => {
                self.deadline = None;
                let Some(Loop { pid, link: Some(link), .. }) = &self.current else { return };
                self.held.programs.look_at_all_stopped();
                let file = record.and_then(|record| record.fds.into_iter().next());
                let Err(error) = succession::exec(path.path(), file, &self.held, *pid, link);
                self.held.untold.push_back(News::Upgraded(Some(cause(&error))));
            }
            Order::Stopping => self.held.must_stop = true,
            Order::Finish => self.stage = Stage::Finishing,
        }
    }

    /// Returns the server's exit code, if it is over.
    fn reap(&mut self) -> Option<u8> {
        loop {
            let loop_pid = self.current.as_ref().map(|current| current.pid);
            // Programs stay zombies until the first loop has said whose they are.
            let only = if let Stage::Starting { .. } = self.stage { Some(loop_pid?) } else { None };
            match process::next_change(only)? {
                (pid, Change::Ended(status)) if Some(pid) == loop_pid => {
                    if let Some(code) = self.loop_ended(status) {
                        return Some(code);
                    }
                }
                (pid, change) => self.held.programs.child_changed(pid, change),
            }
        }
    }

    fn loop_ended(&mut self, status: i32) -> Option<u8> {
        // Its last orders count. With `current` empty, one to upgrade is passed over.
        let Loop { pid, born, mut link } = self.current.take()?;
        while let Some(Ok(Some(message))) = link.as_mut().map(Link::receive) {
            self.obey(message);
        }
        match self.stage {
            Stage::Finishing => return Some(0),
            // It has said why it could not start, and there is nothing to lose.
            Stage::Starting { has_programs: false } => return Some(status.max(1) as u8),
            // No loop lives long enough to stop the programs, so they are hung up on.
            _ if self.held.must_stop && self.deaths.len() >= TRIES_TO_STOP => return Some(1),
            Stage::Starting { has_programs: true } | Stage::Serving => {}
        }
        let now = clock::monotonic_ms();
        self.deadline = Some(now + self.backoff.pause_ms(now - born));
        self.deaths.drain(..self.deaths.len().saturating_sub(LOOP_DEATHS - 1));
        self.deaths.push(Death { at: clock::unix_s(), pid, status });
        None
    }

    /// Returns its end of the link in the child, and `None` in the keeper.
    fn fork_loop(&mut self) -> io::Result<Option<OwnedFd>> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        theirs.set_nonblocking(true)?;
        let Some(pid) = process::fork_dependent()? else { return Ok(Some(theirs.into())) };
        // It was born knowing that, and hearing it too would make it kill.
        self.held.untold.retain(|news| !matches!(news, News::Stop));
        let link = Some(Link::new(ours.into(), Vec::new(), Vec::new()));
        self.current = Some(Loop { pid, link, born: clock::monotonic_ms() });
        Ok(None)
    }

    /// In the child. All else of the keeper's is dropped.
    fn into_birth(self, link: OwnedFd) -> Birth {
        let runs = self.held.programs.runs().cloned().collect();
        let records = (self.stage == Stage::Serving).then_some(self.held.records);
        Birth {
            link,
            snapshot: self.snapshot,
            records,
            runs,
            deaths: self.deaths,
            must_stop: self.held.must_stop,
        }
    }

    /// Clients learn of the end from their connections, so those stay open until this process has
    /// gone, and the locks with it.
    fn exit(mut self, code: u8) -> Outcome {
        self.held.records.retain(|key, _| matches!(key, Key::Connection(_)));
        std::mem::forget(self.held.records);
        Outcome::Exit(code)
    }
}
