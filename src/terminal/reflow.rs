//! Resizing. The primary screen's lines are wrapped anew; the alternate screen is cut, since its
//! program redraws it. History stays as it is, because replay joins its rows anyway.
//!
//! So a resize costs the same with any history. Only the rows that can end up near the screen are
//! wrapped anew, and only a turn's worth are taken back from history to fill it.

use std::collections::VecDeque;

use super::budget::{PARSED_BYTE, ROW};
use super::history::Rewind;
use super::row::Row;
use super::state::{Cursor, Screen, State};
use super::style::Colour;
use crate::limits::{MAX_ROWS, REWRAPPED_ROWS, TURN_WORK};

impl State {
    pub fn resize(&mut self, cols: usize, rows: usize, first_line: u64) {
        if (cols, rows) == (self.cols, self.rows) {
            return;
        }
        self.history.hold_first();
        let mut cursor = std::mem::take(&mut self.cursor);
        if self.alternate.is_some() {
            crop(&mut self.screen, &mut cursor, cols, rows);
            // The primary screen's saved cursor is the one that the program will return to.
            let mut saved = std::mem::take(&mut self.hidden_screen.saved);
            let old = std::mem::take(&mut self.hidden_screen.rows);
            self.hidden_screen.rows = self.reflow(old, &mut saved, cols, rows, first_line);
            self.hidden_screen.saved = saved;
        } else {
            let old = std::mem::take(&mut self.screen.rows);
            self.screen.rows = self.reflow(old, &mut cursor, cols, rows, first_line);
            confine(&mut self.hidden_screen.saved, cols, rows);
        }
        confine(&mut self.screen.saved, cols, rows);
        self.history.settle_first();
        self.cursor = cursor;
        self.cols = cols;
        self.rows = rows;
        self.reset_region();
    }

    fn reflow(
        &mut self,
        mut old: VecDeque<Row>,
        cursor: &mut Cursor,
        cols: usize,
        rows: usize,
        first_line: u64,
    ) -> VecDeque<Row> {
        let last_used = old.iter().rposition(|row| !row.is_blank()).unwrap_or(0);
        let was_full = last_used.max(cursor.row) + 1 == old.len();
        old.truncate(last_used.max(cursor.row) + 1);
        if let Some(last) = old.back_mut() {
            last.wrapped = false;
        }

        let mut made = 0;
        let is_far = |row: &Row| {
            made += rows_made(row, cols);
            made > REWRAPPED_ROWS
        };
        let far = old.range(..cursor.row).rposition(is_far).map_or(0, |last| last + 1);
        for row in old.drain(..far) {
            self.work += self.history.push(&row);
        }
        cursor.row -= far;

        let mut earlier = Earlier {
            rewind: self.history.rewind(),
            marked_line: &mut self.marked_line,
            cols,
            work: 0,
        };
        // The line at the top may have begun in history.
        let mut lines = if far == 0 { earlier.take_wrapped_rows() } else { VecDeque::new() };
        cursor.row += lines.len();
        lines.extend(old);
        let mut new = rewrap(lines, cols, Some((cursor, rows)));
        while was_full && new.len() < rows && earlier.rewind.line() > first_line {
            let Some(last) = earlier.take_row() else { break };
            let mut line = earlier.take_wrapped_rows();
            line.push_back(last);
            for row in rewrap(line, cols, None).into_iter().rev() {
                new.push_front(row);
                cursor.row += 1;
            }
        }
        self.work += earlier.work + new.iter().map(Row::weight).sum::<usize>();
        let excess = new.len().saturating_sub(rows).min(cursor.row);
        for row in new.drain(..excess) {
            self.work += self.history.push(&row);
        }
        cursor.row -= excess;
        new.resize_with(rows, Row::default);
        new[rows - 1].wrapped = false;
        new.shrink_to_fit();
        new
    }
}

/// About how many rows of a new width one row becomes.
fn rows_made(row: &Row, cols: usize) -> usize {
    row.cols.div_ceil(cols).max(1)
}

/// The rows above the screen, as far as there is time to take them back.
struct Earlier<'a> {
    rewind: Rewind<'a>,
    marked_line: &'a mut u64,
    /// The width that they are to be wrapped at.
    cols: usize,
    work: usize,
}

impl Earlier<'_> {
    fn take_wrapped_rows(&mut self) -> VecDeque<Row> {
        let mut rows = VecDeque::new();
        while rows.len() < MAX_ROWS
            && self.rewind.ends_wrapped()
            && let Some(row) = self.take_row()
        {
            rows.push_front(row);
        }
        rows
    }

    fn take_row(&mut self) -> Option<Row> {
        if self.work >= 2 * TURN_WORK {
            return None;
        }
        let mut row = self.rewind.pop()?;
        let decoded = if row.is_ascii() { 0 } else { row.text.len() * PARSED_BYTE };
        self.work += 4 * (row.weight() + rows_made(&row, self.cols) * ROW) + decoded;
        if self.rewind.line() < *self.marked_line {
            row.mark_old();
            *self.marked_line = self.rewind.line();
        }
        Some(row)
    }
}

fn confine(cursor: &mut Cursor, cols: usize, rows: usize) {
    cursor.row = cursor.row.min(rows - 1);
    cursor.col = cursor.col.min(cols - 1);
    cursor.pending_wrap = false;
}

fn crop(screen: &mut Screen, cursor: &mut Cursor, cols: usize, rows: usize) {
    let above = (cursor.row + 1).saturating_sub(rows);
    screen.rows.drain(..above);
    screen.rows.resize_with(rows, Row::default);
    for row in &mut screen.rows {
        row.truncate(cols);
        row.wrapped = false;
    }
    cursor.row -= above;
    confine(cursor, cols, rows);
}

/// Rows of a new width, as they are made.
#[derive(Default)]
struct Wrapped {
    rows: VecDeque<Row>,
    row: Row,
    /// Whether `row` has text that was written since the mark.
    fresh: bool,
    /// The cursor's distance from the start of `row`, once its old row has been reached.
    offset: Option<usize>,
    /// The cursor's new row and column, and whether that is the end of the text.
    found: Option<(usize, usize, bool)>,
}

impl Wrapped {
    /// Adds the columns of `source` up to `end`.
    fn add(&mut self, source: &Row, end: usize, cols: usize) {
        let mut col = 0;
        if self.row.cols == 0 && end <= cols {
            self.row.copy_seams(source);
        }
        while col < end {
            let (byte, next) = source.seek(end.min(col + cols - self.row.cols));
            if next == col {
                self.end_row(source.style_at(byte).bg, true);
            } else {
                self.row.inherit(source, col..next);
                self.row.extend(source, col..next);
                self.fresh |= !source.fresh().is_empty();
                col = next;
            }
        }
        self.row.inherit(source, end..usize::MAX);
    }

    fn end_row(&mut self, fill: Colour, wrapped: bool) {
        let mut row = std::mem::take(&mut self.row);
        match self.offset.take() {
            Some(col) if wrapped && col >= row.cols => self.offset = Some(col - row.cols),
            Some(col) => self.found = Some((self.rows.len(), col, col == row.cols)),
            None => {}
        }
        row.fill = fill;
        row.wrapped = wrapped;
        if !std::mem::take(&mut self.fresh) {
            row.mark_old();
        }
        self.rows.push_back(row);
    }
}

/// Wraps whole lines at a new width. The cursor stays with the character that it was on, and comes
/// with the screen's height: what lies further below it than that is left out.
fn rewrap(old: VecDeque<Row>, cols: usize, cursor: Option<(&mut Cursor, usize)>) -> VecDeque<Row> {
    let (mut new, count) = (Wrapped::default(), old.len());
    for (index, mut source) in old.into_iter().enumerate() {
        if !source.is_ascii() && new.row.cols + source.cols > cols {
            source.index(source.cols);
        }
        let mut end = source.cols - (source.text.len() - source.marked_len(source.visible_len()));
        if let Some((cursor, height)) = &cursor {
            if new.found.is_some_and(|(row, ..)| new.rows.len() >= row + height) {
                break;
            }
            if cursor.row == index {
                let col = cursor.end_col();
                new.offset = Some(new.row.cols + col);
                // The blanks before the cursor are text, as after a prompt.
                end = end.max(source.seek(col).1);
            }
        }
        new.add(&source, end, cols);
        if !source.wrapped || index + 1 == count {
            new.end_row(source.fill, false);
        }
    }
    if let (Some((cursor, _)), Some((row, col, ends_text))) = (cursor, new.found) {
        cursor.row = row;
        cursor.col = col.min(cols - 1);
        cursor.pending_wrap = col == cols && ends_text;
    }
    new.rows
}
