//! The errors for what screen does and we do not.

use crate::error::{Code, Error};

pub fn not_offered(what: &str, instead: &str) -> Error {
    Error::new(Code::BadRequest, format!("screen's `{what}` is not offered")).next(instead)
}

pub fn one_window(what: &str) -> Error {
    not_offered(what, "a session has one window and no splits; start another with -dmS NAME")
}
