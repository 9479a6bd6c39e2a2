//! A harness's activity, to and from a snapshot. The foreground is simply looked at again.

use super::activity::Watch;
use crate::activity::{Reading, Tracker};
use crate::protocol::activity::Source;
use crate::server::snapshot;

fn save_reading(reading: &Option<Reading>) -> Option<snapshot::Reading> {
    let Reading { state, kind, source, message, reason } = reading.clone()?;
    Some(snapshot::Reading { state, kind, source, message, reason })
}

fn restore_reading(saved: Option<snapshot::Reading>) -> Option<Reading> {
    let snapshot::Reading { state, kind, source, message, reason } = saved?;
    Some(Reading { state, kind, source, message, reason })
}

impl Watch {
    pub fn save(&self) -> snapshot::Activity {
        let tracker = &self.tracker;
        snapshot::Activity {
            report: save_reading(&tracker.report),
            matched: save_reading(&tracker.matched),
            marked: save_reading(&tracker.marked),
            current: save_reading(&tracker.current),
            is_title_stale: !tracker.has_title,
            notification: tracker.notification.clone(),
            since: tracker.since,
            fresh_at: tracker.fresh_at,
            turn: tracker.turn,
            is_unseen: self.is_unseen,
        }
    }

    pub fn restore(saved: snapshot::Activity, now: u64) -> Self {
        let mut watch = Self::default();
        let current = restore_reading(saved.current);
        watch.tracker = Tracker {
            report: restore_reading(saved.report),
            matched: restore_reading(saved.matched),
            marked: restore_reading(saved.marked),
            inferred: current.clone().filter(|it| it.source == Source::Foreground),
            current,
            has_title: !saved.is_title_stale,
            notification: saved.notification,
            since: saved.since,
            fresh_at: saved.fresh_at,
            turn: saved.turn,
            ..Tracker::default()
        };
        watch.is_unseen = saved.is_unseen;
        watch.stir(now);
        watch
    }
}
