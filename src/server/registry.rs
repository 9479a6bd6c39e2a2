//! The harnesses together: finding one, adding one, and what follows a change in one.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::console::Console;
use super::harness::{Harness, Provenance, Standing};
use super::hub::{Asker, Hub};
use super::launch::Inheritance;
use super::table::Id;
use super::{Server, folders, guard};
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::error::{Code, Error, Result};
use crate::json::{ToJson, object};
use crate::limits::HARNESSES;
use crate::supervisor::lifecycle::Phase;
use crate::supervisor::names::{self, Candidate, Reading};
use crate::sys::process;
use crate::terminal::Terminal;

/// A request that is answered once some harnesses have settled and the state is saved.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub asker: Asker,
    pub awaited: Vec<Id>,
    /// `None` for the info of the one that is awaited.
    pub answer: Option<Value>,
}

impl Server {
    pub(super) fn registered(&self) -> impl Iterator<Item = &Harness> {
        self.core.harnesses.iter().filter(|harness| harness.standing != Standing::Gone)
    }

    pub(super) fn ids(&self, wanted: impl Fn(&Harness) -> bool) -> Vec<Id> {
        self.registered()
            .filter(|harness| wanted(harness))
            .map(|harness| harness.console.id)
            .collect()
    }

    pub(super) fn named(&self, name: &str) -> Option<&Harness> {
        self.registered().find(|harness| harness.name() == name)
    }

    pub(super) fn resolve(&self, name: Option<&str>, reading: Reading) -> Result<Id> {
        let name = name.ok_or_else(|| {
            Error::usage("the request has no name").next("see `man harness-protocol`")
        })?;
        let candidates: Vec<Candidate> = (self.registered())
            .map(|harness| Candidate {
                id: harness.console.id,
                name: harness.name(),
                is_scratch: harness.is_scratch(),
                label: harness.label.as_deref(),
                pid: harness.pid,
                running: harness.is_running(),
            })
            .collect();
        names::resolve(&crate::text::cut(name, 4096), reading, &candidates)
    }

    /// The one way to work on a harness, and so the one place where its emulator is guarded: a
    /// panic costs that screen, and the program lives. The harness gets a turn afterwards.
    pub(super) fn with_harness<T>(
        &mut self,
        id: Id,
        work: impl FnOnce(&mut Harness, &mut Hub) -> T,
    ) -> Option<T> {
        let harness = self.core.harnesses.get_mut(id)?;
        self.hub.wake(id);
        guard::harness(harness, &mut self.hub, work)
    }

    /// The same, for a request.
    pub(super) fn ask_harness<T>(
        &mut self,
        id: Id,
        work: impl FnOnce(&mut Harness, &mut Hub) -> Result<T>,
    ) -> Result<T> {
        self.with_harness(id, work).unwrap_or_else(|| Err(guard::failure(&self.hub)))
    }

    pub(super) fn check_room(&self, more: usize) -> Result<()> {
        if self.core.stopping {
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

    /// Registers a harness that is not running yet. `recorded` is the scratch folder that it had.
    pub(super) fn add(
        &mut self,
        name: String,
        provenance: Provenance,
        (definition, inheritance): (Definition, Inheritance),
        terminal: Terminal,
        recorded: Option<&Path>,
    ) -> &mut Harness {
        let (id, paths) = (self.new_id(), &self.hub.paths);
        let is_taken = |folder: &Path| {
            let bytes = folder.as_os_str().as_encoded_bytes();
            self.registered().any(|harness| harness.scratch_dir.0 == bytes)
        };
        let folder = match recorded
            .filter(|folder| folders::is_inside_root(paths, folder) && !is_taken(folder))
        {
            Some(folder) => folder.into(),
            None => folders::derive(paths, &name, |folder| {
                is_taken(folder) || self.core.durable.has_reserved(folder)
            }),
        };
        let mut console = Console::new(id, name, terminal, self.hub.now);
        console.agent_link = Bytes::of(folders::agent_link(paths, &folder));
        self.core
            .harnesses
            .insert(id, Harness::new(provenance, definition, inheritance, folder, console))
    }

    pub(super) fn reap(&mut self) {
        while let Some((pid, code)) = process::reap() {
            self.upgrade_checked(pid, code);
            let is_its =
                |harness: &&mut Harness| harness.pid == Some(pid) || harness.cleaner == Some(pid);
            let Some(harness) = self.core.harnesses.iter_mut().find(is_its) else { continue };
            if harness.cleaner.take().is_none() {
                (harness.pid, harness.reaped) = (None, Some(code));
            }
            self.hub.wake(harness.console.id);
            self.hub.changed.push(harness.console.id);
        }
    }

    /// Follows up on the harnesses that have changed in this turn.
    pub(super) fn settle(&mut self, buffer: &mut [u8]) {
        while !self.hub.changed.is_empty() {
            let changed = std::mem::take(&mut self.hub.changed);
            self.sweep_sessions(&changed, buffer);
            changed.into_iter().for_each(|id| self.forget_if_done(id));
        }
    }

    /// One look at the process table serves all the sweeps that are due.
    fn sweep_sessions(&mut self, changed: &[Id], buffer: &mut [u8]) {
        let is_due = |harness: &&Harness| {
            harness.sweep.as_ref().is_some_and(|sweep| self.hub.now >= sweep.due)
        };
        let mut due: Vec<(Id, i32)> = Vec::new();
        for harness in changed.iter().filter_map(|&id| self.core.harnesses.get(id)).filter(is_due) {
            due.retain(|&(id, _)| id != harness.console.id);
            due.push((harness.console.id, harness.session));
        }
        if due.is_empty() {
            return;
        }
        let found =
            process::session_members(&due.iter().map(|&(_, session)| session).collect::<Vec<_>>());
        for (id, session) in due {
            let members: Vec<i32> =
                found.iter().filter(|found| found.0 == session).map(|found| found.1).collect();
            self.with_harness(id, |harness, hub| harness.found_in_session(&members, hub, buffer));
        }
    }

    fn forget_if_done(&mut self, id: Id) {
        let Some(harness) = self.core.harnesses.get_mut(id) else { return };
        let is_done = match harness.standing {
            Standing::Leaving | Standing::UntilExit => harness.life.is_at_rest(),
            Standing::Registered | Standing::Gone => false,
        };
        if is_done {
            let (paths, console) = (&self.hub.paths, &mut harness.console);
            harness.standing = Standing::Gone;
            harness.cleaner = folders::remove(paths, vec![harness.scratch_dir.path().into()]);
            // Taken, so that a viewer that is still leaving cannot make it again.
            folders::unlink_agent(paths, std::mem::take(&mut console.agent_link).path());
            console.logs.durable.take().into_iter().for_each(|log| log.delete());
            // Answers the captures that wait for a change.
            console.revision += 1;
            self.hub.wake(id);
            // One that never started was never announced.
            if harness.session != 0 || !harness.is_scratch() {
                self.hub.emit("harness_removed", harness.name(), object! {});
            }
            self.core.durable.store.touch();
        }
        if harness.standing == Standing::Gone
            && harness.cleaner.is_none()
            && !harness.console.is_in_use()
        {
            harness.console.logs.user.take().inspect(|log| log.deregister(self.hub.registry()));
            self.core.harnesses.remove(id);
            self.hub.set_timer(id, None);
            self.hub
                .connections
                .iter_mut()
                .for_each(|connection| connection.harnesses.retain(|&other| other != id));
            self.has_garbage = true;
        }
    }

    pub(super) fn add_job(
        &mut self,
        asker: &Asker,
        awaited: Vec<Id>,
        answer: Option<Value>,
    ) -> Result<()> {
        if self.core.jobs.len() >= 2 * HARNESSES {
            let message = "too many requests are waiting; this one goes ahead unwatched";
            return Err(Error::new(Code::BadRequest, message).next("see `harness list`"));
        }
        self.core.jobs.push(Job { asker: asker.clone(), awaited, answer });
        Ok(())
    }

    pub(super) fn finish_jobs(&mut self) {
        if self.core.jobs.is_empty() || self.core.durable.store.is_dirty() {
            return;
        }
        let is_busy = |&id: &Id| {
            self.core
                .harnesses
                .get(id)
                .is_some_and(|harness| harness.life.is_stopping() || harness.cleaner.is_some())
        };
        let (waiting, done): (Vec<Job>, Vec<Job>) = std::mem::take(&mut self.core.jobs)
            .into_iter()
            .partition(|job| job.awaited.iter().any(is_busy));
        self.core.jobs = waiting;
        for Job { asker, awaited, answer } in done {
            let harness = awaited.first().and_then(|&id| self.core.harnesses.get(id));
            let is_durable =
                answer.is_some() || harness.is_some_and(|harness| !harness.is_scratch());
            let mut outcome = match (answer, harness) {
                (Some(answer), _) => Ok(answer),
                (None, Some(Harness { failure: Some(error), life, .. }))
                    if life.phase == Phase::Failed =>
                {
                    Err(error.clone())
                }
                (None, Some(harness)) => Ok(harness.info(self.hub.now).to_json()),
                (None, None) => {
                    Err(Error::new(Code::UnknownHarness, "it has been removed meanwhile")
                        .next("see `harness list`"))
                }
            };
            if let (Ok(data), Some(problem), true) =
                (&mut outcome, &self.core.durable.store.problem, is_durable)
            {
                data["warning"] = problem.as_str().into();
            }
            self.hub.answer(&asker, outcome);
        }
    }
}
