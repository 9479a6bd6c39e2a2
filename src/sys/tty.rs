//! The user's terminal: raw mode, and what is needed to lend it to the server.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use termios::{ICANON, TCIFLUSH, TCOFLUSH, TCSANOW, Termios};

use super::fd;

/// Stands for the controlling terminal of whichever process opens it.
const CONTROLLING: &str = "/dev/tty";
/// On macOS, kqueue and poll refuse it, though they take the device that it stands for.
const CAN_WATCH_CONTROLLING: bool = cfg!(target_os = "linux");

/// The terminal on stdin, in raw mode and never blocking, until this is dropped.
pub struct RawTty {
    pub fd: OwnedFd,
    /// The shell has the same description, and may make it block again.
    pub shared: bool,
    pub cooked: Termios,
    was_nonblocking: bool,
}

impl RawTty {
    pub fn open() -> io::Result<Self> {
        let (fd, shared) = open_stdin()?;
        let cooked = modes(&fd)?;
        set_modes(&fd, &raw(cooked))?;
        let was_nonblocking = fd::set_nonblocking(&fd, true)?;
        Ok(Self { fd, shared, cooked, was_nonblocking })
    }

    /// Writes all the bytes, unless the terminal takes none for `patience_ms`.
    pub fn write_all(&self, mut bytes: &[u8], patience_ms: u32) -> io::Result<()> {
        while !bytes.is_empty() {
            match fd::write(&self.fd, bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if fd::wait_writable(self.fd.as_fd(), patience_ms) => {}
                Err(_) => return Err(ErrorKind::TimedOut.into()),
            }
        }
        Ok(())
    }
}

impl Drop for RawTty {
    fn drop(&mut self) {
        // It fails only for a terminal that has gone.
        _ = set_modes(&self.fd, &self.cooked);
        _ = fd::set_nonblocking(&self.fd, self.was_nonblocking);
    }
}

/// The terminal on stdin, open for reading and writing, and whether the shell has that description.
fn open_stdin() -> io::Result<(OwnedFd, bool)> {
    let reopen = |path: &Path| {
        let flags = libc::O_NOCTTY | libc::O_NONBLOCK;
        OpenOptions::new().read(true).write(true).custom_flags(flags).open(path)
    };
    // A description of our own keeps O_NONBLOCK away from the shell.
    let stdin = io::stdin();
    if let Some(file) = name(&stdin).and_then(|path| reopen(&path).ok()) {
        return Ok((file.into(), false));
    }
    // After `su` the device belongs to someone else, so a descriptor that we were given has to do.
    let (stdout, stderr, wanted) = (io::stdout(), io::stderr(), device(&stdin));
    for given in [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()] {
        let flags = fcntl(given, FcntlArg::F_GETFL).map(OFlag::from_bits_retain);
        let is_usable = flags.is_ok_and(|flags| flags & OFlag::O_ACCMODE == OFlag::O_RDWR)
            && device(given) == wanted
            && (CAN_WATCH_CONTROLLING || !is_controlling(given));
        if is_usable {
            return Ok((given.try_clone_to_owned()?, true));
        }
    }
    // This fails unless stdin is the controlling terminal.
    nix::unistd::tcgetpgrp(&stdin)?;
    if !CAN_WATCH_CONTROLLING {
        return Err(io::Error::other("it is open only as /dev/tty, which this system cannot poll"));
    }
    Ok((reopen(CONTROLLING.as_ref())?.into(), false))
}

/// Whether it was opened by that name.
fn is_controlling(tty: impl AsFd) -> bool {
    fs::metadata(CONTROLLING).is_ok_and(|found| found.rdev() == node(tty))
}

pub fn modes(tty: impl AsFd) -> io::Result<Termios> {
    Termios::from_fd(tty.as_fd().as_raw_fd())
}

pub fn set_modes(tty: impl AsFd, modes: &Termios) -> io::Result<()> {
    // Not TCSADRAIN, which a dead link would never let return.
    termios::tcsetattr(tty.as_fd().as_raw_fd(), TCSANOW, modes)
}

pub fn raw(mut modes: Termios) -> Termios {
    termios::cfmakeraw(&mut modes);
    modes
}

/// The modes for a new PTY, given those that it came with and those of the caller's terminal.
pub fn inherit(mut fresh: Termios, caller: &Termios) -> Termios {
    if caller.c_lflag & ICANON != 0 {
        let mut modes = *caller;
        // The emulator speaks UTF-8, whatever the caller's does.
        modes.c_iflag |= libc::IUTF8;
        // These say what is going on at the caller's terminal, and are no settings.
        modes.c_lflag &= !(libc::FLUSHO | libc::PENDIN | libc::EXTPROC);
        return modes;
    }
    // A line editor or a full-screen program has the terminal, as when the caller is a background
    // job. The flags are that program's, and so is the choice to turn a key off.
    for (index, &key) in caller.c_cc.iter().enumerate() {
        if key != libc::_POSIX_VDISABLE && ![libc::VMIN, libc::VTIME].contains(&index) {
            fresh.c_cc[index] = key;
        }
    }
    fresh
}

/// The modes of the terminal on stdin, which it gets back when this is dropped.
pub struct SavedModes(Option<Termios>);

impl SavedModes {
    pub fn of_stdin() -> Self {
        Self(Termios::from_fd(libc::STDIN_FILENO).ok())
    }
}

impl Drop for SavedModes {
    fn drop(&mut self) {
        if let Some(modes) = &self.0 {
            // It fails only for a terminal that has gone.
            _ = termios::tcsetattr(libc::STDIN_FILENO, TCSANOW, modes);
        }
    }
}

/// Whether job control lets this process read the terminal and set its modes.
pub fn is_foreground(tty: impl AsFd) -> bool {
    nix::unistd::tcgetpgrp(tty) == Ok(nix::unistd::getpgrp())
}

/// Throws away what was typed at the terminal on stdin and has not been read yet.
pub fn discard_input() {
    _ = termios::tcflush(libc::STDIN_FILENO, TCIFLUSH);
}

/// The path of the device itself, which means the same to every process.
pub fn name(tty: impl AsFd) -> Option<PathBuf> {
    let path = nix::unistd::ttyname(&tty).ok()?;
    if path != Path::new(CONTROLLING) {
        return Some(path);
    }
    let wanted = device(&tty);
    let is_it = |entry: &fs::DirEntry| {
        let found = entry.metadata();
        found.is_ok_and(|found| found.file_type().is_char_device() && found.rdev() == wanted)
    };
    let entries = ["/dev/pts", "/dev"].into_iter().flat_map(fs::read_dir).flatten().flatten();
    entries.filter(is_it).map(|entry| entry.path()).find(|found| *found != path)
}

/// Tells terminals apart, however they were opened.
#[cfg(target_os = "linux")]
pub fn device(tty: impl AsFd) -> u64 {
    let mut number: libc::c_uint = 0;
    // SAFETY: the request writes one integer, which outlives the call.
    let status = unsafe { libc::ioctl(tty.as_fd().as_raw_fd(), libc::TIOCGDEV as _, &mut number) };
    if status == 0 { number.into() } else { node(tty) }
}

#[cfg(not(target_os = "linux"))]
pub fn device(tty: impl AsFd) -> u64 {
    let real = is_controlling(&tty).then(super::inspect::controlling_device).flatten();
    real.unwrap_or_else(|| node(tty))
}

/// The number of the device file that was opened.
fn node(tty: impl AsFd) -> u64 {
    #[allow(clippy::unnecessary_cast)] // Its type differs between systems.
    nix::sys::stat::fstat(tty).map_or(0, |status| status.st_rdev as u64)
}

/// Throws away what was written to the terminal and has not been sent yet.
pub fn discard_output(tty: impl AsFd) {
    _ = termios::tcflush(tty.as_fd().as_raw_fd(), TCOFLUSH);
}

/// Whether the kernel gathers this terminal's input into lines.
pub fn is_cooked(tty: impl AsFd) -> bool {
    modes(tty).is_ok_and(|modes| modes.c_lflag & ICANON != 0)
}

/// The longest line that a cooked terminal passes on whole.
pub const COOKED_LINE_BYTES: usize = if cfg!(target_os = "linux") { 4095 } else { 1023 };

/// Gives up the controlling terminal, so that job control cannot stop a server that is lent it.
pub fn leave_controlling() {
    let leads_session = nix::unistd::getsid(None) == Ok(nix::unistd::getpid());
    if !leads_session && let Ok(tty) = OpenOptions::new().read(true).open(CONTROLLING) {
        // SAFETY: this request takes no argument.
        unsafe { libc::ioctl(tty.as_raw_fd(), libc::TIOCNOTTY as _) };
    }
}
