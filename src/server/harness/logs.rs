//! Copies of the raw output: a user's `--log`, and a durable harness's own log. Neither can hold
//! the program or the loop.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::config::bytes::Bytes;
use crate::config::paths::Paths;
use crate::error::{Code, Context, Result, cause};
use crate::limits::{LOG_QUEUE_BYTES, OUTPUT_LOG_BYTES};
use crate::server::reactor::{Channel, HarnessId, Port, Reactor};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::{RotatingFile, journal};

#[derive(Default)]
pub struct Logs {
    pub user: Option<Channel>,
    durable: Option<RotatingFile>,
    /// Why some output is missing from one of them.
    pub problem: Option<String>,
}

impl Logs {
    pub fn open_user(&mut self, path: &Path, id: HarnessId, reactor: &Reactor) -> Result<()> {
        // Holding a FIFO's other end too lets its reader come late, or go and come back.
        let is_fifo = path.metadata().is_ok_and(|found| found.file_type().is_fifo());
        let flags = nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY;
        let opened = OpenOptions::new()
            .read(is_fifo)
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(flags)
            .open(path);
        let failed = || format!("cannot open the log {}", path.display());
        let next = "give --log a file in a folder that you can write to";
        let file = opened.or_next(Code::SpawnFailed, failed, next)?;
        self.user = Some(reactor.watch_file(file, Port::Log(id)));
        Ok(())
    }

    /// Returns what the log holds from earlier servers.
    pub fn open_durable(&mut self, path: PathBuf) -> Vec<u8> {
        self.durable.insert(RotatingFile::new(path, OUTPUT_LOG_BYTES)).read()
    }

    pub fn write(&mut self, bytes: &[u8], paths: &Paths) {
        if let Some(log) = &mut self.user {
            if log.queued() >= LOG_QUEUE_BYTES {
                self.report("it is not being read", paths);
            } else {
                log.send(bytes);
                if let Some(error) = log.failure.take() {
                    self.report(&cause(&error), paths);
                }
            }
        }
        self.write_durable(bytes, paths);
    }

    pub fn write_durable(&mut self, bytes: &[u8], paths: &Paths) {
        if let Some(Err(error)) = self.durable.as_mut().map(|log| log.append(bytes)) {
            self.report(&cause(&error), paths);
        }
    }

    fn report(&mut self, cause: &str, paths: &Paths) {
        if self.problem.is_none() {
            let problem = format!("output is missing from a log: {cause}");
            journal::write(paths, &problem);
            self.problem = Some(problem);
        }
    }

    pub fn flush(&mut self) {
        if let Some(log) = &mut self.user {
            log.flush();
        }
    }

    /// Frees its descriptor until there is more to write.
    pub fn close_durable(&mut self) {
        if let Some(log) = &mut self.durable {
            log.close();
        }
    }

    pub fn delete_durable(&mut self) {
        if let Some(log) = self.durable.take() {
            log.delete();
        }
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Logs {
        snapshot::Logs {
            user: self.user.as_ref().map(|log| log.save(kept)),
            durable: self.durable.as_ref().map(|log| Bytes::of(log.path())),
            problem: self.problem.clone(),
        }
    }

    pub fn restore(
        saved: snapshot::Logs,
        id: HarnessId,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let user = saved.user.map(|log| reactor.restore(log, Port::Log(id), inherited));
        let durable = |path: Bytes| RotatingFile::new(path.path().into(), OUTPUT_LOG_BYTES);
        let durable = saved.durable.map(durable);
        Ok(Self { user: user.transpose()?, durable, problem: saved.problem })
    }
}
