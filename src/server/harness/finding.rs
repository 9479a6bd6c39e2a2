//! The harness or the session that a user's NAME means. `supervisor/names.rs` has the rules.

use super::registry::Harnesses;
use super::{Harness, Place};
use crate::error::{Code, Error, Result};
use crate::server::reactor::HarnessId;
use crate::supervisor::names::{self, Candidate, Reading};
use crate::text;

const LONGEST_NAME: usize = 4096;

/// What a NAME means where it may mean a session.
pub enum Found<'a> {
    Window(&'a Harness),
    /// By its first window.
    Session(&'a Harness),
}

impl<'a> Found<'a> {
    pub fn place(&self) -> &'a Place {
        let (Self::Window(harness) | Self::Session(harness)) = self;
        &harness.place
    }
}

fn is_unknown<T>(outcome: &Result<T>) -> bool {
    outcome.as_ref().is_err_and(|error| error.code == Code::UnknownHarness)
}

impl Harnesses {
    /// The harness that a user's NAME means.
    pub fn find(&self, name: &str, reading: Reading) -> Result<&Harness> {
        if let Some(harness) = self.named(name) {
            return Ok(harness);
        }
        let name = &text::cut(name, LONGEST_NAME);
        let found = self.find_by_rules(name, reading.without_prefixes());
        if !is_unknown(&found) {
            return found;
        }
        let other = self.find_by_number(name, reading).or_else(|| self.find_by_session(name));
        match other {
            Some(found) => found,
            None if reading == Reading::Loose => self.find_by_rules(name, reading),
            None => found,
        }
    }

    pub fn resolve(&self, name: &str, reading: Reading) -> Result<HarnessId> {
        self.find(name, reading).map(Harness::id)
    }

    /// As `find`, for `attach` and for what takes a session. There a session's name or label comes
    /// before that of a harness.
    pub fn find_session(&self, name: &str, reading: Reading) -> Result<Found<'_>> {
        if let Some(first) = self.windows_of(name).next() {
            return Ok(Found::Session(first));
        }
        if let Some(harness) = self.named(name) {
            return Ok(Found::Window(harness));
        }
        let name = &text::cut(name, LONGEST_NAME);
        let session = self.find_first_window(name, reading.without_prefixes());
        if !is_unknown(&session) {
            return session.map(Found::Session);
        }
        let window = self.find(name, reading.without_prefixes());
        if !is_unknown(&window) || reading != Reading::Loose {
            return window.map(Found::Window);
        }
        match (self.find(name, reading), self.find_first_window(name, reading)) {
            (Ok(window), _) if window.name() != window.place.session => Ok(Found::Window(window)),
            (_, Ok(first)) => Ok(Found::Session(first)),
            (window, Err(_)) => window.map(Found::Window),
        }
    }

    fn find_by_rules(&self, name: &str, reading: Reading) -> Result<&Harness> {
        let harnesses: Vec<&Harness> = self.registered().collect();
        let candidates = harnesses.iter().map(|harness| Candidate {
            name: harness.name(),
            is_minted: harness.is_scratch(),
            label: harness.label.as_deref(),
            pids: [harness.pid(), harness.place.pid()],
            running: harness.is_running(),
        });
        names::resolve(name, reading, &candidates.collect::<Vec<_>>()).map(|at| harnesses[at])
    }

    /// Of the session that a NAME means.
    fn find_first_window(&self, name: &str, reading: Reading) -> Result<&Harness> {
        let is_first =
            |it: &&Harness| self.sessions.windows(&it.place.session).next() == Some(it.id());
        let firsts: Vec<&Harness> = self.registered().filter(is_first).collect();
        let candidates = firsts.iter().map(|first| Candidate {
            name: &first.place.session,
            is_minted: first.is_scratch(),
            label: first.place.session_label.as_deref(),
            pids: [None, first.place.pid()],
            running: self.windows_of(&first.place.session).any(Harness::is_running),
        });
        names::resolve(name, reading, &candidates.collect::<Vec<_>>()).map(|at| firsts[at])
    }

    /// `SESSION:N`. `None` if it is not of that form, or there is no such session.
    fn find_by_number(&self, name: &str, reading: Reading) -> Option<Result<&Harness>> {
        let (session, number) = names::split_number(name)?;
        let first = match self.windows_of(session).next() {
            Some(first) => Ok(first),
            None => self.find_first_window(session, reading),
        };
        (!is_unknown(&first)).then(|| {
            let session = &first?.place.session;
            let window = self.sessions.window(session, number).and_then(|id| self.get(id));
            window.ok_or_else(|| {
                Error::new(Code::UnknownHarness, format!("{session} has no window {number}"))
                    .next("see `harness list`")
            })
        })
    }

    /// A label that was given to a session stands for its name, and so for the harness of that name.
    fn find_by_session(&self, label: &str) -> Option<Result<&Harness>> {
        let is_meant = |it: &&Harness| {
            it.place.session_label.as_deref() == Some(label) && it.name() == it.place.session
        };
        let found: Vec<&Harness> = self.registered().filter(is_meant).collect();
        match found[..] {
            [] => self.refuse_session(label).map(Err),
            [only] => Some(Ok(only)),
            _ => Some(Err(names::ambiguous(label, found.iter().map(|it| it.name())))),
        }
    }

    /// The error for a session's name or label where a harness is wanted.
    fn refuse_session(&self, name: &str) -> Option<Error> {
        let is_meant = |it: &&Harness| {
            it.place.session == name || it.place.session_label.as_deref() == Some(name)
        };
        // The start of a project's name has always meant its only harness.
        let first = self.registered().find(is_meant).filter(|it| !it.name().starts_with(name))?;
        let window = text::shell_quote(&format!("{name}:{}", first.place.number));
        let error = Error::new(Code::UnknownHarness, format!("no harness is named '{name}'"));
        Some(error.next(format!("that is a session; name one of its windows, as in {window}")))
    }
}
