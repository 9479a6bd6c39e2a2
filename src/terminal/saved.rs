//! A terminal and its readers written down, for another build to take up.
//!
//! The types here are the format, so a new field needs `#[serde(default)]`.
//!
//! History and screens travel as what the painter writes, which any build can read whatever its
//! own packing is. Each row of history ends in LF, or in VT if it is wrapped, so numbers are kept.

use serde::{Deserialize, Serialize};

use super::emulator::{Terminal, clamp_size};
use super::history::History;
use super::paint::CatchUp;
use super::row::Row;
use super::state::{State, Touched};
use super::stream::Stream;
use super::style::Colour;
use super::transcript::Transcript;
use crate::limits::MAX_COLS;

const WRAPPED: u8 = 0x0b;

/// The part of a terminal that painting cannot carry. `save` writes the rest as bytes beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    cols: usize,
    rows: usize,
    scrollback: usize,
    first_line: u64,
    history_bytes: usize,
    marked_line: u64,
    /// For each row from `marked_line` on with old text: its number, and that text's extent.
    old_text: Vec<(u64, u32, u32)>,
    touched: SavedTouched,
    oversized: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedTouched {
    modes: u32,
    tabs: bool,
    palette: bool,
    cursor_shape: bool,
    charsets: bool,
    origin_mode: bool,
    old_alternate: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedCatchUp {
    line: u64,
    stream: SavedStream,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedStream {
    width: usize,
    col: usize,
    tinted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedTranscript {
    line: u64,
    end: u64,
    ansi: bool,
    begun: Vec<u8>,
    missed: u64,
}

impl From<Touched> for SavedTouched {
    fn from(touched: Touched) -> Self {
        let Touched { modes, tabs, palette, cursor_shape, charsets, origin_mode, old_alternate } =
            touched;
        Self { modes, tabs, palette, cursor_shape, charsets, origin_mode, old_alternate }
    }
}

impl From<SavedTouched> for Touched {
    fn from(saved: SavedTouched) -> Self {
        let SavedTouched {
            modes,
            tabs,
            palette,
            cursor_shape,
            charsets,
            origin_mode,
            old_alternate,
        } = saved;
        Self { modes, tabs, palette, cursor_shape, charsets, origin_mode, old_alternate }
    }
}

impl From<CatchUp> for SavedCatchUp {
    fn from(catch_up: CatchUp) -> Self {
        let Stream { width, col, tinted } = catch_up.stream;
        Self { line: catch_up.line, stream: SavedStream { width, col, tinted } }
    }
}

impl From<SavedCatchUp> for CatchUp {
    fn from(saved: SavedCatchUp) -> Self {
        let SavedStream { width, col, tinted } = saved.stream;
        Self { line: saved.line, stream: Stream { width, col, tinted } }
    }
}

impl From<Transcript> for SavedTranscript {
    fn from(transcript: Transcript) -> Self {
        let Transcript { line, end, ansi, begun, missed } = transcript;
        Self { line, end, ansi, begun, missed }
    }
}

impl From<SavedTranscript> for Transcript {
    fn from(saved: SavedTranscript) -> Self {
        let SavedTranscript { line, end, ansi, begun, missed } = saved;
        Self { line, end, ansi, begun, missed }
    }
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
        for (row, line) in on_screens.zip(history.end()..) {
            note(row, line);
        }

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
            touched: state.touched.into(),
            oversized: self.parser.oversized,
        }
    }

    pub fn load(saved: &Saved, bytes: &[u8]) -> Option<Self> {
        let (history_bytes, screen_bytes) = bytes.split_at_checked(saved.history_bytes)?;
        let mut old_text = saved.old_text.iter().peekable();
        let mut restore = |row: &mut Row, line: u64| {
            if let Some(&(_, head, tail)) = old_text.next_if(|(number, ..)| *number == line) {
                row.old_head = head;
                row.old_tail = tail;
            }
        };
        let mut history = History::new(saved.scrollback, saved.first_line);
        // A terminal of one wide row turns each painted line back into a `Row`.
        let mut decoder = Self::new(MAX_COLS, 1, 0);
        for line in history_bytes.split_inclusive(|&byte| byte == b'\n' || byte == WRAPPED) {
            let (&end, text) = line.split_last()?;
            decoder.feed(text);
            let row = decoder.state.cursor_row();
            row.wrapped = end == WRAPPED;
            restore(row, history.end());
            history.push(row);
            row.clear(Colour::DEFAULT);
            decoder.state.carriage_return();
        }

        let (cols, rows) = clamp_size(saved.cols, saved.rows);
        let mut terminal =
            Self { state: State::new(cols, rows, history), parser: Default::default() };
        terminal.feed(screen_bytes);
        // The painted title is not a new one.
        terminal.take_events();
        terminal.parser.oversized = saved.oversized;
        let state = &mut terminal.state;
        state.marked_line = saved.marked_line;
        state.touched = saved.touched.clone().into();
        let on_screens = state.screen.rows.iter_mut().chain(&mut state.hidden_screen.rows);
        for (row, line) in on_screens.zip(state.history.end()..) {
            restore(row, line);
        }
        Some(terminal)
    }
}
