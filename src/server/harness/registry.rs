//! The harnesses together: finding one, adding one, working on one, and what follows that work.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::source::Source;
use super::{Console, Environment, Harness, Owner, Registration};
use crate::config::definition::Definition;
use crate::error::{Code, Error, Result};
use crate::limits::HARNESSES;
use crate::server::guard;
use crate::server::reactor::{HarnessId, Reactor, Task};
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::folders;
use crate::supervisor::lifecycle::{Event, Lifecycle};
use crate::supervisor::names::{self, Candidate, Reading};
use crate::sys::process;
use crate::terminal::Terminal;
use crate::text;

/// How long a harness rests after a panic, in case its next turn fails too.
const AFTER_PANIC_MS: u64 = 100;

#[derive(Default)]
pub struct Harnesses {
    /// In the order in which they came.
    all: BTreeMap<HarnessId, Box<Harness>>,
    last_id: usize,
    /// Those that have been worked on in this round.
    touched: BTreeSet<HarnessId>,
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

/// What the end of a round has done.
#[derive(Default)]
pub struct Settled {
    /// Some harness has lost its name, so the stored state may be another.
    pub forgot: bool,
    /// Some harness's memory has been freed.
    pub freed: bool,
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
        self.registered().find(|harness| harness.name() == name)
    }

    /// The harness that a user's NAME means.
    pub fn find(&self, name: &str, reading: Reading) -> Result<&Harness> {
        let harnesses: Vec<&Harness> = self.registered().collect();
        let candidates = harnesses.iter().map(|harness| Candidate {
            name: harness.name(),
            is_scratch: harness.is_scratch(),
            label: harness.label.as_deref(),
            pid: harness.pid(),
            running: harness.is_running(),
        });
        let candidates: Vec<Candidate> = candidates.collect();
        names::resolve(&text::cut(name, 4096), reading, &candidates).map(|at| harnesses[at])
    }

    pub fn resolve(&self, name: &str, reading: Reading) -> Result<HarnessId> {
        self.find(name, reading).map(Harness::id)
    }

    pub fn uses_folder(&self, folder: &Path) -> bool {
        self.registered().any(|harness| harness.scratch_dir.as_os_str() == folder.as_os_str())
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
        if self.registered().count() + more > HARNESSES {
            let message = format!("the server has its limit of {HARNESSES} harnesses");
            return Err(Error::new(Code::SpawnFailed, message)
                .next("remove some; try `harness rm --exited`"));
        }
        Ok(())
    }

    /// Registers a harness that is not running yet.
    pub fn add(&mut self, new: NewHarness, services: &Services) -> HarnessId {
        self.last_id += 1;
        let id = HarnessId(self.last_id);
        let harness = Harness {
            owner: new.owner,
            registration: Registration::Registered,
            label: None,
            definition: new.definition,
            outdated: None,
            environment: new.environment,
            agent_link: folders::agent_link(&services.paths, &new.scratch_dir),
            scratch_dir: new.scratch_dir,
            stopped_by_user: false,
            life: Lifecycle::default(),
            failure: None,
            cleaner: None,
            started_at: None,
            console: Console::new(id, new.name, new.terminal, services.now()),
        };
        self.all.insert(id, Box::new(harness));
        id
    }

    /// Works on a harness, which then gets a turn. `None` if it has gone, or after a panic.
    pub fn work_on<T>(
        &mut self,
        id: HarnessId,
        services: &mut Services,
        work: impl FnOnce(&mut Harness, &mut Services) -> T,
    ) -> Option<T> {
        let outcome = self.guarded(id, services, work)?;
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
        self.work_on(id, services, work).unwrap_or_else(|| Err(guard::failure(&services.paths)))
    }

    /// The one place where an emulator is guarded. After a panic it is replaced, being the part
    /// that may be unsound: that costs one screen, and the program lives.
    pub fn guarded<T>(
        &mut self,
        id: HarnessId,
        services: &mut Services,
        work: impl FnOnce(&mut Harness, &mut Services) -> T,
    ) -> Option<T> {
        let harness = self.all.get_mut(&id)?;
        self.touched.insert(id);
        let outcome = guard::contain(|| work(harness, services));
        if outcome.is_none() {
            harness.console.replace_terminal(services);
            services.reactor.schedule(Task::Harness(id), Some(services.now() + AFTER_PANIC_MS));
        }
        outcome
    }

    pub fn give_turn(&mut self, id: HarnessId, services: &mut Services, buffer: &mut [u8]) {
        self.guarded(id, services, |harness, services| harness.take_turn(services, buffer));
    }

    /// A child has ended, which may be a program.
    pub fn reaped(&mut self, pid: i32, code: i32, services: &mut Services) {
        let is_its = |it: &&Harness| it.pid() == Some(pid);
        let Some(id) = self.all().find(is_its).map(Harness::id) else { return };
        self.work_on(id, services, |harness, _| {
            if let Some(process) = harness.console.source.as_mut().and_then(Source::process_mut) {
                process.reaped(code);
            }
        });
    }

    /// Stops every harness as `stop` would, but not as a user's wish. Asked again, it kills them.
    pub fn stop_all(&mut self, services: &mut Services) {
        let is_urgent = self.stopping;
        self.stopping = true;
        for id in self.ids(|_| true) {
            self.work_on(id, services, |harness, services| {
                let grace_ms = if is_urgent { 0 } else { harness.grace_ms() };
                if harness.is_scratch() {
                    harness.remove(grace_ms, services);
                } else {
                    harness.on(Event::Stop { grace_ms }, services);
                }
            });
        }
    }

    /// Follows up on the harnesses that have been worked on in this round.
    pub fn settle(&mut self, services: &mut Services, buffer: &mut [u8]) -> Settled {
        self.sweep_sessions(services, buffer);
        let mut settled = Settled::default();
        for id in std::mem::take(&mut self.touched) {
            let Some(harness) = self.get_mut(id) else { continue };
            settled.forgot |= harness.forget_if_done(services);
            if harness.registration == Registration::Gone
                && harness.cleaner.is_none()
                && !harness.console.is_in_use()
                && services.viewers.of(id).next().is_none()
            {
                self.all.remove(&id);
                services.reactor.schedule(Task::Harness(id), None);
                services.clients.unlink_all(id);
                settled.freed = true;
            }
        }
        settled
    }

    /// One look at the process table serves all the sweeps that are due.
    fn sweep_sessions(&mut self, services: &mut Services, buffer: &mut [u8]) {
        let due = self.touched.iter().filter_map(|&id| {
            let process = self.get(id)?.console.source.as_ref()?.process()?;
            (process.sweep_due()? <= services.now()).then_some((id, process.session))
        });
        let (ids, sessions): (Vec<HarnessId>, Vec<i32>) = due.unzip();
        if ids.is_empty() {
            return;
        }
        let found = process::session_members(&sessions);
        for (id, session) in ids.into_iter().zip(sessions) {
            let members: Vec<i32> =
                found.iter().filter(|found| found.0 == session).map(|found| found.1).collect();
            self.work_on(id, services, |harness, services| {
                harness.found_in_session(&members, services, buffer);
            });
        }
    }

    /// Without their emulators.
    pub fn save(&self, kept: &mut Kept) -> snapshot::Harnesses {
        let all = self.all().map(|harness| harness.save(kept)).collect();
        snapshot::Harnesses { last_id: self.last_id, stopping: self.stopping, all }
    }

    pub fn restore(
        saved: snapshot::Harnesses,
        terminals: Vec<Terminal>,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let mut all = BTreeMap::new();
        for (harness, terminal) in saved.all.into_iter().zip(terminals) {
            let harness = Harness::restore(harness, terminal, reactor, inherited)?;
            all.insert(harness.id(), Box::new(harness));
        }
        Ok(Self { all, last_id: saved.last_id, touched: BTreeSet::new(), stopping: saved.stopping })
    }
}

#[cfg(test)]
mod tests {
    use super::super::process::Process;
    use super::*;
    use crate::config::paths::Paths;
    use crate::server::reactor::Port;
    use crate::sys::pty;
    use crate::sys::spawn::ProcessDefaults;

    #[test]
    fn a_panic_is_logged_and_costs_only_the_screen() {
        let root = std::env::temp_dir().join(format!("harness-guard-{}", std::process::id()));
        let paths = Paths {
            socket: root.join("socket"),
            root: root.clone(),
            config: None,
            config_is_named: false,
        };
        let defaults = ProcessDefaults { umask: 0o022, open_files: 1024 };
        let mut services = Services::new(Reactor::new().unwrap(), paths.clone(), defaults);
        let mut harnesses = Harnesses::default();
        let new = NewHarness {
            name: "pad".into(),
            owner: Owner::Scratch,
            definition: Definition::default(),
            environment: Environment::default(),
            terminal: Terminal::new(20, 2, 10),
            scratch_dir: root.clone(),
        };
        let id = harnesses.add(new, &services);
        let pty = services.reactor.watch(pty::open(20, 2).unwrap().0, Port::Source(id)).unwrap();
        let console = &mut harnesses.get_mut(id).unwrap().console;
        console.source = Some(Source::Process(Process::new(4321, pty, 0)));
        console.terminal.feed(b"before");

        let usual_hook = std::panic::take_hook();
        guard::log_panics(&paths);
        let outcome: Option<()> =
            harnesses.work_on(id, &mut services, |_, _| panic!("secret output"));
        std::panic::set_hook(usual_hook);

        let pad = harnesses.get_mut(id).unwrap();
        pad.console.terminal.feed(b"after");
        assert_eq!((outcome, pad.pid(), pad.console.terminal.size()), (None, Some(4321), (20, 2)));
        assert_eq!(pad.console.terminal.capture(false), "after\n");
        let log = std::fs::read_to_string(paths.of_server("log")).unwrap();
        std::fs::remove_dir_all(root).unwrap();
        assert!(log.contains(concat!("panic at ", file!())) && !log.contains("secret"), "{log}");
    }
}
