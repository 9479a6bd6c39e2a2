//! Requests that wait on a program: for its exit, for text, for quiet, or for a new screen.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Console;
use crate::error::{Code, Error, Result};
use crate::json::object;
use crate::limits::WAITING_REQUESTS;
use crate::pattern::Pattern;
use crate::server::hub::{Asker, Hub, earliest};
use crate::terminal::Search;

/// How much history one waiter searches in a turn, so that a slow regex delays no one else.
const SEARCH_BYTES: usize = 16 * 1024;

#[derive(Serialize, Deserialize)]
pub enum Until {
    Exit,
    Text(Text),
    Idle { ms: u64 },
    Change { after: u64, ansi: bool },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Text {
    pattern: String,
    #[serde(skip)]
    regex: Option<Pattern>,
    next_line: u64,
    /// The revision that has been searched to its end.
    searched: Option<u64>,
    found: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Waiter {
    pub asker: Asker,
    until: Until,
    deadline: Option<u64>,
    /// The program has ended, with this status if it ever ran.
    ended: Option<Option<i32>>,
}

impl Text {
    pub fn new(pattern: &str) -> Result<Self> {
        Ok(Self { pattern: pattern.into(), regex: Some(Pattern::new(pattern)?), ..Self::default() })
    }

    /// A match counts if it takes in new text. `^` also fits where the new text starts, and `$`
    /// before blanks that end the line.
    fn matcher(&mut self) -> impl Fn(&str, Range<usize>) -> bool + use<'_> {
        if self.regex.as_ref().map(Pattern::as_str) != Some(&self.pattern) {
            self.regex = Pattern::new(&self.pattern).ok();
        }
        let regex = self.regex.as_ref();
        move |line, fresh| {
            let Some(regex) = regex else { return false };
            let is_new = |found: Range<usize>| {
                found.is_empty() || found.end > fresh.start && found.start < fresh.end
            };
            let matches = |line: &str| {
                let alone =
                    line.get(fresh.start..fresh.end.min(line.len())).filter(|_| fresh.start > 0);
                regex.find_iter(line).any(is_new) || alone.is_some_and(|text| regex.is_match(text))
            };
            matches(line) || line.ends_with(' ') && matches(line.trim_end())
        }
    }
}

impl Console {
    pub fn wait(
        &mut self,
        asker: &Asker,
        until: Until,
        timeout_ms: Option<u64>,
        hub: &mut Hub,
    ) -> Result<()> {
        if self.waiters.len() >= WAITING_REQUESTS {
            let message =
                format!("{WAITING_REQUESTS} requests are waiting on {} already", self.name);
            return Err(Error::new(Code::BadRequest, message).next("let some of them end"));
        }
        let deadline = timeout_ms.map(|ms| hub.now.saturating_add(ms));
        self.waiters.push(Waiter { asker: asker.clone(), until, deadline, ended: None });
        hub.link(asker.connection, self.id);
        Ok(())
    }

    pub fn end_waits(&mut self, code: Option<i32>) {
        self.waiters.iter_mut().for_each(|waiter| _ = waiter.ended.get_or_insert(code));
    }

    fn texts(waiters: &mut [Waiter]) -> impl Iterator<Item = &mut Text> {
        waiters.iter_mut().filter_map(|waiter| match &mut waiter.until {
            Until::Text(text) if text.found.is_none() => Some(text),
            _ => None,
        })
    }

    /// The program waits for a search, so that no line leaves history unseen.
    pub(super) fn is_searching(&mut self) -> bool {
        Self::texts(&mut self.waiters).any(|text| text.searched != Some(self.revision))
    }

    /// Feeds the emulator, looking at each line before a carriage return lets it be overwritten.
    pub(super) fn feed_watchfully(&mut self, mut bytes: &[u8]) {
        if Self::texts(&mut self.waiters).next().is_some() {
            let is_return = |two: &[u8]| two[0] == b'\r' && !matches!(two[1], b'\r' | b'\n');
            while let Some(at) = bytes.windows(2).position(is_return) {
                self.terminal.feed(&bytes[..=at]);
                bytes = &bytes[at + 1..];
                for text in Self::texts(&mut self.waiters) {
                    let found = self.terminal.search_cursor_row(&text.matcher());
                    text.found = found;
                }
            }
        }
        self.terminal.feed(bytes);
    }

    /// Answers those that can be. Returns when to come back.
    pub(super) fn advance_waiters(&mut self, hub: &mut Hub) -> Option<u64> {
        let (mut next, mut waiters) = (None, std::mem::take(&mut self.waiters));
        waiters.retain_mut(|waiter| match self.decide(waiter, hub.now) {
            Ok(outcome) => {
                hub.answer(&waiter.asker, outcome);
                hub.changed.push(self.id);
                false
            }
            Err(again) => {
                next = earliest(next, earliest(again, waiter.deadline));
                true
            }
        });
        self.waiters = waiters;
        next
    }

    /// The answer, or else when to look again.
    fn decide(
        &self,
        waiter: &mut Waiter,
        now: u64,
    ) -> std::result::Result<Result<Value>, Option<u64>> {
        let name = &self.name;
        let logs =
            || format!("see what it wrote with `harness logs {}`", crate::text::shell_quote(name));
        let gone = |what: String| Ok(Err(Error::new(Code::NotRunning, what).next(logs())));
        let (awaited, again) = match (&mut waiter.until, waiter.ended) {
            (Until::Change { after, ansi }, _) if *after != self.revision => {
                return Ok(Ok(self.capture(*ansi)));
            }
            (Until::Change { .. }, _) => ("change".into(), None),
            (Until::Exit, Some(Some(code))) => {
                return Ok(Ok(object! { "name": name, "code": code }));
            }
            (Until::Exit, Some(None)) => return gone(format!("{name} has not run")),
            (Until::Exit, None) => ("exit".into(), None),
            (Until::Idle { ms }, ended) => {
                let quiet_since = self.last_output.max(self.last_send);
                if ended.is_some() || now - quiet_since >= *ms {
                    return Ok(Ok(object! { "name": name, "idle_ms": now - quiet_since }));
                }
                ("fall quiet".into(), Some(quiet_since.saturating_add(*ms)))
            }
            (Until::Text(text), ended) => {
                if text.found.is_none() && text.searched != Some(self.revision) {
                    let mut next_line = text.next_line;
                    let search =
                        self.terminal.search(&mut next_line, SEARCH_BYTES, &text.matcher());
                    text.next_line = next_line;
                    match search {
                        Search::Found(line) => text.found = Some(line),
                        Search::NotYet => text.searched = Some(self.revision),
                        Search::Unfinished => return Err(Some(now)),
                    }
                }
                match (&text.found, ended) {
                    (Some(line), _) => return Ok(Ok(object! { "name": name, "line": line })),
                    (None, Some(code)) => {
                        let how = code.map_or("is not running".into(), |code| {
                            format!("exited with status {code}")
                        });
                        return gone(format!(
                            "{name} {how}, and no line matched '{}'",
                            text.pattern
                        ));
                    }
                    (None, None) => (format!("write a line that matches '{}'", text.pattern), None),
                }
            }
        };
        if waiter.deadline.is_some_and(|deadline| now >= deadline) {
            return Ok(Err(Error::new(
                Code::Timeout,
                format!("timed out: {name} did not {awaited}"),
            )
            .next(logs())));
        }
        Err(again)
    }

    pub fn capture(&self, ansi: bool) -> Value {
        let ((cols, rows), (row, col, visible)) = (self.terminal.size(), self.terminal.cursor());
        let mut text = self.terminal.capture(ansi);
        super::readers::fit_in_frame(&mut text);
        object! {
            "name": self.name,
            "text": text,
            "cols": cols,
            "rows": rows,
            "cursor": object! { "row": row, "col": col, "visible": visible },
            "title": self.terminal.title(),
            "alternate_screen": self.terminal.is_on_alternate(),
            "revision": self.revision,
        }
    }
}
