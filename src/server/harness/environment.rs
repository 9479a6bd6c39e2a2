//! The variables, the umask and the conditions that a program inherits.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::config::bytes::{Bytes, name_and_value, value_among};
use crate::config::conditions::Conditions;
use crate::conversation;
use crate::server::snapshot;
use crate::sys::account;
use crate::sys::process::ROLE_VARIABLES;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// They speak of a terminal or a multiplexer that the program is not in.
const STALE: &[&str] = &[
    "COLUMNS",
    "LINES",
    "TERMCAP",
    "GPG_TTY",
    "TMUX",
    "TMUX_PANE",
    "STY",
    "WINDOW",
    "ZELLIJ",
    "ZELLIJ_PANE_ID",
    "ZELLIJ_SESSION_NAME",
    "ABDUCO_SESSION",
    "ABDUCO_SOCKET",
    "SHPOOL_SESSION_NAME",
];
/// As `TERM_PROGRAM` these are stale too. A real terminal's name stays: it gets the program's bytes.
const MULTIPLEXERS: [&str; 3] = ["tmux", "screen", "zellij"];

fn is_locale(name: &OsStr) -> bool {
    name == "LANG" || name == "LANGUAGE" || name.as_bytes().starts_with(b"LC_")
}

#[derive(Clone, Default)]
pub struct Environment {
    /// Each `NAME=value` ends in a NUL.
    variables: Bytes,
    pub umask: u32,
    pub conditions: Option<Conditions>,
}

impl Environment {
    fn of(variables: impl Iterator<Item = (OsString, OsString)>, umask: u32) -> Self {
        let variables: Vec<Bytes> = variables.map(Bytes::assignment).collect();
        Self::of_caller(&variables, umask)
    }

    pub fn of_caller(variables: &[Bytes], umask: u32) -> Self {
        let mut joined: Vec<u8> =
            variables.iter().flat_map(|variable| variable.0.iter().copied().chain([0])).collect();
        joined.shrink_to_fit();
        Self { variables: Bytes(joined), umask, conditions: None }
    }

    pub fn of_server(umask: u32) -> Self {
        Self::of(std::env::vars_os(), umask)
    }

    /// The short set that does not depend on who started the server.
    pub fn durable(path: Option<&Bytes>) -> Self {
        let fixed = [
            ("HOME", account::home().map(OsString::from)),
            ("USER", account::user()),
            ("SHELL", Some(account::shell())),
            ("PATH", Some(path.map_or(DEFAULT_PATH.into(), |path| path.os().into()))),
        ];
        let fixed = fixed.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        let variables = fixed.chain(std::env::vars_os().filter(|(name, _)| is_locale(name)));
        Self { conditions: Some(Conditions::durable()), ..Self::of(variables, 0o022) }
    }

    fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.0.split(|&byte| byte == 0).filter_map(name_and_value)
    }

    /// `PATH` and the locale, each as `NAME=value`. Nothing else is ever stored.
    pub fn lasting(&self) -> Vec<Bytes> {
        let lasting = self.variables().filter(|(name, _)| *name == "PATH" || is_locale(name));
        lasting.map(|(name, value)| Bytes::assignment((name.into(), value.into()))).collect()
    }

    /// With these in the place of its own `PATH` and locale. One of its own `LC_ALL` would beat them.
    pub fn with_lasting(self, lasting: &[Bytes]) -> Self {
        let lasting: Vec<_> = lasting.iter().filter_map(|it| name_and_value(&it.0)).collect();
        let is_replaced = |name: &OsStr| {
            lasting.iter().any(|&(other, _)| other == name || is_locale(other) && is_locale(name))
        };
        let all = self.variables().filter(|(name, _)| !is_replaced(name)).chain(lasting.clone());
        let variables = Self::of(all.map(|(name, value)| (name.into(), value.into())), 0).variables;
        Self { variables, ..self }
    }

    /// Those that still hold for a program on a terminal of its own, each as `NAME=value`.
    pub fn passed_on(&self) -> Vec<Bytes> {
        let is_among = |word: &OsStr, words: &[&str]| words.iter().any(|other| word == *other);
        let is_nested = self.get("TERM_PROGRAM").is_some_and(|it| is_among(it, &MULTIPLEXERS));
        let program: &[&str] =
            if is_nested { &["TERM_PROGRAM", "TERM_PROGRAM_VERSION"] } else { &[] };
        let agents = conversation::inherited_variables(|name| self.get(name));
        let dropped = [STALE, program, agents, &ROLE_VARIABLES].concat();
        let kept = self.variables().filter(|(name, _)| !is_among(name, &dropped));
        kept.map(|(name, value)| Bytes::assignment((name.into(), value.into()))).collect()
    }

    pub fn get(&self, wanted: &str) -> Option<&OsStr> {
        value_among(self.variables(), wanted)
    }

    pub fn save(&self) -> snapshot::Environment {
        snapshot::Environment {
            variables: self.variables.clone(),
            umask: self.umask,
            conditions: self.conditions.clone(),
        }
    }

    pub fn restore(saved: snapshot::Environment) -> Self {
        Self { variables: saved.variables, umask: saved.umask, conditions: saved.conditions }
    }
}
