//! Containing a panic, so that one fault does not end every program.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::storage::journal;
use crate::config::paths::Paths;
use crate::error::{Code, Error};

/// Only the place is logged, since a panic's message may quote a program's output.
pub fn log_panics(paths: &Paths) {
    let paths = paths.clone();
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        journal::write(&paths, &format!("panic at {place}"));
    }));
}

pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// The answer to a request that ended in a panic.
pub fn failure(paths: &Paths) -> Error {
    Error::new(Code::Internal, "the server hit a bug in this request, and goes on")
        .next(format!("report it, with {}", paths.of_server("log").display()))
}
