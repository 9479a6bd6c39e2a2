//! Claude Code names its present conversation in `sessions/PID.json` for as long as it runs, and
//! saves it as `projects/FOLDER/ID.jsonl` from the first prompt on.

use std::path::Path;

use super::command::is_id;
use super::files;
use super::run::{Found, Run};
use crate::sys::session;

#[derive(Default)]
pub struct Claude {
    /// Its process, whose file still tells after it has been killed.
    pid: Option<i32>,
    /// The last that it named, which may be saved only as it exits.
    named: Option<String>,
    /// The last that was found saved.
    saved: Option<String>,
}

impl Claude {
    pub fn look(&mut self, home: &Path, run: &Run) -> Found {
        if let Some((pid, id)) = named(home, run, self.pid) {
            self.pid = Some(pid);
            self.named = Some(id);
        }
        let Some(id) = &self.named else { return Found::Nothing };
        let file = format!("{id}.jsonl");
        let is_saved = || files::entries(&home.join("projects")).any(|it| it.join(&file).exists());
        if self.saved == self.named || is_saved() {
            self.saved = Some(id.clone());
            return Found::Saved(id.clone());
        }
        // Before it has loaded the conversation that it resumes, it may name an empty one.
        if self.saved.is_some() { Found::Cleared } else { Found::Nothing }
    }
}

/// The oldest on this terminal, since the agent may start others. A file from before the run was
/// left by a killed process that had the same pid.
fn named(home: &Path, run: &Run, known: Option<i32>) -> Option<(i32, String)> {
    let records = files::entries(&home.join("sessions")).filter_map(|path| {
        let pid = files::name(&path).strip_suffix(".json")?.parse().ok()?;
        let session = session::of(pid).or((Some(pid) == known).then_some(run.session));
        (pid > 0 && session == Some(run.session)).then_some(())?;
        let record = files::json(&files::read(&path));
        let started = record["startedAt"].as_u64().filter(|ms| ms / 1000 >= run.began)?;
        let is_interactive = record["kind"].as_str().is_none_or(|kind| kind == "interactive");
        let id = record["sessionId"].as_str().filter(|id| is_interactive && is_id(id))?;
        Some((started, pid, id.to_owned()))
    });
    records.min().map(|(_, pid, id)| (pid, id))
}
