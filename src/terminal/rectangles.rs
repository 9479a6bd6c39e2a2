//! The sequences that act on a rectangle of the screen.

use std::ops::Range;

use super::budget::STEP;
use super::edit::Area;
use super::sequence::Csi;
use super::state::State;
use super::style::Style;

/// DECSACE's value for changes of style that keep to the rectangle, and do not run on like text.
const EXACT: u8 = 2;

impl State {
    /// DECCRA, DECFRA, DECERA, DECSERA, DECCARA and DECRARA.
    pub fn edit_rectangle(&mut self, csi: &Csi) {
        let runs_on = matches!(csi.action, b'r' | b't') && self.restyled_extent != EXACT;
        let lowest = csi.or(2, usize::MAX).max(if runs_on { 0 } else { csi.get(5) });
        let reaches_status = (csi.action == b'v' || runs_on) && lowest > self.rows;
        self.spill_all();
        self.spill(|spill| spill.astray |= reaches_status);
        let first = usize::from(csi.action == b'x');
        let (all_rows, all_cols) = self.addressable();
        let (rows, cols) = (within(csi, first, &all_rows), within(csi, first + 1, &all_cols));
        if rows.is_empty() || cols.is_empty() && !(runs_on && rows.len() > 1) {
            return;
        }
        self.cursor.pending_wrap = false;
        match (csi.action, csi.get(0)) {
            (b'z', _) => self.erase((rows, cols)),
            (b'{', _) => self.erase_sparing(self.spares(true) && !self.guards_areas, (rows, cols)),
            (b'r' | b't', _) => self.restyle((rows, cols), runs_on, csi),
            (b'x', code @ (32..=126 | 160..=172 | 174..=255)) => {
                self.fill((rows, cols), char::from(code as u8))
            }
            (b'v', _) => {
                let row = (all_rows.start + csi.or(5, 1) - 1).min(all_rows.end - 1);
                let col = (all_cols.start + csi.or(6, 1) - 1).min(all_cols.end - 1);
                let rows = rows.start..rows.end.min(rows.start + all_rows.end - row);
                let cols = cols.start..cols.end.min(cols.start + all_cols.end - col);
                self.copy((rows, cols), row, col);
            }
            _ => {}
        }
    }

    /// As in kitty, DECCARA takes any SGR.
    fn restyle(&mut self, (rows, cols): Area, runs_on: bool, csi: &Csi) {
        let (codes, all_cols) = (csi.after(4), self.addressable().1);
        let change = |style: &mut Style| match csi.action {
            b'r' => style.apply(&codes),
            _ => style.reverse(&codes),
        };
        for index in rows.clone() {
            let start = if runs_on && index > rows.start { all_cols.start } else { cols.start };
            let end = if runs_on && index + 1 < rows.end { all_cols.end } else { cols.end };
            if start < end {
                let row = &mut self.screen.rows[index];
                self.work += row.edit_work(&(start..end)) + row.index(end);
                self.work += row.runs.len() * (STEP + 4 * codes.values().len());
                row.restyle(start..end, change);
            }
        }
    }

    /// DECSACE.
    pub fn set_restyled_extent(&mut self, extent: u8) {
        self.restyled_extent = extent;
        if extent != 0 {
            self.add_reset("\x1b[0*x");
        }
    }
}

/// The rows or columns from the value at `index` to the second after it. It may be backwards.
fn within(csi: &Csi, index: usize, bounds: &Range<usize>) -> Range<usize> {
    let start = bounds.start + csi.or(index, 1) - 1;
    start..(bounds.start + csi.or(index + 2, bounds.len())).min(bounds.end)
}
