//! File descriptors, including those that cross an `exec`.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::{Deserialize, Serialize};

/// An owned descriptor that is written down as its number, for the handover.
///
/// Reading one back claims that number. So only a process that inherited it may use or drop it;
/// one that merely checks a handover forgets it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fd(RawFd);

impl Fd {
    /// Takes a descriptor that the previous program left open, if it did.
    pub fn inherited(number: RawFd) -> Option<Self> {
        // SAFETY: the call takes no pointer, and fails for a number that is not open.
        let open =
            number > 2 && unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) } == 0;
        open.then(|| Self(number))
    }

    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        retry(|| nix::unistd::read(self, buffer))
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        retry(|| nix::unistd::write(self, bytes))
    }

    pub fn into_file(self) -> File {
        // SAFETY: `self` owned the number, and is not dropped.
        unsafe { File::from_raw_fd(std::mem::ManuallyDrop::new(self).0) }
    }

    pub fn keep_across_exec(&self, keep: bool) {
        let flags = if keep { FdFlag::empty() } else { FdFlag::FD_CLOEXEC };
        _ = fcntl(self, FcntlArg::F_SETFD(flags));
    }
}

impl<T: Into<OwnedFd>> From<T> for Fd {
    fn from(owner: T) -> Self {
        Self(owner.into().into_raw_fd())
    }
}

impl AsFd for Fd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the number stays open until `self` is dropped.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }
}

impl AsRawFd for Fd {
    fn as_raw_fd(&self) -> RawFd {
        self.0
    }
}

impl Drop for Fd {
    fn drop(&mut self) {
        // SAFETY: `self` owns the number.
        unsafe { libc::close(self.0) };
    }
}

pub(super) fn retry<T>(mut call: impl FnMut() -> nix::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(Errno::EINTR) => {}
            result => return Ok(result?),
        }
    }
}

/// Returns whether it was set before.
pub fn set_nonblocking(fd: impl AsFd, on: bool) -> io::Result<bool> {
    let mut flags = OFlag::from_bits_retain(fcntl(&fd, FcntlArg::F_GETFL)?);
    let before = flags.contains(OFlag::O_NONBLOCK);
    flags.set(OFlag::O_NONBLOCK, on);
    fcntl(&fd, FcntlArg::F_SETFL(flags))?;
    Ok(before)
}

/// Takes an exclusive lock without waiting; false if another process holds it.
pub fn try_lock(fd: impl AsFd) -> io::Result<bool> {
    // SAFETY: the call takes no pointer.
    let status = unsafe { libc::flock(fd.as_fd().as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) };
    match Errno::result(status) {
        Ok(_) => Ok(true),
        Err(Errno::EWOULDBLOCK) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Sleeps until some of the descriptors can be read, or until the time is up; says which can.
pub fn wait_readable(fds: &[BorrowedFd], timeout_ms: Option<u32>) -> Vec<bool> {
    wait(fds, PollFlags::POLLIN, timeout_ms)
}

pub fn wait_writable(fd: BorrowedFd, timeout_ms: u32) -> bool {
    wait(&[fd], PollFlags::POLLOUT, Some(timeout_ms))[0]
}

fn wait(fds: &[BorrowedFd], wanted: PollFlags, timeout_ms: Option<u32>) -> Vec<bool> {
    let mut polled: Vec<PollFd> = fds.iter().map(|&fd| PollFd::new(fd, wanted)).collect();
    let timeout = timeout_ms.and_then(|ms| PollTimeout::try_from(ms).ok());
    _ = retry(|| poll(&mut polled, timeout));
    polled.iter().map(|fd| fd.any().unwrap_or(true)).collect()
}

/// Closes every descriptor above stderr but those kept. Only for a child that has just been forked
/// and will not return to the code that owns them.
pub(super) fn close_others(keep: &[RawFd]) {
    let listing = ["/proc/self/fd", "/dev/fd"].iter().find_map(|path| std::fs::read_dir(path).ok());
    let open: Vec<RawFd> = match listing {
        Some(entries) => {
            entries.filter_map(|e| e.ok()?.file_name().to_str()?.parse().ok()).collect()
        }
        None => (3..4096).collect(),
    };
    for number in open.into_iter().filter(|number| *number > 2 && !keep.contains(number)) {
        // SAFETY: nothing in this process uses the number again.
        unsafe { libc::close(number) };
    }
}

/// A file that no path leads to. Where the system allows, it is never on a disk at all.
#[cfg(target_os = "linux")]
pub fn nameless_file(_folder: &std::path::Path) -> io::Result<File> {
    use nix::sys::memfd::{MFdFlags, memfd_create};
    Ok(memfd_create(c"harness", MFdFlags::MFD_CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
pub fn nameless_file(folder: &std::path::Path) -> io::Result<File> {
    let path = folder.join(format!("handover-{}", std::process::id()));
    let file = File::options().read(true).write(true).create_new(true).open(&path)?;
    std::fs::remove_file(path)?;
    Ok(file)
}
