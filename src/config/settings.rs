//! The settings. A flag beats a variable, which beats the file.

use crate::error::{Error, Result};
use crate::limits::HISTORY_LINES;
use crate::sys::account;

pub const DEFAULT_SCROLLBACK: usize = 10_000;
pub const PREFIX_FORMS: &str = "a control key such as C-a, ^A or ctrl-a, or none";

/// The control character that starts a command key; `None` turns the keys off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prefix(pub Option<u8>);

impl Prefix {
    pub const DEFAULT: Self = Self(Some(0x02));

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        if text == "none" {
            return Some(Self(None));
        }
        let forms = ["c-", "^", "ctrl-", "ctrl+", "control-"];
        match forms.iter().find_map(|form| text.strip_prefix(form))?.as_bytes() {
            b"space" | b" " => Some(Self(Some(0))),
            // Ctrl-[ is Esc, which starts every other key.
            &[key @ (b'a'..=b'z' | b'@' | b'\\' | b']' | b'^' | b'_')] => {
                Some(Self(Some(key & 0x1f)))
            }
            _ => None,
        }
    }

    /// As people say it: `Ctrl-b`.
    pub fn name(self) -> String {
        match self.0 {
            None => "none".into(),
            Some(0) => "Ctrl-Space".into(),
            Some(code) => format!("Ctrl-{}", char::from(code | 0x40).to_ascii_lowercase()),
        }
    }
}

/// What `[settings]` holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub prefix: Option<Prefix>,
    pub scrollback: Option<usize>,
}

impl Settings {
    pub fn from_variables() -> Result<Self> {
        let scrollback = variable("HARNESS_SCROLLBACK", &scrollback_forms(), parse_scrollback)?;
        Ok(Self { prefix: variable("HARNESS_PREFIX", PREFIX_FORMS, Prefix::parse)?, scrollback })
    }

    /// These settings, with gaps filled from weaker ones.
    pub fn or(self, weaker: Self) -> Self {
        let scrollback = self.scrollback.or(weaker.scrollback);
        Self { prefix: self.prefix.or(weaker.prefix), scrollback }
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
