//! A command line, parsed against the table of verbs.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use lexopt::{Arg, Parser};

use super::verb::{Flag, GLOBAL_FLAGS, Takes, Verb};
use super::verbs;
use crate::error::{Error, Result};
use crate::text;

#[derive(Default)]
pub struct Args {
    pub verb: Option<&'static Verb>,
    /// Long names with their values, as typed; a switch's value is empty.
    pub flags: Vec<(&'static str, OsString)>,
    pub operands: Vec<OsString>,
}

impl Args {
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

    /// Fills `self` in, so that `--json` is known even when a later word is wrong.
    pub fn parse(&mut self, words: Vec<OsString>) -> Result<()> {
        let mut parser = Parser::from_args(words);
        let mut name = String::new();
        loop {
            if self.verb.is_some_and(|verb| verb.takes == Takes::Anything) {
                self.take_foreign_words(&mut parser);
            }
            let flag = match parser.next().map_err(|error| self.misuse(error.to_string()))? {
                None => break,
                Some(Arg::Long(long)) => self.flag(&format!("--{long}"))?,
                Some(Arg::Short(short)) => self.flag(&format!("-{short}"))?,
                Some(Arg::Value(word)) => {
                    if !self.extend_name(&mut name, &word)? {
                        self.take_operand(word, &mut parser);
                    }
                    continue;
                }
            };
            let missing = |what| self.misuse(format!("--{} needs a value: {what}", flag.long));
            let value = match flag.value {
                Some(what) => parser.value().map_err(|_| missing(what))?,
                None => OsString::new(),
            };
            self.flags.push((flag.long, value));
        }
        if self.has("help") || self.has("version") {
            return Ok(());
        }
        match self.verb {
            Some(verb) => self.check_count(verb),
            None if name.is_empty() => Ok(()),
            None => Err(Error::usage(format!("`{name}` needs a second word"))
                .next(format!("use one of: {}", family(&name).join(", ")))),
        }
    }

    /// Takes `word` as part of the verb's name, if it is.
    fn extend_name(&mut self, name: &mut String, word: &OsStr) -> Result<bool> {
        if self.verb.is_some() && family(name).is_empty() {
            return Ok(false);
        }
        *name = format!("{name} {}", word.to_string_lossy()).trim_start().to_owned();
        self.verb = find(name);
        if self.verb.is_none() && family(name).is_empty() {
            return Err(unknown_verb(name));
        }
        Ok(true)
    }

    fn take_operand(&mut self, word: OsString, parser: &mut Parser) {
        let starts_command = Takes::CommandAfter(self.operands.len());
        self.operands.push(word);
        if self.verb.is_some_and(|verb| verb.takes == starts_command) {
            self.operands.extend(parser.try_raw_args().into_iter().flatten());
        }
    }

    /// Takes the words up to our next flag as operands, exactly as typed.
    fn take_foreign_words(&mut self, parser: &mut Parser) {
        let Some(mut raw) = parser.try_raw_args() else { return };
        while let Some(word) = raw.next_if(|word| !self.is_our_flag(word)) {
            if word == "--" {
                self.operands.extend(&mut raw);
            } else {
                self.operands.push(word);
            }
        }
    }

    fn is_our_flag(&self, word: &OsStr) -> bool {
        let name = word.as_bytes().split(|&byte| byte == b'=').next().unwrap_or_default();
        self.flag(&String::from_utf8_lossy(name)).is_ok()
    }

    fn flag(&self, typed: &str) -> Result<&'static Flag> {
        let known = || self.verb.into_iter().flat_map(|verb| verb.flags).chain(GLOBAL_FLAGS);
        let is_typed = |flag: &&Flag| match typed.strip_prefix("--") {
            Some(long) => long == flag.long,
            None => flag.short.is_some_and(|short| typed == format!("-{short}")),
        };
        known().find(is_typed).ok_or_else(|| {
            let error = self.misuse(format!("unknown flag {typed}"));
            let names: Vec<&str> = known().map(|flag| flag.long).collect();
            match text::nearest(typed.trim_start_matches('-'), &names) {
                Some((near, ..=2)) if typed.len() > 3 => error.next(format!("try --{near}")),
                _ => error,
            }
        })
    }

    fn check_count(&self, verb: &Verb) -> Result<()> {
        let (least, most) = match verb.takes {
            Takes::Between(least, most) => (least, most),
            Takes::CommandAfter(least) => (least, usize::MAX),
            Takes::Anything => return Ok(()),
        };
        match self.operands.get(most) {
            Some(extra) => Err(self.misuse(format!("unexpected argument '{}'", extra.display()))),
            None if self.operands.len() < least => {
                Err(self.misuse(format!("`{}` needs {}", verb.name, verb.operands)))
            }
            None => Ok(()),
        }
    }
}

pub fn find(name: &str) -> Option<&'static Verb> {
    verbs().find(|verb| verb.names().any(|known| known == name))
}

/// The second words of the verbs that start with this one.
pub fn family(first: &str) -> Vec<&'static str> {
    let second = |name: &'static str| name.strip_prefix(first)?.strip_prefix(' ');
    verbs().flat_map(Verb::names).filter_map(second).collect()
}

pub fn unknown_verb(name: &str) -> Error {
    let names: Vec<&str> = verbs().flat_map(Verb::names).filter(|name| name.len() > 2).collect();
    Error::usage(format!("unknown verb '{name}'")).next(match text::nearest(name, &names) {
        Some((near, ..=2)) if name.len() > 4 => format!("try `harness {near}`"),
        _ if name.contains(' ') => "see `harness help`".to_owned(),
        _ => format!(
            "see `harness help`, or start that program with `harness run {}`",
            text::shell_quote(name)
        ),
    })
}
