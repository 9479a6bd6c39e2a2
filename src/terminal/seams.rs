//! Where a row's text was not written in one run, after a cluster of doubtful width.
//!
//! A terminal that gives the cluster another width moves the text that follows it, but not text that
//! was placed by column. A row with no such cluster has no seams, and those that are out of date do
//! no harm to a terminal that counts as we do.

use std::ops::Range;

use super::attached::Seam;
use super::budget::{DECODED_COLUMN, STEP};
use super::glyph;
use super::row::Row;
use crate::limits::CLUSTER_BYTES;

impl Row {
    pub fn seams(&self) -> &[Seam] {
        self.attached.as_ref().map_or(&[], |attached| &attached.seams)
    }

    pub fn has_doubtful_width(&self, cols: Range<usize>) -> bool {
        let text = || &self.text[self.seek(cols.start).0..self.seek(cols.end).0];
        let is_counted = || self.clusters().any(|(col, _)| cols.contains(&col));
        !self.is_ascii() && (glyph::may_have_doubtful_width(text()) || is_counted())
    }

    /// Before some cells are written or erased, from a column that the cursor was sent to or else
    /// as part of a run. Returns the work that it took.
    pub fn note_edit(&mut self, cols: Range<usize>, is_placed: bool) -> usize {
        if self.seams().is_empty() && (!is_placed || cols.start == 0 || self.is_ascii()) {
            return 0;
        }
        let scanned = self.text.len() * if self.has_clusters() { DECODED_COLUMN } else { 1 };
        let work = STEP + self.index(cols.start) + scanned + 4 * self.seams().len();
        let mut ends_run = false;
        if let Some(attached) = &mut self.attached {
            let before = attached.seams.len();
            let starts_run = |seam: &Seam| seam.col == cols.start && seam.is_on_top;
            let is_covered = |seam: &Seam| (cols.start..=cols.end).contains(&seam.col);
            attached.seams.retain(|seam| starts_run(seam) || !is_covered(seam));
            ends_run = attached.seams.len() < before;
        }
        if is_placed && self.is_within_reach(cols.start) {
            self.start_run_at(cols.start);
            ends_run = true;
        }
        if ends_run {
            self.end_run_at(cols.end);
        }
        work
    }

    /// Whether a doubtful cluster lies across this column, or may move text to it. A run may cover
    /// all of the next.
    fn is_within_reach(&self, col: usize) -> bool {
        let mut earlier = self.seams().iter().rev().filter(|seam| seam.col < col);
        self.has_doubtful_width(earlier.nth(1).map_or(0, |seam| seam.col)..col + 2)
    }

    fn start_run_at(&mut self, col: usize) {
        if col > self.cols {
            // The blanks in between are not written at all.
            let end = self.cols;
            self.attach().add_seam(Seam { col: end, is_on_top: false, cut: "".into() });
        }
        let cut = self.cluster_from(col);
        let attached = self.attach();
        if !cut.is_empty() {
            attached.seams.retain(|seam| seam.col != col);
        }
        attached.add_seam(Seam { col, is_on_top: true, cut: cut.into() });
    }

    /// What follows this column was there before the text that ends at it.
    pub fn end_run_at(&mut self, col: usize) {
        if col < self.cols {
            self.attach().add_seam(Seam { col, is_on_top: false, cut: "".into() });
        }
    }

    /// The cells from `col` on that belong to a cluster which starts before it.
    fn cluster_from(&self, mut col: usize) -> String {
        if col == 0 || col >= self.cols || self.seek(col).1 != col {
            return String::new();
        }
        let (start, before) = (self.seek(col).0, self.cell_at(col - 1).1.start);
        let mut end = start;
        while col < self.cols && glyph::runs_on(&self.text[before..end], &self.text[end..]) {
            end = self.cell_at(col).1.end;
            col += self.width_at(col);
        }
        let cut = &self.text[start..end];
        let is_kept = cut.len() <= CLUSTER_BYTES && self.clusters().next().is_none();
        if is_kept { String::from_utf8_lossy(cut).into() } else { String::new() }
    }

    /// For a copy of the first columns of another row.
    pub fn copy_seams(&mut self, source: &Self) {
        if !source.seams().is_empty() {
            self.attach().seams = source.seams().to_vec();
        }
    }

    /// Adds seams so that no terminal draws its text past `width` columns and one more.
    pub fn contain(&mut self, width: usize) {
        let mut start = 0;
        while !self.is_ascii() && start + 1 < self.cols {
            let growth = glyph::most_growth(&self.text[self.seek(start).0..]);
            if self.cols + growth <= width + 1 {
                return;
            }
            // No text more than doubles.
            start = width.saturating_sub(growth).max((start + width).div_ceil(2));
            self.attach().add_seam(Seam { col: start, is_on_top: true, cut: "".into() });
        }
    }
}
