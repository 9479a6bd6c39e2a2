//! Painting a screen into a part of a terminal.

use std::ops::Range;

use super::budget::Budget;
use super::emulator::Terminal;
use super::encode::go_to;
use super::glyph;
use super::mirror::{Rows, first_row};
use super::paint_images::write_part;
use super::row::Row;

/// What a part of the terminal has been sent. A new one assumes nothing.
#[derive(Default)]
pub struct Pane {
    rows: Rows,
    /// It has been sent text that a terminal may draw wider than we count it.
    pub may_overflow: bool,
}

impl Pane {
    /// Writes the rows that have changed, to a terminal that does not wrap. Returns whether the budget
    /// was enough for the last of them.
    pub fn update(
        &mut self,
        terminal: &Terminal,
        cols: Range<usize>,
        rows: Range<usize>,
        budget: &mut Budget,
        out: &mut Vec<u8>,
    ) -> bool {
        let (top, mut part) = (first_row(terminal, rows.len()), Row::default());
        let write = |index, piece: &mut Vec<u8>| {
            match terminal.state.screen.rows.get(top + index) {
                Some(row) => {
                    row.slice(0..cols.len(), &mut part);
                    part.copy_seams(row);
                    part.contain(cols.len());
                }
                None => part = Row::default(),
            }
            write_part(&mut part, &cols, piece);
        };
        let send = |index, piece: &[u8]| {
            go_to(out, rows.start + index, cols.start);
            out.extend_from_slice(piece);
            self.may_overflow |= glyph::may_have_doubtful_width(piece);
        };
        self.rows.sweep(rows.len(), budget, write, send)
    }
}
