//! screen's keys, as changes to our keymap, and its ways to name a key.

use super::words::{self, text_of};
use crate::key::{Base, Key};
use crate::protocol::Profile;
use crate::session::identify;

/// Our commands, each with its keys. Those that screen has no use for keep their usual meaning.
const USUAL: [(&str, &str); 23] = [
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
    ("rename", "A"),
    ("remove", "k C-k K"),
    ("paste", "] C-]"),
    ("history", "[ Esc"),
    ("detach", "d C-d"),
    ("picker", "\""),
    // In screen these log, lock and suspend, and a habit must not do something else here.
    ("none", "H J L x z"),
    ("none", "- ,"),
];

const TERMCAP: [(&str, &str); 23] = [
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
    USUAL.into_iter().flat_map(each).chain(digits).collect()
}

/// What follows from a prefix and a profile, on top of the usual.
pub fn of_profile(prefix: Option<Key>, profile: &Profile) -> Vec<(String, String)> {
    let mut changes = Vec::new();
    if let Some(prefix) = prefix {
        let chosen = profile.escape.clone().filter(|(name, _)| *name == prefix.to_string());
        let letter = prefix.character().filter(|c| ('\x01'..='\x1a').contains(c));
        let letter = letter.map(|c| char::from(c as u8 | 0x60).to_string());
        // There must be a way to detach.
        let meta = chosen.map(|(_, meta)| meta).or(letter.filter(|letter| letter != "d"));
        changes.push((prefix.to_string(), "screenrc other".into()));
        changes.extend(meta.map(|meta| (meta, "send-prefix".into())));
    }
    changes.extend(as_changes(&profile.bindings));
    changes
}

pub fn as_changes(bindings: &[(String, String)]) -> Vec<(String, String)> {
    let change = |(key, line): &(String, String)| {
        let command = match line.as_str() {
            "" => "none".into(),
            // The client's pages know these two.
            "detach" => line.clone(),
            "meta" => "send-prefix".into(),
            _ => format!("screenrc {line}"),
        };
        (key.clone(), command)
    };
    bindings.iter().map(change).collect()
}

/// Within single quotes `^A` and `\001` are still spelt out.
fn characters(word: &[u8]) -> Vec<char> {
    text_of(&words::expand(word, &|_| None)).chars().collect()
}

/// The names of the two keys in `^Aa`.
pub fn escape(word: &[u8]) -> Option<(String, String)> {
    let as_given: Vec<char> = text_of(word).chars().collect();
    let keys = if as_given.len() == 2 { as_given } else { characters(word) };
    let [prefix, meta] = keys[..] else { return None };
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

/// The key that sends an escape sequence.
pub fn sequence(word: &[u8]) -> Option<String> {
    let sent = match word.strip_prefix(b"\\E").or(word.strip_prefix(b"\\e")) {
        Some(rest) => [b"\x1b", rest].concat(),
        None => words::expand(word, &|_| None),
    };
    let key = identify(&sent, false).filter(|_| sent.len() > 1 && sent[0] == 0x1b)?;
    let is_typing = matches!(key.base, Base::Character(_)) && key.modifiers == 0;
    Some(key.to_string()).filter(|name| !is_typing && Key::parse(name).is_ok())
}
