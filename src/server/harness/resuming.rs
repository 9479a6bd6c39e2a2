//! An agent's conversation, from one run to the next. A start waits for the last look at the run
//! before it, and then gets the words that resume what was found.

use super::Harness;
use super::following::Following;
use super::source::Source;
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::conversation::{self, Command, Finder, Run};
use crate::keeper::Key;
use crate::protocol::Conversation;
use crate::server::reactor::Task;
use crate::server::services::Services;
use crate::server::snapshot::{self, AgentStart as Start};
use crate::supervisor::lifecycle::Event;
use crate::sys::{clock, random};

/// An agent that fails later than this has not refused its command line.
const REFUSAL_MS: u64 = 60_000;

impl Harness {
    /// Whether its run is over, and what the next should resume is not known yet.
    pub(super) fn awaits_last_look(&self) -> bool {
        self.following.is_some() && self.console.source.is_none()
    }

    fn follow(&mut self, command: &Command, start: Start, began: u64, trace: Option<String>) {
        let run = Run { session: 0, began, trace, scratch_dir: self.scratch_dir.clone() };
        let finder = Finder::new(command, &self.environment.passed_on());
        self.following = Some(Following::new(start, run, finder));
    }

    pub(super) fn save_resuming(&self) -> Option<snapshot::Resuming> {
        let run = self.following.as_ref().map(|following| following.save());
        let is_refused = self.was_refused;
        (run.is_some() || is_refused).then_some(snapshot::Resuming { run, is_refused })
    }

    /// An agent that an older server started is followed too, as far as it can be without a trace.
    pub(super) fn restore_resuming(&mut self, saved: Option<snapshot::Resuming>) {
        let snapshot::Resuming { run, is_refused } = saved.unwrap_or_default();
        self.was_refused = is_refused;
        let began = self.started_at.unwrap_or(0).saturating_sub(1);
        let older = snapshot::AgentRun { start: Start::AsGiven, began, trace: None };
        if let Some(run) = run.or(self.pid().map(|_| older))
            && let Some(command) = Command::parse(&self.running_definition().argv())
        {
            self.follow(&command, run.start, run.began, run.trace);
        }
    }

    /// The words of the run that is about to start, and the variables that it needs.
    pub(super) fn plan_run(&mut self, has_stdin: bool) -> (Vec<Bytes>, Vec<(String, Bytes)>) {
        let given = self.definition.argv();
        let is_refused = std::mem::take(&mut self.was_refused);
        self.following = None;
        // With its input from elsewhere, an agent answers once and exits.
        let Some(command) = Command::parse(&given).filter(|_| !has_stdin) else {
            return (given, Vec::new());
        };
        self.conversation.take_if(|conversation| !command.is_for(conversation));
        let (command, start) = match self.conversation.as_ref().map(|it| it.id.as_deref()) {
            None if is_refused => return (given, Vec::new()),
            None => (command, Start::AsGiven),
            Some(_) if is_refused => (command.again(None), Start::Instead),
            Some(id) => {
                (command.again(id), if id.is_some() { Start::Resumed } else { Start::Anew })
            }
        };
        let (argv, trace) = command.traced(random::uuid());
        let start =
            if start == Start::AsGiven && argv != command.argv() { Start::Traced } else { start };
        self.follow(&command, start, clock::unix_s(), trace);
        let run = self.following.as_ref().map(|following| &following.run);
        (argv, run.map(|run| Finder::variables(&command, run)).unwrap_or_default())
    }

    /// Called at an exit. An agent that has refused our words is started once more without them.
    /// Its conversation is kept until another is saved, since the cause may pass.
    pub(super) fn start_again_if_refused(&mut self, code: i32, services: &mut Services) {
        let is_refusal = (1..126).contains(&code)
            && self.is_running()
            && !self.console.is_typed_in
            && self.console.piped_to.is_none()
            && services.now() < self.life.started_ms + REFUSAL_MS;
        let Some(following) = self.following.as_ref().filter(|_| is_refusal) else {
            return;
        };
        let note = match (following.start, &self.conversation) {
            (Start::Resumed, Some(conversation)) => not_resumed(conversation),
            (Start::Traced, None) => "trying again without --session-id".into(),
            _ => return,
        };
        let note = format!("\r\n[harness: {note}]\r\n");
        self.console.show(note.as_bytes(), &mut services.reactor);
        self.was_refused = true;
        self.on(Event::Restart { grace_ms: self.grace_ms() }, services);
    }

    /// For `describe`, since a full-screen agent hides the note.
    pub(super) fn resuming_problem(&self) -> Option<String> {
        let is_instead = self.following.as_ref()?.start == Start::Instead;
        self.conversation.as_ref().filter(|_| is_instead).map(not_resumed)
    }

    /// A definition that has another prompt or folder than `old` is for another conversation.
    pub(super) fn forget_conversation_of(&mut self, old: &Definition, services: &mut Services) {
        if !conversation::is_agent(&old.argv()) {
            return;
        }
        let [before, after] = [old, &self.definition].map(|it| Command::parse(&it.argv()));
        let is_same = before.zip(after).is_some_and(|(before, after)| before.has_same_task(&after));
        if !is_same || old.workdir != self.definition.workdir {
            self.following = None;
            self.was_refused = false;
            self.set_conversation(None, services);
        }
    }

    fn set_conversation(&mut self, conversation: Option<Conversation>, services: &mut Services) {
        if self.conversation == conversation {
            return;
        }
        self.conversation = conversation;
        self.console.revision += 1;
        services.keeper.mark(Key::Harness(self.id().0));
        services.reactor.wake(Task::Harness(self.id()));
        if let Some(following) = &mut self.following
            && following.start == Start::Instead
        {
            following.start = Start::Anew;
        }
    }

    /// Takes what a look has found, and begins the next if it is due. Returns when to come back.
    pub(super) fn follow_conversation(&mut self, services: &mut Services) -> Option<u64> {
        if let Some(found) = self.following.as_mut()?.take_found() {
            self.set_conversation(Some(found), services);
        }
        let (now, task) = (services.now(), Task::Harness(self.id()));
        let following = self.following.as_mut()?;
        match self.console.source.as_ref().and_then(Source::process) {
            Some(process) if !process.has_begun() => return None,
            Some(process) => following.run.session = process.session,
            None => following.note_end(now),
        }
        if !following.is_over(now) {
            return following.look_if_due(self.console.revision, task, &services.reactor);
        }
        self.following = None;
        services.keeper.mark(Key::Harness(self.id().0));
        services.reactor.wake(task);
        None
    }
}

fn not_resumed(conversation: &Conversation) -> String {
    let id = conversation.id.as_deref().unwrap_or_default();
    format!("{} could not resume {id}, so this is a new conversation", conversation.agent)
}
