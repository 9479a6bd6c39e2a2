//! Where the output of a durable harness is kept.

use std::path::{Path, PathBuf};

use crate::supervisor::names;

/// The files hold raw terminal output; the number is that format's version.
const FOLDER: &str = "logs/v1";

pub fn log_path(state_folder: &Path, harness: &str) -> PathBuf {
    state_folder.join(FOLDER).join(names::file_name(harness, "log"))
}
