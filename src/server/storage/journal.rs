//! The server's own log. It holds faults and upgrades only, and never a scratchpad's name.
//!
//! A failure to write here is ignored, since there is nowhere else to report it.

use std::collections::VecDeque;
use std::io::Write;
use std::os::fd::AsFd;
use std::sync::Mutex;

use crate::config::paths::Paths;
use crate::limits::SERVER_LOG_BYTES;
use crate::server::reactor::{Task, Workers, lock};
use crate::stored::RotatingFile;
use crate::sys::{clock, fd};
use crate::text;

/// Lines for stderr that no thread has taken yet. The first stays until it is written.
static UNTOLD: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());
/// Past this, a line is only in the file.
const UNTOLD_LINES: usize = 256;

/// For a process that has no loop to hold, or cannot wait for a thread.
pub fn write(paths: &Paths, message: &str) {
    tell(&append(paths, message));
}

/// For the loop. The file is in ROOT, but stderr may be a file on any mount.
pub fn write_from_loop(paths: &Paths, message: &str, workers: &Workers) {
    let message = append(paths, message);
    let mut untold = lock(&UNTOLD);
    let is_first = untold.is_empty();
    if untold.len() < UNTOLD_LINES {
        untold.push_back(message.clone());
    }
    drop(untold);
    if is_first {
        workers.run(Task::Server, move || {
            let mut next = Some(message);
            while let Some(message) = next {
                tell(&message);
                let mut untold = lock(&UNTOLD);
                untold.pop_front();
                next = untold.front().cloned();
            }
        });
    }
}

/// Returns as much of the message as is kept.
fn append(paths: &Paths, message: &str) -> String {
    let message = text::cut(message, 900);
    if paths.make_root().is_ok() {
        let line = format!("{} {}\n", text::timestamp(clock::unix_s()), text::inert(&message));
        _ = RotatingFile::new(paths.of_server("log"), SERVER_LOG_BYTES).append(line.as_bytes());
    }
    message
}

/// In the foreground someone may be reading, but no one is waited for.
pub fn tell(message: &str) {
    let message = text::inert(message);
    if fd::wait_writable(std::io::stderr().as_fd(), 0) {
        _ = std::io::stderr().write_all(format!("harness: {message}\n").as_bytes());
    }
}
