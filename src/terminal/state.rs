//! Everything that a terminal remembers between one byte and the next.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use super::charset::Charsets;
use super::event::{Pending, Signal};
use super::history::History;
use super::image::Images;
use super::modes::{Modes, TouchedModes};
use super::repaints::Repaints;
use super::row::Row;
use super::status_records::Records;
use super::style::Style;
use super::watch::{Spill, Watch};

/// The position with all else that DECSC saves.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cursor {
    pub row: usize,
    pub col: usize,
    /// The last column has been written, and the next character starts a new row.
    pub pending_wrap: bool,
    pub origin_mode: bool,
    pub pen: Style,
    pub charsets: Charsets,
}

impl Cursor {
    /// The column after the text that has brought it here, which is one further if a wrap is pending.
    pub fn end_col(&self) -> usize {
        self.col + usize::from(self.pending_wrap)
    }
}

/// The kitty keyboard protocol's flags, and those that a pop returns to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyboardFlags {
    pub current: u8,
    pub earlier: Vec<u8>,
}

/// What the primary and the alternate screen each have their own of.
#[derive(Default)]
pub struct Screen {
    /// Empty for the alternate screen while it is not in use.
    pub rows: VecDeque<Row>,
    pub saved: Cursor,
    /// Changes whenever the program saves the cursor.
    pub saves: u32,
    pub keyboard: KeyboardFlags,
}

impl Screen {
    /// Whether it has a saved cursor or keyboard flags that a new one has not.
    pub fn has_saved_state(&self) -> bool {
        self.saved != Cursor::default() || self.keyboard != KeyboardFlags::default()
    }

    /// How many rows there are down to the last that shows anything.
    pub fn used_rows(&self) -> usize {
        self.rows.iter().rposition(|row| !row.is_blank()).map_or(0, |last| last + 1)
    }
}

/// See `clusters.rs`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clusters {
    /// Mode 2027, where the short paths can see it.
    pub are_counted: bool,
    /// Text of doubtful width has been written. Until then, nothing here costs anything.
    pub are_seen: bool,
    /// The cursor has come by writing, and has not been sent to a column or a row since. So a
    /// terminal that counts otherwise has it somewhere else.
    pub cursor_follows: bool,
    pub saved_cursor_follows: bool,
}

/// A sequence that is painted again as it came; see `settings.rs`.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// What it sets.
    pub name: String,
    pub sequence: String,
}

#[derive(Debug)]
pub struct Palette {
    /// The sequence that pushed it.
    pub push: &'static str,
    pub colours: Vec<Setting>,
}

#[derive(Debug)]
pub struct PushedPen {
    pub style: Style,
    /// The codes of what a pop brings back; all of it if there are none.
    pub parts: Vec<usize>,
}

/// What so few programs use that it has no room until one does.
#[derive(Debug, Default)]
pub struct Rare {
    pub palettes: Vec<Palette>,
    pub pens: Vec<PushedPen>,
    pub progress: Option<String>,
    /// The name of the mouse pointer's shape, and those that a pop returns to. The default has none.
    pub pointer: String,
    pub earlier_pointers: Vec<String>,
}

/// The uncommon things that the program has ever changed. Undoing them all is right at any time,
/// even for a terminal that has missed some output.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Touched {
    pub modes: TouchedModes,
    pub tabs: bool,
    pub palette: bool,
    pub cursor_shape: bool,
    pub charsets: bool,
    pub origin_mode: bool,
    /// Modes 47 and 1047.
    pub old_alternate: bool,
    /// OSC 7501.
    pub status: bool,
    pub line_sizes: bool,
    pub protection: bool,
}

#[derive(Default)]
pub struct State {
    pub cols: usize,
    pub rows: usize,
    /// The width and height of the screen, or zeros if no terminal has told.
    pub pixels: [u16; 2],
    pub screen: Screen,
    pub hidden_screen: Screen,
    /// The mode by which the alternate screen was entered, while it is in use.
    pub alternate: Option<u16>,
    pub history: History,
    /// Rows from this number on may hold text written since `Terminal::mark`.
    pub marked_line: u64,
    pub repaints: Repaints,

    pub cursor: Cursor,
    /// The scroll region.
    pub region_rows: Range<usize>,
    pub region_cols: Range<usize>,
    /// `None` for one stop every eight columns.
    pub tabs: Option<Vec<bool>>,

    pub autowrap: bool,
    pub insert_mode: bool,
    pub newline_mode: bool,
    pub side_margins: bool,
    pub synchronized: bool,
    pub application_keypad: bool,
    pub modify_other_keys: u8,
    pub cursor_shape: u8,
    /// Every erase spares protected cells; see `protection.rs`.
    pub guards_areas: bool,
    /// DECSACE.
    pub restyled_extent: u8,
    pub modes: Modes,
    pub clusters: Clusters,

    pub title: Option<String>,
    pub titles: Vec<Option<String>>,
    pub settings: Vec<Setting>,
    pub rare: Option<Box<Rare>>,
    /// What undoes all that the program has ever set, and that `touched` does not tell of.
    pub resets: Option<Rc<str>>,
    pub records: Records,
    /// The pieces of a notification whose last piece is still to come.
    pub notification_so_far: String,
    /// `None` while there are none.
    pub images: Option<Box<Images>>,
    /// See `Terminal::set_stays_on_sixels`.
    pub stays_on_sixels: bool,
    /// A terminal has acknowledged one of its kitty images, so the program may wait for that again.
    pub acknowledges_images: bool,
    pub link_bytes: Rc<Cell<usize>>,
    pub touched: Touched,

    pub events: Pending,
    pub watch: Watch,
    pub spill: Spill,
    /// No more bytes are taken until the spill has been seen to.
    pub is_stopped: bool,
    /// Room for the cells on their way from one row to another. It is empty between copies.
    pub copied: Row,
    /// What the bytes being fed have cost so far; see `budget.rs`.
    pub work: usize,
}

impl State {
    pub fn new(cols: usize, rows: usize, history: History) -> Self {
        let mut state = Self { cols, rows, history, autowrap: true, ..Self::default() };
        state.screen.rows.resize_with(rows, Row::default);
        state.reset_region();
        state
    }

    pub fn primary(&self) -> &Screen {
        if self.alternate.is_some() { &self.hidden_screen } else { &self.screen }
    }

    /// The width and height of a cell in pixels.
    pub fn cell(&self) -> Option<(usize, usize)> {
        let [width, height] = self.pixels.map(usize::from);
        Some((width / self.cols, height / self.rows)).filter(|&(width, height)| width * height > 0)
    }

    pub fn rare(&self) -> &Rare {
        const UNUSED: &Rare = &Rare {
            palettes: Vec::new(),
            pens: Vec::new(),
            progress: None,
            pointer: String::new(),
            earlier_pointers: Vec::new(),
        };
        self.rare.as_deref().unwrap_or(UNUSED)
    }

    pub fn rare_mut(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    pub fn reset_region(&mut self) {
        self.region_rows = 0..self.rows;
        self.region_cols = 0..self.cols;
    }

    pub fn has_side_margins(&self) -> bool {
        self.region_cols.start > 0 || self.region_cols.end < self.cols
    }

    pub fn cursor_row(&mut self) -> &mut Row {
        &mut self.screen.rows[self.cursor.row]
    }

    /// RIS. History goes too, as in xterm.
    pub fn reset(&mut self) {
        self.history.clear();
        self.events.title = true;
        self.events.signal(Signal::Title(String::new()));
        self.events.signal(Signal::Status(None));
        let rows = self.screen.rows.iter().chain(&self.hidden_screen.rows);
        let work = self.work + rows.map(Row::weight).sum::<usize>();
        *self = Self {
            work,
            touched: self.touched,
            resets: self.resets.take(),
            pixels: self.pixels,
            stays_on_sixels: self.stays_on_sixels,
            acknowledges_images: self.acknowledges_images,
            watch: self.watch,
            spill: self.spill,
            marked_line: self.marked_line,
            repaints: std::mem::take(&mut self.repaints),
            events: std::mem::take(&mut self.events),
            ..Self::new(self.cols, self.rows, std::mem::take(&mut self.history))
        };
        self.spill_all();
        self.spill(|spill| spill.clears = Some(b"\x1bc"));
    }

    /// DECSTR.
    pub fn soft_reset(&mut self) {
        use super::modes::{CURSOR_KEYS, CURSOR_VISIBLE, REVERSE_WRAP, REVERSE_WRAP_ANYWHERE};
        self.reset_region();
        self.spill(|spill| spill.margins = true);
        self.cursor = Cursor { row: self.cursor.row, col: self.cursor.col, ..Cursor::default() };
        self.screen.saved = Cursor::default();
        self.insert_mode = false;
        self.side_margins = false;
        self.application_keypad = false;
        self.autowrap = true;
        self.guards_areas = false;
        self.modes.set(CURSOR_VISIBLE, true);
        for mode in [CURSOR_KEYS, REVERSE_WRAP, REVERSE_WRAP_ANYWHERE] {
            self.modes.set(mode, false);
        }
    }
}

/// Noting what a step does to a terminal that is passed the same bytes; see `watch.rs`.
impl State {
    pub fn spill(&mut self, mark: impl FnOnce(&mut Spill)) {
        if self.watch.fence {
            mark(&mut self.spill);
            self.is_stopped |= Spill { status: false, ..self.spill } != Spill::default();
        }
    }

    /// The terminal has another screen, or its margins back, so the status line is set up anew.
    pub fn spill_all(&mut self) {
        self.spill(|spill| {
            spill.status = true;
            spill.margins = true;
        });
    }

    /// The cursor was sent to this row, or as near as it could go.
    pub fn aim_at(&mut self, row: usize) {
        if row >= self.rows {
            self.spill(|spill| spill.cursor = true);
        }
    }

    /// Rows of the screen are about to enter history.
    pub fn note_history(&mut self) {
        if self.watch.history {
            self.spill.scrolls = true;
            self.is_stopped = true;
        }
    }
}
