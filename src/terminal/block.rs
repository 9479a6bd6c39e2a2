//! The form in which history crosses an upgrade: blocks of packed rows.
//!
//! This is a format of its own, in version 3 of the handover. History in memory (`record.rs`) is
//! packed the same way today, so a chunk is written as it is. If that changes, this does not: the
//! chunk must then be converted in `Chunk::save`. Reading trusts nothing, and makes ordinary rows.
//!
//! A block is rows, one after another. A number has seven bits to a byte, lowest first, and the top
//! bit says that more follow. A row is:
//!
//! - 3 bytes, lowest first: the length of the rest.
//! - A number: the text's columns times 4, plus 2 if it has extras, plus 1 if it is wrapped.
//! - The extras, three numbers: the colour after the text, and how many bytes at the start and at
//!   the end of the text are old (see `Row::fresh`).
//! - A number: the text's bytes less its columns. Then the text, in UTF-8 with no controls.
//! - Runs, to the end of the row. Text after the last is plain.
//!
//! A run is a number of bytes, a mask of one byte, and a number for each of the mask's bits 0 to 3:
//! the foreground, the background, the underline's colour and the attributes. With bit 4, a length
//! and a link follow, as OSC 8 has it. With bit 5, it has the row's previous link.
//!
//! With bit 6, a run has no bytes and is an entry of what is attached to the row. It has a number
//! in place of a foreground and a text in place of a link, so a build that does not know the bit
//! passes over it. A prompt mark is its column and the body of its OSC. A line's size is the last
//! byte of its `ESC #` and `line;size`. A seam is its column and `seam;-`, or `seam;+` and what it
//! has cut. A cell of mode 2027 is its first byte's place in the text, and `cell;` with its length.
//!
//! A colour is 0 for the default, 1 to 16 if named, 2^8 plus an index, or 2^24 plus RGB. The
//! attributes' bits 0 to 7 are SGR 1, 2, 3, 5, 7, 8, 9 and 53, and above them is the n of SGR 4:n.

use std::io;

use serde::{Deserialize, Serialize};

use super::glyph;
use super::row::Row;
use super::style::{Colour, Link, Style};
use crate::limits::{MAX_COLS, URI_BYTES};

const LEAST_ROW_BYTES: usize = 5;
const WRAPPED: u32 = 1;
const HAS_EXTRAS: u32 = 2;
const NEW_LINK: u8 = 1 << 4;
const SAME_LINK: u8 = 1 << 5;
const ATTACHED: u8 = 1 << 6;
const MOST_ATTRIBUTES: u32 = 0x5ff;

/// Somewhere outside the heap for bytes to wait. The server's is the handover's file.
pub trait Stash {
    fn put(&self, bytes: &[u8]) -> io::Result<Extent>;

    /// The bytes can be taken only once.
    fn take(&self, extent: Extent) -> io::Result<Vec<u8>>;
}

/// Some bytes of a stash.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    pub at: u64,
    pub length: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Block {
    pub bytes: Extent,
    pub rows: usize,
    /// How many of its rows are not wrapped.
    pub line_ends: usize,
}

/// A history whose last row is the one above the screen.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SavedHistory {
    /// The first block may have rows before this, which are no longer shown.
    pub first_line: u64,
    pub blocks: Vec<Block>,
}

impl Block {
    /// All that can be told without its bytes.
    pub fn is_possible(&self) -> bool {
        (1..=self.bytes.length / LEAST_ROW_BYTES).contains(&self.rows)
            && self.line_ends <= self.rows
    }

    /// Hands over each row. `None` if these are not the bytes of such a block.
    pub fn read(&self, bytes: &[u8], mut take: impl FnMut(&Row)) -> Option<()> {
        let (mut input, mut row) = (Input(bytes), Row::default());
        let mut line_ends = 0;
        for _ in 0..self.rows {
            let &[a, b, c] = input.bytes(3)? else { return None };
            Input(input.bytes(u32::from_le_bytes([a, b, c, 0]))?).row(&mut row)?;
            line_ends += usize::from(!row.wrapped);
            take(&row);
        }
        (input.0.is_empty() && line_ends == self.line_ends).then_some(())
    }
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn bytes(&mut self, count: u32) -> Option<&'a [u8]> {
        self.0.split_off(..count as usize)
    }

    fn number(&mut self) -> Option<u32> {
        let mut value = 0_u64;
        for shift in [0, 7, 14, 21, 28] {
            let byte = *self.0.split_off_first()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value.try_into().ok();
            }
        }
        None
    }

    fn number_if(&mut self, is_there: bool) -> Option<u32> {
        if is_there { self.number() } else { Some(0) }
    }

    fn row(mut self, row: &mut Row) -> Option<()> {
        let header = self.number()?;
        let has_extras = header & HAS_EXTRAS != 0;
        row.clear(Colour(self.number_if(has_extras)?));
        let old_head = self.number_if(has_extras)?;
        let old_tail = self.number_if(has_extras)?;
        let length = (header >> 2).checked_add(self.number()?)?;
        let mut text = Input(self.bytes(length)?);
        let (mut last_link, mut entries) = (None, Vec::new());
        while !self.0.is_empty() {
            let piece = text.bytes(self.number()?)?;
            let mask = *self.0.split_off_first()?;
            let fg = Colour(self.number_if(mask & 1 != 0)?);
            let bg = Colour(self.number_if(mask & 2 != 0)?);
            let underline = Colour(self.number_if(mask & 4 != 0)?);
            let attributes = self.number_if(mask & 8 != 0).filter(|&it| it <= MOST_ATTRIBUTES)?;
            if mask & ATTACHED != 0 {
                piece.is_empty().then_some(())?;
                entries.push((fg.0 as usize, self.link()?));
                continue;
            }
            if mask & NEW_LINK != 0 {
                last_link = Some(Link::new(self.link()?.as_bytes(), None));
            }
            let has_link = mask & (NEW_LINK | SAME_LINK) != 0;
            let link = if has_link { Some(last_link.clone()?) } else { None };
            append(row, piece, &Style { fg, bg, underline, attributes, link })?;
        }
        append(row, text.0, &Style::PLAIN)?;
        row.take_entries(&entries);
        row.wrapped = header & WRAPPED != 0;
        row.old_head = old_head;
        row.old_tail = old_tail;
        Some(())
    }

    fn link(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        let text = str::from_utf8(self.bytes(length)?).ok()?;
        let (_parameters, uri) = text.split_once(';')?;
        let is_valid =
            !uri.is_empty() && text.len() <= URI_BYTES && !text.contains(char::is_control);
        is_valid.then_some(text)
    }
}

/// Columns are counted anew, since the build that wrote the text may have known another Unicode.
fn append(row: &mut Row, mut text: &[u8], style: &Style) -> Option<()> {
    while !text.is_empty() {
        let (mut length, cols) = glyph::whole_run(text, MAX_COLS - row.cols);
        if length > 0 {
            row.append(&text[..length], cols, style);
        } else {
            let c;
            (c, length) = glyph::decode(text)?;
            // Any other has no room, even in the widest row.
            if glyph::width(c)? == 0 {
                row.combine(row.cols.saturating_sub(1), c);
            }
        }
        text = &text[length..];
    }
    Some(())
}
