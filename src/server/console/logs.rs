//! Copies of the raw output: a user's `--log`, and a durable harness's own log. Neither can hold
//! the program or the loop.

use std::fs::OpenOptions;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Context, Result, cause};
use crate::limits::LOG_QUEUE_BYTES;
use crate::server::channel::{Channel, Slot, token};
use crate::server::hub::Hub;
use crate::server::rotating::RotatingFile;
use crate::server::table::Id;

#[derive(Default, Serialize, Deserialize)]
pub struct Logs {
    pub user: Option<Channel>,
    pub durable: Option<RotatingFile>,
    /// Why some output is missing from one of them.
    pub problem: Option<String>,
}

impl Logs {
    pub fn open_user_log(&mut self, path: &Path, harness: Id, hub: &Hub) -> Result<()> {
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
        let file = opened.or_next(
            Code::SpawnFailed,
            failed,
            "give --log a file in a folder that you can write to",
        )?;
        let mut channel = Channel::new(file.into(), token(harness, Slot::Log));
        // A regular file cannot be polled, and never needs to be.
        _ = channel.register(hub.registry());
        self.user = Some(channel);
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8], hub: &Hub) {
        if let Some(log) = &mut self.user {
            let problem = if log.queued() < LOG_QUEUE_BYTES {
                log.send(hub.registry(), bytes);
                log.failure.take().map(|error| cause(&error))
            } else {
                Some("it is not being read".into())
            };
            problem.inspect(|problem| self.report(problem, hub));
        }
        self.write_durable(bytes, hub);
    }

    pub fn write_durable(&mut self, bytes: &[u8], hub: &Hub) {
        if let Some(Err(error)) = self.durable.as_mut().map(|log| log.append(bytes)) {
            self.report(&cause(&error), hub);
        }
    }

    fn report(&mut self, cause: &str, hub: &Hub) {
        if self.problem.is_none() {
            hub.journal
                .write(self.problem.insert(format!("output is missing from a log: {cause}")));
        }
    }
}
