//! One row of the screen: UTF-8 text and runs of style, with no array of cells.
//!
//! Most output is appended, so writing a row and packing it into history are both a copy. A wide
//! character cannot be halved, and a combining mark simply follows its base. Invariants: the text
//! is valid and starts with a spacing character; the runs cover it, and neighbours differ.

mod clusters;
mod styles;

use std::cell::Cell;
use std::num::NonZeroU64;
use std::ops::Range;

use super::attached::Attached;
use super::budget::{DECODED_COLUMN, ROW, RUN};
use super::columns::Columns;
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
    /// One more than the revision at which a search first saw this text. Any change clears it.
    unchanged_since: Cell<Option<NonZeroU64>>,
    pub attached: Option<Box<Attached>>,
    has_clusters: bool,
    columns: Columns,
}

/// Cells that are to replace others.
struct Cells<'a> {
    text: &'a [u8],
    runs: &'a [Run],
    /// As in `Columns`. Only text with the clusters of mode 2027 needs them.
    lengths: Option<&'a [u8]>,
}

impl Row {
    /// Keeps the allocations, so that scrolling makes none.
    pub fn clear(&mut self, fill: Colour) {
        self.unchanged_since.set(None);
        self.text.clear();
        self.runs.clear();
        self.cols = 0;
        self.fill = fill;
        self.wrapped = false;
        self.old_head = 0;
        self.old_tail = 0;
        self.attached = None;
        self.has_clusters = false;
        self.columns.clear();
    }

    /// The revision at which a search first saw this text.
    pub fn unchanged_since(&self) -> Option<u64> {
        self.unchanged_since.get().map(|next| next.get() - 1)
    }

    pub fn set_unchanged_since(&self, revision: u64) {
        self.unchanged_since.set(NonZeroU64::new(revision.wrapping_add(1)));
    }

    pub fn shrink(&mut self) {
        self.text.shrink_to_fit();
        self.runs.shrink_to_fit();
        self.columns.shrink();
    }

    /// Only ASCII has as many bytes as columns.
    pub fn is_ascii(&self) -> bool {
        self.text.len() == self.cols
    }

    /// The work of moving, copying or packing it.
    pub fn weight(&self) -> usize {
        ROW + self.text.len() / 4 + self.runs.len() * RUN
    }

    /// The most work that an edit of some columns can take, with that of finding them.
    pub fn edit_work(&self, cols: &Range<usize>) -> usize {
        let padding = cols.start.saturating_sub(self.cols);
        let far = if cols.end < self.cols { cols.end } else { cols.start.min(self.cols) };
        let decoded = if self.is_ascii() { 0 } else { far.saturating_sub(self.columns.known()) };
        self.weight() + (padding + cols.len()) / 8 + decoded * DECODED_COLUMN
    }

    pub fn is_blank(&self) -> bool {
        self.fill == Colour::DEFAULT && self.visible_len() == 0
    }

    /// It is as a new row is.
    pub fn is_unwritten(&self) -> bool {
        let is_bare = self.attached.as_deref().is_none_or(Attached::is_empty);
        self.is_blank() && !self.wrapped && is_bare
    }

    /// The length of the text without the blanks at its end that look like no text at all.
    pub fn visible_len(&self) -> usize {
        let mut end = self.text.len();
        if self.text.last() == Some(&b' ')
            && !self.wrapped
            && let [before @ .., last] = self.runs.as_slice()
            && last.style == Style::blank(self.fill)
        {
            let text = &self.text[before.last().map_or(0, |run| run.end)..];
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

    /// Makes its first `cols` columns quick to find. Returns the work that this took.
    pub fn index(&mut self, cols: usize) -> usize {
        let known = self.columns.known();
        if known >= cols.min(self.cols) {
            return 0;
        }
        if self.is_ascii() {
            self.columns.cover_ascii(cols.min(self.cols));
            return 0;
        }
        self.columns.cover(&self.text, cols);
        (self.columns.known() - known) * DECODED_COLUMN
    }

    /// Replaces the cells from `col` with whole cells that take `cols` columns.
    pub fn write(&mut self, col: usize, text: &[u8], cols: usize, style: &Style) {
        if col == self.cols {
            self.append(text, cols, style);
        } else {
            self.overwrite(col, text, cols, style);
        }
    }

    fn append_text(&mut self, text: &[u8], cols: usize) {
        self.unchanged_since.set(None);
        self.text.extend_from_slice(text);
        self.cols += cols;
        self.old_tail = 0;
    }

    pub fn append(&mut self, text: &[u8], cols: usize, style: &Style) {
        self.append_text(text, cols);
        let end = self.text.len();
        match self.runs.last_mut() {
            Some(run) if run.style == *style => run.end = end,
            _ => self.runs.push(Run { end, style: style.clone() }),
        }
    }

    /// Gives a style to the text between its last run and the byte `end`.
    pub fn style_up_to(&mut self, end: usize, style: Style) {
        match self.runs.last_mut() {
            Some(run) if run.style == style => run.end = end,
            _ => self.runs.push(Run { end, style }),
        }
    }

    /// Appends whole cells of another row.
    pub fn extend(&mut self, source: &Self, cols: Range<usize>) {
        let bytes = source.seek(cols.start).0..source.seek(cols.end).0;
        let known = if source.has_clusters { source.columns.known() } else { cols.end };
        self.has_clusters |= source.has_clusters;
        if let Some(lengths) = source.columns.lengths(cols.start..cols.end.min(known))
            && bytes.len() > cols.len()
        {
            self.index(self.cols);
            self.columns.extend(lengths);
        }
        let offset = self.text.len();
        let runs = &source.runs[source.run_at(bytes.start)..=source.run_at(bytes.end - 1)];
        if self.runs.last().is_some_and(|last| last.style == runs[0].style) {
            self.runs.pop();
        }
        self.runs.extend(runs.iter().map(|run| Run {
            end: offset + run.end.min(bytes.end) - bytes.start,
            style: run.style.clone(),
        }));
        self.append_text(&source.text[bytes], cols.len());
    }

    fn overwrite(&mut self, col: usize, text: &[u8], cols: usize, style: &Style) {
        if col + cols >= self.cols {
            self.pad_to(col);
            self.truncate(col);
            return self.append(text, cols, style);
        }
        let runs = &[Run { end: text.len(), style: style.clone() }];
        self.replace(col..col + cols, Cells { text, runs, lengths: None });
    }

    /// Adds a combining mark to the cell at `col`, unless that cell is full. Returns the work of
    /// finding it.
    pub fn combine(&mut self, col: usize, mark: char) -> usize {
        self.pad_to(col + 1);
        let length = mark.len_utf8();
        // The last cell is found from the end, so a row that is only appended to needs no index.
        if col + 1 == self.cols && self.columns.known() < self.cols {
            if glyph::last_cell_len(&self.text) + length <= CLUSTER_BYTES {
                self.append_text(mark.encode_utf8(&mut [0; 4]).as_bytes(), 0);
                if let Some(run) = self.runs.last_mut() {
                    run.end += length;
                }
            }
            return CLUSTER_BYTES;
        }
        let work = self.index(col + 1);
        let (first_col, cell) = self.cell_at(col);
        if cell.len() + length <= CLUSTER_BYTES {
            self.splice_text(cell.end..cell.end, mark.encode_utf8(&mut [0; 4]).as_bytes());
            self.columns.lengthen(first_col, length);
            for run in self.runs.iter_mut().rev().take_while(|run| run.end > cell.start) {
                run.end += length;
            }
        }
        work
    }

    /// Drops every combining mark.
    pub fn strip_marks(&mut self) {
        self.index(self.cols);
        let was_old = self.fresh().is_empty();
        let mut lengths = self.columns.lengths(0..self.cols).unwrap_or_default().to_vec();
        let (text, runs) = (&mut self.text[..], &mut self.runs[..]);
        let (mut from, mut to, mut run) = (0, 0, 0);
        for length in lengths.iter_mut().filter(|length| **length > 0) {
            let base = text[from].leading_ones().max(1) as usize;
            // For so few bytes, this is several times quicker than `copy_within`.
            for offset in 0..base {
                text[to + offset] = text[from + offset];
            }
            from += usize::from(std::mem::replace(length, base as u8));
            to += base;
            if runs[run].end == from {
                runs[run].end = to;
                run += 1;
            }
        }
        self.splice_text(to..from, &[]);
        self.columns.clear();
        if self.has_clusters {
            self.set_clusters(&[]);
        } else {
            self.columns.extend(&lengths);
        }
        self.old_head = if was_old { to as u32 } else { 0 };
        self.old_tail = self.old_head;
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
        self.unchanged_since.set(None);
        self.text.truncate(end);
        self.cols = cols;
        self.columns.truncate(cols, end);
    }

    /// Makes `part` a copy of some columns. Half of a wide character becomes a blank.
    pub fn slice(&self, cols: Range<usize>, part: &mut Self) {
        part.clear(self.fill);
        let (mut start, end) = (cols.start, cols.end.min(self.cols));
        if start >= end {
            return;
        }
        let (byte, first_col) = self.seek(start);
        if first_col < start {
            part.append(b" ", 1, self.style_at(byte));
            start += 1;
        }
        let (byte, whole_end) = self.seek(end);
        if start < whole_end {
            part.extend(self, start..whole_end);
        }
        if whole_end < end {
            part.append(b" ", 1, self.style_at(byte));
        }
    }

    /// Puts a slice into some columns of a row that is `width` wide.
    pub fn paste(&mut self, cols: Range<usize>, part: &mut Self, width: usize) {
        let text_cols = cols.start..cols.start + part.cols;
        if !part.is_ascii() {
            part.index(part.cols);
        }
        if part.cols > 0 && text_cols.end >= self.cols {
            self.pad_to(cols.start);
            self.truncate(cols.start);
            self.extend(part, 0..part.cols);
        } else if part.cols > 0 {
            let lengths = part.columns.lengths(0..part.cols);
            self.has_clusters |= part.has_clusters;
            self.replace(text_cols.clone(), Cells { text: &part.text, runs: &part.runs, lengths });
        }
        self.erase(text_cols.end..cols.end, part.fill, width);
    }

    /// The first column and the bytes of the cell that covers `col`, which is within the text.
    pub fn cell_at(&self, col: usize) -> (usize, Range<usize>) {
        let (start, first_col) = self.seek(col);
        if let Some(&[length]) = self.columns.lengths(first_col..first_col + 1) {
            return (first_col, start..start + usize::from(length));
        }
        let width = glyph::decode(&self.text[start..]).and_then(|(c, _)| glyph::width(c));
        (first_col, start..start + glyph::fit(&self.text[start..], width.unwrap_or(1)).0)
    }

    /// The columns of the cell that starts at `col`.
    pub fn width_at(&self, col: usize) -> usize {
        1 + usize::from(col + 1 < self.cols && self.seek(col + 1).1 == col)
    }

    pub fn style_at(&self, byte: usize) -> &Style {
        &self.run_over(byte).style
    }

    pub fn run_over(&self, byte: usize) -> &Run {
        &self.runs[self.run_at(byte)]
    }

    fn run_at(&self, byte: usize) -> usize {
        self.runs.partition_point(|run| run.end <= byte)
    }

    /// The byte and the column at which the cell that covers `col` starts, or the text ends.
    pub fn seek(&self, col: usize) -> (usize, usize) {
        if col >= self.cols {
            (self.text.len(), self.cols)
        } else if self.is_ascii() {
            (col, col)
        } else {
            self.columns.seek(&self.text, col)
        }
    }

    /// Makes a cell start at `col`, blanking a wide character that is in the way. Returns its byte.
    fn split_at(&mut self, col: usize) -> usize {
        if self.is_ascii() {
            return col;
        }
        self.index(col);
        let (start, first_col) = self.seek(col);
        if first_col == col {
            return start;
        }
        let runs = &[Run { end: 2, style: self.style_at(start).clone() }];
        self.replace(first_col..col + 1, Cells { text: b"  ", runs, lengths: None });
        start + 1
    }

    /// Replaces some columns of the text by as many.
    fn replace(&mut self, cols: Range<usize>, new: Cells) {
        let old = self.split_at(cols.start)..self.split_at(cols.end);
        if !self.is_ascii() || new.text.len() > cols.len() {
            self.index(cols.end);
            self.columns.replace(cols, new.text, new.lengths);
        }
        self.splice_text(old.clone(), new.text);
        self.splice_runs(old, new.runs);
    }

    fn splice_text(&mut self, old: Range<usize>, text: &[u8]) {
        let (length, end) = (self.text.len(), old.start + text.len());
        self.unchanged_since.set(None);
        self.old_head = self.old_head.min(old.start as u32);
        self.old_tail = self.old_tail.min((length - old.end) as u32);
        if end != old.end {
            let new_length = length + end - old.end;
            self.text.resize(length.max(new_length), 0);
            self.text.copy_within(old.end..length, end);
            self.text.truncate(new_length);
        }
        self.text[old.start..end].copy_from_slice(text);
    }

    /// Gives the bytes that were at `old` new runs, whose ends count from its start.
    fn splice_runs(&mut self, old: Range<usize>, mut new: &[Run]) {
        let [ref all_but_last @ .., ref last] = *new else { return };
        let mut after = self.run_at(old.end);
        let mut first = old.start.checked_sub(1).map_or(0, |byte| self.run_at(byte));
        // A run is joined to the next by leaving it out.
        if old.start > 0 && self.runs[first].style != new[0].style {
            if first == after {
                self.runs.insert(first, self.runs[first].clone());
                after += 1;
            }
            self.runs[first].end = old.start;
            first += 1;
        }
        if self.runs.get(after).is_some_and(|run| run.style == last.style) {
            new = all_but_last;
        }
        let end = old.start + last.end;
        if end != old.end {
            for run in &mut self.runs[after..] {
                run.end = run.end + end - old.end;
            }
        }
        let placed = |run: &Run| Run { end: old.start + run.end, style: run.style.clone() };
        match (&mut self.runs[first..after], new) {
            ([], []) => {}
            ([run], [only]) => *run = placed(only),
            _ => drop(self.runs.splice(first..after, new.iter().map(placed))),
        }
    }
}
