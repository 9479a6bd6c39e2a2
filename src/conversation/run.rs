//! What is known of one run of an agent, and what a look at its files can say.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const CODEX_EVENTS: &str = ".codex-events-";
const CODEX_VARIABLES: [&str; 2] = ["CODEX_TUI_RECORD_SESSION", "CODEX_TUI_SESSION_LOG_PATH"];

#[derive(Clone, Default)]
pub struct Run {
    /// The number of its terminal's session, which is the program's pid.
    pub session: i32,
    /// Unix seconds, no later than its start.
    pub began: u64,
    /// From `Command::traced`.
    pub trace: Option<String>,
    pub scratch_dir: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    /// What was known before still holds.
    Nothing,
    /// It has left its conversation for a new one, of which nothing is saved yet.
    Cleared,
    Saved(String),
}

impl Run {
    /// Where Codex is asked to record what happens on its terminal.
    pub(super) fn codex_events(&self) -> Option<PathBuf> {
        Some(self.scratch_dir.join(format!("{CODEX_EVENTS}{}", self.trace.as_ref()?)))
    }

    pub(super) fn codex_variables(&self) -> Vec<(&'static str, PathBuf)> {
        let values = self.codex_events().map(|path| ["1".into(), path]);
        CODEX_VARIABLES.into_iter().zip(values.into_iter().flatten()).collect()
    }
}

/// The names of the variables that were meant for another harness's agent. A Codex that had them
/// would write over that agent's record.
pub fn inherited_variables<'a>(get: impl Fn(&str) -> Option<&'a OsStr>) -> &'static [&'static str] {
    let file = get(CODEX_VARIABLES[1]).and_then(|path| Path::new(path).file_name()?.to_str());
    if file.is_some_and(|file| file.starts_with(CODEX_EVENTS)) { &CODEX_VARIABLES } else { &[] }
}
