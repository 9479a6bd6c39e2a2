//! The files of test runs.
//!
//! A run writes only to a copy of its own, which it holds locked against pruning. When it ends,
//! `latest.txt` and `latest.json` become its output and its report, each in one step.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::record::{Report, Status, VERSION};
use crate::error::{Code, Error, Result};
use crate::json;
use crate::limits::TEST_OUTPUTS;
use crate::text;
use crate::workbench::files;
use crate::workbench::root::Root;

const FOLDER: &str = "test-results";
const REPORT: &str = "latest.json";

pub struct Archive {
    folder: PathBuf,
    path: PathBuf,
    file: File,
    failure: Option<io::Error>,
}

impl Archive {
    pub fn begin(root: &Root, unix_s: u64) -> Result<Self> {
        let folder = root.make_folder(FOLDER)?;
        files::refuse_newer(&folder.join(REPORT), VERSION)?;
        let [year, month, day, hour, minute, second] = text::civil(unix_s);
        let stamp = format!("{year}{month:02}{day:02}_{hour:02}{minute:02}{second:02}");
        let mut path = folder.join(format!("{stamp}.txt"));
        let mut attempt = 1;
        loop {
            match File::create_new(&path) {
                Ok(file) => {
                    lock_if_possible(&file);
                    return Ok(Self { folder, path, file, failure: None });
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
                Err(error) => return Err(files::cannot_write(&path, &error)),
            }
            path = folder.join(format!("{stamp}_{attempt}.txt"));
        }
    }

    /// This run's own copy of the output.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn append(&mut self, bytes: &[u8]) {
        if self.failure.is_none() {
            self.failure = self.file.write_all(bytes).err();
        }
    }

    /// For a run that never began.
    pub fn discard(self) {
        // An empty copy that stays is pruned in its turn.
        _ = fs::remove_file(&self.path);
    }

    /// Makes this run the latest.
    pub fn finish(self, report: &Report) -> Result<()> {
        // Held to the end, so that both files are from the same run when two end together.
        let folder = File::open(&self.folder);
        if let Ok(folder) = &folder {
            lock_if_possible(folder);
        }
        // The time only decides which copies are pruned first.
        _ = self.file.set_modified(SystemTime::now());
        prune(&self.folder);
        files::replace_with(&self.folder.join("latest.txt"), |draft| {
            fs::hard_link(&self.path, draft).or_else(|_| {
                io::copy(&mut File::open(&self.path)?, &mut File::create_new(draft)?).map(drop)
            })
        })?;
        files::write_record(&self.folder.join(REPORT), &report.to_json())?;
        self.failure.map_or(Ok(()), |error| Err(files::cannot_write(&self.path, &error)))
    }
}

pub fn last_report(root: &Root) -> Result<Report> {
    let path = root.folder(FOLDER).join(REPORT);
    let stored = files::read_record(&path, VERSION)?.ok_or_else(|| {
        Error::new(Code::BadRequest, format!("no test run is saved in {}", root.path.display()))
            .next("run `harness test`")
    })?;
    let Status { returncode } =
        json::read(&stored).map_err(|_| files::damaged(&path, "no returncode"))?;
    let report = json::read(&stored).map_err(|error| files::damaged(&path, &error.to_string()))?;
    Ok(Report { returncode, ..report })
}

/// Some file systems have no locks, and tests must run there too. A lock matters only when two runs
/// overlap.
fn lock_if_possible(file: &File) {
    _ = file.lock();
}

fn prune(folder: &Path) {
    let mut copies = files::entries(folder).unwrap_or_default();
    copies.retain(|path| is_copy(path));
    // By when each run ended: a long run began early, and its output is still new.
    copies.sort_by_cached_key(|path| (modified(path), path.clone()));
    let in_use = |file: File| matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    for path in &copies[..copies.len().saturating_sub(TEST_OUTPUTS)] {
        if !File::open(path).is_ok_and(in_use) {
            // The next run tries again.
            _ = fs::remove_file(path);
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|found| found.modified()).ok()
}

fn is_copy(path: &Path) -> bool {
    let stamp = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".txt"));
    let is_stamp = |stamp: &str| {
        stamp.len() >= 15 && stamp.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_')
    };
    stamp.is_some_and(is_stamp) && path.is_file()
}
