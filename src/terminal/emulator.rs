//! `Terminal`, the emulator as its owner sees it. The files that read it add their own methods.

use super::budget::Budget;
use super::event::Event;
use super::history::History;
use super::modes;
use super::parser::Parser;
use super::state::State;
use super::watch::{Spill, Watch};
use crate::limits::{HISTORY_LINES, MAX_COLS, MAX_ROWS, MIN_COLS};

pub struct Terminal {
    pub(super) state: State,
    pub(super) parser: Parser,
}

pub fn clamp_size(cols: usize, rows: usize) -> (usize, usize) {
    (cols.clamp(MIN_COLS, MAX_COLS), rows.clamp(1, MAX_ROWS))
}

impl Default for Terminal {
    fn default() -> Self {
        Self::new(0, 0, 0)
    }
}

impl Terminal {
    pub fn new(cols: usize, rows: usize, scrollback: usize) -> Self {
        Self::with_history(cols, rows, History::new(scrollback.min(HISTORY_LINES), 0))
    }

    pub(super) fn with_history(cols: usize, rows: usize, history: History) -> Self {
        let (cols, rows) = clamp_size(cols, rows);
        Self { state: State::new(cols, rows, history), parser: Parser::default() }
    }

    /// Takes all the bytes, however long that is. The loop uses `feed_within`.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            bytes = &bytes[self.feed_within(bytes, &mut Budget::of_turn())..];
        }
    }

    /// Takes bytes until the budget is spent, and returns how many: at least one, if there are any.
    /// It stops between sequences, unless one goes on and on. It also stops where the watch says.
    pub fn feed_within(&mut self, bytes: &[u8], budget: &mut Budget) -> usize {
        self.state.work = 0;
        self.state.is_stopped = false;
        let rest = self.parser.feed(&mut self.state, bytes, budget.left().max(1));
        self.state.lighten_huge_screens();
        budget.spend(self.state.work);
        bytes.len() - rest.len()
    }

    /// For the bytes that are fed from now on.
    pub fn set_watch(&mut self, watch: Watch) {
        self.state.watch = watch;
        self.parser.keeps_clipboard = watch.relays;
    }

    /// Whether `take_spill` is due before any more is fed.
    pub fn is_stopped(&self) -> bool {
        self.state.is_stopped
    }

    pub fn take_spill(&mut self) -> Spill {
        self.state.is_stopped = false;
        std::mem::take(&mut self.state.spill)
    }

    /// Whether output has left something for `work_within`. Nothing that can be seen waits for it.
    pub fn has_work(&self) -> bool {
        self.state.history.has_dropped_chunks()
    }

    /// Gives back the memory of history that has been cleared.
    pub fn work_within(&mut self, budget: &mut Budget) {
        self.state.history.free_dropped_chunks(budget);
    }

    /// Before it is dropped, as the largest history takes 30 ms to free. Returns whether all is
    /// freed; if not, `work_within` goes on with it.
    pub fn discard_history(&mut self) -> bool {
        self.state.history.clear();
        self.work_within(&mut Budget::of_turn());
        !self.has_work()
    }

    #[cfg(any(test, fuzzing))]
    pub fn resize(&mut self, cols: usize, rows: usize) {
        self.resize_from(cols, rows, 0);
    }

    /// A screen that grows takes rows back from history, but no lines from before `first_line`.
    pub fn resize_from(&mut self, cols: usize, rows: usize, first_line: u64) {
        let (cols, rows) = clamp_size(cols, rows);
        self.state.resize_with_images(cols, rows, first_line);
        self.state.lighten_huge_screens();
    }

    pub fn scrollback(&self) -> usize {
        self.state.history.max_lines()
    }

    pub fn set_scrollback(&mut self, lines: usize) {
        self.state.history.set_max_lines(lines.min(HISTORY_LINES));
    }

    /// Adds a dim line to history, and leaves the screen as it is. No search takes it for output.
    pub fn add_history_note(&mut self, text: &str) {
        let history = &mut self.state.history;
        let mut rewind = history.rewind();
        if rewind.ends_wrapped()
            && let Some(mut last) = rewind.pop()
        {
            last.wrapped = false;
            history.push(&last);
        }
        let mut writer = Self::new(MAX_COLS, 1, 0);
        writer.feed(b"\x1b[?7l\x1b[2m");
        writer.feed(text.replace(char::is_control, " ").as_bytes());
        let row = writer.state.cursor_row();
        row.mark_old();
        history.push(row);
    }

    /// Gives back the room kept for more output.
    pub fn shrink(&mut self) {
        self.state.history.shrink();
        for row in &mut self.state.screen.rows {
            row.shrink();
        }
        self.state.copied.shrink();
    }

    /// Columns and rows.
    pub fn size(&self) -> (usize, usize) {
        (self.state.cols, self.state.rows)
    }

    /// Columns, rows, and the width and height in pixels.
    pub fn size_in_pixels(&self) -> [u16; 4] {
        let [width, height] = self.state.pixels;
        [self.state.cols as u16, self.state.rows as u16, width, height]
    }

    pub fn set_pixels(&mut self, pixels: [u16; 2]) {
        self.state.pixels = pixels;
    }

    /// Row and column from 0, and whether it shows.
    pub fn cursor(&self) -> (usize, usize, bool) {
        let state = &self.state;
        (state.cursor.row, state.cursor.col, state.modes.is_on(modes::CURSOR_VISIBLE))
    }

    pub fn title(&self) -> Option<&str> {
        self.state.title.as_deref()
    }

    pub fn is_on_alternate(&self) -> bool {
        self.state.alternate.is_some()
    }

    /// The program is in the middle of a frame that it wants shown whole.
    pub fn is_synchronizing(&self) -> bool {
        self.state.synchronized
    }

    /// The number of the oldest row of history.
    pub fn first_line(&self) -> u64 {
        self.state.history.first()
    }

    /// The number of the screen's first row.
    pub fn top_line(&self) -> u64 {
        self.state.history.end()
    }

    /// The start of a sequence or character that has not ended; `None` if it was too long to keep.
    /// A painted terminal that is sent this can follow the output from here on.
    pub fn unfinished(&self) -> Option<&[u8]> {
        (!self.parser.oversized).then_some(&self.parser.unfinished)
    }

    pub fn is_between_steps(&self) -> bool {
        self.unfinished().is_some_and(<[u8]>::is_empty)
    }

    /// Whether output has stopped inside a string, such as an image.
    pub fn is_in_string(&self) -> bool {
        self.parser.is_in_string()
    }

    /// What has happened since the last call: replies and the like in order, then the latest
    /// signals, then each other kind once.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.state.events).into_events()
    }
}
