//! Takes the far end's marks out of its output. `protocol/far_link.rs` says what they are.

use crate::escape::ascii::CAN;
use crate::protocol::far_link::{EDGE, Mark};

const LONGEST_WORD: usize = 1024;

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(Vec<u8>),
    Mark(Mark),
}

/// For sh to run: says what kind of machine this is, if it can tell.
pub fn machine_command(token: &str, uname: &str) -> String {
    format!(r#"printf "\036{token}M%s\036" "$({uname} -sm 2>/dev/null)" >&2"#)
}

/// For sh to run: ends the greeting on stdout.
pub fn greeted_command(token: &str) -> String {
    format!(r#"printf "\036{token}G\036""#)
}

/// Finds the marks in a stream, however it is cut into reads.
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
        if self.held.is_empty() && !bytes.contains(&EDGE) {
            return vec![Piece::Text(bytes.into())];
        }
        let mut pieces = Vec::new();
        let mut text = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            let word = self.held.get(self.opening.len()..);
            match word {
                // The server has thrown away the rest of a mark, along with other output.
                _ if byte == CAN && self.held.len() > 1 => {
                    self.held.clear();
                    text.push(byte);
                }
                Some(word) if byte == EDGE => {
                    pieces.push(Piece::Text(std::mem::take(&mut text)));
                    pieces.extend(Mark::parse(word).map(Piece::Mark));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(stream: &str, size: usize) -> String {
        let mut reader = Reader::new("abc");
        let pieces = stream.as_bytes().chunks(size).flat_map(|bytes| reader.read(bytes));
        let text = |piece| match piece {
            Piece::Text(text) => String::from_utf8(text).unwrap(),
            Piece::Mark(mark) => format!("<{mark:?}>"),
        };
        pieces.map(text).collect()
    }

    #[test]
    fn only_our_marks_are_taken_out_wherever_a_read_ends() {
        let other = format!("\x1e\x1eab{}\x1e", Mark::Finished(1).text("abd"));
        let (began, finished) = (Mark::Began.text("abc"), Mark::Finished(255).text("abc"));
        let stream = format!("hi{began}{other}{finished}");
        for size in 1..=stream.len() {
            assert_eq!(seen(&stream, size), format!("hi<Began>{other}<Finished(255)>"));
        }
    }

    #[test]
    fn a_mark_that_was_cut_short_is_not_shown() {
        let mark = Mark::Finished(255).text("abc");
        for length in 2..mark.len() {
            let stream = format!("{}\x18next{mark}", &mark[..length]);
            assert_eq!(seen(&stream, 1), "\x18next<Finished(255)>");
        }
    }
}
