//! `ask` and `wait --activity`: driving an agent by what it says that it is doing.

use std::io::{read_to_string, stdin};
use std::time::{Duration, Instant};

use crate::client::{Agent, within};
use crate::cmdline::{
    Accepts, Args, Context, Flag, Here, Takes, Verb, connect_to, output, time_flag,
};
use crate::error::{Code, Context as _, Error, Result};
use crate::protocol::activity::{State, WaitActivity};
use crate::text;

const BLOCKED_EXIT: u8 = 3;

pub const ASK: Verb = Verb::new("ask", "Give an agent a prompt, and wait for its turn to end", ask)
    .operands("NAME TEXT|-", Takes::Between(2, 2))
    .details(
        "It waits until the agent can take a prompt, and never types into a dialog.\n\
         It prints the state and the message. The exit code is 0 when the agent is done,\n\
         3 when it is blocked, and 1 on an error.",
    )
    .flags(&[Flag::valued("timeout", "TIME", "Give up after this long, with exit code 124")]);

fn parse_states(list: &str) -> Result<Vec<State>> {
    let parse = |word: &str| {
        State::parse(&word.trim().to_ascii_lowercase()).ok_or_else(|| {
            let names = State::ALL.map(State::name).join(", ");
            Error::usage(format!("there is no activity '{}'", text::cut(word, 40)))
                .next(format!("give some of {names}, with commas between them"))
        })
    };
    list.split(',').map(parse).collect()
}

/// `wait --activity`. A harness that has ended is passed over while another may still get there.
pub fn wait(args: &Args) -> Result<u8> {
    let lists: Vec<_> = args.values("activity").map(|list| list.to_string_lossy()).collect();
    let states = parse_states(&lists.join(","))?;
    let (names, timeout_ms) = (args.words(), time_flag(args, "timeout")?);
    let context = Context::new(args)?;
    let reached = within(timeout_ms, move || {
        let mut client = context.connect_for(&names[0])?;
        let names = Here::find(&context).full_names(names, Accepts::NAME, &mut client)?;
        let wait =
            |name| WaitActivity { name, states: states.clone(), from_turn: None, timeout_ms };
        client.call_any(names.into_iter().map(wait), Code::NotRunning)
    })?;
    if args.json() {
        output::json(&reached)?;
    } else {
        let state = reached.activity.state.map_or("", State::name);
        output::print(format!("{} {state}\n", text::inert(&reached.name)))?;
    }
    Ok(0)
}

fn ask(args: &Args) -> Result<u8> {
    let [name, mut prompt] = <[String; 2]>::try_from(args.words()).unwrap_or_default();
    if prompt == "-" {
        let failed = || "cannot read stdin".into();
        prompt = read_to_string(stdin()).or_next(Code::BadRequest, failed, "pipe UTF-8 text in")?;
    }
    // A line's end here could submit it before the check for a dialog.
    prompt.truncate(prompt.trim_end().len());
    if prompt.is_empty() {
        return Err(args.misuse("`ask` needs some TEXT"));
    }
    let timeout_ms = time_flag(args, "timeout")?;
    let deadline = timeout_ms.and_then(|ms| Instant::now().checked_add(Duration::from_millis(ms)));
    let context = Context::new(args)?;
    let (reached, was_sent) = within(timeout_ms, move || {
        let (client, name) = connect_to(&context, &name, Accepts::NAME)?;
        Agent { client, name, deadline }.ask(&prompt)
    })?;
    let state = reached.activity.state;
    if args.json() {
        let mut json = serde_json::json!(reached);
        json["sent"] = was_sent.into();
        output::json(&json)?;
    } else {
        let message = reached.activity.message.map(|it| format!(": {}", text::inert(&it)));
        let state = state.map_or("", State::name);
        output::print(format!("{state}{}\n", message.unwrap_or_default()))?;
        if !was_sent {
            output::note(
                "the prompt was not sent; answer the dialog first, with `attach` or `send --key`",
            );
        }
    }
    Ok(match state {
        Some(State::Blocked) => BLOCKED_EXIT,
        Some(State::Error) => 1,
        _ => 0,
    })
}
