//! Reading an agent's files, which may be missing, half written or huge.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde_json::Value;

/// Of a longer file, only the end is read.
const MOST_BYTES: u64 = 8 * 1024 * 1024;

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// `since` is in Unix seconds. A file's clock may be a moment behind.
pub fn is_written_since(path: &Path, since: u64) -> bool {
    let written = path.metadata().ok().and_then(|it| u64::try_from(it.mtime()).ok());
    written.is_some_and(|at| at + 1 >= since)
}

/// A pipe in its place must not hold the thread.
fn open(path: &Path) -> Option<File> {
    let file = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}

/// What follows an offset, and the offset at which that really begins.
pub fn read_from(path: &Path, offset: u64) -> Option<(Vec<u8>, u64)> {
    let mut file = open(path)?;
    let offset = offset.max(file.metadata().ok()?.len().saturating_sub(MOST_BYTES));
    file.seek(SeekFrom::Start(offset)).ok()?;
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    Some((bytes, offset))
}

pub fn read(path: &Path) -> Vec<u8> {
    read_from(path, 0).unwrap_or_default().0
}

/// Null if it is not JSON.
pub fn json(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}

pub fn lines(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n')
}

pub fn first_record(path: &Path) -> Value {
    let reader = open(path).map(|file| BufReader::new(file.take(MOST_BYTES)));
    json(&reader.and_then(|reader| reader.split(b'\n').next()?.ok()).unwrap_or_default())
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}
