//! The tables of `harness.toml`, as users write them.

use serde::de::{DeserializeOwned, Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use crate::config::alerts::Rule;
use crate::config::serial::{self, BAUD_FORMS};
use crate::config::settings::{self, PREFIX_FORMS, Prefix, STATUS_FORMS};
use crate::config::status_line::StatusLine;
use crate::config::{hosts, ready};

/// Starts the error for a value that has the right type and is still no good. The rest of the error
/// says what to give.
pub const BAD_VALUE: &str = "bad value: ";

const TEXT: &str = "text in quotes";
const SWITCH: &str = "true or false, without quotes";
const REGEX: &str = "a regex, best in single quotes";
const NUMBER: &str = "a number, without quotes or a unit";
pub const COMMAND: &str = r#"a shell line in quotes, or a list of quoted words: ["npm", "start"]"#;
pub const ENV: &str = r#"a table such as { PORT = "3000" }; a file of variables is an env_file"#;
pub const DEPENDS_ON: &str =
    r#"a list of quoted names, such as ["db"]; what to wait for is that harness's ready"#;

pub trait Table: DeserializeOwned {
    /// Each field, in the order that help lists them, and what to give if its type is wrong.
    const KEYS: &[(&str, &str)];
}

/// `[harness.NAME]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HarnessTable {
    /// This and the others that are ignored here have several forms, which `forms.rs` reads.
    #[serde(rename = "command")]
    _command: Option<IgnoredAny>,
    pub harness: Option<String>,
    pub args: Option<Vec<String>>,
    pub workdir: Option<String>,
    #[serde(rename = "env")]
    _env: Option<IgnoredAny>,
    pub env_file: Option<String>,
    #[serde(rename = "depends_on")]
    _depends_on: Option<IgnoredAny>,
    #[serde(rename = "ready")]
    _ready: Option<IgnoredAny>,
    pub description: Option<String>,
    pub enabled: Option<bool>,
    pub restart: Option<String>,
    pub restart_delay: Option<f64>,
    pub stop_signal: Option<String>,
    pub stop_timeout: Option<f64>,
    pub serial: Option<String>,
    #[serde(default, deserialize_with = "baud")]
    pub baud: Option<u32>,
    pub stty: Option<String>,
}

impl Table for HarnessTable {
    const KEYS: &[(&str, &str)] = &[
        ("command", COMMAND),
        ("harness", TEXT),
        ("args", r#"a list of quoted words: ["npm", "start"], or ["-c", "a shell line"]"#),
        ("workdir", TEXT),
        ("env", ENV),
        ("env_file", TEXT),
        ("depends_on", DEPENDS_ON),
        ("ready", ready::FORMS),
        ("description", TEXT),
        ("enabled", SWITCH),
        ("restart", TEXT),
        ("restart_delay", NUMBER),
        ("stop_signal", TEXT),
        ("stop_timeout", NUMBER),
        ("serial", TEXT),
        ("baud", NUMBER),
        ("stty", r#"options in one pair of quotes: "7E1,crtscts""#),
    ];
}

/// `[project]`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectTable {
    pub name: Option<Spanned<String>>,
}

impl Table for ProjectTable {
    const KEYS: &[(&str, &str)] = &[("name", TEXT)];
}

/// `[settings]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingsTable {
    #[serde(deserialize_with = "prefix")]
    pub prefix: Option<Prefix>,
    #[serde(deserialize_with = "scrollback")]
    pub scrollback: Option<usize>,
    #[serde(deserialize_with = "status")]
    pub status: Option<StatusLine>,
    pub alerts: Option<bool>,
    pub notify: Vec<String>,
    #[serde(deserialize_with = "hosts")]
    pub hosts: Vec<String>,
}

impl Table for SettingsTable {
    const KEYS: &[(&str, &str)] = &[
        ("prefix", TEXT),
        ("scrollback", NUMBER),
        ("status", r#""auto", "on" or "off", in quotes"#),
        ("alerts", SWITCH),
        ("notify", r#"a list of quoted words: ["my-script"], or ["sh", "-c", "a shell line"]"#),
        ("hosts", r#"a list of quoted names, as ssh takes them: ["box", "me@pi"]"#),
    ];
}

impl Table for Rule {
    const KEYS: &[(&str, &str)] = &[
        ("state", TEXT),
        ("kind", TEXT),
        ("message", TEXT),
        ("program", TEXT),
        ("title", REGEX),
        ("screen", REGEX),
        ("unless_below", REGEX),
        ("prompt", REGEX),
    ];
}

fn prefix<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Prefix>, D::Error> {
    let prefix = Prefix::parse(&String::deserialize(value)?);
    prefix.map(Some).ok_or_else(|| D::Error::custom(format!("{BAD_VALUE}{PREFIX_FORMS}")))
}

fn status<'de, D: Deserializer<'de>>(value: D) -> Result<Option<StatusLine>, D::Error> {
    let status = settings::parse_status(&String::deserialize(value)?);
    status.map(Some).ok_or_else(|| D::Error::custom(format!("{BAD_VALUE}{STATUS_FORMS}")))
}

fn hosts<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<String>, D::Error> {
    let hosts = hosts::checked(Vec::deserialize(value)?);
    hosts.map_err(|wanted| D::Error::custom(format!("{BAD_VALUE}{wanted}")))
}

/// Read as a float, so that `1.5e6` will do.
fn baud<'de, D: Deserializer<'de>>(value: D) -> Result<Option<u32>, D::Error> {
    let baud = serial::parse_baud(&f64::deserialize(value)?.to_string());
    baud.map(Some).ok_or_else(|| D::Error::custom(format!("{BAD_VALUE}{BAUD_FORMS}")))
}

/// Read as a float, so that `1e5` will do.
fn scrollback<'de, D: Deserializer<'de>>(value: D) -> Result<Option<usize>, D::Error> {
    let whole = f64::deserialize(value)? as i64;
    let bad = || D::Error::custom(format!("{BAD_VALUE}{}", settings::scrollback_forms()));
    settings::parse_scrollback(&whole.to_string()).map(Some).ok_or_else(bad)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// serde's complaint about an unknown key lists the fields, each in backticks.
    fn assert_keys_are_the_fields<T: Table>() {
        let error = toml::from_str::<T>("unknown = 1").err().unwrap();
        let fields: Vec<&str> = error.message().split('`').skip(3).step_by(2).collect();
        assert_eq!(fields, Vec::from_iter(T::KEYS.iter().map(|(key, _)| *key)));
    }

    #[test]
    fn help_lists_every_field() {
        assert_keys_are_the_fields::<HarnessTable>();
        assert_keys_are_the_fields::<ProjectTable>();
        assert_keys_are_the_fields::<SettingsTable>();
        assert_keys_are_the_fields::<Rule>();
    }
}
