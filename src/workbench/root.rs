//! The project's root, and the `.harness` folder in it.

use std::fs;
use std::path::{Path, PathBuf};

use super::files;
use super::runner::Runner;
use crate::error::{Code, Context, Result};

pub struct Root {
    pub path: PathBuf,
    /// Where the user is: the root, or a folder below it.
    pub current: PathBuf,
}

impl Root {
    pub fn find() -> Result<Self> {
        let doing = || "cannot find the current folder".to_owned();
        let current =
            std::env::current_dir().or_next(Code::Internal, doing, "`cd` to one that exists")?;
        let is_root = |folder: &&Path| {
            [".harness", ".git", "harness.toml"].iter().any(|name| folder.join(name).exists())
                || Runner::marked_in(folder).is_some()
        };
        let path = current.ancestors().find(is_root).unwrap_or(&current).to_owned();
        Ok(Self { path, current })
    }

    /// A folder under `.harness`, which may not exist.
    pub(super) fn folder(&self, name: &str) -> PathBuf {
        self.path.join(".harness").join(name)
    }

    /// The same, ready to be written in and hidden from git.
    pub(super) fn make_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder(name);
        fs::create_dir_all(&folder).map_err(|error| files::cannot_write(&folder, &error))?;
        let ignore = self.folder(".gitignore");
        if ignore.symlink_metadata().is_err() {
            files::replace(&ignore, b"*\n")?;
        }
        Ok(folder)
    }
}
