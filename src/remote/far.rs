//! The far end: what harness does when ssh has brought it an order.

use std::ffi::OsString;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::os::fd::AsFd;
use std::thread;

use nix::sys::signal::Signal;

use super::login;
use super::order::{self, FLAG, Order, Stage};
use crate::cmdline::{self, Args, Verbs, output};
use crate::error::{Code, Error, Result};
use crate::protocol::far_link::Mark;
use crate::sys::{fd, process};

/// These can wait for ever without printing, so no failed write would end them.
const WAITING_VERBS: [&str; 5] = ["ask", "events", "exec", "logs", "wait"];

/// Runs the order that these words carry, if they carry one. Returns the exit code. `dispatch` runs
/// a parsed command line on this machine.
pub fn serve(
    words: &[OsString],
    verbs: Verbs,
    dispatch: impl Fn(&Args) -> Result<u8>,
) -> Option<Result<u8>> {
    if words == [login::FLAG] {
        return Some(login::report());
    }
    let [flag, packed] = words else { return None };
    if flag != FLAG {
        return None;
    }
    let Some(order) = Order::unpack(packed) else {
        let error = Error::new(Code::VersionMismatch, "cannot read the command line that was sent");
        return Some(Err(error.next("put the same version of harness on both machines")));
    };
    let mut args = Args::new(verbs);
    args.flags.extend(order::take_near_end().map(|json| ("near-end", json)));
    // For every verb, since the variables may say which server is meant.
    login::adopt();
    send_mark(&Mark::Began.text(&order.token));
    let code = obey(&order, &mut args, dispatch).unwrap_or_else(|error| {
        output::report(&error, args.json());
        error.exit
    });
    send_mark(&Mark::Finished(code).text(&order.token));
    Some(Ok(code))
}

fn send_mark(mark: &str) {
    // This fails only if the link has gone, and the near end learns of that from ssh.
    _ = stderr().write_all(mark.as_bytes());
}

fn obey(order: &Order, args: &mut Args, dispatch: impl Fn(&Args) -> Result<u8>) -> Result<u8> {
    cmdline::parse(args, order.words.clone())?;
    output::set_host(&args.text("host").unwrap_or_default());
    args.flags.retain(|(name, _)| *name != "host");
    args.flags.push(("token", order.token.clone().into()));
    if args.verb.is_some_and(|verb| WAITING_VERBS.contains(&verb.name)) && !stdout().is_terminal() {
        hang_up_with_the_link();
    }
    if order.stage == Stage::First { dispatch(args) } else { resume(order, args, dispatch) }
}

/// With no terminal, sshd sends no SIGHUP when the connection ends. It only closes the pipes.
fn hang_up_with_the_link() {
    // With no thread, the verb still works, and ends at its next write.
    _ = thread::Builder::new().spawn(|| {
        if fd::wait_for_hang_up(stdout().as_fd()) {
            process::signal(std::process::id() as i32, Signal::SIGHUP);
        }
    });
}

/// Takes the place of the viewer that the last link had. It never starts a program.
fn resume(order: &Order, args: &mut Args, dispatch: impl Fn(&Args) -> Result<u8>) -> Result<u8> {
    args.flags.retain(|(name, _)| *name != "detach-others");
    let mut flags = args.flags.clone();
    flags.push(("resume", OsString::new()));
    if order.stage == Stage::Repaint {
        flags.push(("in-place", OsString::new()));
    }
    let resumed = match args.verb {
        // Its flags and files say what the keys are.
        Some(verb) if verb.name == "screen" => {
            Args { verbs: args.verbs, verb: args.verb, flags, operands: args.operands.clone() }
        }
        // The server finds the harness by the token. `attach` needs a name too, and this matches none.
        _ => {
            let operands = vec![order.token.clone().into()];
            Args { verbs: args.verbs, verb: args.verbs.find("attach"), flags, operands }
        }
    };
    match dispatch(&resumed) {
        Err(error) if error.code == Code::UnknownHarness => match args.verb {
            Some(verb) if ["run", "screen"].contains(&verb.name) => Err(Error::new(
                Code::UnknownHarness,
                "the connection is back, but the program is gone, and was not started again",
            )
            .next("see what is there with `harness list`")),
            // It had not got as far as a harness, or that one has gone.
            _ => dispatch(args),
        },
        outcome => outcome,
    }
}
