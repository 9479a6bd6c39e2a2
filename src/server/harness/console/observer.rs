//! What a harness keeps in order to follow its program's activity. A snapshot leaves out the
//! foreground, which is simply looked at again.

use crate::activity::{Reading, Tracker};
use crate::protocol::activity::Source;
use crate::server::alerts::News;
use crate::server::snapshot;

/// The looks that follow the last output or key. Only under a shell is there more than one, since
/// a command may start some time after the echo of its name.
pub const LOOKS_MS: [u64; 3] = [80, 300, 1000];
/// The end of an `exec`'s line may be noticed this long after its client has gone.
const AFTER_EXEC_MS: u64 = 2000;

#[derive(Default)]
pub struct Observer {
    pub tracker: Tracker,
    pub look_at: Option<u64>,
    /// When output or keys last came.
    pub stirred_at: u64,
    pub titled_at: u64,
    /// When a viewer last typed.
    pub typed_at: Option<u64>,
    /// Until then, a command that ends is an `exec`'s, whose caller is told.
    exec_until: u64,
    /// It has blocked, finished or failed since a viewer last showed it.
    pub is_unseen: bool,
    pub news: Option<News>,
}

fn save_reading(reading: &Option<Reading>) -> Option<snapshot::Reading> {
    let Reading { state, kind, source, message, reason } = reading.clone()?;
    Some(snapshot::Reading { state, kind, source, message, reason })
}

fn restore_reading(saved: Option<snapshot::Reading>) -> Option<Reading> {
    let snapshot::Reading { state, kind, source, message, reason } = saved?;
    Some(Reading { state, kind, source, message, reason })
}

impl Observer {
    pub fn stir(&mut self, now: u64) {
        self.stirred_at = now;
        let soon = now + LOOKS_MS[0];
        self.look_at = Some(self.look_at.map_or(soon, |at| at.min(soon)));
    }

    pub fn begin_exec(&mut self) {
        self.exec_until = u64::MAX;
    }

    /// Its client has gone. One that was refused has never begun, and so changes nothing.
    pub fn end_exec(&mut self, now: u64) {
        if self.exec_until == u64::MAX {
            self.exec_until = now + AFTER_EXEC_MS;
        }
    }

    /// Someone else has typed, so the next command is theirs.
    pub fn forget_exec(&mut self) {
        self.exec_until = 0;
    }

    pub fn is_under_exec(&self, now: u64) -> bool {
        now < self.exec_until
    }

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

    pub fn restore(saved: snapshot::Activity, has_exec: bool, now: u64) -> Self {
        let mut observer = Self::default();
        let current = restore_reading(saved.current);
        observer.tracker = Tracker {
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
        observer.is_unseen = saved.is_unseen;
        if has_exec {
            observer.begin_exec();
        }
        observer.stir(now);
        observer
    }
}
