//! What a harness is called and where it is: its label, its session and its number there.

use std::sync::Arc;

use super::registry::Harnesses;
use super::{Harness, Place, Registration};
use crate::keeper::Key;
use crate::protocol::{Change, Profile};
use crate::server::reactor::HarnessId;
use crate::server::services::Services;

impl Harness {
    pub fn set_label(&mut self, label: Option<String>, services: &mut Services) {
        let before = std::mem::replace(&mut self.label, label);
        self.renamed_from.get_or_insert(before.unwrap_or_default());
        self.announce_labels(services);
    }

    /// Its `--name` as it was typed, which `--reuse` goes by.
    pub fn first_label(&self) -> Option<&str> {
        self.renamed_from.as_deref().or(self.label.as_deref()).filter(|label| !label.is_empty())
    }

    pub(super) fn announce_labels(&self, services: &mut Services) {
        services.keeper.mark(Key::Harness(self.id().0));
        let (label, session_label) = (self.label.as_deref(), self.place.session_label.as_deref());
        services.emit(self.name(), Change::LabelChanged { label, session_label });
    }
}

impl Harnesses {
    pub(super) fn enter_session(&mut self, place: &mut Place, id: HarnessId) {
        if let Some(first) = self.windows_of(&place.session).next() {
            place.session_label.clone_from(&first.place.session_label);
            place.profile.clone_from(&first.place.profile);
        }
        if self.sessions.window(&place.session, place.number).is_some() {
            place.number = self.sessions.free_number(&place.session);
        }
        self.sessions.add(place, id);
    }

    /// Makes a harness that has just been added a window of another session.
    pub fn move_to_session(&mut self, id: HarnessId, session: &str) {
        let Some(mut harness) = self.all.remove(&id) else { return };
        self.sessions.remove(&harness.place);
        harness.place.session = session.into();
        self.enter_session(&mut harness.place, id);
        self.all.insert(id, harness);
    }

    /// The window that has that number takes this one's.
    pub fn renumber(&mut self, id: HarnessId, number: u32, services: &mut Services) {
        let has_place = |it: &&Harness| it.registration != Registration::Gone;
        let Some(place) = self.get(id).filter(has_place).map(|it| it.place.clone()) else { return };
        let displaced = self.sessions.window(&place.session, number);
        self.sessions.swap(&place.session, place.number, number);
        for (id, number) in displaced.map(|it| (it, place.number)).into_iter().chain([(id, number)])
        {
            if let Some(harness) = self.all.get_mut(&id) {
                harness.place.number = number;
                self.touched.insert(id);
                services.keeper.mark(Key::Harness(id.0));
            }
        }
        services.viewers.note_change(&mut services.reactor);
    }

    pub fn set_profile(&mut self, session: &str, profile: &Arc<Profile>, services: &mut Services) {
        for id in self.sessions.windows(session) {
            if let Some(harness) = self.all.get_mut(&id) {
                harness.place.profile = Some(profile.clone());
                self.touched.insert(id);
                services.keeper.mark(Key::Harness(id.0));
            }
        }
        services.viewers.note_change(&mut services.reactor);
    }

    pub fn label_session(&mut self, session: &str, label: Option<&str>, services: &mut Services) {
        for id in self.sessions.windows(session) {
            if let Some(harness) = self.all.get_mut(&id) {
                harness.place.session_label = label.map(String::from);
                harness.announce_labels(services);
                self.touched.insert(id);
            }
        }
    }
}
