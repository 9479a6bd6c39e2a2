//! `logs`.

use serde_json::json;

use super::interleave::{self, Selection};
use crate::client::Client;
use crate::cmdline::{Accepts, Args, Context, Flag, Here, MANY, Takes, Verb, lines_flag, output};
use crate::config::bytes::Bytes;
use crate::error::{Code, Result};
use crate::protocol::request::{Describe, Lines, Logs};
use crate::protocol::{LogNote, LogPart, LogSplitter};

pub const LOGS: Verb = Verb::new("logs", "Print the history and screen of harnesses as text", logs)
    .operands("NAME...", Takes::Between(0, MANY))
    .details(
        "Several harnesses, or a project, are interleaved under their names.\n\
         In a project's folder, no NAME means that project.",
    )
    .flags(&[
        Flag::valued("lines", "N|all", "How many of the last lines; 200 by default").short('n'),
        Flag::switch("follow", "Go on until it exits, and return its status").short('f'),
        Flag::switch("ansi", "Keep colours and attributes"),
    ]);

fn logs(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let request = Logs {
        lines: lines_flag(args)?.map(Lines::Last),
        ansi: args.has("ansi"),
        stream: true,
        follow: args.has("follow"),
        notes: true,
        ..Logs::default()
    };
    let words = args.words();
    let Some(first) = words.first() else {
        let here = Here::find(&context);
        let project = here.name().ok_or_else(|| args.misuse("`logs` needs NAME"))?;
        let mut client = connect(&context, project)?;
        let selection = Selection::of_project(project, &client.list()?)?;
        return interleave::print(&context, client, selection, request, args.json());
    };
    let mut client = connect(&context, first)?;
    // The usual case needs neither the list nor the project's file.
    if words.len() == 1 {
        match print_one(&mut client, Logs { name: first.clone(), ..request }, args.json()) {
            Err(error) if matches!(error.code, Code::UnknownHarness | Code::AmbiguousName) => {}
            outcome => return outcome,
        }
    }
    let listed = client.list()?;
    let is_project = |word: &&String| Here::project(word, Accepts::PREFIX, &listed).is_some();
    let projects = words.iter().filter(is_project).cloned().collect();
    let mut selection = Selection { projects, names: Vec::new() };
    let mut names = Here::find(&context).expand(&words, Accepts::PREFIX, &listed, |_| true);
    if words.len() == 1 && selection.projects.is_empty() {
        return print_one(&mut client, Logs { name: names.remove(0), ..request }, args.json());
    }
    for mut name in names {
        if listed.iter().all(|info| info.name != name) {
            name = client.call(&Describe { name })?.info.name;
        }
        if !selection.names.contains(&name) {
            selection.names.push(name);
        }
    }
    interleave::print(&context, client, selection, request, args.json())
}

fn connect(context: &Context, name: &str) -> Result<Client> {
    context.connect_to_look()?.map_or_else(|| context.connect_for(name), Ok)
}

/// Only the program's text goes to stdout, so restarts are marked on stderr.
fn print_one(client: &mut Client, request: Logs, as_json: bool) -> Result<u8> {
    let close = if as_json {
        let (text, close) = client.read_logs(Logs { notes: false, ..request })?;
        output::json(&json!({ "name": close.name, "text": Bytes(text) }))?;
        close
    } else {
        let name = client.call(&request)?.name;
        let mut splitter = LogSplitter::default();
        client.read_stream(|piece| {
            for part in splitter.split(piece) {
                match part {
                    LogPart::Text(text) => output::print(text)?,
                    LogPart::Note(LogNote::Restart { at_us, code }) => {
                        output::note(&format!("{name} {}", interleave::restart_words(at_us, code)));
                    }
                    LogPart::Note(_) => {}
                }
            }
            Ok(())
        })?
    };
    if close.line > 0 {
        output::note(&interleave::missed_words(close.line));
    }
    Ok(close.code.unwrap_or(0) as u8)
}
