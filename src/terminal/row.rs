//! One row of the screen: UTF-8 text and runs of style, with no array of cells.
//!
//! Most output is appended, so writing a row and packing it into history are both a copy. A wide
//! character cannot be halved, and a combining mark simply follows its base. Invariants: the text
//! is valid and starts with a spacing character; the runs cover it, and neighbours differ.

use std::ops::Range;

use super::budget::ROW;
use super::glyph;
use super::style::{Colour, Style};
use crate::limits::{CLUSTER_BYTES, MAX_COLS};

static SPACES: [u8; MAX_COLS] = [b' '; MAX_COLS];

#[derive(Clone, Debug)]
pub struct Run {
    /// The byte after its last.
    pub end: usize,
    pub style: Style,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub text: Vec<u8>,
    pub runs: Vec<Run>,
    /// The columns that the text takes.
    pub cols: usize,
    /// The background of the cells after the text.
    pub fill: Colour,
    /// The line goes on in the next row.
    pub wrapped: bool,
    /// The bytes at each end that have not been written since `mark_old`.
    pub old_head: u32,
    pub old_tail: u32,
    /// A column where a cell starts, and its byte: where the next search may begin.
    hint: (u32, u32),
}

impl Row {
    /// Keeps the allocations, so that scrolling makes none.
    pub fn clear(&mut self, fill: Colour) {
        self.text.clear();
        self.runs.clear();
        self.cols = 0;
        self.fill = fill;
        self.wrapped = false;
        self.old_head = 0;
        self.old_tail = 0;
        self.hint = (0, 0);
    }

    /// Only ASCII has as many bytes as columns.
    pub fn is_ascii(&self) -> bool {
        self.text.len() == self.cols
    }

    /// The work of moving, copying or packing it.
    pub fn weight(&self) -> usize {
        ROW + self.text.len() / 4 + self.runs.len() * 8
    }

    pub fn is_blank(&self) -> bool {
        self.fill == Colour::DEFAULT && self.visible_len() == 0
    }

    /// The length of the text without the blanks at its end that look like no text at all.
    pub fn visible_len(&self) -> usize {
        let mut end = self.text.len();
        if self.text.last() == Some(&b' ')
            && !self.wrapped
            && let Some((text, style)) = self.pieces().last()
            && *style == Style::blank(self.fill)
        {
            end -= text.iter().rev().take_while(|&&byte| byte == b' ').count();
        }
        end
    }

    pub fn pieces(&self) -> impl Iterator<Item = (&[u8], &Style)> {
        let mut start = 0;
        self.runs.iter().map(move |run| {
            let text = &self.text[start..run.end];
            start = run.end;
            (text, &run.style)
        })
    }

    pub fn mark_old(&mut self) {
        self.old_head = self.text.len() as u32;
        self.old_tail = self.text.len() as u32;
    }

    /// The bytes written since `mark_old`; empty or backwards if there are none.
    pub fn fresh(&self) -> Range<usize> {
        self.old_head as usize..self.text.len().saturating_sub(self.old_tail as usize)
    }

    /// Replaces the cells from `col` with text that takes `cols` columns.
    pub fn write(&mut self, col: usize, text: &[u8], cols: usize, style: &Style) {
        if col == self.cols {
            self.append(text, cols, style);
        } else {
            self.overwrite(col, text, cols, style);
        }
    }

    pub fn append(&mut self, text: &[u8], cols: usize, style: &Style) {
        self.text.extend_from_slice(text);
        self.cols += cols;
        self.old_tail = 0;
        let end = self.text.len();
        match self.runs.last_mut() {
            Some(run) if run.style == *style => run.end = end,
            _ => self.runs.push(Run { end, style: style.clone() }),
        }
    }

    fn overwrite(&mut self, col: usize, text: &[u8], cols: usize, style: &Style) {
        if col + cols >= self.cols {
            self.pad_to(col);
            self.truncate(col);
            return self.append(text, cols, style);
        }
        let start = self.split_at(col);
        let end = self.split_at(col + cols);
        self.splice(start..end, text, style);
        self.hint = ((col + cols) as u32, (start + text.len()) as u32);
    }

    /// Adds a combining mark to the cell at `col`, unless that cell is full.
    pub fn combine(&mut self, col: usize, mark: char) {
        self.pad_to(col + 1);
        let (_, cell) = self.cell_at(col);
        if cell.len() + mark.len_utf8() <= CLUSTER_BYTES {
            let style = self.style_at(cell.start).clone();
            self.splice(cell.end..cell.end, mark.encode_utf8(&mut [0; 4]).as_bytes(), &style);
        }
    }

    /// Blanks some columns of a row that is `width` wide.
    pub fn erase(&mut self, cols: Range<usize>, bg: Colour, width: usize) {
        if cols.is_empty() {
            return;
        }
        let ends_text = cols.end >= self.cols && bg == self.fill && !self.wrapped;
        if cols.end >= width || ends_text {
            if bg != self.fill {
                self.pad_to(cols.start);
            }
            self.truncate(cols.start);
            self.fill = bg;
            self.wrapped = false;
        } else {
            self.write(cols.start, &SPACES[..cols.len()], cols.len(), &Style::blank(bg));
        }
    }

    pub fn pad_to(&mut self, cols: usize) {
        if let Some(missing @ 1..) = cols.checked_sub(self.cols) {
            let fresh_before = !self.fresh().is_empty();
            self.append(&SPACES[..missing], missing, &Style::blank(self.fill));
            if !fresh_before && self.old_head > 0 {
                self.mark_old();
            }
        }
    }

    pub fn truncate(&mut self, cols: usize) {
        if cols >= self.cols {
            return;
        }
        let end = self.split_at(cols);
        let kept = if end == 0 { 0 } else { self.run_at(end - 1) + 1 };
        self.runs.truncate(kept);
        if let Some(run) = self.runs.last_mut() {
            run.end = end;
        }
        self.old_tail = self.old_tail.saturating_sub((self.text.len() - end) as u32);
        self.old_head = self.old_head.min(end as u32);
        self.text.truncate(end);
        self.cols = cols;
        self.hint = (cols as u32, end as u32);
    }

    /// A copy of some columns. Half of a wide character becomes a blank.
    pub fn slice(&self, cols: Range<usize>) -> Self {
        let mut part = self.clone();
        part.wrapped = false;
        part.truncate(cols.end);
        let dropped = cols.start.min(part.cols);
        let start = part.split_at(dropped);
        part.splice(0..start, &[], &Style::PLAIN);
        part.cols -= dropped;
        part.hint = (0, 0);
        part
    }

    /// Puts a slice into some columns of a row that is `width` wide.
    pub fn paste(&mut self, cols: Range<usize>, part: &Self, width: usize) {
        let mut col = cols.start;
        for (text, style) in part.pieces() {
            let (_, taken) = glyph::fit(text, usize::MAX);
            self.write(col, text, taken, style);
            col += taken;
        }
        self.erase(col..cols.end, part.fill, width);
    }

    /// The first column and the bytes of the cell that covers `col`, which is within the text.
    pub fn cell_at(&self, col: usize) -> (usize, Range<usize>) {
        let (start, first_col) = self.seek(col);
        let width = glyph::decode(&self.text[start..]).and_then(|(c, _)| glyph::width(c));
        (first_col, start..start + glyph::fit(&self.text[start..], width.unwrap_or(1)).0)
    }

    pub fn style_at(&self, byte: usize) -> &Style {
        &self.runs[self.run_at(byte)].style
    }

    fn run_at(&self, byte: usize) -> usize {
        self.runs.partition_point(|run| run.end <= byte)
    }

    /// The byte and the column at which the cell that covers `col` starts.
    fn seek(&self, col: usize) -> (usize, usize) {
        if self.is_ascii() {
            return (col, col);
        }
        let (from_col, from) = if self.hint.0 as usize <= col { self.hint } else { (0, 0) };
        let (bytes, cols) = glyph::fit(&self.text[from as usize..], col - from_col as usize);
        (from as usize + bytes, from_col as usize + cols)
    }

    /// Makes a cell start at `col`, blanking a wide character that is in the way. Returns its byte.
    fn split_at(&mut self, col: usize) -> usize {
        let (start, first_col) = self.seek(col);
        if first_col == col {
            return start;
        }
        let style = self.style_at(start).clone();
        self.splice(self.cell_at(col).1, b"  ", &style);
        start + 1
    }

    /// Replaces whole cells. The caller keeps `cols` true.
    fn splice(&mut self, old: Range<usize>, text: &[u8], style: &Style) {
        let (length, end) = (self.text.len(), old.start + text.len());
        self.old_head = self.old_head.min(old.start as u32);
        self.old_tail = self.old_tail.min((length - old.end) as u32);
        if self.hint.1 as usize >= old.start {
            self.hint = (0, 0);
        }
        if end != old.end {
            let new_length = length + end - old.end;
            self.text.resize(length.max(new_length), 0);
            self.text.copy_within(old.end..length, end);
            self.text.truncate(new_length);
        }
        self.text[old.start..end].copy_from_slice(text);

        let mut first = self.run_at(old.start);
        let run_start = first.checked_sub(1).map_or(0, |before| self.runs[before].end);
        if run_start < old.start {
            self.runs.insert(first, Run { end: old.start, style: self.runs[first].style.clone() });
            first += 1;
        }
        let after = first + self.runs[first..].iter().take_while(|run| run.end <= old.end).count();
        if end != old.end {
            for run in &mut self.runs[after..] {
                run.end = run.end + end - old.end;
            }
        }
        if text.is_empty() {
            self.runs.drain(first..after);
        } else if first == after {
            self.runs.insert(first, Run { end, style: style.clone() });
        } else {
            self.runs[first] = Run { end, style: style.clone() };
            if first + 1 < after {
                self.runs.drain(first + 1..after);
            }
        }
        for later in [first + 1, first] {
            if (1..self.runs.len()).contains(&later)
                && self.runs[later - 1].style == self.runs[later].style
            {
                self.runs.remove(later - 1);
            }
        }
    }
}
