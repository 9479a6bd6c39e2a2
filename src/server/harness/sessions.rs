//! Which harnesses belong together. A session lasts for as long as it has a window.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::protocol::Profile;
use crate::server::reactor::HarnessId;
use crate::server::snapshot;
use crate::server::viewer::{restore_layout, restore_shelf, save_layout, save_shelf};
use crate::session::{Layout, Shelf};

/// Where a harness is among the sessions.
#[derive(Clone)]
pub struct Place {
    pub session: String,
    /// Each window has a copy, so that its record alone restores it.
    pub session_label: Option<String>,
    /// The same goes for what screen's commands have set.
    pub profile: Option<Arc<Profile>>,
    pub number: u32,
}

#[derive(Default)]
pub struct Sessions {
    windows: HashMap<String, BTreeMap<u32, HarnessId>>,
    /// What was last shown of each that has several windows. Some of them may have gone since.
    layouts: BTreeMap<String, Layout<HarnessId>>,
    /// What screen's `layout` has stored.
    pub shelves: BTreeMap<String, Shelf<HarnessId>>,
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
            self.layouts.remove(&place.session);
            self.shelves.remove(&place.session);
        }
    }

    /// Gives a window a number, and its own to the window that had that one.
    pub fn swap(&mut self, session: &str, from: u32, to: u32) {
        let Some(windows) = self.windows.get_mut(session) else { return };
        let (moved, displaced) = (windows.remove(&from), windows.remove(&to));
        windows.extend(moved.map(|id| (to, id)).into_iter().chain(displaced.map(|id| (from, id))));
    }

    pub fn layout(&self, session: &str) -> Option<&Layout<HarnessId>> {
        self.layouts.get(session)
    }

    pub fn remember(&mut self, session: &str, layout: &Layout<HarnessId>) {
        if self.windows(session).nth(1).is_some() {
            self.layouts.insert(session.into(), layout.clone());
        } else {
            self.layouts.remove(session);
        }
    }

    pub fn save_layout(&self, session: &str) -> Option<snapshot::Layout> {
        self.layout(session).map(save_layout)
    }

    pub fn restore_layout(&mut self, session: &str, saved: snapshot::Layout) {
        if let Some(layout) = restore_layout(saved) {
            self.remember(session, &layout);
        }
    }

    pub fn save(&self) -> Vec<(String, snapshot::Layout)> {
        self.layouts
            .iter()
            .map(|(session, layout)| (session.clone(), save_layout(layout)))
            .collect()
    }

    pub fn save_shelves(&self) -> Vec<(String, snapshot::Shelf)> {
        self.shelves.iter().map(|(session, shelf)| (session.clone(), save_shelf(shelf))).collect()
    }

    /// With no windows yet.
    pub fn restore(
        saved: Vec<(String, snapshot::Layout)>,
        shelves: Vec<(String, snapshot::Shelf)>,
    ) -> Self {
        let layouts = saved.into_iter().filter_map(|(name, it)| Some((name, restore_layout(it)?)));
        let shelves = shelves.into_iter().map(|(name, it)| (name, restore_shelf(it))).collect();
        Self { layouts: layouts.collect(), shelves, ..Self::default() }
    }
}

impl Place {
    /// A project is a session, and any other harness starts one of its own name.
    pub fn first_of(project: Option<&str>, name: &str) -> Self {
        Self {
            session: project.unwrap_or(name).into(),
            session_label: None,
            profile: None,
            number: 0,
        }
    }

    /// What users know its session by.
    pub fn title(&self) -> &str {
        self.session_label.as_ref().unwrap_or(&self.session)
    }

    /// The number in its `STY`.
    pub fn pid(&self) -> Option<i32> {
        self.profile.as_ref()?.pid
    }

    pub fn save(&self) -> snapshot::Place {
        let Self { session, session_label, profile, number } = self.clone();
        snapshot::Place { session, session_label, profile: profile.as_deref().cloned(), number }
    }

    pub fn restore(saved: snapshot::Place) -> Self {
        let snapshot::Place { session, session_label, profile, number } = saved;
        Self { session, session_label, profile: profile.map(Arc::new), number }
    }
}
