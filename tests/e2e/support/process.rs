//! The processes that a test starts. Each has default signals, and no wait for one is endless.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use serde_json::Value;

use super::deadline::{DEADLINE, holds_within};
use super::default_signals;

/// How long a command may run. It outlasts `DEADLINE`, so that one with that as its own timeout
/// gets to say what it was waiting for.
const COMMAND_DEADLINE: Duration = DEADLINE.saturating_mul(3);

/// Use this instead of `Command::new`.
pub fn bare_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().stdin(Stdio::null());
    default_signals::set_for(&mut command);
    command
}

/// For a `Drop`, so it does not panic.
pub fn kill_and_reap(child: &mut Child) {
    if child.kill().is_err() || !holds_within(DEADLINE, || !matches!(child.try_wait(), Ok(None))) {
        eprintln!("process {} could not be killed", child.id());
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        Background::piped(command).finish()
    }

    /// Runs a command whose outcome does not matter. It is for a `Drop`, so it does not panic.
    pub fn discard(command: &mut Command) {
        let mut process = Background::piped(command);
        if let Err(problem) = process.try_finish(COMMAND_DEADLINE) {
            eprintln!("{problem}");
        }
    }

    /// Returns stdout.
    #[track_caller]
    pub fn assert_ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.stdout
    }

    /// The command failed with this exit code, said this, and gave a next step.
    #[track_caller]
    pub fn assert_failed(&self, code: i32, words: &str) {
        assert_eq!(self.code, code, "{self:?}");
        assert!(self.stderr.contains(words), "no {words:?} in {self:?}");
        assert!(self.stderr.contains("  next: "), "no next step in {self:?}");
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

/// Our end of a pipe, which never blocks.
struct Pipe {
    /// `None` once either side has closed it.
    file: Option<File>,
    /// Read and not yet taken, or given and not yet written.
    bytes: Vec<u8>,
}

impl Pipe {
    fn new(end: Option<impl Into<OwnedFd>>) -> Self {
        let file = end.map(|end| File::from(end.into()));
        if let Some(file) = &file {
            fcntl(file, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).unwrap();
        }
        Self { file, bytes: Vec::new() }
    }

    fn read(&mut self) {
        let Some(file) = &mut self.file else { return };
        let mut buffer = [0; 16 * 1024];
        match file.read(&mut buffer) {
            Ok(count @ 1..) => self.bytes.extend_from_slice(&buffer[..count]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.file = None,
        }
    }

    fn write(&mut self) {
        let Some(file) = &mut self.file else { return };
        match file.write(&self.bytes) {
            Ok(count) => drop(self.bytes.drain(..count)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // A program need not read all its input.
            Err(_) => self.bytes.clear(),
        }
    }

    fn has_line(&self) -> bool {
        self.file.is_none() || self.bytes.contains(&b'\n')
    }

    fn take_line(&mut self) -> String {
        let end = self.bytes.iter().position(|&byte| byte == b'\n');
        let line: Vec<u8> = self.bytes.drain(..end.map_or(self.bytes.len(), |at| at + 1)).collect();
        String::from_utf8_lossy(&line).trim_end().to_owned()
    }

    fn take_all(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.bytes)).into_owned()
    }

    /// As much of the end as a message has room for.
    fn tail(&self) -> String {
        String::from_utf8_lossy(&self.bytes[self.bytes.len().saturating_sub(2000)..]).into_owned()
    }
}

/// A process that runs beside the test, and is killed with it. Its output is read only while the
/// test waits for some, so a test can play a slow reader.
pub struct Background {
    child: Child,
    /// The command line, for messages.
    label: String,
    stdin: Pipe,
    stdout: Pipe,
    stderr: Pipe,
}

impl Background {
    /// Its stderr is thrown away.
    pub fn start(mut command: Command) -> Self {
        Self::spawn(command.stderr(Stdio::null()))
    }

    pub fn piped(command: &mut Command) -> Self {
        Self::spawn(command.stderr(Stdio::piped()))
    }

    fn spawn(command: &mut Command) -> Self {
        let label = format!("{:?} {:?}", command.get_program(), Vec::from_iter(command.get_args()));
        let spawned = command.stdout(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {label}: {error}"));
        Self {
            label,
            stdin: Pipe::new(child.stdin.take()),
            stdout: Pipe::new(child.stdout.take()),
            stderr: Pipe::new(child.stderr.take()),
            child,
        }
    }

    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// The command must have been given a piped stdin.
    #[track_caller]
    pub fn write(&mut self, input: &[u8]) {
        assert!(self.stdin.file.is_some(), "{} has no piped stdin", self.label);
        self.stdin.bytes.extend_from_slice(input);
        self.wait_for("its input to be read", |process| process.stdin.bytes.is_empty());
    }

    pub fn close_stdin(&mut self) {
        self.stdin.file = None;
    }

    /// Whether anything has come on stdout that has not been taken. It does not wait.
    pub fn has_output(&mut self) -> bool {
        self.stdout.read();
        !self.stdout.bytes.is_empty()
    }

    /// The next line of stdout, without its end.
    #[track_caller]
    pub fn read_line(&mut self) -> String {
        self.wait_for("a line", |process| process.stdout.has_line());
        self.stdout.take_line()
    }

    /// Reads lines up to and including the first that is wanted.
    #[track_caller]
    pub fn skip_to(&mut self, what: &str, is_wanted: impl Fn(&str) -> bool) {
        let began = Instant::now();
        while !is_wanted(&self.read_line()) {
            let is_over = self.stdout.file.is_none() && self.stdout.bytes.is_empty();
            assert!(!is_over, "{}: its output ended before {what}", self.label);
            assert!(began.elapsed() < DEADLINE, "{}", self.timed_out(what));
        }
    }

    #[track_caller]
    pub fn read_error_line(&mut self) -> String {
        self.wait_for("a line on stderr", |process| process.stderr.has_line());
        self.stderr.take_line()
    }

    /// The rest of stdout, up to its close.
    #[track_caller]
    pub fn read_rest(&mut self) -> String {
        self.wait_for("the end of its output", |process| process.stdout.file.is_none());
        self.stdout.take_all()
    }

    /// Waits for the exit, and reads nothing meanwhile.
    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        self.try_exit_code().unwrap_or_else(|| panic!("{}", self.timed_out("the exit")))
    }

    /// Waits for the end of its output, and its exit. Its stdin stays as it is.
    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        match self.try_finish(COMMAND_DEADLINE) {
            Ok(outcome) => outcome,
            Err(problem) => panic!("{problem}"),
        }
    }

    pub fn try_finish(&mut self, limit: Duration) -> Result<Outcome, String> {
        let is_read = |it: &Self| it.stdout.file.is_none() && it.stderr.file.is_none();
        if !self.exchange_until(limit, is_read) {
            return Err(self.timed_out("the end of its output"));
        }
        let code = self.try_exit_code().ok_or_else(|| self.timed_out("the exit"))?;
        Ok(Outcome { code, stdout: self.stdout.take_all(), stderr: self.stderr.take_all() })
    }

    /// A death by a signal is -1.
    fn try_exit_code(&mut self) -> Option<i32> {
        holds_within(DEADLINE, || self.child.try_wait().unwrap().is_some());
        self.child.try_wait().unwrap().map(|status| status.code().unwrap_or(-1))
    }

    #[track_caller]
    fn wait_for(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        assert!(self.exchange_until(COMMAND_DEADLINE, condition), "{}", self.timed_out(what));
    }

    /// Serves all three pipes until the condition holds. Returns false if the time is up first.
    fn exchange_until(&mut self, limit: Duration, condition: impl Fn(&Self) -> bool) -> bool {
        let began = Instant::now();
        while !condition(self) {
            if began.elapsed() > limit {
                return false;
            }
            let readers = [&self.stdout, &self.stderr].into_iter().flat_map(|pipe| &pipe.file);
            let writer = self.stdin.file.iter().filter(|_| !self.stdin.bytes.is_empty());
            let mut polled: Vec<PollFd> = readers
                .map(|file| PollFd::new(file.as_fd(), PollFlags::POLLIN))
                .chain(writer.map(|file| PollFd::new(file.as_fd(), PollFlags::POLLOUT)))
                .collect();
            if poll(&mut polled, 100_u8).is_ok() {
                self.stdin.write();
                self.stdout.read();
                self.stderr.read();
            }
        }
        true
    }

    fn timed_out(&self, what: &str) -> String {
        let (stdout, stderr) = (self.stdout.tail(), self.stderr.tail());
        format!(
            "{}: timed out waiting for {what}\nstdout: {stdout:?}\nstderr: {stderr:?}",
            self.label
        )
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        kill_and_reap(&mut self.child);
    }
}
