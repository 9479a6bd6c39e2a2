//! A terminal written down, for another build to take up.
//!
//! History and screens travel as what the painter writes, which any build can read whatever its
//! own packing is. Each row of history ends in LF, or in VT if it is wrapped, so numbers are kept.

use serde::{Deserialize, Serialize};

use super::history::History;
use super::row::Row;
use super::state::{State, Touched};
use super::stream::Stream;
use super::style::Colour;
use super::{CatchUp, Terminal};
use crate::limits::MAX_COLS;

const WRAPPED: u8 = 0x0b;

/// What the bytes do not say.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    cols: usize,
    rows: usize,
    scrollback: usize,
    first_line: u64,
    history_bytes: usize,
    marked_line: u64,
    /// For each row from `marked_line` on with old text: its number, and that text's extent.
    old_text: Vec<(u64, u32, u32)>,
    touched: Touched,
    oversized: bool,
}

impl Terminal {
    /// Fills `out`, which must be empty, with the bytes.
    pub fn save(&self, out: &mut Vec<u8>) -> Saved {
        let (state, history) = (&self.state, &self.state.history);
        let mut old_text = Vec::new();
        let mut note = |row: &Row, line: u64| {
            if line >= state.marked_line && row.old_head | row.old_tail != 0 {
                old_text.push((line, row.old_head, row.old_tail));
            }
        };
        let mut row = Row::default();
        for (record, line) in history.from(history.first()).zip(history.first()..) {
            record.unpack(&mut row);
            note(&row, line);
            Stream::new(MAX_COLS).write(&row, row.text.len(), out);
            out.push(if row.wrapped { WRAPPED } else { b'\n' });
        }
        let on_screens = state.screen.rows.iter().chain(&state.hidden_screen.rows);
        on_screens.zip(history.end()..).for_each(|(row, line)| note(row, line));

        let history_bytes = out.len();
        CatchUp::new(history.end(), state.cols).screen(self, out);
        out.extend_from_slice(&self.parser.unfinished);
        Saved {
            cols: state.cols,
            rows: state.rows,
            scrollback: history.max_lines(),
            first_line: history.first(),
            history_bytes,
            marked_line: state.marked_line,
            old_text,
            touched: state.touched,
            oversized: self.parser.oversized,
        }
    }

    pub fn load(saved: &Saved, bytes: &[u8]) -> Option<Self> {
        let (history_bytes, screen_bytes) = bytes.split_at_checked(saved.history_bytes)?;
        let mut old_text = saved.old_text.iter().peekable();
        let mut restore = |row: &mut Row, line: u64| {
            if let Some(&(_, head, tail)) = old_text.next_if(|(number, ..)| *number == line) {
                (row.old_head, row.old_tail) = (head, tail);
            }
        };
        let mut history = History::new(saved.scrollback, saved.first_line);
        let mut scribe = Self::new(MAX_COLS, 1, 0);
        for line in history_bytes.split_inclusive(|&byte| byte == b'\n' || byte == WRAPPED) {
            let (&end, text) = line.split_last()?;
            scribe.feed(text);
            let row = scribe.state.cursor_row();
            row.wrapped = end == WRAPPED;
            restore(row, history.end());
            history.push(row);
            row.clear(Colour::DEFAULT);
            scribe.state.carriage_return();
        }

        let (cols, rows) = super::clamp_size(saved.cols, saved.rows);
        let mut terminal =
            Self { state: State::new(cols, rows, history), parser: Default::default() };
        terminal.feed(screen_bytes);
        terminal.parser.oversized = saved.oversized;
        let state = &mut terminal.state;
        (state.marked_line, state.touched) = (saved.marked_line, saved.touched);
        let on_screens = state.screen.rows.iter_mut().chain(&mut state.hidden_screen.rows);
        on_screens.zip(state.history.end()..).for_each(|(row, line)| restore(row, line));
        Some(terminal)
    }
}
