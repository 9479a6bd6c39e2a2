//! Bytes that give a terminal its defaults back, whatever it has been sent.

use std::rc::Rc;

use super::colours::NAMED_COLOURS;
use super::emulator::Terminal;
use super::indicators::Indicators;
use super::modes;
use super::paint::{ERASE_FROM_ROW, ERASE_IN_PLACE, csi, go_to, set_tabs};
use super::state::{Cursor, State, Touched};
use super::stream::Stream;
use crate::escape::status::CLEAR_ALL;

/// Ends any sequence that a terminal is in the middle of: CAN, and ST for those that ignore it.
pub const INTERRUPT: &[u8] = b"\x18\x1b\\";

/// All that the bytes of `undo` depend on, so that a change is cheap to notice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Undo {
    touched: Touched,
    resets: Option<Rc<str>>,
    tab_cols: usize,
    /// How many titles the terminal has been made to push.
    titles: usize,
    status_rows: usize,
}

impl Undo {
    pub fn without_titles(self) -> Self {
        Self { titles: 0, ..self }
    }

    pub fn with_status_rows(self, status_rows: usize) -> Self {
        Self { status_rows, ..self }
    }

    /// For a terminal that has had the `Controls` of any program, and these indicators.
    pub fn of_panes(indicators: &Indicators) -> Self {
        let touched = Touched { cursor_shape: true, status: true, ..Touched::default() };
        let resets = Some(indicators.resets()).filter(|it| !it.is_empty()).map(Rc::from);
        Self { touched, resets, ..Self::default() }
    }

    /// For a terminal that is about to show a program: also has it save what the user has chosen.
    pub fn write_first(&self, out: &mut Vec<u8>) {
        self.write(out);
        modes::save_preferences(out);
    }

    /// Leaves the terminal on its primary screen, with the cursor where it was there.
    pub fn write(&self, out: &mut Vec<u8>) {
        let touched = self.touched;
        // First, since some of what they end would swallow the rest.
        out.extend_from_slice(self.resets.as_deref().unwrap_or_default().as_bytes());
        // Each screen has its own keyboard flags. Leaving the alternate screen and resetting the
        // margins can both move the cursor, so each is done between a save and a restore.
        out.extend_from_slice(b"\x1b[?2026l\x1b7\x1b[<99u");
        if touched.old_alternate {
            out.extend_from_slice(b"\x1b[?47l\x1b[?1047l");
        }
        out.extend_from_slice(b"\x1b[?1049l\x1b8\x1b7\x1b[<99u\x1b[?69l\x1b[r");
        if touched.tabs {
            set_tabs((0..self.tab_cols).step_by(8), out);
        }
        if self.status_rows > 0 {
            out.extend_from_slice(b"\x1b[0m\x1b[9999H\x1b[2K");
            out.extend(b"\x1b[A\x1b[2K".repeat(self.status_rows - 1));
        }
        out.extend_from_slice(b"\x1b8");
        if touched.origin_mode {
            out.extend_from_slice(b"\x1b[?6l\x1b[9999H");
        }
        modes::undo(touched.modes, out);
        out.extend_from_slice(
            b"\x1b[?7h\x1b[4l\x1b[20l\x1b>\x1b[>4m\x1b[0m\x1b]8;;\x1b\\\x1b(B\x1b)B\x0f",
        );
        if touched.protection {
            // Turning it on is what ends the guarding of areas.
            out.extend_from_slice(b"\x1b[1\"q\x1b[0\"q");
        }
        if touched.charsets {
            out.extend_from_slice(b"\x1b*B\x1b+B");
        }
        if touched.cursor_shape {
            out.extend_from_slice(b"\x1b[0 q");
        }
        if touched.palette {
            for code in NAMED_COLOURS.map(|code| code + 100).into_iter().chain([104]) {
                out.extend_from_slice(format!("\x1b]{code}\x07").as_bytes());
            }
        }
        if touched.status {
            out.extend_from_slice(CLEAR_ALL);
        }
        for _ in 0..self.titles {
            out.extend_from_slice(b"\x1b[23;0t");
        }
    }
}

impl Terminal {
    pub fn undo(&self) -> Undo {
        let state = &self.state;
        let tab_cols = if state.touched.tabs { state.cols } else { 0 };
        Undo {
            touched: state.touched,
            resets: state.resets.clone(),
            tab_cols,
            titles: state.titles.len(),
            status_rows: 0,
        }
    }

    /// After `undo`, takes the cursor to the start of a free row below all that the program wrote.
    pub fn park(&self, out: &mut Vec<u8>) {
        let state = &self.state;
        let cursor = state.primary_cursor();
        match state.primary().used_rows().checked_sub(1).filter(|&last| last >= cursor.row) {
            Some(last) => {
                go_to(out, last, 0);
                out.extend_from_slice(b"\r\n");
            }
            None => go_to(out, cursor.row, 0),
        }
    }

    /// After `undo` and before another paint. `ERASE_IN_PLACE` erases the first two rows from
    /// within, which leaves them their size.
    pub fn reset_line_sizes(&self, out: &mut Vec<u8>) {
        if self.state.touched.line_sizes {
            out.extend_from_slice(b"\x1b7\x1b[H\x1b#5\x1b[2H\x1b#5\x1b8");
        }
    }

    pub fn has_primary_text(&self) -> bool {
        self.state.primary().used_rows() > 0
    }

    /// In place of `park`, for a terminal of this width that may show anything: writes a heading
    /// and the primary screen's text over it.
    pub fn park_under(&self, heading: &str, width: usize, out: &mut Vec<u8>) {
        out.extend_from_slice(&[ERASE_IN_PLACE, heading.as_bytes()].concat());
        let (screen, mut stream) = (self.state.primary(), Stream::new(width));
        for row in screen.rows.range(..screen.used_rows()) {
            stream.write(row, row.visible_len(), out);
            if !row.wrapped {
                stream.end_line(out);
            }
        }
    }

    /// After `undo`, erases the screen, which it finds by the cursor. A terminal that has been
    /// resized may have moved it, and may show rows of its scrollback above it.
    pub fn erase_around_cursor(&self, out: &mut Vec<u8>) {
        if let rows @ 1.. = self.state.primary_cursor().row {
            csi(out, "", &[rows], "A");
        }
        out.extend_from_slice(ERASE_FROM_ROW);
    }
}

impl State {
    /// Where a terminal's cursor is after `undo`.
    fn primary_cursor(&self) -> &Cursor {
        if self.alternate == Some(1049) { &self.primary().saved } else { &self.cursor }
    }
}
