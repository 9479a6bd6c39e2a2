//! What the tests stand on: a private host, and terminals on it.

mod host;
#[allow(unsafe_code)]
#[path = "../../../src/sys/pty.rs"]
pub mod pty;
mod servers;
mod sshd;
mod terminal;
mod wire;

use std::time::{Duration, Instant};

pub use host::{Host, Outcome};
pub use servers::{Background, is_alive, recorder, signal};
pub use sshd::Sshd;
pub use terminal::{Screen, Terminal};
pub use wire::Wire;

pub const BINARY: &str = env!("CARGO_BIN_EXE_harness");

/// How long a condition may take to come true. Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(30);

/// Waits for a condition that offers nothing to block on, such as a file's contents.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < DEADLINE, "timed out waiting for {what}");
        std::thread::park_timeout(Duration::from_millis(5));
    }
}

/// Sleeps until there is something to read, or the time is up.
pub fn readable(fd: impl std::os::fd::AsFd, timeout: Duration) -> bool {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    let mut polled = [PollFd::new(fd.as_fd(), PollFlags::POLLIN)];
    poll(&mut polled, PollTimeout::try_from(timeout).unwrap()).is_ok_and(|ready| ready > 0)
}
