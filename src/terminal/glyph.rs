//! Characters: their bytes, their widths, and how many fit.

use unicode_segmentation::GraphemeCursor;

use super::class::{CONTROL, Class, DOUBTFUL, JOINING};
use crate::limits::CLUSTER_BYTES;

/// Columns taken by one code point, as Alacritty counts them; `None` for a control.
pub fn width(c: char) -> Option<usize> {
    Some(Class::of(c)).filter(|class| !class.is(CONTROL)).map(Class::width)
}

/// The first character and its length, if the bytes start with a whole and valid one.
#[inline(always)]
pub fn decode(bytes: &[u8]) -> Option<(char, usize)> {
    let low = |byte: u8| u32::from(byte & 0x3f);
    let (code, least, length) = match *bytes {
        [a @ ..0x80, ..] => return Some((a.into(), 1)),
        [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => {
            (u32::from(a & 0x0f) << 12 | low(b) << 6 | low(c), 0x800, 3)
        }
        [a @ 0xc0..0xe0, b @ 0x80..0xc0, ..] => (u32::from(a & 0x1f) << 6 | low(b), 0x80, 2),
        [a @ 0xf0..0xf8, b @ 0x80..0xc0, c @ 0x80..0xc0, d @ 0x80..0xc0, ..] => {
            (u32::from(a & 7) << 18 | low(b) << 12 | low(c) << 6 | low(d), 0x1_0000, 4)
        }
        _ => return None,
    };
    char::from_u32(code).filter(|_| code >= least).map(|c| (c, length))
}

/// The length of the printable ASCII at the start, found a word at a time.
fn printable_ascii(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let mut at = 0;
    while let Some(word) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*word);
        // Sets the top bit of each byte that is below 0x20 or above 0x7e. A borrow or a carry can
        // mark later bytes wrongly, but only the first mark is used.
        let others =
            (word.wrapping_sub(ONES * 0x20) | word.wrapping_add(ONES) | word) & (ONES * 0x80);
        if others != 0 {
            return at + others.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|byte| (0x20..0x7f).contains(*byte)).count()
}

/// The bytes and columns of the longest start that is characters with their combining marks, and
/// fits in `room`.
pub fn whole_run(bytes: &[u8], room: usize) -> (usize, usize) {
    run(bytes, room, CONTROL)
}

/// The same, up to any character that makes a width doubtful.
pub fn certain_run(bytes: &[u8], room: usize) -> (usize, usize) {
    run(bytes, room, CONTROL | DOUBTFUL)
}

/// And up to any that may join another in a cluster.
pub fn unjoined_run(bytes: &[u8], room: usize) -> (usize, usize) {
    run(bytes, room, CONTROL | DOUBTFUL | JOINING)
}

pub fn ascii_run(bytes: &[u8], room: usize) -> usize {
    printable_ascii(&bytes[..bytes.len().min(room)])
}

#[inline]
fn run(bytes: &[u8], room: usize, stops: u8) -> (usize, usize) {
    let ascii = ascii_run(bytes, room);
    match bytes.get(ascii) {
        Some(0x80..) => mixed_run(bytes, ascii, room, stops),
        _ => (ascii, ascii),
    }
}

fn mixed_run(bytes: &[u8], ascii: usize, room: usize, stops: u8) -> (usize, usize) {
    let (mut at, mut left) = (ascii, room - ascii);
    // Where the last cell must end. A mark at the very start has no cell here.
    let mut cell_end = if ascii == 0 { 0 } else { ascii - 1 + CLUSTER_BYTES };
    while let Some((c, length)) = decode(&bytes[at..]) {
        if c.is_ascii() {
            let ascii @ 1.. = ascii_run(&bytes[at..], left) else { break };
            at += ascii;
            left -= ascii;
            cell_end = at - 1 + CLUSTER_BYTES;
            continue;
        }
        let class = Class::of(c);
        // In Thai or Hebrew, whether a mark comes next is too random to be a branch.
        cell_end = std::hint::select_unpredictable(class.width() > 0, at + CLUSTER_BYTES, cell_end);
        if class.is(stops) || class.width() > left || at + length > cell_end {
            break;
        }
        at += length;
        left -= class.width();
    }
    (at, room - left)
}

/// The bytes and columns of the most whole cells of valid text that fit in `room`.
pub fn fit(text: &[u8], room: usize) -> (usize, usize) {
    let (mut at, mut cols) = (0, 0);
    while let Some((c, length)) = decode(&text[at..]) {
        let taken = width(c).unwrap_or(0);
        if cols + taken > room {
            break;
        }
        at += length;
        cols += taken;
    }
    (at, cols)
}

/// The most whole characters that fit in so many bytes.
pub fn truncate(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len())).rfind(|&at| text.is_char_boundary(at));
    &text[..end.unwrap_or(0)]
}

/// False if no character of valid text makes a width doubtful. It compares pairs of bytes, which is
/// many times quicker than decoding.
pub fn may_have_doubtful_width(text: &[u8]) -> bool {
    const PAIRS: [(u8, u8); 5] =
        [(0xef, 0xb8), (0x80, 0x8d), (0x83, 0xa3), (0x9f, 0x8f), (0x9f, 0x87)];
    let pairs = text.iter().zip(text.get(1..).unwrap_or_default());
    pairs.fold(false, |found, (&a, &b)| {
        PAIRS.iter().fold(found, |found, pair| found | (a == pair.0) & (b == pair.1))
    })
}

/// The most columns by which a terminal makes valid text wider than its code points: one for each
/// selector of the emoji form.
pub fn most_growth(text: &[u8]) -> usize {
    text.windows(3).filter(|&three| three == "\u{fe0f}".as_bytes()).count()
}

/// With any marks after it.
pub fn is_one_wide_character(text: &[u8]) -> bool {
    decode(text).is_some_and(|(c, _)| width(c) == Some(2)) && fit(text, 2).0 == text.len()
}

pub fn makes_width_doubtful(c: char) -> bool {
    Class::of(c).is(DOUBTFUL)
}

/// The characters of valid text's last cell, from its end, each with the byte at which it starts.
fn last_cell(text: &[u8]) -> impl Iterator<Item = (usize, Class)> {
    let mut end = text.len();
    std::iter::from_fn(move || {
        let start = text[..end].iter().rposition(|byte| byte & 0xc0 != 0x80)?;
        let class = Class::of(decode(&text[start..])?.0);
        end = if class.width() == 0 { start } else { 0 };
        Some((start, class))
    })
}

pub fn last_cell_len(text: &[u8]) -> usize {
    last_cell(text).last().map_or(0, |(start, _)| text.len() - start)
}

/// Whether a character that joins nothing by itself may still join the end of this valid text.
pub fn ends_open(text: &[u8]) -> bool {
    last_cell(text).any(|(_, class)| class.is(JOINING | DOUBTFUL))
}

/// A cell's text with one more character, if Unicode makes one cluster of them and it fits a cell.
/// Nothing joins a blank, which may be no text at all.
pub fn joined<'a>(cell: &[u8], c: char, room: &'a mut [u8; CLUSTER_BYTES]) -> Option<&'a str> {
    // ASCII takes a short path, which joins nothing.
    if c.is_ascii() || cell.starts_with(b" ") {
        return None;
    }
    let text = room.get_mut(..cell.len() + c.len_utf8())?;
    text[..cell.len()].copy_from_slice(cell);
    c.encode_utf8(&mut text[cell.len()..]);
    let text = str::from_utf8(text).ok()?;
    let is_apart = GraphemeCursor::new(cell.len(), text.len(), true).is_boundary(text, 0);
    (is_apart == Ok(false)).then_some(text)
}

/// Whether a terminal that counts clusters would take the start of `after` for more of `cell`.
pub fn runs_on(cell: &[u8], after: &[u8]) -> bool {
    decode(after).is_some_and(|(c, _)| joined(cell, c, &mut [0; CLUSTER_BYTES]).is_some())
}
