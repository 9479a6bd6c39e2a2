//! What a stream of `logs` says besides its text, if it is asked to: when that was written, and
//! where the program was restarted. A note is JSON between two bytes that the text never has.

use serde::{Deserialize, Serialize};

use super::frame;

const OPEN: u8 = 0x1e;
const CLOSE: u8 = 0x1f;

/// Times are microseconds since 1970, and 0 if they are not known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LogNote {
    /// Of the lines that end after it.
    Time { at_us: u64 },
    /// With the status of the run before, unless another server had that.
    Restart { at_us: u64, code: Option<i32> },
    /// All that there was has been sent, and what follows is new.
    CaughtUp,
    /// The last of a stream. A later one can go on from this row.
    End { line: u64 },
}

#[derive(Debug, PartialEq)]
pub enum LogPart<'a> {
    Text(&'a [u8]),
    Note(LogNote),
}

impl LogNote {
    pub fn write(self, out: &mut Vec<u8>) {
        out.push(OPEN);
        out.extend(frame::to_json(&self));
        out.push(CLOSE);
    }
}

/// Parts the text from the notes, wherever the frames are cut.
#[derive(Default)]
pub struct LogSplitter {
    unfinished: Option<Vec<u8>>,
}

impl LogSplitter {
    /// A note of an unknown kind is passed over.
    pub fn split<'a>(&mut self, mut bytes: &'a [u8]) -> Vec<LogPart<'a>> {
        let mut parts = Vec::new();
        while !bytes.is_empty() {
            let border = if self.unfinished.is_some() { CLOSE } else { OPEN };
            let end = memchr::memchr(border, bytes);
            let piece = &bytes[..end.unwrap_or(bytes.len())];
            bytes = end.map_or(&[], |end| &bytes[end + 1..]);
            match &mut self.unfinished {
                Some(note) => {
                    note.extend_from_slice(piece);
                    if end.is_some() {
                        parts.extend(serde_json::from_slice(note).ok().map(LogPart::Note));
                        self.unfinished = None;
                    }
                }
                None => {
                    parts.extend((!piece.is_empty()).then_some(LogPart::Text(piece)));
                    self.unfinished = end.map(|_| Vec::new());
                }
            }
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_are_found_wherever_a_frame_ends() {
        let note = LogNote::Restart { at_us: 7, code: Some(1) };
        let mut stream = b"one\n\x1e{\"kind\":\"later\"}\x1f".to_vec();
        note.write(&mut stream);
        stream.extend(b"two\n");
        for size in 1..stream.len() {
            let mut splitter = LogSplitter::default();
            let (mut text, mut notes) = (Vec::new(), Vec::new());
            for part in stream.chunks(size).flat_map(|frame| splitter.split(frame)) {
                match part {
                    LogPart::Text(piece) => text.extend_from_slice(piece),
                    LogPart::Note(note) => notes.push((text.len(), note)),
                }
            }
            assert_eq!((&text[..], notes), (&b"one\ntwo\n"[..], vec![(4, note)]));
        }
    }
}
