//! The connections together, and all that is sent on them.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;

use serde_json::Value;

use super::caller::Caller;
use super::connection::Connection;
use super::outbox::Piece;
use crate::error::{Error, Result};
use crate::limits::{HARNESSES, UNREAD_EVENT_BYTES};
use crate::protocol::frame::{self, Kind};
use crate::protocol::{Close, Event, Reply, payload};
use crate::server::reactor::{ConnectionId, HarnessId, Port, Reactor, Task};
use crate::server::snapshot::{self, Inherited, Kept};

#[derive(Default)]
pub struct Clients {
    connections: BTreeMap<ConnectionId, Connection>,
    last_id: usize,
    /// By their pids.
    stand_ins: BTreeMap<i32, ConnectionId>,
    /// Those whose `is_cut` the keeper has yet to hear of.
    newly_cut: Vec<ConnectionId>,
}

impl Clients {
    pub fn add(&mut self, fd: OwnedFd, pid: i32, reactor: &mut Reactor) -> io::Result<()> {
        self.last_id += 1;
        let id = ConnectionId(self.last_id);
        let channel = reactor.watch(fd, Port::Connection(id))?;
        self.connections.insert(id, Connection::new(channel, pid));
        reactor.wake(Task::Connection(id));
        Ok(())
    }

    pub fn remove(&mut self, id: ConnectionId) -> Option<Connection> {
        let connection = self.connections.remove(&id)?;
        if let Some(pid) = connection.stand_in {
            self.stand_ins.remove(&pid);
        }
        Some(connection)
    }

    /// Asked again for the same, it changes nothing.
    pub fn add_stand_in(&mut self, id: ConnectionId, pid: i32) -> Result<()> {
        let Some(connection) = self.connections.get_mut(&id) else { return Ok(()) };
        let is_free = connection.stand_in.is_none() && !self.stand_ins.contains_key(&pid);
        if is_free && self.stand_ins.len() < HARNESSES {
            connection.stand_in = Some(pid);
            self.stand_ins.insert(pid, id);
        }
        if connection.stand_in != Some(pid) {
            return Err(Error::usage(format!("this connection cannot stand for {pid}"))
                .next("give each stand-in its own connection and its own pid"));
        }
        Ok(())
    }

    pub fn has_stand_in(&self, pid: i32) -> bool {
        self.stand_ins.contains_key(&pid)
    }

    pub fn stand_in_count(&self) -> usize {
        self.stand_ins.len()
    }

    /// Has it ask after its session. One that is not reading has a ping already.
    pub fn ping_stand_in(&mut self, pid: i32) {
        if let Some(&id) = self.stand_ins.get(&pid).filter(|&&id| self.backlog(id) == 0) {
            self.send(id, Kind::Ping, &[]);
        }
    }

    pub fn get(&self, id: ConnectionId) -> Option<&Connection> {
        self.connections.get(&id)
    }

    pub fn get_mut(&mut self, id: ConnectionId) -> Option<&mut Connection> {
        self.connections.get_mut(&id)
    }

    pub fn ids(&self) -> impl Iterator<Item = ConnectionId> {
        self.connections.keys().copied()
    }

    pub fn count(&self) -> usize {
        self.connections.len()
    }

    /// What all connections hold of frames that are not whole yet.
    pub fn unfinished_bytes(&self) -> usize {
        self.connections.values().map(Connection::unfinished_bytes).sum()
    }

    /// What all connections hold of frames that are whole, and not yet dealt with.
    pub fn current_bytes(&self) -> usize {
        let current = self.connections.values().filter_map(|it| it.current.as_ref());
        current.map(|current| current.frame.payload.len()).sum()
    }

    pub fn pause(&mut self, id: ConnectionId) {
        if let Some(connection) = self.get_mut(id) {
            connection.is_paused = true;
        }
    }

    pub fn resume(&mut self, id: ConnectionId, reactor: &mut Reactor) {
        if let Some(connection) = self.get_mut(id) {
            connection.is_paused = false;
            reactor.wake(Task::Connection(id));
        }
    }

    /// What a connection has not taken yet.
    pub fn backlog(&self, id: ConnectionId) -> usize {
        self.get(id).map_or(0, Connection::backlog)
    }

    /// Has the harness woken when the connection drains, and told when it closes.
    pub fn link(&mut self, id: ConnectionId, harness: HarnessId) {
        if let Some(connection) = self.get_mut(id) {
            connection.harnesses.insert(harness);
        }
    }

    pub fn unlink_all(&mut self, harness: HarnessId) {
        for connection in self.connections.values_mut() {
            connection.harnesses.remove(&harness);
        }
    }

    pub fn send(&mut self, to: ConnectionId, kind: Kind, payload: &[u8]) {
        if let Some(connection) = self.get_mut(to) {
            connection.send(frame::encode(kind, payload));
        }
        self.note_if_cut(to);
    }

    /// To be called after a write to its socket.
    pub fn note_if_cut(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.get_mut(&id) else { return };
        if connection.is_cut != (connection.backlog() > 0) {
            connection.is_cut = !connection.is_cut;
            self.newly_cut.push(id);
        }
    }

    pub fn take_cut(&mut self) -> Vec<ConnectionId> {
        std::mem::take(&mut self.newly_cut)
    }

    /// Sends one frame whose payload may be large, over the connection's turns.
    pub fn send_pieces(
        &mut self,
        to: ConnectionId,
        kind: Kind,
        pieces: Vec<Piece>,
        reactor: &mut Reactor,
    ) {
        let Some(connection) = self.get_mut(to) else { return };
        let length = pieces.iter().map(|piece| piece.len()).sum();
        connection.send_later(frame::header(kind, length).to_vec().into());
        for piece in pieces {
            connection.send_later(piece);
        }
        reactor.wake(Task::Connection(to));
    }

    pub fn send_close(&mut self, to: ConnectionId, close: &Close) {
        self.send(to, Kind::Close, &frame::to_json(close));
    }

    pub fn answer(&mut self, caller: &Caller, outcome: Result<Reply>) {
        let (kind, payload) = payload::answer(&caller.id, &caller.op, outcome);
        self.send(caller.connection, kind, &payload);
    }

    /// Tells the subscribers. One that has stopped reading is told that, and let go.
    pub fn emit(&mut self, event: &Event, reactor: &mut Reactor) {
        let subscribers = self.connections.iter().filter(|(_, connection)| connection.subscribed);
        let subscribers: Vec<ConnectionId> = subscribers.map(|(&id, _)| id).collect();
        if subscribers.is_empty() {
            return;
        }
        let payload = payload::event(event);
        for id in subscribers {
            if self.backlog(id) < UNREAD_EVENT_BYTES {
                self.send(id, Kind::Event, &payload);
            } else {
                let message = "events were not read fast enough, and later ones are lost";
                let error = Error::usage(message).exit(1).next("read them as they come");
                self.dismiss(id, &error, reactor);
            }
        }
    }

    /// Sends a last error; the connection closes once that has gone.
    pub fn dismiss(&mut self, id: ConnectionId, error: &Error, reactor: &mut Reactor) {
        self.send(id, Kind::Error, &payload::refusal(&Value::Null, error));
        if let Some(connection) = self.get_mut(id) {
            connection.stop_listening();
            // It has not ended by itself, so its session goes on without it.
            if let Some(pid) = connection.stand_in.take() {
                self.stand_ins.remove(&pid);
            }
        }
        reactor.wake(Task::Connection(id));
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Clients {
        let connections = self.connections.iter().map(|(&id, it)| it.save(id, kept)).collect();
        snapshot::Clients { last_id: self.last_id, connections }
    }

    pub fn restore(
        saved: snapshot::Clients,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let mut connections = BTreeMap::new();
        for connection in saved.connections {
            let id = ConnectionId(connection.id);
            connections.insert(id, Connection::restore(connection, reactor, inherited)?);
        }
        let stand_ins = connections.iter().filter_map(|(&id, it)| Some((it.stand_in?, id)));
        Ok(Self {
            stand_ins: stand_ins.collect(),
            connections,
            last_id: saved.last_id,
            newly_cut: Vec::new(),
        })
    }

    /// Takes up a connection of a loop that has died.
    pub fn recover(
        &mut self,
        id: ConnectionId,
        saved: snapshot::KeptConnection,
        reactor: &mut Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<()> {
        let channel = reactor.restore(saved.channel, Port::Connection(id), inherited)?;
        let mut connection = Connection::new(channel, saved.pid);
        connection.greeted = true;
        connection.stand_in = saved.stand_in;
        self.stand_ins.extend(saved.stand_in.map(|pid| (pid, id)));
        self.connections.insert(id, connection);
        self.last_id = self.last_id.max(id.0);
        reactor.wake(Task::Connection(id));
        Ok(())
    }
}
