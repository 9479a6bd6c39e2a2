//! Sorts what a viewer's terminal sends into typing, reports, replies and command keys.
//!
//! Every byte comes out again unchanged and in order, except the prefix and the key after it. The
//! prefix is known in the legacy, modifyOtherKeys, kitty and win32 encodings, however reads split
//! it, and never inside a paste.

use crate::escape::input::{ESC, Position, Step};
use crate::escape::key::KeyParameters;
use crate::key::Key;
use crate::session::{Command, Keymap, identify};

const LONGEST_KEY: usize = 64;

/// How long bytes that may be the prefix are held back.
const HOLD_MS: u64 = 50;
/// The same for the pieces of a reply.
const REPLY_GAP_MS: u64 = 1000;
/// Longer than a held key takes to start repeating.
const REPEAT_MS: u64 = 700;
/// Longer than a key is held down when it is typed.
const KEY_DOWN_MS: u64 = 500;
/// A paste whose end was lost with the link must not disable the prefix for good.
const PASTE_GAP_MS: u64 = 5000;

#[derive(Debug, PartialEq)]
pub enum Input {
    Typed(Vec<u8>),
    /// Mouse, focus, a key's release, or the start of something that is not known yet.
    Report(Vec<u8>),
    /// `head` is the reply from its start, some of which may have been let out before. It is empty
    /// for the later pieces of a long one.
    Reply {
        bytes: Vec<u8>,
        head: Vec<u8>,
    },
    Command(Command),
    /// A key after the prefix that means nothing. `None` is one that has no name.
    Unbound(Option<Key>),
    /// A key while the user is being asked something. A paste starts as one with no name.
    Answer(Option<Key>),
    /// The text of such a paste.
    Pasted(Vec<u8>),
}

/// What the scanner needs to know about the moment.
#[derive(Clone, Copy, Default)]
pub struct Situation {
    pub now: u64,
    /// The terminal sends Esc as a sequence, so a lone ESC is only the start of one.
    pub kitty: bool,
    /// Replies pass to the program.
    pub live: bool,
    pub reply_due: bool,
    /// One is due of which no byte may reach the program.
    pub guards_replies: bool,
    /// The server has asked the user a question.
    pub asking: bool,
    /// Its answer is text, which is in the user's own layout.
    pub takes_text: bool,
    /// The server must see mouse reports and replies whole.
    pub reads_reports: bool,
}

#[derive(Default)]
pub struct Scanner {
    pub keymap: Keymap,
    pub(super) state: Position,
    pub(super) sequence: Vec<u8>,
    /// How much of the sequence has been let out already.
    pub(super) released: usize,
    /// The prefix as it was sent, while the key after it is awaited.
    pub(super) armed: Option<Vec<u8>>,
    /// That key is looked up in this class.
    pub(super) class: Option<String>,
    /// Keys whose presses the program never saw, so that it sees no release either.
    pub(super) swallowed: Vec<u32>,
    /// The last of them with the time of its press, until it is released.
    pub(super) held_key: Option<(u32, u64)>,
    /// The rest of this character or paste goes the way of its start, which the program never saw.
    pub(super) dropping: bool,
    pub(super) last_read: u64,
    /// Until then, a key that moves a border needs no prefix of its own.
    pub(super) repeats_until: u64,
    /// When `release` is due.
    pub deadline: Option<u64>,
}

/// Whether a kitty key code is Shift, Ctrl or the like, or a lock.
fn is_modifier(code: u32) -> bool {
    matches!(code, 57358..=57360 | 57441..=57454)
}

/// Whether a report is of a key in the kitty protocol: a release, or a modifier's press.
pub fn is_key_report(report: &[u8]) -> bool {
    let is_mouse = report.starts_with(b"\x1b[M");
    !is_mouse && (matches!(report, [.., b'u' | b'_']) || report.windows(2).any(|two| two == b":3"))
}

/// Whether keys hold a Ctrl-C, in any encoding.
pub fn interrupts(keys: &[u8]) -> bool {
    let holds = |form: &[u8]| keys.windows(form.len()).any(|window| window == form);
    let forms: [&[u8]; 4] = [b"\x03", b"[99;5", b"[27;5;99~", b"[67;46;3;1;"];
    keys.len() < LONGEST_KEY && forms.into_iter().any(holds)
}

/// Whether keys are Esc alone, or hold a Ctrl-C.
pub fn cancels(keys: &[u8]) -> bool {
    matches!(keys, b"\x1b" | b"\x1b[27u" | b"\x1b[27;1u" | b"\x1b[27;1;27~") || interrupts(keys)
}

fn push_typed(out: &mut Vec<Input>, bytes: &[u8]) {
    match out.last_mut() {
        _ if bytes.is_empty() => {}
        Some(Input::Typed(earlier)) => earlier.extend_from_slice(bytes),
        _ => out.push(Input::Typed(bytes.to_vec())),
    }
}

impl Scanner {
    pub fn new(keymap: Keymap) -> Self {
        Self { keymap, ..Self::default() }
    }

    /// Takes the next key as if it followed the prefix, or as one of a class.
    pub fn arm(&mut self, class: Option<String>) {
        self.armed = Some(Vec::new());
        self.class = class;
    }

    /// Scans up to the first command or answer. Returns the bytes after it.
    pub fn scan<'a>(
        &mut self,
        mut bytes: &'a [u8],
        at: Situation,
        out: &mut Vec<Input>,
    ) -> &'a [u8] {
        let gap = match self.state {
            Position::Paste(_) => PASTE_GAP_MS,
            Position::String | Position::StringEnd => REPLY_GAP_MS,
            _ if at.reply_due || !at.live => REPLY_GAP_MS,
            _ => HOLD_MS,
        };
        let is_holding = self.released < self.sequence.len();
        if at.now.saturating_sub(self.last_read) > gap && !is_holding {
            self.take();
        }
        self.last_read = at.now;
        self.deadline = None;
        let prefix = self.keymap.prefix().and_then(Key::character);
        let prefix = prefix.map(|c| c.encode_utf8(&mut [0; 4]).as_bytes()[0]);
        while let Some(&byte) = bytes.first() {
            if self.dropping && self.state == Position::Ground {
                // These bytes continue a character.
                self.dropping = (0x80..0xc0).contains(&byte);
                bytes = &bytes[usize::from(self.dropping)..];
                continue;
            }
            let plain = match self.state {
                _ if self.dropping => Some(0),
                Position::Ground if !self.takes_next_key(at) && at.now >= self.repeats_until => {
                    if let Some((length, command)) = self.keymap.sequence_command(bytes) {
                        out.push(Input::Command(command.clone()));
                        return &bytes[length..];
                    }
                    let starts = self.keymap.direct_starts();
                    bytes.iter().position(|b| *b == ESC || Some(*b) == prefix || starts.contains(b))
                }
                Position::Paste(0) => bytes.iter().position(|&b| b == ESC),
                _ => Some(0),
            };
            match plain.unwrap_or(bytes.len()) {
                0 => bytes = &bytes[usize::from(self.step(byte, at, out))..],
                length => {
                    push_typed(out, &bytes[..length]);
                    bytes = &bytes[length..];
                }
            }
            if matches!(out.last(), Some(Input::Command(_) | Input::Unbound(_) | Input::Answer(_)))
            {
                return bytes;
            }
        }
        self.hold_or_release(at, out);
        bytes
    }

    /// Until when a terminal that reports releases may send that of a key that was ours.
    pub fn release_comes_by(&self) -> Option<u64> {
        let (_, pressed) = self.held_key?;
        Some(pressed + KEY_DOWN_MS)
    }

    /// Whether the next key is ours, and not the program's.
    fn takes_next_key(&self, at: Situation) -> bool {
        self.armed.is_some() || at.asking
    }

    fn hold_or_release(&mut self, at: Situation, out: &mut Vec<Input>) {
        if self.released == self.sequence.len() {
            return;
        }
        let may_be_key = || self.sequence[2..].iter().all(|byte| (b'0'..=b';').contains(byte));
        let hold = match self.state {
            // Its start tells whose it is, and a short one is of use only whole.
            Position::String | Position::StringEnd => {
                let is_short = self.sequence.len() < LONGEST_KEY && self.has_head();
                (at.reply_due && is_short).then_some(REPLY_GAP_MS)
            }
            Position::Character(_) => Some(HOLD_MS),
            Position::Escape if !at.live && !at.reply_due => Some(HOLD_MS),
            _ if !at.live => Some(REPLY_GAP_MS),
            Position::Escape => (at.kitty || at.guards_replies).then_some(HOLD_MS),
            Position::Csi if self.keymap.prefix().is_some() && may_be_key() => Some(HOLD_MS),
            _ => (at.reply_due || at.reads_reports || self.takes_next_key(at)).then_some(HOLD_MS),
        };
        self.deadline = hold.map(|ms| at.now + ms);
        if hold.is_none() {
            self.release(at, out);
        }
    }

    /// Lets out what is held. If the rest follows in time, the whole is still known for what it is.
    pub fn release(&mut self, at: Situation, out: &mut Vec<Input>) {
        self.deadline = None;
        if self.takes_next_key(at) && !self.state.is_in_string() {
            return self.finish_key(0, at, out);
        }
        let held = self.sequence[self.released..].to_vec();
        self.released = self.sequence.len();
        match self.state {
            Position::String | Position::StringEnd => {
                out.push(Input::Reply { bytes: held, head: self.head() });
                self.sequence = Vec::new();
                self.released = 0;
            }
            Position::Character(_) | Position::Escape | Position::StringStart | Position::Ss3 => {
                push_typed(out, &held)
            }
            _ => out.push(Input::Report(held)),
        }
    }

    /// Returns whether the byte was taken; if not, it starts something else.
    fn step(&mut self, byte: u8, at: Situation, out: &mut Vec<Input>) -> bool {
        let step = match self.state.step(byte, self.sequence.len()) {
            Step::Continue(Position::Csi) if self.sequence.len() >= LONGEST_KEY => Step::Invalid,
            step => step,
        };
        let in_paste = matches!(self.state, Position::Paste(_));
        match step {
            Step::Invalid => {
                self.release(at, out);
                self.take();
                return false;
            }
            Step::Continue(Position::Paste(0)) if self.dropping && at.takes_text => {
                match out.last_mut() {
                    Some(Input::Pasted(text)) => text.push(byte),
                    _ => out.push(Input::Pasted(vec![byte])),
                }
            }
            _ if in_paste && self.dropping => {}
            _ if in_paste => push_typed(out, &[byte]),
            _ => self.sequence.push(byte),
        }
        match step {
            Step::Continue(next) => self.state = next,
            _ if in_paste => self.state = Position::Ground,
            _ => self.finish(at, out),
        }
        true
    }

    /// Whether the sequence is here from its start. A string is let out in pieces.
    fn has_head(&self) -> bool {
        matches!(self.sequence[..], [ESC, b'[' | b']' | b'P' | b'_', ..])
    }

    fn head(&self) -> Vec<u8> {
        let length = if self.has_head() { self.sequence.len().min(LONGEST_KEY + 1) } else { 0 };
        self.sequence[..length].to_vec()
    }

    fn finish_reply(&mut self, out: &mut Vec<Input>) {
        let head = self.head();
        out.push(Input::Reply { bytes: self.take(), head });
    }

    /// Ends the sequence. Returns the part of it that has not been let out.
    fn take(&mut self) -> Vec<u8> {
        self.state = Position::Ground;
        std::mem::take(&mut self.sequence).split_off(std::mem::take(&mut self.released))
    }

    fn finish(&mut self, at: Situation, out: &mut Vec<Input>) {
        let (values, action) = match (self.state, self.sequence.as_slice()) {
            (Position::Ground | Position::Character(_), sent) => {
                let code = identify(sent, false).and_then(Key::character).map_or(0, u32::from);
                return self.finish_key(code, at, out);
            }
            (Position::Csi, [_, _, values @ .., action]) => (values, *action),
            (Position::Mouse(_), _) => return out.push(Input::Report(self.take())),
            (Position::String | Position::StringEnd, _) => return self.finish_reply(out),
            _ => return self.finish_key(0, at, out),
        };
        match (values, action) {
            ([b'0'..=b'9', ..], b'R' | b'n')
            | ([b'?' | b'>' | b'=', ..], _)
            | ([_, ..], b't' | b'y' | b'x' | b'{') => self.finish_reply(out),
            ([], b'I' | b'O') | (_, b'M' | b'm') => out.push(Input::Report(self.take())),
            (b"200", b'~') => {
                let start = self.take();
                if at.asking {
                    out.push(Input::Answer(None));
                    self.dropping = true;
                } else {
                    push_typed(out, &start);
                }
                self.state = Position::Paste(0);
                self.armed = None;
                self.class = None;
            }
            _ => {
                let key = KeyParameters::parse(values, action).unwrap_or_default();
                let code = key.code.unwrap_or(0);
                if key.is_release && self.swallowed.contains(&code) {
                    self.swallowed.retain(|&other| other != code);
                    self.held_key.take_if(|(held, _)| *held == code);
                    self.take();
                } else if key.is_release || is_modifier(code) {
                    out.push(Input::Report(self.take()));
                } else {
                    self.finish_key(code, at, out);
                }
            }
        }
    }

    /// `code` is the number by which the key's release would come.
    fn finish_key(&mut self, code: u32, at: Situation, out: &mut Vec<Input>) {
        let whole = self.sequence.clone();
        let bytes = self.take();
        let (key, as_text) = (identify(&whole, true), identify(&whole, false));
        let prefix = self.keymap.prefix();
        let is_prefix = prefix.is_some() && (key == prefix || as_text == prefix);
        let may_be_command = self.armed.is_some() || at.now < self.repeats_until;
        let mut forms = [as_text, key].into_iter().flatten().filter(|_| may_be_command);
        let class = self.class.take();
        let command = forms.find_map(|it| match &class {
            Some(class) => self.keymap.class_command(class, it),
            None => self.keymap.command(it),
        });
        self.swallowed.retain(|&other| other != code);
        let resizes = matches!(command, Some(Command::Resize(..))) && !at.asking;
        let repeats = resizes && at.now < self.repeats_until && !is_prefix;
        let armed = self.armed.take().or(repeats.then(Vec::new));
        self.repeats_until = if resizes && armed.is_some() { at.now + REPEAT_MS } else { 0 };
        match (armed, command) {
            _ if at.asking => out.push(Input::Answer(if at.takes_text { as_text } else { key })),
            (None, _) if is_prefix => self.armed = Some(whole),
            (None, _) => match as_text.and_then(|it| self.keymap.direct_command(it)) {
                Some(command) if bytes == whole => out.push(Input::Command(command.clone())),
                _ => return push_typed(out, &bytes),
            },
            (Some(_), Some(Command::SendPrefix)) if is_prefix => return push_typed(out, &whole),
            (Some(prefix), Some(Command::SendPrefix)) if !prefix.is_empty() => {
                return push_typed(out, &prefix);
            }
            (Some(_), Some(command)) => out.push(Input::Command(command.clone())),
            // Any other key is the way out of a class.
            (Some(_), None) if class.is_some() => {}
            (Some(_), None) => out.push(Input::Unbound(as_text)),
        }
        self.dropping = bytes.last().is_some_and(|&byte| byte >= 0xc0);
        self.swallowed.truncate(3);
        self.swallowed.insert(0, code);
        self.held_key = Some((code, at.now));
    }
}

#[cfg(test)]
mod tests;
