//! One run of `ssh`: passing on its input and its output, and how it ended.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::Signal;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};

use super::failure;
use super::outcome::Outcome;
use super::relay::{Heard, Relay};
use crate::client::Signals;
use crate::error::{Code, Context, Result};
use crate::sys::{clock, fd, process};

/// What gives ssh its input. No method may block.
pub trait Feed {
    fn stdin(&mut self) -> io::Result<Stdio>;

    /// Passes on what it can. An outcome ends the run.
    fn advance(&mut self, _heard: &Heard) -> Result<Option<Outcome>> {
        Ok(None)
    }

    /// What must happen before it can do more.
    fn awaited(&self) -> Awaited<'_> {
        Awaited::default()
    }

    /// The user's terminal has another size.
    fn resize(&mut self) {}
}

#[derive(Default)]
pub struct Awaited<'a> {
    pub readable: Option<BorrowedFd<'a>>,
    pub writable: Option<BorrowedFd<'a>>,
    /// On the monotonic clock.
    pub until_ms: Option<u64>,
}

/// ssh reads for itself.
pub enum Direct {
    Stdin,
    /// ssh would swallow the input of a `while read` loop.
    Nothing,
}

impl Feed for Direct {
    fn stdin(&mut self) -> io::Result<Stdio> {
        Ok(match self {
            Self::Stdin => Stdio::inherit(),
            Self::Nothing => Stdio::null(),
        })
    }
}

/// Runs ssh, and catches the signals that would end this process before it has tidied up.
pub struct Caller {
    signals: Signals,
    is_resized: bool,
}

impl Caller {
    pub fn new() -> Result<Self> {
        let ending = Signals::heeded(&[SIGHUP, SIGINT, SIGQUIT, SIGTERM]);
        Ok(Self { signals: Signals::watch(ending.chain([SIGCHLD, SIGWINCH]))?, is_resized: false })
    }

    /// Can be read when a signal is pending.
    pub fn signal_fd(&self) -> BorrowedFd<'_> {
        self.signals.as_fd()
    }

    /// A signal that asks this process to end, if one has come.
    pub fn take_signal(&mut self) -> Option<i32> {
        let signals: Vec<i32> = self.signals.pending().collect();
        self.is_resized |= signals.contains(&SIGWINCH);
        signals.into_iter().rfind(|signal| ![SIGCHLD, SIGWINCH].contains(signal))
    }

    pub fn call(
        &mut self,
        mut command: Command,
        feed: &mut dyn Feed,
        relay: &mut Relay,
    ) -> Result<Outcome> {
        command.stdin(feed.stdin().map_err(failure::cannot_start)?);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(failure::cannot_start)?;
        // It holds ssh's end of the input.
        drop(command);
        let outcome = self.follow(&mut child, feed, relay);
        if let Ok(None) = child.try_wait() {
            process::signal(child.id() as i32, Signal::SIGTERM);
            // Its status adds nothing to the outcome.
            _ = child.wait();
        }
        outcome
    }

    fn follow(
        &mut self,
        child: &mut Child,
        feed: &mut dyn Feed,
        relay: &mut Relay,
    ) -> Result<Outcome> {
        let mut pipes =
            [child.stderr.take().map(OwnedFd::from), child.stdout.take().map(OwnedFd::from)];
        for pipe in pipes.iter().flatten() {
            fd::set_nonblocking(pipe, true)
                .context(Code::Internal, || "cannot read from ssh".into())?;
        }
        let mut buffer = vec![0; 64 * 1024];
        // A shared connection or a proxy can outlive ssh and hold the pipes, so no EOF is awaited.
        loop {
            // Signals are taken first, or the one that says that ssh has ended could be missed.
            if let Some(signal) = self.take_signal() {
                return Ok(Outcome::Signalled(signal));
            }
            let status = child.try_wait().context(Code::Internal, || "lost ssh".into())?;
            if std::mem::take(&mut self.is_resized) && status.is_none() {
                feed.resize();
                // It has had the signal too, but may have looked too soon.
                process::signal(child.id() as i32, Signal::SIGWINCH);
            }
            let is_idle = !pass_output(&mut pipes, &mut buffer, relay)?;
            match status {
                Some(status) if is_idle => {
                    let signalled = self.take_signal().map(Outcome::Signalled);
                    return Ok(signalled.unwrap_or_else(|| relay.outcome(status.code())));
                }
                Some(_) => continue,
                None => {}
            }
            if let Some(outcome) = feed.advance(&relay.heard)? {
                return Ok(outcome);
            }
            if is_idle {
                let Awaited { readable, writable, until_ms } = feed.awaited();
                let mut watched = vec![self.signal_fd()];
                watched.extend(pipes.iter().flatten().map(OwnedFd::as_fd).chain(readable));
                let left = until_ms.map(|until| until.saturating_sub(clock::monotonic_ms()));
                fd::wait_for_either(&watched, writable, left.map(|ms| ms.min(60_000) as u32));
            }
        }
    }
}

/// Reads stderr and stdout once each. Returns whether there was anything.
fn pass_output(
    pipes: &mut [Option<OwnedFd>; 2],
    buffer: &mut [u8],
    relay: &mut Relay,
) -> Result<bool> {
    let mut has_read = false;
    for (pipe, is_stdout) in pipes.iter_mut().zip([false, true]) {
        match pipe.as_ref().map(|pipe| fd::read(pipe, buffer)) {
            Some(Ok(count @ 1..)) => {
                has_read = true;
                relay.pass(&buffer[..count], is_stdout)?;
            }
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            _ => *pipe = None,
        }
    }
    Ok(has_read)
}
