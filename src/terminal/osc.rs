//! Operating system commands: titles and links, and where the others go.

use std::borrow::Cow;

use super::budget::{GATHERED_BYTE, STEP};
use super::event::{Event, Signal};
use super::glyph;
use super::question::is_question;
use super::state::State;
use super::style::Link;
use crate::escape::probe;
use crate::limits::{LINK_BYTES, STACK_DEPTH, TITLE_BYTES, URI_BYTES};

impl State {
    pub fn operating_system_command(&mut self, body: &[u8]) {
        self.work += 4 * STEP + body.len() * GATHERED_BYTE + self.settings.len();
        let body = without_controls(body);
        let (code, rest) = body.split_once(';').unwrap_or((&body, ""));
        let Ok(code) = code.parse::<usize>() else { return };
        if self.watch.relays {
            self.relay(code, rest);
        }
        // Titles and links come in floods.
        if !matches!(code, 0 | 2 | 8) {
            self.keep_mark(&body);
            self.keep_command(&body);
        }
        match code {
            0 | 2 => self.set_title(Some(glyph::truncate(rest, TITLE_BYTES).into())),
            8 => self.set_link(rest),
            9 if is_progress(rest) => self.set_progress(rest.get(2..).unwrap_or_default()),
            9 | 99 | 777 => self.take_notification(code, rest),
            22 => self.set_pointer(rest),
            66 => self.print_sized(rest),
            133 => self.signal_prompt_mark(rest),
            probe::CODE => self.events.in_order.extend(rest.parse().ok().map(Event::Probe)),
            7501 => self.take_status_report(rest),
            _ => self.set_colours(code, rest),
        }
    }

    /// Writes to the clipboard, and notifications.
    fn relay(&mut self, code: usize, rest: &str) {
        let acts_once = matches!(code, 52 | 99 | 777) || code == 9 && !is_progress(rest);
        if acts_once && !is_question(code, rest) {
            self.events.in_order.push(Event::Relay(format!("\x1b]{code};{rest}\x1b\\")));
        }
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

/// These bytes are replayed, and a C1 control among them could end the string early.
fn without_controls(body: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(body) {
        Ok(text) if glyph::ascii_run(body, body.len()) == body.len() => text.into(),
        _ => String::from_utf8_lossy(body).replace(char::is_control, "").into(),
    }
}

fn is_progress(rest: &str) -> bool {
    rest.split(';').next() == Some("4")
}
