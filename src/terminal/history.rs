//! The rows that have scrolled off the top: numbered, packed, and bounded in lines and bytes.
//!
//! A record is three bytes of length, a header, the text, and then each run's length and style. A
//! plain run at the end is left out. Whole chunks are dropped, so a few rows older than `first`
//! may still be there; only readers that must miss nothing look at them.

use std::collections::VecDeque;
use std::ops::Range;

use super::budget::{Budget, ROW};
use super::row::{Row, Run};
use super::style::{Colour, Link, Style};
use crate::limits::{HISTORY_BYTES, HISTORY_BYTES_PER_LINE, ROW_LINK_BYTES};

const CHUNK_BYTES: usize = 32 * 1024;
/// A chunk is full when a long line might no longer fit.
const CHUNK_SLACK: usize = 512;

const WRAPPED: usize = 1;
const HAS_EXTRAS: usize = 2;
/// A run's mask has a bit for each of its three colours and its attributes, and two for its link.
const HAS_FG: u8 = 1;
const HAS_ATTRIBUTES: u8 = 1 << 3;
const NEW_LINK: u8 = 1 << 4;
const SAME_LINK: u8 = 1 << 5;

struct Chunk {
    first: u64,
    /// How many of its rows are not wrapped.
    line_ends: usize,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct History {
    chunks: VecDeque<Chunk>,
    /// The number of the next row, which is the screen's first.
    end: u64,
    /// Rows before this stay dropped when later ones are taken back.
    floor: u64,
    max_lines: usize,
    /// What all chunks but the last hold.
    closed_bytes: usize,
    /// The memory of dropped chunks. It is used again, or freed in turns: all of the largest
    /// history at once would hold the loop.
    dropped: Vec<Vec<u8>>,
    /// The latest run of rows that a search had seen on the screen, and the last revision at which
    /// any of them changed. In a flood that is most rows, which need not be searched twice.
    seen_rows: Range<u64>,
    seen_since: u64,
}

impl History {
    pub fn new(max_lines: usize, first: u64) -> Self {
        Self { max_lines, end: first, floor: first, ..Self::default() }
    }

    pub fn max_lines(&self) -> usize {
        self.max_lines
    }

    pub fn set_max_lines(&mut self, max_lines: usize) {
        self.floor = self.first();
        self.max_lines = max_lines;
    }

    pub fn first(&self) -> u64 {
        self.end.saturating_sub(self.max_lines as u64).max(self.oldest_kept()).max(self.floor)
    }

    pub fn oldest_kept(&self) -> u64 {
        self.chunks.front().map_or(self.end, |chunk| chunk.first)
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn clear(&mut self) {
        self.dropped.extend(self.chunks.drain(..).map(|chunk| chunk.bytes));
        self.floor = self.end;
        self.closed_bytes = 0;
    }

    pub fn has_dropped_chunks(&self) -> bool {
        !self.dropped.is_empty()
    }

    /// The newest go first, so that the heap can shrink from its end a little at a time.
    pub fn free_dropped_chunks(&mut self, budget: &mut Budget) {
        while let Some(bytes) = self.dropped.pop() {
            budget.spend(bytes.capacity() / 4);
            if budget.is_spent() {
                return;
            }
        }
        self.dropped.shrink_to(1);
    }

    pub fn shrink(&mut self) {
        if let Some(chunk) = self.chunks.back_mut() {
            chunk.bytes.shrink_to_fit();
        }
    }

    /// Returns the work that it took.
    pub fn push(&mut self, row: &Row) -> usize {
        let is_full = |chunk: &Chunk| chunk.bytes.len() + CHUNK_SLACK > CHUNK_BYTES;
        if self.chunks.back().is_none_or(is_full) {
            self.start_chunk();
        }
        if let Some(since) = row.unchanged_since.get() {
            if self.seen_rows.end != self.end {
                self.seen_rows.start = self.end;
            }
            self.seen_rows.end = self.end + 1;
            self.seen_since = self.seen_since.max(since);
        }
        self.end += 1;
        let Some(chunk) = self.chunks.back_mut() else { return 0 };
        chunk.line_ends += usize::from(!row.wrapped);
        ROW + pack(row, &mut chunk.bytes)
    }

    #[cold]
    fn start_chunk(&mut self) {
        if let Some(full) = self.chunks.back_mut() {
            full.bytes.shrink_to(CHUNK_BYTES);
            self.closed_bytes += full.bytes.len();
        }
        let max_bytes = HISTORY_BYTES.max(self.max_lines * HISTORY_BYTES_PER_LINE);
        // The first chunk grows as it fills, since most harnesses never fill one.
        let wanted = if self.chunks.is_empty() { 0 } else { CHUNK_BYTES };
        while self.chunks.len() > 1
            && (self.chunks[1].first <= self.first() || self.closed_bytes > max_bytes)
            && let Some(oldest) = self.chunks.pop_front()
        {
            self.closed_bytes -= oldest.bytes.len();
            self.dropped.push(oldest.bytes);
        }
        let mut bytes = self.dropped.pop().unwrap_or_default();
        bytes.clear();
        bytes.reserve_exact(wanted);
        self.chunks.push_back(Chunk { first: self.end, line_ends: 0, bytes });
    }

    /// Some of the rows that have not changed since a revision, at which they were on the screen or
    /// here already.
    pub fn unchanged_rows(&self, revision: Option<u64>) -> Range<u64> {
        if Some(self.seen_since) <= revision { self.seen_rows.clone() } else { 0..0 }
    }

    pub fn rewind(&mut self) -> Rewind<'_> {
        self.seen_rows = 0..0;
        self.floor = self.first();
        Rewind { history: self, starts: Vec::new() }
    }

    /// The rows from a number on, or from the oldest that is kept.
    pub fn from(&self, line: u64) -> impl Iterator<Item = Record<'_>> {
        let start = self.chunks.partition_point(|chunk| chunk.first <= line).saturating_sub(1);
        let start = if line >= self.end { self.chunks.len() } else { start };
        let skipped = self.chunks.get(start).map_or(0, |chunk| line.saturating_sub(chunk.first));
        let chunks = self.chunks.range(start..);
        chunks.flat_map(|chunk| Records(&chunk.bytes)).skip(skipped as usize)
    }

    /// The row after the `count`th newest end of a line, counting from 0; else the first row.
    pub fn after_line_end(&self, mut count: usize) -> u64 {
        for chunk in self.chunks.iter().rev() {
            let here = chunk.line_ends;
            if count < here {
                let numbered = Records(&chunk.bytes).zip(chunk.first..);
                let mut ends = numbered.filter(|(record, _)| !record.wrapped());
                let found = ends.nth(here - 1 - count).map_or(0, |(_, line)| line + 1);
                return found.max(self.first());
            }
            count -= here;
        }
        self.first()
    }
}

/// Takes rows back from history, the newest first.
pub struct Rewind<'a> {
    history: &'a mut History,
    /// Where the records of the last chunk start, as they can only be read forwards.
    starts: Vec<usize>,
}

impl Rewind<'_> {
    /// The number of the row that was taken last.
    pub fn line(&self) -> u64 {
        self.history.end
    }

    /// Whether there is a row to take, and it goes on in the row after it.
    pub fn ends_wrapped(&mut self) -> bool {
        self.newest().is_some_and(Record::wrapped)
    }

    pub fn pop(&mut self) -> Option<Row> {
        let mut row = Row::default();
        self.newest()?.unpack(&mut row);
        let history = &mut *self.history;
        let chunk = history.chunks.back_mut()?;
        chunk.bytes.truncate(self.starts.pop()?);
        chunk.line_ends -= usize::from(!row.wrapped);
        if chunk.bytes.is_empty() {
            history.chunks.pop_back();
            history.closed_bytes -= history.chunks.back().map_or(0, |chunk| chunk.bytes.len());
        }
        history.end -= 1;
        Some(row)
    }

    fn newest(&mut self) -> Option<Record<'_>> {
        let history = &*self.history;
        let bytes = &history.chunks.back().filter(|_| history.floor < history.end)?.bytes;
        if self.starts.is_empty() {
            let mut start = 0;
            for record in Records(bytes) {
                self.starts.push(start);
                start += 3 + record.0.len();
            }
        }
        Records(&bytes[*self.starts.last()?..]).next()
    }
}

/// Seven bits to a byte, lowest first. The top bit says that more follow.
fn put_number(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Returns the length of the record.
fn pack(row: &Row, out: &mut Vec<u8>) -> usize {
    let start = out.len();
    out.extend_from_slice(&[0; 3]);
    let extras = [row.fill.0, row.old_head, row.old_tail];
    let has_extras = extras[0] | extras[1] | extras[2] != 0;
    let flags = (usize::from(has_extras) * HAS_EXTRAS) | usize::from(row.wrapped);
    put_number(out, row.cols << 2 | flags);
    if has_extras {
        for value in extras {
            put_number(out, value as usize);
        }
    }
    put_number(out, row.text.len() - row.cols);
    out.extend_from_slice(&row.text);

    let (mut run_start, mut link, mut link_room) = (0, &None, ROW_LINK_BYTES);
    for Run { end, style } in &row.runs {
        if *end == row.text.len() && style.is_plain() {
            break;
        }
        let length = end - std::mem::replace(&mut run_start, *end);
        let (fg, attributes) = (style.fg.0 as usize, style.attributes as usize);
        let is_small = (length | attributes | fg >> 7) < 0x80;
        // The usual run, with one colour, is written in one piece.
        if is_small && style.bg.0 | style.underline.0 == 0 && style.link.is_none() {
            let mask = HAS_FG | HAS_ATTRIBUTES;
            out.extend_from_slice(&[
                length as u8,
                mask,
                fg as u8 | 0x80,
                (fg >> 7) as u8,
                attributes as u8,
            ]);
            continue;
        }
        put_number(out, length);
        let fields = [style.fg.0, style.bg.0, style.underline.0, style.attributes];
        let mask_at = out.len();
        let mut mask = 0;
        out.push(0);
        for (bit, field) in fields.into_iter().enumerate() {
            if field != 0 {
                mask |= 1 << bit;
                put_number(out, field as usize);
            }
        }
        match &style.link {
            None => {}
            same if same == link => mask |= SAME_LINK,
            Some(new) if new.text.len() > link_room => {}
            Some(new) => {
                link_room -= new.text.len();
                mask |= NEW_LINK;
                put_number(out, new.text.len());
                out.extend_from_slice(&new.text);
                link = &style.link;
            }
        }
        out[mask_at] = mask;
    }
    let length = (out.len() - start - 3).to_le_bytes();
    out[start..start + 3].copy_from_slice(&length[..3]);
    out.len() - start
}

struct Records<'a>(&'a [u8]);

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        let (&[a, b, c], rest) = self.0.split_first_chunk()?;
        let (record, rest) = rest.split_at(u32::from_le_bytes([a, b, c, 0]) as usize);
        self.0 = rest;
        Some(Record(record))
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a>(&'a [u8]);

impl<'a> Record<'a> {
    pub fn wrapped(self) -> bool {
        usize::from(self.0[0]) & WRAPPED != 0
    }

    /// The text without its styles, and which of its bytes are fresh, as `Row::fresh` says.
    pub fn text(mut self) -> (&'a [u8], Range<usize>) {
        let header = self.number();
        let [_fill, old_head, old_tail] =
            if header & HAS_EXTRAS != 0 { [(); 3].map(|()| self.number()) } else { [0; 3] };
        let length = (header >> 2) + self.number();
        (self.take(length), old_head..length.saturating_sub(old_tail))
    }

    pub fn packed_len(self) -> usize {
        self.0.len()
    }

    pub fn unpack(mut self, row: &mut Row) {
        row.clear(Colour::DEFAULT);
        let header = self.number();
        row.cols = header >> 2;
        row.wrapped = header & WRAPPED != 0;
        if header & HAS_EXTRAS != 0 {
            row.fill = Colour(self.number() as u32);
            row.old_head = self.number() as u32;
            row.old_tail = self.number() as u32;
        }
        let length = row.cols + self.number();
        row.text.extend_from_slice(self.take(length));
        let (mut end, mut link) = (0, None);
        while !self.0.is_empty() {
            end += self.number();
            let mask = self.take(1)[0];
            let mut field = |bit: u8| if mask & 1 << bit != 0 { self.number() as u32 } else { 0 };
            let (fg, bg, underline) = (Colour(field(0)), Colour(field(1)), Colour(field(2)));
            let attributes = field(3);
            if mask & NEW_LINK != 0 {
                let length = self.number();
                link = Some(Link::new(self.take(length), None));
            }
            let link = if mask & (NEW_LINK | SAME_LINK) != 0 { link.clone() } else { None };
            row.style_up_to(end, Style { fg, bg, underline, attributes, link });
        }
        if end < length {
            row.style_up_to(length, Style::PLAIN);
        }
    }

    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(count);
        self.0 = rest;
        taken
    }

    fn number(&mut self) -> usize {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = self.take(1)[0];
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value;
            }
            shift += 7;
        }
    }
}
