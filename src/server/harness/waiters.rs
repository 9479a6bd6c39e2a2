//! Requests that wait on a program: for its exit, for text, for quiet, or for a new screen.

use std::io;
use std::ops::Range;

use super::texts;
use crate::error::{Code, Error, Result};
use crate::limits::WAITING_REQUESTS;
use crate::pattern::Pattern;
use crate::protocol::Reply;
use crate::protocol::reply::Waited;
use crate::server::clients::{Caller, Clients};
use crate::server::reactor::{ConnectionId, earliest};
use crate::server::snapshot;
use crate::terminal::{Search, Terminal};
use crate::text;

/// How much history one waiter searches in a turn, so that a slow regex delays no one else.
const SEARCH_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct Waiters(Vec<Waiter>);

struct Waiter {
    caller: Caller,
    until: Until,
    deadline: Option<u64>,
    ended: Option<Ended>,
}

#[derive(Clone, Copy)]
struct Ended {
    /// `None` if it has never run.
    code: Option<i32>,
}

pub enum Until {
    Exit,
    Text(Text),
    Idle { ms: u64 },
    Change { after: u64, ansi: bool },
}

pub struct Text {
    pattern: Pattern,
    next_line: u64,
    /// The revision that has been searched to its end.
    searched: Option<u64>,
    found: Option<String>,
}

/// The harness as its waiters see it.
pub struct Watched<'a> {
    pub name: &'a str,
    pub terminal: &'a Terminal,
    pub revision: u64,
    /// The last output, or the last `send` if that was later.
    pub quiet_since: u64,
}

#[expect(clippy::large_enum_variant, reason = "one is held at a time")]
enum Verdict {
    Answer(Result<Reply>),
    /// Look again at this time, if nothing happens before.
    NotYet(Option<u64>),
    /// The search has more to do, and a timeout waits for it.
    Searching,
}

impl Until {
    pub fn text(pattern: &str) -> Result<Self> {
        let pattern = Pattern::new(pattern)?;
        Ok(Self::Text(Text { pattern, next_line: 0, searched: None, found: None }))
    }

    /// What the program did not do, for the error at a timeout.
    fn awaited(&self) -> String {
        match self {
            Self::Exit => "exit".into(),
            Self::Text(text) => format!("write a line that matches '{}'", text.pattern.as_str()),
            Self::Idle { .. } => "fall quiet".into(),
            Self::Change { .. } => "change".into(),
        }
    }
}

/// A match counts if it takes in new text. `^` also fits where the new text starts, and `$` before
/// blanks that end the line.
fn matches(pattern: &Pattern, line: &str, fresh: Range<usize>) -> bool {
    let is_new = |found: Range<usize>| {
        found.is_empty() || found.end > fresh.start && found.start < fresh.end
    };
    let fits = |line: &str| {
        let alone = line.get(fresh.start..fresh.end.min(line.len())).filter(|_| fresh.start > 0);
        pattern.find_iter(line).any(is_new) || alone.is_some_and(|text| pattern.is_match(text))
    };
    fits(line) || line.ends_with(' ') && fits(line.trim_end())
}

impl Text {
    /// Returns whether it has seen all that there is.
    fn search(&mut self, watched: &Watched) -> bool {
        if self.found.is_none() && self.searched != Some(watched.revision) {
            let matcher = |line: &str, fresh| matches(&self.pattern, line, fresh);
            match watched.terminal.search(&mut self.next_line, SEARCH_BYTES, &matcher) {
                Search::Found(line) => self.found = Some(line),
                Search::NotYet => self.searched = Some(watched.revision),
                Search::Unfinished => return false,
            }
        }
        true
    }
}

impl Watched<'_> {
    fn error(&self, code: Code, message: String) -> Error {
        let name = text::shell_quote(self.name);
        Error::new(code, message).next(format!("see what it wrote with `harness logs {name}`"))
    }
}

impl Waiter {
    fn decide(&mut self, watched: &Watched, now: u64) -> Verdict {
        let name = watched.name;
        let done =
            |waited| Verdict::Answer(Ok(Reply::Waited(Waited { name: name.into(), ..waited })));
        let gone = |message| Verdict::Answer(Err(watched.error(Code::NotRunning, message)));
        match (&mut self.until, self.ended) {
            (Until::Change { after, ansi }, _) if *after != watched.revision => {
                let screen = texts::capture(name, watched.terminal, watched.revision, *ansi);
                Verdict::Answer(Ok(Reply::Captured(screen)))
            }
            (Until::Change { .. }, _) | (Until::Exit, None) => Verdict::NotYet(None),
            (Until::Exit, Some(Ended { code: None })) => gone(format!("{name} has not run")),
            (Until::Exit, Some(Ended { code })) => done(Waited { code, ..Waited::default() }),
            (Until::Idle { ms }, None) if now - watched.quiet_since < *ms => {
                Verdict::NotYet(Some(watched.quiet_since.saturating_add(*ms)))
            }
            (Until::Idle { .. }, _) => {
                done(Waited { idle_ms: Some(now - watched.quiet_since), ..Waited::default() })
            }
            (Until::Text(text), ended) => match (text.search(watched), &text.found, ended) {
                (false, ..) => Verdict::Searching,
                (_, Some(line), _) => {
                    done(Waited { line: Some(line.clone()), ..Waited::default() })
                }
                (_, None, None) => Verdict::NotYet(None),
                (_, None, Some(Ended { code })) => {
                    let how = match code {
                        Some(code) => format!("exited with status {code}"),
                        None => "is not running".into(),
                    };
                    gone(format!("{name} {how}, and no line matched '{}'", text.pattern.as_str()))
                }
            },
        }
    }
}

impl Waiters {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(
        &mut self,
        name: &str,
        caller: &Caller,
        until: Until,
        deadline: Option<u64>,
    ) -> Result<()> {
        if self.0.len() >= WAITING_REQUESTS {
            let message = format!("{WAITING_REQUESTS} requests are waiting on {name} already");
            return Err(Error::new(Code::BadRequest, message).next("let some of them end"));
        }
        self.0.push(Waiter { caller: caller.clone(), until, deadline, ended: None });
        Ok(())
    }

    pub fn forget(&mut self, connection: ConnectionId) {
        self.0.retain(|waiter| waiter.caller.connection != connection);
    }

    /// The run that they wait on has ended, whatever comes after it.
    pub fn end(&mut self, code: Option<i32>) {
        for waiter in self.0.iter_mut().filter(|waiter| waiter.ended.is_none()) {
            waiter.ended = Some(Ended { code });
        }
    }

    fn searches(&mut self) -> impl Iterator<Item = &mut Text> {
        self.0.iter_mut().filter_map(|waiter| match &mut waiter.until {
            Until::Text(text) if text.found.is_none() => Some(text),
            _ => None,
        })
    }

    /// The program waits for a search, so that no line leaves history unseen.
    pub fn holds_program(&self, revision: u64) -> bool {
        self.0.iter().any(|waiter| match &waiter.until {
            Until::Text(text) => text.found.is_none() && text.searched != Some(revision),
            _ => false,
        })
    }

    /// Feeds the emulator, looking at each line before a carriage return lets it be overwritten.
    pub fn feed(&mut self, terminal: &mut Terminal, mut bytes: &[u8]) {
        if self.searches().next().is_some() {
            let is_return = |two: &[u8]| two[0] == b'\r' && !matches!(two[1], b'\r' | b'\n');
            while let Some(at) = bytes.windows(2).position(is_return) {
                terminal.feed(&bytes[..=at]);
                bytes = &bytes[at + 1..];
                for Text { pattern, found, .. } in self.searches() {
                    *found =
                        terminal.search_cursor_row(&|line, fresh| matches(pattern, line, fresh));
                }
            }
        }
        terminal.feed(bytes);
    }

    /// Answers those that can be. Returns when to come back.
    pub fn advance(&mut self, watched: &Watched, now: u64, clients: &mut Clients) -> Option<u64> {
        let mut next = None;
        self.0.retain_mut(|waiter| {
            let is_late = waiter.deadline.is_some_and(|deadline| now >= deadline);
            let outcome = match waiter.decide(watched, now) {
                Verdict::Answer(outcome) => outcome,
                Verdict::NotYet(_) if is_late => {
                    let awaited = waiter.until.awaited();
                    let message = format!("timed out: {} did not {awaited}", watched.name);
                    Err(watched.error(Code::Timeout, message))
                }
                Verdict::NotYet(again) => {
                    next = earliest([next, again, waiter.deadline]);
                    return true;
                }
                Verdict::Searching => {
                    next = Some(now);
                    return true;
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
                Until::Text(Text { ref pattern, next_line, searched, ref found }) => {
                    let pattern = pattern.as_str().into();
                    snapshot::Until::Text { pattern, next_line, searched, found: found.clone() }
                }
                Until::Idle { ms } => snapshot::Until::Idle { ms },
                Until::Change { after, ansi } => snapshot::Until::Change { after, ansi },
            },
            deadline: waiter.deadline,
            has_ended: waiter.ended.is_some(),
            code: waiter.ended.and_then(|ended| ended.code),
        };
        self.0.iter().map(save).collect()
    }

    /// Fails if this build refuses a pattern that the last one took.
    pub fn restore(saved: Vec<snapshot::Waiter>) -> io::Result<Self> {
        let restore = |waiter: snapshot::Waiter| {
            let until = match waiter.until {
                snapshot::Until::Exit => Until::Exit,
                snapshot::Until::Text { pattern, next_line, searched, found } => {
                    let refused = |error| io::Error::other(format!("a pending wait has a {error}"));
                    let pattern = Pattern::new(&pattern).map_err(refused)?;
                    Until::Text(Text { pattern, next_line, searched, found })
                }
                snapshot::Until::Idle { ms } => Until::Idle { ms },
                snapshot::Until::Change { after, ansi } => Until::Change { after, ansi },
            };
            let ended = waiter.has_ended.then_some(Ended { code: waiter.code });
            let caller = Caller::restore(waiter.caller);
            Ok(Waiter { caller, until, deadline: waiter.deadline, ended })
        };
        saved.into_iter().map(restore).collect::<io::Result<_>>().map(Self)
    }
}
