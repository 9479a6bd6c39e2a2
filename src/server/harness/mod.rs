//! One supervised program or serial line, with its terminal. Each file here adds one side of it.

mod as_window;
mod backlog;
mod census;
mod console;
mod durable_log;
mod encode;
mod environment;
pub mod finding;
mod following;
mod getting_ready;
mod info;
mod input;
mod kept;
mod kept_record;
mod kept_window;
mod launch;
mod life;
mod logs;
mod matching;
mod news;
mod order;
mod paste;
mod placing;
mod probe;
mod process;
mod readers;
mod readiness;
mod recovery;
pub mod registry;
mod removal;
mod resuming;
mod saved;
mod screen_copy;
mod screen_state;
mod serial;
mod sessions;
mod settling;
mod source;
mod steps;
mod sweep;
mod texts;
mod timeline;
mod turn;
mod user_log;
mod waiters;

use std::os::fd::OwnedFd;
use std::path::PathBuf;

pub use console::Console;
pub use environment::Environment;
use following::Following;
use kept_window::KeptWindow;
pub use probe::harness_of;
use readiness::Readiness;
use screen_copy::ScreenCopy;
pub use sessions::Place;
use sweep::Sweep;
pub use sweep::terminate_stored;
pub use texts::Wanted;
use turn::Turn;
pub use waiters::Until;

use super::clients::Caller;
use super::reactor::HarnessId;
use super::services::Services;
use super::storage::AgentChoice;
use super::storage::folders::Removal;
use crate::config::definition::Definition;
use crate::error::Error;
use crate::keeper::Key;
use crate::protocol::{Change, Conversation, RunState};
use crate::supervisor::lifecycle::{Event, Lifecycle, Phase};
use crate::sys::account;

/// Where its definition comes from.
#[derive(Clone, PartialEq)]
pub enum Owner {
    Scratch,
    Config,
    Project(String),
}

impl Owner {
    fn project(&self) -> Option<&str> {
        if let Self::Project(name) = self { Some(name) } else { None }
    }

    /// What a name in its file stands for.
    pub fn full_name(&self, name: &str) -> String {
        self.project().map_or_else(|| name.into(), |project| format!("{project}/{name}"))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Registration {
    Registered,
    /// It is forgotten when its program ends by itself: `--rm`.
    UntilExit,
    /// It is forgotten once it has stopped.
    Leaving,
    /// It has no name any more, and is kept only for those that are still reading it.
    Gone,
}

pub struct Harness {
    pub owner: Owner,
    pub registration: Registration,
    pub label: Option<String>,
    /// The label that it had before the first `rename`; empty if it had none.
    pub renamed_from: Option<String>,
    /// Its removal ends with its program, as when a terminal is closed, so a `nohup` job lives on.
    pub hangs_up: bool,
    /// Of a scratchpad whose session is stored.
    pub kept: Option<Box<KeptWindow>>,
    pub place: Place,
    /// What the next start uses.
    pub definition: Definition,
    /// The definition that the present run began with, if `definition` has changed since.
    outdated: Option<Definition>,
    /// What the next start resumes, if it is an agent.
    pub conversation: Option<Conversation>,
    following: Option<Box<Following>>,
    /// An agent has refused the words that we gave it, so its next run goes without.
    was_refused: bool,
    pub environment: Environment,
    /// What the next run has in the place of its terminal.
    pub stdin: Option<OwnedFd>,
    pub scratch_dir: PathBuf,
    /// What the program has as `SSH_AUTH_SOCK`.
    pub agent_link: PathBuf,
    pub agent: AgentChoice,
    pub stopped_by_user: bool,
    pub life: Lifecycle,
    /// Whether its start or its stop waits for other harnesses.
    turn: Turn,
    readiness: Readiness,
    /// Why the last start failed.
    pub failure: Option<Error>,
    /// The removal of its scratch folder, while that is under way.
    cleaner: Option<Removal>,
    started_at: Option<u64>,
    /// How many starts have reached the keeper.
    runs: u64,
    starting: Option<Starting>,
    /// Those that wait to hear of the start, each with whether it asked to reuse the harness.
    callers: Vec<(Caller, bool)>,
    /// The state that clients know of. It follows the lifecycle, but not during a start.
    announced: RunState,
    screen_copy: ScreenCopy,
    /// For as long as its lifecycle `has_session`.
    sweep: Option<Sweep>,
    /// It has started a run that the stored state should name.
    has_unstored_run: bool,
    pub console: Console,
}

#[derive(Clone, Copy)]
struct Starting {
    /// A user is waiting to hear, so a failure is final.
    asked: bool,
}

impl Harness {
    pub fn id(&self) -> HarnessId {
        self.console.id
    }

    pub fn name(&self) -> &str {
        &self.console.name
    }

    pub fn is_scratch(&self) -> bool {
        self.owner == Owner::Scratch
    }

    pub fn is_running(&self) -> bool {
        self.life.is_running()
    }

    pub fn is_starting(&self) -> bool {
        self.starting.is_some()
    }

    /// Whether it is still starting or stopping, or its files are being written or removed. A start
    /// that waits for another harness may take any time, and does not count.
    pub fn is_busy(&self) -> bool {
        self.is_starting() && self.turn.waits_for().is_none()
            || self.turn.holds_stop()
            || self.life.is_stopping()
            || self.life.is_sweeping()
            || self.is_due_to_go()
            || self.cleaner.is_some()
            || self.awaits_last_look()
            || self.console.logs.is_awaited()
    }

    /// It is this owner's, and is not on its way out.
    pub fn is_defined_by(&self, owner: &Owner) -> bool {
        self.owner == *owner && self.registration == Registration::Registered
    }

    pub fn project(&self) -> Option<&str> {
        self.owner.project()
    }

    /// Of a program that has not been reaped.
    pub fn pid(&self) -> Option<i32> {
        self.console.source.as_ref()?.process()?.pid()
    }

    /// The device number of the terminal that its program has.
    pub fn device(&self) -> Option<u64> {
        Some(self.console.source.as_ref()?.process()?.device)
    }

    /// Why it is in the state `failed`, if that is because it could not start.
    pub fn start_failure(&self) -> Option<&Error> {
        self.failure.as_ref().filter(|_| self.life.phase == Phase::Failed)
    }

    /// A scratchpad that never started is not registered, so it has no news.
    fn is_announced(&self) -> bool {
        self.started_at.is_some() || !self.is_scratch()
    }

    fn running_definition(&self) -> &Definition {
        self.outdated.as_ref().unwrap_or(&self.definition)
    }

    /// The folder that the present run started in.
    pub fn workdir(&self) -> PathBuf {
        let given = self.running_definition().workdir.as_ref().map(|it| it.path().into());
        given.or_else(account::home).unwrap_or_else(|| "/".into())
    }

    pub fn grace_ms(&self) -> u64 {
        self.running_definition().stop_timeout_ms()
    }

    /// Takes a definition from its file. A run that is under way keeps the old one. Returns whether
    /// it has changed.
    pub fn redefine(&mut self, definition: Definition, services: &mut Services) -> bool {
        let old = std::mem::replace(&mut self.definition, definition);
        let changed = old != self.definition;
        let was_enabled = old.is_enabled();
        services.keeper.mark(Key::Harness(self.id().0));
        let has_new_sign = old.sign() != self.definition.sign();
        if self.console.source.is_some() {
            // These two need no restart to take effect.
            let Definition { depends_on, ready, .. } = self.definition.clone();
            let running = Definition { depends_on, ready, ..self.outdated.take().unwrap_or(old) };
            self.outdated = (running != self.definition).then_some(running);
        } else if changed {
            self.forget_conversation_of(&old, services);
        }
        if changed {
            services.emit(self.name(), Change::HarnessChanged);
        }
        // A run of an older definition could not give the newer one's sign.
        if has_new_sign && !(self.outdated.is_some() && self.is_ready()) {
            self.forget_sign(services);
        }
        self.readiness.allow_more_time();
        self.turn.has_news = true;
        let is_unready = self.definition.ready.is_some() && !self.is_ready();
        let deserves_a_try = changed || is_unready || self.start_failure().is_some();
        match (was_enabled, self.definition.is_enabled()) {
            (true, false) => self.on(Event::Stop { grace_ms: self.grace_ms() }, services),
            (_, true) if deserves_a_try && !self.stopped_by_user => self.on(Event::Start, services),
            _ => {}
        }
        changed
    }
}
