//! What the far end says to this end, in the midst of its stderr.
//!
//! A mark is RS, the order's token, a word and RS. The token keeps a program's output, or another
//! `--host` inside this one, from being taken for a mark.

const EDGE: u8 = 0x1e;
const LONGEST_WORD: usize = 128;

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(Vec<u8>),
    /// The login worked, and harness has the order.
    Began,
    Finished(u8),
    /// There is no harness on this kind of machine: `Linux x86_64`.
    Missing(String),
}

pub fn began(token: &str) -> String {
    format!("\x1e{token}B\x1e")
}

pub fn finished(token: &str, code: u8) -> String {
    format!("\x1e{token}F{code}\x1e")
}

/// For sh to run.
pub fn missing_command(token: &str) -> String {
    format!(r#"printf "\036{token}M%s\036" "$(uname -sm)" >&2"#)
}

/// Takes the marks out of a stream, however it is cut into reads.
pub struct Reader {
    opening: Vec<u8>,
    /// What may yet turn out to be a mark.
    held: Vec<u8>,
}

impl Reader {
    pub fn new(token: &str) -> Self {
        Self { opening: [&[EDGE], token.as_bytes()].concat(), held: Vec::new() }
    }

    pub fn read(&mut self, bytes: &[u8]) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut text = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            let word = self.held.get(self.opening.len()..);
            match word {
                Some(word) if byte == EDGE => {
                    pieces.push(Piece::Text(std::mem::take(&mut text)));
                    pieces.extend(parse(word));
                    self.held.clear();
                }
                Some(word) if word.len() < LONGEST_WORD => self.held.push(byte),
                None if self.opening[self.held.len()] == byte => self.held.push(byte),
                _ => {
                    text.append(&mut self.held);
                    if byte == EDGE { self.held.push(byte) } else { text.push(byte) }
                }
            }
        }
        pieces.push(Piece::Text(text));
        pieces
    }
}

/// `None` for a mark from a later version.
fn parse(word: &[u8]) -> Option<Piece> {
    match str::from_utf8(word).ok()?.split_at_checked(1)? {
        ("B", _) => Some(Piece::Began),
        ("F", code) => code.parse().ok().map(Piece::Finished),
        ("M", machine) => Some(Piece::Missing(machine.into())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_marks_are_taken_out_wherever_a_read_ends() {
        let other = format!("\x1e\x1eab{}\x1e", finished("abd", 1));
        let stream = format!("hi{}{other}{}", began("abc"), finished("abc", 255));
        for size in 1..=stream.len() {
            let mut reader = Reader::new("abc");
            let mut seen = String::new();
            for piece in stream.as_bytes().chunks(size).flat_map(|bytes| reader.read(bytes)) {
                seen += &match piece {
                    Piece::Text(text) => String::from_utf8(text).unwrap(),
                    mark => format!("<{mark:?}>"),
                };
            }
            assert_eq!(seen, format!("hi<Began>{other}<Finished(255)>"));
        }
    }
}
