//! The occasions for applying a file: the server's start, `reload`, `up` and `down`. A request
//! is checked and planned here, and its caller follows the plan.

use std::path::Path;

use super::apply;
use super::records::Records;
use super::stored::Durable;
use crate::config::bytes::Bytes;
use crate::config::definition;
use crate::config::file::Global;
use crate::config::order;
use crate::config::paths::{self, Paths};
use crate::config::settings::{DEFAULT_SCROLLBACK, Settings};
use crate::config::state::{self, Project, State};
use crate::error::{Code, Error, Result};
use crate::protocol::ALSO_STARTED;
use crate::protocol::request::{ProjectDown, ProjectUp, Reload};
use crate::server::harness::registry::Harnesses;
use crate::server::harness::{Harness, Owner};
use crate::server::kept::{self, Archive};
use crate::server::services::Services;
use crate::server::storage::{Opened, Refusal, Store, folders};
use crate::text;

impl Durable {
    /// Brings up what the global file and the state hold, and notes what a user should hear of it.
    pub fn bring_back(&mut self, harnesses: &mut Harnesses, services: &mut Services) {
        let global = Global::read(&services.paths);
        self.take_settings(&global.settings.unwrap_or_default(), harnesses, services);
        let has_harnesses = global.harnesses.as_ref().is_ok_and(|found| !found.is_empty());
        if let Err(refusal) =
            self.own_state(Some(Store::open(&services.paths.socket)), harnesses, services)
            && (has_harnesses || !refusal.has_no_folder)
        {
            self.notices.push(refusal.error.to_string());
        }
        match global.harnesses {
            Ok(definitions) if self.store.is_owned() => {
                self.path = self.path.take().or_else(paths::search_path);
                self.plan_global(definitions, harnesses);
                self.finish_plan(harnesses, services);
            }
            Ok(_) => {}
            Err(error) => {
                self.notices.push(format!("{error}; its harnesses start after `harness reload`"));
            }
        }
    }

    /// Once they have had their chance: which programs have started with the server, or could not.
    pub fn note_starts(&mut self, harnesses: &Harnesses) {
        let starts = |it: &&Harness| it.is_running() || it.life.starts_after_sweep();
        let started: Vec<&str> = harnesses.registered().filter(starts).map(Harness::name).collect();
        if !started.is_empty() {
            self.notices.push(format!("{ALSO_STARTED}: {}", started.join(", ")));
        }
        for harness in harnesses.registered() {
            if let Some(error) = &harness.failure {
                self.notices.push(format!("{}: {error}", harness.name()));
            }
        }
    }

    /// Removes the scratch folders that an earlier server has left, and that no record names.
    pub fn sweep_folders(&self, harnesses: &Harnesses, services: &Services) {
        // A server that does not own the state still respects its records, if it can read them.
        let stored = match paths::state_folder().filter(|_| !self.store.is_owned()) {
            Some(folder) => State::read(&folder.join(state::FILE_NAME)).ok(),
            None => Some(self.state(harnesses)),
        };
        let Some(stored) = stored else { return };
        let named = stored.harnesses.iter().flat_map(|record| &record.scratch_dir);
        let kept = harnesses.all().filter(|it| it.is_stored()).map(|it| it.scratch_dir.as_path());
        let named: Vec<&Path> = named.map(Bytes::path).chain(kept).collect();
        folders::sweep(&services.paths, &named, services.reactor.workers());
    }

    fn take_settings(
        &mut self,
        file: &Settings,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) {
        services.alerts.configure(file.alerts.clone());
        let settings = Settings::from_variables().unwrap_or_default().or(file);
        self.scrollback = settings.scrollback.unwrap_or(DEFAULT_SCROLLBACK);
        for id in harnesses.ids(|harness| !harness.is_scratch()) {
            if let Some(harness) = harnesses.get_mut(id) {
                harness.console.terminal.set_scrollback(self.scrollback);
            }
        }
    }

    /// Becomes the state's owner if it is not, and then brings the stored projects up.
    fn own_state(
        &mut self,
        opened: Option<Opened>,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) -> std::result::Result<(), Refusal> {
        let Some(opened) = opened.filter(|_| !self.store.is_owned()) else { return Ok(()) };
        let (state, kept) = self.store.own(opened?, &mut self.notices);
        self.archive = Archive::restore(self.store.folder(), &[]);
        self.path.clone_from(&state.path);
        self.projects.clone_from(&state.projects);
        self.records = Records::new(state.harnesses.clone());
        for Project { name, .. } in &state.projects {
            self.plan(Owner::Project(name.clone()), state.definitions(name), harnesses);
            self.finish_plan(harnesses, services);
        }
        for loaded in kept {
            let name = loaded.session.name.clone();
            if let Err(error) = kept::revive(loaded, &mut self.archive, harnesses, services) {
                self.notices.push(format!("the kept session {name} is left in its file: {error}"));
            }
        }
        Ok(())
    }

    /// Before a session is kept. `opened` is what was fetched for the request, if it is one.
    pub fn prepare_to_keep(
        &mut self,
        opened: Option<Opened>,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) -> Result<()> {
        self.own_state(opened, harnesses, services).map_err(|refusal| refusal.error)?;
        if self.store.is_owned() {
            return Ok(());
        }
        Err(Error::new(Code::BadRequest, "this server has no state folder, and can keep nothing")
            .next("run `harness keep` to see why"))
    }

    /// With the global file that a reload reads.
    pub fn paths_after(request: &Reload, paths: &Paths) -> Paths {
        let mut paths = paths.clone();
        if let Some(file) = &request.config {
            paths.config = Some(file.path().into());
            paths.config_is_named = true;
        }
        paths
    }

    pub fn reload(
        &mut self,
        request: Reload,
        global: Option<Global>,
        state: Option<Opened>,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) -> Result<()> {
        let global = global.ok_or_else(|| Error::new(Code::Internal, "the file was not read"))?;
        let definitions = global.harnesses?;
        let settings = global.settings?;
        if !definitions.is_empty() {
            let code = Code::ReloadFailed;
            self.own_state(state, harnesses, services)
                .map_err(|refusal| refusal.error.code(code))?;
            apply::check(&Owner::Config, &definitions, code, harnesses)?;
        }
        services.paths = Self::paths_after(&request, &services.paths);
        self.take_settings(&settings, harnesses, services);
        self.path = request.path.or(self.path.take());
        self.plan_global(definitions, harnesses);
        Ok(())
    }

    pub fn project_up(
        &mut self,
        request: ProjectUp,
        state: Option<Opened>,
        harnesses: &mut Harnesses,
        services: &mut Services,
    ) -> Result<()> {
        let ProjectUp { name, harnesses: mut definitions, only, root, path } = request;
        definition::check_project(&name, &definitions)?;
        order::check(&definitions).map_err(|misorder| misorder.error)?;
        if !only.is_empty() {
            definitions = order::select(definitions, &only)?;
        }
        let owner = Owner::Project(name.clone());
        let code = Code::InvalidProject;
        self.own_state(state, harnesses, services).map_err(|refusal| refusal.error.code(code))?;
        apply::check(&owner, &definitions, code, harnesses)?;
        let mut projects = self.live_projects(harnesses);
        if let Some(other) = projects.iter().find(|it| it.name == name && it.root != root) {
            let place = other.root.as_ref().map_or("elsewhere".into(), Bytes::text);
            let message = format!("a project named '{name}' is already up, from {place}");
            let name = text::shell_quote(&name);
            return Err(Error::new(Code::ProjectCollision, message)
                .next(format!("set another name under [project], or run `harness down {name}`")));
        }
        // The same folder under another name is this project before it was renamed.
        let former =
            projects.iter().find(|it| it.name != name && root.is_some() && it.root == root);
        if let Some(former) = former {
            self.plan(Owner::Project(former.name.clone()), Vec::new(), harnesses);
        }
        projects.retain(|other| other.name != name);
        projects.push(Project { name, root, path: path.or_else(paths::search_path) });
        self.projects = projects;
        if only.is_empty() {
            self.plan(owner, definitions, harnesses);
        } else {
            self.plan_some(owner, definitions, &only);
        }
        Ok(())
    }

    pub fn project_down(
        &mut self,
        ProjectDown { name, root }: ProjectDown,
        harnesses: &Harnesses,
    ) -> Result<()> {
        let projects = self.live_projects(harnesses);
        let by_root = projects.iter().find(|it| root.is_some() && it.root == root);
        let has_name = |it: &&Project| Some(&it.name) == name.as_ref();
        let by_name =
            projects.iter().filter(has_name).find(|it| root.is_none() || it.root.is_none());
        let project = by_root.or(by_name).ok_or_else(|| {
            let message = match &root {
                Some(root) => format!("no project is up from {}", root.text()),
                None => format!("no project named '{}' is up", name.as_deref().unwrap_or_default()),
            };
            Error::new(Code::UnknownProject, message)
                .next("see `harness list`; `harness down PROJECT` takes a name")
        })?;
        self.plan(Owner::Project(project.name.clone()), Vec::new(), harnesses);
        Ok(())
    }
}
