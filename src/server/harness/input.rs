//! What goes to the program: the queue with its bound, and `send`, which types in timed steps.

use std::io;

use super::encode::PASTE_END;
use super::paste::Pastes;
use super::serial::not_connected;
use super::source::Source;
use super::steps::{Marks, Step, Steps};
use crate::error::{Code, Error, Result};
use crate::limits::{QUEUED_INPUT_BYTES, WAITING_REQUESTS};
use crate::protocol::Reply;
use crate::protocol::reply::Sent;
use crate::protocol::send::{LineLengths, Typing};
use crate::server::clients::{Caller, Clients};
use crate::server::reactor::{Channel, ConnectionId, earliest};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::viewer::cancels;
use crate::sys::foreground::Foreground;
use crate::sys::tty::COOKED_LINE_BYTES;
use crate::terminal::{Budget, Terminal};

/// A program that takes nothing for this long is not reading.
const STALL_MS: u64 = 2000;
/// How long a `send` that does not fit in the queue waits for such a program.
const SEND_PATIENCE_MS: u64 = 10_000;
/// Agents take an Enter that follows a paste within 120 ms as part of it.
const AFTER_PASTE_MS: u64 = 150;
/// Making a byte of a step, be it of a key, and writing it.
const BYTE_WORK: usize = 100;
const STEP_WORK: usize = 10_000;

#[derive(Default)]
pub struct Input {
    /// The queue is full and the program has stalled, so viewers are read but not passed on.
    pub discarding: bool,
    /// When `send` last took a request or a step.
    pub last_send: u64,
    /// A step has been written since this was last taken, and whether that was Esc or Ctrl-C.
    pub sent: Option<bool>,
    /// Those whose next answer says that the program was blocked.
    pub warned: Vec<ConnectionId>,
    full: bool,
    /// How much the program had taken when it last took any, and when that was.
    taken: u64,
    taken_at: u64,
    pastes: Pastes,
    steps: Steps,
    pause_ends: Option<u64>,
    /// The connection whose paste has not ended.
    open_paste: Option<ConnectionId>,
    /// What `send` has added to the line that a cooked terminal is gathering.
    line_bytes: usize,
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

    /// Takes what a terminal has sent, if there is room for it.
    pub fn write(&mut self, channel: &mut Channel, bytes: &[u8], now: u64) {
        // Viewers are not read at the limit, but one read can hold many paste keys.
        let has_room = !self.discarding && channel.queued() < 2 * QUEUED_INPUT_BYTES;
        let admitted = self.pastes.admit(bytes, has_room, now);
        self.queue(channel, admitted, now);
    }

    fn queue(&mut self, channel: &mut Channel, bytes: &[u8], now: u64) {
        if bytes.is_empty() {
            return;
        }
        if channel.queued() == 0 {
            self.taken_at = now;
        }
        channel.send(bytes);
        // A program that has closed its terminal may open it again.
        channel.failure = None;
    }

    /// A sender that is cut off or refused must not leave the program inside a paste.
    pub fn forget(&mut self, connection: ConnectionId) {
        self.warned.retain(|&other| other != connection);
        if self.open_paste.take_if(|sender| *sender == connection).is_some() {
            self.steps.push(0, PASTE_END.into(), None);
        }
    }

    fn reply(&mut self, name: &str, caller: &Caller, queued: bool) -> Result<Reply> {
        let blocked = self.warned.contains(&caller.connection);
        self.warned.retain(|&other| other != caller.connection);
        Ok(Reply::Sent(Sent { name: name.into(), queued, blocked }))
    }

    fn unread(&self, channel: &Channel) -> usize {
        channel.queued() + self.steps.bytes()
    }

    /// Turns a request into steps. `name` is the harness's.
    pub fn send(
        &mut self,
        name: &str,
        source: &Source,
        terminal: &mut Terminal,
        caller: &Caller,
        request: Typing,
    ) -> Result<()> {
        let Typing { text, lines, keys, raw, more, .. } = request;
        let keys = keys?;
        let channel = source.channel().ok_or_else(|| not_connected(name))?;
        if self.unread(channel) > QUEUED_INPUT_BYTES || self.steps.count() > 16 * WAITING_REQUESTS {
            return Err(not_reading(name));
        }
        let line_bytes = if source.is_cooked() { self.check_lines(name, lines)? } else { 0 };
        self.line_bytes = if keys.is_empty() { line_bytes } else { 0 };

        let modes = terminal.input_modes();
        let continues = self.open_paste == Some(caller.connection);
        let pastes = continues || modes.bracketed_paste && !raw && !text.is_empty();
        if !continues {
            terminal.mark();
            // What a shell's next command prints is new, even after a `clear`.
            if !source.foreground().is_some_and(Foreground::is_interactive_shell) {
                terminal.expect_repaints();
            }
        }
        if pastes {
            self.open_paste = more.then_some(caller.connection);
        }
        self.steps.push_text(text, pastes.then_some(Marks { start: !continues, end: !more }));
        let pause_ms = self.steps.push_keys(if pastes { AFTER_PASTE_MS } else { 0 }, keys, modes);
        // The next `send` keeps the same distance.
        self.steps.push(if more { 0 } else { pause_ms }, Vec::new(), Some(caller.clone()));
        Ok(())
    }

    /// A cooked terminal cuts a long line without a word. Returns the length of the last line.
    fn check_lines(&self, name: &str, lines: LineLengths) -> Result<usize> {
        let first = self.line_bytes + lines.first;
        let length = lines.longest.max(first);
        if length > COOKED_LINE_BYTES {
            let message = format!(
                "a line of {length} bytes was not sent: {name} reads whole lines, and the terminal cuts those at {COOKED_LINE_BYTES}"
            );
            return Err(Error::new(Code::BadRequest, message)
                .next("send shorter lines, or have the program run `stty -icanon` first"));
        }
        Ok(lines.last.unwrap_or(first))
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
        if self.is_full() {
            self.pastes.keep_waiting(now);
        }
        self.full = channel.queued() >= QUEUED_INPUT_BYTES;
        self.discarding = self.full && now >= stalled_at;
        let is_awaited = self.steps.callers().next().is_some();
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
        let callers: Vec<_> = self.steps.callers().filter_map(|(it, _)| it.take()).collect();
        for caller in callers {
            clients.answer(
                &caller,
                if fits { self.reply(name, &caller, true) } else { Err(not_reading(name)) },
            );
            if !fits {
                self.forget(caller.connection);
            }
        }
        None
    }

    /// Returns when the next step is due, unless it waits for the program.
    fn take_steps(
        &mut self,
        name: &str,
        channel: &mut Channel,
        now: u64,
        clients: &mut Clients,
    ) -> Option<u64> {
        let mut budget = Budget::of_turn();
        while channel.queued() == 0 {
            let pause_ms = self.steps.next_pause_ms()?;
            let due = *self.pause_ends.get_or_insert(now + pause_ms);
            if now < due || budget.is_spent() {
                return Some(due);
            }
            let step = self.steps.pop()?;
            budget.spend(STEP_WORK + step.bytes.len() * BYTE_WORK);
            self.pause_ends = None;
            self.discarding = false;
            self.last_send = now;
            self.queue(channel, &step.bytes, now);
            if !step.bytes.is_empty() {
                self.sent = Some(cancels(&step.bytes));
            }
            if let Some(caller) = step.caller {
                clients.answer(&caller, self.reply(name, &caller, false));
            }
        }
        None
    }

    /// The program has gone, and `queued` bytes were still on their way to it.
    pub fn abandon(&mut self, name: &str, queued: usize, clients: &mut Clients) {
        let mut steps = std::mem::take(&mut self.steps);
        *self = Self { last_send: self.last_send, ..Self::default() };
        let mut unsent = queued > 0;
        for (caller, bytes_before) in steps.callers() {
            unsent |= bytes_before > 0;
            let Some(caller) = caller.take() else { continue };
            let message = format!("{name} ended before it had taken all the input");
            let error = Error::new(Code::NotRunning, message).next("see `harness logs`");
            clients.answer(
                &caller,
                if unsent { Err(error) } else { self.reply(name, &caller, false) },
            );
        }
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Input {
        let save = |step: Step| snapshot::Step {
            pause_ms: step.pause_ms,
            bytes: kept.bulk(&[&step.bytes]),
            caller: step.caller.as_ref().map(Caller::save),
        };
        let mut steps = self.steps.clone();
        snapshot::Input {
            discarding: self.discarding,
            full: self.full,
            progress: (self.taken, self.taken_at),
            pastes: self.pastes.save(),
            steps: std::iter::from_fn(|| steps.pop()).map(save).collect(),
            pause_ends: self.pause_ends,
            open_paste: self.open_paste.map(|sender| (sender.0, steps.paste_tail)),
            line_bytes: self.line_bytes,
        }
    }

    pub fn restore(
        saved: snapshot::Input,
        last_send: u64,
        inherited: &Inherited,
    ) -> io::Result<Self> {
        let mut steps = Steps::default();
        for step in saved.steps {
            steps.push(
                step.pause_ms,
                inherited.bytes(step.bytes)?,
                step.caller.map(Caller::restore),
            );
        }
        let (sender, paste_tail) = saved.open_paste.unzip();
        steps.paste_tail = paste_tail.unwrap_or_default();
        Ok(Self {
            discarding: saved.discarding,
            last_send,
            full: saved.full,
            taken: saved.progress.0,
            taken_at: saved.progress.1,
            pastes: Pastes::restore(saved.pastes),
            steps,
            pause_ends: saved.pause_ends,
            open_paste: sender.map(ConnectionId),
            line_bytes: saved.line_bytes,
            ..Self::default()
        })
    }
}
