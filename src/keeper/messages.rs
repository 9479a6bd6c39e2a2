//! What the keeper and the loop say to each other, and what a keeper leaves to its successor.
//!
//! In an upgrade the two are of different builds for a moment. So these types only grow, and a
//! message that cannot be read is passed over.

use std::os::fd::RawFd;

use serde::{Deserialize, Serialize};

use crate::config::bytes::Bytes;
use crate::config::conditions::Conditions;
use crate::error::Error;

/// From the loop.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Hold the message's bytes and descriptors, in place of any under this key.
    Keep(Key),
    Forget(Key),
    /// The records are now enough to start another loop from.
    Ready,
    /// The message's bytes are a `Launch`, and its descriptor is the program's terminal.
    Start {
        harness: usize,
        number: u64,
    },
    /// A program that this process started before it was a keeper.
    Adopt {
        harness: usize,
        number: u64,
        pid: i32,
    },
    /// For a program's group, and the one in the foreground of its terminal. If the message has
    /// bytes, it is also a `Keep` of the harness.
    Signal {
        harness: usize,
        signal: i32,
        foreground: Option<i32>,
    },
    /// The loop is about to `exec`, or has failed to.
    Upgrading(bool),
    /// Become this binary. Where the system can run a descriptor, the message has it open.
    Upgrade(Bytes),
    /// The server has been told to stop, so any later loop must go on with that.
    Stopping,
    /// The loop is ending on purpose, and so does the server.
    Finish,
}

/// What a record is about. The numbers are those of a harness or of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Key {
    Server,
    Witness,
    /// Forgetting it forgets the harness's run too.
    Harness(usize),
    Screen(usize),
    Connection(usize),
    Viewer(usize),
}

/// From the keeper.
#[derive(Clone, Serialize, Deserialize)]
pub enum News {
    /// It says all that is known, so hearing it twice does no harm.
    Run(Run),
    /// SIGTERM or SIGINT.
    Stop,
    /// SIGHUP.
    Reload,
    /// The answer to `Order::Upgrade`, with the reason if the keeper is still the old one.
    Upgraded(Option<String>),
}

/// A harness's latest program.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub harness: usize,
    /// Tells it from the harness's earlier ones.
    pub number: u64,
    /// 0 if there could be no process.
    pub pid: i32,
    pub progress: Progress,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Progress {
    /// It has not reached its `exec`.
    Starting,
    Running,
    /// Someone else has sent it SIGSTOP.
    Suspended,
    Failed(Error),
    /// With its status as a shell gives it.
    Ended(i32),
}

/// All that the start of a program needs.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub argv: Vec<Bytes>,
    /// `None` for the home folder.
    pub workdir: Option<Bytes>,
    /// Where a kept shell was. It starts there instead, or as near to it as still exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_folder: Option<Bytes>,
    /// Each is `NAME=value`.
    pub inherited: Vec<Bytes>,
    /// What the program gets as `SSH_AUTH_SOCK`, unless its env_file says otherwise.
    pub agent_link: Bytes,
    pub env_file: Option<Bytes>,
    /// A definition's, which are expanded here and go over those of the env_file.
    #[serde(default)]
    pub variables: Vec<(String, String)>,
    /// Names and values that nothing overrides.
    pub fixed: Vec<(String, Bytes)>,
    /// The same, with the program's pid put before each value.
    #[serde(default)]
    pub after_pid: Vec<(String, String)>,
    pub umask: u32,
    /// Unless `conditions` has that limit.
    pub open_files: u64,
    #[serde(default)]
    pub conditions: Option<Conditions>,
}

/// The end of a loop that had not meant to end.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Death {
    /// In Unix seconds.
    pub at: u64,
    pub pid: i32,
    /// As a shell gives it.
    pub status: i32,
}

impl Death {
    /// As in "the loop was killed by SIGKILL".
    pub fn cause(&self) -> String {
        match nix::sys::signal::Signal::try_from(self.status - 128) {
            Ok(signal) => format!("was killed by {signal}"),
            Err(_) => format!("exited with status {}", self.status),
        }
    }
}

/// The first line of what a keeper hands over. The bytes of its records follow, in their order.
#[derive(Serialize, Deserialize)]
pub struct Handover {
    pub version: u32,
    pub loop_pid: i32,
    pub link: RawFd,
    /// What the link has not taken yet.
    pub unsent: Bytes,
    pub signals: Vec<News>,
    pub must_stop: bool,
    pub runs: Vec<HandedRun>,
    pub records: Vec<HandedRecord>,
}

#[derive(Serialize, Deserialize)]
pub struct HandedRun {
    pub run: Run,
    /// The pipe on which a start reports its failure, and what has come on it.
    pub report: Option<RawFd>,
    pub said: Bytes,
}

#[derive(Serialize, Deserialize)]
pub struct HandedRecord {
    pub key: Key,
    pub length: usize,
    pub fds: Vec<RawFd>,
}
