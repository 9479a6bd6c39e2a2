//! A result as its file and `--json` have it.

use serde::{Deserialize, Serialize};

use super::saved::{Run, Saved};
use crate::text;

pub const VERSION: u64 = 1;

/// The fields are written in this order, which is the alphabet's.
#[derive(Serialize, Deserialize)]
pub struct Record {
    command: Option<Vec<String>>,
    key: String,
    returncode: Option<u8>,
    /// For people; `unix_us` is what is read back.
    #[serde(skip_deserializing)]
    saved_at: String,
    source: Source,
    unix_us: u64,
    value: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    Saved,
    /// Also a source that a later harness adds: it must then show a status to ground anything.
    #[serde(other)]
    Run,
}

impl Record {
    pub fn of(saved: &Saved) -> Self {
        Self {
            command: saved.run.as_ref().map(|run| run.command.clone()),
            key: saved.key.clone(),
            returncode: saved.run.as_ref().map(|run| run.status),
            saved_at: text::timestamp(saved.unix_s()),
            source: if saved.run.is_some() { Source::Run } else { Source::Saved },
            unix_us: saved.unix_us,
            value: saved.value.clone(),
            version: VERSION,
        }
    }

    /// `None` if a run lacks its command or its status.
    pub fn into_saved(self) -> Option<Saved> {
        let run = match self.source {
            Source::Saved => None,
            Source::Run => Some(Run { command: self.command?, status: self.returncode? }),
        };
        Some(Saved { key: self.key, value: self.value, run, unix_us: self.unix_us })
    }
}
