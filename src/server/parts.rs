//! What the server consists of. The loop in `mod.rs` gives each part its turns.

use std::os::fd::OwnedFd;

use super::chores::Chore;
use super::clients::{Caller, Listener};
use super::durable::Durable;
use super::fetches::Fetches;
use super::harness::Harness;
use super::harness::registry::Harnesses;
use super::jobs::Jobs;
use super::reactor::{ConnectionId, HarnessId, Task};
use super::services::Services;
use super::viewer::{Delivery, Viewer};
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::keeper::Death;
use crate::limits::QUEUED_INPUT_BYTES;
use crate::protocol::reply::{Daemon, LoopDeath};
use crate::protocol::{PROTO_VERSION, VERSION};
use crate::text;

pub struct Server {
    pub services: Services,
    pub harnesses: Harnesses,
    pub durable: Durable,
    pub jobs: Jobs,
    pub fetches: Fetches,
    pub chores: Vec<Chore>,
    pub listener: Listener,
    /// `None` if another server has the folder that holds the scratch folders.
    pub folder_lock: Option<OwnedFd>,
    /// What was last copied, in the history pager or by screen's commands.
    pub copied: Vec<u8>,
    /// In Unix seconds.
    pub started_at: u64,
    /// It started itself, and goes when it is not needed, or at this time if no client has come.
    pub leaves_at: Option<u64>,
    pub had_client: bool,
    /// Until then, or until the stored programs have started, no client is served.
    pub opens_at: Option<u64>,
    /// The latest deaths of the loop, oldest first.
    pub deaths: Vec<Death>,
    /// Who has asked for an upgrade that the keeper has yet to follow.
    pub upgrading_for: Option<Caller>,
    /// Much memory has been freed, and should go back to the system.
    pub has_garbage: bool,
}

impl Server {
    /// A viewer, and the harness that has its focus.
    pub fn viewer(&self, connection: ConnectionId) -> Option<(&Viewer, &Harness)> {
        let viewer = self.services.viewers.get(connection)?;
        Some((viewer, self.harnesses.get(viewer.focus())?))
    }

    /// Works on the harness that has a viewer's focus, if there is such a viewer.
    pub fn work_on_shown(
        &mut self,
        connection: ConnectionId,
        work: impl FnOnce(&mut Harness, &mut Services),
    ) {
        if let Some(viewer) = self.services.viewers.get(connection) {
            self.harnesses.work_on(viewer.focus(), &mut self.services, work);
        }
    }

    /// Has a session stored from now on, or no longer. Returns the first window that this concerns.
    pub fn keep_session(&mut self, session: &str, is_kept: bool) -> Result<HarnessId> {
        let Self { harnesses, durable, services, .. } = self;
        let windows = harnesses.windows_of(session).filter(|it| it.is_scratch());
        let windows: Vec<HarnessId> = windows.map(Harness::id).collect();
        let &first = windows.first().ok_or_else(|| {
            Error::new(
                Code::BadRequest,
                format!("{session} is defined in a file, and always comes back"),
            )
            .next("`keep` is for what `harness run` has started")
        })?;
        for id in windows {
            harnesses.work_on(id, services, |window, services| window.set_kept(is_kept, services));
        }
        durable.archive.hurry(session, services.now());
        Ok(first)
    }

    /// Goes on with the file that is being applied, if there is one.
    pub fn follow_plan(&mut self) {
        if let Some(changes) = self.durable.follow_plan(&mut self.harnesses, &mut self.services) {
            self.jobs.take_changes(changes);
            // A reload that a signal asked for may have been waiting.
            self.services.reactor.wake(Task::Server);
        }
    }

    /// Applies the rest of it at once, before a stop or an upgrade.
    pub fn finish_plan(&mut self) {
        while self.durable.is_applying() {
            self.follow_plan();
        }
    }

    /// Keeps text for a later paste, as much as a program's input can take.
    pub fn copy(&mut self, mut text: Vec<u8>) {
        text.truncate(QUEUED_INPUT_BYTES);
        text.shrink_to_fit();
        self.copied = text;
    }

    /// Writes to a program what is not typing: a reply, or a report.
    pub fn deliver(&mut self, (id, bytes): Delivery) {
        if !bytes.is_empty() {
            self.harnesses.work_on(id, &mut self.services, |harness, services| {
                harness.console.write_input(&bytes, &mut services.reactor);
            });
        }
    }

    pub fn info(&self) -> Daemon {
        let paths = &self.services.paths;
        let describe = |it: &Death| LoopDeath { at: text::timestamp(it.at), cause: it.cause() };
        Daemon {
            pid: std::os::unix::process::parent_id(),
            loop_pid: Some(std::process::id()),
            loop_deaths: self.deaths.iter().map(describe).collect(),
            version: VERSION.into(),
            proto_version: PROTO_VERSION.into(),
            socket: Bytes::of(&paths.socket),
            started_at: text::timestamp(self.started_at),
            harnesses: self.harnesses.registered().count(),
            config: paths.config.as_ref().map(Bytes::of),
            state: self.durable.store.owned_path().map(Bytes::of),
            log: Bytes::of(paths.of_server("log")),
        }
    }
}
