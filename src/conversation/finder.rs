//! Follows one run of an agent through its files. A look can block.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::agent::Agent;
use super::claude::Claude;
use super::codex::Codex;
use super::command::Command;
use super::gemini::Gemini;
use super::run::{Found, Run};
use crate::config::bytes::{Bytes, name_and_value, value_among};
use crate::protocol::Conversation;
use crate::sys::inspect;

enum Reader {
    Claude(Claude),
    Codex(Codex),
    Gemini(Gemini),
}

pub struct Finder {
    agent: Agent,
    reader: Reader,
    /// The folder in which the agent keeps its files.
    home: Option<PathBuf>,
}

impl Finder {
    /// `variables` are those that the program is given, each as `NAME=value`.
    pub fn new(command: &Command, variables: &[Bytes]) -> Self {
        let agent = command.agent;
        let reader = match agent {
            Agent::Claude => Reader::Claude(Claude::default()),
            Agent::Codex => Reader::Codex(Codex::default()),
            Agent::Gemini => Reader::Gemini(Gemini::default()),
        };
        let variables: Vec<&[u8]> = variables.iter().map(|it| &it.0[..]).collect();
        Self { agent, reader, home: home_of(agent, &variables) }
    }

    /// What the run needs in its environment in order to be followed.
    pub fn variables(command: &Command, run: &Run) -> Vec<(String, Bytes)> {
        let variables = if command.agent == Agent::Codex { run.codex_variables() } else { vec![] };
        variables.into_iter().map(|(name, value)| (name.into(), Bytes::of(value))).collect()
    }

    /// `None` if what was known before still holds. `has_ended` says that this is the last look.
    pub fn look(&mut self, run: &Run, has_ended: bool) -> Option<Conversation> {
        if !has_ended {
            self.home = present_home(self.agent, run.session).or(self.home.take());
        }
        let found = match (&self.home, &mut self.reader) {
            (None, _) => Found::Nothing,
            (Some(home), Reader::Claude(claude)) => claude.look(home, run),
            (Some(home), Reader::Codex(codex)) => codex.look(home, run),
            (Some(home), Reader::Gemini(gemini)) => gemini.look(home, run),
        };
        if let Some(events) = run.codex_events().filter(|_| has_ended) {
            // Only Codex has one, and it goes with the scratch folder at the latest.
            _ = fs::remove_file(events);
        }
        let id = match found {
            Found::Nothing => return None,
            Found::Cleared => None,
            Found::Saved(id) => Some(id),
        };
        Some(Conversation { agent: self.agent.name().into(), id })
    }
}

/// An `env_file` or a wrapper may have set other variables than we gave.
fn present_home(agent: Agent, pid: i32) -> Option<PathBuf> {
    let variables = inspect::variables(pid);
    let home = home_of(agent, &variables.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    Some(inspect::folder(pid)?.join(home))
}

fn home_of(agent: Agent, variables: &[&[u8]]) -> Option<PathBuf> {
    let get = |name| -> Option<&OsStr> {
        value_among(variables.iter().filter_map(|it| name_and_value(it)), name)
    };
    let under = |variable, folder| Some(Path::new(get(variable)?).join(folder));
    match agent {
        Agent::Claude => under("CLAUDE_CONFIG_DIR", "").or_else(|| under("HOME", ".claude")),
        Agent::Codex => under("CODEX_HOME", "").or_else(|| under("HOME", ".codex")),
        Agent::Gemini => under("GEMINI_CLI_HOME", ".gemini").or_else(|| under("HOME", ".gemini")),
    }
}
