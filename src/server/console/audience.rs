//! A harness's viewers together: who leads, whose keys go where, and coming and going.
//!
//! Viewers are kept in the order in which they last attached, resized or typed. The last that may
//! write sets the size and is the only one that can be live, so a dead link never pins either.

use serde_json::Value;

use super::Console;
use super::keys::{Input, Situation};
use super::viewer::{Ending, Scene, Viewer};
use crate::config::bytes::Bytes;
use crate::json::object;
use crate::protocol::frame::{self, Kind};
use crate::protocol::{Attach, Close, Reason};
use crate::server::channel::{Channel, Read};
use crate::server::folders;
use crate::server::hub::{Hub, earliest};
use crate::server::table::Id;
use crate::sys::{fd, pty, tty};
use crate::terminal::INTERRUPT;
use crate::text;

const DISCARDING: &str = " harness: the program is not reading, so further input is discarded ";
/// Enough for every dropped link that may still come back.
const TOKENS_KEPT: usize = 16;

/// Ctrl-C in each encoding.
fn interrupts(keys: &[u8]) -> bool {
    let holds = |form: &[u8]| keys.windows(form.len()).any(|window| window == form);
    keys.len() < 64 && (keys.contains(&3) || holds(b"[99;5") || holds(b"[27;5;99~"))
}

impl Console {
    pub fn attach(&mut self, connection: Id, mut options: Attach, tty: Channel, hub: &mut Hub) {
        if options.detach_others {
            self.detach_all(hub);
        }
        let size = Viewer::measure(&tty, self.terminal.size());
        if !options.read_only || self.writer().is_none() {
            self.viewers.iter_mut().for_each(|viewer| viewer.demote(&self.terminal, hub.now));
            self.set_size(size);
        }
        let first = options.from_line.unwrap_or(self.terminal.first_line());
        let first = first.max(options.lines.map_or(0, |lines| self.terminal.history_start(lines)));
        let typed = std::mem::take(&mut options.typed);
        let first = first.min(self.terminal.top_line());
        self.viewers.push(Viewer::new(connection, options, tty, size, first, hub.now));
        self.follow_lead(hub);
        (self.attention, self.held_for) = (false, self.held_for.filter(|&held| held != connection));
        hub.emit("viewer_attached", &self.name, object! { "viewers": self.viewers.len() });
        // It must be live before the program's first query is read.
        self.advance_viewers(hub);
        self.take_keys(connection, &typed.0, hub);
    }

    fn writer(&self) -> Option<usize> {
        self.viewers.iter().rposition(|viewer| !viewer.options.read_only)
    }

    pub fn place_of(&self, connection: Id) -> Option<usize> {
        self.viewers.iter().position(|viewer| viewer.connection == connection)
    }

    fn make_latest(&mut self, at: usize, hub: &Hub) {
        if at + 1 < self.viewers.len() {
            self.viewers[at..].rotate_left(1);
            self.follow_lead(hub);
        }
    }

    /// Takes the size and the SSH agent from the viewer that leads now.
    fn follow_lead(&mut self, hub: &Hub) {
        let Some(lead) = self.writer().or(self.viewers.len().checked_sub(1)) else { return };
        for (_, viewer) in self.viewers.iter_mut().enumerate().filter(|(at, _)| *at != lead) {
            viewer.demote(&self.terminal, hub.now);
        }
        self.set_size(self.viewers[lead].size);
        let writers = self.viewers.iter().rev().filter(|viewer| !viewer.options.read_only);
        let agents: Vec<_> =
            writers.filter_map(|viewer| Some(viewer.options.agent.as_ref()?.path())).collect();
        folders::link_agent(&hub.paths, self.agent_link.path(), &agents);
    }

    fn set_size(&mut self, size: [u16; 4]) {
        self.terminal.resize(size[0].into(), size[1].into());
        self.revision += 1;
        self.pty.as_ref().inspect(|master| _ = pty::set_size(&master.fd, size));
    }

    pub fn resize_viewer(&mut self, connection: Id, hub: &Hub) {
        let Some(at) = self.place_of(connection) else { return };
        let viewer = &mut self.viewers[at];
        let size = Viewer::measure(&viewer.tty, self.terminal.size());
        if size != viewer.size {
            viewer.resized(size);
            viewer.silent = false;
            self.viewers[at..].rotate_left(1);
            self.follow_lead(hub);
        }
    }

    pub(super) fn read_viewers(&mut self, hub: &mut Hub, buffer: &mut [u8]) {
        let mut at = 0;
        while let Some(viewer) = self.viewers.get_mut(at) {
            at += 1;
            let connection = viewer.connection;
            if viewer.options.shared {
                _ = fd::set_nonblocking(&viewer.tty.fd, true);
            }
            let read = if self.input.is_full() { Read::Nothing } else { viewer.tty.read(buffer) };
            match read {
                Read::Bytes(count) => {
                    viewer.queries.heard(hub.now);
                    self.take_keys(connection, &buffer[..count], hub);
                }
                Read::Nothing if viewer.tty.failure.is_none() => {
                    if viewer.keys.deadline.is_some_and(|deadline| hub.now >= deadline) {
                        let (mut inputs, situation) = (Vec::new(), self.situation(at - 1, hub));
                        self.viewers[at - 1].keys.release(situation, &mut inputs);
                        self.take_inputs(connection, inputs, &[], hub);
                    }
                }
                _ => self.detach(
                    connection,
                    Close { reason: Reason::HungUp, ..Close::default() },
                    hub,
                ),
            }
        }
    }

    fn situation(&self, at: usize, hub: &Hub) -> Situation {
        let viewer = &self.viewers[at];
        let is_joining =
            !viewer.is_painted() && self.writer() == Some(at) && viewer.queries.late == 0;
        Situation {
            now: hub.now,
            prefix: viewer.options.prefix,
            screen_keys: viewer.options.screen_keys,
            kitty: self.terminal.input_modes().kitty_flags != 0,
            live: viewer.is_live() || is_joining,
            reply_due: viewer.queries.is_reply_due(),
        }
    }

    fn take_keys(&mut self, connection: Id, mut bytes: &[u8], hub: &mut Hub) {
        while let Some(at) = self.place_of(connection).filter(|_| !bytes.is_empty()) {
            let (mut inputs, situation) = (Vec::new(), self.situation(at, hub));
            bytes = self.viewers[at].keys.scan(bytes, situation, &mut inputs);
            self.take_inputs(connection, inputs, bytes, hub);
        }
    }

    /// `unscanned` goes back to the client if a command ends the attach.
    fn take_inputs(&mut self, connection: Id, inputs: Vec<Input>, unscanned: &[u8], hub: &mut Hub) {
        for input in inputs {
            let Some(at) = self.place_of(connection) else { return };
            let viewer = &mut self.viewers[at];
            match input {
                Input::Command(']') if viewer.options.read_only => {}
                Input::Command(']') => {
                    let paste = super::encode::paste(&hub.copied, self.terminal.input_modes());
                    self.take_typing(at, &paste, hub);
                }
                Input::Command(key) => {
                    let reason = if key == 'd' { Reason::Detached } else { Reason::Key };
                    let close = Close {
                        reason,
                        key: Some(key),
                        typed: Bytes(unscanned.into()),
                        ..Close::default()
                    };
                    self.detach(connection, close, hub);
                }
                _ if viewer.options.read_only => {}
                Input::Typed(bytes) => self.take_typing(at, &bytes, hub),
                Input::Report(bytes) => self.write_input(&bytes, hub),
                Input::Reply { bytes, certain } => {
                    if viewer.queries.replied(certain, viewer.is_live()) {
                        self.write_input(&bytes, hub);
                    }
                }
            }
        }
    }

    fn take_typing(&mut self, at: usize, keys: &[u8], hub: &mut Hub) {
        self.viewers[at].typed(interrupts(keys), hub.now);
        self.make_latest(at, hub);
        self.write_input(keys, hub);
        self.set_attention(false, hub);
    }

    /// Returns when to come back.
    pub(super) fn advance_viewers(&mut self, hub: &mut Hub) -> Option<u64> {
        let (writer, mut next, mut done) = (self.writer(), None, Vec::new());
        let notice = self.input.discarding.then_some(DISCARDING);
        let mut answers = Vec::new();
        for (at, viewer) in self.viewers.iter_mut().enumerate() {
            let (terminal, revision) = (&self.terminal, self.revision);
            let scene = Scene { terminal, revision, may_be_live: writer == Some(at), notice };
            next = earliest(next, earliest(viewer.advance(&scene, hub), viewer.keys.deadline));
            answers.append(&mut viewer.answers);
            if viewer.tty.readable && !self.input.is_full() {
                next = Some(hub.now);
            }
            let undo = viewer.undo(terminal);
            if viewer.known_undo.replace(undo) != Some(undo) {
                let mut bytes = INTERRUPT.to_vec();
                undo.write(&mut bytes);
                if hub.backlog(viewer.connection) == 0 {
                    hub.send(viewer.connection, Kind::Output, &bytes);
                } else {
                    viewer.known_undo = None;
                }
            }
            if let Some(Ending { reason, code, gone, deadline }) = viewer.ending {
                next = earliest(next, deadline);
                if viewer.is_up_to_date(revision) || deadline.is_some_and(|at| hub.now >= at) {
                    done.push((
                        viewer.connection,
                        Close { reason, code, gone, ..Close::default() },
                    ));
                }
            }
        }
        self.write_input(&answers, hub);
        done.into_iter().for_each(|(connection, close)| self.detach(connection, close, hub));
        next
    }

    /// Lets a viewer go at once. The tty is closed before its client hears, and may take it back.
    pub fn detach(&mut self, connection: Id, why: Close, hub: &mut Hub) {
        let Some(at) = self.place_of(connection) else { return };
        let mut viewer = self.viewers.remove(at);
        let Close { line, undo, park, .. } = viewer.leave(&self.terminal, hub);
        if hub.connections.get(connection).is_none() {
            // Its client was killed, and no one else will tidy up.
            _ = viewer.tty.fd.write(&[&undo.0[..], &park.0].concat());
        }
        self.write_input(&viewer.answers, hub);
        if let Some(token) = viewer.options.token.take() {
            self.remember_token(token, Some(line));
        }
        drop(viewer);
        let close = Close { name: self.name.clone(), line, undo, park, ..why };
        hub.send(connection, Kind::Close, &frame::to_json(&close));
        hub.emit("viewer_detached", &self.name, object! { "viewers": self.viewers.len() });
        self.follow_lead(hub);
        hub.wake(self.id);
        hub.changed.push(self.id);
    }

    /// Returns how many there were.
    pub fn detach_all(&mut self, hub: &mut Hub) -> usize {
        let connections: Vec<Id> = self.viewers.iter().map(|viewer| viewer.connection).collect();
        for &connection in &connections {
            self.detach(connection, Close { reason: Reason::Displaced, ..Close::default() }, hub);
        }
        connections.len()
    }

    pub fn remember_token(&mut self, token: String, line: Option<u64>) {
        self.tokens.truncate(TOKENS_KEPT);
        self.tokens.insert(0, (token, line));
    }

    /// Ends the viewer that has a token, and forgets it. Returns the row that it had reached.
    pub fn take_token(&mut self, token: &str, hub: &mut Hub) -> Option<Option<u64>> {
        let has_it = |viewer: &&Viewer| viewer.options.token.as_deref() == Some(token);
        if let Some(connection) = self.viewers.iter().find(has_it).map(|viewer| viewer.connection) {
            self.detach(connection, Close { reason: Reason::Displaced, ..Close::default() }, hub);
        }
        let at = self.tokens.iter().position(|(other, _)| other == token)?;
        Some(self.tokens.remove(at).1)
    }

    pub fn describe_viewers(&self, hub: &Hub) -> Value {
        let describe = |viewer: &Viewer| {
            object! {
                "tty": tty::name(&viewer.tty.fd).map(Bytes::of),
                "pid": hub.connections.get(viewer.connection).map(|connection| connection.pid),
                "cols": viewer.size[0],
                "rows": viewer.size[1],
                "read_only": viewer.options.read_only,
                "live": viewer.is_live(),
                "attached_at": text::timestamp(viewer.attached_at),
            }
        };
        self.viewers.iter().map(describe).collect()
    }
}
