//! The far end: what harness does when ssh has brought it an order.

use std::ffi::OsString;
use std::io::{Write, stderr};
use std::sync::OnceLock;

use super::marks;
use super::order::{FLAG, Order, Stage};
use crate::cli::args::{self, Args};
use crate::cli::{dispatch, output};
use crate::error::{Code, Error, Result};
use crate::text::shell_quote;

/// What the user calls this machine, while an order runs.
static HOST: OnceLock<String> = OnceLock::new();

/// Runs the order that these words carry, if they carry one. Returns the exit code.
pub fn serve(words: &[OsString]) -> Option<Result<u8>> {
    let [flag, packed] = words else { return None };
    (flag == FLAG).then(|| {
        let order = Order::unpack(packed).ok_or_else(|| {
            Error::new(Code::VersionMismatch, "cannot read the command line that was sent")
                .next("put the same version of harness on both machines")
        })?;
        _ = stderr().write_all(marks::began(&order.token).as_bytes());
        let mut args = Args::default();
        let code = obey(&order, &mut args).unwrap_or_else(|error| {
            output::report(&error, args.json());
            error.exit
        });
        _ = stderr().write_all(marks::finished(&order.token, code).as_bytes());
        Ok(code)
    })
}

/// Makes the commands that a message suggests work from where the user sits.
pub fn point_at_host(message: &str) -> String {
    let Some(host) = HOST.get() else { return message.to_owned() };
    ["`harness ", "with: harness "].iter().fold(message.to_owned(), |message, start| {
        message.replace(start, &format!("{start}--host {host} "))
    })
}

fn obey(order: &Order, args: &mut Args) -> Result<u8> {
    args.parse(order.words.clone())?;
    _ = HOST.set(shell_quote(&args.text("host").unwrap_or_default()));
    args.flags.retain(|(name, _)| *name != "host");
    args.flags.push(("token", order.token.clone().into()));
    if order.stage == Stage::First { dispatch(args) } else { resume(order, args) }
}

/// Takes the place of the viewer that the last link had. It never starts a program.
fn resume(order: &Order, args: &mut Args) -> Result<u8> {
    args.flags.retain(|(name, _)| *name != "detach-others");
    let mut flags = args.flags.clone();
    flags.push(("resume", OsString::new()));
    if order.stage == Stage::Repaint {
        flags.push(("in-place", OsString::new()));
    }
    // The server goes by the token. As a name, it matches nothing.
    let operands = vec![order.token.clone().into()];
    match dispatch(&Args { verb: args::find("attach"), flags, operands }) {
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
