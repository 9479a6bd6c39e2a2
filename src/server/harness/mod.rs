//! One supervised program or serial line, with its terminal. This carries out what its lifecycle decides.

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
mod kept_screen;
mod kept_window;
mod launch;
mod logs;
mod matching;
mod news;
mod order;
mod paste;
mod probe;
mod process;
mod readers;
mod readiness;
mod recovery;
pub mod registry;
mod resuming;
mod saved;
mod screen_state;
mod serial;
mod sessions;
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
use kept_screen::KeptScreen;
use kept_window::KeptWindow;
pub use probe::harness_of;
use process::Process;
use readiness::Readiness;
use serial::Serial;
pub use sessions::Place;
use source::Source;
use sweep::Sweep;
pub use sweep::terminate_stored;
pub use texts::Wanted;
use turn::Turn;
pub use waiters::Until;

use super::alerts::News;
use super::clients::Caller;
use super::reactor::{HarnessId, Task, earliest};
use super::services::Services;
use super::storage::AgentChoice;
use super::storage::folders::{self, Removal};
use super::viewer::Ending;
use crate::config::definition::Definition;
use crate::config::state::Run;
use crate::error::{Code, Error, Result};
use crate::keeper::Key;
use crate::protocol::{Change, Close, Conversation, Reason, RunState};
use crate::supervisor::lifecycle::{Effect, Event, Leftovers, Lifecycle, Phase, Policy};
use crate::sys::account;

/// How long a viewer of a harness that is being removed has to take the last output.
const LAST_LOOK_MS: u64 = 1000;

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
    /// What is running, while that is another.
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
    turn: Turn,
    readiness: Readiness,
    /// Why the last start failed.
    pub failure: Option<Error>,
    /// Of its scratch folder.
    cleaner: Option<Removal>,
    started_at: Option<u64>,
    /// How many starts have reached the keeper.
    runs: u64,
    starting: Option<Starting>,
    /// Those that wait to hear of the start, each with whether it asked to reuse the harness.
    callers: Vec<(Caller, bool)>,
    /// The state that clients know of. It follows the lifecycle, but not during a start.
    announced: RunState,
    kept_screen: KeptScreen,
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
    pub fn is_kept_by(&self, owner: &Owner) -> bool {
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
        workdir_of(self.running_definition())
    }

    pub fn grace_ms(&self) -> u64 {
        self.running_definition().stop_timeout_ms()
    }

    fn take_turn(&mut self, services: &mut Services, buffer: &mut [u8]) {
        self.advance_serial(services);
        if let Some(code) = self.console.take_exit(services, buffer) {
            services.emit(self.name(), Change::HarnessExited { code });
            self.start_again_if_refused(code, services);
            self.keep_as_zombie_if_wanted(code, services);
            self.console.end_activity(services);
            self.console.take_news();
            self.post(News::Exit(code), services);
            self.on(Event::Reaped(code), services);
            if self.hangs_up && self.life.is_stopping() {
                self.on(Event::SessionEmpty, services);
            }
        }
        self.advance_sweep(services, buffer);
        if self.life.deadline().is_some_and(|deadline| services.now() >= deadline) {
            self.on(Event::Timer, services);
        }
        self.launch_if_due(services);
        let task = Task::Harness(self.id());
        self.cleaner.take_if(|removal| removal.advance(task, services.reactor.workers()));
        self.agent.advance(&services.paths, &self.agent_link, task, services.reactor.workers());
        let console = self.console.take_turn(services, buffer);
        let look = self.follow_conversation(services);
        let window = self.advance_window(services);
        let readiness = self.advance_readiness(services, buffer);
        if let Some(news) = self.console.take_news() {
            self.post(news, services);
        }
        let sweep = self.sweep.as_ref().and_then(Sweep::due);
        let copy = self.kept_screen.advance(&mut self.console, services);
        let serial = self.console.serial().and_then(Serial::due);
        let kept = self.advance_kept(services);
        let next = earliest([
            console,
            look,
            window,
            kept,
            readiness,
            self.life.deadline(),
            sweep,
            copy,
            serial,
        ]);
        services.reactor.schedule(Task::Harness(self.id()), next);
    }

    pub fn on(&mut self, event: Event, services: &mut Services) {
        let now = services.now();
        let was_stopping = self.life.is_stopping();
        let policy = Policy {
            restart: self.definition.restart(),
            delay_ms: self.definition.restart_delay_ms(),
            grace_ms: self.grace_ms(),
        };
        self.spare_if_kept(event, now);
        let effect = self.life.on(event, policy, now);
        self.turn.take_event(event);
        if let (Event::Reaped(code), false) = (event, was_stopping) {
            self.judge_exit(code);
        }
        let has_ended =
            was_stopping || matches!(event, Event::Reaped(_) | Event::SpawnFailed { .. });
        if has_ended && !self.life.is_stopping() {
            // Nothing could redraw it.
            services.keeper.mark(Key::Screen(self.id().0));
            self.starting = None;
            self.turn.end_start();
            if let Some(old) = self.outdated.take() {
                self.forget_conversation_of(&old, services);
            }
            self.console.end_run(self.life.last_exit_code, services);
        }
        if !self.life.has_session() || effect == Some(Effect::Spawn) {
            self.sweep = None;
        }
        services.keeper.mark(Key::Harness(self.id().0));
        services.reactor.wake(Task::Harness(self.id()));
        match effect {
            Some(Effect::Spawn) => {
                self.begin_kept_run();
                let asked = was_stopping || !matches!(event, Event::Timer);
                self.starting = Some(Starting { asked });
                let has_dependencies = self.dependencies().next().is_some();
                self.turn.begin_start(has_dependencies);
                self.forget_sign(services);
                if asked {
                    self.readiness.allow_more_time();
                }
                if self.is_scratch() {
                    self.launch_if_due(services);
                }
            }
            Some(effect) => self.wind_down(effect, services),
            None => {}
        }
        self.announce_state(services);
        self.announce_readiness(services);
        self.release_if_at_rest(services);
    }

    fn announce_state(&mut self, services: &mut Services) {
        let to = match self.life.state() {
            RunState::Running if self.turn.waits_for().is_some() => RunState::Waiting,
            RunState::Running if self.is_starting() => return,
            state => state,
        };
        let from = std::mem::replace(&mut self.announced, to.clone());
        if from != to && self.is_announced() {
            services.emit(self.name(), Change::HarnessStateChanged { from, to });
        }
    }

    /// Carries out a step of a stop.
    fn wind_down(&mut self, effect: Effect, services: &mut Services) {
        if let Some(following) = &mut self.following {
            following.look_now();
        }
        let id = self.id();
        let signal = self.running_definition().stop_signal();
        let is_over = |source: &&mut Source| source.process().is_some_and(Process::is_over);
        let running = self.console.source.as_mut().filter(|source| !is_over(source));
        match (effect, running, &mut self.sweep) {
            (Effect::Terminate, Some(source), _) => {
                source.terminate(id, &signal, &mut services.keeper);
            }
            (Effect::Kill, Some(source), _) => source.kill(id, &mut services.keeper),
            (_, _, Some(sweep)) => sweep.look_soon(services.now()),
            // Its start had not reached the keeper, so there is nothing to stop.
            (_, _, None) => return self.on(Event::SessionEmpty, services),
        }
        if self.life.is_stopping() {
            // A program cannot end while its output stays unread.
            self.console.held_for = None;
            self.console.logs.hurry();
        }
    }

    fn advance_sweep(&mut self, services: &mut Services, buffer: &mut [u8]) {
        if !self.sweep.as_ref().is_some_and(Sweep::is_looking) {
            return;
        }
        let task = Task::Harness(self.id());
        let signal = self.running_definition().stop_signal();
        let treatment = self.life.treatment();
        if let Some(sweep) = &mut self.sweep
            && sweep.advance(treatment, &signal, &self.scratch_dir, task, &services.reactor)
            && self.console.drain(services, buffer)
        {
            self.sweep = None;
            self.on(Event::SessionEmpty, services);
        }
    }

    /// What a later server needs in order to find this run.
    pub fn stored_run(&self) -> Option<Run> {
        self.sweep.as_ref().map(Sweep::stored)
    }

    /// Takes what is left of an earlier server's run as its own, for the next start or stop to end.
    pub fn inherit_run(&mut self, run: &Run) {
        self.sweep = Sweep::of_stored(run);
        if self.sweep.is_some() {
            self.life.leftovers = Leftovers::Spared;
        }
    }

    /// With no run to come, viewers, readers and waiters are let go once they have seen it all.
    pub fn release_if_at_rest(&mut self, services: &mut Services) {
        if !self.life.is_at_rest() {
            return services.viewers.go_on(self.id());
        }
        let (reason, deadline) = match (self.registration, self.life.phase) {
            (Registration::Leaving, _) => (Reason::Removed, Some(services.now() + LAST_LOOK_MS)),
            (_, Phase::Stopped) => (Reason::Stopped, None),
            _ => (Reason::Exited, None),
        };
        let code = self.life.last_exit_code;
        let gone = self.registration != Registration::Registered || self.is_about_to_close();
        if !self.awaits_key() {
            services.viewers.end(self.id(), Ending { reason, code, gone, deadline });
        }
        for errand in services.viewers.take_errands(|errand| errand.to == self.id()) {
            let close = Close { name: errand.name, code, gone, ..Close::because(reason) };
            services.clients.send_close(errand.client, &close);
            services.keeper.mark(Key::Server);
        }
        self.console.end_requests(code);
        if let Some(pid) = self.place.pid() {
            services.clients.ping_stand_in(pid);
        }
    }

    /// Takes a definition from its file. A run that is under way keeps the old one. Returns whether
    /// it is another.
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

    /// Whether a user may remove it.
    pub fn check_removable(&self) -> Result<()> {
        if self.owner == Owner::Config {
            let name = self.name();
            let message =
                format!("{name} is defined in the global config file, and cannot be removed");
            return Err(Error::new(Code::NotRemovable, message)
                .next("stop it, or take it out of that file and run `harness reload`"));
        }
        Ok(())
    }

    /// Stops it, and has it forgotten.
    pub fn remove(&mut self, grace_ms: u64, services: &mut Services) {
        self.remove_in_turn(grace_ms, false, services);
    }

    pub fn remove_in_turn(&mut self, grace_ms: u64, has_dependents: bool, services: &mut Services) {
        self.registration = Registration::Leaving;
        // As when a terminal is closed, a job under `nohup` outlives a scratchpad that has exited.
        if self.is_scratch() && self.life.is_at_rest() {
            self.life.leftovers = Leftovers::None;
        }
        self.on_in_turn(Event::Stop { grace_ms }, has_dependents, services);
    }

    /// Stops a scratchpad for a reason that is not its user's. One that is kept stays.
    pub fn end_unasked(&mut self, grace_ms: u64, services: &mut Services) {
        if self.kept.is_none() {
            self.remove(grace_ms, services);
        } else {
            self.on(Event::Stop { grace_ms }, services);
        }
    }

    fn is_due_to_go(&self) -> bool {
        matches!(self.registration, Registration::Leaving | Registration::UntilExit)
            && self.life.is_at_rest()
            && !self.turn.holds_stop()
    }

    /// Gives up its name and its files, if it is to be forgotten and has stopped. Returns whether
    /// it did so now.
    fn forget_if_done(&mut self, services: &mut Services) -> bool {
        if !self.is_due_to_go() {
            return false;
        }
        self.registration = Registration::Gone;
        services.keeper.mark(Key::Harness(self.id().0));
        self.cleaner = Removal::begin(&services.paths, &self.scratch_dir);
        // Taken, so that a viewer that is still leaving cannot make it again.
        folders::unlink_agent(&services.paths, &std::mem::take(&mut self.agent_link));
        self.console.logs.remove(services.now());
        // Answers the captures that wait for a change.
        self.console.revision += 1;
        services.reactor.wake(Task::Harness(self.id()));
        if self.is_announced() {
            services.emit(self.name(), Change::HarnessRemoved);
        }
        true
    }

    pub fn set_label(&mut self, label: Option<String>, services: &mut Services) {
        let before = std::mem::replace(&mut self.label, label);
        self.renamed_from.get_or_insert(before.unwrap_or_default());
        self.announce_labels(services);
    }

    /// Its `--name` as it was typed, which `--reuse` goes by.
    pub fn first_label(&self) -> Option<&str> {
        self.renamed_from.as_deref().or(self.label.as_deref()).filter(|label| !label.is_empty())
    }

    fn announce_labels(&self, services: &mut Services) {
        services.keeper.mark(Key::Harness(self.id().0));
        let (label, session_label) = (self.label.as_deref(), self.place.session_label.as_deref());
        services.emit(self.name(), Change::LabelChanged { label, session_label });
    }
}

fn workdir_of(definition: &Definition) -> PathBuf {
    let given = definition.workdir.as_ref().map(|workdir| workdir.path().into());
    given.or_else(account::home).unwrap_or_else(|| "/".into())
}
