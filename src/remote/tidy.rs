//! Giving the terminal its defaults back when the far end no longer can.
//!
//! Most modes can be reset blindly. The output is watched only for those whose reset would
//! overrule the user's own choice, or pop what the user's shell has pushed.

use crate::escape::output::{Position, Role};

/// Ends any unfinished sequence, and leaves the alternate screen with the keyboard flags of both
/// screens popped. What could move the cursor is done between a save and a restore.
const SCREENS: &str = "\x18\x1b\\\x1b[?2026l\x1b7\x1b[<99u\x1b[?47l\x1b[?1049l\x1b8\
                       \x1b7\x1b[<99u\x1b[?69l\x1b[r\x1b8";
/// Wrapping, the cursor, insertion, the keypad, modified keys, the pen, links and character sets.
const BASICS: &str =
    "\x1b[?7h\x1b[?25h\x1b[4l\x1b[20l\x1b>\x1b[>4m\x1b[0m\x1b]8;;\x1b\\\x1b(B\x1b)B\x0f";
/// Cursor keys, reverse video, and every kind of mouse, focus, paste, colour and size report.
const ALWAYS_OFF: [u16; 14] =
    [1, 5, 9, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004, 2031, 2048];
/// Private modes that are reset only if they were touched, with their defaults.
const WATCHED: [(&str, char); 13] = [
    ("6", 'l'),
    ("12", 'l'),
    ("40", 'l'),
    ("45", 'l'),
    ("66", 'l'),
    ("67", 'l'),
    ("80", 'l'),
    ("1007", 'h'),
    ("1034", 'l'),
    ("1036", 'h'),
    ("1042", 'h'),
    ("2027", 'l'),
    ("7727", 'l'),
];
const LONGEST_SEQUENCE: usize = 64;

/// What the output so far has left behind in the terminal.
#[derive(Default)]
pub struct Traces {
    pub has_sequences: bool,
    /// A viewer has begun, which it does by pushing the title.
    pub has_painted: bool,
    position: Position,
    /// What has followed the last ESC, up to `LONGEST_SEQUENCE` bytes.
    sequence: Vec<u8>,
    /// One bit for each of `WATCHED`.
    modes: u16,
    titles: usize,
    cursor_shape: bool,
    palette: bool,
}

impl Traces {
    pub fn follow(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let (next, role) = self.position.step(byte);
            match role {
                Role::Start => {
                    self.sequence.clear();
                    self.has_sequences = true;
                }
                _ if self.sequence.len() == LONGEST_SEQUENCE => {}
                Role::Inside => {
                    self.sequence.push(byte);
                    self.palette |= sets_colour(&self.sequence);
                }
                Role::End if self.position == Position::Csi => {
                    let mut sequence = std::mem::take(&mut self.sequence);
                    sequence.push(byte);
                    self.control(&String::from_utf8_lossy(&sequence));
                }
                _ => {}
            }
            self.position = next;
        }
    }

    fn control(&mut self, sequence: &str) {
        match sequence {
            "[22t" | "[22;0t" | "[22;2t" | "[22;0;0t" => {
                self.titles += 1;
                self.has_painted = true;
            }
            "[23t" | "[23;0t" | "[23;2t" | "[23;0;0t" => {
                self.titles = self.titles.saturating_sub(1);
            }
            _ if sequence.ends_with(" q") => self.cursor_shape = true,
            _ => {
                let list =
                    sequence.strip_prefix("[?").and_then(|rest| rest.strip_suffix(['h', 'l']));
                for mode in list.unwrap_or_default().split(';') {
                    let found = WATCHED.iter().position(|(watched, _)| *watched == mode);
                    self.modes |= found.map_or(0, |at| 1 << at);
                }
            }
        }
    }

    pub fn undo(&self) -> String {
        let mut out = String::from(SCREENS);
        for mode in ALWAYS_OFF {
            out += &format!("\x1b[?{mode}l");
        }
        for (at, (mode, default)) in WATCHED.iter().enumerate() {
            if self.modes & 1 << at != 0 {
                out += &format!("\x1b[?{mode}{default}");
            }
        }
        out += BASICS;
        if self.cursor_shape {
            out += "\x1b[0 q";
        }
        if self.palette {
            out += "\x1b]104\x07\x1b]110\x07\x1b]111\x07\x1b]112\x07\x1b]117\x07\x1b]119\x07";
        }
        out + &"\x1b[23;0t".repeat(self.titles.min(crate::limits::STACK_DEPTH + 1))
    }
}

/// Whether this much of an OSC shows that it is about the palette, or sets a colour such as the
/// background.
fn sets_colour(start: &[u8]) -> bool {
    matches!(start, [b']', b'4', b';'] | [b']', b'1', b'0'..=b'9', b';', b'#' | b'a'..=b'z'])
}
