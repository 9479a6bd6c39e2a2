//! `send`, `capture`, `wait` and `events`: driving a program with no sleep.

use std::io::{Read, stdin};

use serde_json::Value;

use crate::client::{self, Wants};
use crate::cmdline::{Args, Context, Flag, Takes, Verb, output, time_flag};
use crate::config::bytes::Bytes;
use crate::error::{Code, Context as _, Result};
use crate::json::object;
use crate::pattern::Pattern;
use crate::protocol::frame::Kind;
use crate::protocol::key::Key;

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
    ]);

pub const CAPTURE: Verb = Verb::new("capture", "Print a harness's screen", capture)
    .operands("NAME", Takes::Between(1, 1))
    .flags(&[Flag::switch("ansi", "Keep colours and attributes")]);

pub const WAIT: Verb =
    Verb::new("wait", "Wait for a harness to exit, to print or to fall quiet", wait)
        .operands("NAME", Takes::Between(1, 1))
        .details("With neither --for nor --idle, it waits for the exit and returns that status.")
        .flags(&[
            Flag::valued("for", "REGEX", "A line written since the last send, which it prints"),
            Flag::valued("idle", "TIME", "No output for this long"),
            Flag::valued("timeout", "TIME", "Give up after this long, with exit code 124"),
        ]);

pub const EVENTS: Verb = Verb::new("events", "Print one line of JSON for each change", events);

fn send(args: &Args) -> Result<u8> {
    let name = &args.words()[0];
    let mut keys: Vec<String> =
        args.values("key").map(|key| key.to_string_lossy().into()).collect();
    keys.extend(args.has("enter").then(|| "Enter".into()));
    keys.iter().try_for_each(|key| Key::parse(key).map(drop))?;
    let mut source: Box<dyn Read> = match args.operands.get(1) {
        None if keys.is_empty() => return Err(args.misuse("`send` needs TEXT, --key or --enter")),
        Some(text) if text == "-" => Box::new(stdin()),
        text => Box::new(text.map_or(&[][..], |text| text.as_encoded_bytes())),
    };
    let mut client = Context::new(args)?.connect_for(name)?;
    let answer = loop {
        let mut text = Vec::new();
        let read = source.by_ref().take(PIECE_BYTES).read_to_end(&mut text);
        let more =
            read.or_next(Code::BadRequest, || "cannot read stdin".into(), "pipe the text in")?
                as u64
                == PIECE_BYTES;
        let keys = if more { &[][..] } else { &keys };
        let request = object! { "name": name, "text": Bytes(text), "keys": keys, "raw": args.has("raw"), "more": more };
        let answer = client.call("send", request)?;
        if !more {
            break answer;
        }
    };
    if args.json() {
        output::json(&answer)?;
    } else if answer["queued"] == true {
        output::note(&format!("{name} is not reading; the input is queued for when it does"));
    }
    Ok(0)
}

fn capture(args: &Args) -> Result<u8> {
    let name = &args.words()[0];
    let answer = Context::new(args)?
        .connect_for(name)?
        .call("capture", object! { "name": name, "ansi": args.has("ansi") })?;
    if args.json() {
        output::json(&answer)?
    } else {
        output::print(answer["text"].as_str().unwrap_or_default())?
    }
    Ok(0)
}

fn wait(args: &Args) -> Result<u8> {
    let (name, pattern) = (&args.words()[0], args.text("for"));
    let (idle_ms, timeout_ms) = (time_flag(args, "idle")?, time_flag(args, "timeout")?);
    if pattern.as_deref().map(Pattern::new).transpose()?.is_some() && idle_ms.is_some() {
        return Err(args.misuse("--for and --idle cannot both be given"));
    }
    let request =
        object! { "name": name, "pattern": pattern, "idle_ms": idle_ms, "timeout_ms": timeout_ms };
    let answer = Context::new(args)?.connect_for(name)?.call("wait", request)?;
    match &answer["line"] {
        _ if args.json() => output::json(&answer)?,
        Value::String(line) => output::print(format!("{line}\n"))?,
        _ => {}
    }
    Ok(answer["code"].as_u64().unwrap_or(0) as u8)
}

fn events(args: &Args) -> Result<u8> {
    let mut client = Context::new(args)?.connect(Wants::Events)?;
    loop {
        let frame = client::refuse_errors(client.receive()?)?;
        if frame.kind == Kind::Event {
            output::print([&frame.payload[..], b"\n"].concat())?;
        }
    }
}
