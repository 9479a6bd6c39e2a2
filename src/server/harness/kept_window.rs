//! What a window of a kept session has besides a scratchpad's state. `kept.rs` acts on it.

use crate::config::bytes::Bytes;
use crate::server::snapshot;

#[derive(Clone, Default)]
pub struct KeptWindow {
    /// Where its shell was last.
    pub(super) folder: Option<Bytes>,
    /// It has not run under this server, and has no environment of its own yet.
    pub(super) is_dormant: bool,
    /// It was started with `--rm`, and has been spared at an end.
    pub(super) closes_at_exit: bool,
    /// Until then its program's end may be a shutdown's.
    pub(super) doubted_until: Option<u64>,
    pub(super) awaits_enter: bool,
    /// Its last line asks for Enter.
    pub(super) has_prompt: bool,
    /// Why its session's last save failed.
    pub problem: Option<String>,
}

impl KeptWindow {
    pub(super) fn save(&self) -> snapshot::KeptWindow {
        let Self {
            folder,
            is_dormant,
            closes_at_exit,
            doubted_until,
            awaits_enter,
            has_prompt,
            ..
        } = self.clone();
        snapshot::KeptWindow {
            folder,
            is_dormant,
            closes_at_exit,
            doubted_until,
            awaits_enter,
            has_prompt,
        }
    }

    pub(super) fn restore(saved: snapshot::KeptWindow) -> Self {
        Self {
            folder: saved.folder,
            is_dormant: saved.is_dormant,
            closes_at_exit: saved.closes_at_exit,
            doubted_until: saved.doubted_until,
            awaits_enter: saved.awaits_enter,
            has_prompt: saved.has_prompt,
            problem: None,
        }
    }
}
