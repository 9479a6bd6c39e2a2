//! Rows as a stream of text, which a terminal wraps and scrolls by itself.

use super::attached::LineSize;
use super::glyph;
use super::row::Row;
use super::style::{Colour, Style, number};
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
struct Pen {
    style: Style,
    link_room: usize,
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
        self.col + next.first_width() > self.width
    }

    /// Writes the first `length` bytes of a row, and unless it is wrapped, the colour after them.
    pub fn write(&mut self, row: &Row, length: usize, out: &mut Vec<u8>) {
        let mut pen = Pen { style: Style::PLAIN, link_room: ROW_LINK_BYTES };
        if row.attached.is_some() {
            self.write_attached(row, row.marked_len(length), &mut pen, out);
        } else {
            self.write_text(row, length, &mut pen, out);
        }
        if !row.wrapped && (self.tinted || row.fill != Colour::DEFAULT) && self.col < self.width {
            pen.style.change_to(&Style::blank(row.fill), out);
            out.extend_from_slice(b"\x1b[K");
            self.tinted = false;
        }
        pen.style.change_to(&Style::PLAIN, out);
    }

    /// Marks go between the characters, since some terminals give each cell the last mark's meaning.
    #[cold]
    fn write_attached(&mut self, row: &Row, length: usize, pen: &mut Pen, out: &mut Vec<u8>) {
        let has_size = row.line_size() != LineSize::Single;
        if has_size || row.marks().first().is_some_and(|mark| row.seek(mark.col).0 == 0) {
            self.enter(row, pen, out);
        }
        if has_size && !self.is_mid_line() {
            row.line_size().write(out);
        }
        let (mut start, mut part) = (0, Row::default());
        for mark in row.marks() {
            let end = row.seek(mark.col).1;
            row.slice(start..end, &mut part);
            self.write_text(&part, part.text.len(), pen, out);
            mark.write(out);
            start = end;
        }
        row.slice(start..row.cols - (row.text.len() - length), &mut part);
        self.write_text(&part, part.text.len(), pen, out);
    }

    /// If the row's first character would make the terminal wrap, makes it wrap now.
    fn enter(&mut self, row: &Row, pen: &mut Pen, out: &mut Vec<u8>) {
        if self.would_wrap(row) {
            let mut first = Row::default();
            row.slice(0..row.first_width(), &mut first);
            first.pad_to(1);
            self.write_text(&first, first.text.len(), pen, out);
            out.push(b'\r');
            self.col = 0;
        }
    }

    fn write_text(&mut self, row: &Row, length: usize, pen: &mut Pen, out: &mut Vec<u8>) {
        let (mut left, mut cluster) = (length, Cluster::default());
        let is_placed = length > 0 && !row.is_ascii() && self.place_whole(row, length);
        for (text, style) in row.pieces() {
            let text = &text[..text.len().min(left)];
            if text.is_empty() {
                break;
            }
            left -= text.len();
            pen.style.change_within(style, &mut pen.link_room, out);
            let wrapped = if is_placed || row.is_ascii() {
                out.extend_from_slice(text);
                !is_placed && self.advance(text.len())
            } else {
                self.write_mixed(text, &mut cluster, out)
            };
            if wrapped {
                self.tinted = style.bg != Colour::DEFAULT;
            }
        }
    }

    /// Moves past a row that need not be decoded, as it lands on one row of any terminal. Returns
    /// whether it is such a row. What follows its first `length` bytes is blanks.
    fn place_whole(&mut self, row: &Row, length: usize) -> bool {
        let wraps_first = self.would_wrap(row);
        let end = if wraps_first { 0 } else { self.col } + row.cols - (row.text.len() - length);
        if end > self.width || glyph::may_have_doubtful_width(&row.text) {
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

    /// Terminals disagree about the width of emoji sequences. So each is written unbroken, and the
    /// text after it is placed by column.
    fn write_mixed(&mut self, mut text: &[u8], cluster: &mut Cluster, out: &mut Vec<u8>) -> bool {
        let mut wrapped = false;
        while let Some((c, length)) = glyph::decode(text) {
            let cols = glyph::width(c).unwrap_or(0);
            let ended_in_doubt = cluster.step(c, cols);
            if self.col + cols > self.width {
                self.col = 0;
                wrapped = true;
            } else if ended_in_doubt {
                out.extend_from_slice(b"\x1b[");
                number(out, self.col + 1);
                out.push(b'G');
            }
            self.col += cols;
            out.extend_from_slice(&text[..length]);
            text = &text[length..];
        }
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

#[derive(Default)]
struct Cluster {
    doubtful: bool,
    after_joiner: bool,
    in_flag: bool,
}

impl Cluster {
    /// Returns whether `c` is the first character after a cluster of doubtful width.
    fn step(&mut self, c: char, cols: usize) -> bool {
        let ends_flag = self.in_flag && glyph::is_flag_half(c);
        let continues = cols == 0 || self.after_joiner || ends_flag || glyph::is_tone(c);
        let ended_in_doubt = self.doubtful && !continues;
        self.doubtful = self.doubtful && continues || glyph::makes_width_doubtful(c);
        self.after_joiner = c == '\u{200d}';
        self.in_flag = glyph::is_flag_half(c) && !ends_flag;
        ended_in_doubt
    }
}
