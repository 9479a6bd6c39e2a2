//! Starting, finding, signalling and reaping processes.

use std::convert::Infallible;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::Command;

use nix::errno::Errno;
use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, ForkResult, Pid};

use super::{fd, inspect, resources};

pub fn current_umask() -> u32 {
    let mask = umask(Mode::from_bits_truncate(0o077));
    umask(mask);
    mask.bits() as _
}

pub fn set_umask(mask: u32) {
    umask(Mode::from_bits_truncate(mask as _));
}

/// The soft and the hard limit on open files.
pub fn open_files() -> (u64, u64) {
    resources::limit(Resource::RLIMIT_NOFILE)
}

/// Sets the soft limit on open files, as far as the hard one allows.
pub fn set_open_files(soft: u64) -> bool {
    let (_, hard) = open_files();
    setrlimit(Resource::RLIMIT_NOFILE, soft.min(hard), hard).is_ok()
}

/// Runs `work` in a child that holds none of our descriptors but `keep`, and has the default for
/// every signal. It exits with the result. Returns the child's pid. The caller must have one thread.
pub fn fork(keep: &[&OwnedFd], work: impl FnOnce() -> i32) -> io::Result<i32> {
    let keep: Vec<RawFd> = keep.iter().map(|fd| fd.as_raw_fd()).collect();
    // Our handlers must not swallow a signal that is meant for the child.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: with one thread no lock is held across the fork, so the child may run any code.
    let forked = unsafe { unistd::fork() };
    if let Ok(ForkResult::Child) = forked {
        for signal in 1..=64 {
            // SAFETY: the default action needs no handler; a signal that has none is refused.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        fd::close_others(&keep);
        let unblocked = SigSet::empty().thread_set_mask();
        let code = unblocked.map_or(126, |()| catch_unwind(AssertUnwindSafe(work)).unwrap_or(101));
        // SAFETY: leaving without destructors keeps the parent's files and buffers untouched.
        unsafe { libc::_exit(code) }
    }
    mask.thread_set_mask()?;
    match forked? {
        ForkResult::Parent { child } => Ok(child.as_raw()),
        ForkResult::Child => unreachable!("the child has exited above"),
    }
}

/// Forks a child that goes on in the caller's code, and that on Linux is killed when we end.
/// Returns its pid, and `None` in the child. The caller must have one thread.
pub fn fork_dependent() -> io::Result<Option<i32>> {
    // SAFETY: with one thread no lock is held across the fork, so the child may run any code.
    if let ForkResult::Parent { child } = unsafe { unistd::fork() }? {
        return Ok(Some(child.as_raw()));
    }
    #[cfg(target_os = "linux")]
    // Without it, the child still learns of our end when it next reads from us.
    let _ = nix::sys::prctl::set_pdeathsig(Signal::SIGKILL);
    Ok(None)
}

/// Runs a command as nobody's child, in a session of its own, with no descriptors but `keep`.
pub fn start_daemon(mut command: Command, keep: &[&OwnedFd]) -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let null = OwnedFd::from(null);
    let child = fork(&[keep, &[&null]].concat(), || {
        if let Err(error) = leave_terminal(&null) {
            return error as i32;
        }
        for kept in keep {
            fd::set_close_on_exec(kept.as_raw_fd(), false);
        }
        command.spawn().err().map_or(0, code_of)
    })?;
    outcome_of(child)
}

/// Runs `work` as nobody's child, in a session of its own and in the root folder, with no
/// descriptors but `keep`. The caller must have one thread.
pub fn fork_daemon(keep: &[&OwnedFd], work: impl FnOnce() -> i32) -> io::Result<()> {
    let detached = || {
        let null = File::options().read(true).write(true).open("/dev/null").map(OwnedFd::from);
        let apart = null.and_then(|null| Ok(leave_terminal(&null)?));
        apart.and_then(|()| std::env::set_current_dir("/")).map_or(1, |()| work())
    };
    let child = fork(keep, || fork(keep, detached).err().map_or(0, code_of))?;
    outcome_of(child)
}

fn leave_terminal(null: &OwnedFd) -> nix::Result<()> {
    unistd::setsid()?;
    unistd::dup2_stdin(null)?;
    unistd::dup2_stdout(null)?;
    unistd::dup2_stderr(null)
}

fn code_of(error: io::Error) -> i32 {
    error.raw_os_error().unwrap_or(1)
}

/// Waits for a child that exits with the number of its error.
fn outcome_of(child: i32) -> io::Result<()> {
    match wait(child, 0) {
        Some((_, Change::Ended(code @ 1..))) => Err(io::Error::from_raw_os_error(code)),
        _ => Ok(()),
    }
}

/// The variables by which one of the server's processes tells the next what it is.
pub const ROLE_VARIABLES: [&str; 3] = ["HARNESS_CLAIM", "HARNESS_HANDOVER", "HARNESS_KEEPER"];

/// Becomes `harness daemon` from another binary, with these descriptors and a variable that names
/// one of them. Signals stay blocked until that unblocks them. After a failure all is as it was.
///
/// `file` is the binary, open. Where the system can run that, the path may lead anywhere by now.
pub fn exec_server(
    path: &Path,
    file: Option<&OwnedFd>,
    (name, number): (&str, RawFd),
    keep: &[RawFd],
) -> io::Result<Infallible> {
    let others =
        std::env::vars_os().filter(|(name, _)| !ROLE_VARIABLES.iter().any(|it| name == it));
    let variables = others.chain([(name.into(), number.to_string().into())]);
    let variables = variables
        .map(|(name, value)| CString::new([name.as_bytes(), value.as_bytes()].join(&b'=')));
    let variables = variables.collect::<Result<Vec<_>, _>>()?;
    let path = CString::new(path.as_os_str().as_bytes())?;
    // Until the new handlers are in place, a signal would kill the server.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    for &number in keep {
        fd::set_close_on_exec(number, false);
    }
    let Err(error) = exec(&path, file, &variables);
    for &number in keep {
        fd::set_close_on_exec(number, true);
    }
    mask.thread_set_mask()?;
    Err(error.into())
}

const SERVER_WORDS: [&CStr; 2] = [c"harness", c"daemon"];

#[cfg(target_os = "linux")]
fn exec(path: &CStr, file: Option<&OwnedFd>, variables: &[CString]) -> nix::Result<Infallible> {
    let Some(file) = file else { return unistd::execve(path, &SERVER_WORDS, variables) };
    let Err(error) = unistd::fexecve(file, &SERVER_WORDS, variables);
    if error != Errno::ENOENT {
        return Err(error);
    }
    // It is a script, whose interpreter reads it by its number.
    fd::set_close_on_exec(file.as_raw_fd(), false);
    let outcome = unistd::fexecve(file, &SERVER_WORDS, variables);
    fd::set_close_on_exec(file.as_raw_fd(), true);
    outcome
}

#[cfg(not(target_os = "linux"))]
fn exec(path: &CStr, _: Option<&OwnedFd>, variables: &[CString]) -> nix::Result<Infallible> {
    unistd::execve(path, &SERVER_WORDS, variables)
}

pub enum Change {
    /// With its status as a shell gives it: 128 + N for signal N.
    Ended(i32),
    /// By this signal.
    Stopped(i32),
    Continued,
}

/// What has happened to a child, or with `only`, to that one. It does not wait.
pub fn next_change(only: Option<i32>) -> Option<(i32, Change)> {
    wait(only.unwrap_or(-1), libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED)
}

// nix reaps a child that a real-time signal killed, and then reports an error.
fn wait(pid: i32, flags: libc::c_int) -> Option<(i32, Change)> {
    let mut status = 0;
    // SAFETY: the call writes one integer, which outlives it.
    let call = || Errno::result(unsafe { libc::waitpid(pid, &mut status, flags) });
    let child = fd::retry(call).ok().filter(|&pid| pid > 0)?;
    let change = match () {
        () if libc::WIFEXITED(status) => Change::Ended(libc::WEXITSTATUS(status)),
        () if libc::WIFCONTINUED(status) => Change::Continued,
        () if libc::WIFSTOPPED(status) => Change::Stopped(libc::WSTOPSIG(status)),
        () => Change::Ended(128 + libc::WTERMSIG(status)),
    };
    Some((child, change))
}

/// Whether a group was stopped by one of its own, as an editor's Suspend does. The signal does not
/// say who sent it, but a sender that is stopped by it is still in the call that did.
#[cfg(target_os = "linux")]
pub fn stopped_itself(group: i32) -> bool {
    use std::fs;

    let is_sending_stop = |call: &str| {
        let words: Vec<&str> = call.split(' ').collect();
        let signal = match words[0].parse() {
            Ok(libc::SYS_kill | libc::SYS_tkill) => words.get(2),
            Ok(libc::SYS_tgkill) => words.get(3),
            _ => None,
        };
        signal.is_some_and(|signal| *signal == format!("{:#x}", libc::SIGSTOP))
    };
    let is_member =
        |&pid: &i32| unistd::getpgid(Some(Pid::from_raw(pid))) == Ok(Pid::from_raw(group));
    let members: Vec<i32> = inspect::all_pids().into_iter().filter(is_member).collect();
    // The sender may take a moment longer to stop than the leader has.
    for _ in 0..20 {
        let threads = members.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")));
        let calls = threads
            .flatten()
            .flatten()
            .flat_map(|it| fs::read_to_string(it.path().join("syscall")));
        let calls: Vec<String> = calls.collect();
        if calls.iter().any(|call| is_sending_stop(call)) {
            return true;
        }
        if !calls.iter().any(|call| call.starts_with("running")) {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    false
}

#[cfg(not(target_os = "linux"))]
pub fn stopped_itself(_group: i32) -> bool {
    false
}

/// Sends a process, or with a negative number a group, this signal alone. It may have gone.
pub fn nudge(target: i32, signal: Signal) {
    if target.abs() > 1 {
        _ = nix::sys::signal::kill(Pid::from_raw(target), signal);
    }
}

/// The signal with a name such as `TERM`.
pub fn signal_named(name: &str) -> Option<Signal> {
    format!("SIG{name}").parse().ok()
}

/// Signals a process, or with a negative number a group, and wakes it so that it can act.
pub fn signal(target: i32, signal: Signal) {
    nudge(target, signal);
    nudge(target, Signal::SIGCONT);
}

pub fn foreground_group(master: impl AsFd) -> Option<i32> {
    unistd::tcgetpgrp(master).ok().map(Pid::as_raw).filter(|&group| group > 1)
}

/// Whether `ancestor` is above `pid`; false where the system does not say.
pub fn descends_from(pid: i32, ancestor: i32) -> bool {
    let parent = |&pid: &i32| Some(inspect::status(pid)?.parent);
    std::iter::successors(Some(pid), parent).take(256).any(|pid| pid == ancestor)
}

/// Whether this process was told to ignore a signal, as `nohup` does.
pub fn ignores(signal: i32) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}
