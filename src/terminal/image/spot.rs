//! Where an image is shown.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::limits::{MAX_COLS, MAX_ROWS};

/// The cells that an image takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub cols: usize,
    pub rows: usize,
}

impl Extent {
    pub fn of_pixels((width, height): (usize, usize), cell: (usize, usize)) -> Self {
        let cols = width.div_ceil(cell.0).clamp(1, MAX_COLS);
        Self { cols, rows: height.div_ceil(cell.1).clamp(1, 2 * MAX_ROWS) }
    }
}

#[derive(Clone)]
pub struct Spot {
    /// Where the part starts that has not been scrolled away, and how many rows that has.
    pub row: usize,
    pub col: usize,
    pub rows: usize,
    /// The rows of the image above that part.
    pub hidden: usize,
    pub whole: Extent,
    /// The size of a cell in pixels when it was placed.
    pub cell: (usize, usize),
    /// For rows of the image, which of their cells have been written or erased since.
    pub covered: BTreeMap<usize, Vec<bool>>,
}

pub fn overlap(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    one.start.max(other.start)..one.end.min(other.end)
}

impl Spot {
    pub fn new(row: usize, col: usize, whole: Extent, cell: (usize, usize)) -> Self {
        Self { row, col, rows: whole.rows, hidden: 0, whole, cell, covered: BTreeMap::new() }
    }

    pub fn row_range(&self) -> Range<usize> {
        self.row..self.row + self.rows
    }

    pub fn col_range(&self) -> Range<usize> {
        self.col..self.col + self.whole.cols
    }

    pub fn is_cut(&self) -> bool {
        self.rows < self.whole.rows
    }

    /// What goes above row `top` is cut off.
    pub fn move_up(&mut self, count: usize, top: usize) {
        let lost = (top + count).saturating_sub(self.row).min(self.rows);
        self.row = (self.row + lost).saturating_sub(count);
        self.rows -= lost;
        self.hidden += lost;
        if lost > 0 {
            self.vanish_if_covered();
        }
    }

    /// What reaches row `end` is cut off.
    pub fn move_down(&mut self, count: usize, end: usize) {
        self.row += count;
        self.rows = self.rows.min(end.saturating_sub(self.row));
        self.vanish_if_covered();
    }

    fn vanish_if_covered(&mut self) {
        let mut shown = self.hidden..self.hidden + self.rows;
        if shown.all(|row| self.covered.get(&row).is_some_and(|cells| !cells.contains(&false))) {
            self.rows = 0;
        }
    }

    /// Marks some cells of the screen, and has no rows left once all are. Returns the work.
    pub fn cover(&mut self, rows: &Range<usize>, cols: &Range<usize>) -> usize {
        let (rows, cols) = (overlap(rows, &self.row_range()), overlap(cols, &self.col_range()));
        if rows.is_empty() || cols.is_empty() {
            return 0;
        }
        let mut has_filled = false;
        for row in rows.clone() {
            let blank = || vec![false; self.whole.cols];
            let cells = self.covered.entry(self.hidden + row - self.row).or_insert_with(blank);
            cells[cols.start - self.col..cols.end - self.col].fill(true);
            has_filled |= !cells.contains(&false);
        }
        let looked_at = rows.len() + if has_filled { self.rows } else { 0 };
        if has_filled {
            self.vanish_if_covered();
        }
        looked_at * (40 + self.whole.cols / 8)
    }

    /// Each stretch of covered cells, as a row and columns of the screen.
    pub fn covered_runs(&self) -> Vec<(usize, Range<usize>)> {
        let mut runs = Vec::new();
        for (row, cells) in self.covered.range(self.hidden..self.hidden + self.rows) {
            let mut col = self.col;
            for run in cells.chunk_by(bool::eq) {
                if run[0] {
                    runs.push((self.row + row - self.hidden, col..col + run.len()));
                }
                col += run.len();
            }
        }
        runs
    }
}
