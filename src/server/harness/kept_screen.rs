//! When to renew the keeper's copy of a screen.

use crate::keeper::Key;
use crate::server::services::Services;

/// The keeper's copy of a screen is never older than this, and is not written more often.
const SCREEN_AGE_MS: u64 = 500;

/// How far the keeper's copy of the screen has got.
#[derive(Default)]
pub struct KeptScreen {
    revision: Option<u64>,
    not_before: u64,
}

impl KeptScreen {
    /// Has the copy renewed if that is due. Returns when it next is.
    pub fn advance(&mut self, key: Key, revision: u64, services: &mut Services) -> Option<u64> {
        if self.revision == Some(revision) {
            return None;
        }
        if services.now() < self.not_before {
            return Some(self.not_before);
        }
        services.keeper.mark(key);
        self.revision = Some(revision);
        self.not_before = services.now() + SCREEN_AGE_MS;
        None
    }
}
