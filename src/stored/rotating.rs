//! A private log of bounded size: a file, and the one before it with `.1` after its name.
//!
//! Every call here can block. No descriptor is kept between them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::config::paths;

const PIECE_BYTES: u64 = 32 * 1024;

#[derive(Clone)]
pub struct RotatingFile {
    path: PathBuf,
    limit: u64,
}

/// How far it has been read.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// The older file is behind.
    pub in_newer: bool,
    pub offset: u64,
}

impl RotatingFile {
    pub fn new(path: PathBuf, limit: usize) -> Self {
        Self { path, limit: limit as u64 }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn older(&self) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        path.push(".1");
        path.into()
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.make_room(bytes.len())?.0.write_all(bytes)
    }

    /// Opens it with room for so many bytes. Returns its length too.
    pub fn make_room(&self, bytes: usize) -> io::Result<(File, u64)> {
        let fits = |length| length + bytes as u64 <= self.limit;
        let (mut file, mut length) = self.open()?;
        if !fits(length) {
            // If this fails, the file is still too long below.
            _ = fs::rename(&self.path, self.older());
            (file, length) = self.open()?;
        }
        if fits(length) {
            Ok((file, length))
        } else {
            Err(io::Error::other("it cannot be rotated"))
        }
    }

    fn open(&self) -> io::Result<(File, u64)> {
        let file = match (paths::open_private(&self.path), self.path.parent()) {
            (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
                paths::make_folders(folder)?;
                paths::open_private(&self.path)?
            }
            (opened, _) => opened?,
        };
        let length = file.metadata()?.len();
        Ok((file, length))
    }

    /// The next piece of what is kept, and the place after it if there is more. The first piece
    /// starts at the start of a line. A file that cannot be read counts as empty.
    pub fn read(&self, place: Place) -> (Vec<u8>, Option<Place>) {
        let path = if place.in_newer { self.path.clone() } else { self.older() };
        let mut piece = Vec::new();
        let opened = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path);
        _ = opened.and_then(|mut file| {
            file.seek(SeekFrom::Start(place.offset))?;
            file.take(PIECE_BYTES).read_to_end(&mut piece)
        });
        let offset = place.offset + piece.len() as u64;
        let has_more = piece.len() as u64 == PIECE_BYTES && offset < self.limit;
        if !place.in_newer && place.offset == 0 {
            piece.drain(..piece.iter().position(|&byte| byte == b'\n').map_or(0, |at| at + 1));
        }
        let newer = Place { in_newer: true, offset: 0 };
        match (has_more, place.in_newer) {
            (true, _) => (piece, Some(Place { offset, ..place })),
            (false, true) => (piece, None),
            (false, false) if piece.is_empty() => self.read(newer),
            (false, false) => (piece, Some(newer)),
        }
    }

    pub fn delete(&self) {
        // Either may never have been made.
        _ = fs::remove_file(self.older());
        _ = fs::remove_file(&self.path);
    }
}
