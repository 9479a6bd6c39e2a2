//! Scrolling, erasing, inserting and deleting. New blanks take the pen's background.

use std::ops::Range;

use super::budget::MOVED_ROW;
use super::row::Row;
use super::state::State;
use super::style::Colour;

/// Rows and columns.
pub type Area = (Range<usize>, Range<usize>);

impl State {
    /// Scrolls the region from row `top` down. Rows that leave the top of the primary screen enter
    /// history. No cell moves and nothing is allocated.
    pub fn scroll_up(&mut self, top: usize, count: usize) {
        let (end, bg) = (self.region_rows.end, self.cursor.pen.bg);
        let count = count.min(end - top);
        if self.has_side_margins() {
            return self.shift_rows(top + count..end, top, end - count..end);
        }
        if top == 0 && self.alternate.is_none() {
            self.note_history();
        }
        self.scroll_images(true, top, count);
        let rows = &mut self.screen.rows;
        // A line feed at the foot of the screen, which is nearly all scrolling.
        if (top, end, count, self.alternate) == (0, self.rows, 1, None)
            && let Some(mut row) = rows.pop_front()
        {
            self.work += self.history.push(&row);
            row.clear(bg);
            return rows.push_back(row);
        }
        for row in rows.range_mut(top..top + count) {
            self.work += row.weight();
            if top == 0 && self.alternate.is_none() {
                self.work += self.history.push(row);
            }
            row.clear(bg);
        }
        if top == 0 && end == self.rows {
            return rows.rotate_left(count);
        }
        if count == 1 {
            self.move_row(top, end - 1);
        } else {
            rows.make_contiguous()[top..end].rotate_left(count);
            self.work += self.rows * MOVED_ROW;
        }
        self.end_line_above(top);
    }

    pub fn scroll_down(&mut self, top: usize, count: usize) {
        let (end, bg) = (self.region_rows.end, self.cursor.pen.bg);
        let count = count.min(end - top);
        if self.has_side_margins() {
            return self.shift_rows(top..end - count, top + count, top..top + count);
        }
        self.scroll_images(false, top, count);
        for row in self.screen.rows.range_mut(end - count..end) {
            self.work += row.weight();
            row.clear(bg);
        }
        if count == 1 {
            self.move_row(end - 1, top);
        } else {
            self.screen.rows.make_contiguous()[top..end].rotate_right(count);
            self.work += self.rows * MOVED_ROW;
        }
        self.end_line_above(top);
        self.end_line_above(end);
    }

    /// Only the rows between each place and the nearer end of the screen are shifted, which for
    /// most regions is a status line.
    fn move_row(&mut self, from: usize, to: usize) {
        if let Some(row) = self.screen.rows.remove(from) {
            self.screen.rows.insert(to, row);
        }
        self.work += (from.min(self.rows - from) + to.min(self.rows - to)) * MOVED_ROW;
    }

    /// The row above no longer goes on in this one.
    fn end_line_above(&mut self, row: usize) {
        if let Some(above) = row.checked_sub(1) {
            self.screen.rows[above].wrapped = false;
        }
    }

    /// Scrolling between side margins, where cells do have to move.
    #[cold]
    fn shift_rows(&mut self, from: Range<usize>, to: usize, vacated: Range<usize>) {
        self.copy((from, self.region_cols.clone()), to, self.region_cols.start);
        self.erase((vacated, self.region_cols.clone()));
    }

    /// Copies an area to where its corner is at `row` and `col`. It must fit there.
    pub fn copy(&mut self, (rows, cols): Area, row: usize, col: usize) {
        let target_cols = col..col + cols.len();
        self.cover_images(row..row + rows.len(), target_cols.clone());
        let mut part = std::mem::take(&mut self.copied);
        for step in 0..rows.len() {
            // No row is overwritten before it has been copied.
            let offset = if row > rows.start { rows.len() - 1 - step } else { step };
            let source = &mut self.screen.rows[rows.start + offset];
            if !source.is_ascii() {
                self.work += source.index(cols.end);
            }
            source.slice(cols.clone(), &mut part);
            let target = &mut self.screen.rows[row + offset];
            self.work += target.edit_work(&target_cols) + 2 * part.weight();
            target.paste(target_cols.clone(), &mut part, self.cols);
        }
        part.clear(Colour::DEFAULT);
        self.copied = part;
    }

    pub fn erase(&mut self, (rows, cols): Area) {
        self.cover_images(rows.clone(), cols.clone());
        for row in self.screen.rows.range_mut(rows) {
            self.work += row.edit_work(&cols);
            row.erase(cols.clone(), self.cursor.pen.bg, self.cols);
        }
    }

    /// Fills an area with a character that is one column wide.
    pub fn fill(&mut self, (rows, cols): Area, c: char) {
        self.cover_images(rows.clone(), cols.clone());
        let mut part = Row::default();
        let text = c.encode_utf8(&mut [0; 4]).repeat(cols.len());
        part.append(text.as_bytes(), cols.len(), &self.cursor.pen);
        for row in self.screen.rows.range_mut(rows) {
            self.work += row.edit_work(&cols) + part.weight();
            row.paste(cols.clone(), &mut part, self.cols);
        }
    }

    pub fn erase_in_line(&mut self, part: usize, is_selective: bool) {
        let (row, col) = (self.cursor.row, self.cursor.col);
        let cols = match part {
            // xterm erases the last character here, and so cuts the lines of `grep --color`.
            0 if self.cursor.pending_wrap => return,
            0 => col..self.cols,
            1 => 0..col + 1,
            2 => 0..self.cols,
            _ => return,
        };
        self.cursor.pending_wrap = false;
        self.note_erase(cols.clone());
        self.erase_sparing(self.spares(is_selective), (row..row + 1, cols));
    }

    pub fn erase_in_display(&mut self, part: usize, is_selective: bool) {
        let row = self.cursor.row;
        let rows = match part {
            0 => row + 1..self.rows,
            1 => 0..row,
            2 => 0..self.rows,
            3 if self.alternate.is_none() => return self.history.clear(),
            _ => return,
        };
        if is_selective || self.guards_areas {
            return self.erase_in_place(part, is_selective, rows);
        }
        self.spill_erase(part);
        if part == 2 {
            self.clear_images();
        }
        // As in most terminals, clearing the screen loses nothing.
        if part == 2 && self.alternate.is_none() {
            let used = self.screen.used_rows();
            self.end_line_above(used);
            if used > 0 {
                self.note_history();
            }
            self.repaints.note_cleared(used);
            for row in self.screen.rows.range(..used) {
                self.work += self.history.push(row);
            }
        }
        self.cursor.pending_wrap = false;
        self.erase_in_line(part, false);
        self.erase_rows(rows);
    }

    /// The same where some of the screen may stay, so that none of it enters history.
    fn erase_in_place(&mut self, part: usize, is_selective: bool, rows: Range<usize>) {
        self.spill(|spill| spill.status = true);
        self.cursor.pending_wrap = false;
        self.erase_in_line(part, is_selective);
        self.erase_sparing(self.spares(is_selective), (rows, 0..self.cols));
    }

    /// With what is attached to them. Erasing within a line keeps that: a shell marks its prompt
    /// first, and then makes room for it.
    pub fn erase_rows(&mut self, rows: Range<usize>) {
        self.erase((rows.clone(), 0..self.cols));
        for row in self.screen.rows.range_mut(rows) {
            row.attached = None;
        }
    }

    fn spill_erase(&mut self, part: usize) {
        let is_at_home = (self.cursor.row, self.cursor.col) == (0, 0);
        let clears: Option<&[u8]> = match part {
            _ if self.alternate.is_some() => None,
            0 if is_at_home => Some(b"\x1b[J"),
            2 => Some(b"\x1b[2J"),
            _ => None,
        };
        self.spill(|spill| {
            spill.status |= part != 1;
            spill.clears = clears;
        });
    }

    pub fn erase_cells(&mut self, count: usize) {
        let (row, col) = (self.cursor.row, self.cursor.col);
        self.cursor.pending_wrap = false;
        let cols = col..(col + count).min(self.cols);
        self.note_erase(cols.clone());
        self.erase_sparing(self.spares(false), (row..row + 1, cols));
    }

    fn note_erase(&mut self, cols: Range<usize>) {
        if cols.start < self.cursor_row().cols {
            self.note_edit(cols);
        }
    }

    pub fn insert_cells(&mut self, count: usize) {
        self.insert_cols(self.cursor.row..self.cursor.row + 1, self.cursor.col, count);
    }

    pub fn delete_cells(&mut self, count: usize) {
        self.delete_cols(self.cursor.row..self.cursor.row + 1, self.cursor.col, count);
    }

    pub fn insert_cols(&mut self, rows: Range<usize>, col: usize, count: usize) {
        self.cursor.pending_wrap = false;
        if self.region_cols.contains(&col) {
            let end = self.region_cols.end;
            let count = count.min(end - col);
            self.copy((rows.clone(), col..end - count), rows.start, col + count);
            self.erase((rows, col..col + count));
        }
    }

    pub fn delete_cols(&mut self, rows: Range<usize>, col: usize, count: usize) {
        self.cursor.pending_wrap = false;
        if self.region_cols.contains(&col) {
            let end = self.region_cols.end;
            let count = count.min(end - col);
            self.copy((rows.clone(), col + count..end), rows.start, col);
            self.erase((rows, end - count..end));
        }
    }

    pub fn cursor_is_in_region(&self) -> bool {
        self.region_rows.contains(&self.cursor.row) && self.region_cols.contains(&self.cursor.col)
    }
}
