//! Characters that some terminals join into one cell, and others do not: `⚠️`, `👍🏽`, `🇳🇿`.
//!
//! Widths are counted by code point, unless the program has set mode 2027. Either way the viewer's
//! terminal may count otherwise, so the painter writes text as the program did: in one run, or
//! placed by column where that was. `seams.rs` keeps those places.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::budget::STEP;
use super::glyph;
use super::state::State;
use crate::limits::CLUSTER_BYTES;

impl State {
    /// Before some cells of the cursor's row are written or erased.
    #[inline]
    pub fn note_edit(&mut self, cols: Range<usize>) {
        if self.clusters.are_seen {
            let is_placed = !self.clusters.cursor_follows;
            self.work += self.cursor_row().note_edit(cols, is_placed);
        }
    }

    /// After a character that makes a width doubtful.
    pub fn note_doubt(&mut self) {
        self.clusters.are_seen = true;
        self.clusters.cursor_follows = true;
        let end = self.cursor.end_col();
        self.cursor_row().end_run_at(end);
    }

    /// Whether `note_doubt` would change nothing, so that a run of text need not stop for it.
    #[inline]
    pub fn appends_after_doubt(&self) -> bool {
        self.clusters.are_seen && self.cursor.col >= self.screen.rows[self.cursor.row].cols
    }

    /// Under mode 2027: false if the start of this text cannot belong to the cell before the cursor.
    pub fn may_join(&mut self, text: &[u8]) -> bool {
        let row = &mut self.screen.rows[self.cursor.row];
        let last = self.cursor.col.checked_sub(1).filter(|&last| last < row.cols);
        let can_join = glyph::decode(text).is_some_and(|(c, _)| !c.is_ascii()) && !row.is_ascii();
        let Some(last) = last.filter(|_| can_join) else {
            return false;
        };
        let end = if last + 1 == row.cols {
            row.text.len()
        } else {
            self.work += row.index(last + 2);
            row.cell_at(last).1.end
        };
        glyph::ends_open(&row.text[..end])
    }

    /// Under mode 2027. Returns whether `c` has been taken by the cell before the cursor. A mark
    /// that leaves the cell as wide as it was is not: it is added as in any mode.
    pub fn join_cluster(&mut self, c: char, is_spacing: bool) -> bool {
        let Some(last) = self.col_before_cursor() else { return false };
        let row = &mut self.screen.rows[self.cursor.row];
        if last >= row.cols {
            return false;
        }
        self.work += 6 * STEP + row.index(last + 2);
        let (first, bytes) = row.cell_at(last);
        let (width, style) = (row.width_at(first), row.style_at(bytes.start).clone());
        let room = &mut [0; CLUSTER_BYTES];
        let Some(text) = glyph::joined(&row.text[bytes], c, room) else { return false };
        if first + width != last + 1 || !is_spacing && (width == 2 || text.width() < 2) {
            return false;
        }
        match (width, self.cursor.pending_wrap) {
            (2, _) => {}
            (_, false) => self.put_character(' ', 1),
            // There is no room for it to grow.
            _ if !self.autowrap => return is_spacing,
            _ => {
                self.cursor.pending_wrap = false;
                self.put_character('\u{3000}', 2);
            }
        }
        let end = self.cursor.end_col();
        let (row, cols) = (&mut self.screen.rows[self.cursor.row], end - 2..end);
        self.work += row.edit_work(&cols);
        row.put_cluster(cols.start, text.as_bytes(), &style, self.cols);
        self.note_doubt();
        true
    }
}
