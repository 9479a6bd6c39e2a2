//! Codex saves a conversation as `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`.
//!
//! By default one shared daemon writes the files of every Codex, so who has one open tells nothing.
//! But the Codex on our terminal records, in a file that we name, each `/clear` and an id for each
//! prompt, and that id is in one rollout. A Codex too old for that has its rollout open itself.

use std::path::{Path, PathBuf};

use super::command::is_id;
use super::files;
use super::run::{Found, Run};
use crate::sys::{fd, inspect, session};

/// The record of events grows while an answer streams, so what has been read is given back.
const EVENT_BYTES_KEPT: u64 = 256 * 1024;
/// Enough for `npx`, its shell and the script that starts the real Codex.
const MOST_PROCESSES: usize = 8;

#[derive(Default)]
pub struct Codex {
    /// How much of the record of events has been read.
    offset: u64,
    /// The id of the latest prompt, until its rollout is found.
    prompt: Option<String>,
    is_cleared: bool,
    has_prompt_ids: bool,
    rollout: Option<PathBuf>,
}

impl Codex {
    pub fn look(&mut self, home: &Path, run: &Run) -> Found {
        if let Some(events) = run.codex_events() {
            self.read_events(&events);
        }
        if let Some(prompt) = &self.prompt {
            let others = std::iter::once_with(|| rollouts_since(home, run.began)).flatten();
            let mut candidates = self.rollout.clone().into_iter().chain(others);
            if let Some(rollout) = candidates.find(|it| files::holds(&files::read(it), prompt)) {
                self.rollout = Some(rollout);
                self.prompt = None;
                self.is_cleared = false;
            }
        } else if !self.has_prompt_ids
            && let Some(rollout) = open_rollout(run)
        {
            // The one from before a `/clear` may still be open.
            self.is_cleared &= self.rollout.as_ref().is_none_or(|known| *known == rollout);
            self.rollout = Some(rollout);
        }
        match self.rollout.as_deref().and_then(id_of) {
            _ if self.is_cleared => Found::Cleared,
            Some(id) => Found::Saved(id.into()),
            None => Found::Nothing,
        }
    }

    fn read_events(&mut self, path: &Path) {
        let Some((bytes, offset)) = files::read_from(path, self.offset) else { return };
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
        self.offset = offset + whole as u64;
        for event in files::lines(&bytes[..whole]).map(files::json) {
            if matches!(event["kind"].as_str(), Some("clear_ui" | "new_session")) {
                self.is_cleared = true;
                self.prompt = None;
            } else if let Some(turn) = event["payload"].get("UserTurn") {
                let id = turn["client_user_message_id"].as_str().filter(|id| is_id(id));
                self.prompt = id.map(String::from);
                self.has_prompt_ids |= id.is_some();
            }
        }
        if self.offset > EVENT_BYTES_KEPT {
            fd::free_start(path, self.offset - EVENT_BYTES_KEPT);
        }
    }
}

fn id_of(rollout: &Path) -> Option<&str> {
    let stem = files::name(rollout).strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
    stem.get(stem.len().checked_sub(36)?..).filter(|id| is_id(id))
}

/// Those of the user's own conversations that have been written since then, the latest first.
fn newest_first(paths: impl Iterator<Item = PathBuf>, since: u64) -> Vec<PathBuf> {
    let is_own = |path: &Path| {
        // An agent that this one has started gets a copy of its prompts.
        files::first_record(path)["payload"]["source"].get("subagent").is_none()
    };
    let mut found: Vec<_> = paths
        .filter(|it| id_of(it).is_some() && files::is_written_since(it, since) && is_own(it))
        .collect();
    found.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
    found.reverse();
    found
}

/// A conversation that is resumed stays in the folder of its first day.
fn rollouts_since(home: &Path, since: u64) -> Vec<PathBuf> {
    let inside = |folder: PathBuf| files::entries(&folder);
    let all = inside(home.join("sessions")).flat_map(inside).flat_map(inside).flat_map(inside);
    newest_first(all, since)
}

fn open_rollout(run: &Run) -> Option<PathBuf> {
    let open = family(run.session).into_iter().flat_map(inspect::open_files);
    newest_first(open, run.began).into_iter().next()
}

/// A program and its nearest descendants on its terminal, which the shared daemon has left.
fn family(program: i32) -> Vec<i32> {
    let mut family = vec![program];
    for at in 0..MOST_PROCESSES {
        let Some(&pid) = family.get(at) else { break };
        let children = inspect::children(pid).into_iter();
        family.extend(children.filter(|&pid| session::of(pid) == Some(program)));
    }
    family.truncate(MOST_PROCESSES);
    family
}
