//! Cells that an erase passes over. As in xterm, a cell is protected or not, and the last sequence
//! that protected any says from what: DECSCA from selective erases, and SPA from the usual ones.

use super::budget::{DECODED_COLUMN, ROW};
use super::edit::Area;
use super::row::Row;
use super::state::State;

impl State {
    /// DECSCA.
    pub fn protect_from_selective_erase(&mut self, on: bool) {
        self.guards_areas = false;
        self.protect(on);
    }

    /// SPA and EPA.
    pub fn guard_area(&mut self, on: bool) {
        self.guards_areas |= on;
        self.protect(on);
    }

    fn protect(&mut self, on: bool) {
        self.touched.protection |= on;
        self.cursor.pen.set_protected(on);
    }

    /// Whether ED, EL or ECH, or their selective forms, leave protected cells.
    pub fn spares(&self, is_selective: bool) -> bool {
        self.guards_areas || is_selective && self.touched.protection
    }

    pub fn erase_sparing(&mut self, spares: bool, (rows, cols): Area) {
        if !spares {
            return self.erase((rows, cols));
        }
        let mut kept = Row::default();
        for index in rows {
            let row = &mut self.screen.rows[index];
            let protected = row.protected_cols();
            self.work += row.weight() + row.cols * DECODED_COLUMN + protected.len() * 4 * ROW;
            // A wide character is protected whole, even if half of it is outside.
            let (mut cols, is_protected) =
                (cols.clone(), |col| protected.iter().any(|range| range.contains(&col)));
            if is_protected(cols.start) {
                cols.start = row.seek(cols.start).1;
            }
            if is_protected(cols.end - 1) && row.seek(cols.end).1 < cols.end {
                cols.end += 1;
            }
            kept.clear(self.cursor.pen.bg);
            for range in &protected {
                let range = range.start.max(cols.start)..range.end.min(cols.end);
                if !range.is_empty() {
                    kept.pad_to(range.start - cols.start);
                    kept.extend(row, range);
                }
            }
            if kept.cols == 0 {
                self.erase((index..index + 1, cols));
            } else {
                self.work += row.edit_work(&cols);
                row.paste(cols, &mut kept, self.cols);
            }
        }
    }

    /// After the pen, whose DECSCA has ended any guarding.
    pub fn paint_guard(&self, out: &mut Vec<u8>) {
        if self.guards_areas {
            out.extend_from_slice(b"\x1bV");
            if !self.cursor.pen.is_protected() {
                out.extend_from_slice(b"\x1bW");
            }
        }
    }
}
