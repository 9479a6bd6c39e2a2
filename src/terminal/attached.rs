//! What travels with a row besides its cells: prompt marks, seams and a double size.
//!
//! Few rows have any, and the others pay one pointer. It scrolls with its row, enters history with
//! it (`record.rs`) and goes when the row is cleared. A copy of some cells leaves it behind.

use crate::limits::{MARK_BYTES, ROW_SEAMS};

#[derive(Clone, Debug, Default)]
pub struct Attached {
    /// In the order in which they came, which is also that of their columns. One of each kind.
    pub marks: Vec<Mark>,
    pub size: LineSize,
    /// By column.
    pub seams: Vec<Seam>,
}

/// A place that a shell has marked for the terminal, such as the start of a prompt.
#[derive(Clone, Debug)]
pub struct Mark {
    pub col: usize,
    /// The body of its OSC: `133;A;aid=7`.
    pub text: Box<str>,
}

/// A column at which one run of text ends and another starts; see `seams.rs`.
#[derive(Clone, Debug)]
pub struct Seam {
    pub col: usize,
    /// The run after it was written later than the one before.
    pub is_on_top: bool,
    /// The end of a cluster, which that run has overwritten only where code points are counted.
    pub cut: Box<str>,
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
    pub fn is_empty(&self) -> bool {
        let Self { marks, size, seams } = self;
        marks.is_empty() && *size == LineSize::Single && seams.is_empty()
    }

    /// A prompt that is drawn again takes the place of the old one.
    pub fn add_mark(&mut self, mark: Mark) {
        self.marks.retain(|earlier| kind_of(&earlier.text) != kind_of(&mark.text));
        for earlier in &mut self.marks {
            earlier.col = earlier.col.min(mark.col);
        }
        self.marks.push(mark);
    }

    /// One that is at its column already stays.
    pub fn add_seam(&mut self, seam: Seam) {
        if let Err(at) = self.seams.binary_search_by_key(&seam.col, |other| other.col)
            && self.seams.len() < ROW_SEAMS
        {
            self.seams.insert(at, seam);
        }
    }
}
