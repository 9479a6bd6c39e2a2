//! The way to a viewer's terminal.

use std::io::IsTerminal;
use std::os::fd::AsFd;

use super::places::Places;
use super::queries::{Queries, Query, Role};
use crate::config::tty_modes::TtyModes;
use crate::escape::reply;
use crate::protocol::far_link::Mark;
use crate::server::reactor::{Channel, HarnessId, Read};
use crate::sys::{fd, pty, tty};
use crate::terminal::{self, Formats, Graphics};

/// How long the loop may wait to tidy the terminal of a client that was killed.
const LAST_WRITE_MS: u32 = 20;
/// Every terminal answers this, so it shows when one has ignored what came before.
const IDENTIFY: &str = "\x1b[c";
/// For a query whose reply no program gets.
const NO_WINDOW: HarnessId = HarnessId(0);

/// What a `View` writes to. A test's stands in for a terminal of any speed.
pub trait Link {
    /// What the terminal has not taken yet.
    fn queued(&self) -> usize;
    /// To be appended to, and then flushed.
    fn queue(&mut self) -> &mut Vec<u8>;
    /// Writes at once if nothing is waiting, and queues the rest.
    fn send(&mut self, bytes: &[u8]);
    fn flush(&mut self);
    /// Throws away what has not reached the terminal. A query that is on its way goes on.
    fn discard(&mut self, now: u64);

    fn graphics(&self) -> Graphics {
        Graphics::default()
    }

    /// Asks whether it shows these, if that is not known. The cursor must start an empty row.
    fn ask_about_images(&mut self, _formats: Formats, _now: u64) {}

    /// Whether it wants to be told its place; see `places.rs`.
    fn marks_places(&self) -> bool {
        false
    }

    /// Whether it does, and has not been told that this row is at its top.
    fn has_moved(&self, _top_line: u64) -> bool {
        false
    }

    /// What follows may scroll it, and counts only if the next `mark_place` arrives too.
    fn hold(&mut self) {}

    /// This row is at its top, or in a replay is the next to be written.
    fn mark_place(&mut self, _line: u64, _is_mid_replay: bool) {}
}

pub struct Tty {
    pub channel: Channel,
    pub queries: Queries,
    pub graphics: Graphics,
    pub(super) places: Option<Places>,
    /// Other processes have its open description too, and may make it block again.
    shared: bool,
}

impl Tty {
    pub fn new(channel: Channel, shared: bool) -> Self {
        Self {
            channel,
            queries: Queries::default(),
            graphics: Graphics::default(),
            places: None,
            shared,
        }
    }

    /// How many bytes it has been given.
    fn position(&self) -> u64 {
        self.channel.written() + self.queued() as u64
    }

    /// The query is among the program's bytes that are sent next. `note_queries_sent` follows those.
    pub fn pass_query(&mut self, window: HarnessId, query: Query, now: u64) {
        self.queries.ask(window, Role::Open, query, self.position(), now);
    }

    pub fn note_queries_sent(&mut self) {
        self.queries.note_sent(self.position());
    }

    /// The terminal must not be inside a sequence.
    fn ask(&mut self, window: HarnessId, role: Role, query: Query, sequence: &str, now: u64) {
        self.queries.ask(window, role, query, self.position(), now);
        self.queue().extend_from_slice(sequence.as_bytes());
        self.note_queries_sent();
    }

    /// Asks for a program that it is not live for.
    pub fn relay_query(&mut self, window: HarnessId, query: Query, sequence: &str, now: u64) {
        self.ask(window, Role::Open, query, sequence, now);
        self.ask(window, Role::Fence, Query::about(reply::IDENTITY), IDENTIFY, now);
    }

    /// The program is told the outcome as mode 2031 would tell it.
    pub fn ask_for_theme(&mut self, window: HarnessId, now: u64) {
        for (topic, sequence) in
            [(reply::THEME, "\x1b[?996n"), (reply::BACKGROUND, "\x1b]11;?\x1b\\")]
        {
            let query = Query { teaches: true, ..Query::about(topic) };
            self.ask(window, Role::Theme, query, sequence, now);
        }
        self.ask(window, Role::Dropped, Query::about(reply::IDENTITY), IDENTIFY, now);
    }

    fn keep_nonblocking(&self) {
        if self.shared {
            // If this fails, so does the read or the write, and the viewer is let go.
            _ = fd::set_nonblocking(&self.channel, true);
        }
    }

    /// Undoes what a client that was killed had done to it. Nothing may be read or sent after this.
    pub fn restore(&mut self, undo: &[u8], cooked: Option<&TtyModes>) {
        self.send(undo);
        // A tty refuses a write while another is under way, such as its shell's "Killed".
        if self.queued() > 0 && fd::wait_writable(self.channel.as_fd(), LAST_WRITE_MS) {
            self.flush();
        }
        // These fail only for a terminal that has gone.
        if let Some(cooked) = cooked {
            _ = cooked.restore(&self.channel);
        }
        if self.shared {
            _ = fd::set_nonblocking(&self.channel, false);
        }
    }

    pub fn has_hung_up(&self) -> bool {
        !self.channel.as_fd().is_terminal()
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> Read {
        self.keep_nonblocking();
        self.channel.read_terminal(buffer)
    }

    /// Columns, rows, and the width and height in pixels. A terminal that does not know its size is
    /// given `usual`.
    pub fn measure(&self, usual: (usize, usize)) -> [u16; 4] {
        let [cols, rows, width, height] = pty::size(&self.channel).unwrap_or_default();
        let or = |told: u16, usual| if told == 0 { usual } else { told.into() };
        let (cols, rows) = terminal::clamp_size(or(cols, usual.0), or(rows, usual.1));
        let (cols, rows) = (cols as u16, rows as u16);
        // Some links do not carry the pixels.
        match self.graphics.cell.filter(|_| width == 0 || height == 0) {
            Some(cell) => [cols, rows, cols.saturating_mul(cell.0), rows.saturating_mul(cell.1)],
            None => [cols, rows, width, height],
        }
    }
}

impl Link for Tty {
    fn queued(&self) -> usize {
        self.channel.queued()
    }

    fn queue(&mut self) -> &mut Vec<u8> {
        self.channel.queue()
    }

    fn send(&mut self, bytes: &[u8]) {
        self.keep_nonblocking();
        self.channel.send(bytes);
    }

    fn flush(&mut self) {
        if self.queued() > 0 {
            self.keep_nonblocking();
        }
        self.channel.flush();
    }

    fn graphics(&self) -> Graphics {
        self.graphics
    }

    fn ask_about_images(&mut self, formats: Formats, now: u64) {
        for (topic, sequence) in self.graphics.queries(formats) {
            self.ask(NO_WINDOW, Role::Dropped, Query::about(topic), sequence, now);
        }
    }

    fn marks_places(&self) -> bool {
        self.places.is_some()
    }

    fn has_moved(&self, top_line: u64) -> bool {
        self.places.as_ref().is_some_and(|places| places.is_news(top_line))
    }

    fn hold(&mut self) {
        if let Some(places) = &self.places {
            places.write(&Mark::Hold, self.channel.queue());
        }
    }

    fn mark_place(&mut self, line: u64, is_mid_replay: bool) {
        if let Some(places) = &mut self.places {
            places.write_place(line, is_mid_replay, self.channel.queue());
        }
    }

    fn discard(&mut self, now: u64) {
        // That question may be among what is thrown away.
        self.graphics.asked = Formats::default();
        let written = self.channel.written();
        if let Some(end) = self.queries.discard(written, now) {
            return self.channel.truncate(end.saturating_sub(written) as usize);
        }
        self.channel.discard();
        tty::discard_output(self.channel.as_fd());
    }
}
