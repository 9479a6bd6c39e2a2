//! `attach` and `detach`, and how a stay at the terminal begins and ends.

use super::hopping::Tour;
use crate::client::{Client, Departure, Wants};
use crate::cmdline::{Args, Context, Flag, Takes, Verb, is_interactive, output};
use crate::config::bytes::Bytes;
use crate::config::settings::{Prefix, Settings};
use crate::error::{Code, Error, Result};
use crate::json::object;
use crate::protocol::{Attach, Reason};
use crate::sys::account;
use crate::text::shell_quote;

pub const ATTACH: Verb = Verb::new("attach", "Return to a harness", attach)
    .aliases(&["a"])
    .operands("[NAME]", Takes::Between(0, 1))
    .details("With no NAME: the only one that is running, or else the picker.")
    .flags(&[
        Flag::switch("ro", "Only watch"),
        Flag::switch("detach-others", "Detach its other viewers"),
        Flag::valued("lines", "N", "Replay at most N lines of history"),
    ]);

pub const DETACH: Verb = Verb::new("detach", "Detach a harness's viewers", detach)
    .operands("[NAME]", Takes::Between(0, 1))
    .details("Inside a harness, NAME is that one.");

fn attach(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let settings = context.settings()?;
    let lines = args.parsed("lines", "a number of lines, or all", super::inspect::parse_lines)?;
    let (mut client, name) = match args.words().pop() {
        Some(name) => (Some(context.connect_for(&name)?), Some(name)),
        None => {
            let mut client = context.try_connect(Wants::Control)?;
            let name = only_running(client.as_mut());
            (client, if is_interactive() { name.ok() } else { Some(name?) })
        }
    };
    if let Some(client) = client.as_mut().filter(|_| !is_interactive()) {
        client.call("describe", object! { "name": name })?;
        return Err(Error::new(Code::BadRequest, "attaching needs a terminal on stdin and stdout")
            .next("use `ssh -t`, or from a script `harness logs`, `capture` and `send`"));
    }
    let mut session = Session::begin(args, context, &settings, client, name);
    session.options.lines = lines;
    (session.options.read_only, session.options.detach_others) =
        (args.has("ro"), args.has("detach-others"));
    session.run()
}

/// Bare `harness`, at a terminal.
pub fn pick(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let (settings, client) = (context.settings()?, context.try_connect(Wants::Control)?);
    Session::begin(args, context, &settings, client, None).run()
}

fn only_running(client: Option<&mut Client>) -> Result<String> {
    let none = || {
        Error::new(Code::UnknownHarness, "no harness is running")
            .next("start one with `harness run PROGRAM`")
    };
    let client = client.ok_or_else(none)?;
    let mut names: Vec<String> =
        client.list()?.into_iter().filter(|info| info.is_running()).map(|info| info.name).collect();
    if names.len() > 1 {
        let message = format!("several harnesses are running: {}", names.join(", "));
        return Err(Error::new(Code::AmbiguousName, message).next("give one of those names"));
    }
    names.pop().ok_or_else(none)
}

fn detach(args: &Args) -> Result<u8> {
    let inside = account::variable("HARNESS_NAME").map(|name| name.to_string_lossy().into_owned());
    let name = args
        .words()
        .pop()
        .or(inside)
        .ok_or_else(|| args.misuse("`detach` needs a NAME outside a harness"))?;
    let reply = Context::new(args)?.connect_for(&name)?.call("detach", object! { "name": name })?;
    if args.json() {
        output::json(&reply)?;
    }
    Ok(0)
}

/// A stay at the terminal, which may take several attaches.
pub struct Session<'a> {
    args: &'a Args,
    context: Context,
    settings: Settings,
    client: Option<Client>,
    starts_in_picker: bool,
    pub options: Attach,
}

impl<'a> Session<'a> {
    pub fn new(
        args: &'a Args,
        context: Context,
        settings: &Settings,
        client: Client,
        name: String,
    ) -> Self {
        Self::begin(args, context, settings, Some(client), Some(name))
    }

    /// With no name it starts in the picker, which needs no server.
    fn begin(
        args: &'a Args,
        context: Context,
        settings: &Settings,
        client: Option<Client>,
        name: Option<String>,
    ) -> Self {
        let starts_in_picker = name.is_none();
        let same_server = account::variable("HARNESS_SOCKET")
            .is_some_and(|socket| socket == context.paths.socket);
        let inside = account::variable("HARNESS_NAME").filter(|_| same_server);
        let options = Attach {
            name: name.unwrap_or_default(),
            prefix: settings.prefix.unwrap_or(Prefix::DEFAULT).0,
            agent: account::variable("SSH_AUTH_SOCK").map(Bytes::of),
            inside: inside.map(|name| name.to_string_lossy().into_owned()),
            token: args.text("token"),
            resume: args.has("resume"),
            in_place: args.has("in-place"),
            ..Attach::default()
        };
        Self { args, context, settings: *settings, client, starts_in_picker, options }
    }

    /// Returns the exit code.
    pub fn run(mut self) -> Result<u8> {
        let mut tour =
            Tour::new(&self.context, &self.settings, self.client.take(), self.options.clone())?;
        let outcome = tour.run(self.starts_in_picker);
        let (departure, is_dead) = tour.end();
        let departure = match (outcome, departure) {
            (Err(error), _) if is_dead => return Ok(error.exit),
            (Err(error), _) => return Err(error),
            (Ok(()), None) => return Ok(0),
            (Ok(()), Some(departure)) => departure,
        };
        let (message, code) = self.farewell(&departure);
        if self.args.json() {
            let close = &departure.close;
            output::json(
                &object! { "name": close.name, "reason": close.reason, "code": close.code },
            )?;
        } else if !is_dead {
            output::note(&message);
        }
        Ok(code)
    }

    /// One line on what happened and how to return, and the exit code.
    fn farewell(&self, Departure { close, signal }: &Departure) -> (String, u8) {
        let name = &close.name;
        let socket =
            self.args.text("socket").map(|path| format!(" --socket {}", shell_quote(&path)));
        let command = |verb: &str| {
            format!("harness{} {verb} {}", socket.as_deref().unwrap_or_default(), shell_quote(name))
        };
        let back = format!("return with: {}", command("attach"));
        let status = close.code.unwrap_or(1) as u8;
        match (close.reason, signal) {
            (Reason::Exited, _) if close.gone => {
                (format!("{name} exited with status {status}"), status)
            }
            (Reason::Exited, _) => (
                format!("{name} exited with status {status}; remove with: {}", command("rm")),
                status,
            ),
            (Reason::Removed | Reason::Stopped, _) if close.gone => {
                (format!("{name} was removed"), status)
            }
            (Reason::Removed | Reason::Stopped, _) => {
                (format!("{name} is stopped; start with: {}", command("start")), status)
            }
            (Reason::Shutdown, _) => (format!("the server is stopping, and {name} with it"), 1),
            (_, Some(signal)) => {
                (format!("detached by signal {signal}; {back}"), 128 + *signal as u8)
            }
            (Reason::HungUp, _) => (format!("the terminal hung up; {back}"), 129),
            (Reason::Displaced, _) => (format!("detached by another client; {back}"), 0),
            (Reason::Detached | Reason::Key, _) => (format!("detached; {back}"), 0),
        }
    }
}
