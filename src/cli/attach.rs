//! `attach` and `detach`.

use crate::client::{Client, Wants, connect_to_stored};
use crate::cmdline::{
    Accepts, Args, Context, Flag, Takes, Verb, connect_to, full_name, is_interactive, lines_flag,
    output,
};
use crate::error::{Code, Error, Result};
use crate::protocol::Info;
use crate::protocol::request::{Describe, Detach, FindSession};
use crate::stay::{self, Plan};
use crate::sys::account;

pub const ATTACH: Verb = Verb::new("attach", "Return to a session or a harness", attach)
    .aliases(&["a"])
    .operands("[NAME]", Takes::Between(0, 1))
    .details(
        "With no NAME: the only session in which something runs, or a kept one that is\n\
         all there is, or else the picker.",
    )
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
    let lines = lines_flag(args)?;
    let (mut client, name) = match args.words().pop() {
        Some(word) => {
            let mut client = context.connect_for_stored(&word, |_| is_interactive())?;
            let name = full_name(&context, &mut client, &word, Accepts::ANY)?;
            (Some(client), Some(name))
        }
        None => {
            let mut client = context.try_connect(Wants::Control)?;
            let mut name = only_running(client.as_mut());
            if name.is_err()
                && is_interactive()
                && let Some(session) = only_kept(&context, client.as_mut())
            {
                client = Some(context.connect_or_start(Wants::Control)?);
                name = Ok(session);
            }
            (client, if is_interactive() { name.ok() } else { Some(name?) })
        }
    };
    if !is_interactive()
        && let (Some(client), Some(name)) = (&mut client, &name)
    {
        // A wrong name is the better thing to be told.
        if client.call(&FindSession { name: name.clone(), strict: false }).is_err() {
            client.call(&Describe { name: name.clone() })?;
        }
        return Err(Error::new(Code::BadRequest, "attaching needs a terminal on stdin and stdout")
            .next("use `ssh -t`, or from a script `harness logs`, `capture` and `send`"));
    }
    let plan = Plan {
        client,
        name,
        or_session: true,
        lines,
        read_only: args.has("ro"),
        detach_others: args.has("detach-others"),
        screen_keys: false,
        follows_escape: false,
        last_words: None,
    };
    stay::run(args, &context, &settings, plan)
}

/// Bare `harness`, at a terminal.
pub fn pick(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let settings = context.settings()?;
    let plan = Plan { client: context.try_connect(Wants::Control)?, ..Plan::default() };
    stay::run(args, &context, &settings, plan)
}

/// The name of the only harness that is running, or of the session that has all that are.
fn only_running(client: Option<&mut Client>) -> Result<String> {
    let none = || {
        Error::new(Code::UnknownHarness, "no harness is running")
            .next("start one with `harness run PROGRAM`")
    };
    let client = client.ok_or_else(none)?;
    let running: Vec<Info> = client.list()?.into_iter().filter(Info::is_running).collect();
    match &running[..] {
        [] => Err(none()),
        [only] => Ok(only.name.clone()),
        [first, rest @ ..] if rest.iter().all(|it| it.session_name() == first.session_name()) => {
            Ok(first.session.clone())
        }
        _ => {
            let names: Vec<&str> = running.iter().map(|info| info.name.as_str()).collect();
            let message = format!("several harnesses are running: {}", names.join(", "));
            Err(Error::new(Code::AmbiguousName, message).next("give one of those names"))
        }
    }
}

/// The name of a kept session that is stopped, if there is nothing else, as after a reboot.
fn only_kept(context: &Context, client: Option<&mut Client>) -> Option<String> {
    let infos = match client {
        Some(client) => client.list(),
        None => connect_to_stored(&context.paths).ok()??.list(),
    };
    let infos = infos.ok()?;
    let session = &infos.first()?.session;
    infos.iter().all(|it| it.can_resume() && it.session == *session).then(|| session.clone())
}

fn detach(args: &Args) -> Result<u8> {
    let inside = account::variable("HARNESS_NAME").map(|name| name.to_string_lossy().into_owned());
    let name = args
        .words()
        .pop()
        .or(inside)
        .ok_or_else(|| args.misuse("`detach` needs a NAME outside a harness"))?;
    let (mut client, name) = connect_to(&Context::new(args)?, &name, Accepts::NAME)?;
    let answer = client.call_with_json(&Detach { name })?;
    if args.json() {
        output::json(&answer.json)?;
    }
    Ok(0)
}
