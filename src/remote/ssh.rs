//! One run of `ssh`: its options, passing its output on, and how it ended.

use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::Signal;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::failure;
use super::order::Order;
use super::outcome::Outcome;
use super::relay::Relay;
use crate::client::Signals;
use crate::cmdline::output;
use crate::error::{Code, Context, Result};
use crate::sys::fd;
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

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// A terminal there stands in for this one.
    Terminal,
    Stream,
    /// ssh would swallow the input of a `while read` loop.
    Nothing,
}

pub struct Ssh<'a> {
    pub host: &'a str,
    /// Some run has painted a harness on this terminal.
    pub has_painted: bool,
    input: Input,
    options: Vec<&'static str>,
    signals: Signals,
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
        let signals =
            Signals::watch(Signals::heeded(&[SIGHUP, SIGINT, SIGQUIT, SIGTERM]).chain([SIGCHLD]))?;
        Ok(Self { host, has_painted: false, input, options, signals })
    }

    /// Can be read when a signal is pending.
    pub fn signal_fd(&self) -> BorrowedFd<'_> {
        self.signals.as_fd()
    }

    /// A signal that asks this process to end, if one has come.
    pub fn take_signal(&mut self) -> Option<i32> {
        self.signals.pending().filter(|&signal| signal != SIGCHLD).last()
    }

    /// Has the order run, and leaves the terminal in its first modes however that ends.
    pub fn call(&mut self, order: &Order, on_arrival: impl FnMut()) -> Result<Outcome> {
        let has_terminal = self.input == Input::Terminal;
        // An ssh that is killed leaves the terminal raw.
        let _modes = has_terminal.then(SavedModes::of_stdin);
        let mut command = Command::new("ssh");
        command.args(&self.options).args(["--", self.host, &order.shell_line()]);
        command.stdin(if self.input == Input::Nothing { Stdio::null() } else { Stdio::inherit() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(failure::cannot_start)?;
        let mut relay = Relay::new(&order.token, has_terminal, on_arrival);
        let outcome = self.follow(&mut child, &mut relay);
        if let Ok(None) = child.try_wait() {
            process::signal(child.id() as i32, Signal::SIGTERM);
            // Its status adds nothing to the outcome.
            _ = child.wait();
        }
        self.has_painted |= relay.traces.has_painted;
        if relay.needs_tidying() {
            // A terminal that cannot be written to needs no tidying.
            _ = output::print(relay.traces.undo());
        }
        outcome
    }

    fn follow(&mut self, child: &mut Child, relay: &mut Relay<impl FnMut()>) -> Result<Outcome> {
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
            let mut is_idle = true;
            for (pipe, is_stdout) in pipes.iter_mut().zip([false, true]) {
                match pipe.as_ref().map(|pipe| fd::read(pipe, &mut buffer)) {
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
                    let signalled = self.take_signal().map(Outcome::Signalled);
                    return Ok(signalled.unwrap_or_else(|| relay.outcome(status.code())));
                }
                None => {
                    let mut watched = vec![self.signal_fd()];
                    watched.extend(pipes.iter().flatten().map(OwnedFd::as_fd));
                    fd::wait_readable(&watched, None);
                }
            }
        }
    }
}
