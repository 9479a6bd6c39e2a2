//! What goes to the program: the queue with its bound, and `send`, which types in timed steps.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Console;
use super::encode::{self, PASTE_END, PASTE_START};
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::json::object;
use crate::limits::{QUEUED_INPUT_BYTES, WAITING_REQUESTS};
use crate::protocol::key::Key;
use crate::server::fields::Request;
use crate::server::hub::{Asker, Hub, earliest};
use crate::server::table::Id;
use crate::sys::tty::{self, COOKED_LINE_BYTES};

/// A program that takes nothing for this long is not reading.
const STALL_MS: u64 = 2000;
/// How long a `send` that does not fit in the queue waits for such a program.
const SEND_PATIENCE_MS: u64 = 10_000;
/// Agents take an Enter that follows a paste within 120 ms as part of it.
const AFTER_PASTE_MS: u64 = 150;
/// Esc with a key right behind it would be read as Alt.
const AFTER_ESCAPE_MS: u64 = 60;

#[derive(Serialize, Deserialize)]
struct Step {
    /// How long after the step before has been written.
    pause_ms: u64,
    bytes: Bytes,
    /// Answered when this step's turn comes, which is when all before it has been written.
    asker: Option<Asker>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Input {
    /// The queue is full and the program has stalled, so viewers are read but not passed on.
    pub discarding: bool,
    full: bool,
    /// How much the program had taken, and since when that has not changed.
    progress: (u64, u64),
    steps: VecDeque<Step>,
    pause_ends: Option<u64>,
    /// The connection whose paste has not ended, and its last few bytes.
    open_paste: Option<(Id, Vec<u8>)>,
    /// What `send` has added to the line that a cooked terminal is gathering.
    line_bytes: usize,
}

impl Input {
    /// While it is, viewers are not read.
    pub fn is_full(&self) -> bool {
        self.full && !self.discarding
    }

    fn push(&mut self, pause_ms: u64, bytes: Vec<u8>, asker: Option<Asker>) {
        self.steps.push_back(Step { pause_ms, bytes: Bytes(bytes), asker });
    }

    /// A sender that is cut off must not leave the program inside a paste.
    pub fn forget(&mut self, connection: Id) {
        if self.open_paste.take_if(|(sender, _)| *sender == connection).is_some() {
            self.push(0, PASTE_END.into(), None);
        }
    }
}

impl Console {
    pub(super) fn write_input(&mut self, bytes: &[u8], hub: &Hub) {
        if let Some(pty) = &mut self.pty
            && !bytes.is_empty()
            && !self.input.discarding
            // Viewers are not read at the limit, but one read can hold many paste keys.
            && pty.queued() < 2 * QUEUED_INPUT_BYTES
        {
            if pty.queued() == 0 {
                self.input.progress.1 = hub.now;
            }
            pty.send(hub.registry(), bytes);
            // A program that has closed its terminal may open it again.
            pty.failure = None;
        }
    }

    fn unread_input(&self) -> usize {
        let scripted: usize = self.input.steps.iter().map(|step| step.bytes.0.len()).sum();
        scripted + self.pty.as_ref().map_or(0, |pty| pty.queued())
    }

    pub fn send(&mut self, asker: &Asker, request: &Request, hub: &mut Hub) -> Result<()> {
        let keys = request.keys.iter().map(|name| Key::parse(name)).collect::<Result<Vec<_>>>()?;
        if self.unread_input() > QUEUED_INPUT_BYTES
            || self.input.steps.len() > 16 * WAITING_REQUESTS
        {
            return Err(self.not_reading());
        }
        self.check_line_lengths(&request.text.0, !keys.is_empty())?;
        let modes = self.terminal.input_modes();
        let continued = self.input.open_paste.take_if(|(sender, _)| *sender == asker.connection);
        let pastes = continued.is_some()
            || modes.bracketed_paste && !request.raw && !request.text.0.is_empty();
        if continued.is_none() {
            self.terminal.mark();
        }
        self.last_send = hub.now;

        let mut text = request.text.0.clone();
        if pastes {
            let before = continued.as_ref().map_or(&[][..], |(_, tail)| tail);
            let body = encode::pasteable(before, &text);
            let tail = body[body.len().saturating_sub(PASTE_END.len())..].to_vec();
            let start = if continued.is_some() { b"" } else { PASTE_START };
            text = [start, &body, if request.more { b"" } else { PASTE_END }].concat();
            self.input.open_paste = request.more.then_some((asker.connection, tail));
        }
        self.input.push(0, text, None);
        let mut pause_ms = if pastes { AFTER_PASTE_MS } else { 0 };
        for key in keys {
            let bytes = encode::key(key, modes).into_bytes();
            let after = if bytes == b"\x1b" { AFTER_ESCAPE_MS } else { 0 };
            self.input.push(std::mem::replace(&mut pause_ms, after), bytes, None);
        }
        // The next `send` keeps the same distance.
        self.input.push(if request.more { 0 } else { pause_ms }, Vec::new(), Some(asker.clone()));
        Ok(())
    }

    /// A cooked terminal cuts a long line without a word.
    fn check_line_lengths(&mut self, text: &[u8], keys_follow: bool) -> Result<()> {
        let mut length = 0;
        if self.pty.as_ref().is_some_and(|pty| tty::is_cooked(&pty.fd)) {
            let mut carried = self.input.line_bytes;
            for line in text.split(|byte| b"\n\r\x04".contains(byte)) {
                length = std::mem::take(&mut carried) + line.len();
                if length > COOKED_LINE_BYTES {
                    let message = format!(
                        "a line of {length} bytes was not sent: {} reads whole lines, and the terminal cuts those at {COOKED_LINE_BYTES}",
                        self.name
                    );
                    return Err(Error::new(Code::BadRequest, message)
                        .next("send shorter lines, or have the program run `stty -icanon` first"));
                }
            }
        }
        self.input.line_bytes = if keys_follow { 0 } else { length };
        Ok(())
    }

    fn not_reading(&self) -> Error {
        Error::new(
            Code::Timeout,
            format!("{} is not reading its input, and no more can be queued", self.name),
        )
        .next("look at it with `harness capture`, or restart it")
    }

    /// Returns when to come back.
    pub(super) fn advance_input(&mut self, hub: &mut Hub) -> Option<u64> {
        let pty = self.pty.as_mut()?;
        pty.flush(hub.registry());
        if pty.written != self.input.progress.0 {
            self.input.progress = (pty.written, hub.now);
        }
        let pause_ends = self.take_steps(hub);
        let queued = self.pty.as_ref()?.queued();
        let stalled_at = self.input.progress.1 + STALL_MS;
        self.input.full = queued >= QUEUED_INPUT_BYTES;
        let discarding = self.input.full && hub.now >= stalled_at;
        self.revision +=
            u64::from(std::mem::replace(&mut self.input.discarding, discarding) != discarding);
        let is_awaited = self.input.steps.iter().any(|step| step.asker.is_some());
        if queued == 0 || !(is_awaited || self.input.is_full()) {
            return pause_ends;
        }
        if hub.now < stalled_at {
            return earliest(pause_ends, Some(stalled_at));
        }
        let fits = self.unread_input() <= QUEUED_INPUT_BYTES;
        if !fits && hub.now < stalled_at + SEND_PATIENCE_MS {
            return Some(stalled_at + SEND_PATIENCE_MS);
        }
        let outcome = if fits {
            Ok(object! { "name": self.name, "queued": true })
        } else {
            Err(self.not_reading())
        };
        for asker in self.input.steps.iter_mut().filter_map(|step| step.asker.take()) {
            hub.answer(&asker, outcome.clone());
        }
        None
    }

    /// Returns the end of the pause that the next step waits for.
    fn take_steps(&mut self, hub: &mut Hub) -> Option<u64> {
        while self.pty.as_ref()?.queued() == 0 {
            let pause_ms = self.input.steps.front()?.pause_ms;
            let due = *self.input.pause_ends.get_or_insert(hub.now + pause_ms);
            if hub.now < due {
                return Some(due);
            }
            let step = self.input.steps.pop_front()?;
            (self.input.pause_ends, self.input.discarding, self.last_send) = (None, false, hub.now);
            self.write_input(&step.bytes.0, hub);
            step.asker.inspect(|asker| {
                hub.answer(asker, Ok(object! { "name": self.name, "queued": false }))
            });
        }
        None
    }

    /// The program has gone.
    pub(super) fn drop_input(&mut self, hub: &mut Hub) {
        let mut unsent = self.pty.as_ref().is_some_and(|pty| pty.queued() > 0);
        for step in std::mem::take(&mut self.input).steps {
            unsent |= !step.bytes.0.is_empty();
            let Some(asker) = step.asker else { continue };
            let message = format!("{} ended before it had taken all the input", self.name);
            let error = Error::new(Code::NotRunning, message).next("see `harness logs`");
            hub.answer(
                &asker,
                if unsent {
                    Err(error)
                } else {
                    Ok(object! { "name": self.name, "queued": false })
                },
            );
        }
    }
}
