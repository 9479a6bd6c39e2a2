//! The files of all kept sessions, kept up with their windows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::draft::{self, Saved};
use super::saving::Saving;
use crate::limits::REQUEST_PATIENCE_MS;
use crate::server::harness::Harness;
use crate::server::harness::registry::Harnesses;
use crate::server::reactor::earliest;
use crate::server::services::Services;
use crate::stored::kept_folder;
use crate::terminal::Budget;

/// Each takes a thread.
const WRITES_AT_ONCE: usize = 16;

#[derive(Default)]
pub struct Archive {
    /// The state folder, once this server owns it.
    folder: Option<PathBuf>,
    sessions: BTreeMap<String, Saving>,
    /// When those who wait for a save stop waiting.
    patient_until: Option<u64>,
    due: Option<u64>,
}

impl Archive {
    pub(super) fn path_of(&self, session: &str) -> Option<PathBuf> {
        Some(kept_folder::path_of(self.folder.as_ref()?, session))
    }

    /// Takes in a session whose file holds this.
    pub(super) fn add(&mut self, session: &str, saved: Saved) -> Option<&mut Saving> {
        let saving = Saving::new(self.path_of(session)?, saved);
        Some(self.sessions.entry(session.into()).or_insert(saving))
    }

    fn saving(&mut self, session: &str) -> Option<&mut Saving> {
        if self.sessions.contains_key(session) {
            return self.sessions.get_mut(session);
        }
        self.add(session, Saved::default())
    }

    /// Has a session saved at once, or its file removed. Requests wait for that.
    pub fn hurry(&mut self, session: &str, now: u64) {
        if let Some(saving) = self.saving(session) {
            saving.hurry(now);
        }
    }

    /// At the server's end.
    pub fn hurry_all(&mut self, now: u64) {
        for saving in self.sessions.values_mut() {
            saving.hurry(now);
        }
    }

    /// Looks at the harnesses that have been worked on in this round, before any is forgotten.
    pub fn notice(&mut self, harnesses: &Harnesses, now: u64) {
        for window in harnesses.touched().filter(|it| it.kept.is_some()) {
            match self.saving(&window.place.session) {
                Some(saving) if window.is_stored() && !harnesses.is_stopping() => saving.touch(now),
                Some(saving) => saving.hurry(now),
                None => {}
            }
        }
    }

    pub fn is_awaited(&self) -> bool {
        self.sessions.values().any(Saving::is_awaited)
    }

    /// Why the last save of some session failed.
    pub fn problem(&self) -> Option<&String> {
        self.sessions.values().find_map(|saving| saving.problem.as_ref())
    }

    /// When `advance` should next be called, if no write ends before.
    pub fn due(&self) -> Option<u64> {
        self.due
    }

    pub fn advance(&mut self, harnesses: &mut Harnesses, services: &Services) {
        let (now, budget) = (services.now(), &mut Budget::of_turn());
        let gives_up = self.patient_until.is_some_and(|until| now >= until);
        let mut writes = self.sessions.values().filter(|saving| saving.has_thread()).count();
        let mut due = None;
        self.sessions.retain(|name, saving| {
            if saving.is_at_rest() {
                return true;
            }
            let problem = saving.problem.clone();
            writes -= usize::from(saving.has_thread());
            let may_begin = writes < WRITES_AT_ONCE;
            let next = saving.advance(name, may_begin, harnesses, &services.reactor, budget);
            due = earliest([due, next]);
            writes += usize::from(saving.has_thread());
            if gives_up {
                saving.give_up();
            }
            if saving.problem != problem {
                tell(name, saving.problem.as_ref(), harnesses, services);
            }
            !saving.is_over()
        });
        // One that was passed over for want of a thread may have been before one that has ended.
        let has_room = writes < WRITES_AT_ONCE;
        let is_waiting = |it: &Saving| has_room && it.is_overdue(now);
        let again = self.sessions.values().any(is_waiting).then_some(now);
        self.patient_until =
            self.is_awaited().then(|| self.patient_until.unwrap_or(now + REQUEST_PATIENCE_MS));
        self.due = earliest([due, again, self.patient_until]);
    }

    /// The sessions whose files may be behind. Another loop must see to those, windows or none.
    pub fn save(&self) -> Vec<String> {
        let behind = self.sessions.iter().filter(|(_, saving)| !saving.is_at_rest());
        behind.map(|(name, _)| name.clone()).collect()
    }

    pub fn restore(folder: Option<&Path>, behind: &[String]) -> Self {
        let mut archive = Self { folder: folder.map(Into::into), ..Self::default() };
        for session in behind {
            archive.hurry(session, 0);
        }
        archive
    }
}

fn tell(session: &str, problem: Option<&String>, harnesses: &mut Harnesses, services: &Services) {
    if let Some(problem) = problem {
        services.log(problem);
    }
    for id in draft::stored(harnesses, session).map(Harness::id).collect::<Vec<_>>() {
        if let Some(kept) = harnesses.get_mut(id).and_then(|window| window.kept.as_mut()) {
            kept.problem = problem.cloned();
        }
    }
}
