//! Sorts what a viewer's terminal sends into typing, reports, replies and command keys.
//!
//! Every byte comes out again unchanged and in order, except the prefix and the key after it. The
//! prefix is known in the legacy, modifyOtherKeys and kitty encodings, however reads split it, and
//! never inside a paste.

use crate::escape::input::{ESC, Position, Step};
use crate::escape::key::{CTRL, KeyParameters, SHIFT};
use crate::session::{Command, Target};

const LONGEST_KEY: usize = 64;

/// How long bytes that may be the prefix are held back.
const HOLD_MS: u64 = 50;
/// The same for the pieces of a reply.
const REPLY_GAP_MS: u64 = 1000;
/// A paste whose end was lost with the link must not disable the prefix for good.
const PASTE_GAP_MS: u64 = 5000;

#[derive(Debug, PartialEq)]
pub enum Input {
    Typed(Vec<u8>),
    /// Mouse, focus, a key's release, or the start of something that is not known yet.
    Report(Vec<u8>),
    /// `certain` is for the reply to a query that every terminal answers.
    Reply {
        bytes: Vec<u8>,
        certain: bool,
    },
    Command(Command),
    /// The key after a question, and whether it says yes.
    Answer(bool),
}

/// What the scanner needs to know about the moment.
#[derive(Clone, Copy, Default)]
pub struct Situation {
    pub now: u64,
    pub prefix: Option<u8>,
    pub screen_keys: bool,
    /// The terminal sends Esc as a sequence, so a lone ESC is only the start of one.
    pub kitty: bool,
    /// Replies pass to the program.
    pub live: bool,
    pub reply_due: bool,
    /// The server has asked the user a question.
    pub asking: bool,
}

#[derive(Clone, Default)]
pub struct Scanner {
    pub(super) state: Position,
    pub(super) sequence: Vec<u8>,
    /// How much of the sequence has been let out already.
    pub(super) released: usize,
    /// The prefix as it was sent, while the key after it is awaited.
    pub(super) armed: Option<Vec<u8>>,
    /// Keys whose presses the program never saw, so that it sees no release either.
    pub(super) swallowed: Vec<u32>,
    /// The rest of this character or paste goes the way of its start, which the program never saw.
    pub(super) dropping: bool,
    pub(super) last_read: u64,
    /// When `release` is due.
    pub deadline: Option<u64>,
}

/// The character or control character that a kitty or modifyOtherKeys key stands for.
fn meaning(key: &KeyParameters) -> Option<char> {
    const CTRL_SHIFT: u32 = CTRL | SHIFT;
    let code = key.code?;
    // In a layout that is not Latin, the key is known by its place.
    let latin = u8::try_from(key.base_layout.filter(|_| code > 127).unwrap_or(code)).ok()?;
    let shifted = key.shifted.and_then(|code| u8::try_from(code).ok());
    let byte = match (key.modifiers, latin) {
        (0, _) => latin,
        (SHIFT, b'/') => shifted.unwrap_or(b'?'),
        (SHIFT, b'\'') => shifted.unwrap_or(b'"'),
        (SHIFT, _) => shifted.unwrap_or(latin.to_ascii_uppercase()),
        (CTRL, b' ' | b'@'..=b'z') => latin & 0x1f,
        (CTRL_SHIFT, _) => match shifted.unwrap_or(latin) {
            symbol @ (b'@' | b'^' | b'_') => symbol & 0x1f,
            _ => return None,
        },
        _ => return None,
    };
    Some(byte.into())
}

/// Whether a kitty key code is Shift, Ctrl or the like, or a lock.
fn is_modifier(code: u32) -> bool {
    matches!(code, 57358..=57360 | 57441..=57454)
}

/// Whether keys hold a Ctrl-C, in any encoding.
pub fn interrupts(keys: &[u8]) -> bool {
    let holds = |form: &[u8]| keys.windows(form.len()).any(|window| window == form);
    keys.len() < LONGEST_KEY && (keys.contains(&3) || holds(b"[99;5") || holds(b"[27;5;99~"))
}

fn push_typed(out: &mut Vec<Input>, bytes: &[u8]) {
    match out.last_mut() {
        _ if bytes.is_empty() => {}
        Some(Input::Typed(earlier)) => earlier.extend_from_slice(bytes),
        _ => out.push(Input::Typed(bytes.to_vec())),
    }
}

impl Scanner {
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
        while let Some(&byte) = bytes.first() {
            if self.dropping && self.state == Position::Ground {
                // These bytes continue a character.
                self.dropping = (0x80..0xc0).contains(&byte);
                bytes = &bytes[usize::from(self.dropping)..];
                continue;
            }
            let plain = match self.state {
                _ if self.dropping => Some(0),
                Position::Ground if !self.takes_next_key(at) => {
                    bytes.iter().position(|&b| b == ESC || Some(b) == at.prefix)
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
            if matches!(out.last(), Some(Input::Command(_) | Input::Answer(_))) {
                return bytes;
            }
        }
        self.hold_or_release(at, out);
        bytes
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
            Position::String | Position::StringEnd => None,
            Position::Escape if !at.live && !at.reply_due => Some(HOLD_MS),
            _ if !at.live => Some(REPLY_GAP_MS),
            Position::Escape => at.kitty.then_some(HOLD_MS),
            Position::Csi if at.prefix.is_some() && may_be_key() => Some(HOLD_MS),
            _ => (at.reply_due || self.takes_next_key(at)).then_some(HOLD_MS),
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
            let meaning = (self.state == Position::Escape).then_some('\x1b');
            return self.finish_key(meaning, 0, at, out);
        }
        let held = self.sequence[self.released..].to_vec();
        self.released = self.sequence.len();
        match self.state {
            Position::String | Position::StringEnd => {
                self.sequence = Vec::new();
                self.released = 0;
                out.push(Input::Reply { bytes: held, certain: false });
            }
            Position::Escape | Position::StringStart | Position::Ss3 => push_typed(out, &held),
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

    /// Ends the sequence. Returns the part of it that has not been let out.
    fn take(&mut self) -> Vec<u8> {
        self.state = Position::Ground;
        std::mem::take(&mut self.sequence).split_off(std::mem::take(&mut self.released))
    }

    fn finish(&mut self, at: Situation, out: &mut Vec<Input>) {
        let (values, action) = match (self.state, self.sequence.as_slice()) {
            (Position::Ground, &[byte]) => {
                return self.finish_key(Some(byte.into()), byte.into(), at, out);
            }
            (Position::Csi, [_, _, values @ .., action]) => (values, *action),
            (Position::Mouse(_), _) => return out.push(Input::Report(self.take())),
            (Position::String | Position::StringEnd, _) => {
                return out.push(Input::Reply { bytes: self.take(), certain: false });
            }
            _ => return self.finish_key(None, 0, at, out),
        };
        match (values, action) {
            ([b'0'..=b'9', ..], b'R' | b'n') | ([b'?', ..], b'c') => {
                out.push(Input::Reply { bytes: self.take(), certain: true })
            }
            ([b'?' | b'>' | b'=', ..], _) | ([_, ..], b't' | b'y' | b'x') => {
                out.push(Input::Reply { bytes: self.take(), certain: false })
            }
            ([], b'I' | b'O') | (_, b'M' | b'm') => out.push(Input::Report(self.take())),
            (b"200", b'~') => {
                let start = self.take();
                if at.asking {
                    out.push(Input::Answer(false));
                    self.dropping = true;
                } else {
                    push_typed(out, &start);
                }
                self.state = Position::Paste(0);
                self.armed = None;
            }
            _ => {
                let key = KeyParameters::parse(values, action).unwrap_or_default();
                let code = key.code.unwrap_or(0);
                if key.is_release && self.swallowed.contains(&code) {
                    self.swallowed.retain(|&other| other != code);
                    self.take();
                } else if key.is_release || is_modifier(code) {
                    out.push(Input::Report(self.take()));
                } else {
                    self.finish_key(meaning(&key), code, at, out);
                }
            }
        }
    }

    fn finish_key(
        &mut self,
        meaning: Option<char>,
        code: u32,
        at: Situation,
        out: &mut Vec<Input>,
    ) {
        let whole = self.sequence.clone();
        let bytes = self.take();
        let is_prefix = meaning.is_some() && meaning == at.prefix.map(char::from);
        let letter = at.prefix.map(|prefix| char::from(prefix | 0x40).to_ascii_lowercase());
        self.swallowed.retain(|&other| other != code);
        match (self.armed.take(), meaning.and_then(Command::of_key)) {
            _ if at.asking => out.push(Input::Answer(matches!(meaning, Some('y' | 'Y')))),
            (None, _) if is_prefix => self.armed = Some(whole),
            (None, _) => return push_typed(out, &bytes),
            (Some(_), _) if is_prefix && at.screen_keys => {
                out.push(Input::Command(Command::Go(Target::Last)))
            }
            (Some(_), _) if is_prefix => return push_typed(out, &whole),
            (Some(_), Some(command)) => out.push(Input::Command(command)),
            (Some(prefix), None) if meaning == letter => return push_typed(out, &prefix),
            (Some(_), None) => {}
        }
        self.dropping = bytes.last().is_some_and(|&byte| byte >= 0xc0);
        self.swallowed.truncate(3);
        self.swallowed.insert(0, code);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIVE: Situation = Situation {
        now: 0,
        prefix: Some(2),
        screen_keys: false,
        kitty: true,
        live: true,
        reply_due: false,
        asking: false,
    };

    /// What reaches the program, with commands in angle brackets and replies in braces.
    fn through(reads: &[&[u8]], mut at: Situation) -> String {
        let (mut scanner, mut text) = (Scanner::default(), String::new());
        for mut read in reads.iter().copied() {
            while !read.is_empty() {
                let mut inputs = Vec::new();
                read = scanner.scan(read, at, &mut inputs);
                text.extend(inputs.into_iter().map(|input| match input {
                    Input::Typed(bytes) | Input::Report(bytes) => String::from_utf8(bytes).unwrap(),
                    Input::Reply { bytes, .. } => {
                        format!("{{{}}}", String::from_utf8(bytes).unwrap())
                    }
                    Input::Command(command) => format!("<{}>", command.key().unwrap()),
                    Input::Answer(yes) => {
                        at.asking = false;
                        format!("<{yes}>")
                    }
                }));
            }
        }
        text.replace("}{", "")
    }

    #[track_caller]
    fn assert_at_every_split(sent: &str, at: Situation, expected: &str) {
        for cut in 0..sent.len() {
            let (first, second) = sent.as_bytes().split_at(cut);
            assert_eq!(through(&[first, second], at), expected, "{sent:?} cut at {cut}");
        }
    }

    #[test]
    fn the_prefix_is_known_in_every_encoding_and_split() {
        for prefix in [
            "\x02",
            "\x1b[98;5u",
            "\x1b[98;133u",
            "\x1b[98;5:1u\x1b[98;5:3u",
            "\x1b[27;5;98~",
            "\x1b[1080::98;5u",
        ] {
            for key in ["d", "\x04", "\x1b[100u", "\x1b[100;65u", "\x1b[100;5u"] {
                assert_at_every_split(&format!("a{prefix}{key}z"), LIVE, "a<d>z");
            }
        }
    }

    #[test]
    fn a_modifier_pressed_alone_is_not_the_command() {
        assert_at_every_split("\x1b[98;5u\x1b[57441;2u\x1b[47:63;2u", LIVE, "\x1b[57441;2u<?>");
    }

    #[test]
    fn the_prefix_or_its_letter_sends_the_prefix_as_it_came() {
        assert_at_every_split("\x02\x02\x02b", LIVE, "\x02\x02");
        assert_at_every_split("\x1b[98;5ub", LIVE, "\x1b[98;5u");
        assert_at_every_split("\x02\x02", Situation { screen_keys: true, ..LIVE }, "<l>");
    }

    #[test]
    fn other_keys_and_pastes_pass_unchanged() {
        for sent in [
            "\x1b[13;2u\x1b[98;7u\x1bOA\x1b[1;5C\x1bb\x1b]x",
            "\x1b[200~\x02d\x1b\x1b[201~",
            "\x1b[M\x02d!",
        ] {
            assert_at_every_split(sent, LIVE, sent);
        }
        assert_at_every_split("\x1b[200~x\x1b[201~\x02d", LIVE, "\x1b[200~x\x1b[201~<d>");
    }

    #[test]
    fn a_question_takes_one_whole_key_or_paste() {
        for (sent, expected) in [
            ("yz", "<true>z"),
            ("\x1b[121;2u\x1b[121;2:3uz", "<true>z"),
            ("\x1b[Az", "<false>z"),
            ("\x02dz", "<false>dz"),
            ("жz", "<false>z"),
            ("\x1b[200~yes\x1b[201~z", "<false>z"),
            ("\x1b[Iy", "\x1b[I<true>"),
        ] {
            assert_at_every_split(sent, Situation { asking: true, ..LIVE }, expected);
        }
    }

    #[test]
    fn nothing_of_an_unbound_character_reaches_the_program() {
        assert_at_every_split("a\x02жz", LIVE, "az");
    }

    #[test]
    fn a_lone_escape_waits_only_under_kitty_flags() {
        assert_eq!(through(&[b"\x1b"], Situation { kitty: false, ..LIVE }), "\x1b");
        assert_eq!(through(&[b"\x1b"], LIVE), "");
    }

    #[test]
    fn replies_are_told_from_typing_in_a_painted_viewer() {
        for reply in [
            "\x1b[12;1R",
            "\x1b[?62;22c",
            "\x1b[?1u",
            "\x1b[8;24;80t",
            "\x1b]11;rgb:0/0/0\x07",
            "\x1bP>|x\x1b\\",
        ] {
            assert_at_every_split(
                reply,
                Situation { live: false, ..LIVE },
                &format!("{{{reply}}}"),
            );
        }
    }
}
