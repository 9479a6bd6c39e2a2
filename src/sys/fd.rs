//! File descriptors, including those that cross an `exec`.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl, open};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::Mode;

/// Takes a descriptor that the previous program left open, if it did.
///
/// All that this process opens closes on `exec`, and so does this one from now on. So a number that
/// is ours already is refused, and none is given out twice.
pub fn inherited(number: RawFd) -> Option<OwnedFd> {
    // SAFETY: the call takes no pointer, and fails for a number that is not open.
    let is_inherited = number > 2 && unsafe { libc::fcntl(number, libc::F_GETFD) } == 0;
    if !is_inherited {
        return None;
    }
    set_close_on_exec(number, true);
    // SAFETY: it is open, and by its flag nothing in this process owned it.
    Some(unsafe { OwnedFd::from_raw_fd(number) })
}

/// Whoever turns it off must `exec`, or turn it on again before any other code runs.
pub fn set_close_on_exec(number: RawFd, on: bool) {
    // SAFETY: the call takes no pointer. It fails only for a number that is not open.
    unsafe { libc::fcntl(number, libc::F_SETFD, if on { libc::FD_CLOEXEC } else { 0 }) };
}

/// A copy of a descriptor that is known by its number.
pub fn duplicate(number: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the call takes no pointer, and fails for a number that is not open.
    let copy = Errno::result(unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3) })?;
    // SAFETY: the copy is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(copy) })
}

/// Closes whatever the previous program left open, and nothing here has taken.
pub fn close_inherited() {
    for number in open_numbers() {
        drop(inherited(number));
    }
}

pub fn read(fd: impl AsFd, buffer: &mut [u8]) -> io::Result<usize> {
    retry(|| nix::unistd::read(&fd, buffer))
}

pub fn write(fd: impl AsFd, bytes: &[u8]) -> io::Result<usize> {
    retry(|| nix::unistd::write(&fd, bytes))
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

fn access(fd: impl AsFd) -> io::Result<OFlag> {
    Ok(OFlag::from_bits_retain(fcntl(&fd, FcntlArg::F_GETFL)?) & OFlag::O_ACCMODE)
}

pub fn can_read(fd: impl AsFd) -> bool {
    access(fd).is_ok_and(|access| access != OFlag::O_WRONLY)
}

/// A copy of a descriptor that this process was started with.
pub fn copy_for_writing(number: RawFd) -> io::Result<OwnedFd> {
    let copy = duplicate(number)?;
    if access(&copy)? == OFlag::O_RDONLY {
        return Err(io::Error::other("it is open for reading only"));
    }
    Ok(copy)
}

/// How much a pipe holds.
pub fn unread_bytes(pipe: &File) -> usize {
    let mut count: libc::c_int = 0;
    // SAFETY: the call writes one integer, which outlives it. After a failure that stays 0.
    unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD as _, &mut count) };
    count as usize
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

/// Sleeps until one of the first can be read, or the other written, or the time is up.
pub fn wait_for_either(
    readable: &[BorrowedFd],
    writable: Option<BorrowedFd>,
    timeout_ms: Option<u32>,
) {
    let readable = readable.iter().map(|&fd| PollFd::new(fd, PollFlags::POLLIN));
    poll_all(readable.chain(writable.map(|fd| PollFd::new(fd, PollFlags::POLLOUT))), timeout_ms);
}

pub fn has_hung_up(fd: BorrowedFd) -> bool {
    wait(&[fd], PollFlags::empty(), Some(0))[0]
}

/// Sleeps until the other end of a pipe or a socket has closed. Says whether it has.
pub fn wait_for_hang_up(fd: BorrowedFd) -> bool {
    wait(&[fd], PollFlags::empty(), None)[0]
}

fn wait(fds: &[BorrowedFd], wanted: PollFlags, timeout_ms: Option<u32>) -> Vec<bool> {
    poll_all(fds.iter().map(|&fd| PollFd::new(fd, wanted)), timeout_ms)
}

fn poll_all<'a>(fds: impl Iterator<Item = PollFd<'a>>, timeout_ms: Option<u32>) -> Vec<bool> {
    let mut polled: Vec<PollFd> = fds.collect();
    let timeout = timeout_ms.and_then(|ms| PollTimeout::try_from(ms).ok());
    _ = retry(|| poll(&mut polled, timeout));
    polled.iter().map(|fd| fd.any().unwrap_or(true)).collect()
}

/// Closes every descriptor above stderr but those kept. Only for a child that has just been forked
/// and will not return to the code that owns them.
pub(super) fn close_others(keep: &[RawFd]) {
    #[cfg(target_os = "linux")]
    {
        let close_range = |first: RawFd, last: RawFd| {
            // SAFETY: the call takes no pointer, and nothing in this process uses the numbers again.
            first > last || unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } == 0
        };
        let mut bounds = [keep, &[2, RawFd::MAX]].concat();
        bounds.sort_unstable();
        // With thousands open, this is much quicker than a listing. Old kernels lack it.
        if bounds.windows(2).all(|pair| close_range(pair[0].max(2) + 1, pair[1] - 1)) {
            return;
        }
    }
    for number in open_numbers().into_iter().filter(|number| *number > 2 && !keep.contains(number))
    {
        // SAFETY: nothing in this process uses the number again.
        unsafe { libc::close(number) };
    }
}

/// Some of them may not be open.
fn open_numbers() -> Vec<RawFd> {
    match ["/proc/self/fd", "/dev/fd"].iter().find_map(|path| std::fs::read_dir(path).ok()) {
        Some(entries) => {
            entries.filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok()).collect()
        }
        None => (3..4096).collect(),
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

/// Gives back the room of some bytes of a file that are not needed again, where the system can.
#[cfg(target_os = "linux")]
pub fn free_range(file: &File, at: u64, length: usize) {
    use nix::fcntl::{FallocateFlags, fallocate};
    let flags = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
    if let (Ok(at), Ok(length)) = (at.try_into(), length.try_into()) {
        // After a failure, the room comes back when the file is closed.
        _ = fallocate(file, flags, at, length);
    }
}

#[cfg(not(target_os = "linux"))]
pub fn free_range(_: &File, _at: u64, _length: usize) {}

/// Has the kernel make room for this many descriptors, if the limit allows. Once a process has
/// threads, each doubling of its table makes it wait for about 10 ms.
pub fn reserve(count: i32) {
    // SAFETY: the call takes no pointer, and makes a new descriptor that nothing else owns.
    unsafe {
        if let copy @ 0.. = libc::fcntl(0, libc::F_DUPFD_CLOEXEC, count - 1) {
            drop(OwnedFd::from_raw_fd(copy));
        }
    }
}

/// Gives back the room of a file's first bytes, while its writer goes on at the end. Where the system
/// cannot, the file just keeps its size.
pub fn free_start(path: &std::path::Path, bytes: u64) {
    let flags = OFlag::O_WRONLY | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    if let (Ok(file), Ok(length)) = (open(path, flags, Mode::empty()), bytes.try_into()) {
        free_range(&file.into(), 0, length);
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::IntoRawFd;

    use super::*;

    #[test]
    fn only_an_inherited_descriptor_can_be_taken_and_only_once() {
        let number = File::open("/dev/null").unwrap().into_raw_fd();
        assert!(inherited(number).is_none() && inherited(1).is_none() && inherited(-1).is_none());
        set_close_on_exec(number, false);
        let taken = inherited(number);
        assert!(taken.is_some() && inherited(number).is_none());
    }
}
