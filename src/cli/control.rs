//! `start`, `stop`, `restart` and `rm`. Each takes many names, and returns when its work is done.

use serde_json::Value;

use crate::client::{Action, Answer, Client, Wants};
use crate::cmdline::{Args, Context, Flag, MANY, Takes, Verb, output, time_flag};
use crate::error::{Code, Result};
use crate::protocol::reply::{Removed, Settled};
use crate::protocol::request::{Remove, Restart, Start, Stop};
use crate::protocol::{Info, Provenance, RunState};
use crate::text;

const NAMES: Takes = Takes::Between(0, MANY);
const ALL: Flag = Flag::switch("all", "Every harness");
const TIMEOUT: Flag = Flag::valued("timeout", "TIME", "How long a program has before SIGKILL");

pub const START: Verb =
    Verb::new("start", "Start harnesses that are not running", |args| control(args, Action::Start))
        .operands("NAME...", NAMES)
        .flags(&[ALL]);

pub const STOP: Verb =
    Verb::new("stop", "Stop harnesses, and keep their history", |args| control(args, Action::Stop))
        .operands("NAME...", NAMES)
        .flags(&[ALL, TIMEOUT]);

pub const RESTART: Verb = Verb::new("restart", "Stop harnesses and start them again", |args| {
    control(args, Action::Restart)
})
.operands("NAME...", NAMES)
.flags(&[ALL, TIMEOUT]);

pub const RM: Verb =
    Verb::new("rm", "Stop harnesses and forget them", |args| control(args, Action::Remove))
        .operands("NAME...", NAMES)
        .flags(&[
            Flag::switch("exited", "Every scratchpad that has exited"),
            Flag::switch("force", "Kill at once").short('f'),
            TIMEOUT,
        ]);

/// What an action has done to one harness.
struct Done {
    name: String,
    /// `None` if it was removed.
    state: Option<RunState>,
    warning: Option<String>,
    json: Value,
}

impl From<Answer<Settled>> for Done {
    fn from(Answer { reply: Settled { info, warning }, json }: Answer<Settled>) -> Self {
        Self { name: info.name, state: Some(info.state), warning, json }
    }
}

impl From<Answer<Removed>> for Done {
    fn from(Answer { reply: Removed { name, warning }, json }: Answer<Removed>) -> Self {
        Self { name, state: None, warning, json }
    }
}

fn control(args: &Args, action: Action) -> Result<u8> {
    let context = Context::new(args)?;
    let timeout_ms = time_flag(args, "timeout")?;
    let mut names = args.words();
    let selector = if action == Action::Remove { "exited" } else { "all" };
    if names.is_empty() != args.has(selector) {
        return Err(args.misuse(format!("give either a NAME or --{selector}")));
    }
    let Some(mut client) = connect(&context, action, names.first())? else {
        return report(args, Vec::new());
    };
    if names.is_empty() {
        let selected = client.list()?.into_iter().filter(|info| is_selected(info, action));
        names = selected.map(|info| info.name).collect();
    }
    let names = names.into_iter();
    let force = args.has("force");
    let outcomes = match action {
        Action::Start => done(client.call_all(names.map(|name| Start { name }))?),
        Action::Stop => done(client.call_all(names.map(|name| Stop { name, timeout_ms }))?),
        Action::Restart => done(client.call_all(names.map(|name| Restart { name, timeout_ms }))?),
        Action::Remove => {
            done(client.call_all(names.map(|name| Remove { name, timeout_ms, force }))?)
        }
    };
    report(args, outcomes)
}

/// `None` if there is no server, and so nothing to do.
fn connect(context: &Context, action: Action, name: Option<&String>) -> Result<Option<Client>> {
    match (action, name) {
        (Action::Start | Action::Restart, _) => context.connect_or_start(Wants::Control).map(Some),
        (_, None) => context.try_connect(Wants::Control),
        (_, Some(name)) => {
            context.connect_for(name).map(Some).map_err(|error| match (action, error.code) {
                (Action::Remove, Code::UnknownHarness) => error.code(Code::NotRemovable),
                _ => error,
            })
        }
    }
}

/// Whether `--all` or `--exited` takes it in.
fn is_selected(info: &Info, action: Action) -> bool {
    match action {
        Action::Remove => {
            info.provenance == Provenance::Scratch
                && matches!(info.state, RunState::Exited | RunState::Failed)
        }
        Action::Stop => true,
        // One that is disabled starts only by name.
        Action::Start | Action::Restart => info.enabled || info.is_running(),
    }
}

fn done(outcomes: Vec<Result<impl Into<Done>>>) -> Vec<Result<Done>> {
    outcomes.into_iter().map(|outcome| outcome.map(Into::into)).collect()
}

fn report(args: &Args, outcomes: Vec<Result<Done>>) -> Result<u8> {
    let mut all_done = Vec::new();
    let mut errors = Vec::new();
    for outcome in outcomes {
        match outcome {
            Ok(done) => all_done.push(done),
            Err(error) => errors.push(error),
        }
    }
    // A warning is about the state file, so it is the same for all.
    if let Some(warning) = all_done.first().and_then(|done| done.warning.as_ref()) {
        output::note(warning);
    }
    if !args.json() {
        output::print(all_done.iter().map(line).collect::<String>())?;
    }
    output::first_error(errors)?;
    if args.json() {
        output::json(&all_done.into_iter().map(|done| done.json).collect::<Value>())?;
    }
    Ok(0)
}

fn line(done: &Done) -> String {
    let state = done.state.as_ref().map_or("removed".into(), RunState::to_string);
    format!("{}: {state}\n", text::inert(&done.name))
}
