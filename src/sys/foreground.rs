//! What runs in a terminal's foreground, and in which folder.
//!
//! None of this touches a file system or a process's memory, so none of it can hang.

use std::os::fd::AsFd;
use std::path::PathBuf;

use super::inspect;
use super::process::foreground_group;

/// A shell with more jobs than this is not searched to the end.
const MOST_CHILDREN: usize = 64;
/// By the name of their process. Only shells that are known to give the terminal to each command
/// belong here, since one that has it is taken to be at its prompt. So this is shorter than the list
/// in `supervisor/shells.rs`.
const SHELLS: [&str; 14] = [
    "sh", "bash", "dash", "ash", "busybox", "zsh", "fish", "ksh", "mksh", "oksh", "yash", "csh",
    "tcsh", "nu",
];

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
        inspect::name(self.pid)
    }

    pub fn pid(self) -> i32 {
        self.pid
    }

    /// Whether it is a shell that takes commands, and not one that runs a script.
    pub fn is_interactive_shell(self) -> bool {
        self.name().is_some_and(|name| SHELLS.contains(&name.as_str()))
            && inspect::controls_jobs(self.pid)
    }

    /// Whether it waits for something, and not just for a processor.
    pub fn is_asleep(self) -> bool {
        inspect::is_asleep(self.pid)
    }

    /// A process of another user, as under `sudo`, does not tell. Then it is the program's.
    pub fn folder(self) -> Option<PathBuf> {
        inspect::folder(self.pid).or_else(|| inspect::folder(self.program))
    }
}

/// The group's leader; or, since the first command of a pipeline often ends early, another member.
fn member_of(group: i32, shell: i32) -> Option<i32> {
    if inspect::is_alive(group) {
        return Some(group);
    }
    let is_member =
        |&pid: &i32| inspect::status(pid).is_some_and(|it| it.group == group && !it.is_zombie);
    inspect::children(shell).into_iter().rev().take(MOST_CHILDREN).find(is_member)
}
