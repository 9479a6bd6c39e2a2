//! Starting, finding, signalling and reaping processes.

use std::convert::Infallible;
use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::Command;

use nix::libc;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, ForkResult, Pid};

use super::fd;

pub fn current_umask() -> u32 {
    let mask = umask(Mode::from_bits_truncate(0o077));
    umask(mask);
    mask.bits() as _
}

pub fn set_private_umask() {
    umask(Mode::from_bits_truncate(0o077));
}

/// The soft and the hard limit on open files.
pub fn open_files() -> (u64, u64) {
    getrlimit(Resource::RLIMIT_NOFILE).unwrap_or((1024, 1024))
}

/// Sets the soft limit on open files, as far as the hard one allows.
pub fn set_open_files(soft: u64) -> bool {
    let (_, hard) = open_files();
    setrlimit(Resource::RLIMIT_NOFILE, soft.min(hard), hard).is_ok()
}

/// Runs `work` in a child that holds none of our descriptors but `keep`, and exits with its result.
/// Returns the child's pid. The caller must have one thread.
pub fn fork(keep: &[&OwnedFd], work: impl FnOnce() -> i32) -> io::Result<i32> {
    let keep: Vec<RawFd> = keep.iter().map(|fd| fd.as_raw_fd()).collect();
    // SAFETY: with one thread no lock is held across the fork, so the child may run any code.
    match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child.as_raw()),
        ForkResult::Child => {
            // Their handlers would write to a descriptor that is about to be closed.
            for signal in [libc::SIGCHLD, libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
                // SAFETY: the default action needs no handler.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            fd::close_others(&keep);
            let code = catch_unwind(AssertUnwindSafe(work)).unwrap_or(101);
            // SAFETY: leaving without destructors keeps the parent's files and buffers untouched.
            unsafe { libc::_exit(code) }
        }
    }
}

/// Runs a command as nobody's child, in a session of its own, with no descriptors but `keep`.
pub fn start_daemon(mut command: Command, keep: &[&OwnedFd]) -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let null = OwnedFd::from(null);
    let child = fork(&[keep, &[&null]].concat(), || {
        let detached = unistd::setsid()
            .and_then(|_| unistd::dup2_stdin(&null))
            .and_then(|()| unistd::dup2_stdout(&null))
            .and_then(|()| unistd::dup2_stderr(&null));
        if let Err(error) = detached {
            return error as i32;
        }
        for kept in keep {
            fd::set_close_on_exec(kept.as_raw_fd(), false);
        }
        command.spawn().err().map_or(0, |error| error.raw_os_error().unwrap_or(1))
    })?;
    match wait(child, 0) {
        Some((_, code @ 1..)) => Err(io::Error::from_raw_os_error(code)),
        _ => Ok(()),
    }
}

/// Becomes `harness daemon` from another binary, with one more variable and these descriptors.
/// Signals stay blocked until that unblocks them. After a failure all is as it was.
pub fn exec_server(
    binary: &Path,
    (name, value): (&str, String),
    keep: &[RawFd],
) -> io::Result<Infallible> {
    let others = std::env::vars_os().filter(|(other, _)| other != name);
    let variables = others.chain([(name.into(), value.into())]);
    let variables = variables
        .map(|(name, value)| CString::new([name.as_bytes(), value.as_bytes()].join(&b'=')));
    let variables = variables.collect::<Result<Vec<_>, _>>()?;
    let binary = CString::new(binary.as_os_str().as_bytes())?;
    // Until the new handlers are in place, a signal would kill the server.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    for &number in keep {
        fd::set_close_on_exec(number, false);
    }
    let Err(error) = unistd::execve(&binary, &[c"harness", c"daemon"], &variables);
    for &number in keep {
        fd::set_close_on_exec(number, true);
    }
    mask.thread_set_mask()?;
    Err(error.into())
}

/// A child that has ended, and its status as a shell gives it: 128 + N for signal N.
pub fn reap() -> Option<(i32, i32)> {
    wait(-1, libc::WNOHANG)
}

// nix reaps a child that a real-time signal killed, and then reports an error.
fn wait(pid: i32, flags: libc::c_int) -> Option<(i32, i32)> {
    let mut status = 0;
    // SAFETY: the call writes one integer, which outlives it.
    let call = || nix::errno::Errno::result(unsafe { libc::waitpid(pid, &mut status, flags) });
    let ended = fd::retry(call).ok().filter(|&pid| pid > 0)?;
    let killed = libc::WIFSIGNALED(status);
    Some((ended, if killed { 128 + libc::WTERMSIG(status) } else { libc::WEXITSTATUS(status) }))
}

/// The signal with a name such as `TERM`.
pub fn signal_named(name: &str) -> Option<Signal> {
    format!("SIG{name}").parse().ok()
}

/// Signals a process, or with a negative number a group, and wakes it so that it can act.
pub fn signal(target: i32, signal: Signal) {
    if target.abs() > 1 {
        _ = nix::sys::signal::kill(Pid::from_raw(target), signal);
        _ = nix::sys::signal::kill(Pid::from_raw(target), Signal::SIGCONT);
    }
}

pub fn foreground_group(master: impl AsFd) -> Option<i32> {
    unistd::tcgetpgrp(master).ok().map(Pid::as_raw).filter(|&group| group > 1)
}

/// The living processes of some sessions, as pairs of a session and a pid.
pub fn session_members(sessions: &[i32]) -> Vec<(i32, i32)> {
    let member = |pid: i32| {
        let session = unistd::getsid(Some(Pid::from_raw(pid))).ok()?.as_raw();
        let zombie = || status_field(pid, 0).is_some_and(|state| state == "Z");
        (sessions.contains(&session) && !zombie()).then_some((session, pid))
    };
    all_pids().into_iter().filter_map(member).collect()
}

/// Whether `ancestor` is above `pid`; false where the system does not say.
pub fn descends_from(pid: i32, ancestor: i32) -> bool {
    let parent = |&pid: &i32| status_field(pid, 1)?.parse().ok();
    std::iter::successors(Some(pid), parent).take(256).any(|pid| pid == ancestor)
}

fn status_field(pid: i32, index: usize) -> Option<String> {
    let status = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = status.rsplit(|&byte| byte == b')').next()?;
    Some(str::from_utf8(after_name).ok()?.split_ascii_whitespace().nth(index)?.to_owned())
}

#[cfg(target_os = "linux")]
fn all_pids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

#[cfg(target_os = "macos")]
fn all_pids() -> Vec<i32> {
    let mut pids = vec![0_i32; 1 << 17];
    let bytes = size_of_val(&pids[..]) as libc::c_int;
    // SAFETY: the call writes at most `bytes` bytes.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), bytes) };
    pids.truncate(count.max(0) as usize);
    pids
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
