//! Cuts output into text, controls and whole sequences.
//!
//! Plain text and simple control sequences take short paths. Any other sequence is gathered here,
//! up to a bound, and vte parses it only once it is whole. So vte holds nothing between reads, and
//! what is unfinished is always at hand for a viewer that joins in the middle of it.

use super::glyph;
use super::sequence::Csi;
use super::state::State;
use crate::limits::SEQUENCE_BYTES;

const ESC: u8 = 0x1b;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Position {
    #[default]
    Between,
    Character,
    Escape,
    Intermediate,
    Csi,
    Osc,
    /// DCS, SOS, PM or APC, which BEL does not end.
    String,
}

#[derive(Default)]
pub struct Parser {
    position: Position,
    /// The sequence or character so far, without the controls in it, which have acted already.
    pub unfinished: Vec<u8>,
    /// The sequence has passed the bound, and only its start is kept.
    pub oversized: bool,
}

impl Parser {
    pub fn is_in_string(&self) -> bool {
        matches!(self.position, Position::Osc | Position::String)
    }

    pub fn feed(&mut self, state: &mut State, mut bytes: &[u8]) {
        let mut vte = None;
        while !bytes.is_empty() {
            if self.position == Position::Between {
                bytes = take_short_paths(state, bytes);
                let Some((&first, rest)) = bytes.split_first() else { break };
                self.position = if first == ESC { Position::Escape } else { Position::Character };
                self.unfinished.push(first);
                bytes = if first == ESC { rest } else { self.continue_character(state, rest) };
            } else if self.position == Position::Character {
                bytes = self.continue_character(state, bytes);
            } else {
                bytes = self.continue_sequence(state, &mut vte, bytes);
            }
        }
    }

    /// Takes bytes until the character is whole or turns out to be invalid.
    fn continue_character<'a>(&mut self, state: &mut State, mut bytes: &'a [u8]) -> &'a [u8] {
        let mut before = bytes;
        loop {
            match str::from_utf8(&self.unfinished).map_err(|error| error.error_len()) {
                Ok(text) => text.chars().for_each(|c| state.print(c)),
                Err(Some(_)) => {
                    // The byte that did not belong starts something else. A lone C1 is no text.
                    bytes = if self.unfinished.len() > 1 { before } else { bytes };
                    if self.unfinished[0] >= 0xa0 {
                        state.print(char::REPLACEMENT_CHARACTER);
                    }
                }
                Err(None) => {
                    let Some((&next, rest)) = bytes.split_first() else { return bytes };
                    self.unfinished.push(next);
                    (before, bytes) = (bytes, rest);
                    continue;
                }
            }
            self.finish();
            return bytes;
        }
    }

    fn continue_sequence<'a>(
        &mut self,
        state: &mut State,
        vte: &mut Option<vte::Parser>,
        mut bytes: &'a [u8],
    ) -> &'a [u8] {
        use Position::*;
        while self.position != Between {
            if self.is_in_string() {
                let body = bytes.iter().position(|&byte| byte < 0x20).unwrap_or(bytes.len());
                self.keep(&bytes[..body]);
                bytes = &bytes[body..];
            }
            let Some((&byte, rest)) = bytes.split_first() else { break };
            bytes = rest;
            match (self.position, byte) {
                (_, 0x18 | 0x1a) => self.finish(),
                (_, ESC) | (Osc, 0x07) => {
                    match self.unfinished.as_slice() {
                        _ if self.oversized => {}
                        [ESC, b']', body @ ..] => state.operating_system_command(body),
                        [ESC, b'P', body @ ..] => state.device_control(body),
                        _ => {}
                    }
                    self.finish();
                    if byte == ESC {
                        self.step(Escape, byte);
                    }
                }
                (Osc | String, _) | (_, 0x7f..) => {}
                (_, ..0x20) => state.control(byte),
                (Escape, b'[') | (Csi, ..0x40) => self.step(Csi, byte),
                (Escape, b']') => self.step(Osc, byte),
                (Escape, b'P' | b'X' | b'^' | b'_') => self.step(String, byte),
                (Escape | Intermediate, ..0x30) => self.step(Intermediate, byte),
                _ => {
                    self.keep(&[byte]);
                    if !self.oversized {
                        vte.get_or_insert_with(vte::Parser::default)
                            .advance(state, &self.unfinished);
                    }
                    self.finish();
                }
            }
        }
        bytes
    }

    fn step(&mut self, position: Position, byte: u8) {
        self.position = position;
        self.keep(&[byte]);
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.oversized |= self.unfinished.len() + bytes.len() > SEQUENCE_BYTES;
        if self.oversized {
            self.unfinished.truncate(2);
        } else {
            self.unfinished.extend_from_slice(bytes);
        }
    }

    fn finish(&mut self) {
        self.unfinished.clear();
        self.unfinished.shrink_to(256);
        (self.position, self.oversized) = (Position::Between, false);
    }
}

/// Takes text, controls and simple sequences. Returns the rest, which starts with ESC or with a
/// character that is unfinished or invalid.
#[inline(never)]
fn take_short_paths<'a>(state: &mut State, mut bytes: &'a [u8]) -> &'a [u8] {
    let mut csi = Csi::default();
    while let Some(&first) = bytes.first() {
        let taken = match first {
            ESC if matches!(bytes, [_, b'[', b'0', b'm', ..]) => {
                state.cursor.pen.reset();
                4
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
        bytes = &bytes[taken..];
    }
    bytes
}
