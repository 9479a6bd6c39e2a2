//! `up`, `down`, `ps` and `reload`.

use std::path::PathBuf;

use serde_json::json;

use super::progress::{self, NO_WAIT};
use super::{inspect, table};
use crate::client::{self, Answer, Wants};
use crate::cmdline::{Args, Context, Flag, MANY, Takes, Verb, output};
use crate::config::bytes::Bytes;
use crate::config::file::{Global, Project};
use crate::config::{order, paths};
use crate::error::{Code, Error, Result};
use crate::protocol::reply::{Applied, Failure};
use crate::protocol::request::{ProjectDown, ProjectUp, Reload};
use crate::protocol::{Info, RunState};
use crate::text;

pub const UP: Verb = Verb::new("up", "Start the harnesses in this project's harness.toml", up)
    .aliases(&["project up"])
    .operands("[NAME...]", Takes::Between(0, MANY))
    .details(
        "Each starts once those that it depends on are ready, and `up` returns when all are.\n\
         Run again, it applies the difference. With NAMEs, it takes only those and what they need.",
    )
    .flags(&[NO_WAIT, Flag::switch("detach", "Changes nothing: `up` never attaches").short('d')]);

pub const DOWN: Verb = Verb::new("down", "Stop a project's harnesses and forget them", down)
    .aliases(&["project down"])
    .operands("[PROJECT]", Takes::Between(0, 1));

pub const PS: Verb = Verb::new("ps", "Show a project's harnesses", ps)
    .aliases(&["project ps"])
    .operands("[PROJECT]", Takes::Between(0, 1))
    .details("Outside any project, it shows those of all projects.");

pub const RELOAD: Verb =
    Verb::new("reload", "Apply the global config file", reload).flags(&[NO_WAIT]);

fn find_file(context: &Context) -> Result<PathBuf> {
    Project::find(&paths::absolute(".".as_ref())?, &context.paths)
}

fn up(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let Project { name, root, harnesses } = Project::read(&find_file(&context)?)?;
    if harnesses.is_empty() {
        output::note(&format!("{name} has no [harness.NAME] table; see `man harness.toml`"));
    }
    let prefix = format!("{name}/");
    let short = |word: &String| word.strip_prefix(&prefix).unwrap_or(word).to_owned();
    let mut only: Vec<String> = args.words().iter().map(short).collect();
    if args.words() == [name.as_str()] && harnesses.iter().all(|it| it.name.as_ref() != Some(&name))
    {
        only.clear();
    }
    let selected = order::select(harnesses.clone(), &only)?;
    let selected: Vec<String> =
        selected.iter().flat_map(|it| &it.name).map(|it| format!("{prefix}{it}")).collect();
    let request = ProjectUp {
        name,
        harnesses,
        only,
        root: Some(Bytes::of(root)),
        path: paths::search_path(),
    };
    let mut client = context.connect_or_start(Wants::Control)?;
    client.check_can_run(&request.harnesses)?;
    if !selected.is_empty() && !client.hello.has_dependencies() {
        return Err(client::too_old_for("`up` with names"));
    }
    let mut answer = client.call_with_json(&request)?;
    if !selected.is_empty() {
        answer.reply.harnesses.retain(|info| selected.contains(&info.name));
        answer.reply.failures.retain(|failure| selected.contains(&failure.name));
        answer.json = json!(answer.reply);
    }
    report(&context, args, answer)
}

fn down(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let request = match args.words().pop() {
        Some(name) => ProjectDown { name: Some(name), root: None },
        // The folder is enough, so a broken file does not keep a project up.
        None => {
            let file = find_file(&context)?;
            let name = Project::read(&file).ok().map(|project| project.name);
            ProjectDown { name, root: file.parent().map(Bytes::of) }
        }
    };
    let mut client = context.try_connect(Wants::Control)?.ok_or_else(|| {
        Error::new(Code::UnknownProject, "no project is up: no server is running")
            .next("to forget a stored project, run `harness up` and then `harness down`")
    })?;
    report(&context, args, client.call_with_json(&request)?)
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
    let client = Context::new(args)?.try_connect(Wants::Control)?;
    inspect::show_list(
        args,
        client,
        is_wanted,
        &format!("{what}; run `harness up` in a project's folder"),
    )
}

fn reload(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let config = context.paths.named_config().map(Bytes::of);
    let request = Reload { config, path: paths::search_path() };
    let mut client = context.connect(Wants::Control)?;
    if !client.hello.has_dependencies() {
        // A mistake in the file is for the server to report.
        client.check_can_run(&Global::read(&context.paths).harnesses.unwrap_or_default())?;
    }
    report(&context, args, client.call_with_json(&request)?)
}

/// Says what applying a file has done. A harness that could not start, or is not ready in time,
/// fails the command.
fn report(context: &Context, args: &Args, answer: Answer<Applied>) -> Result<u8> {
    let Answer { reply: mut applied, mut json } = answer;
    if let Some(warning) = &applied.warning {
        output::note(warning);
    }
    let mut unready = Vec::new();
    if applied.harnesses.iter().any(Info::has_order) && !args.has("no-wait") {
        let wanted = applied.harnesses.iter().filter(|info| info.state != RunState::Stopped);
        let outcome = progress::wait(context, args, wanted.map(|it| it.name.clone()).collect())?;
        applied.harnesses =
            applied.harnesses.iter().filter_map(|it| outcome.info(&it.name).cloned()).collect();
        json["harnesses"] = json!(applied.harnesses);
        unready = outcome.failures;
        unready.retain(|(name, _)| applied.failures.iter().all(|failure| failure.name != *name));
    }
    if !args.json() {
        print_changes(&applied)?;
    }
    let error = |Failure { name, error }| error.at(&name).exit(1);
    let unready = unready.into_iter().map(|(_, error)| error);
    output::first_error(applied.failures.into_iter().map(error).chain(unready).collect())?;
    if args.json() {
        output::json(&json)?;
    }
    Ok(0)
}

fn print_changes(applied: &Applied) -> Result<()> {
    for name in &applied.removed {
        output::print(format!("{}: removed\n", text::inert(name)))?;
    }
    if !applied.harnesses.is_empty() {
        table::print(applied.harnesses.clone())?;
    }
    for info in &applied.harnesses {
        let name = &info.name;
        let quoted = text::shell_quote(name);
        if info.config_changed {
            output::note(&format!(
                "{name} runs as it was defined before; `harness restart {quoted}` applies the change"
            ));
        } else if info.state == RunState::Stopped && info.enabled {
            output::note(&format!("{name} stays stopped until `harness start {quoted}`"));
        }
    }
    Ok(())
}
