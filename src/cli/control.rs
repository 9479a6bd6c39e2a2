//! `start`, `stop`, `restart` and `rm`. Each takes many names, and returns when its work is done.

use serde_json::Value;

use crate::client::Wants;
use crate::cmdline::{Args, Context, Flag, MANY, Takes, Verb, output, time_flag};
use crate::error::{Code, Result};
use crate::json::object;
use crate::protocol::Info;
use crate::text;

const NAMES: Takes = Takes::Between(0, MANY);
const ALL: Flag = Flag::switch("all", "Every harness");
const TIMEOUT: Flag = Flag::valued("timeout", "TIME", "How long a program has before SIGKILL");

pub const START: Verb =
    Verb::new("start", "Start harnesses that are not running", |args| control(args, "start"))
        .operands("NAME...", NAMES)
        .flags(&[ALL]);

pub const STOP: Verb =
    Verb::new("stop", "Stop harnesses, and keep their history", |args| control(args, "stop"))
        .operands("NAME...", NAMES)
        .flags(&[ALL, TIMEOUT]);

pub const RESTART: Verb =
    Verb::new("restart", "Stop harnesses and start them again", |args| control(args, "restart"))
        .operands("NAME...", NAMES)
        .flags(&[ALL, TIMEOUT]);

pub const RM: Verb =
    Verb::new("rm", "Stop harnesses and forget them", |args| control(args, "remove"))
        .operands("NAME...", NAMES)
        .flags(&[
            Flag::switch("exited", "Every scratchpad that has exited"),
            Flag::switch("force", "Kill at once").short('f'),
            TIMEOUT,
        ]);

fn control(args: &Args, op: &str) -> Result<u8> {
    let (context, mut names) = (Context::new(args)?, args.words());
    let timeout_ms = time_flag(args, "timeout")?;
    let selector = if op == "remove" { "exited" } else { "all" };
    if names.is_empty() != args.has(selector) {
        return Err(args.misuse(format!("give either a NAME or --{selector}")));
    }
    let client = match (op, names.first()) {
        ("start" | "restart", _) => Some(context.connect_or_start(Wants::Control)?),
        (_, None) => context.try_connect(Wants::Control)?,
        (_, Some(name)) => {
            Some(context.connect_for(name).map_err(|error| match (op, error.code) {
                ("remove", Code::UnknownHarness) => error.code(Code::NotRemovable),
                _ => error,
            })?)
        }
    };
    let (mut answers, mut errors) = (Vec::new(), Vec::new());
    if let Some(mut client) = client {
        if names.is_empty() {
            names = client
                .list()?
                .into_iter()
                .filter(|info| is_selected(info, op))
                .map(|info| info.name)
                .collect();
        }
        let request =
            |name| object! { "name": name, "timeout_ms": timeout_ms, "force": args.has("force") };
        for outcome in client.call_all(op, names.iter().map(request).collect())? {
            match outcome {
                Ok(answer) => answers.push(answer),
                Err(error) => errors.push(error),
            }
        }
    }
    answers.iter().take(1).for_each(output::warn);
    if !args.json() {
        output::print(answers.iter().map(outcome_line).collect::<String>())?;
    }
    output::first_error(errors)?;
    if args.json() {
        output::json(&Value::from(answers))?;
    }
    Ok(0)
}

fn is_selected(info: &Info, op: &str) -> bool {
    match op {
        "remove" => {
            info.provenance.to_string() == "scratch"
                && matches!(info.state.to_string().as_str(), "exited" | "failed")
        }
        "stop" => true,
        // One that is disabled starts only by name.
        _ => info.enabled || info.is_running(),
    }
}

fn outcome_line(answer: &Value) -> String {
    let name = text::inert(answer["name"].as_str().unwrap_or_default());
    format!("{name}: {}\n", answer["state"].as_str().unwrap_or("removed"))
}
