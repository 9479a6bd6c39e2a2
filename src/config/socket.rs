//! Finding the server on a socket, and claiming the socket for a new one.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use super::paths::Paths;
use crate::error::{Code, Context, Error, Result};
use crate::sys::fd;
use crate::sys::{account, socket};

/// Tells a server that was started for a client which descriptors are its socket and its lock.
pub const CLAIM_VARIABLE: &str = "HARNESS_CLAIM";

/// The socket and the lock that this variable names.
pub fn inherited_claim() -> Option<(OwnedFd, OwnedFd)> {
    let claim = account::variable(CLAIM_VARIABLE)?;
    let (socket, lock) = claim.to_str()?.split_once(',')?;
    let take = |number: &str| fd::inherited(number.parse().ok()?);
    Some((take(socket)?, take(lock)?))
}

/// Connects to a server of this user's; `None` if none is running.
pub fn connect(paths: &Paths) -> Result<Option<UnixStream>> {
    paths.check_socket_folder()?;
    let shown = paths.socket.display();
    let is_ours =
        |stream: &UnixStream| socket::peer(stream).is_ok_and(|peer| peer.uid == account::uid());
    match UnixStream::connect(&paths.socket) {
        Ok(stream) if is_ours(&stream) => Ok(Some(stream)),
        Ok(_) => {
            Err(Error::new(Code::DaemonUnreachable, format!("another user's server is on {shown}"))
                .next("set HARNESS_SOCKET to a path in a folder of your own"))
        }
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => Ok(None),
        // Anyone can listen on the spare address, so a stranger there is passed over, not waited for.
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Ok(paths.spare_address().and_then(|address| {
                let stream = UnixStream::from(mio::net::UnixStream::connect_addr(&address).ok()?);
                (is_ours(&stream) && stream.set_nonblocking(false).is_ok()).then_some(stream)
            }))
        }
        Err(error) => Err(error).or_next(
            Code::DaemonUnreachable,
            || format!("cannot connect to {shown}"),
            "check the owner and the permissions of that path",
        ),
    }
}

/// Takes the lock that one server at a time holds; `None` if another has it.
pub fn lock(paths: &Paths) -> Result<Option<OwnedFd>> {
    let lock = paths.open_lock()?;
    let failed = || format!("cannot lock {}", paths.socket.display());
    let next = "set HARNESS_SOCKET to a path on a local file system";
    Ok(fd::try_lock(&lock).or_next(Code::DaemonUnreachable, failed, next)?.then(|| lock.into()))
}

/// Listens on the path, in place of any socket that a dead server left. The caller holds the lock.
pub fn listen(paths: &Paths) -> Result<OwnedFd> {
    let path = &paths.socket;
    let bind = || {
        if let Ok(found) = path.symlink_metadata() {
            if !found.file_type().is_socket() {
                return Err(io::Error::other("something that is not a socket is there"));
            }
            match UnixStream::connect(path) {
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                    std::fs::remove_file(path)?
                }
                other => return Err(other.err().unwrap_or(ErrorKind::AddrInUse.into())),
            }
        }
        socket::listen(&SocketAddr::from_pathname(path)?)
    };
    let failed = || format!("cannot listen on {}", path.display());
    bind().or_next(
        Code::DaemonUnreachable,
        failed,
        "move that away, or set HARNESS_SOCKET to another path",
    )
}
