//! The server's own log. It holds faults and upgrades only, and never a scratchpad's name.

use std::io::Write;
use std::os::fd::AsFd;

use super::rotating::RotatingFile;
use crate::config::paths::Paths;
use crate::limits::SERVER_LOG_BYTES;
use crate::sys::{clock, fd};
use crate::text;

pub struct Journal(Paths);

impl Journal {
    pub fn new(paths: &Paths) -> Self {
        Self(paths.clone())
    }

    pub fn write(&self, message: &str) {
        let message = text::cut(message, 900);
        if self.0.make_root().is_ok() {
            let line = format!("{} {}\n", text::timestamp(clock::unix_s()), text::inert(&message));
            _ = RotatingFile::new(self.0.of_server("log"), SERVER_LOG_BYTES)
                .append(line.as_bytes());
        }
        Self::tell(&message);
    }

    /// In the foreground someone may be reading, but no one is waited for.
    pub fn tell(message: &str) {
        let message = text::inert(message);
        if fd::wait_writable(std::io::stderr().as_fd(), 0) {
            _ = std::io::stderr().write_all(format!("harness: {message}\n").as_bytes());
        }
    }
}
