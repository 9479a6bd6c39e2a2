//! Making a forked child ready to become a program, as a login shell would have started it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{RwLock, RwLockWriteGuard};

use nix::sys::signal::{SigSet, Signal};
use nix::unistd;

use super::{process, pty};

/// What the program gets, whatever the server's own are.
#[derive(Clone, Copy)]
pub struct ProcessDefaults {
    pub umask: u32,
    pub open_files: u64,
}

impl ProcessDefaults {
    pub fn apply(self) {
        process::set_umask(self.umask);
        process::set_open_files(self.open_files);
    }
}

/// Makes this process the leader of a session on the terminal, with that as 0, 1 and 2.
pub fn take_terminal(terminal: &OwnedFd) -> io::Result<()> {
    unistd::dup2_stdin(terminal)?;
    unistd::dup2_stdout(terminal)?;
    unistd::dup2_stderr(terminal)?;
    pty::take_terminal()
}

/// Starts a child in a session of its own, so that it cannot open the user's terminal.
pub fn without_terminal(command: &mut Command) -> io::Result<Child> {
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(unistd::setsid().map(drop)?)) };
    command.spawn()
}

/// Held for reading while a thread starts a child. If that start fails, the standard library reaps
/// the child, and panics if it has gone already.
static STARTING: RwLock<()> = RwLock::new(());

/// While this is held, any child may be reaped. `None` while a thread is starting one.
pub fn reaping_allowed() -> Option<RwLockWriteGuard<'static, ()>> {
    STARTING.try_write().ok()
}

/// A child that a thread has started, and that the loop may reap at any time.
pub struct Apart(pub Child);

impl Apart {
    /// Gives it a process group of its own, and none of the thread's blocked signals.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        command.process_group(0);
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe { command.pre_exec(|| Ok(SigSet::empty().thread_set_mask()?)) };
        let _starting = STARTING.read();
        command.spawn().map(Self)
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.0.try_wait(), Ok(None))
    }

    /// With all of its group. Only while it has not been reaped is its number still its own.
    pub fn kill(&mut self) {
        if self.is_running() {
            process::signal(-(self.0.id() as i32), Signal::SIGKILL);
        }
    }
}
