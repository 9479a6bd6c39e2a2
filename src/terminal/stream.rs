//! Rows as a stream of text, which a terminal wraps and scrolls by itself.

use super::glyph;
use super::modes::{self, CLUSTERS};
use super::row::Row;
use super::style::{Colour, Style};
use crate::limits::ROW_LINK_BYTES;

/// Where the receiving terminal's cursor is. Between rows its pen is plain.
#[derive(Clone, Debug)]
pub struct Stream {
    pub width: usize,
    /// Equal to `width` while a wrap is pending.
    pub col: usize,
    /// The terminal may have scrolled with a coloured pen, which colours the new row.
    pub tinted: bool,
}

/// The terminal's pen within one row.
pub struct Pen {
    pub style: Style,
    link_room: usize,
}

impl Pen {
    pub fn new(style: Style) -> Self {
        Self { style, link_room: ROW_LINK_BYTES }
    }
}

impl Stream {
    pub fn new(width: usize) -> Self {
        Self { width, col: 0, tinted: false }
    }

    pub fn is_mid_line(&self) -> bool {
        self.col > 0
    }

    /// Whether `next`, written now, would start on the terminal's next row.
    pub fn would_wrap(&self, next: &Row) -> bool {
        self.col + next.width_at(0) > self.width
    }

    /// Writes the first `length` bytes of a row, and unless it is wrapped, the colour after them.
    pub fn write(&mut self, row: &Row, length: usize, out: &mut Vec<u8>) {
        self.write_at(0, row, length, out);
    }

    /// The same where rows start at the terminal's column `left`.
    pub fn write_at(&mut self, left: usize, row: &Row, length: usize, out: &mut Vec<u8>) {
        let mut pen = Pen::new(Style::PLAIN);
        if row.attached.is_some() {
            self.write_attached(row, length, left, &mut pen, out);
        } else {
            self.write_text(row, length, &mut pen, out);
            self.write_fill(row, &mut pen, out);
        }
        if !pen.style.is_plain() {
            pen.style.change_to(&Style::PLAIN, out);
        }
    }

    pub fn write_fill(&mut self, row: &Row, pen: &mut Pen, out: &mut Vec<u8>) {
        if !row.wrapped && (self.tinted || row.fill != Colour::DEFAULT) && self.col < self.width {
            pen.style.change_to(&Style::blank(row.fill), out);
            out.extend_from_slice(b"\x1b[K");
            self.tinted = false;
        }
    }

    /// Nothing comes between the characters but styles, so that each terminal joins them in its way.
    pub fn write_text(&mut self, row: &Row, length: usize, pen: &mut Pen, out: &mut Vec<u8>) {
        if row.has_clusters() {
            return self.write_with_clusters(row, length, pen, out);
        }
        let mut left = length;
        let is_placed = length > 0 && !row.is_ascii() && self.place_whole(row, length);
        for (text, style) in row.pieces() {
            let text = &text[..text.len().min(left)];
            if text.is_empty() {
                break;
            }
            left -= text.len();
            if pen.style != *style {
                pen.style.change_within(style, &mut pen.link_room, out);
            }
            out.extend_from_slice(text);
            let wrapped = if is_placed || row.is_ascii() {
                !is_placed && self.advance(text.len())
            } else {
                self.advance_over(text)
            };
            if wrapped {
                self.tinted = style.bg != Colour::DEFAULT;
            }
        }
    }

    /// Mode 2027 is on for just the cells that it made, since the row may have others from before.
    #[cold]
    fn write_with_clusters(&mut self, row: &Row, length: usize, pen: &mut Pen, out: &mut Vec<u8>) {
        let (mut clusters, mut at) = (row.clusters().peekable(), 0);
        while at < length {
            let run = row.run_over(at);
            pen.style.change_within(&run.style, &mut pen.link_room, out);
            let wrapped = if let Some((col, bytes)) = clusters.next_if(|(_, it)| it.start == at) {
                let before = col.checked_sub(1).map_or(0..0, |col| row.cell_at(col).1);
                write_cluster(&row.text[before], &row.text[bytes.clone()], out);
                at = bytes.end;
                self.advance_by(2)
            } else {
                let next = clusters.peek().map_or(length, |(_, bytes)| bytes.start);
                let text = &row.text[at..next.min(run.end)];
                out.extend_from_slice(text);
                at += text.len();
                self.advance_over(text)
            };
            if wrapped {
                self.tinted = run.style.bg != Colour::DEFAULT;
            }
        }
    }

    /// Moves past a row that need not be decoded, as it lands on one row of the terminal. Returns
    /// whether it is such a row. What follows its first `length` bytes is blanks.
    fn place_whole(&mut self, row: &Row, length: usize) -> bool {
        let wraps_first = self.would_wrap(row);
        let end = if wraps_first { 0 } else { self.col } + row.cols - (row.text.len() - length);
        if end > self.width {
            return false;
        }
        self.col = end;
        if wraps_first {
            self.tinted = row.style_at(0).bg != Colour::DEFAULT;
        }
        true
    }

    /// Counts narrow characters; returns whether the terminal wrapped.
    fn advance(&mut self, cols: usize) -> bool {
        self.col += cols;
        let wrapped = self.col > self.width;
        if wrapped {
            self.col = (self.col - 1) % self.width + 1;
        }
        wrapped
    }

    /// The same for any text.
    fn advance_over(&mut self, mut text: &[u8]) -> bool {
        let mut wrapped = false;
        while let Some((c, length)) = glyph::decode(text) {
            wrapped |= self.advance_by(glyph::width(c).unwrap_or(0));
            text = &text[length..];
        }
        wrapped
    }

    /// The same for one cell.
    fn advance_by(&mut self, cols: usize) -> bool {
        let wrapped = self.col + cols > self.width;
        self.col = if wrapped { cols } else { self.col + cols };
        wrapped
    }

    pub fn end_line(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"\r\n");
        self.col = 0;
        self.tinted = false;
    }

    /// Writes one of the rows of a screen that is as wide as the terminal, so that each lands on a
    /// row of its own and the terminal knows which are wrapped. The cursor ends in the last.
    pub fn write_on_screen(&mut self, row: &Row, next: Option<&Row>, out: &mut Vec<u8>) {
        if self.is_mid_line() && row.text.is_empty() {
            // Only a character makes a terminal wrap.
            out.extend_from_slice(b" \r");
            self.col = 0;
            self.tinted = true;
        }
        self.write(row, row.text.len(), out);
        let Some(next) = next else { return };
        if !row.wrapped {
            return self.end_line(out);
        }
        // A wide character that did not fit has left its own background in the last column.
        let same_gap = next.runs.first().is_some_and(|run| run.style.bg == row.fill);
        if row.cols < self.width && !(self.would_wrap(next) && same_gap) {
            let mut gap = Row::default();
            gap.fill = row.fill;
            gap.wrapped = true;
            gap.pad_to(self.width - row.cols);
            self.write(&gap, gap.text.len(), out);
        }
    }
}

fn write_cluster(before: &[u8], cluster: &[u8], out: &mut Vec<u8>) {
    // Its first character must not be taken for more of the cell before it.
    let first = glyph::decode(cluster).filter(|_| glyph::runs_on(before, cluster));
    let (first, rest) = cluster.split_at(first.map_or(0, |(_, length)| length));
    out.extend_from_slice(first);
    modes::write_switch(out, CLUSTERS, true);
    out.extend_from_slice(rest);
    modes::put_back(out, CLUSTERS, false);
}
