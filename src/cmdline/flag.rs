//! How a flag is declared, and the flags that every verb takes.

pub struct Flag {
    pub long: &'static str,
    pub short: Option<char>,
    /// What help calls its value; `None` for a switch.
    pub value: Option<&'static str>,
    pub help: &'static str,
}

impl Flag {
    pub const fn switch(long: &'static str, help: &'static str) -> Self {
        Self { long, short: None, value: None, help }
    }

    pub const fn valued(long: &'static str, value: &'static str, help: &'static str) -> Self {
        Self { long, short: None, value: Some(value), help }
    }

    pub const fn short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    /// Whether `typed`, with its dashes, is this flag.
    pub fn is_typed_as(&self, typed: &str) -> bool {
        match typed.strip_prefix("--") {
            Some(long) => long == self.long,
            None => self.short.is_some_and(|short| typed == format!("-{short}")),
        }
    }
}

/// These go before the verb or among its own flags.
pub const GLOBAL_FLAGS: &[Flag] = &[
    Flag::switch("json", "Print one JSON value on stdout"),
    Flag::valued("socket", "PATH", "Use the server on this socket"),
    Flag::valued("config", "PATH", "Read this global config file"),
    Flag::switch("no-autostart", "Fail rather than start a server"),
    Flag::valued("prefix", "KEY", "The key before every command key: C-a, F12, none"),
    Flag::valued("host", "HOST", "Run the verb there, through ssh"),
    Flag::switch("help", "Show help").short('h'),
    Flag::switch("version", "Show the version").short('V'),
];
