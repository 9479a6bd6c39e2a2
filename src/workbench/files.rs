//! Files that are replaced whole or not at all, and versioned JSON records in them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::error::{Code, Error, Result, cause};
use crate::limits::RESULT_BYTES;

/// JSON spells a control character in six bytes, and a record also holds a command line.
const FILE_BYTES: usize = 16 * RESULT_BYTES;

pub fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::new(Code::Internal, format!("cannot write {}: {}", path.display(), cause(error)))
        .next("check that this is a path you can write to, and that the disk has room")
}

pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |draft| File::create_new(draft)?.write_all(bytes))
}

/// Has `make` create a file beside `path`, and then moves it there.
pub fn replace_with(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let draft = path.with_file_name(format!(".draft-{}", std::process::id()));
    // Left by a killed process that had our id. If it cannot be removed, `make` says so.
    _ = fs::remove_file(&draft);
    make(&draft).and_then(|()| fs::rename(&draft, path)).map_err(|error| {
        // There may be no draft, and the first error is the one to report.
        _ = fs::remove_file(&draft);
        cannot_write(path, &error)
    })
}

/// What is in a folder; nothing if there is no such folder.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Ok(listing) => listing.map(|entry| Ok(entry?.path())).collect(),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// A file's contents; `None` if there is no such file.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        // Opening a FIFO would wait for ever.
        Ok(found) if !found.is_file() => return Err(io::Error::other("not a regular file")),
        _ => {}
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(FILE_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Stores a record as one line of JSON.
pub fn write_record(path: &Path, record: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(record).map_err(|error| cannot_write(path, &error.into()))?;
    line.push(b'\n');
    replace(path, &line)
}

/// A JSON object whose `version` is `known`; `None` if there is no such file. It is not yet given a
/// type, because another version may have any shape.
pub fn read_record(path: &Path, known: u64) -> Result<Option<Value>> {
    let Some(bytes) = read(path).map_err(|error| damaged(path, &cause(&error)))? else {
        return Ok(None);
    };
    let record: Value = serde_json::from_slice(&bytes).map_err(|_| damaged(path, "not JSON"))?;
    match record["version"].as_u64() {
        Some(version) if version == known => Ok(Some(record)),
        Some(version) if version > known => Err(too_new(path, version, known)),
        _ => Err(damaged(path, "no version")),
    }
}

/// Fails if a newer harness wrote the record. A damaged one may be replaced.
pub fn refuse_newer(path: &Path, known: u64) -> Result<()> {
    match read_record(path, known) {
        Err(error) if error.code == Code::VersionMismatch => Err(error),
        _ => Ok(()),
    }
}

pub fn too_new(path: &Path, version: u64, known: u64) -> Error {
    let path = path.display();
    let message = format!("{path} has format version {version}, and this harness knows {known}");
    Error::new(Code::VersionMismatch, message).next("upgrade harness, or move that file away")
}

pub fn damaged(path: &Path, why: &str) -> Error {
    Error::new(Code::Internal, format!("{} is damaged: {why}", path.display()))
        .next("delete that file, or run again what wrote it")
}
