//! The rows that have scrolled off the top: numbered, packed, and bounded in lines and bytes.
//!
//! Whole chunks are dropped, so a few rows older than `first` may still be there; only readers that
//! must miss nothing look at them.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::rc::Rc;

use super::block::{SavedHistory, Stash};
use super::budget::{Budget, ROW};
use super::chunk::{Chunk, new_id};
use super::record::{Record, Records, pack};
use super::row::Row;
use crate::limits::{HISTORY_BYTES, HISTORY_BYTES_PER_LINE, RESIZED_ROWS};

const CHUNK_BYTES: usize = 32 * 1024;
/// A chunk is full when a long line might no longer fit.
const CHUNK_SLACK: usize = 512;
/// The work of putting a byte in a stash.
const STASHED_BYTE: usize = 3;

#[derive(Default)]
pub struct History {
    chunks: VecDeque<Chunk>,
    /// The number of the next row, which is the screen's first.
    end: u64,
    /// Rows before this stay dropped when later ones are taken back.
    floor: u64,
    max_lines: usize,
    /// Rows beyond `max_lines`, which a smaller screen has put here and a larger may take back.
    lent: usize,
    /// The end at which those are no longer allowed for, since they have become old themselves.
    lent_until: u64,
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
        self.lent = 0;
    }

    pub fn first(&self) -> u64 {
        self.end.saturating_sub(self.most_rows() as u64).max(self.oldest_kept()).max(self.floor)
    }

    fn most_rows(&self) -> usize {
        self.max_lines + self.lent.min(self.lent_until.saturating_sub(self.end) as usize)
    }

    /// Before a resize, whose rows are not to push out older ones.
    pub fn hold_first(&mut self) {
        self.floor = self.first();
        self.lend(RESIZED_ROWS);
    }

    /// After it, allows for just as many as it has added.
    pub fn settle_first(&mut self) {
        let rows = (self.end - self.floor.max(self.oldest_kept())) as usize;
        self.lend(rows.saturating_sub(self.max_lines).min(RESIZED_ROWS));
    }

    fn lend(&mut self, rows: usize) {
        self.lent = if self.max_lines == 0 { 0 } else { rows };
        self.lent_until = self.end + (self.max_lines + 2 * rows) as u64;
    }

    pub fn oldest_kept(&self) -> u64 {
        self.chunks.front().map_or(self.end, |chunk| chunk.first)
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn clear(&mut self) {
        self.dropped.extend(self.chunks.drain(..).filter_map(Chunk::into_bytes));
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
            chunk.shrink();
        }
    }

    /// Returns the work that it took.
    pub fn push(&mut self, row: &Row) -> usize {
        let is_full = |chunk: &mut Chunk| chunk.bytes_mut().len() + CHUNK_SLACK > CHUNK_BYTES;
        if self.chunks.back_mut().is_none_or(is_full) {
            self.start_chunk();
        }
        if let Some(since) = row.unchanged_since() {
            if self.seen_rows.end != self.end {
                self.seen_rows.start = self.end;
            }
            self.seen_rows.end = self.end + 1;
            self.seen_since = self.seen_since.max(since);
        }
        self.end += 1;
        let Some(chunk) = self.chunks.back_mut() else { return 0 };
        chunk.line_ends += usize::from(!row.wrapped);
        ROW + pack(row, chunk.bytes_mut())
    }

    #[cold]
    fn start_chunk(&mut self) {
        if let Some(full) = self.chunks.back_mut() {
            full.bytes_mut().shrink_to(CHUNK_BYTES);
            full.counted = full.bytes().len();
            self.closed_bytes += full.counted;
        }
        let max_bytes = HISTORY_BYTES.max(self.max_lines * HISTORY_BYTES_PER_LINE)
            + (self.most_rows() - self.max_lines) * HISTORY_BYTES_PER_LINE;
        // The first chunk grows as it fills, since most harnesses never fill one.
        let wanted = if self.chunks.is_empty() { 0 } else { CHUNK_BYTES };
        while self.chunks.len() > 1
            && (self.chunks[1].first <= self.first() || self.closed_bytes > max_bytes)
            && let Some(oldest) = self.chunks.pop_front()
        {
            self.closed_bytes -= oldest.counted;
            self.dropped.extend(oldest.into_bytes());
        }
        let mut bytes = self.dropped.pop().unwrap_or_default();
        bytes.clear();
        bytes.reserve_exact(wanted);
        self.chunks.push_back(Chunk::new(self.end, bytes));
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
        chunks.flat_map(|chunk| Records(chunk.bytes())).skip(skipped as usize)
    }

    /// Each chunk, with how many rows it has.
    pub fn chunks(&self) -> impl Iterator<Item = (&Chunk, usize)> {
        let ends = self.chunks.iter().skip(1).map(|next| next.first).chain([self.end]);
        self.chunks.iter().zip(ends).map(|(chunk, end)| (chunk, (end - chunk.first) as usize))
    }

    /// The row after the `count`th newest end of a line, counting from 0; else the first row.
    pub fn after_line_end(&self, mut count: usize) -> u64 {
        for chunk in self.chunks.iter().rev() {
            let here = chunk.line_ends;
            if count < here {
                let numbered = Records(chunk.bytes()).zip(chunk.first..);
                let mut ends = numbered.filter(|(record, _)| !record.wrapped());
                let found = ends.nth(here - 1 - count).map_or(0, |(_, line)| line + 1);
                return found.max(self.first());
            }
            count -= here;
        }
        self.first()
    }

    /// Moves chunks that start before a row into the stash, or with none back into memory. Returns
    /// the row to go on with. It goes from the newest to the oldest, so no flood can outrun it.
    pub fn move_chunks(
        &mut self,
        before: u64,
        stash: Option<&Rc<dyn Stash>>,
        budget: &mut Budget,
    ) -> io::Result<Option<u64>> {
        let count = self.chunks.partition_point(|chunk| chunk.first < before);
        for chunk in self.chunks.range_mut(..count).rev() {
            budget.spend(ROW + chunk.work_to_read());
            // One that is in another stash comes through memory.
            chunk.bytes();
            match stash {
                Some(stash) => budget.spend(chunk.stash(stash)? * STASHED_BYTE),
                None => chunk.unstash(),
            }
            if budget.is_spent() {
                return Ok(Some(chunk.first));
            }
        }
        Ok(None)
    }

    /// Copies into the stash whatever is not there yet.
    pub fn save(&self, stash: &Rc<dyn Stash>) -> io::Result<SavedHistory> {
        let blocks = self.chunks.iter().map(|chunk| chunk.save(stash));
        Ok(SavedHistory { first_line: self.first(), blocks: blocks.collect::<io::Result<_>>()? })
    }

    /// Makes the saved rows the last before `end`. Their bytes stay in the stash for now.
    pub fn restore(&self, saved: &SavedHistory, stash: &Rc<dyn Stash>) -> Option<Self> {
        let mut history = Self::new(self.max_lines, self.end);
        history.floor = saved.first_line.min(self.end);
        for block in saved.blocks.iter().rev() {
            let first = history.oldest_kept().checked_sub(block.rows as u64);
            let mut chunk = Chunk::stashed(first.filter(|_| block.is_possible())?, stash, *block);
            if !history.chunks.is_empty() {
                chunk.counted = block.bytes.length;
                history.closed_bytes = history.closed_bytes.checked_add(chunk.counted)?;
            }
            history.chunks.push_front(chunk);
        }
        history.settle_first();
        Some(history)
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
        chunk.bytes_mut().truncate(self.starts.pop()?);
        chunk.line_ends -= usize::from(!row.wrapped);
        chunk.id = new_id();
        if chunk.bytes().is_empty() {
            history.chunks.pop_back();
            if let Some(last) = history.chunks.back_mut() {
                history.closed_bytes -= std::mem::take(&mut last.counted);
            }
        }
        history.end -= 1;
        Some(row)
    }

    fn newest(&mut self) -> Option<Record<'_>> {
        let history = &*self.history;
        let bytes = history.chunks.back().filter(|_| history.floor < history.end)?.bytes();
        if self.starts.is_empty() {
            let mut start = 0;
            for record in Records(bytes) {
                self.starts.push(start);
                start += 3 + record.packed_len();
            }
        }
        Records(&bytes[*self.starts.last()?..]).next()
    }
}
