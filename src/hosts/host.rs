//! One machine: what is known of it, what it has been asked, and when to try it again. Nothing here
//! waits.

use std::collections::VecDeque;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use super::condition::{Condition, State};
use super::link::{Link, QUEUED_MESSAGES, Route};
use super::message::{Listed, Message, inert_json};
use super::preview::Preview;
use crate::client;
use crate::error::{Code, Error, Result, cause};
use crate::escape::sieve::Sieve;
use crate::limits::HOST_HISTORY_BYTES;
use crate::protocol::frame::{self, Kind};
use crate::protocol::reply::Captured;
use crate::protocol::request::{Lines, List, Logs};
use crate::protocol::{ClientHello, Info, Operation, payload};

/// A host that takes longer than this to answer is shown as slow.
const SLOW_MS: u64 = 3000;
/// After this long with no answer, its link is dropped.
const DEAD_MS: u64 = 30_000;
/// It is asked something this often, to find a dead link and to refresh ages, which have no event.
const TICK_MS: u64 = 2000;
/// A list of this many harnesses is asked for only every `SLOW_TICK_MS`.
const LONG_LIST: usize = 200;
const SLOW_TICK_MS: u64 = 15_000;
/// The least time between two lists.
const PAUSE_MS: u64 = 150;
const FIRST_RETRY_MS: u64 = 1000;
const LONGEST_RETRY_MS: u64 = 60_000;
/// Bounds a turn. It is more than the queue holds, so any message that is left over came during the
/// turn, and wakes the fleet again.
const MESSAGES_PER_TURN: usize = 8 * QUEUED_MESSAGES;
/// The ids of this many actions are kept, to tell the user if one is refused.
const ACTIONS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    OneList,
    Events,
    /// A list that is kept current.
    Picker,
}

pub struct Host {
    route: Route,
    purpose: Purpose,
    link: Option<Link>,
    /// What the host last showed of itself.
    known: Condition,
    /// `known`, or slow while an answer is overdue. As of the last `advance`.
    pub condition: Condition,
    pub harnesses: Vec<Listed>,
    /// Lines of JSON. The caller takes these, and `refusal`, `screen` and `history`.
    pub events: Vec<String>,
    pub refusal: Option<String>,
    pub screen: Option<Captured>,
    pub history: Option<Result<String>>,
    /// `None` until its hello.
    has_server: Option<bool>,
    last_id: u64,
    /// Since when a hello, a list or a pong is awaited.
    asked_at: Option<u64>,
    answered_at: u64,
    /// When to ask again, or with no link, to make one.
    due: Option<u64>,
    /// An event has come since the last list was asked for, so another list is needed soon.
    is_stale: bool,
    opened_at: u64,
    retry_ms: u64,
    actions: VecDeque<u64>,
    preview: Option<Preview>,
    /// The request for a history, and what has come of it.
    reading: Option<(u64, Vec<u8>)>,
}

impl Host {
    pub(super) fn new(route: Route, purpose: Purpose) -> Self {
        Self {
            route,
            purpose,
            link: None,
            known: Condition::default(),
            condition: Condition::default(),
            harnesses: Vec::new(),
            events: Vec::new(),
            refusal: None,
            screen: None,
            history: None,
            has_server: None,
            last_id: 0,
            asked_at: None,
            answered_at: 0,
            due: Some(0),
            is_stale: false,
            opened_at: 0,
            retry_ms: FIRST_RETRY_MS,
            actions: VecDeque::new(),
            preview: None,
            reading: None,
        }
    }

    /// `None` for this machine.
    pub fn name(&self) -> Option<&str> {
        self.route.host()
    }

    /// Its harnesses by session, after a row for the host itself if there is something to say.
    pub fn rows(&self) -> Vec<Info> {
        let has_row = self.condition.state != State::Up || self.harnesses.is_empty();
        let infos = self.harnesses.iter().map(|listed| listed.info.clone()).collect();
        let own = has_row.then(|| self.condition.as_row(self.name()));
        own.into_iter().chain(client::in_session_order(infos)).collect()
    }

    /// When `advance` has something to do even if nothing arrives.
    pub(super) fn deadline(&self, now: u64) -> Option<u64> {
        let next = match self.asked_at {
            Some(_) if self.purpose == Purpose::OneList => None,
            Some(at) => Some(at + if now < at + SLOW_MS { SLOW_MS } else { DEAD_MS }),
            None => self.due,
        };
        next.into_iter().chain(self.preview_due()).min()
    }

    /// Starts the wait for an answer anew, when the delay is not the host's fault.
    pub(super) fn restart_wait(&mut self, now: u64) {
        self.asked_at = self.asked_at.map(|_| now);
    }

    /// Returns whether its rows may have changed.
    pub(super) fn advance(&mut self, waker: &Arc<UnixStream>, now: u64) -> bool {
        let mut has_news = false;
        for _ in 0..MESSAGES_PER_TURN {
            let Some(message) = self.link.as_ref().and_then(Link::receive) else { break };
            has_news |= matches!(message, Message::Listed(_));
            self.take(message, now);
            has_news |= self.update_condition(now);
        }
        if self.has_waited(DEAD_MS, now) {
            self.fail(Condition { state: State::Down, ..Condition::slow(DEAD_MS) }, now);
        }
        if self.asked_at.is_none() && self.due.take_if(|due| now >= *due).is_some() {
            match self.link {
                Some(_) => self.ask(now),
                None => self.connect(waker, now),
            }
        }
        self.ask_for_screen(now);
        self.update_condition(now) || has_news
    }

    fn is_greeted(&self) -> bool {
        self.has_server.is_some()
    }

    /// Never for `OneList`, whose caller has a timeout of its own.
    fn has_waited(&self, ms: u64, now: u64) -> bool {
        self.purpose != Purpose::OneList && self.asked_at.is_some_and(|at| now >= at + ms)
    }

    fn update_condition(&mut self, now: u64) -> bool {
        let is_slow = self.has_waited(SLOW_MS, now) && !self.known.state.is_failure();
        let condition = if is_slow { Condition::slow(SLOW_MS) } else { self.known.clone() };
        if condition == self.condition {
            return false;
        }
        if self.purpose == Purpose::Events {
            let mut event = condition.as_json(self.name());
            event["kind"] = "host_changed".into();
            self.events.push(inert_json(&event));
        }
        self.condition = condition;
        true
    }

    fn connect(&mut self, waker: &Arc<UnixStream>, now: u64) {
        self.opened_at = now;
        match Link::open(&self.route, waker) {
            Ok(mut link) => {
                let hello = ClientHello::new(self.purpose != Purpose::OneList);
                link.send(Kind::Hello, &frame::to_json(&hello));
                self.link = Some(link);
                self.asked_at = Some(now);
            }
            Err(error) => self.fail(Condition::new(State::Down, &cause(&error)), now),
        }
    }

    fn fail(&mut self, condition: Condition, now: u64) {
        if self.is_greeted() && now >= self.opened_at + LONGEST_RETRY_MS {
            self.retry_ms = FIRST_RETRY_MS;
        }
        // A login that is refused again and again can lock the account.
        let is_refused = matches!(condition.state, State::Password | State::Refused);
        self.due = (!is_refused && self.purpose != Purpose::OneList).then(|| now + self.retry_ms);
        self.retry_ms = (self.retry_ms * 2).min(LONGEST_RETRY_MS);
        self.disconnect();
        self.known = condition;
    }

    fn disconnect(&mut self) {
        self.link = None;
        self.has_server = None;
        self.asked_at = None;
        self.harnesses.clear();
        self.void_requests();
    }

    /// Tries at once, if it has failed.
    pub fn retry(&mut self) {
        if self.known.state.is_failure() {
            self.disconnect();
            self.known = Condition::default();
            self.due = Some(0);
        }
    }

    fn void_requests(&mut self) {
        if let Some(preview) = &mut self.preview {
            preview.start_over();
        }
        if self.reading.take().is_some() {
            self.history = Some(Err(Error::new(Code::DaemonUnreachable, "its server was lost")));
        }
    }

    fn ask(&mut self, now: u64) {
        self.asked_at = Some(now);
        self.is_stale = false;
        match (&mut self.link, self.purpose) {
            (Some(link), Purpose::Events) => link.send(Kind::Ping, b""),
            _ => _ = self.request(&List::default()),
        }
    }

    fn answered(&mut self, now: u64) {
        let Some(has_server) = self.has_server else { return };
        self.known = Condition::reached(has_server);
        self.asked_at = None;
        self.answered_at = now;
        let tick = if self.harnesses.len() < LONG_LIST { TICK_MS } else { SLOW_TICK_MS };
        let pause = if self.is_stale { PAUSE_MS } else { tick };
        self.due = (self.purpose != Purpose::OneList).then_some(now + pause);
    }

    fn take(&mut self, message: Message, now: u64) {
        match message {
            Message::Hello { has_server } => {
                self.has_server = Some(has_server);
                self.void_requests();
                match self.purpose {
                    Purpose::Events => self.answered(now),
                    _ => self.ask(now),
                }
            }
            Message::Event(line) if self.purpose == Purpose::Events => self.events.push(line),
            Message::Event(_) | Message::Done => {
                self.is_stale = true;
                self.due = self.due.map(|due| due.min(self.answered_at + PAUSE_MS));
            }
            Message::Listed(harnesses) => {
                self.harnesses = harnesses;
                self.answered(now);
            }
            Message::Pong if self.purpose == Purpose::Events => self.answered(now),
            Message::Pong => {}
            Message::Captured(id, captured) => self.take_screen(id, captured, now),
            Message::Refused(Some(id), error) => self.take_refusal(id, error, now),
            // The server is closing the connection, and the bridge will make another.
            Message::Refused(None, _) => {}
            Message::Output(piece) => self.take_output(&piece, now),
            Message::Close => {
                if let Some((_, bytes)) = self.reading.take() {
                    self.history = Some(Ok(Sieve::default().pass(&bytes)));
                }
            }
            Message::Ended(condition) => self.fail(condition, now),
        }
    }

    fn take_refusal(&mut self, id: u64, error: Error, now: u64) {
        if self.reading.take_if(|(awaited, _)| *awaited == id).is_some() {
            self.history = Some(Err(error));
        } else if self.actions.contains(&id) {
            self.refusal = Some(error.message);
        } else if let Some(preview) = &mut self.preview {
            preview.take_refusal(id, error.code, now);
        }
    }

    fn request<O: Operation>(&mut self, operation: &O) -> u64 {
        self.last_id += 1;
        if let Some(link) = &mut self.link {
            link.send(Kind::Request, &payload::request(self.last_id, operation));
        }
        self.last_id
    }

    /// The outcome shows in the list, or as a refusal.
    pub fn act<O: Operation>(&mut self, operation: &O) {
        if !self.is_greeted() {
            self.refusal = Some("it is not connected".into());
            return;
        }
        let id = self.request(operation);
        self.actions.truncate(ACTIONS - 1);
        self.actions.push_front(id);
    }

    /// Has `screen` filled whenever this harness's changes.
    pub fn watch(&mut self, name: Option<&str>) {
        if name != self.preview.as_ref().map(|preview| preview.name.as_str()) {
            self.screen = None;
            self.preview = name.map(Preview::new);
        }
    }

    fn preview_due(&self) -> Option<u64> {
        self.preview.as_ref().filter(|_| self.is_greeted())?.due()
    }

    fn ask_for_screen(&mut self, now: u64) {
        if self.preview_due().is_some_and(|due| now >= due)
            && let Some(mut preview) = self.preview.take()
        {
            preview.ask(|capture| self.request(capture));
            self.preview = Some(preview);
        }
    }

    fn take_screen(&mut self, id: u64, captured: Captured, now: u64) {
        if let Some(preview) = &mut self.preview
            && preview.take_screen(id, &captured, now)
        {
            self.screen = Some(captured);
        }
    }

    /// Has `history` filled. `false` while an earlier one is still coming, or nothing can.
    pub fn read_history(&mut self, name: &str) -> bool {
        if self.reading.is_some() || !self.is_greeted() {
            return false;
        }
        let lines = Some(Lines::All);
        let logs = Logs { name: name.into(), lines, ansi: true, stream: true, ..Logs::default() };
        self.history = None;
        self.reading = Some((self.request(&logs), Vec::new()));
        true
    }

    fn take_output(&mut self, piece: &[u8], now: u64) {
        let Some((_, bytes)) = &mut self.reading else { return };
        bytes.extend_from_slice(piece);
        if bytes.len() > HOST_HISTORY_BYTES {
            bytes.drain(..bytes.len() - HOST_HISTORY_BYTES / 2);
        }
        // On a slow link, the answer to a list is queued behind this output.
        self.restart_wait(now);
    }
}
