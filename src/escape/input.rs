//! Where sequences start and end in what a terminal sends.
//!
//! This is not the grammar of output: ESC before a key is Alt, `ESC O` takes one more byte, an
//! old-style mouse report ends in three raw bytes, and a paste hides everything up to its end.

use super::ascii::BEL;
pub use super::ascii::ESC;

const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Position {
    #[default]
    Ground,
    /// The bytes left of a character.
    Character(u8),
    Escape,
    Csi,
    Ss3,
    /// After `ESC ]`, `ESC P` or `ESC _`, which are also Alt with a key.
    StringStart,
    String,
    /// After an ESC in a string.
    StringEnd,
    /// The bytes left of an old-style mouse report.
    Mouse(u8),
    /// How much of the end marker has been seen. A reader goes to `Paste(0)` after `CSI 200 ~`.
    Paste(u8),
}

/// What a byte does to the sequence that it follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Continue(Position),
    /// It is the last byte of a sequence or a paste, or stands alone.
    End,
    /// It cannot be part of this sequence.
    Invalid,
}

impl Position {
    /// `length` is how many bytes of the sequence came before this one.
    pub fn step(self, byte: u8, length: usize) -> Step {
        use Position::*;
        Step::Continue(match (self, byte) {
            (Paste(seen), _) => return step_in_paste(seen, byte),
            (Ground, ESC) => Escape,
            (Ground, 0xc2..=0xf4) => Character(byte.leading_ones() as u8 - 1),
            (Character(left @ 2..), 0x80..0xc0) => Character(left - 1),
            (Escape, b'[') | (Csi, 0x20..0x40) => Csi,
            (Escape, b'O') => Ss3,
            (Escape, b']' | b'P' | b'_') => StringStart,
            (Csi, b'M') if length == 2 => Mouse(3),
            // Only these bytes start a reply, so any other makes it Alt with a key.
            (StringStart, b'0'..=b'9' | b'>' | b'!' | b'G') | (String, 0x20..) => String,
            (String, ESC) => StringEnd,
            (Mouse(left @ 2..), _) => Mouse(left - 1),
            (Ground | Mouse(_), _)
            | (Character(_), 0x80..0xc0)
            | (Escape | Ss3, 0x20..)
            | (Csi, 0x40..0x7f)
            | (String, BEL)
            | (StringEnd, b'\\') => return Step::End,
            _ => return Step::Invalid,
        })
    }

    pub fn is_in_string(self) -> bool {
        matches!(self, Self::String | Self::StringEnd)
    }
}

fn step_in_paste(seen: u8, byte: u8) -> Step {
    match PASTE_END[usize::from(seen)..] {
        [last] if byte == last => Step::End,
        [next, ..] if byte == next => Step::Continue(Position::Paste(seen + 1)),
        _ => Step::Continue(Position::Paste(u8::from(byte == ESC))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many bytes go on with the sequence, and what the next one does.
    fn scan(mut position: Position, bytes: &[u8]) -> Option<(usize, Step)> {
        for (length, &byte) in bytes.iter().enumerate() {
            match position.step(byte, length) {
                Step::Continue(next) => position = next,
                step => return Some((length, step)),
            }
        }
        None
    }

    #[test]
    fn each_kind_of_sequence_ends_at_its_last_byte() {
        for sent in
            ["a", "日", "\x1bb", "\x1bOA", "\x1b[<0;1;1M", "\x1b[M\x1b\x02!", "\x1bP>|x\x1b\\"]
        {
            let found = scan(Position::Ground, sent.as_bytes());
            assert_eq!(found, Some((sent.len() - 1, Step::End)), "{sent:?}");
        }
    }

    #[test]
    fn a_key_after_alt_and_a_bracket_starts_no_string() {
        assert_eq!(scan(Position::Ground, b"\x1b]x"), Some((2, Step::Invalid)));
    }

    #[test]
    fn only_its_marker_ends_a_paste() {
        assert_eq!(scan(Position::Paste(0), b"\x1b[A\x1b[20\x1b[201~"), Some((12, Step::End)));
    }
}
