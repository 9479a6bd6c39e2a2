//! Stored records that no harness has taken up. They are kept while the global file is broken.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::config::state::Record;

#[derive(Default)]
pub struct Records {
    by_name: BTreeMap<String, Record>,
    folders: BTreeSet<PathBuf>,
}

impl Records {
    pub fn new(records: Vec<Record>) -> Self {
        let folders = records.iter().flat_map(|record| &record.scratch_dir);
        Self {
            folders: folders.map(|folder| folder.path().into()).collect(),
            by_name: records.into_iter().map(|record| (record.name.clone(), record)).collect(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Record> {
        self.by_name.values()
    }

    pub fn take(&mut self, name: &str) -> Option<Record> {
        let record = self.by_name.remove(name)?;
        if let Some(folder) = &record.scratch_dir {
            self.folders.remove(folder.path());
        }
        Some(record)
    }

    pub fn names_folder(&self, folder: &Path) -> bool {
        self.folders.contains(folder)
    }
}
