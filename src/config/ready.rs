//! `ready`: the sign by which a harness is known to be of use to those that depend on it.

use serde::{Deserialize, Serialize};

use super::bytes::Bytes;
use super::flaw::invalid;
use crate::error::{Code, Result};
use crate::limits::LONGEST_SECONDS;
use crate::pattern::{self, Pattern};
use crate::text;

pub const FORMS: &str =
    r#"one of { port = 5432 }, { log = 'regex' }, { command = "a shell line" } and { exit = 0 }"#;
const DEFAULT_TIMEOUT_S: f64 = 60.0;

/// As in the protocol and `state.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ready {
    #[serde(flatten)]
    pub sign: Sign,
    /// In seconds.
    pub timeout: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sign {
    Port(u16),
    Log(String),
    /// As a harness's `args`.
    Command(Vec<Bytes>),
    Exit(u8),
}

impl Ready {
    /// A job may take as long as it likes.
    pub fn timeout_ms(&self) -> Option<u64> {
        let usual = (!matches!(self.sign, Sign::Exit(_))).then_some(DEFAULT_TIMEOUT_S);
        self.timeout.or(usual).map(|seconds| (seconds * 1e3).ceil() as u64)
    }

    pub fn check(&self) -> Result<()> {
        if self.timeout.is_some_and(|seconds| !(seconds > 0.0 && seconds <= LONGEST_SECONDS)) {
            return Err(invalid(
                "timeout is out of range",
                "give seconds, above 0 and up to a year",
            ));
        }
        self.sign.check()
    }
}

impl Sign {
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Port(0) => Err(invalid("port cannot be 0", "give the port that it listens on")),
            Self::Log(regex) if regex.is_empty() => Err(invalid(
                "log is empty",
                "give a regex for the line that it writes when it is ready",
            )),
            Self::Log(regex) => {
                pattern::check(regex).map_err(|error| error.code(Code::InvalidProject).exit(1))?;
                let too_large =
                    || invalid("this regex is too large for ready", "repeat less in it");
                Pattern::if_small(regex).map(drop).ok_or_else(too_large)
            }
            Self::Command(words) if words.first().is_none_or(|it| it.0.is_empty()) => Err(invalid(
                "ready has no command to run",
                "give one that succeeds once it is ready",
            )),
            Self::Command(words) if words.iter().any(|word| word.0.contains(&0)) => {
                Err(invalid("ready's command holds a NUL byte", "take it out"))
            }
            _ => Ok(()),
        }
    }

    /// What follows "waiting for".
    pub fn awaited(&self) -> String {
        match self {
            Self::Port(port) => format!("port {port}"),
            Self::Log(regex) => format!("a line that matches '{}'", text::cut(regex, 80)),
            Self::Command(words) => {
                let words = words.iter().skip_while(|word| word.0 == b"-c").map(Bytes::text);
                format!("`{}` to succeed", text::cut(&words.collect::<Vec<_>>().join(" "), 80))
            }
            Self::Exit(code) => format!("exit {code}"),
        }
    }
}
