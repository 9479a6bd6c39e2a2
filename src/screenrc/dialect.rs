//! What programs send because they take themselves to be in screen, put into an xterm's terms.
//!
//! Shells that find `STY` set a window's title with `ESC k`, which a terminal would print. Under
//! one of screen's own values of `TERM`, standout, the flash, the status line and two keys differ too.

use memchr::{memchr, memmem};

use super::words::text_of;
use crate::limits::SCREEN_TITLE_BYTES;

const ESC: u8 = 0x1b;
const END: &[u8] = b"\x1b\\";
/// Longer ones are passed on as they are.
const LONGEST_VALUES: usize = 64;

#[derive(Clone, Default)]
pub struct Dialect {
    /// `TERM` is `screen` or one of its variants.
    pub is_screen_type: bool,
    /// The start of a sequence, until it is known what becomes of it.
    pub held: Vec<u8>,
}

impl Dialect {
    /// `title` gets the last that is set.
    pub fn translate(&mut self, output: &[u8], title: &mut Option<String>) -> Vec<u8> {
        let mut joined = std::mem::take(&mut self.held);
        let mut rest = output;
        if !joined.is_empty() {
            joined.extend_from_slice(output);
            rest = &joined;
        }
        let mut out = Vec::with_capacity(rest.len());
        while let Some(at) = self.next_sequence(rest) {
            out.extend_from_slice(&rest[..at]);
            let Some(length) = self.take_sequence(&rest[at..], &mut out, title) else {
                self.held = rest[at..].into();
                return out;
            };
            rest = &rest[at + length..];
        }
        out.extend_from_slice(rest);
        out
    }

    /// Where one starts that may need translating.
    fn next_sequence(&self, bytes: &[u8]) -> Option<usize> {
        if self.is_screen_type {
            return memchr(ESC, bytes);
        }
        memmem::find(bytes, b"\x1bk").or_else(|| Some(bytes.strip_suffix(&[ESC])?.len()))
    }

    /// Returns how many bytes it has dealt with; `None` if more must come first.
    fn take_sequence(
        &self,
        bytes: &[u8],
        out: &mut Vec<u8>,
        title: &mut Option<String>,
    ) -> Option<usize> {
        match &bytes[1..] {
            [] | [b'_'] => return None,
            [b'k', rest @ ..] => {
                let near = &rest[..rest.len().min(SCREEN_TITLE_BYTES)];
                let Some(length) = memmem::find(near, END) else {
                    return (near.len() == SCREEN_TITLE_BYTES).then_some(2);
                };
                *title = Some(text_of(&rest[..length]).replace(char::is_control, ""));
                return Some(2 + length + END.len());
            }
            [b'g', ..] => {}
            // After a G, it is an image for kitty.
            [b'_', first, ..] if *first != b'G' => out.extend_from_slice(b"\x1b]2;"),
            [b'[', rest @ ..] => {
                let is_value = |byte: &&u8| (b'0'..=b';').contains(byte);
                let length = rest.iter().take(LONGEST_VALUES).take_while(is_value).count();
                out.extend_from_slice(rest.get(length).map(|_| b"\x1b[")?);
                if rest[length] == b'm' {
                    translate_style(&rest[..length], out);
                    return Some(2 + length);
                }
            }
            _ => {
                out.push(ESC);
                return Some(1);
            }
        }
        Some(2)
    }

    /// A terminal's Home and End, as screen's terminal types have them.
    pub fn key<'a>(&self, sent: &'a [u8]) -> &'a [u8] {
        match sent {
            [ESC, b'[' | b'O', b'H'] if self.is_screen_type => b"\x1b[1~",
            [ESC, b'[' | b'O', b'F'] if self.is_screen_type => b"\x1b[4~",
            _ => sent,
        }
    }
}

/// What is italic to a terminal is standout to screen.
fn translate_style(values: &[u8], out: &mut Vec<u8>) {
    // How many of the next values belong to a colour, and whether the very next says how many.
    let (mut of_colour, mut is_kind) = (0, false);
    for (at, value) in values.split(|&byte| byte == b';').enumerate() {
        let mut translated = value;
        match value {
            _ if std::mem::take(&mut is_kind) => of_colour = if value == b"2" { 3 } else { 1 },
            _ if of_colour > 0 => of_colour -= 1,
            b"38" | b"48" | b"58" => is_kind = true,
            b"3" => translated = b"7",
            b"23" => translated = b"27",
            _ => {}
        }
        out.extend((at > 0).then_some(b';'));
        out.extend_from_slice(translated);
    }
}
