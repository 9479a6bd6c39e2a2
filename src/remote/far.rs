//! The far end: what harness does when ssh has brought it an order.

use std::ffi::OsString;
use std::io::{Write, stderr};

use super::marks;
use super::order::{FLAG, Order, Stage};
use crate::cmdline::{self, Args, Verbs, output};
use crate::error::{Code, Error, Result};

/// Runs the order that these words carry, if they carry one. Returns the exit code. `dispatch` runs
/// a parsed command line on this machine.
pub fn serve(
    words: &[OsString],
    verbs: Verbs,
    dispatch: impl Fn(&Args) -> Result<u8>,
) -> Option<Result<u8>> {
    let [flag, packed] = words else { return None };
    if flag != FLAG {
        return None;
    }
    let Some(order) = Order::unpack(packed) else {
        let error = Error::new(Code::VersionMismatch, "cannot read the command line that was sent");
        return Some(Err(error.next("put the same version of harness on both machines")));
    };
    send_mark(&marks::began(&order.token));
    let mut args = Args::new(verbs);
    let code = obey(&order, &mut args, dispatch).unwrap_or_else(|error| {
        output::report(&error, args.json());
        error.exit
    });
    send_mark(&marks::finished(&order.token, code));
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
    if order.stage == Stage::First { dispatch(args) } else { resume(order, args, dispatch) }
}

/// Takes the place of the viewer that the last link had. It never starts a program.
fn resume(order: &Order, args: &mut Args, dispatch: impl Fn(&Args) -> Result<u8>) -> Result<u8> {
    args.flags.retain(|(name, _)| *name != "detach-others");
    let mut flags = args.flags.clone();
    flags.push(("resume", OsString::new()));
    if order.stage == Stage::Repaint {
        flags.push(("in-place", OsString::new()));
    }
    // The server goes by the token. As a name, it matches nothing.
    let operands = vec![order.token.clone().into()];
    match dispatch(&Args { verbs: args.verbs, verb: args.verbs.find("attach"), flags, operands }) {
        Err(error) if error.code == Code::UnknownHarness => match args.verb {
            Some(verb) if verb.name == "run" => Err(Error::new(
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
