//! A harness's terminal side: the way from its source to the emulator, and to all who want the
//! output. Input, waiters, readers and logs are parts of their own.

mod activity;
mod answers;
mod observer;
mod output;

use std::io;

use observer::Observer;

use super::backlog::Backlog;
use super::encode;
use super::input::Input;
use super::logs::Logs;
use super::readers::Readers;
use super::screen_state::ScreenState;
use super::serial::Serial;
use super::source::Source;
use super::texts::{Texts, Wanted};
use super::timeline::{Timeline, Told};
use super::waiters::{Until, Waiters, Watched};
use crate::error::{Code, Error, Result};
use crate::key::Key;
use crate::protocol::activity::State;
use crate::protocol::send::Typing;
use crate::protocol::{Change, Close, Reason};
use crate::server::clients::Caller;
use crate::server::reactor::{ConnectionId, HarnessId, Reactor, Task, earliest};
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::viewer::Shown;
use crate::server::viewer::table::Viewers;
use crate::terminal::{Budget, Terminal, Transcript};
use crate::text;

/// Enough for every dropped link that may still come back.
const TOKENS_KEPT: usize = 16;

pub struct Console {
    pub id: HarnessId,
    pub name: String,
    /// Saved in forms of its own; see `terminal/saved.rs`.
    pub terminal: Terminal,
    /// For as long as a run lasts.
    pub source: Option<Source>,
    /// Grows whenever the screen may have changed.
    pub revision: u64,
    /// Output stays unread until this connection attaches or closes.
    pub held_for: Option<ConnectionId>,
    /// This connection gets the raw output, and holds the program as a pipe would.
    pub piped_to: Option<ConnectionId>,
    /// The same, for an `exec`.
    pub exec_by: Option<ConnectionId>,
    /// Someone has typed since the start, or since an `exec` did.
    pub is_typed_in: bool,
    /// The screen must stay as it is, since the keeper's copy is being painted.
    pub is_being_copied: bool,
    pub logs: Logs,
    pub input: Input,
    pub screen: ScreenState,
    /// What the program has last been told of the focus, and whose theme it knows.
    told_focus: Option<bool>,
    told_theme_of: Option<ConnectionId>,
    backlog: Backlog,
    /// A run has begun, and the terminal is made ready for it once the backlog has been fed.
    needs_reset: bool,
    /// The program has ended, and at most this much more is read of what it has left.
    draining: Option<usize>,
    /// All that has been read, and the exit waits only for the logs.
    is_drained: bool,
    /// Those with a request that waits for the end of a replay.
    postponed: Vec<ConnectionId>,
    texts: Texts,
    readers: Readers,
    timeline: Timeline,
    waiters: Waiters,
    observer: Observer,
    attention: bool,
    last_output: u64,
    /// Marks of viewers that may come back, with the row that each had reached.
    tokens: Vec<(String, Option<u64>)>,
    /// The title that subscribers last heard of.
    announced_title: Option<String>,
}

fn not_running(name: &str) -> Error {
    Error::new(Code::NotRunning, format!("{name} is not running"))
        .next(format!("start it with `harness start {}`", text::shell_quote(name)))
}

impl Console {
    pub fn new(id: HarnessId, name: String, terminal: Terminal, now: u64) -> Self {
        Self {
            id,
            name,
            terminal,
            source: None,
            revision: 0,
            held_for: None,
            piped_to: None,
            exec_by: None,
            is_typed_in: false,
            is_being_copied: false,
            logs: Logs::new(id),
            input: Input::default(),
            screen: ScreenState::default(),
            told_focus: None,
            told_theme_of: None,
            backlog: Backlog::default(),
            needs_reset: false,
            draining: None,
            is_drained: false,
            postponed: Vec::new(),
            texts: Texts::default(),
            readers: Readers::default(),
            timeline: Timeline::default(),
            waiters: Waiters::default(),
            observer: Observer::default(),
            attention: false,
            last_output: now,
            tokens: Vec::new(),
            announced_title: None,
        }
    }

    pub(super) fn serial(&self) -> Option<&Serial> {
        if let Some(Source::Serial(serial)) = &self.source { Some(serial) } else { None }
    }

    pub fn attention(&self) -> bool {
        self.attention
    }

    /// How long ago its last output was.
    pub fn quiet_ms(&self, now: u64) -> u64 {
        now - self.last_output
    }

    pub fn shown(&self, viewers: &Viewers) -> Shown<'_> {
        let writer = viewers.writers(self.id).next().map(|viewer| viewer.connection);
        Shown {
            name: &self.name,
            terminal: &self.terminal,
            revision: self.revision,
            // A live viewer would answer the queries of long ago.
            writer: writer.filter(|_| !self.is_replaying()),
            is_discarding: self.input.discarding,
        }
    }

    /// Whether a request is still being answered from it.
    pub fn is_in_use(&self) -> bool {
        !(self.readers.is_empty()
            && self.waiters.is_empty()
            && self.texts.is_empty()
            && self.postponed.is_empty())
            || self.logs.is_in_use()
    }

    /// Input first, then output, then those who have asked for something. Returns when to come back.
    pub fn take_turn(&mut self, services: &mut Services, buffer: &mut [u8]) -> Option<u64> {
        let now = services.now();
        let input = self.source.as_mut().and_then(|source| {
            self.input.advance(&self.name, source.channel_mut()?, now, &mut services.clients)
        });
        if let Some(cancels) = self.input.sent.take() {
            self.note_send(cancels, services);
        }
        self.take_output(services, buffer);
        self.take_earlier_output(services);
        let look = self.look_if_due(services);
        let fresh = self.tell_waiters(now);
        self.waiters.compile(Task::Harness(self.id), services.reactor.workers());
        let logs = self.logs.advance(false, services);
        self.terminal.work_within(&mut Budget::of_turn());
        let watched = Watched {
            name: &self.name,
            revision: self.revision,
            is_logged: self.logs.is_flushed(),
            awaits_history: self.logs.has_earlier() && self.backlog.is_empty(),
            quiet_since: self.last_output.max(self.input.last_send),
        };
        let waiters = self.waiters.advance(&watched, now, &mut self.texts, &mut services.clients);
        if self.waiters.awaits_log {
            self.logs.flush(now);
        }
        let Self { name, terminal, timeline, revision, .. } = self;
        let budget = &mut Budget::of_turn();
        self.texts.advance(name, terminal, *revision, budget, services);
        let more_logs = self.readers.advance(
            name,
            (terminal, timeline),
            *revision,
            budget,
            &mut services.clients,
        );
        if !self.is_replaying() {
            for connection in self.postponed.drain(..) {
                services.reactor.wake(Task::Connection(connection));
            }
        }
        let more_output = !self.is_held(services) && (self.has_output() || self.draining.is_some());
        let has_more =
            more_output || more_logs || !self.texts.is_empty() || self.terminal.has_work();
        if has_more { Some(now) } else { earliest([input, waiters, logs, look, fresh]) }
    }

    pub fn set_attention(&mut self, attention: bool, services: &mut Services) {
        self.observer.is_unseen &= attention;
        if self.attention != attention {
            self.attention = attention;
            services.emit(&self.name, Change::AttentionChanged { attention });
        }
    }

    /// A viewer has come on this connection. Its own event tells that attention is cleared.
    pub fn welcome(&mut self, connection: ConnectionId) {
        self.attention = false;
        self.screen.note_seen();
        self.observer.is_unseen = false;
        self.held_for.take_if(|held| *held == connection);
    }

    pub fn write_input(&mut self, bytes: &[u8], reactor: &mut Reactor) {
        let channel = self.source.as_mut().and_then(Source::channel_mut);
        let Some(channel) = channel.filter(|_| !bytes.is_empty()) else { return };
        self.input.write(channel, bytes, reactor.now());
        if channel.queued() > 0 {
            reactor.wake(Task::Harness(self.id));
        }
    }

    pub fn encode_key(&self, key: Key) -> String {
        encode::key(key, self.terminal.input_modes())
    }

    /// The bytes with which a terminal would paste this text to the program.
    pub fn encode_paste(&self, text: &[u8]) -> Vec<u8> {
        encode::paste(text, self.terminal.input_modes())
    }

    /// Columns, rows, and the width and height in pixels. Lines before `first_line` stay in history.
    pub fn set_size(&mut self, size: [u16; 4], first_line: u64, reactor: &mut Reactor) {
        let before = self.terminal.size_in_pixels();
        self.timeline.follow_resize(&mut self.terminal, |terminal| {
            terminal.resize_from(size[0].into(), size[1].into(), first_line);
        });
        self.terminal.set_pixels([size[2], size[3]]);
        self.revision += 1;
        if let Some(source) = &self.source {
            source.set_size(size);
        }
        if before != self.terminal.size_in_pixels() {
            self.report_size(reactor);
        }
        reactor.wake(Task::Harness(self.id));
    }

    /// Its history and screen are still being filled from its log.
    pub fn is_replaying(&self) -> bool {
        self.backlog.is_replaying() || self.logs.has_earlier()
    }

    /// Gives the connection a turn when the replay is over.
    pub fn postpone(&mut self, connection: ConnectionId) {
        if !self.postponed.contains(&connection) {
            self.postponed.push(connection);
        }
    }

    /// Answers with the screen or the last lines, once they have been written out.
    pub fn ask_for_text(&mut self, caller: &Caller, wanted: Wanted, services: &mut Services) {
        self.texts.ask(caller, wanted, &mut services.clients);
        services.clients.link(caller.connection, self.id);
    }

    pub fn stream(
        &mut self,
        connection: ConnectionId,
        transcript: Transcript,
        follows: bool,
        has_notes: bool,
        services: &mut Services,
    ) {
        let told = has_notes.then(|| Told::new(&self.timeline, transcript.line()));
        self.readers.add(connection, transcript, follows, told);
        services.clients.link(connection, self.id);
    }

    pub fn wait(
        &mut self,
        caller: &Caller,
        until: Until,
        timeout_ms: Option<u64>,
        services: &mut Services,
    ) -> Result<()> {
        self.waiters.add(&self.name, caller, until, timeout_ms, services.now())?;
        services.clients.link(caller.connection, self.id);
        Ok(())
    }

    pub fn send(
        &mut self,
        caller: &Caller,
        request: Typing,
        services: &mut Services,
    ) -> Result<()> {
        // Text alone is not yet an answer.
        let answers =
            request.lines.last.is_some() || request.keys.as_ref().is_ok_and(|it| !it.is_empty());
        if let Some(turn) = request.turn.filter(|_| self.source.is_some()) {
            self.claim_turn(turn, services)?;
        }
        let name = &self.name;
        let source = self.source.as_ref().ok_or_else(|| not_running(name))?;
        let blocked =
            self.observer.tracker.state() == Some(State::Blocked) && !request.text.is_empty();
        let taken = self.input.send(name, source, &mut self.terminal, caller, request);
        taken.inspect_err(|_| self.input.forget(caller.connection))?;
        if answers {
            self.set_attention(false, services);
        }
        if blocked {
            self.input.warned.push(caller.connection);
        }
        self.is_typed_in = self.exec_by != Some(caller.connection);
        if !self.is_typed_in {
            self.observer.begin_exec();
        }
        self.input.last_send = services.now();
        services.clients.link(caller.connection, self.id);
        Ok(())
    }

    /// A caller is answered when the break is over. As after a `send`, what follows is new to `wait`.
    pub fn send_break(&mut self, caller: Option<&Caller>, services: &mut Services) -> Result<()> {
        let name = &self.name;
        let Source::Serial(serial) = self.source.as_mut().ok_or_else(|| not_running(name))? else {
            return Err(Error::new(Code::BadRequest, format!("{name} is not a serial line"))
                .next("to interrupt a program, send it the key C-c"));
        };
        serial.send_break(name, caller, &services.reactor)?;
        if caller.is_some() {
            self.terminal.mark();
            self.input.last_send = services.now();
        }
        Ok(())
    }

    /// A connection has closed.
    pub fn forget(&mut self, connection: ConnectionId, now: u64) {
        self.input.forget(connection);
        self.texts.forget(connection);
        self.readers.forget(connection);
        self.waiters.forget(connection);
        self.held_for.take_if(|held| *held == connection);
        self.piped_to.take_if(|piped| *piped == connection);
        if self.exec_by.take_if(|holder| *holder == connection).is_some() {
            self.observer.end_exec(now);
        }
    }

    pub fn remember_token(&mut self, token: String, line: Option<u64>) {
        self.tokens.truncate(TOKENS_KEPT);
        self.tokens.insert(0, (token, line));
    }

    pub fn tokens(&self) -> &[(String, Option<u64>)] {
        &self.tokens
    }

    pub fn has_token(&self, token: &str) -> bool {
        self.tokens.iter().any(|(other, _)| other == token)
    }

    /// Forgets a token. Returns the row that its viewer had reached, if it ever came.
    pub fn take_token(&mut self, token: &str) -> Option<u64> {
        let at = self.tokens.iter().position(|(other, _)| other == token)?;
        self.tokens.remove(at).1
    }

    pub fn end_run(&mut self, code: Option<i32>, services: &mut Services) {
        let queued = self.source.take().map_or(0, |source| source.queued());
        self.input.abandon(&self.name, queued, &mut services.clients);
        self.draining = None;
        self.timeline.last_exit = code;
        self.logs.flush(services.now());
        self.terminal.shrink();
        self.end_activity(services);
        self.waiters.end(code);
        self.is_typed_in = false;
        self.observer.forget_exec();
        for connection in [self.piped_to.take(), self.exec_by.take()].into_iter().flatten() {
            let name = self.name.clone();
            let warning = self.logs.problem(services.now());
            let close = Close { reason: Reason::Exited, name, code, warning, ..Close::default() };
            services.clients.send_close(connection, &close);
        }
    }

    /// No run is to come, so waiters and readers are let go once they have seen the last of it.
    pub fn end_requests(&mut self, code: Option<i32>) {
        self.waiters.end(code);
        self.readers.end(&self.terminal, code);
        self.logs.rest();
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Console {
        snapshot::Console {
            id: self.id.0,
            name: self.name.clone(),
            source: self.source.as_ref().map(|source| source.save(kept)),
            revision: self.revision,
            activity: self.observer.save(),
            attention: self.attention,
            last_output: self.last_output,
            last_send: self.input.last_send,
            held_for: self.held_for.map(|id| id.0),
            piped_to: self.piped_to.map(|id| id.0),
            exec_by: self.exec_by.map(|id| id.0),
            is_untouched: !self.is_typed_in,
            logs: self.logs.save(kept),
            input: self.input.save(kept),
            readers: self.readers.save(),
            timeline: self.timeline.save(),
            waiters: self.waiters.save(),
            tokens: self.tokens.clone(),
            backlog: self.backlog.save(kept),
            needs_reset: self.needs_reset,
            texts: self.texts.save(),
            screen: self.screen.save(),
        }
    }

    pub fn restore(
        saved: snapshot::Console,
        terminal: Terminal,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let id = HarnessId(saved.id);
        let source = saved.source.map(|source| Source::restore(source, id, reactor, inherited));
        Ok(Self {
            id,
            name: saved.name,
            announced_title: terminal.title().map(String::from),
            terminal,
            source: source.transpose()?,
            revision: saved.revision,
            held_for: saved.held_for.map(ConnectionId),
            piped_to: saved.piped_to.map(ConnectionId),
            exec_by: saved.exec_by.map(ConnectionId),
            is_typed_in: !saved.is_untouched,
            is_being_copied: false,
            logs: Logs::restore(saved.logs, id, reactor, inherited)?,
            input: Input::restore(saved.input, saved.last_send, inherited)?,
            told_focus: None,
            told_theme_of: None,
            backlog: Backlog::restore(saved.backlog, inherited)?,
            needs_reset: saved.needs_reset,
            draining: None,
            is_drained: false,
            postponed: Vec::new(),
            texts: Texts::restore(saved.texts),
            screen: ScreenState::restore(saved.screen),
            readers: Readers::restore(saved.readers),
            timeline: Timeline::restore(saved.timeline),
            waiters: Waiters::restore(saved.waiters),
            observer: Observer::restore(saved.activity, saved.exec_by.is_some(), reactor.now()),
            attention: saved.attention,
            last_output: saved.last_output,
            tokens: saved.tokens,
        })
    }
}
