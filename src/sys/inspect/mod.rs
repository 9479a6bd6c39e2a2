//! What the system tells of any process. Linux has it in `/proc`, and macOS in `libproc`.
//!
//! `arguments`, `variables` and `open_files` can block, while their process waits for a disk.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod status;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;

/// A zombie is not.
pub fn is_alive(pid: i32) -> bool {
    status(pid).is_some_and(|it| !it.is_zombie)
}

/// As the process was started with it.
pub fn variable(pid: i32, name: &str) -> Option<OsString> {
    let value = |it: &Vec<u8>| Some(it.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?.into());
    variables(pid).iter().find_map(value).map(OsString::from_vec)
}
