//! Painting for a viewer that is not live: changed rows only, cropped to its size.

use std::hash::{DefaultHasher, Hasher};

use super::attached::LineSize;
use super::budget::{Budget, PAINTED_BYTE, ROW};
use super::emulator::Terminal;
use super::encode::{csi, go_to, write_title};
use super::fence::write_row;
use super::indicators::Indicators;
use super::modes::{self, CLUSTERS, CURSOR_VISIBLE};
use super::row::Row;
use super::status_records::Records;
use super::stream::Stream;

/// What the viewer's terminal has been sent. A new one assumes nothing.
#[derive(Default)]
pub struct Mirror {
    /// A hash of the screen in use, the input modes and the colours.
    setup: Option<u64>,
    records: Records,
    indicators: Indicators,
    title: u64,
    rows: Rows,
    cursor: Option<(usize, usize)>,
    /// The rows down to the last that is not empty.
    used_rows: usize,
    /// The place of the last `own_row`, which `uncover` paints first.
    covered: usize,
}

/// A hash of each row that a terminal has been sent. They are gone over from top to bottom, which
/// takes several turns for the largest screens.
#[derive(Default)]
pub struct Rows {
    hashes: Vec<u64>,
    next: usize,
}

impl Rows {
    /// Has `write` give the bytes of each row, and `send` take those that differ from the last time.
    /// Returns whether it has come to the end.
    pub fn sweep(
        &mut self,
        count: usize,
        budget: &mut Budget,
        mut write: impl FnMut(usize, &mut Vec<u8>),
        mut send: impl FnMut(usize, &[u8]),
    ) -> bool {
        self.hashes.resize(count, 0);
        let mut piece = Vec::new();
        while self.next < count && !budget.is_spent() {
            piece.clear();
            write(self.next, &mut piece);
            budget.spend(ROW + 2 * piece.len() * PAINTED_BYTE);
            let row_hash = hash(&piece);
            if std::mem::replace(&mut self.hashes[self.next], row_hash) != row_hash {
                send(self.next, &piece);
            }
            self.next += 1;
        }
        let is_done = self.next >= count;
        if is_done {
            self.next = 0;
        }
        is_done
    }
}

/// The first row to show where there is room for `rows`: they are those around the cursor.
pub fn first_row(terminal: &Terminal, rows: usize) -> usize {
    (terminal.state.cursor.row + 1).saturating_sub(rows)
}

impl Terminal {
    /// The row and column of the cursor in a view of this size, if it shows there.
    pub fn cursor_within(&self, cols: usize, rows: usize) -> Option<(usize, usize)> {
        let cursor = &self.state.cursor;
        let shows = self.state.modes.is_on(CURSOR_VISIBLE) && cursor.col < cols;
        shows.then(|| (cursor.row - first_row(self, rows), cursor.col))
    }
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

impl Mirror {
    #[cfg(any(test, fuzzing))]
    pub fn update(&mut self, terminal: &Terminal, cols: usize, rows: usize, out: &mut Vec<u8>) {
        while !self.update_with(terminal, (cols, rows), None, out) {}
    }

    /// Takes away a row of ours that covers another.
    pub fn uncover(&mut self, terminal: &Terminal, size: (usize, usize), out: &mut Vec<u8>) {
        let used_rows = self.used_rows;
        self.rows.next = self.covered;
        self.update_with(terminal, size, None, out);
        self.used_rows = self.used_rows.max(used_rows);
    }

    /// Writes what has changed; nothing if nothing has. `own_row` is the place and the text of a
    /// row of ours: the one below the others, or one of them, which it covers. Returns whether
    /// that was all, or only a turn's worth.
    pub fn update_with(
        &mut self,
        terminal: &Terminal,
        (cols, rows): (usize, usize),
        own_row: Option<(usize, &str)>,
        out: &mut Vec<u8>,
    ) -> bool {
        let (state, start) = (&terminal.state, out.len());
        let mut piece = Vec::new();
        if state.alternate.is_some() {
            modes::write_switch(&mut piece, 1049, true);
        }
        state.paint_settings(&[CURSOR_VISIBLE, CLUSTERS], &mut piece);
        if state.screen.keyboard.current != 0 {
            csi(&mut piece, ">", &[state.screen.keyboard.current.into()], "u");
        }
        let setup = Some(hash(&piece));
        if self.setup != setup {
            self.setup = setup;
            terminal.undo().without_titles().write(out);
            out.extend_from_slice(&piece);
            self.rows = Rows::default();
            self.records = Records::default();
            self.indicators = Indicators::default();
        }
        self.indicators.follow(terminal, out);
        self.records.follow(&state.records, out);
        let title = terminal.title().unwrap_or_default();
        let title_hash = hash(title.as_bytes());
        if self.title != title_hash && !title.is_empty() {
            write_title(out, title);
        }
        self.title = title_hash;

        let top = first_row(terminal, rows);
        if self.rows.next == 0 {
            self.used_rows = 0;
        }
        let (mut part, mut cursor_hidden) = (Row::default(), false);
        let write = |index, piece: &mut Vec<u8>| {
            if let Some((_, text)) = own_row.filter(|&(at, _)| at == index) {
                write_row(index, text, piece);
            } else if let Some(row) = state.screen.rows.get(top + index) {
                row.slice(0..cols, &mut part);
                part.copy_seams(row);
                part.contain(cols - 1);
                if row.line_size() != LineSize::Single {
                    row.line_size().write(piece);
                }
                Stream::new(cols).write(&part, part.visible_len(), piece);
                if !piece.is_empty() {
                    self.used_rows = index + 1;
                }
            }
        };
        let send = |index, piece: &[u8]| {
            if !std::mem::replace(&mut cursor_hidden, true) {
                modes::write_switch(out, CURSOR_VISIBLE, false);
            }
            go_to(out, index, 0);
            out.extend_from_slice(b"\x1b[2K");
            if state.touched.line_sizes {
                LineSize::Single.write(out);
            }
            out.extend_from_slice(piece);
        };
        self.covered = own_row.map_or(0, |(at, _)| at);
        let count = own_row.map_or(rows, |(at, _)| rows.max(at + 1));
        let is_done = self.rows.sweep(count, &mut Budget::of_turn(), write, send);

        let is_uncovered = |&(row, _): &(usize, usize)| own_row.is_none_or(|(at, _)| at != row);
        let cursor = terminal.cursor_within(cols, rows).filter(is_uncovered);
        let visible = cursor.is_some();
        if self.cursor != cursor || out.len() > start {
            self.cursor = cursor;
            go_to(out, state.cursor.row - top, state.cursor.col);
            if visible && is_done {
                terminal.refine_cursor(0..cols, out);
            }
            modes::write_switch(out, CURSOR_VISIBLE, visible);
        }
        is_done
    }

    /// After an undo, takes the cursor to the start of a free row below what is shown.
    pub fn park(&self, out: &mut Vec<u8>) {
        go_to(out, self.used_rows.saturating_sub(1), 0);
        out.extend_from_slice(b"\r\n");
    }
}
