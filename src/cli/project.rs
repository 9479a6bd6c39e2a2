//! `up`, `down`, `ps` and `reload`.

use std::path::PathBuf;

use serde_json::Value;

use super::{inspect, table};
use crate::client::Wants;
use crate::cmdline::{Args, Context, Takes, Verb, output};
use crate::config::bytes::Bytes;
use crate::config::file::Project;
use crate::config::paths;
use crate::error::{Code, Error, Result};
use crate::json::object;
use crate::protocol::Info;
use crate::protocol::frame;
use crate::sys::account;
use crate::text;

pub const UP: Verb = Verb::new("up", "Start the harnesses in this project's harness.toml", up)
    .aliases(&["project up"])
    .details("Run again, it applies the difference.");

pub const DOWN: Verb = Verb::new("down", "Stop a project's harnesses and forget them", down)
    .aliases(&["project down"])
    .operands("[PROJECT]", Takes::Between(0, 1));

pub const PS: Verb = Verb::new("ps", "Show a project's harnesses", ps)
    .aliases(&["project ps"])
    .operands("[PROJECT]", Takes::Between(0, 1))
    .details("Outside any project, it shows those of all projects.");

pub const RELOAD: Verb = Verb::new("reload", "Apply the global config file", reload);

fn find_file(context: &Context) -> Result<PathBuf> {
    Project::find(&paths::absolute(".".as_ref())?, &context.paths)
}

fn own_path() -> Option<Bytes> {
    account::variable("PATH").map(Bytes::of)
}

fn up(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let Project { name, root, harnesses } = Project::read(&find_file(&context)?)?;
    if harnesses.is_empty() {
        output::note(&format!("{name} has no [harness.NAME] table; see `man harness.toml`"));
    }
    let request = object! { "name": name, "harnesses": harnesses, "root": Bytes::of(root), "path": own_path() };
    report(args, &context.connect_or_start(Wants::Control)?.call("project_up", request)?)
}

fn down(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let request = match args.words().pop() {
        Some(name) => object! { "name": name },
        // The folder is enough, so a broken file does not keep a project up.
        None => {
            let file = find_file(&context)?;
            object! { "name": Project::read(&file).ok().map(|project| project.name), "root": file.parent().map(Bytes::of) }
        }
    };
    let mut client = context.try_connect(Wants::Control)?.ok_or_else(|| {
        Error::new(Code::UnknownProject, "no project is up: no server is running")
            .next("to forget a stored project, run `harness up` and then `harness down`")
    })?;
    report(args, &client.call("project_down", request)?)
}

fn ps(args: &Args) -> Result<u8> {
    let here = || {
        find_file(&Context::new(args).ok()?)
            .ok()
            .map(|file| Project::read(&file).map(|project| project.name))
    };
    let project = args.words().pop().map(Ok).or_else(here).transpose()?;
    let is_wanted =
        |info: &Info| info.project.is_some() && (project.is_none() || info.project == project);
    let what =
        project.as_ref().map_or("no project is up".into(), |name| format!("{name} is not up"));
    inspect::show_list(args, &is_wanted, &format!("{what}; run `harness up` in a project's folder"))
}

fn reload(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let config =
        context.paths.config.as_ref().filter(|_| context.paths.config_is_named).map(Bytes::of);
    report(
        args,
        &context
            .connect(Wants::Control)?
            .call("reload", object! { "config": config, "path": own_path() })?,
    )
}

/// Says what applying a file has done. A harness that could not start fails the command.
fn report(args: &Args, answer: &Value) -> Result<u8> {
    let items = |key: &str| answer[key].as_array().into_iter().flatten();
    output::warn(answer);
    if !args.json() {
        let removed = items("removed")
            .filter_map(Value::as_str)
            .map(|name| format!("{}: removed\n", text::inert(name)));
        output::print(removed.collect::<String>())?;
        let infos: Vec<Info> = frame::read(&answer["harnesses"])?;
        if !infos.is_empty() {
            table::print(&infos)?;
        }
        for info in &infos {
            let (name, quoted) = (&info.name, text::shell_quote(&info.name));
            if info.config_changed {
                output::note(&format!(
                    "{name} runs as it was defined before; `harness restart {quoted}` applies the change"
                ));
            } else if info.state.to_string() == "stopped" && info.enabled {
                output::note(&format!("{name} stays stopped until `harness start {quoted}`"));
            }
        }
    }
    let failure = |item: &Value| {
        let error: Error = frame::read(&item["error"]).ok()?;
        Some(error.at(item["name"].as_str()?).exit(1))
    };
    output::first_error(items("failures").filter_map(failure).collect())?;
    if args.json() {
        output::json(answer)?;
    }
    Ok(0)
}
