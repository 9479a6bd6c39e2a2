//! The pager with the keys of GNU screen's copy mode. Most are turned into the pager's own.

use super::{Action, Pager};
use crate::client::Client;
use crate::protocol::request::{Capture, ScreenCommands};
use crate::ui::keys::{ENTER, ESC, Key};
use crate::ui::words;

const KEYS: &str = "\
Copy mode

  h j k l, arrows   by cells             0 ^ $     the line's start, first word, end
  w b e, B E        by words             H M L     the top, middle, bottom row
  Ctrl-u Ctrl-d     half a page          g G       the start, the end
  Ctrl-b Ctrl-f     a page               / ? n N   search down, up, again, back
  Space, Enter      mark; the second mark copies and leaves
  y                 mark the line's start          Y W   copy the line, the word
  Esc, q            leave

A number before a key repeats it; before g, % or | it says where to go.";

impl Pager {
    /// Starts at the program's cursor. What the server cannot tell is done without.
    pub(super) fn enter_copy_mode(&mut self, client: &mut Client, name: &str) {
        let request = ScreenCommands { name: name.into(), ..ScreenCommands::default() };
        let profile = client.call(&request).ok().and_then(|reply| reply.profile);
        self.mark_keys = Some(profile.unwrap_or_default().mark_keys);
        let Ok(screen) = client.call(&Capture { name: name.into(), ..Capture::default() }) else {
            return;
        };
        let used = screen.text.lines().count().max(1);
        self.document.text += &"\n".repeat((screen.cursor.row + 1).saturating_sub(used));
        let mut line = self.document.line_at(self.document.text.len());
        for _ in screen.cursor.row + 1..used {
            line = self.document.line_at(line.start.saturating_sub(1));
        }
        self.column = screen.cursor.col;
        self.cursor = self.document.advance(line.start, self.column);
    }

    /// Outside copy mode, a key is the pager's own.
    pub(super) fn take_in_copy_mode(&mut self, key: Key) -> Option<Action> {
        let (Key::Char(key), Some(changes), None) = (key, &self.mark_keys, &self.typing) else {
            return self.take(key);
        };
        let key = changes.iter().find(|it| it.0 == key).map_or(key, |it| it.1);
        let own = match key {
            'h' | '\x08' => Key::Left,
            'l' => Key::Right,
            '\x02' => Key::PageUp,
            '\x12' => Key::Char('?'),
            '\x13' => Key::Char('/'),
            ESC | '\x07' => Key::Char('q'),
            '0'..='9'
            | '$'
            | 'w'
            | 'e'
            | 'B'
            | 'E'
            | 'g'
            | 'G'
            | '%'
            | '/'
            | '?'
            | 'n'
            | 'N'
            | 'q' => Key::Char(key),
            '\x03' | '\x04' | '\x05' | '\x06' | '\x15' | '\x19' => Key::Char(key),
            _ => return self.take_screen_key(key),
        };
        self.take(own)
    }

    /// For a key that the pager has no equal of.
    fn take_screen_key(&mut self, key: char) -> Option<Action> {
        self.message = None;
        let times = self.count.take().unwrap_or(1) as isize;
        let row = self.row_of(self.cursor) as isize;
        let (top, shown) =
            (self.top as isize, self.height.min(self.rows.len() - self.top) as isize);
        let line = self.document.line_at(self.cursor);
        match key {
            ' ' | ENTER | '\n' if self.anchor.is_some() => {
                return self.selection().map(Action::Copy);
            }
            ' ' | ENTER | '\n' => self.anchor = Some((self.cursor, false)),
            'y' if self.anchor.is_some() => self.go_to(self.before(line.end).max(line.start)),
            'y' => self.anchor = Some((self.first_word(), false)),
            'Y' => {
                let start = self.anchor.map_or(self.first_word(), |(at, _)| at.min(line.end));
                self.step(times - 1, false);
                return Some(Action::Copy(start..self.document.line_at(self.cursor).end));
            }
            'W' => {
                let text = &self.document.text;
                let start = words::motion(text, self.after(self.cursor), 'B');
                let length = text[start..].find(char::is_whitespace).unwrap_or(text.len() - start);
                return Some(Action::Copy(start..start + length));
            }
            'j' | '\x0e' => self.step(times, false),
            'k' | '\x10' => self.step(-times, false),
            '+' | '-' => {
                self.step(if key == '+' { times } else { -times }, false);
                self.go_to(self.first_word());
            }
            'H' => self.step(top - row, false),
            'M' => self.step(top + (shown - 1) / 2 - row, false),
            'L' => self.step(top + shown - 1 - row, false),
            'b' => self.go_by_words('b', times),
            '^' | '_' => self.go_to(self.first_word()),
            '|' => {
                self.go_to(self.document.advance(line.start, (times as usize).saturating_sub(1)))
            }
            'i' => return Some(Action::Help(KEYS)),
            _ => {}
        }
        None
    }

    /// Where the cursor's line starts after its blanks.
    fn first_word(&self) -> usize {
        let line = self.document.line_at(self.cursor);
        line.end - self.document.text[line].trim_start().len()
    }
}
