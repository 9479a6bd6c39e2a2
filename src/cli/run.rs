//! `run`: start a scratchpad, and attach to it.

use std::io::{Write, stderr, stdin, stdout};
use std::path::PathBuf;

use serde_json::Value;

use super::attach::Session;
use crate::client::{Client, Wants};
use crate::cmdline::{Args, Context, Flag, Takes, Verb, is_interactive, output};
use crate::config::bytes::Bytes;
use crate::config::definition::{GENERIC, KINDS, kind_named};
use crate::config::paths;
use crate::config::settings::Settings;
use crate::error::{Code, Context as _, Result};
use crate::json::{ToJson, object};
use crate::sys::{account, process, pty};

pub const RUN: Verb = Verb::new("run", "Start a program as a scratchpad, and attach", run)
    .operands("[ARG...]", Takes::CommandAfter(0))
    .details(
        "All from the first ARG on is the program's, and no shell reads it. A first ARG\n\
         of claude, codex or crush selects that agent. With none, it runs your shell.",
    )
    .flags(&[
        Flag::switch("detach", "Print the name and return").short('d'),
        Flag::valued("name", "SLUG", "Name it SLUG and a suffix"),
        Flag::valued("workdir", "DIR", "Start in this folder"),
        Flag::switch("scratch", "Start in its own scratch folder"),
        Flag::valued("kind", "KIND", "claude-code, codex, crush or generic"),
        Flag::valued("size", "COLSxROWS", "Its size until a viewer attaches"),
        Flag::switch("rm", "Remove it when it exits"),
        Flag::switch("reuse", "Take the running one with this slug, if any"),
        Flag::switch("wait", "Print its output and return its status"),
        Flag::valued("log", "FILE", "Append its raw output to a file"),
    ]);

fn run(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let attaches = !(args.has("detach") || args.has("wait") || args.json()) && is_interactive();
    let settings = context.settings()?;
    let mut request = request(args, attaches, &settings)?;
    (request["attach"], request["pipe"]) = (attaches.into(), args.has("wait").into());

    let mut client = context.connect_or_start(Wants::Control)?;
    let reply = client.call("scratch_run", request)?;
    let name = reply["name"].as_str().unwrap_or_default().to_owned();
    if args.has("wait") {
        _ = writeln!(stderr(), "{name}");
        return follow(args, &mut client, reply);
    }
    if args.json() {
        output::json(&reply)?
    } else {
        output::print(format!("{name}\n"))?
    }
    if attaches { Session::new(args, context, &settings, client, name).run() } else { Ok(0) }
}

/// A `scratch_run` of some words, as this process would have run them itself.
pub fn scratch_request(kind: &str, words: Vec<Bytes>, settings: &Settings) -> Value {
    let sizes = [pty::size(stdout()), pty::size(stdin()), pty::size(stderr())];
    let size = sizes.into_iter().flatten().find(|size| size[0] > 0 && size[1] > 0);
    object! {
        "harness": kind,
        "args": words,
        "workdir": std::env::current_dir().ok().map(Bytes::of),
        "env": std::env::vars_os().map(Bytes::assignment).collect::<Vec<_>>(),
        "umask": process::current_umask(),
        "cols": size.map(|size| size[0]),
        "rows": size.map(|size| size[1]),
        "scrollback": settings.scrollback,
    }
}

fn request(args: &Args, attaches: bool, settings: &Settings) -> Result<Value> {
    let mut words: Vec<Bytes> = args.operands.iter().map(Bytes::of).collect();
    let kind = match args.parsed("kind", &format!("one of {}", KINDS.join(", ")), kind_named)? {
        Some(kind) => kind,
        None => words
            .first()
            .and_then(|word| kind_named(&word.text()))
            .inspect(|_| _ = words.remove(0))
            .unwrap_or(GENERIC),
    };
    if kind == GENERIC && words.is_empty() {
        if !attaches {
            return Err(args.misuse("`run` needs a command, unless it attaches at a terminal"));
        }
        words.push(Bytes::of(account::shell()));
    }
    let mut request = scratch_request(kind, words, settings);
    let size = args.parsed("size", "columns and rows, as in 120x40", |text| {
        let (cols, rows) = text.split_once(['x', 'X'])?;
        cols.parse::<u32>().ok().zip(rows.parse::<u32>().ok())
    })?;
    if let Some((cols, rows)) = size {
        (request["cols"], request["rows"]) = (cols.into(), rows.into());
    }
    match (args.value("workdir"), args.has("scratch")) {
        (Some(_), true) => return Err(args.misuse("--workdir and --scratch cannot both be given")),
        (Some(folder), false) => {
            let folder = given_path(folder)?;
            request["workdir"] = Bytes::of(folder.canonicalize().unwrap_or(folder)).to_json();
        }
        (None, true) => request["in_scratch"] = true.into(),
        (None, false) => {
            let next = "change to a folder that exists, or give --workdir";
            std::env::current_dir().or_next(
                Code::SpawnFailed,
                || "cannot use the current folder".into(),
                next,
            )?;
        }
    }
    request["log"] = args.value("log").map(given_path).transpose()?.map(Bytes::of).to_json();
    request["token"] = args.text("token").to_json();
    request["name"] = args.text("name").to_json();
    (request["rm"], request["reuse"]) = (args.has("rm").into(), args.has("reuse").into());
    Ok(request)
}

/// A shell leaves the `~` of `--flag=~/x` alone.
fn given_path(path: &std::ffi::OsStr) -> Result<PathBuf> {
    paths::absolute(&paths::expand(path.as_ref(), "".as_ref()))
}

/// Under `--json` the output is left to `logs`, so that stdout is one value.
fn follow(args: &Args, client: &mut Client, mut reply: Value) -> Result<u8> {
    let close =
        client.read_stream(&mut |bytes| if args.json() { Ok(()) } else { output::print(bytes) })?;
    if args.json() {
        reply["code"] = close.code.to_json();
        output::json(&reply)?;
    }
    Ok(close.code.unwrap_or(1) as u8)
}
