//! The user's keys on their way to ssh, during an attach.
//!
//! They pass through here so that a link that has frozen can still be left. ssh reads them from a PTY
//! of ours, from which it also takes the terminal's modes and size. It asks for a password at the
//! real terminal, which is left alone until the far end has spoken.

use std::fs::File;
use std::io::{self, ErrorKind, Stdin, stdin};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;

use signal_hook::consts::SIGHUP;

use super::call::{Awaited, Feed};
use super::chord::Chord;
use super::outcome::Outcome;
use super::relay::Heard;
use crate::error::{Code, Context, Result};
use crate::sys::{clock, fd, pty, tty};

/// How long the far end has to answer a detach.
const DETACH_PATIENCE_MS: u64 = 500;
/// With so much that ssh has not taken, no more is read.
const UNSENT_BYTES: usize = 1024 * 1024;

pub struct Keyboard {
    terminal: Stdin,
    master: OwnedFd,
    slave: File,
    is_raw: bool,
    unsent: Vec<u8>,
    /// `None` until the far end has named the keys.
    chord: Option<Chord>,
    /// After the keys that detach: when this end leaves by itself, and `Heard::bytes` at the keys. Any
    /// more output shows that the link works, and cancels it.
    detach: Option<(u64, u64)>,
    /// For a link that has beats: how long it may be silent, and when that is up.
    silence_ms: Option<u64>,
    silent_at: Option<u64>,
}

impl Keyboard {
    /// The caller gives the terminal its modes back.
    pub fn open(silence_ms: Option<u64>) -> Result<Self> {
        let opened = pty::open(0, 0).and_then(|(master, slave)| {
            tty::set_modes(&slave, &tty::modes(stdin())?)?;
            Ok((master, slave))
        });
        let failed = || "cannot open a PTY for ssh".into();
        let (master, slave) = opened.or_next(Code::SpawnFailed, failed, "see `harness doctor`")?;
        let mut keyboard = Self {
            terminal: stdin(),
            master,
            slave,
            is_raw: false,
            unsent: Vec::new(),
            chord: None,
            detach: None,
            silence_ms,
            silent_at: None,
        };
        keyboard.resize();
        Ok(keyboard)
    }

    fn wants_keys(&self) -> bool {
        self.is_raw && self.unsent.len() < UNSENT_BYTES
    }

    /// Fails if the terminal has gone.
    fn read_keys(&mut self, heard: &Heard) -> io::Result<()> {
        if !self.is_raw && heard.bytes > 0 {
            tty::set_modes(&self.terminal, &tty::raw(tty::modes(&self.terminal)?))?;
            self.is_raw = true;
        }
        if !self.wants_keys() || !fd::wait_readable(&[self.terminal.as_fd()], Some(0))[0] {
            return Ok(());
        }
        let mut buffer = [0; 4096];
        let keys = match fd::read(&self.terminal, &mut buffer) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
            count => &buffer[..count?],
        };
        self.unsent.extend_from_slice(keys);
        if self.chord.as_mut().is_some_and(|chord| chord.is_in(keys)) {
            self.detach.get_or_insert((clock::monotonic_ms() + DETACH_PATIENCE_MS, heard.bytes));
        }
        Ok(())
    }
}

impl Feed for Keyboard {
    fn stdin(&mut self) -> io::Result<Stdio> {
        Ok(self.slave.try_clone()?.into())
    }

    fn advance(&mut self, heard: &Heard) -> Result<Option<Outcome>> {
        if let (None, Some(keys)) = (&self.chord, &heard.viewing) {
            self.chord = Some(Chord::new(keys));
        }
        self.detach.take_if(|(_, bytes)| heard.bytes > *bytes);
        if self.read_keys(heard).is_err() {
            return Ok(Some(Outcome::Signalled(SIGHUP)));
        }
        // With the slave held open, a write fails only while the PTY is full.
        if !self.unsent.is_empty()
            && let Ok(count) = fd::write(&self.master, &self.unsent)
        {
            self.unsent.drain(..count);
        }
        let silence_ms = self.silence_ms.filter(|_| heard.viewing.is_some());
        self.silent_at = silence_ms.map(|ms| heard.last_ms + ms);
        let now = clock::monotonic_ms();
        if self.detach.is_some_and(|(at, _)| now >= at) {
            return Ok(Some(Outcome::Left));
        }
        Ok(self.silent_at.filter(|&at| now >= at).map(|_| Outcome::Silent))
    }

    fn awaited(&self) -> Awaited<'_> {
        Awaited {
            readable: self.wants_keys().then(|| self.terminal.as_fd()),
            writable: (!self.unsent.is_empty()).then(|| self.master.as_fd()),
            until_ms: self.detach.map(|(at, _)| at).into_iter().chain(self.silent_at).min(),
        }
    }

    fn resize(&mut self) {
        // This fails only for a terminal that has gone, which the next read shows.
        _ = pty::size(&self.terminal).and_then(|size| pty::set_size(&self.slave, size));
    }
}
