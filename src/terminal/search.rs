//! The lines that hold text written since a mark, for `wait --for`.

use std::ops::Range;

use super::budget::{Budget, ROW};
use super::emulator::Terminal;
use super::repaints::Repaints;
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
        state.repaints = Repaints::default();
    }

    /// Until the next mark, what is on the screens now does not become new by being drawn again.
    pub fn expect_repaints(&mut self) {
        let state = &mut self.state;
        let hidden = state.alternate.map(|_| &state.hidden_screen.rows);
        let cursor_at = hidden.map_or(0, |rows| rows.len()) + state.cursor.row;
        let rows = hidden.into_iter().flatten().chain(&state.screen.rows);
        state.repaints = Repaints::of(rows, cursor_at, state.history.end());
    }

    /// For after a feed, and before a search. `now` is in milliseconds.
    pub fn discount_repaints(&mut self, now: u64, budget: &mut Budget) {
        let state = &mut self.state;
        let hidden = state.alternate.map(|_| &mut state.hidden_screen.rows);
        let rows = hidden.into_iter().flatten().chain(&mut state.screen.rows);
        state.repaints.discount(rows, state.history.end(), now, budget);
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The new text after these pieces, which come at these times.
    fn new_text(before: &str, pieces: &[(u64, &str)]) -> Vec<String> {
        let mut terminal = Terminal::new(30, 4, 100);
        terminal.feed(before.as_bytes());
        terminal.mark();
        terminal.expect_repaints();
        for (now, piece) in pieces {
            terminal.feed(piece.as_bytes());
            terminal.discount_repaints(*now, &mut Budget::of_turn());
        }
        let mut found = Vec::new();
        let mut look = |line: &[u8], fresh: std::ops::Range<usize>, _: &mut Budget| {
            found.push(String::from_utf8_lossy(&line[fresh]).trim().to_owned());
            true
        };
        terminal.search(&mut Search::default(), 1, &mut Budget::of_turn(), &mut look);
        found
    }

    #[test]
    fn text_that_is_moved_or_drawn_again_is_old_and_one_more_copy_is_new() {
        for screen in ["", "\x1b[?1049h"] {
            let before = format!("{screen}a\r\ndone\r\n");
            for clear in ["\x1b[H\x1b[J", "\x1b[2J\x1b[H", "\x1b[2J\x1b[3J\x1b[H", "\x1bc"] {
                let after = |text| new_text(&before, &[(0, clear), (100, text)]);
                assert_eq!(after("a\r\ndone\r\nb"), ["b"]);
                assert_eq!(after("  done  \r\nb"), ["b"]);
                assert_eq!(after("done\r\na\r\ndone"), ["done"]);
            }
            assert_eq!(new_text(&before, &[(0, "done")]), ["done"]);
        }
    }

    #[test]
    fn text_that_has_been_away_or_has_scrolled_off_is_new_again() {
        assert_eq!(new_text("done", &[(0, "\rbusy"), (50, "\rdone")]), ["done"]);
        assert_eq!(new_text("done", &[(0, "\r\x1b[K"), (500, "done")]), ["done"]);
        assert_eq!(new_text("done\r\n\n\n", &[(0, "done\r\n")]), ["done"]);
        assert_eq!(new_text("> ", &[(0, "\x1b[2J\x1b[H> ")]), [">"]);
    }

    #[test]
    fn a_changed_row_is_new_only_between_the_words_that_it_keeps() {
        let ticks = [(0, "\rdone at 10 s"), (900, "\rdone at 11 s"), (1800, "\rdone at 12 s")];
        assert_eq!(new_text("done at 9 s", &ticks), ["12"]);
        assert_eq!(new_text("is done", &[(0, "\ris busy"), (900, "\ris done")]), ["done"]);
        assert_eq!(new_text("is not ready", &[(0, "\r\x1b[Kis ready")]), ["ready"]);
    }
}
