//! Lets through only text and its colours, of output that is not trusted with a terminal.

use super::output::{Position, Role};
use crate::text::is_active;

/// Longer than any SGR sequence that the painter writes.
const LONGEST_SEQUENCE: usize = 160;

/// Takes a stream, however it is cut into pieces.
#[derive(Default)]
pub struct Sieve {
    position: Position,
    /// What has come of the present sequence, after its ESC.
    sequence: String,
    /// The start of a character whose end is yet to come.
    unfinished: Vec<u8>,
    /// A colour has passed, so the terminal may need a reset.
    pub has_styled: bool,
}

impl Sieve {
    pub fn pass(&mut self, bytes: &[u8]) -> String {
        let bytes = [&std::mem::take(&mut self.unfinished), bytes].concat();
        let mut passed = String::with_capacity(bytes.len());
        let mut chunks = bytes.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            for c in chunk.valid().chars() {
                self.take(c, &mut passed);
            }
            match chunks.peek() {
                Some(_) => self.take(char::REPLACEMENT_CHARACTER, &mut passed),
                None => self.unfinished = chunk.invalid().into(),
            }
        }
        passed
    }

    fn take(&mut self, c: char, passed: &mut String) {
        // A sequence that never ends must not hide the lines after it.
        let before = if c == '\n' { Position::Ground } else { self.position };
        let (position, role) = before.step(u8::try_from(c).unwrap_or(u8::MAX));
        self.position = position;
        match role {
            Role::Text if !is_active(c) || matches!(c, '\n' | '\r' | '\t') => passed.push(c),
            Role::Start => self.sequence.clear(),
            Role::Inside if self.sequence.len() < LONGEST_SEQUENCE => self.sequence.push(c),
            Role::End if c == 'm' && self.is_style() => {
                passed.extend(["\x1b", &self.sequence, "m"]);
                self.has_styled = true;
            }
            _ => {}
        }
    }

    /// With a private mark, the same final letter sets how keys are sent, or asks a question.
    fn is_style(&self) -> bool {
        let is_plain = |c: char| c.is_ascii_digit() || c == ';' || c == ':';
        let parameters = self.sequence.strip_prefix('[');
        self.sequence.len() < LONGEST_SEQUENCE
            && parameters.is_some_and(|it| it.chars().all(is_plain))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_and_colours_pass_wherever_a_piece_ends() {
        let long = format!("\x1b[{}m", "1;".repeat(100));
        let stream = [
            "a\x1b[1;4:3;31m日\x1b]52;c;eA==\x07b\x1b[>4;2m\x1b[2J\x1bc\x1bP$qm\x1b\\".as_bytes(),
            "\u{9b}c\u{202e}\x05\x0e\x1b[3\x072m".as_bytes(),
            long.as_bytes(),
            b"\xff\td\x1b]2;never ends\ne\r\n",
        ]
        .concat();
        for size in 1..=stream.len() {
            let mut sieve = Sieve::default();
            let passed: String = stream.chunks(size).map(|piece| sieve.pass(piece)).collect();
            assert_eq!(passed, "a\x1b[1;4:3;31m日bc\x1b[32m\u{fffd}\td\ne\r\n");
        }
    }
}
