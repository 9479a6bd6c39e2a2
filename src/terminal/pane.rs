//! Painting a screen into a part of a terminal, and giving that terminal one program's input modes.

use std::ops::Range;

use super::budget::Budget;
use super::emulator::Terminal;
use super::glyph;
use super::mirror::{Rows, first_row};
use super::modes::{
    self, BRACKETED_PASTE, CURSOR_KEYS, CURSOR_VISIBLE, FOCUS_REPORTS, SIZE_REPORTS, THEME_REPORTS,
};
use super::paint::{csi, go_to};
use super::paint_images::write_part;
use super::row::Row;
use crate::escape::mouse::{Encoding, Tracking};

/// What a part of the terminal has been sent. A new one assumes nothing.
#[derive(Default)]
pub struct Pane {
    rows: Rows,
    /// It has been sent text that a terminal may draw wider than we count it.
    pub may_overflow: bool,
}

impl Pane {
    /// Writes the rows that have changed, to a terminal that does not wrap. Returns whether the budget
    /// was enough for the last of them.
    pub fn update(
        &mut self,
        terminal: &Terminal,
        cols: Range<usize>,
        rows: Range<usize>,
        budget: &mut Budget,
        out: &mut Vec<u8>,
    ) -> bool {
        let (top, mut part) = (first_row(terminal, rows.len()), Row::default());
        let write = |index, piece: &mut Vec<u8>| {
            match terminal.state.screen.rows.get(top + index) {
                Some(row) => {
                    row.slice(0..cols.len(), &mut part);
                    part.copy_seams(row);
                    part.contain(cols.len());
                }
                None => part = Row::default(),
            }
            write_part(&mut part, &cols, piece);
        };
        let send = |index, piece: &[u8]| {
            go_to(out, rows.start + index, cols.start);
            out.extend_from_slice(piece);
            self.may_overflow |= glyph::may_have_doubtful_width(piece);
        };
        self.rows.sweep(rows.len(), budget, write, send)
    }
}

/// What a program has asked of the keyboard and the cursor. The default is a terminal's own.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Controls {
    cursor_keys: bool,
    bracketed_paste: bool,
    focus_reports: bool,
    application_keypad: bool,
    newline_mode: bool,
    modify_other_keys: u8,
    kitty_flags: u8,
    cursor_shape: u8,
}

impl Controls {
    /// Writes what takes a terminal from `self` to `next`, and becomes `next`.
    pub fn change_to(&mut self, next: Self, out: &mut Vec<u8>) {
        for (mode, was, is) in [
            (CURSOR_KEYS, self.cursor_keys, next.cursor_keys),
            (BRACKETED_PASTE, self.bracketed_paste, next.bracketed_paste),
            (FOCUS_REPORTS, self.focus_reports, next.focus_reports),
        ] {
            if was != is {
                modes::write_switch(out, mode, is);
            }
        }
        if self.application_keypad != next.application_keypad {
            out.extend_from_slice(if next.application_keypad { b"\x1b=" } else { b"\x1b>" });
        }
        if self.newline_mode != next.newline_mode {
            csi(out, "", &[20], if next.newline_mode { "h" } else { "l" });
        }
        if self.modify_other_keys != next.modify_other_keys {
            csi(out, ">", &[4, next.modify_other_keys.into()], "m");
        }
        if self.kitty_flags != next.kitty_flags {
            csi(out, "=", &[next.kitty_flags.into(), 1], "u");
        }
        if self.cursor_shape != next.cursor_shape {
            csi(out, "", &[next.cursor_shape.into()], " q");
        }
        *self = next;
    }
}

impl Terminal {
    pub fn controls(&self) -> Controls {
        let state = &self.state;
        Controls {
            cursor_keys: state.modes.is_on(CURSOR_KEYS),
            bracketed_paste: state.modes.is_on(BRACKETED_PASTE),
            focus_reports: state.modes.is_on(FOCUS_REPORTS),
            application_keypad: state.application_keypad,
            newline_mode: state.newline_mode,
            modify_other_keys: state.modify_other_keys,
            kitty_flags: state.screen.keyboard.current,
            cursor_shape: state.cursor_shape,
        }
    }

    /// Which reports of the mouse the program wants, if any.
    pub fn mouse_tracking(&self) -> Option<Tracking> {
        Tracking::ALL.into_iter().find(|tracking| self.state.modes.is_on(tracking.mode()))
    }

    pub fn mouse_encoding(&self) -> Encoding {
        let chosen = Encoding::MODES.into_iter().find(|&(mode, _)| self.state.modes.is_on(mode));
        chosen.map_or(Encoding::Bytes, |(_, encoding)| encoding)
    }

    pub fn wants_focus_reports(&self) -> bool {
        self.state.modes.is_on(FOCUS_REPORTS)
    }

    pub fn wants_theme_reports(&self) -> bool {
        self.state.modes.is_on(THEME_REPORTS)
    }

    /// Such a program may pay no heed to SIGWINCH.
    pub fn wants_size_reports(&self) -> bool {
        self.state.modes.is_on(SIZE_REPORTS)
    }

    /// The program is in the middle of a frame that it wants shown whole.
    pub fn is_synchronizing(&self) -> bool {
        self.state.synchronized
    }

    /// The row and column of the cursor in a pane of this size, if it shows there.
    pub fn cursor_within(&self, cols: usize, rows: usize) -> Option<(usize, usize)> {
        let cursor = &self.state.cursor;
        let shows = self.state.modes.is_on(CURSOR_VISIBLE) && cursor.col < cols;
        shows.then(|| (cursor.row - first_row(self, rows), cursor.col))
    }
}
