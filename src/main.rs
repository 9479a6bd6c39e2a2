//! Turns an outcome into a message and an exit code.

mod activity;
mod cli;
mod client;
mod cmdline;
mod config;
mod conversation;
mod error;
mod escape;
mod hosts;
mod json;
mod keeper;
mod key;
mod limits;
mod pattern;
mod protocol;
mod remote;
mod screen;
mod screenrc;
mod server;
mod session;
mod stay;
mod stored;
mod supervisor;
#[allow(unsafe_code)]
mod sys;
mod systemd;
mod terminal;
mod text;
mod ui;
mod workbench;

use std::process::ExitCode;

fn main() -> ExitCode {
    let (outcome, json) = cli::run(std::env::args_os().collect());
    ExitCode::from(outcome.unwrap_or_else(|error| {
        cmdline::output::report(&error, json);
        error.exit
    }))
}
