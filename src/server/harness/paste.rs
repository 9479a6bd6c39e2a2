//! A viewer's paste that is cut short because the program is not reading.
//!
//! The program gets the paste's end at the cut, or it would take all later keys as pasted text. It
//! gets none of the rest, which it would take as keys.

use super::encode::{PASTE_END, PASTE_START};
use crate::server::snapshot;

/// A paste whose end was lost with its terminal must not swallow typing for good.
const GAP_MS: u64 = 5000;
/// More than a key takes.
const KEY_BYTES: usize = 16;

#[derive(Default)]
pub struct Pastes {
    /// Whether what viewers have sent so far stops inside a paste.
    is_open: bool,
    /// The last few bytes of that, since a mark may come in two pieces.
    tail: Vec<u8>,
    /// The open paste has been cut, and this is when more of it last came.
    cut_at: Option<u64>,
}

impl Pastes {
    /// Returns what the program gets of these bytes.
    pub fn admit<'a>(&mut self, mut bytes: &'a [u8], has_room: bool, now: u64) -> &'a [u8] {
        if self.cut_at.is_some_and(|at| now > at + GAP_MS) {
            *self = Self::default();
        }
        if let Some(cut_at) = &mut self.cut_at {
            if bytes.len() > KEY_BYTES {
                *cut_at = now;
            }
            let joined = [&self.tail, bytes].concat();
            let Some(at) = memchr::memmem::find(&joined, PASTE_END) else {
                self.follow(bytes);
                return b"";
            };
            bytes = &bytes[at + PASTE_END.len() - self.tail.len()..];
            *self = Self::default();
        }
        let begun = (1..PASTE_END.len()).find(|&count| self.tail.ends_with(&PASTE_END[..count]));
        let end = if self.is_open { &PASTE_END[begun.unwrap_or(0)..] } else { b"" };
        self.follow(bytes);
        if has_room {
            return bytes;
        }
        self.cut_at = self.is_open.then_some(now);
        end
    }

    /// Viewers are not being read, so their silence says nothing.
    pub fn keep_waiting(&mut self, now: u64) {
        self.cut_at = self.cut_at.map(|_| now);
    }

    fn follow(&mut self, bytes: &[u8]) {
        let kept = PASTE_END.len() - 1;
        let seam = [&self.tail, &bytes[..bytes.len().min(kept)]].concat();
        self.is_open = last_mark(bytes).or_else(|| last_mark(&seam)).unwrap_or(self.is_open);
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(kept)..]);
        self.tail.drain(..self.tail.len().saturating_sub(kept));
    }

    pub fn save(&self) -> snapshot::Pastes {
        snapshot::Pastes { is_open: self.is_open, tail: self.tail.clone(), cut_at: self.cut_at }
    }

    pub fn restore(snapshot::Pastes { is_open, tail, cut_at }: snapshot::Pastes) -> Self {
        Self { is_open, tail, cut_at }
    }
}

/// Whether the last mark in these bytes starts a paste.
fn last_mark(bytes: &[u8]) -> Option<bool> {
    let mut marks =
        memchr::memrchr_iter(0x1b, bytes).filter_map(|at| bytes[at..].get(..PASTE_END.len()));
    marks.find(|&mark| mark == PASTE_START || mark == PASTE_END).map(|mark| mark == PASTE_START)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wherever_a_paste_is_cut_it_is_closed_once_and_its_rest_is_not_typed() {
        let sent = b"\x1b[200~text\x1b[201~";
        for cut in PASTE_START.len()..sent.len() {
            let mut pastes = Pastes::default();
            let mut got = Vec::new();
            for (at, byte) in sent.iter().chain(b"key").enumerate() {
                got.extend_from_slice(pastes.admit(&[*byte], at != cut, 0));
            }
            assert_eq!(got, [&sent[..cut.min(10)], PASTE_END, b"key"].concat(), "{cut}");
        }
    }

    #[test]
    fn a_cut_paste_that_never_ends_is_given_up_on() {
        let mut pastes = Pastes::default();
        assert_eq!(pastes.admit(b"\x1b[200~lost", false, 0), b"");
        assert_eq!(pastes.admit(b"a", true, GAP_MS), b"");
        assert_eq!(pastes.admit(b"b", true, GAP_MS + 1), b"b");
    }
}
