//! Giving an agent a prompt. Each piece of input names the turn that it is meant for, and the server
//! refuses it if the agent has moved on, so nothing is typed into a dialog.

use std::time::{Duration, Instant};

use super::connection::Client;
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::protocol::activity::{Reached, Source, State, WaitActivity};
use crate::protocol::reply::Captured;
use crate::protocol::request::{Capture, Describe, SendInput};
use crate::text;

/// The states in which an agent is not at work.
const AT_REST: [State; 4] = [State::Idle, State::Done, State::Error, State::Blocked];
/// An agent takes up what it is sent within this time, unless the machine is very busy.
const REACTION_MS: u64 = 2000;
/// And it draws what it has taken within this time.
const DRAWING_MS: u64 = 1000;
/// An agent can lose an Enter while it starts, so that is pressed up to this often.
const ENTERS: u64 = 5;
/// A program that has told nothing of itself for this long is taken for no agent.
const START_PATIENCE: Duration = Duration::from_secs(20);

pub struct Agent {
    pub client: Client,
    pub name: String,
    pub deadline: Option<Instant>,
}

/// The row that an agent is typed into, up to the cursor.
struct Input {
    text: String,
    revision: u64,
}

impl Agent {
    /// Returns how the agent was left, and whether the prompt was submitted.
    pub fn ask(mut self, prompt: &str) -> Result<(Reached, bool)> {
        let (mut turn, empty) = loop {
            let ready = self.wait_until_ready()?;
            if ready.activity.state == Some(State::Blocked) {
                return Ok((ready, false));
            }
            let empty = self.input(None)?;
            let paste = SendInput { text: Bytes::of(prompt), ..SendInput::default() };
            if self.send(ready.turn, paste)? {
                break (ready.turn + 1, empty);
            }
        };
        // A command such as /model begins no turn, and a second Enter would go into its menu.
        let enters = if prompt.starts_with('/') { 1 } else { ENTERS };
        let pasted = turn;
        let empty = self.sign_of_empty_input(empty)?;
        while self.send(turn, SendInput { keys: vec!["Enter".into()], ..SendInput::default() })? {
            turn += 1;
            if self.has_taken_it(turn, empty.as_deref())? {
                break;
            }
            if turn - pasted == enters {
                return Err(self.error(Code::NotReady, "has the prompt, but has begun no turn"));
            }
        }
        let (end, was_sent) =
            (self.wait(&AT_REST, Some(turn), None)?.unwrap_or_default(), turn > pasted);
        if end.at_shell {
            return Err(self.error(Code::NotRunning, "is back at its shell: the agent has ended"));
        }
        if !was_sent && end.activity.state != Some(State::Blocked) {
            return Err(self.error(Code::NotReady, "took up other work before the Enter"));
        }
        Ok((end, was_sent))
    }

    /// After an Enter. On a busy machine, Claude Code can get through a short turn without a report,
    /// and then only its empty input shows that it has had the prompt.
    fn has_taken_it(&mut self, turn: u64, empty: Option<&str>) -> Result<bool> {
        if self.wait(&State::ALL, Some(turn + 1), Some(REACTION_MS))?.is_some() {
            return Ok(true);
        }
        let is_empty = empty.is_some() && empty == Some(&self.input(None)?.text);
        if is_empty {
            // It may have emptied it only just now, with the report on its way.
            self.wait(&State::ALL, Some(turn + 1), Some(DRAWING_MS))?;
        }
        Ok(is_empty)
    }

    /// What was before the cursor until the paste, such as `❯`, if the paste is seen to change that.
    fn sign_of_empty_input(&mut self, empty: Input) -> Result<Option<String>> {
        let (began, mut revision) = (Instant::now(), empty.revision);
        while !empty.text.is_empty() && began.elapsed() < Duration::from_millis(DRAWING_MS) {
            match self.input(Some(revision)) {
                Ok(now) if now.text != empty.text => return Ok(Some(empty.text)),
                Ok(now) => revision = now.revision,
                Err(error) if error.code == Code::Timeout => break,
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// With `after`, once the screen is of another revision.
    fn input(&mut self, after: Option<u64>) -> Result<Input> {
        let capture =
            Capture { name: self.name.clone(), after, timeout_ms: Some(DRAWING_MS), ansi: false };
        let Captured { text, cursor, revision, .. } = self.client.call(&capture)?;
        let row = text.lines().nth(cursor.row).unwrap_or_default();
        let before: String = row.chars().take(cursor.col).collect();
        Ok(Input { text: before.trim_end().into(), revision })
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
        if ready.at_shell && ready.activity.state != Some(State::Blocked) {
            let message = format!("{} is at a shell's prompt, which would run the text", self.name);
            return Err(Error::new(Code::NotReady, message)
                .next("start the agent there first; for a command, use `harness exec`"));
        }
        // A title says that an agent is ready before its first dialog has been drawn.
        let is_starting = ready.turn == 0
            && ready.activity.source == Some(Source::Title)
            && ready.activity.seconds.is_some_and(|seconds| seconds * 1000 < REACTION_MS);
        let dialog = if is_starting {
            self.wait(&[State::Blocked], Some(0), Some(REACTION_MS))?
        } else {
            None
        };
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
