//! The server's own log. It holds faults and upgrades only, and never a scratchpad's name.
//!
//! A failure to write here is ignored, since there is nowhere else to report it.

use std::io::Write;
use std::os::fd::AsFd;

use super::rotating::RotatingFile;
use crate::config::paths::Paths;
use crate::limits::SERVER_LOG_BYTES;
use crate::sys::{clock, fd};
use crate::text;

pub fn write(paths: &Paths, message: &str) {
    let message = text::cut(message, 900);
    if paths.make_root().is_ok() {
        let line = format!("{} {}\n", text::timestamp(clock::unix_s()), text::inert(&message));
        _ = RotatingFile::new(paths.of_server("log"), SERVER_LOG_BYTES).append(line.as_bytes());
    }
    tell(&message);
}

/// In the foreground someone may be reading, but no one is waited for.
pub fn tell(message: &str) {
    let message = text::inert(message);
    if fd::wait_writable(std::io::stderr().as_fd(), 0) {
        _ = std::io::stderr().write_all(format!("harness: {message}\n").as_bytes());
    }
}
