//! What `send` has yet to type. Long text and many keys become bytes only when their turn is near.

use std::collections::VecDeque;
use std::rc::Rc;
use std::vec;

use super::encode::{self, PASTE_END, PASTE_START};
use crate::key::Key;
use crate::server::clients::Caller;
use crate::terminal::InputModes;

/// What the client sends in one request, so that each of those is one write.
const STEP_BYTES: usize = 256 * 1024;
const STEP_KEYS: usize = 2048;
/// Esc with a key right behind it would be read as Alt.
const AFTER_ESCAPE_MS: u64 = 60;

#[derive(Clone)]
pub struct Step {
    /// How long after the step before has been written.
    pub pause_ms: u64,
    pub bytes: Vec<u8>,
    /// Answered when this step's turn comes, which is when all before it has been written.
    pub caller: Option<Caller>,
}

/// Which of a paste's two marks go with some text.
#[derive(Clone, Copy)]
pub struct Marks {
    pub start: bool,
    pub end: bool,
}

#[derive(Clone)]
enum Part {
    Step(Step),
    Text { text: Rc<Vec<u8>>, at: usize, paste: Option<Marks> },
    Keys { keys: vec::IntoIter<Key>, modes: InputModes, pause_ms: u64 },
}

#[derive(Clone, Default)]
pub struct Steps {
    parts: VecDeque<Part>,
    /// The last few bytes that have been made of a paste.
    pub paste_tail: Vec<u8>,
}

fn pause_after(key: &str) -> u64 {
    if key == "\x1b" { AFTER_ESCAPE_MS } else { 0 }
}

impl Steps {
    pub fn push(&mut self, pause_ms: u64, bytes: Vec<u8>, caller: Option<Caller>) {
        self.parts.push_back(Part::Step(Step { pause_ms, bytes, caller }));
    }

    pub fn push_text(&mut self, text: Vec<u8>, paste: Option<Marks>) {
        self.parts.push_back(Part::Text { text: text.into(), at: 0, paste });
    }

    /// Takes the pause before the keys, and returns the one after them.
    pub fn push_keys(&mut self, pause_ms: u64, keys: Vec<Key>, modes: InputModes) -> u64 {
        let Some(&last) = keys.last() else { return pause_ms };
        self.parts.push_back(Part::Keys { keys: keys.into_iter(), modes, pause_ms });
        pause_after(&encode::key(last, modes))
    }

    pub fn count(&self) -> usize {
        self.parts.len()
    }

    /// About how many bytes are to come.
    pub fn bytes(&self) -> usize {
        self.parts.iter().map(Part::bytes).sum()
    }

    /// The places of those who wait for an answer, each with the bytes since the one before.
    pub fn callers(&mut self) -> impl Iterator<Item = (&mut Option<Caller>, usize)> {
        let mut bytes = 0;
        self.parts.iter_mut().filter_map(move |part| {
            bytes += part.bytes();
            match part {
                Part::Step(Step { caller: caller @ Some(_), .. }) => {
                    Some((caller, std::mem::take(&mut bytes)))
                }
                _ => None,
            }
        })
    }

    pub fn next_pause_ms(&self) -> Option<u64> {
        self.parts.front().map(|part| match *part {
            Part::Step(Step { pause_ms, .. }) | Part::Keys { pause_ms, .. } => pause_ms,
            Part::Text { .. } => 0,
        })
    }

    pub fn pop(&mut self) -> Option<Step> {
        let pause_ms = self.next_pause_ms()?;
        let mut part = self.parts.pop_front()?;
        let bytes = match part {
            Part::Step(step) => return Some(step),
            Part::Text { ref text, ref mut at, paste } => {
                let range = *at..text.len().min(*at + STEP_BYTES);
                *at = range.end;
                match paste {
                    Some(Marks { start, end }) => {
                        let start = start && range.start == 0;
                        let end = end && range.end == text.len();
                        self.paste(&text[range], Marks { start, end })
                    }
                    None => text[range].into(),
                }
            }
            Part::Keys { ref mut keys, modes, ref mut pause_ms } => {
                let mut bytes = Vec::new();
                for key in keys.take(STEP_KEYS) {
                    let key = encode::key(key, modes);
                    bytes.extend_from_slice(key.as_bytes());
                    *pause_ms = pause_after(&key);
                    if *pause_ms > 0 {
                        break;
                    }
                }
                bytes
            }
        };
        if part.bytes() > 0 {
            self.parts.push_front(part);
        }
        Some(Step { pause_ms, bytes, caller: None })
    }

    fn paste(&mut self, text: &[u8], Marks { start, end }: Marks) -> Vec<u8> {
        let tail = &mut self.paste_tail;
        if start {
            tail.clear();
        }
        let body = encode::pasteable(tail, text);
        tail.extend_from_slice(&body[body.len().saturating_sub(PASTE_END.len())..]);
        tail.drain(..tail.len().saturating_sub(PASTE_END.len()));
        [if start { PASTE_START } else { b"" }, &body, if end { PASTE_END } else { b"" }].concat()
    }
}

impl Part {
    fn bytes(&self) -> usize {
        match self {
            Self::Step(step) => step.bytes.len(),
            Self::Text { text, at, .. } => text.len() - at,
            Self::Keys { keys, .. } => keys.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_paste_comes_in_steps_and_no_cut_lets_its_text_end_it() {
        for before_cut in 0..=PASTE_END.len() {
            let start = "x".repeat(STEP_BYTES - before_cut);
            let mut steps = Steps::default();
            let text = format!("{start}\x1b[201~~~y");
            steps.push_text(text.into(), Some(Marks { start: true, end: true }));
            let made: Vec<_> = std::iter::from_fn(|| steps.pop()).map(|step| step.bytes).collect();
            assert_eq!(made.len(), 2);
            assert!(made.concat() == format!("\x1b[200~{start}\x1b[201y\x1b[201~").as_bytes());
        }
    }
}
