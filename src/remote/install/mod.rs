//! `install`: puts this binary, or another, in `~/.local/bin` on a host.
//!
//! One login does it all. sh there says what machine it is, and waits for our word. It then has `cat`
//! write a file beside the old binary, and runs that. The rest is the copy's own work (`settle`), so
//! nothing is replaced by a file that cannot run, and the host needs few tools.

mod binary;
mod settle;
mod upload;

use std::fs;
use std::path::PathBuf;

use self::binary::Binary;
use self::upload::Upload;
use super::call::Caller;
use super::order::{self, Order};
use super::outcome::Outcome;
use super::relay::Relay;
use super::ssh::Ssh;
use super::{failure, marks};
use crate::client::own_binary;
use crate::cmdline::{Args, Flag, Verb, output};
use crate::config::paths;
use crate::error::{Code, Context, Error, Result};
use crate::text::shell_quote;

pub const INSTALL: Verb = Verb::new("install", "With --host, copy harness to that host", run_here)
    .details(
        "It goes to ~/.local/bin, where --host finds it. The old one stays until the copy has\n\
         shown that it is whole and runs. A running server is upgraded, and ends nothing.",
    )
    .flags(&[Flag::valued("from", "FILE", "Copy this build, as for another kind of machine")]);

/// The script's status when the copy could not be written.
const CANNOT_WRITE: i32 = 73;
const ANOTHER_BUILD: &str = "give a static build for that machine with --from FILE; \
                             scripts/build-static in harness's source makes them";

fn run_here(args: &Args) -> Result<u8> {
    if args.has("token") {
        return settle::run(args);
    }
    Err(Error::usage("`install` needs --host").next("run `harness --host HOST install`"))
}

/// `order` is for the copy to run.
pub fn run(args: &Args, ssh: &Ssh, order: &Order) -> Result<u8> {
    let path: PathBuf = match args.value("from") {
        Some(path) => paths::expand(path.as_ref(), "".as_ref()),
        None => own_binary()?,
    };
    let name = path.display().to_string();
    let unreadable = || format!("cannot read {name}");
    // A device or a pipe could have no end.
    let read = fs::metadata(&path)
        .and_then(|found| if found.is_file() { fs::read(&path) } else { Ok(Vec::new()) });
    let bytes = read.or_next(Code::BadRequest, unreadable, "give a build of harness to --from")?;
    let binary = Binary::of(&bytes).ok_or_else(|| {
        Error::new(Code::BadRequest, format!("{name} is not a compiled program"))
            .next(ANOTHER_BUILD)
    })?;
    let host = &ssh.host;
    let check = |machine: &str| {
        if let Some(own) = binary.machine_unlike(machine) {
            let message = format!("{host} is {machine}, and {name} is built for {own}");
            return Err(Error::new(Code::BadRequest, message).next(ANOTHER_BUILD));
        }
        if binary.needs_libraries {
            output::note(&format!("{name} is not static, so it needs its libraries on {host}"));
        }
        Ok(())
    };
    let command = ssh.command(&["-T"], &script(order, &settle::digest(&bytes)));
    let mut relay = Relay::new(&order.token, false);
    let mut upload = Upload::new(host, &bytes, &check);
    let outcome = Caller::new()?.call(command, &mut upload, &mut relay);
    drop(upload);
    let has_started = relay.heard.machine.is_some();
    let failed = |code, what: String| Error::new(code, format!("{what}; nothing was replaced"));
    Err(match outcome? {
        Outcome::Unreached(reason) if has_started => {
            let message = format!("lost the connection to {host} while copying: {reason}");
            Error::new(Code::DaemonUnreachable, message).next("run the same command again")
        }
        Outcome::NotBegun(CANNOT_WRITE) => {
            failed(Code::Internal, format!("cannot write to ~/.local/bin on {host}"))
                .next(format!("see what is free with `ssh {} df -h .`", shell_quote(host)))
        }
        Outcome::NotBegun(_) | Outcome::Missing if has_started => {
            failed(Code::SpawnFailed, format!("the copy of {name} does not run on {host}"))
                .next(ANOTHER_BUILD)
                .exit(126)
        }
        outcome => return failure::exit_code(host, outcome),
    })
}

fn script(order: &Order, digest: &str) -> String {
    let (token, variable) = (&order.token, settle::DIGEST_VARIABLE);
    let steps = [
        // On the smallest hosts, not every tool of busybox's has a link.
        r#"t() { command -v "$1" >/dev/null || set -- busybox "$@"; "$@"; }"#.into(),
        marks::greeted_command(token),
        marks::machine_command(token, "t uname"),
        "read -r go || exit 1".into(),
        format!("d=$HOME/.local/bin; n=$d/.harness-{token}"),
        r#"tidy() { [ -f "$n" ] && { t rm -f "$n" || : >"$n"; } 2>/dev/null; }"#.into(),
        r#"trap tidy EXIT; trap "exit 1" HUP INT PIPE TERM"#.into(),
        format!(r#"[ -d "$d" ] || t mkdir -p "$d" || exit {CANNOT_WRITE}"#),
        format!(r#"t cat >"$n" && t chmod 755 "$n" || exit {CANNOT_WRITE}"#),
        format!(r#"{variable}={digest} "$n" {} "$1""#, order::FLAG),
    ];
    order.line_for(&steps)
}
