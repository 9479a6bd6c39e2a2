//! Everything that a verb prints goes through here, so a closed pipe is never a panic.

use std::io::{self, ErrorKind, IsTerminal, Write};

use serde::Serialize;

use super::remote::point_at_host;
use crate::error::{Code, Context, Error, Result, cause};
use crate::json::object;
use crate::sys::account::variable;
use crate::text;

pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    write_stdout(bytes.as_ref())
}

fn write_stdout(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(|error| {
        let failure = Error::new(Code::Internal, format!("cannot write: {}", cause(&error)))
            .next("check where stdout leads");
        // A reader that has seen enough is no failure.
        if error.kind() == ErrorKind::BrokenPipe { failure.exit(0) } else { failure }
    })
}

pub fn json(value: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(value).context(Code::Internal, || "bad JSON".into())?;
    line.push(b'\n');
    print(line)
}

/// One line for a person, on stderr.
pub fn note(message: &str) {
    _ = writeln!(io::stderr(), "harness: {}", text::inert(&point_at_host(message)));
}

pub fn report(error: &Error, as_json: bool) {
    if error.exit == 0 {
        return;
    }
    if as_json {
        let (code, message, next) = (error.code, &error.message, &error.next);
        let next = next.as_deref().map(point_at_host);
        _ = json(&object! { "error": object! { "code": code, "message": message, "next": next } });
        return;
    }
    note(&error.message);
    if let Some(next) = &error.next {
        _ = writeln!(io::stderr(), "  next: {}", text::inert(&point_at_host(next)));
    }
}

pub fn wants_colour() -> bool {
    io::stdout().is_terminal()
        && variable("NO_COLOR").is_none()
        && variable("TERM") != Some("dumb".into())
}

/// Names and values in two columns. Those with no value are left out.
pub fn fields(fields: &[(&str, Option<String>)]) -> Result<()> {
    let line = |(name, value): &(&str, Option<String>)| {
        Some(format!("{:13}{}\n", format!("{name}:"), text::inert(value.as_ref()?)))
    };
    print(fields.iter().filter_map(line).collect::<String>())
}

/// Returns the first error, after telling of the others.
pub fn first_error(errors: Vec<Error>) -> Result<()> {
    errors.iter().skip(1).for_each(|error| note(&error.message));
    errors.into_iter().next().map_or(Ok(()), Err)
}

/// Passes on what the server warns of in an answer.
pub fn warn(answer: &serde_json::Value) {
    answer["warning"].as_str().into_iter().for_each(note);
}
