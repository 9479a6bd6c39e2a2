//! Lending the user's terminal to the server, and taking it back however that ends.
//!
//! The server reads and writes the tty itself, so the client sleeps until a signal or the end. Job
//! control does not bind the server: the client leaves only once the server has closed the tty.

use std::io::{ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::{Client, refuse_errors, server_lost};
use crate::error::{Code, Context, Error, Result};
use crate::protocol::frame::{self, Kind};
use crate::protocol::{Attach, Close};
use crate::sys::tty::RawTty;
use crate::sys::{fd, pty, socket, tty};

/// How long a terminal may take nothing before its link counts as dead.
const WRITE_PATIENCE_MS: u32 = 1500;
/// How long a server that has been asked for the tty may take.
const SERVER_PATIENCE_MS: u32 = 3000;

const PUSH_TITLE: &[u8] = b"\x1b[22;0t";
const POP_TITLE: &[u8] = b"\x1b[23;0t";

/// The user's terminal, in raw mode until this is dropped.
pub struct Terminal {
    /// `None` only while the process is suspended.
    raw: Option<RawTty>,
    signals: SignalDelivery<UnixStream, SignalOnly>,
    /// It has stopped taking output, and a message would block.
    pub is_dead: bool,
    /// Keys that have been read from it, and that nothing has used yet.
    pub unread: Vec<u8>,
    /// Signals that have come, and have not been acted on yet.
    caught: Vec<i32>,
}

/// How an attach ended. The terminal has its default modes back.
pub struct Departure {
    pub close: Close,
    /// The signal that made the client ask to leave.
    pub signal: Option<i32>,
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

impl Terminal {
    pub fn open() -> Result<Self> {
        let watched = [SIGWINCH, SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGCONT];
        let signals = UnixStream::pair()
            .and_then(|(read, write)| SignalDelivery::with_pipe(read, write, SignalOnly, watched));
        let mut signals = signals.context(Code::Internal, || "cannot watch signals".into())?;
        let raw = Some(open_raw()?);
        // A background job has just waited to be continued.
        signals
            .pending()
            .filter(|&signal| signal != SIGCONT)
            .for_each(|signal| _ = signal_hook::low_level::raise(signal));
        Ok(Self { raw, signals, is_dead: false, unread: Vec::new(), caught: Vec::new() })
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
            match raw.fd.write(bytes) {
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
        let watched = [&[raw.fd.as_fd(), self.signal_fd()], others].concat();
        if self.caught.is_empty() && fd::wait_readable(&watched, timeout_ms)[0] {
            let mut buffer = [0; 4096];
            match raw.fd.read(&mut buffer) {
                Ok(count @ 1..) => self.unread.extend_from_slice(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => self.caught.push(SIGHUP),
            }
        }
        self.take_signals()
    }

    fn take_signals(&mut self) -> Vec<i32> {
        self.caught.extend(self.signals.pending());
        std::mem::take(&mut self.caught)
    }

    /// Can be read when a signal is pending.
    fn signal_fd(&self) -> BorrowedFd<'_> {
        self.signals.get_read().as_fd()
    }

    /// Puts the modes back, and takes raw mode anew. With `suspend`, the process stops in between.
    pub fn reopen(&mut self, suspend: bool) -> Result<()> {
        self.while_cooked(&|| _ = suspend.then(|| signal_hook::low_level::raise(SIGSTOP)))
    }

    /// Does something with the terminal's own modes back, such as printing.
    pub fn while_cooked<T>(&mut self, work: &dyn Fn() -> T) -> Result<T> {
        self.raw = None;
        let outcome = work();
        // `kill %1` continues a job in the background, where raw mode would stop it again.
        let ends = |signal: &i32| ![SIGWINCH, SIGTSTP, SIGCONT].contains(signal);
        if let Some(signal) = self.take_signals().into_iter().find(ends) {
            return Err(ended_by(signal));
        }
        (self.raw, self.is_dead) = (Some(open_raw()?), false);
        self.caught.extend(self.signals.pending().filter(|&signal| signal != SIGCONT));
        Ok(outcome)
    }

    /// Attaches, and sleeps until that ends. Unread keys go to the program, unless it is refused.
    pub fn lend(&mut self, client: &mut Client, options: &Attach) -> Result<Departure> {
        self.write(PUSH_TITLE);
        let mut undo = Vec::new();
        let outcome = self.pass_tty(client, options).and_then(|()| self.sleep(client, &mut undo));
        match &outcome {
            Ok(departure) => {
                self.unread.clone_from(&departure.close.typed.0);
                self.write(&departure.close.undo.0);
            }
            Err(_) if undo.is_empty() => {}
            Err(_) => self.write(&[&undo[..], b"\r\n\x1b[J"].concat()),
        }
        self.write(POP_TITLE);
        outcome
    }

    fn pass_tty(&self, client: &mut Client, options: &Attach) -> Result<()> {
        let raw = self.raw.as_ref().ok_or_else(server_lost)?;
        let mut options = Attach { shared: raw.shared, ..options.clone() };
        options.typed.0.extend_from_slice(&self.unread);
        let bytes = frame::encode(Kind::Attach, &frame::to_json(&options));
        let sent = socket::send_with_fd(&client.stream, &bytes, &raw.fd);
        sent.and_then(|sent| client.stream.write_all(&bytes[sent..])).map_err(|_| server_lost())
    }

    /// `undo` is kept as what the terminal needs if the server dies.
    fn sleep(&mut self, client: &mut Client, undo: &mut Vec<u8>) -> Result<Departure> {
        let mut leaving = None;
        loop {
            while let Some(frame) = client.try_receive()? {
                match refuse_errors(frame)? {
                    frame if frame.kind == Kind::Output => *undo = frame.payload,
                    frame if frame.kind == Kind::Close => {
                        return Ok(Departure { close: frame.json()?, signal: leaving });
                    }
                    _ => {}
                }
            }
            let (watched, patience) =
                ([client.as_fd(), self.signal_fd()], leaving.map(|_| SERVER_PATIENCE_MS));
            if self.caught.is_empty() && !fd::wait_readable(&watched, patience).contains(&true) {
                return Err(super::server_silent());
            }
            for signal in self.take_signals() {
                if signal == SIGWINCH {
                    client.send_frame(Kind::Resize, b"{}")?;
                } else if leaving.is_none_or(|earlier| earlier == SIGCONT || signal != SIGCONT) {
                    leaving = Some(signal);
                    client.send_frame(Kind::Close, b"{}")?;
                }
            }
        }
    }
}
