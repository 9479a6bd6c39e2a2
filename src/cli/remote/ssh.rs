//! One run of `ssh`: its options, passing its output on, and how it ended.

use std::io::{ErrorKind, Write, stderr};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::Signal;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::failure;
use super::marks::{Piece, Reader};
use super::order::Order;
use super::tidy::Traces;
use crate::cli::output;
use crate::error::{Code, Context, Result};
use crate::sys::fd::{self, Fd};
use crate::sys::process;
use crate::sys::tty::SavedModes;

/// A line of `ssh -G`, by its start, and the option that it calls for. The user's choices stand.
const ADJUSTMENTS: [(&str, &str); 3] = [
    // Without these, a link that has gone silent is not noticed for hours.
    ("serveraliveinterval 0", "ServerAliveInterval=5"),
    ("connecttimeout none", "ConnectTimeout=15"),
    // ssh refuses to have two commands.
    ("remotecommand ", "RemoteCommand=none"),
];
/// How much of what ssh says is kept, for its last line.
const KEPT_BYTES: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// A terminal there stands in for this one.
    Terminal,
    Stream,
    /// ssh would swallow the input of a `while read` loop.
    Nothing,
}

#[derive(Clone)]
pub enum Ending {
    /// With this exit code.
    Finished(u8),
    /// ssh gave up before the order arrived, with these last words.
    Unreached(String),
    /// The same after it had arrived.
    Dropped(String),
    /// No harness is on this kind of machine.
    Missing(String),
    /// The login worked, but ended with this status before harness had the order.
    NotBegun(i32),
    /// This process was sent a signal.
    Signalled(i32),
}

pub struct Ssh<'a> {
    pub host: &'a str,
    /// Some run has painted a harness on this terminal.
    pub has_painted: bool,
    input: Input,
    options: Vec<&'static str>,
    signals: SignalDelivery<UnixStream, SignalOnly>,
}

impl<'a> Ssh<'a> {
    pub fn new(host: &'a str, input: Input) -> Result<Self> {
        let mut query = Command::new("ssh");
        query.args(["-G", "--", host]).stdin(Stdio::null());
        let config = query.output().map_err(failure::cannot_start)?.stdout;
        let config = String::from_utf8_lossy(&config);
        let mut options = match input {
            // With an escape character, a `~` at the start of a line would not arrive as typed.
            Input::Terminal => vec!["-t", "-e", "none"],
            Input::Stream | Input::Nothing => vec!["-T"],
        };
        for (setting, option) in ADJUSTMENTS {
            if config.lines().any(|line| line.starts_with(setting)) {
                options.extend(["-o", option]);
            }
        }
        let watched = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM]
            .map(|signal| if process::ignores(signal) { SIGCHLD } else { signal });
        let signals = UnixStream::pair()
            .and_then(|(read, write)| SignalDelivery::with_pipe(read, write, SignalOnly, watched))
            .context(Code::Internal, || "cannot watch signals".into())?;
        Ok(Self { host, has_painted: false, input, options, signals })
    }

    /// Can be read when a signal is pending.
    pub fn signal_fd(&self) -> BorrowedFd<'_> {
        self.signals.get_read().as_fd()
    }

    /// A signal that asks this process to end, if one has come.
    pub fn take_signal(&mut self) -> Option<i32> {
        self.signals.pending().filter(|&signal| signal != SIGCHLD).last()
    }

    /// Has the order run, and leaves the terminal in its first modes however that ends.
    pub fn call(&mut self, order: &Order, on_arrival: &mut dyn FnMut()) -> Result<Ending> {
        let has_terminal = self.input == Input::Terminal;
        // An ssh that is killed leaves the terminal raw.
        let _modes = has_terminal.then(SavedModes::of_stdin);
        let mut command = Command::new("ssh");
        command.args(&self.options).args(["--", self.host, &order.shell_line()]);
        command.stdin(if self.input == Input::Nothing { Stdio::null() } else { Stdio::inherit() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(failure::cannot_start)?;
        let mut relay = Relay {
            has_terminal,
            marks: Reader::new(&order.token),
            on_arrival,
            began: false,
            told: None,
            said: Vec::new(),
            traces: Traces::default(),
        };
        let ending = self.follow(&mut child, &mut relay);
        if let Ok(None) = child.try_wait() {
            process::signal(child.id() as i32, Signal::SIGTERM);
            _ = child.wait();
        }
        self.has_painted |= relay.traces.has_painted;
        if relay.told.is_none() && relay.traces.has_sequences {
            _ = output::print(relay.traces.undo());
        }
        ending
    }

    fn follow(&mut self, child: &mut Child, relay: &mut Relay) -> Result<Ending> {
        let mut pipes = [child.stderr.take().map(Fd::from), child.stdout.take().map(Fd::from)];
        pipes.iter().flatten().for_each(|pipe| _ = fd::set_nonblocking(pipe, true));
        let mut buffer = vec![0; 64 * 1024];
        // A shared connection or a proxy can outlive ssh and hold the pipes, so no EOF is awaited.
        loop {
            // Signals are taken first, or the one that says that ssh has ended could be missed.
            if let Some(signal) = self.take_signal() {
                return Ok(Ending::Signalled(signal));
            }
            let status = child.try_wait().context(Code::Internal, || "lost ssh".into())?;
            let mut is_idle = true;
            for (pipe, is_stdout) in pipes.iter_mut().zip([false, true]) {
                match pipe.as_ref().map(|pipe| pipe.read(&mut buffer)) {
                    Some(Ok(count @ 1..)) => {
                        is_idle = false;
                        relay.pass(&buffer[..count], is_stdout)?;
                    }
                    Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
                    _ => *pipe = None,
                }
            }
            match status {
                _ if !is_idle => {}
                Some(status) => {
                    let signalled = self.take_signal().map(Ending::Signalled);
                    return Ok(signalled.unwrap_or_else(|| relay.ending(status.code())));
                }
                None => {
                    let mut watched = vec![self.signal_fd()];
                    watched.extend(pipes.iter().flatten().map(Fd::as_fd));
                    fd::wait_readable(&watched, None);
                }
            }
        }
    }
}

/// What has come through one run's stdout and stderr.
struct Relay<'a> {
    has_terminal: bool,
    marks: Reader,
    on_arrival: &'a mut dyn FnMut(),
    began: bool,
    /// How the far end says that it ended.
    told: Option<Ending>,
    /// The end of stderr.
    said: Vec<u8>,
    traces: Traces,
}

impl Relay<'_> {
    fn pass(&mut self, bytes: &[u8], is_stdout: bool) -> Result<()> {
        // A terminal there puts the far end's stderr on our stdout.
        if is_stdout != self.has_terminal {
            return self.show(bytes, is_stdout);
        }
        for piece in self.marks.read(bytes) {
            match piece {
                Piece::Text(text) => self.show(&text, is_stdout)?,
                Piece::Began => {
                    self.began = true;
                    self.said.clear();
                    (self.on_arrival)();
                }
                Piece::Finished(code) => self.told = Some(Ending::Finished(code)),
                Piece::Missing(machine) => self.told = Some(Ending::Missing(machine)),
            }
        }
        Ok(())
    }

    fn show(&mut self, bytes: &[u8], is_stdout: bool) -> Result<()> {
        if is_stdout {
            if self.has_terminal && self.began {
                self.traces.follow(bytes);
            }
            return output::print(bytes);
        }
        self.said.extend_from_slice(bytes);
        self.said.drain(..self.said.len().saturating_sub(KEPT_BYTES));
        // Until the login is done, ssh may have something that the user must act on. Later, its
        // remarks would land in the middle of the program's screen.
        if !self.has_terminal || !self.began && self.told.is_none() {
            _ = stderr().write_all(bytes);
        }
        Ok(())
    }

    fn ending(&self, status: Option<i32>) -> Ending {
        let said = String::from_utf8_lossy(&self.said);
        match (&self.told, status) {
            (Some(told), _) => told.clone(),
            (None, Some(255) | None) if self.began => Ending::Dropped(failure::reason(&said)),
            (None, Some(255) | None) => Ending::Unreached(failure::reason(&said)),
            (None, Some(code)) if self.began => Ending::Finished(code as u8),
            (None, Some(code)) => Ending::NotBegun(code),
        }
    }
}
