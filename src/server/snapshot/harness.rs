//! A harness in a snapshot.

use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::bulk::Bulk;
use super::resuming::Resuming;
use super::shared::{Caller, Channel};
use crate::config::bytes::Bytes;
use crate::config::conditions::Conditions;
use crate::config::definition::Definition;
use crate::error::Error;
use crate::protocol::activity::State;
use crate::protocol::{Conversation, Profile, RunState};
use crate::terminal::SavedTranscript;

#[derive(Serialize, Deserialize)]
pub struct Harness {
    pub owner: Owner,
    pub registration: Registration,
    pub label: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hangs_up: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<KeptWindow>,
    /// `None` from a server that had no sessions.
    #[serde(default)]
    pub place: Option<Place>,
    pub definition: Definition,
    pub outdated: Option<Definition>,
    pub environment: Environment,
    pub scratch_dir: Bytes,
    pub agent_link: Bytes,
    pub stopped_by_user: bool,
    pub life: Lifecycle,
    pub failure: Option<Error>,
    /// Where its scratch folder has been moved, while that is being removed.
    #[serde(default)]
    pub removing: Option<Bytes>,
    /// Unix seconds.
    pub started_at: Option<u64>,
    #[serde(default)]
    pub runs: u64,
    #[serde(default)]
    pub starting: Option<Starting>,
    /// Each with whether it asked to reuse the harness.
    #[serde(default)]
    pub callers: Vec<(Caller, bool)>,
    pub console: Console,
    #[serde(default)]
    pub session: Option<Session>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Conversation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resuming: Option<Resuming>,
    #[serde(default)]
    pub turn: Turn,
    #[serde(default)]
    pub readiness: Readiness,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// Its start waits for those that it depends on.
    pub holds_start: bool,
    /// A stop that waits for those that depend on it: its grace, and whether a start follows.
    pub stop: Option<(u64, bool)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Readiness {
    pub is_met: bool,
    pub deadline: Option<u64>,
    pub is_overdue: bool,
    /// Whether it is ready, and whether it is overdue.
    pub announced: (bool, bool),
}

#[derive(Serialize, Deserialize)]
pub struct Place {
    pub session: String,
    pub session_label: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    pub number: u32,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KeptWindow {
    pub folder: Option<Bytes>,
    pub is_dormant: bool,
    pub closes_at_exit: bool,
    pub doubted_until: Option<u64>,
    pub awaits_enter: bool,
    pub has_prompt: bool,
}

/// The times are those of `sys::session`.
#[derive(Serialize, Deserialize)]
pub struct Session {
    pub id: i32,
    pub leader_start: Option<u64>,
    pub known_at: u64,
    pub sweep: Option<Sweep>,
}

#[derive(Serialize, Deserialize)]
pub struct Starting {
    pub asked: bool,
    /// The state that clients were last told.
    pub announced: RunState,
}

#[derive(Serialize, Deserialize)]
pub enum Owner {
    Scratch,
    Config,
    Project(String),
}

#[derive(Serialize, Deserialize)]
pub enum Registration {
    Registered,
    UntilExit,
    Leaving,
    Gone,
}

#[derive(Serialize, Deserialize)]
pub struct Environment {
    /// Each `NAME=value` ends in a NUL.
    pub variables: Bytes,
    pub umask: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Conditions>,
}

#[derive(Serialize, Deserialize)]
pub struct Lifecycle {
    pub phase: Phase,
    pub last_exit_code: Option<i32>,
    pub restart_count: u64,
    pub started_ms: u64,
    pub recent_exits: Vec<u64>,
    pub tries: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leftovers: Option<Leftovers>,
}

#[derive(Serialize, Deserialize)]
pub enum Leftovers {
    Spared,
    Ending { deadline: u64, killed: bool, then: Then },
}

#[derive(Serialize, Deserialize)]
pub enum Then {
    Nothing,
    Start,
    Restart,
}

#[derive(Serialize, Deserialize)]
pub enum Phase {
    Stopped,
    Running,
    Stopping { deadline: u64, killed: bool, then_start: bool },
    Exited,
    Restarting { at: u64 },
    Failed,
}

#[derive(Serialize, Deserialize)]
pub struct Console {
    pub id: usize,
    pub name: String,
    pub source: Option<Source>,
    pub revision: u64,
    pub attention: bool,
    pub last_output: u64,
    pub last_send: u64,
    pub held_for: Option<usize>,
    pub piped_to: Option<usize>,
    #[serde(default)]
    pub exec_by: Option<usize>,
    /// Nobody has typed since the start, or since the last `exec` did.
    #[serde(default)]
    pub is_untouched: bool,
    pub logs: Logs,
    pub input: Input,
    pub readers: Vec<Reader>,
    pub waiters: Vec<Waiter>,
    /// Each with the row that its viewer had reached.
    pub tokens: Vec<(String, Option<u64>)>,
    #[serde(default)]
    pub backlog: Backlog,
    /// The run has begun, and the terminal is to be made ready for it once the backlog is fed.
    #[serde(default)]
    pub needs_reset: bool,
    #[serde(default)]
    pub texts: Vec<Text>,
    #[serde(default)]
    pub activity: Activity,
    #[serde(default, skip_serializing_if = "ScreenState::is_unused")]
    pub screen: ScreenState,
    #[serde(default)]
    pub timeline: Timeline,
}

/// Its times are microseconds since 1970.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    /// Rows, each with the time at which the cursor came to it.
    pub stamps: Vec<(u64, u64)>,
    pub last_output_us: u64,
    /// The row, the time and the status before.
    pub restarts: Vec<(u64, u64, Option<i32>)>,
    pub dropped: u64,
    pub last_exit: Option<i32>,
}

#[derive(Serialize, Deserialize)]
pub struct Told {
    pub at_us: u64,
    pub next_restart: u64,
    pub has_caught_up: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScreenState {
    /// Whether `TERM` is one of screen's, and the output that is held back.
    pub dialect: Option<(bool, Vec<u8>)>,
    pub marks_prompts: bool,
    pub monitors: bool,
    pub has_activity: bool,
    pub silence_s: Option<u32>,
    pub is_silent: bool,
    pub was_kept: bool,
}

impl ScreenState {
    fn is_unused(&self) -> bool {
        *self == Self::default()
    }
}

/// Output that the emulator has yet to take.
#[derive(Default, Serialize, Deserialize)]
pub struct Backlog {
    pub bytes: Bulk,
    pub is_replay: bool,
}

/// A request for the last lines, or else for the screen.
#[derive(Serialize, Deserialize)]
pub struct Text {
    pub caller: Caller,
    pub lines: Option<usize>,
    pub ansi: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Source {
    Process(Process),
    Serial(Serial),
}

#[derive(Serialize, Deserialize)]
pub struct Serial {
    /// While it is connected.
    pub port: Option<Channel>,
    /// `None` until it has been open.
    pub comeback: Option<Comeback>,
    pub is_ending: bool,
    /// Lines that have yet to reach the screen.
    pub notes: String,
    pub break_callers: Vec<Caller>,
}

/// When a device that has gone may be opened again.
#[derive(Serialize, Deserialize)]
pub enum Comeback {
    Always,
    /// With the time at which the old link was made, in nanoseconds.
    OnceRelinked(i64),
    Never,
}

#[derive(Serialize, Deserialize)]
pub struct Process {
    pub pty: Channel,
    pub device: u64,
    pub session: i32,
    pub pid: Option<i32>,
    pub reaped: Option<i32>,
    /// Only in a snapshot whose harness has no `session`.
    pub sweep: Option<Sweep>,
    #[serde(default)]
    pub number: u64,
    #[serde(default)]
    pub suspended: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sweep {
    pub due: u64,
    pub pause_ms: u64,
    pub signalled: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Logs {
    pub user: Option<Channel>,
    pub user_write: Option<OpenWrite>,
    /// Bytes that did not fit in the queue, and that the log has yet to tell of.
    pub user_dropped: u64,
    pub has_closed_pipe: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_user_off: bool,
    /// The path of a durable harness's own log.
    pub durable: Option<Bytes>,
    pub durable_queue: Bulk,
    pub durable_write: Option<OpenWrite>,
    /// Where reading it back goes on: whether in the newer file, and at which offset.
    pub durable_unread: Option<(bool, u64)>,
    pub stage: LogStage,
    pub awaited_since: Option<u64>,
    pub problem: Option<String>,
}

/// A write that had not returned. The file's length now tells how much of it happened.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct OpenWrite {
    /// The file's, before it.
    pub length: u64,
    /// From the start of the queue.
    pub bytes: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub enum LogStage {
    #[default]
    Running,
    Stopping,
    AtRest,
    Gone,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Input {
    pub discarding: bool,
    pub full: bool,
    /// How much the program had taken, and since when.
    pub progress: (u64, u64),
    pub steps: Vec<Step>,
    pub pause_ends: Option<u64>,
    /// The sender's connection, and the paste's last few bytes.
    pub open_paste: Option<(usize, Vec<u8>)>,
    pub line_bytes: usize,
    #[serde(default)]
    pub pastes: Pastes,
}

/// Where the viewers' input stands.
#[derive(Default, Serialize, Deserialize)]
pub struct Pastes {
    pub is_open: bool,
    pub tail: Vec<u8>,
    pub cut_at: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub pause_ms: u64,
    pub bytes: Bulk,
    /// Version 1 has the other name.
    #[serde(alias = "asker")]
    pub caller: Option<Caller>,
}

#[derive(Serialize, Deserialize)]
pub struct Reader {
    pub connection: usize,
    pub transcript: SavedTranscript,
    pub follows: bool,
    pub code: Option<i32>,
    /// If it gets notes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub told: Option<Told>,
}

#[derive(Serialize, Deserialize)]
pub struct Waiter {
    pub caller: Caller,
    pub until: Until,
    pub deadline: Option<u64>,
    pub has_ended: bool,
    pub code: Option<i32>,
}

#[derive(Serialize, Deserialize)]
pub enum Until {
    Exit,
    Text { pattern: String, next_line: u64, searched: Option<u64>, found: Option<String> },
    Idle { ms: u64 },
    Change { after: u64, ansi: bool },
    Activity { states: Vec<State>, from_turn: Option<u64> },
}
