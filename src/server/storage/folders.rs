//! Scratch folders, and the links to SSH agents beside them.
//!
//! A folder's path is short and of fixed length, so that a socket fits inside it. The harness's
//! record names it, and only that path is ever removed. Trees are removed on a thread, so a large
//! one does not stall the loop.

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};

use crate::config::paths::{self, Paths};
use crate::error::{Code, Result};
use crate::server::reactor::{Pending, Task, Workers};
use crate::sys::{fd, random, tree};
use crate::text;

const AGENTS: &str = "agent";
const LINK_DEPTH: usize = 16;

/// The folder for a name: by its digest, or if that is taken, by the next one.
pub fn derive(paths: &Paths, name: &str, is_taken: impl Fn(&Path) -> bool) -> PathBuf {
    let base = paths.of_server("");
    let folder = |round: usize| {
        base.join(text::digest((name.to_owned() + &"\0".repeat(round)).as_bytes(), 10))
    };
    (0..).map(folder).find(|folder| !is_taken(folder)).unwrap_or_default()
}

/// Whether a recorded path is two levels down in ROOT, as every scratch folder is.
pub fn is_inside_root(paths: &Paths, folder: &Path) -> bool {
    let parts = folder.strip_prefix(&paths.root).map(|rest| rest.components().collect::<Vec<_>>());
    matches!(parts.as_deref(), Ok([Component::Normal(_), Component::Normal(_)]))
}

/// Makes a folder that is two levels down in ROOT, or checks the one that is there.
pub fn make(paths: &Paths, folder: &Path) -> Result<()> {
    // The program may have put something else in its place, or opened it up.
    if let Ok(found) = folder.symlink_metadata()
        && is_reachable(paths, folder)
    {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        _ = if found.is_dir() {
            fs::set_permissions(folder, private)
        } else {
            fs::remove_file(folder)
        };
    }
    let levels = [&paths.root, folder.parent().unwrap_or(folder), folder];
    levels
        .into_iter()
        .try_for_each(paths::make_private)
        .map_err(|error| error.code(Code::SpawnFailed))
}

/// Whether the way to it is through real folders of our own.
fn is_reachable(paths: &Paths, folder: &Path) -> bool {
    let parent = folder.parent().unwrap_or(folder);
    is_inside_root(paths, folder)
        && [&paths.root, parent]
            .into_iter()
            .all(|level| level.exists() && paths::make_private(level).is_ok())
}

/// The removal of a scratch folder that is not empty.
pub struct Removal {
    aside: PathBuf,
    work: Option<Pending<bool>>,
}

impl Removal {
    /// `None` if the folder has gone already. Its path is free at once, for a new harness.
    pub fn begin(paths: &Paths, folder: &Path) -> Option<Self> {
        let stays = is_reachable(paths, folder)
            && fs::remove_dir(folder).is_err()
            && folder.symlink_metadata().is_ok();
        if !stays {
            return None;
        }
        let aside = folder.with_file_name(format!("gone-{:08x}", random::number()));
        let moved = fs::rename(folder, &aside).is_ok();
        Some(Self::resume(if moved { &aside } else { folder }))
    }

    pub fn resume(aside: &Path) -> Self {
        Self { aside: aside.into(), work: None }
    }

    pub fn path(&self) -> &Path {
        &self.aside
    }

    /// Returns whether it is over, and else the task gets a turn when it is. What cannot be removed
    /// is left to the next server's sweep.
    pub fn advance(&mut self, task: Task, workers: &Workers) -> bool {
        if self.work.is_none() {
            let aside = self.aside.clone();
            self.work = Some(workers.run(task, move || tree::remove(&aside)));
        }
        Pending::take(&mut self.work).is_some()
    }
}

/// Removes scratch folders that nobody waits for.
pub fn remove(paths: &Paths, folders: &[PathBuf], workers: &Workers) {
    let removals: Vec<Removal> =
        folders.iter().filter_map(|folder| Removal::begin(paths, folder)).collect();
    if !removals.is_empty() {
        workers.run(Task::Server, move || {
            for removal in removals {
                tree::remove(&removal.aside);
            }
        });
    }
}

/// Locks this server's folder against tmpfiles cleaners, and against a server whose socket has the
/// same digest. `None` if that server came first.
pub fn lock(paths: &Paths) -> Option<OwnedFd> {
    let base = paths.of_server("");
    paths.make_root().and_then(|()| paths::make_private(&base)).ok()?;
    File::open(base).ok().filter(|folder| fd::try_lock(folder).unwrap_or(false)).map(Into::into)
}

/// Removes what is in this server's folder and is not among `named`.
pub fn sweep(paths: &Paths, named: &[&Path], workers: &Workers) {
    let listing = |folder| {
        fs::read_dir(folder).into_iter().flatten().filter_map(|entry| Some(entry.ok()?.path()))
    };
    let strays = listing(paths.of_server("")).filter(|found| !named.contains(&found.as_path()));
    remove(paths, &strays.collect::<Vec<_>>(), workers);
    let links: Vec<PathBuf> = named.iter().map(|folder| agent_link(paths, folder)).collect();
    for stray in listing(paths.of_server(AGENTS)).filter(|found| !links.contains(found)) {
        unlink_agent(paths, &stray);
    }
}

/// Takes this server's own folders away, if they are empty.
pub fn tidy(paths: &Paths) {
    _ = fs::remove_dir(paths.of_server(""));
    _ = fs::remove_dir(paths.of_server(AGENTS));
}

pub fn agent_link(paths: &Paths, folder: &Path) -> PathBuf {
    paths.of_server(AGENTS).join(folder.file_name().unwrap_or_default())
}

/// Points a link, in one step, at the first of these agents' sockets that is still there. One that
/// has gone with its login never replaces one that works.
pub fn link_agent(paths: &Paths, link: &Path, agents: &[&Path]) {
    let offered = || agents.iter().map(|agent| past_our_links(agent));
    let chosen = offered().flatten().find(|agent| agent.exists());
    let Some(agent) = chosen.or_else(|| offered().next()?.filter(|_| !link.exists())) else {
        return;
    };
    if !is_inside_root(paths, link)
        || fs::read_link(link).is_ok_and(|current| current == agent)
        || make(paths, &paths.of_server(AGENTS)).is_err()
    {
        return;
    }
    let new = link.with_extension("new");
    _ = fs::remove_file(&new);
    _ = std::os::unix::fs::symlink(agent, &new).and_then(|()| fs::rename(&new, link));
}

/// A viewer inside another harness has one of our links itself, or a link of the user's that leads
/// to one, and links could form a loop. `None` if ours leads nowhere yet.
fn past_our_links(agent: &Path) -> Option<PathBuf> {
    let follow = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    let is_ours = |path: &PathBuf| path.parent().and_then(Path::extension) == Some(AGENTS.as_ref());
    match std::iter::successors(Some(agent.to_owned()), follow).take(LINK_DEPTH).find(is_ours) {
        Some(ours) => follow(&ours),
        None => Some(agent.into()),
    }
}

pub fn unlink_agent(paths: &Paths, link: &Path) {
    if is_reachable(paths, link) {
        _ = fs::remove_file(link);
    }
}
