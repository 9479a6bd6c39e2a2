//! What the server says to a viewer, on its last row.

use crate::server::snapshot;
use crate::session::{self, Prompt, message_row};

const NOTICE_MS: u64 = 2500;
/// For news of another harness, which the user is not looking out for.
const ALERT_MS: u64 = 4000;
/// For the name of a window that has been gone to.
const GLANCE_MS: u64 = 1200;
/// A removal that takes longer goes on unwatched.
const REMOVAL_PATIENCE_MS: u64 = 300;

#[derive(Clone, Debug, PartialEq)]
pub enum Dialog {
    /// A key ends it early, and goes to the program.
    Notice { text: String, until: u64 },
    /// The next key is the answer.
    ConfirmRemoval,
    /// The same for the whole session.
    ConfirmQuit,
    /// Keys go to the prompt, up to Enter or Esc.
    Asking(Question, Prompt),
    /// The user has removed the harness and has no other to go to. The viewer stays for a moment,
    /// so that the name is gone by the time that its client exits.
    Removing { until: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Question {
    Command,
    Label { session: bool },
}

impl Dialog {
    pub fn notice(text: impl Into<String>, now: u64) -> Self {
        Self::Notice { text: text.into(), until: now + NOTICE_MS }
    }

    pub fn alert(text: String, now: u64) -> Self {
        Self::Notice { text, until: now + ALERT_MS }
    }

    pub fn glance(text: String, now: u64) -> Self {
        Self::Notice { text, until: now + GLANCE_MS }
    }

    pub fn removing(now: u64) -> Self {
        Self::Removing { until: now + REMOVAL_PATIENCE_MS }
    }

    pub fn deadline(&self) -> Option<u64> {
        match *self {
            Self::Notice { until, .. } | Self::Removing { until } => Some(until),
            Self::ConfirmRemoval | Self::ConfirmQuit | Self::Asking(..) => None,
        }
    }

    /// `name` is that of the harness in focus.
    pub fn row(&self, name: &str, cols: usize, has_screen_keys: bool) -> Option<String> {
        Some(match self {
            Self::Notice { text, .. } if has_screen_keys => session::bare_message_row(text, cols),
            Self::Notice { text, .. } => message_row(text, cols),
            Self::ConfirmRemoval => message_row(&session::question("remove", name, cols), cols),
            Self::ConfirmQuit => message_row("quit and end all windows? (y/n)", cols),
            Self::Asking(question, prompt) => {
                let words = match question {
                    Question::Command => ":",
                    Question::Label { session: false } => "rename the window: ",
                    Question::Label { session: true } => "rename the session: ",
                };
                prompt.draw(words, cols)
            }
            Self::Removing { .. } => return None,
        })
    }

    pub fn save(&self) -> snapshot::Dialog {
        match self.clone() {
            Self::Notice { text, until } => snapshot::Dialog::Notice { text, until },
            Self::ConfirmRemoval => snapshot::Dialog::ConfirmRemoval,
            Self::ConfirmQuit => snapshot::Dialog::ConfirmQuit,
            Self::Asking(Question::Command, Prompt { before, after }) => {
                snapshot::Dialog::Command { before, after }
            }
            Self::Asking(Question::Label { session }, Prompt { before, after }) => {
                snapshot::Dialog::Label { session, before, after }
            }
            Self::Removing { until } => snapshot::Dialog::Removing { until },
        }
    }

    pub fn restore(saved: snapshot::Dialog) -> Self {
        match saved {
            snapshot::Dialog::Notice { text, until } => Self::Notice { text, until },
            snapshot::Dialog::ConfirmRemoval => Self::ConfirmRemoval,
            snapshot::Dialog::ConfirmQuit => Self::ConfirmQuit,
            snapshot::Dialog::Command { before, after } => {
                Self::Asking(Question::Command, Prompt { before, after })
            }
            snapshot::Dialog::Label { session, before, after } => {
                Self::Asking(Question::Label { session }, Prompt { before, after })
            }
            snapshot::Dialog::Removing { until } => Self::Removing { until },
        }
    }
}
