//! Scratch folders, and the links to SSH agents beside them.
//!
//! A folder's path is short and of fixed length, so that a socket fits inside it. The harness's
//! record names it, and only that path is ever removed. Trees are removed on a thread, so a large
//! one does not stall the loop.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use crate::config::paths::{self, Paths};
use crate::error::{Code, Result};
use crate::server::reactor::{Pending, Task, Workers};
use crate::sys::{fd, folder_use, random, tree};
use crate::text;

pub(super) const AGENTS: &str = "agent";
/// How the name of a folder that is being removed begins.
const ASIDE: &str = "gone-";
/// A starting server waits this long to learn which folders are in use.
const SEARCH_PATIENCE: Duration = Duration::from_secs(2);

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
        let aside = folder.with_file_name(format!("{ASIDE}{:08x}", random::number()));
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

/// Removes the folders that a loop had set aside, and did not live to remove.
pub fn finish_removals(paths: &Paths, workers: &Workers) {
    let base = paths.of_server("");
    if !is_reachable(paths, &base.join(ASIDE)) {
        return;
    }
    workers.run(Task::Server, move || {
        for entry in fs::read_dir(base).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(ASIDE) {
                tree::remove(&entry.path());
            }
        }
    });
}

/// Locks this server's folder against tmpfiles cleaners, and against a server whose socket has the
/// same digest. `None` if that server came first.
pub fn lock(paths: &Paths) -> Option<OwnedFd> {
    let base = paths.of_server("");
    paths.make_root().and_then(|()| paths::make_private(&base)).ok()?;
    File::open(base).ok().filter(|folder| fd::try_lock(folder).unwrap_or(false)).map(Into::into)
}

/// Removes what is in this server's folder, unless it is among `named` or a process is using it.
pub fn sweep(paths: &Paths, named: &[&Path], workers: &Workers) {
    let listing = |folder| {
        fs::read_dir(folder).into_iter().flatten().filter_map(|entry| Some(entry.ok()?.path()))
    };
    let named: BTreeSet<&Path> = named.iter().copied().collect();
    let (mut kept, mut strays): (Vec<PathBuf>, Vec<PathBuf>) =
        listing(paths.of_server("")).partition(|found| named.contains(found.as_path()));
    if !strays.is_empty() {
        let Some(used) = names_in_use(paths, workers) else { return };
        kept.extend(strays.extract_if(.., |it| it.file_name().is_some_and(|it| used.contains(it))));
        remove(paths, &strays, workers);
    }
    let kept = named.into_iter().chain(kept.iter().map(PathBuf::as_path));
    let links: BTreeSet<PathBuf> = kept.map(|folder| agent_link(paths, folder)).collect();
    for stray in listing(paths.of_server(AGENTS)).filter(|found| !links.contains(found)) {
        unlink_agent(paths, &stray);
    }
}

/// The last parts of the scratch folders that processes are in, or have as `HARNESS_TMP`. Such a
/// process has outlived its server. `None` if that cannot be found out in time.
fn names_in_use(paths: &Paths, workers: &Workers) -> Option<BTreeSet<OsString>> {
    let base = paths.of_server("");
    let real = base.canonicalize().ok()?;
    let search = workers.run(Task::Server, || folder_use::folders_in_use("HARNESS_TMP"));
    let used = search.take_within(SEARCH_PATIENCE)?;
    let name = |folder: &PathBuf| {
        let inside = folder.strip_prefix(&base).or_else(|_| folder.strip_prefix(&real)).ok()?;
        inside.iter().next().map(OsString::from)
    };
    Some(used.iter().filter_map(name).collect())
}

/// Takes this server's own folders away, if they are empty.
pub fn tidy(paths: &Paths) {
    _ = fs::remove_dir(paths.of_server(""));
    _ = fs::remove_dir(paths.of_server(AGENTS));
}

pub fn agent_link(paths: &Paths, folder: &Path) -> PathBuf {
    paths.of_server(AGENTS).join(folder.file_name().unwrap_or_default())
}

pub fn unlink_agent(paths: &Paths, link: &Path) {
    if is_reachable(paths, link) {
        _ = fs::remove_file(link);
    }
}
