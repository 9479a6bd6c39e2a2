//! What the user asked `harness test` to run.

use std::ffi::{OsStr, OsString};

use crate::workbench::runner::Runner;

pub struct Request<'a> {
    /// `None` leaves it to the markers.
    pub runner: Option<Runner>,
    /// A shell command to run instead of a runner.
    pub command: Option<&'a OsStr>,
    pub full: bool,
    pub arguments: &'a [OsString],
}
