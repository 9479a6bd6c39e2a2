//! What goes to the program: the queue with its bound, and `send`, which types in timed steps.

use std::collections::VecDeque;

use super::encode::{self, PASTE_END, PASTE_START};
use super::source::Source;
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::limits::{QUEUED_INPUT_BYTES, WAITING_REQUESTS};
use crate::protocol::Reply;
use crate::protocol::key::Key;
use crate::protocol::reply::Sent;
use crate::protocol::request::SendInput;
use crate::server::clients::{Caller, Clients};
use crate::server::reactor::{Channel, ConnectionId, earliest};
use crate::server::snapshot;
use crate::sys::tty::COOKED_LINE_BYTES;
use crate::terminal::Terminal;

/// A program that takes nothing for this long is not reading.
const STALL_MS: u64 = 2000;
/// How long a `send` that does not fit in the queue waits for such a program.
const SEND_PATIENCE_MS: u64 = 10_000;
/// Agents take an Enter that follows a paste within 120 ms as part of it.
const AFTER_PASTE_MS: u64 = 150;
/// Esc with a key right behind it would be read as Alt.
const AFTER_ESCAPE_MS: u64 = 60;

struct Step {
    /// How long after the step before has been written.
    pause_ms: u64,
    bytes: Vec<u8>,
    /// Answered when this step's turn comes, which is when all before it has been written.
    caller: Option<Caller>,
}

#[derive(Default)]
pub struct Input {
    /// The queue is full and the program has stalled, so viewers are read but not passed on.
    pub discarding: bool,
    /// When `send` last took a request or a step.
    pub last_send: u64,
    full: bool,
    /// How much the program had taken when it last took any, and when that was.
    taken: u64,
    taken_at: u64,
    steps: VecDeque<Step>,
    pause_ends: Option<u64>,
    /// The connection whose paste has not ended, and its last few bytes.
    open_paste: Option<(ConnectionId, Vec<u8>)>,
    /// What `send` has added to the line that a cooked terminal is gathering.
    line_bytes: usize,
}

fn sent(name: &str, queued: bool) -> Result<Reply> {
    Ok(Reply::Sent(Sent { name: name.into(), queued }))
}

fn not_reading(name: &str) -> Error {
    Error::new(Code::Timeout, format!("{name} is not reading its input, and no more can be queued"))
        .next("look at it with `harness capture`, or restart it")
}

impl Input {
    /// While it is, viewers are not read.
    pub fn is_full(&self) -> bool {
        self.full && !self.discarding
    }

    pub fn write(&mut self, channel: &mut Channel, bytes: &[u8], now: u64) {
        // Viewers are not read at the limit, but one read can hold many paste keys.
        if bytes.is_empty() || self.discarding || channel.queued() >= 2 * QUEUED_INPUT_BYTES {
            return;
        }
        if channel.queued() == 0 {
            self.taken_at = now;
        }
        channel.send(bytes);
        // A program that has closed its terminal may open it again.
        channel.failure = None;
    }

    fn push(&mut self, pause_ms: u64, bytes: Vec<u8>, caller: Option<Caller>) {
        self.steps.push_back(Step { pause_ms, bytes, caller });
    }

    /// A sender that is cut off must not leave the program inside a paste.
    pub fn forget(&mut self, connection: ConnectionId) {
        if self.open_paste.take_if(|(sender, _)| *sender == connection).is_some() {
            self.push(0, PASTE_END.into(), None);
        }
    }

    fn unread(&self, channel: &Channel) -> usize {
        channel.queued() + self.steps.iter().map(|step| step.bytes.len()).sum::<usize>()
    }

    /// Turns a request into steps. `name` is the harness's.
    pub fn send(
        &mut self,
        name: &str,
        source: &Source,
        terminal: &mut Terminal,
        caller: &Caller,
        request: &SendInput,
    ) -> Result<()> {
        let SendInput { text: Bytes(text), raw, more, .. } = request;
        let keys = request.keys.iter().map(|name| Key::parse(name)).collect::<Result<Vec<_>>>()?;
        if self.unread(source.channel()) > QUEUED_INPUT_BYTES
            || self.steps.len() > 16 * WAITING_REQUESTS
        {
            return Err(not_reading(name));
        }
        let line_bytes = if source.is_cooked() { self.check_lines(name, text)? } else { 0 };
        self.line_bytes = if keys.is_empty() { line_bytes } else { 0 };

        let modes = terminal.input_modes();
        let continued = self.open_paste.take_if(|(sender, _)| *sender == caller.connection);
        let pastes = continued.is_some() || modes.bracketed_paste && !raw && !text.is_empty();
        if continued.is_none() {
            terminal.mark();
        }
        if pastes {
            let before = continued.as_ref().map_or(&[][..], |(_, tail)| tail);
            let body = encode::pasteable(before, text);
            let tail = body[body.len().saturating_sub(PASTE_END.len())..].to_vec();
            let start = if continued.is_some() { b"" } else { PASTE_START };
            self.push(0, [start, &body, if *more { b"" } else { PASTE_END }].concat(), None);
            self.open_paste = more.then_some((caller.connection, tail));
        } else {
            self.push(0, text.clone(), None);
        }
        let mut pause_ms = if pastes { AFTER_PASTE_MS } else { 0 };
        for key in keys {
            let bytes = encode::key(key, modes).into_bytes();
            let after = if bytes == b"\x1b" { AFTER_ESCAPE_MS } else { 0 };
            self.push(pause_ms, bytes, None);
            pause_ms = after;
        }
        // The next `send` keeps the same distance.
        self.push(if *more { 0 } else { pause_ms }, Vec::new(), Some(caller.clone()));
        Ok(())
    }

    /// A cooked terminal cuts a long line without a word. Returns the length of the last line.
    fn check_lines(&self, name: &str, text: &[u8]) -> Result<usize> {
        let mut length = 0;
        for (index, line) in text.split(|byte| b"\n\r\x04".contains(byte)).enumerate() {
            length = line.len() + if index == 0 { self.line_bytes } else { 0 };
            if length > COOKED_LINE_BYTES {
                let message = format!(
                    "a line of {length} bytes was not sent: {name} reads whole lines, and the terminal cuts those at {COOKED_LINE_BYTES}"
                );
                return Err(Error::new(Code::BadRequest, message)
                    .next("send shorter lines, or have the program run `stty -icanon` first"));
            }
        }
        Ok(length)
    }

    /// Writes what the program will take. Returns when to come back.
    pub fn advance(
        &mut self,
        name: &str,
        channel: &mut Channel,
        now: u64,
        clients: &mut Clients,
    ) -> Option<u64> {
        channel.flush();
        if channel.written() != self.taken {
            self.taken = channel.written();
            self.taken_at = now;
        }
        let pause_ends = self.take_steps(name, channel, now, clients);
        let stalled_at = self.taken_at + STALL_MS;
        self.full = channel.queued() >= QUEUED_INPUT_BYTES;
        self.discarding = self.full && now >= stalled_at;
        let is_awaited = self.steps.iter().any(|step| step.caller.is_some());
        if channel.queued() == 0 || !(is_awaited || self.is_full()) {
            return pause_ends;
        }
        if now < stalled_at {
            return earliest([pause_ends, Some(stalled_at)]);
        }
        let fits = self.unread(channel) <= QUEUED_INPUT_BYTES;
        if !fits && now < stalled_at + SEND_PATIENCE_MS {
            return Some(stalled_at + SEND_PATIENCE_MS);
        }
        for caller in self.steps.iter_mut().filter_map(|step| step.caller.take()) {
            clients.answer(&caller, if fits { sent(name, true) } else { Err(not_reading(name)) });
        }
        None
    }

    /// Returns the end of the pause that the next step waits for.
    fn take_steps(
        &mut self,
        name: &str,
        channel: &mut Channel,
        now: u64,
        clients: &mut Clients,
    ) -> Option<u64> {
        while channel.queued() == 0 {
            let pause_ms = self.steps.front()?.pause_ms;
            let due = *self.pause_ends.get_or_insert(now + pause_ms);
            if now < due {
                return Some(due);
            }
            let step = self.steps.pop_front()?;
            self.pause_ends = None;
            self.discarding = false;
            self.last_send = now;
            self.write(channel, &step.bytes, now);
            if let Some(caller) = step.caller {
                clients.answer(&caller, sent(name, false));
            }
        }
        None
    }

    /// The program has gone, and `queued` bytes were still on their way to it.
    pub fn abandon(&mut self, name: &str, queued: usize, clients: &mut Clients) {
        let steps = std::mem::take(&mut self.steps);
        *self = Self { last_send: self.last_send, ..Self::default() };
        let mut unsent = queued > 0;
        for step in steps {
            unsent |= !step.bytes.is_empty();
            let Some(caller) = step.caller else { continue };
            let message = format!("{name} ended before it had taken all the input");
            let error = Error::new(Code::NotRunning, message).next("see `harness logs`");
            clients.answer(&caller, if unsent { Err(error) } else { sent(name, false) });
        }
    }

    pub fn save(&self) -> snapshot::Input {
        let save = |step: &Step| snapshot::Step {
            pause_ms: step.pause_ms,
            bytes: Bytes(step.bytes.clone()),
            caller: step.caller.as_ref().map(Caller::save),
        };
        snapshot::Input {
            discarding: self.discarding,
            full: self.full,
            progress: (self.taken, self.taken_at),
            steps: self.steps.iter().map(save).collect(),
            pause_ends: self.pause_ends,
            open_paste: self.open_paste.clone().map(|(sender, tail)| (sender.0, tail)),
            line_bytes: self.line_bytes,
        }
    }

    pub fn restore(saved: snapshot::Input, last_send: u64) -> Self {
        let restore = |step: snapshot::Step| Step {
            pause_ms: step.pause_ms,
            bytes: step.bytes.0,
            caller: step.caller.map(Caller::restore),
        };
        Self {
            discarding: saved.discarding,
            last_send,
            full: saved.full,
            taken: saved.progress.0,
            taken_at: saved.progress.1,
            steps: saved.steps.into_iter().map(restore).collect(),
            pause_ends: saved.pause_ends,
            open_paste: saved.open_paste.map(|(sender, tail)| (ConnectionId(sender), tail)),
            line_bytes: saved.line_bytes,
        }
    }
}
