//! What follows an undo: the cursor is put below the program's text, or that text is erased.

use super::emulator::Terminal;
use super::encode::{csi, go_to};
use super::paint::{ERASE_FROM_ROW, ERASE_IN_PLACE};
use super::state::{Cursor, State};
use super::stream::Stream;

impl Terminal {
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
