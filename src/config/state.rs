//! The format of `state.json`: the durable harnesses, and never a scratchpad.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bytes::Bytes;
use super::definition::{self, Definition};
use crate::error::cause;
use crate::json;

pub const FILE_NAME: &str = "state.json";
/// The server that owns the state holds it locked, and writes the path of its socket in it.
pub const LOCK_NAME: &str = "state.lock";
/// The latest. Version 2 added serial lines, and version 3 `env`, `depends_on` and `ready`.
pub const VERSION: u64 = 3;

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub version: u64,
    /// The `PATH` of the global file's harnesses.
    pub path: Option<Bytes>,
    pub projects: Vec<Project>,
    pub harnesses: Vec<Record>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Project {
    pub name: String,
    /// The folder of its `harness.toml`.
    pub root: Option<Bytes>,
    /// The `PATH` of the last `up`.
    pub path: Option<Bytes>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    /// Both are absent for a harness of the global file, which is read again at each start.
    pub project: Option<String>,
    pub definition: Option<Definition>,
    /// A user stopped it.
    #[serde(default)]
    pub stopped: bool,
    pub scratch_dir: Option<Bytes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
}

/// The session of a harness's latest run, by which the next server finds what a killed one has left.
/// The fields are those of `sys::session`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub pid: i32,
    pub start: Option<u64>,
    pub known_at: u64,
    pub epoch: String,
}

pub enum Unusable {
    Corrupt(String),
    Newer(u64),
    Unreadable(String),
}

/// The earliest that can hold these records. An older server leaves a later version alone, whereas
/// it would take a serial line for damage and set the file aside, or start a project in any order.
pub fn version_for(records: &[Record]) -> u64 {
    let version = |definition: &Definition| match definition.serial {
        _ if definition.needs_dependencies() => 3,
        Some(_) => 2,
        None => 1,
    };
    records.iter().flat_map(|record| &record.definition).map(version).max().unwrap_or(1)
}

/// The socket of the last server that owned the state in this folder.
pub fn owner_in(folder: &Path) -> Option<PathBuf> {
    Some(Bytes(std::fs::read(folder.join(LOCK_NAME)).ok()?).path().into())
}

impl State {
    /// A file that is not there is an empty state.
    pub fn read(path: &Path) -> Result<Self, Unusable> {
        let bytes = match std::fs::read(path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(Unusable::Unreadable(cause(&error))),
        };
        let corrupt = |error: serde_json::Error| Unusable::Corrupt(error.to_string());
        // A newer version may have any shape, so its number is read first.
        let stored: Value = serde_json::from_slice(&bytes).map_err(corrupt)?;
        match stored["version"].as_u64() {
            Some(1..=VERSION) => {}
            Some(newer @ 1..) => return Err(Unusable::Newer(newer)),
            _ => return Err(Unusable::Corrupt("it has no version".into())),
        }
        let state: Self = json::read(&stored).map_err(corrupt)?;
        for project in &state.projects {
            definition::check_project(&project.name, &state.definitions(&project.name))
                .map_err(|error| Unusable::Corrupt(error.to_string()))?;
        }
        Ok(state)
    }

    pub fn definitions(&self, project: &str) -> Vec<Definition> {
        let records =
            self.harnesses.iter().filter(|record| record.project.as_deref() == Some(project));
        records.filter_map(|record| record.definition.clone()).collect()
    }
}
