//! The JSON in frames. Fields are only ever added, and unknown ones are ignored.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::bytes::Bytes;
use crate::config::definition::Definition;

pub const PROTO_VERSION: &str = "1.0";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn same_major(version: &str) -> bool {
    version.split('.').next() == PROTO_VERSION.split('.').next()
}

/// The client's hello, and the server's answer to it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hello {
    pub proto_version: String,
    pub wants: Vec<String>,
    pub daemon_version: String,
    /// What the server has to tell the client that started it.
    pub notices: Vec<String>,
}

/// What every request has, and all that any operation takes besides a definition.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    pub op: String,
    pub name: Option<String>,
    pub timeout_ms: Option<u64>,
    pub force: bool,

    // scratch_run
    /// Each is `NAME=value`.
    pub env: Option<Vec<Bytes>>,
    pub umask: Option<u32>,
    pub cols: Option<usize>,
    pub rows: Option<usize>,
    pub scrollback: Option<usize>,
    pub rm: bool,
    pub reuse: bool,
    pub in_scratch: bool,
    pub log: Option<Bytes>,
    /// An attach follows on this connection, so the program's first output waits for it.
    pub attach: bool,
    /// The program's raw output and then its end come on this connection.
    pub pipe: bool,
    pub token: Option<String>,

    // list
    pub brief: bool,

    // logs, capture
    /// A number, or "all".
    pub lines: Value,
    pub ansi: bool,
    pub stream: bool,
    pub follow: bool,
    /// The answer waits until the screen's revision is another than this.
    pub after: Option<u64>,

    // send, copy
    pub text: Bytes,
    pub keys: Vec<String>,
    /// Never as a paste.
    pub raw: bool,
    /// The text goes on in the next request.
    pub more: bool,

    // wait
    pub pattern: Option<String>,
    pub idle_ms: Option<u64>,

    // project_up, reload, daemon_upgrade
    pub root: Option<Bytes>,
    pub path: Option<Bytes>,
    pub config: Option<Bytes>,
    pub binary: Option<Bytes>,
}

/// The rest of a `project_up`.
#[derive(Deserialize)]
pub struct Definitions {
    #[serde(default)]
    pub harnesses: Vec<Definition>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Info {
    pub name: String,
    pub state: String,
    pub provenance: String,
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
    /// A scratchpad's `--name` as it was typed, by which it can be addressed too.
    pub label: Option<String>,
    /// Why the last start failed, or why the `--log` is incomplete.
    pub problem: Option<String>,
}

/// The part of an info that a table shows, in the order of `Info::brief`. It may grow at its end.
#[derive(Serialize, Deserialize)]
pub struct Brief(
    String,
    String,
    Option<String>,
    Vec<Bytes>,
    Bytes,
    Option<i32>,
    usize,
    Option<String>,
    Option<u64>,
    bool,
    bool,
    bool,
);

impl Info {
    pub fn brief(self) -> Brief {
        let Self { name, state, project, command, workdir, last_exit_code: code, title, .. } = self;
        Brief(
            name,
            state,
            project,
            command,
            workdir,
            code,
            self.viewers,
            title,
            self.age_s,
            self.attention,
            self.flapping,
            self.config_changed,
        )
    }

    pub fn from_brief(brief: Brief) -> Self {
        let Brief(
            name,
            state,
            project,
            command,
            workdir,
            last_exit_code,
            viewers,
            title,
            age_s,
            attention,
            flapping,
            config_changed,
        ) = brief;
        Self {
            name,
            state,
            project,
            command,
            workdir,
            last_exit_code,
            viewers,
            title,
            age_s,
            attention,
            flapping,
            config_changed,
            ..Self::default()
        }
    }

    pub fn is_running(&self) -> bool {
        self.state == "running"
    }
}

/// Comes with the tty.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attach {
    pub name: String,
    pub read_only: bool,
    pub detach_others: bool,
    /// The most lines of history to replay.
    pub lines: Option<usize>,
    /// The terminal has the history before this row already.
    pub from_line: Option<u64>,
    /// Paint over what the terminal shows, rather than below it.
    pub in_place: bool,
    /// A control character.
    pub prefix: Option<u8>,
    /// The prefix twice is a command, as in screen.
    pub screen_keys: bool,
    /// Other processes have the tty's open description too.
    pub shared: bool,
    /// Keys that were typed ahead.
    pub typed: Bytes,
    /// The viewer's `SSH_AUTH_SOCK`.
    pub agent: Option<Bytes>,
    /// The harness that the client believes it runs in.
    pub inside: Option<String>,
    /// Marks this viewer. With `resume`, it takes the place of the last one so marked, whatever
    /// harness that was on, and goes on from the history that that one had been sent.
    pub token: Option<String>,
    pub resume: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The program ended by itself.
    Exited,
    Stopped,
    Removed,
    /// The server is stopping.
    Shutdown,
    /// A command key that is the client's to act on.
    Key,
    /// Another client detached this viewer.
    Displaced,
    /// The terminal has gone.
    HungUp,
    #[default]
    #[serde(other)]
    Detached,
}

/// The end of an attach, or of a stream of output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Close {
    pub reason: Reason,
    pub name: String,
    /// The program's status, if it has ended.
    pub code: Option<i32>,
    /// The harness is forgotten too.
    pub gone: bool,
    /// The command key. Keys that mean the same come as one: `n` for space too.
    pub key: Option<char>,
    /// Keys that came after it.
    pub typed: Bytes,
    /// The terminal has the history before this row. In a stream: the rows that were missed.
    pub line: u64,
    /// For the client to write: gives the terminal its defaults back.
    pub undo: Bytes,
    /// And after that, if it leaves for good: takes the cursor to a free row.
    pub park: Bytes,
}
