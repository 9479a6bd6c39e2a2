//! Serial ports. Any call here can block, for as long as a driver or the far end likes.

use std::fs::OpenOptions;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::errno::Errno;
use nix::libc::{self, tcflag_t};
use nix::sys::termios::{FlowArg, tcflow, tcsendbreak};

use super::fd;

const XON: u8 = 0x11;
const XOFF: u8 = 0x13;

/// Besides these, a port is raw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Modes {
    pub baud: u32,
    /// termios's `c_iflag`.
    pub input: tcflag_t,
    /// termios's `c_cflag`, without the speed.
    pub control: tcflag_t,
}

/// It never becomes the controlling terminal, and no carrier is waited for.
pub fn open(device: &Path) -> io::Result<OwnedFd> {
    let flags = libc::O_NOCTTY | libc::O_NONBLOCK;
    Ok(OpenOptions::new().read(true).write(true).custom_flags(flags).open(device)?.into())
}

/// Keeps others out in both ways that are in use: tio and picocom take a lock, and screen sets the
/// exclusive mode. False if someone else has done either.
pub fn claim(port: impl AsFd) -> io::Result<bool> {
    if is_exclusive(&port) || !fd::try_lock(&port)? {
        return Ok(false);
    }
    // SAFETY: this request takes no argument.
    Errno::result(unsafe { libc::ioctl(port.as_fd().as_raw_fd(), libc::TIOCEXCL as _) })?;
    Ok(true)
}

/// Closing would not do, while the keeper has a copy or a PTY has its master.
pub fn release(port: impl AsFd) {
    let port = port.as_fd().as_raw_fd();
    // SAFETY: neither call takes a pointer. They fail only for a device that has gone.
    unsafe {
        libc::ioctl(port, libc::TIOCNXCL as _);
        libc::flock(port, libc::LOCK_UN);
    }
}

/// The exclusive mode does not stop root's `open`, so root has to ask.
#[cfg(target_os = "linux")]
fn is_exclusive(port: impl AsFd) -> bool {
    let mut is_on: libc::c_int = 0;
    // SAFETY: the request writes one integer, which outlives the call.
    unsafe { libc::ioctl(port.as_fd().as_raw_fd(), libc::TIOCGEXCL as _, &mut is_on) };
    is_on != 0
}

#[cfg(not(target_os = "linux"))]
fn is_exclusive(_: impl AsFd) -> bool {
    false
}

/// Whether the driver has output that it has yet to send.
pub fn is_sending(port: impl AsFd) -> bool {
    let mut count: libc::c_int = 0;
    // SAFETY: the request writes one integer, which outlives the call.
    unsafe { libc::ioctl(port.as_fd().as_raw_fd(), libc::TIOCOUTQ as _, &mut count) };
    count > 0
}

/// Forgets a Ctrl-s that the far end sent to an earlier user. Linux resumes only output that this
/// end has suspended, so that comes first.
pub fn resume_output(port: impl AsFd) {
    // They fail only for a device that has gone, which the first read finds out.
    _ = tcflow(&port, FlowArg::TCOOFF);
    _ = tcflow(&port, FlowArg::TCOON);
}

/// Waits for the output to go, and then holds the line low for a quarter of a second or more.
pub fn send_break(port: impl AsFd) -> io::Result<()> {
    Ok(tcsendbreak(port, 0)?)
}

/// Returns the speed that the driver has taken, which may be another.
#[cfg(target_os = "linux")]
pub fn set_modes(port: impl AsFd, modes: Modes) -> io::Result<u32> {
    let port = port.as_fd().as_raw_fd();
    // SAFETY: the structure is integers only.
    let mut raw: libc::termios2 = unsafe { std::mem::zeroed() };
    raw.c_iflag = modes.input;
    raw.c_cflag = modes.control | speed_code(modes.baud);
    raw.c_ispeed = modes.baud;
    raw.c_ospeed = modes.baud;
    set_characters(&mut raw.c_cc);
    // SAFETY: the request reads one `termios2`, which outlives the call.
    Errno::result(unsafe { libc::ioctl(port, libc::TCSETS2 as _, &raw) })?;
    // SAFETY: the request writes one `termios2`, which outlives the call.
    Errno::result(unsafe { libc::ioctl(port, libc::TCGETS2 as _, &mut raw) })?;
    Ok(raw.c_ospeed)
}

/// `BOTHER` would do for all, but `stty` and some drivers know only the old codes.
#[cfg(target_os = "linux")]
fn speed_code(baud: u32) -> tcflag_t {
    const SLOW: [u32; 15] =
        [50, 75, 110, 134, 150, 200, 300, 600, 1200, 1800, 2400, 4800, 9600, 19_200, 38_400];
    const FAST: [u32; 7] = [57_600, 115_200, 230_400, 460_800, 500_000, 576_000, 921_600];
    let mut codes = SLOW.into_iter().zip(libc::B50..).chain(FAST.into_iter().zip(libc::B57600..));
    codes.find(|&(speed, _)| speed == baud).map_or(libc::BOTHER, |(_, code)| code)
}

/// Returns the speed that the driver has taken, which may be another.
#[cfg(not(target_os = "linux"))]
pub fn set_modes(port: impl AsFd, modes: Modes) -> io::Result<u32> {
    let mut raw = super::tty::modes(&port)?;
    raw.c_iflag = modes.input as _;
    raw.c_oflag = 0;
    raw.c_cflag = modes.control as _;
    raw.c_lflag = 0;
    set_characters(&mut raw.c_cc);
    termios::cfsetspeed(&mut raw, modes.baud as _)?;
    super::tty::set_modes(&port, &raw)?;
    Ok(termios::cfgetospeed(&super::tty::modes(&port)?) as u32)
}

fn set_characters(characters: &mut [libc::cc_t]) {
    // With 0, a read of nothing would look like a hang-up.
    characters[libc::VMIN] = 1;
    characters[libc::VTIME] = 0;
    characters[libc::VSTART] = XON;
    characters[libc::VSTOP] = XOFF;
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::super::pty;
    use super::*;

    #[test]
    fn a_port_that_is_only_in_exclusive_mode_is_busy() {
        let (_master, port) = pty::open(80, 24).unwrap();
        // SAFETY: this request takes no argument.
        unsafe { libc::ioctl(port.as_raw_fd(), libc::TIOCEXCL as _) };
        assert!(!claim(&port).unwrap());
        release(&port);
        assert!(claim(&port).unwrap() && is_exclusive(&port));
    }

    /// The kernel works the speed out from the code, so a wrong code shows.
    #[test]
    fn every_speed_reaches_the_driver() {
        let (_master, port) = pty::open(80, 24).unwrap();
        for baud in [50, 9600, 31_250, 38_400, 57_600, 74_880, 250_000, 921_600, 12_000_000] {
            let modes = Modes { baud, input: 0, control: libc::CS8 };
            assert_eq!(set_modes(&port, modes).unwrap(), baud);
        }
    }
}
