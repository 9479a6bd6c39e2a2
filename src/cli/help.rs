//! `help` and `--version`, written from the table of verbs.

use std::fmt::Write;

use super::args::{self, Args};
use super::verb::{Flag, GLOBAL_FLAGS, Takes, Verb};
use super::{SECTIONS, output, verbs};
use crate::error::Result;
use crate::json::object;

pub const HELP: Verb = Verb::new("help", "Show the verbs, or one verb's flags", help)
    .operands("[VERB]", Takes::Between(0, 2));

fn help(args: &Args) -> Result<u8> {
    let topic = args.words().join(" ");
    let in_family = |verb: &Verb| verb.names().any(|name| name.starts_with(&format!("{topic} ")));
    let mut chosen: Vec<&Verb> = verbs().filter(|verb| in_family(verb)).collect();
    if chosen.is_empty() && !topic.is_empty() {
        chosen.push(args::find(&topic).ok_or_else(|| args::unknown_verb(&topic))?);
    }
    show(args, &chosen)
}

/// Describes some verbs, or with none gives the overview.
pub fn show(args: &Args, chosen: &[&Verb]) -> Result<u8> {
    if args.json() {
        let all: Vec<&Verb> = verbs().collect();
        let listed = if chosen.is_empty() { &all } else { chosen };
        let listed: Vec<_> = listed.iter().map(|verb| verb_json(verb)).collect();
        output::json(&object! { "verbs": listed, "flags": flags_json(GLOBAL_FLAGS) })?;
        return Ok(0);
    }
    let mut page = if chosen.is_empty() { overview() } else { String::new() };
    chosen.iter().for_each(|verb| page += &describe(verb));
    page += "Flags for every verb:\n";
    page += &flag_lines(GLOBAL_FLAGS);
    page += "\n`harness help VERB` shows a verb's flags; `man harness` has the rest.\n";
    output::print(&page)?;
    Ok(0)
}

pub fn version(args: &Args) -> Result<u8> {
    let version = env!("CARGO_PKG_VERSION");
    match args.json() {
        true => output::json(&object! { "version": version })?,
        false => output::print(format!("harness {version}\n"))?,
    }
    Ok(0)
}

fn overview() -> String {
    let mut page = String::from(
        "harness keeps terminal programs running while you are away.\n\n\
         Usage: harness VERB [FLAG...] [ARG...]\n\n  \
         harness run htop     start it and attach; Ctrl-b d leaves, Ctrl-b ? lists the keys\n  \
         harness attach htop  return to it\n\n",
    );
    for (heading, section) in SECTIONS {
        _ = writeln!(page, "{heading}:");
        section.iter().for_each(|verb| _ = writeln!(page, "  {:16}{}", verb.name, verb.summary));
        page.push('\n');
    }
    page
}

fn describe(verb: &Verb) -> String {
    let flags = if verb.flags.is_empty() { "" } else { " [FLAG...]" };
    let usage = format!("Usage: harness {}{flags} {}", verb.name, verb.operands);
    let mut page = format!("{}\n\n{}.\n", usage.trim_end(), verb.summary);
    if !verb.aliases.is_empty() {
        _ = writeln!(page, "Also called: {}.", verb.aliases.join(", "));
    }
    if !verb.details.is_empty() {
        _ = writeln!(page, "\n{}", verb.details);
    }
    if !verb.flags.is_empty() {
        _ = write!(page, "\nFlags:\n{}", flag_lines(verb.flags));
    }
    page + "\n"
}

fn flag_lines(flags: &[Flag]) -> String {
    let line = |flag: &Flag| {
        let short = flag.short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
        let typed = format!("{short}--{} {}", flag.long, flag.value.unwrap_or_default());
        format!("  {typed:19} {}\n", flag.help)
    };
    flags.iter().map(line).collect()
}

fn verb_json(verb: &Verb) -> serde_json::Value {
    object! {
        "name": verb.name,
        "aliases": verb.aliases,
        "operands": verb.operands,
        "summary": verb.summary,
        "flags": flags_json(verb.flags),
    }
}

fn flags_json(flags: &[Flag]) -> serde_json::Value {
    let one = |flag: &Flag| object! { "name": flag.long, "value": flag.value, "help": flag.help };
    flags.iter().map(one).collect()
}
