//! The conversation that an agent's next run goes on with.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// `claude`, `codex` or `gemini`.
    pub agent: String,
    /// `None` between a `/clear` and the next prompt. The first prompt is still not sent again.
    #[serde(default)]
    pub id: Option<String>,
}
