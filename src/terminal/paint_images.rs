//! The painter's part for images, and for the text that has been written over them.

use std::ops::Range;

use super::budget::{Budget, ROW};
use super::encode::{csi, go_to};
use super::image::{ImagePaint, Piece};
use super::row::Row;
use super::state::{Screen, State};
use super::stream::Stream;
use super::style::Style;

/// Writes those of one screen. Returns whether that was all of them.
pub fn write_images(
    paint: &mut ImagePaint,
    state: &State,
    on_alternate: bool,
    budget: &mut Budget,
    out: &mut Vec<u8>,
) -> bool {
    let Some(images) = &state.images else { return true };
    let screen = if on_alternate { &state.screen } else { state.primary() };
    let is_last = on_alternate || state.alternate.is_none();
    while !budget.is_spent() {
        let before = out.len();
        match paint.next(images, on_alternate, is_last, state.rows) {
            None => return true,
            Some(Piece::Own(bytes)) => out.extend_from_slice(&bytes),
            Some(Piece::Kept(string, range)) => {
                let end = range.end.min(range.start + budget.left());
                out.extend_from_slice(&string[range.start..end]);
                if end < range.end {
                    paint.put_back(Piece::Kept(string, end..range.end));
                }
            }
            Some(Piece::GoTo(row, col)) => go_to(out, row, col),
            Some(Piece::Text(row, cols)) if row < state.rows && cols.start < state.cols => {
                budget.spend(screen.rows[row].edit_work(&cols));
                write_again(screen, row, cols, state.cols, out);
            }
            Some(Piece::Text(..)) => {}
        }
        budget.spend(4 * ROW + out.len() - before);
    }
    false
}

/// Writes some cells of a screen that is `width` wide.
fn write_again(screen: &Screen, index: usize, cols: Range<usize>, width: usize, out: &mut Vec<u8>) {
    let (row, mut part) = (&screen.rows[index], Row::default());
    let is_halved = |col: usize| usize::from(col < row.cols && row.seek(col).1 < col);
    let cols = cols.start - is_halved(cols.start)..(cols.end + is_halved(cols.end)).min(width);
    row.slice(cols.clone(), &mut part);
    go_to(out, index, cols.start);
    let next = screen.rows.get(index + 1).filter(|_| row.wrapped && cols.end == width);
    let first_cell = next.map(|next| (next, 1 + usize::from(next.cols > 1 && next.seek(1).1 == 0)));
    let wraps = |&(_, first): &(&Row, usize)| cols.start <= row.cols && row.cols + first > width;
    let Some((next, first)) = first_cell.filter(wraps) else {
        return write_part(&mut part, &cols, out);
    };
    // Writing the last cell makes a terminal forget that the row was wrapped, unless it wraps again.
    let mut stream = Stream { width, col: cols.start, tinted: false };
    part.wrapped = true;
    stream.write_at(cols.start, &part, part.text.len(), out);
    next.slice(0..first, &mut part);
    part.pad_to(first);
    part.wrapped = true;
    Stream::new(width).write(&part, part.text.len(), out);
}

/// Writes a slice of a row over these columns, from the cursor.
pub fn write_part(part: &mut Row, cols: &Range<usize>, out: &mut Vec<u8>) {
    let mut pen = Style::PLAIN;
    pen.change_to(&Style::blank(part.fill), out);
    csi(out, "", &[cols.len()], "X");
    pen.change_to(&Style::PLAIN, out);
    part.wrapped = false;
    let length = part.visible_len();
    // Otherwise the stream would erase to the end of the terminal's row.
    part.wrapped = true;
    Stream { width: cols.end, col: cols.start, tinted: false }
        .write_at(cols.start, part, length, out);
}
