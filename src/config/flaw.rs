//! The errors for a definition that cannot be used.

use crate::error::{Code, Error};

/// What is wrong with a definition, and under which key.
pub struct Flaw {
    pub key: &'static str,
    pub error: Error,
}

pub fn invalid(message: impl Into<String>, next: &str) -> Error {
    Error::new(Code::InvalidProject, message).next(next)
}

pub fn flaw(key: &'static str, message: impl Into<String>, next: &str) -> Result<(), Flaw> {
    Err(Flaw { key, error: invalid(message, next) })
}
