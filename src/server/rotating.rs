//! A private log of bounded size: a file, and the one before it with `.1` after its name.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::bytes::Bytes;
use crate::config::paths;

#[derive(Serialize, Deserialize)]
pub struct RotatingFile {
    path: Bytes,
    limit: usize,
    /// With its length.
    #[serde(skip)]
    open: Option<(File, usize)>,
}

impl RotatingFile {
    pub fn new(path: PathBuf, limit: usize) -> Self {
        Self { path: Bytes::of(path), limit, open: None }
    }

    fn older(&self) -> PathBuf {
        Bytes([&self.path.0, b".1".as_slice()].concat()).path().into()
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (mut file, mut length) = match self.open.take() {
            Some(open) => open,
            None => self.reopen()?,
        };
        if length + bytes.len() > self.limit {
            _ = fs::rename(self.path.path(), self.older());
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
        self.path.path().parent().map(paths::make_folders).transpose()?;
        let file = paths::open_private(self.path.path())?;
        let length = file.metadata()?.len() as usize;
        Ok((file, length))
    }

    /// All that is kept, oldest first, from the start of a line.
    pub fn read(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (path, is_older) in [(self.older(), true), (self.path.path().into(), false)] {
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
        _ = (fs::remove_file(self.older()), fs::remove_file(self.path.path()));
    }
}
