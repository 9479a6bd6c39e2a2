//! Starting a program on a PTY, as a login shell would have started it.

use std::fs::File;
use std::io;
use std::process::Command;

use nix::libc;
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};

use super::{process, pty};

/// What the program gets, whatever the server's own are.
#[derive(Clone, Copy)]
pub struct ProcessDefaults {
    pub umask: u32,
    pub open_files: u64,
}

impl ProcessDefaults {
    /// For the child, before its `exec`. It makes only system calls.
    fn apply(self) -> io::Result<()> {
        pty::take_terminal()?;
        for signal in 1..64 {
            // SAFETY: the default action needs no handler; a signal that has none is refused.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        umask(Mode::from_bits_truncate(self.umask as _));
        process::set_open_files(self.open_files);
        Ok(SigSet::empty().thread_set_mask()?)
    }
}

/// Returns the pid. The command's environment is the whole of it.
///
/// The child borrows our memory until its `exec`, as with `posix_spawn`, which cannot give it a
/// terminal. A fork would cost more with every harness and every line of history.
#[cfg(target_os = "linux")]
pub fn on_terminal(command: &mut Command, tty: File, defaults: ProcessDefaults) -> io::Result<i32> {
    use std::ffi::{CString, c_char};

    use nix::sched::{CloneFlags, clone};
    use nix::unistd;

    unsafe extern "C" {
        static mut environ: *const *const c_char;
    }
    let (mut words, mut variables) = (Vec::new(), Vec::new());
    for word in [command.get_program()].into_iter().chain(command.get_args()) {
        words.push(CString::new(word.as_encoded_bytes())?);
    }
    for (name, value) in command.get_envs() {
        let (name, value) = (name.as_encoded_bytes(), value.unwrap_or_default().as_encoded_bytes());
        variables.push(CString::new([name, b"=", value].concat())?);
    }
    let folder = command.get_current_dir().unwrap_or("/".as_ref());
    let folder = CString::new(folder.as_os_str().as_encoded_bytes())?;
    let pointers = |strings: &[CString]| -> Vec<*const c_char> {
        strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
    };
    let (argv, envp) = (pointers(&words), pointers(&variables));

    let mut failure = None;
    let become_program = || -> io::Result<()> {
        unistd::dup2_stdin(&tty).and(unistd::dup2_stdout(&tty)).and(unistd::dup2_stderr(&tty))?;
        unistd::chdir(folder.as_c_str())?;
        defaults.apply()?;
        // SAFETY: both lists end in a null pointer and outlive the call. `execvp` looks for PATH in
        // `environ`, which the parent puts back before it runs again.
        unsafe {
            environ = envp.as_ptr();
            libc::execvp(argv[0], argv.as_ptr());
        }
        Err(io::Error::last_os_error())
    };
    let child = Box::new(|| {
        failure = become_program().err();
        127
    });
    // For a script with no `#!` line, `execvp` copies the list of words onto the stack.
    let mut stack = vec![0; 24 * 1024 + size_of_val(&argv[..])];
    // Our handlers must not run in the child.
    let mask = SigSet::all().thread_swap_mask(nix::sys::signal::SigmaskHow::SIG_SETMASK)?;
    // SAFETY: the server has one thread, which sleeps until the child has called `exec` or ended.
    // The child allocates nothing, and writes only to `failure`, `environ` and its own stack.
    let pid = unsafe {
        let ours = environ;
        let flags = CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK;
        let pid = clone(child, &mut stack, flags, Some(libc::SIGCHLD));
        environ = ours;
        pid
    };
    mask.thread_set_mask()?;
    failure.map_or(Ok(pid?.as_raw()), Err)
}

#[cfg(not(target_os = "linux"))]
pub fn on_terminal(command: &mut Command, tty: File, defaults: ProcessDefaults) -> io::Result<i32> {
    use std::os::unix::process::CommandExt;

    command.stdin(tty.try_clone()?).stdout(tty.try_clone()?).stderr(tty);
    // SAFETY: the closure makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(move || defaults.apply()) };
    Ok(command.spawn()?.id() as i32)
}
