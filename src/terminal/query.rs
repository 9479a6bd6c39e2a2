//! The answers to a program's questions. The server sends them only when no terminal will.
//!
//! Those that only a real terminal can answer are in `question.rs`.

use super::budget::STEP;
use super::capabilities;
use super::event::{Event, Reply};
use super::modes::{self, APPLICATION_KEYPAD};
use super::sequence::Csi;
use super::state::State;
use crate::limits::ASKED_CAPABILITIES;

impl State {
    fn reply(&mut self, text: String, certain: bool) {
        self.work += 5 * STEP;
        self.events.in_order.push(Event::Reply(Reply { text, certain }));
    }

    /// Some terminals ignore DECID, the older way to ask, so that is not `certain`.
    pub fn identify(&mut self, certain: bool) {
        self.reply("\x1b[?62;22c".into(), certain);
    }

    pub fn answer(&mut self, csi: &Csi) {
        let (row, col) = self.position();
        let (row, col) = (row + 1, col + 1);
        let text = match (csi.private, csi.intermediate, csi.action, csi.get(0)) {
            (0, 0, b'c', 0) => return self.identify(true),
            (0, 0, b'n', 5) => return self.reply("\x1b[0n".into(), true),
            (0, 0, b'n', 6) => return self.reply(format!("\x1b[{row};{col}R"), true),
            (b'?', 0, b'n', 6) => format!("\x1b[?{row};{col}R"),
            (b'>', 0, b'c', 0) => "\x1b[>1;10;0c".into(),
            (b'=', 0, b'c', 0) => "\x1bP!|00000000\x1b\\".into(),
            (b'>', 0, b'q', 0) => {
                concat!("\x1bP>|harness ", env!("CARGO_PKG_VERSION"), "\x1b\\").into()
            }
            (b'?', 0, b'u', _) => format!("\x1b[?{}u", self.screen.keyboard.current),
            (b'?', 0, b'm', 4) => format!("\x1b[>4;{}m", self.modify_other_keys),
            (0, 0, b't', what @ (18 | 19)) => {
                format!("\x1b[{};{};{}t", what - 10, self.rows, self.cols)
            }
            (0, b'$', b'p', mode) => format!("\x1b[{mode};{}$y", self.report_ansi_mode(mode)),
            (b'?', b'$', b'p', mode) => {
                format!("\x1b[?{mode};{}$y", self.report_private_mode(mode as u16))
            }
            // There is no printer, user-defined key, known keyboard, DEC mouse or room for macros.
            (b'?', 0, b'n', 15) => "\x1b[?13n".into(),
            (b'?', 0, b'n', 25) => "\x1b[?21n".into(),
            (b'?', 0, b'n', 26) => "\x1b[?27;0n".into(),
            (b'?', 0, b'n', 53 | 55) => "\x1b[?50n".into(),
            (b'?', 0, b'n', 56) => "\x1b[?57;0n".into(),
            (b'?', 0, b'n', 62) => "\x1b[0*{".into(),
            (b'?', 0, b'n', 63) => format!("\x1bP{}!~0000\x1b\\", csi.get(1)),
            // The link has had no errors, and carries one session.
            (b'?', 0, b'n', 75) => "\x1b[?70n".into(),
            (b'?', 0, b'n', 85) => "\x1b[?83n".into(),
            _ => return self.ask_by_sequence(csi),
        };
        self.reply(text, false);
    }

    fn report_ansi_mode(&self, mode: usize) -> u8 {
        match mode {
            4 => setting(Some(self.insert_mode)),
            20 => setting(Some(self.newline_mode)),
            // ECMA-48's modes for editing and sending blocks.
            1 | 5 | 7 | 10 | 11 | 13..=19 => NEVER_SET,
            _ => setting(None),
        }
    }

    fn report_private_mode(&self, mode: u16) -> u8 {
        match mode {
            // No page is wider than the screen, so there is no view to follow the cursor.
            60 => NEVER_SET,
            APPLICATION_KEYPAD => setting(Some(self.application_keypad || self.modes.is_on(mode))),
            2026 => setting(Some(self.synchronized)),
            _ => setting(self.private_mode(mode).filter(|_| !modes::is_foreign(mode))),
        }
    }

    /// DECRQSS and XTGETTCAP.
    pub fn device_control(&mut self, body: &[u8]) {
        if let Some(asked) = body.strip_prefix(b"$q") {
            let found = self.report_setting(asked).map_or("0$r".into(), |it| format!("1$r{it}"));
            self.reply(format!("\x1bP{found}\x1b\\"), false);
        } else if let Some(names) = body.strip_prefix(b"+q") {
            for name in names.split(|&byte| byte == b';').take(ASKED_CAPABILITIES) {
                self.work += 100 * STEP;
                self.reply(format!("\x1bP{}\x1b\\", capabilities::describe(name)), false);
            }
        } else {
            self.note_defined_keys(body);
        }
    }

    /// The sequence that would set it as it is, without its CSI.
    fn report_setting(&self, asked: &[u8]) -> Option<String> {
        let span = |range: &std::ops::Range<usize>| format!("{};{}", range.start + 1, range.end);
        let values = match asked {
            b"m" => {
                let mut codes = b"0;".to_vec();
                self.cursor.pen.write_codes(&mut codes);
                String::from_utf8_lossy(&codes[..codes.len() - 1]).into()
            }
            b"r" => span(&self.region_rows),
            b"s" => span(&self.region_cols),
            b" q" => self.cursor_shape.to_string(),
            b"\"q" => u8::from(self.cursor.pen.is_protected()).to_string(),
            // The level that `identify` gives, with controls of seven bits.
            b"\"p" => "62;1".into(),
            b"*x" => self.restyled_extent.to_string(),
            b"t" | b"*|" => self.rows.to_string(),
            b"$|" => self.cols.to_string(),
            // There is no status line to write in.
            b"$}" | b"$~" => "0".into(),
            b">4m" => return Some(format!(">4;{}m", self.modify_other_keys)),
            _ => return None,
        };
        Some(values + &String::from_utf8_lossy(asked))
    }
}

/// DECRPM's code for a mode that is known and cannot be turned on.
const NEVER_SET: u8 = 4;

/// Its code for one that is set, reset or unknown.
fn setting(mode: Option<bool>) -> u8 {
    mode.map_or(0, |on| if on { 1 } else { 2 })
}
