//! The harnesses together: adding one, looking one up, and working on one.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::census::Census;
use super::sessions::Sessions;
use super::turn::Waitlist;
use super::{Console, Environment, Harness, Owner, Place, Registration};
use crate::config::definition::Definition;
use crate::error::{Code, Error, Result};
use crate::keeper::Key;
use crate::limits::{HARNESSES, SERVER_IMAGE_BYTES};
use crate::protocol::RunState;
use crate::server::reactor::{HarnessId, Reactor, Task};
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::{AgentChoice, folders};
use crate::supervisor::lifecycle::{Event, Lifecycle};
use crate::terminal::Terminal;

#[derive(Default)]
pub struct Harnesses {
    /// In the order in which they came.
    pub(super) all: BTreeMap<HarnessId, Box<Harness>>,
    /// The names and the scratch folders of those that are registered.
    pub(super) names: HashMap<String, HarnessId>,
    pub(super) folders: HashSet<PathBuf>,
    pub sessions: Sessions,
    last_id: usize,
    pub(super) census: Census,
    pub(super) waitlist: Waitlist,
    /// Those that have been worked on in this round.
    pub(super) touched: BTreeSet<HarnessId>,
    pub(super) due_to_go: BTreeSet<HarnessId>,
    /// The server is on its way out, and nothing more may start.
    stopping: bool,
}

pub struct NewHarness {
    pub name: String,
    pub owner: Owner,
    pub definition: Definition,
    pub environment: Environment,
    pub terminal: Terminal,
    pub scratch_dir: PathBuf,
}

pub fn removed_meanwhile() -> Error {
    Error::new(Code::UnknownHarness, "it has been removed meanwhile").next("see `harness list`")
}

impl Harnesses {
    pub fn get(&self, id: HarnessId) -> Option<&Harness> {
        self.all.get(&id).map(Box::as_ref)
    }

    /// For a change that needs no turn afterwards and cannot fail. Other work goes by `work_on`.
    pub fn get_mut(&mut self, id: HarnessId) -> Option<&mut Harness> {
        self.all.get_mut(&id).map(Box::as_mut)
    }

    /// Includes those that are gone, and are still being read.
    pub fn all(&self) -> impl Iterator<Item = &Harness> {
        self.all.values().map(Box::as_ref)
    }

    pub fn registered(&self) -> impl Iterator<Item = &Harness> {
        self.all().filter(|harness| harness.registration != Registration::Gone)
    }

    pub fn ids(&self, wanted: impl Fn(&Harness) -> bool) -> Vec<HarnessId> {
        self.registered().filter(|harness| wanted(harness)).map(Harness::id).collect()
    }

    pub fn named(&self, name: &str) -> Option<&Harness> {
        self.get(*self.names.get(name)?)
    }

    /// Those that have been worked on in this round.
    pub fn touched(&self) -> impl Iterator<Item = &Harness> {
        self.touched.iter().filter_map(|&id| self.get(id))
    }

    /// In the order of their numbers.
    pub fn windows_of(&self, session: &str) -> impl Iterator<Item = &Harness> {
        self.sessions.windows(session).filter_map(|id| self.get(id))
    }

    pub fn is_kept(&self, session: &str) -> bool {
        self.windows_of(session).any(|window| window.kept.is_some())
    }

    pub fn uses_folder(&self, folder: &Path) -> bool {
        self.folders.contains(folder)
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping
    }

    /// Whether a program may be started, after adding `more` harnesses.
    pub fn check_room(&self, more: usize) -> Result<()> {
        if self.stopping {
            return Err(Error::new(Code::DaemonUnreachable, "the server is stopping")
                .next("try again in a moment"));
        }
        if self.names.len() + more > HARNESSES {
            let message = format!("the server has its limit of {HARNESSES} harnesses");
            return Err(Error::new(Code::SpawnFailed, message)
                .next("remove some; try `harness rm --exited`"));
        }
        Ok(())
    }

    /// Registers a harness that is not running yet.
    pub fn add(&mut self, new: NewHarness, services: &mut Services) -> HarnessId {
        self.add_at(Place::first_of(new.owner.project(), &new.name), new, services)
    }

    pub fn add_at(&mut self, place: Place, new: NewHarness, services: &mut Services) -> HarnessId {
        let id = HarnessId(self.last_id + 1);
        services.keeper.mark(Key::Harness(id.0));
        let harness = Harness {
            place,
            kept: None,
            owner: new.owner,
            registration: Registration::Registered,
            label: None,
            renamed_from: None,
            hangs_up: false,
            definition: new.definition,
            outdated: None,
            environment: new.environment,
            stdin: None,
            agent_link: folders::agent_link(&services.paths, &new.scratch_dir),
            scratch_dir: new.scratch_dir,
            stopped_by_user: false,
            life: Lifecycle::default(),
            turn: Default::default(),
            readiness: Default::default(),
            failure: None,
            agent: AgentChoice::default(),
            cleaner: None,
            started_at: None,
            runs: 0,
            starting: None,
            callers: Vec::new(),
            announced: RunState::Stopped,
            screen_copy: Default::default(),
            sweep: None,
            has_unstored_run: false,
            conversation: None,
            following: None,
            was_refused: false,
            console: Console::new(id, new.name, new.terminal, services.now()),
        };
        self.insert(harness)
    }

    /// If its number is taken, it gets the lowest that is free.
    pub fn insert(&mut self, mut harness: Harness) -> HarnessId {
        let id = harness.id();
        if harness.registration != Registration::Gone {
            self.enter_session(&mut harness.place, id);
            self.names.insert(harness.name().into(), id);
            self.folders.insert(harness.scratch_dir.clone());
        }
        self.waitlist.hear(id, &mut harness.turn);
        self.last_id = self.last_id.max(id.0);
        self.all.insert(id, Box::new(harness));
        id
    }

    /// Works on a harness, which then gets a turn. `None` if it has gone.
    pub fn work_on<T>(
        &mut self,
        id: HarnessId,
        services: &mut Services,
        work: impl FnOnce(&mut Harness, &mut Services) -> T,
    ) -> Option<T> {
        let outcome = self.look_at(id, services, work)?;
        services.reactor.wake(Task::Harness(id));
        Some(outcome)
    }

    /// The same, for a request.
    pub fn ask<T>(
        &mut self,
        id: HarnessId,
        services: &mut Services,
        work: impl FnOnce(&mut Harness, &mut Services) -> Result<T>,
    ) -> Result<T> {
        self.work_on(id, services, work).unwrap_or_else(|| Err(removed_meanwhile()))
    }

    /// The same with no turn afterwards. All work that runs an emulator comes through here, so that
    /// a new loop knows whose work the last one died in.
    pub fn look_at<T>(
        &mut self,
        id: HarnessId,
        services: &mut Services,
        work: impl FnOnce(&mut Harness, &mut Services) -> T,
    ) -> Option<T> {
        let harness = self.all.get_mut(&id)?;
        self.touched.insert(id);
        services.witness.note(Some(id));
        let outcome = work(harness, services);
        services.witness.note(None);
        Some(outcome)
    }

    pub fn give_turn(&mut self, id: HarnessId, services: &mut Services, buffer: &mut [u8]) {
        let has_more_images = self.look_at(id, services, |harness, services| {
            let before = harness.console.terminal.image_bytes();
            harness.take_turn(services, buffer);
            harness.console.terminal.date_images(services.now());
            harness.console.terminal.image_bytes() > before
        });
        if has_more_images == Some(true) {
            self.limit_images(services.now());
        }
    }

    /// The oldest go first, whichever harness has them.
    fn limit_images(&mut self, now: u64) {
        let terminals = self.all.values_mut().map(|harness| &mut harness.console.terminal);
        let mut holders: Vec<_> = terminals.filter(|it| it.image_bytes() > 0).collect();
        while holders.iter().map(|it| it.image_bytes()).sum::<usize>() > SERVER_IMAGE_BYTES {
            let dates = holders.iter_mut().map(|it| it.date_images(now)).enumerate();
            let Some((oldest, _)) = dates.min_by_key(|&(_, date)| date) else { return };
            if !holders[oldest].drop_oldest_image() {
                holders.swap_remove(oldest);
            }
        }
    }

    /// Stops every harness as `stop` would, but not as a user's wish. With `is_urgent`, it kills them.
    pub fn stop_all(&mut self, is_urgent: bool, services: &mut Services) {
        self.stopping = true;
        let ids = self.ids(|_| true);
        let needed = self.needed_by(&ids);
        for id in ids {
            self.work_on(id, services, |harness, services| {
                let grace_ms = if is_urgent { 0 } else { harness.grace_ms() };
                if harness.is_scratch() {
                    harness.end_unasked(grace_ms, services);
                } else {
                    let has_dependents = needed.contains(&id) && !is_urgent;
                    harness.on_in_turn(Event::Stop { grace_ms }, has_dependents, services);
                }
            });
        }
    }

    /// With no harness in it.
    pub fn save_core(&self) -> snapshot::Harnesses {
        snapshot::Harnesses {
            last_id: 0,
            stopping: self.stopping,
            all: Vec::new(),
            layouts: self.sessions.save(),
            shelves: self.sessions.save_shelves(),
        }
    }

    /// Without their emulators.
    pub fn save(&self, kept: &mut Kept) -> snapshot::Harnesses {
        let all = self.all().map(|harness| harness.save(kept)).collect();
        snapshot::Harnesses { last_id: self.last_id, all, ..self.save_core() }
    }

    pub fn restore(
        saved: snapshot::Harnesses,
        terminals: Vec<Terminal>,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let mut harnesses = Self {
            last_id: saved.last_id,
            stopping: saved.stopping,
            sessions: Sessions::restore(saved.layouts, saved.shelves),
            ..Self::default()
        };
        for (harness, terminal) in saved.all.into_iter().zip(terminals) {
            harnesses.insert(Harness::restore(harness, terminal, reactor, inherited)?);
        }
        Ok(harnesses)
    }
}
