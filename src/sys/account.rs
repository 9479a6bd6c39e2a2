//! Who we are, without `getpwuid`, which crashes a static binary for an unknown uid.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub fn uid() -> u32 {
    nix::unistd::geteuid().as_raw()
}

/// An environment variable; an empty one is unset.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Sets one, or unsets it. Only for a process that has no other thread yet.
pub fn set_variable(name: &OsStr, value: Option<&OsStr>) {
    // The standard library panics at such a name, which a parent can still pass.
    if name.is_empty() || name.as_bytes().contains(&b'=') {
        return;
    }
    // SAFETY: no other thread can be reading the environment.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}

pub fn user() -> Option<OsString> {
    variable("USER").or_else(|| passwd_field(0))
}

pub fn home() -> Option<PathBuf> {
    variable("HOME").or_else(|| passwd_field(5)).map(PathBuf::from)
}

pub fn shell() -> OsString {
    variable("SHELL").or_else(|| passwd_field(6)).unwrap_or_else(|| "/bin/sh".into())
}

/// Without its domain.
pub fn host_name() -> String {
    let name = nix::unistd::gethostname().unwrap_or_default();
    name.to_string_lossy().split('.').next().unwrap_or_default().into()
}

pub fn group_name(group: u32) -> Option<String> {
    Some(entry_field("/etc/group", group, 0)?.to_string_lossy().into_owned())
}

fn passwd_field(index: usize) -> Option<OsString> {
    entry_field("/etc/passwd", uid(), index)
}

/// A field of the line that has this id as its third.
fn entry_field(file: &str, id: u32, index: usize) -> Option<OsString> {
    let entries = std::fs::read(file).ok()?;
    let id = id.to_string();
    let field = |line, index| <[u8]>::split(line, |&byte| byte == b':').nth(index);
    let line = entries.split(|&b| b == b'\n').find(|line| field(line, 2) == Some(id.as_bytes()))?;
    field(line, index).filter(|value| !value.is_empty()).map(|v| OsStr::from_bytes(v).to_owned())
}
