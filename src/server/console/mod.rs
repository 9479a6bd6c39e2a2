//! A harness's terminal side: the PTY, the emulator, and all who type into it or read from it.

mod audience;
mod encode;
mod input;
mod keys;
mod logs;
mod queries;
mod readers;
mod viewer;
mod waiters;

use serde::{Deserialize, Serialize};
pub use viewer::Ending;
pub use waiters::{Text, Until};

use super::channel::{Channel, Read, Slot};
use super::hub::{Hub, earliest};
use super::table::Id;
use crate::config::bytes::Bytes;
use crate::json::object;
use crate::limits::{QUEUED_INPUT_BYTES, VIEWER_QUEUE_BYTES};
use crate::protocol::Close;
use crate::protocol::frame::{self, Kind};
use crate::terminal::{Event, INTERRUPT, Reply, Terminal};

/// More than a PTY holds. What is still coming after that is from a process left behind.
const LAST_OUTPUT_BYTES: usize = 1024 * 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct Console {
    pub id: Id,
    pub name: String,
    /// It crosses a handover in a form of its own.
    #[serde(skip)]
    pub terminal: Terminal,
    pub pty: Option<Channel>,
    /// The slave's device number, by which a viewer inside this harness is known.
    pub device: u64,
    /// Grows whenever the screen may have changed.
    pub revision: u64,
    pub attention: bool,
    pub last_output: u64,
    pub last_send: u64,
    /// Output stays unread until this connection attaches or closes.
    pub held_for: Option<Id>,
    /// This connection gets the raw output, and holds the program as a pipe would.
    pub piped_to: Option<Id>,
    pub logs: logs::Logs,
    pub viewers: Vec<viewer::Viewer>,
    /// What the program has as `SSH_AUTH_SOCK`.
    pub agent_link: Bytes,
    input: input::Input,
    readers: Vec<readers::Reader>,
    waiters: Vec<waiters::Waiter>,
    /// Marks of viewers that may come back, with the row that each had reached.
    tokens: Vec<(String, Option<u64>)>,
    /// The title that subscribers last heard of.
    #[serde(skip)]
    announced_title: Option<String>,
}

impl Console {
    pub fn new(id: Id, name: String, terminal: Terminal, now: u64) -> Self {
        Self { id, name, terminal, last_output: now, ..Self::default() }
    }

    pub fn channels(&mut self, slot: Slot) -> impl Iterator<Item = &mut Channel> {
        let viewers = self.viewers.iter_mut().filter(move |_| slot == Slot::Viewers);
        let other = match slot {
            Slot::Main => self.pty.as_mut(),
            Slot::Log => self.logs.user.as_mut(),
            Slot::Viewers => None,
        };
        viewers.map(|viewer| &mut viewer.tty).chain(other)
    }

    /// Whether anyone is still being sent its last output.
    pub fn is_in_use(&self) -> bool {
        !(self.viewers.is_empty() && self.readers.is_empty() && self.waiters.is_empty())
    }

    /// One turn: keys first, then one read of the program. Returns when to come back.
    pub fn pump(&mut self, hub: &mut Hub, buffer: &mut [u8]) -> Option<u64> {
        self.read_viewers(hub, buffer);
        let mut next = self.advance_input(hub);
        if !self.is_held(hub) {
            self.read_program(hub, buffer);
        }
        self.logs.user.iter_mut().for_each(|log| log.flush(hub.registry()));
        if !self.viewers.is_empty() {
            next = earliest(next, self.advance_viewers(hub));
        }
        if !self.waiters.is_empty() {
            next = earliest(next, self.advance_waiters(hub));
        }
        let more_logs = !self.readers.is_empty() && self.advance_readers(hub);
        let more_output = self.pty.as_ref().is_some_and(|pty| pty.readable) && !self.is_held(hub);
        if more_logs || more_output { Some(hub.now) } else { next }
    }

    fn is_held(&mut self, hub: &Hub) -> bool {
        self.held_for.is_some()
            || self.viewers.iter().any(|viewer| viewer.holds_program())
            || self.piped_to.is_some_and(|connection| hub.backlog(connection) > VIEWER_QUEUE_BYTES)
            || self.is_searching()
    }

    /// Returns how much there was. EIO is not an exit: the program may open its terminal again.
    fn read_program(&mut self, hub: &mut Hub, buffer: &mut [u8]) -> usize {
        let Some(Read::Bytes(count)) = self.pty.as_mut().map(|pty| pty.read(buffer)) else {
            return 0;
        };
        let bytes = &buffer[..count];
        self.show(bytes, hub);
        self.piped_to.inspect(|&connection| hub.send(connection, Kind::Output, bytes));
        self.logs.write(bytes, hub);
        self.last_output = hub.now;

        for event in self.terminal.take_events() {
            match event {
                Event::Reply(reply) => self.answer_query(reply, hub),
                Event::Bell | Event::Notification => self.set_attention(true, hub),
                // Compared below, since a title also comes from a handover or a replayed log.
                Event::Title => {}
            }
        }
        if self.terminal.title() != self.announced_title.as_deref() {
            self.announced_title = self.terminal.title().map(String::from);
            if hub.has_subscribers() {
                hub.emit("title_changed", &self.name, object! { "title": self.announced_title });
            }
        }
        count
    }

    fn answer_query(&mut self, reply: Reply, hub: &mut Hub) {
        match self.viewers.iter_mut().find(|viewer| viewer.is_live()) {
            Some(viewer) => viewer.queries.ask(reply, hub.now),
            // A program that asks and never reads gets no more than fits.
            None if self.pty.as_ref().is_some_and(|pty| pty.queued() > QUEUED_INPUT_BYTES / 4) => {}
            None => self.write_input(reply.text.as_bytes(), hub),
        }
    }

    /// The live viewer comes before the emulator, which is then off the path of an echo.
    fn show(&mut self, bytes: &[u8], hub: &Hub) {
        self.viewers.iter_mut().for_each(|viewer| viewer.pass(&self.terminal, bytes, hub));
        self.feed_watchfully(bytes);
        self.revision += 1;
    }

    fn set_attention(&mut self, attention: bool, hub: &mut Hub) {
        if std::mem::replace(&mut self.attention, attention) != attention {
            hub.emit("attention_changed", &self.name, object! { "attention": attention });
        }
    }

    /// Takes what an ended program has left in the PTY, whoever is slow.
    pub fn drain(&mut self, hub: &mut Hub, buffer: &mut [u8]) {
        self.pty.iter_mut().for_each(|pty| pty.readable = true);
        let mut total = 0;
        while total < LAST_OUTPUT_BYTES
            && let count @ 1.. = self.read_program(hub, buffer)
        {
            total += count;
        }
    }

    /// Fills history from a durable harness's log.
    pub fn refill(&mut self) {
        for piece in
            self.logs.durable.as_ref().map(|log| log.read()).unwrap_or_default().chunks(4096)
        {
            self.terminal.feed(piece);
            self.revision += 1;
            self.terminal.take_events();
        }
    }

    /// A new run starts on a free row, with none of the modes that the last one left.
    pub fn begin_run(&mut self, pty: Channel, device: u64, hub: &Hub) {
        if self.revision > 0 {
            let mut reset = INTERRUPT.to_vec();
            self.terminal.undo().write(&mut reset);
            // The log may be replayed at another size, so it is given no position.
            let new_line: &[u8] = if self.terminal.cursor().1 > 0 { b"\r\n" } else { b"" };
            self.logs.write_durable(&[&reset, new_line].concat(), hub);
            self.terminal.park(&mut reset);
            self.show(&reset, hub);
        }
        self.terminal.mark();
        (self.pty, self.device, self.last_output) = (Some(pty), device, hub.now);
    }

    pub fn end_run(&mut self, code: Option<i32>, hub: &mut Hub) {
        self.drop_input(hub);
        self.pty.take().inspect(|pty| pty.deregister(hub.registry()));
        self.logs.durable.iter_mut().for_each(|log| log.close());
        self.terminal.shrink();
        self.end_waits(code);
        if let Some(connection) = self.piped_to.take() {
            let close = Close {
                reason: crate::protocol::Reason::Exited,
                name: self.name.clone(),
                code,
                ..Close::default()
            };
            hub.send(connection, Kind::Close, &frame::to_json(&close));
        }
    }

    /// Nothing more will come. Everyone is let go once they have seen the last of it.
    pub fn end_all(&mut self, ending: Ending) {
        self.viewers.iter_mut().for_each(|viewer| viewer.ending = Some(ending));
        self.end_waits(ending.code);
        self.end_follows(ending.code);
    }

    /// A connection has closed.
    pub fn forget(&mut self, connection: Id, hub: &mut Hub) {
        self.detach(connection, Close::default(), hub);
        self.input.forget(connection);
        self.readers.retain(|reader| reader.connection != connection);
        self.waiters.retain(|waiter| waiter.asker.connection != connection);
        self.held_for.take_if(|held| *held == connection);
        self.piped_to.take_if(|piped| *piped == connection);
        hub.changed.push(self.id);
    }

    /// After a panic. The program lives on, with an empty screen.
    pub fn replace_terminal(&mut self, now: u64) {
        self.terminal = self.terminal.replacement();
        self.revision += 1;
        self.viewers.iter_mut().for_each(|viewer| viewer.repaint(&self.terminal, now));
    }
}
