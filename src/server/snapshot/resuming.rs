//! How an agent's run was started, in a snapshot.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Resuming {
    pub run: Option<AgentRun>,
    pub is_refused: bool,
}

#[derive(Serialize, Deserialize)]
pub struct AgentRun {
    pub start: AgentStart,
    /// Unix seconds.
    pub began: u64,
    pub trace: Option<String>,
}

/// What was made of its definition's words.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum AgentStart {
    AsGiven,
    /// As given, and with an id for its first conversation.
    Traced,
    Resumed,
    /// In a new conversation, without the first prompt.
    Anew,
    /// The same, because it could not resume.
    Instead,
}
