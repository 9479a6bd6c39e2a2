//! Writing characters at the cursor.

use super::budget::{PARSED_BYTE, STEP};
use super::glyph;
use super::state::State;

impl State {
    /// Writes as much plain text as fits in the row, in one copy. Returns the bytes taken, which is
    /// 0 when the next character needs `print`.
    pub fn print_run(&mut self, bytes: &[u8]) -> usize {
        match (self.cursor.charsets.is_plain(), self.clusters.are_counted) {
            (true, false) if self.appends_after_doubt() => self.put_run(bytes, glyph::whole_run),
            (true, false) => self.put_run(bytes, glyph::certain_run),
            (true, true) if !self.may_join(bytes) => self.put_run(bytes, glyph::unjoined_run),
            _ => 0,
        }
    }

    /// The same for text that no character set is to change, as far as `measure` says.
    fn put_run(&mut self, bytes: &[u8], measure: impl Fn(&[u8], usize) -> (usize, usize)) -> usize {
        if self.cursor.pending_wrap {
            return 0;
        }
        let (col, edge) = (self.cursor.col, self.right_edge());
        // Insertion begins at the left margin.
        let is_before_margin = self.insert_mode && col < self.region_cols.start;
        let end = if is_before_margin { self.region_cols.start } else { edge };
        let (length, cols) = measure(bytes, end - col);
        if length > 0 {
            self.put(&bytes[..length], cols, edge);
        }
        length
    }

    #[inline(always)]
    fn put(&mut self, text: &[u8], cols: usize, edge: usize) {
        if self.insert_mode || self.clusters.are_seen || self.images.is_some() {
            self.make_way(cols);
        }
        let row = &mut self.screen.rows[self.cursor.row];
        if self.cursor.col != row.cols {
            self.work += row.edit_work(&(self.cursor.col..self.cursor.col + cols));
        }
        row.write(self.cursor.col, text, cols, &self.cursor.pen);
        self.cursor.col += cols;
        if self.cursor.col == edge {
            self.cursor.col = edge - 1;
            self.cursor.pending_wrap = true;
            row.wrapped = false;
        }
    }

    /// What few screens need before some columns are written at the cursor.
    #[cold]
    fn make_way(&mut self, count: usize) {
        if self.insert_mode {
            self.insert_cells(count);
        }
        let (row, cols) = (self.cursor.row, self.cursor.col..self.cursor.col + count);
        self.note_edit(cols.clone());
        self.clusters.cursor_follows = true;
        self.cover_images(row..row + 1, cols);
    }

    pub fn print(&mut self, c: char) {
        let Some(cols) = glyph::width(c) else { return };
        if self.clusters.are_counted && !c.is_ascii() && self.join_cluster(c, cols > 0) {
            return;
        }
        if cols == 0 {
            self.put_mark(c);
        } else {
            let c = self.cursor.charsets.translate(c);
            self.put_character(c, cols);
        }
        if glyph::makes_width_doubtful(c) {
            self.note_doubt();
        }
    }

    /// kitty's OSC 66, whose text is kept at the usual size in the columns that it takes there.
    /// Programs find out by a blank whether a terminal has sizes, so that is not written.
    pub fn print_sized(&mut self, body: &str) {
        let Some((keys, text)) = body.split_once(';').filter(|(_, it)| !it.trim().is_empty())
        else {
            return;
        };
        let value = |key| keys.split(':').find_map(|pair| pair.strip_prefix(key)?.parse().ok());
        let own = glyph::fit(text.as_bytes(), usize::MAX).1;
        let width = value("w=").filter(|width| (1..=7).contains(width)).unwrap_or(own);
        let cols = value("s=").unwrap_or(1).clamp(1, 7) * width;
        // Text that is wider than the screen is dropped there too.
        if cols.max(own) > self.cols {
            return;
        }
        for c in text.chars() {
            self.work += STEP;
            self.print(c);
        }
        if cols > own {
            self.right(cols - own);
        }
    }

    fn put_mark(&mut self, mark: char) {
        let col = self.col_before_cursor().unwrap_or(0);
        let row = &mut self.screen.rows[self.cursor.row];
        if col + 1 != row.cols {
            self.work += row.edit_work(&(col..col + 1));
        }
        self.work += STEP + row.combine(col, mark);
    }

    pub fn put_character(&mut self, c: char, cols: usize) {
        if self.cursor.pending_wrap && self.autowrap {
            self.wrap();
        }
        if self.cursor.col + cols > self.right_edge() {
            if !self.autowrap {
                self.cursor.pending_wrap = true;
                self.cursor_row().wrapped = false;
                return;
            }
            let (row, col) = (self.cursor.row, self.cursor.col);
            self.cursor.pending_wrap = false;
            self.erase((row..row + 1, col..col + 1));
            self.wrap();
        }
        self.cursor.pending_wrap = false;
        self.put(c.encode_utf8(&mut [0; 4]).as_bytes(), cols, self.right_edge());
    }

    pub fn col_before_cursor(&self) -> Option<usize> {
        self.cursor.col.checked_sub(usize::from(!self.cursor.pending_wrap))
    }

    fn wrap(&mut self) {
        let stuck = self.cursor.row + 1 == self.rows && self.region_rows.end < self.rows;
        if stuck {
            self.spill(|spill| spill.astray = true);
        } else if !self.has_side_margins() {
            let filled = self.cursor.end_col();
            self.cursor_row().pad_to(filled);
            self.cursor_row().wrapped = true;
        }
        self.cursor.col = self.region_cols.start;
        self.index();
        self.clusters.cursor_follows = true;
    }

    /// REP, of the character before the cursor. It is written a row at a time.
    pub fn repeat(&mut self, count: usize) {
        let Some(col) = self.col_before_cursor() else { return };
        let row = &mut self.screen.rows[self.cursor.row];
        self.work += row.index(col);
        // A cell after the text is a blank like any other, since a repaint may write it out.
        let c = glyph::decode(&row.text[row.seek(col).0..]).map_or(' ', |(c, _)| c);
        let cols = glyph::width(c).unwrap_or(1);
        // Past a screenful, whole rows of the same character change nothing that can be seen.
        let per_row = self.region_cols.len() / cols;
        let screenful = per_row * (self.rows + 1);
        let mut left = count.min(screenful + count.saturating_sub(screenful) % per_row) - 1;
        // A single shift is for the first alone.
        self.print(c);
        let c = self.cursor.charsets.translate(c);
        let length = c.len_utf8();
        let batch = c.encode_utf8(&mut [0; 4]).repeat(left.min(per_row));
        while left > 0 {
            let taken =
                self.put_run(&batch.as_bytes()[..left.min(per_row) * length], glyph::whole_run);
            self.work += STEP + taken * PARSED_BYTE;
            if taken > 0 {
                left -= taken / length;
            } else if self.autowrap {
                self.scroll_ahead(left.div_ceil(per_row), cols);
                self.put_character(c, cols);
                left -= 1;
            } else {
                let was_at_edge = self.cursor.pending_wrap;
                self.put_character(c, cols);
                left = if was_at_edge { 0 } else { left - 1 };
            }
        }
    }

    /// If a character of `cols` columns would scroll between side margins, which moves every cell,
    /// scrolls once for as many as it can of the rows that are to come.
    fn scroll_ahead(&mut self, rows: usize, cols: usize) {
        let wraps = self.cursor.pending_wrap || self.cursor.col + cols > self.right_edge();
        let is_at_foot = self.cursor.row + 1 == self.region_rows.end && self.cursor_is_in_region();
        let count = rows.min(self.region_rows.len() - 1);
        if self.has_side_margins() && wraps && is_at_foot && count > 1 {
            self.scroll_up(self.region_rows.start, count);
            self.cursor.row -= count;
        }
    }
}
