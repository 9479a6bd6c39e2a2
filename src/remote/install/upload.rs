//! Sends a binary on ssh's stdin, once the host has said what it is, and shows how far that has got.

use std::io::{self, ErrorKind, IsTerminal, PipeWriter, Write, stderr};
use std::os::fd::AsFd;
use std::process::Stdio;

use crate::cmdline::output;
use crate::error::Result;
use crate::remote::call::{Awaited, Feed};
use crate::remote::outcome::Outcome;
use crate::remote::relay::Heard;
use crate::sys::fd;
use crate::text::inert;

/// The line that the script waits for.
const GO: &[u8] = b"\n";

pub struct Upload<'a> {
    host: &'a str,
    bytes: &'a [u8],
    /// Is given what `uname -sm` says there, and may refuse it.
    check: &'a dyn Fn(&str) -> Result<()>,
    /// Closed when there is no more to send.
    pipe: Option<PipeWriter>,
    /// `None` until the check has passed.
    sent: Option<usize>,
    /// What a terminal shows, on a line that has not been ended.
    percent: Option<usize>,
}

impl<'a> Upload<'a> {
    pub fn new(host: &'a str, bytes: &'a [u8], check: &'a dyn Fn(&str) -> Result<()>) -> Self {
        Self { host, bytes, check, pipe: None, sent: None, percent: None }
    }

    fn heading(&self) -> String {
        format!("copying {:.1} MB to {}", self.bytes.len() as f64 / 1e6, inert(self.host))
    }

    fn show_progress(&mut self, sent: usize) {
        let percent = (sent as u64 * 100 / self.bytes.len() as u64) as usize;
        if stderr().is_terminal() && self.percent.replace(percent) != Some(percent) {
            // It is only a courtesy, so a failure is passed over.
            _ = write!(stderr(), "\rharness: {}: {percent}% ", self.heading());
        }
    }

    fn end(&mut self) {
        self.pipe = None;
        if self.percent.take().is_some() {
            _ = writeln!(stderr());
        }
    }
}

impl Feed for Upload<'_> {
    fn stdin(&mut self) -> io::Result<Stdio> {
        let (reader, writer) = io::pipe()?;
        fd::set_nonblocking(&writer, true)?;
        self.pipe = Some(writer);
        Ok(reader.into())
    }

    fn advance(&mut self, heard: &Heard) -> Result<Option<Outcome>> {
        let (Some(pipe), Some(machine)) = (&self.pipe, &heard.machine) else { return Ok(None) };
        if self.sent.is_none() {
            (self.check)(machine)?;
            if !stderr().is_terminal() {
                output::note(&self.heading());
            }
            // The pipe is empty. If it has closed, the next write shows that.
            _ = fd::write(pipe, GO);
        }
        let mut sent = self.sent.unwrap_or(0);
        let is_closed = match fd::write(pipe, &self.bytes[sent..]) {
            Ok(count) => {
                sent += count;
                false
            }
            Err(error) => error.kind() != ErrorKind::WouldBlock,
        };
        self.sent = Some(sent);
        self.show_progress(sent);
        if is_closed || sent == self.bytes.len() {
            self.end();
        }
        Ok(None)
    }

    fn awaited(&self) -> Awaited<'_> {
        let pipe = self.pipe.as_ref().filter(|_| self.sent.is_some());
        Awaited { writable: pipe.map(AsFd::as_fd), ..Awaited::default() }
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        self.end();
    }
}
