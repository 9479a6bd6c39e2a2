//! Resizing. The primary screen's lines are wrapped anew; the alternate screen is cut, since its
//! program redraws it. History stays as it is, because replay joins its rows anyway.

use std::collections::VecDeque;

use super::glyph;
use super::row::Row;
use super::state::{Cursor, Screen, State};
use crate::limits::MAX_ROWS;

impl State {
    pub fn resize(&mut self, cols: usize, rows: usize) {
        if (cols, rows) == (self.cols, self.rows) {
            return;
        }
        let mut cursor = std::mem::take(&mut self.cursor);
        if self.alternate.is_some() {
            crop(&mut self.screen, &mut cursor, cols, rows);
            // The primary screen's saved cursor is the one that the program will return to.
            let mut saved = std::mem::take(&mut self.hidden_screen.saved);
            let old = std::mem::take(&mut self.hidden_screen.rows);
            self.hidden_screen.rows = self.reflow(old, &mut saved, cols, rows);
            self.hidden_screen.saved = saved;
        } else {
            let old = std::mem::take(&mut self.screen.rows);
            self.screen.rows = self.reflow(old, &mut cursor, cols, rows);
            confine(&mut self.hidden_screen.saved, cols, rows);
        }
        confine(&mut self.screen.saved, cols, rows);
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
    ) -> VecDeque<Row> {
        let last_used = old.iter().rposition(|row| !row.is_blank()).unwrap_or(0);
        let was_full = last_used.max(cursor.row) + 1 == old.len();
        old.truncate(last_used.max(cursor.row) + 1);
        if let Some(last) = old.back_mut() {
            last.wrapped = false;
        }

        // The line at the top may have begun in history.
        let mut lines = self.take_back_wrapped_rows();
        cursor.row += lines.len();
        lines.extend(old);
        let mut new = rewrap(&lines, cols, Some(cursor));
        while was_full && new.len() < rows {
            let Some(last) = self.take_back_row() else { break };
            let mut line = self.take_back_wrapped_rows();
            line.push_back(last);
            for row in rewrap(&line, cols, None).into_iter().rev() {
                new.push_front(row);
                cursor.row += 1;
            }
        }
        let excess = new.len().saturating_sub(rows).min(cursor.row);
        for row in new.drain(..excess) {
            self.history.push(&row);
        }
        cursor.row -= excess;
        new.resize_with(rows, Row::default);
        new[rows - 1].wrapped = false;
        new.shrink_to_fit();
        new
    }

    fn take_back_wrapped_rows(&mut self) -> VecDeque<Row> {
        let mut rows = VecDeque::new();
        while rows.len() < MAX_ROWS && self.history.ends_wrapped() {
            rows.push_front(self.take_back_row().unwrap_or_default());
        }
        rows
    }

    fn take_back_row(&mut self) -> Option<Row> {
        let mut row = self.history.pop()?;
        if self.history.end() < self.marked_line {
            row.mark_old();
            self.marked_line = self.history.end();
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

/// Wraps whole lines at a new width. The cursor stays with the character that it was on.
fn rewrap(old: &VecDeque<Row>, cols: usize, mut cursor: Option<&mut Cursor>) -> VecDeque<Row> {
    let mut new = VecDeque::new();
    let (mut row, mut fresh) = (Row::default(), false);
    // The cursor's distance from the start of `row`, once its old row has been reached.
    let mut offset: Option<usize> = None;
    let mut found = None;
    let mut end_row = |row: &mut Row, fresh: bool, offset: &mut Option<usize>, wrapped: bool| {
        match *offset {
            Some(col) if wrapped && col >= row.cols => *offset = Some(col - row.cols),
            Some(col) => {
                found = Some((new.len(), col, col == row.cols));
                *offset = None;
            }
            None => {}
        }
        row.wrapped = wrapped;
        if !fresh {
            row.mark_old();
        }
        new.push_back(std::mem::take(row));
    };
    for (index, source) in old.iter().enumerate() {
        let mut left = source.visible_len();
        if let Some(cursor) = cursor.as_ref().filter(|cursor| cursor.row == index) {
            let col = cursor.col + usize::from(cursor.pending_wrap);
            offset = Some(row.cols + col);
            // The blanks before the cursor are text, as after a prompt.
            left = left.max(glyph::fit(&source.text, col).0);
        }
        for (text, style) in source.pieces() {
            let mut text = &text[..text.len().min(left)];
            left -= text.len();
            while !text.is_empty() {
                let (length, taken) = glyph::fit(text, cols - row.cols);
                if length == 0 {
                    row.fill = style.bg;
                    end_row(&mut row, std::mem::take(&mut fresh), &mut offset, true);
                } else {
                    row.append(&text[..length], taken, style);
                    fresh |= !source.fresh().is_empty();
                    text = &text[length..];
                }
            }
        }
        if !source.wrapped || index + 1 == old.len() {
            row.fill = source.fill;
            end_row(&mut row, std::mem::take(&mut fresh), &mut offset, false);
        }
    }
    if let (Some(cursor), Some((row, col, ends_text))) = (&mut cursor, found) {
        cursor.row = row;
        cursor.col = col.min(cols - 1);
        cursor.pending_wrap = col == cols && ends_text;
    }
    new
}
