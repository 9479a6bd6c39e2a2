//! The one error type: a stable code, the cause, and what to do next.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

/// What scripts match on. Codes are only ever added.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    DaemonUnreachable,
    UnknownHarness,
    AmbiguousName,
    NotRemovable,
    NotRunning,
    NotReady,
    SpawnFailed,
    InvalidProject,
    ProjectCollision,
    UnknownProject,
    ReloadFailed,
    BadRequest,
    UnknownOp,
    VersionMismatch,
    Timeout,
    Busy,
    #[serde(other)]
    Internal,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub code: Code,
    /// Empty if the failure has been told already.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// The exit code of a command that ends with this error. 0 ends it in silence.
    #[serde(default = "general_failure")]
    pub exit: u8,
}

fn general_failure() -> u8 {
    1
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let exit = if code == Code::Timeout { 124 } else { general_failure() };
        Self { code, message: message.into(), next: None, exit }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Code::BadRequest, message).exit(2)
    }

    pub fn next(mut self, step: impl Into<String>) -> Self {
        self.next = Some(step.into());
        self
    }

    pub fn exit(mut self, exit: u8) -> Self {
        self.exit = exit;
        self
    }

    pub fn code(mut self, code: Code) -> Self {
        self.code = code;
        self
    }

    /// Puts the place of the fault in front of the message.
    pub fn at(mut self, place: &str) -> Self {
        self.message = format!("{place}: {self}");
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

/// A system error in words, without its number.
pub fn cause(error: &dyn Display) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

pub trait Context<T> {
    /// Puts what was being done in front of the cause.
    fn context(self, code: Code, doing: impl FnOnce() -> String) -> Result<T>;

    /// Adds the next step to an error.
    fn or_next(self, code: Code, doing: impl FnOnce() -> String, step: &str) -> Result<T>
    where
        Self: Sized,
    {
        self.context(code, doing).map_err(|error| error.next(step))
    }
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, code: Code, doing: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| Error::new(code, format!("{}: {}", doing(), cause(&error))))
    }
}
