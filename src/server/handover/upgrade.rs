//! The running server's side of an upgrade: trying the new binary, and then becoming it.

use std::convert::Infallible;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::Signal;

use super::convert::{self, Contents};
use super::histories::HistoryMove;
use super::successor::{CHECK, LOADED};
use crate::error::{Code, Context, Error, Result, cause};
use crate::keeper::Order;
use crate::limits::UPGRADE_PATIENCE_MS;
use crate::server::clients::Caller;
use crate::server::parts::Server;
use crate::server::reactor::Task;
use crate::server::snapshot::{Draft, HANDOVER_VARIABLE};
use crate::sys::{fd, process};

const CHECK_PATIENCE_MS: u64 = 20_000;
const GOES_ON: &str = "the server goes on as it was";

/// An upgrade that has yet to reach its `exec`.
pub struct Upgrade {
    caller: Caller,
    binary: PathBuf,
    checked: CheckedFile,
    /// What the checker says.
    report: File,
    stage: Stage,
}

enum Stage {
    /// With the pid of the child that checks, and when to kill it.
    Checking {
        checker: i32,
        deadline: u64,
    },
    /// With that child's status.
    Checked(i32),
    Moving(Draft, HistoryMove),
}

impl Upgrade {
    pub fn begin(server: &Server, caller: &Caller, binary: &Path) -> Result<Self> {
        let start_check = || -> io::Result<Self> {
            let checked = CheckedFile::open(binary)?;
            let draft = new_draft(server)?;
            let snapshot =
                convert::write(server, caller, &draft, Contents::ForCheck)?.0.try_clone()?;
            let report = fd::nameless_file(&server.services.paths.root)?;
            let mut command = Command::new(binary);
            command.arg0("harness").arg("daemon").env(HANDOVER_VARIABLE, CHECK);
            command.stdin(snapshot).stdout(report.try_clone()?).stderr(report.try_clone()?);
            let checker = command.spawn()?.id() as i32;
            let deadline = server.services.now() + CHECK_PATIENCE_MS;
            let stage = Stage::Checking { checker, deadline };
            Ok(Self { caller: caller.clone(), binary: binary.into(), checked, report, stage })
        };
        let failed = || format!("{GOES_ON}: cannot try {}", binary.display());
        start_check().or_next(Code::Internal, failed, "check that binary, and free memory")
    }

    pub fn deadline(&self) -> Option<u64> {
        match self.stage {
            Stage::Checking { deadline, .. } => Some(deadline),
            Stage::Checked(_) | Stage::Moving(..) => None,
        }
    }

    pub fn is_moving_histories(&self) -> bool {
        matches!(self.stage, Stage::Moving(..))
    }

    pub fn checker(&self) -> Option<i32> {
        if let Stage::Checking { checker, .. } = self.stage { Some(checker) } else { None }
    }

    pub fn child_ended(&mut self, pid: i32, code: i32) {
        if self.checker() == Some(pid) {
            self.stage = Stage::Checked(code);
        }
    }

    /// Takes a turn. Returns whether it goes on; if not, the server stays what it is.
    pub fn advance(&mut self, server: &mut Server) -> bool {
        let Err(error) = self.step(server) else { return true };
        server.services.log(&error.message);
        server.services.clients.answer(&self.caller, Err(error));
        false
    }

    fn step(&mut self, server: &mut Server) -> Result<()> {
        let binary = self.binary.display();
        match &mut self.stage {
            Stage::Checking { checker, deadline } => {
                let now = server.services.now();
                if now >= *deadline {
                    process::signal(*checker, Signal::SIGKILL);
                    *deadline = now + CHECK_PATIENCE_MS;
                }
            }
            &mut Stage::Checked(code) => {
                let report = self.read_report().unwrap_or_default();
                if code != 0 || report.trim() != LOADED {
                    let said = report.lines().next().unwrap_or("it said nothing");
                    let said = said.trim_start_matches("harness: ");
                    return Err(refusal(&format!(
                        "{binary} cannot take the state (status {code}): {said}"
                    )));
                }
                let draft = new_draft(server).map_err(cannot_write)?;
                let histories = HistoryMove::into_stash(&server.harnesses, draft.stash());
                self.stage = Stage::Moving(draft, histories);
                server.services.reactor.wake(Task::Server);
            }
            Stage::Moving(..) if server.harnesses.is_stopping() => {
                return Err(refusal("it is stopping"));
            }
            Stage::Moving(draft, histories) => {
                if !histories.advance(server).map_err(cannot_write)? {
                    return Ok(());
                }
                if !self.checked.is_at(&self.binary) {
                    return Err(refusal(&format!("{binary} changed while it was being checked")));
                }
                let Err(error) =
                    become_binary(&self.binary, &self.checked.file, &self.caller, draft, server);
                return Err(refusal(&format!("cannot run {binary}: {}", cause(&error))));
            }
        }
        Ok(())
    }

    fn read_report(&self) -> io::Result<String> {
        let (mut file, mut report) = (&self.report, Vec::new());
        file.rewind()?;
        file.take(500).read_to_end(&mut report)?;
        Ok(String::from_utf8_lossy(&report).into())
    }
}

fn refusal(why: &str) -> Error {
    Error::new(Code::VersionMismatch, format!("{GOES_ON}: {why}"))
        .next("upgrade with a newer harness, or stop the server and start it again")
}

fn cannot_write(error: io::Error) -> Error {
    refusal(&format!("cannot write down its state: {}", cause(&error)))
        .next("free memory, or raise the server's limits on files, and try again")
}

fn become_binary(
    path: &Path,
    file: &File,
    caller: &Caller,
    draft: &Draft,
    server: &mut Server,
) -> io::Result<Infallible> {
    server.finish_plan();
    let _pause = server.services.reactor.workers().pause(UPGRADE_PATIENCE_MS);
    server.services.keeper.order(Order::Upgrading(true));
    let outcome = server.services.keeper.drain().and_then(|()| {
        let (snapshot, mut kept) = convert::write(server, caller, draft, Contents::Whole(path))?;
        kept.add(snapshot);
        let variable = (HANDOVER_VARIABLE, snapshot.as_raw_fd());
        process::exec_server(path, Some(&file.try_clone()?.into()), variable, kept.numbers())
    });
    server.services.keeper.order(Order::Upgrading(false));
    outcome
}

/// The file that is checked, and how it was before that.
struct CheckedFile {
    file: File,
    fingerprint: Fingerprint,
}

impl CheckedFile {
    /// Opening a FIFO must not wait.
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)?;
        Ok(Self { fingerprint: fingerprint(&file.metadata()?), file })
    }

    /// Whether the file that was checked by this path is the one that is open, and is as it was.
    fn is_at(&self, path: &Path) -> bool {
        let is_same = |found: io::Result<Metadata>| {
            found.is_ok_and(|it| fingerprint(&it) == self.fingerprint)
        };
        is_same(self.file.metadata()) && is_same(path.metadata())
    }
}

/// Changes whenever a file is written, moved or replaced.
type Fingerprint = (u64, u64, u64, i64, i64);

fn fingerprint(file: &Metadata) -> Fingerprint {
    (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

fn new_draft(server: &Server) -> io::Result<Draft> {
    fd::nameless_file(&server.services.paths.root).map(Draft::new)
}
