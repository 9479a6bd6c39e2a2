//! Reads keys from a terminal's bytes.
//!
//! The terminal has its default modes, but keys that were typed ahead may be in the encoding that
//! the program had asked for, with replies and mouse reports among them.

use crate::escape::input::{self, Position, Step};
use crate::escape::key::KeyParameters;
use crate::key::{self, Base, SHIFT};
use crate::session::identify;

pub const ESC: char = '\x1b';
pub const ENTER: char = '\r';

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    /// Includes the control characters.
    Char(char),
    /// Text for a prompt, and never a command.
    Pasted(char),
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    /// The prefix, unless that is a plain character.
    Prefix,
    Other,
}

#[derive(Clone, Default)]
pub struct Decoder {
    in_paste: bool,
    /// The prefix, unless that is a plain character.
    prefix: Option<key::Key>,
}

impl Decoder {
    pub fn new(prefix: Option<key::Key>) -> Self {
        Self { in_paste: false, prefix: prefix.filter(|key| key.character().is_none()) }
    }

    /// How many bytes the first thing takes, and the key if it is one. `None` if it is unfinished.
    pub fn decode(&mut self, bytes: &[u8]) -> Option<(usize, Option<Key>)> {
        if *bytes.first()? != input::ESC {
            return self.character(bytes);
        }
        let mut position = Position::Escape;
        for (at, &byte) in bytes.iter().enumerate().skip(1) {
            let mut step = position.step(byte, at);
            if (position, step) == (Position::StringEnd, Step::Invalid) {
                step = Position::String.step(byte, at);
            }
            let key = match (position, step) {
                // Pasted text has no strings and no keypad keys.
                (Position::Ss3 | Position::StringStart, _) if self.in_paste => {
                    return self.character(bytes);
                }
                (_, Step::Continue(next)) => {
                    position = next;
                    continue;
                }
                // A stray control does not end a reply, whose rest would then be taken for keys.
                (Position::String | Position::StringEnd, Step::Invalid) => {
                    position = Position::String;
                    continue;
                }
                (Position::Escape | Position::StringStart, _) => return self.alt(bytes),
                (Position::Ss3 | Position::Csi, _) if self.is_prefix(&bytes[..=at]) => {
                    Some(Key::Prefix)
                }
                (Position::Ss3, _) => {
                    Some(identify(&bytes[..=at], false).map_or(Key::Other, Key::from))
                }
                (Position::Csi, _) => self.sequence(&bytes[..=at]).filter(|_| !self.in_paste),
                _ => None,
            };
            return Some((at + 1, key));
        }
        // With nothing after it, the start of a string is Alt with a key too.
        if position == Position::StringStart { self.alt(bytes) } else { None }
    }

    fn is_prefix(&self, sent: &[u8]) -> bool {
        let is_release = |values| KeyParameters::parse(values, 0).is_some_and(|key| key.is_release);
        let is_pressed = !self.in_paste && !sent.get(2..sent.len() - 1).is_some_and(is_release);
        is_pressed && self.prefix.is_some() && identify(sent, true) == self.prefix
    }

    /// Alt with a key is read as Esc and then that key, unless it is the prefix.
    fn alt(&self, bytes: &[u8]) -> Option<(usize, Option<Key>)> {
        match self.character(&bytes[1..]) {
            Some((length, _)) if self.is_prefix(&bytes[..=length]) => {
                Some((1 + length, Some(Key::Prefix)))
            }
            _ => self.character(bytes),
        }
    }

    /// Like `decode`, for one UTF-8 character. Invalid bytes are no key.
    fn character(&self, bytes: &[u8]) -> Option<(usize, Option<Key>)> {
        let start = &bytes[..bytes.len().min(4)];
        match start.utf8_chunks().next()?.valid().chars().next() {
            Some(c) if self.in_paste => Some((c.len_utf8(), Some(Key::Pasted(c)))),
            Some(c) => Some((c.len_utf8(), Some(Key::Char(c)))),
            None => str::from_utf8(start).err()?.error_len().map(|length| (length, None)),
        }
    }

    /// Takes a whole control sequence.
    fn sequence(&mut self, sent: &[u8]) -> Option<Key> {
        let &[_, _, ref values @ .., action] = sent else { return None };
        let key = KeyParameters::parse(values, action).filter(|key| !key.is_release)?;
        match (action, key.number) {
            (b'~', Some(marker @ (200 | 201))) => {
                self.in_paste = marker == 200;
                None
            }
            (b'u' | b'_' | b'~' | b'A'..=b'D' | b'F' | b'H' | b'P' | b'Q' | b'S' | b'Z', _) => {
                identify(sent, false).map(Key::from)
            }
            // Replies and mouse reports, though `R` and `M` can also end a key.
            _ => None,
        }
    }
}

/// Keys that move count whatever is held with them.
impl From<key::Key> for Key {
    fn from(key: key::Key) -> Self {
        match (key.base, key.modifiers) {
            (Base::Character(c), 0) | (Base::Character(c @ (ENTER | '\x7f')), SHIFT) => {
                Self::Char(c)
            }
            (Base::Cursor('A'), _) => Self::Up,
            (Base::Cursor('B'), _) => Self::Down,
            (Base::Cursor('C'), _) => Self::Right,
            (Base::Cursor('D'), _) => Self::Left,
            (Base::Cursor('F'), _) => Self::End,
            (Base::Cursor('H'), _) => Self::Home,
            (Base::Numbered(5), _) => Self::PageUp,
            (Base::Numbered(6), _) => Self::PageDown,
            _ => Self::Other,
        }
    }
}

/// Applies a key to a line that is being typed. Returns whether it was one that edits.
pub fn edit(line: &mut String, key: Key) -> bool {
    match key {
        Key::Char('\x7f' | '\x08') => {
            line.pop();
        }
        Key::Char('\x15') => line.clear(),
        Key::Char('\x17') => line.truncate(line.trim_end().rfind(' ').map_or(0, |at| at + 1)),
        Key::Char(c) | Key::Pasted(c) if !c.is_control() => {
            if line.len() < crate::limits::REGEX_BYTES / 4 {
                line.push(c);
            }
        }
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(mut bytes: &[u8]) -> Vec<Key> {
        let (mut decoder, mut keys) = (Decoder::default(), Vec::new());
        while let Some((length, key)) = decoder.decode(bytes) {
            keys.extend(key);
            bytes = &bytes[length..];
        }
        keys
    }

    #[test]
    fn keys_are_read_in_every_encoding() {
        assert_eq!(keys(b"\x1b[A\x1bOA\x1b[1;1:1A"), [Key::Up; 3]);
        assert_eq!(keys(b"G\x1b[103;2u\x1b[27;2;71~"), [Key::Char('G'); 3]);
        assert_eq!(keys(b"\x06\x1b[102;5u"), [Key::Char('\x06'); 2]);
        assert_eq!(keys(b"?\x1b[47;2u"), [Key::Char('?'); 2]);
        assert_eq!(keys(b"\x1b[5~\x1b[33;73;0;1;0;1_"), [Key::PageUp; 2]);
        assert_eq!(keys(b"\xff\xc3\xa9\xe6\x97"), [Key::Char('é')]);
    }

    #[test]
    fn replies_releases_and_reports_are_not_keys() {
        let noise = b"\x1b[?62c\x1b[3;4R\x1b]11;rgb:0/0/0\x1b\\\x1b[<0;1;1M\x1b[Mxyy\x1b[I\x1b[?1u";
        assert_eq!(keys(&[noise, &b"\x1b[119;1:3u\x1b[57441;2uq"[..]].concat()), [Key::Char('q')]);
    }

    #[test]
    fn a_prefix_of_several_bytes_is_one_key() {
        for (name, forms) in [
            ("F12", &["\x1b[24~", "\x1b[24;1:1~"][..]),
            ("F1", &["\x1bOP", "\x1b[P", "\x1b[11~"]),
            ("M-a", &["\x1ba", "\x1b[97;3u", "\x1b[27;3;97~"]),
            ("M-é", &["\x1bé"]),
            ("C-Left", &["\x1b[1;5D"]),
        ] {
            let mut decoder = Decoder::new(Some(key::Key::parse(name).unwrap().normal()));
            for form in forms {
                assert_eq!(decoder.decode(form.as_bytes()), Some((form.len(), Some(Key::Prefix))));
            }
            assert_eq!(decoder.decode(b"\x1b[24;1:3~"), Some((9, None)));
            assert_eq!(decoder.decode(b"\x1b[D"), Some((3, Some(Key::Left))));
            assert_eq!(decoder.decode(b"\x1bx"), Some((1, Some(Key::Char(ESC)))));
        }
    }

    #[test]
    fn a_paste_is_text() {
        assert_eq!(keys(b"\x1b[200~x\x1b[A\x1b[201~y"), [Key::Pasted('x'), Key::Char('y')]);
    }
}
