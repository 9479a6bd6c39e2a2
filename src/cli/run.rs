//! `run`: start a scratchpad, and attach to it.

use std::io::{self, PipeWriter, Write, stderr};
use std::path::PathBuf;
use std::thread;

use serde_json::Value;

use crate::client::{self, Client, Wants};
use crate::cmdline::{
    Accepts, Args, Context, Flag, Takes, Verb, full_name, is_interactive, output,
};
use crate::config::bytes::Bytes;
use crate::config::definition::{GENERIC, KINDS, kind_named};
use crate::config::settings::Settings;
use crate::config::{paths, serial};
use crate::error::{Code, Context as _, Error, Result, cause};
use crate::protocol::request::{FindSession, Keep, PassStdin, ScratchRun};
use crate::stay::{self, Plan};
use crate::sys::account;

pub const RUN: Verb = Verb::new("run", "Start a program as a scratchpad, and attach", run)
    .operands("[ARG...]", Takes::CommandAfter(0))
    .details(
        "All from the first ARG on is the program's, and no shell reads it. A first ARG\n\
         of claude, codex or crush selects that agent. With none, it runs your shell.",
    )
    .flags(&[
        Flag::switch("detach", "Print the name and return").short('d'),
        Flag::valued("name", "SLUG", "Name it SLUG and a suffix"),
        Flag::valued("in", "NAME", "Make it a window of the session of NAME"),
        Flag::valued("workdir", "DIR", "Start in this folder"),
        Flag::switch("scratch", "Start in its own scratch folder"),
        Flag::valued("kind", "KIND", "claude-code, codex, crush or generic"),
        Flag::valued("size", "COLSxROWS", "Its size until a viewer attaches"),
        Flag::switch("rm", "Remove it when it exits"),
        Flag::switch("keep", "Have its session come back after a reboot"),
        Flag::switch("reuse", "Take the running or kept one with this name, if any"),
        Flag::switch("wait", "Print its output and return its status"),
        Flag::switch("stdin", "With --wait, feed it this command's stdin"),
        Flag::valued("log", "FILE", "Append its raw output to a file"),
        Flag::valued("serial", "DEVICE", "Open a serial line instead of a program"),
        Flag::valued("baud", "N", "The line's speed; 115200 by default"),
        Flag::valued("stty", "OPTIONS", "Its other settings, as in 7E1,crtscts; 8N1 by default"),
    ]);

fn run(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let attaches = !(args.has("detach") || args.has("wait") || args.json()) && is_interactive();
    let settings = context.settings()?;
    let mut request = request(args, attaches, &settings)?;

    let mut client = match args.text("in") {
        Some(name) => {
            // Asked first, since a server with no sessions would start the program on its own.
            let mut client = context.connect_for_kept(&name)?;
            let name = full_name(&context, &mut client, &name, Accepts::SESSION)?;
            request.session = Some(client.call(&FindSession { name, strict: false })?.name);
            client
        }
        None => context.connect_or_start(Wants::Control)?,
    };
    let feed = args.has("stdin").then(|| pass_stdin(&mut client)).transpose()?;
    let answer = client.start(request)?;
    feed.map_or(Ok(()), start_feeding)?;
    output::note_shortfall(&answer.reply);
    if let Some(warning) = client::locale_warning() {
        output::note(&warning);
    }
    let name = answer.reply.name;
    if args.has("wait") {
        // stdout is the program's alone. The name is only a courtesy, so a closed stderr is no failure.
        _ = writeln!(stderr(), "{name}");
        return follow(args, &mut client, answer.json);
    }
    if args.has("keep") {
        await_save(&mut client, &name);
    }
    if args.json() {
        output::json(&answer.json)?;
    } else {
        output::print(format!("{name}\n"))?;
    }
    if !attaches {
        return Ok(0);
    }
    let plan = Plan { client: Some(client), name: Some(name), ..Plan::default() };
    stay::run(args, &context, &settings, plan)
}

/// The program runs whatever comes of this, and may have ended and gone already.
fn await_save(client: &mut Client, name: &str) {
    let kept = client.call(&Keep { name: name.into(), undo: false });
    if let Some(warning) = kept.ok().and_then(|kept| kept.warning) {
        output::note(&warning);
    }
}

fn request(args: &Args, attaches: bool, settings: &Settings) -> Result<ScratchRun> {
    check_serial_flags(args)?;
    if args.has("stdin") && (!args.has("wait") || args.has("reuse") || args.has("serial")) {
        return Err(args.misuse("--stdin needs --wait, and neither --reuse nor --serial"));
    }
    let mut words: Vec<Bytes> = args.operands.iter().map(Bytes::of).collect();
    let mut kind = args.parsed("kind", &format!("one of {}", KINDS.join(", ")), kind_named)?;
    if kind.is_none()
        && let Some(named) = words.first().and_then(|word| kind_named(&word.text()))
    {
        kind = Some(named);
        words.remove(0);
    }
    let kind = kind.unwrap_or(GENERIC);
    if kind == GENERIC && words.is_empty() && !args.has("serial") {
        if !attaches {
            return Err(args.misuse("`run` needs a command, unless it attaches at a terminal"));
        }
        words.push(Bytes::of(account::shell()));
    }
    let mut request = client::scratch_run(kind, words, settings);
    if attaches {
        client::leave_status_row(&mut request, settings, args.has("in"));
    }
    let size = args.parsed("size", "columns and rows, as in 120x40", |text| {
        let (cols, rows) = text.split_once(['x', 'X'])?;
        cols.parse::<u32>().ok().zip(rows.parse::<u32>().ok())
    })?;
    if let Some((cols, rows)) = size {
        request.resize(cols as usize, rows as usize);
    }
    match (args.value("workdir"), args.has("scratch")) {
        (Some(_), true) => return Err(args.misuse("--workdir and --scratch cannot both be given")),
        (Some(folder), false) => {
            let folder = paths::expand(folder.as_ref(), "".as_ref());
            request.start_in(&paths::logical(&folder)?);
        }
        (None, true) => request.in_scratch = true,
        (None, false) => {
            let next = "change to a folder that exists, or give --workdir";
            std::env::current_dir().or_next(
                Code::SpawnFailed,
                || "cannot use the current folder".into(),
                next,
            )?;
        }
    }
    if let Some(device) = args.value("serial") {
        client::use_serial(&mut request.definition, &paths::expand(device.as_ref(), "".as_ref()))?;
        request.definition.baud = args.parsed("baud", serial::BAUD_FORMS, serial::parse_baud)?;
        request.definition.stty = args.text("stty");
        request.definition.serial_modes()?;
    }
    request.log = args.value("log").map(given_path).transpose()?.map(Bytes::of);
    request.token = args.text("token");
    request.definition.name = args.text("name");
    request.rm = args.has("rm");
    request.keep = args.has("keep");
    request.reuse = args.has("reuse");
    request.attach = attaches;
    request.stdin_passed = args.has("stdin");
    request.pipe = args.has("wait");
    Ok(request)
}

/// A terminal would echo the input, cut its lines and obey its control bytes, so it goes through a
/// pipe. Our own stdin is not passed, since the program may outlive this command.
fn pass_stdin(client: &mut Client) -> Result<PipeWriter> {
    let failed = || "cannot make a pipe".into();
    let (reader, writer) = io::pipe().or_next(Code::SpawnFailed, failed, "close some files")?;
    client.call_passing(&PassStdin {}, &reader)?;
    Ok(writer)
}

fn start_feeding(mut pipe: PipeWriter) -> Result<()> {
    let feed = move || match io::copy(&mut io::stdin().lock(), &mut pipe) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            output::note(&format!("cannot read stdin: {}; the input ends here", cause(&error)));
        }
        _ => {}
    };
    let started = thread::Builder::new().spawn(feed).map(drop);
    started.or_next(Code::Internal, || "cannot feed the program".into(), "end some processes")
}

fn check_serial_flags(args: &Args) -> Result<()> {
    if !args.has("serial") && (args.has("baud") || args.has("stty")) {
        return Err(args.misuse("--baud and --stty need --serial DEVICE"));
    }
    if args.has("serial") && (args.has("kind") || !args.operands.is_empty()) {
        return Err(Error::usage("--serial runs no program, so it takes no ARG or --kind")
            .next("give a speed with --baud, and other settings with --stty"));
    }
    Ok(())
}

/// A shell leaves the `~` of `--flag=~/x` alone.
fn given_path(path: &std::ffi::OsStr) -> Result<PathBuf> {
    paths::absolute(&paths::expand(path.as_ref(), "".as_ref()))
}

/// Under `--json` the output is left to `logs`, so that stdout is one value.
fn follow(args: &Args, client: &mut Client, mut started: Value) -> Result<u8> {
    let close =
        client.read_stream(|bytes| if args.json() { Ok(()) } else { output::print(bytes) })?;
    if let Some(warning) = &close.warning {
        output::note(warning);
    }
    if args.json() {
        // The server's answer is printed as it came, with the status added.
        started["code"] = close.code.into();
        output::json(&started)?;
    }
    Ok(close.code.unwrap_or(1) as u8)
}
