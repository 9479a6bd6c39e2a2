//! Whether the programs that a runner needs are installed.

use std::path::Path;

use nix::unistd::{AccessFlags, access};

use crate::error::{Code, Error};
use crate::sys::account;

pub fn not_installed(what: &str, looked_for: &str, remedy: &str) -> Error {
    Error::new(Code::SpawnFailed, format!("{what} is not installed: looked for {looked_for}"))
        .next(format!("{remedy}, or give your own command with `--command`"))
        .exit(127)
}

pub fn is_program(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

pub fn is_on_path(name: &str) -> bool {
    let path = account::variable("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| is_program(&folder.join(name)))
}
