//! Ways to wait that cannot hang. Every wait in the tests comes down to one of these, or to a
//! socket's timeout.

use std::net::TcpStream;
use std::os::fd::AsFd;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// How long a condition may take to come true. Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(30);

/// Waits for a condition that offers nothing to block on, such as a file's contents.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_within(DEADLINE, condition), "timed out waiting for {what}");
}

pub fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        if began.elapsed() > limit {
            return false;
        }
        std::thread::park_timeout(began.elapsed().min(Duration::from_millis(5)));
    }
    true
}

/// Sleeps until there is something to read, or the time is up.
pub fn readable(fd: impl AsFd, timeout: Duration) -> bool {
    let mut polled = [PollFd::new(fd.as_fd(), PollFlags::POLLIN)];
    poll(&mut polled, PollTimeout::try_from(timeout).unwrap()).is_ok_and(|ready| ready > 0)
}

/// Connects to a port of this machine.
pub fn connect_to_port(port: u16) -> std::io::Result<TcpStream> {
    TcpStream::connect_timeout(&([127, 0, 0, 1], port).into(), DEADLINE)
}

/// A thread for calls that take no timeout, such as `accept`. If it hangs it is left behind.
pub struct Task<T>(Receiver<T>);

impl<T: Send + 'static> Task<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (sender, receiver) = channel();
        // The send fails only if the test has stopped waiting.
        std::thread::spawn(move || _ = sender.send(work()));
        Self(receiver)
    }

    #[track_caller]
    pub fn finish(self, what: &str) -> T {
        match self.0.recv_timeout(DEADLINE) {
            Ok(result) => result,
            Err(RecvTimeoutError::Timeout) => panic!("timed out waiting for {what}"),
            Err(RecvTimeoutError::Disconnected) => panic!("a panic while waiting for {what}"),
        }
    }
}
