//! The thread's side of a log: writing one batch, in a way that an upgrade can cut short.
//!
//! A descriptor may be shared with whoever passed it, so its flags are never changed. A pipe or a
//! terminal is asked first whether it has room, and is then given no more than it must take.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::{Arc, Mutex};

use crate::server::reactor::{Workers, lock};
use crate::stored::RotatingFile;
use crate::sys::fd;

#[derive(Clone)]
pub enum Sink {
    Rotating(RotatingFile),
    Open(Arc<File>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    /// We hold its other end too, so that its reader may come late, or never.
    Fifo,
    /// Or a socket. Somebody is at the other end, and waits for us to close it.
    Pipe,
    Device,
}

#[derive(Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    pub progress: Mutex<Progress>,
}

#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub written: usize,
    /// The file's length before a write of the whole batch that has not returned. If an upgrade
    /// ends the thread there, the new binary can tell from this how much of it happened.
    pub began_at: Option<u64>,
}

impl Sink {
    /// Writes what it will take. Only a file is waited for.
    pub fn write(&self, batch: &Batch, workers: &Workers) -> io::Result<Kind> {
        let began_at = lock(&batch.progress).began_at;
        let rest_at = |length: u64| {
            let done = began_at.map_or(0, |before| length.saturating_sub(before));
            batch.bytes.get(done as usize..).unwrap_or_default()
        };
        match self {
            Self::Rotating(log) => {
                let rest = match began_at {
                    Some(_) => rest_at(log.make_room(0)?.1),
                    None => &batch.bytes,
                };
                let (file, length) = log.make_room(rest.len())?;
                write_file(&file, length, rest, batch, workers)?;
                Ok(Kind::File)
            }
            Self::Open(file) => {
                let found = file.metadata()?;
                let kind = match found.file_type() {
                    it if it.is_file() => Kind::File,
                    it if it.is_fifo() && fd::can_read(file) => Kind::Fifo,
                    it if it.is_fifo() || it.is_socket() => Kind::Pipe,
                    _ => Kind::Device,
                };
                match kind {
                    Kind::File => {
                        write_file(file, found.len(), rest_at(found.len()), batch, workers)?;
                    }
                    _ => write_stream(file, batch, workers)?,
                }
                Ok(kind)
            }
        }
    }
}

/// `rest` is the end of the batch, and the file has this length.
fn write_file(
    mut file: &File,
    length: u64,
    rest: &[u8],
    batch: &Batch,
    workers: &Workers,
) -> io::Result<()> {
    let began_at = length.saturating_sub((batch.bytes.len() - rest.len()) as u64);
    if workers.unless_paused(|| lock(&batch.progress).began_at = Some(began_at)).is_some() {
        file.write_all(rest)?;
        *lock(&batch.progress) = Progress { written: batch.bytes.len(), began_at: None };
    }
    Ok(())
}

fn write_stream(file: &File, batch: &Batch, workers: &Workers) -> io::Result<()> {
    let mut rest = &batch.bytes[..];
    while !rest.is_empty() && fd::wait_writable(file.as_fd(), 0) {
        let piece = &rest[..rest.len().min(nix::libc::PIPE_BUF)];
        let write =
            || fd::write(file, piece).inspect(|count| lock(&batch.progress).written += count);
        match workers.unless_paused(write) {
            Some(Ok(0)) => return Err(io::ErrorKind::WriteZero.into()),
            Some(Ok(count)) => rest = &rest[count..],
            Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ => break,
        }
    }
    Ok(())
}
