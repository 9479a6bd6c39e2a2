//! The commands, and the keys that give them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Detach,
    Go(Target),
    NewShell,
    /// Removes the harness that is shown, after asking.
    Remove,
    Paste,
    Open(Page),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Next,
    Previous,
    /// The harness that was shown before this one.
    Last,
    /// A place in the list, from 0 to 9.
    Place(u8),
}

/// What takes the whole screen. The client draws these, so it gets the terminal back meanwhile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Page {
    Picker,
    History,
    Keys,
}

/// Each command but the digits, with its keys after the prefix. The first is its name in a `Close`.
const KEYS: [(Command, &[char]); 10] = [
    (Command::Detach, &['d', '\x04']),
    (Command::Go(Target::Next), &['n', '\x0e', ' ']),
    (Command::Go(Target::Previous), &['p', '\x10']),
    (Command::Go(Target::Last), &['l']),
    (Command::NewShell, &['c', '\x03']),
    (Command::Remove, &['k']),
    (Command::Paste, &[']']),
    (Command::Open(Page::Picker), &['w', '"']),
    (Command::Open(Page::History), &['[', '\x1b']),
    (Command::Open(Page::Keys), &['?']),
];

impl Command {
    /// What a key means after the prefix.
    pub fn of_key(key: char) -> Option<Self> {
        if let Some(digit) = key.to_digit(10) {
            return Some(Self::Go(Target::Place(digit as u8)));
        }
        KEYS.iter().find(|(_, keys)| keys.contains(&key)).map(|(command, _)| *command)
    }

    /// The key that stands for it in the protocol.
    pub fn key(self) -> Option<char> {
        if let Self::Go(Target::Place(place)) = self {
            return char::from_digit(place.into(), 10);
        }
        KEYS.iter().find(|(command, _)| *command == self).map(|(_, keys)| keys[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_mean_the_same_are_one_in_the_protocol() {
        let usual = |key| Command::of_key(key).and_then(Command::key).unwrap_or('-');
        let keys: String = "d\x04n\x0e p\x10lc\x03k]w\"[\x1b?07x\x0b".chars().map(usual).collect();
        assert_eq!(keys, "ddnnnpplcck]ww[[?07--");
    }
}
