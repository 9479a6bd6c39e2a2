//! One harness's signals, and the activity that follows from them.
//!
//! A signal counts only while its sender has the foreground, so an agent that is started from a
//! shell takes over from it, and leaves nothing behind but how its work ended.

use super::reading::Reading;
use crate::protocol::activity::{Activity, Source, State};

/// An agent that goes idle at the first key of a prompt takes up work within this time.
const BEFORE_WORK_MS: u64 = 600;
/// A shell's status for a command that Ctrl-C has ended, or Ctrl-Z has suspended.
const INTERRUPTED: [i32; 2] = [130, 148];

/// Ends the reason of a `done` that no rule has said.
const AFTER_WORK: &str = ", after work";

/// What has the terminal's foreground.
#[derive(Clone, Debug, PartialEq)]
pub struct Front {
    pub group: i32,
    pub name: String,
    pub job: Job,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    /// An interactive one.
    Shell,
    /// One that a shell has started.
    Command,
    /// The harness's own, and no shell.
    Program,
}

/// The fields are open for a snapshot. All else goes by the methods.
#[derive(Default)]
pub struct Tracker {
    /// What each source says: OSC 7501, the rules, prompt marks and the foreground.
    pub report: Option<Reading>,
    pub matched: Option<Reading>,
    pub marked: Option<Reading>,
    pub inferred: Option<Reading>,
    pub front: Option<Front>,
    /// The title has been set by what has the foreground.
    pub has_title: bool,
    /// The group of the last shell, and whether it has been seen to edit its line.
    pub shell: Option<(i32, bool)>,
    /// A command's group and its last report, in case it is only suspended.
    pub last_report: Option<(i32, Reading)>,
    /// The last command that was seen since the prompt.
    pub command: Option<String>,
    /// The last key was Esc or Ctrl-C.
    pub is_interrupted: bool,
    pub notification: Option<String>,
    /// What has been decided, and since when it has had that state.
    pub current: Option<Reading>,
    pub since: u64,
    /// When a wait may take it; `None` if it is from before the last `send`.
    pub fresh_at: Option<u64>,
    pub turn: u64,
}

impl Tracker {
    pub fn state(&self) -> Option<State> {
        self.current.as_ref().map(|it| it.state)
    }

    pub fn activity(&self, now: u64) -> Activity {
        let current = self.current.as_ref();
        let own = current.and_then(|it| it.message.as_ref());
        // An agent's notification of a dialog says less than its report does.
        let message = match self.state() {
            Some(State::Blocked) => own.or(self.notification.as_ref()),
            _ => self.notification.as_ref().or(own),
        };
        Activity {
            state: self.state(),
            kind: current.and_then(|it| it.kind),
            source: current.map(|it| it.source),
            seconds: current.map(|_| now.saturating_sub(self.since) / 1000),
            message: message.cloned(),
        }
    }

    /// Whether what is typed goes to a shell, here or at the far end of a link.
    pub fn is_at_shell(&self) -> bool {
        let is_prompt = |it: &Reading| it.source == Source::Marks && it.state != State::Working;
        self.front.as_ref().is_some_and(|front| front.job == Job::Shell)
            || self.current.as_ref().is_some_and(is_prompt)
    }

    /// Whether it has anything that a change of the foreground would make stale.
    pub fn has_claims(&self) -> bool {
        self.report.is_some() || self.matched.is_some() || self.marked.is_some()
    }

    /// Takes the best reading. Returns whether that is another.
    pub fn decide(&mut self, now: u64) -> bool {
        let sources = [&self.report, &self.matched, &self.marked, &self.inferred];
        let best = sources.into_iter().flatten().next();
        if best == self.current.as_ref() {
            return false;
        }
        let before = self.state();
        let said = self.current.take().and_then(|it| it.message);
        self.current = best.cloned();
        let state = self.state();
        let says = self.current.as_ref().and_then(|it| it.message.as_ref());
        // One question has followed another.
        let asks_anew =
            state == Some(State::Blocked) && said.as_ref().zip(says).is_some_and(|(a, b)| a != b);
        if says.is_some() || state == Some(State::Working) && before != state {
            self.notification = None;
        }
        if state != before || asks_anew {
            self.since = now;
            self.turn += u64::from(state.is_some_and(|state| state != State::Idle));
            let is_dismissed = state == Some(State::Idle) && before.is_some_and(State::is_result);
            self.fresh_at = Some(if is_dismissed { now + BEFORE_WORK_MS } else { now });
        }
        true
    }

    /// The leading record of OSC 7501. One that says the same again is news too.
    pub fn take_report(&mut self, report: Option<Reading>, now: u64) {
        if let Some(report) = &report {
            if self.state() == Some(report.state) {
                self.fresh_at = Some(now);
                self.turn += u64::from(report.state.is_result());
            }
            let command = self.front.as_ref().filter(|front| front.job == Job::Command);
            self.last_report = command.map(|front| (front.group, report.clone()));
        }
        self.report = report;
    }

    /// What the rules say. Work that gives way to idle is done, unless the user has ended it.
    pub fn take_match(&mut self, mut reading: Option<Reading>) {
        let has_worked = match self.matched.as_ref().map(|it| it.state) {
            Some(State::Working) => !self.is_interrupted,
            state => state == Some(State::Done),
        };
        if let Some(reading) = reading.as_mut().filter(|it| it.state == State::Idle && has_worked) {
            reading.state = State::Done;
            reading.reason += AFTER_WORK;
        }
        self.matched = reading;
    }

    pub fn mark_prompt(&mut self, now: u64) {
        self.matched = None;
        self.has_title = false;
        if self.marked.as_ref().is_none_or(|it| !it.state.is_result()) {
            self.marked = Some(at_prompt());
            if self.state() == Some(State::Idle) {
                // Some shells draw the prompt again at Enter, before the command begins.
                self.fresh_at.get_or_insert(now + BEFORE_WORK_MS);
            }
        }
    }

    pub fn mark_command(&mut self) {
        self.report.take_if(|report| report.state.is_result());
        self.command = None;
        self.marked = Some(Reading::new(State::Working, Source::Marks, "a command has begun"));
    }

    pub fn mark_end(&mut self, code: Option<i32>) {
        // Some shells mark an end before each prompt, even if nothing has run.
        if self.marked.as_ref().is_none_or(|it| it.state != State::Working) {
            return;
        }
        let command = self.command.take().unwrap_or("the command".into());
        self.marked = Some(match code.filter(|code| !INTERRUPTED.contains(code)) {
            None => at_prompt(),
            Some(code) => {
                let state = if code == 0 { State::Done } else { State::Error };
                let message = Some(format!("{command} exited with status {code}"));
                Reading { message, ..Reading::new(state, Source::Marks, "a command has ended") }
            }
        });
    }

    /// Returns whether the program that has reported has left the foreground.
    pub fn take_front(&mut self, front: Front) -> bool {
        if front.job == Job::Command {
            self.command = Some(front.name.clone());
        }
        let before = self.front.replace(front.clone());
        let is_same_shell = self.shell.is_some_and(|(group, _)| group == front.group);
        if front.job == Job::Shell && !is_same_shell {
            self.shell = Some((front.group, false));
        }
        let Some(before) = before.filter(|before| before.group != front.group) else {
            return false;
        };
        // What a shell has said itself, as with `printf`, is about the command that it starts next.
        let has_left = before.job != Job::Shell;
        let has_reported = self.report.is_some();
        if has_left {
            self.report.take_if(|report| !report.state.is_result());
            self.matched = None;
            self.has_title = false;
        }
        if front.job == Job::Shell {
            self.marked.take_if(|_| !is_same_shell && has_left);
        } else {
            self.report.take_if(|it| !matches!(it.state, State::Working | State::Blocked));
            self.marked.take_if(|it| it.state != State::Working);
            if let Some((_, report)) = self.last_report.take_if(|it| it.0 == front.group) {
                self.report = Some(report);
            }
        }
        has_left && has_reported
    }

    /// After `take_front`. A shell that edits its line has a cooked terminal only while it runs
    /// something, such as a loop. Nothing is known of a command that takes the whole screen.
    pub fn infer(&mut self, is_cooked: bool, is_full_screen: bool) {
        let Some(Front { name, job, .. }) = &self.front else { return };
        let (state, what) = match (job, &mut self.shell) {
            (Job::Shell, Some((_, true))) if is_cooked => (State::Working, "runs a command"),
            (Job::Shell, Some((_, edits))) => {
                *edits |= !is_cooked;
                (State::Idle, "is at its prompt")
            }
            (Job::Command, _) if !is_full_screen => (State::Working, "is in the foreground"),
            _ => {
                self.inferred = None;
                return;
            }
        };
        self.inferred = Some(Reading::new(state, Source::Foreground, format!("{name} {what}")));
    }

    /// Whether its state is from before the last `send`, and only the foreground can renew it.
    pub fn awaits_look(&self) -> bool {
        let is_local = self.front.as_ref().is_some_and(|front| front.job == Job::Shell);
        let can_be_seen = |it: &Reading| match it.source {
            Source::Marks => is_local && it.state == State::Idle,
            source => source == Source::Foreground,
        };
        self.fresh_at.is_none() && self.current.as_ref().is_some_and(can_be_seen)
    }

    /// Keys have gone to the program, so what it had to say has been seen.
    pub fn take_keys(&mut self, is_interrupt: bool) {
        self.is_interrupted = is_interrupt;
        self.notification = None;
        if self.marked.as_ref().is_some_and(|it| it.state.is_result()) {
            self.marked = Some(at_prompt());
        }
        if let Some(reading) = self.matched.as_mut().filter(|it| it.reason.ends_with(AFTER_WORK)) {
            reading.state = State::Idle;
            reading.reason.truncate(reading.reason.len() - AFTER_WORK.len());
        }
    }

    /// The program has exited. Only a result that it has reported stays.
    pub fn end(&mut self, result: Option<Reading>) {
        let Self { notification, current, since, fresh_at, turn, report, .. } =
            std::mem::take(self);
        let report = result.filter(|_| report.is_some());
        *self = Self { report, notification, current, since, fresh_at, turn, ..Self::default() };
    }

    /// Another run begins.
    pub fn begin(&mut self) {
        self.end(None);
        self.notification = None;
    }
}

fn at_prompt() -> Reading {
    Reading::new(State::Idle, Source::Marks, "a prompt has begun")
}
