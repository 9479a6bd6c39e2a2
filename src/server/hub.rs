//! What every part of the server shares: the poller, the clock, the timers and the connections.

use std::time::Duration;

use mio::{Poll, Registry};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::connection::Connection;
use super::journal::Journal;
use super::table::{Id, Table};
use crate::config::paths::Paths;
use crate::error::{Error, Result};
use crate::json::ToJson;
use crate::limits::UNREAD_EVENT_BYTES;
use crate::protocol::frame::{self, Kind};
use crate::sys::clock;

/// The server's own id, for its listeners, signals and timer.
pub const SERVER: Id = 0;

pub struct Hub {
    pub poll: Poll,
    pub paths: Paths,
    pub journal: Journal,
    /// Milliseconds, read once a turn.
    pub now: u64,
    pub connections: Table<Connection>,
    /// Those that have work to do in the next turn.
    pub ready: Vec<Id>,
    timers: Vec<(Id, u64)>,
    /// Harnesses that the server must look at when this turn ends.
    pub changed: Vec<Id>,
    /// What was last copied in the history pager.
    pub copied: Vec<u8>,
    /// The limit on open files that the server started with, and that programs get.
    pub open_files: u64,
}

/// Who is owed an answer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Asker {
    pub connection: Id,
    pub id: Value,
    pub op: String,
}

impl Hub {
    pub fn new(poll: Poll, paths: Paths, open_files: u64) -> Self {
        Self {
            poll,
            journal: Journal::new(&paths),
            paths,
            now: clock::monotonic_ms(),
            connections: Table::default(),
            ready: Vec::new(),
            timers: Vec::new(),
            changed: Vec::new(),
            copied: Vec::new(),
            open_files,
        }
    }

    pub fn registry(&self) -> &Registry {
        self.poll.registry()
    }

    pub fn wake(&mut self, id: Id) {
        if !self.ready.contains(&id) {
            self.ready.push(id);
        }
    }

    /// How long the loop may sleep; `None` for as long as nothing happens.
    pub fn may_sleep(&self) -> Option<Duration> {
        if !self.ready.is_empty() {
            return Some(Duration::ZERO);
        }
        let next = self.timers.iter().map(|timer| timer.1).min()?;
        Some(Duration::from_millis(next.saturating_sub(clock::monotonic_ms())))
    }

    /// Each id has one timer, for the first of its deadlines.
    pub fn set_timer(&mut self, id: Id, at: Option<u64>) {
        self.timers.retain(|timer| timer.0 != id);
        if let Some(at) = at {
            self.timers.push((id, at));
        }
    }

    pub fn fire_timers(&mut self) {
        while let Some(due) = self.timers.iter().position(|timer| timer.1 <= self.now) {
            let (id, _) = self.timers.swap_remove(due);
            self.wake(id);
        }
    }

    pub fn send(&mut self, to: Id, kind: Kind, payload: &[u8]) {
        if let Some(connection) = self.connections.get_mut(to) {
            connection.channel.send(self.poll.registry(), &frame::encode(kind, payload));
        }
    }

    /// What a connection has not taken yet.
    pub fn backlog(&self, connection: Id) -> usize {
        self.connections.get(connection).map_or(0, |connection| connection.channel.queued())
    }

    /// The harness is woken when the connection drains, and told when it closes.
    pub fn link(&mut self, connection: Id, harness: Id) {
        if let Some(connection) = self.connections.get_mut(connection) {
            connection.harnesses.retain(|&other| other != harness);
            connection.harnesses.push(harness);
        }
    }

    pub fn answer(&mut self, asker: &Asker, data: Result<Value>) {
        match data {
            Ok(data) => self.answer_with(asker, &frame::to_json(&data)),
            Err(error) => self.refuse(asker.connection, &asker.id, &error),
        }
    }

    /// Answers with data that is JSON already.
    pub fn answer_with(&mut self, asker: &Asker, data: &[u8]) {
        let head = format!(r#"{{"id":{},"op":{},"data":"#, asker.id, asker.op.to_json());
        self.send(asker.connection, Kind::Response, &[head.as_bytes(), data, b"}"].concat());
    }

    pub fn refuse(&mut self, connection: Id, id: &Value, error: &Error) {
        let mut message = error.to_json();
        message["id"] = id.clone();
        self.send(connection, Kind::Error, &frame::to_json(&message));
    }

    pub fn has_subscribers(&self) -> bool {
        self.connections.iter().any(|connection| connection.subscribed)
    }

    /// Tells the subscribers. One that has stopped reading is told that, and let go.
    pub fn emit(&mut self, kind: &str, name: &str, mut fields: Value) {
        (fields["kind"], fields["name"]) = (kind.into(), name.into());
        let subscribers = self.connections.iter().filter(|connection| connection.subscribed);
        for id in subscribers.map(|connection| connection.id).collect::<Vec<_>>() {
            if self.backlog(id) < UNREAD_EVENT_BYTES {
                self.send(id, Kind::Event, &frame::to_json(&fields));
            } else {
                let message = "events were not read fast enough, and later ones are lost";
                self.dismiss(id, &Error::usage(message).exit(1).next("read them as they come"));
            }
        }
    }

    /// Sends a last error; the connection closes once that has gone.
    pub fn dismiss(&mut self, id: Id, error: &Error) {
        self.refuse(id, &Value::Null, error);
        if let Some(connection) = self.connections.get_mut(id) {
            connection.stop_listening();
        }
        self.wake(id);
    }
}

/// The first of some deadlines.
pub fn earliest(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b)
}
