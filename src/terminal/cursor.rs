//! Moving the cursor, within the margins as xterm has them.

use std::ops::Range;

use super::modes::{REVERSE_WRAP, REVERSE_WRAP_ANYWHERE, TAB_WRAPS};
use super::state::State;

impl State {
    /// The rows and columns that positions count from and are confined to.
    pub fn addressable(&self) -> (Range<usize>, Range<usize>) {
        match self.cursor.origin_mode {
            true => (self.region_rows.clone(), self.region_cols.clone()),
            false => (0..self.rows, 0..self.cols),
        }
    }

    /// The position as a program would give it, counted from 0.
    pub fn position(&self) -> (usize, usize) {
        let (rows, cols) = self.addressable();
        (self.cursor.row - rows.start, self.cursor.col - cols.start)
    }

    pub fn go_to(&mut self, row: usize, col: usize) {
        let (rows, cols) = self.addressable();
        self.aim_at(rows.start + row);
        self.place((rows.start + row).min(rows.end - 1), (cols.start + col).min(cols.end - 1));
    }

    fn place(&mut self, row: usize, col: usize) {
        self.cursor.row = row;
        self.clusters.cursor_follows = false;
        self.move_along(col);
    }

    /// For a move that counts from where the cursor is.
    fn move_along(&mut self, col: usize) {
        self.cursor.col = col;
        self.cursor.pending_wrap = false;
    }

    /// A margin binds only a cursor that has not passed it.
    fn left_edge(&self) -> usize {
        if self.cursor.col >= self.region_cols.start { self.region_cols.start } else { 0 }
    }

    /// The column after the last that the cursor can reach.
    pub fn right_edge(&self) -> usize {
        if self.cursor.col < self.region_cols.end { self.region_cols.end } else { self.cols }
    }

    pub fn up(&mut self, count: usize) {
        let top =
            if self.cursor.row >= self.region_rows.start { self.region_rows.start } else { 0 };
        self.place(self.cursor.row.saturating_sub(count).max(top), self.cursor.col);
    }

    pub fn down(&mut self, count: usize) {
        let end = self.region_rows.end;
        let end = if self.cursor.row < end { end } else { self.rows };
        self.aim_at(self.cursor.row + count);
        self.place((self.cursor.row + count).min(end - 1), self.cursor.col);
    }

    pub fn right(&mut self, count: usize) {
        self.move_along((self.cursor.col + count).min(self.right_edge() - 1));
    }

    pub fn left(&mut self, count: usize) {
        let edge = self.left_edge();
        let may_wrap = self.cursor.pending_wrap || self.cursor.col < edge + count;
        if may_wrap && self.autowrap {
            let anywhere = self.modes.is_on(REVERSE_WRAP_ANYWHERE);
            if anywhere || self.modes.is_on(REVERSE_WRAP) {
                return self.wrap_back(count, anywhere);
            }
        }
        self.move_along(self.cursor.col.saturating_sub(count).max(edge));
    }

    /// Goes back within a wrapped line, or else `anywhere` round the region.
    fn wrap_back(&mut self, count: usize, anywhere: bool) {
        let (edge, mut left) = (self.left_edge(), count - usize::from(self.cursor.pending_wrap));
        let (mut row, mut col) = (self.cursor.row, self.cursor.col);
        let top = if row >= self.region_rows.start { self.region_rows.start } else { 0 };
        while col < edge + left {
            row = match (row > top, anywhere) {
                (true, _) if anywhere || self.screen.rows[row - 1].wrapped => row - 1,
                (false, true) => self.region_rows.end - 1,
                _ => break,
            };
            left -= col - edge + 1;
            col = self.region_cols.end - 1;
            self.work += 4;
        }
        self.cursor.row = row;
        self.move_along(col.saturating_sub(left).max(edge));
    }

    pub fn carriage_return(&mut self) {
        self.place(self.cursor.row, self.left_edge());
    }

    pub fn index(&mut self) {
        self.clusters.cursor_follows = false;
        self.cursor.pending_wrap = false;
        if self.cursor.row + 1 != self.region_rows.end {
            self.aim_at(self.cursor.row + 1);
            self.cursor.row = (self.cursor.row + 1).min(self.rows - 1);
        } else if self.region_cols.contains(&self.cursor.col) {
            self.scroll_up(self.region_rows.start, 1);
        }
    }

    pub fn reverse_index(&mut self) {
        self.clusters.cursor_follows = false;
        self.cursor.pending_wrap = false;
        if self.cursor.row != self.region_rows.start {
            self.cursor.row = self.cursor.row.saturating_sub(1);
        } else if self.region_cols.contains(&self.cursor.col) {
            self.scroll_down(self.region_rows.start, 1);
        }
    }

    pub fn is_tab_stop(&self, col: usize) -> bool {
        let stop = self.tabs.as_ref().and_then(|tabs| tabs.get(col).copied());
        stop.unwrap_or(col.is_multiple_of(8))
    }

    pub fn tab(&mut self) {
        if self.cursor.pending_wrap && self.autowrap && self.modes.is_on(TAB_WRAPS) {
            self.index();
            self.carriage_return();
        }
        self.tab_forward(1);
    }

    pub fn tab_forward(&mut self, count: usize) {
        let last = self.right_edge() - 1;
        let stop = (self.cursor.col + 1..last).filter(|&col| self.is_tab_stop(col)).nth(count - 1);
        self.work += 2 * stop.unwrap_or(last).saturating_sub(self.cursor.col);
        self.cursor.col = stop.unwrap_or(last);
        self.clusters.cursor_follows = false;
    }

    pub fn tab_back(&mut self, count: usize) {
        let first = self.addressable().1.start;
        let stop =
            (first..self.cursor.col).rev().filter(|&col| self.is_tab_stop(col)).nth(count - 1);
        self.work += 2 * self.cursor.col.saturating_sub(stop.unwrap_or(first));
        self.place(self.cursor.row, stop.unwrap_or(first));
    }

    pub fn set_tab_stops(&mut self, cols: Range<usize>, on: bool) {
        let mut tabs: Vec<bool> = (0..self.cols).map(|col| self.is_tab_stop(col)).collect();
        tabs[cols].fill(on);
        self.tabs = Some(tabs);
        self.touched.tabs = true;
        self.work += 2 * self.cols;
    }

    pub fn save_cursor(&mut self) {
        self.screen.saved.clone_from(&self.cursor);
        self.clusters.saved_cursor_follows = self.clusters.cursor_follows;
        self.screen.saves = self.screen.saves.wrapping_add(1);
        self.screen.saved.charsets.once = 0;
        // The margin may be gone by the time that this is restored.
        self.screen.saved.pending_wrap &= self.cursor.col + 1 == self.cols;
    }

    pub fn restore_cursor(&mut self) {
        self.cursor.clone_from(&self.screen.saved);
        self.clusters.cursor_follows = self.clusters.saved_cursor_follows;
        self.spill(|spill| spill.restored = true);
        let (rows, cols) = self.addressable();
        let row = self.cursor.row.clamp(rows.start, rows.end - 1);
        let col = self.cursor.col.clamp(cols.start, cols.end - 1);
        if (row, col) != (self.cursor.row, self.cursor.col) {
            self.place(row, col);
        }
        // A row whose wrap is pending has not wrapped yet.
        if self.cursor.pending_wrap {
            self.cursor_row().wrapped = false;
        }
    }
}
