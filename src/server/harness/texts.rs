//! A harness's screen and history as the text of one reply.

use crate::limits::FRAME_BYTES;
use crate::protocol::reply::{Captured, Cursor};
use crate::terminal::{Terminal, Transcript};

pub fn capture(name: &str, terminal: &Terminal, revision: u64, ansi: bool) -> Captured {
    let (cols, rows) = terminal.size();
    let (row, col, visible) = terminal.cursor();
    Captured {
        name: name.into(),
        text: fit_in_frame(terminal.capture(ansi)),
        cols,
        rows,
        cursor: Cursor { row, col, visible },
        title: terminal.title().map(String::from),
        alternate_screen: terminal.is_on_alternate(),
        revision,
    }
}

pub fn last_lines(terminal: &Terminal, lines: usize, ansi: bool) -> String {
    let mut bytes = Vec::new();
    Transcript::new(terminal, lines, ansi).read(terminal, usize::MAX / 2, &mut bytes);
    fit_in_frame(String::from_utf8(bytes).unwrap_or_default())
}

/// Keeps the newest lines that are sure to fit in a frame once they are JSON.
fn fit_in_frame(mut text: String) -> String {
    let mut room = FRAME_BYTES - 64 * 1024;
    let mut kept = 0;
    for line in text.split_inclusive('\n').rev() {
        let escapes = line.bytes().filter(|byte| matches!(byte, ..0x20 | b'"' | b'\\')).count();
        let Some(left) = room.checked_sub(line.len() + 5 * escapes) else { break };
        room = left;
        kept += line.len();
    }
    text.drain(..text.len() - kept);
    text
}
