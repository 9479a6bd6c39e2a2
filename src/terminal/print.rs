//! Writing characters at the cursor.

use super::budget::PARSED_BYTE;
use super::glyph;
use super::state::State;

impl State {
    /// Writes as much plain text as fits in the row, in one copy. Returns the bytes taken, which is
    /// 0 when the next character needs `print`.
    pub fn print_run(&mut self, bytes: &[u8]) -> usize {
        if self.cursor.pending_wrap || self.insert_mode || !self.cursor.charsets.is_plain() {
            return 0;
        }
        let edge = self.right_edge();
        let (length, cols) = glyph::spacing_run(bytes, edge - self.cursor.col);
        if length > 0 {
            self.put(&bytes[..length], cols, edge);
        }
        length
    }

    fn put(&mut self, text: &[u8], cols: usize, edge: usize) {
        let row = &mut self.screen.rows[self.cursor.row];
        if self.cursor.col != row.cols {
            self.work += row.weight();
        }
        row.write(self.cursor.col, text, cols, &self.cursor.pen);
        self.cursor.col += cols;
        if self.cursor.col == edge {
            self.cursor.col = edge - 1;
            self.cursor.pending_wrap = true;
            row.wrapped = false;
        }
    }

    pub fn print(&mut self, c: char) {
        let Some(cols) = glyph::width(c) else { return };
        if cols == 0 {
            let col = self.col_before_cursor().unwrap_or(0);
            self.work += self.cursor_row().weight();
            return self.cursor_row().combine(col, c);
        }
        let c = self.cursor.charsets.translate(c);
        if self.cursor.pending_wrap && self.autowrap {
            self.wrap();
        }
        if self.cursor.col + cols > self.right_edge() {
            if !self.autowrap {
                self.cursor.pending_wrap = true;
                self.cursor_row().wrapped = false;
                return;
            }
            let (col, bg, width) = (self.cursor.col, self.cursor.pen.bg, self.cols);
            self.cursor_row().erase(col..col + 1, bg, width);
            self.wrap();
        }
        self.cursor.pending_wrap = false;
        if self.insert_mode {
            self.insert_cells(cols);
        }
        self.put(c.encode_utf8(&mut [0; 4]).as_bytes(), cols, self.right_edge());
    }

    pub fn col_before_cursor(&self) -> Option<usize> {
        self.cursor.col.checked_sub(usize::from(!self.cursor.pending_wrap))
    }

    fn wrap(&mut self) {
        let stuck = self.cursor.row + 1 == self.rows && self.region_rows.end < self.rows;
        if !self.has_side_margins() && !stuck {
            let filled = self.cursor.col + usize::from(self.cursor.pending_wrap);
            self.cursor_row().pad_to(filled);
            self.cursor_row().wrapped = true;
        }
        self.cursor.col = self.region_cols.start;
        self.index();
    }

    /// REP, of the character before the cursor.
    pub fn repeat(&mut self, count: usize) {
        let row = &self.screen.rows[self.cursor.row];
        let Some(col) = self.col_before_cursor().filter(|&col| col < row.cols) else { return };
        let Some((c, length)) = glyph::decode(&row.text[row.cell_at(col).1]) else { return };
        // Past a screenful, whole rows of the same character change nothing that can be seen.
        let per_row = self.region_cols.len() / glyph::width(c).unwrap_or(1);
        let screenful = per_row * (self.rows + 1);
        let mut left = count.min(screenful + count.saturating_sub(screenful) % per_row);
        self.work += left * length * PARSED_BYTE;
        let batch = c.encode_utf8(&mut [0; 4]).repeat(left.min(per_row));
        while left > 0 {
            match self.print_run(&batch.as_bytes()[..left.min(per_row) * length]) {
                0 if self.cursor.pending_wrap && !self.autowrap => return self.print(c),
                0 => {
                    self.print(c);
                    left -= 1;
                }
                taken => left -= taken / length,
            }
        }
    }
}
