//! One answer for each query: the terminal's, or else the emulator's.
//!
//! A terminal answers in order, and may ignore a query. So all that it has been asked is kept in
//! order, whichever window asked and whatever the viewer shows by now. A reply belongs to the first
//! query of its topic, and those before that one have been ignored. Where the emulator has had to
//! answer instead, the query keeps its place, and takes the terminal's reply out of the way.
//!
//! A program takes the order of its answers to mean what is supported, so that is kept too.

mod saved;

use std::collections::VecDeque;
use std::ops::Range;

use crate::escape::reply;
use crate::limits::{HELD_ANSWER_BYTES, OPEN_QUERIES};
use crate::server::reactor::HarnessId;

/// A terminal that is silent this long after a query that all answer is taken for a dead link.
pub const SILENCE_MS: u64 = 1000;
/// For this long after a query, what may be the start of its reply is not taken for a key.
const DUE_MS: u64 = 10_000;
/// More than a tty holds, so that what was written this far back has left it.
const TTY_BYTES: u64 = 128 * 1024;

/// Bytes for a program.
pub type Delivery = (HarnessId, Vec<u8>);

#[derive(Clone, Default)]
pub struct Query {
    /// See `escape/reply.rs`.
    pub topic: String,
    /// What to answer in the terminal's place. It is empty if only a terminal knows.
    pub answer: String,
    /// Every terminal answers it.
    pub certain: bool,
    /// The reply tells of the terminal, and not of what a program has done to it.
    pub teaches: bool,
}

impl Query {
    pub fn about(topic: &str) -> Self {
        Self { topic: topic.into(), ..Self::default() }
    }
}

/// What becomes of a reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It goes to the program.
    Open,
    /// It is ours, and shows that the terminal has dealt with the program's query before it.
    Fence,
    /// It is ours, and the program is told the theme that follows from it.
    Theme,
    /// The program has had its answer, or only the server wanted one.
    Dropped,
}

struct Entry {
    window: HarnessId,
    role: Role,
    query: Query,
    /// The emulator's answers to later queries, which must not overtake this one's.
    held: Vec<u8>,
    asked: u64,
    /// It lies among these bytes of all that are for the terminal.
    span: Range<u64>,
}

impl Entry {
    /// Whether it is answered in the end even if the terminal says nothing.
    fn is_awaited(&self) -> bool {
        self.role == Role::Fence || self.role == Role::Open && self.is_universal()
    }

    fn is_universal(&self) -> bool {
        reply::is_universal(&self.query.topic)
    }

    fn close(&mut self, answer: Vec<u8>, ready: &mut Vec<Delivery>) {
        self.role = Role::Dropped;
        let bytes = [answer, std::mem::take(&mut self.held)].concat();
        if !bytes.is_empty() {
            ready.push((self.window, bytes));
        }
    }

    fn close_with_own_answer(&mut self, ready: &mut Vec<Delivery>) {
        self.close(self.query.answer.clone().into(), ready);
    }
}

/// Those of one terminal.
#[derive(Default)]
pub struct Queries {
    entries: VecDeque<Entry>,
    ready: Vec<Delivery>,
    /// Who gets the rest of a reply that comes in pieces.
    reader: Option<HarnessId>,
    last_heard: u64,
    /// Nothing at all has come since a query that every terminal answers.
    is_silent: bool,
}

impl Queries {
    /// The query is about to be sent, after `at` bytes. `note_sent` must follow.
    pub fn ask(&mut self, window: HarnessId, role: Role, query: Query, at: u64, now: u64) {
        if self.entries.len() == OPEN_QUERIES
            && let Some(mut oldest) = self.entries.pop_front()
        {
            oldest.close(Vec::new(), &mut self.ready);
        }
        self.is_silent |= query.certain;
        let span = at..u64::MAX;
        self.entries.push_back(Entry { window, role, query, held: Vec::new(), asked: now, span });
    }

    /// All that has been asked lies within the first `end` bytes.
    pub fn note_sent(&mut self, end: u64) {
        for entry in self.entries.iter_mut().rev().take_while(|it| it.span.end == u64::MAX) {
            entry.span.end = end;
        }
    }

    /// The terminal has sent something, so the link is alive.
    pub fn heard(&mut self, now: u64) {
        self.last_heard = now;
        self.is_silent = false;
    }

    /// Takes a reply, or a piece of one. `head` is its start, or empty for a later piece. One that
    /// nobody is known to have asked for goes to `unasked`. Returns whether it `teaches`.
    pub fn replied(&mut self, head: &[u8], bytes: Vec<u8>, unasked: Option<HarnessId>) -> bool {
        let topic = reply::topic(head);
        let found = self.entries.iter().position(|it| it.query.topic == topic);
        let Some(at) = found.filter(|_| !head.is_empty()) else {
            if !head.is_empty() {
                self.reader = unasked;
            }
            self.ready.extend(self.reader.map(|window| (window, bytes)));
            return false;
        };
        for mut ignored in self.entries.drain(..at).filter(Entry::is_awaited) {
            ignored.close_with_own_answer(&mut self.ready);
        }
        let Some(mut first) = self.entries.pop_front() else { return false };
        if first.role == Role::Theme
            && let Some(report) = reply::theme_report(head)
        {
            // The background is asked for only in case the terminal knows nothing of themes.
            if let Some(next) = self.entries.front_mut().filter(|it| it.role == Role::Theme) {
                next.role = Role::Dropped;
            }
            self.ready.push((first.window, report.into()));
        }
        let teaches = first.query.teaches;
        let taker = stand_in(&mut self.entries, &first, head).unwrap_or(&mut first);
        self.reader = (taker.role == Role::Open).then_some(taker.window);
        taker.close(if self.reader.is_some() { bytes } else { Vec::new() }, &mut self.ready);
        teaches
    }

    /// When the terminal is given up on.
    pub fn deadline(&self) -> Option<u64> {
        let first = self.entries.iter().find(|it| it.is_awaited())?;
        Some(first.asked.max(self.last_heard) + SILENCE_MS)
    }

    /// Gives up if it is time. Returns whether the link seems dead.
    pub fn expire(&mut self, now: u64) -> bool {
        let is_time = self.deadline().is_some_and(|deadline| now >= deadline);
        if is_time {
            self.give_up(now);
        }
        is_time && std::mem::take(&mut self.is_silent)
    }

    /// Has the emulator answer what the terminal has left open.
    pub fn give_up(&mut self, now: u64) {
        self.settle(None, u64::MAX, now);
    }

    /// The same for one window, which is about to be given a later answer. Returns all that is for it.
    pub fn hand_over(&mut self, window: HarnessId, now: u64) -> Vec<u8> {
        self.settle(Some(window), u64::MAX, now);
        self.take_ready_for(window)
    }

    /// Those from byte `unsent` on will never reach the terminal.
    fn settle(&mut self, only: Option<HarnessId>, unsent: u64, now: u64) {
        let (mut overtaken, mut answers, mut horizon) = (Vec::from_iter(only), Vec::new(), now);
        for entry in self.entries.iter_mut().rev() {
            let is_meant = only.is_none_or(|window| window == entry.window);
            if !is_meant || !matches!(entry.role, Role::Open | Role::Fence) {
                continue;
            }
            let is_overtaken = overtaken.contains(&entry.window);
            if entry.is_awaited() {
                horizon = entry.asked;
            }
            let is_due = match entry.query.answer.is_empty() {
                _ if entry.is_awaited() || entry.span.start >= unsent => true,
                // After a later answer, the program would take the terminal's for typing.
                true => is_overtaken,
                // If the terminal has ignored an older one, its program has long gone on.
                false => horizon < entry.asked + SILENCE_MS,
            };
            if is_due {
                let before = answers.len();
                entry.close_with_own_answer(&mut answers);
                overtaken.extend((answers.len() > before && !is_overtaken).then_some(entry.window));
            }
        }
        self.ready.extend(answers.into_iter().rev());
        if unsent < u64::MAX {
            self.entries.retain(|entry| entry.span.start < unsent);
        }
    }

    /// What follows the first `written` bytes is to be thrown away. No query may be left in doubt, so
    /// this returns how many bytes must reach the terminal even so, if the tty may still hold one.
    pub fn discard(&mut self, written: u64, now: u64) -> Option<u64> {
        self.settle(None, written, now);
        self.entries.back().map(|last| last.span.end).filter(|&end| end + TTY_BYTES > written)
    }

    /// The terminal is let go, and the emulator answers in its place.
    pub fn end(&mut self, now: u64) {
        self.give_up(now);
        self.entries.clear();
    }

    /// Takes an answer of the emulator's, if it must wait for one of the terminal's.
    fn hold(&mut self, window: HarnessId, answer: &str) -> bool {
        let is_unanswered = |it: &&mut Entry| matches!(it.role, Role::Open | Role::Fence);
        let last = self.entries.iter_mut().filter(is_unanswered).rfind(|it| it.window == window);
        let Some(last) = last.filter(|it| it.is_awaited() && it.held.len() < HELD_ANSWER_BYTES)
        else {
            return false;
        };
        last.held.extend_from_slice(answer.as_bytes());
        true
    }

    /// The caller writes these to the programs.
    pub fn take_ready(&mut self) -> Vec<Delivery> {
        std::mem::take(&mut self.ready)
    }

    pub fn take_ready_for(&mut self, window: HarnessId) -> Vec<u8> {
        self.ready.extract_if(.., |(to, _)| *to == window).flat_map(|(_, bytes)| bytes).collect()
    }

    fn recent(&self, now: u64) -> impl Iterator<Item = &Entry> {
        self.entries.iter().rev().take_while(move |it| now < it.asked + DUE_MS)
    }

    pub fn is_reply_due(&self, now: u64) -> bool {
        self.recent(now).next().is_some()
    }

    /// Whether a reply is due that this window must see nothing of.
    pub fn is_reply_due_elsewhere(&self, window: HarnessId, now: u64) -> bool {
        self.recent(now).any(|it| it.role != Role::Open || it.window != window)
    }

    /// Until when a reply is surely on its way, which would land in the user's shell.
    pub fn reply_comes_by(&self) -> Option<u64> {
        self.entries.iter().rfind(|it| it.is_universal()).map(|it| it.asked + SILENCE_MS)
    }
}

/// A reply that nobody wants may never come, and must not cost a later query its own. So the next
/// query that waits takes this reply if it fits, and then stands in for the one that is `dropped`.
fn stand_in<'a>(
    entries: &'a mut VecDeque<Entry>,
    dropped: &Entry,
    reply: &[u8],
) -> Option<&'a mut Entry> {
    if dropped.role != Role::Dropped {
        return None;
    }
    let next = entries.iter_mut().find(|it| it.role != Role::Dropped)?;
    let (old, new) = (&dropped.query, &next.query);
    let fits = old.answer == new.answer && old.teaches == new.teaches
        || next.is_universal() && old.answer.as_bytes() != reply;
    (old.topic == new.topic && next.role != Role::Theme && fits).then_some(next)
}

/// The emulator answers a query that no terminal is asked. `all` are the queries of every terminal.
/// Returns what the program is to be sent now.
pub fn answer<'a>(
    all: impl Iterator<Item = &'a mut Queries>,
    window: HarnessId,
    mut answer: &str,
    now: u64,
) -> Vec<u8> {
    let mut bytes = Vec::new();
    for queries in all {
        if !answer.is_empty() && queries.hold(window, answer) {
            answer = "";
        } else if !answer.is_empty() {
            bytes.append(&mut queries.hand_over(window, now));
        }
        bytes.append(&mut queries.take_ready_for(window));
    }
    bytes.extend_from_slice(answer.as_bytes());
    bytes
}

#[cfg(test)]
mod tests;
