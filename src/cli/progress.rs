//! Watching harnesses until each is ready or has failed. The server keeps their order whether or
//! not anyone watches, so this may be interrupted at any time.

use std::collections::HashMap;
use std::time::Instant;

use crate::client::{Client, Wants};
use crate::cmdline::{Args, Context, Flag, output};
use crate::error::{Code, Error, Result};
use crate::protocol::request::{Lines, Logs};
use crate::protocol::{Info, RunState, START_UNDER_WAY, is_loop_death};
use crate::text;

pub const NO_WAIT: Flag = Flag::switch("no-wait", "Return without waiting until they are ready");
const LAST_LINES: usize = 10;
const NEWS: [&str; 3] = ["harness_state_changed", "harness_removed", "readiness_changed"];

#[derive(Clone, PartialEq)]
enum Stage {
    Starting,
    /// With what it is doing.
    Going(String),
    /// With the harness that it waits for.
    Behind(String),
    Done(&'static str),
    Failed(String),
}

fn stage_of(info: Option<&Info>) -> Stage {
    let Some(info) = info else { return Stage::Failed("it was removed".into()) };
    let problem = info.problem.clone();
    let exit = format!("exit {}", info.last_exit_code.unwrap_or(0));
    match (&info.state, &info.ready_when) {
        _ if info.ready == Some(true) => Stage::Done("ready"),
        _ if problem.as_deref() == Some(START_UNDER_WAY) => Stage::Starting,
        (RunState::Waiting, _) => Stage::Behind(info.waits_for.clone().unwrap_or_default()),
        (RunState::Stopped, _) => Stage::Failed("it is stopped".into()),
        (RunState::Failed, _) => {
            Stage::Failed(problem.unwrap_or(format!("it has failed, with {exit}")))
        }
        (RunState::Stopping, _) => Stage::Going("stopping".into()),
        (RunState::Exited, None) if info.last_exit_code == Some(0) => Stage::Done("started"),
        (RunState::Exited, _) => Stage::Failed(format!("it ended with {exit}")),
        (RunState::Restarting, _) if info.flapping || info.overdue => {
            Stage::Failed(format!("it keeps ending, last with {exit}"))
        }
        (_, None) => Stage::Done("started"),
        (RunState::Restarting, _) => Stage::Going(format!("restarting after {exit}")),
        _ if info.overdue => Stage::Failed(problem.unwrap_or_default()),
        (_, Some(awaited)) => Stage::Going(format!("waiting for {awaited}")),
    }
}

/// What a wait has come to.
pub struct Outcome {
    /// Every harness, as it was at the end.
    listed: HashMap<String, Info>,
    pub failures: Vec<(String, Error)>,
}

impl Outcome {
    pub fn info(&self, name: &str) -> Option<&Info> {
        self.listed.get(name)
    }
}

struct Watch {
    began: Instant,
    /// Those that were asked for, and then those that they have been found waiting for.
    names: Vec<String>,
    stages: HashMap<String, Stage>,
    as_json: bool,
}

/// Tells of each step on stderr, and ends with the last lines of those that have failed.
pub fn wait(context: &Context, args: &Args, names: Vec<String>) -> Result<Outcome> {
    let mut watch =
        Watch { began: Instant::now(), names, stages: HashMap::new(), as_json: args.json() };
    loop {
        match watch.until_decided(context) {
            Err(error) if is_loop_death(&error) => {}
            outcome => return outcome,
        }
    }
}

impl Watch {
    fn until_decided(&mut self, context: &Context) -> Result<Outcome> {
        // First, so that nothing can change unheard after a list.
        let mut events = context.connect(Wants::Events)?;
        let mut client = context.connect(Wants::Control)?;
        loop {
            let listed = client.list()?.into_iter().map(|info| (info.name.clone(), info)).collect();
            self.take(&listed);
            if self.is_decided() {
                let failures = self.failures(&listed, &mut client);
                return Ok(Outcome { listed, failures });
            }
            while !is_news(&events.next_event()?) {}
            // The next list covers these too. If one tells of a death, so does the next request.
            while events.try_receive()?.is_some() {}
        }
    }

    fn take(&mut self, listed: &HashMap<String, Info>) {
        let mut changed = Vec::new();
        let mut at = 0;
        while let Some(name) = self.names.get(at).cloned() {
            let stage = stage_of(listed.get(&name));
            if let Stage::Behind(other) = &stage
                && !self.stages.contains_key(other)
                && !self.names.contains(other)
            {
                self.names.push(other.clone());
            }
            if self.stages.insert(name.clone(), stage.clone()).as_ref() != Some(&stage) {
                changed.push((name, stage));
            }
            at += 1;
        }
        // A cause comes before what follows from it.
        changed.sort_by_key(|(name, stage)| match stage {
            Stage::Behind(_) => (2, 0),
            Stage::Going(_) => (1, 0),
            _ => (0, listed.get(name).map_or(0, |info| info.depends_on.len().min(1))),
        });
        let width = self.names.iter().map(|name| text::width(name)).max().unwrap_or(0);
        for (name, stage) in changed {
            self.tell(&text::fit(&name, width), &stage);
        }
    }

    fn tell(&self, name: &str, stage: &Stage) {
        let words = match stage {
            _ if self.as_json => return,
            Stage::Starting => return,
            Stage::Going(doing) => doing.clone(),
            Stage::Behind(other) => format!("waiting for {other}"),
            Stage::Done(how) => (*how).into(),
            Stage::Failed(why) => format!("not ready: {why}"),
        };
        let seconds = self.began.elapsed().as_secs_f64();
        output::aside(&format!("{seconds:5.1}s  {name}  {words}"));
    }

    /// Each that is still waiting is then behind one that has failed.
    fn is_decided(&self) -> bool {
        self.stages.values().all(|stage| match stage {
            Stage::Starting | Stage::Going(_) => false,
            Stage::Behind(other) => !matches!(self.stages.get(other), Some(Stage::Done(_))),
            Stage::Done(_) | Stage::Failed(_) => true,
        })
    }

    fn failures(
        &self,
        listed: &HashMap<String, Info>,
        client: &mut Client,
    ) -> Vec<(String, Error)> {
        let mut failures = Vec::new();
        for name in &self.names {
            let Some(Stage::Failed(why)) = self.stages.get(name) else { continue };
            let mut message = format!("{name} is not ready: {why}");
            let behind = Stage::Behind(name.clone());
            let held = self.names.iter().filter(|it| self.stages.get(*it) == Some(&behind));
            let held: Vec<&str> = held.map(String::as_str).collect();
            if !held.is_empty() {
                message += &format!("; waiting for it: {}", text::cut(&held.join(", "), 200));
            }
            let quoted = text::shell_quote(name);
            let state = listed.get(name).map(|info| &info.state);
            if state != Some(&RunState::Stopped) {
                self.add_last_lines(name, &mut message, client);
            }
            let next = match state {
                None => "run `harness up` again".into(),
                Some(RunState::Stopped) => format!("run `harness start {quoted}`"),
                Some(state) if state.is_at_rest() => {
                    format!("see `harness logs {quoted}`, and then run `harness start {quoted}`")
                }
                Some(_) => format!("see `harness logs {quoted}`; it is still being tried"),
            };
            failures.push((name.clone(), Error::new(Code::NotReady, message).next(next)));
        }
        failures
    }

    /// They are part of the message in JSON, and otherwise come before it.
    fn add_last_lines(&self, name: &str, message: &mut String, client: &mut Client) {
        let request =
            Logs { name: name.into(), lines: Some(Lines::Last(LAST_LINES)), ..Logs::default() };
        // It may have been removed.
        let text = client.call(&request).ok().and_then(|logged| logged.text).unwrap_or_default();
        for line in text.lines().map(|line| text::cut(line, 1000)) {
            if self.as_json {
                *message += &format!("\n{line}");
            } else {
                output::aside(&format!("{name} | {line}"));
            }
        }
    }
}

fn is_news(event: &[u8]) -> bool {
    let event: serde_json::Value = serde_json::from_slice(event).unwrap_or_default();
    NEWS.iter().any(|kind| event["kind"] == *kind)
}
