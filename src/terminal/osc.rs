//! Operating system commands: titles, links, colours and notifications.

use super::budget::{GATHERED_BYTE, STEP};
use super::event::{Event, Signal};
use super::question::is_question;
use super::state::State;
use super::style::Link;
use crate::limits::{LINK_BYTES, STACK_DEPTH, TITLE_BYTES, URI_BYTES};

/// The colours that OSC 10 to 19 set and that are restored: text, background, cursor, selection.
pub const NAMED_COLOURS: [usize; 5] = [10, 11, 12, 17, 19];

impl State {
    pub fn operating_system_command(&mut self, body: &[u8]) {
        self.work += 4 * STEP + body.len() * GATHERED_BYTE + self.settings.len();
        // These bytes are replayed, and a C1 control among them could end the string early.
        let body = String::from_utf8_lossy(body).replace(char::is_control, "");
        let (code, rest) = body.split_once(';').unwrap_or((&body, ""));
        let Ok(code) = code.parse::<usize>() else { return };
        if self.watch.relays {
            self.relay(code, rest);
        }
        self.keep_mark(&body);
        match code {
            0 | 2 => self.set_title(Some(truncate(rest, TITLE_BYTES).into())),
            // The icon's name, the folder and the mouse pointer's shape.
            1 | 7 | 22 if rest.len() <= URI_BYTES && !rest.starts_with(['?', '<', '>']) => {
                self.keep_setting(code.to_string(), rest);
            }
            4 => {
                let mut words = rest.split(';');
                while let (Some(index), Some(colour)) = (words.next(), words.next()) {
                    if let Ok(index) = index.parse::<u8>() {
                        self.keep_colour(format!("4;{index}"), colour);
                    }
                }
            }
            8 => self.set_link(rest),
            9 | 99 | 777 => self.take_notification(code, rest),
            133 => self.signal_prompt_mark(rest),
            7501 => self.take_status_report(rest),
            10..=19 => {
                for (code, colour) in (code..).zip(rest.split(';')) {
                    if NAMED_COLOURS.contains(&code) {
                        self.keep_colour(code.to_string(), colour);
                    }
                }
            }
            104 if rest.is_empty() => self.settings.retain(|(key, _)| !key.starts_with("4;")),
            104 => {
                for index in rest.split(';').filter_map(|index| index.parse::<u8>().ok()) {
                    self.forget_setting(&format!("4;{index}"));
                }
            }
            110..=119 => self.forget_setting(&(code - 100).to_string()),
            _ => {}
        }
    }

    /// Writes to the clipboard, and notifications.
    fn relay(&mut self, code: usize, rest: &str) {
        if matches!(code, 9 | 52 | 99 | 777) && !is_question(code, rest) {
            self.events.in_order.push(Event::Relay(format!("\x1b]{code};{rest}\x1b\\")));
        }
    }

    fn keep_colour(&mut self, key: String, colour: &str) {
        if colour != "?" && (1..=64).contains(&colour.len()) {
            self.touched.palette = true;
            self.keep_setting(key, colour);
        }
    }

    fn keep_setting(&mut self, key: String, value: &str) {
        self.forget_setting(&key);
        self.settings.push((key, value.into()));
    }

    fn forget_setting(&mut self, key: &str) {
        self.work += 4 * (STEP + self.settings.len());
        self.settings.retain(|(other, _)| other != key);
    }

    /// Past a limit the text stays, and only its link is lost.
    fn set_link(&mut self, text: &str) {
        let Some((_, uri)) = text.split_once(';') else { return };
        let fits = text.len() <= URI_BYTES && self.link_bytes.get() + text.len() <= LINK_BYTES;
        self.cursor.pen.link =
            (fits && !uri.is_empty()).then(|| Link::new(text.as_bytes(), Some(&self.link_bytes)));
    }

    fn set_title(&mut self, title: Option<String>) {
        self.events.signal(Signal::Title(title.clone().unwrap_or_default()));
        self.title = title;
        self.events.title = true;
    }

    pub fn push_title(&mut self) {
        if self.titles.len() == STACK_DEPTH {
            self.titles.remove(0);
        }
        self.work += 2 * STEP;
        self.titles.push(self.title.clone());
    }

    pub fn pop_title(&mut self) {
        if let Some(title) = self.titles.pop() {
            self.set_title(title);
        }
    }
}

fn truncate(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len())).rfind(|&at| text.is_char_boundary(at));
    &text[..end.unwrap_or(0)]
}
