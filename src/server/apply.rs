//! Applying a file's definitions to what is running: `up`, `down` and `reload`.

use serde::Serialize;
use serde_json::Value;

use super::Server;
use super::fields::{Definitions, Request};
use super::harness::{Harness, Provenance, Standing};
use super::hub::{Asker, Hub};
use super::launch::Inheritance;
use super::table::Id;
use crate::config::bytes::Bytes;
use crate::config::definition::{self, Definition};
use crate::config::file::Global;
use crate::config::paths::Paths;
use crate::config::state::Project;
use crate::error::{Code, Error, Result};
use crate::json::{ToJson, object};
use crate::protocol::frame;
use crate::supervisor::lifecycle::{Event, Phase};
use crate::sys::account;
use crate::terminal::Terminal;
use crate::text;

/// What applying a file has done, by name.
#[derive(Default, Serialize)]
pub struct Changes {
    added: Vec<String>,
    removed: Vec<String>,
    changed: Vec<String>,
    #[serde(skip)]
    awaited: Vec<Id>,
}

impl Server {
    fn full_name(owner: &Provenance, definition: &Definition) -> String {
        let name = definition.name.as_deref().unwrap_or_default();
        if let Provenance::Project(project) = owner {
            format!("{project}/{name}")
        } else {
            name.into()
        }
    }

    /// Checks all that could stop `apply` half way.
    fn check_apply(
        &mut self,
        owner: &Provenance,
        definitions: &[Definition],
        code: Code,
    ) -> Result<()> {
        self.own_state().map_err(|refusal| refusal.error.code(code))?;
        let mut new = 0;
        for name in definitions.iter().map(|definition| Self::full_name(owner, definition)) {
            match self.named(&name) {
                None => new += 1,
                Some(other)
                    if other.provenance == *owner && other.standing == Standing::Registered => {}
                Some(_) => {
                    let message = format!(
                        "the name {name} is held by a scratchpad, or by a harness that is still stopping"
                    );
                    return Err(Error::new(code, message)
                        .next("try again when `harness list` no longer shows it"));
                }
            }
        }
        self.check_room(new)
    }

    /// Makes an owner's harnesses these. One that is running keeps its old definition until it restarts.
    pub(super) fn apply(&mut self, owner: &Provenance, definitions: Vec<Definition>) -> Changes {
        let mut changes = Changes::default();
        let names: Vec<String> =
            definitions.iter().map(|definition| Self::full_name(owner, definition)).collect();
        for id in self.ids(|harness| {
            harness.provenance == *owner && !names.iter().any(|name| name == harness.name())
        }) {
            changes.awaited.push(id);
            self.with_harness(id, |harness, hub| {
                changes.removed.push(harness.name().into());
                harness.remove(harness.grace_ms(), hub);
            });
        }
        let path = match owner {
            Provenance::Project(name) => self
                .core
                .durable
                .projects
                .iter()
                .find(|project| project.name == *name)
                .and_then(|project| project.path.clone()),
            _ => self.core.durable.path.clone(),
        };
        for (name, definition) in names.into_iter().zip(definitions) {
            let inheritance = Inheritance::durable(path.as_ref());
            match self.named(&name).map(|harness| harness.console.id) {
                Some(id) => {
                    changes.awaited.push(id);
                    if self.with_harness(id, |harness, hub| {
                        update(harness, definition, inheritance, hub)
                    }) == Some(true)
                    {
                        changes.changed.push(name);
                    }
                }
                None => {
                    changes.added.push(name.clone());
                    self.add_durable(name, owner, (definition, inheritance));
                }
            }
        }
        self.core.durable.store.touch();
        changes
    }

    fn add_durable(&mut self, name: String, owner: &Provenance, what: (Definition, Inheritance)) {
        let at = self.core.durable.records.iter().position(|record| record.name == name);
        let record = at.map(|at| self.core.durable.records.remove(at));
        let folder = record.as_ref().and_then(|record| Some(record.scratch_dir.as_ref()?.path()));
        let (log, terminal) =
            (self.output_log(&name), Terminal::new(80, 24, self.core.durable.scrollback));
        let id = self.add(name, owner.clone(), what, terminal, folder).console.id;
        self.with_harness(id, |harness, _| {
            harness.stopped_by_user = record.is_some_and(|record| record.stopped);
            harness.console.logs.durable = log;
            harness.console.refill();
        });
        self.with_harness(id, |harness, hub| {
            hub.emit("harness_added", harness.name(), object! {});
            if harness.definition.is_enabled() && !harness.stopped_by_user {
                harness.on(Event::Start, hub);
            }
        });
    }

    fn finish_apply(&mut self, asker: &Asker, owner: &Provenance, changes: Changes) -> Result<()> {
        let kept = self.registered().filter(|harness| {
            harness.provenance == *owner && harness.standing == Standing::Registered
        });
        let kept: Vec<&Harness> = kept.collect();
        let mut answer = changes.to_json();
        answer["harnesses"] =
            kept.iter().map(|harness| harness.info(self.hub.now).to_json()).collect();
        let failure = |harness: &&Harness| {
            Some(
                object! { "name": harness.name(), "error": harness.failure.as_ref().filter(|_| harness.life.phase == Phase::Failed)? },
            )
        };
        answer["failures"] = kept.iter().filter_map(failure).collect();
        answer["name"] =
            if let Provenance::Project(name) = owner { name.as_str().into() } else { Value::Null };
        self.add_job(asker, changes.awaited, Some(answer))
    }

    pub(super) fn reload(&mut self, asker: &Asker, request: &Request) -> Result<()> {
        let changes = self.reload_file(request.config.as_ref(), request.path.as_ref())?;
        self.finish_apply(asker, &Provenance::Config, changes)
    }

    /// For SIGHUP.
    pub(super) fn reload_unasked(&mut self) {
        if let Err(error) = self.reload_file(None, None) {
            self.hub.journal.write(&error.message);
        }
    }

    fn reload_file(&mut self, named: Option<&Bytes>, path: Option<&Bytes>) -> Result<Changes> {
        let paths = match named {
            Some(file) => Paths {
                config: Some(file.path().into()),
                config_is_named: true,
                ..self.hub.paths.clone()
            },
            None => self.hub.paths.clone(),
        };
        let Global { settings, harnesses } = Global::read(&paths);
        let (definitions, settings) = (harnesses?, settings?);
        if !definitions.is_empty() {
            self.check_apply(&Provenance::Config, &definitions, Code::ReloadFailed)?;
        }
        self.hub.paths = paths;
        self.take_settings(&settings);
        self.core.durable.path = path.cloned().or(self.core.durable.path.take());
        let changes = self.apply(&Provenance::Config, definitions);
        self.drop_unclaimed_records();
        Ok(changes)
    }

    pub(super) fn project_up(
        &mut self,
        asker: &Asker,
        request: &Request,
        message: &Value,
    ) -> Result<()> {
        let Definitions { harnesses } =
            frame::read(message).map_err(|error| error.code(Code::InvalidProject))?;
        let name = request.name.clone().unwrap_or_default();
        definition::check_project(&name, &harnesses)?;
        let owner = Provenance::Project(name.clone());
        self.check_apply(&owner, &harnesses, Code::InvalidProject)?;
        let mut projects = self.state().projects;
        if let Some(other) =
            projects.iter().find(|other| other.name == name && other.root != request.root)
        {
            let place = other.root.as_ref().map_or("elsewhere".into(), Bytes::text);
            return Err(Error::new(
                Code::ProjectCollision,
                format!("a project named '{name}' is already up, from {place}"),
            )
            .next(format!(
                "set another name under [project], or run `harness down {}`",
                text::shell_quote(&name)
            )));
        }
        // The same folder under another name is this project before it was renamed.
        let is_former = |other: &&Project| {
            other.name != name && other.root.is_some() && other.root == request.root
        };
        let former = projects
            .iter()
            .find(is_former)
            .map(|other| self.apply(&Provenance::Project(other.name.clone()), Vec::new()));
        let path = request.path.clone().or_else(|| account::variable("PATH").map(Bytes::of));
        projects.retain(|other| other.name != name);
        projects.push(Project { name, root: request.root.clone(), path });
        self.core.durable.projects = projects;

        let mut changes = self.apply(&owner, harnesses);
        if let Some(former) = former {
            changes.removed.extend(former.removed);
            changes.awaited.extend(former.awaited);
        }
        self.finish_apply(asker, &owner, changes)
    }

    /// By its name, or else by its folder.
    pub(super) fn project_down(&mut self, asker: &Asker, request: &Request) -> Result<()> {
        let projects = self.state().projects;
        let by_root =
            projects.iter().find(|project| request.root.is_some() && project.root == request.root);
        let by_name = projects.iter().find(|project| {
            (request.root.is_none() || project.root.is_none())
                && Some(&project.name) == request.name.as_ref()
        });
        let project = by_root.or(by_name).ok_or_else(|| {
            let message = match (&request.root, &request.name) {
                (Some(root), _) => format!("no project is up from {}", root.text()),
                (None, name) => {
                    format!("no project named '{}' is up", name.as_deref().unwrap_or_default())
                }
            };
            Error::new(Code::UnknownProject, message)
                .next("see `harness list`; `harness down PROJECT` takes a name")
        })?;
        let owner = Provenance::Project(project.name.clone());
        let changes = self.apply(&owner, Vec::new());
        self.finish_apply(asker, &owner, changes)
    }
}

/// Returns whether the definition is another.
fn update(
    harness: &mut Harness,
    definition: Definition,
    inheritance: Inheritance,
    hub: &mut Hub,
) -> bool {
    harness.inheritance = inheritance;
    let old = std::mem::replace(&mut harness.definition, definition);
    let (changed, was_enabled) = (old != harness.definition, old.is_enabled());
    if harness.pid.is_some() {
        harness.outdated =
            harness.outdated.take().or(Some(old)).filter(|running| *running != harness.definition);
    }
    if changed {
        hub.emit("harness_changed", harness.name(), object! {});
    }
    let could_not_start = harness.life.phase == Phase::Failed && harness.failure.is_some();
    match (was_enabled, harness.definition.is_enabled()) {
        (true, false) => harness.on(Event::Stop { grace_ms: harness.grace_ms() }, hub),
        (_, true) if (changed || could_not_start) && !harness.stopped_by_user => {
            harness.on(Event::Start, hub)
        }
        _ => {}
    }
    changed
}
