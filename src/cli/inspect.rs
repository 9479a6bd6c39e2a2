//! `list`, `describe` and `logs`.

use std::fmt::Write;

use serde_json::Value;

use super::table;
use crate::client::{Client, Wants};
use crate::cmdline::{Args, Context, Flag, Takes, Verb, output};
use crate::config::bytes::Bytes;
use crate::config::paths;
use crate::config::state::{self, State};
use crate::error::Result;
use crate::json::object;
use crate::protocol::Info;
use crate::protocol::frame;
use crate::text;

pub const LIST: Verb = Verb::new("list", "Show every harness", list).aliases(&["ls"]);

pub const DESCRIBE: Verb = Verb::new("describe", "Show all about one harness", describe)
    .operands("NAME", Takes::Between(1, 1));

pub const LOGS: Verb = Verb::new("logs", "Print a harness's history and screen as text", logs)
    .operands("NAME", Takes::Between(1, 1))
    .flags(&[
        Flag::valued("lines", "N|all", "How many of the last lines; 200 by default").short('n'),
        Flag::switch("follow", "Go on until it exits, and return its status").short('f'),
        Flag::switch("ansi", "Keep colours and attributes"),
    ]);

pub fn parse_lines(text: &str) -> Option<usize> {
    if text == "all" { Some(usize::MAX) } else { text.parse().ok() }
}

fn list(args: &Args) -> Result<u8> {
    show_list(args, &|_| true, "nothing is registered; start a program with `harness run PROGRAM`")
}

/// Prints some of the harnesses, or with none, a hint.
pub fn show_list(args: &Args, wanted: &dyn Fn(&Info) -> bool, hint: &str) -> Result<u8> {
    let mut client = Context::new(args)?.try_connect(Wants::Control)?;
    let mut infos = client.as_mut().map_or(Ok(Vec::new()), Client::list)?;
    infos.retain(wanted);
    match (args.json(), infos.is_empty()) {
        (true, _) => output::json(&infos)?,
        (false, false) => table::print(&infos)?,
        (false, true) if client.is_some() => output::note(hint),
        (false, true) => {}
    }
    if client.is_none() {
        output::note(&no_server_hint());
    }
    Ok(0)
}

fn no_server_hint() -> String {
    let stored =
        paths::state_folder().and_then(|folder| State::read(&folder.join(state::FILE_NAME)).ok());
    let projects: Vec<String> =
        stored.unwrap_or_default().projects.into_iter().map(|project| project.name).collect();
    match projects.join(", ") {
        none if none.is_empty() => "no server is running; `harness run PROGRAM` starts one".into(),
        names => format!(
            "no server is running; `harness up` or `harness run` starts one, and with it these projects: {names}"
        ),
    }
}

fn describe(args: &Args) -> Result<u8> {
    let name = &args.words()[0];
    let reply =
        Context::new(args)?.connect_for(name)?.call("describe", object! { "name": name })?;
    if args.json() {
        return output::json(&reply).map(|()| 0);
    }
    let info: Info = frame::read(&reply)?;
    let started = info
        .started_at
        .as_ref()
        .zip(info.age_s)
        .map(|(at, age)| format!("{at} ({} ago)", text::age(age)));
    let mut lines = vec![
        ("name", Some(info.name.clone())),
        ("state", Some(table::state(&info))),
        ("problem", info.problem.clone()),
        ("description", info.description.clone()),
        ("provenance", Some(info.provenance.to_string())),
        ("project", info.project.clone()),
        ("kind", Some(info.kind.clone())),
        ("command", Some(table::command_line(&info))),
        ("workdir", Some(info.workdir.text().into())),
        ("scratch dir", Some(info.scratch_dir.text().into())),
        ("pid", info.pid.map(|pid| pid.to_string())),
        ("started", started),
        ("idle", Some(text::age(info.idle_s))),
        ("last exit", info.last_exit_code.map(|code| code.to_string())),
        ("restart", Some(format!("{} ({} so far)", info.restart, info.restart_count))),
        ("enabled", (!info.enabled).then(|| "no".into())),
        ("size", Some(format!("{}x{}", info.cols, info.rows))),
        ("title", info.title.clone()),
    ];
    lines.extend(
        reply["attached"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|viewer| ("viewer", Some(viewer_line(viewer)))),
    );
    output::fields(&lines)?;
    Ok(0)
}

fn viewer_line(viewer: &Value) -> String {
    let mut line = viewer["tty"].as_str().unwrap_or("a terminal").to_owned();
    _ = write!(line, ", {}x{}, pid {}", viewer["cols"], viewer["rows"], viewer["pid"]);
    line + if viewer["read_only"] == true {
        ", read-only"
    } else if viewer["live"] == true {
        ", live"
    } else {
        ""
    }
}

fn logs(args: &Args) -> Result<u8> {
    let name = &args.words()[0];
    let lines = args.parsed("lines", "a number of lines, or all", parse_lines)?;
    let mut client = Context::new(args)?.connect_for(name)?;
    let (follow, ansi) = (args.has("follow"), args.has("ansi"));
    client.call(
        "logs",
        object! { "name": name, "lines": lines, "stream": true, "follow": follow, "ansi": ansi },
    )?;
    let mut text = Vec::new();
    let close = client.read_stream(&mut |piece| match args.json() {
        true => {
            text.extend_from_slice(piece);
            Ok(())
        }
        false => output::print(piece),
    })?;
    if args.json() {
        output::json(&object! { "name": close.name, "text": Bytes(text) })?;
    }
    if close.line > 0 {
        output::note(&format!(
            "{} lines left history before they could be read; `run --log` or `run --wait` loses none",
            close.line
        ));
    }
    Ok(close.code.unwrap_or(0) as u8)
}
