//! What travels with a row besides its cells: prompt marks and a double size.
//!
//! Few rows have any, and the others pay one pointer. It scrolls with its row, enters history with
//! it (`record.rs`) and goes when the row is cleared. A copy of some cells leaves it behind.

use crate::limits::{MARK_BYTES, MAX_COLS};

const SIZE_ENTRY: &str = "line;size";

#[derive(Clone, Debug, Default)]
pub struct Attached {
    /// In the order in which they came, which is also that of their columns. One of each kind.
    pub marks: Vec<Mark>,
    pub size: LineSize,
}

/// A place that a shell has marked for the terminal, such as the start of a prompt.
#[derive(Clone, Debug)]
pub struct Mark {
    pub col: usize,
    /// The body of its OSC: `133;A;aid=7`.
    pub text: Box<str>,
}

/// Each is the last byte of the `ESC #` that sets it. The row keeps all its columns, as it does in
/// the many terminals that have one size only.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(u8)]
pub enum LineSize {
    UpperHalf = b'3',
    LowerHalf = b'4',
    #[default]
    Single = b'5',
    DoubleWidth = b'6',
}

impl LineSize {
    pub fn named(byte: u8) -> Option<Self> {
        let all = [Self::UpperHalf, Self::LowerHalf, Self::Single, Self::DoubleWidth];
        all.into_iter().find(|&size| size as u8 == byte)
    }

    pub fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&[0x1b, b'#', self as u8]);
    }
}

impl Mark {
    /// `None` for any OSC but FinalTerm's marks, VS Code's and iTerm2's. One that is too long loses
    /// its options.
    pub fn new(col: usize, body: &str) -> Option<Self> {
        let kind = kind_of(body);
        let is_mark = match kind.split_once(';')? {
            ("133", letter) => matches!(letter, "A" | "B" | "C" | "D" | "I" | "N" | "P"),
            ("633", letter) => matches!(letter, "A" | "B" | "C" | "D" | "E"),
            _ => kind == "1337;SetMark",
        };
        let text = if body.len() > MARK_BYTES { kind } else { body };
        (is_mark && !text.contains(char::is_control)).then(|| Self { col, text: text.into() })
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&[b"\x1b]", self.text.as_bytes(), b"\x1b\\"].concat());
    }
}

fn kind_of(body: &str) -> &str {
    body.match_indices(';').nth(1).map_or(body, |(end, _)| &body[..end])
}

impl Attached {
    /// A prompt that is drawn again takes the place of the old one.
    pub fn add_mark(&mut self, mark: Mark) {
        self.marks.retain(|earlier| kind_of(&earlier.text) != kind_of(&mark.text));
        for earlier in &mut self.marks {
            earlier.col = earlier.col.min(mark.col);
        }
        self.marks.push(mark);
    }

    /// All that history keeps, as the numbers and texts that `block.rs` describes.
    pub fn each_entry(&self, mut take: impl FnMut(usize, &str)) {
        if self.size != LineSize::Single {
            take(self.size as usize, SIZE_ENTRY);
        }
        for mark in &self.marks {
            take(mark.col, &mark.text);
        }
    }

    /// Takes one of those, and passes over any that it does not know.
    pub fn add_entry(&mut self, number: usize, text: &str) {
        if text == SIZE_ENTRY {
            self.size = u8::try_from(number).ok().and_then(LineSize::named).unwrap_or_default();
        } else if let Some(mark) = Mark::new(number.min(MAX_COLS), text) {
            self.add_mark(mark);
        }
    }
}
