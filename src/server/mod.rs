//! The server: one thread and one loop, which sleeps until a descriptor or a deadline wakes it.

mod apply;
mod attach;
mod channel;
mod connection;
mod console;
mod durable;
mod fields;
mod folders;
mod guard;
mod handover;
mod harness;
mod hub;
mod journal;
mod launch;
mod listener;
mod registry;
mod requests;
mod rotating;
mod scratchpad;
mod store;
mod table;

use channel::Slot;
use harness::Harness;
use hub::{Hub, SERVER, earliest};
use journal::Journal;
use listener::Listener;
use mio::{Events, Interest, Poll};
use rand::TryRng;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook_mio::v1_0::Signals;
use table::{Id, Table};

use crate::config::paths::Paths;
use crate::error::{Code, Context, Result};
use crate::protocol::{Close, Reason};
use crate::supervisor::lifecycle::Event;
use crate::sys::fd::Fd;
use crate::sys::{clock, memory, process, tty};

/// One buffer serves every read.
const BUFFER_BYTES: usize = 16 * 1024;
/// A server that was started for a client gives up if that client never comes.
const FIRST_CLIENT_MS: u64 = 30_000;
/// Among the server's own descriptors, signals have the slot that a harness's log has.
const SIGNALS: Slot = Slot::Log;

/// All that crosses a handover, besides the connections.
#[derive(Serialize, Deserialize)]
pub struct Core {
    listener: Listener,
    folder_lock: Option<Fd>,
    harnesses: Table<Harness>,
    durable: durable::Durable,
    jobs: Vec<registry::Job>,
    /// For the client that started the server.
    notices: Vec<String>,
    last_id: Id,
    /// The one that the server started with.
    umask: u32,
    started_at: u64,
    /// It started itself, and goes when it is not needed, or at this time if no client has come.
    leaves_at: Option<u64>,
    had_client: bool,
    stopping: bool,
}

struct Server {
    core: Core,
    hub: Hub,
    signals: Signals,
    upgrade: Option<handover::Upgrade>,
    /// Much memory has been freed, and should go back to the system.
    has_garbage: bool,
}

/// Serves until it is stopped, or is no longer needed.
pub fn run(paths: Paths) -> Result<()> {
    let server = match handover::role() {
        Some(handover::Role::Check) => return handover::check(),
        Some(handover::Role::Successor(state)) => Server::take_over(state)?,
        None => Server::start(paths)?,
    };
    server.serve_all()
}

fn new_poll() -> Result<Poll> {
    Poll::new().or_next(
        Code::DaemonUnreachable,
        || "cannot start the server".into(),
        "raise the limit on open files",
    )
}

fn random() -> u32 {
    // Nothing depends on its being secret, and a name that is taken is passed over.
    rand::rngs::SysRng.try_next_u32().unwrap_or_else(|_| clock::monotonic_ms() as u32)
}

impl Server {
    fn start(paths: Paths) -> Result<Self> {
        let (umask, (open_files, most_files)) = (process::current_umask(), process::open_files());
        process::set_private_umask();
        // macOS refuses more than 10240, whatever the hard limit says.
        _ = process::set_open_files(most_files.min(1 << 16).max(open_files))
            || process::set_open_files(10_240);
        let inherited = Listener::inherited(&paths);
        let leaves_at = inherited.is_some().then(|| clock::monotonic_ms() + FIRST_CLIENT_MS);
        let listener = match inherited {
            Some(listener) => listener,
            None => Listener::claim(&paths).inspect(|_| tty::leave_controlling())?,
        };
        // The folder that it was started in must be free to be unmounted.
        _ = std::env::set_current_dir("/");
        let core = Core {
            listener,
            folder_lock: folders::lock(&paths),
            harnesses: Table::default(),
            durable: Default::default(),
            jobs: Vec::new(),
            notices: Vec::new(),
            last_id: SERVER,
            umask,
            started_at: clock::unix_s(),
            leaves_at,
            had_client: false,
            stopping: false,
        };
        let mut server = Self::assemble(core, Hub::new(new_poll()?, paths, open_files))?;
        if leaves_at.is_none() {
            Journal::tell(&format!("serving on {}", server.hub.paths.socket.display()));
        }
        server.restore();
        server.core.notices.iter().for_each(|notice| server.hub.journal.write(notice));
        Ok(server)
    }

    fn assemble(core: Core, hub: Hub) -> Result<Self> {
        guard::log_panics(&hub.paths);
        let watch = || {
            // SIGXFSZ is caught so that a file size limit is an error from `write`.
            let mut signals = Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGXFSZ])?;
            hub.registry().register(
                &mut signals,
                channel::token(SERVER, SIGNALS),
                Interest::READABLE,
            )?;
            nix::sys::signal::SigSet::all().thread_unblock()?;
            std::io::Result::Ok(signals)
        };
        let signals = watch().or_next(
            Code::DaemonUnreachable,
            || "cannot watch signals".into(),
            "raise the limit on open files",
        )?;
        let mut server = Self { core, hub, signals, upgrade: None, has_garbage: false };
        server.each_channel(|channel, registry| _ = channel.register(registry));
        Ok(server)
    }

    fn new_id(&mut self) -> Id {
        self.core.last_id += 1;
        self.core.last_id
    }

    fn serve_all(mut self) -> Result<()> {
        let (mut events, mut buffer) = (Events::with_capacity(256), vec![0; BUFFER_BYTES]);
        let mut turn = Vec::new();
        self.hub.wake(SERVER);
        while !self.is_done() {
            let wait = self.hub.may_sleep();
            match self.hub.poll.poll(&mut events, wait) {
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
                polled => polled.context(Code::Internal, || "cannot wait for events".into())?,
            }
            self.hub.now = clock::monotonic_ms();
            // News goes before work that is left over, so that a key overtakes another's flood.
            std::mem::swap(&mut turn, &mut self.hub.ready);
            events.iter().for_each(|event| self.notice(event));
            turn.drain(..).for_each(|id| self.hub.wake(id));
            self.hub.fire_timers();
            std::mem::swap(&mut turn, &mut self.hub.ready);
            for id in turn.drain(..) {
                guard::contain(|| self.give_turn(id, &mut buffer));
            }
            guard::contain(|| self.end_turn(&mut buffer));
        }
        self.finish();
        Ok(())
    }

    fn notice(&mut self, event: &mio::event::Event) {
        let (id, slot) = channel::owner(event.token());
        if let Some(harness) = self.core.harnesses.get_mut(id) {
            harness.console.channels(slot).for_each(|channel| channel.notice(event));
        } else if let Some(connection) = self.hub.connections.get_mut(id) {
            connection.channel.notice(event);
        } else if id == SERVER && slot != SIGNALS {
            self.core.listener.sockets.iter_mut().for_each(|socket| socket.notice(event));
        }
        self.hub.wake(id);
    }

    fn give_turn(&mut self, id: Id, buffer: &mut [u8]) {
        if let Some(harness) = self.core.harnesses.get_mut(id) {
            guard::harness(harness, &mut self.hub, |harness, hub| harness.pump(hub, buffer));
        } else if id == SERVER {
            self.take_signals();
            self.accept();
            self.watch_upgrade();
        } else {
            self.serve(id, buffer);
        }
    }

    fn take_signals(&mut self) {
        for signal in self.signals.pending() {
            match signal {
                SIGCHLD => self.reap(),
                SIGTERM | SIGINT => self.begin_stopping(),
                SIGHUP => self.reload_unasked(),
                _ => {}
            }
        }
    }

    fn end_turn(&mut self, buffer: &mut [u8]) {
        self.settle(buffer);
        if self.core.durable.store.due().is_some_and(|due| self.hub.now >= due) {
            self.save_state();
        }
        self.finish_jobs();
        let first_client =
            self.core.leaves_at.filter(|&at| !self.core.had_client && at > self.hub.now);
        let upgrade = self.upgrade.as_ref().map(|upgrade| upgrade.deadline);
        self.hub.set_timer(
            SERVER,
            earliest(self.core.durable.store.due(), earliest(first_client, upgrade)),
        );
        if self.hub.ready.is_empty() && std::mem::take(&mut self.has_garbage) {
            memory::release_freed();
        }
    }

    fn save_state(&mut self) {
        let state = self.state();
        self.core.durable.store.save(&state, &self.hub);
    }

    /// Stops every harness as `stop` would, but not as a user's wish. Asked again, it kills them.
    fn begin_stopping(&mut self) {
        let is_urgent = std::mem::replace(&mut self.core.stopping, true);
        for id in self.ids(|_| true) {
            self.with_harness(id, |harness, hub| {
                let grace_ms = if is_urgent { 0 } else { harness.grace_ms() };
                if harness.is_scratch() {
                    harness.remove(grace_ms, hub)
                } else {
                    harness.on(Event::Stop { grace_ms }, hub)
                }
                for connection in harness
                    .console
                    .viewers
                    .iter()
                    .map(|viewer| viewer.connection)
                    .collect::<Vec<_>>()
                {
                    harness.console.detach(
                        connection,
                        Close { reason: Reason::Shutdown, ..Close::default() },
                        hub,
                    );
                }
            });
        }
    }

    fn is_done(&self) -> bool {
        if !self.hub.ready.is_empty() && !self.core.stopping {
            return false;
        }
        let is_settled = |harness: &Harness| {
            harness.life.is_at_rest()
                && harness.cleaner.is_none()
                && !self.hub.ready.contains(&harness.console.id)
        };
        let is_unwanted = self.core.harnesses.len() == 0 && self.hub.connections.len() == 0;
        let may_leave =
            self.core.leaves_at.is_some_and(|at| self.core.had_client || self.hub.now >= at);
        self.core.stopping && self.core.harnesses.iter().all(is_settled) || is_unwanted && may_leave
    }

    /// Clients learn of the end from their connections, so those close after the locks.
    fn finish(mut self) {
        self.save_state();
        self.finish_jobs();
        let Self { core: Core { listener, durable, folder_lock, .. }, hub, .. } = self;
        if folder_lock.is_some() {
            folders::tidy(&hub.paths);
        }
        drop((durable, folder_lock));
        listener.close(&hub.paths);
    }
}
