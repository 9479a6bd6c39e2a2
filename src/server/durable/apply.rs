//! Making an owner's harnesses those that a file defines.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::stored::Durable;
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::error::{Code, Error, Result};
use crate::protocol::Change;
use crate::protocol::reply::Applied;
use crate::server::harness::registry::{Harnesses, NewHarness};
use crate::server::harness::{Environment, Harness, Owner};
use crate::server::reactor::HarnessId;
use crate::server::services::Services;
use crate::server::storage::folders;
use crate::supervisor::lifecycle::Event;
use crate::terminal::Terminal;

/// What applying a file has done.
pub struct Changes {
    pub report: Applied,
    /// The report is due once these have settled.
    pub awaited: Vec<HarnessId>,
}

fn full_name(owner: &Owner, definition: &Definition) -> String {
    let name = definition.name.as_deref().unwrap_or_default();
    match owner {
        Owner::Project(project) => format!("{project}/{name}"),
        _ => name.into(),
    }
}

/// Checks all that could stop `apply` half way. `code` is for a name that is taken.
pub fn check(
    owner: &Owner,
    definitions: &[Definition],
    code: Code,
    harnesses: &Harnesses,
) -> Result<()> {
    let mut new = 0;
    for name in definitions.iter().map(|definition| full_name(owner, definition)) {
        match harnesses.named(&name) {
            None => new += 1,
            Some(other) if other.is_kept_by(owner) => {}
            Some(_) => {
                let message = format!(
                    "the name {name} is held by a scratchpad, or by a harness that is still stopping"
                );
                return Err(Error::new(code, message)
                    .next("try again when `harness list` no longer shows it"));
            }
        }
    }
    harnesses.check_room(new)
}

impl Durable {
    pub(super) fn apply(
        &mut self,
        owner: &Owner,
        definitions: Vec<Definition>,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) -> Changes {
        let mut report = Applied::default();
        let names: Vec<String> = definitions.iter().map(|it| full_name(owner, it)).collect();
        let defined: BTreeSet<&str> = names.iter().map(String::as_str).collect();
        let is_dropped = |it: &Harness| it.owner == *owner && !defined.contains(it.name());
        let mut awaited = harnesses.ids(is_dropped);
        for &id in &awaited {
            harnesses.work_on(id, services, |harness, services| {
                report.removed.push(harness.name().into());
                harness.remove(harness.grace_ms(), services);
            });
        }
        let environment = Environment::durable(self.path_of(owner));
        for (name, definition) in names.into_iter().zip(definitions) {
            let Some(id) = harnesses.named(&name).map(Harness::id) else {
                report.added.push(name.clone());
                awaited.push(self.add(name, owner, definition, &environment, harnesses, services));
                continue;
            };
            awaited.push(id);
            harnesses.work_on(id, services, |harness, services| {
                harness.environment = environment.clone();
                if harness.redefine(definition, services) {
                    report.changed.push(name);
                }
            });
        }
        self.store.touch();
        if let Owner::Project(name) = owner {
            report.name = Some(name.clone());
        }
        Changes { report, awaited }
    }

    /// The `PATH` of an owner's programs.
    fn path_of(&self, owner: &Owner) -> Option<&Bytes> {
        match owner {
            Owner::Project(name) => self.projects.iter().find(|it| it.name == *name)?.path.as_ref(),
            _ => self.path.as_ref(),
        }
    }

    /// Adds a harness, with what a stored record remembers of it.
    fn add(
        &mut self,
        name: String,
        owner: &Owner,
        definition: Definition,
        environment: &Environment,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) -> HarnessId {
        let record = self.records.take(&name);
        let stopped = record.as_ref().is_some_and(|record| record.stopped);
        let run = record.as_ref().and_then(|record| record.run.clone());
        let recorded = record.and_then(|record| Some(PathBuf::from(record.scratch_dir?.path())));
        let paths = &services.paths;
        let scratch_dir = recorded
            .filter(|folder| {
                folders::is_inside_root(paths, folder) && !harnesses.uses_folder(folder)
            })
            .unwrap_or_else(|| self.free_folder(&name, harnesses, paths));
        let log = self.log_path(&name);
        let new = NewHarness {
            name,
            owner: owner.clone(),
            definition,
            environment: environment.clone(),
            terminal: Terminal::new(80, 24, self.scrollback),
            scratch_dir,
        };
        let id = harnesses.add(new, services);
        harnesses.work_on(id, services, |harness, services| {
            harness.stopped_by_user = stopped;
            if let Some(log) = log {
                harness.console.logs.open_durable(log, services.now());
            }
            services.emit(harness.name(), Change::HarnessAdded);
            if let Some(run) = &run {
                harness.inherit_run(run);
            }
            if harness.definition.is_enabled() && !stopped {
                harness.on(Event::Start, services);
            } else if run.is_some() {
                // It is listed as stopped, so nothing of it may run.
                harness.on(Event::Stop { grace_ms: harness.grace_ms() }, services);
            }
        });
        id
    }
}
