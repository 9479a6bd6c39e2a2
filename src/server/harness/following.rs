//! Following one run of an agent, to learn its conversation.
//!
//! A thread looks at the agent's files shortly after output, when a stop begins, and once more after
//! the exit. A silent agent is not looked at.

use crate::conversation::{Finder, Run};
use crate::protocol::Conversation;
use crate::server::reactor::{Pending, Reactor, Task};
use crate::server::snapshot::{AgentRun, AgentStart};

/// From output to the look that follows it.
const SOON_MS: u64 = 200;
/// Between looks. One more follows the last output, since a file may be written after the screen.
const PAUSE_MS: u64 = 1500;
/// How long the last look is waited for, which a hung mount may hold.
const LAST_LOOK_MS: u64 = 3000;

pub struct Following {
    pub start: AgentStart,
    pub run: Run,
    /// It is away while a look is under way.
    finder: Option<Finder>,
    look: Option<Pending<(Finder, Option<Conversation>)>>,
    look_at: Option<u64>,
    looked_at: u64,
    /// The screen's revision at the last look.
    revision: u64,
    /// When the program ended.
    ended_at: Option<u64>,
    is_last_look: bool,
}

impl Following {
    pub fn new(start: AgentStart, run: Run, finder: Finder) -> Box<Self> {
        Box::new(Self {
            start,
            run,
            finder: Some(finder),
            look: None,
            look_at: None,
            looked_at: 0,
            revision: 0,
            ended_at: None,
            is_last_look: false,
        })
    }

    pub fn save(&self) -> AgentRun {
        AgentRun { start: self.start, began: self.run.began, trace: self.run.trace.clone() }
    }

    /// For a stop, since the agent may remove the file that names its conversation as it exits.
    pub fn look_now(&mut self) {
        self.look_at = Some(0);
    }

    pub fn note_end(&mut self, now: u64) {
        self.ended_at.get_or_insert(now);
    }

    /// What a look that has just finished has found.
    pub fn take_found(&mut self) -> Option<Conversation> {
        let (finder, found) = Pending::take(&mut self.look)?;
        self.finder = Some(finder);
        found
    }

    pub fn is_over(&self, now: u64) -> bool {
        self.is_last_look && self.look.is_none()
            || self.ended_at.is_some_and(|at| now >= at + LAST_LOOK_MS)
    }

    /// `revision` is the screen's. Returns when to come back.
    pub fn look_if_due(&mut self, revision: u64, task: Task, reactor: &Reactor) -> Option<u64> {
        let now = reactor.now();
        let has_output = self.revision != revision;
        if has_output {
            let soon = (now + SOON_MS).max(self.looked_at + PAUSE_MS);
            self.look_at = Some(self.look_at.map_or(soon, |at| at.min(soon)));
        }
        let has_ended = self.ended_at.is_some();
        let is_due = has_ended || self.look_at.is_some_and(|at| now >= at);
        if let Some(mut finder) = self.finder.take_if(|_| is_due) {
            self.look_at = has_output.then_some(now + PAUSE_MS);
            self.looked_at = now;
            self.revision = revision;
            self.is_last_look = has_ended;
            let run = self.run.clone();
            self.look = Some(reactor.workers().run(task, move || {
                let found = finder.look(&run, has_ended);
                (finder, found)
            }));
        }
        let give_up_at = self.ended_at.map(|at| at + LAST_LOOK_MS);
        give_up_at.or(self.look_at.filter(|_| self.look.is_none()))
    }
}
