//! Putting a terminal's cursor where the program's is, with its margins and its pen.

use std::ops::Range;

use super::charset::Charsets;
use super::emulator::Terminal;
use super::encode::{csi, go_to};
use super::glyph;
use super::modes::{self, CLUSTERS};
use super::row::Row;
use super::state::{Screen, State};
use super::stream::{Pen, Stream};
use super::style::Style;

/// Writes the cell that covers `col` again. `origin` is where positions count from.
pub fn rewrite_cell(
    screen: &Screen,
    (row, col): (usize, usize),
    origin: (usize, usize),
    pen: &mut Style,
    out: &mut Vec<u8>,
) {
    let cells = &screen.rows[row];
    let first_col = if col < cells.cols { cells.seek(col).1 } else { col };
    go_to(out, row - origin.0, first_col.saturating_sub(origin.1));
    write_cell(cells, first_col, pen, out);
}

/// Writes the cell that starts at `col`, even if that is a blank after the text.
pub fn write_cell(row: &Row, col: usize, pen: &mut Style, out: &mut Vec<u8>) {
    let (mut cell, mut held) = (Row::default(), Pen::new(pen.clone()));
    row.slice(col..col + row.width_at(col), &mut cell);
    cell.pad_to(1);
    Stream::new(cell.cols).write_text(&cell, cell.text.len(), &mut held, out);
    *pen = held.style;
}

impl State {
    pub fn paint_cursor(&self, out: &mut Vec<u8>) {
        let (cursor, rows, cols) = (&self.cursor, &self.region_rows, &self.region_cols);
        if rows.len() < self.rows {
            csi(out, "", &[rows.start + 1, rows.end], "r");
        }
        if self.side_margins {
            modes::write_switch(out, 69, true);
        }
        if self.has_side_margins() {
            csi(out, "", &[cols.start + 1, cols.end], "s");
        }
        // Origin mode is written even when it is off. It moves the cursor, so it comes first.
        modes::write_switch(out, 6, cursor.origin_mode);

        // The stream writes text for a terminal that is not in this mode.
        let cells = &self.screen.rows[cursor.row];
        if self.clusters.are_counted && !cells.is_ascii() {
            modes::write_switch(out, CLUSTERS, false);
        }
        let mut pen = Style::PLAIN;
        let (row, col) = self.position();
        let origin = (cursor.row - row, cursor.col - col);
        // Only writing a character can leave a wrap pending, or give REP something to repeat.
        match self.col_before_cursor().filter(|&col| cursor.pending_wrap || self.can_rewrite(col)) {
            _ if self.run_before_cursor().is_some() => {
                go_to(out, row, 0);
                self.follow_run(0, self.cols, out);
            }
            Some(col) => rewrite_cell(&self.screen, (cursor.row, col), origin, &mut pen, out),
            None => go_to(out, row, col),
        }
        if !cells.is_ascii() && (self.clusters.are_counted || cells.clusters().next().is_some()) {
            modes::write_switch(out, CLUSTERS, self.clusters.are_counted);
        }
        self.paint_pen(pen, out);
    }

    /// All that decides how the next character is written. The terminal has `pen`.
    pub fn paint_pen(&self, mut pen: Style, out: &mut Vec<u8>) {
        pen.change_to(&self.cursor.pen, out);
        self.paint_guard(out);
        if self.insert_mode {
            out.extend_from_slice(b"\x1b[4h");
        }
        if !self.autowrap {
            out.extend_from_slice(b"\x1b[?7l");
        }
        Charsets::default().change_to(self.cursor.charsets, out);
    }

    /// Whether writing this cell is sure to leave any terminal's cursor where ours is.
    fn can_rewrite(&self, col: usize) -> bool {
        let row = &self.screen.rows[self.cursor.row];
        if col >= row.cols || self.has_side_margins() || row.has_doubtful_width(0..row.cols) {
            return false;
        }
        let (first_col, bytes) = row.cell_at(col);
        glyph::decode(&row.text[bytes.clone()]).is_some_and(|(c, length)| {
            let alone = length == bytes.len() && c < '\u{1f000}';
            alone && first_col + glyph::width(c).unwrap_or(0) == self.cursor.col
        })
    }

    /// Where the text starts that has brought the cursor to its place, if its width is doubtful.
    fn run_before_cursor(&self) -> Option<usize> {
        let row = &self.screen.rows[self.cursor.row];
        let col = self.cursor.end_col();
        let follows = self.clusters.are_seen && self.clusters.cursor_follows;
        if !follows || self.has_side_margins() || self.cursor.pending_wrap && row.cols < col {
            return None;
        }
        let seam = row.seams().iter().rfind(|seam| seam.col < col);
        let start = seam.map_or(0, |seam| row.seek(seam.col).1);
        row.has_doubtful_width(start..col).then_some(start)
    }

    /// Writes that text again, so that the terminal's cursor comes to where it would be by the
    /// terminal's own count. It is in the right row, whose columns are those from `left` to `right`.
    pub fn follow_run(&self, left: usize, right: usize, out: &mut Vec<u8>) {
        let Some(start) = self.run_before_cursor() else { return };
        let row = &self.screen.rows[self.cursor.row];
        let col = self.cursor.end_col();
        // A cursor that has gone back may be inside a cluster, which must be written whole.
        let is_last = row.seams().last().is_none_or(|seam| seam.col < col);
        let fits = left + row.cols + glyph::most_growth(&row.text) < right;
        let end = if is_last && fits { row.cols } else { row.seek(col).1 };
        let (mut stream, mut pen) = (Stream::new(right), Pen::new(Style::PLAIN));
        stream.go_to_col(left + start, out);
        stream.write_cols(row, start..end, &mut &[][..], &mut pen, out);
        pen.style.change_to(&Style::PLAIN, out);
        if col != end {
            csi(out, "", &[col.abs_diff(end)], if col < end { "D" } else { "C" });
        }
    }
}

impl Terminal {
    /// For a terminal that shows the screen in these columns and has its cursor at our position:
    /// moves it to where the text before it ends there.
    pub fn refine_cursor(&self, cols: Range<usize>, out: &mut Vec<u8>) {
        let state = &self.state;
        let text = &state.screen.rows[state.cursor.row].text;
        let fits = || state.cursor.col + glyph::most_growth(text) < cols.len();
        if state.clusters.are_seen && !state.cursor.pending_wrap && fits() {
            state.follow_run(cols.start, cols.end, out);
        }
    }
}
