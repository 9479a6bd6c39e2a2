//! The server's loop, a child of the keeper. It sleeps until a descriptor or a deadline wakes it.
//!
//! In each round, every task that is ready gets one turn of bounded work. One that has more to do
//! wakes itself for the next round.

mod alerts;
mod attach;
mod birth;
mod chores;
mod clients;
mod control;
mod durable;
mod fetches;
mod handover;
mod harness;
mod jobs;
mod keeper_link;
mod kept;
mod last_writes;
mod panics;
mod parts;
mod reactor;
mod recovery;
mod report;
mod scratchpad;
mod services;
mod snapshot;
mod startup;
mod storage;
mod viewer;
mod witness;

use std::time::{Duration, Instant};

use birth::Born;
use handover::{HistoryMove, Upgrade};
use parts::Server;
use reactor::{Channel, Port, Readiness, Signals, Task, earliest};
use recovery::Keeping;
use services::Services;

use crate::config::paths::Paths;
use crate::error::{Code, Context, Result};
use crate::keeper::{Key, News};
use crate::sys::process::{self, Change};
use crate::sys::{memory, spawn};

const BUFFER_BYTES: usize = 16 * 1024;
/// Work that is left over gets this long in a round, and then the loop looks for news again.
const ROUND: Duration = Duration::from_millis(3);
const NEWS_A_TURN: usize = 32;

struct Loop {
    server: Server,
    signals: Signals,
    upgrade: Option<Upgrade>,
    /// Brings back the histories that an upgrade, done or refused, has left in its file.
    returning: HistoryMove,
    keeping: Keeping,
    owes_reaping: bool,
    /// One buffer serves every read.
    buffer: Vec<u8>,
}

/// Serves until it is stopped, or is no longer needed. Returns the exit code.
pub fn run(paths: Paths) -> Result<u8> {
    let (mut server, signals) = match birth::begin(paths)? {
        Born::Done(code) => return Ok(code),
        Born::Loop(server, signals) => (*server, signals),
    };
    let keeping = Keeping::begin(&mut server);
    let buffer = vec![0; BUFFER_BYTES];
    let returning = HistoryMove::into_memory(&server.harnesses);
    Loop { server, signals, upgrade: None, returning, keeping, owes_reaping: false, buffer }
        .run()
        .map(|()| 0)
}

impl Loop {
    fn run(mut self) -> Result<()> {
        self.server.services.reactor.wake(Task::Keeper);
        self.server.services.reactor.wake(Task::Server);
        while !self.is_done() {
            let round = self.server.services.reactor.wait();
            let round = round.context(Code::Internal, || "cannot wait for events".into())?;
            for &(port, readiness) in &round.news {
                self.notice(port, readiness);
            }
            let began = Instant::now();
            for (at, &task) in round.tasks.iter().enumerate() {
                // Those with news come first, and at least one other always follows.
                if at > round.news.len() && began.elapsed() > ROUND {
                    self.server.services.reactor.postpone(&round.tasks[at..]);
                    break;
                }
                self.give_turn(task);
            }
            self.end_round();
        }
        last_writes::finish(self.server);
        Ok(())
    }

    fn notice(&mut self, port: Port, readiness: Readiness) {
        if port == Port::Listener {
            self.server.listener.notice(readiness);
        } else if let Some(channel) = self.channel(port) {
            channel.notice(readiness);
        }
    }

    fn channel(&mut self, port: Port) -> Option<&mut Channel> {
        let Server { services, harnesses, .. } = &mut self.server;
        match port {
            Port::Connection(id) => Some(&mut services.clients.get_mut(id)?.channel),
            Port::Tty(id) => Some(&mut services.viewers.get_mut(id)?.tty.channel),
            Port::Source(id) => harnesses.get_mut(id)?.console.source.as_mut()?.channel_mut(),
            Port::Signals | Port::Listener | Port::Keeper | Port::Log(_) => None,
        }
    }

    fn give_turn(&mut self, task: Task) {
        let Self { server, upgrade, buffer, .. } = self;
        match task {
            Task::Viewer(id) => attach::give_turn(server, id, buffer),
            Task::Harness(id) => {
                server.harnesses.give_turn(id, &mut server.services, buffer);
                attach::refresh_all(server, id);
            }
            Task::Connection(id) => {
                control::give_turn(server, upgrade, id, buffer);
                server.services.keeper.mark(Key::Server);
            }
            Task::Keeper => self.hear_keeper(),
            Task::Server => {
                control::accept(server);
                attach::finish_chores(server);
                server.fetches.advance(
                    &mut server.durable,
                    &mut server.harnesses,
                    &mut server.services,
                );
                server.services.keeper.mark(Key::Server);
                self.reap();
                self.watch_upgrade();
            }
        }
    }

    fn hear_keeper(&mut self) {
        let server = &mut self.server;
        for _ in 0..NEWS_A_TURN {
            let Server { services, harnesses, .. } = server;
            match services.keeper.receive() {
                Ok(None) => return,
                Ok(Some(News::Run(run))) => {
                    let id = harness::harness_of(&run);
                    harnesses
                        .work_on(id, services, |harness, services| harness.hear(run, services));
                }
                Ok(Some(News::Reload)) => {
                    server.fetches.signal();
                    services.reactor.wake(Task::Server);
                }
                Ok(Some(News::Stop)) => control::begin_stopping(server),
                Ok(Some(News::Upgraded(failure))) => handover::keeper_followed(server, failure),
                // The keeper was killed, and the server ends as if this process had been.
                Err(_) => std::process::exit(1),
            }
            server.services.keeper.mark(Key::Server);
        }
        server.services.reactor.wake(Task::Keeper);
    }

    /// The loop's children are the check of a new binary, backticks and `notify`. While one of the
    /// others is being started, which may hang, they are left for a later turn.
    fn reap(&mut self) {
        self.owes_reaping |= self.signals.take_child();
        if !self.owes_reaping {
            return;
        }
        let allowed = spawn::reaping_allowed();
        self.owes_reaping = allowed.is_none();
        let only = self.upgrade.as_ref().and_then(Upgrade::checker).filter(|_| allowed.is_none());
        while (allowed.is_some() || only.is_some())
            && let Some((pid, change)) = process::next_change(only)
        {
            if let (Change::Ended(code), Some(upgrade)) = (change, &mut self.upgrade) {
                upgrade.child_ended(pid, code);
            }
        }
    }

    fn watch_upgrade(&mut self) {
        if self.upgrade.take_if(|upgrade| !upgrade.advance(&mut self.server)).is_some() {
            self.returning = HistoryMove::into_memory(&self.server.harnesses);
        }
        if !self.upgrade.as_ref().is_some_and(Upgrade::is_moving_histories) {
            // A move into memory cannot fail, and asks for its next turn itself.
            _ = self.returning.advance(&mut self.server);
        }
    }

    /// What follows from the round's turns together: forgetting, storing and answering.
    fn end_round(&mut self) {
        self.server.follow_plan();
        let Server { services, harnesses, durable, .. } = &mut self.server;
        let now = services.now();
        durable.archive.notice(harnesses, now);
        let settled = harnesses.settle(services);
        if settled.changed {
            durable.store.touch();
        }
        if !durable.is_applying() {
            harnesses.keep_order(services);
        }
        durable.advance(harnesses, services);
        startup::open_if_due(&mut self.server);
        self.keeping.advance(&mut self.server);
        let Server { services, harnesses, durable, jobs, leaves_at, had_client, opens_at, .. } =
            &mut self.server;
        jobs.advance(harnesses, durable, services);

        let Services { alerts, viewers, reactor, paths, .. } = services;
        let alerts = alerts.advance(viewers, reactor, paths);
        let first_client = leaves_at.filter(|&at| !*had_client && at > now);
        let upgrade = self.upgrade.as_ref().and_then(Upgrade::deadline);
        services.reactor.schedule(
            Task::Server,
            earliest([
                durable.due(),
                harnesses.due(),
                jobs.due(now),
                alerts,
                first_client,
                upgrade,
                *opens_at,
            ]),
        );
        self.server.has_garbage |= settled.freed;
        if self.server.has_garbage && self.server.services.reactor.ready().is_empty() {
            self.server.has_garbage = false;
            memory::release_freed();
        }
    }

    fn is_done(&self) -> bool {
        let Server { services, harnesses, durable, leaves_at, had_client, .. } = &self.server;
        let ready = services.reactor.ready();
        if harnesses.is_stopping() {
            return harnesses.all().all(|harness| harness.life.is_at_rest() && !harness.is_busy())
                && !durable.is_applying()
                && !ready.iter().any(|task| matches!(task, Task::Harness(_)));
        }
        ready.is_empty()
            && harnesses.all().next().is_none()
            && services.clients.count() == 0
            && leaves_at.is_some_and(|at| *had_client || services.now() >= at)
    }
}
