//! The `[[activity]]` tables.

use toml::de::DeTable;

use super::source::{Entry, Source};
use crate::config::alerts::Rule;
use crate::error::{Error, Result};
use crate::escape::status::{Kind, State};
use crate::limits::ACTIVITY_RULES;
use crate::pattern::{self, Pattern};

/// In the order of the file.
pub fn read(source: &Source, document: &DeTable) -> Result<Vec<Rule>> {
    let Some(section) = Entry::find(document, "activity") else { return Ok(Vec::new()) };
    let not_a_list = || source.wrong_type(section, "each rule under a heading [[activity]]");
    let tables = section.value.get_ref().as_array().ok_or_else(not_a_list)?;
    if let Some(table) = tables.get(ACTIVITY_RULES) {
        let message = format!("there are more than {ACTIVITY_RULES} rules");
        return Err(source.mistake(table.span().start, &message, "join some regexes with |"));
    }
    tables
        .iter()
        .map(|value| rule(source, Entry { at: value.span().start, value, ..section }))
        .collect()
}

fn rule(source: &Source, heading: Entry) -> Result<Rule> {
    let rule: Rule = source.deserialize(heading)?;
    match flaw(&rule) {
        Some((key, error)) => {
            let entry = Entry::find(source.table(heading)?, key).unwrap_or(heading);
            Err(source.locate(entry.at, error.exit(1)))
        }
        None => Ok(rule),
    }
}

/// The first mistake, and the key that has it.
fn flaw(rule: &Rule) -> Option<(&'static str, Error)> {
    let bad = |key, message: &str, next: &str| Some((key, Error::usage(message).next(next)));
    let state = State::parse(&rule.state);
    if state.is_none() {
        let next = format!("give one of {}", State::ALL.map(State::name).join(", "));
        let message = if rule.state.is_empty() { "a rule needs a" } else { "bad value for" };
        return bad("state", &format!("{message} 'state'"), &next);
    }
    match rule.kind.as_deref().map(Kind::parse) {
        Some(None) => {
            return bad("kind", "bad value for 'kind'", "give permission, question or auth");
        }
        Some(_) if state != Some(State::Blocked) => {
            return bad("kind", "only a blocked state has a 'kind'", "take that line out");
        }
        _ => {}
    }
    if rule.title.is_none() && rule.screen.is_none() && rule.prompt.is_none() {
        return bad("", "this rule looks at nothing", "give it a title, a screen or a prompt");
    }
    if rule.unless_below.is_some() && rule.screen.is_none() {
        return bad(
            "unless_below",
            "'unless_below' goes with 'screen'",
            "add that, or take it out",
        );
    }
    let regexes = [
        ("title", &rule.title),
        ("screen", &rule.screen),
        ("unless_below", &rule.unless_below),
        ("prompt", &rule.prompt),
    ];
    regexes.into_iter().find_map(|(key, regex)| match pattern::check(regex.as_ref()?) {
        Err(error) => Some((key, error)),
        Ok(()) if Pattern::if_small(regex.as_ref()?).is_some() => None,
        Ok(()) => bad(key, "this regex is too large for a rule", "repeat less in it"),
    })
}
