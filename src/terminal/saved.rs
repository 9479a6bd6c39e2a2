//! A terminal and its readers written down, for another build to take up.
//!
//! The types here are the format, so a new field needs `#[serde(default)]`.
//!
//! History and screens travel as what the painter writes, which any build can read whatever its
//! own packing is. Each row of history ends in LF, or in VT if it is wrapped, so numbers are kept.

use std::io::{self, BufRead, ErrorKind, Take, Write};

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
const PIECE_BYTES: usize = 64 * 1024;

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

/// What a saved terminal holds besides its screens.
#[derive(Default)]
struct SavedHistory {
    first_line: u64,
    bytes: usize,
    old_text: Vec<(u64, u32, u32)>,
}

impl Saved {
    /// A terminal of the same size with nothing on it, whose rows go on with the same numbering.
    pub fn empty_terminal(&self) -> Terminal {
        let (cols, rows) = clamp_size(self.cols, self.rows);
        let mut state = State::new(cols, rows, History::new(self.scrollback, self.first_line));
        state.touched = self.touched.clone().into();
        Terminal { state, parser: Default::default() }
    }
}

impl Terminal {
    /// Appends the bytes to `out`. `save_to` does the same with no copy of them in memory.
    #[cfg(any(test, fuzzing))]
    pub fn save(&self, out: &mut Vec<u8>) -> Saved {
        self.save_to(out).expect("writing to memory cannot fail").0
    }

    /// Writes the bytes in pieces, for `load_from` or `load`, and returns their length too. A
    /// caller that must store either result before the bytes can first save to `io::sink()`.
    pub fn save_to(&self, out: &mut impl Write) -> io::Result<(Saved, u64)> {
        let history = &self.state.history;
        let mut saved = SavedHistory { first_line: history.first(), ..SavedHistory::default() };
        let (mut row, mut piece) = (Row::default(), Vec::new());
        for (record, line) in history.from(history.first()).zip(history.first()..) {
            record.unpack(&mut row);
            saved.old_text.extend(self.old_text(&row, line));
            Stream::new(MAX_COLS).write(&row, row.text.len(), &mut piece);
            piece.push(if row.wrapped { WRAPPED } else { b'\n' });
            if piece.len() >= PIECE_BYTES {
                out.write_all(&piece)?;
                saved.bytes += piece.len();
                piece.clear();
            }
        }
        let written = saved.bytes;
        saved.bytes += piece.len();
        let saved = self.save_after(saved, &mut piece);
        out.write_all(&piece)?;
        Ok((saved, (written + piece.len()) as u64))
    }

    /// Like `save`, but with no history, so that its cost depends on the screens alone. The rows
    /// of the loaded terminal go on with the same numbers.
    pub fn save_screen(&self, out: &mut Vec<u8>) -> Saved {
        let none = SavedHistory { first_line: self.top_line(), ..SavedHistory::default() };
        self.save_after(none, out)
    }

    /// Appends all that comes after history.
    fn save_after(&self, mut history: SavedHistory, out: &mut Vec<u8>) -> Saved {
        let state = &self.state;
        let on_screens = state.screen.rows.iter().chain(&state.hidden_screen.rows);
        for (row, line) in on_screens.zip(self.top_line()..) {
            history.old_text.extend(self.old_text(row, line));
        }
        CatchUp::new(self.top_line(), state.cols).screen(self, out);
        out.extend_from_slice(&self.parser.unfinished);
        Saved {
            cols: state.cols,
            rows: state.rows,
            scrollback: state.history.max_lines(),
            first_line: history.first_line,
            history_bytes: history.bytes,
            marked_line: state.marked_line,
            old_text: history.old_text,
            touched: state.touched.into(),
            oversized: self.parser.oversized,
        }
    }

    fn old_text(&self, row: &Row, line: u64) -> Option<(u64, u32, u32)> {
        let has_some = line >= self.state.marked_line && row.old_head | row.old_tail != 0;
        has_some.then_some((line, row.old_head, row.old_tail))
    }

    /// `None` if the bytes are too few. `load_from` needs no copy of them in memory.
    pub fn load(saved: &Saved, bytes: &[u8]) -> Option<Self> {
        Self::load_from(saved, bytes, bytes.len() as u64).ok()
    }

    /// Reads exactly `length` bytes, which any of the ways to save has written.
    pub fn load_from(saved: &Saved, input: impl BufRead, length: u64) -> io::Result<Self> {
        let screen_length = length.checked_sub(saved.history_bytes as u64);
        let screen_length = screen_length.ok_or(ErrorKind::InvalidData)?;
        let mut input = input.take(saved.history_bytes as u64);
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
        read_pieces(&mut input, |piece| {
            for line in piece.split_inclusive(|&byte| byte == b'\n' || byte == WRAPPED) {
                let [text @ .., end @ (b'\n' | WRAPPED)] = line else { return decoder.feed(line) };
                decoder.feed(text);
                let row = decoder.state.cursor_row();
                row.wrapped = *end == WRAPPED;
                restore(row, history.end());
                history.push(row);
                row.clear(Colour::DEFAULT);
                decoder.state.carriage_return();
            }
        })?;

        let (cols, rows) = clamp_size(saved.cols, saved.rows);
        let mut terminal =
            Self { state: State::new(cols, rows, history), parser: Default::default() };
        input.set_limit(screen_length);
        read_pieces(&mut input, |piece| terminal.feed(piece))?;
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
        Ok(terminal)
    }
}

/// Hands over all the bytes up to the input's limit.
fn read_pieces(input: &mut Take<impl BufRead>, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    while input.limit() > 0 {
        let piece = match input.fill_buf() {
            Ok([]) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(piece) => piece,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        let length = piece.len();
        take(piece);
        input.consume(length);
    }
    Ok(())
}
