//! The pieces of a snapshot that the keeper holds, from which a loop is rebuilt after a death.
//!
//! A record is JSON of a value and of the descriptors that it names. Those are numbered as in the
//! loop that wrote it, and the keeper holds copies of them in the same order.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::bulk::Bulk;
use super::descriptors::{Inherited, Kept};
use super::harness::{Backlog, Harness, Input, Source};
use super::shared::Channel;
use crate::keeper::Record;
use crate::terminal::Saved;

const LOG_INTERRUPTED: &str = "output may be missing from a log: the server's loop died";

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

impl Harness {
    /// What holds after a death of the loop: no request is remembered, and what was on its way to
    /// the program or to a log may have arrived.
    pub fn without_requests(mut self) -> Self {
        let console = &mut self.console;
        self.callers.clear();
        console.held_for = None;
        console.piped_to = None;
        console.exec_by = None;
        console.is_untouched = false;
        console.input = Input::default();
        console.readers.clear();
        console.waiters.clear();
        console.texts.clear();
        console.backlog = Backlog::default();
        // The history that they are about is lost.
        console.timeline.stamps.clear();
        console.timeline.restarts.clear();
        if let Some((_, held)) = &mut console.screen.dialect {
            held.clear();
        }
        // By the time that this is read, all of it may have been written, or read back.
        let logs = &mut console.logs;
        logs.user_write = None;
        logs.user_dropped = 0;
        logs.durable_queue = Bulk::default();
        logs.durable_write = None;
        logs.durable_unread = None;
        let is_lossy = console.source.is_some() || logs.user.iter().any(|it| !it.queue.is_empty());
        if logs.user.is_some() && is_lossy {
            logs.problem.get_or_insert_with(|| LOG_INTERRUPTED.into());
        }
        let source = match &mut console.source {
            Some(Source::Process(process)) => Some(&mut process.pty),
            Some(Source::Serial(serial)) => {
                serial.notes.clear();
                serial.break_callers.clear();
                serial.port.as_mut()
            }
            None => None,
        };
        for channel in source.into_iter().chain(&mut console.logs.user) {
            channel.queue = Bulk::default();
        }
        self
    }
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
