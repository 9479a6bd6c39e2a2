//! The server's loop: one thread, which sleeps until a descriptor or a deadline wakes it.
//!
//! In each round, every task that is ready gets one turn of bounded work. One that has more to do
//! wakes itself for the next round.

mod attach;
mod clients;
mod control;
mod durable;
mod guard;
mod handover;
mod harness;
mod jobs;
mod parts;
mod reactor;
mod scratchpad;
mod services;
mod snapshot;
mod startup;
mod storage;
mod viewer;

use handover::{Role, Upgrade};
use parts::Server;
use reactor::{Channel, Port, Reactor, Readiness, Signal, Signals, Task, earliest};

use crate::config::paths::Paths;
use crate::error::{Code, Context, Result};
use crate::protocol::request::Reload;
use crate::sys::{memory, process};

const BUFFER_BYTES: usize = 16 * 1024;

struct Loop {
    server: Server,
    signals: Signals,
    upgrade: Option<Upgrade>,
    /// One buffer serves every read.
    buffer: Vec<u8>,
    /// Much memory has been freed, and should go back to the system.
    has_garbage: bool,
}

/// Serves until it is stopped, or is no longer needed.
pub fn run(paths: Paths) -> Result<()> {
    let snapshot = match handover::role() {
        Some(Role::Check) => return handover::check(),
        Some(Role::Successor(snapshot)) => Some(snapshot),
        None => None,
    };
    let has_garbage = snapshot.is_some();
    let opened = Reactor::new().and_then(|reactor| Ok((Signals::watch(&reactor)?, reactor)));
    let failed = || "cannot start the server".into();
    let (signals, reactor) =
        opened.or_next(Code::DaemonUnreachable, failed, "raise the limit on open files")?;
    guard::log_panics(&paths);
    let server = match snapshot {
        Some(snapshot) => handover::take_over(snapshot, reactor)?,
        None => startup::start(paths, reactor)?,
    };
    Loop { server, signals, upgrade: None, buffer: vec![0; BUFFER_BYTES], has_garbage }.run()
}

impl Loop {
    fn run(mut self) -> Result<()> {
        // A SIGCHLD may have been lost in an upgrade.
        self.reap();
        self.server.services.reactor.wake(Task::Server);
        while !self.is_done() {
            let round = self.server.services.reactor.wait();
            let round = round.context(Code::Internal, || "cannot wait for events".into())?;
            for (port, readiness) in round.news {
                self.notice(port, readiness);
            }
            for task in round.tasks {
                guard::contain(|| self.give_turn(task));
            }
            guard::contain(|| self.end_round());
        }
        startup::finish(self.server);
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
            Port::Source(id) => Some(harnesses.get_mut(id)?.console.source.as_mut()?.channel_mut()),
            Port::Log(id) => harnesses.get_mut(id)?.console.logs.user.as_mut(),
            Port::Signals | Port::Listener => None,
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
            Task::Connection(id) => control::give_turn(server, upgrade, id, buffer),
            Task::Server => {
                self.take_signals();
                control::accept(&mut self.server);
                if let Some(upgrade) = &mut self.upgrade {
                    upgrade.watch(self.server.services.now());
                }
            }
        }
    }

    fn take_signals(&mut self) {
        for signal in self.signals.take() {
            match signal {
                Signal::ChildEnded => self.reap(),
                Signal::Stop => control::begin_stopping(&mut self.server),
                Signal::Reload => {
                    let Server { durable, harnesses, services, .. } = &mut self.server;
                    if let Err(error) = durable.reload(Reload::default(), harnesses, services) {
                        services.log(&error.message);
                    }
                }
            }
        }
    }

    fn reap(&mut self) {
        while let Some((pid, code)) = process::reap() {
            match self.upgrade.take_if(|upgrade| upgrade.checker == pid) {
                Some(upgrade) => upgrade.finish(&mut self.server, code),
                None => self.server.harnesses.reaped(pid, code, &mut self.server.services),
            }
        }
    }

    /// What follows from the round's turns together: forgetting, storing and answering.
    fn end_round(&mut self) {
        let Server { services, harnesses, durable, jobs, leaves_at, had_client, .. } =
            &mut self.server;
        let now = services.now();
        let settled = harnesses.settle(services, &mut self.buffer);
        if settled.forgot {
            durable.store.touch();
        }
        if durable.store.due().is_some_and(|due| now >= due) {
            durable.write_state(harnesses, services);
        }
        jobs.finish(harnesses, &durable.store, services);

        let first_client = leaves_at.filter(|&at| !*had_client && at > now);
        let upgrade = self.upgrade.as_ref().map(|upgrade| upgrade.deadline);
        services
            .reactor
            .schedule(Task::Server, earliest([durable.store.due(), first_client, upgrade]));
        self.has_garbage |= settled.freed;
        if self.has_garbage && services.reactor.ready().is_empty() {
            self.has_garbage = false;
            memory::release_freed();
        }
    }

    fn is_done(&self) -> bool {
        let Server { services, harnesses, leaves_at, had_client, .. } = &self.server;
        let ready = services.reactor.ready();
        if harnesses.is_stopping() {
            return harnesses.all().all(|harness| harness.life.is_at_rest() && !harness.is_busy())
                && !ready.iter().any(|task| matches!(task, Task::Harness(_)));
        }
        ready.is_empty()
            && harnesses.all().next().is_none()
            && services.clients.count() == 0
            && leaves_at.is_some_and(|at| *had_client || services.now() >= at)
    }
}
