//! Parses a command line against the table of verbs.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use lexopt::{Arg, Parser};

use super::flag::Flag;
use super::verb::{Args, Takes, Verb};
use crate::error::{Error, Result};
use crate::text;

/// Fills `args` in, so that `--json` is known even when a later word is wrong.
pub fn parse(args: &mut Args, words: Vec<OsString>) -> Result<()> {
    let mut parser = Parser::from_args(words);
    let mut name = String::new();
    loop {
        if args.verb.is_some_and(|verb| verb.takes == Takes::Anything) {
            take_foreign_words(args, &mut parser);
        }
        let flag = match parser.next().map_err(|error| args.misuse(error.to_string()))? {
            None => break,
            Some(Arg::Long(long)) => find_flag(args, &format!("--{long}"))?,
            Some(Arg::Short(short)) => find_flag(args, &format!("-{short}"))?,
            Some(Arg::Value(word)) => {
                if !extend_name(args, &mut name, &word)? {
                    take_operand(args, word, &mut parser);
                }
                continue;
            }
        };
        let missing = |what| args.misuse(format!("--{} needs a value: {what}", flag.long));
        let value = match flag.value {
            Some(what) => parser.value().map_err(|_| missing(what))?,
            None => OsString::new(),
        };
        args.flags.push((flag.long, value));
    }
    if args.has("help") || args.has("version") {
        return Ok(());
    }
    match args.verb {
        Some(verb) => check_count(args, verb),
        None if name.is_empty() => Ok(()),
        None => Err(Error::usage(format!("`{name}` needs a second word"))
            .next(format!("use one of: {}", args.verbs.family(&name).join(", ")))),
    }
}

/// Takes `word` as part of the verb's name, if it is.
fn extend_name(args: &mut Args, name: &mut String, word: &OsStr) -> Result<bool> {
    if args.verb.is_some() && args.verbs.family(name).is_empty() {
        return Ok(false);
    }
    *name = format!("{name} {}", word.to_string_lossy()).trim_start().to_owned();
    args.verb = args.verbs.find(name);
    if args.verb.is_none() && args.verbs.family(name).is_empty() {
        return Err(args.verbs.unknown(name));
    }
    Ok(true)
}

fn take_operand(args: &mut Args, word: OsString, parser: &mut Parser) {
    let starts_command = Takes::CommandAfter(args.operands.len());
    args.operands.push(word);
    if args.verb.is_some_and(|verb| verb.takes == starts_command) {
        args.operands.extend(parser.try_raw_args().into_iter().flatten());
    }
}

/// Takes the words up to our next flag as operands, exactly as typed.
fn take_foreign_words(args: &mut Args, parser: &mut Parser) {
    let Some(mut raw) = parser.try_raw_args() else { return };
    while let Some(word) = raw.next_if(|word| !is_our_flag(args, word)) {
        if word == "--" {
            args.operands.extend(&mut raw);
        } else {
            args.operands.push(word);
        }
    }
}

fn is_our_flag(args: &Args, word: &OsStr) -> bool {
    let name = word.as_bytes().split(|&byte| byte == b'=').next().unwrap_or_default();
    find_flag(args, &String::from_utf8_lossy(name)).is_ok()
}

fn find_flag(args: &Args, typed: &str) -> Result<&'static Flag> {
    args.known_flags().find(|flag| flag.is_typed_as(typed)).ok_or_else(|| {
        let error = args.misuse(format!("unknown flag {typed}"));
        let names: Vec<&str> = args.known_flags().map(|flag| flag.long).collect();
        match text::nearest(typed.trim_start_matches('-'), &names) {
            Some((near, ..=2)) if typed.len() > 3 => error.next(format!("try --{near}")),
            _ => error,
        }
    })
}

fn check_count(args: &Args, verb: &Verb) -> Result<()> {
    let (least, most) = match verb.takes {
        Takes::Between(least, most) => (least, most),
        Takes::CommandAfter(least) => (least, usize::MAX),
        Takes::Anything => return Ok(()),
    };
    match args.operands.get(most) {
        Some(extra) => Err(args.misuse(format!("unexpected argument '{}'", extra.display()))),
        None if args.operands.len() < least => {
            Err(args.misuse(format!("`{}` needs {}", verb.name, verb.operands)))
        }
        None => Ok(()),
    }
}
