//! What a program is doing, in a snapshot.

use serde::{Deserialize, Serialize};

use crate::protocol::activity::{Kind, Source, State};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    pub report: Option<Reading>,
    pub matched: Option<Reading>,
    pub marked: Option<Reading>,
    pub current: Option<Reading>,
    pub is_title_stale: bool,
    pub notification: Option<String>,
    pub since: u64,
    pub fresh_at: Option<u64>,
    pub turn: u64,
    pub is_unseen: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub state: State,
    pub kind: Option<Kind>,
    pub source: Source,
    pub message: Option<String>,
    pub reason: String,
}
