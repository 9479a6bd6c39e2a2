//! Making an owner's harnesses those that a file defines.
//!
//! A file may define thousands, so the work is planned at once and done over many rounds. Until it
//! is done the state is not stored, and no request that adds harnesses or applies a file is heard.

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use super::plan::{Changes, Origin, Plan, Step};
use super::stored::Durable;
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::config::order;
use crate::error::{Code, Error, Result};
use crate::protocol::Change;
use crate::server::harness::registry::{Harnesses, NewHarness};
use crate::server::harness::{Environment, Harness, Owner, Registration};
use crate::server::reactor::{HarnessId, Task};
use crate::server::services::Services;
use crate::server::storage::folders;
use crate::stored::DURABLE_SIZE;
use crate::supervisor::lifecycle::Event;
use crate::terminal::Terminal;

/// A step takes up to 50 µs.
const STEPS_A_ROUND: usize = 64;

fn full_name(owner: &Owner, definition: &Definition) -> String {
    owner.full_name(definition.name.as_deref().unwrap_or_default())
}

/// Checks all that could stop a plan half way. `code` is for a name that is taken.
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
            Some(other) if other.is_defined_by(owner) => {}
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
    pub fn is_applying(&self) -> bool {
        self.plan.is_some()
    }

    /// Adds a file to the plan.
    pub(super) fn plan(&mut self, owner: Owner, definitions: Vec<Definition>, all: &Harnesses) {
        let defined: HashSet<String> = definitions.iter().map(|it| full_name(&owner, it)).collect();
        let dropped = all.ids(|it| it.owner == owner && !defined.contains(it.name()));
        let needed = all.needed_by(&dropped);
        let nodes = order::nodes(dropped.iter().filter_map(|&id| Some(&all.get(id)?.definition)));
        let in_order = order::stopping_order(&nodes).into_iter().map(|at| dropped[at]);
        let removal = |id| Step::Remove { id, has_dependents: needed.contains(&id) };
        self.plan.get_or_insert_default().steps.extend(in_order.map(removal));
        self.plan_definitions(owner, definitions);
    }

    /// Adds some of a file's harnesses to the plan, which are those named and all that they need.
    pub(super) fn plan_some(
        &mut self,
        owner: Owner,
        definitions: Vec<Definition>,
        named: &[String],
    ) {
        let start = |it: &Definition| Step::Start {
            name: full_name(&owner, it),
            is_dependency: it.name.as_ref().is_none_or(|name| !named.contains(name)),
        };
        let starts: Vec<Step> = definitions.iter().map(start).collect();
        self.plan_definitions(owner, definitions);
        self.plan.get_or_insert_default().steps.extend(starts);
    }

    fn plan_definitions(&mut self, owner: Owner, definitions: Vec<Definition>) {
        let environment = Environment::durable(self.path_of(&owner));
        let Plan { steps, changes } = self.plan.get_or_insert_default();
        if let Owner::Project(name) = &owner {
            changes.report.name = Some(name.clone());
        }
        let origin = Rc::new(Origin { owner, environment });
        steps.extend(definitions.into_iter().map(|it| Step::Define(origin.clone(), it.into())));
    }

    /// Adds the global file to the plan. No later file could claim a stored record.
    pub(super) fn plan_global(&mut self, definitions: Vec<Definition>, harnesses: &Harnesses) {
        self.plan(Owner::Config, definitions, harnesses);
        self.plan.get_or_insert_default().steps.push_back(Step::DropUnclaimedRecords);
    }

    /// Takes a round's worth of steps. Returns what the plan has done, if those were its last.
    pub fn follow_plan(
        &mut self,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) -> Option<Changes> {
        let mut plan = self.plan.take()?;
        for step in plan.steps.drain(..plan.steps.len().min(STEPS_A_ROUND)) {
            self.take_step(step, &mut plan.changes, harnesses, services);
        }
        if plan.steps.is_empty() {
            self.store.touch();
            return Some(plan.changes);
        }
        self.plan = Some(plan);
        services.reactor.wake(Task::Server);
        None
    }

    /// Takes all the steps at once, for what is stored, which requests must find in place.
    pub(super) fn finish_plan(&mut self, harnesses: &mut Harnesses, services: &mut Services) {
        while self.is_applying() {
            self.follow_plan(harnesses, services);
        }
    }

    fn take_step(
        &mut self,
        step: Step,
        Changes { report, awaited }: &mut Changes,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) {
        match step {
            Step::Remove { id, has_dependents } => {
                awaited.push(id);
                harnesses.work_on(id, services, |harness, services| {
                    // A user's `rm` may have come first.
                    if harness.registration != Registration::Gone {
                        report.removed.push(harness.name().into());
                        harness.remove_in_turn(harness.grace_ms(), has_dependents, services);
                    }
                });
            }
            Step::Define(origin, definition) => {
                let Origin { owner, environment } = &*origin;
                let name = full_name(owner, &definition);
                let Some(id) = harnesses.named(&name).map(Harness::id) else {
                    report.added.push(name.clone());
                    let id = self.add(name, owner, *definition, environment, harnesses, services);
                    return awaited.push(id);
                };
                awaited.push(id);
                harnesses.work_on(id, services, |harness, services| {
                    if harness.is_defined_by(owner) {
                        harness.environment = environment.clone();
                        if harness.redefine(*definition, services) {
                            report.changed.push(name);
                        }
                    }
                });
            }
            Step::Start { name, is_dependency } => {
                if let Some(id) = harnesses.named(&name).map(Harness::id) {
                    harnesses.start(id, is_dependency, services);
                }
            }
            Step::DropUnclaimedRecords => self.drop_unclaimed_records(services),
        }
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
            terminal: Terminal::new(DURABLE_SIZE.0, DURABLE_SIZE.1, self.scrollback),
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
