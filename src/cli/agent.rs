//! `ask` and `wait --activity`: driving an agent by what it says that it is doing.

use std::io::{read_to_string, stdin};
use std::time::{Duration, Instant};

use crate::client::{Client, within};
use crate::cmdline::{Args, Context, Flag, Takes, Verb, output, time_flag};
use crate::config::bytes::Bytes;
use crate::error::{Code, Context as _, Error, Result};
use crate::protocol::activity::State::{self, Blocked, Done, Idle};
use crate::protocol::activity::{Reached, Source, WaitActivity};
use crate::protocol::request::{Describe, SendInput};
use crate::text;

/// The states in which an agent is not at work.
const AT_REST: [State; 4] = [Idle, Done, State::Error, Blocked];
/// An agent takes up what it is sent within this time, unless the machine is very busy.
const REACTION_MS: u64 = 2000;
/// An agent can lose an Enter while it starts, so that is pressed up to this often.
const ENTERS: usize = 5;
/// A program that has told nothing of itself for this long is taken for no agent.
const START_PATIENCE: Duration = Duration::from_secs(20);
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
        Agent { client: context.connect_for(&name)?, name, deadline }.ask(&prompt)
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
        Some(Blocked) => BLOCKED_EXIT,
        Some(State::Error) => 1,
        _ => 0,
    })
}

struct Agent {
    client: Client,
    name: String,
    deadline: Option<Instant>,
}

impl Agent {
    /// Returns how the agent was left, and whether the prompt was submitted.
    fn ask(mut self, prompt: &str) -> Result<(Reached, bool)> {
        let mut turn = loop {
            let ready = self.wait_until_ready()?;
            if ready.activity.state == Some(Blocked) {
                return Ok((ready, false));
            }
            if self
                .send(ready.turn, SendInput { text: Bytes::of(prompt), ..SendInput::default() })?
            {
                break ready.turn + 1;
            }
        };
        // A command such as /model begins no turn, and a second Enter would go into its menu.
        let mut enters = if prompt.starts_with('/') { 1 } else { ENTERS };
        let mut was_sent = false;
        loop {
            if enters == 0 {
                return Err(self.error(Code::NotReady, "has the prompt, but has begun no turn"));
            }
            enters -= 1;
            if !self.send(turn, SendInput { keys: vec!["Enter".into()], ..SendInput::default() })? {
                break;
            }
            turn += 1;
            was_sent = true;
            if self.wait(&State::ALL, Some(turn + 1), Some(REACTION_MS))?.is_some() {
                break;
            }
        }
        let end = self.wait(&AT_REST, Some(turn), None)?.unwrap_or_default();
        if end.at_shell {
            return Err(self.error(Code::NotRunning, "is back at its shell: the agent has ended"));
        }
        if !was_sent && end.activity.state != Some(Blocked) {
            return Err(
                self.error(Code::NotReady, "took up other work before the prompt was submitted")
            );
        }
        Ok((end, was_sent))
    }

    fn wait_until_ready(&mut self) -> Result<Reached> {
        let mut heard_at = Instant::now();
        // What the last `send` has set off gets a moment to show. Not every one changes anything.
        let mut from_turn = None;
        let ready = loop {
            if let Some(ready) = self.wait(&AT_REST, from_turn, Some(REACTION_MS))? {
                break ready;
            }
            from_turn = Some(0);
            let info = self.client.call(&Describe { name: self.name.clone() })?.info;
            if info.activity.source.is_some_and(|source| !source.is_shell_s()) {
                heard_at = Instant::now();
            } else if heard_at.elapsed() > START_PATIENCE {
                let message = format!("{} does not tell what it is doing", self.name);
                return Err(Error::new(Code::NotReady, message).next(
                    "use `send` and `wait --for`, or give it a rule; see `man harness-agents`",
                ));
            }
        };
        if ready.at_shell && ready.activity.state != Some(Blocked) {
            let message = format!("{} is at a shell's prompt, which would run the text", self.name);
            return Err(Error::new(Code::NotReady, message)
                .next("start the agent there first; for a command, use `harness exec`"));
        }
        // A title says that an agent is ready before its first dialog has been drawn.
        let is_starting = ready.turn == 0
            && ready.activity.source == Some(Source::Title)
            && ready.activity.seconds.is_some_and(|seconds| seconds * 1000 < REACTION_MS);
        let dialog =
            if is_starting { self.wait(&[Blocked], Some(0), Some(REACTION_MS))? } else { None };
        Ok(dialog.unwrap_or(ready))
    }

    /// `None` if it is in none of the states within `patience_ms`.
    fn wait(
        &mut self,
        states: &[State],
        from_turn: Option<u64>,
        patience_ms: Option<u64>,
    ) -> Result<Option<Reached>> {
        let left = self.deadline.map(|at| at.saturating_duration_since(Instant::now()));
        let left_ms = left.map(|left| left.as_millis() as u64);
        let timeout_ms = left_ms.into_iter().chain(patience_ms).min();
        let wait =
            WaitActivity { name: self.name.clone(), states: states.into(), from_turn, timeout_ms };
        match self.client.call(&wait) {
            Ok(reached) => {
                // A name in short could come to mean another harness.
                self.name.clone_from(&reached.name);
                Ok(Some(reached))
            }
            Err(error) if error.code != Code::Timeout => Err(error),
            Err(_) if timeout_ms != left_ms => Ok(None),
            Err(_) => Err(self.error(Code::Timeout, "has not come to rest in time")),
        }
    }

    /// Returns false, with nothing typed, if the agent has moved on from that turn.
    fn send(&mut self, turn: u64, input: SendInput) -> Result<bool> {
        match self.client.call(&SendInput { name: self.name.clone(), turn: Some(turn), ..input }) {
            Err(error) if error.code == Code::NotReady => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    fn error(&self, code: Code, what: &str) -> Error {
        let quoted = text::shell_quote(&self.name);
        Error::new(code, format!("{} {what}", self.name))
            .next(format!("look at it with `harness capture {quoted}`"))
    }
}
