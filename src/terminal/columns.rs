//! Where each column of a row starts in its text, so that an edit need not decode the row.
//!
//! It covers the first whole cells of the text, and grows only when something looks further. So
//! appending to a row never touches it, and most rows never have one.

use std::ops::Range;

use super::glyph;

#[derive(Clone, Debug, Default)]
pub struct Columns {
    /// The bytes of the cell that starts in each column; 0 in the second of a wide character.
    lengths: Vec<u8>,
    /// Their sum.
    bytes: usize,
}

impl Columns {
    pub fn clear(&mut self) {
        self.lengths.clear();
        self.bytes = 0;
    }

    pub fn shrink(&mut self) {
        self.lengths.shrink_to_fit();
    }

    /// How many columns it covers.
    pub fn known(&self) -> usize {
        self.lengths.len()
    }

    /// Covers at least `cols` columns of text that is all ASCII, and has that many.
    pub fn cover_ascii(&mut self, cols: usize) {
        self.bytes = self.bytes.max(cols);
        self.lengths.resize(self.bytes, 1);
    }

    /// Covers at least `cols` columns of the text, or all of it.
    pub fn cover(&mut self, text: &[u8], cols: usize) {
        let mut last_cell = 0;
        while let Some((c, length)) = glyph::decode(&text[self.bytes..]) {
            match glyph::width(c).unwrap_or(0) {
                0 => self.lengths[last_cell] += length as u8,
                _ if self.known() >= cols => break,
                width => {
                    last_cell = self.known();
                    self.lengths.push(length as u8);
                    if width == 2 {
                        self.lengths.push(0);
                    }
                }
            }
            self.bytes += length;
        }
    }

    /// The byte and the column at which the cell that covers `col` starts.
    pub fn seek(&self, text: &[u8], col: usize) -> (usize, usize) {
        let Some(&length) = self.lengths.get(col) else {
            let (bytes, cols) = glyph::fit(&text[self.bytes..], col - self.known());
            return (self.bytes + bytes, self.known() + cols);
        };
        let col = col - usize::from(length == 0);
        let (before, after) = self.lengths.split_at(col);
        (if before.len() < after.len() { sum(before) } else { self.bytes - sum(after) }, col)
    }

    /// Those of some columns, if it covers them all.
    pub fn lengths(&self, cols: Range<usize>) -> Option<&[u8]> {
        self.lengths.get(cols)
    }

    /// Forgets all from the cell that starts at this column and byte.
    pub fn truncate(&mut self, col: usize, byte: usize) {
        self.lengths.truncate(col);
        self.bytes = self.bytes.min(byte);
    }

    pub fn extend(&mut self, lengths: &[u8]) {
        self.lengths.extend_from_slice(lengths);
        self.bytes += sum(lengths);
    }

    /// Whole cells, which it covers, have been replaced by text. `lengths` saves decoding that.
    pub fn replace(&mut self, cols: Range<usize>, text: &[u8], lengths: Option<&[u8]>) {
        let replaced = &mut self.lengths[cols];
        self.bytes = self.bytes + text.len() - sum(replaced);
        if text.len() == replaced.len() {
            replaced.fill(1);
        } else if let Some(lengths) = lengths {
            replaced.copy_from_slice(lengths);
        } else {
            measure(text, replaced);
        }
    }

    /// The cell that starts at `col` has gained a combining mark.
    pub fn lengthen(&mut self, col: usize, bytes: usize) {
        self.lengths[col] += bytes as u8;
        self.bytes += bytes;
    }
}

fn measure(mut text: &[u8], lengths: &mut [u8]) {
    lengths.fill(0);
    let (mut col, mut cell) = (0, 0);
    while let Some((c, length)) = glyph::decode(text) {
        if let Some(width @ 1..) = glyph::width(c) {
            cell = col;
            col += width;
        }
        lengths[cell] += length as u8;
        text = &text[length..];
    }
}

/// In pieces whose sums fit 16 bits, which the compiler adds many at a time.
fn sum(lengths: &[u8]) -> usize {
    let piece_sum = |piece: &[u8]| piece.iter().map(|&length| u16::from(length)).sum::<u16>();
    lengths.chunks(256).map(|piece| usize::from(piece_sum(piece))).sum()
}
