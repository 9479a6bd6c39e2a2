//! The `[keys]` table, whose keys are the user's to choose.

use toml::de::{DeTable, DeValue};

use super::source::{Entry, Source};
use crate::config::settings::Binding;
use crate::error::Result;

/// The next step after a mistake of syntax. Most keys need quotes in TOML.
pub const SYNTAX: &str =
    r#"give each key once, with it and its command in quotes: "%" = "split right""#;
const UNBOUND: &str = "none";

/// In the order of the file.
pub fn read(source: &Source, document: &DeTable) -> Result<Vec<Binding>> {
    let Some(section) = Entry::find(document, "keys") else { return Ok(Vec::new()) };
    let not_a_table = || source.wrong_type(section, "a table, under the heading [keys]");
    let table = section.value.get_ref().as_table().ok_or_else(not_a_table)?;
    Entry::all(table).into_iter().map(|entry| binding(source, entry)).collect()
}

fn binding(source: &Source, entry: Entry) -> Result<Binding> {
    let command = match entry.value.get_ref() {
        DeValue::Boolean(false) => UNBOUND,
        DeValue::String(text) if text.trim().is_empty() => UNBOUND,
        DeValue::String(text) => text,
        _ => return Err(source.wrong_type(entry, r#"a command in quotes, or "none""#)),
    };
    Ok(Binding { key: entry.key.into(), command: command.into(), place: source.place(entry.at) })
}
