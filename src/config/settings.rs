//! The settings. A flag beats a variable, which beats the file.

use super::alerts::AlertSettings;
use super::status_line::StatusLine;
use crate::error::{Error, Result};
use crate::key::{Base, Key};
use crate::limits::HISTORY_LINES;
use crate::sys::account;

pub const DEFAULT_SCROLLBACK: usize = 10_000;
pub const PREFIX_FORMS: &str =
    "a key such as C-a, M-a, F12 or a backtick, but not Esc or a bare letter; or none";
pub const STATUS_FORMS: &str = "auto, on or off";

const CTRL_B: u8 = 0x02;

/// The key that comes before a command key; `None` turns the keys off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prefix(pub Option<Key>);

impl Prefix {
    pub const DEFAULT: Self = Self(Some(Key::of(CTRL_B as char)));

    pub fn parse(text: &str) -> Option<Self> {
        if text.eq_ignore_ascii_case("none") {
            return Some(Self(None));
        }
        let key = Key::parse(text).ok()?.normal();
        // Esc starts every other key, and `a` is a slip for `C-a` that would spoil all typing.
        let is_letter = key.character().is_some_and(|c| c.is_ascii_alphabetic());
        (key.base != Base::Character('\x1b') && !is_letter).then_some(Self(Some(key)))
    }

    /// For a server that takes only a byte. Ctrl-b stands in for a key that is more.
    pub fn byte(self) -> Option<u8> {
        Some(self.0?.character().filter(char::is_ascii).map_or(CTRL_B, |c| c as u8))
    }
}

/// A line of `[keys]`. What its words mean is for `session` to say.
#[derive(Clone, Debug)]
pub struct Binding {
    pub key: String,
    /// `none` takes the key's command away.
    pub command: String,
    /// Its file and line.
    pub place: String,
}

/// What `[settings]`, `[keys]` and `[[activity]]` hold.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub prefix: Option<Prefix>,
    pub scrollback: Option<usize>,
    pub status: Option<StatusLine>,
    /// A later one beats an earlier one.
    pub keys: Vec<Binding>,
    /// Only the file has these.
    pub alerts: AlertSettings,
    pub hosts: Vec<String>,
}

impl Settings {
    pub fn from_variables() -> Result<Self> {
        Ok(Self {
            scrollback: variable("HARNESS_SCROLLBACK", &scrollback_forms(), parse_scrollback)?,
            prefix: variable("HARNESS_PREFIX", PREFIX_FORMS, Prefix::parse)?,
            status: variable("HARNESS_STATUS", STATUS_FORMS, parse_status)?,
            ..Self::default()
        })
    }

    /// These settings, with gaps filled from weaker ones.
    pub fn or(&self, weaker: &Self) -> Self {
        Self {
            prefix: self.prefix.or(weaker.prefix),
            scrollback: self.scrollback.or(weaker.scrollback),
            status: self.status.or(weaker.status),
            keys: [&weaker.keys[..], &self.keys].concat(),
            alerts: weaker.alerts.clone(),
            hosts: weaker.hosts.clone(),
        }
    }

    pub fn prefix(&self) -> Prefix {
        self.prefix.unwrap_or(Prefix::DEFAULT)
    }

    pub fn status(&self) -> StatusLine {
        self.status.unwrap_or(StatusLine::Auto)
    }

    /// Each a key and a command, as an attach has them.
    pub fn key_changes(&self) -> Vec<(String, String)> {
        self.keys.iter().map(|it| (it.key.clone(), it.command.clone())).collect()
    }
}

pub fn parse_status(text: &str) -> Option<StatusLine> {
    match text.to_ascii_lowercase().as_str() {
        "auto" => Some(StatusLine::Auto),
        "on" => Some(StatusLine::On),
        "off" => Some(StatusLine::Off),
        _ => None,
    }
}

pub fn scrollback_forms() -> String {
    format!("a number of lines from 0 to {HISTORY_LINES}")
}

pub fn parse_scrollback(text: &str) -> Option<usize> {
    text.parse().ok().filter(|&lines| lines <= HISTORY_LINES)
}

pub fn autostart_variable() -> Result<bool> {
    let parse = |text: &str| match text {
        "1" | "true" | "yes" => Some(true),
        "0" | "false" | "no" => Some(false),
        _ => None,
    };
    Ok(variable("HARNESS_AUTOSTART", "0 or 1", parse)?.unwrap_or(true))
}

fn variable<T>(name: &str, wanted: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
    let Some(value) = account::variable(name) else { return Ok(None) };
    let bad = || {
        Error::usage(format!("bad value '{}' for {name}", value.display()))
            .next(format!("unset it, or give {wanted}"))
    };
    parse(&value.to_string_lossy()).map(Some).ok_or_else(bad)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_has_a_name_and_a_byte() {
        for (forms, name, byte) in [
            (&["C-a", "^A", "ctrl-A", "Ctrl+a", "CONTROL-a"][..], "Ctrl-a", Some(1)),
            (&["C-Space", "c- ", "^@"], "Ctrl-Space", Some(0)),
            (&["^^", "C-^"], "Ctrl-^", Some(0x1e)),
            (&["C-\\"], "Ctrl-\\", Some(0x1c)),
            (&["`"], "`", Some(b'`')),
            (&["f12"], "F12", Some(CTRL_B)),
            (&["M-a", "alt+a"], "Alt-a", Some(CTRL_B)),
            (&["§"], "§", Some(CTRL_B)),
            (&["none", "NONE"], "none", None),
        ] {
            for form in forms.iter().chain([&name]) {
                let prefix = Prefix::parse(form).unwrap();
                let shown = prefix.0.map_or("none".into(), |key| key.to_string());
                assert_eq!((shown.as_str(), prefix.byte()), (name, byte), "{form}");
            }
        }
        for form in ["", "Esc", "C-[", "a", "S-a", "ctrl", "F13"] {
            assert_eq!(Prefix::parse(form), None, "{form}");
        }
    }
}
