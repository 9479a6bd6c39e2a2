//! What the server says to a viewer, on its last row.

use crate::server::snapshot;
use crate::session;

const NOTICE_MS: u64 = 1500;
/// A removal that takes longer goes on unwatched.
const REMOVAL_PATIENCE_MS: u64 = 300;

#[derive(Clone, Debug, PartialEq)]
pub enum Dialog {
    /// A key ends it early, and goes to the program.
    Notice { text: String, until: u64 },
    /// The next key is the answer.
    ConfirmRemoval,
    /// The user has removed the harness and has no other to go to. The viewer stays for a moment,
    /// so that the name is gone by the time that its client exits.
    Removing { until: u64 },
}

impl Dialog {
    pub fn notice(text: impl Into<String>, now: u64) -> Self {
        Self::Notice { text: text.into(), until: now + NOTICE_MS }
    }

    pub fn removing(now: u64) -> Self {
        Self::Removing { until: now + REMOVAL_PATIENCE_MS }
    }

    pub fn deadline(&self) -> Option<u64> {
        match *self {
            Self::Notice { until, .. } | Self::Removing { until } => Some(until),
            Self::ConfirmRemoval => None,
        }
    }

    /// `name` is that of the harness that is shown.
    pub fn message(&self, name: &str, cols: usize) -> Option<String> {
        match self {
            Self::Notice { text, .. } => Some(text.clone()),
            Self::ConfirmRemoval => Some(session::question("remove", name, cols)),
            Self::Removing { .. } => None,
        }
    }

    pub fn save(&self) -> snapshot::Dialog {
        match self.clone() {
            Self::Notice { text, until } => snapshot::Dialog::Notice { text, until },
            Self::ConfirmRemoval => snapshot::Dialog::ConfirmRemoval,
            Self::Removing { until } => snapshot::Dialog::Removing { until },
        }
    }

    pub fn restore(saved: snapshot::Dialog) -> Self {
        match saved {
            snapshot::Dialog::Notice { text, until } => Self::Notice { text, until },
            snapshot::Dialog::ConfirmRemoval => Self::ConfirmRemoval,
            snapshot::Dialog::Removing { until } => Self::Removing { until },
        }
    }
}
