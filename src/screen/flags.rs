//! screen's flags. No getopt reads them: `-ls` is one flag, and in `-dmSL N` the value of `S` is
//! the next word while `L` is still a flag.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::config::settings::{Prefix, parse_scrollback, scrollback_forms};
use crate::error::{Error, Result};
use crate::screenrc::{keys, not_offered};
use crate::sys::account;

const SEE_HELP: &str = "see `harness help screen` for screen's flags, or `harness help` for ours";

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Resume {
    #[default]
    No,
    /// `-r`
    Existing,
    /// `-R`
    OrStart,
    /// `-RR`
    NewestOrStart,
}

#[derive(Default)]
pub struct Flags {
    pub name: Option<String>,
    /// `-d` or `-D`
    pub detach: bool,
    /// `-D`, which with `-m` waits for the program.
    pub foreground: bool,
    /// `-m`
    pub fresh: bool,
    pub resume: Resume,
    /// `-x`
    pub share: bool,
    pub list: bool,
    /// `-X` or `-Q`: the operands are a command of screen's, not a program.
    pub command: bool,
    /// `-Q`
    pub query: bool,
    pub quiet: bool,
    pub version: bool,
    pub log: bool,
    pub log_file: Option<String>,
    /// `-c`
    pub rc_file: Option<PathBuf>,
    pub window: Option<String>,
    pub title: Option<String>,
    pub shell: Option<OsString>,
    pub term: Option<String>,
    pub prefix: Option<Prefix>,
    /// The names of both keys of `-e`.
    pub escape: Option<(String, String)>,
    pub scrollback: Option<usize>,
    pub operands: Vec<OsString>,
}

fn is_flag(word: &OsString) -> bool {
    matches!(word.as_encoded_bytes(), [b'-', _, ..])
}

fn text(word: &OsString) -> String {
    word.to_string_lossy().into_owned()
}

fn take_value<'a>(words: &mut &'a [OsString], flag: &str) -> Result<&'a OsString> {
    let value = words.split_off_first().filter(|value| !value.is_empty());
    value.ok_or_else(|| Error::usage(format!("{flag} needs a value")).next(SEE_HELP))
}

impl Flags {
    pub fn parse(mut words: &[OsString]) -> Result<Self> {
        let mut flags = Self::default();
        while words.first().is_some_and(is_flag) {
            let word = text(&words[0]);
            words = &words[1..];
            match word.as_str() {
                "--" => break,
                "-Logfile" => flags.log_file = Some(text(take_value(&mut words, &word)?)),
                "-version" => flags.version = true,
                _ if word.starts_with("--") => return Err(unknown(&word)),
                _ => flags.take_letters(&word[1..], &mut words)?,
            }
        }
        // As in `-d name` and `-x -p 1 name`.
        let detaches = flags.detach && !flags.fresh && !flags.command;
        if words.len() == 1 && (detaches || !flags.list && !flags.takes_operands()) {
            flags.take_name(&mut words);
        }
        // There is no blank window, and the list of windows is a key away.
        flags.window.take_if(|window| window == "-" || window == "=");
        // `USER/NAME` is a session of that user's.
        let own = account::user().map(|user| format!("{}/", user.display()));
        if let (Some(name), Some(own)) = (&mut flags.name, own)
            && let Some(rest) = name.strip_prefix(&own)
        {
            flags.name = Some(rest.to_owned()).filter(|rest| !rest.is_empty());
        }
        if let Some(extra) = words.first().filter(|_| !flags.list && !flags.takes_operands()) {
            let message = format!("unexpected argument '{}'", extra.display());
            return Err(Error::usage(message).next("only -S, -dm and -R start a program"));
        }
        flags.operands = words.to_vec();
        Ok(flags)
    }

    fn takes_operands(&self) -> bool {
        let starts = match self.resume {
            Resume::No => !self.share && (self.fresh || !self.detach),
            resume => resume >= Resume::OrStart,
        };
        self.command || starts
    }

    fn take_letters(&mut self, mut rest: &str, words: &mut &[OsString]) -> Result<()> {
        while let Some(letter) = rest.chars().next() {
            if ["ls", "list", "wipe"].iter().any(|flag| rest.starts_with(flag)) {
                self.list = true;
                self.take_name(words);
                break;
            }
            let flag = format!("-{letter}");
            rest = &rest[letter.len_utf8()..];
            match letter {
                'd' => self.detach = true,
                'D' => {
                    self.detach = true;
                    self.foreground = true;
                }
                'm' => self.fresh = true,
                'r' | 'R' | 'x' => {
                    match (letter, self.resume) {
                        ('x', _) => self.share = true,
                        ('r', Resume::No) => self.resume = Resume::Existing,
                        ('r', _) => {}
                        (_, Resume::No | Resume::Existing) => self.resume = Resume::OrStart,
                        _ => self.resume = Resume::NewestOrStart,
                    }
                    if !rest.contains('S') {
                        self.take_name(words);
                    }
                }
                'X' | 'Q' => {
                    self.command = true;
                    self.query |= letter == 'Q';
                }
                'q' => self.quiet = true,
                'v' => self.version = true,
                'L' => self.log = true,
                'S' => self.name = Some(text(take_value(words, &flag)?)),
                't' => self.title = Some(text(take_value(words, &flag)?)),
                'T' => self.term = Some(text(take_value(words, &flag)?)),
                's' => self.shell = Some(take_value(words, &flag)?.clone()),
                'h' => self.set(letter, text(take_value(words, &flag)?))?,
                'p' | 'e' | 'c' if rest.is_empty() => {
                    self.set(letter, text(take_value(words, &flag)?))?
                }
                'p' | 'e' | 'c' => return self.set(letter, rest.into()),
                // Flow control and utmp, which we leave alone, with their one-letter settings.
                'f' | 'l' => rest = rest.strip_prefix(['n', 'y', 'a', '0', '1']).unwrap_or(rest),
                // They tune screen's own terminal handling, or ask for what we always do.
                'a' | 'A' | 'i' | 'O' | 'U' => {}
                '4' | '6' => return Err(not_offered(&flag, "there is no telnet window; run ssh")),
                _ => return Err(unknown(&flag)),
            }
        }
        Ok(())
    }

    fn take_name(&mut self, words: &mut &[OsString]) {
        if self.name.is_none() && words.first().is_some_and(|word| !is_flag(word)) {
            self.name = words.split_off_first().map(text);
        }
    }

    fn set(&mut self, letter: char, value: String) -> Result<()> {
        let bad = |wanted: &str| {
            Error::usage(format!("bad value '{value}' for -{letter}"))
                .next(format!("give {wanted}"))
        };
        match letter {
            'h' => {
                let lines = parse_scrollback(&value);
                self.scrollback = Some(lines.ok_or_else(|| bad(&scrollback_forms()))?);
            }
            'e' => {
                let length = if value.starts_with('^') { 2 } else { 1 };
                let prefix = Prefix::parse(&value.chars().take(length).collect::<String>());
                self.prefix = Some(prefix.ok_or_else(|| bad("a key and its letter: ^Bb"))?);
                self.escape = keys::escape(value.as_bytes()).filter(|_| value.len() > length);
            }
            'c' => self.rc_file = Some(value.into()),
            _ => self.window = Some(value),
        }
        Ok(())
    }
}

fn unknown(flag: &str) -> Error {
    Error::usage(format!("unknown flag {flag}")).next(SEE_HELP)
}
