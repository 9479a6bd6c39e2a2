//! The user's terminal while the client holds it: raw mode, keys, signals, and a link that stalls.

use std::io::ErrorKind;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::flag;
use signal_hook::low_level::{raise, unregister};

use super::signals::Signals;
use crate::config::tty_modes::TtyModes;
use crate::error::{Code, Context, Error, Result};
use crate::sys::tty::RawTty;
use crate::sys::{fd, pty, tty};

/// How long a terminal may take nothing before its link counts as dead.
const WRITE_PATIENCE_MS: u32 = 1500;

/// The user's terminal, in raw mode until this is dropped.
pub struct Tty {
    /// `None` only while the process is suspended.
    raw: Option<RawTty>,
    signals: Signals,
    /// It has stopped taking output, and a message would block.
    pub is_dead: bool,
    /// Keys that have been read from it, and that nothing has used yet.
    pub unread: Vec<u8>,
    /// Signals that have come, and have not been acted on yet.
    caught: Vec<i32>,
}

fn open_raw() -> Result<RawTty> {
    RawTty::open().or_next(
        Code::BadRequest,
        || "cannot use this terminal".into(),
        "attach from another",
    )
}

/// The error for a signal that ends the client while it is not attached.
pub fn ended_by(signal: i32) -> Error {
    let message = match signal {
        SIGHUP => "the terminal hung up".into(),
        _ => format!("ended by signal {signal}"),
    };
    Error::new(Code::Internal, message)
        .next("the programs run on; return with `harness attach`")
        .exit(128 + signal as u8)
}

impl Tty {
    pub fn open() -> Result<Self> {
        let watched = [SIGWINCH, SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGCONT];
        let mut signals = Signals::watch(watched)?;
        let raw = Some(open_raw()?);
        // A background job stops in `open_raw` until it is continued, and that SIGCONT is no news.
        let caught = signals.pending().filter(|&signal| signal != SIGCONT).collect();
        Ok(Self { raw, signals, is_dead: false, unread: Vec::new(), caught })
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if let Some(raw) = self.raw.as_ref().filter(|_| !self.is_dead) {
            // A stalled link may come back, and then these bytes matter more than those before.
            if !fd::wait_writable(raw.fd.as_fd(), WRITE_PATIENCE_MS) {
                tty::discard_output(&raw.fd);
            }
            self.is_dead = raw.write_all(bytes, WRITE_PATIENCE_MS).is_err();
        }
    }

    /// Waits out a stalled link, unless a signal asks for something more urgent than a redraw.
    pub fn write_patiently(&mut self, mut bytes: &[u8]) {
        while let Some(raw) = self.raw.as_ref().filter(|_| !self.is_dead && !bytes.is_empty()) {
            match fd::write(&raw.fd, bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() != ErrorKind::WouldBlock => self.is_dead = true,
                Err(_) if self.caught.iter().any(|&signal| signal != SIGWINCH) => {
                    return self.write(bytes);
                }
                Err(_) => {
                    fd::wait_writable(raw.fd.as_fd(), WRITE_PATIENCE_MS);
                    self.caught.extend(self.signals.pending());
                }
            }
        }
    }

    /// Columns and rows.
    pub fn size(&self) -> (usize, usize) {
        match self.raw.as_ref().and_then(|raw| pty::size(&raw.fd).ok()) {
            Some([cols, rows, ..]) if cols > 0 && rows > 0 => (cols.into(), rows.into()),
            _ => (80, 24),
        }
    }

    /// Sleeps until there are keys, which go to `unread`, or a signal, or one of `others` can be
    /// read, or the time is up. Returns the signals; a terminal that has gone counts as SIGHUP.
    pub fn wait(&mut self, others: &[BorrowedFd], timeout_ms: Option<u32>) -> Vec<i32> {
        let Some(raw) = self.raw.as_ref().filter(|_| !self.is_dead) else { return vec![SIGHUP] };
        let watched = [&[raw.fd.as_fd(), self.signals.as_fd()], others].concat();
        if self.caught.is_empty() && fd::wait_readable(&watched, timeout_ms)[0] {
            let mut buffer = [0; 4096];
            match fd::read(&raw.fd, &mut buffer) {
                Ok(count @ 1..) => self.unread.extend_from_slice(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => self.caught.push(SIGHUP),
            }
        }
        self.take_signals()
    }

    /// Sleeps without reading keys, until there is a signal or `other` can be read. Returns the
    /// signals, or `None` if the time is up.
    pub(super) fn wait_for_signals(
        &mut self,
        other: BorrowedFd,
        timeout_ms: Option<u32>,
    ) -> Option<Vec<i32>> {
        let watched = [other, self.signals.as_fd()];
        if self.caught.is_empty() && !fd::wait_readable(&watched, timeout_ms).contains(&true) {
            return None;
        }
        Some(self.take_signals())
    }

    fn take_signals(&mut self) -> Vec<i32> {
        self.caught.extend(self.signals.pending());
        std::mem::take(&mut self.caught)
    }

    /// Its own modes, which it has whenever the client does not hold it.
    pub fn cooked_modes(&self) -> Option<TtyModes> {
        self.raw.as_ref().map(|raw| TtyModes::of(&raw.cooked))
    }

    pub(super) fn raw(&self) -> Option<&RawTty> {
        self.raw.as_ref()
    }

    /// Puts the modes back, and takes raw mode anew. With `suspend`, the process stops in between.
    pub fn reopen(&mut self, suspend: bool) -> Result<()> {
        self.while_cooked(|| {
            if suspend {
                // Only a signal that does not exist can fail to be raised.
                _ = raise(SIGSTOP);
            }
        })
    }

    /// Leaves the terminal to work that runs other programs on it. Ctrl-Z stops this process along
    /// with those, and Ctrl-C ends only the work.
    pub fn hand_over<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        // Keys that were typed ahead were meant for the work.
        self.unread.clear();
        self.raw = None;
        let stops = flag::register_conditional_default(SIGTSTP, Arc::new(AtomicBool::new(true)));
        let outcome = work();
        if let Ok(stops) = stops {
            unregister(stops);
        }
        self.caught.extend(self.signals.pending().filter(|&signal| signal != SIGINT));
        self.while_cooked(|| outcome)
    }

    /// Does something with the terminal's own modes back, such as printing.
    pub fn while_cooked<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        self.raw = None;
        let outcome = work();
        // `kill %1` continues a job in the background, where raw mode would stop it again.
        let ends = |signal: &i32| ![SIGWINCH, SIGTSTP, SIGCONT].contains(signal);
        if let Some(signal) = self.take_signals().into_iter().find(ends) {
            return Err(ended_by(signal));
        }
        self.raw = Some(open_raw()?);
        self.is_dead = false;
        self.caught.extend(self.signals.pending().filter(|&signal| signal != SIGCONT));
        Ok(outcome)
    }
}
