//! `send`, `capture`, `wait` and `events`: driving a program with no sleep.

use std::io::{Read, stdin};

use super::agent;
use super::all_hosts::{self, ALL_HOSTS};
use crate::client::{Wants, within};
use crate::cmdline::{
    Accepts, Args, Context, Flag, Takes, Verb, connect_to, look_at, output, time_flag,
};
use crate::config::bytes::Bytes;
use crate::error::{Code, Context as _, Result};
use crate::key::Key;
use crate::limits::HARNESSES;
use crate::pattern::Pattern;
use crate::protocol::request::{Capture, SendBreak, SendInput, Wait};

/// Long text goes in pieces, each when the program has taken the last.
const PIECE_BYTES: u64 = 256 * 1024;

pub const SEND: Verb = Verb::new("send", "Type text and keys into a harness", send)
    .operands("NAME [TEXT|-]", Takes::Between(1, 2))
    .details(
        "TEXT is literal, and - reads it from stdin. It goes as one paste if the program\n\
         has asked for pastes to be marked. Then come the keys, and last the Enter.",
    )
    .flags(&[
        Flag::switch("enter", "Press Enter at the end"),
        Flag::valued("key", "KEY", "Press a key: Enter, C-c, Up, F5; may be repeated"),
        Flag::switch("raw", "Send the text as typing, never as a paste"),
        Flag::switch("break", "First send a break on a serial line"),
    ]);

pub const CAPTURE: Verb = Verb::new("capture", "Print a harness's screen", capture)
    .operands("NAME", Takes::Between(1, 1))
    .flags(&[Flag::switch("ansi", "Keep colours and attributes")]);

pub const WAIT: Verb =
    Verb::new("wait", "Wait for a harness to exit, to print, to fall quiet or to need you", wait)
        .operands("NAME...", Takes::Between(1, HARNESSES))
        .details(
            "With no flag that says what for, it waits for the exit and returns that status.\n\
             --activity takes several names, and prints the first that is in such a state:\n\
             working, blocked, idle, done or error.",
        )
        .flags(&[
            Flag::valued("activity", "STATES", "One of these states, reached since the last send"),
            Flag::valued("for", "REGEX", "A line written since the last send, which it prints"),
            Flag::valued("idle", "TIME", "No output for this long"),
            Flag::valued("timeout", "TIME", "Give up after this long, with exit code 124"),
        ]);

pub const EVENTS: Verb =
    Verb::new("events", "Print one line of JSON for each change", events).flags(&[ALL_HOSTS]);

fn send(args: &Args) -> Result<u8> {
    let mut keys: Vec<String> =
        args.values("key").map(|key| key.to_string_lossy().into()).collect();
    if args.has("enter") {
        keys.push("Enter".into());
    }
    for key in &keys {
        Key::parse(key)?;
    }
    let mut source: Box<dyn Read> = match args.operands.get(1) {
        None if keys.is_empty() && !args.has("break") => {
            return Err(args.misuse("`send` needs TEXT, --key or --enter"));
        }
        Some(text) if text == "-" => Box::new(stdin()),
        text => Box::new(text.map_or(&[][..], |text| text.as_encoded_bytes())),
    };
    let (mut client, name) = connect_to(&Context::new(args)?, &args.words()[0], Accepts::NAME)?;
    if args.has("break") {
        let answer = client.call_with_json(&SendBreak { name: name.clone() })?;
        // An empty `send` would hide the far end's reply to the break from `wait --for`.
        if args.operands.len() == 1 && keys.is_empty() {
            return if args.json() { output::json(&answer.json).map(|()| 0) } else { Ok(0) };
        }
    }
    let mut was_blocked = false;
    let answer = loop {
        let mut text = Vec::new();
        let read = source.by_ref().take(PIECE_BYTES).read_to_end(&mut text);
        let count =
            read.or_next(Code::BadRequest, || "cannot read stdin".into(), "pipe the text in")?;
        let more = count as u64 == PIECE_BYTES;
        let answer = client.call_with_json(&SendInput {
            name: name.clone(),
            text: Bytes(text),
            keys: if more { Vec::new() } else { keys.clone() },
            raw: args.has("raw"),
            more,
            turn: None,
        })?;
        was_blocked |= answer.reply.blocked;
        if !more {
            break answer;
        }
    };
    if was_blocked {
        output::note(&format!(
            "warning: {name} was blocked, so that went to its dialog, where any text may count as a yes; `harness ask` is safer"
        ));
    }
    if args.json() {
        output::json(&answer.json)?;
    } else if answer.reply.queued {
        output::note(&format!("{name} is not reading; the input is queued for when it does"));
    }
    Ok(0)
}

fn capture(args: &Args) -> Result<u8> {
    let (mut client, name) = look_at(&Context::new(args)?, &args.words()[0])?;
    let answer =
        client.call_with_json(&Capture { name, ansi: args.has("ansi"), ..Capture::default() })?;
    if args.json() {
        output::json(&answer.json)?;
    } else {
        output::print(answer.reply.text)?;
    }
    Ok(0)
}

fn wait(args: &Args) -> Result<u8> {
    match (args.has("activity"), args.has("for") || args.has("idle")) {
        (true, true) => return Err(args.misuse("--activity goes with neither --for nor --idle")),
        (true, false) => return agent::wait(args),
        _ if args.operands.len() > 1 => {
            return Err(args.misuse("`wait` takes one NAME, unless --activity is given"));
        }
        _ => {}
    }
    let request = Wait {
        name: args.words().remove(0),
        pattern: args.text("for"),
        idle_ms: time_flag(args, "idle")?,
        timeout_ms: time_flag(args, "timeout")?,
    };
    if let Some(pattern) = &request.pattern {
        // A bad one is a usage error, even with no server to say so.
        Pattern::new(pattern)?;
        if request.idle_ms.is_some() {
            return Err(args.misuse("--for and --idle cannot both be given"));
        }
    }
    let context = Context::new(args)?;
    let timeout_ms = request.timeout_ms;
    let ask = move || {
        let (mut client, name) = connect_to(&context, &request.name, Accepts::NAME)?;
        client.call_with_json(&Wait { name, ..request })
    };
    let answer = within(timeout_ms, ask)?;
    if args.json() {
        output::json(&answer.json)?;
    } else if let Some(line) = &answer.reply.line {
        output::print(format!("{line}\n"))?;
    }
    Ok(answer.reply.code.unwrap_or(0) as u8)
}

fn events(args: &Args) -> Result<u8> {
    if args.has("all-hosts") {
        return all_hosts::events(args);
    }
    let mut client = Context::new(args)?.connect(Wants::Events)?;
    loop {
        let mut line = client.next_event()?;
        line.push(b'\n');
        output::print(line)?;
    }
}
