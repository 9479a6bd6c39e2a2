//! Which harnesses belong together. A session lasts for as long as it has a window.

use std::collections::{BTreeMap, HashMap};

use crate::server::reactor::HarnessId;
use crate::server::snapshot;

/// Where a harness is among the sessions.
#[derive(Clone)]
pub struct Place {
    pub session: String,
    /// Each window has a copy, so that its record alone restores it.
    pub session_label: Option<String>,
    pub number: u32,
}

#[derive(Default)]
pub struct Sessions {
    windows: HashMap<String, BTreeMap<u32, HarnessId>>,
}

impl Sessions {
    pub fn has(&self, session: &str) -> bool {
        self.windows.contains_key(session)
    }

    /// In the order of their numbers.
    pub fn windows(&self, session: &str) -> impl Iterator<Item = HarnessId> {
        self.windows.get(session).into_iter().flat_map(|windows| windows.values().copied())
    }

    pub fn window(&self, session: &str, number: u32) -> Option<HarnessId> {
        self.windows.get(session)?.get(&number).copied()
    }

    pub fn free_number(&self, session: &str) -> u32 {
        let Some(windows) = self.windows.get(session) else { return 0 };
        let count = windows.len() as u32;
        // A project adds thousands with no gap.
        if windows.keys().next_back() == Some(&(count - 1)) {
            return count;
        }
        (0..).zip(windows.keys()).find(|(free, taken)| free != *taken).map_or(count, |it| it.0)
    }

    pub fn add(&mut self, place: &Place, id: HarnessId) {
        self.windows.entry(place.session.clone()).or_default().insert(place.number, id);
    }

    pub fn remove(&mut self, place: &Place) {
        let Some(windows) = self.windows.get_mut(&place.session) else { return };
        windows.remove(&place.number);
        if windows.is_empty() {
            self.windows.remove(&place.session);
        }
    }
}

impl Place {
    /// A project is a session, and any other harness starts one of its own name.
    pub fn first_of(project: Option<&str>, name: &str) -> Self {
        Self { session: project.unwrap_or(name).into(), session_label: None, number: 0 }
    }

    pub fn save(&self) -> snapshot::Place {
        let Self { session, session_label, number } = self.clone();
        snapshot::Place { session, session_label, number }
    }

    pub fn restore(saved: snapshot::Place) -> Self {
        let snapshot::Place { session, session_label, number } = saved;
        Self { session, session_label, number }
    }
}
