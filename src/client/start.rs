//! Starting a server on first use.
//!
//! The client takes the lock and binds the socket, and the server inherits both. So of many first
//! commands one starts a server, its faults are told to a user, and no one waits for a socket.

use std::os::fd::AsRawFd;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::connection::{Client, Wants};
use super::scope::{self, DETACH_VARIABLE, Scoped};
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
            let (stream, notice) = start(paths, lock)?;
            let mut client = Client::greet(stream, paths, wants)?.ok_or_else(|| {
                Error::new(Code::DaemonUnreachable, "the server ended as soon as it had started")
                    .next("run `harness daemon` to see why")
            })?;
            client.started_server = true;
            client.hello.notices.extend(notice);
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

/// Returns the new server's first connection, and what the user should hear of its start.
fn start(paths: &Paths, lock: OwnedFd) -> Result<(UnixStream, Option<String>)> {
    let listener = socket::listen(paths)?;
    let claim = [&listener, &lock];
    let binary = own_binary()?;
    let server = || {
        let mut command = server_command(&binary, claim);
        command.env("HARNESS_SOCKET", &paths.socket);
        command.envs(paths.named_config().map(|path| ("HARNESS_CONFIG", path)));
        command
    };
    let stream = cannot_start(UnixStream::connect(&paths.socket))?;
    let notice = match scope::start_if_needed(server, &claim) {
        Scoped::Started(notice) => return Ok((stream, notice)),
        Scoped::Failed(warning) => Some(warning),
        Scoped::NotNeeded => None,
    };
    cannot_start(process::start_daemon(server(), &claim))?;
    Ok((stream, notice))
}

fn server_command(binary: &Path, [listener, lock]: [&OwnedFd; 2]) -> Command {
    // By its own name, so that it does not die with a `pkill -f` of the first program.
    let mut command = Command::new(binary);
    command.arg0("harness").arg("daemon");
    command.env(CLAIM_VARIABLE, format!("{},{}", listener.as_raw_fd(), lock.as_raw_fd()));
    command
}

fn cannot_start<T>(outcome: std::io::Result<T>) -> Result<T> {
    let next = "run `harness daemon` to see why";
    outcome.or_next(Code::DaemonUnreachable, || "cannot start a server".into(), next)
}

/// In a `harness daemon` that was run in a new scope, starts the real server there; see `scope.rs`.
pub fn detach_if_asked() -> Option<Result<()>> {
    account::variable(DETACH_VARIABLE)?;
    let (listener, lock) = socket::inherited_claim()?;
    Some(own_binary().and_then(|binary| {
        let mut command = server_command(&binary, [&listener, &lock]);
        command.env_remove(DETACH_VARIABLE);
        cannot_start(process::start_daemon(command, &[&listener, &lock]))
    }))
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
