//! Telling the user that a harness has blocked, finished, failed or rung: on each terminal that
//! shows something else, and through the `notify` command.
//!
//! An alert that is over the rate waits, and a later one of its harness takes its place. So the last
//! word on each harness is always heard.

mod alert;
mod notify;

use std::collections::{HashMap, VecDeque};

pub use alert::{Alert, News};
use notify::Notifier;

use super::reactor::{HarnessId, Reactor, Task, earliest};
use super::viewer::Viewer;
use super::viewer::table::Viewers;
use crate::activity::{Allowance, Rules};
use crate::config::alerts::AlertSettings;
use crate::config::paths::Paths;
use crate::limits::{ALERTS_OF_ALL, ALERTS_OF_ONE, WAITING_ALERTS};

#[derive(Default)]
pub struct Alerts {
    settings: AlertSettings,
    pub rules: Rules,
    waiting: VecDeque<Alert>,
    of_all: Allowance,
    of_each: HashMap<HarnessId, Allowance>,
    notifier: Notifier,
}

impl Alerts {
    pub fn new(settings: AlertSettings) -> Self {
        let mut alerts = Self::default();
        alerts.configure(settings);
        alerts
    }

    pub fn settings(&self) -> &AlertSettings {
        &self.settings
    }

    pub fn configure(&mut self, settings: AlertSettings) {
        self.rules = Rules::new(settings.rules.clone());
        self.settings = settings;
    }

    /// Whether anyone could hear of one now.
    pub fn has_audience(&self, viewers: &Viewers) -> bool {
        !self.settings.notify.is_empty()
            || !self.settings.is_silent && viewers.all().next().is_some()
    }

    pub fn post(&mut self, alert: Alert) {
        self.withdraw(alert.harness);
        if self.waiting.len() == WAITING_ALERTS {
            let least = self.waiting.iter().position(|it| !it.is_blocked()).unwrap_or(0);
            self.waiting.remove(least);
        }
        self.waiting.push_back(alert);
    }

    /// What was to be said of this harness no longer holds.
    pub fn withdraw(&mut self, harness: HarnessId) {
        self.waiting.retain(|alert| alert.harness != harness);
    }

    fn due(&self, alert: &Alert) -> u64 {
        let own = self.of_each.get(&alert.harness).map_or(0, |it| it.next_at(ALERTS_OF_ONE));
        own.max(self.of_all.next_at(ALERTS_OF_ALL))
    }

    /// At the end of a round. Returns when the next is due.
    pub fn advance(
        &mut self,
        viewers: &mut Viewers,
        reactor: &mut Reactor,
        paths: &Paths,
    ) -> Option<u64> {
        let now = reactor.now();
        while let Some(at) = self.waiting.iter().position(|alert| self.due(alert) <= now)
            && let Some(alert) = self.waiting.remove(at)
        {
            self.of_each.retain(|_, allowance| !allowance.is_full(now));
            self.of_each.entry(alert.harness).or_default().take(ALERTS_OF_ONE, now);
            self.of_all.take(ALERTS_OF_ALL, now);
            self.notifier.run(&self.settings.notify, &alert, paths, reactor.workers());
            let hears = |viewer: &&mut Viewer| {
                !self.settings.is_silent
                    && !viewer.shows(alert.harness)
                    && !alert.viewers.contains(&viewer.connection)
                    && (!viewer.options.screen_keys || alert.is_from_agent())
            };
            for viewer in viewers.all_mut().filter(hears) {
                let window = (viewer.bearings.session == alert.session).then_some(alert.window);
                viewer.alert(&alert.line(), window, alert.is_running, now);
                reactor.wake(Task::Viewer(viewer.connection));
            }
        }
        self.waiting.iter().fold(None, |next, alert| earliest([next, Some(self.due(alert))]))
    }
}
