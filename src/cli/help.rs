//! `help` and `--version`, written from the table of verbs.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::cmdline::{Args, Flag, GLOBAL_FLAGS, Takes, Verb, Verbs, output};
use crate::error::Result;

pub const HELP: Verb = Verb::new("help", "Show the verbs, or one verb's flags", help)
    .operands("[VERB]", Takes::Between(0, 2));

fn help(args: &Args) -> Result<u8> {
    let topic = args.words().join(" ");
    let in_family = |verb: &Verb| verb.names().any(|name| name.starts_with(&format!("{topic} ")));
    let mut chosen: Vec<&Verb> = args.verbs.all().filter(|verb| in_family(verb)).collect();
    if chosen.is_empty() && !topic.is_empty() {
        chosen.push(args.verbs.find(&topic).ok_or_else(|| args.verbs.unknown(&topic))?);
    }
    show(args, &chosen)
}

/// Describes some verbs, or with none gives the overview.
pub fn show(args: &Args, chosen: &[&Verb]) -> Result<u8> {
    if args.json() {
        let all: Vec<&Verb> = args.verbs.all().collect();
        let listed = if chosen.is_empty() { &all } else { chosen };
        let listed: Vec<_> = listed.iter().map(|verb| verb_json(verb)).collect();
        output::json(&json!({ "verbs": listed, "flags": flags_json(GLOBAL_FLAGS) }))?;
        return Ok(0);
    }
    let mut page = if chosen.is_empty() { overview(args.verbs) } else { String::new() };
    for verb in chosen {
        page += &describe(verb);
    }
    page += "Flags for every verb:\n";
    page += &flag_lines(GLOBAL_FLAGS);
    page += "\n`harness help VERB` shows a verb's flags; `man harness` has the rest.\n";
    output::print(&page)?;
    Ok(0)
}

fn overview(verbs: Verbs) -> String {
    let mut page = String::from(
        "harness keeps terminal programs running while you are away.\n\n\
         Usage: harness VERB [FLAG...] [ARG...]\n\n  \
         harness run htop     start it and attach; Ctrl-b d leaves, Ctrl-b ? lists the keys\n  \
         harness attach htop  return to it\n\n",
    );
    for (heading, section) in verbs.sections {
        _ = writeln!(page, "{heading}:");
        for verb in *section {
            _ = writeln!(page, "  {:16}{}", verb.name, verb.summary);
        }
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

fn verb_json(verb: &Verb) -> Value {
    json!({
        "name": verb.name,
        "aliases": verb.aliases,
        "operands": verb.operands,
        "summary": verb.summary,
        "flags": flags_json(verb.flags),
    })
}

fn flags_json(flags: &[Flag]) -> Value {
    let one = |flag: &Flag| json!({ "name": flag.long, "value": flag.value, "help": flag.help });
    flags.iter().map(one).collect()
}
