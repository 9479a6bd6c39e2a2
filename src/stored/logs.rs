//! Where the output of a durable harness is kept.

use std::path::{Path, PathBuf};

use crate::supervisor::names;

/// The files hold raw terminal output; the number is that format's version.
const FOLDER: &str = "logs/v1";
/// The columns and rows that a durable harness starts with. Its size is not stored, so its log is
/// replayed at this one.
pub const DURABLE_SIZE: (usize, usize) = (80, 24);

pub fn log_path(state_folder: &Path, harness: &str) -> PathBuf {
    state_folder.join(FOLDER).join(names::file_name(harness, "log"))
}
