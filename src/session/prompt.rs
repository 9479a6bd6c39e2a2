//! A line that the user types on the last row: a command, or a label.

use crate::key::{Base, Key};
use crate::limits::PROMPT_CHARACTERS;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    /// The text before the cursor, and from it on.
    pub before: String,
    pub after: String,
}

#[derive(Debug, PartialEq)]
pub enum Typed {
    More,
    Done(String),
    Cancelled,
}

impl Prompt {
    pub fn take(&mut self, key: Key) -> Typed {
        match (key.character(), key.base) {
            (Some('\r' | '\n'), _) => return Typed::Done(self.before.clone() + &self.after),
            (Some('\x1b' | '\x03' | '\x07'), _) => return Typed::Cancelled,
            (Some('\x7f' | '\x08'), _) => _ = self.before.pop(),
            (Some('\x15'), _) => self.before.clear(),
            (Some('\x0b'), _) => self.after.clear(),
            (Some('\x17'), _) => {
                let word = self.before.trim_end().rfind(' ').map_or(0, |blank| blank + 1);
                self.before.truncate(word);
            }
            (Some('\x01'), _) | (_, Base::Cursor('H')) => {
                self.after.insert_str(0, &std::mem::take(&mut self.before));
            }
            (Some('\x05'), _) | (_, Base::Cursor('F')) => {
                self.before += &std::mem::take(&mut self.after)
            }
            (Some('\x02'), _) | (_, Base::Cursor('D')) => {
                if let Some(c) = self.before.pop() {
                    self.after.insert(0, c);
                }
            }
            (Some('\x06'), _) | (_, Base::Cursor('C')) if !self.after.is_empty() => {
                self.before.push(self.after.remove(0))
            }
            (Some('\x04'), _) | (_, Base::Numbered(3)) if !self.after.is_empty() => {
                _ = self.after.remove(0)
            }
            (Some(c), _) => self.insert(c.encode_utf8(&mut [0; 4])),
            _ => {}
        }
        Typed::More
    }

    /// Pasted text stays text: a newline in it enters nothing.
    pub fn insert(&mut self, text: &str) {
        let length = self.before.chars().count() + self.after.chars().count();
        let printable = text.chars().filter(|c| !c.is_control());
        self.before.extend(printable.take(PROMPT_CHARACTERS.saturating_sub(length)));
    }

    /// The row, with a reversed cell for the cursor, as the real one belongs to the program.
    pub fn draw(&self, question: &str, cols: usize) -> String {
        let mut after = self.after.chars();
        let cursor = text::cut(&text::inert(&after.next().unwrap_or(' ').to_string()), 2);
        let room = cols.saturating_sub(text::width(&cursor));
        let start = text::inert(&format!("{question}{}", self.before));
        let mut used = 0;
        let hidden = start.char_indices().rfind(|&(_, c)| {
            used += text::char_width(c);
            used > room
        });
        let start = hidden.map_or(&start[..], |(at, c)| &start[at + c.len_utf8()..]);
        let rest = text::fit(after.as_str(), room - text::width(start));
        format!("{start}\x1b[7m{cursor}\x1b[0m{rest}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(keys: &str) -> (Prompt, Typed) {
        let mut prompt = Prompt::default();
        let keys = keys.split(' ').map(|name| Key::parse(name).unwrap().normal());
        let last = keys.map(|key| prompt.take(key)).last().unwrap();
        (prompt, last)
    }

    #[test]
    fn it_edits_as_a_shell_does() {
        let keys = "x C-u a Space b c C-w é z Left Backspace 日 Home Delete A End ! Enter";
        assert_eq!(after(keys).1, Typed::Done("A 日z!".into()));
        assert_eq!(after("a Esc").1, Typed::Cancelled);
    }

    #[test]
    fn a_long_line_keeps_its_cursor_in_view() {
        assert_eq!(after("a b Left").0.draw(":", 6), ":a\x1b[7mb\x1b[0m   ");
        assert_eq!(after("a b c 日 本").0.draw(":", 4), "本\x1b[7m \x1b[0m ");
    }
}
