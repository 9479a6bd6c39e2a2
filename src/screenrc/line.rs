//! The cells of a format string, and how `%=`, `%<` and `%>` fit them to a width.

use super::pen::Pen;
use crate::text;

/// Marks that combine with a character are dropped beyond this.
const CELL_BYTES: usize = 16;

pub enum Piece {
    Character(char),
    /// Blanks, which share what room is left before the next `Stop`.
    Fill,
    /// A place to keep in view, at this percentage of its stretch.
    Mark {
        percent: usize,
        has_dots: bool,
    },
    /// The end of a stretch.
    Stop {
        column: Column,
        pads: bool,
        cuts: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Column {
    At(usize),
    Percent(usize),
    FromRight(usize),
    /// These two count from the last stop.
    Further(usize),
    FurtherPercent(usize),
}

#[derive(Clone)]
struct Cell {
    /// Empty in the second half of a wide character.
    text: String,
    pen: Pen,
}

#[derive(Default)]
struct Row {
    cells: Vec<Cell>,
    /// Where the present stretch starts, and where its fills and its mark are.
    start: usize,
    fills: Vec<usize>,
    mark: Option<(usize, usize, bool)>,
}

fn blank(pen: Pen) -> Cell {
    Cell { text: " ".into(), pen }
}

impl Row {
    fn push(&mut self, c: char, pen: Pen) {
        match text::char_width(c) {
            0 => {
                let last = self.cells.iter_mut().rfind(|cell| !cell.text.is_empty());
                if let Some(last) = last.filter(|last| last.text.len() < CELL_BYTES) {
                    last.text.push(c);
                }
            }
            width => {
                self.cells.push(Cell { text: c.into(), pen });
                self.cells.extend((1..width).map(|_| Cell { text: String::new(), pen }));
            }
        }
    }

    /// Widens the fills so that the row reaches a column.
    fn spread(&mut self, end: usize) {
        let fills = std::mem::take(&mut self.fills);
        let mut spare = end.saturating_sub(self.cells.len());
        let mut added = 0;
        for (done, at) in fills.iter().enumerate() {
            let share = spare / (fills.len() - done);
            let at = at + added;
            let cell = self.cells[at].clone();
            self.cells.splice(at..at, std::iter::repeat_n(cell, share));
            spare -= share;
            added += share;
        }
    }

    /// Shortens the stretch to end at a column, from the left too if that keeps the mark in view.
    fn cut(&mut self, end: usize) {
        let start = self.start.min(end);
        let excess = self.cells.len() - end;
        let (at, percent, has_dots) = self.mark.unwrap_or_default();
        let left = at.saturating_sub(start + (end - start) * percent.min(100) / 100).min(excess);
        self.cells.drain(start..start + left);
        self.cells.truncate(end);
        let ends = [
            (left > 0, start..end.min(start + 3)),
            (left < excess, end.saturating_sub(3).max(start)..end),
        ];
        for (_, dots) in ends.into_iter().filter(|(is_cut, _)| has_dots && *is_cut) {
            for cell in &mut self.cells[dots] {
                cell.text = ".".into();
            }
        }
    }

    fn stop(&mut self, end: usize, pads: bool, cuts: bool, pen: Pen) {
        self.spread(end);
        if cuts && self.cells.len() > end {
            self.cut(end);
        }
        if pads && self.cells.len() < end {
            self.cells.resize(end, blank(pen));
        }
        self.start = self.cells.len();
        self.mark = None;
    }
}

/// A row of exactly `cols` columns, which ends with a plain pen. `last` is for the blanks at its end.
pub fn lay_out(pieces: &[(Piece, Pen)], last: Pen, cols: usize) -> String {
    let mut row = Row::default();
    for &(ref piece, pen) in pieces {
        match *piece {
            Piece::Character(c) => row.push(c, pen),
            Piece::Fill => {
                row.fills.push(row.cells.len());
                row.cells.push(blank(pen));
            }
            Piece::Mark { percent, has_dots } => {
                row.mark = Some((row.cells.len(), percent, has_dots));
            }
            Piece::Stop { column, pads, cuts } => {
                let end = match column {
                    Column::At(column) => column,
                    Column::Percent(percent) => cols * percent / 100,
                    Column::FromRight(cells) => cols.saturating_sub(cells),
                    Column::Further(cells) => row.start + cells,
                    Column::FurtherPercent(percent) => {
                        row.start + cols.saturating_sub(row.start) * percent / 100
                    }
                };
                row.stop(end.min(cols), pads, cuts, pen);
            }
        }
    }
    row.spread(cols);
    row.cells.resize(cols, blank(last));
    write(&row.cells)
}

/// Half of a wide character becomes a blank.
fn write(cells: &[Cell]) -> String {
    let mut out = String::new();
    let mut pen = None;
    let mut rest = cells;
    while let [cell, after @ ..] = rest {
        if pen.replace(cell.pen) != Some(cell.pen) {
            out += &cell.pen.sequence();
        }
        let width = text::width(&cell.text);
        let halves = after.iter().take(width.saturating_sub(1)).filter(|it| it.text.is_empty());
        let is_whole = halves.count() + 1 == width;
        out += if is_whole { &cell.text } else { " " };
        rest = &rest[if is_whole { width } else { 1 }..];
    }
    out + "\x1b[0m"
}
