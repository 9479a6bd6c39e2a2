//! Sorts what a viewer's terminal sends into typing, reports, replies and command keys.
//!
//! Every byte comes out again unchanged and in order, except the prefix and the key after it. The
//! prefix is known in the legacy, modifyOtherKeys and kitty encodings, however reads split it, and
//! never inside a paste.

use serde::{Deserialize, Serialize};

const ESC: u8 = 0x1b;
const PASTE_END: &[u8] = b"\x1b[201~";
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
    Command(char),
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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum State {
    #[default]
    Ground,
    Escape,
    Csi,
    Ss3,
    /// After `ESC ]`, `ESC P` or `ESC _`, which are also Alt with a key.
    StringStart,
    String,
    StringEnd,
    /// The bytes left of an old-style mouse report.
    Mouse(u8),
    /// How much of the end marker has been seen.
    Paste(u8),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Scanner {
    state: State,
    sequence: Vec<u8>,
    /// How much of the sequence has been let out already.
    released: usize,
    /// The prefix as it was sent, while the key after it is awaited.
    armed: Option<Vec<u8>>,
    /// Keys whose presses the program never saw, so that it sees no release either.
    swallowed: Vec<u32>,
    last_read: u64,
    pub deadline: Option<u64>,
}

/// A key in the kitty or the modifyOtherKeys encoding.
struct Key {
    code: u32,
    /// The character or control character that it stands for.
    meaning: Option<char>,
    is_release: bool,
}

impl Key {
    fn parse(values: &[u8], action: u8) -> Option<Self> {
        let field = |index: usize, part: usize| -> Option<u32> {
            let text = values.split(|&b| b == b';').nth(index)?.split(|&b| b == b':').nth(part)?;
            str::from_utf8(text).ok()?.parse().ok()
        };
        let is_release = field(1, 1) == Some(3);
        let code = match action {
            b'u' => field(0, 0)?,
            b'~' if field(0, 0) == Some(27) => field(2, 0)?,
            _ => return is_release.then_some(Self { code: 0, meaning: None, is_release }),
        };
        // In a layout that is not Latin, the key is known by its place.
        let latin = u8::try_from(field(0, 2).filter(|_| code > 127).unwrap_or(code)).ok();
        let shifted = field(0, 1).and_then(|code| u8::try_from(code).ok());
        // Caps Lock and Num Lock are left out.
        let meaning =
            latin.and_then(|key| match (field(1, 0).unwrap_or(1).saturating_sub(1) & 63, key) {
                (0, _) => Some(key),
                (1, b'/') => shifted.or(Some(b'?')),
                (1, b'\'') => shifted.or(Some(b'"')),
                (1, _) => shifted.or(Some(key.to_ascii_uppercase())),
                (4, b' ' | b'@'..=b'z') => Some(key & 0x1f),
                (5, _) => {
                    shifted.or(Some(key)).filter(|key| b"@^_".contains(key)).map(|key| key & 0x1f)
                }
                _ => None,
            });
        Some(Self { code, meaning: meaning.map(char::from), is_release })
    }

    /// Shift, Ctrl and the like, or a lock, pressed alone.
    fn is_modifier(&self) -> bool {
        matches!(self.code, 57358..=57360 | 57441..=57454)
    }
}

/// The command that a key after the prefix stands for.
fn command(key: char) -> Option<char> {
    match key {
        'd' | 'n' | 'p' | 'c' | 'l' | 'w' | 'k' | '[' | ']' | '?' | '0'..='9' => Some(key),
        '\x04' | '\x0e' | '\x10' | '\x03' => Some(char::from(key as u8 | 0x60)),
        ' ' => Some('n'),
        '"' => Some('w'),
        '\x1b' => Some('['),
        _ => None,
    }
}

fn push_typed(out: &mut Vec<Input>, bytes: &[u8]) {
    match out.last_mut() {
        _ if bytes.is_empty() => {}
        Some(Input::Typed(earlier)) => earlier.extend_from_slice(bytes),
        _ => out.push(Input::Typed(bytes.to_vec())),
    }
}

impl Scanner {
    /// Scans up to the first command. Returns the bytes after it.
    pub fn scan<'a>(
        &mut self,
        mut bytes: &'a [u8],
        at: Situation,
        out: &mut Vec<Input>,
    ) -> &'a [u8] {
        let gap = match self.state {
            State::Paste(_) => PASTE_GAP_MS,
            State::String | State::StringEnd => REPLY_GAP_MS,
            _ if at.reply_due || !at.live => REPLY_GAP_MS,
            _ => HOLD_MS,
        };
        let is_holding = self.released < self.sequence.len();
        if at.now.saturating_sub(self.last_read) > gap && !is_holding {
            self.take();
        }
        (self.last_read, self.deadline) = (at.now, None);
        while let Some(&byte) = bytes.first() {
            let plain = match self.state {
                State::Ground if self.armed.is_none() => {
                    bytes.iter().position(|&b| b == ESC || Some(b) == at.prefix)
                }
                State::Paste(0) => bytes.iter().position(|&b| b == ESC),
                _ => Some(0),
            };
            match plain.unwrap_or(bytes.len()) {
                0 => bytes = &bytes[usize::from(self.step(byte, at, out))..],
                length => {
                    push_typed(out, &bytes[..length]);
                    bytes = &bytes[length..];
                }
            }
            if matches!(out.last(), Some(Input::Command(_))) {
                return bytes;
            }
        }
        self.hold_or_release(at, out);
        bytes
    }

    fn hold_or_release(&mut self, at: Situation, out: &mut Vec<Input>) {
        if self.released == self.sequence.len() {
            return;
        }
        let may_be_key = || self.sequence[2..].iter().all(|byte| (b'0'..=b';').contains(byte));
        let hold = match self.state {
            State::String | State::StringEnd => None,
            State::Escape if !at.live && !at.reply_due => Some(HOLD_MS),
            _ if !at.live => Some(REPLY_GAP_MS),
            State::Escape => at.kitty.then_some(HOLD_MS),
            State::Csi if at.prefix.is_some() && may_be_key() => Some(HOLD_MS),
            _ => (at.reply_due || self.armed.is_some()).then_some(HOLD_MS),
        };
        self.deadline = hold.map(|ms| at.now + ms);
        if hold.is_none() {
            self.release(at, out);
        }
    }

    /// Lets out what is held. If the rest follows in time, the whole is still known for what it is.
    pub fn release(&mut self, at: Situation, out: &mut Vec<Input>) {
        self.deadline = None;
        if self.armed.is_some() && !matches!(self.state, State::String | State::StringEnd) {
            let meaning = (self.state == State::Escape).then_some('\x1b');
            return self.finish_key(meaning, 0, at, out);
        }
        let held = self.sequence[self.released..].to_vec();
        self.released = self.sequence.len();
        match self.state {
            State::String | State::StringEnd => {
                (self.sequence, self.released) = Default::default();
                out.push(Input::Reply { bytes: held, certain: false });
            }
            State::Escape | State::StringStart | State::Ss3 => push_typed(out, &held),
            _ => out.push(Input::Report(held)),
        }
    }

    /// Returns whether the byte was taken; if not, it starts something else.
    fn step(&mut self, byte: u8, at: Situation, out: &mut Vec<Input>) -> bool {
        use State::*;
        let next = match (self.state, byte) {
            (Paste(seen), _) => {
                let seen = if byte == PASTE_END[usize::from(seen)] {
                    seen + 1
                } else {
                    u8::from(byte == ESC)
                };
                self.state =
                    if usize::from(seen) == PASTE_END.len() { Ground } else { Paste(seen) };
                push_typed(out, &[byte]);
                return true;
            }
            (Ground, ESC) => Escape,
            (Escape, b'[') => Csi,
            (Escape, b'O') => Ss3,
            (Escape, b']' | b'P' | b'_') => StringStart,
            (Csi, b'M') if self.sequence.len() == 2 => Mouse(3),
            (Csi, 0x20..0x40) if self.sequence.len() < LONGEST_KEY => Csi,
            (StringStart, b'0'..=b'9' | b'>' | b'!' | b'G') | (String, 0x20..) => String,
            (String, ESC) => StringEnd,
            (Mouse(left @ 2..), _) => Mouse(left - 1),
            (Ground | Mouse(_), _)
            | (Escape | Ss3, 0x20..)
            | (Csi, 0x40..0x7f)
            | (String, 0x07)
            | (StringEnd, b'\\') => {
                self.sequence.push(byte);
                self.finish(at, out);
                return true;
            }
            _ => {
                self.release(at, out);
                self.take();
                return false;
            }
        };
        self.sequence.push(byte);
        self.state = next;
        true
    }

    /// Ends the sequence. Returns the part of it that has not been let out.
    fn take(&mut self) -> Vec<u8> {
        self.state = State::Ground;
        std::mem::take(&mut self.sequence).split_off(std::mem::take(&mut self.released))
    }

    fn finish(&mut self, at: Situation, out: &mut Vec<Input>) {
        let (values, action) = match (self.state, self.sequence.as_slice()) {
            (State::Ground, &[byte]) => {
                return self.finish_key(Some(byte.into()), byte.into(), at, out);
            }
            (State::Csi, [_, _, values @ .., action]) => (values, *action),
            (State::Mouse(_), _) => return out.push(Input::Report(self.take())),
            (State::String | State::StringEnd, _) => {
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
                push_typed(out, &self.take());
                (self.state, self.armed) = (State::Paste(0), None);
            }
            _ => match Key::parse(values, action) {
                Some(key) if key.is_release && self.swallowed.contains(&key.code) => {
                    self.swallowed.retain(|&code| code != key.code);
                    self.take();
                }
                Some(key) if key.is_release || key.is_modifier() => {
                    out.push(Input::Report(self.take()))
                }
                Some(key) => self.finish_key(key.meaning, key.code, at, out),
                None => self.finish_key(None, 0, at, out),
            },
        }
    }

    fn finish_key(
        &mut self,
        meaning: Option<char>,
        code: u32,
        at: Situation,
        out: &mut Vec<Input>,
    ) {
        let (whole, bytes) = (self.sequence.clone(), self.take());
        let is_prefix = meaning.is_some() && meaning == at.prefix.map(char::from);
        let letter = at.prefix.map(|prefix| char::from(prefix | 0x40).to_ascii_lowercase());
        self.swallowed.retain(|&other| other != code);
        match (self.armed.take(), meaning.and_then(command)) {
            (None, _) if is_prefix => self.armed = Some(whole),
            (None, _) => return push_typed(out, &bytes),
            (Some(_), _) if is_prefix && at.screen_keys => out.push(Input::Command('l')),
            (Some(_), _) if is_prefix => return push_typed(out, &whole),
            (Some(_), Some(command)) => out.push(Input::Command(command)),
            (Some(prefix), None) if meaning == letter => return push_typed(out, &prefix),
            (Some(_), None) => {}
        }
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
    };

    /// What reaches the program, with commands in angle brackets and replies in braces.
    fn through(reads: &[&[u8]], at: Situation) -> String {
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
                    Input::Command(key) => format!("<{key}>"),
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
