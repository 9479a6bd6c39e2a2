//! The fields of all operations together.

use serde::Deserialize;
use serde_json::Value;

use crate::config::bytes::Bytes;
use crate::config::definition::Definition;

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
