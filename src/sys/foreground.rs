//! What runs in a terminal's foreground, and in which folder. Only Linux says.
//!
//! None of this touches a file system or a process's memory, so none of it can hang.

use std::fs;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use nix::sys::signal::Signal;

use super::process::{foreground_group, status_field};

/// A shell with more jobs than this is not searched to the end.
const MOST_CHILDREN: usize = 64;
const SHELLS: [&str; 13] = [
    "sh", "bash", "dash", "ash", "busybox", "zsh", "fish", "ksh", "mksh", "oksh", "yash", "tcsh",
    "nu",
];
/// Its place among the fields of `status_field`.
const IGNORED_SIGNALS: usize = 30;

#[derive(Clone, Copy)]
pub struct Foreground {
    pid: i32,
    program: i32,
}

impl Foreground {
    /// `program` is the process that was started on the terminal.
    pub fn of(master: impl AsFd, program: i32) -> Self {
        let group = foreground_group(master).filter(|&group| group != program);
        Self { pid: group.and_then(|group| member_of(group, program)).unwrap_or(program), program }
    }

    /// The process that was started on a terminal, whatever is in the foreground there.
    pub fn of_program(program: i32) -> Self {
        Self { pid: program, program }
    }

    pub fn name(self) -> Option<String> {
        let name = fs::read(format!("/proc/{}/comm", self.pid)).ok()?;
        Some(String::from_utf8_lossy(name.strip_suffix(b"\n")?).into_owned())
    }

    pub fn pid(self) -> i32 {
        self.pid
    }

    /// Whether it is a shell that takes commands, and not one that runs a script. Only the first
    /// sort controls jobs, for which it must ignore SIGTTOU.
    pub fn is_interactive_shell(self) -> bool {
        let ignored = || status_field(self.pid, IGNORED_SIGNALS)?.parse::<u64>().ok();
        self.name().is_some_and(|name| SHELLS.contains(&name.as_str()))
            && ignored().is_some_and(|mask| mask & (1 << (Signal::SIGTTOU as u32 - 1)) != 0)
    }

    /// Whether it waits for something, and not just for a processor.
    pub fn is_asleep(self) -> bool {
        status_field(self.pid, 0).is_some_and(|state| state == "S")
    }

    /// A process of another user, as under `sudo`, does not tell. Then it is the program's.
    pub fn folder(self) -> Option<PathBuf> {
        let of = |pid| fs::read_link(format!("/proc/{pid}/cwd")).ok();
        let folder = of(self.pid).or_else(|| of(self.program))?;
        (!folder.as_os_str().as_bytes().ends_with(b" (deleted)")).then_some(folder)
    }
}

/// The group's leader; or, since the first command of a pipeline often ends early, another member.
fn member_of(group: i32, shell: i32) -> Option<i32> {
    if is_alive(group) {
        return Some(group);
    }
    let children = fs::read_to_string(format!("/proc/{shell}/task/{shell}/children")).ok()?;
    let pids = children.split_ascii_whitespace().rev().filter_map(|pid| pid.parse().ok());
    pids.take(MOST_CHILDREN)
        .find(|&pid| status_field(pid, 2) == Some(group.to_string()) && is_alive(pid))
}

fn is_alive(pid: i32) -> bool {
    status_field(pid, 0).is_some_and(|state| state != "Z")
}
