//! The `status` setting, which is also sent with an attach.

use serde::{Deserialize, Serialize};

/// When a viewer has a status line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatusLine {
    /// While its session has several windows.
    Auto,
    On,
    /// What a client gets that does not say. A user's default is `Auto`.
    #[default]
    #[serde(other)]
    Off,
}
