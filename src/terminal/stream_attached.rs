//! Writing the few rows that have marks, seams or a size.

use std::ops::Range;

use super::attached::{LineSize, Mark};
use super::encode::csi;
use super::glyph;
use super::row::Row;
use super::stream::{Pen, Stream};
use super::style::Style;

impl Stream {
    /// `left` is the terminal's column at which rows start.
    #[cold]
    pub fn write_attached(
        &mut self,
        row: &Row,
        length: usize,
        left: usize,
        pen: &mut Pen,
        out: &mut Vec<u8>,
    ) {
        let (has_size, mut marks) = (row.line_size() != LineSize::Single, row.marks());
        let has_seams = !row.seams().is_empty() && left + row.cols <= self.width;
        if has_size || has_seams || marks.first().is_some_and(|mark| row.seek(mark.col).0 == 0) {
            self.enter(row, pen, out);
        }
        if has_size && self.col == left {
            row.line_size().write(out);
        }
        // Its columns are the terminal's only if it has a row to itself.
        if has_seams && self.col == left {
            return self.write_runs(row, pen, out);
        }
        let end = row.cols - (row.text.len() - row.marked_len(length));
        self.write_cols(row, 0..end, &mut marks, pen, out);
        self.write_fill(row, pen, out);
    }

    /// If the row's first character would make the terminal wrap, makes it wrap now.
    fn enter(&mut self, row: &Row, pen: &mut Pen, out: &mut Vec<u8>) {
        if self.would_wrap(row) {
            let mut first = Row::default();
            row.slice(0..row.width_at(0), &mut first);
            first.pad_to(1);
            self.write_text(&first, first.text.len(), pen, out);
            out.push(b'\r');
            self.col = 0;
        }
    }

    /// Takes the marks that belong among these columns. They go between the characters, since some
    /// terminals give each cell the meaning of the last mark.
    pub fn write_cols(
        &mut self,
        row: &Row,
        cols: Range<usize>,
        marks: &mut &[Mark],
        pen: &mut Pen,
        out: &mut Vec<u8>,
    ) {
        let (mut start, mut part) = (cols.start, Row::default());
        while let [mark, rest @ ..] = marks
            && let end = row.seek(mark.col).1
            && end <= cols.end
        {
            row.slice(start..end, &mut part);
            self.write_text(&part, part.text.len(), pen, out);
            mark.write(out);
            start = end;
            *marks = rest;
        }
        row.slice(start..cols.end, &mut part);
        self.write_text(&part, part.text.len(), pen, out);
    }

    /// Writes each run between two seams at its column, so that the one that was written later is on
    /// top wherever a terminal makes them overlap.
    fn write_runs(&mut self, row: &Row, pen: &mut Pen, out: &mut Vec<u8>) {
        let (left, mut marks, mut start) = (self.col, row.marks(), 0);
        // Runs that are to be written again, over the one after them.
        let mut later = Vec::new();
        let last = row.cols.min(self.width - left - 1);
        for seam in row.seams().iter().filter(|seam| seam.col <= last) {
            let end = row.seek(seam.col).1;
            self.write_cols(row, start..end, &mut marks, pen, out);
            let cut_cols = glyph::fit(seam.cut.as_bytes(), usize::MAX).1;
            let has_cut = cut_cols > 0 && self.col + cut_cols <= self.width;
            if has_cut {
                out.extend_from_slice(seam.cut.as_bytes());
            }
            if seam.is_on_top {
                self.write_again(row, &mut later, left, pen, out);
            } else if row.has_doubtful_width(start..end) {
                later.push(start..end);
            }
            self.go_to_col(left + end, out);
            if has_cut && end + cut_cols > row.cols {
                pen.style.change_to(&Style::blank(row.fill), out);
                csi(out, "", &[cut_cols], "X");
            }
            start = end;
        }
        self.write_cols(row, start..row.cols, &mut marks, pen, out);
        self.write_fill(row, pen, out);
        if row.wrapped && !later.is_empty() && left + row.cols + 1 >= self.width {
            // The next row goes on from its last cell.
            later.insert(0, row.seek(row.cols - 1).1..row.cols);
        }
        self.write_again(row, &mut later, left, pen, out);
    }

    /// From the last to the first.
    fn write_again(
        &mut self,
        row: &Row,
        runs: &mut Vec<Range<usize>>,
        left: usize,
        pen: &mut Pen,
        out: &mut Vec<u8>,
    ) {
        while let Some(cols) = runs.pop() {
            self.go_to_col(left + cols.start, out);
            self.write_cols(row, cols, &mut &[][..], pen, out);
        }
    }

    pub fn go_to_col(&mut self, col: usize, out: &mut Vec<u8>) {
        csi(out, "", &[col + 1], "G");
        self.col = col;
    }
}
