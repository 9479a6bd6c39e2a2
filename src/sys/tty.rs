//! The user's terminal: raw mode, and what is needed to lend it to the server.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use nix::libc;
use termios::{ICANON, TCIFLUSH, TCOFLUSH, TCSANOW, Termios};

use super::fd;

/// The terminal on stdin, in raw mode and never blocking, until this is dropped.
pub struct RawTty {
    pub fd: OwnedFd,
    /// The shell has the same description, and may make it block again.
    pub shared: bool,
    cooked: Termios,
    was_nonblocking: bool,
}

impl RawTty {
    pub fn open() -> io::Result<Self> {
        // A description of our own keeps O_NONBLOCK away from the shell. After `su` the device
        // belongs to someone else, so stdin has to do.
        let reopened = name(io::stdin()).filter(|path| path != "/dev/tty").and_then(|path| {
            let flags = libc::O_NOCTTY | libc::O_NONBLOCK;
            OpenOptions::new().read(true).write(true).custom_flags(flags).open(path).ok()
        });
        let shared = reopened.is_none();
        let fd = match reopened {
            Some(file) => file.into(),
            None => io::stdin().as_fd().try_clone_to_owned()?,
        };
        let cooked = Termios::from_fd(fd.as_raw_fd())?;
        let mut raw = cooked;
        termios::cfmakeraw(&mut raw);
        termios::tcsetattr(fd.as_raw_fd(), TCSANOW, &raw)?;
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
        // Not TCSADRAIN, which a dead link would never let return.
        _ = termios::tcsetattr(self.fd.as_raw_fd(), TCSANOW, &self.cooked);
        _ = fd::set_nonblocking(&self.fd, self.was_nonblocking);
    }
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

pub fn name(tty: impl AsFd) -> Option<PathBuf> {
    nix::unistd::ttyname(tty).ok()
}

/// Tells terminals apart, however they were opened.
pub fn device(tty: impl AsFd) -> u64 {
    #[allow(clippy::unnecessary_cast)] // Its type differs between systems.
    nix::sys::stat::fstat(tty).map_or(0, |status| status.st_rdev as u64)
}

/// Throws away what was written to the terminal and has not been sent yet.
pub fn discard_output(tty: impl AsFd) {
    _ = termios::tcflush(tty.as_fd().as_raw_fd(), TCOFLUSH);
}

/// Whether the kernel gathers this terminal's input into lines.
pub fn is_cooked(tty: impl AsFd) -> bool {
    Termios::from_fd(tty.as_fd().as_raw_fd()).is_ok_and(|modes| modes.c_lflag & ICANON != 0)
}

/// The longest line that a cooked terminal passes on whole.
pub const COOKED_LINE_BYTES: usize = if cfg!(target_os = "linux") { 4095 } else { 1023 };

/// Gives up the controlling terminal, so that job control cannot stop a server that is lent it.
pub fn leave_controlling() {
    let leads_session = nix::unistd::getsid(None) == Ok(nix::unistd::getpid());
    if !leads_session && let Ok(tty) = OpenOptions::new().read(true).open("/dev/tty") {
        // SAFETY: this request takes no argument.
        unsafe { libc::ioctl(tty.as_raw_fd(), libc::TIOCNOTTY as _) };
    }
}
