//! How a verb is declared, and the command line that it is run with. Parsing, help and completions
//! all read these declarations.

use std::ffi::{OsStr, OsString};

use super::flag::{Flag, GLOBAL_FLAGS};
use crate::error::{Error, Result};
use crate::text;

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

    /// What help calls its first operand, such as `NAME`, and whether that may be repeated.
    pub fn first_operand(&self) -> (&'static str, bool) {
        let first = self.operands.split(' ').next().unwrap_or_default();
        (first.trim_matches(['[', ']', '.']), first.contains("..."))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }
}

/// The table of verbs, under the headings that help shows.
#[derive(Clone, Copy)]
pub struct Verbs {
    pub sections: &'static [(&'static str, &'static [Verb])],
}

impl Verbs {
    pub fn all(self) -> impl Iterator<Item = &'static Verb> {
        self.sections.iter().flat_map(|(_, verbs)| *verbs)
    }

    pub fn find(self, name: &str) -> Option<&'static Verb> {
        self.all().find(|verb| verb.names().any(|known| known == name))
    }

    /// The second words of the verbs that start with this one.
    pub fn family(self, first: &str) -> Vec<&'static str> {
        let second = |name: &'static str| name.strip_prefix(first)?.strip_prefix(' ');
        self.all().flat_map(Verb::names).filter_map(second).collect()
    }

    /// The error for a name that is not in the table.
    pub fn unknown(self, name: &str) -> Error {
        let names: Vec<&str> =
            self.all().flat_map(Verb::names).filter(|name| name.len() > 2).collect();
        let error = Error::usage(format!("unknown verb '{name}'"));
        if let Some(ours) = our_word_for(name) {
            return error.next(format!("try `harness {ours}`"));
        }
        error.next(match text::nearest(name, &names) {
            Some((near, ..=2)) if name.len() > 4 => format!("try `harness {near}`"),
            _ if name.contains(' ') => "see `harness help`".to_owned(),
            _ => format!(
                "see `harness help`, or start that program with `harness run {}`",
                text::shell_quote(name)
            ),
        })
    }
}

/// The verb for what tmux, docker or systemctl call by another name.
fn our_word_for(name: &str) -> Option<&'static str> {
    Some(match name {
        "kill" | "kill-session" | "kill-window" | "delete" | "del" | "remove" | "destroy" => "rm",
        "close" | "quit" | "terminate" => "rm",
        "new" | "new-session" | "new-window" | "create" | "spawn" | "launch" => "run",
        "a" | "at" | "attach-session" | "resume" | "connect" | "join" => "attach",
        "list-sessions" | "list-windows" | "sessions" | "status" => "list",
        "info" | "inspect" | "show" | "has-session" => "describe",
        "log" | "output" | "history" => "logs",
        "send-keys" | "stuff" | "type" => "send",
        "capture-pane" | "hardcopy" => "capture",
        "rename-session" | "rename-window" => "rename",
        "kill-server" | "shutdown" => "daemon stop",
        "version" => "--version",
        _ => return None,
    })
}

/// A command line, with the table that it is read against.
pub struct Args {
    pub verbs: Verbs,
    pub verb: Option<&'static Verb>,
    /// Long names with their values, as typed; a switch's value is empty.
    pub flags: Vec<(&'static str, OsString)>,
    pub operands: Vec<OsString>,
}

impl Args {
    pub fn new(verbs: Verbs) -> Self {
        Self { verbs, verb: None, flags: Vec::new(), operands: Vec::new() }
    }

    /// The flags that this command line may have: its verb's, and the global ones.
    pub fn known_flags(&self) -> impl Iterator<Item = &'static Flag> + use<> {
        self.verb.into_iter().flat_map(|verb| verb.flags).chain(GLOBAL_FLAGS)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.value(flag).is_some()
    }

    pub fn json(&self) -> bool {
        self.has("json")
    }

    /// The last value given.
    pub fn value(&self, flag: &str) -> Option<&OsStr> {
        self.values(flag).last()
    }

    pub fn values(&self, flag: &str) -> impl Iterator<Item = &OsStr> {
        self.flags.iter().filter(move |(name, _)| *name == flag).map(|(_, value)| &**value)
    }

    pub fn text(&self, flag: &str) -> Option<String> {
        self.value(flag).map(|value| value.to_string_lossy().into_owned())
    }

    /// A flag's value as `parse` reads it; `wanted` tells the user what it would have taken.
    pub fn parsed<T>(
        &self,
        flag: &str,
        wanted: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let bad = |typed: &str| {
            Error::usage(format!("bad value '{typed}' for --{flag}")).next(format!("give {wanted}"))
        };
        self.text(flag).map(|typed| parse(&typed).ok_or_else(|| bad(&typed))).transpose()
    }

    /// The operands as text.
    pub fn words(&self) -> Vec<String> {
        self.operands.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }

    /// A usage error that points at this verb's help.
    pub fn misuse(&self, message: impl Into<String>) -> Error {
        let topic = self.verb.map(|verb| format!(" {}", verb.name)).unwrap_or_default();
        Error::usage(message).next(format!("see `harness help{topic}`"))
    }
}
