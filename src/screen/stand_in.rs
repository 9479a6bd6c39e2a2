//! The process that scripts take for screen's own: `SCREEN` in `ps`, and the pid of `-ls` and `STY`.
//!
//! It sleeps on one connection, which the server keeps through an upgrade and a death of its loop.
//! When that closes, the server hangs the session up, so any signal that kills this process ends
//! the session. When a window ends, the server sends a ping, and this process asks if any is left.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use nix::sys::signal::Signal;
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH};

use super::call::Call;
use crate::client::{Client, Response, Signals, Wants, server_lost};
use crate::error::Result;
use crate::protocol::request;
use crate::sys::{fd, memory, process, title};

/// To the first program.
pub const PASSED_ON: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH];

/// This process, as a stand-in.
pub struct StandIn {
    client: Client,
    pub pid: i32,
}

/// Another process. It waits for its session to be started for as long as this is held.
pub struct Forked {
    pub pid: i32,
    _starting: UnixStream,
}

pub enum Ending {
    Session,
    Signal,
}

impl StandIn {
    pub fn register(call: &Call) -> Result<Self> {
        let client = Client::connect(&call.context.paths, Wants::Control)?;
        let mut client = client.ok_or_else(server_lost)?;
        let pid = std::process::id() as i32;
        client.call(&request::StandIn { pid })?;
        title::set("screen", &[&[program_name()], &call.args.operands[..]].concat());
        Ok(Self { client, pid })
    }

    /// Returns when the session has ended, or one of the `last` signals has come.
    pub fn stay(&mut self, signals: &mut Signals, last: &[i32]) -> Result<Ending> {
        let mut to_pass = Vec::new();
        loop {
            // No answer is waited for: a loop that dies forgets the question, and the next one pings.
            if self.client.request(&request::StandIn { pid: self.pid }).is_err() {
                return Ok(Ending::Session);
            }
            let mut is_answered = false;
            loop {
                let frame = match self.client.try_receive() {
                    // A server that is stopping may leave before it answers.
                    Err(_) if !is_answered => return Ok(Ending::Session),
                    outcome => outcome?,
                };
                let Some(frame) = frame else {
                    if fd::wait_readable(&[self.client.as_fd(), signals.as_fd()], None)[1] {
                        break;
                    }
                    continue;
                };
                let Some(response) = Response::of(&frame)? else { break };
                let session = response.answer::<request::StandIn>()?.reply;
                if !session.is_running {
                    return Ok(Ending::Session);
                }
                is_answered = true;
                for signal in to_pass.drain(..) {
                    if let Some(program) = session.program {
                        process::nudge(program, signal);
                    }
                }
            }
            for signal in signals.pending() {
                if last.contains(&signal) {
                    return Ok(Ending::Signal);
                }
                to_pass.extend(Signal::try_from(signal));
            }
        }
    }
}

/// Returns once the server knows of the new process, and `ps` shows it as `SCREEN`.
pub fn fork(call: &Call) -> io::Result<Forked> {
    let (mut ours, theirs) = UnixStream::pair()?;
    let theirs = OwnedFd::from(theirs);
    process::fork_daemon(&[&theirs], || i32::from(run_forked(call, &theirs).is_none()))?;
    drop(theirs);
    let mut pid = [0; size_of::<i32>()];
    ours.read_exact(&mut pid).map_err(|_| io::Error::other("the server did not take it"))?;
    Ok(Forked { pid: i32::from_ne_bytes(pid), _starting: ours })
}

/// There is nobody to tell of an error.
fn run_forked(call: &Call, starter: &OwnedFd) -> Option<()> {
    let mut signals = Signals::watch(PASSED_ON).ok()?;
    let mut stand_in = StandIn::register(call).ok()?;
    fd::write(starter, &stand_in.pid.to_ne_bytes()).ok()?;
    // Nothing is written to it, so this lasts until no more windows are coming.
    _ = fd::read(starter, &mut [0]);
    memory::release_freed();
    stand_in.stay(&mut signals, &[]).ok().map(drop)
}

/// As in screen, `/usr/bin/screen` becomes `/usr/bin/SCREEN`.
fn program_name() -> OsString {
    let called = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if called.ends_with("screen") {
        called.with_file_name("SCREEN").into()
    } else {
        "SCREEN".into()
    }
}
