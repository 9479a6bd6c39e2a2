//! What each operation answers.

use serde::{Deserialize, Serialize};

use super::activity::Reached;
use super::info::Info;
use super::profile::Profile;
use crate::config::bytes::Bytes;
use crate::error::Error;

/// The `data` of a response. A client knows from its request which of these to expect.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Reply {
    Started(Started),
    Attached(Attached),
    Listed(Vec<Info>),
    Described(Described),
    Settled(Settled),
    Removed(Removed),
    Detached(Detached),
    Session(Session),
    Renamed(Renamed),
    Screened(Screened),
    StoodFor(StoodFor),
    Logging(Logging),
    Logged(Logged),
    Captured(Captured),
    Sent(Sent),
    Waited(Waited),
    Reached(Reached),
    Shell(Shell),
    Passed(Passed),
    Copied(Copied),
    Applied(Applied),
    Checked(Checked),
    Daemon(Daemon),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Started {
    pub name: String,
    pub harness_info: Info,
    pub reused: bool,
    /// Names the caller's conditions that the program could not be given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Screened {
    /// The window that a further command would be about, and its environment.
    pub window: String,
    pub env: Vec<Bytes>,
    /// What the last query has answered.
    pub text: String,
    pub profile: Option<Profile>,
    pub copied: Bytes,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoodFor {
    /// The session has a window that has not ended.
    pub is_running: bool,
    /// The pid of its first program.
    pub program: Option<i32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Logging {
    /// A log that has been turned off counts until it has all that was queued for it.
    pub is_logged: bool,
}

/// What is in a harness's foreground, and the state of its terminal.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Shell {
    pub name: String,
    /// The number of the other connection that holds it, if it is not the caller's.
    pub held_by: Option<usize>,
    pub pid: Option<i32>,
    pub command: Option<String>,
    /// It is a shell that takes commands.
    pub is_interactive: bool,
    pub is_asleep: bool,
    pub is_cooked: bool,
    /// The last input was not a holder's, so a line may be half typed.
    pub is_typed_in: bool,
    /// The program is a shell that has had no input.
    pub is_starting: bool,
    /// The cursor's column, and how many there are.
    pub col: usize,
    pub cols: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Passed {}

/// The answer to an attach frame.
#[derive(Clone, Serialize)]
pub struct Attached {
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Described {
    #[serde(flatten)]
    pub info: Info,
    #[serde(default)]
    pub attached: Vec<Viewer>,
    /// What was seen that has decided its activity.
    #[serde(default)]
    pub activity_reason: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Viewer {
    pub tty: Option<Bytes>,
    /// Its client's.
    pub pid: Option<i32>,
    pub cols: u16,
    pub rows: u16,
    pub read_only: bool,
    pub live: bool,
    pub attached_at: String,
}

/// A harness after a start, a stop or a restart.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settled {
    #[serde(flatten)]
    pub info: Info,
    /// Why the change is not stored yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Removed {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Detached {
    pub name: String,
    /// How many viewers there were.
    pub detached: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub name: String,
    pub label: Option<String>,
    /// Their names, in the order of their numbers.
    pub windows: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Renamed {
    /// Of the harness or the session.
    pub name: String,
    pub label: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Logged {
    pub name: String,
    /// Absent when the text follows as a stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Captured {
    pub name: String,
    pub text: String,
    pub cols: usize,
    pub rows: usize,
    pub cursor: Cursor,
    pub title: Option<String>,
    pub alternate_screen: bool,
    pub revision: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub row: usize,
    pub col: usize,
    pub visible: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sent {
    pub name: String,
    /// The program is not reading, and will get the input when it does.
    pub queued: bool,
    /// Text was typed at a program that was blocked.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub blocked: bool,
}

/// Has the one field that the wait was for.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Waited {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_ms: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Copied {
    pub bytes: usize,
}

/// What applying a file has done.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Applied {
    /// The project's; `None` for the global file.
    pub name: Option<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<String>,
    pub harnesses: Vec<Info>,
    pub failures: Vec<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// A harness that could not start.
#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    pub error: Error,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checked {
    /// Names the conditions that the server cannot give.
    pub warning: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Daemon {
    /// The keeper's.
    pub pid: u32,
    /// `None` from a server that is one process.
    pub loop_pid: Option<u32>,
    /// The latest, oldest first.
    pub loop_deaths: Vec<LoopDeath>,
    pub version: String,
    pub proto_version: String,
    pub socket: Bytes,
    pub started_at: String,
    pub harnesses: usize,
    pub config: Option<Bytes>,
    pub state: Option<Bytes>,
    pub log: Bytes,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoopDeath {
    pub at: String,
    /// Such as "was killed by SIGKILL".
    pub cause: String,
}
