//! What to tell the user about each way in which `ssh` can end.

use std::io::{self, ErrorKind};

use super::last_words::is_refused_login;
use super::outcome::Outcome;
use crate::error::{Code, Error, Result, cause};
use crate::text::shell_quote;

pub fn cannot_start(error: io::Error) -> Error {
    let failure = Error::new(Code::SpawnFailed, format!("cannot run ssh: {}", cause(&error)));
    match error.kind() {
        ErrorKind::ArgumentListTooLong => {
            failure.next("put long text in a file there, or on stdin with `send NAME -`")
        }
        ErrorKind::NotFound => {
            failure.next("install an OpenSSH client, or add it to PATH").exit(127)
        }
        _ => failure.next("check the `ssh` on your PATH").exit(126),
    }
}

/// The exit code or the error, for an outcome after which nothing more is tried.
pub fn exit_code(host: &str, outcome: Outcome) -> Result<u8> {
    let quoted = shell_quote(host);
    let unreachable = |message| Error::new(Code::DaemonUnreachable, message);
    Err(match outcome {
        Outcome::Finished(code) => return Ok(code),
        Outcome::Signalled(signal) => return Ok(128 + signal as u8),
        Outcome::Unreached(reason) if is_refused_login(&reason) => {
            unreachable(format!("cannot log in to {host}: {reason}"))
                .next(format!("check your user name and keys with `ssh -v {quoted}`"))
        }
        Outcome::Unreached(reason) => unreachable(format!("cannot reach {host}: {reason}"))
            .next(format!("check the name, the port and that sshd runs, with `ssh {quoted}`")),
        Outcome::Dropped(_) | Outcome::Silent | Outcome::Left => {
            unreachable(format!("lost the connection to {host}"))
                .next(format!("the command may have taken effect; see `harness --host {quoted} list`"))
        }
        Outcome::Missing => {
            Error::new(Code::SpawnFailed, format!("harness is not installed on {host}"))
                .next(format!("copy it there with `harness --host {quoted} install`"))
                .exit(127)
        }
        Outcome::NoTerminal => {
            Error::new(Code::BadRequest, format!("attaching needs a terminal, and {host} gives this login none"))
                .next("use `run -d`, `logs` and `send`, or see to no-pty in authorized_keys and PermitTTY there")
        }
        Outcome::NotBegun(status) => Error::new(
            Code::SpawnFailed,
            format!("harness did not start on {host}: the login ended with status {status}"),
        )
        .next(format!("put a static build there with `harness --host {quoted} install`"))
        .exit(126),
    })
}
