//! Requests that wait on a program: for its exit, for text, for quiet, for an activity, or for a new screen.

use super::matching::Matching;
use super::texts::{Texts, Wanted};
use crate::error::{Code, Error, Result};
use crate::limits::WAITING_REQUESTS;
use crate::protocol::Reply;
use crate::protocol::activity::{Reached, State};
use crate::protocol::reply::Waited;
use crate::server::clients::{Caller, Clients};
use crate::server::reactor::{ConnectionId, Task, Workers, earliest};
use crate::server::snapshot;
use crate::terminal::{Budget, Search, Terminal};
use crate::text;

/// A search has this long whatever its timeout, so that a timeout of 0 asks what is there already.
const FIRST_LOOK_MS: u64 = 100;
/// Asking one waiter whether it has something to search.
const WAITER_WORK: usize = 20;

#[derive(Default)]
pub struct Waiters {
    all: Vec<Waiter>,
    /// Who searches first in the next turn. They share one budget, and take it in rotation.
    first: usize,
    /// One has its answer, and gets it once the logs have the output.
    pub awaits_log: bool,
    /// The harness's own search, for the line that says that it is ready. A successor begins anew.
    pub ready_line: Option<Box<Matching>>,
}

struct Waiter {
    caller: Caller,
    until: Until,
    began: u64,
    deadline: Option<u64>,
    ended: Option<Ended>,
}

#[derive(Clone, Copy)]
struct Ended {
    /// `None` if it has never run.
    code: Option<i32>,
}

impl Ended {
    fn how(self) -> String {
        self.code.map_or("is not running".into(), |code| format!("exited with status {code}"))
    }
}

pub enum Until {
    Exit,
    Text(Matching),
    Idle {
        ms: u64,
    },
    Change {
        after: u64,
        ansi: bool,
    },
    /// `reached` holds the first such state, which may be over by the harness's next turn.
    Activity {
        states: Vec<State>,
        from_turn: Option<u64>,
        reached: Option<Box<Reached>>,
    },
}

/// The harness as its waiters see it.
pub struct Watched<'a> {
    pub name: &'a str,
    pub revision: u64,
    /// The last output, or the last `send` if that was later.
    pub quiet_since: u64,
    /// Its logs have all the output so far.
    pub is_logged: bool,
    /// Nothing can be searched until more of its log has been read back.
    pub awaits_history: bool,
}

#[expect(clippy::large_enum_variant, reason = "one is held at a time")]
enum Verdict {
    Answer(Result<Reply>),
    /// Look again at this time, if nothing happens before.
    NotYet(Option<u64>),
    /// The search has more to do.
    Searching,
    /// The screen is the answer.
    Changed {
        ansi: bool,
    },
}

impl Until {
    pub fn text(pattern: &str) -> Result<Self> {
        Matching::new(pattern).map(Self::Text)
    }

    pub fn activity(wanted: &[State], from_turn: Option<u64>) -> Result<Self> {
        let states: Vec<State> = State::ALL.into_iter().filter(|it| wanted.contains(it)).collect();
        if states.is_empty() {
            return Err(Error::new(Code::BadRequest, "`states` is empty").next("give at least one"));
        }
        Ok(Self::Activity { states, from_turn, reached: None })
    }

    /// What the program did not do, for the error at a timeout.
    fn awaited(&self) -> String {
        match self {
            Self::Exit => "exit".into(),
            Self::Text(text) => format!("write a line that matches '{}'", text.source),
            Self::Idle { .. } => "fall quiet".into(),
            Self::Change { .. } => "change".into(),
            Self::Activity { states, .. } => {
                let names: Vec<&str> = states.iter().map(|state| state.name()).collect();
                format!("reach the state {}", names.join(" or "))
            }
        }
    }
}

impl Watched<'_> {
    fn error(&self, code: Code, message: String) -> Error {
        let name = text::shell_quote(self.name);
        Error::new(code, message).next(format!("see what it wrote with `harness logs {name}`"))
    }
}

impl Waiter {
    fn decide(&self, watched: &Watched, now: u64) -> Verdict {
        let name = watched.name;
        let done =
            |waited| Verdict::Answer(Ok(Reply::Waited(Waited { name: name.into(), ..waited })));
        let gone = |message| Verdict::Answer(Err(watched.error(Code::NotRunning, message)));
        match (&self.until, self.ended) {
            (Until::Change { after, ansi }, _) if *after != watched.revision => {
                Verdict::Changed { ansi: *ansi }
            }
            (Until::Activity { reached: Some(reached), .. }, _) => {
                Verdict::Answer(Ok(Reply::Reached(Reached::clone(reached))))
            }
            (Until::Change { .. }, _) | (Until::Exit | Until::Activity { .. }, None) => {
                Verdict::NotYet(None)
            }
            (Until::Activity { .. }, Some(ended)) => {
                gone(format!("{name} {}, and did not {}", ended.how(), self.until.awaited()))
            }
            (Until::Exit, Some(Ended { code: None })) => gone(format!("{name} has not run")),
            (Until::Exit, Some(Ended { code })) => done(Waited { code, ..Waited::default() }),
            (Until::Idle { ms }, None) if now - watched.quiet_since < *ms => {
                Verdict::NotYet(Some(watched.quiet_since.saturating_add(*ms)))
            }
            (Until::Idle { .. }, _) => {
                done(Waited { idle_ms: Some(now - watched.quiet_since), ..Waited::default() })
            }
            (Until::Text(text), ended) => match (&text.outcome, ended) {
                (Some(Err(error)), _) => Verdict::Answer(Err(error.clone())),
                (Some(Ok(line)), _) => {
                    done(Waited { line: Some(line.clone()), ..Waited::default() })
                }
                _ if text.is_behind(watched.revision) => Verdict::Searching,
                (None, None) => Verdict::NotYet(None),
                (None, Some(ended)) => {
                    gone(format!("{name} {}, and no line matched '{}'", ended.how(), text.source))
                }
            },
        }
    }
}

impl Waiters {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn add(
        &mut self,
        name: &str,
        caller: &Caller,
        until: Until,
        timeout_ms: Option<u64>,
        now: u64,
    ) -> Result<()> {
        if self.all.len() >= WAITING_REQUESTS {
            let message = format!("{WAITING_REQUESTS} requests are waiting on {name} already");
            return Err(Error::new(Code::BadRequest, message).next("let some of them end"));
        }
        let deadline = timeout_ms.map(|ms| now.saturating_add(ms));
        self.all.push(Waiter { caller: caller.clone(), until, began: now, deadline, ended: None });
        Ok(())
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.all.retain(|waiter| waiter.caller.connection != connection);
    }

    /// The run that they wait on has ended, whatever comes after it.
    pub fn end(&mut self, code: Option<i32>) {
        for waiter in self.all.iter_mut().filter(|waiter| waiter.ended.is_none()) {
            waiter.ended = Some(Ended { code });
        }
    }

    pub fn has_activity(&self) -> bool {
        self.all.iter().any(|it| matches!(it.until, Until::Activity { reached: None, .. }))
    }

    /// `is_fresh` says that the state is not from before the last `send`.
    pub fn take_activity(&mut self, present: &Reached, is_fresh: bool) {
        for waiter in &mut self.all {
            if let Until::Activity { states, from_turn, reached: reached @ None } =
                &mut waiter.until
                && present.activity.state.is_some_and(|state| states.contains(&state))
                && from_turn.map_or(is_fresh, |turn| present.turn >= turn)
            {
                *reached = Some(present.clone().into());
            }
        }
    }

    pub fn searches(&self) -> impl Iterator<Item = &Matching> {
        let asked = self.all.iter().filter_map(|waiter| match &waiter.until {
            Until::Text(text) => Some(text),
            _ => None,
        });
        asked.chain(self.ready_line.as_deref()).filter(|text| text.outcome.is_none())
    }

    /// As much as may be fed before the next search, which must see each line before a carriage
    /// return lets it be overwritten.
    pub fn next_piece<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        if self.searches().next().is_none() {
            return bytes;
        }
        let overwrites = |at: &usize| !matches!(bytes.get(at + 1), Some(b'\r' | b'\n'));
        memchr::memchr_iter(b'\r', bytes).find(overwrites).map_or(bytes, |at| &bytes[..=at])
    }

    pub fn search(&mut self, terminal: &Terminal, revision: u64, budget: &mut Budget) {
        if let Some(text) = self.ready_line.as_mut().filter(|it| it.is_behind(revision)) {
            text.advance(terminal, revision, budget);
        }
        let count = self.all.len();
        for _ in 0..count {
            if budget.is_spent() {
                break;
            }
            let at = self.first % count;
            self.first = at + 1;
            if let Until::Text(text) = &mut self.all[at].until
                && text.is_behind(revision)
            {
                text.advance(terminal, revision, budget);
            }
        }
        budget.spend(count * WAITER_WORK);
    }

    /// Has the large patterns compiled, one at a time. That of `ready_line` is never large, since
    /// `config/ready.rs` refuses such a one.
    pub fn compile(&mut self, task: Task, workers: &Workers) {
        for waiter in &mut self.all {
            if let Until::Text(text) = &mut waiter.until
                && text.awaits_thread()
            {
                text.compile(task, workers);
                if text.awaits_thread() {
                    return;
                }
            }
        }
    }

    /// Answers those that can be. Returns when to come back.
    pub fn advance(
        &mut self,
        watched: &Watched,
        now: u64,
        texts: &mut Texts,
        clients: &mut Clients,
    ) -> Option<u64> {
        let mut next = None;
        self.awaits_log = false;
        self.all.retain(|waiter| {
            let is_late = waiter.deadline.is_some_and(|deadline| now >= deadline);
            let outcome = match waiter.decide(watched, now) {
                Verdict::Answer(Ok(_))
                    if !watched.is_logged && waiter.ended.is_none() && !is_late =>
                {
                    self.awaits_log = true;
                    next = earliest([next, waiter.deadline]);
                    return true;
                }
                Verdict::Answer(outcome) => outcome,
                Verdict::Changed { ansi } => {
                    texts.ask(&waiter.caller, Wanted::Screen { ansi }, clients);
                    return false;
                }
                Verdict::NotYet(again) if !is_late => {
                    next = earliest([next, again, waiter.deadline]);
                    return true;
                }
                Verdict::Searching if !is_late || now < waiter.began + FIRST_LOOK_MS => {
                    let last_look = waiter.deadline.map(|at| at.max(waiter.began + FIRST_LOOK_MS));
                    let is_woken = watched.awaits_history
                        || matches!(&waiter.until, Until::Text(text) if text.awaits_thread());
                    next = earliest([next, if is_woken { last_look } else { Some(now) }]);
                    return true;
                }
                Verdict::NotYet(_) | Verdict::Searching => {
                    let awaited = waiter.until.awaited();
                    let message = format!("timed out: {} did not {awaited}", watched.name);
                    Err(watched.error(Code::Timeout, message))
                }
            };
            clients.answer(&waiter.caller, outcome);
            false
        });
        next
    }

    pub fn save(&self) -> Vec<snapshot::Waiter> {
        let save = |waiter: &Waiter| snapshot::Waiter {
            caller: waiter.caller.save(),
            until: match waiter.until {
                Until::Exit => snapshot::Until::Exit,
                Until::Text(ref text) => text.save(),
                Until::Idle { ms } => snapshot::Until::Idle { ms },
                Until::Change { after, ansi } => snapshot::Until::Change { after, ansi },
                Until::Activity { ref states, from_turn, .. } => {
                    snapshot::Until::Activity { states: states.clone(), from_turn }
                }
            },
            deadline: waiter.deadline,
            has_ended: waiter.ended.is_some(),
            code: waiter.ended.and_then(|ended| ended.code),
        };
        self.all.iter().map(save).collect()
    }

    pub fn restore(saved: Vec<snapshot::Waiter>) -> Self {
        let restore = |waiter: snapshot::Waiter| {
            let until = match waiter.until {
                snapshot::Until::Exit => Until::Exit,
                snapshot::Until::Text { pattern, next_line, searched, found } => Until::Text(
                    Matching::resume(pattern, Search::resume(next_line, searched), found),
                ),
                snapshot::Until::Idle { ms } => Until::Idle { ms },
                snapshot::Until::Change { after, ansi } => Until::Change { after, ansi },
                snapshot::Until::Activity { states, from_turn } => {
                    Until::Activity { states, from_turn, reached: None }
                }
            };
            let ended = waiter.has_ended.then_some(Ended { code: waiter.code });
            let caller = Caller::restore(waiter.caller);
            Waiter { caller, until, began: 0, deadline: waiter.deadline, ended }
        };
        Self { all: saved.into_iter().map(restore).collect(), ..Self::default() }
    }
}
