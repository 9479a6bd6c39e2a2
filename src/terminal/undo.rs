//! Bytes that give a terminal its defaults back, whatever it has been sent.

use super::emulator::Terminal;
use super::modes;
use super::osc::NAMED_COLOURS;
use super::paint::{go_to, set_tabs};
use super::state::Touched;

/// Ends any sequence that a terminal is in the middle of: CAN, and ST for those that ignore it.
pub const INTERRUPT: &[u8] = b"\x18\x1b\\";

/// All that the bytes of `undo` depend on, so that a change is cheap to notice.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Undo {
    touched: Touched,
    tab_cols: usize,
    /// How many titles the terminal has been made to push.
    titles: usize,
}

impl Undo {
    pub fn without_titles(self) -> Self {
        Self { titles: 0, ..self }
    }

    /// Leaves the terminal on its primary screen, with the cursor where it was there.
    pub fn write(self, out: &mut Vec<u8>) {
        let touched = self.touched;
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
        out.extend_from_slice(b"\x1b8");
        if touched.origin_mode {
            out.extend_from_slice(b"\x1b[?6l\x1b[9999H");
        }
        modes::undo(touched.modes, out);
        out.extend_from_slice(
            b"\x1b[?7h\x1b[4l\x1b[20l\x1b>\x1b[>4m\x1b[0m\x1b]8;;\x1b\\\x1b(B\x1b)B\x0f",
        );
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
        for _ in 0..self.titles {
            out.extend_from_slice(b"\x1b[23;0t");
        }
    }
}

impl Terminal {
    pub fn undo(&self) -> Undo {
        let state = &self.state;
        let tab_cols = if state.touched.tabs { state.cols } else { 0 };
        Undo { touched: state.touched, tab_cols, titles: state.titles.len() }
    }

    /// After `undo`, takes the cursor to the start of a free row below all that the program wrote.
    pub fn park(&self, out: &mut Vec<u8>) {
        let state = &self.state;
        let cursor =
            if state.alternate == Some(1049) { &state.primary().saved } else { &state.cursor };
        match state.primary().used_rows().checked_sub(1).filter(|&last| last >= cursor.row) {
            Some(last) => {
                go_to(out, last, 0);
                out.extend_from_slice(b"\r\n");
            }
            None => go_to(out, cursor.row, 0),
        }
    }
}
