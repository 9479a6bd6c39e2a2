//! One process that carries the protocol to a host, and the thread that starts it and reads it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use nix::sys::signal::Signal;

use super::condition::{Condition, State};
use super::message::Message;
use crate::client::own_binary;
use crate::error::{Code, Context, Error, Result};
use crate::limits::HOST_GREETING_BYTES;
use crate::protocol::frame::{self, Decoder, Kind};
use crate::remote::Unattended;
use crate::sys::{fd, process, spawn};

/// With this many unread, the thread stops reading, which holds the host back.
pub const QUEUED_MESSAGES: usize = 2;
/// How long stderr may stay open after stdout has closed. A proxy can hold it for good.
const LAST_WORDS_MS: u32 = 2000;

#[derive(Clone)]
pub enum Route {
    Ssh(String),
    /// This machine, with the flags that choose its server.
    Here(Vec<OsString>),
}

impl Route {
    pub fn host(&self) -> Option<&str> {
        match self {
            Self::Ssh(host) => Some(host),
            Self::Here(_) => None,
        }
    }
}

#[derive(Default)]
struct Process {
    /// `None` once it is about to be reaped, since the number may then go to another process.
    pid: Option<i32>,
    /// The link was dropped, so the thread must not start one.
    is_unwanted: bool,
}

/// Dropping it ends the process.
pub struct Link {
    input: UnixStream,
    messages: Receiver<Message>,
    process: Arc<Mutex<Process>>,
}

fn lock(process: &Mutex<Process>) -> MutexGuard<'_, Process> {
    process.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    /// A byte is written to `waker` after each message.
    pub fn open(route: &Route, waker: &Arc<UnixStream>) -> io::Result<Self> {
        let (input, theirs) = UnixStream::pair()?;
        input.set_nonblocking(true)?;
        let (sender, messages) = mpsc::sync_channel(QUEUED_MESSAGES);
        let process = Arc::<Mutex<Process>>::default();
        let reader = Reader {
            route: route.clone(),
            sender,
            waker: waker.clone(),
            process: process.clone(),
            call: Unattended::new(),
            greeting: Some(Vec::new()),
            decoder: Decoder::default(),
        };
        thread::Builder::new().spawn(move || reader.run(theirs.into()))?;
        Ok(Self { input, messages, process })
    }

    /// Never waits. Requests are small and few, so only a host that has stopped reading loses one,
    /// and then its silence ends the link.
    pub fn send(&mut self, kind: Kind, payload: &[u8]) {
        _ = self.input.write_all(&frame::encode(kind, payload));
    }

    pub fn receive(&self) -> Option<Message> {
        self.messages.try_recv().ok()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let mut process = lock(&self.process);
        process.is_unwanted = true;
        if let Some(pid) = process.pid {
            process::signal(-pid, Signal::SIGTERM);
        }
    }
}

struct Reader {
    route: Route,
    sender: SyncSender<Message>,
    waker: Arc<UnixStream>,
    process: Arc<Mutex<Process>>,
    call: Unattended,
    /// What the login has printed so far; `None` once the frames have begun.
    greeting: Option<Vec<u8>>,
    decoder: Decoder,
}

fn unwanted() -> Error {
    Error::new(Code::Internal, "the link was closed")
}

impl Reader {
    fn run(mut self, input: OwnedFd) {
        let condition = match self.start(input) {
            Ok(child) => self.follow(child),
            Err(error) => Condition::of_error(State::Down, &error),
        };
        // This fails only if nobody wants to know.
        _ = self.tell(Message::Ended(condition));
    }

    fn start(&self, input: OwnedFd) -> Result<Child> {
        let mut command = match &self.route {
            Route::Ssh(host) => self.call.command(host)?,
            Route::Here(flags) => {
                let mut command = Command::new(own_binary()?);
                command.args(["daemon", "stdio"]).args(flags);
                command
            }
        };
        command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = lock(&self.process);
        if process.is_unwanted {
            return Err(unwanted());
        }
        let failed = || "cannot start a process".into();
        let child = spawn::without_terminal(&mut command).or_next(
            Code::SpawnFailed,
            failed,
            "see `ulimit -n -u`",
        )?;
        process.pid = Some(child.id() as i32);
        Ok(child)
    }

    fn follow(&mut self, mut child: Child) -> Condition {
        let read = self.read(&mut child);
        if let Some(pid) = lock(&self.process).pid.take() {
            process::signal(-pid, Signal::SIGKILL);
        }
        let status = child.wait().ok().and_then(|status| status.code());
        let complaint = self.call.complaint();
        match (read, self.route.host()) {
            (Err(error), _) => Condition::new(State::Broken, &format!("it sent {error}")),
            (Ok(()), Some(host)) => {
                Condition::of_outcome(host, self.call.outcome(status), complaint)
            }
            (Ok(()), None) => {
                Condition::new(State::Broken, complaint.as_deref().unwrap_or("it has ended"))
            }
        }
    }

    /// Until the process has no more to say.
    fn read(&mut self, child: &mut Child) -> Result<()> {
        let mut stdout = child.stdout.take().map(OwnedFd::from);
        let mut stderr = child.stderr.take().map(OwnedFd::from);
        let mut buffer = vec![0; 64 * 1024];
        while stdout.is_some() || stderr.is_some() {
            let open: Vec<_> = stdout.iter().chain(&stderr).map(AsFd::as_fd).collect();
            let ready = fd::wait_readable(&open, stdout.is_none().then_some(LAST_WORDS_MS));
            let is_stdout = stdout.is_some() && ready[0];
            let pipe = match (is_stdout, ready.contains(&true)) {
                (true, _) => &mut stdout,
                (false, true) => &mut stderr,
                (false, false) if stdout.is_none() => break,
                // A signal has come.
                (false, false) => continue,
            };
            match pipe.as_ref().map(|pipe| fd::read(pipe, &mut buffer)) {
                Some(Ok(count @ 1..)) if is_stdout => self.take(&buffer[..count])?,
                Some(Ok(count @ 1..)) => self.call.hear(&buffer[..count]),
                _ => *pipe = None,
            }
        }
        Ok(())
    }

    fn take(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.greeting {
            None => self.decoder.push(bytes),
            Some(greeting) => {
                greeting.extend_from_slice(bytes);
                if let Some(start) = start_of_hello(greeting) {
                    self.decoder.push(&greeting[start..]);
                    self.greeting = None;
                } else if greeting.len() > HOST_GREETING_BYTES {
                    return Err(Error::new(Code::BadRequest, "a greeting that does not end"));
                }
            }
        }
        while let Some(frame) = self.decoder.pop()? {
            self.tell(Message::read(frame, self.route.host())?)?;
        }
        Ok(())
    }

    fn tell(&self, message: Message) -> Result<()> {
        self.sender.send(message).map_err(|_| unwanted())?;
        // If the socket is full, the fleet will wake anyway.
        _ = (&*self.waker).write(&[0]);
        Ok(())
    }
}

/// A hello is short, so its length begins with two zero bytes, which no text has.
fn start_of_hello(bytes: &[u8]) -> Option<usize> {
    bytes
        .windows(6)
        .position(|it| matches!(*it, [0, 0, _, _, kind, b'{'] if kind == Kind::Hello as u8))
}
