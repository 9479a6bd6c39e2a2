//! When one session is saved, and the save that is under way.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use super::draft::{Draft, Look, Saved};
use crate::error::cause;
use crate::protocol::{CANNOT_SAVE, frame};
use crate::server::harness::registry::Harnesses;
use crate::server::reactor::{Pending, Reactor, Task};
use crate::stored::file::{self, Contents, Save};
use crate::stored::record::Session;
use crate::terminal::Budget;

/// From a change to its save.
const PAUSE_MS: u64 = 2000;
/// From a failure to the next try.
const RETRY_MS: u64 = 2000;

pub struct Saving {
    path: PathBuf,
    saved: Saved,
    /// When the next save begins.
    due: Option<u64>,
    /// A request waits for the next save.
    is_next_awaited: bool,
    /// And for the one that is under way.
    is_awaited: bool,
    stage: Stage,
    /// Why the last one failed.
    pub problem: Option<String>,
}

enum Stage {
    Idle,
    /// After a start, an upgrade, a death of the loop or a failure, only the file knows the last save.
    Reading(Option<Pending<Saved>>),
    Gathering(Draft),
    Writing(Option<Pending<io::Result<Option<Contents>>>>, Box<Session>, HashMap<String, Look>),
}

impl Saving {
    pub fn new(path: PathBuf, saved: Saved) -> Self {
        let stage = Stage::Idle;
        Self {
            path,
            saved,
            due: None,
            is_next_awaited: false,
            is_awaited: false,
            stage,
            problem: None,
        }
    }

    /// The session may have changed.
    pub fn touch(&mut self, now: u64) {
        self.due.get_or_insert(now + PAUSE_MS);
    }

    /// It has, and someone waits to hear that this is stored.
    pub fn hurry(&mut self, now: u64) {
        self.due = Some(now);
        self.is_next_awaited = true;
    }

    pub fn is_awaited(&self) -> bool {
        self.is_next_awaited || self.is_awaited
    }

    /// Lets those that wait go, with a warning.
    pub fn give_up(&mut self) {
        if self.is_awaited() {
            self.is_next_awaited = false;
            self.is_awaited = false;
            self.fail("its file system does not answer");
        }
    }

    pub fn has_thread(&self) -> bool {
        matches!(self.stage, Stage::Reading(_) | Stage::Writing(..))
    }

    pub fn is_at_rest(&self) -> bool {
        matches!(self.stage, Stage::Idle) && self.due.is_none()
    }

    pub fn is_overdue(&self, now: u64) -> bool {
        matches!(self.stage, Stage::Idle) && self.due.is_some_and(|at| now >= at)
    }

    /// It has neither a window nor a file.
    pub fn is_over(&self) -> bool {
        self.is_at_rest() && self.saved.session.windows.is_empty()
    }

    /// Returns when to come back, if its thread does not end before.
    pub fn advance(
        &mut self,
        name: &str,
        may_begin: bool,
        harnesses: &mut Harnesses,
        reactor: &Reactor,
        budget: &mut Budget,
    ) -> Option<u64> {
        let now = reactor.now();
        self.take_outcome(now);
        if may_begin && self.is_overdue(now) {
            self.due = None;
            self.is_awaited = std::mem::take(&mut self.is_next_awaited);
            self.stage = match self.saved.session.windows.is_empty() {
                true => self.read_back(reactor),
                false => Stage::Gathering(Draft::default()),
            };
        }
        if let Stage::Reading(work) = &mut self.stage
            && let Some(saved) = Pending::take(work)
        {
            self.saved = saved;
            self.stage = Stage::Gathering(Draft::default());
        }
        if let Stage::Gathering(draft) = &mut self.stage
            && let Some(session) = draft.advance(name, &self.saved, harnesses, now, budget)
        {
            let draft = std::mem::take(draft);
            self.write(session, draft, reactor);
        }
        match self.stage {
            Stage::Idle => self.due.filter(|_| may_begin),
            Stage::Gathering(_) => Some(now),
            Stage::Reading(_) | Stage::Writing(..) => None,
        }
    }

    fn read_back(&self, reactor: &Reactor) -> Stage {
        let path = self.path.clone();
        Stage::Reading(Some(reactor.workers().run(Task::Server, move || Saved::read(&path))))
    }

    fn write(&mut self, session: Session, draft: Draft, reactor: &Reactor) {
        if draft.is_doubtful {
            self.touch(reactor.now());
        }
        let (old, read_back) = (&self.saved.session, self.saved.read_back.take());
        if read_back.is_none() && frame::to_json(&session) == frame::to_json(old) {
            self.saved.looks = draft.looks;
            self.is_awaited = false;
            self.stage = Stage::Idle;
            return;
        }
        if self.saved.contents.is_none() && read_back.is_none() {
            // Some pictures may be of blocks that only the earlier server's file has.
            self.stage = self.read_back(reactor);
            return;
        }
        // The history of a window that has been removed must go from the disk too.
        let stays = |name: &str| session.windows.iter().any(|window| window.name == name);
        let purges = !old.windows.iter().all(|window| stays(&window.name));
        let mut save = Save { session: session.clone(), blocks: draft.blocks, purges };
        let (path, contents) = (self.path.clone(), self.saved.contents.take());
        let work = move || match save.session.windows.is_empty() {
            true => file::remove(&path).map(|()| None),
            false => {
                save.blocks.extend(read_back.into_iter().flatten());
                file::write(&path, contents, save).map(Some)
            }
        };
        let work = reactor.workers().run(Task::Server, work);
        self.stage = Stage::Writing(Some(work), session.into(), draft.looks);
    }

    fn take_outcome(&mut self, now: u64) {
        let Stage::Writing(work, session, looks) = &mut self.stage else { return };
        let Some(outcome) = Pending::take(work) else { return };
        match outcome {
            Ok(contents) => {
                let (session, looks) = (std::mem::take(&mut **session), std::mem::take(looks));
                self.saved = Saved { session, looks, contents, read_back: None };
                self.problem = None;
            }
            Err(error) => {
                self.saved = Saved::default();
                self.due.get_or_insert(now + RETRY_MS);
                self.fail(&cause(&error));
            }
        }
        self.is_awaited = false;
        self.stage = Stage::Idle;
    }

    fn fail(&mut self, why: &str) {
        let path = self.path.display();
        self.problem = Some(format!(
            "{CANNOT_SAVE} {path}: {why}; any earlier save stays, and it is tried again"
        ));
    }
}
