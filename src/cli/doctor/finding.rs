//! What one check has found.

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Ok,
    Warn,
    /// harness cannot work.
    Fail,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warn => "warn",
            Self::Fail => "fail",
        }
    }
}

pub struct Finding {
    pub status: Status,
    pub message: String,
    pub next: Option<String>,
}

pub fn ok(message: impl Into<String>) -> Finding {
    Finding { status: Status::Ok, message: message.into(), next: None }
}

pub fn warn(message: impl Into<String>, next: impl Into<String>) -> Finding {
    Finding { status: Status::Warn, message: message.into(), next: Some(next.into()) }
}

pub fn fail(error: Error) -> Finding {
    Finding { status: Status::Fail, message: error.message, next: error.next }
}

/// For an error that does not stop harness from working.
pub fn warn_of(error: Error) -> Finding {
    Finding { status: Status::Warn, ..fail(error) }
}
