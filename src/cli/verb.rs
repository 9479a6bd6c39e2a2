//! How a verb is declared. Parsing, help and completions all read these declarations.

use super::args::Args;
use crate::error::Result;

pub struct Verb {
    /// One word, or a family and a word: `daemon stop`.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// The operands as help shows them: `NAME [TEXT|-]`.
    pub operands: &'static str,
    pub summary: &'static str,
    /// More for `help VERB`, already broken into lines.
    pub details: &'static str,
    pub flags: &'static [Flag],
    pub takes: Takes,
    /// Returns the exit code.
    pub run: fn(&Args) -> Result<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// Between this many operands and that many, with flags anywhere.
    Between(usize, usize),
    /// This many operands, and then a command: all from its first word on is left as typed.
    CommandAfter(usize),
    /// Anything: a flag that is not ours is an operand too.
    Anything,
}

pub const MANY: usize = usize::MAX;

impl Verb {
    /// A verb with no aliases, flags or operands; the methods below add them.
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        run: fn(&Args) -> Result<u8>,
    ) -> Self {
        let takes = Takes::Between(0, 0);
        Self { name, aliases: &[], operands: "", summary, details: "", flags: &[], takes, run }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn operands(self, operands: &'static str, takes: Takes) -> Self {
        Self { operands, takes, ..self }
    }

    pub const fn flags(self, flags: &'static [Flag]) -> Self {
        Self { flags, ..self }
    }

    pub const fn details(self, details: &'static str) -> Self {
        Self { details, ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }
}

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
}

/// These go before the verb or among its own flags.
pub const GLOBAL_FLAGS: &[Flag] = &[
    Flag::switch("json", "Print one JSON value on stdout"),
    Flag::valued("socket", "PATH", "Use the server on this socket"),
    Flag::valued("config", "PATH", "Read this global config file"),
    Flag::switch("no-autostart", "Fail rather than start a server"),
    Flag::valued("prefix", "KEY", "The key before every command key: C-b, C-a, none"),
    Flag::valued("host", "HOST", "Run the verb there, through ssh"),
    Flag::switch("help", "Show help").short('h'),
    Flag::switch("version", "Show the version").short('V'),
];
