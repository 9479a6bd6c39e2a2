//! The lines that hold text written since a mark, for `wait --for`.

use std::ops::Range;

use super::emulator::Terminal;
use super::row::Row;
use crate::limits::MATCHED_LINE_BYTES;

#[derive(Debug, PartialEq)]
pub enum Search {
    Found(String),
    NotYet,
    /// The budget ran out first.
    Unfinished,
}

/// Decides about a line, given which of its bytes are new.
pub type Matcher<'a> = &'a dyn Fn(&str, Range<usize>) -> bool;

/// Joins wrapped rows.
#[derive(Default)]
struct Line {
    text: Vec<u8>,
    fresh: Option<Range<usize>>,
}

impl Line {
    /// Returns whether the line has ended.
    fn push(&mut self, row: &Row) -> bool {
        let (fresh, start) = (row.fresh(), self.text.len());
        if !fresh.is_empty() {
            let first = self.fresh.as_ref().map_or(start + fresh.start, |known| known.start);
            self.fresh = Some(first..start + fresh.end);
        }
        self.text.extend_from_slice(&row.text);
        !row.wrapped || self.text.len() >= MATCHED_LINE_BYTES
    }

    /// Returns the line if it has new text and matches, and starts the next one.
    fn test(&mut self, matcher: Matcher) -> Option<String> {
        let text = str::from_utf8(&self.text).unwrap_or_default();
        let found = match self.fresh.take() {
            Some(fresh) if matcher(text, fresh.clone()) => Some(text.trim_end().to_owned()),
            _ => None,
        };
        self.text.clear();
        found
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

    /// Tries about `budget` bytes of history from row `next`, which it advances, then the screens.
    pub fn search(&self, next: &mut u64, mut budget: usize, matcher: Matcher) -> Search {
        let (state, history) = (&self.state, &self.state.history);
        *next = (*next).max(state.marked_line).clamp(history.oldest_kept(), history.end());
        let (mut line, mut row) = (Line::default(), Row::default());
        for (record, number) in history.from(*next).zip(*next..) {
            record.unpack(&mut row);
            budget = budget.saturating_sub(row.text.len() + 1);
            if line.push(&row) {
                if let Some(found) = line.test(matcher) {
                    return Search::Found(found);
                }
                *next = number + 1;
                if budget == 0 {
                    return Search::Unfinished;
                }
            }
        }
        let alternate = state.alternate.iter().flat_map(|_| &state.screen.rows);
        let mut rows = state.primary().rows.iter().chain(alternate);
        let found = rows.find_map(|row| if line.push(row) { line.test(matcher) } else { None });
        found.map_or(Search::NotYet, Search::Found)
    }

    /// Tries the cursor's row alone, before something overwrites it.
    pub fn search_cursor_row(&self, matcher: Matcher) -> Option<String> {
        let (rows, cursor) = (&self.state.screen.rows, self.state.cursor.row);
        let first = (0..cursor).rfind(|&above| !rows[above].wrapped).map_or(0, |above| above + 1);
        let mut line = Line::default();
        rows.range(first..=cursor)
            .find_map(|row| if line.push(row) { line.test(matcher) } else { None })
    }
}
