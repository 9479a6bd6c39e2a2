//! What is stored of durable harnesses, and where.

use std::io;
use std::path::{Path, PathBuf};

use crate::config::bytes::Bytes;
use crate::config::paths::Paths;
use crate::config::state::{self, Project, Record, State};
use crate::server::harness::registry::Harnesses;
use crate::server::harness::{Harness, Registration};
use crate::server::services::Services;
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::{Store, folders};
use crate::supervisor::names;
use crate::text;

/// Under the state folder. The files hold raw terminal output; the number is that format's version.
const LOGS: &str = "logs/v1";

#[derive(Default)]
pub struct Durable {
    pub store: Store,
    /// The lines of history of a harness that does not say.
    pub scrollback: usize,
    /// What the client that started the server should hear.
    pub notices: Vec<String>,
    pub(super) projects: Vec<Project>,
    /// The `PATH` of the global file's harnesses.
    pub(super) path: Option<Bytes>,
    /// Stored records that no harness has taken up. They are kept while the global file is broken.
    pub(super) records: Vec<Record>,
}

impl Durable {
    /// A scratch folder that no harness has, and that no stored record names.
    pub fn free_folder(&self, name: &str, harnesses: &Harnesses, paths: &Paths) -> PathBuf {
        let is_reserved = |folder: &Path| {
            self.records.iter().flat_map(|record| &record.scratch_dir).any(|it| it.path() == folder)
        };
        folders::derive(paths, name, |folder| harnesses.uses_folder(folder) || is_reserved(folder))
    }

    /// What `state.json` should hold now.
    pub(super) fn state(&self, harnesses: &Harnesses) -> State {
        let is_kept =
            |it: &&Harness| !it.is_scratch() && it.registration == Registration::Registered;
        let record = |harness: &Harness| Record {
            name: harness.name().into(),
            project: harness.project().map(String::from),
            definition: harness.project().map(|_| harness.definition.clone()),
            stopped: harness.stopped_by_user,
            scratch_dir: Some(Bytes::of(&harness.scratch_dir)),
        };
        let kept = harnesses.registered().filter(is_kept).map(record);
        let records: Vec<Record> = kept.chain(self.records.iter().cloned()).collect();
        let has = |project: Option<&str>| records.iter().any(|it| it.project.as_deref() == project);
        State {
            version: state::VERSION,
            path: self.path.clone().filter(|_| has(None)),
            projects: self.projects.iter().filter(|it| has(Some(&it.name))).cloned().collect(),
            harnesses: records,
        }
    }

    pub fn write_state(&mut self, harnesses: &Harnesses, services: &Services) {
        let state = self.state(harnesses);
        self.store.write(&state, &services.paths, services.now());
    }

    /// Where a harness's output is kept, if this server owns the state.
    pub(super) fn log_path(&self, name: &str) -> Option<PathBuf> {
        let file = format!("{}-{}.log", names::clean(name), text::digest(name.as_bytes(), 16));
        Some(self.store.owned_path()?.with_file_name(LOGS).join(file))
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Durable {
        snapshot::Durable {
            store: self.store.save(kept),
            scrollback: self.scrollback,
            notices: self.notices.clone(),
            projects: self.projects.clone(),
            path: self.path.clone(),
            records: self.records.clone(),
        }
    }

    pub fn restore(saved: snapshot::Durable, inherited: &mut Inherited) -> io::Result<Self> {
        let snapshot::Durable { store, scrollback, notices, projects, path, records } = saved;
        let store = Store::restore(store, inherited)?;
        Ok(Self { store, scrollback, notices, projects, path, records })
    }
}
