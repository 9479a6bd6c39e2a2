//! The commands, as they are written in `[keys]` and typed at the `:` prompt.

use crate::error::{Error, Result};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Detach,
    Go(Target),
    /// A window for this program, or with no words, for a shell.
    New(Vec<String>),
    /// Removes the harness that is shown, after asking.
    Remove,
    /// Without a label, it asks for one.
    Rename {
        session: bool,
        label: Option<String>,
    },
    /// Has the session stored, or no longer.
    Keep(bool),
    Split(Axis),
    /// With no direction, to the next region.
    Focus(Option<Direction>),
    /// Moves a border of the region by this many cells.
    Resize(Direction, u16),
    Zoom,
    Close,
    /// Closes the other regions.
    Only,
    Paste,
    SendPrefix,
    /// On a serial line.
    Break,
    /// Asks for a command.
    Ask,
    Open(Page),
    /// A line in GNU screen's language.
    Screenrc(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Next,
    Previous,
    /// The harness that was shown before this one.
    Last,
    /// A window's number, or a session's place in the list.
    Number(u32),
    /// The next that is blocked, or that has finished, failed or rung unseen.
    Needy,
    NextSession,
    PreviousSession,
    /// As `attach` reads it.
    Named(String),
}

/// What takes the whole screen. The client draws these, so it gets the terminal back meanwhile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Page {
    Picker,
    History,
    Keys,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Axis {
    SideBySide,
    Stacked,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Left,
    Right,
    Up,
    Down,
}

/// Those that take no arguments.
const PLAIN: [(&str, Command); 18] = [
    ("detach", Command::Detach),
    ("next", Command::Go(Target::Next)),
    ("previous", Command::Go(Target::Previous)),
    ("last", Command::Go(Target::Last)),
    ("attention", Command::Go(Target::Needy)),
    ("next-session", Command::Go(Target::NextSession)),
    ("previous-session", Command::Go(Target::PreviousSession)),
    ("remove", Command::Remove),
    ("zoom", Command::Zoom),
    ("close", Command::Close),
    ("only", Command::Only),
    ("paste", Command::Paste),
    ("send-prefix", Command::SendPrefix),
    ("break", Command::Break),
    ("command", Command::Ask),
    ("picker", Command::Open(Page::Picker)),
    ("history", Command::Open(Page::History)),
    ("keys", Command::Open(Page::Keys)),
];

/// The others, and what follows each.
const USAGES: [(&str, &str); 9] = [
    ("window", "NUMBER|NAME"),
    ("new", "[PROGRAM [ARG...]]"),
    ("rename", "[TEXT]"),
    ("rename-session", "[TEXT]"),
    ("keep", "[undo]"),
    ("split", "right|down"),
    ("focus", "left|right|up|down|next"),
    ("screenrc", "COMMAND"),
    ("resize", "left|right|up|down [CELLS]"),
];

/// The commands that a `Close` can name, besides the digits, each by its usual key.
const IN_PROTOCOL: [(char, Command); 10] = [
    ('d', Command::Detach),
    ('n', Command::Go(Target::Next)),
    ('p', Command::Go(Target::Previous)),
    ('l', Command::Go(Target::Last)),
    ('c', Command::New(Vec::new())),
    ('k', Command::Remove),
    (']', Command::Paste),
    ('w', Command::Open(Page::Picker)),
    ('[', Command::Open(Page::History)),
    ('?', Command::Open(Page::Keys)),
];

impl Command {
    /// Words are quoted as in a shell.
    pub fn parse(line: &str) -> Result<Self> {
        let line = line.trim();
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let rest = rest.trim_start();
        if let Some((_, command)) = PLAIN.into_iter().find(|(other, _)| *other == name) {
            return rest.is_empty().then_some(command).ok_or_else(|| {
                Error::usage(format!("`{name}` takes nothing more")).next(format!("give `{name}`"))
            });
        }
        let Some((_, usage)) = USAGES.iter().find(|(other, _)| *other == name) else {
            return Err(unknown(name));
        };
        Self::with_arguments(name, rest).ok_or_else(|| {
            Error::usage(format!("cannot read `{}`", text::cut(line, 40)))
                .next(format!("give `{name} {usage}`"))
        })
    }

    fn with_arguments(name: &str, rest: &str) -> Option<Self> {
        if name == "screenrc" {
            return (!rest.is_empty()).then(|| Self::Screenrc(rest.into()));
        }
        if name.starts_with("rename") {
            let label = (!rest.is_empty()).then(|| unquote(rest));
            return Some(Self::Rename { session: name != "rename", label });
        }
        let words = shlex::split(rest)?;
        Some(match (name, &words.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
            ("new", _) => Self::New(words.clone()),
            ("window", [_, ..]) => Self::Go(match rest.parse() {
                Ok(number) => Target::Number(number),
                Err(_) => Target::Named(words.join(" ")),
            }),
            ("keep", []) => Self::Keep(true),
            ("keep", ["undo" | "--undo"]) => Self::Keep(false),
            ("split", ["right"]) => Self::Split(Axis::SideBySide),
            ("split", [] | ["down"]) => Self::Split(Axis::Stacked),
            ("focus", [] | ["next"]) => Self::Focus(None),
            ("focus", [way]) => Self::Focus(Some(Direction::parse(way)?)),
            ("resize", [way]) => Self::Resize(Direction::parse(way)?, 1),
            ("resize", [way, cells]) => Self::Resize(Direction::parse(way)?, cells.parse().ok()?),
            _ => return None,
        })
    }

    /// The command that a `Close` names.
    pub fn of_key(key: char) -> Option<Self> {
        if let Some(digit) = key.to_digit(10) {
            return Some(Self::Go(Target::Number(digit)));
        }
        IN_PROTOCOL.into_iter().find(|(other, _)| *other == key).map(|(_, command)| command)
    }

    /// The key that stands for it in a `Close`, if it is one that every client knows.
    pub fn key(&self) -> Option<char> {
        if let Self::Go(Target::Number(number)) = self {
            return char::from_digit(*number, 10);
        }
        IN_PROTOCOL.iter().find(|(_, command)| command == self).map(|(key, _)| *key)
    }
}

/// A label is the rest of the line, so it needs no quotes, and may hold an apostrophe.
fn unquote(text: &str) -> String {
    match shlex::split(text).filter(|_| text.starts_with(['"', '\''])).as_deref() {
        Some([word]) => word.clone(),
        _ => text.into(),
    }
}

fn unknown(name: &str) -> Error {
    let names: Vec<&str> = PLAIN.iter().map(|it| it.0).chain(USAGES.map(|it| it.0)).collect();
    let error = Error::usage(format!("there is no command '{}'", text::cut(name, 40)));
    match text::nearest(name, &names) {
        Some((near, ..=2)) => error.next(format!("did you mean `{near}`?")),
        _ => error.next("see KEYS in `man harness`"),
    }
}

impl Direction {
    fn parse(word: &str) -> Option<Self> {
        let all =
            [("left", Self::Left), ("right", Self::Right), ("up", Self::Up), ("down", Self::Down)];
        all.into_iter().find(|(name, _)| *name == word).map(|(_, direction)| direction)
    }

    pub fn axis(self) -> Axis {
        if matches!(self, Self::Left | Self::Right) { Axis::SideBySide } else { Axis::Stacked }
    }

    /// Whether it is towards higher columns or rows.
    pub fn is_onward(self) -> bool {
        matches!(self, Self::Right | Self::Down)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_the_rest_of_the_line_and_a_program_is_split_as_by_a_shell() {
        let rename = |label: &str| Command::Rename { session: false, label: Some(label.into()) };
        for (line, command) in [
            (" rename  it's  mine ", rename("it's  mine")),
            ("rename 'a b'", rename("a b")),
            ("rename \"\"", rename("")),
            ("new sh -c 'a b'", Command::New(["sh", "-c", "a b"].map(String::from).into())),
            ("window 12", Command::Go(Target::Number(12))),
            ("window work:1", Command::Go(Target::Named("work:1".into()))),
            ("resize up 3", Command::Resize(Direction::Up, 3)),
        ] {
            assert_eq!(Command::parse(line).unwrap(), command);
        }
    }

    #[test]
    fn a_mistake_says_what_would_do() {
        for (line, next) in [
            ("spilt", "did you mean `split`?"),
            ("split sideways", "give `split right|down`"),
            ("zoom in", "give `zoom`"),
            ("new 'open", "give `new [PROGRAM [ARG...]]`"),
        ] {
            assert_eq!(Command::parse(line).unwrap_err().next.as_deref(), Some(next));
        }
    }
}
