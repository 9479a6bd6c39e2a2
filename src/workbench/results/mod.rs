//! `harness result`: values that code computed, kept so that an answer can be held to them.
//!
//! Each key has one file, which is replaced whole, so a damaged one costs that result alone.

pub mod numbers;
pub mod prompt;
mod record;
mod saved;
mod topic;
pub mod untrusted;

use std::cmp::Reverse;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

pub use record::Record;
pub use saved::Saved;
pub use topic::recent;

use super::child::{self, Streams};
use super::files;
use super::root::Root;
use crate::error::{Code, Context, Error, Result};
use crate::limits::{RESULT_BYTES, RESULT_KEY_BYTES};
use crate::sys::clock;
use crate::text;
use record::VERSION;
use saved::Run;

const FOLDER: &str = "results";

/// The name has some of the key's letters for people, and a digest that tells all keys apart.
fn path_of(root: &Root, key: &str) -> PathBuf {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let slug: String = key.chars().map(plain).take(40).collect();
    let name = format!("{slug}-{}.json", text::digest(key.as_bytes(), 16));
    root.folder(FOLDER).join(name.trim_start_matches('-'))
}

/// Finds out that a result cannot be stored before any work goes into it.
fn prepare(root: &Root, key: &str) -> Result<()> {
    if key.trim().is_empty() || key.len() > RESULT_KEY_BYTES {
        return Err(Error::usage(format!("a key must have 1 to {RESULT_KEY_BYTES} bytes of text"))
            .next("name the result in a few words, such as 'failed logins in May'"));
    }
    files::refuse_newer(&path_of(root, key), VERSION)?;
    root.make_folder(FOLDER).map(drop)
}

fn store(root: &Root, key: &str, value: &[u8], run: Option<Run>) -> Result<Saved> {
    if value.len() > RESULT_BYTES {
        let message = format!("the value is over the limit of {RESULT_BYTES} bytes: not saved");
        return Err(Error::new(Code::BadRequest, message)
            .next("compute the figures that you need from it, and save those"));
    }
    let value = String::from_utf8_lossy(value).into_owned();
    let saved = Saved { key: key.to_owned(), value, run, unix_us: clock::unix_us() };
    files::write_record(&path_of(root, key), &Record::of(&saved))?;
    Ok(saved)
}

pub fn save(root: &Root, key: &str, value: &[u8]) -> Result<Saved> {
    // Most often the command before the pipe failed, and a good value would be lost.
    if value.trim_ascii().is_empty() {
        return Err(Error::usage("the value is empty: not saved")
            .next("give it after the key, or on stdin"));
    }
    prepare(root, key)?;
    store(root, key, value, None)
}

/// Runs a command and saves its stdout, which also goes to `show`. A failed run replaces an earlier
/// value too, or that value would pass for this run's.
pub fn run(
    root: &Root,
    key: &str,
    argv: &[OsString],
    mut show: impl FnMut(&[u8]),
) -> Result<Saved> {
    prepare(root, key)?;
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]);
    let mut value = Vec::new();
    let finished = child::start(command, Streams::Stdout)?.follow(|bytes| {
        if value.len() <= RESULT_BYTES {
            value.extend_from_slice(bytes);
        }
        show(bytes);
    });
    if let Some(signal) = finished.interrupted.filter(|_| finished.status == 0) {
        let message = format!("{signal} interrupted the command, so its output was not saved");
        return Err(Error::new(Code::Internal, message).next("run it again"));
    }
    let command = argv.iter().map(|word| word.display().to_string()).collect();
    store(root, key, &value, Some(Run { command, status: finished.status }))
}

fn read(path: &Path) -> Result<Option<Saved>> {
    let Some(stored) = files::read_record(path, VERSION)? else { return Ok(None) };
    let saved = Record::deserialize(stored).ok().and_then(Record::into_saved);
    saved.map(Some).ok_or_else(|| files::damaged(path, "a field is missing"))
}

pub fn get(root: &Root, key: &str) -> Result<Saved> {
    read(&path_of(root, key))?.ok_or_else(|| unknown(root, key))
}

fn unknown(root: &Root, key: &str) -> Error {
    let all = all(root, drop).unwrap_or_default();
    let next = match recent(&all, key, 1).first() {
        Some(near) => format!("try {}, or see `harness result list`", prompt::quoted(&near.key)),
        None => "see `harness result list`".to_owned(),
    };
    let message = format!("no result has the key '{key}' in {}", root.path.display());
    Error::new(Code::BadRequest, message).next(next)
}

/// Every result that can be read, newest first; `skipped` hears of the others.
pub fn all(root: &Root, mut skipped: impl FnMut(Error)) -> Result<Vec<Saved>> {
    let folder = root.folder(FOLDER);
    let doing = || format!("cannot read {}", folder.display());
    let paths = files::entries(&folder).or_next(Code::Internal, doing, "check its permissions")?;
    let mut all: Vec<Saved> = Vec::new();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|end| end == "json")) {
        match read(path) {
            Ok(saved) => all.extend(saved),
            Err(error) => skipped(error),
        }
    }
    all.sort_by_key(|saved| Reverse(saved.unix_us));
    Ok(all)
}

/// Removes all of them or, if a key is wrong, none.
pub fn remove(root: &Root, keys: &[String]) -> Result<()> {
    for key in keys {
        let path = path_of(root, key);
        path.symlink_metadata().map_err(|_| unknown(root, key))?;
        files::refuse_newer(&path, VERSION)?;
    }
    for path in keys.iter().map(|key| path_of(root, key)) {
        // A key may have been named twice.
        if path.symlink_metadata().is_ok() {
            fs::remove_file(&path).map_err(|error| files::cannot_write(&path, &error))?;
        }
    }
    Ok(())
}
