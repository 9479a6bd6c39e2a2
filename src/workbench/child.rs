//! Runs a program to its end and hands over its output as it comes.
//!
//! The program stays in our process group, so a debugger can read the terminal, and Ctrl-Z or a
//! kill of the group reaches it. We outlive the signals that would end it, to record what happened.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};

use nix::sys::signal::Signal;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::error::{Code, Context, Error, Result, cause};
use crate::sys::clock::monotonic_ms;
use crate::sys::{fd, process, session};

/// A signal may have gone to the whole group. A second one would cut short the program's own
/// report, so it has this long to end before we pass the signal on.
const PASS_ON_AFTER_MS: u64 = 500;
/// How long a background process that holds the pipe may delay the end.
const LINGER_MS: u64 = 250;
/// The most that a pipe can hold of what was written before the end.
const PIPE_BYTES: usize = 1 << 20;
/// Linux's `si_code` for a signal from the terminal, which the whole group has had.
const SENT_BY_KERNEL: i32 = 0x80;

#[derive(PartialEq)]
pub enum Streams {
    Stdout,
    /// In one pipe, which keeps their order.
    StdoutAndStderr,
}

pub struct Running {
    child: Child,
    /// `None` once it has ended.
    output: Option<PipeReader>,
    signals: SignalDelivery<UnixStream, WithRawSiginfo>,
}

pub struct Finished {
    /// As a shell gives it: 128 + N for signal N.
    pub status: u8,
    /// The signal that we were sent meanwhile.
    pub interrupted: Option<&'static str>,
}

pub fn start(mut command: Command, streams: Streams) -> Result<Running> {
    let mut prepare = || {
        let (reader, writer) = io::pipe()?;
        if streams == Streams::StdoutAndStderr {
            command.stderr(writer.try_clone()?);
        }
        command.stdout(writer);
        // A handler would undo `nohup`, for the program too.
        let mut wanted = vec![SIGHUP, SIGINT, SIGQUIT, SIGTERM];
        wanted.retain(|&signal| !process::ignores(signal));
        wanted.push(SIGCHLD);
        let (wake_reader, wake_writer) = UnixStream::pair()?;
        io::Result::Ok((
            reader,
            SignalDelivery::with_pipe(wake_reader, wake_writer, WithRawSiginfo, wanted)?,
        ))
    };
    let doing = || "cannot make a pipe".to_owned();
    let (output, signals) = prepare().or_next(Code::Internal, doing, "check `ulimit -n`")?;
    let child = command.spawn().map_err(|error| cannot_start(&command, &error))?;
    Ok(Running { child, output: Some(output), signals })
}

fn cannot_start(command: &Command, error: &io::Error) -> Error {
    let program = command.get_program().to_string_lossy();
    let failure = Error::new(Code::SpawnFailed, format!("cannot run {program}: {}", cause(error)));
    match error.kind() {
        ErrorKind::NotFound if program.contains([' ', '|', ';', '&', '<', '>']) => {
            let quoted = crate::text::shell_quote(&program);
            failure.next(format!("a shell command needs a shell: sh -c {quoted}")).exit(127)
        }
        ErrorKind::NotFound => failure.next("install it, or check its name and PATH").exit(127),
        _ => failure.next("check that it is a program, and that you may execute it").exit(126),
    }
}

impl Running {
    pub fn follow(mut self, mut sink: impl FnMut(&[u8])) -> Finished {
        let mut interrupted = None;
        let mut to_pass_on: Option<(Signal, u64)> = None;
        let status = loop {
            let mut watched = vec![self.signals.get_read().as_fd()];
            watched.extend(self.output.as_ref().map(AsFd::as_fd));
            let ready = fd::wait_readable(&watched, to_pass_on.map(|(_, at)| time_until(at)));
            if ready.get(1) == Some(&true) {
                self.read(&mut sink);
            }
            // Before the signals are read, so that one which ended the whole group is among them.
            let ended = self.child.try_wait();
            let mut child_changed = false;
            for info in self.signals.pending() {
                match Signal::try_from(info.si_signo) {
                    Ok(Signal::SIGCHLD) | Err(_) => child_changed = true,
                    Ok(signal) => {
                        interrupted = Some(signal.as_str());
                        if info.si_code != SENT_BY_KERNEL || signal == Signal::SIGHUP {
                            let later = monotonic_ms() + PASS_ON_AFTER_MS;
                            to_pass_on = Some((signal, to_pass_on.map_or(later, |(_, at)| at)));
                        }
                    }
                }
            }
            let ended = if child_changed { self.child.try_wait() } else { ended };
            match ended {
                Ok(Some(status)) => break status.code().or(status.signal().map(|n| 128 + n)),
                Ok(None) => {}
                Err(_) => break None,
            }
            if let Some((signal, _)) = to_pass_on.take_if(|(_, at)| time_until(*at) == 0) {
                self.signal_family(signal);
            }
        };
        self.drain(&mut sink);
        Finished { status: status.unwrap_or(1) as u8, interrupted }
    }

    /// Returns how many bytes it took.
    fn read(&mut self, sink: &mut impl FnMut(&[u8])) -> usize {
        let mut buffer = [0; 32 * 1024];
        let count = self.output.as_mut().and_then(|pipe| pipe.read(&mut buffer).ok()).unwrap_or(0);
        match count {
            0 => self.output = None,
            _ => sink(&buffer[..count]),
        }
        count
    }

    /// Takes all that the program wrote, without waiting for what it left in the background.
    fn drain(&mut self, sink: &mut impl FnMut(&[u8])) {
        let deadline = monotonic_ms() + LINGER_MS;
        let mut taken = 0;
        while let Some(pipe) = &self.output
            && taken <= PIPE_BYTES
            && fd::wait_readable(&[pipe.as_fd()], Some(time_until(deadline)))[0]
        {
            taken += self.read(sink);
        }
    }

    /// Shells and scripts pass no signal on, so the program's descendants get it from us.
    fn signal_family(&self, signal: Signal) {
        let child = self.child.id() as i32;
        let own = nix::unistd::getsid(None).map_or(0, |session| session.as_raw());
        let mut family = session::members([own]).remove(&own).unwrap_or_default();
        family.retain(|&pid| pid != child && process::descends_from(pid, child));
        process::signal(child, signal);
        for pid in family {
            process::signal(pid, signal);
        }
    }
}

fn time_until(deadline_ms: u64) -> u32 {
    deadline_ms.saturating_sub(monotonic_ms()) as u32
}
