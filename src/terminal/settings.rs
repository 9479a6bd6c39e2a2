//! What changes nothing in the emulator, but stays in force in a terminal. The last sequence that
//! set each thing is painted again as it came, and another undoes it.

use super::budget::STEP;
use super::encode::{command, csi};
use super::sequence::Csi;
use super::state::{Setting, State};
use crate::limits::{RESET_BYTES, URI_BYTES};

/// How the body of an OSC starts, and the body of the one that undoes it, if any does.
const COMMANDS: [(&str, &str); 16] = [
    ("1;", ""), // The icon's name.
    ("6;1;bg;red;", "6;1;bg;*;default"),
    ("6;1;bg;green;", "6;1;bg;*;default"),
    ("6;1;bg;blue;", "6;1;bg;*;default"),
    ("7;", ""), // The folder, and in ConEmu's form.
    ("9;9;", ""),
    ("176;", "176;"), // foot's application id.
    ("1337;CurrentDir=", ""),
    ("1337;RemoteHost=", ""),
    ("1337;ShellIntegrationVersion=", ""),
    ("1337;HighlightCursorLine=", "1337;HighlightCursorLine=no"),
    ("1337;SetBadgeFormat=", "1337;SetBadgeFormat="),
    ("1337;SetBackgroundImageFile=", "1337;SetBackgroundImageFile="),
    ("1337;SetColors=tab=", "1337;SetColors=tab=default"),
    ("1337;SetProfile=", "1337;SetProfile="),
    ("21337;", "21337;indicator=;status=;status-color="), // iTerm2's tab status.
];
const CURSOR_SHAPE: &str = "CursorShape=";
const VARIABLE: &str = "1337;SetUserVar=";

impl State {
    /// Takes the body of any OSC.
    pub fn keep_command(&mut self, body: &str) {
        if body.len() > URI_BYTES || body.ends_with(";?") {
            return;
        }
        for (start, reset) in COMMANDS {
            if body == reset {
                self.forget_setting(start);
            } else if body.starts_with(start) {
                self.keep_setting(start, command(body));
                if !reset.is_empty() {
                    self.add_reset(&command(reset));
                }
            }
        }
        if let Some((name, value)) = body.strip_prefix(VARIABLE).and_then(|it| it.split_once('=')) {
            self.keep_variable(&format!("{VARIABLE}{name}="), value);
        }
        let rest = body.strip_prefix("50;").or(body.strip_prefix("1337;"));
        if rest.is_some_and(|rest| rest.starts_with(CURSOR_SHAPE)) {
            self.set_cursor_shape(0);
            self.keep_setting(CURSOR_SHAPE, command(body));
        }
    }

    /// A program names its variables, so these are the only resets that could grow without end.
    fn keep_variable(&mut self, start: &str, value: &str) {
        let (resets, reset) = (self.resets.as_deref().unwrap_or_default(), command(start));
        if value.is_empty() {
            self.forget_setting(start);
        } else if resets.len() + reset.len() <= RESET_BYTES || resets.contains(&reset) {
            self.add_reset(&reset);
            self.keep_setting(start, command(&format!("{start}{value}")));
        }
    }

    /// DECSCUSR.
    pub fn set_cursor_shape(&mut self, shape: u8) {
        self.cursor_shape = shape;
        self.touched.cursor_shape = true;
        self.forget_setting(CURSOR_SHAPE);
    }

    /// Keeps a control sequence that sets how keys or the mouse are sent. Returns whether it is one.
    pub fn keep_sequence(&mut self, sequence: &Csi) -> bool {
        let (first, action) = (sequence.get(0), char::from(sequence.action));
        let reset = match (sequence.private, sequence.intermediate, action) {
            // How xterm encodes each kind of key.
            (b'>', 0, 'f' | 'm') if first <= 7 => format!(">{first}{action}"),
            // When the pointer hides, and whether Shift goes with a click.
            (b'>', 0, 'p') => ">1p".into(),
            (b'>', 0, 's') => ">0s".into(),
            // DEC's mouse.
            (0, b'\'', 'z') => "0'z".into(),
            _ => return false,
        };
        let reset = format!("\x1b[{reset}");
        let values: Vec<usize> = sequence.values().iter().map(|&value| value.into()).collect();
        let (start, end) =
            if action == 'z' { ("", "'z".into()) } else { (">", action.to_string()) };
        let mut whole = Vec::new();
        csi(&mut whole, start, &values, &end);
        if whole == reset.as_bytes() {
            self.forget_setting(&reset);
        } else {
            self.add_reset(&reset);
            self.keep_setting(&reset, String::from_utf8_lossy(&whole).into());
        }
        true
    }

    /// Takes note of a sequence that is not painted again, since it would stop the terminal from
    /// taking our output or sending our keys, or acts on things that are not kept.
    pub fn note_sequence(&mut self, csi: &Csi) {
        let reset = match (csi.private, csi.intermediate, csi.action, csi.get(0)) {
            (0, 0, b'i', 5) => "\x1b[4i",             // Output goes to the printer.
            (0, 0, b'q', 1..=3) => "\x1b[0q",         // The keyboard's lights.
            (b'>', 0, b't', 0) => "\x1b[>0T",         // Titles are in hexadecimal.
            (0, b'$', b'}', 1) => "\x1b[0$}",         // Output goes to the terminal's status line.
            (0, b'$', b'~', 2) => "\x1b[0$~",         // It has one.
            (b'>', b' ', b'q', 1..) => "\x1b[>0;4 q", // kitty's further cursors.
            _ => return,
        };
        self.add_reset(reset);
    }

    /// DECSCL. The emulator has one level, but xterm ignores some of what we send at a lower one.
    pub fn set_level(&mut self, csi: &Csi) {
        self.soft_reset();
        let has_seven_bits = csi.get(1) == 1;
        if csi.get(0) < 64 || !has_seven_bits {
            self.add_reset("\x1b[65;1\"p");
        }
    }

    /// DECUDK gives function keys other bytes. Takes the body of any DCS.
    pub fn note_defined_keys(&mut self, body: &[u8]) {
        if body.iter().find(|byte| !matches!(byte, b'0'..=b'9' | b';')) == Some(&b'|') {
            self.add_reset("\x1bP0;1|\x1b\\");
        }
    }

    /// The same as `note_sequence` for an escape sequence.
    pub fn note_escape(&mut self, marks: &[u8], action: u8) {
        let reset = match (marks, action) {
            ([b' '], b'G') => "\x1b F", // Replies have controls of eight bits.
            ([b'%'], b'@') => "\x1b%G", // Text is not UTF-8.
            ([], b'l') => "\x1bm",      // The rows above the cursor are locked.
            _ => return,
        };
        self.add_reset(reset);
    }

    /// Makes these bytes part of every undo from now on.
    pub fn add_reset(&mut self, reset: &str) {
        let resets = self.resets.as_deref().unwrap_or_default();
        self.work += 4 * STEP + resets.len();
        if !resets.contains(reset) {
            self.resets = Some([resets, reset].concat().into());
        }
    }

    pub fn keep_setting(&mut self, name: &str, sequence: String) {
        self.forget_setting(name);
        self.settings.push(Setting { name: name.into(), sequence });
    }

    pub fn forget_setting(&mut self, name: &str) {
        self.work += 4 * (STEP + self.settings.len());
        self.settings.retain(|setting| setting.name != name);
    }
}
