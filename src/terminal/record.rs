//! A row as history holds it.
//!
//! A record is three bytes of length, a header, the text, and then each run's length and style. A
//! plain run at the end is left out. Before changing that, see `block.rs`.

use std::ops::Range;

use super::row::{Row, Run};
use super::style::{Colour, Link, Style};
use crate::limits::ROW_LINK_BYTES;

const WRAPPED: usize = 1;
const HAS_EXTRAS: usize = 2;
/// A run's mask has a bit for each of its three colours and its attributes, and two for its link.
const HAS_FG: u8 = 1;
const HAS_ATTRIBUTES: u8 = 1 << 3;
const NEW_LINK: u8 = 1 << 4;
const SAME_LINK: u8 = 1 << 5;
/// What is attached to a row takes the form of runs with no bytes.
const ATTACHED: u8 = 1 << 6;

/// Seven bits to a byte, lowest first. The top bit says that more follow.
fn put_number(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Returns the length of the record.
pub fn pack(row: &Row, out: &mut Vec<u8>) -> usize {
    let start = out.len();
    out.extend_from_slice(&[0; 3]);
    let extras = [row.fill.0, row.old_head, row.old_tail];
    let has_extras = extras[0] | extras[1] | extras[2] != 0;
    let flags = (usize::from(has_extras) * HAS_EXTRAS) | usize::from(row.wrapped);
    put_number(out, row.cols << 2 | flags);
    if has_extras {
        for value in extras {
            put_number(out, value as usize);
        }
    }
    put_number(out, row.text.len() - row.cols);
    out.extend_from_slice(&row.text);
    if row.attached.is_some() || row.has_clusters() {
        pack_entries(row, out);
    }

    let (mut run_start, mut link, mut link_room) = (0, &None, ROW_LINK_BYTES);
    for Run { end, style } in &row.runs {
        if *end == row.text.len() && style.is_plain() {
            break;
        }
        let length = end - std::mem::replace(&mut run_start, *end);
        let (fg, attributes) = (style.fg.0 as usize, style.attributes as usize);
        let is_small = (length | attributes | fg >> 7) < 0x80;
        // The usual run, with one colour, is written in one piece.
        if is_small && style.bg.0 | style.underline.0 == 0 && style.link.is_none() {
            let mask = HAS_FG | HAS_ATTRIBUTES;
            out.extend_from_slice(&[
                length as u8,
                mask,
                fg as u8 | 0x80,
                (fg >> 7) as u8,
                attributes as u8,
            ]);
            continue;
        }
        put_number(out, length);
        let fields = [style.fg.0, style.bg.0, style.underline.0, style.shown_attributes()];
        let mask_at = out.len();
        let mut mask = 0;
        out.push(0);
        for (bit, field) in fields.into_iter().enumerate() {
            if field != 0 {
                mask |= 1 << bit;
                put_number(out, field as usize);
            }
        }
        match &style.link {
            None => {}
            same if same == link => mask |= SAME_LINK,
            Some(new) if new.text.len() > link_room => {}
            Some(new) => {
                link_room -= new.text.len();
                mask |= NEW_LINK;
                put_number(out, new.text.len());
                out.extend_from_slice(&new.text);
                link = &style.link;
            }
        }
        out[mask_at] = mask;
    }
    let length = (out.len() - start - 3).to_le_bytes();
    out[start..start + 3].copy_from_slice(&length[..3]);
    out.len() - start
}

#[cold]
fn pack_entries(row: &Row, out: &mut Vec<u8>) {
    row.each_entry(|number, text| {
        out.extend_from_slice(&[0, ATTACHED | NEW_LINK | HAS_FG]);
        put_number(out, number);
        put_number(out, text.len());
        out.extend_from_slice(text.as_bytes());
    });
}

pub struct Records<'a>(pub &'a [u8]);

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        let (&[a, b, c], rest) = self.0.split_first_chunk()?;
        let (record, rest) = rest.split_at(u32::from_le_bytes([a, b, c, 0]) as usize);
        self.0 = rest;
        Some(Record(record))
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a>(&'a [u8]);

impl<'a> Record<'a> {
    pub fn wrapped(self) -> bool {
        usize::from(self.0[0]) & WRAPPED != 0
    }

    /// The text without its styles, and which of its bytes are fresh, as `Row::fresh` says.
    pub fn text(mut self) -> (&'a [u8], Range<usize>) {
        let header = self.number();
        let [_fill, old_head, old_tail] =
            if header & HAS_EXTRAS != 0 { [(); 3].map(|()| self.number()) } else { [0; 3] };
        let length = (header >> 2) + self.number();
        (self.take(length), old_head..length.saturating_sub(old_tail))
    }

    pub fn packed_len(self) -> usize {
        self.0.len()
    }

    pub fn unpack(mut self, row: &mut Row) {
        row.clear(Colour::DEFAULT);
        let header = self.number();
        row.cols = header >> 2;
        row.wrapped = header & WRAPPED != 0;
        if header & HAS_EXTRAS != 0 {
            row.fill = Colour(self.number() as u32);
            row.old_head = self.number() as u32;
            row.old_tail = self.number() as u32;
        }
        let length = row.cols + self.number();
        row.text.extend_from_slice(self.take(length));
        let (mut end, mut link, mut entries) = (0, None, Vec::new());
        while !self.0.is_empty() {
            end += self.number();
            let mask = self.take(1)[0];
            if mask & ATTACHED != 0 {
                entries.push(self.entry());
                continue;
            }
            let mut field = |bit: u8| if mask & 1 << bit != 0 { self.number() as u32 } else { 0 };
            let (fg, bg, underline) = (Colour(field(0)), Colour(field(1)), Colour(field(2)));
            let attributes = field(3);
            if mask & NEW_LINK != 0 {
                let length = self.number();
                link = Some(Link::new(self.take(length), None));
            }
            let link = if mask & (NEW_LINK | SAME_LINK) != 0 { link.clone() } else { None };
            row.style_up_to(end, Style { fg, bg, underline, attributes, link });
        }
        if end < length {
            row.style_up_to(length, Style::PLAIN);
        }
        if !entries.is_empty() {
            row.take_entries(&entries);
        }
    }

    #[cold]
    fn entry(&mut self) -> (usize, &'a str) {
        let (number, length) = (self.number(), self.number());
        (number, str::from_utf8(self.take(length)).unwrap_or_default())
    }

    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(count);
        self.0 = rest;
        taken
    }

    fn number(&mut self) -> usize {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = self.take(1)[0];
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value;
            }
            shift += 7;
        }
    }
}
