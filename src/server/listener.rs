//! The socket, its lock, and taking new connections.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

use super::channel::{Channel, Slot, token};
use super::hub::{Hub, SERVER};
use crate::config::paths::Paths;
use crate::config::socket::{self as place, CLAIM_VARIABLE};
use crate::error::{Code, Error, Result, cause};
use crate::protocol::frame::{self, Kind};
use crate::sys::fd::Fd;
use crate::sys::{account, socket};

#[derive(Serialize, Deserialize)]
pub struct Listener {
    /// The one on the path, and where the system has them, one on the spare address.
    pub sockets: Vec<Channel>,
    pub lock: Fd,
    /// The socket file's device and inode, to tell it from a successor's.
    identity: Option<(u64, u64)>,
    /// Given up for a moment when descriptors run out, so that a client can be told so.
    #[serde(skip)]
    reserve: Option<File>,
}

fn identity(paths: &Paths) -> Option<(u64, u64)> {
    paths.socket.symlink_metadata().ok().map(|found| (found.dev(), found.ino()))
}

fn channel(fd: Fd) -> Channel {
    Channel::new(fd, token(SERVER, Slot::Main))
}

impl Listener {
    /// What the client that started this server has claimed for it.
    pub fn inherited(paths: &Paths) -> Option<Self> {
        let claim = account::variable(CLAIM_VARIABLE)?;
        let (socket, lock) = claim.to_str()?.split_once(',')?;
        let take = |number: &str| Fd::inherited(number.parse().ok()?);
        Some(Self::new(paths, take(socket)?, take(lock)?))
    }

    pub fn claim(paths: &Paths) -> Result<Self> {
        let lock = if place::connect(paths)?.is_some() { None } else { place::lock(paths)? };
        let lock = lock.ok_or_else(|| {
            let message = format!("a server is already running on {}", paths.socket.display());
            Error::new(Code::BadRequest, message)
                .next("use it, or stop it with `harness daemon stop`")
        })?;
        Ok(Self::new(paths, place::listen(paths)?, lock))
    }

    fn new(paths: &Paths, main: Fd, lock: Fd) -> Self {
        let spare = paths.spare_address().and_then(|address| socket::listen(&address).ok());
        let sockets = [main].into_iter().chain(spare).map(channel).collect();
        Self { sockets, lock, identity: identity(paths), reserve: None }
    }

    /// The next connection from this user, with its pid.
    pub fn accept(&mut self, hub: &mut Hub) -> Option<(Fd, i32)> {
        if self.reserve.is_none() {
            self.reserve = File::open("/dev/null").ok();
        }
        let at = self.sockets.iter().position(|socket| socket.readable)?;
        hub.wake(SERVER);
        let connection = match socket::accept(&self.sockets[at].fd) {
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
        if at > 0 {
            self.bind_again(hub);
        }
        Some((connection, peer.pid))
    }

    /// Returns whether there was a client to turn away.
    fn turn_away(&mut self, at: usize, error: &io::Error) -> bool {
        self.reserve = None;
        let Ok(connection) = socket::accept(&self.sockets[at].fd) else { return false };
        refuse(&connection, &format!("the server cannot take a connection: {}", cause(error)));
        true
    }

    /// A client came by the spare address, so the file or its folder has been deleted.
    fn bind_again(&mut self, hub: &mut Hub) {
        if identity(&hub.paths).is_some() {
            return;
        }
        let bound = place::lock(&hub.paths).and_then(|lock| Ok((lock, place::listen(&hub.paths)?)));
        match bound {
            Ok((lock, socket)) => {
                // With no new lock, it is the old one that is still there.
                lock.into_iter().for_each(|lock| self.lock = lock);
                self.sockets[0].deregister(hub.registry());
                (self.sockets[0], self.identity) = (channel(socket), identity(&hub.paths));
                _ = self.sockets[0].register(hub.registry());
            }
            Err(error) => hub.journal.write(&error.message),
        }
    }

    /// Makes way for the next server.
    pub fn close(self, paths: &Paths) {
        if identity(paths) == self.identity {
            _ = fs::remove_file(&paths.socket);
        }
    }
}

pub fn refuse(connection: &Fd, message: &str) {
    let error = Error::new(Code::DaemonUnreachable, message)
        .next("end some clients, or raise the server's limit on open files");
    _ = connection.write(&frame::encode(Kind::Error, &frame::to_json(&error)));
}
