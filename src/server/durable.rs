//! Harnesses that outlive the server: bringing them back at its start, and what is stored of them.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::harness::{Harness, Provenance, Standing};
use super::rotating::RotatingFile;
use super::store::{Refusal, Store};
use super::{Server, folders};
use crate::config::bytes::Bytes;
use crate::config::file::Global;
use crate::config::paths::{self};
use crate::config::settings::{DEFAULT_SCROLLBACK, Settings};
use crate::config::state::{self, Project, Record, State};
use crate::limits::OUTPUT_LOG_BYTES;
use crate::sys::account;
use crate::text;

/// Under the state folder. The files hold raw terminal output; the number is that format's version.
const LOGS: &str = "logs/v1";

#[derive(Default, Serialize, Deserialize)]
pub struct Durable {
    pub store: Store,
    pub scrollback: usize,
    pub projects: Vec<Project>,
    /// The `PATH` of the global file's harnesses.
    pub path: Option<Bytes>,
    /// Stored records that no harness has taken up. They are kept while the global file is broken.
    pub records: Vec<Record>,
}

impl Durable {
    pub fn has_reserved(&self, folder: &Path) -> bool {
        self.records
            .iter()
            .any(|record| record.scratch_dir.as_ref().is_some_and(|dir| dir.path() == folder))
    }
}

impl Server {
    /// Brings up what the global file and the state hold, and notes what a user should hear of it.
    pub(super) fn restore(&mut self) {
        let global = Global::read(&self.hub.paths);
        self.take_settings(&global.settings.clone().unwrap_or_default());
        let has_harnesses = global.harnesses.as_ref().is_ok_and(|found| !found.is_empty());
        if let Err(refusal) = self.own_state()
            && (has_harnesses || !refusal.is_homeless)
        {
            self.core.notices.push(refusal.error.to_string());
        }
        match global.harnesses {
            Ok(definitions) if self.core.durable.store.owned.is_some() => {
                self.core.durable.path = self
                    .core
                    .durable
                    .path
                    .take()
                    .or_else(|| account::variable("PATH").map(Bytes::of));
                self.apply(&Provenance::Config, definitions);
                self.drop_unclaimed_records();
            }
            Ok(_) => {}
            Err(error) => self
                .core
                .notices
                .push(format!("{error}; its harnesses start after `harness reload`")),
        }
        self.sweep_folders();
        let started: Vec<&str> =
            self.registered().filter(|harness| harness.is_running()).map(Harness::name).collect();
        let started = (!started.is_empty())
            .then(|| format!("also started with the server: {}", started.join(", ")));
        let failed = self.registered().filter_map(|harness| {
            Some(format!("{}: {}", harness.name(), harness.failure.as_ref()?))
        });
        let news: Vec<String> = started.into_iter().chain(failed).collect();
        self.core.notices.extend(news);
    }

    pub(super) fn take_settings(&mut self, file: &Settings) {
        let lines = Settings::from_variables()
            .unwrap_or_default()
            .or(*file)
            .scrollback
            .unwrap_or(DEFAULT_SCROLLBACK);
        self.core.durable.scrollback = lines;
        for harness in self.core.harnesses.iter_mut().filter(|harness| !harness.is_scratch()) {
            harness.console.terminal.set_scrollback(lines);
        }
    }

    /// Becomes the state's owner if it is not, and then brings the stored projects up.
    pub(super) fn own_state(&mut self) -> std::result::Result<(), Refusal> {
        if self.core.durable.store.owned.is_none() {
            let state = self.core.durable.store.open(&mut self.core.notices)?;
            (self.core.durable.path, self.core.durable.projects) =
                (state.path.clone(), state.projects.clone());
            self.core.durable.records.clone_from(&state.harnesses);
            for project in &state.projects {
                self.apply(
                    &Provenance::Project(project.name.clone()),
                    state.definitions(&project.name),
                );
            }
        }
        Ok(())
    }

    /// Those that are left belonged to harnesses that have been taken out of the global file.
    pub(super) fn drop_unclaimed_records(&mut self) {
        for record in std::mem::take(&mut self.core.durable.records) {
            folders::remove(
                &self.hub.paths,
                record.scratch_dir.iter().map(|dir| dir.path().into()).collect(),
            );
            self.output_log(&record.name).into_iter().for_each(RotatingFile::delete);
        }
    }

    fn sweep_folders(&mut self) {
        // A server that does not own the state still respects its records, if it can read them.
        let stored = match paths::state_folder().filter(|_| self.core.durable.store.owned.is_none())
        {
            Some(folder) => State::read(&folder.join(state::FILE_NAME)).ok(),
            None => Some(self.state()),
        };
        if let Some(stored) = stored.filter(|_| self.core.folder_lock.is_some()) {
            let named = stored
                .harnesses
                .iter()
                .filter_map(|record| Some(record.scratch_dir.as_ref()?.path()));
            folders::sweep(&self.hub.paths, &named.collect::<Vec<_>>());
        }
    }

    /// What `state.json` should hold now.
    pub(super) fn state(&self) -> State {
        let is_kept =
            |harness: &&Harness| !harness.is_scratch() && harness.standing == Standing::Registered;
        let record = |harness: &Harness| Record {
            name: harness.name().into(),
            project: harness.project().map(String::from),
            definition: harness.project().map(|_| harness.definition.clone()),
            stopped: harness.stopped_by_user,
            scratch_dir: Some(harness.scratch_dir.clone()),
        };
        let harnesses: Vec<Record> = self
            .registered()
            .filter(is_kept)
            .map(record)
            .chain(self.core.durable.records.clone())
            .collect();
        let has = |project: Option<&str>| {
            harnesses.iter().any(|record| record.project.as_deref() == project)
        };
        let projects = self
            .core
            .durable
            .projects
            .iter()
            .filter(|project| has(Some(&project.name)))
            .cloned()
            .collect();
        State {
            version: state::VERSION,
            path: self.core.durable.path.clone().filter(|_| has(None)),
            projects,
            harnesses,
        }
    }

    pub(super) fn output_log(&self, name: &str) -> Option<RotatingFile> {
        let readable = crate::supervisor::names::clean(name);
        let file = format!("{readable}-{}.log", text::digest(name.as_bytes(), 16));
        Some(RotatingFile::new(
            self.core.durable.store.owned_path()?.with_file_name(LOGS).join(file),
            OUTPUT_LOG_BYTES,
        ))
    }
}
