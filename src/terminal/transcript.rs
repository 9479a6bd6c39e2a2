//! History and screen as text, for `logs` and `capture`.

use super::emulator::Terminal;
use super::row::Row;
use super::state::State;
use super::style::Style;
use crate::limits::ROW_LINK_BYTES;

/// A screen of up to this much text is read in one piece, so that it cannot change in between.
const WHOLE_SCREEN_BYTES: usize = 256 * 1024;

/// Appends a row's text, without the blanks that end a line.
fn write_row(row: &Row, ansi: bool, ends_line: bool, out: &mut Vec<u8>) {
    if !ansi {
        out.extend_from_slice(if ends_line { row.text.trim_ascii_end() } else { &row.text });
        return;
    }
    let (mut pen, mut left) = (Style::PLAIN, row.visible_len());
    let mut link_room = ROW_LINK_BYTES;
    for (text, style) in row.pieces() {
        let text = &text[..text.len().min(left)];
        if !text.is_empty() {
            pen.change_within(&style.unprotected(), &mut link_room, out);
            out.extend_from_slice(text);
            left -= text.len();
        }
    }
    pen.change_to(&Style::PLAIN, out);
}

impl State {
    /// The rows after history: the primary screen's, then the alternate's, without blank ends.
    pub(super) fn shown_rows(&self) -> impl Iterator<Item = &Row> {
        let (primary, screen) = (self.primary(), &self.screen);
        let alternate = screen.rows.range(..self.alternate.map_or(0, |_| screen.used_rows()));
        primary.rows.range(..primary.used_rows()).chain(alternate.skip_while(|row| row.is_blank()))
    }

    /// The number of the row after the last of those.
    fn end_of_shown_rows(&self) -> u64 {
        self.history.end() + self.shown_rows().count() as u64
    }
}

impl Terminal {
    /// The screen, a row to a line, without the blank rows at its end.
    pub fn capture(&self, ansi: bool) -> String {
        let mut out = Vec::new();
        for row in 0..self.used_rows() {
            self.capture_row(row, ansi, &mut out);
        }
        while out.ends_with(b"\n\n") || out == b"\n" {
            out.pop();
        }
        String::from_utf8(out).unwrap_or_else(|e| String::from_utf8_lossy(e.as_bytes()).into())
    }

    /// How many of the screen's rows there are, down to the last that shows anything.
    pub fn used_rows(&self) -> usize {
        self.state.screen.used_rows()
    }

    /// Appends a row of the screen as a line.
    pub fn capture_row(&self, row: usize, ansi: bool, out: &mut Vec<u8>) {
        write_row(&self.state.screen.rows[row], ansi, true, out);
        out.push(b'\n');
    }

    /// The number of the row that starts the last `count` lines of history.
    pub fn history_start(&self, count: usize) -> u64 {
        self.state.history.after_line_end(count)
    }

    /// The number of the row that the primary screen's cursor is on.
    pub fn cursor_line(&self) -> u64 {
        let state = &self.state;
        let row = state.alternate.map_or(state.cursor.row, |_| state.hidden_screen.saved.row);
        state.history.end() + row as u64
    }

    /// The numbers of the rows after `first` that begin a line, down to the cursor's.
    pub fn line_starts(&self, first: u64) -> Vec<u64> {
        let history = &self.state.history;
        let first = first.max(history.oldest_kept());
        let kept = history.from(first).map(|record| record.wrapped()).zip(first..);
        let shown = self.state.primary().rows.iter().map(|row| row.wrapped).zip(history.end()..);
        let above = kept.chain(shown).take_while(|&(_, row)| row < self.cursor_line());
        above.filter(|&(wrapped, row)| !wrapped && row >= first).map(|(_, row)| row + 1).collect()
    }
}

/// A reader's place in the text. Wrapped rows are joined.
#[derive(Clone, Debug)]
pub struct Transcript {
    pub(super) line: u64,
    /// A reader that does not follow stops here, however much the program adds meanwhile.
    pub(super) end: u64,
    pub(super) ansi: bool,
    /// What has been read of the cursor's row.
    pub(super) begun: Vec<u8>,
    /// Rows that history dropped before they were read.
    pub missed: u64,
    /// If it is there, it gets the number of each row that is read, and where its text starts.
    pub starts: Option<Vec<(u64, usize)>>,
}

impl Transcript {
    /// Starts `lines` lines before the end.
    pub fn new(terminal: &Terminal, lines: usize, ansi: bool) -> Self {
        let (state, history) = (&terminal.state, &terminal.state.history);
        let rows: Vec<&Row> = state.shown_rows().collect();
        let ends = (0..rows.len()).rev().filter(|&at| !rows[at].wrapped || at + 1 == rows.len());
        let line = match (ends.clone().nth(lines), ends.count()) {
            (Some(end), _) => history.end() + end as u64 + 1,
            (None, on_screen) => history.after_line_end(lines - on_screen),
        };
        Self::from_line(terminal, line, ansi)
    }

    /// Starts at a row.
    pub fn from_line(terminal: &Terminal, line: u64, ansi: bool) -> Self {
        let end = terminal.state.end_of_shown_rows();
        Self { line, end, ansi, begun: Vec::new(), missed: 0, starts: None }
    }

    /// The number of the next row.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Reads about `budget` bytes of what was there at the start. Returns whether that was all.
    pub fn read(&mut self, terminal: &Terminal, mut budget: usize, out: &mut Vec<u8>) -> bool {
        let state = &terminal.state;
        if !self.read_history(state, self.end, &mut budget, out) {
            return false;
        }
        let rows = state.shown_rows().zip(state.history.end()..self.end);
        let first = self.line;
        budget = budget.max(WHOLE_SCREEN_BYTES);
        for (row, number) in rows {
            if number >= first && !self.take(row, &mut budget, out) {
                return false;
            }
        }
        true
    }

    /// Reads about `budget` bytes of what is above and before the cursor. Returns whether that was
    /// all there is for now.
    pub fn follow(&mut self, terminal: &Terminal, mut budget: usize, out: &mut Vec<u8>) -> bool {
        let state = &terminal.state;
        if !self.read_history(state, u64::MAX, &mut budget, out) {
            return false;
        }
        if state.alternate.is_some() {
            return true;
        }
        let (top, cursor) = (state.history.end(), state.cursor.row);
        let first = ((self.line - top) as usize).min(cursor);
        // The cursor may have gone up, and then the rows that it rewrites are read again.
        self.line = top + first as u64;
        budget = budget.max(WHOLE_SCREEN_BYTES);
        if !state.screen.rows.range(first..cursor).all(|row| self.take(row, &mut budget, out)) {
            return false;
        }
        let begun = state.screen.rows[cursor].text.trim_ascii_end();
        if !self.ansi && !begun.is_empty() {
            self.note_start(out.len());
            self.write_rest(begun, out);
            self.begun = begun.to_vec();
        }
        true
    }

    /// Makes `read` go on to the end of what there is now.
    pub fn extend(&mut self, terminal: &Terminal) {
        self.end = terminal.state.end_of_shown_rows();
    }

    fn read_history(
        &mut self,
        state: &State,
        end: u64,
        budget: &mut usize,
        out: &mut Vec<u8>,
    ) -> bool {
        let oldest = state.history.oldest_kept().min(end);
        self.missed += oldest.saturating_sub(self.line);
        self.line = self.line.max(oldest);
        let mut row = Row::default();
        for (record, _) in state.history.from(self.line).zip(self.line..end) {
            record.unpack(&mut row);
            if !self.take(&row, budget, out) {
                return false;
            }
            // Links are read even if they are not written.
            *budget = budget.saturating_sub(record.packed_len() / 8);
        }
        true
    }

    /// Takes a row, unless the budget is spent. Blanks and styles that are left out count too.
    fn take(&mut self, row: &Row, budget: &mut usize, out: &mut Vec<u8>) -> bool {
        if *budget == 0 {
            return false;
        }
        let start = out.len();
        self.note_start(start);
        if self.begun.is_empty() {
            write_row(row, self.ansi, !row.wrapped, out);
        } else {
            self.write_rest(if row.wrapped { &row.text } else { row.text.trim_ascii_end() }, out);
            self.begun.clear();
        }
        if !row.wrapped {
            out.push(b'\n');
        }
        self.line += 1;
        let looked_at = row.text.len() / 4 + row.runs.len() * 2;
        *budget = budget.saturating_sub(1 + looked_at.max(out.len() - start));
        true
    }

    fn note_start(&mut self, at: usize) {
        if let Some(starts) = &mut self.starts {
            starts.push((self.line, at));
        }
    }

    /// A row that has been rewritten since its start was read begins again on a new line.
    fn write_rest(&self, text: &[u8], out: &mut Vec<u8>) {
        let rest = text.strip_prefix(self.begun.as_slice());
        if rest.is_none() {
            out.push(b'\n');
        }
        out.extend_from_slice(rest.unwrap_or(text));
    }
}
