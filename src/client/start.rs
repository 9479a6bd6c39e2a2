//! Starting a server on first use.
//!
//! The client takes the lock and binds the socket, and the server inherits both. So of many first
//! commands one starts a server, its faults are told to a user, and no one waits for a socket.

use std::os::fd::AsRawFd;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::connection::{Client, Wants};
use crate::config::paths::Paths;
use crate::config::socket::{self, CLAIM_VARIABLE};
use crate::error::{Code, Context, Error, Result};
use crate::sys::{account, process};

/// How long the lock may be held with no server to show for it: one is starting or leaving.
const LOCK_PATIENCE: Duration = Duration::from_secs(15);

pub fn connect_or_start(paths: &Paths, wants: Wants) -> Result<Client> {
    let began = Instant::now();
    loop {
        if let Some(client) = Client::connect(paths, wants)? {
            return Ok(client);
        }
        if let Some(lock) = socket::lock(paths)? {
            let mut client =
                Client::greet(start(paths, lock)?, paths, wants)?.ok_or_else(|| {
                    Error::new(
                        Code::DaemonUnreachable,
                        "the server ended as soon as it had started",
                    )
                    .next("run `harness daemon` to see why")
                })?;
            client.started_server = true;
            return Ok(client);
        }
        if began.elapsed() > LOCK_PATIENCE {
            let message = format!(
                "a server holds the lock of {}, and is not listening there",
                paths.socket.display()
            );
            return Err(Error::new(Code::DaemonUnreachable, message)
                .next("end that `harness daemon` process"));
        }
        std::thread::sleep(Duration::from_millis(1).max(began.elapsed() / 8));
    }
}

/// Returns the new server's first connection.
fn start(paths: &Paths, lock: OwnedFd) -> Result<UnixStream> {
    let listener = socket::listen(paths)?;
    // By its own name, so that it does not die with a `pkill -f` of the first program.
    let mut command = Command::new(own_binary()?);
    command.arg0("harness").arg("daemon");
    command.env(CLAIM_VARIABLE, format!("{},{}", listener.as_raw_fd(), lock.as_raw_fd()));
    command.env("HARNESS_SOCKET", &paths.socket);
    command.envs(
        paths.config.iter().filter(|_| paths.config_is_named).map(|path| ("HARNESS_CONFIG", path)),
    );
    let started = UnixStream::connect(&paths.socket).and_then(|stream| {
        process::start_daemon(command, &[&listener, &lock])?;
        Ok(stream)
    });
    started.or_next(
        Code::DaemonUnreachable,
        || "cannot start a server".into(),
        "run `harness daemon` to see why",
    )
}

/// The path of this program, with or without `/proc`.
pub fn own_binary() -> Result<PathBuf> {
    let by_name = || {
        let name = PathBuf::from(std::env::args_os().next()?);
        let folders: Vec<PathBuf> =
            std::env::split_paths(&account::variable("PATH").unwrap_or_default()).collect();
        let on_path = folders.iter().map(|folder| folder.join(&name)).find(|path| path.is_file());
        on_path.filter(|_| name.components().count() == 1).unwrap_or(name).canonicalize().ok()
    };
    std::env::current_exe().ok().filter(|path| path.exists()).or_else(by_name).ok_or_else(|| {
        Error::new(Code::DaemonUnreachable, "cannot find the harness binary")
            .next("call it by its full path")
    })
}
