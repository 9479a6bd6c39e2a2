//! Pseudo-terminals. The tests include this file, so it names no other module.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use nix::pty::{PtyMaster, grantpt, posix_openpt, unlockpt};
use nix::sys::termios::{InputFlags, SetArg, tcgetattr, tcsetattr};

/// Returns a master that never blocks, and its slave. Both close on `exec`.
pub fn open(cols: u16, rows: u16) -> io::Result<(OwnedFd, File)> {
    let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC)?;
    grantpt(&master)?;
    unlockpt(&master)?;
    let mut options = OpenOptions::new();
    let slave =
        options.read(true).write(true).custom_flags(libc::O_NOCTTY).open(slave_name(&master)?)?;
    fcntl(&master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    let mut modes = tcgetattr(&slave)?;
    modes.input_flags |= InputFlags::IUTF8;
    tcsetattr(&slave, SetArg::TCSANOW, &modes)?;
    set_size(&slave, [cols, rows, 0, 0])?;
    Ok((master.into(), slave))
}

#[cfg(target_os = "linux")]
fn slave_name(master: &PtyMaster) -> nix::Result<String> {
    nix::pty::ptsname_r(master)
}

#[cfg(not(target_os = "linux"))]
fn slave_name(master: &PtyMaster) -> nix::Result<String> {
    // SAFETY: the static buffer is copied at once, and the server has one thread.
    unsafe { nix::pty::ptsname(master) }
}

/// Starts a session, with stdin as its controlling terminal. It makes only system calls.
pub fn take_terminal() -> io::Result<()> {
    nix::unistd::setsid()?;
    // SAFETY: this request takes an integer, not a pointer.
    check(unsafe { libc::ioctl(0, libc::TIOCSCTTY as _, 0) })
}

/// Makes a command do that, which is how the tests stand in for a terminal.
#[cfg(test)]
#[allow(dead_code)]
pub fn start_session(command: &mut std::process::Command) {
    // SAFETY: `take_terminal` allocates nothing and takes no lock.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, take_terminal) };
}

/// Sets columns, rows, and the width and height in pixels.
pub fn set_size(tty: impl AsFd, size: [u16; 4]) -> io::Result<()> {
    let [ws_col, ws_row, ws_xpixel, ws_ypixel] = size;
    let window = libc::winsize { ws_col, ws_row, ws_xpixel, ws_ypixel };
    // SAFETY: the request reads one `winsize`, which outlives the call.
    check(unsafe { libc::ioctl(tty.as_fd().as_raw_fd(), libc::TIOCSWINSZ, &window) })
}

/// Columns, rows, and the width and height in pixels; zero where the terminal does not say.
pub fn size(tty: impl AsFd) -> io::Result<[u16; 4]> {
    let mut window = libc::winsize { ws_col: 0, ws_row: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the request writes one `winsize`, which outlives the call.
    check(unsafe { libc::ioctl(tty.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &mut window) })?;
    Ok([window.ws_col, window.ws_row, window.ws_xpixel, window.ws_ypixel])
}

fn check(status: libc::c_int) -> io::Result<()> {
    if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
