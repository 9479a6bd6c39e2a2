//! The cells that mode 2027 makes: two columns wide, whatever their code points come to.
//!
//! Only the row's `Columns` know of them, so those always cover them.

use std::ops::Range;

use super::super::glyph;
use super::super::style::Style;
use super::Row;
use crate::limits::{CLUSTER_BYTES, MAX_COLS};

impl Row {
    /// Makes one such cell of two that have been written, in a row that is `width` wide.
    pub fn put_cluster(&mut self, col: usize, text: &[u8], style: &Style, width: usize) {
        if col + 2 == self.cols {
            self.truncate(col);
            return self.append_cluster(text, style);
        }
        let mut part = Self::default();
        part.append_cluster(text, style);
        self.paste(col..col + 2, &mut part, width);
    }

    fn append_cluster(&mut self, text: &[u8], style: &Style) {
        self.index(self.cols);
        self.append(text, 2, style);
        self.columns.extend(&[text.len() as u8, 0]);
        self.has_clusters = true;
    }

    /// It may still be true after the last such cell has been overwritten.
    pub fn has_clusters(&self) -> bool {
        self.has_clusters
    }

    /// The column and the bytes of each.
    pub fn clusters(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let known = if self.has_clusters { self.columns.known() } else { 0 };
        let (lengths, mut end) = (self.columns.lengths(0..known).unwrap_or_default(), 0);
        lengths.windows(2).enumerate().filter_map(move |(col, two)| {
            let bytes = end..end + usize::from(two[0]);
            end = bytes.end;
            let is_wide = two[0] > 0 && two[1] == 0;
            (is_wide && !glyph::is_one_wide_character(&self.text[bytes.clone()]))
                .then_some((col, bytes))
        })
    }

    /// Counts its columns anew, with these bytes as such cells. Any that cannot be one are left out.
    pub fn set_clusters(&mut self, clusters: &[Range<usize>]) {
        self.columns.clear();
        let mut end = 0;
        for bytes in clusters {
            if bytes.start >= end && self.can_be_cluster(bytes) {
                self.columns.cover(&self.text[..bytes.start], usize::MAX);
                self.columns.extend(&[bytes.len() as u8, 0]);
                end = bytes.end;
            }
        }
        self.columns.cover(&self.text, usize::MAX);
        self.cols = self.columns.known();
        self.has_clusters = end > 0;
        self.truncate(MAX_COLS);
    }

    fn can_be_cluster(&self, bytes: &Range<usize>) -> bool {
        let starts_cell = |at: usize| {
            let first = self.text.get(at..).and_then(glyph::decode);
            at == self.text.len() || first.is_some_and(|(c, _)| glyph::width(c) > Some(0))
        };
        (3..=CLUSTER_BYTES).contains(&bytes.len())
            && starts_cell(bytes.start)
            && starts_cell(bytes.end)
            && self.run_at(bytes.start) == self.run_at(bytes.end - 1)
    }
}
