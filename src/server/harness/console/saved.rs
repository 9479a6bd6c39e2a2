//! A console, to and from a snapshot.

use std::io;

use super::Console;
use super::observer::Observer;
use super::tokens::Tokens;
use crate::server::harness::backlog::Backlog;
use crate::server::harness::input::Input;
use crate::server::harness::logs::Logs;
use crate::server::harness::readers::Readers;
use crate::server::harness::screen_state::ScreenState;
use crate::server::harness::source::Source;
use crate::server::harness::texts::Texts;
use crate::server::harness::timeline::Timeline;
use crate::server::harness::waiters::Waiters;
use crate::server::reactor::{ConnectionId, HarnessId, Reactor};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::terminal::Terminal;

impl Console {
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
            tokens: self.tokens.save(),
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
            tokens: Tokens::restore(saved.tokens),
        })
    }
}
