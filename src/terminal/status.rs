//! What a program says of its own activity: the records of OSC 7501, and notifications.

use super::budget::STEP;
use super::emulator::Terminal;
use super::event::{Event, Signal};
use super::glyph;
use super::state::State;
use super::status_records::Records;
use crate::escape::status::{self, Report};
use crate::limits::NOTIFICATION_BYTES;

impl State {
    pub fn take_status_report(&mut self, body: &str) {
        self.work += (4 + self.records.count()) * STEP;
        match Report::parse(body) {
            None => return,
            Some(Report::Query) => return self.events.in_order.push(Event::StatusQuery),
            Some(Report::Clear(id)) => self.records.keep(|record| !record.is_within(&id)),
            Some(Report::Set(record)) => {
                self.records.set(record);
                self.touched.status = true;
            }
        }
        self.events.signal(Signal::Status(self.records.leading()));
    }

    /// OSC 133, with which a shell marks its prompt and its commands.
    pub fn signal_prompt_mark(&mut self, body: &str) {
        let mut words = body.split(';');
        let signal = match words.next() {
            // The prompt of a command's second line, or the one on the right, is no new one.
            Some("A" | "N") if words.any(|word| matches!(word, "k=s" | "k=c" | "k=r")) => return,
            Some("A" | "N") => {
                self.end_reports();
                Signal::Prompt
            }
            Some("C") => Signal::Command,
            Some("D") => Signal::Finished(words.next().and_then(|code| code.parse().ok())),
            _ => return,
        };
        self.events.signal(signal);
    }

    fn end_reports(&mut self) {
        let before = self.records.count();
        self.work += before * STEP;
        self.records.keep_results();
        if self.records.count() < before {
            self.events.signal(Signal::Status(self.records.leading()));
        }
    }

    /// OSC 9, 99 or 777, which may be one of several other things.
    pub fn take_notification(&mut self, code: usize, body: &str) {
        let (first, rest) = body.split_once(';').unwrap_or((body, ""));
        let text = match code {
            // A number starts one of ConEmu's commands, such as a progress bar.
            9 if first.parse().is_ok_and(|command: u8| command <= 12) => return,
            9 => body.into(),
            777 if first == "notify" => match rest.split_once(';') {
                Some((title, text)) => join(title, text),
                None => rest.into(),
            },
            99 => match self.take_kitty_piece(first, rest) {
                Some(text) => text,
                None => return,
            },
            _ => return,
        };
        self.events.notification = Some(cut(text));
    }

    /// kitty sends a title and a body apart, and says which piece is the last.
    fn take_kitty_piece(&mut self, keys: &str, payload: &str) -> Option<String> {
        let value = |key: &str| keys.split(':').find_map(|pair| pair.strip_prefix(key));
        let text = match (value("p="), value("e=")) {
            (Some("?" | "close" | "alive"), _) => return None,
            (None | Some("title" | "body"), Some("1")) => {
                status::decode(payload, usize::MAX).unwrap_or_default()
            }
            (None | Some("title" | "body"), _) => payload.into(),
            _ => String::new(),
        };
        self.notification_so_far = cut(join(&self.notification_so_far, &text));
        (value("d=") != Some("0")).then(|| std::mem::take(&mut self.notification_so_far))
    }
}

fn join(title: &str, body: &str) -> String {
    let between = if title.is_empty() || body.is_empty() { "" } else { ": " };
    [title, between, body].concat()
}

fn cut(mut text: String) -> String {
    text.truncate(glyph::truncate(&text, NOTIFICATION_BYTES).len());
    text
}

impl Terminal {
    pub fn records(&self) -> &Records {
        &self.state.records
    }

    /// For when the program that set them has gone.
    pub fn end_reports(&mut self) {
        self.state.records.keep_results();
    }
}
