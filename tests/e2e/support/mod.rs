//! What the tests stand on: a private host, and terminals on it.

mod host;
#[allow(unsafe_code)]
#[path = "../../../src/sys/pty.rs"]
pub mod pty;

use std::time::{Duration, Instant};

pub use host::{Host, Outcome};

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
