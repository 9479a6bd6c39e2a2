//! What several parts of a snapshot hold.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bulk::Bulk;
use super::descriptors::Descriptor;

#[derive(Serialize, Deserialize)]
pub struct Channel {
    pub fd: Descriptor,
    /// What has yet to be written.
    pub queue: Bulk,
    pub written: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Caller {
    pub connection: usize,
    pub id: Value,
    pub op: String,
}
