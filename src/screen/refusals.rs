//! The errors for what screen does and we do not.

use crate::error::{Code, Error};

pub fn not_offered(what: &str, instead: &str) -> Error {
    Error::new(Code::BadRequest, format!("screen's `{what}` is not offered")).next(instead)
}

pub fn about_windows(what: &str) -> Error {
    not_offered(
        what,
        "attach, and use the keys for windows and regions; or `harness run --in NAME`",
    )
}

pub fn no_window(session: &str, asker: &str, window: &str) -> Error {
    let instead = format!("{session} has no such window; -Q windows lists those that it has");
    not_offered(&format!("{asker} {window}"), &instead)
}
