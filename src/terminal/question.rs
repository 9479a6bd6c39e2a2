//! Queries that only a real terminal can answer: about colours, the theme, pixels and the clipboard.

use super::budget::STEP;
use super::event::{Event, Question, Report};
use super::modes::{FOCUS_REPORTS, SIZE_REPORTS};
use super::sequence::Csi;
use super::state::State;
use crate::escape::reply;

impl State {
    fn ask(&mut self, topic: String, sequence: String, answer: Option<String>) {
        self.work += 10 * STEP;
        self.events.in_order.push(Event::Question(Question { topic, sequence, answer }));
    }

    /// A terminal that gets the program's own bytes may reply to them, with this topic. The
    /// `answer` is for when none does, and may be empty.
    pub fn expect_reply(&mut self, topic: String, answer: String) {
        self.ask(topic, String::new(), Some(answer));
    }

    /// A private mode is about to be set.
    pub fn start_reports(&mut self, mode: u16) {
        let report = match mode {
            FOCUS_REPORTS if !self.modes.is_on(mode) => Report::Focus,
            SIZE_REPORTS => Report::Size,
            _ => return,
        };
        self.work += 10 * STEP;
        self.events.in_order.push(Event::Reports(report));
    }

    pub fn ask_by_sequence(&mut self, csi: &Csi) {
        match (csi.private, csi.intermediate, csi.action, csi.get(0)) {
            (b'?', 0, b'n', 996) => self.ask(reply::THEME.into(), "\x1b[?996n".into(), None),
            (0, 0, b't', what @ 14..=16) => self.ask_for_pixels(what - 10),
            (b'?', 0, b'S', item) => self.expect_reply(format!("[?{item}S"), String::new()),
            _ => self.note_sequence(csi),
        }
    }

    /// `code` is that of the reply: 4 for the text area, 5 for the display and 6 for a cell.
    fn ask_for_pixels(&mut self, code: usize) {
        let size = self.cell().and_then(|(width, height)| match code {
            4 => Some((width * self.cols, height * self.rows)),
            6 => Some((width, height)),
            _ => None,
        });
        let answer = size.map(|(width, height)| format!("\x1b[{code};{height};{width}t"));
        self.expect_reply(format!("[{code}t"), answer.unwrap_or_default());
    }

    /// Takes the body of any OSC, and what has ended it.
    pub fn ask_by_command(&mut self, body: &[u8], end: &str) {
        let text = if body.contains(&b'?') { str::from_utf8(body).ok() } else { None };
        let Some((code, rest)) = text.and_then(|text| text.split_once(';')) else { return };
        match code.parse::<usize>() {
            Ok(4) => {
                let mut words = rest.split(';');
                while let (Some(index), Some(colour)) = (words.next(), words.next()) {
                    if let (Ok(index), "?") = (index.parse::<u8>(), colour) {
                        self.ask_for_colour(&format!("4;{index}"), end);
                    }
                }
            }
            Ok(first @ 10..=19) => {
                for (code, _) in (first..20).zip(rest.split(';')).filter(|(_, word)| *word == "?") {
                    self.ask_for_colour(&code.to_string(), end);
                }
            }
            Ok(code @ (52 | 99)) if is_question(code, rest) => {
                let sequence = format!("\x1b]{code};{}{end}", rest.replace(char::is_control, ""));
                self.ask(format!("]{code}"), sequence, Some(String::new()));
            }
            _ => {}
        }
    }

    /// A colour that the program has set is not the terminal's own.
    fn ask_for_colour(&mut self, key: &str, end: &str) {
        self.work += self.settings.len();
        let Some(own) = self.settings.iter().find(|setting| setting.name == key) else {
            return self.ask(format!("]{key}"), format!("\x1b]{key};?{end}"), None);
        };
        let write = |[red, green, blue]: [u16; 3]| {
            format!("\x1b]{key};rgb:{red:04x}/{green:04x}/{blue:04x}{end}")
        };
        let answer = reply::parse_colour(own.value()).map(write).unwrap_or_default();
        self.expect_reply(format!("]{key}"), answer);
    }
}

/// Whether an OSC reads the clipboard, or asks what notifications can do.
pub fn is_question(code: usize, rest: &str) -> bool {
    code == 52 && rest.ends_with(";?") || code == 99 && rest.contains("p=?")
}
