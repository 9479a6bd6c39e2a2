//! Bytes that give a terminal its defaults back, whatever it has been sent.

use std::rc::Rc;

use super::colours::NAMED_COLOURS;
use super::emulator::Terminal;
use super::indicators::Indicators;
use super::modes;
use super::paint::set_tabs;
use super::state::Touched;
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
}
