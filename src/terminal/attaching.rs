//! Attaching marks and sizes to rows; see `attached.rs`.

use std::ops::Range;

use super::attached::{Attached, LineSize, Mark};
use super::budget::STEP;
use super::row::Row;
use super::state::State;

impl Row {
    pub fn attach(&mut self) -> &mut Attached {
        self.attached.get_or_insert_default()
    }

    pub fn marks(&self) -> &[Mark] {
        self.attached.as_ref().map_or(&[], |attached| &attached.marks)
    }

    pub fn line_size(&self) -> LineSize {
        self.attached.as_ref().map_or(LineSize::Single, |attached| attached.size)
    }

    /// A length of its text, or more if that would leave out blanks before a mark.
    pub fn marked_len(&self, length: usize) -> usize {
        self.marks().last().map_or(length, |mark| length.max(self.seek(mark.col).0))
    }

    /// Takes what belongs to some columns of another row, whose cells are about to be appended.
    pub fn inherit(&mut self, source: &Self, cols: Range<usize>) {
        if source.line_size() != LineSize::Single {
            self.attach().size = source.line_size();
        }
        for mark in source.marks().iter().filter(|mark| cols.contains(&mark.col)) {
            let col = self.cols + mark.col - cols.start;
            self.attach().add_mark(Mark { col, text: mark.text.clone() });
        }
    }
}

impl State {
    /// Keeps an OSC with the cursor's row, if it is a mark.
    pub fn keep_mark(&mut self, body: &str) {
        let col = self.cursor.end_col();
        if let Some(mark) = Mark::new(col, body) {
            self.work += 10 * STEP;
            self.cursor_row().attach().add_mark(mark);
        }
    }

    pub fn set_line_size(&mut self, size: LineSize) {
        if self.cursor_row().line_size() != size {
            self.cursor_row().attach().size = size;
            self.touched.line_sizes = true;
        }
    }
}
