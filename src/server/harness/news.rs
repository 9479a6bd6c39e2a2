//! Which of a harness's news the user is alerted to.

use super::Harness;
use crate::server::alerts::{Alert, News};
use crate::server::services::Services;

/// What follows a user's own key this soon is no news to them.
const AFTER_KEY_MS: u64 = 3000;

impl Harness {
    pub(super) fn post(&self, news: News, services: &mut Services) {
        let now = services.now();
        let viewers = services.viewers.connections_of(self.id());
        let is_expected = self.life.is_stopping()
            || self.console.is_awaited(now) && matches!(news, News::Exit(_))
            || !viewers.is_empty()
                && self.console.typed_at().is_some_and(|at| now < at + AFTER_KEY_MS);
        if is_expected || !services.alerts.has_audience(&services.viewers) {
            return;
        }
        services.alerts.post(Alert {
            harness: self.id(),
            is_running: !matches!(news, News::Exit(_)),
            news,
            name: self.name().into(),
            label: self.label.clone(),
            session: self.place.session.clone(),
            window: self.place.number,
            viewers,
            activity: self.console.activity(now),
        });
    }
}
