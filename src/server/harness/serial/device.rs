//! Opening and closing a serial line's device, and why it cannot be had. All of it is for a thread.

use std::fs::Metadata;
use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use nix::libc;

use crate::config::definition::Definition;
use crate::error::{Code, Error, Result, cause};
use crate::limits::STOP_PATIENCE_MS;
use crate::sys::{account, resources, serial, tty};
use crate::text;

/// Further off than this, the two ends cannot read each other.
const SPEED_ERROR_PERCENT: u64 = 5;
const LINKS_FOLLOWED: usize = 40;
const DRAIN_PAUSE: Duration = Duration::from_millis(10);
/// The last close is the one that can block, so the keeper is given time to close its copy first.
const KEEPER_HEAD_START: Duration = Duration::from_millis(30);

/// When a device that has gone may be opened again. A PTY's number goes to the next terminal that
/// anyone opens, whose keys must not be taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Comeback {
    Always,
    /// A link to a PTY, with the time at which it was made, in nanoseconds.
    OnceRelinked(i64),
    /// A PTY by its own name.
    Never,
}

pub struct Opened {
    pub port: OwnedFd,
    pub comeback: Comeback,
}

/// `last` is from the time before, if it has been open.
pub fn open(definition: &Definition, last: Option<Comeback>) -> Result<Opened> {
    let path = definition.serial.as_ref().map_or(Path::new(""), |device| device.path());
    let modes = definition.serial_modes()?;
    let found = path.metadata().map_err(|error| explain(path, None, &error))?;
    if !found.file_type().is_char_device() {
        return Err(no_line(path));
    }
    let comeback = comeback_of(path);
    if comeback != Comeback::Always && last == Some(comeback) {
        return Err(missing(path));
    }
    let failed = |error: io::Error| explain(path, Some(&found), &error);
    let port = serial::open(path).map_err(failed)?;
    if !port.is_terminal() {
        return Err(no_line(path));
    }
    if !serial::claim(&port).map_err(failed)? {
        return Err(busy(path));
    }
    let taken = serial::set_modes(&port, modes).map_err(failed);
    let checked = taken.and_then(|taken| check_speed(path, modes.baud, taken));
    checked.inspect_err(|_| serial::release(&port))?;
    serial::resume_output(&port);
    Ok(Opened { port, comeback })
}

/// With `drains`, what has been written gets some time to leave.
pub fn close(port: OwnedFd, drains: bool) {
    let deadline = Instant::now() + Duration::from_millis(STOP_PATIENCE_MS);
    while drains && serial::is_sending(&port) && Instant::now() < deadline {
        thread::sleep(DRAIN_PAUSE);
    }
    // Flow control could hold a close for half a minute. A flush would also cost a PTY's master
    // what it has yet to read, so there is none without need.
    if serial::is_sending(&port) {
        tty::discard_output(&port);
    }
    serial::release(&port);
    thread::sleep(KEEPER_HEAD_START);
}

fn comeback_of(path: &Path) -> Comeback {
    let real = path.canonicalize().unwrap_or_default();
    let real = real.to_string_lossy();
    if !real.starts_with("/dev/pts/") && !real.starts_with("/dev/ttys") {
        return Comeback::Always;
    }
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow).take(LINKS_FOLLOWED);
    let links = chain.filter_map(|it| it.symlink_metadata().ok()).filter(Metadata::is_symlink);
    let made_at = |link: Metadata| link.ctime().wrapping_mul(1_000_000_000) + link.ctime_nsec();
    links.last().map(made_at).map_or(Comeback::Never, Comeback::OnceRelinked)
}

/// A driver takes the nearest speed that it has, or keeps the old one, without a word.
fn check_speed(path: &Path, wanted: u32, taken: u32) -> Result<()> {
    if u64::from(wanted.abs_diff(taken)) * 100 <= u64::from(wanted) * SPEED_ERROR_PERCENT {
        return Ok(());
    }
    let message = format!("{} cannot run at {wanted} baud: it chose {taken}", path.display());
    Err(refusal(message, "give a speed that the adapter has"))
}

fn refusal(message: String, next: &str) -> Error {
    Error::new(Code::SpawnFailed, message).next(next)
}

fn explain(path: &Path, found: Option<&Metadata>, error: &io::Error) -> Error {
    let message = format!("cannot open {}: {}", path.display(), cause(error));
    match (error.raw_os_error(), found) {
        (Some(libc::ENOENT | libc::ENOTDIR | libc::ENODEV | libc::ENXIO), _) => missing(path),
        (Some(libc::EBUSY), _) => busy(path),
        (Some(libc::EACCES), Some(found)) if needs_group(found) => no_group(path, found.gid()),
        (Some(libc::EACCES | libc::EPERM), _) => {
            refusal(message, "have its owner, or a udev rule, let you read and write it")
        }
        _ => refusal(message, "check that there is a port behind it; `dmesg` may say more"),
    }
}

/// Whether joining the device's group would help, and is fit to advise.
fn needs_group(found: &Metadata) -> bool {
    found.mode() & 0o060 == 0o060 && found.gid() != 0 && !resources::groups().contains(&found.gid())
}

fn no_group(path: &Path, group: u32) -> Error {
    let group = account::group_name(group).unwrap_or_else(|| group.to_string());
    let message =
        format!("{} is for the group {group}, which the server is not in", path.display());
    let next = format!(
        "unless `id` shows it, run `sudo usermod -aG {group} $USER` and log in again; then \
         `harness daemon stop`, since a server keeps the groups that it started with"
    );
    refusal(message, &next)
}

fn missing(path: &Path) -> Error {
    let next = "plug it in, or find its name with `ls /dev/serial/by-id /dev/tty*`";
    refusal(format!("there is no device {}", path.display()), next)
}

fn no_line(path: &Path) -> Error {
    let next = "give a terminal device, such as /dev/ttyUSB0";
    refusal(format!("{} is not a serial line", path.display()), next)
}

fn busy(path: &Path) -> Error {
    let quoted = text::shell_quote(&path.to_string_lossy());
    let next =
        format!("look for it in `harness list`, or find who has it with `fuser -v {quoted}`");
    refusal(format!("{} is in use", path.display()), &next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_speed_that_the_driver_only_rounds_will_do() {
        let check = |wanted, taken| check_speed("/dev/x".as_ref(), wanted, taken);
        assert!(check(115_200, 115_384).is_ok() && check(u32::MAX, u32::MAX).is_ok());
        let refusal = check(250_000, 9600).unwrap_err();
        assert_eq!(refusal.message, "/dev/x cannot run at 250000 baud: it chose 9600");
    }
}
