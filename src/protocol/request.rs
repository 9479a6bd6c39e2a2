//! The operations: a struct for each, with its name on the wire and the type of its reply.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::activity::{Reached, WaitActivity};
use super::info::Info;
use super::profile::Profile;
pub use super::send::SendInput;
use super::send::Typing;
use super::{frame, reply};
use crate::config::bytes::Bytes;
use crate::config::conditions::Conditions;
use crate::config::definition::Definition;
use crate::error::Result;

pub trait Operation: Serialize {
    const OP: &str;
    type Reply: DeserializeOwned;
}

/// The type that the server reads an operation as.
macro_rules! read_as {
    ($name:ident) => {
        $name
    };
    ($name:ident $other:ident) => {
        $other
    };
}

macro_rules! operations {
    ($($op:literal: $name:ident $(as $other:ident)? -> $reply:ty,)*) => {
        #[expect(clippy::large_enum_variant, reason = "one is held at a time")]
        pub enum Request {
            $($name(read_as!($name $($other)?)),)*
        }

        $(impl Operation for $name {
            const OP: &str = $op;
            type Reply = $reply;
        })*

        /// `None` if there is no such operation.
        pub(super) fn read_fields(op: &str, message: &Value) -> Option<Result<Request>> {
            match op {
                $($op => Some(frame::read(message).map(Request::$name)),)*
                _ => None,
            }
        }
    };
}

operations! {
    "scratch_run": ScratchRun -> reply::Started,
    "list": List -> Vec<Info>,
    "describe": Describe -> reply::Described,
    "start": Start -> reply::Settled,
    "stop": Stop -> reply::Settled,
    "restart": Restart -> reply::Settled,
    "remove": Remove -> reply::Removed,
    "detach": Detach -> reply::Detached,
    "session": FindSession -> reply::Session,
    "rename": Rename -> reply::Renamed,
    "keep": Keep -> reply::Settled,
    "screen": ScreenCommands -> reply::Screened,
    "stand_in": StandIn -> reply::StoodFor,
    "set_log": SetLog -> reply::Logging,
    "logs": Logs -> reply::Logged,
    "capture": Capture -> reply::Captured,
    "send": SendInput as Typing -> reply::Sent,
    "break": SendBreak -> reply::Sent,
    "wait": Wait -> reply::Waited,
    "wait_activity": WaitActivity -> Reached,
    "hold_shell": HoldShell -> reply::Shell,
    "pass_stdin": PassStdin -> reply::Passed,
    "copy": CopyText -> reply::Copied,
    "project_up": ProjectUp -> reply::Applied,
    "project_down": ProjectDown -> reply::Applied,
    "reload": Reload -> reply::Applied,
    "check_conditions": CheckConditions -> reply::Checked,
    "daemon_info": DaemonInfo -> reply::Daemon,
    "daemon_stop": DaemonStop -> reply::Daemon,
    "daemon_upgrade": DaemonUpgrade -> reply::Daemon,
}

/// What every request has besides its operation's fields, and an id of any shape.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Heading {
    pub op: String,
}

impl Heading {
    /// The id that goes back with the answer. It can be had even from a request that is wrong.
    pub fn id_in(message: &Value) -> Value {
        message.get("id").filter(|id| id.is_number() || id.is_string()).cloned().unwrap_or_default()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScratchRun {
    /// Its `name` is the slug.
    #[serde(flatten)]
    pub definition: Definition,
    /// Each is `NAME=value`. With none, the program gets the server's.
    pub env: Option<Vec<Bytes>>,
    pub umask: Option<u32>,
    pub conditions: Option<Conditions>,
    pub cols: Option<usize>,
    pub rows: Option<usize>,
    /// The width and height of those.
    pub pixels: Option<[u16; 2]>,
    pub scrollback: Option<usize>,
    pub rm: bool,
    pub reuse: bool,
    /// Its session becomes a kept one.
    pub keep: bool,
    pub in_scratch: bool,
    pub log: Option<Bytes>,
    /// The log is the descriptor that comes with this frame. A server that lacks this opens `log`.
    pub log_passed: bool,
    /// The program's stdin is the descriptor of the last `pass_stdin`.
    pub stdin_passed: bool,
    /// An attach follows on this connection, so the program's first output waits for it.
    pub attach: bool,
    /// The program's raw output and then its end come on this connection.
    pub pipe: bool,
    /// An attach that resumes with this token comes to this harness.
    pub token: Option<String>,
    /// It becomes a window of this session, or of this harness's.
    pub session: Option<String>,
    /// It takes the first number in its session that is free from this one on.
    pub number: Option<u32>,
    /// For the session that it starts.
    pub profile: Option<Profile>,
}

/// What a kept harness starts with, if it has not run under this server yet.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Surroundings {
    pub env: Option<Vec<Bytes>>,
    pub umask: Option<u32>,
    pub conditions: Option<Conditions>,
}

impl ScratchRun {
    pub fn surroundings(&self) -> Surroundings {
        let Self { env, umask, conditions, .. } = self;
        Surroundings { env: env.clone(), umask: *umask, conditions: conditions.clone() }
    }

    /// Its cells keep their size in pixels.
    pub fn resize(&mut self, cols: usize, rows: usize) {
        let scale = |pixels: u16, old: Option<usize>, new: usize| {
            u16::try_from(usize::from(pixels).checked_div(old?)?.checked_mul(new)?).ok()
        };
        self.pixels = self.pixels.and_then(|[width, height]| {
            Some([scale(width, self.cols, cols)?, scale(height, self.rows, rows)?])
        });
        self.cols = Some(cols);
        self.rows = Some(rows);
    }

    /// Sets the folder, and `PWD` with it, from which a shell takes the path that it shows.
    pub fn start_in(&mut self, folder: &Path) {
        self.definition.workdir = Some(Bytes::of(folder));
        if let Some(variables) = &mut self.env {
            variables.retain(|variable| !variable.0.starts_with(b"PWD="));
            variables.push(Bytes::assignment(("PWD".into(), folder.into())));
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct List {
    /// For scripts: each info comes as a short array, which `List::Reply` cannot hold.
    pub brief: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Describe {
    pub name: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Start {
    pub name: String,
    /// Others that are dealt with in the same moment, so that they keep their order.
    #[serde(default)]
    pub with: Vec<String>,
    #[serde(default)]
    pub from: Surroundings,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Stop {
    pub name: String,
    #[serde(default)]
    pub with: Vec<String>,
    pub timeout_ms: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Restart {
    pub name: String,
    #[serde(default)]
    pub with: Vec<String>,
    pub timeout_ms: Option<u64>,
    #[serde(default)]
    pub from: Surroundings,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Remove {
    pub name: String,
    pub timeout_ms: Option<u64>,
    #[serde(default)]
    pub force: bool,
    /// As when a terminal is closed, what outlives a scratchpad's program is left alone.
    #[serde(default)]
    pub hang_up: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Detach {
    pub name: String,
}

/// Asks which session a name means: a session's own, or that of a window.
#[derive(Serialize, Deserialize)]
pub struct FindSession {
    pub name: String,
    /// As for a removal, several with one slug are an error even if only one is running.
    #[serde(default)]
    pub strict: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Rename {
    pub name: String,
    /// An empty one takes the label off.
    pub label: String,
    /// The label is for the session.
    #[serde(default)]
    pub session: bool,
}

/// For the session that the name means.
#[derive(Serialize, Deserialize)]
pub struct Keep {
    pub name: String,
    #[serde(default)]
    pub undo: bool,
}

/// Runs commands of GNU screen's.
#[derive(Default, Serialize, Deserialize)]
pub struct ScreenCommands {
    /// The window that they are about.
    pub name: String,
    /// Take the current window of that one's session instead.
    #[serde(default)]
    pub or_current: bool,
    /// The words of each.
    #[serde(default)]
    pub commands: Vec<Vec<Bytes>>,
    /// The reply is to have the text that was last copied.
    #[serde(default)]
    pub wants_copied: bool,
}

/// From now on, the end of this connection hangs up the session whose profile has this pid.
#[derive(Serialize, Deserialize)]
pub struct StandIn {
    pub pid: i32,
}

#[derive(Serialize, Deserialize)]
pub struct SetLog {
    pub name: String,
    /// With `true`, the log is the descriptor that comes with this frame. `None` only asks.
    pub on: Option<bool>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Logs {
    pub name: String,
    pub lines: Option<Lines>,
    #[serde(default)]
    pub ansi: bool,
    #[serde(default)]
    pub stream: bool,
    #[serde(default)]
    pub follow: bool,
    /// The stream has `LogNote`s in it.
    #[serde(default)]
    pub notes: bool,
    /// In the place of `lines`, the row at which an earlier stream has ended.
    pub from_line: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lines {
    All,
    #[serde(untagged)]
    Last(usize),
}

impl Logs {
    pub fn line_count(&self) -> usize {
        match self.lines {
            None => 200,
            Some(Lines::All) => usize::MAX,
            Some(Lines::Last(lines)) => lines,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Capture {
    pub name: String,
    #[serde(default)]
    pub ansi: bool,
    /// The answer waits until the screen's revision is another than this.
    pub after: Option<u64>,
    /// For that wait.
    pub timeout_ms: Option<u64>,
}

/// Unless another connection has it, this one gets the harness's raw output until either ends.
#[derive(Serialize, Deserialize)]
pub struct HoldShell {
    pub name: String,
}

/// The descriptor that comes with this frame is for a `scratch_run` with `stdin_passed`.
#[derive(Serialize, Deserialize)]
pub struct PassStdin {}

/// For a serial line. It is answered when the break is over.
#[derive(Serialize, Deserialize)]
pub struct SendBreak {
    pub name: String,
}

/// With neither a pattern nor a time to be idle for, it waits for the exit.
#[derive(Default, Serialize, Deserialize)]
pub struct Wait {
    pub name: String,
    pub pattern: Option<String>,
    pub idle_ms: Option<u64>,
    pub timeout_ms: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CopyText {
    pub text: Bytes,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectUp {
    pub name: String,
    pub harnesses: Vec<Definition>,
    /// If there are any, these and what they depend on are started, and no other is touched.
    pub only: Vec<String>,
    /// The folder of its `harness.toml`.
    pub root: Option<Bytes>,
    /// The `PATH` of its programs.
    pub path: Option<Bytes>,
}

/// The folder decides, if the project has one; or else the name.
#[derive(Default, Serialize, Deserialize)]
pub struct ProjectDown {
    pub name: Option<String>,
    pub root: Option<Bytes>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Reload {
    /// The global file from now on.
    pub config: Option<Bytes>,
    /// The `PATH` of its programs.
    pub path: Option<Bytes>,
}

/// Asks whether a program could be given these.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckConditions {
    pub conditions: Conditions,
}

#[derive(Serialize, Deserialize)]
pub struct DaemonInfo {}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DaemonStop {
    pub force: bool,
}

#[derive(Serialize, Deserialize)]
pub struct DaemonUpgrade {
    pub binary: Option<Bytes>,
}
