//! The way of output from the source to the emulator, from the start of a run to its exit, and what
//! may hold it up.

use super::Console;
use crate::escape::status;
use crate::limits::VIEWER_QUEUE_BYTES;
use crate::protocol::Change;
use crate::protocol::frame::Kind;
use crate::server::harness::backlog::Backlog;
use crate::server::harness::matching::Matching;
use crate::server::harness::source::Source;
use crate::server::reactor::{ConnectionId, Reactor, Read, Task};
use crate::server::services::Services;
use crate::server::viewer::Link;
use crate::sys::clock;
use crate::terminal::{Budget, Event, INTERRUPT, Search, Watch};

/// More than a PTY holds. What is still coming after that is from a process left behind.
const LAST_OUTPUT_BYTES: usize = 1024 * 1024;
/// What it costs to mend a terminal with a status line after one step, and to send it the bytes.
const MENDING_WORK: usize = 5000;

impl Console {
    /// Whether the output must stay where it is for now. What an ended program has left is taken
    /// whoever is slow.
    pub(super) fn is_held(&self, services: &Services) -> bool {
        self.is_being_examined() || self.draining.is_none() && self.is_held_back(services)
    }

    fn is_held_back(&self, services: &Services) -> bool {
        self.held_for.is_some()
            || self.source.as_ref().is_some_and(|source| !source.has_begun())
            || services.viewers.of(self.id).any(|viewer| viewer.view.holds_program())
            || self.pipes().any(|to| services.clients.backlog(to) > VIEWER_QUEUE_BYTES)
    }

    /// The connections that get the raw output.
    fn pipes(&self) -> impl Iterator<Item = ConnectionId> {
        [self.piped_to, self.exec_by].into_iter().flatten()
    }

    /// The program waits for a search, so that no line goes unseen. Its exit does not wait for one
    /// that is still in old history.
    fn is_being_examined(&self) -> bool {
        let mut behind = self.waiters.searches().filter(|it| it.is_behind(self.revision));
        self.texts.holds_program()
            || self.is_being_copied
            || !self.is_replaying()
                && behind.any(|it| self.draining.is_none() || it.has_caught_up())
    }

    pub(super) fn has_output(&self) -> bool {
        let is_readable = self.source.as_ref().is_some_and(Source::is_readable);
        !self.backlog.is_empty() || is_readable && self.may_read()
    }

    /// Whether there is room for more of the program's output.
    fn may_read(&self) -> bool {
        self.draining.map_or(!self.logs.holds_program(), |left| left > 0)
    }

    /// History is filled from the log of earlier servers, a piece at a time.
    pub(super) fn take_earlier_output(&mut self, services: &mut Services) {
        if self.backlog.is_empty()
            && let Some(piece) = self.logs.read_earlier(&services.reactor)
        {
            self.backlog = Backlog::of_log(piece);
            services.reactor.wake(Task::Harness(self.id));
        }
    }

    /// Reads at most once, feeds, and searches.
    pub(super) fn take_output(&mut self, services: &mut Services, buffer: &mut [u8]) {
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

    /// Has the present run's lines searched. Returns whether there is more of that to do at once.
    pub fn look_for_ready_line(&mut self, regex: &str) -> bool {
        // Until the reset, an earlier run's lines would count as new.
        if self.needs_reset {
            return false;
        }
        let begin = || Box::new(Matching::resume(regex.into(), Search::default(), None));
        self.waiters.ready_line.get_or_insert_with(begin).is_behind(self.revision)
    }

    pub fn has_ready_line(&self) -> bool {
        self.waiters.ready_line.as_ref().is_some_and(|it| matches!(it.outcome, Some(Ok(_))))
    }

    pub fn forget_ready_line(&mut self) {
        self.waiters.ready_line = None;
    }

    /// EIO is not an exit: the program may open its terminal again.
    fn read(&mut self, services: &mut Services, buffer: &mut [u8]) {
        let Some(source) = &mut self.source else { return };
        if let Some(notes) = source.take_notes() {
            return self.show_notes(&notes, services);
        }
        let Read::Bytes(count) = source.read(buffer, self.draining.is_some()) else { return };
        let bytes = &buffer[..count];
        self.backlog = match &mut self.screen.dialect {
            Some(dialect) => {
                Backlog::of_output(dialect.translate(bytes, &mut self.screen.new_title))
            }
            None => Backlog::of_output(bytes),
        };
        if self.screen.note_output(|| services.viewers.of(self.id).next().is_some()) {
            services.viewers.note_change(&mut services.reactor);
        }
        self.draining = self.draining.map(|left| left.saturating_sub(count));
        for connection in self.pipes() {
            services.clients.send(connection, Kind::Output, bytes);
        }
        self.logs.write(bytes, services);
    }

    /// As if the program had written them, after all that has been read. No log gets them.
    pub fn show(&mut self, bytes: &[u8], reactor: &mut Reactor) {
        self.backlog.append(&[INTERRUPT, bytes].concat());
        reactor.wake(Task::Harness(self.id));
    }

    /// They are no part of the raw output, so a pipe and a `--log` do not get them.
    fn show_notes(&mut self, notes: &str, services: &mut Services) {
        let new_line: &[u8] = if self.terminal.cursor().1 > 0 { b"\r\n" } else { b"" };
        let bytes = [INTERRUPT, new_line, notes.as_bytes()].concat();
        self.logs.write_durable(&bytes, services);
        self.backlog = Backlog::of_output(bytes);
    }

    /// The live viewer gets just the bytes that the emulator has taken, so it is never ahead.
    fn feed(&mut self, services: &mut Services, budget: &mut Budget) {
        if self.backlog.is_empty() {
            return;
        }
        self.last_output = services.now();
        let mut backlog = std::mem::take(&mut self.backlog);
        if backlog.is_replaying() {
            self.feed_from(&mut backlog, budget);
            // Whatever asked or rang in a replay did so long ago.
            self.terminal.take_events();
        } else {
            self.observer.stir(services.now());
            if self.observer.tracker.has_claims() {
                self.follow_new_command(services);
            }
            while self.feed_piece(&mut backlog, services, budget) {}
            self.terminal.set_watch(Watch::default());
        }
        if !backlog.is_empty() {
            self.backlog = backlog;
        }
    }

    fn feed_from<'a>(&mut self, backlog: &'a mut Backlog, budget: &mut Budget) -> &'a [u8] {
        let Self { terminal, revision, waiters, timeline, last_output, .. } = self;
        backlog.feed(terminal, revision, waiters, timeline, *last_output, budget)
    }

    /// Feeds up to the next step that the live viewer must see to. Returns whether to go on.
    fn feed_piece(
        &mut self,
        backlog: &mut Backlog,
        services: &mut Services,
        budget: &mut Budget,
    ) -> bool {
        let relays = services.viewers.relaying_mut(self.id).is_some();
        self.terminal.set_watch(Watch { relays, ..Watch::default() });
        if let Some(viewer) = services.viewers.live_mut(self.id) {
            viewer.view.join(&mut viewer.tty, &self.terminal);
            self.terminal.set_watch(viewer.view.watch());
        }
        let fed = self.feed_from(backlog, budget);
        let has_stopped = self.terminal.is_stopped();
        let spill = self.terminal.take_spill();
        // First, since the viewer may stop being live at these bytes.
        let events = self.terminal.take_events();
        if !self.observer.tracker.has_claims()
            && events.iter().any(|it| matches!(it, Event::Signal(_)))
        {
            self.follow_new_command(services);
        }
        for event in events {
            self.take_event(event, services);
        }
        let now = services.now();
        let Some(viewer) = services.viewers.live_mut(self.id) else { return false };
        viewer.view.pass(&mut viewer.tty, &self.terminal, fed, spill, now);
        viewer.tty.note_queries_sent();
        budget.spend(if has_stopped { MENDING_WORK } else { 0 });
        has_stopped && viewer.view.is_live() && !backlog.is_empty() && !budget.is_spent()
    }

    fn take_event(&mut self, event: Event, services: &mut Services) {
        match event {
            Event::Reply(reply) => self.take_query(reply, services),
            Event::Question(question) => self.take_question(question, services),
            Event::Reports(report) => self.start_reports(report, services),
            Event::Relay(sequence) => self.relay(&sequence, services),
            Event::Probe(number) => {
                for viewer in services.viewers.of_mut(self.id) {
                    viewer.hear_probe(number);
                }
            }
            Event::KittyImage => {
                if let Some(viewer) = services.viewers.live_mut(self.id) {
                    viewer.view.has_kitty_images = true;
                }
            }
            Event::Bell => {
                self.relay("\x07", services);
                self.ring(None, services);
            }
            Event::StatusQuery => self.answer_status_query(services),
            Event::Signal(signal) => self.take_signal(signal, services),
            Event::Notification(text) => self.ring(Some(text), services),
            Event::Title => self.announce_title(services),
        }
    }

    fn relay(&self, sequence: &str, services: &mut Services) {
        if let Some(viewer) = services.viewers.relaying_mut(self.id) {
            viewer.tty.queue().extend_from_slice(sequence.as_bytes());
        }
    }

    /// At once, since it counts only if it comes before the answer to the query that follows it.
    fn answer_status_query(&mut self, services: &mut Services) {
        self.tell(status::QUERY.as_bytes(), &mut services.reactor);
    }

    fn announce_title(&mut self, services: &mut Services) {
        let title = self.terminal.title();
        if title != self.announced_title.as_deref() {
            self.observer.titled_at = services.now();
            self.announced_title = title.map(String::from);
            services.emit(&self.name, Change::TitleChanged { title });
        }
    }

    pub fn begin_run(&mut self, source: Source, services: &mut Services) {
        self.source = Some(source);
        self.last_output = services.now();
        self.logs.begin_run();
        self.begin_activity(services);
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
            self.backlog = Backlog::of_output(reset);
            while !self.backlog.is_empty() {
                self.feed(services, &mut Budget::of_turn());
            }
        }
        if let Some(restart) =
            self.timeline.begin_run(self.terminal.cursor_line(), clock::unix_us())
        {
            self.logs.write_durable(&restart, services);
            // Those that follow the log hear of it, even if the program says nothing.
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
            if let Some(channel) = self.source.as_mut().and_then(Source::channel_mut) {
                channel.readable = true;
            }
            self.take_output(services, buffer);
        }
        let mut searches = self.waiters.searches();
        let is_unseen = searches.any(|it| it.has_caught_up() && it.is_behind(self.revision));
        let is_done = !self.has_output() && !is_unseen;
        self.draining.take_if(|_| is_done).is_some()
    }
}
