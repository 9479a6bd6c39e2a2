//! The raw bytes of a handover's file, which are added one piece at a time and taken one at a time.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use crate::sys::fd;
use crate::terminal::{Extent, Stash};

pub struct FileStash {
    pub(super) file: File,
    /// Where the raw bytes end.
    pub(super) end: Cell<u64>,
}

impl FileStash {
    pub(super) fn check(&self, Extent { at, length }: Extent) -> io::Result<()> {
        let is_inside = at.checked_add(length as u64).is_some_and(|end| end <= self.end.get());
        if is_inside { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
    }
}

impl Stash for FileStash {
    fn put(&self, bytes: &[u8]) -> io::Result<Extent> {
        let at = self.end.get();
        self.file.write_all_at(bytes, at)?;
        self.end.set(at + bytes.len() as u64);
        Ok(Extent { at, length: bytes.len() })
    }

    fn take(&self, extent: Extent) -> io::Result<Vec<u8>> {
        self.check(extent)?;
        let mut bytes = vec![0; extent.length];
        self.file.read_exact_at(&mut bytes, extent.at)?;
        // The file is in memory too, so without this all would be there twice.
        fd::free_range(&self.file, extent.at, extent.length);
        Ok(bytes)
    }
}
