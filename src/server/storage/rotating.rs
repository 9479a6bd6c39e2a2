//! A private log of bounded size: a file, and the one before it with `.1` after its name.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::config::paths;

pub struct RotatingFile {
    path: PathBuf,
    limit: usize,
    /// With its length.
    open: Option<(File, usize)>,
}

impl RotatingFile {
    pub fn new(path: PathBuf, limit: usize) -> Self {
        Self { path, limit, open: None }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn older(&self) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        path.push(".1");
        path.into()
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (mut file, mut length) = match self.open.take() {
            Some(open) => open,
            None => self.reopen()?,
        };
        if length + bytes.len() > self.limit {
            // If this fails, the file is still too long below.
            _ = fs::rename(&self.path, self.older());
            (file, length) = self.reopen()?;
        }
        if length + bytes.len() > self.limit {
            return Err(io::Error::other("it cannot be rotated"));
        }
        file.write_all(bytes)?;
        self.open = Some((file, length + bytes.len()));
        Ok(())
    }

    fn reopen(&self) -> io::Result<(File, usize)> {
        if let Some(folder) = self.path.parent() {
            paths::make_folders(folder)?;
        }
        let file = paths::open_private(&self.path)?;
        let length = file.metadata()?.len() as usize;
        Ok((file, length))
    }

    /// All that is kept, oldest first, from the start of a line.
    pub fn read(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (path, is_older) in [(self.older(), true), (self.path.clone(), false)] {
            _ = File::open(path)
                .and_then(|file| file.take(self.limit as u64).read_to_end(&mut bytes));
            if is_older {
                bytes.drain(..bytes.iter().position(|&byte| byte == b'\n').map_or(0, |at| at + 1));
            }
        }
        bytes
    }

    pub fn close(&mut self) {
        self.open = None;
    }

    pub fn delete(self) {
        // Either may never have been made.
        _ = fs::remove_file(self.older());
        _ = fs::remove_file(&self.path);
    }
}
