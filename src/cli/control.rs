//! `start`, `stop`, `restart` and `rm`. Each takes many names, and returns when its work is done.
//! All but `rm` take a project too.

use std::collections::HashSet;
use std::io::stdin;

use serde_json::{Value, json};

use super::progress::{self, NO_WAIT};
use crate::client::{self, Action, Answer, Client, Wants};
use crate::cmdline::{
    Accepts, Args, Context, Flag, Here, MANY, Takes, Verb, is_interactive, output, time_flag,
};
use crate::config::order;
use crate::error::{Code, Error, Result};
use crate::protocol::reply::{Removed, Settled};
use crate::protocol::request::{FindSession, Remove, Restart, Start, Stop};
use crate::protocol::{Info, Provenance, RunState};
use crate::sys::tty;
use crate::text;

const NAMES: Takes = Takes::Between(0, MANY);
const ALL: Flag = Flag::switch("all", "Every harness");
const YES: Flag = Flag::switch("yes", "With --all, end scratchpads without asking").short('y');
/// A question names no more scratchpads than this.
const NAMED: usize = 10;
const OF_PROJECTS: &str =
    "A NAME may be a project. What a harness depends on is started first, and stopped last.";
const TIMEOUT: Flag = Flag::valued("timeout", "TIME", "How long a program has before SIGKILL");

pub const START: Verb =
    Verb::new("start", "Start harnesses that are not running", |args| control(args, Action::Start))
        .operands("NAME...", NAMES)
        .details(OF_PROJECTS)
        .flags(&[ALL, NO_WAIT]);

pub const STOP: Verb =
    Verb::new("stop", "Stop harnesses, and keep their history", |args| control(args, Action::Stop))
        .operands("NAME...", NAMES)
        .details(OF_PROJECTS)
        .flags(&[ALL, YES, TIMEOUT]);

pub const RESTART: Verb = Verb::new("restart", "Stop harnesses and start them again", |args| {
    control(args, Action::Restart)
})
.operands("NAME...", NAMES)
.details(OF_PROJECTS)
.flags(&[ALL, YES, TIMEOUT, NO_WAIT]);

pub const RM: Verb =
    Verb::new("rm", "Stop harnesses and forget them", |args| control(args, Action::Remove))
        .operands("NAME...", NAMES)
        .flags(&[
            Flag::switch("session", "Every window of the session of each NAME"),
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
    /// It may have yet to become ready.
    has_order: bool,
}

impl Done {
    fn of(info: &Info, warning: Option<String>) -> Self {
        let settled = Settled { info: info.clone(), warning };
        Answer { json: json!(settled), reply: settled }.into()
    }
}

impl From<Answer<Settled>> for Done {
    fn from(Answer { reply: Settled { info, warning }, json }: Answer<Settled>) -> Self {
        Self {
            has_order: info.has_order(),
            name: info.name,
            state: Some(info.state),
            warning,
            json,
        }
    }
}

impl From<Answer<Removed>> for Done {
    fn from(Answer { reply: Removed { name, warning }, json }: Answer<Removed>) -> Self {
        Self { name, state: None, warning, json, has_order: false }
    }
}

fn control(args: &Args, action: Action) -> Result<u8> {
    let context = Context::new(args)?;
    let timeout_ms = time_flag(args, "timeout")?;
    let mut names = args.words();
    let selector = if action == Action::Remove { "exited" } else { "all" };
    if names.is_empty() && args.has("session") {
        return Err(args.misuse("--session needs a NAME"));
    }
    if names.is_empty() != args.has(selector) {
        return Err(args.misuse(format!("give either a NAME or --{selector}")));
    }
    let Some(mut client) = connect(&context, action, names.first())? else {
        return report(args, Vec::new());
    };
    let listed =
        if action == Action::Remove && !names.is_empty() { Vec::new() } else { client.list()? };
    if names.is_empty() {
        let selected: Vec<Info> =
            listed.iter().filter(|info| is_selected(info, action)).cloned().collect();
        if matches!(action, Action::Stop | Action::Restart) && is_at_a_prompt(args) {
            confirm(&selected)?;
        }
        names = selected.into_iter().map(|info| info.name).collect();
    } else if action == Action::Remove {
        let accepts = if args.has("session") { Accepts::SESSION } else { Accepts::NAME };
        names = Here::find(&context).full_names(names, accepts, &mut client)?;
    } else {
        let here = Here::find(&context);
        names = here.expand(&names, Accepts::NAME, &listed, |info| is_selected(info, action));
    }
    let mut refusals = Vec::new();
    if args.has("session") {
        names = windows_of(&mut client, names, &mut refusals)?;
        // This process may end with its own window, and must have asked for the others by then.
        let own = context.enclosing();
        names.sort_by_key(|name| own.as_ref() == Some(name));
    }
    let group = take_group(&mut names, &listed, action);
    let force = args.has("force");
    let surroundings = client::surroundings();
    let from = || surroundings.clone();
    // The group goes first, in one request that names all of it.
    let first = group.split_first().map(|(name, with)| (name.clone(), with.to_vec()));
    let names = first.into_iter().chain(names.into_iter().map(|name| (name, Vec::new())));
    let mut outcomes = match action {
        Action::Start => {
            done(client.call_all(names.map(|(name, with)| Start { name, with, from: from() }))?)
        }
        Action::Stop => {
            done(client.call_all(names.map(|(name, with)| Stop { name, with, timeout_ms }))?)
        }
        Action::Restart => done(client.call_all(names.map(|(name, with)| Restart {
            name,
            with,
            timeout_ms,
            from: from(),
        }))?),
        Action::Remove => done(client.call_all(names.map(|(name, _)| Remove {
            name,
            timeout_ms,
            force,
            hang_up: false,
        }))?),
    };
    if let Some(others) = group.get(1..) {
        let listed = client.list()?;
        let infos = others.iter().filter_map(|name| listed.iter().find(|it| it.name == *name));
        outcomes.splice(
            1..1,
            infos.map(|info| match &info.problem {
                Some(problem) if info.state == RunState::Failed => {
                    Err(Error::new(Code::SpawnFailed, problem)
                        .at(&info.name)
                        .next("correct that, and start it again"))
                }
                _ => Ok(Done::of(info, None)),
            }),
        );
    }
    let has_order = !group.is_empty() || outcomes.iter().flatten().any(|done| done.has_order);
    if has_order && matches!(action, Action::Start | Action::Restart) && !args.has("no-wait") {
        let names = outcomes.iter().flatten().map(|done| done.name.clone()).collect();
        let waited = progress::wait(&context, args, names)?;
        for done in outcomes.iter_mut().flatten() {
            if let Some(info) = waited.info(&done.name) {
                *done = Done::of(info, done.warning.take());
            }
        }
        outcomes.extend(waited.failures.into_iter().map(|(_, error)| Err(error)));
    }
    report(args, refusals.into_iter().map(Err).chain(outcomes).collect())
}

/// Takes out those whose order matters, which are the durable ones if any of them depends on another.
/// They come back in the order in which they are dealt with.
fn take_group(names: &mut Vec<String>, listed: &[Info], action: Action) -> Vec<String> {
    let named: HashSet<&String> = names.iter().collect();
    let is_member = |it: &&Info| {
        matches!(it.provenance, Provenance::Project | Provenance::Config)
            && named.contains(&it.name)
    };
    let nodes: Vec<order::Node> =
        listed.iter().filter(is_member).map(|it| (&*it.name, &*it.depends_on)).collect();
    if nodes.len() < 2 || nodes.iter().all(|(_, needs)| needs.is_empty()) {
        return Vec::new();
    }
    let mut group: Vec<String> =
        order::stopping_order(&nodes).into_iter().map(|at| nodes[at].0.into()).collect();
    if action != Action::Stop {
        group.reverse();
    }
    let members: HashSet<&String> = group.iter().collect();
    names.retain(|name| !members.contains(name));
    group
}

/// The windows of some sessions, each once. A name that means no session adds to `refusals`.
fn windows_of(
    client: &mut Client,
    names: Vec<String>,
    refusals: &mut Vec<Error>,
) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let mut windows = Vec::new();
    for outcome in
        client.call_all(names.into_iter().map(|name| FindSession { name, strict: true }))?
    {
        match outcome {
            Ok(found) if seen.insert(found.reply.name.clone()) => {
                windows.extend(found.reply.windows)
            }
            Ok(_) => {}
            // The code that `rm` gives for a harness that is not there.
            Err(error) if error.code == Code::UnknownHarness => {
                refusals.push(error.code(Code::NotRemovable));
            }
            Err(error) => refusals.push(error),
        }
    }
    Ok(windows)
}

/// Whether someone is there to answer a question, and has not answered it already.
fn is_at_a_prompt(args: &Args) -> bool {
    !args.has("yes") && !args.json() && is_interactive() && tty::is_foreground(stdin())
}

/// Asks before scratchpads are ended: one may be an editor, and nothing brings its work back.
fn confirm(selected: &[Info]) -> Result<()> {
    let is_at_risk = |info: &&Info| info.provenance.is_ad_hoc() && info.is_running();
    let names: Vec<&str> = selected.iter().filter(is_at_risk).map(|it| it.name.as_str()).collect();
    let listed = match names.len() {
        0 => return Ok(()),
        1..=NAMED => names.join(", "),
        count => format!("{} and {} more", names[..NAMED].join(", "), count - NAMED),
    };
    output::print(format!("This ends running scratchpads: {listed}\nGo on? [y/N] "))?;
    let mut answer = String::new();
    let has_answered = stdin().read_line(&mut answer).is_ok();
    if has_answered && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        return Ok(());
    }
    Err(Error::new(Code::BadRequest, "nothing was stopped")
        .next("name the harnesses that you mean; `harness list` shows them"))
}

/// `None` if there is no server, and so nothing to do.
fn connect(context: &Context, action: Action, name: Option<&String>) -> Result<Option<Client>> {
    match (action, name) {
        (Action::Start | Action::Restart, _) => context.connect_or_start(Wants::Control).map(Some),
        (_, None) => context.try_connect(Wants::Control),
        (_, Some(name)) => {
            context.connect_for_kept(name).map(Some).map_err(|error| match (action, error.code) {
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
