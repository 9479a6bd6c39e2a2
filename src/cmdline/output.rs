//! Everything that a verb prints goes through here, so a closed pipe is never a panic.

use std::borrow::Cow;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::{Mutex, OnceLock};

use serde::Serialize;
use serde_json::json;

use crate::error::{Code, Context, Error, Result, cause};
use crate::escape::sieve::Sieve;
use crate::protocol::VERSION;
use crate::protocol::reply::Started;
use crate::sys::account::variable;
use crate::text;

/// What the user calls this machine, if the command line has come through `--host`.
static HOST: OnceLock<String> = OnceLock::new();

/// Makes the commands that messages suggest from now on work from where the user sits.
pub fn set_host(host: &str) {
    HOST.get_or_init(|| text::shell_quote(host));
}

fn point_at_host(message: &str) -> String {
    let Some(host) = HOST.get() else { return message.to_owned() };
    ["`harness ", "with: harness "].iter().fold(message.to_owned(), |message, start| {
        message.replace(start, &format!("{start}--host {host} "))
    })
}

/// Each is there while its stream is a terminal and carries what another machine prints.
static STDOUT_SIEVE: Mutex<Option<Sieve>> = Mutex::new(None);
static STDERR_SIEVE: Mutex<Option<Sieve>> = Mutex::new(None);

/// While this lives, a terminal is sent only text and colours. A pipe gets every byte.
pub struct Distrust(());

impl Distrust {
    pub fn begin() -> Self {
        replace_sieve(&STDOUT_SIEVE, io::stdout().is_terminal().then(Sieve::default));
        replace_sieve(&STDERR_SIEVE, io::stderr().is_terminal().then(Sieve::default));
        Self(())
    }
}

impl Drop for Distrust {
    fn drop(&mut self) {
        if replace_sieve(&STDOUT_SIEVE, None).is_some_and(|sieve| sieve.has_styled) {
            // A terminal that cannot be written to needs no reset.
            _ = print("\x1b[0m");
        }
        if replace_sieve(&STDERR_SIEVE, None).is_some_and(|sieve| sieve.has_styled) {
            print_error("\x1b[0m");
        }
    }
}

fn replace_sieve(place: &Mutex<Option<Sieve>>, sieve: Option<Sieve>) -> Option<Sieve> {
    std::mem::replace(&mut *place.lock().ok()?, sieve)
}

fn sifted<'a>(sieve: &Mutex<Option<Sieve>>, bytes: &'a [u8]) -> Cow<'a, [u8]> {
    let passed = sieve.lock().ok().and_then(|mut sieve| Some(sieve.as_mut()?.pass(bytes)));
    passed.map_or(bytes.into(), |text| text.into_bytes().into())
}

/// Passes on another process's stderr. If ours is closed, that must not end the command.
pub fn print_error(bytes: impl AsRef<[u8]>) {
    _ = io::stderr().write_all(&sifted(&STDERR_SIEVE, bytes.as_ref()));
}

pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(&sifted(&STDOUT_SIEVE, bytes.as_ref())).and_then(|()| stdout.flush()).map_err(
        |error| {
            let failure = Error::new(Code::Internal, format!("cannot write: {}", cause(&error)))
                .next("check where stdout leads");
            // A reader that has seen enough is no failure.
            if error.kind() == ErrorKind::BrokenPipe { failure.exit(0) } else { failure }
        },
    )
}

pub fn json(value: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(value).context(Code::Internal, || "bad JSON".into())?;
    line.push(b'\n');
    print(line)
}

/// One line for a person, on stderr. If that fails, there is nowhere to say so.
pub fn note(message: &str) {
    _ = writeln!(io::stderr(), "harness: {}", text::inert(&point_at_host(message)));
}

/// The same without our name, for one of many lines that belong together.
pub fn aside(line: &str) {
    _ = writeln!(io::stderr(), "{}", text::inert(line));
}

/// Tells of what a program that has just started could not be given.
pub fn note_shortfall(started: &Started) {
    if let Some(warning) = &started.warning {
        note(&format!("{warning}; see `harness doctor`"));
    }
}

pub fn report(error: &Error, as_json: bool) {
    if error.exit == 0 || error.message.is_empty() {
        return;
    }
    if as_json {
        let next = error.next.as_deref().map(point_at_host);
        // There is nowhere left to tell of a failure to print this.
        _ = json(
            &json!({ "error": { "code": error.code, "message": error.message, "next": next } }),
        );
        return;
    }
    note(&error.message);
    if let Some(next) = &error.next {
        _ = writeln!(io::stderr(), "  next: {}", text::inert(&point_at_host(next)));
    }
}

pub fn version(as_json: bool) -> Result<()> {
    if as_json {
        json(&json!({ "version": VERSION }))
    } else {
        print(format!("harness {VERSION}\n"))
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
        Some(format!("{:12} {}\n", format!("{name}:"), text::inert(value.as_ref()?)))
    };
    print(fields.iter().filter_map(line).collect::<String>())
}

/// Returns the first error, after telling of the others.
pub fn first_error(errors: Vec<Error>) -> Result<()> {
    for error in errors.iter().skip(1) {
        note(&error.message);
    }
    errors.into_iter().next().map_or(Ok(()), Err)
}
