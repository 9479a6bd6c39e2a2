//! The settings for activity: the rules that read it off a terminal, and who hears of it.

use serde::{Deserialize, Serialize};

use super::bytes::Bytes;

/// `[[activity]]`. It applies when all that it gives holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    pub state: String,
    pub kind: Option<String>,
    pub message: Option<String>,
    /// The name of the command in the foreground.
    pub program: Option<String>,
    /// Regexes: for the title; for one of the screen's last rows, and for what must not be below
    /// that; and for the cursor's row while the program waits for a line.
    pub title: Option<String>,
    pub screen: Option<String>,
    pub unless_below: Option<String>,
    pub prompt: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AlertSettings {
    /// `alerts = false`: terminals are told nothing.
    pub is_silent: bool,
    pub notify: Vec<Bytes>,
    pub rules: Vec<Rule>,
}
