//! Owning `state.json`: its lock, and the one path by which it is written.
//!
//! A thread writes it, and the next write begins only once the last has returned. So an older state
//! never replaces a newer one.

use std::fs;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use super::journal;
use crate::config::bytes::Bytes;
use crate::config::paths::{self, Paths};
use crate::config::state::{self, FILE_NAME, LOCK_NAME, State, Unusable, VERSION, version_for};
use crate::error::{Code, Context, Error, Result, cause};
use crate::limits::REQUEST_PATIENCE_MS;
use crate::server::reactor::{Pending, Reactor, Task, Workers};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::stored::{file, kept_folder};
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
    /// Grows with each change that may be one of the state.
    version: u64,
    /// The version that the last write began with.
    begun: u64,
    /// The last version that has been stored, or has failed to be.
    settled: u64,
    /// Its outcome is the digest.
    writing: Option<Pending<Result<String>>>,
    began_at: u64,
    last_write: u64,
    /// A digest of what the file holds, so that it is not written without need.
    written: String,
}

/// The state folder with its lock, and what the file holds.
pub struct Found {
    folder: PathBuf,
    lock: OwnedFd,
    state: State,
    has_file: bool,
    notice: Option<String>,
    kept: kept_folder::Found,
}

pub type Opened = std::result::Result<Found, Refusal>;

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

    pub fn folder(&self) -> Option<&Path> {
        Some(&self.owned.as_ref()?.0)
    }

    pub fn owned_path(&self) -> Option<PathBuf> {
        Some(self.folder()?.join(FILE_NAME))
    }

    /// Takes the lock and reads the state. A corrupt file is set aside, with a notice. It can block.
    pub fn open(socket: &Path) -> Opened {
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
            .and_then(|()| paths::open_private(&folder.join(LOCK_NAME)))
            .and_then(|lock| Ok(fd::try_lock(&lock)?.then_some(lock)));
        let lock = locked
            .context(Code::BadRequest, || format!("cannot keep {shown}"))
            .map_err(|error| no_folder(error.to_string()))?;
        let mut lock = lock.ok_or_else(|| {
            refuse(format!("another server owns {shown}"), "use that server's socket", false)
        })?;
        if state::owner_in(&folder).as_deref() != Some(socket) {
            // Without it, a client of another socket only takes the state for unused.
            _ = lock.set_len(0).and_then(|()| lock.write_all(&Bytes::of(socket).0));
        }

        let mut notice = None;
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
                notice = Some(format!(
                    "{shown} was corrupt ({why}) and is set aside as {}; run `harness up` in each project",
                    aside.display()
                ));
                State::default()
            }
        };
        let kept = kept_folder::read_all(&folder, true);
        Ok(Found { folder, lock: lock.into(), state, has_file: path.exists(), notice, kept })
    }

    /// Becomes the owner of the state, and returns it with the kept sessions.
    pub fn own(&mut self, found: Found, notices: &mut Vec<String>) -> (State, Vec<file::Loaded>) {
        self.owned = Some((found.folder, found.lock));
        if !found.has_file {
            self.written =
                digest(&encode(&State { version: version_for(&[]), ..State::default() }));
        }
        notices.extend(found.notice.into_iter().chain(found.kept.notices));
        (found.state, found.kept.sessions)
    }

    /// Something that the state holds may have changed.
    pub fn touch(&mut self) {
        self.version += u64::from(self.is_owned());
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// Whether this version or a later one is safely stored, or else `problem` says why not.
    pub fn has_settled(&self, version: u64) -> bool {
        self.settled >= version
    }

    /// When `advance` should next be called, if no write ends before.
    pub fn due(&self) -> Option<u64> {
        if self.writing.is_some() {
            return (self.settled < self.version).then_some(self.began_at + REQUEST_PATIENCE_MS);
        }
        match (self.begun < self.version, &self.problem) {
            (true, _) => Some(self.last_write + DEBOUNCE_MS),
            (false, Some(_)) => Some(self.last_write + RETRY_MS),
            (false, None) => None,
        }
    }

    /// Takes the outcome of a write that has ended. Returns whether it is time for the next.
    pub fn advance(&mut self, reactor: &Reactor, paths: &Paths) -> bool {
        if let Some(outcome) = Pending::take(&mut self.writing) {
            self.settled = self.settled.max(self.begun);
            if outcome.as_ref().ok() != Some(&self.written) {
                self.last_write = self.began_at;
            }
            match outcome {
                Ok(digest) => {
                    self.written = digest;
                    self.problem = None;
                }
                Err(error) => {
                    // It may have failed after the file was replaced.
                    self.written.clear();
                    self.fail(&error.to_string(), reactor.workers(), paths);
                }
            }
        }
        let is_due = self.due().is_some_and(|due| reactor.now() >= due);
        if is_due && self.writing.is_some() {
            self.give_up(reactor.workers(), paths);
        }
        is_due && self.writing.is_none()
    }

    /// Lets those that wait for a write go, with a warning.
    pub fn give_up(&mut self, workers: &Workers, paths: &Paths) {
        if let Some(path) = self.owned_path().filter(|_| self.settled < self.version) {
            self.settled = self.version;
            let why = format!("cannot save {}: its file system does not answer", path.display());
            self.fail(&why, workers, paths);
        }
    }

    fn fail(&mut self, why: &str, workers: &Workers, paths: &Paths) {
        if self.problem.is_none() {
            let problem = format!("{why}; the earlier state is kept, and saving is tried again");
            journal::write_from_loop(paths, &problem, workers);
            self.problem = Some(problem);
        }
    }

    /// Only when `advance` says so.
    pub fn write(&mut self, state: State, reactor: &Reactor) {
        let Some(path) = self.owned_path() else { return };
        self.begun = self.version;
        self.began_at = reactor.now();
        let written = self.written.clone();
        self.writing = Some(reactor.workers().run(Task::Server, move || {
            let bytes = encode(&state);
            let digest = digest(&bytes);
            if digest != written {
                let failed = || format!("cannot save {}", path.display());
                paths::replace_private(&path, |mut file| file.write_all(&bytes))
                    .context(Code::Internal, failed)?;
            }
            Ok(digest)
        }));
    }

    /// The `exec` ends a write that is under way, so the new binary makes it again.
    pub fn save(&self, kept: &mut Kept) -> snapshot::Store {
        let is_writing = self.writing.is_some();
        snapshot::Store {
            owned: self.owned.as_ref().map(|(folder, lock)| (Bytes::of(folder), kept.add(lock))),
            problem: self.problem.clone(),
            dirty: is_writing || self.begun < self.version,
            last_write: self.last_write,
            written: if is_writing { String::new() } else { self.written.clone() },
        }
    }

    pub fn restore(saved: snapshot::Store, inherited: &mut Inherited) -> io::Result<Self> {
        let snapshot::Store { owned, problem, dirty, last_write, written } = saved;
        let owned = match owned {
            Some((folder, lock)) => Some((folder.path().into(), inherited.take(lock)?)),
            None => None,
        };
        Ok(Self { owned, problem, version: dirty.into(), last_write, written, ..Self::default() })
    }
}

fn digest(bytes: &[u8]) -> String {
    text::digest(bytes, 16)
}
