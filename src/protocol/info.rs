//! What a client can know about a harness.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::conversation::Conversation;
use crate::config::bytes::Bytes;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    #[default]
    Stopped,
    /// For what it depends on.
    Waiting,
    Running,
    Stopping,
    Exited,
    Restarting,
    Failed,
    /// From a later server.
    #[serde(untagged)]
    Other(String),
}

impl RunState {
    /// Nothing runs, and nothing will until someone asks.
    pub fn is_at_rest(&self) -> bool {
        matches!(self, Self::Stopped | Self::Exited | Self::Failed)
    }
}

impl Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    #[default]
    Scratch,
    Config,
    Project,
    Kept,
    /// From a later server.
    #[serde(untagged)]
    Other(String),
}

impl Provenance {
    /// No file defines it, so only its user can bring it back or remove it.
    pub fn is_ad_hoc(&self) -> bool {
        matches!(self, Self::Scratch | Self::Kept)
    }
}

impl Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Info {
    pub name: String,
    pub state: RunState,
    pub provenance: Provenance,
    pub project: Option<String>,
    pub kind: String,
    pub command: Vec<Bytes>,
    pub workdir: Bytes,
    pub pid: Option<i32>,
    pub last_exit_code: Option<i32>,
    pub restart: String,
    pub restart_count: u64,
    pub enabled: bool,
    pub flapping: bool,
    pub config_changed: bool,
    pub cols: usize,
    pub rows: usize,
    pub viewers: usize,
    pub title: Option<String>,
    pub attention: bool,
    pub idle_s: u64,
    pub started_at: Option<String>,
    pub scratch_dir: Bytes,
    /// Seconds since `started_at`.
    pub age_s: Option<u64>,
    pub description: Option<String>,
    /// What `rename` gave it, or its `--name` as it was typed, by which it can be addressed too.
    pub label: Option<String>,
    /// Why the last start failed, or why the `--log` is incomplete.
    pub problem: Option<String>,
    /// Someone has sent its program SIGSTOP.
    pub suspended: bool,
    /// It is a serial line whose device has gone, and is waited for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub disconnected: bool,
    /// Its program has ended, and screen's `zombie` keeps it among the windows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub zombie: bool,
    /// The name of its session. Empty from a server that has no sessions.
    pub session: String,
    pub session_label: Option<String>,
    /// The process that stands for it, if screen's flags started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_pid: Option<i32>,
    /// Its number in that session.
    pub window: u32,
    /// The folder that its foreground process is in now.
    pub cwd: Option<Bytes>,
    /// The name of the command in the foreground.
    pub foreground: Option<String>,
    /// What its next run resumes, if it is an agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Conversation>,
    #[serde(flatten)]
    pub activity: Activity,
    /// Full names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    /// The harness that its start is waiting for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<String>,
    /// Both are `None` unless its definition has a `ready`. The second says that in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_when: Option<String>,
    /// It is not ready, and its timeout has passed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overdue: bool,
    /// What the user calls its machine, unless that is this one. Only a client sets it.
    #[serde(skip)]
    pub host: Option<String>,
}

/// How the `problem` of a kept window starts while its session's file is behind.
pub const CANNOT_SAVE: &str = "cannot save";

/// The `problem` of a harness whose state is still that from before its start.
pub const START_UNDER_WAY: &str = "its start is under way";

impl Info {
    /// It is no harness, but the row that says how it is with a host.
    pub fn is_host(&self) -> bool {
        self.name.is_empty()
    }

    pub fn is_running(&self) -> bool {
        self.state == RunState::Running
    }

    /// Whether it is a kept window that an attach would bring back.
    pub fn can_resume(&self) -> bool {
        self.provenance == Provenance::Kept
            && matches!(self.state, RunState::Stopped | RunState::Failed)
    }

    /// Whether a start of it is more than an `exec`.
    pub fn has_order(&self) -> bool {
        self.ready.is_some() || !self.depends_on.is_empty()
    }

    pub fn status(&self) -> Status {
        Status {
            state: self.state.clone(),
            last_exit_code: self.last_exit_code,
            attention: self.attention,
            flapping: self.flapping,
            config_changed: self.config_changed,
            suspended: self.suspended,
            disconnected: self.disconnected,
            waits_for: self.waits_for.clone(),
            ready: self.ready,
        }
    }

    /// What a user calls its session. With a server that has none, each harness is its own.
    pub fn session_title(&self) -> &str {
        let label = if self.session.is_empty() { &self.label } else { &self.session_label };
        label.as_deref().unwrap_or(self.session_name())
    }

    pub fn session_name(&self) -> &str {
        if self.session.is_empty() { &self.name } else { &self.session }
    }

    /// Its label, unless its name says as much.
    pub fn telling_label(&self) -> Option<&str> {
        self.label.as_deref().filter(|label| !self.is_named_after(label))
    }

    /// Whether its name is this text and a suffix.
    pub fn is_named_after(&self, text: &str) -> bool {
        self.name.rsplit_once('-').is_some_and(|(slug, _)| slug.eq_ignore_ascii_case(text))
    }

    /// The command as it would be typed to a shell.
    pub fn command_line(&self) -> String {
        text::command_line(self.command.iter().map(Bytes::text))
    }

    /// Its row in a `list` with `brief`. Scripts read it by position.
    pub fn as_row(&self) -> impl Serialize {
        (
            &self.name,
            &self.state,
            &self.project,
            &self.command,
            &self.workdir,
            self.last_exit_code,
            self.viewers,
            &self.title,
            self.age_s,
            self.attention,
            self.flapping,
            self.config_changed,
        )
    }
}

/// The state with what a glance should catch. It shows as `exited (exit 7)` or `running (attention)`.
#[derive(Clone, Debug, Default)]
pub struct Status {
    pub state: RunState,
    pub last_exit_code: Option<i32>,
    pub attention: bool,
    pub flapping: bool,
    pub config_changed: bool,
    pub suspended: bool,
    pub disconnected: bool,
    pub waits_for: Option<String>,
    pub ready: Option<bool>,
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.state)?;
        let has_ended =
            matches!(self.state, RunState::Exited | RunState::Failed | RunState::Restarting);
        let exit = self.last_exit_code.filter(|_| has_ended).map(|code| format!("exit {code}"));
        // It is of the same project.
        let awaited = self.waits_for.as_ref().and_then(|name| name.rsplit('/').next());
        let awaited = awaited.map(|name| format!("for {name}"));
        let marks = [
            (awaited.is_some(), awaited.as_deref().unwrap_or_default()),
            (self.state == RunState::Running && self.ready == Some(false), "not ready"),
            (exit.is_some(), exit.as_deref().unwrap_or_default()),
            (self.suspended, "suspended"),
            (self.disconnected, "disconnected"),
            (self.attention, "attention"),
            (self.flapping, "flapping"),
            (self.config_changed, "config changed"),
        ];
        let marks: Vec<&str> = marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark).collect();
        if marks.is_empty() { Ok(()) } else { write!(f, " ({})", marks.join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_state_from_a_later_server_is_kept_as_it_came() {
        let info: Info =
            crate::json::read(&json!({ "state": "paused", "flapping": true })).unwrap();
        assert_eq!(info.status().to_string(), "paused (flapping)");
        assert_eq!(json!(info)["state"], "paused");
    }
}
