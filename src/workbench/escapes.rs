//! Takes escape sequences out of a stream of bytes, wherever its pieces are cut.
//!
//! A newline ends any sequence, so a stray ESC costs one line at most.

use crate::escape::ascii::BEL;
use crate::escape::output::{Position, Role};

#[derive(Default)]
pub struct Stripper {
    position: Position,
}

impl Stripper {
    pub fn strip(&mut self, bytes: &[u8]) -> Vec<u8> {
        bytes.iter().copied().filter(|&byte| self.keeps(byte)).collect()
    }

    fn keeps(&mut self, byte: u8) -> bool {
        let (next, role) = self.position.step(byte);
        let in_string = self.position.is_in_string();
        let (next, kept) = match role {
            Role::Text => (next, true),
            Role::Start | Role::Inside | Role::End => (next, false),
            // Where a terminal would go on with a broken sequence, this ends it and loses no text.
            _ if byte == b'\n' || !in_string => (Position::Ground, true),
            _ if byte == BEL => (Position::Ground, false),
            _ => (self.position, false),
        };
        self.position = next;
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_go_wherever_the_stream_is_cut() {
        let input = "\x1b[32mok\x1b(B\x1b[m \x1b]8;;u\x1b\\é\x1b]0;t\x07 \x1b]lost\nkept\x1bé";
        for at in 0..input.len() {
            let (mut stripper, (head, tail)) = (Stripper::default(), input.as_bytes().split_at(at));
            let plain = [stripper.strip(head), stripper.strip(tail)].concat();
            assert_eq!(plain, "ok é \nkepté".as_bytes());
        }
    }
}
