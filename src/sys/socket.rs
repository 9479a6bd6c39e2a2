//! Unix sockets: who is at the other end, and passing a descriptor.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;

use nix::libc;
use nix::sys::socket::{self, ControlMessage, MsgFlags, getsockopt, sockopt};
use nix::sys::stat::{Mode, umask};

use super::fd::{self, retry};

/// The longest path that a socket can have.
pub const PATH_BYTES: usize = if cfg!(target_os = "linux") { 107 } else { 103 };

pub struct Peer {
    pub uid: u32,
    pub pid: i32,
}

#[cfg(target_os = "linux")]
pub fn peer(socket: &impl AsFd) -> io::Result<Peer> {
    let credentials = getsockopt(socket, sockopt::PeerCredentials)?;
    Ok(Peer { uid: credentials.uid(), pid: credentials.pid() })
}

#[cfg(target_os = "macos")]
pub fn peer(socket: &impl AsFd) -> io::Result<Peer> {
    let (uid, _) = nix::unistd::getpeereid(socket)?;
    Ok(Peer { uid: uid.as_raw(), pid: getsockopt(socket, sockopt::LocalPeerPid).unwrap_or(0) })
}

/// Listens on a socket that is private from its first moment, and never blocks.
pub fn listen(address: &SocketAddr) -> io::Result<OwnedFd> {
    // The mask is the whole process's, and a thread may be making a folder that it must enter.
    let before = umask(Mode::from_bits_truncate(0o077));
    let listener = UnixListener::bind_addr(address);
    umask(before);
    let listener = listener?;
    if let Some(path) = address.as_pathname() {
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    listener.set_nonblocking(true)?;
    Ok(listener.into())
}

/// A second address for the server on `path`, which outlives the file.
#[cfg(target_os = "linux")]
pub fn spare_address(name_of: impl Fn(&[u8]) -> String, path: &Path) -> Option<SocketAddr> {
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::fs::MetadataExt;

    // Containers and chroots may share these names, and have different files under one path.
    let identity = |path| std::fs::metadata(path).map(|found| (found.dev(), found.ino())).ok();
    let place = format!("{:?}{:?}{path:?}", identity("/"), identity("/proc/self/ns/mnt"));
    let name = format!("harness-{}-{}", super::account::uid(), name_of(place.as_bytes()));
    SocketAddr::from_abstract_name(name).ok()
}

#[cfg(not(target_os = "linux"))]
pub fn spare_address(_: impl Fn(&[u8]) -> String, _: &Path) -> Option<SocketAddr> {
    None
}

/// Returns a connection that never blocks and closes on `exec`.
pub fn accept(listener: impl AsFd) -> io::Result<OwnedFd> {
    let connection = retry(|| socket::accept(&listener))?;
    fd::set_close_on_exec(connection.as_raw_fd(), true);
    fd::set_nonblocking(&connection, true)?;
    Ok(connection)
}

pub fn send_with_fd(socket: &impl AsFd, bytes: &[u8], passed: &impl AsRawFd) -> io::Result<usize> {
    send_with_fds(socket.as_fd(), bytes, &[passed.as_raw_fd()])
}

/// At most a dozen, which is what `receive_with_fds` has room for.
pub fn send_with_fds(socket: BorrowedFd, bytes: &[u8], passed: &[RawFd]) -> io::Result<usize> {
    let rights = (!passed.is_empty()).then_some(ControlMessage::ScmRights(passed));
    let data = [IoSlice::new(bytes)];
    let socket = socket.as_raw_fd();
    retry(|| socket::sendmsg::<()>(socket, &data, rights.as_slice(), MsgFlags::empty(), None))
}

/// Reads from a socket. The last descriptor that came with the bytes is left in `passed`.
pub fn receive(
    socket: BorrowedFd,
    buffer: &mut [u8],
    passed: &mut Option<OwnedFd>,
) -> io::Result<usize> {
    let mut all = Vec::new();
    let count = receive_with_fds(socket, buffer, &mut all)?;
    *passed = all.pop().or(passed.take());
    Ok(count)
}

/// Reads from a socket, and adds the descriptors that came with the bytes to `passed`.
///
/// nix hides the descriptors of a truncated message, which would leak them.
pub fn receive_with_fds(
    socket: BorrowedFd,
    buffer: &mut [u8],
    passed: &mut Vec<OwnedFd>,
) -> io::Result<usize> {
    let mut data = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let mut control = [0_u64; 8];
    // SAFETY: zero is a valid value for every field.
    let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
    message.msg_iov = &mut data;
    message.msg_iovlen = 1;
    message.msg_control = control.as_mut_ptr().cast();
    message.msg_controllen = size_of_val(&control) as _;
    let count = retry(|| {
        // SAFETY: the message points at two buffers, of the stated lengths, that outlive the call.
        nix::errno::Errno::result(unsafe { libc::recvmsg(socket.as_raw_fd(), &mut message, 0) })
    })?;
    // SAFETY: the kernel filled `control` in. No more is read than its header and its size allow,
    // and each number there is a new descriptor that nothing else owns.
    unsafe {
        let header = libc::CMSG_FIRSTHDR(&message);
        if !header.is_null() && (*header).cmsg_type == libc::SCM_RIGHTS {
            let end = ((*header).cmsg_len as usize).min(size_of_val(&control));
            let numbers = libc::CMSG_DATA(header).cast::<libc::c_int>();
            for index in 0..(end - libc::CMSG_LEN(0) as usize) / size_of::<libc::c_int>() {
                let number = numbers.add(index).read_unaligned();
                fd::set_close_on_exec(number, true);
                passed.push(OwnedFd::from_raw_fd(number));
            }
        }
    }
    Ok(count as usize)
}
