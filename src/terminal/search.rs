//! The lines that hold text written since a mark, for `wait --for`.

use std::ops::Range;

use super::budget::{Budget, ROW};
use super::emulator::Terminal;
use super::row::Row;
use crate::limits::MATCHED_LINE_BYTES;

/// Finding a row of history by its number.
const SEEK_WORK: usize = 10_000;
/// Passing over a row that has not changed.
const GLANCE_WORK: usize = 8;

/// How far a search has come. A revision is any number that grows when the terminal changes.
#[derive(Clone, Copy, Default)]
pub struct Search {
    /// The first row of history that it has not passed.
    pub next_line: u64,
    /// The last revision that it has seen all of.
    pub searched: Option<u64>,
    /// A revision whose screens it is part of the way down, and the next of their rows.
    next_row: Option<(u64, usize)>,
}

impl Search {
    pub fn resume(next_line: u64, searched: Option<u64>) -> Self {
        Self { next_line, searched, next_row: None }
    }
}

/// Is shown a line and which of its bytes are new, and says whether to go on.
pub trait Look: FnMut(&[u8], Range<usize>, &mut Budget) -> bool {}

impl<F: FnMut(&[u8], Range<usize>, &mut Budget) -> bool> Look for F {}

/// Joins wrapped rows.
#[derive(Default)]
struct Line {
    text: Vec<u8>,
    fresh: Option<Range<usize>>,
}

impl Line {
    fn push(&mut self, text: &[u8], fresh: Range<usize>) {
        let start = self.text.len();
        if !fresh.is_empty() {
            let first = self.fresh.as_ref().map_or(start + fresh.start, |known| known.start);
            self.fresh = Some(first..start + fresh.end);
        }
        self.text.extend_from_slice(text);
    }

    /// Shows the line if it has new text, and starts the next one. Returns whether to go on.
    fn end(&mut self, budget: &mut Budget, look: &mut impl Look) -> bool {
        let goes_on = self.fresh.take().is_none_or(|fresh| look(&self.text, fresh, budget));
        self.text.clear();
        goes_on
    }
}

impl Terminal {
    /// From now on, a search matches only text that is written after this call.
    pub fn mark(&mut self) {
        let state = &mut self.state;
        for row in state.screen.rows.iter_mut().chain(&mut state.hidden_screen.rows) {
            row.mark_old();
        }
        state.marked_line = state.history.end();
    }

    /// Shows the lines that a search has yet to see, in history and then on the screens, until
    /// `look` or the budget stops it.
    pub fn search(
        &self,
        search: &mut Search,
        revision: u64,
        budget: &mut Budget,
        look: &mut impl Look,
    ) {
        let mut line = Line::default();
        let resumed = search.next_row.filter(|&(of, _)| of == revision);
        if resumed.is_none() && !self.search_history(search, &mut line, budget, look) {
            return;
        }
        let first = resumed.map_or(0, |(_, row)| row);
        let state = &self.state;
        let alternate = state.alternate.iter().flat_map(|_| &state.screen.rows);
        let rows: Vec<&Row> = state.primary().rows.iter().chain(alternate).collect();
        budget.spend(ROW + GLANCE_WORK * rows.len());
        let (mut start, mut length) = (first, line.text.len());
        let mut has_changed = length > 0;
        for (at, row) in rows.iter().enumerate().skip(first) {
            let since = row.unchanged_since().unwrap_or(revision);
            row.set_unchanged_since(since);
            has_changed |= Some(since) > search.searched;
            length += row.text.len();
            if row.wrapped && length < MATCHED_LINE_BYTES && at + 1 < rows.len() {
                continue;
            }
            if has_changed {
                for row in &rows[start..=at] {
                    line.push(&row.text, row.fresh());
                }
                budget.spend(ROW + length / 4);
                if !line.end(budget, look) || budget.is_spent() {
                    search.next_row = Some((revision, at + 1));
                    return;
                }
            }
            start = at + 1;
            length = 0;
            has_changed = false;
        }
        search.next_row = None;
        search.searched = Some(revision);
    }

    /// Returns whether it came to the end. A line that goes on in the screen is left in `line`.
    fn search_history(
        &self,
        search: &mut Search,
        line: &mut Line,
        budget: &mut Budget,
        look: &mut impl Look,
    ) -> bool {
        let history = &self.state.history;
        let first = search.next_line.max(self.state.marked_line);
        search.next_line = first.clamp(history.oldest_kept(), history.end());
        if search.next_line < history.end() {
            budget.spend(SEEK_WORK);
        }
        let seen = history.unchanged_rows(search.searched);
        for (record, number) in history.from(search.next_line).zip(search.next_line..) {
            let (text, fresh) = record.text();
            budget.spend(ROW + text.len() / 4);
            let goes_on = if line.text.is_empty() && !record.wrapped() {
                fresh.is_empty() || seen.contains(&number) || look(text, fresh, budget)
            } else {
                line.push(text, fresh);
                if record.wrapped() && line.text.len() < MATCHED_LINE_BYTES {
                    continue;
                }
                line.end(budget, look)
            };
            search.next_line = number + 1;
            if !goes_on || budget.is_spent() {
                return false;
            }
        }
        true
    }
}
