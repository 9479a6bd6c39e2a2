//! screen's keys, as changes to our keymap, and its ways to name a key.

use super::words::{self, text_of};
use crate::key::Key;
use crate::protocol::Profile;
use crate::session::{Keymap, identify};

/// Our commands, each with its keys. Those that screen has no use for keep their usual meaning.
const USUAL: &[(&str, &str)] = &[
    ("screenrc screen", "c C-c"),
    ("screenrc next", "n Space C-n C-Space"),
    ("screenrc prev", "p C-p C-h Backspace"),
    ("screenrc select", "'"),
    ("screenrc windows", "w C-w"),
    ("screenrc number", "N"),
    ("screenrc redisplay", "l C-l"),
    ("screenrc split", "S"),
    ("screenrc split -v", "|"),
    ("screenrc focus", "Tab"),
    ("screenrc remove", "X"),
    ("screenrc quit", "\\"),
    ("screenrc time", "t C-t"),
    ("screenrc xon", "q C-q"),
    ("screenrc xoff", "s C-s"),
    ("screenrc title", "A"),
    ("screenrc clear", "C"),
    ("screenrc reset", "Z"),
    ("screenrc monitor", "M"),
    ("screenrc silence", "_"),
    ("screenrc log", "H"),
    ("screenrc hardcopy", "h"),
    ("screenrc writebuf", ">"),
    ("screenrc readbuf", "<"),
    ("screenrc removebuf", "="),
    ("screenrc version", "v"),
    ("screenrc info", "i"),
    ("remove", "k C-k K"),
    ("paste", "] C-]"),
    ("history", "[ Esc"),
    ("detach", "d C-d"),
    ("picker", "\""),
    // In screen these lock, suspend and the like, and a habit must not do something else here.
    ("none", "J L x z - ,"),
];

const TERMCAP: &[(&str, &str)] = &[
    ("k1", "F1"),
    ("k2", "F2"),
    ("k3", "F3"),
    ("k4", "F4"),
    ("k5", "F5"),
    ("k6", "F6"),
    ("k7", "F7"),
    ("k8", "F8"),
    ("k9", "F9"),
    ("k;", "F10"),
    ("F1", "F11"),
    ("F2", "F12"),
    ("F3", "S-F1"),
    ("F4", "S-F2"),
    ("F5", "S-F3"),
    ("F6", "S-F4"),
    ("F7", "S-F5"),
    ("F8", "S-F6"),
    ("F9", "S-F7"),
    ("FA", "S-F8"),
    ("k0", "F10"),
    ("kb", "Backspace"),
    ("kB", "S-Tab"),
    ("ku", "Up"),
    ("kd", "Down"),
    ("kl", "Left"),
    ("kr", "Right"),
    ("kh", "Home"),
    ("kH", "End"),
    ("@7", "End"),
    ("kP", "PageUp"),
    ("kN", "PageDown"),
    ("kI", "Insert"),
    ("kD", "Delete"),
];

/// What makes our usual keys screen's.
pub fn usual() -> Vec<(String, String)> {
    let digits = (0..10).map(|digit| (digit.to_string(), format!("screenrc select {digit}")));
    let each = |(command, keys): (&'static str, &'static str)| {
        keys.split(' ').map(move |key| (key.into(), command.into()))
    };
    USUAL.iter().copied().flat_map(each).chain(digits).collect()
}

/// What follows from a prefix and a profile, on top of the usual.
pub fn of_profile(prefix: Option<Key>, profile: &Profile) -> Vec<(String, String)> {
    let mut changes = Vec::new();
    if let Some(prefix) = prefix {
        let chosen = profile.escape.clone().filter(|(name, _)| *name == prefix.to_string());
        let letter = prefix.without_ctrl().filter(char::is_ascii_alphabetic).map(String::from);
        // There must be a way to detach.
        let meta = chosen.map(|(_, meta)| meta).or(letter.filter(|letter| letter != "d"));
        changes.push((prefix.to_string(), "screenrc other".into()));
        changes.extend(meta.map(|meta| (meta, "send-prefix".into())));
    }
    changes.extend(as_changes(&profile.bindings));
    changes
}

pub fn as_changes(bindings: &[(String, String)]) -> Vec<(String, String)> {
    bindings.iter().map(|(key, line)| (key.clone(), as_command(line))).collect()
}

/// One of our commands that runs this line.
pub fn as_command(line: &str) -> String {
    match line {
        "" => "none".into(),
        // The client's pages know these two.
        "detach" => line.into(),
        "meta" => "send-prefix".into(),
        _ => format!("screenrc {line}"),
    }
}

/// Within single quotes `^A` and `\001` are still spelt out.
fn characters(word: &[u8]) -> Vec<char> {
    text_of(&words::expand(word, &|_| None)).chars().collect()
}

/// The two keys in `^Aa`.
pub fn pair(word: &[u8]) -> Option<[char; 2]> {
    let as_given: Vec<char> = text_of(word).chars().collect();
    if as_given.len() == 2 { as_given } else { characters(word) }.try_into().ok()
}

/// Each new key in `h=^B:$=^E=E`, with the one that it stands for.
pub fn marks(word: &[u8]) -> Vec<(char, char)> {
    let mut marks = Vec::new();
    for part in characters(word).split(|&c| c == ':') {
        marks.extend(part.iter().step_by(2).skip(1).map(|&key| (key, part[0])));
    }
    marks
}

/// The names of the prefix, and of the key after it that sends it.
pub fn escape(word: &[u8]) -> Option<(String, String)> {
    let [prefix, meta] = pair(word)?;
    // Esc starts every other key.
    (prefix != '\x1b').then(|| (Key::of(prefix).to_string(), Key::of(meta).to_string()))
}

pub fn single(word: &str) -> Option<String> {
    let [key] = characters(word.as_bytes())[..] else { return None };
    Some(Key::of(key).to_string())
}

pub fn termcap(name: &str) -> Option<String> {
    TERMCAP.iter().find(|(other, _)| *other == name).map(|(_, key)| (*key).into())
}

/// A character, or one with Alt, is known in any encoding. Longer sequences count only as they are
/// written: files bind `ESC [ 5 D` for an old terminal's Ctrl-Left, which to any other is Left.
pub fn sequence(word: &[u8]) -> Option<String> {
    let sent = match word.strip_prefix(b"\\E").or(word.strip_prefix(b"\\e")) {
        Some(rest) => format!("\x1b{}", text_of(rest)),
        None => characters(word).into_iter().collect(),
    };
    match sent.chars().collect::<Vec<_>>()[..] {
        [] => None,
        [_] | ['\x1b', _] => Some(identify(sent.as_bytes(), false)?.to_string()),
        _ => Some(Keymap::name_of_sequence(&sent)),
    }
}
