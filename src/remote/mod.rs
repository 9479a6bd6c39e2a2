//! `--host`: run a command line on another machine, through the user's own `ssh`.
//!
//! The words travel as one `order`, which the `far` end unpacks and runs. It frames its output with
//! `marks`, since ssh's status of 255 could be a failed login, a dropped link or the program's own.
//! All output passes through this process (`relay`), which so knows where the terminal is and what a
//! dead link has left to `tidy`. So do the keys of an attach (`keyboard`).

mod call;
mod chord;
mod errand;
mod failure;
mod far;
mod install;
mod keyboard;
mod last_words;
mod login;
mod marks;
mod order;
mod outcome;
mod reconnect;
mod relay;
mod ssh;
mod tidy;
mod unattended;

use std::ffi::OsString;
use std::io::{IsTerminal, stderr, stdin};

use crate::cmdline::{Args, is_interactive};
use crate::error::Result;
use crate::sys::tty;
use errand::{Errand, Input};
pub use far::serve;
pub use install::INSTALL;
pub use last_words::is_refused_login;
use order::{Order, Stage};
pub use outcome::Outcome;
use ssh::Ssh;
pub use unattended::Unattended;

/// Runs `words`, which `args` were parsed from, on their host. Returns the exit code.
pub fn run(args: &Args, words: Vec<OsString>) -> Result<u8> {
    let host = args.text("host").unwrap_or_default();
    let ssh = Ssh::new(&host)?;
    let order = Order { token: order::new_token(), stage: Stage::First, words };
    if args.verb.is_some_and(|verb| verb.name == INSTALL.name) && !args.has("version") {
        return install::run(args, &ssh, &order);
    }
    let mut errand = Errand::new(ssh, order, input(args))?;
    let mut outcome = errand.call(&mut || {})?;
    if matches!(outcome, Outcome::NoTerminal) && !attaches(args) {
        errand.input = input_without_terminal(args);
        outcome = errand.call(&mut || {})?;
    }
    // Of screen's flags, only the far end can tell whether they attach.
    let is_viewer = errand.input == Input::Keys && (attaches(args) || errand.progress.is_viewer);
    match outcome {
        Outcome::Dropped(reason) if is_viewer => reconnect::run(&mut errand, reason),
        outcome => reconnect::end(&errand, outcome),
    }
}

/// Whether, at a terminal, this command line makes it a viewer.
pub fn attaches(args: &Args) -> bool {
    match args.verb.map(|verb| verb.name) {
        _ if args.has("version") => false,
        None | Some("attach") => true,
        Some("run") => !(args.has("detach") || args.has("wait") || args.json()),
        Some(_) => false,
    }
}

fn input(args: &Args) -> Input {
    // A terminal there gives colour and carries Ctrl-C, but it merges stderr into stdout.
    let is_watched = stderr().is_terminal() && tty::is_foreground(stdin());
    let is_screen = args.verb.is_some_and(|verb| verb.name == "screen");
    if !is_interactive() {
        input_without_terminal(args)
    } else if attaches(args) || is_screen && is_watched {
        Input::Keys
    } else if is_watched {
        Input::Terminal
    } else {
        input_without_terminal(args)
    }
}

fn input_without_terminal(args: &Args) -> Input {
    let reads_stdin = args.verb.is_some_and(|verb| match verb.name {
        "run" => args.has("stdin"),
        "send" | "exec" | "ask" => args.operands.iter().any(|word| word == "-"),
        name => name == "test" || name.starts_with("result "),
    });
    if reads_stdin { Input::Stream } else { Input::Nothing }
}
