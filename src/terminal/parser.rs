//! Cuts output into text, controls and whole sequences.
//!
//! Plain text and simple control sequences take short paths. Any other sequence is gathered here,
//! up to a bound, and vte parses it only once it is whole. So vte holds nothing between reads, and
//! what is unfinished is always at hand for a viewer that joins in the middle of it.

use super::budget::{GATHERED_BYTE, PARSED_BYTE, STEP};
use super::glyph;
use super::image::Format;
use super::sequence::Csi;
use super::state::State;
use crate::escape::ascii::ESC;
use crate::escape::output::{Position, Role};
use crate::limits::{CLIPBOARD_BYTES, SEQUENCE_BYTES};

/// The work by which a turn may run over to reach the end of a sequence.
const OVERRUN: usize = SEQUENCE_BYTES * GATHERED_BYTE;

#[derive(Default)]
pub struct Parser {
    position: Position,
    /// The sequence or character so far, without the controls in it, which have acted already.
    pub unfinished: Vec<u8>,
    /// The sequence has passed the bound, and only its start is kept.
    pub oversized: bool,
    /// No terminal is live, so a write to the clipboard has to be gathered to be passed on.
    pub keeps_clipboard: bool,
}

impl Parser {
    pub fn is_in_string(&self) -> bool {
        self.position.is_in_string()
    }

    /// Takes bytes until `state.work` reaches the limit. Returns the rest.
    pub fn feed<'a>(&mut self, state: &mut State, mut bytes: &'a [u8], limit: usize) -> &'a [u8] {
        let mut vte = None;
        while !bytes.is_empty() && state.work < limit && !state.is_stopped {
            if self.unfinished.is_empty() {
                bytes = take_short_paths(state, bytes, limit);
                let goes_on = state.work < limit && !state.is_stopped;
                let Some((&first, rest)) = bytes.split_first().filter(|_| goes_on) else { break };
                self.position = self.position.step(first).0;
                self.unfinished.push(first);
                bytes = rest;
            }
            state.work += 2 * STEP;
            bytes = match self.position {
                Position::Ground => self.continue_character(state, bytes),
                _ => self.continue_sequence(state, &mut vte, bytes, limit + OVERRUN),
            };
        }
        bytes
    }

    /// Takes bytes until the character is whole or turns out to be invalid.
    fn continue_character<'a>(&mut self, state: &mut State, mut bytes: &'a [u8]) -> &'a [u8] {
        let mut before = bytes;
        loop {
            match str::from_utf8(&self.unfinished).map_err(|error| error.error_len()) {
                Ok(text) => {
                    for c in text.chars() {
                        state.print(c);
                    }
                }
                Err(Some(_)) => {
                    // The byte that did not belong starts something else.
                    bytes = before;
                    // A lone C1 control is not text.
                    if self.unfinished[0] >= 0xa0 {
                        state.print(char::REPLACEMENT_CHARACTER);
                    }
                }
                Err(None) => {
                    let Some((&next, rest)) = bytes.split_first() else { return bytes };
                    self.unfinished.push(next);
                    before = bytes;
                    bytes = rest;
                    continue;
                }
            }
            self.clear();
            return bytes;
        }
    }

    /// Takes bytes until no sequence is open, or until `state.work` reaches the limit.
    fn continue_sequence<'a>(
        &mut self,
        state: &mut State,
        vte: &mut Option<vte::Parser>,
        mut bytes: &'a [u8],
        limit: usize,
    ) -> &'a [u8] {
        while self.position != Position::Ground && state.work < limit {
            state.work += GATHERED_BYTE;
            let near = &bytes[..bytes.len().min(SEQUENCE_BYTES)];
            if let length @ 1.. = self.position.string_run(near) {
                state.work += length;
                self.keep(state, &bytes[..length]);
                bytes = &bytes[length..];
            }
            let Some((&byte, rest)) = bytes.split_first() else { break };
            bytes = rest;
            let (next, role) = self.position.step(byte);
            match role {
                Role::Inside => self.keep(state, &[byte]),
                Role::Start => {
                    self.end_string(state, "\x1b\\");
                    self.keep(state, &[byte]);
                }
                Role::End if self.is_in_string() => self.end_string(state, "\x07"),
                Role::End => {
                    self.keep(state, &[byte]);
                    if !self.oversized {
                        vte.get_or_insert_with(vte::Parser::default)
                            .advance(state, &self.unfinished);
                    }
                    self.clear();
                }
                Role::Control => state.control(byte),
                Role::Cancel => {
                    state.end_long_string(None);
                    self.clear();
                }
                Role::Text | Role::Ignored => {}
            }
            self.position = next;
        }
        bytes
    }

    /// Acts on what has been gathered if it is a string, and drops it either way.
    fn end_string(&mut self, state: &mut State, end: &str) {
        match self.unfinished.as_slice() {
            _ if self.oversized => state.end_long_string(Some(end)),
            string if Format::of(string).is_some() => state.take_short_image(string, end),
            [ESC, b']', body @ ..] => {
                state.operating_system_command(body);
                state.ask_by_command(body, end);
            }
            [ESC, b'P', body @ ..] => state.device_control(body),
            _ => {}
        }
        self.clear();
    }

    #[inline]
    fn keep(&mut self, state: &mut State, bytes: &[u8]) {
        if self.oversized {
            return state.continue_long_string(bytes);
        }
        self.unfinished.extend_from_slice(bytes);
        if self.unfinished.len() > SEQUENCE_BYTES {
            self.overflow(state);
        }
    }

    /// An image that is too long for here is gathered with the others.
    #[cold]
    fn overflow(&mut self, state: &mut State) {
        let is_clipboard = self.keeps_clipboard && self.unfinished.starts_with(b"\x1b]52;");
        if !is_clipboard || self.unfinished.len() > CLIPBOARD_BYTES {
            self.oversized = true;
            state.begin_long_string(&self.unfinished);
            self.unfinished.truncate(2);
        }
    }

    fn clear(&mut self) {
        self.unfinished.clear();
        self.unfinished.shrink_to(256);
        self.oversized = false;
    }
}

/// Takes text, controls and simple sequences. Returns the rest, which starts with ESC or with a
/// character that is unfinished or invalid, unless `state.work` has reached the limit.
fn take_short_paths<'a>(state: &mut State, mut bytes: &'a [u8], limit: usize) -> &'a [u8] {
    let mut csi = Csi::default();
    // Kept apart, so that it can stay in a register.
    let mut parsing = 0;
    while let Some(&first) = bytes.first()
        && state.work + parsing < limit
        && !state.is_stopped
    {
        let taken = match first {
            ESC if matches!(bytes, [_, b'[', b'0', b'm', ..]) => {
                state.cursor.pen.reset();
                4
            }
            // curses sends it with every reset of the pen.
            ESC if matches!(bytes, [_, b'(', b'B', ..]) => {
                state.cursor.charsets.designate(0, b'B');
                3
            }
            ESC if matches!(bytes, [_, _, b'?', ..]) => {
                let Some((private, length)) = Csi::parse_private(bytes) else { break };
                state.control_sequence(&private);
                length
            }
            ESC => {
                let Some(length) = csi.parse_simple(bytes) else { break };
                match csi.action {
                    b'm' => state.cursor.pen.apply_simple(&csi),
                    _ => state.control_sequence(&csi),
                }
                length
            }
            ..0x20 => {
                state.control(first);
                1
            }
            _ => match state.print_run(bytes) {
                0 => {
                    let Some((c, length)) = glyph::decode(bytes) else { break };
                    state.print(c);
                    length
                }
                length => length,
            },
        };
        parsing += STEP + taken * PARSED_BYTE;
        bytes = &bytes[taken..];
    }
    state.work += parsing;
    bytes
}
