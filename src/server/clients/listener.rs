//! The socket, its lock, and taking new connections.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;

use crate::config::paths::Paths;
use crate::config::socket as place;
use crate::error::{Code, Context, Error, Result, cause};
use crate::protocol::frame::{self, Kind};
use crate::server::reactor::{Channel, Port, Reactor, Readiness, Task};
use crate::server::snapshot::{self, Inherited, Kept};
use crate::server::storage::journal;
use crate::sys::{account, fd, socket};

pub struct Listener {
    /// The one on the path, and where the system has them, one on the spare address.
    sockets: Vec<Channel>,
    lock: OwnedFd,
    /// The socket file's device and inode, to tell it from a successor's.
    identity: Option<(u64, u64)>,
    /// Given up for a moment when descriptors run out, so that a client can be told so.
    reserve: Option<File>,
}

fn identity(paths: &Paths) -> Option<(u64, u64)> {
    paths.socket.symlink_metadata().ok().map(|found| (found.dev(), found.ino()))
}

fn watch(socket: OwnedFd, reactor: &Reactor) -> Result<Channel> {
    reactor.watch(socket, Port::Listener).or_next(
        Code::DaemonUnreachable,
        || "cannot watch the socket".into(),
        "free some memory, and try again",
    )
}

impl Listener {
    /// What the client that started this server has claimed for it.
    pub fn inherited(paths: &Paths, reactor: &Reactor) -> Option<Result<Self>> {
        let (socket, lock) = place::inherited_claim()?;
        Some(Self::new(paths, socket, lock, reactor))
    }

    pub fn claim(paths: &Paths, reactor: &Reactor) -> Result<Self> {
        let lock = if place::connect(paths)?.is_some() { None } else { place::lock(paths)? };
        let lock = lock.ok_or_else(|| {
            let message = format!("a server is already running on {}", paths.socket.display());
            Error::new(Code::BadRequest, message)
                .next("use it, or stop it with `harness daemon stop`")
        })?;
        Self::new(paths, place::listen(paths)?, lock, reactor)
    }

    fn new(paths: &Paths, main: OwnedFd, lock: OwnedFd, reactor: &Reactor) -> Result<Self> {
        let spare = paths.spare_address().and_then(|address| socket::listen(&address).ok());
        let sockets = [main].into_iter().chain(spare).map(|socket| watch(socket, reactor));
        let sockets = sockets.collect::<Result<_>>()?;
        Ok(Self { sockets, lock, identity: identity(paths), reserve: None })
    }

    pub fn notice(&mut self, readiness: Readiness) {
        for socket in &mut self.sockets {
            socket.notice(readiness);
        }
    }

    /// The next connection from this user, with its pid.
    pub fn accept(&mut self, paths: &Paths, reactor: &mut Reactor) -> Option<(OwnedFd, i32)> {
        if self.reserve.is_none() {
            self.reserve = File::open("/dev/null").ok();
        }
        let at = self.sockets.iter().position(|socket| socket.readable)?;
        reactor.wake(Task::Server);
        let connection = match socket::accept(&self.sockets[at]) {
            Ok(connection) => connection,
            Err(error) => {
                self.sockets[at].readable = match error.kind() {
                    ErrorKind::WouldBlock => false,
                    ErrorKind::ConnectionAborted => true,
                    _ => self.turn_away(at, &error),
                };
                return None;
            }
        };
        let peer = socket::peer(&connection).ok().filter(|peer| peer.uid == account::uid())?;
        // A client comes by the spare address when the file or its folder has been deleted.
        if at > 0
            && identity(paths).is_none()
            && let Err(error) = self.bind_again(paths, reactor)
        {
            journal::write_from_loop(paths, &error.message, reactor.workers());
        }
        Some((connection, peer.pid))
    }

    /// Returns whether there was a client to turn away.
    fn turn_away(&mut self, at: usize, error: &io::Error) -> bool {
        self.reserve = None;
        let Ok(connection) = socket::accept(&self.sockets[at]) else { return false };
        refuse(connection, &format!("the server cannot take a connection: {}", cause(error)));
        true
    }

    fn bind_again(&mut self, paths: &Paths, reactor: &Reactor) -> Result<()> {
        let lock = place::lock(paths)?;
        self.sockets[0] = watch(place::listen(paths)?, reactor)?;
        self.identity = identity(paths);
        // With no new lock, it is the old one that is still there.
        if let Some(lock) = lock {
            self.lock = lock;
        }
        Ok(())
    }

    /// Makes way for the next server, which copes with a file that could not be removed.
    pub fn close(self, paths: &Paths) {
        if identity(paths) == self.identity {
            _ = fs::remove_file(&paths.socket);
        }
    }

    pub fn save(&self, kept: &mut Kept) -> snapshot::Listener {
        let sockets = self.sockets.iter().map(|socket| socket.save(kept)).collect();
        snapshot::Listener { sockets, lock: kept.add(&self.lock), identity: self.identity }
    }

    pub fn restore(
        saved: snapshot::Listener,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let restore = |socket| reactor.restore(socket, Port::Listener, inherited);
        let sockets = saved.sockets.into_iter().map(restore).collect::<io::Result<_>>()?;
        let lock = inherited.take(saved.lock)?;
        Ok(Self { sockets, lock, identity: saved.identity, reserve: None })
    }
}

/// Tells a new client why it is not served, if it still listens, and closes.
pub fn refuse(connection: OwnedFd, message: &str) {
    let error = Error::new(Code::DaemonUnreachable, message)
        .next("end some clients, or raise the server's limit on open files");
    _ = fd::write(connection, &frame::encode(Kind::Error, &frame::to_json(&error)));
}
