//! A harness's terminal side: the way from its source to the emulator, and to all who want the
//! output. Input, waiters, readers and logs are parts of their own.

use std::io;

use super::backlog::Backlog;
use super::encode;
use super::input::Input;
use super::logs::Logs;
use super::readers::Readers;
use super::source::Source;
use super::texts::{Texts, Wanted};
use super::waiters::{Until, Waiters, Watched};
use crate::error::{Code, Error, Result};
use crate::limits::{QUEUED_INPUT_BYTES, VIEWER_QUEUE_BYTES};
use crate::protocol::frame::Kind;
use crate::protocol::send::Typing;
use crate::protocol::{Change, Close, Reason};
use crate::server::clients::Caller;
use crate::server::reactor::{ConnectionId, HarnessId, Reactor, Read, Task, earliest};
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::viewer::Shown;
use crate::server::viewer::table::Viewers;
use crate::terminal::{Budget, Event, INTERRUPT, Reply, Terminal, Transcript};
use crate::text;

/// More than a PTY holds. What is still coming after that is from a process left behind.
const LAST_OUTPUT_BYTES: usize = 1024 * 1024;
/// Enough for every dropped link that may still come back.
const TOKENS_KEPT: usize = 16;

pub struct Console {
    pub id: HarnessId,
    pub name: String,
    /// Saved as paint bytes; see `terminal/saved.rs`.
    pub terminal: Terminal,
    /// For as long as a run lasts.
    pub source: Option<Source>,
    /// Grows whenever the screen may have changed.
    pub revision: u64,
    /// Output stays unread until this connection attaches or closes.
    pub held_for: Option<ConnectionId>,
    /// This connection gets the raw output, and holds the program as a pipe would.
    pub piped_to: Option<ConnectionId>,
    pub logs: Logs,
    pub input: Input,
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
    waiters: Waiters,
    attention: bool,
    last_output: u64,
    /// Marks of viewers that may come back, with the row that each had reached.
    tokens: Vec<(String, Option<u64>)>,
    /// The title that subscribers last heard of.
    announced_title: Option<String>,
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
            logs: Logs::new(id),
            input: Input::default(),
            backlog: Backlog::default(),
            needs_reset: false,
            draining: None,
            is_drained: false,
            postponed: Vec::new(),
            texts: Texts::default(),
            readers: Readers::default(),
            waiters: Waiters::default(),
            attention: false,
            last_output: now,
            tokens: Vec::new(),
            announced_title: None,
        }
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
            id: self.id,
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
            self.input.advance(&self.name, source.channel_mut(), now, &mut services.clients)
        });
        self.take_output(services, buffer);
        self.take_earlier_output(services);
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
        let Self { name, terminal, revision, .. } = self;
        let budget = &mut Budget::of_turn();
        self.texts.advance(name, terminal, *revision, budget, services);
        let more_logs =
            self.readers.advance(name, terminal, *revision, budget, &mut services.clients);
        if !self.is_replaying() {
            for connection in self.postponed.drain(..) {
                services.reactor.wake(Task::Connection(connection));
            }
        }
        let more_output = !self.is_held(services) && (self.has_output() || self.draining.is_some());
        let has_more =
            more_output || more_logs || !self.texts.is_empty() || self.terminal.has_work();
        if has_more { Some(now) } else { earliest([input, waiters, logs]) }
    }

    /// Whether the output must stay where it is for now. What an ended program has left is taken
    /// whoever is slow.
    fn is_held(&self, services: &Services) -> bool {
        self.is_being_examined() || self.draining.is_none() && self.is_held_back(services)
    }

    fn is_held_back(&self, services: &Services) -> bool {
        self.held_for.is_some()
            || self.source.as_ref().is_some_and(|source| !source.has_begun())
            || services.viewers.of(self.id).any(|viewer| viewer.view.holds_program())
            || self.piped_to.is_some_and(|to| services.clients.backlog(to) > VIEWER_QUEUE_BYTES)
    }

    /// The program waits for a search, so that no line goes unseen. Its exit does not wait for one
    /// that is still in old history.
    fn is_being_examined(&self) -> bool {
        let mut behind = self.waiters.searches().filter(|it| it.is_behind(self.revision));
        self.texts.holds_program()
            || !self.is_replaying()
                && behind.any(|it| self.draining.is_none() || it.has_caught_up())
    }

    fn has_output(&self) -> bool {
        let is_readable = self.source.as_ref().is_some_and(|source| source.channel().readable);
        !self.backlog.is_empty() || is_readable && self.may_read()
    }

    /// Whether there is room for more of the program's output.
    fn may_read(&self) -> bool {
        self.draining.map_or(!self.logs.holds_program(), |left| left > 0)
    }

    /// History is filled from the log of earlier servers, a piece at a time.
    fn take_earlier_output(&mut self, services: &mut Services) {
        if self.backlog.is_empty()
            && let Some(piece) = self.logs.read_earlier(&services.reactor)
        {
            self.backlog = Backlog::of_log(piece);
            services.reactor.wake(Task::Harness(self.id));
        }
    }

    /// Reads at most once, feeds, and searches.
    fn take_output(&mut self, services: &mut Services, buffer: &mut [u8]) {
        let budget = &mut Budget::of_turn();
        self.search(budget);
        if self.is_held(services) {
            return;
        }
        if self.backlog.is_empty() && !self.needs_reset && self.may_read() {
            self.read(services, buffer);
        }
        if self.draining.is_some() {
            // A search that does not hold the drain must not starve it.
            *budget = Budget::of_turn();
        }
        self.feed(services, budget);
        self.reset_if_due(services);
        // In this turn however costly the feed was, since a `send` would make the text old.
        self.search(&mut Budget::of_turn());
    }

    fn search(&mut self, budget: &mut Budget) {
        if !self.is_replaying() {
            self.waiters.search(&self.terminal, self.revision, budget);
        }
    }

    /// EIO is not an exit: the program may open its terminal again.
    fn read(&mut self, services: &mut Services, buffer: &mut [u8]) {
        let read = self.source.as_mut().map(|source| source.channel_mut().read(buffer));
        let Some(Read::Bytes(count)) = read else { return };
        let bytes = &buffer[..count];
        self.backlog = Backlog::of_output(bytes);
        self.draining = self.draining.map(|left| left.saturating_sub(count));
        if let Some(connection) = self.piped_to {
            services.clients.send(connection, Kind::Output, bytes);
        }
        self.logs.write(bytes, services);
    }

    /// The live viewer gets just the bytes that the emulator has taken, so it is never ahead.
    fn feed(&mut self, services: &mut Services, budget: &mut Budget) {
        if self.backlog.is_empty() {
            return;
        }
        self.last_output = services.now();
        // Taken out, so that bytes that cause a panic are not fed again.
        let mut backlog = std::mem::take(&mut self.backlog);
        let is_replay = backlog.is_replaying();
        let mut live = services.viewers.live_mut(self.id).filter(|_| !is_replay);
        if let Some(viewer) = &mut live {
            // One that is joining needs the sequence that is unfinished before these bytes.
            viewer.view.pass(&mut viewer.tty, &self.terminal, b"");
        }
        let fed = backlog.feed(&mut self.terminal, &mut self.revision, &mut self.waiters, budget);
        if let Some(viewer) = live {
            viewer.view.pass(&mut viewer.tty, &self.terminal, fed);
        }
        if !backlog.is_empty() {
            self.backlog = backlog;
        }
        // Whatever asked or rang in a replay did so long ago.
        for event in self.terminal.take_events().into_iter().filter(|_| !is_replay) {
            match event {
                Event::Reply(reply) => self.answer_query(reply, services),
                Event::Bell | Event::Notification => self.set_attention(true, services),
                Event::Title => self.announce_title(services),
            }
        }
    }

    fn answer_query(&mut self, reply: Reply, services: &mut Services) {
        let now = services.now();
        let queued = self.source.as_ref().map_or(0, |source| source.channel().queued());
        match services.viewers.live_mut(self.id) {
            Some(viewer) => viewer.view.queries.ask(reply, now),
            // A program that asks and never reads gets no more than fits.
            None if queued > QUEUED_INPUT_BYTES / 4 => {}
            None => self.write_input(reply.text.as_bytes(), &mut services.reactor),
        }
    }

    fn announce_title(&mut self, services: &mut Services) {
        let title = self.terminal.title();
        if title != self.announced_title.as_deref() {
            self.announced_title = title.map(String::from);
            services.emit(&self.name, Change::TitleChanged { title });
        }
    }

    pub fn set_attention(&mut self, attention: bool, services: &mut Services) {
        if self.attention != attention {
            self.attention = attention;
            services.emit(&self.name, Change::AttentionChanged { attention });
        }
    }

    /// A viewer has come on this connection. Its own event tells that attention is cleared.
    pub fn welcome(&mut self, connection: ConnectionId) {
        self.attention = false;
        self.held_for.take_if(|held| *held == connection);
    }

    pub fn write_input(&mut self, bytes: &[u8], reactor: &mut Reactor) {
        let Some(source) = self.source.as_mut().filter(|_| !bytes.is_empty()) else { return };
        self.input.write(source.channel_mut(), bytes, reactor.now());
        if source.channel().queued() > 0 {
            reactor.wake(Task::Harness(self.id));
        }
    }

    /// The bytes with which a terminal would paste this text to the program.
    pub fn encode_paste(&self, text: &[u8]) -> Vec<u8> {
        encode::paste(text, self.terminal.input_modes())
    }

    /// Columns, rows, and the width and height in pixels.
    pub fn set_size(&mut self, size: [u16; 4], reactor: &mut Reactor) {
        self.terminal.resize(size[0].into(), size[1].into());
        self.revision += 1;
        if let Some(source) = &self.source {
            source.set_size(size);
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
        services: &mut Services,
    ) {
        self.readers.add(connection, transcript, follows);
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
        let name = &self.name;
        let source = self.source.as_ref().ok_or_else(|| {
            Error::new(Code::NotRunning, format!("{name} is not running"))
                .next(format!("start it with `harness start {}`", text::shell_quote(name)))
        })?;
        let taken = self.input.send(name, source, &mut self.terminal, caller, request);
        taken.inspect_err(|_| self.input.forget(caller.connection))?;
        self.input.last_send = services.now();
        services.clients.link(caller.connection, self.id);
        Ok(())
    }

    /// A connection has closed.
    pub fn forget(&mut self, connection: ConnectionId) {
        self.input.forget(connection);
        self.texts.forget(connection);
        self.readers.forget(connection);
        self.waiters.forget(connection);
        self.held_for.take_if(|held| *held == connection);
        self.piped_to.take_if(|piped| *piped == connection);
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

    pub fn begin_run(&mut self, source: Source, services: &mut Services) {
        self.source = Some(source);
        self.last_output = services.now();
        self.logs.begin_run();
        self.needs_reset = true;
        self.reset_if_due(services);
    }

    /// A new run starts on a free row, with none of the modes that the last one left.
    fn reset_if_due(&mut self, services: &mut Services) {
        if !self.backlog.is_empty()
            || self.logs.has_earlier()
            || !std::mem::take(&mut self.needs_reset)
        {
            return;
        }
        if self.revision > 0 {
            let mut reset = INTERRUPT.to_vec();
            self.terminal.undo().write(&mut reset);
            // The log may be replayed at another size, so it is given no position.
            let new_line: &[u8] = if self.terminal.cursor().1 > 0 { b"\r\n" } else { b"" };
            self.logs.write_durable(&[&reset, new_line].concat(), services);
            self.terminal.park(&mut reset);
            if let Some(viewer) = services.viewers.live_mut(self.id) {
                viewer.view.pass(&mut viewer.tty, &self.terminal, &reset);
            }
            self.terminal.feed(&reset);
            self.revision += 1;
        }
        self.terminal.mark();
    }

    /// The status of a source that has ended, once its last output has been taken and logged.
    pub fn take_exit(&mut self, services: &mut Services, buffer: &mut [u8]) -> Option<i32> {
        let has_exit = self.held_for.is_none() && self.source.as_ref()?.has_exit();
        if !has_exit {
            return None;
        }
        if self.logs.has_earlier() {
            self.logs.flush(services.now());
        } else if !self.is_drained && self.drain(services, buffer) {
            self.is_drained = true;
            self.logs.flush(services.now());
        }
        if !self.is_drained || self.logs.is_awaited() {
            return None;
        }
        self.is_drained = false;
        self.source.as_mut()?.take_exit()
    }

    /// Has the turns take what an ended program has left in the PTY. Returns whether they have taken
    /// it all. Until then they go on, and the caller asks again in each.
    #[must_use]
    pub fn drain(&mut self, services: &mut Services, buffer: &mut [u8]) -> bool {
        if self.draining.is_none() {
            self.draining = Some(LAST_OUTPUT_BYTES);
            if let Some(source) = &mut self.source {
                source.channel_mut().readable = true;
            }
            self.take_output(services, buffer);
        }
        let mut searches = self.waiters.searches();
        let is_unseen = searches.any(|it| it.has_caught_up() && it.is_behind(self.revision));
        let is_done = !self.has_output() && !is_unseen;
        self.draining.take_if(|_| is_done).is_some()
    }

    pub fn end_run(&mut self, code: Option<i32>, services: &mut Services) {
        let queued = self.source.take().map_or(0, |source| source.channel().queued());
        self.input.abandon(&self.name, queued, &mut services.clients);
        self.draining = None;
        self.logs.flush(services.now());
        self.terminal.shrink();
        self.waiters.end(code);
        if let Some(connection) = self.piped_to.take() {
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
            attention: self.attention,
            last_output: self.last_output,
            last_send: self.input.last_send,
            held_for: self.held_for.map(|id| id.0),
            piped_to: self.piped_to.map(|id| id.0),
            logs: self.logs.save(kept),
            input: self.input.save(),
            readers: self.readers.save(),
            waiters: self.waiters.save(),
            tokens: self.tokens.clone(),
            backlog: self.backlog.save(),
            needs_reset: self.needs_reset,
            texts: self.texts.save(),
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
            logs: Logs::restore(saved.logs, id, reactor, inherited)?,
            input: Input::restore(saved.input, saved.last_send),
            backlog: Backlog::restore(saved.backlog),
            needs_reset: saved.needs_reset,
            draining: None,
            is_drained: false,
            postponed: Vec::new(),
            texts: Texts::restore(saved.texts),
            readers: Readers::restore(saved.readers),
            waiters: Waiters::restore(saved.waiters),
            attention: saved.attention,
            last_output: saved.last_output,
            tokens: saved.tokens,
        })
    }
}
