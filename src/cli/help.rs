//! `help` and `--version`, written from the table of verbs.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::cmdline::{Args, Flag, GLOBAL_FLAGS, Takes, Verb, Verbs, output};
use crate::error::Result;

pub const HELP: Verb = Verb::new("help", "Show the verbs, or one verb's flags", help)
    .operands("[VERB]", Takes::Between(0, 2))
    .details("`harness help all` lists every verb with what it does.");

/// In place of a verb, this asks for the long list.
pub const ALL: &str = "all";

const OPENING: &str = "harness keeps terminal programs running while you are away.\n\
    Usage: harness VERB [FLAG...] [ARG...]\n  \
    harness run htop     Start it; Ctrl-b d leaves, and Ctrl-b ? lists the keys\n  \
    harness attach htop  Return to it\n\n";

fn help(args: &Args) -> Result<u8> {
    let topic = args.words().join(" ");
    if topic == ALL {
        if args.json() {
            return show(args, &[]);
        }
        return output::print(long_list(args.verbs) + &closing()).map(|()| 0);
    }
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
    } else if chosen.is_empty() {
        output::print(overview(args.verbs))?;
    } else {
        let page: String = chosen.iter().map(|verb| describe(verb)).collect();
        output::print(page + &closing())?;
    }
    Ok(0)
}

/// One screen of 24x80: the first section with its summaries, and only the names of the others.
fn overview(verbs: Verbs) -> String {
    let mut page = String::from(OPENING);
    for (index, (heading, section)) in verbs.sections.iter().enumerate() {
        if index == 0 {
            page += &summary_lines(section, 10);
            page.push('\n');
        } else {
            _ = writeln!(page, "  {:10} {}", format!("{heading}:"), joined_names(section));
        }
    }
    page + "\n`harness help all` explains every verb, and `harness help VERB` its flags.\n\
            New here? `man harness-tutorial` walks through a first day.\n"
}

/// The verbs of a family share their first word: `daemon run|stop, install`.
fn joined_names(verbs: &[Verb]) -> String {
    let mut line = String::new();
    let mut last_family = None;
    for verb in verbs {
        let words = verb.name.split_once(' ');
        match words {
            Some((family, word)) if last_family == Some(family) => line += &format!("|{word}"),
            _ if line.is_empty() => line += verb.name,
            _ => line += &format!(", {}", verb.name),
        }
        last_family = words.map(|(family, _)| family);
    }
    line
}

fn long_list(verbs: Verbs) -> String {
    let width = verbs.all().map(|verb| verb.name.len()).max().unwrap_or_default() + 1;
    let mut page = String::from(OPENING);
    for (heading, section) in verbs.sections {
        _ = writeln!(page, "{heading}:\n{}", summary_lines(section, width));
    }
    page
}

fn summary_lines(verbs: &[Verb], width: usize) -> String {
    verbs.iter().map(|verb| format!("  {:width$} {}\n", verb.name, verb.summary)).collect()
}

fn closing() -> String {
    format!(
        "Flags for every verb:\n{}\n\
         `harness help VERB` shows a verb's flags; `man harness` has the rest.\n",
        flag_lines(GLOBAL_FLAGS)
    )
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
