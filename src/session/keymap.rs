//! The prefix, and what each key means after it.

use super::command::{Axis, Command, Page, Target};
use crate::error::Result;
use crate::key::Key;
use crate::limits::BINDINGS;

/// Commands, each with its keys. The digits are besides these.
const USUAL: [(&str, &str); 31] = [
    ("detach", "d C-d"),
    ("new", "c C-c"),
    ("next", "n Space C-n"),
    ("previous", "p C-p"),
    ("last", "l"),
    ("attention", "!"),
    ("previous-session", "("),
    ("next-session", ")"),
    ("picker", "w \""),
    ("rename", ","),
    ("remove", "k"),
    ("history", "[ Esc"),
    ("paste", "]"),
    ("split right", "% |"),
    ("split down", "-"),
    ("focus left", "Left"),
    ("focus right", "Right"),
    ("focus up", "Up"),
    ("focus down", "Down"),
    ("focus next", "o"),
    ("resize left 5", "H C-Left"),
    ("resize down 2", "J C-Down"),
    ("resize up 2", "K C-Up"),
    ("resize right 5", "L C-Right"),
    ("zoom", "z"),
    ("close", "x"),
    ("only", "Q"),
    ("rename-session", "$"),
    ("keep", "s C-s"),
    ("command", ":"),
    ("keys", "?"),
];

/// Runs of keys that help gives in short.
const SHORT_FORMS: [(&str, &str); 3] = [
    ("0, 1, 2, 3, 4, 5, 6, 7, 8, 9", "0 to 9"),
    ("Left, Right, Up, Down", "arrows"),
    ("H, Ctrl-Left, J, Ctrl-Down, K, Ctrl-Up, L, Ctrl-Right", "H, J, K, L"),
];

const SEQUENCE: &str = "sent:";

#[derive(Clone, Default)]
pub struct Keymap {
    prefix: Option<Key>,
    bindings: Vec<(Key, Command)>,
    /// Keys that are commands with no prefix before them.
    direct: Vec<(Key, Command)>,
    sequences: Vec<(String, Command)>,
    /// The first bytes of those two.
    direct_starts: Vec<u8>,
    /// Keys that count only after a command has chosen their class.
    classes: Vec<(String, Key, Command)>,
}

/// With no command, the key is unbound.
fn read(key: &str, command: &str) -> Result<(Key, Option<Command>)> {
    let key = Key::parse(key)?.normal();
    match command.trim() {
        "" | "none" => Ok((key, None)),
        command => Ok((key, Some(Command::parse(command)?))),
    }
}

impl Keymap {
    /// With `screen_keys`, the prefix twice goes back, as in screen. Of the changes, any that cannot
    /// be read is passed over, since it may be from a later client.
    pub fn new(prefix: Option<Key>, screen_keys: bool, changes: &[(String, String)]) -> Self {
        let prefix = prefix.map(Key::normal);
        let mut map = Self { prefix, ..Self::default() };
        for (command, keys) in USUAL {
            for key in keys.split(' ') {
                map.change(key, command);
            }
            if command == "previous" {
                for digit in 0..10 {
                    map.change(&digit.to_string(), &format!("window {digit}"));
                }
            }
        }
        if screen_keys {
            map.change("b", "break");
            map.change("C-b", "break");
        }
        if let Some(prefix) = prefix {
            // Ctrl-b b sends Ctrl-b, unless the letter has always been a command.
            let letter = prefix.without_ctrl().map(Key::of);
            let is_free = |&key: &Key| map.command(key).and_then(Command::key).is_none();
            if let Some(letter) = letter.filter(is_free) {
                map.bind(letter, Some(Command::SendPrefix));
            }
            let twice = if screen_keys { Command::Go(Target::Last) } else { Command::SendPrefix };
            map.bind(prefix, Some(twice));
        }
        for (key, command) in changes.iter().take(BINDINGS) {
            map.change(key, command);
        }
        map
    }

    /// The keys of a released server, which takes no changes.
    pub fn released(prefix: Option<Key>, screen_keys: bool) -> Self {
        let mut map = Self::new(prefix, screen_keys, &[]);
        map.bindings
            .retain(|(_, command)| command.key().is_some() || *command == Command::SendPrefix);
        map
    }

    /// What `with_direct` takes for these very bytes, whichever keys send them.
    pub fn name_of_sequence(sent: &str) -> String {
        format!("{SEQUENCE}{sent}")
    }

    pub fn with_direct(mut self, bindings: &[(String, String)]) -> Self {
        for (name, command) in bindings {
            if let Some(sent) = name.strip_prefix(SEQUENCE).filter(|sent| !sent.is_empty()) {
                let command = Command::parse(command).ok();
                self.sequences.extend(command.map(|command| (sent.into(), command)));
            } else if let Ok((key, Some(command))) = read(name, command) {
                self.direct.push((key, command));
            }
        }
        let characters = self.direct.iter().filter_map(|(key, _)| key.character());
        let sent = characters.map(String::from).chain(self.sequences.iter().map(|it| it.0.clone()));
        self.direct_starts = sent.map(|sent| sent.as_bytes()[0]).collect();
        self.direct_starts.sort_unstable();
        self.direct_starts.dedup();
        self
    }

    pub fn bind_in_class(&mut self, class: &str, key: &str, command: &str) {
        if let Ok((key, Some(command))) = read(key, command) {
            self.classes.push((class.into(), key, command));
        }
    }

    pub fn class_command(&self, class: &str, key: Key) -> Option<&Command> {
        self.classes.iter().find(|it| it.0 == class && it.1 == key).map(|it| &it.2)
    }

    pub fn direct_starts(&self) -> &[u8] {
        &self.direct_starts
    }

    /// The command of a sequence that these bytes start with, and its length.
    pub fn sequence_command(&self, bytes: &[u8]) -> Option<(usize, &Command)> {
        let found = self.sequences.iter().find(|(sent, _)| bytes.starts_with(sent.as_bytes()));
        found.map(|(sent, command)| (sent.len(), command))
    }

    pub fn direct_command(&self, key: Key) -> Option<&Command> {
        self.direct.iter().find(|(other, _)| *other == key).map(|(_, command)| command)
    }

    /// Whether a line of `[keys]` can be read.
    pub fn check(key: &str, command: &str) -> Result<()> {
        read(key, command).map(drop)
    }

    fn change(&mut self, key: &str, command: &str) {
        if let Ok((key, command)) = read(key, command) {
            self.bind(key, command);
        }
    }

    fn bind(&mut self, key: Key, command: Option<Command>) {
        self.bindings.retain(|(other, _)| *other != key);
        self.bindings.extend(command.map(|command| (key, command)));
    }

    pub fn prefix(&self) -> Option<Key> {
        self.prefix
    }

    pub fn command(&self, key: Key) -> Option<&Command> {
        self.bindings.iter().find(|(other, _)| *other == key).map(|(_, command)| command)
    }

    /// The keys that are this command after the prefix.
    pub fn keys_of(&self, command: &Command) -> impl Iterator<Item = Key> {
        self.bindings.iter().filter(move |(_, other)| other == command).map(|(key, _)| *key)
    }

    /// The prefix and a key after it, as a user would read them.
    pub fn keys_for(&self, command: &Command) -> Option<String> {
        Some(format!("{} {}", self.prefix?, self.keys_of(command).next()?))
    }

    /// What a user is told of a key that is not bound.
    pub fn unbound(&self, key: Option<Key>) -> String {
        let prefix = self.prefix.map(|prefix| prefix.to_string()).unwrap_or_default();
        let key = key.map_or("that key".into(), |key| key.to_string());
        let help = self.keys_for(&Command::Open(Page::Keys));
        let help = help.map(|keys| format!("; {keys} lists the keys"));
        format!("{prefix} {key} is not bound{}", help.unwrap_or_default())
    }

    /// Keys, and what they do.
    pub fn help(&self) -> Vec<(String, String)> {
        let mut rows: Vec<(String, String)> = Vec::new();
        for (key, command) in self.bindings.iter().filter(|binding| !self.is_twin(binding)) {
            let meaning = self.meaning(command);
            match rows.iter_mut().find(|(_, other)| *other == meaning) {
                Some((keys, _)) => *keys += &format!(", {key}"),
                None => rows.push((key.to_string(), meaning)),
            }
        }
        for (keys, _) in &mut rows {
            for (long, short) in SHORT_FORMS {
                *keys = keys.replace(long, short);
            }
        }
        rows
    }

    /// Whether it is only another key with Ctrl still held down.
    fn is_twin(&self, (key, command): &(Key, Command)) -> bool {
        let letter = key.without_ctrl().filter(char::is_ascii_alphabetic).map(Key::of);
        Some(*key) != self.prefix && letter.and_then(|it| self.command(it)) == Some(command)
    }

    fn meaning(&self, command: &Command) -> String {
        match command {
            Command::Go(Target::Named(name)) => return format!("go to {name}"),
            Command::New(words) if !words.is_empty() => return format!("run {}", words.join(" ")),
            Command::Rename { label: Some(label), .. } => return format!("rename to {label}"),
            Command::Screenrc(line) if line.starts_with("select ") && line.len() == 8 => {
                "the window of that number"
            }
            Command::Screenrc(line) => return line.clone(),
            Command::SendPrefix => {
                let prefix = self.prefix.map(|prefix| prefix.to_string());
                return format!("send {} to the program", prefix.unwrap_or_default());
            }
            Command::Detach => "detach; all runs on",
            Command::New(_) => "a new window, with a shell",
            Command::Go(Target::Next) => "the next window",
            Command::Go(Target::Previous) => "the previous window",
            Command::Go(Target::Number(_)) => "the window of that number",
            Command::Go(Target::Last) => "the one before this",
            Command::Go(Target::Needy) => "the next that needs you",
            Command::Go(Target::NextSession) => "the next session",
            Command::Go(Target::PreviousSession) => "the previous session",
            Command::Remove => "remove this window",
            Command::Rename { session: false, .. } => "rename this window",
            Command::Rename { session: true, .. } => "rename this session",
            Command::Keep(true) => "keep across a reboot",
            Command::Keep(false) => "no longer keep",
            Command::Split(Axis::SideBySide) => "split side by side",
            Command::Split(Axis::Stacked) => "split above and below",
            Command::Focus(Some(_)) => "the region that way",
            Command::Focus(None) => "the next region",
            Command::Resize(..) => "move a border",
            Command::Zoom => "zoom in, or out again",
            Command::Close => "close this region",
            Command::Only => "close the other regions",
            Command::Paste => "paste what was copied",
            Command::Break => "send a break on a serial line",
            Command::Ask => "type a command",
            Command::Open(Page::Picker) => "pick from a list",
            Command::Open(Page::History) => "read, search and copy",
            Command::Open(Page::Keys) => "this page",
        }
        .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(prefix: &str, changes: &[(&str, &str)]) -> Keymap {
        let changes: Vec<_> = changes.iter().map(|&(key, to)| (key.into(), to.into())).collect();
        Keymap::new(Key::parse(prefix).ok(), false, &changes)
    }

    #[test]
    fn every_usual_binding_can_be_read() {
        for (command, keys) in USUAL {
            assert!(keys.split(' ').all(|key| Keymap::check(key, command).is_ok()), "{command}");
        }
    }

    #[test]
    fn keys_that_mean_the_same_are_one_in_the_protocol() {
        let map = map("C-b", &[]);
        let usual = |key| map.command(Key::of(key)).and_then(Command::key).unwrap_or('-');
        let keys: String = "d\x04n\x0e p\x10lc\x03k]w\"[\x1b?07x\x0b".chars().map(usual).collect();
        assert_eq!(keys, "ddnnnpplcck]ww[[?07--");
    }

    #[test]
    fn the_prefix_s_letter_sends_it_unless_that_has_always_been_a_command() {
        assert_eq!(map("C-z", &[]).command(Key::of('z')), Some(&Command::SendPrefix));
        assert_eq!(map("C-k", &[]).command(Key::of('k')), Some(&Command::Remove));
    }

    #[test]
    fn help_and_notices_follow_the_changes() {
        let map = map("F12", &[("v", "split right"), ("%", "none"), ("?", ""), ("h", "keys")]);
        let help = map.help();
        let keys_of = |meaning: &str| &help.iter().find(|row| row.1 == meaning).unwrap().0;
        assert_eq!(keys_of("split side by side"), "|, v");
        assert_eq!(keys_of("the next window"), "n, Space");
        assert_eq!(keys_of("the window of that number"), "0 to 9");
        assert_eq!(map.unbound(Some(Key::of('%'))), "F12 % is not bound; F12 h lists the keys");
    }
}
