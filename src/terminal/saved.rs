//! A terminal and its readers written down, for another build to take up.
//!
//! The types here are the format, so a new field needs `#[serde(default)]`.
//!
//! Screens travel as what the painter writes, and history as blocks (`block.rs`). Before version 3
//! of the handover, history was painted too: each row ended in LF, or in VT if it was wrapped.

use std::io::{self, BufRead, ErrorKind, Take};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::block::{SavedHistory, Stash};
use super::budget::Budget;
use super::emulator::Terminal;
use super::history::History;
use super::modes::TouchedModes;
use super::paint::CatchUp;
use super::row::Row;
use super::state::{Clusters, State, Touched};
use super::stream::Stream;
use super::style::Colour;
use super::transcript::Transcript;
use crate::limits::MAX_COLS;

const WRAPPED: u8 = 0x0b;

/// The part of a terminal that painting cannot carry. The rest goes as bytes beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    cols: usize,
    rows: usize,
    scrollback: usize,
    first_line: u64,
    /// How many of the bytes are painted history, which is no longer written.
    history_bytes: usize,
    marked_line: u64,
    /// For each row from `marked_line` on with old text: its number, and that text's extent.
    old_text: Vec<(u64, u32, u32)>,
    touched: SavedTouched,
    oversized: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pixels: Option<[u16; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clusters: Option<SavedClusters>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    stays_on_sixels: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    acknowledges_images: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    resets: Option<String>,
}

/// Painting would give seams of its own, and in an earlier build it made one after each cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct SavedClusters {
    cursor_follows: bool,
    saved_cursor_follows: bool,
    /// A line for each: its row on the two screens, and its entry as `block.rs` describes it.
    seams: String,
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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    status: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    line_sizes: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    protection: bool,
    /// The bits of `modes` that it has no room for.
    #[serde(default, skip_serializing_if = "is_zero")]
    later_modes: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    raised_modes: u64,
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

fn is_zero(bits: &u64) -> bool {
    *bits == 0
}

impl From<Touched> for SavedTouched {
    fn from(touched: Touched) -> Self {
        Self {
            modes: touched.modes.set as u32,
            later_modes: touched.modes.set >> 32,
            raised_modes: touched.modes.raised,
            protection: touched.protection,
            tabs: touched.tabs,
            palette: touched.palette,
            cursor_shape: touched.cursor_shape,
            charsets: touched.charsets,
            origin_mode: touched.origin_mode,
            old_alternate: touched.old_alternate,
            status: touched.status,
            line_sizes: touched.line_sizes,
        }
    }
}

impl From<SavedTouched> for Touched {
    fn from(saved: SavedTouched) -> Self {
        Self {
            modes: TouchedModes {
                set: saved.later_modes << 32 | u64::from(saved.modes),
                raised: saved.raised_modes,
            },
            protection: saved.protection,
            tabs: saved.tabs,
            palette: saved.palette,
            cursor_shape: saved.cursor_shape,
            charsets: saved.charsets,
            origin_mode: saved.origin_mode,
            old_alternate: saved.old_alternate,
            status: saved.status,
            line_sizes: saved.line_sizes,
        }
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
        let Transcript { line, end, ansi, begun, missed, .. } = transcript;
        Self { line, end, ansi, begun, missed }
    }
}

impl From<SavedTranscript> for Transcript {
    fn from(saved: SavedTranscript) -> Self {
        let SavedTranscript { line, end, ansi, begun, missed } = saved;
        Self { line, end, ansi, begun, missed, starts: None }
    }
}

impl Saved {
    /// A terminal of the same size with nothing on it, whose rows go on with the same numbering.
    pub fn empty_terminal(&self) -> Terminal {
        let history = History::new(self.scrollback, self.first_line);
        let mut terminal = Terminal::with_history(self.cols, self.rows, history);
        terminal.state.touched = self.touched.clone().into();
        terminal.state.resets = self.resets.as_deref().map(Rc::from);
        terminal
    }
}

impl Terminal {
    /// Moves history into a stash, or with none back into memory, as far as the budget allows.
    /// `before` starts at `u64::MAX`, and goes on with what is returned until that is `None`.
    pub fn move_history(
        &mut self,
        before: u64,
        stash: Option<&Rc<dyn Stash>>,
        budget: &mut Budget,
    ) -> io::Result<Option<u64>> {
        self.state.history.move_chunks(before, stash, budget)
    }

    /// It costs a copy of the history that `move_history` has not put in this stash.
    pub fn save_history(&self, stash: &Rc<dyn Stash>) -> io::Result<SavedHistory> {
        self.state.history.save(stash)
    }

    /// For a terminal that has just been loaded. Nothing is read from the stash yet.
    pub fn load_history(&mut self, saved: &SavedHistory, stash: &Rc<dyn Stash>) -> io::Result<()> {
        let history = self.state.history.restore(saved, stash);
        self.state.history = history.ok_or(ErrorKind::InvalidData)?;
        Ok(())
    }

    /// Appends all but history, so its cost depends on the screens alone. The rows of the loaded
    /// terminal go on with the same numbers.
    pub fn save_screen(&self, out: &mut Vec<u8>) -> Saved {
        CatchUp::new(self.top_line(), self.state.cols).screen(self, out);
        self.save_painted(out)
    }

    /// Ends what `save_screen` would write, for a caller that has painted the screens in steps.
    pub fn save_painted(&self, out: &mut Vec<u8>) -> Saved {
        let state = &self.state;
        let on_screens = state.screen.rows.iter().chain(&state.hidden_screen.rows);
        let numbered = on_screens.zip(self.top_line()..);
        let old_text = numbered.filter_map(|(row, line)| self.old_text(row, line)).collect();
        out.extend_from_slice(&self.parser.unfinished);
        Saved {
            cols: state.cols,
            rows: state.rows,
            scrollback: state.history.max_lines(),
            first_line: self.top_line(),
            history_bytes: 0,
            marked_line: state.marked_line,
            old_text,
            touched: state.touched.into(),
            oversized: self.parser.oversized,
            pixels: state.cell().map(|_| state.pixels),
            resets: state.resets.as_deref().map(String::from),
            clusters: state.clusters.are_seen.then(|| state.save_clusters()),
            stays_on_sixels: state.stays_on_sixels,
            acknowledges_images: state.acknowledges_images,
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

    /// Reads exactly `length` bytes, which may start with painted history.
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

        let mut terminal = Self::with_history(saved.cols, saved.rows, history);
        input.set_limit(screen_length);
        read_pieces(&mut input, |piece| terminal.feed(piece))?;
        // The painted title is not a new one.
        terminal.take_events();
        terminal.parser.oversized = saved.oversized;
        let state = &mut terminal.state;
        state.marked_line = saved.marked_line;
        state.pixels = saved.pixels.unwrap_or_default();
        state.stays_on_sixels = saved.stays_on_sixels;
        state.acknowledges_images = saved.acknowledges_images;
        state.touched = saved.touched.clone().into();
        state.resets = saved.resets.as_deref().map(Rc::from).or(state.resets.take());
        let on_screens = state.screen.rows.iter_mut().chain(&mut state.hidden_screen.rows);
        for (row, line) in on_screens.zip(state.history.end()..) {
            restore(row, line);
        }
        state.restore_clusters(saved.clusters.as_ref());
        Ok(terminal)
    }
}

impl State {
    fn save_clusters(&self) -> SavedClusters {
        let mut seams = String::new();
        for (index, row) in self.screen.rows.iter().chain(&self.hidden_screen.rows).enumerate() {
            row.each_seam_entry(|col, text| seams += &format!("{index} {col} {text}\n"));
        }
        let Clusters { cursor_follows, saved_cursor_follows, .. } = self.clusters;
        SavedClusters { cursor_follows, saved_cursor_follows, seams }
    }

    fn restore_clusters(&mut self, saved: Option<&SavedClusters>) {
        let mut rows: Vec<_> =
            self.screen.rows.iter_mut().chain(&mut self.hidden_screen.rows).collect();
        for attached in rows.iter_mut().filter_map(|row| row.attached.as_mut()) {
            attached.seams.clear();
        }
        let Some(saved) = saved else { return };
        for line in saved.seams.lines() {
            let mut words = line.splitn(3, ' ');
            let mut number = || words.next().and_then(|word| word.parse::<usize>().ok());
            if let (Some(index), Some(col), Some(text)) = (number(), number(), words.next())
                && let Some(row) = rows.get_mut(index)
            {
                row.take_entries(&[(col, text)]);
            }
        }
        self.clusters.are_seen = true;
        self.clusters.cursor_follows = saved.cursor_follows;
        self.clusters.saved_cursor_follows = saved.saved_cursor_follows;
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
