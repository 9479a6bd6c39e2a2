//! Owning `state.json`: its lock, and the one path by which it is written.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use super::journal;
use crate::config::bytes::Bytes;
use crate::config::paths::{self, Paths};
use crate::config::state::{FILE_NAME, State, Unusable, VERSION};
use crate::error::{Code, Context, Error, Result, cause};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::sys::{clock, fd, random};
use crate::text;

/// Writes are at least this far apart; the first of a burst goes at once.
const DEBOUNCE_MS: u64 = 50;
const RETRY_MS: u64 = 5000;

#[derive(Default)]
pub struct Store {
    /// The folder and the lock, if this server owns the state.
    owned: Option<(PathBuf, OwnedFd)>,
    /// Why the last write failed.
    pub problem: Option<String>,
    dirty: bool,
    last_write: u64,
    /// A digest of what the file holds, so that it is not written without need.
    written: String,
}

/// Why a server does not own the state.
pub struct Refusal {
    pub error: Error,
    /// There is no place to keep state at all, which is worth no word until it is wanted.
    pub has_no_folder: bool,
}

fn encode(state: &State) -> Vec<u8> {
    [serde_json::to_vec(state).unwrap_or_default(), b"\n".into()].concat()
}

impl Store {
    pub fn is_owned(&self) -> bool {
        self.owned.is_some()
    }

    pub fn owned_path(&self) -> Option<PathBuf> {
        self.owned.as_ref().map(|(folder, _)| folder.join(FILE_NAME))
    }

    /// Takes the lock and reads the state. A corrupt file is set aside, with a notice.
    pub fn open(&mut self, notices: &mut Vec<String>) -> std::result::Result<State, Refusal> {
        let only = "this server serves scratchpads only";
        let refuse = |why: String, next: &str, has_no_folder| Refusal {
            error: Error::new(Code::BadRequest, format!("{why}, so {only}")).next(next),
            has_no_folder,
        };
        let no_folder = |why| {
            refuse(
                why,
                "set XDG_STATE_HOME to a folder that you can write to, and restart the server",
                true,
            )
        };
        let folder = paths::state_folder().ok_or_else(|| no_folder("there is no HOME".into()))?;
        let path = folder.join(FILE_NAME);
        let shown = path.display();
        let locked = paths::make_folders(&folder)
            .and_then(|()| paths::open_private(&folder.join("state.lock")))
            .and_then(|lock| Ok(fd::try_lock(&lock)?.then_some(lock)));
        let lock = locked
            .context(Code::BadRequest, || format!("cannot keep {shown}"))
            .map_err(|error| no_folder(error.to_string()))?;
        let lock = lock.ok_or_else(|| {
            refuse(format!("another server owns {shown}"), "use that server's socket", false)
        })?;

        let state = match State::read(&path) {
            Ok(state) => state,
            Err(Unusable::Newer(version)) => {
                let why = format!(
                    "{shown} is from a newer harness (version {version}; this one reads {VERSION}) and is left untouched"
                );
                return Err(refuse(why, "use the newer harness, or move that file away", false));
            }
            Err(Unusable::Unreadable(why)) => {
                return Err(refuse(
                    format!("cannot read {shown}: {why}"),
                    "correct its permissions",
                    false,
                ));
            }
            Err(Unusable::Corrupt(why)) => {
                let aside = path.with_extension(format!(
                    "json.corrupt-{}-{:04x}",
                    clock::unix_s(),
                    random::number() as u16
                ));
                fs::rename(&path, &aside).map_err(|error| {
                    refuse(
                        format!("{shown} is corrupt, and cannot be moved: {}", cause(&error)),
                        "move it away",
                        false,
                    )
                })?;
                notices.push(format!("{shown} was corrupt ({why}) and is set aside as {}; run `harness up` in each project", aside.display()));
                State::default()
            }
        };
        self.owned = Some((folder, lock.into()));
        self.written = text::digest(&encode(&State { version: VERSION, ..State::default() }), 16);
        if path.exists() {
            self.written.clear();
        }
        Ok(state)
    }

    /// Something that the state holds may have changed.
    pub fn touch(&mut self) {
        self.dirty = self.owned.is_some();
    }

    pub fn is_dirty(&self) -> bool {
        self.dirty
    }

    /// When the next write should be tried.
    pub fn due(&self) -> Option<u64> {
        match (self.dirty, &self.problem) {
            (true, _) => Some(self.last_write + DEBOUNCE_MS),
            (false, Some(_)) => Some(self.last_write + RETRY_MS),
            (false, None) => None,
        }
    }

    pub fn write(&mut self, state: &State, paths: &Paths, now: u64) {
        self.dirty = false;
        let Some(path) = self.owned_path() else { return };
        let bytes = encode(state);
        let digest = text::digest(&bytes, 16);
        if digest == self.written {
            self.problem = None;
            return;
        }
        self.last_write = now;
        let outcome: Result<()> = replace(&path, &bytes)
            .context(Code::Internal, || format!("cannot save {}", path.display()));
        match outcome {
            Ok(()) => {
                self.written = digest;
                self.problem = None;
            }
            Err(error) if self.problem.is_none() => {
                let problem =
                    format!("{error}; the earlier state is kept, and saving is tried again");
                journal::write(paths, &problem);
                self.problem = Some(problem);
            }
            Err(_) => {}
        }
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Store {
        snapshot::Store {
            owned: self.owned.as_ref().map(|(folder, lock)| (Bytes::of(folder), kept.add(lock))),
            problem: self.problem.clone(),
            dirty: self.dirty,
            last_write: self.last_write,
            written: self.written.clone(),
        }
    }

    pub fn restore(saved: snapshot::Store, inherited: &mut Inherited) -> io::Result<Self> {
        let snapshot::Store { owned, problem, dirty, last_write, written } = saved;
        let owned = match owned {
            Some((folder, lock)) => Some((folder.path().into(), inherited.take(lock)?)),
            None => None,
        };
        Ok(Self { owned, problem, dirty, last_write, written })
    }
}

/// The old file stays whole until the new one is safely on disk.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (folder, new) = (path.parent().unwrap_or(path), path.with_extension("json.new"));
    paths::make_folders(folder)?;
    _ = fs::remove_file(&new);
    let mut file = paths::open_private(&new)?;
    let written =
        file.write_all(bytes).and_then(|()| file.sync_all()).and_then(|()| fs::rename(&new, path));
    written.inspect_err(|_| _ = fs::remove_file(&new))?;
    File::open(folder)?.sync_all()
}
