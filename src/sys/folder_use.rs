//! Which folders living processes are using.

use std::path::PathBuf;

use super::inspect;

/// The working folder of each other process that we may look at, and its value of a variable.
/// Reading a process's variables can block while that waits for a disk.
pub fn folders_in_use(variable: &str) -> Vec<PathBuf> {
    let others = inspect::all_pids().into_iter().filter(|&pid| pid as u32 != std::process::id());
    let used = |pid| [inspect::folder(pid), inspect::variable(pid, variable).map(PathBuf::from)];
    others.flat_map(used).flatten().collect()
}
