//! Keeps a status line below a program whose bytes are passed on.
//!
//! A scroll region ends above the line. Terminals add what leaves the top of such a region to their
//! scrollback, so that gets every line of the program's, and never the status line. The few steps
//! that reach past the region are mended as soon as they have been passed; see `watch.rs`.

use super::emulator::Terminal;
use super::encode::{csi, go_to};
use super::modes;
use super::state::State;
use super::undo::INTERRUPT;
use super::watch::Spill;
use crate::escape::ascii::ESC;

const SAVE: &[u8] = b"\x1b7";
const RESTORE: &[u8] = b"\x1b8";

/// What the terminal has of the status line. A new one assumes nothing.
#[derive(Default)]
pub struct Fence {
    /// How many rows the line takes.
    rows: usize,
    /// The line as it was last painted, while it is still there.
    shown: Option<String>,
    /// Its row is known to be empty.
    is_blank: bool,
    has_margins: bool,
    /// The terminal's cursor is not where the program's is.
    has_lost_cursor: bool,
    /// For each screen whose saved cursor we have overwritten, the program's count of saves then.
    overwritten: [Option<u32>; 2],
    /// An earlier server may have overwritten either saved cursor.
    distrusts_saves: bool,
    /// The terminal's last character is ours, and not one that the program would have repeated.
    wrote_last: bool,
}

/// Writes a whole row, so that no doubt about a character's width can make the terminal scroll.
/// What follows a newline goes in the next row.
pub fn write_row(row: usize, text: &str, out: &mut Vec<u8>) {
    for (row, text) in (row..).zip(text.split('\n')) {
        go_to(out, row, 0);
        out.extend_from_slice(b"\x1b[2K");
        if !text.is_empty() {
            out.extend_from_slice(&[b"\x1b[?7l", text.as_bytes(), b"\x1b[?7h"].concat());
        }
    }
}

/// The last step is a sequence. Returns it, unless its start has been sent and had to be cancelled.
fn pass_all_but_last_step<'a>(bytes: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let start = bytes.iter().rposition(|&byte| byte == ESC);
    let start = start.filter(|&start| bytes[start + 1..].iter().all(|&byte| byte >= b' '));
    match start {
        Some(start) => out.extend_from_slice(&bytes[..start]),
        None => out.extend_from_slice(&[&bytes[..bytes.len() - 1], INTERRUPT].concat()),
    }
    start.map(|start| &bytes[start..])
}

/// Kitty does not scroll an image that reaches past a margin, so the rows that it takes are scrolled
/// first. Returns the bytes from its last string on; `None` if the start of that has been sent.
pub fn make_room_for_image<'a>(
    bytes: &'a [u8],
    rows: usize,
    out: &mut Vec<u8>,
) -> Option<&'a [u8]> {
    let (before, string) = bytes.split_at(bytes.windows(3).rposition(|three| three == b"\x1b_G")?);
    out.extend_from_slice(before);
    out.extend(b"\x1bD".repeat(rows - 1));
    csi(out, "", &[rows - 1], "A");
    Some(string)
}

fn starts_with_repeat(bytes: &[u8]) -> bool {
    let values = bytes.strip_prefix(b"\x1b[").unwrap_or_default();
    values.iter().find(|byte| !byte.is_ascii_digit()) == Some(&b'b')
}

impl Fence {
    /// `None` for a line of no rows.
    pub fn of(rows: usize) -> Option<Self> {
        (rows > 0).then(|| Self { rows, ..Self::default() })
    }

    /// For a terminal that was set up by an earlier server.
    pub fn inherited(self) -> Self {
        Self { has_margins: true, distrusts_saves: true, ..self }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    fn fresh(&self) -> Self {
        Self { rows: self.rows, ..Self::default() }
    }

    /// Sets up a terminal that is being sent history. It has its defaults, with the cursor at the
    /// start of a row and nothing below. `rows` are those above the line.
    pub fn during_replay(&mut self, rows: usize, line: &str, out: &mut Vec<u8>) {
        if self.shown.as_deref() == Some(line) {
            return;
        }
        if !self.has_margins {
            // In the last rows, this makes room.
            out.extend(b"\x1bD".repeat(self.rows));
            out.extend(b"\x1b[A".repeat(self.rows));
        }
        out.extend_from_slice(SAVE);
        csi(out, "", &[1, rows], "r");
        write_row(rows, line, out);
        out.extend_from_slice(RESTORE);
        *self = Self { shown: Some(line.into()), has_margins: true, ..self.fresh() };
    }

    /// For a terminal that has just been given the whole state.
    pub fn after_replay(&mut self, terminal: &Terminal, line: &str, out: &mut Vec<u8>) {
        // Saving the cursor would overwrite the program's, unless only the terminal knows its row.
        let has_lost_cursor = terminal.state.flowing_rows().is_none();
        *self = Self { has_lost_cursor, ..self.fresh() };
        self.mend(&terminal.state, Some(line), out);
    }

    /// Whether these bytes would go wrong because the line was painted just before them.
    pub fn has_spoilt(&self, bytes: &[u8]) -> bool {
        self.wrote_last && starts_with_repeat(bytes)
    }

    /// The bytes without a repeat at their start that would be of the line's last character.
    pub fn unspoilt<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let end = bytes.iter().position(|&byte| byte == b'b').filter(|_| self.has_spoilt(bytes));
        &bytes[end.map_or(0, |end| end + 1)..]
    }

    /// Passes on what the emulator has just taken, and mends all that it spills but the line itself.
    pub fn pass(&mut self, terminal: &Terminal, bytes: &[u8], spill: Spill, out: &mut Vec<u8>) {
        let state = &terminal.state;
        if let Some(sequence) = spill.clears.filter(|_| !self.is_blank) {
            let sequence = pass_all_but_last_step(bytes, out).unwrap_or(sequence);
            self.mend(state, Some(&"\n".repeat(self.rows - 1)), out);
            out.extend_from_slice(sequence);
        } else {
            out.extend_from_slice(bytes);
        }
        self.note(state, spill);
        if !self.is_sound() && terminal.is_between_steps() {
            self.mend(state, None, out);
        }
    }

    /// Takes note of bytes that have been passed on as they are.
    pub fn note_passed(&mut self) {
        self.wrote_last = false;
    }

    fn note(&mut self, state: &State, spill: Spill) {
        self.wrote_last = false;
        if spill.status {
            self.shown = None;
            self.is_blank &= !spill.margins;
        }
        self.has_margins &= !spill.margins;
        let overwritten = self.overwritten[usize::from(state.alternate.is_some())];
        let is_ours = self.distrusts_saves || overwritten == Some(state.screen.saves);
        self.has_lost_cursor |= spill.cursor || spill.restored && is_ours;
    }

    /// Whether the program's next bytes will land where they should.
    pub fn is_sound(&self) -> bool {
        self.has_margins && !self.has_lost_cursor
    }

    /// Brings the line up to date. The terminal must not be inside a sequence.
    pub fn update(&mut self, terminal: &Terminal, line: &str, out: &mut Vec<u8>) {
        let is_shown = self.shown.as_deref() == Some(line);
        if !is_shown || !self.is_sound() {
            self.mend(&terminal.state, (!is_shown).then_some(line), out);
        }
    }

    /// The terminal's own save and restore keep the cursor right even where it counts widths
    /// otherwise than we do, or has drawn an image. They cannot be trusted with more than the pen.
    fn mend(&mut self, state: &State, line: Option<&str>, out: &mut Vec<u8>) {
        let by_saving = !self.has_lost_cursor && state.has_simple_cursor();
        if by_saving {
            out.extend_from_slice(SAVE);
            self.overwritten[usize::from(state.alternate.is_some())] = Some(state.screen.saves);
        } else {
            out.extend_from_slice(b"\x1b[4l\x1b(B\x1b)B\x0f\x1b[?6l\x1b[?7h");
            if state.cursor.pen.link.is_some() {
                out.extend_from_slice(b"\x1b]8;;\x1b\\");
            }
            if state.touched.charsets {
                out.extend_from_slice(b"\x1b*B\x1b+B");
            }
            if state.touched.protection {
                out.extend_from_slice(b"\x1b[0\"q");
            }
            if state.side_margins {
                modes::write_switch(out, 69, false);
            }
        }
        out.extend_from_slice(b"\x1b[0m");
        if let Some(line) = line {
            write_row(state.rows, line, out);
            self.shown = Some(line.into());
            self.is_blank = line.bytes().all(|byte| byte == b'\n');
            self.wrote_last = by_saving;
        }
        if !self.has_margins {
            csi(out, "", &[state.region_rows.start + 1, state.region_rows.end], "r");
        }
        if by_saving {
            out.extend_from_slice(RESTORE)
        } else {
            state.paint_cursor(out)
        }
        self.has_margins = true;
        self.has_lost_cursor = false;
    }
}

impl State {
    fn has_simple_cursor(&self) -> bool {
        let cursor = &self.cursor;
        let has_modes = self.insert_mode || self.side_margins || !self.autowrap;
        !(has_modes || cursor.pending_wrap || cursor.origin_mode || cursor.pen.link.is_some())
            && cursor.charsets.is_plain()
            && !cursor.pen.is_protected()
    }
}
