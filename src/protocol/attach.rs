//! The messages that lend a terminal to the server, and that give it back.

use serde::{Deserialize, Serialize};

use super::request::ScratchRun;
use crate::config::bytes::Bytes;
use crate::config::status_line::StatusLine;
use crate::config::tty_modes::TtyModes;

/// Comes with the tty.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attach {
    pub name: String,
    /// The name may be a session's, and then means the window that was last shown of it.
    pub or_session: bool,
    pub read_only: bool,
    pub detach_others: bool,
    /// The most lines of history to replay.
    pub lines: Option<usize>,
    /// The terminal has the history before this row already.
    pub from_line: Option<u64>,
    /// Paint over what the terminal shows, rather than below it.
    pub in_place: bool,
    /// A control character, or another of ASCII. `Commands` can name any key.
    pub prefix: Option<u8>,
    /// The prefix twice is a command, as in screen.
    pub screen_keys: bool,
    /// The session's `escape` beats the prefix.
    pub follows_escape: bool,
    /// Other processes have the tty's open description too.
    pub shared: bool,
    /// The tty's modes before the client made it raw, which it gets back if the client is killed.
    pub cooked: Option<TtyModes>,
    /// Keys that were typed ahead.
    pub typed: Bytes,
    /// The viewer's `SSH_AUTH_SOCK`.
    pub agent: Option<Bytes>,
    /// Its `TERM`.
    pub term: Option<String>,
    /// The harness that the client believes it runs in.
    pub inside: Option<String>,
    /// Marks this viewer. With `resume`, it takes the place of the last one so marked, whatever
    /// harness that was on, and goes on from the history that that one had been sent.
    pub token: Option<String>,
    pub resume: bool,
    /// The terminal is sent marks that say where it is (`far_link.rs`). A resume then goes on from
    /// the trail, and not from what was sent.
    pub marks_places: bool,
    /// The terminal may itself be shown in a harness. It is sent this number, and the attach ends if
    /// that comes back in the output of what it shows.
    pub probe: Option<u32>,
    /// Has the server run the commands. Without it, each but a paste ends the attach with its key.
    pub commands: Option<Commands>,
}

/// What the server needs in order to run a viewer's commands. The client has pushed the terminal's
/// title, so that the server can bring it back at a move.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// How to start a new shell. The server gives it the size and the folder.
    pub shell: ScratchRun,
    pub trail: Trail,
    pub status: StatusLine,
    /// The name of a key, in place of the attach's `prefix`.
    pub prefix: Option<String>,
    /// Changes to the usual keys: each a key's name and a command, or `none`.
    pub keys: Vec<(String, String)>,
}

/// Where a terminal has been. It goes with the terminal, from the client to the server and back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trail {
    /// The harnesses that it has left, the latest last.
    pub visits: Vec<Visit>,
    /// The shells that it has started, whose end leads back to where it was.
    pub shells: Vec<String>,
    /// The harness whose end is the end of the stay, though its session has other windows.
    pub ends_with: Option<String>,
    /// The harness whose lines are last in the terminal's scrollback.
    pub in_scrollback: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub name: String,
    /// The terminal has the harness's history before this row.
    pub line: u64,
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
    /// What the terminal was sent came back as the harness's output.
    Looped,
    #[default]
    #[serde(other)]
    Detached,
}

/// The end of an attach, or of a stream of output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Close {
    pub reason: Reason,
    /// The harness that was shown last, which need not be the one that was attached.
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
    /// From a server that ran the commands. It includes this visit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trail: Option<Trail>,
    /// At the end of a program's raw output: why its log is incomplete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl Close {
    pub fn because(reason: Reason) -> Self {
        Self { reason, ..Self::default() }
    }
}
