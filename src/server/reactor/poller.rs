//! Sleeping until a descriptor or a deadline gives some task work to do.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use mio::{Events, Poll, Registry, Token, Waker};

use super::agenda::Agenda;
use super::channel::{Channel, Readiness};
use super::room::RoomWatch;
use super::task::{Port, Task};
use super::workers::Workers;
use crate::server::snapshot::{self, Inherited};
use crate::sys::clock;

const EVENTS_A_ROUND: usize = 256;
/// No port has it.
const WORKERS: Token = Token(usize::MAX);

pub struct Round {
    /// What has happened to descriptors.
    pub news: Vec<(Port, Readiness)>,
    /// Each gets one turn.
    pub tasks: Vec<Task>,
}

pub struct Reactor {
    poll: Poll,
    /// Each channel has it too, to ask for writability and to take itself off.
    registry: Rc<Registry>,
    events: Events,
    agenda: Agenda,
    workers: Workers,
    now: u64,
}

impl Reactor {
    pub fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        Ok(Self {
            registry: Rc::new(poll.registry().try_clone()?),
            workers: Workers::new(Waker::new(poll.registry(), WORKERS)?),
            poll,
            events: Events::with_capacity(EVENTS_A_ROUND),
            agenda: Agenda::default(),
            now: clock::monotonic_ms(),
        })
    }

    /// Milliseconds, read once a round.
    pub fn now(&self) -> u64 {
        self.now
    }

    pub fn workers(&self) -> &Workers {
        &self.workers
    }

    pub(super) fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Takes a descriptor that does not block.
    pub fn watch(&self, fd: impl Into<OwnedFd>, port: Port) -> io::Result<Channel> {
        let channel = Channel::new(fd.into(), port, self.registry.clone());
        channel.register()?;
        Ok(channel)
    }

    /// The same for what may be a regular file, which cannot be polled and never needs to be.
    pub fn watch_file(&self, fd: impl Into<OwnedFd>, port: Port) -> Channel {
        let channel = Channel::new(fd.into(), port, self.registry.clone());
        _ = channel.register();
        channel
    }

    pub fn watch_for_room(&self, file: Arc<File>, port: Port) -> io::Result<RoomWatch> {
        RoomWatch::new(file, port, self.registry.clone())
    }

    pub fn restore(
        &self,
        saved: snapshot::Channel,
        port: Port,
        inherited: &mut Inherited,
    ) -> io::Result<Channel> {
        let mut channel = self.watch_file(inherited.take(saved.fd)?, port);
        channel.resume(inherited.bytes(saved.queue)?, saved.written);
        Ok(channel)
    }

    /// Gives the task a turn in the next round.
    pub fn wake(&mut self, task: Task) {
        self.agenda.wake(task);
    }

    /// These have missed their turn, and go before all that were woken meanwhile.
    pub fn postpone(&mut self, tasks: &[Task]) {
        if !tasks.is_empty() {
            for task in tasks.iter().copied().chain(self.agenda.take_ready()) {
                self.agenda.wake(task);
            }
        }
    }

    /// Says when the task next needs a turn, whatever its descriptors do.
    pub fn schedule(&mut self, task: Task, at: Option<u64>) {
        match at {
            Some(at) if at <= self.now => self.agenda.wake(task),
            _ => self.agenda.set_timer(task, at),
        }
    }

    /// Those that have a turn in the next round already.
    pub fn ready(&self) -> &[Task] {
        self.agenda.ready()
    }

    /// Sleeps, unless a task is ready.
    pub fn wait(&mut self) -> io::Result<Round> {
        let left_over = self.agenda.take_ready();
        let next = if left_over.is_empty() { self.agenda.next_timer() } else { Some(0) };
        let timeout =
            next.map(|at| Duration::from_millis(at.saturating_sub(clock::monotonic_ms())));
        match self.poll.poll(&mut self.events, timeout) {
            Err(error) if error.kind() == ErrorKind::Interrupted => self.events.clear(),
            polled => polled?,
        }
        self.now = clock::monotonic_ms();
        let events = self.events.iter().filter(|event| event.token() != WORKERS);
        let news: Vec<_> =
            events.map(|it| (Port::of_token(it.token()), Readiness::of(it))).collect();
        // News goes before work that is left over, so that a key overtakes another's flood.
        for task in news.iter().map(|(port, _)| port.task()).chain(left_over) {
            self.agenda.wake(task);
        }
        if news.len() < self.events.iter().count() {
            for task in self.workers.take_finished() {
                self.agenda.wake(task);
            }
        }
        self.agenda.fire_timers(self.now);
        Ok(Round { news, tasks: self.agenda.take_ready() })
    }
}
