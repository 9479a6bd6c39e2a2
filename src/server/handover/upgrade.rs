//! The running server's side of an upgrade: trying the new binary, and then becoming it.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::Signal;

use super::convert;
use super::successor::{CHECK, LOADED};
use crate::error::{Code, Context, Error, Result, cause};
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
    /// The pid of the child that checks.
    pub checker: i32,
    /// What the checker says.
    report: File,
    pub deadline: u64,
}

impl Upgrade {
    pub fn begin(server: &Server, caller: &Caller, binary: &Path) -> Result<Self> {
        let start_check = || -> io::Result<Self> {
            let (snapshot, _) = write_snapshot(server, caller)?;
            let report = fd::nameless_file(&server.services.paths.root)?;
            let mut command = Command::new(binary);
            command.arg0("harness").arg("daemon").env(HANDOVER_VARIABLE, CHECK);
            command.stdin(snapshot).stdout(report.try_clone()?).stderr(report.try_clone()?);
            Ok(Self {
                caller: caller.clone(),
                binary: binary.into(),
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

    fn become_binary(&self, server: &Server) -> io::Result<Infallible> {
        server.services.reactor.workers().finish(UPGRADE_PATIENCE_MS);
        let (snapshot, mut kept) = write_snapshot(server, &self.caller)?;
        kept.add(&snapshot);
        let variable = (HANDOVER_VARIABLE, snapshot.as_raw_fd().to_string());
        process::exec_server(&self.binary, variable, kept.numbers())
    }
}

fn write_snapshot(server: &Server, caller: &Caller) -> io::Result<(File, Kept)> {
    let mut file = BufWriter::new(fd::nameless_file(&server.services.paths.root)?);
    let kept = convert::write(server, caller, &mut file)?;
    let mut file = file.into_inner()?;
    file.rewind()?;
    Ok((file, kept))
}
