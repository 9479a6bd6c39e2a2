//! The answers to a program's questions. The server sends them only when no terminal will.
//!
//! Those that only a real terminal can answer are in `question.rs`.

use super::budget::STEP;
use super::event::{Event, Reply};
use super::sequence::Csi;
use super::state::State;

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
            (b'?', 0, b'n', 6) => format!("\x1b[?{row};{col};1R"),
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
            (0, b'$', b'p', mode) => format!("\x1b[{mode};{}$y", setting(self.ansi_mode(mode))),
            (b'?', b'$', b'p', mode) => {
                format!("\x1b[?{mode};{}$y", setting(self.private_mode(mode)))
            }
            _ => return self.ask_by_sequence(csi),
        };
        self.reply(text, false);
    }

    fn ansi_mode(&self, mode: usize) -> Option<bool> {
        match mode {
            4 => Some(self.insert_mode),
            20 => Some(self.newline_mode),
            _ => None,
        }
    }

    fn private_mode(&self, mode: usize) -> Option<bool> {
        match mode {
            6 => Some(self.cursor.origin_mode),
            7 => Some(self.autowrap),
            47 | 1047 | 1049 => Some(self.alternate.is_some()),
            69 => Some(self.side_margins),
            2026 => Some(self.synchronized),
            // Remembered for the terminal, but not done here: a program must not rely on them.
            1016 | 2031 => None,
            _ => self.modes.get(mode as u16),
        }
    }

    /// DECRQSS is the only device control string that means anything here.
    pub fn device_control(&mut self, body: &[u8]) {
        let Some(asked) = body.strip_prefix(b"$q") else { return };
        let span = |range: &std::ops::Range<usize>| format!("{};{}", range.start + 1, range.end);
        let found = match asked {
            b"m" => {
                let mut codes = b"0;".to_vec();
                self.cursor.pen.write_codes(&mut codes);
                format!("1$r{}m", String::from_utf8_lossy(&codes[..codes.len() - 1]))
            }
            b"r" => format!("1$r{}r", span(&self.region_rows)),
            b"s" => format!("1$r{}s", span(&self.region_cols)),
            b" q" => format!("1$r{} q", self.cursor_shape),
            _ => "0$r".into(),
        };
        self.reply(format!("\x1bP{found}\x1b\\"), false);
    }
}

/// DECRPM's code for a mode that is set, reset or unknown.
fn setting(mode: Option<bool>) -> u8 {
    mode.map_or(0, |on| if on { 1 } else { 2 })
}
