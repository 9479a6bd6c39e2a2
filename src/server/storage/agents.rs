//! The link that a program has as `SSH_AUTH_SOCK`, which leads to the agent of its latest viewer.
//!
//! The link is in ROOT. The agents' sockets may be anywhere, so only a thread looks at them.

use std::fs;
use std::path::{Path, PathBuf};

use super::folders::{self, AGENTS};
use crate::config::paths::Paths;
use crate::server::reactor::{MOMENT, Pending, Task, Workers};

const LINK_DEPTH: usize = 16;

/// The search for the agent that a link should lead to.
#[derive(Default)]
pub struct AgentChoice {
    /// Those that have been offered since the last search began, the best first.
    offered: Vec<PathBuf>,
    search: Option<Pending<Option<PathBuf>>>,
}

impl AgentChoice {
    /// A link that is new leads to the first at once, since a program may be about to start.
    pub fn offer(&mut self, paths: &Paths, link: &Path, agents: Vec<PathBuf>) {
        if let Some(first) = agents.first().filter(|_| !link.is_symlink())
            && let Some(agent) = if is_ours(first) { follow(first) } else { Some(first.clone()) }
        {
            point(paths, link, &agent);
        }
        self.offered = agents;
    }

    /// Gives a search that can begin now a moment, so that as a rule the link is right before a
    /// new viewer is shown anything.
    pub fn hasten(&mut self, paths: &Paths, link: &Path, task: Task, workers: &Workers) {
        let is_free = self.search.is_none();
        self.advance(paths, link, task, workers);
        if let Some(search) = self.search.as_ref().filter(|_| is_free) {
            search.wait(MOMENT);
            self.advance(paths, link, task, workers);
        }
    }

    /// The task gets a turn when there is more to do.
    pub fn advance(&mut self, paths: &Paths, link: &Path, task: Task, workers: &Workers) {
        if let Some(Some(agent)) = Pending::take(&mut self.search) {
            point(paths, link, &agent);
        }
        if self.search.is_none() && !self.offered.is_empty() {
            let agents = std::mem::take(&mut self.offered);
            let link = link.to_owned();
            self.search = Some(workers.run(task, move || choose(&link, &agents)));
        }
    }
}

/// The first that is still there. One that has gone with its login never replaces one that works.
fn choose(link: &Path, agents: &[PathBuf]) -> Option<PathBuf> {
    let offered = || agents.iter().map(|agent| past_our_links(agent));
    let chosen = offered().flatten().find(|agent| agent.exists());
    chosen.or_else(|| offered().next()?.filter(|_| !link.exists()))
}

/// Makes the link lead to this agent. It is replaced by a rename, so it is never missing.
fn point(paths: &Paths, link: &Path, agent: &Path) {
    if !folders::is_inside_root(paths, link)
        || fs::read_link(link).is_ok_and(|current| current == agent)
        || folders::make(paths, &paths.of_server(AGENTS)).is_err()
    {
        return;
    }
    let new = link.with_extension("new");
    _ = fs::remove_file(&new);
    _ = std::os::unix::fs::symlink(agent, &new).and_then(|()| fs::rename(&new, link));
}

fn is_ours(path: &Path) -> bool {
    path.parent().and_then(Path::extension) == Some(AGENTS.as_ref())
}

fn follow(link: &Path) -> Option<PathBuf> {
    Some(link.parent()?.join(fs::read_link(link).ok()?))
}

/// A viewer inside another harness has one of our links itself, or a link of the user's that leads
/// to one, and links could form a loop. `None` if ours leads nowhere yet.
fn past_our_links(agent: &Path) -> Option<PathBuf> {
    let way = std::iter::successors(Some(agent.to_owned()), |path| follow(path));
    match way.take(LINK_DEPTH).find(|path| is_ours(path)) {
        Some(ours) => follow(&ours),
        None => Some(agent.into()),
    }
}
