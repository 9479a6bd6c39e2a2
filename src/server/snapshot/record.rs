//! The pieces of a snapshot that the keeper holds, from which a loop is rebuilt after a death.
//!
//! A record is JSON of a value and of the descriptors that it names. Those are numbered as in the
//! loop that wrote it, and the keeper holds copies of them in the same order.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::descriptors::{Inherited, Kept};
use super::shared::Channel;
use crate::keeper::Record;
use crate::terminal::Saved;

/// A harness's screen, and all else of it that changes with its output.
#[derive(Serialize, Deserialize)]
pub struct Screen {
    pub terminal: Saved,
    pub bytes: crate::config::bytes::Bytes,
    pub had_history: bool,
    pub revision: u64,
    pub attention: bool,
    #[serde(default)]
    pub activity: Activity,
    pub tokens: Vec<(String, Option<u64>)>,
}

/// Enough of a connection to tell its client what has happened, or to go on serving its viewer.
#[derive(Serialize, Deserialize)]
pub struct KeptConnection {
    pub channel: Channel,
    pub pid: i32,
    /// A frame may have been sent in part, so no other can follow it.
    pub is_cut: bool,
    #[serde(default)]
    pub stand_in: Option<i32>,
}

pub fn write_record<T: Serialize>(save: impl FnOnce(&mut Kept) -> T) -> (Vec<u8>, Kept) {
    let mut kept = Kept::default();
    let value = save(&mut kept);
    (serde_json::to_vec(&(value, &kept)).unwrap_or_default(), kept)
}

pub fn read_record<T: DeserializeOwned>(record: Record) -> io::Result<(T, Inherited)> {
    let (value, kept): (T, Kept) = serde_json::from_slice(&record.bytes)?;
    Ok((value, Inherited::of_copies(&kept, record.fds)))
}
