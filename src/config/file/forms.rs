//! The keys of a harness that people write in several forms, after other tools: `command`, `env`,
//! `depends_on` and `ready`.

use toml::de::{DeTable, DeValue};

use super::record::{COMMAND, DEPENDS_ON, ENV, HarnessTable, Table};
use super::source::{Entry, Source};
use crate::config::bytes::Bytes;
use crate::config::definition::{self, Definition, GENERIC};
use crate::config::ready::{self, Ready, Sign};
use crate::config::time;
use crate::error::Result;

const READY_KEYS: [&str; 5] = ["port", "log", "command", "exit", "timeout"];

/// Adds them to what the other keys of the table have given.
pub fn read(source: &Source, table: &DeTable, definition: &mut Definition) -> Result<()> {
    if let Some(entry) = Entry::find(table, "command") {
        let is_agent = definition
            .harness
            .as_deref()
            .and_then(definition::kind_named)
            .is_some_and(|it| it != GENERIC);
        let others = [
            ("args", definition.args.is_some()),
            ("harness", is_agent),
            ("serial", definition.serial.is_some()),
        ];
        if let Some((other, _)) = others.iter().find(|(_, is_given)| *is_given) {
            let message = format!("command and {other} both say what to run");
            return Err(source.mistake(
                entry.at,
                &message,
                "put the whole line in command, or take command out",
            ));
        }
        definition.args = Some(command(source, entry)?);
    }
    let find = |key| Entry::find(table, key);
    let variables = find("env").map(|entry| env(source, entry)).transpose()?;
    definition.variables = variables.filter(|it| !it.is_empty());
    let names = find("depends_on").map(|entry| depends_on(source, entry)).transpose()?;
    definition.depends_on = names.filter(|it| !it.is_empty());
    definition.ready = find("ready").map(|entry| ready(source, entry)).transpose()?.map(Box::new);
    Ok(())
}

/// `None` unless it is a list of strings.
fn strings<'a>(entry: Entry<'a>) -> Option<Vec<&'a str>> {
    entry.value.get_ref().as_array()?.iter().map(|item| item.get_ref().as_str()).collect()
}

/// As `args`. docker's health checks start with a word that says which form follows.
fn command(source: &Source, entry: Entry) -> Result<Vec<Bytes>> {
    let line = entry.value.get_ref().as_str().map(|line| vec!["-c", line]);
    let mut words =
        line.or_else(|| strings(entry)).ok_or_else(|| source.wrong_type(entry, COMMAND))?;
    match words[..] {
        ["CMD-SHELL", _] => words[0] = "-c",
        ["CMD", ..] => _ = words.remove(0),
        _ => {}
    }
    let program = words.iter().find(|word| **word != "-c").and_then(|it| it.split(' ').next());
    // It comes with a line that is copied from a web page, and looks like a blank.
    if program.is_some_and(|program| program.contains('\u{a0}')) {
        return Err(source.mistake(
            entry.at,
            "the command has a no-break space",
            "type its blanks again",
        ));
    }
    match words[..] {
        ["-c", line] | [line, ..] if line.trim().is_empty() => {}
        [] => {}
        _ => return Ok(words.into_iter().map(Bytes::of).collect()),
    }
    Err(source.mistake(entry.at, "the command is empty", &format!("give {COMMAND}")))
}

fn depends_on(source: &Source, entry: Entry) -> Result<Vec<String>> {
    let one = entry.value.get_ref().as_str().map(|name| vec![name]);
    let names =
        one.or_else(|| strings(entry)).ok_or_else(|| source.wrong_type(entry, DEPENDS_ON))?;
    Ok(names.into_iter().map(String::from).collect())
}

/// A table, or a list of `NAME=value`.
fn env(source: &Source, entry: Entry) -> Result<Vec<(String, String)>> {
    let checked = |at, name: &str, value: &str| {
        definition::check_variable(name, value).map_err(|error| source.locate(at, error))?;
        Ok((name.to_owned(), value.to_owned()))
    };
    match entry.value.get_ref() {
        DeValue::Table(table) => {
            let is_inline = source.text[entry.value.span()].starts_with('{');
            let variable = |it: Entry| checked(it.at, it.key, env_value(source, it, is_inline)?);
            Entry::all(table).into_iter().map(variable).collect()
        }
        DeValue::Array(items) => {
            let variable = |item: &toml::Spanned<DeValue>| {
                let at = item.span().start;
                let next =
                    "give it a value; nothing is taken from the shell that runs `harness up`";
                let parts = item.get_ref().as_str().and_then(|it| it.split_once('='));
                let (name, value) = parts
                    .ok_or_else(|| source.mistake(at, "expected \"NAME=value\" in env", next))?;
                checked(at, name, value)
            };
            items.iter().map(variable).collect()
        }
        _ => Err(source.wrong_type(entry, ENV)),
    }
}

fn env_value<'a>(source: &'a Source, entry: Entry<'a>, is_inline: bool) -> Result<&'a str> {
    // All the lines under a heading belong to it, which is easily forgotten.
    if !is_inline && HarnessTable::KEYS.iter().any(|(key, _)| *key == entry.key) {
        let message =
            format!("'{}' is under the heading of env, and would be a variable", entry.key);
        return Err(source.mistake(entry.at, &message, "move it above that heading"));
    }
    match entry.value.get_ref() {
        DeValue::String(text) => Ok(text),
        // As it was typed, so that a version of 3.10 does not become 3.1.
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_) => {
            Ok(&source.text[entry.value.span()])
        }
        _ => Err(source.wrong_type(entry, "text in quotes; a name with a dot needs quotes too")),
    }
}

fn ready(source: &Source, heading: Entry) -> Result<Ready> {
    let table = heading.value.get_ref().as_table();
    let table = table.ok_or_else(|| source.wrong_type(heading, ready::FORMS))?;
    if let Some(entry) = ["http", "http_get", "url"].iter().find_map(|key| Entry::find(table, key))
    {
        let next = r#"give its port, or a command such as "curl -fs localhost:3000/health""#;
        return Err(source.mistake(entry.at, &format!("ready has no '{}'", entry.key), next));
    }
    source.refuse_unknown(table, &READY_KEYS)?;
    let mut signs = Entry::all(table).into_iter().filter(|entry| entry.key != "timeout");
    let next = format!("give {}", ready::FORMS);
    let none = || source.mistake(heading.at, "ready does not say what to wait for", &next);
    let first = signs.next().ok_or_else(none)?;
    if let Some(second) = signs.next() {
        let message = format!("ready has both '{}' and '{}'", first.key, second.key);
        return Err(source.mistake(second.at, &message, &next));
    }
    let mut ready = Ready { sign: sign(source, first)?, timeout: None };
    ready.check().map_err(|error| source.locate(first.at, error))?;
    if let Some(entry) = Entry::find(table, "timeout") {
        ready.timeout = Some(seconds(source, entry)?);
        ready.check().map_err(|error| source.locate(entry.at, error))?;
    }
    Ok(ready)
}

fn sign(source: &Source, entry: Entry) -> Result<Sign> {
    let bad = |wanted: &str| source.bad_value(entry, wanted);
    match entry.key {
        "port" => number_text(source, entry)
            .parse()
            .map(Sign::Port)
            .map_err(|_| bad("one number from 1 to 65535, for a port of this machine")),
        "exit" => number_text(source, entry)
            .parse()
            .map(Sign::Exit)
            .map_err(|_| bad("the status that means success, such as 0")),
        "command" => command(source, entry).map(Sign::Command),
        _ => {
            let regex = entry.value.get_ref().as_str();
            let regex =
                regex.ok_or_else(|| source.wrong_type(entry, "a regex, best in single quotes"))?;
            // Between double quotes, TOML has made a backspace of `\b`.
            if regex.contains(['\x08', '\n']) {
                return Err(bad("a regex for one line, in single quotes"));
            }
            Ok(Sign::Log(regex.into()))
        }
    }
}

/// A number, with or without quotes.
fn number_text(source: &Source, entry: Entry) -> String {
    match entry.value.get_ref() {
        DeValue::String(text) => text.trim().into(),
        _ => source.text[entry.value.span()].replace('_', ""),
    }
}

/// A number of them, or text such as `30s` or `1m30s`.
fn seconds(source: &Source, entry: Entry) -> Result<f64> {
    let typed = number_text(source, entry);
    let bad = || source.bad_value(entry, r#"seconds, or a time in quotes such as "30s" or "2m""#);
    time::seconds(&typed).ok_or_else(bad)
}
