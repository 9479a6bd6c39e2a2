//! A screen on which a terminal may wrap lines at other places than we do.
//!
//! It may then have more or fewer rows of text, so no row can be found by its number. The rows are
//! written from the top as far as they are used, and the cursor is placed from their end. That works
//! for the screen of a shell or a build, which has no state whose painting moves the cursor.

use super::encode::csi;
use super::glyph;
use super::state::State;

impl State {
    /// How many rows to write, if this is such a screen.
    pub fn flowing_rows(&self) -> Option<usize> {
        if !self.clusters.are_seen || !self.has_only_text() {
            return None;
        }
        let (rows, mut is_continued) = (&self.screen.rows, false);
        let is_in_doubt = rows.iter().any(|row| {
            let wraps = std::mem::replace(&mut is_continued, row.wrapped) || row.wrapped;
            row.has_doubtful_width(0..row.cols)
                && (wraps || row.cols + glyph::most_growth(&row.text) > self.cols)
        });
        let used = rows.iter().rposition(|row| !row.is_unwritten()).map_or(0, |last| last + 1);
        let count = used.max(self.cursor.row + 1);
        let can_place = !self.cursor.pending_wrap || self.is_at_end_of(count);
        (is_in_doubt && can_place && !rows[count - 1].wrapped).then_some(count)
    }

    fn has_only_text(&self) -> bool {
        let has_margins = self.region_rows.len() < self.rows || self.side_margins;
        let has_saved = self.screen.has_saved_state() || self.hidden_screen.has_saved_state();
        let has_saved_modes = self.modes.saved_others().next().is_some();
        let has_other_state = has_margins || has_saved || has_saved_modes || self.tabs.is_some();
        let is_primary = self.alternate.is_none() && !self.cursor.origin_mode;
        is_primary && !has_other_state && self.images.is_none()
    }

    /// Whether writing this many rows leaves a terminal's cursor where ours is.
    fn is_at_end_of(&self, count: usize) -> bool {
        let row = &self.screen.rows[self.cursor.row];
        let col = self.cursor.end_col();
        (self.cursor.row + 1, col) == (count, row.cols) && row.seams().is_empty()
    }

    /// Before them, makes the terminal's row the first of its screen, as writing all rows would.
    pub fn make_room(&self, count: usize, out: &mut Vec<u8>) {
        if count < self.rows {
            out.resize(out.len() + self.rows - 1, b'\n');
            csi(out, "", &[self.rows - 1], "A");
        }
    }

    /// Right after them.
    pub fn place_cursor_after(&self, count: usize, out: &mut Vec<u8>) {
        if self.is_at_end_of(count) {
            return;
        }
        if let rows @ 1.. = count - 1 - self.cursor.row {
            csi(out, "", &[rows], "A");
        }
        csi(out, "", &[self.cursor.col + 1], "G");
        self.follow_run(0, self.cols, out);
    }
}
