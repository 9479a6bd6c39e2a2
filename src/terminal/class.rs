//! What Unicode says of a character, as far as a run of text cares.
//!
//! Its tables take several steps for a width, and many more for the rules of clusters. So the answer
//! for each character is worked out once, and kept in a table whose unused pages take no memory.

use std::sync::atomic::{AtomicU8, Ordering};

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthChar;

/// The first two planes, which have every living script and the emoji.
const REMEMBERED: usize = 0x2_0000;

const WIDTH: u8 = 0b11;
pub const CONTROL: u8 = 1 << 2;
/// It makes a cluster that terminals give different widths.
pub const DOUBTFUL: u8 = 1 << 3;
/// Where clusters are counted, it may put two characters that have a width in one cell.
pub const JOINING: u8 = 1 << 4;
const KNOWN: u8 = 1 << 7;

#[derive(Clone, Copy)]
pub struct Class(u8);

impl Class {
    #[inline]
    pub fn of(c: char) -> Self {
        static TABLE: [AtomicU8; REMEMBERED] = [const { AtomicU8::new(0) }; REMEMBERED];
        let Some(place) = TABLE.get(c as usize) else { return Self::work_out(c) };
        match place.load(Ordering::Relaxed) {
            0 => {
                let class = Self::work_out(c);
                place.store(class.0, Ordering::Relaxed);
                class
            }
            known => Self(known),
        }
    }

    #[cold]
    fn work_out(c: char) -> Self {
        let Some(width) = c.width() else { return Self(KNOWN | CONTROL) };
        // A virama joins the consonants around it, and a Hangul letter joins its like.
        let (probe, apart) =
            if width == 0 { (['क', c, 'क', 'a'], 3) } else { (['a', c, c, 'a'], 4) };
        let is_joining = String::from_iter(probe).graphemes(true).count() != apart
            // A variation selector can widen its cell.
            || matches!(c, '\u{fe00}'..='\u{fe0f}');
        // A presentation selector, a joiner, a keycap, a skin tone or half of a flag.
        let is_doubtful = matches!(c, '\u{fe0e}' | '\u{fe0f}' | '\u{200d}' | '\u{20e3}')
            || matches!(c, '\u{1f3fb}'..='\u{1f3ff}' | '\u{1f1e6}'..='\u{1f1ff}');
        let flags = (u8::from(is_joining) * JOINING) | (u8::from(is_doubtful) * DOUBTFUL);
        Self(KNOWN | flags | width.min(2) as u8)
    }

    /// Columns, as Alacritty counts them.
    pub fn width(self) -> usize {
        usize::from(self.0 & WIDTH)
    }

    /// Whether it has any of these flags.
    pub fn is(self, flags: u8) -> bool {
        self.0 & flags != 0
    }
}
