//! The running server's side of an upgrade: trying the new binary, and then becoming it.

use std::convert::Infallible;
use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::Signal;

use super::convert;
use super::successor::{CHECK, LOADED};
use crate::error::{Code, Context, Error, Result, cause};
use crate::keeper::Order;
use crate::limits::UPGRADE_PATIENCE_MS;
use crate::server::clients::Caller;
use crate::server::parts::Server;
use crate::server::snapshot::{HANDOVER_VARIABLE, Kept};
use crate::sys::{fd, process};

const CHECK_PATIENCE_MS: u64 = 20_000;
const GOES_ON: &str = "the server goes on as it was";

/// An upgrade whose check is running.
pub struct Upgrade {
    caller: Caller,
    binary: PathBuf,
    /// The file that is being checked, and how it was before that.
    file: File,
    fingerprint: Fingerprint,
    /// The pid of the child that checks.
    pub checker: i32,
    /// What the checker says.
    report: File,
    pub deadline: u64,
}

impl Upgrade {
    pub fn begin(server: &Server, caller: &Caller, binary: &Path) -> Result<Self> {
        let start_check = || -> io::Result<Self> {
            let file = open_binary(binary)?;
            let fingerprint = fingerprint(&file.metadata()?);
            let (snapshot, _) = write_snapshot(server, caller, None)?;
            let report = fd::nameless_file(&server.services.paths.root)?;
            let mut command = Command::new(binary);
            command.arg0("harness").arg("daemon").env(HANDOVER_VARIABLE, CHECK);
            command.stdin(snapshot).stdout(report.try_clone()?).stderr(report.try_clone()?);
            Ok(Self {
                caller: caller.clone(),
                binary: binary.into(),
                file,
                fingerprint,
                checker: command.spawn()?.id() as i32,
                report,
                deadline: server.services.now() + CHECK_PATIENCE_MS,
            })
        };
        let failed = || format!("{GOES_ON}: cannot try {}", binary.display());
        start_check().or_next(Code::Internal, failed, "check that binary, and free memory")
    }

    /// Ends a check that takes too long.
    pub fn watch(&mut self, now: u64) {
        if now >= self.deadline {
            process::signal(self.checker, Signal::SIGKILL);
            self.deadline = now + CHECK_PATIENCE_MS;
        }
    }

    /// The checker has ended with this status. Returns only if the server stays what it is.
    pub fn finish(mut self, server: &mut Server, code: i32) {
        let report = self.read_report().unwrap_or_default();
        let binary = self.binary.display();
        let why = if code != 0 || report.trim() != LOADED {
            let said = report.lines().next().unwrap_or("it said nothing");
            let said = said.trim_start_matches("harness: ");
            format!("{binary} cannot take the state (status {code}): {said}")
        } else if !self.is_unchanged() {
            format!("{binary} changed while it was being checked")
        } else if server.harnesses.is_stopping() {
            "it is stopping".into()
        } else {
            let Err(error) = self.become_binary(server);
            format!("cannot run {binary}: {}", cause(&error))
        };
        let error = Error::new(Code::VersionMismatch, format!("{GOES_ON}: {why}"))
            .next("upgrade with a newer harness, or stop the server and start it again");
        server.services.log(&error.message);
        server.services.clients.answer(&self.caller, Err(error));
    }

    fn read_report(&mut self) -> io::Result<String> {
        let mut report = Vec::new();
        self.report.rewind()?;
        (&self.report).take(500).read_to_end(&mut report)?;
        Ok(String::from_utf8_lossy(&report).into())
    }

    /// Whether the file that was checked by its path is the one that is open, and is as it was.
    fn is_unchanged(&self) -> bool {
        let is_same = |found: io::Result<Metadata>| {
            found.is_ok_and(|it| fingerprint(&it) == self.fingerprint)
        };
        is_same(self.file.metadata()) && is_same(self.binary.metadata())
    }

    fn become_binary(&self, server: &mut Server) -> io::Result<Infallible> {
        let _pause = server.services.reactor.workers().pause(UPGRADE_PATIENCE_MS);
        server.services.keeper.order(Order::Upgrading(true));
        let outcome = server.services.keeper.drain().and_then(|()| {
            let spare = fd::nameless_file(&server.services.paths.root)?;
            let (snapshot, mut kept) = write_snapshot(server, &self.caller, Some(spare))?;
            kept.add(&snapshot);
            let variable = (HANDOVER_VARIABLE, snapshot.as_raw_fd());
            let file = self.file.try_clone()?.into();
            process::exec_server(&self.binary, Some(&file), variable, kept.numbers())
        });
        server.services.keeper.order(Order::Upgrading(false));
        outcome
    }
}

/// Changes whenever a file is written, moved or replaced.
type Fingerprint = (u64, u64, u64, i64, i64);

fn fingerprint(file: &Metadata) -> Fingerprint {
    (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

/// Opening a FIFO must not wait.
fn open_binary(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)
}

fn write_snapshot(
    server: &Server,
    caller: &Caller,
    spare: Option<File>,
) -> io::Result<(File, Kept)> {
    let mut file = BufWriter::new(fd::nameless_file(&server.services.paths.root)?);
    let kept = convert::write(server, caller, &mut file, spare)?;
    let mut file = file.into_inner()?;
    file.rewind()?;
    Ok((file, kept))
}
