//! A host's state, with the problem and the next step that its row shows.

use serde_json::{Value, json};

use crate::error::Error;
use crate::protocol::{Info, RunState};
use crate::remote::{self, Outcome};
use crate::text::{self, shell_quote};

/// A problem may quote the host.
const PROBLEM_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Connecting,
    Up,
    NoServer,
    Slow,
    Down,
    Password,
    Refused,
    NoHarness,
    TooOld,
    Broken,
}

impl State {
    /// Scripts match on these.
    pub fn word(self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Up => "up",
            Self::NoServer => "no_server",
            Self::Slow => "slow",
            Self::Down => "down",
            Self::Password => "password",
            Self::Refused => "refused",
            Self::NoHarness => "no_harness",
            Self::TooOld => "too_old",
            Self::Broken => "broken",
        }
    }

    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Connecting | Self::Up | Self::NoServer | Self::Slow)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Condition {
    pub state: State,
    /// Inert, as is `next`.
    pub problem: Option<String>,
    pub next: Option<String>,
}

impl Condition {
    pub(super) fn new(state: State, problem: &str) -> Self {
        let problem: String = problem.chars().take(PROBLEM_CHARS).collect();
        Self { state, problem: Some(text::inert(&problem)), next: None }
    }

    fn next(self, step: impl AsRef<str>) -> Self {
        Self { next: Some(text::inert(step.as_ref())), ..self }
    }

    pub(super) fn reached(has_server: bool) -> Self {
        match has_server {
            true => Self { state: State::Up, ..Self::default() },
            false => Self::new(State::NoServer, "no server is running"),
        }
    }

    pub fn slow(waited_ms: u64) -> Self {
        Self::new(State::Slow, &format!("no answer in {} s", waited_ms as f64 / 1000.0))
    }

    pub(super) fn of_error(state: State, error: &Error) -> Self {
        Self { next: error.next.as_deref().map(text::inert), ..Self::new(state, &error.message) }
    }

    /// For an ssh that has ended. `complaint` is the last error of the harness there.
    pub(super) fn of_outcome(host: &str, outcome: Outcome, complaint: Option<String>) -> Self {
        let quoted = shell_quote(host);
        let install = format!("run `harness --host {quoted} install`");
        let log_in = format!("see what `ssh {quoted}` says");
        match (outcome, complaint) {
            (Outcome::Finished(_), Some(said)) if said.starts_with("unknown verb") => {
                Self::new(State::TooOld, "its harness is too old to be listed").next(install)
            }
            (Outcome::Finished(_), Some(said)) => Self::new(State::Broken, &said)
                .next(format!("run `harness --host {quoted} doctor`")),
            (Outcome::Missing, _) => {
                Self::new(State::NoHarness, "harness is not installed").next(install)
            }
            (Outcome::Unreached(reason), _) if !remote::is_refused_login(&reason) => {
                Self::new(State::Down, &reason).next(log_in)
            }
            (Outcome::Unreached(reason), _) if would_take_password(&reason) => {
                Self::new(State::Password, "it asks for a password").next(format!(
                    "give it a key with `ssh-copy-id {quoted}`, or unlock yours with `ssh-add`"
                ))
            }
            (Outcome::Unreached(reason), _) => Self::new(State::Refused, &reason).next(log_in),
            (Outcome::NotBegun(status), _) => {
                Self::new(State::Broken, &format!("the login ended with status {status}"))
                    .next(format!("see what `ssh {quoted} harness --version` says"))
            }
            _ => Self::new(State::Down, "the connection was lost").next(log_in),
        }
    }

    /// As an entry among harnesses, which has no name.
    pub fn as_json(&self, host: Option<&str>) -> Value {
        let Self { state, problem, next } = self;
        json!({ "host": host, "name": null, "state": state.word(), "problem": problem, "next": next })
    }

    /// As a row among harnesses, which has no name.
    pub(super) fn as_row(&self, host: Option<&str>) -> Info {
        let usual = if self.state == State::Up { "nothing is registered" } else { "" };
        let problem = self.problem.as_deref().unwrap_or(usual);
        Info {
            host: host.map(String::from),
            state: RunState::Other(self.state.word().into()),
            description: Some(problem.into()),
            ..Info::default()
        }
    }
}

/// ssh ends its refusal with the ways to log in that the host offers: `(publickey,password)`.
fn would_take_password(reason: &str) -> bool {
    let ways = reason.rsplit_once('(').map_or("", |(_, ways)| ways);
    ways.contains("password") || ways.contains("keyboard-interactive")
}
