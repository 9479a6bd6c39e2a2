//! The top of a snapshot, with the socket, the connections and the stored state.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::bulk::Bulk;
use super::descriptors::{Descriptor, Kept};
use super::harness::Harness;
use super::shared::{Caller, Channel};
use super::viewer::{Errand, Layout, Shelf, Viewer};
use crate::config::alerts::AlertSettings;
use crate::config::bytes::Bytes;
use crate::config::state::{Project, Record};
use crate::keeper::Death;
use crate::protocol::reply::Applied;

/// All but the emulators, which follow it in the file.
#[derive(Serialize, Deserialize)]
pub struct Server {
    pub paths: Paths,
    pub listener: Listener,
    pub folder_lock: Option<Descriptor>,
    pub clients: Clients,
    pub harnesses: Harnesses,
    /// In the order in which they were last active.
    pub viewers: Vec<Viewer>,
    /// That order by their connections, for the keeper, which has each in a record of its own.
    #[serde(default)]
    pub viewer_order: Vec<usize>,
    #[serde(default)]
    pub errands: Vec<Errand>,
    /// What terminals have replied about their colours, by topic.
    #[serde(default)]
    pub colours: BTreeMap<String, String>,
    pub durable: Durable,
    #[serde(default)]
    pub alerts: AlertSettings,
    pub jobs: Vec<Job>,
    pub copied: Bulk,
    pub umask: u32,
    pub open_files: u64,
    /// Unix seconds.
    pub started_at: u64,
    pub leaves_at: Option<u64>,
    pub had_client: bool,
    /// Who asked for the upgrade.
    pub caller: Option<Caller>,
    /// The path of the binary that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binary: Option<Bytes>,
    /// `None` from a server that was one process.
    #[serde(default)]
    pub keeper: Option<KeeperLink>,
    #[serde(default)]
    pub deaths: Vec<Death>,
    pub descriptors: Kept,
}

#[derive(Serialize, Deserialize)]
pub struct KeeperLink {
    pub socket: Descriptor,
    /// What has been read of the next message.
    pub partial: Bytes,
    /// The version of what the keeper will hand over in its turn. `None` is 1.
    #[serde(default)]
    pub hands_over: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Paths {
    pub root: Bytes,
    pub socket: Bytes,
    pub config: Option<Bytes>,
    pub config_is_named: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Listener {
    pub sockets: Vec<Channel>,
    pub lock: Descriptor,
    /// The socket file's device and inode.
    pub identity: Option<(u64, u64)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Clients {
    pub last_id: usize,
    pub connections: Vec<Connection>,
}

#[derive(Serialize, Deserialize)]
pub struct Connection {
    pub id: usize,
    pub channel: Channel,
    pub pid: i32,
    pub subscribed: bool,
    #[serde(default)]
    pub stand_in: Option<i32>,
    pub harnesses: Vec<usize>,
    pub passed: Option<Descriptor>,
    #[serde(default)]
    pub stdin: Option<Descriptor>,
    /// What has been read, and not yet taken as frames.
    pub unread: Bulk,
    pub greeted: bool,
    pub closing: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Harnesses {
    pub last_id: usize,
    pub stopping: bool,
    pub all: Vec<Harness>,
    /// What was last shown of each session that has several windows.
    #[serde(default)]
    pub layouts: Vec<(String, Layout)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shelves: Vec<(String, Shelf)>,
}

#[derive(Serialize, Deserialize)]
pub struct Durable {
    pub store: Store,
    pub scrollback: usize,
    pub notices: Vec<String>,
    pub projects: Vec<Project>,
    pub path: Option<Bytes>,
    pub records: Vec<Record>,
    /// The kept sessions whose files may be behind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Store {
    /// The state's folder and its lock.
    pub owned: Option<(Bytes, Descriptor)>,
    pub problem: Option<String>,
    pub dirty: bool,
    pub last_write: u64,
    /// A digest of the file.
    pub written: String,
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub caller: Caller,
    pub awaited: Vec<usize>,
    pub answer: Answer,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Info,
    Removed(String),
    Applied(Applied),
}
