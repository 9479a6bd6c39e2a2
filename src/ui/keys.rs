//! Reads keys from a terminal's bytes.
//!
//! The terminal has its default modes, but keys that were typed ahead may be in the encoding that
//! the program had asked for, with replies and mouse reports among them.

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
    Other,
}

#[derive(Default)]
pub struct Decoder {
    in_paste: bool,
}

impl Decoder {
    /// How many bytes the first thing takes, and the key if it is one. `None` if it is unfinished.
    pub fn decode(&mut self, bytes: &[u8]) -> Option<(usize, Option<Key>)> {
        match bytes {
            [] | [0x1b] | [0x1b, b'O'] | [0x1b, b'[', b'M'] => None,
            [0x1b, b'[', b'M', ..] => (bytes.len() >= 6).then_some((6, None)),
            [0x1b, b'[', rest @ ..] => {
                let end = rest.iter().position(|byte| !(0x20..0x40).contains(byte))?;
                let values = str::from_utf8(&rest[..end]).unwrap_or_default();
                let key = self.sequence(values, rest[end]);
                Some((end + 3, key.filter(|_| !self.in_paste)))
            }
            [0x1b, b'O', action, ..] if !self.in_paste => Some((3, Some(lettered(*action)))),
            [0x1b, b']' | b'P' | b'_', b'0'..=b'9' | b'>' | b'!' | b'G', ..] if !self.in_paste => {
                let end = (3..bytes.len())
                    .find(|&at| bytes[at] == 0x07 || bytes[at - 1..=at] == *b"\x1b\\")?;
                Some((end + 1, None))
            }
            _ => {
                let start = &bytes[..bytes.len().min(4)];
                match start.utf8_chunks().next()?.valid().chars().next() {
                    Some(c) if self.in_paste => Some((c.len_utf8(), Some(Key::Pasted(c)))),
                    Some(c) => Some((c.len_utf8(), Some(Key::Char(c)))),
                    None => str::from_utf8(start).err()?.error_len().map(|length| (length, None)),
                }
            }
        }
    }

    fn sequence(&mut self, values: &str, action: u8) -> Option<Key> {
        let field = |index: usize, part: usize| -> Option<u32> {
            values.split(';').nth(index)?.split(':').nth(part)?.parse().ok()
        };
        let character = |code: u32| {
            let c = char::from_u32(code)?;
            Some(match field(1, 0).unwrap_or(1).saturating_sub(1) & 63 {
                // Shift and the like, pressed alone.
                _ if (0xe000..0xf900).contains(&code) => return None,
                0 => Key::Char(c),
                1 => Key::Char(
                    field(0, 1).and_then(char::from_u32).unwrap_or(c.to_ascii_uppercase()),
                ),
                4 if c.is_ascii() => Key::Char(char::from(c as u8 & 0x1f)),
                _ => Key::Other,
            })
        };
        let is_release = field(1, 1) == Some(3);
        match (action, field(0, 0)) {
            _ if is_release => None,
            (b'~', Some(marker @ (200 | 201))) => {
                self.in_paste = marker == 200;
                None
            }
            (b'~', Some(27)) => character(field(2, 0)?),
            (b'u', code) => character(code?),
            (b'~', Some(1 | 7)) => Some(Key::Home),
            (b'~', Some(4 | 8)) => Some(Key::End),
            (b'~', Some(5)) => Some(Key::PageUp),
            (b'~', Some(6)) => Some(Key::PageDown),
            (b'~' | b'A'..=b'F' | b'H' | b'P' | b'Q' | b'S' | b'Z', _) => Some(lettered(action)),
            _ => None,
        }
    }
}

fn lettered(action: u8) -> Key {
    match action {
        b'A' => Key::Up,
        b'B' => Key::Down,
        b'C' => Key::Right,
        b'D' => Key::Left,
        b'F' => Key::End,
        b'H' => Key::Home,
        b'M' => Key::Char(ENTER),
        _ => Key::Other,
    }
}

/// Applies a key to a line that is being typed. Returns whether it was one that edits.
pub fn edit(line: &mut String, key: Key) -> bool {
    match key {
        Key::Char('\x7f' | '\x08') => _ = line.pop(),
        Key::Char('\x15') => line.clear(),
        Key::Char('\x17') => line.truncate(line.trim_end().rfind(' ').map_or(0, |at| at + 1)),
        Key::Char(c) | Key::Pasted(c) if !c.is_control() => {
            line.extend((line.len() < crate::limits::REGEX_BYTES / 4).then_some(c));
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
        assert_eq!(keys(b"\xff\xc3\xa9\xe6\x97"), [Key::Char('é')]);
    }

    #[test]
    fn replies_releases_and_reports_are_not_keys() {
        let noise = b"\x1b[?62c\x1b[3;4R\x1b]11;rgb:0/0/0\x1b\\\x1b[<0;1;1M\x1b[Mxyy\x1b[I\x1b[?1u";
        assert_eq!(keys(&[noise, &b"\x1b[119;1:3u\x1b[57441;2uq"[..]].concat()), [Key::Char('q')]);
    }

    #[test]
    fn a_paste_is_text() {
        assert_eq!(keys(b"\x1b[200~x\x1b[A\x1b[201~y"), [Key::Pasted('x'), Key::Char('y')]);
    }
}
