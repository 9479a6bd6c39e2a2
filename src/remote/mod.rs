//! `--host`: run a command line on another machine, through the user's own `ssh`.
//!
//! The words travel as one `order`, which the `far` end unpacks and runs. It frames its output with
//! `marks`, since ssh's status of 255 could be a failed login, a dropped link or the program's own.
//! All output passes through this process, which so knows what a dead link has left to `tidy`.

mod failure;
mod far;
mod marks;
mod order;
mod outcome;
mod reconnect;
mod relay;
mod ssh;
mod tidy;

use std::ffi::OsString;
use std::io::{IsTerminal, stderr, stdin};

use rand::TryRng;

use crate::cmdline::{Args, is_interactive};
use crate::error::{Error, Result};
use crate::sys::{clock, tty};
pub use far::serve;
use order::{Order, Stage};
use outcome::Outcome;
use ssh::{Input, Ssh};

/// Runs `words`, which `args` were parsed from, on their host. Returns the exit code.
pub fn run(args: &Args, words: Vec<OsString>) -> Result<u8> {
    let host = args.text("host").unwrap_or_default();
    check_host(&host)?;
    let input = input(args);
    let mut ssh = Ssh::new(&host, input)?;
    let order = Order { token: new_token(), stage: Stage::First, words };
    match ssh.call(&order, || {})? {
        Outcome::Dropped(reason) if input == Input::Terminal && attaches(args) => {
            reconnect::run(&mut ssh, order, reason)
        }
        outcome => failure::exit_code(&host, outcome),
    }
}

fn check_host(host: &str) -> Result<()> {
    // A ProxyCommand hands the name to a shell.
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || "'\"`$;&|<>(){}".contains(c);
    let flaw = match host {
        "" => "it is empty",
        _ if host.starts_with('-') || host.contains("@-") => "a host cannot start with '-'",
        _ if host.contains(is_odd) => "a host cannot hold spaces, quotes or shell operators",
        _ => return Ok(()),
    };
    Err(Error::usage(format!("bad value '{host}' for --host: {flaw}"))
        .next("give HOST, USER@HOST or ssh://USER@HOST:PORT; ssh's options go in ~/.ssh/config"))
}

/// Whether, at a terminal, this command line makes it a viewer.
fn attaches(args: &Args) -> bool {
    match args.verb.map(|verb| verb.name) {
        _ if args.has("version") => false,
        None | Some("attach") => true,
        Some("run") => !(args.has("detach") || args.has("wait") || args.json()),
        Some(_) => false,
    }
}

fn input(args: &Args) -> Input {
    let reads_stdin = args.verb.is_some_and(|verb| match verb.name {
        "run" => args.has("stdin"),
        "send" | "exec" => args.operands.iter().any(|word| word == "-"),
        name => name == "test" || name.starts_with("result "),
    });
    // A terminal there gives colour and carries Ctrl-C, but it merges stderr into stdout.
    let is_watched = stderr().is_terminal() && tty::is_foreground(stdin());
    if is_interactive() && (attaches(args) || is_watched) {
        Input::Terminal
    } else if reads_stdin {
        Input::Stream
    } else {
        Input::Nothing
    }
}

fn new_token() -> String {
    let fallback = |_| clock::monotonic_ms() << 22 | u64::from(std::process::id());
    format!("{:016x}", rand::rngs::SysRng.try_next_u64().unwrap_or_else(fallback))
}
