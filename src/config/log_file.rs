//! Opening the file that `--log` names.
//!
//! A path such as `/dev/stderr` means something else in each process. So the client opens the
//! file, and the server refuses such a path from a script.

use std::fs::{self, File};
use std::io;
use std::os::fd::RawFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::error::{Code, Context, Error, Result};
use crate::sys::{fd, inspect};

/// More than the system follows.
const LINKS: usize = 64;

/// For the client. Returns a path too, by which another process can find the same file.
pub fn open_as_caller(path: &Path) -> Result<(File, PathBuf)> {
    match own_descriptor(path) {
        // A copy shares its offset, so the caller's own writes and the log's do not overlap.
        Some(number) => {
            let file = explain(fd::copy_for_writing(number), path)?;
            Ok((file.into(), inspect::path_of_descriptor(number).unwrap_or_else(|| path.into())))
        }
        None => Ok((open(path)?, path.into())),
    }
}

/// For the server, which has the path from another process.
pub fn open_for_caller(path: &Path) -> Result<File> {
    if stops_on_the_way(path).iter().any(|stop| is_own(stop)) {
        let message = format!("the log {} is a file of the server's own process", path.display());
        return Err(Error::new(Code::SpawnFailed, message)
            .next("give the path of a file or a FIFO, or use a newer client, which passes it"));
    }
    open(path)
}

fn open(path: &Path) -> Result<File> {
    // Holding a FIFO's other end too lets its reader come late, or go and come back.
    let is_fifo = path.metadata().is_ok_and(|found| found.file_type().is_fifo());
    let flags = nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY;
    let mut options = File::options();
    options.read(is_fifo).append(true).create(true).mode(0o600).custom_flags(flags);
    explain(options.open(path), path)
}

fn explain<T>(opened: io::Result<T>, path: &Path) -> Result<T> {
    let failed = || format!("cannot open the log {}", path.display());
    opened.or_next(Code::SpawnFailed, failed, "give --log a file in a folder that you can write to")
}

/// The path with its folder resolved, and its last part as it is.
fn locate(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

fn follow(link: &Path) -> Option<PathBuf> {
    Some(link.parent()?.join(fs::read_link(link).ok()?))
}

/// Every file, folder and link that opening the path goes through.
fn stops_on_the_way(path: &Path) -> Vec<PathBuf> {
    let mut stops = Vec::new();
    let mut paths = vec![Path::new("/").join(path)];
    for _ in 0..LINKS {
        let Some(path) = paths.pop() else { break };
        for stop in path.ancestors().filter_map(locate) {
            if !stops.contains(&stop) {
                paths.extend(follow(&stop));
                stops.push(stop);
            }
        }
    }
    stops
}

/// Whether a located path speaks of this process, or of one of its threads.
fn is_own(located: &Path) -> bool {
    located.starts_with("/dev/fd") || inspect::is_own_folder(located)
}

/// The descriptor of this process that the path leads to.
fn own_descriptor(path: &Path) -> Option<RawFd> {
    let stops = std::iter::successors(locate(path), |stop| locate(&follow(stop)?));
    let is_descriptor =
        |stop: &PathBuf| is_own(stop) && stop.parent().is_some_and(|folder| folder.ends_with("fd"));
    stops.take(LINKS).find(is_descriptor)?.file_name()?.to_str()?.parse().ok()
}
