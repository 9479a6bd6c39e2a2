//! Copies of the raw output: a user's `--log`, and a durable harness's own log.
//!
//! Threads write them, so neither can hold the loop. One that is behind holds its own program, and
//! the news of that program's end, so that whoever hears of the end finds all the output in the
//! file. It holds a stop only for a moment.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::durable_log::DurableLog;
use super::user_log::UserLog;
use crate::error::cause;
use crate::keeper::Key;
use crate::limits::{LOG_PATIENCE_MS, LOG_QUEUE_BYTES, STOP_PATIENCE_MS};
use crate::server::reactor::{HarnessId, Port, Reactor, earliest};
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::{Kind, Spool};

pub struct Logs {
    id: HarnessId,
    user: Option<UserLog>,
    durable: Option<DurableLog>,
    stage: Stage,
    /// Since when the end of a run, or a removal, has been waiting for them.
    awaited_since: Option<u64>,
    /// The user's pipe has been closed, so a later run has no log.
    has_closed_pipe: bool,
    /// The user's log gets no more, and is closed once it has what is queued.
    pub is_user_off: bool,
    /// The user's log is being opened, and the program waits so that it misses nothing.
    pub is_user_coming: bool,
    /// Why some output is missing from one of them.
    loss: Option<String>,
}

/// Where the harness is, as far as its logs care.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Running,
    /// Somebody has asked for the end.
    Stopping,
    /// No run is to come, unless somebody asks.
    AtRest,
    Gone,
}

impl Logs {
    pub fn new(id: HarnessId) -> Self {
        Self {
            id,
            user: None,
            durable: None,
            stage: Stage::Running,
            awaited_since: None,
            has_closed_pipe: false,
            is_user_off: false,
            is_user_coming: false,
            loss: None,
        }
    }

    pub fn take_user(&mut self, file: File, now: u64) {
        self.user = Some(UserLog::new(file, now));
    }

    pub fn has_user(&self) -> bool {
        self.user.is_some()
    }

    pub fn is_user_on(&self) -> bool {
        self.has_user() && !self.is_user_off
    }

    /// What the log holds from earlier servers then comes from `read_earlier`.
    pub fn open_durable(&mut self, path: PathBuf, now: u64) {
        self.durable = Some(DurableLog::new(path, now));
    }

    pub fn has_earlier(&self) -> bool {
        self.stage != Stage::Gone && self.durable.as_ref().is_some_and(DurableLog::is_reading)
    }

    /// The next piece, if it has come. If not, the harness gets a turn when it does.
    pub fn read_earlier(&mut self, reactor: &Reactor) -> Option<Vec<u8>> {
        self.durable.as_mut()?.read(Port::Log(self.id), reactor)
    }

    pub fn write(&mut self, bytes: &[u8], services: &Services) {
        if let Some(log) = self.user.as_mut().filter(|_| !self.is_user_off) {
            log.write(bytes, services.now());
        } else if self.has_closed_pipe {
            self.report("its pipe was closed at the end of an earlier run", services);
        }
        self.write_durable(bytes, services);
    }

    pub fn write_durable(&mut self, bytes: &[u8], services: &Services) {
        let Some(log) = &mut self.durable else { return };
        // Only runs that are stopped again and again get this far.
        if log.spool.queued() >= 4 * LOG_QUEUE_BYTES {
            return self.report("its file system does not answer", services);
        }
        log.spool.push(bytes, services.now());
    }

    fn report(&mut self, cause: &str, services: &Services) {
        if self.loss.is_none() {
            let loss = format!("output is missing from a log: {cause}");
            services.log(&loss);
            self.loss = Some(loss);
        }
    }

    /// Those that the program waits for.
    fn heeded(&self) -> impl Iterator<Item = &Spool> {
        let user = self.user.as_ref().filter(|log| !log.is_given_up()).map(UserLog::spool);
        user.into_iter().chain(self.durable.as_ref().map(|log| &log.spool))
    }

    /// Why output is missing from one of them, or is long in coming.
    pub fn problem(&self, now: u64) -> Option<String> {
        let is_stuck = |log: &Spool| !log.is_empty() && now >= log.moved_at + LOG_PATIENCE_MS;
        let stuck = self.heeded().any(is_stuck);
        self.loss.clone().or_else(|| stuck.then(|| "a log has stopped taking output".into()))
    }

    pub fn holds_program(&self) -> bool {
        // A program that is told to stop may have a last word to say.
        let most = LOG_QUEUE_BYTES * if self.stage == Stage::Stopping { 2 } else { 1 };
        self.is_user_coming
            || self.has_earlier()
            || self.is_awaited()
            || self.heeded().any(|log| log.queued() >= most)
    }

    /// Whether a script that looked now would find all the output so far.
    pub fn is_flushed(&self) -> bool {
        let has_durable = |log: &DurableLog| log.spool.is_empty() && self.stage != Stage::Gone;
        self.user.as_ref().is_none_or(UserLog::is_flushed)
            && self.durable.as_ref().is_none_or(has_durable)
    }

    /// Makes them `is_awaited` until what they have now is written, and the earlier output is read.
    pub fn flush(&mut self, now: u64) {
        if !self.is_caught_up() {
            self.awaited_since.get_or_insert(now);
        }
    }

    fn is_caught_up(&self) -> bool {
        self.is_flushed() && !self.has_earlier()
    }

    pub fn is_awaited(&self) -> bool {
        self.awaited_since.is_some()
    }

    pub fn begin_run(&mut self) {
        self.stage = Stage::Running;
        self.awaited_since = None;
    }

    /// From now on they are awaited only for a moment.
    pub fn hurry(&mut self) {
        if self.stage == Stage::Running {
            self.stage = Stage::Stopping;
        }
    }

    /// A pipe is closed once it has everything, since its reader waits for that.
    pub fn rest(&mut self) {
        if self.stage != Stage::Gone {
            self.stage = Stage::AtRest;
        }
    }

    /// Its own log is deleted, and the user's is closed once it has everything.
    pub fn remove(&mut self, now: u64) {
        self.stage = Stage::Gone;
        if let Some(log) = &mut self.user {
            log.end(now);
        }
        if self.durable.is_some() {
            self.flush(now);
        }
    }

    /// Whether they have more to do.
    pub fn is_in_use(&self) -> bool {
        !self.is_flushed() || self.stage == Stage::Gone && self.user.is_some()
    }

    /// Returns when to come back. What is urgent is not held back to make a larger batch.
    pub fn advance(&mut self, is_urgent: bool, services: &mut Services) -> Option<u64> {
        let is_urgent = is_urgent || self.is_awaited() || self.stage != Stage::Running;
        let user = self.advance_user(is_urgent, services);
        let durable = self.advance_durable(is_urgent, services);
        let since = self.awaited_since.filter(|_| self.stage != Stage::Running);
        let deadline = since.map(|since| since + STOP_PATIENCE_MS);
        let is_late = deadline.is_some_and(|at| services.now() >= at);
        if self.is_awaited() && (self.is_caught_up() || is_late) {
            self.awaited_since = None;
            if let Some(log) = &mut self.durable {
                log.stop_reading();
            }
            // Whatever has been waiting goes on in another turn.
            return Some(services.now());
        }
        earliest([user, durable, deadline])
    }

    fn advance_user(&mut self, is_urgent: bool, services: &mut Services) -> Option<u64> {
        let log = self.user.as_mut()?;
        let mut next =
            log.advance(Port::Log(self.id), is_urgent || self.is_user_off, &services.reactor);
        let loss = log.loss.take();
        let is_over = match self.stage {
            _ if self.is_user_off && log.spool().is_empty() => true,
            Stage::Running | Stage::Stopping => false,
            Stage::AtRest => log.spool().kind() == Some(Kind::Pipe) && log.spool().is_empty(),
            Stage::Gone => {
                next = log.lingers_until(services.now());
                next.is_none()
            }
        };
        if let Some(cause) = loss {
            self.report(&cause, services);
        }
        if is_over {
            self.has_closed_pipe = !self.is_user_off;
            self.close_user(services);
            // The keeper has a copy of the descriptor, until the record changes.
            services.keeper.mark(Key::Harness(self.id.0));
        }
        next
    }

    fn advance_durable(&mut self, is_urgent: bool, services: &Services) -> Option<u64> {
        if self.stage == Stage::Gone {
            self.durable.take_if(|log| log.delete(Port::Log(self.id), &services.reactor));
            return None;
        }
        let log = self.durable.as_mut()?;
        let next = log.advance(Port::Log(self.id), is_urgent, &services.reactor);
        if let Some(error) = log.spool.failure.take() {
            self.report(&cause(&error), services);
        }
        next
    }

    fn close_user(&mut self, services: &Services) {
        let left = self.user.take().map(|log| log.close(Port::Log(self.id), &services.reactor));
        if let Some(left @ 1..) = left {
            services.log(&format!("a log was closed with {left} bytes that it had not taken"));
        }
    }

    /// The server can wait for them no longer.
    pub fn abandon(&mut self, services: &Services) {
        self.close_user(services);
        if self.durable.take().is_some_and(|log| log.spool.queued() > 0) {
            self.report("its file system does not answer", services);
        }
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Logs {
        let mut saved = snapshot::Logs {
            problem: self.loss.clone(),
            stage: match self.stage {
                Stage::Running => snapshot::LogStage::Running,
                Stage::Stopping => snapshot::LogStage::Stopping,
                Stage::AtRest => snapshot::LogStage::AtRest,
                Stage::Gone => snapshot::LogStage::Gone,
            },
            awaited_since: self.awaited_since,
            has_closed_pipe: self.has_closed_pipe,
            is_user_off: self.is_user_off,
            ..snapshot::Logs::default()
        };
        if let Some(log) = &self.user {
            log.save(&mut saved, kept);
        }
        if let Some(log) = &self.durable {
            log.save(&mut saved, kept);
        }
        saved
    }

    pub fn restore(
        mut saved: snapshot::Logs,
        id: HarnessId,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        Ok(Self {
            id,
            user: UserLog::restore(&mut saved, reactor.now(), inherited)?,
            durable: DurableLog::restore(&mut saved, reactor.now(), inherited)?,
            stage: match saved.stage {
                snapshot::LogStage::Running => Stage::Running,
                snapshot::LogStage::Stopping => Stage::Stopping,
                snapshot::LogStage::AtRest => Stage::AtRest,
                snapshot::LogStage::Gone => Stage::Gone,
            },
            awaited_since: saved.awaited_since,
            has_closed_pipe: saved.has_closed_pipe,
            is_user_off: saved.is_user_off,
            is_user_coming: false,
            loss: saved.problem,
        })
    }
}
