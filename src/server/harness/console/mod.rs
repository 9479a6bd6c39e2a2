//! A harness's terminal side: the way from its source to the emulator, and to all who want the
//! output. Input, waiters, readers and logs are parts of their own.

mod activity;
mod answers;
mod observer;
mod output;
mod requests;
mod saved;
mod tokens;

use observer::Observer;
use tokens::Tokens;

use super::backlog::Backlog;
use super::encode;
use super::input::Input;
use super::logs::Logs;
use super::readers::Readers;
use super::screen_state::ScreenState;
use super::serial::Serial;
use super::source::Source;
use super::texts::Texts;
use super::timeline::Timeline;
use super::waiters::{Waiters, Watched};
use crate::key::Key;
use crate::protocol::{Change, Close, Reason};
use crate::server::reactor::{ConnectionId, HarnessId, Reactor, Task, earliest};
use crate::server::services::Services;
use crate::server::viewer::Shown;
use crate::server::viewer::table::Viewers;
use crate::terminal::{Budget, Terminal};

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
    pub tokens: Tokens,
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
            tokens: Tokens::default(),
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
}
