//! What is stored of durable harnesses, and where.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::plan::Plan;
use super::records::Records;
use crate::config::bytes::Bytes;
use crate::config::paths::Paths;
use crate::config::state::{self, Project, Record, State};
use crate::limits::OUTPUT_LOG_BYTES;
use crate::server::harness::registry::Harnesses;
use crate::server::harness::{Harness, Registration, terminate_stored};
use crate::server::kept::Archive;
use crate::server::reactor::{Task, earliest};
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::{Store, folders};
use crate::stored::{RotatingFile, log_path};

#[derive(Default)]
pub struct Durable {
    pub store: Store,
    pub archive: Archive,
    /// The lines of history of a harness that does not say.
    pub scrollback: usize,
    /// What the client that started the server should hear.
    pub notices: Vec<String>,
    pub(super) projects: Vec<Project>,
    /// The `PATH` of the global file's harnesses.
    pub(super) path: Option<Bytes>,
    pub(super) records: Records,
    /// It is finished before an upgrade, and so is not saved.
    pub(super) plan: Option<Plan>,
}

fn stored(harnesses: &Harnesses) -> impl Iterator<Item = &Harness> {
    harnesses.all().filter(|it| !it.is_scratch() && it.registration == Registration::Registered)
}

impl Durable {
    /// A scratch folder that no harness has, and that no stored record names.
    pub fn free_folder(&self, name: &str, harnesses: &Harnesses, paths: &Paths) -> PathBuf {
        let is_taken = |it: &Path| harnesses.uses_folder(it) || self.records.names_folder(it);
        folders::derive(paths, name, is_taken)
    }

    /// Those that have a harness or a record.
    pub(super) fn live_projects(&self, harnesses: &Harnesses) -> Vec<Project> {
        let recorded = self.records.all().filter_map(|record| record.project.as_deref());
        let live: BTreeSet<&str> =
            stored(harnesses).filter_map(Harness::project).chain(recorded).collect();
        self.projects.iter().filter(|it| live.contains(it.name.as_str())).cloned().collect()
    }

    /// What `state.json` should hold now.
    pub(super) fn state(&self, harnesses: &Harnesses) -> State {
        let record = |harness: &Harness| Record {
            name: harness.name().into(),
            project: harness.project().map(String::from),
            definition: harness.project().map(|_| harness.definition.clone()),
            stopped: harness.stopped_by_user,
            scratch_dir: Some(Bytes::of(&harness.scratch_dir)),
            run: harness.stored_run(),
        };
        let records: Vec<Record> =
            stored(harnesses).map(record).chain(self.records.all().cloned()).collect();
        State {
            version: state::version_for(&records),
            path: self.path.clone().filter(|_| records.iter().any(|it| it.project.is_none())),
            projects: self.live_projects(harnesses),
            harnesses: records,
        }
    }

    /// Whether this version of the state is on disk, with each save that a request has asked for,
    /// or else `problem` says why not.
    pub fn has_settled(&self, version: u64) -> bool {
        self.store.has_settled(version) && !self.archive.is_awaited()
    }

    pub fn problem(&self) -> Option<String> {
        self.store.problem.as_ref().or(self.archive.problem()).cloned()
    }

    /// When `advance` should next be called, if no write ends before.
    pub fn due(&self) -> Option<u64> {
        earliest([self.store.due(), self.archive.due()])
    }

    /// Goes on with storing the state and the kept sessions.
    pub fn advance(&mut self, harnesses: &mut Harnesses, services: &Services) {
        self.archive.advance(harnesses, services);
        if self.store.advance(&services.reactor, &services.paths) && self.plan.is_none() {
            let state = self.state(harnesses);
            self.store.write(state, &services.reactor);
        }
    }

    /// Those that are left belonged to harnesses that have been taken out of the global file.
    pub(super) fn drop_unclaimed_records(&mut self, services: &Services) {
        let records = std::mem::take(&mut self.records);
        let workers = services.reactor.workers();
        let run_of = |it: &Record| Some((it.run.clone()?, it.scratch_dir.as_ref()?.path().into()));
        terminate_stored(records.all().filter_map(run_of).collect(), workers);
        let named = records.all().flat_map(|record| &record.scratch_dir);
        let named: Vec<PathBuf> = named.map(|folder| folder.path().into()).collect();
        folders::remove(&services.paths, &named, workers);
        let logs: Vec<PathBuf> = records.all().filter_map(|it| self.log_path(&it.name)).collect();
        if !logs.is_empty() {
            workers.run(Task::Server, move || {
                for log in logs {
                    RotatingFile::new(log, OUTPUT_LOG_BYTES).delete();
                }
            });
        }
    }

    /// Where a harness's output is kept, if this server owns the state.
    pub(super) fn log_path(&self, name: &str) -> Option<PathBuf> {
        Some(log_path(self.store.folder()?, name))
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Durable {
        snapshot::Durable {
            store: self.store.save(kept),
            scrollback: self.scrollback,
            notices: self.notices.clone(),
            projects: self.projects.clone(),
            path: self.path.clone(),
            records: self.records.all().cloned().collect(),
            unsaved: self.archive.save(),
        }
    }

    pub fn restore(saved: snapshot::Durable, inherited: &mut Inherited) -> io::Result<Self> {
        let snapshot::Durable { store, scrollback, notices, projects, path, records, unsaved } =
            saved;
        let store = Store::restore(store, inherited)?;
        let records = Records::new(records);
        let archive = Archive::restore(store.folder(), &unsaved);
        Ok(Self { store, archive, scrollback, notices, projects, path, records, plan: None })
    }
}
