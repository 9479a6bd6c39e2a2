//! Finds the prefix and a key that detaches among what is typed, in any encoding and never in a paste.

use crate::escape::input::{Position, Step};
use crate::escape::key::KeyParameters;
use crate::key::Key;
use crate::session::identify;

const LONGEST_KEY: usize = 64;

#[derive(Default)]
pub struct Chord {
    /// The prefix, and then those that detach.
    keys: Vec<Key>,
    position: Position,
    sequence: Vec<u8>,
    is_armed: bool,
}

impl Chord {
    pub fn new(names: &[String]) -> Self {
        let keys = names.iter().map_while(|name| Key::parse(name).ok()).map(Key::normal);
        Self { keys: keys.collect(), ..Self::default() }
    }

    /// Returns whether these bytes, which one read has given, complete it.
    pub fn is_in(&mut self, bytes: &[u8]) -> bool {
        let mut is_found = false;
        for &byte in bytes {
            let mut step = self.position.step(byte, self.sequence.len());
            if step == Step::Invalid {
                self.sequence.clear();
                step = Position::Ground.step(byte, 0);
            }
            if self.sequence.len() < LONGEST_KEY {
                self.sequence.push(byte);
            }
            match step {
                Step::Continue(next) => self.position = next,
                _ => is_found |= self.finish_key(),
            }
        }
        // Esc is a key of its own if nothing comes with it.
        is_found | (self.position == Position::Escape && self.finish_key())
    }

    fn finish_key(&mut self) -> bool {
        let sent = std::mem::take(&mut self.sequence);
        let is_paste = sent == b"\x1b[200~";
        self.position = if is_paste { Position::Paste(0) } else { Position::Ground };
        self.is_armed &= !is_paste;
        if let [0x1b, b'[', values @ .., action] = &sent[..]
            && KeyParameters::parse(values, *action).is_some_and(|key| key.is_release)
        {
            return false;
        }
        // A report or a modifier's press may come between the two keys.
        let Some((key, (prefix, detaching))) = identify(&sent, true).zip(self.keys.split_first())
        else {
            return false;
        };
        let was_armed = self.is_armed;
        self.is_armed = !was_armed && key == *prefix;
        was_armed && detaching.contains(&key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_found(reads: &[&str]) -> bool {
        let mut chord = Chord::new(&["Ctrl-b".into(), "d".into(), "Ctrl-d".into()]);
        reads.iter().any(|read| chord.is_in(read.as_bytes()))
    }

    #[test]
    fn it_is_found_in_every_encoding() {
        assert!(is_found(&["ls\x02", "\x04"]));
        assert!(is_found(&["\x1b", "\x02d"]));
        assert!(is_found(&["\x1b[27;5;98~\x1b[Id"]));
        assert!(is_found(&["\x1b[98;5u\x1b[98;5:3u\x1b[57442;1:3u\x1b[1", "00u"]));
        assert!(is_found(&["\x1b[200~text\x1b[201~\x02d"]));
    }

    #[test]
    fn it_is_not_found_in_a_paste_or_after_another_command() {
        for typed in ["\x1b[200~\x02d\x1b[201~", "\x02\x02d", "\x02nd", "d\x02"] {
            assert!(!is_found(&[typed]), "{typed:?}");
        }
    }
}
