//! Trying a port or a command again and again, one try at a time.
//!
//! A thread connects to the port. The keeper runs the command as it does the harness's program, so
//! that has the same folder and variables, and a hung mount holds only it. It has a terminal of its
//! own, whose closing hangs it up if the loop dies.

use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream};
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::config::bytes::Bytes;
use crate::config::definition;
use crate::config::ready::Sign;
use crate::error::{Error, cause};
use crate::keeper::{Key, Launch, Order, Progress, Run};
use crate::server::reactor::{Channel, HarnessId, Pending, Port, Read, Task};
use crate::server::services::Services;
use crate::sys::pty;
use crate::terminal::{Budget, Terminal, Transcript};
use crate::text;

/// The keeper knows a probe by its harness's number with this bit set.
const PROBE_BIT: usize = 1 << (usize::BITS - 1);
/// The pause between two tries is a tenth of the wait so far, within these bounds.
const PAUSE_MS: (u64, u64) = (25, 1000);
const OVERDUE_PAUSE_MS: u64 = 2000;
/// Only a listener whose queue is full makes a connection on this machine wait.
const CONNECT_PATIENCE: Duration = Duration::from_millis(500);
/// A command is killed after this long. It may only be slow, so the next has twice as long.
const FIRST_PATIENCE_MS: u64 = 5000;
/// Of the end of a command's output.
const KEPT_BYTES: usize = 1024;
const COLS: u16 = 200;

/// The harness that some news from the keeper is for.
pub fn harness_of(run: &Run) -> HarnessId {
    HarnessId(run.harness & !PROBE_BIT)
}

pub struct Probe {
    id: HarnessId,
    began: u64,
    next_try: u64,
    patience_ms: u64,
    connecting: Option<Pending<bool>>,
    command: Option<Command>,
    /// How the last command ended, with its last line.
    pub said: Option<String>,
    /// Why it could not be run.
    pub failure: Option<Error>,
}

struct Command {
    /// Tells news of it from that of an earlier one, even an earlier loop's.
    number: u64,
    pty: Channel,
    output: Vec<u8>,
    deadline: u64,
    outcome: Option<Result<i32, Error>>,
}

pub enum Try {
    Passed,
    Failed,
    Impossible,
}

/// Some programs listen on `localhost` as IPv6 alone.
fn takes_connections(port: u16) -> bool {
    let connect =
        |address: IpAddr| TcpStream::connect_timeout(&(address, port).into(), CONNECT_PATIENCE);
    // The system may choose that very port for our end, which then connects to itself.
    let is_to_another = |stream: TcpStream| stream.local_addr().is_ok_and(|own| own.port() != port);
    [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        .into_iter()
        .flat_map(connect)
        .any(is_to_another)
}

/// As a terminal would show it.
fn last_line(output: &[u8]) -> String {
    let mut terminal = Terminal::new(COLS.into(), 2, 8);
    terminal.feed_within(output, &mut Budget::of_turn());
    let mut line = Vec::new();
    Transcript::new(&terminal, 1, false).read(&terminal, KEPT_BYTES, &mut line);
    text::cut(String::from_utf8_lossy(&line).trim(), COLS.into())
}

impl Probe {
    pub fn new(id: HarnessId, now: u64) -> Self {
        Self {
            id,
            began: now,
            next_try: now,
            patience_ms: FIRST_PATIENCE_MS,
            connecting: None,
            command: None,
            said: None,
            failure: None,
        }
    }

    fn key(&self) -> usize {
        self.id.0 | PROBE_BIT
    }

    /// When it next needs a turn. A thread and the keeper give it one themselves.
    pub fn due(&self, now: u64) -> Option<u64> {
        match &self.command {
            Some(command) if command.pty.readable => Some(now),
            Some(command) => Some(command.deadline),
            None => (self.connecting.is_none() && self.next_try > now).then_some(self.next_try),
        }
    }

    pub fn try_if_due(
        &mut self,
        sign: &Sign,
        launch: impl FnOnce(&Services) -> Launch,
        services: &mut Services,
    ) {
        let now = services.now();
        if now < self.next_try || self.connecting.is_some() || self.command.is_some() {
            return;
        }
        match *sign {
            Sign::Port(port) => {
                let work = move || takes_connections(port);
                self.connecting =
                    Some(services.reactor.workers().run(Task::Harness(self.id), work));
            }
            Sign::Command(ref words) if services.keeper.admit(self.id, self.key(), now) => {
                let launch = Launch { argv: definition::argv_of(words), ..launch(services) };
                if let Err(error) = self.run(launch, services) {
                    self.said = Some(format!("cannot open a terminal: {}", cause(&error)));
                    self.next_try = now + PAUSE_MS.1;
                }
            }
            _ => {}
        }
    }

    fn run(&mut self, mut launch: Launch, services: &mut Services) -> io::Result<()> {
        let (master, slave) = pty::open(COLS, 24)?;
        let stdin = File::open("/dev/null")?;
        // As for a log, its news only gives the harness a turn.
        let pty = services.reactor.watch(master, Port::Log(self.id))?;
        // Nobody is there to press a key.
        launch.fixed.extend(
            [("TERM", "dumb"), ("PAGER", "cat")]
                .map(|(name, value)| (name.into(), Bytes::of(value))),
        );
        // One of an earlier loop's may have outlived the hang-up.
        self.kill(services);
        let number = services.now();
        let order = Order::Start { harness: self.key(), number };
        services.keeper.order_with(order, &launch, &[slave.as_raw_fd(), stdin.as_raw_fd()]);
        let deadline = number.saturating_add(self.patience_ms);
        self.command = Some(Command { number, pty, output: Vec::new(), deadline, outcome: None });
        Ok(())
    }

    pub fn hear(&mut self, run: Run) {
        if let Some(command) = self.command.as_mut().filter(|it| it.number == run.number) {
            match run.progress {
                Progress::Ended(code) => command.outcome = Some(Ok(code)),
                Progress::Failed(error) => command.outcome = Some(Err(error)),
                Progress::Starting | Progress::Running | Progress::Suspended => {}
            }
        }
    }

    /// Returns what a try has come to, if one has ended now.
    pub fn advance(
        &mut self,
        is_overdue: bool,
        services: &mut Services,
        buffer: &mut [u8],
    ) -> Option<Try> {
        let now = services.now();
        let outcome = match Pending::take(&mut self.connecting) {
            Some(true) => Try::Passed,
            Some(false) => Try::Failed,
            None => self.advance_command(now, buffer)?,
        };
        self.end_try(services);
        let usual = ((now - self.began) / 10).clamp(PAUSE_MS.0, PAUSE_MS.1);
        self.next_try = now + if is_overdue { OVERDUE_PAUSE_MS } else { usual };
        Some(outcome)
    }

    fn advance_command(&mut self, now: u64, buffer: &mut [u8]) -> Option<Try> {
        let Command { pty, output, deadline, outcome, .. } = self.command.as_mut()?;
        pty.readable = true;
        if let Read::Bytes(count) = pty.read(buffer) {
            output.extend_from_slice(&buffer[..count]);
            output.drain(..output.len().saturating_sub(KEPT_BYTES));
        }
        let how = match outcome.take() {
            Some(Ok(0)) => return Some(Try::Passed),
            Some(Ok(code)) => format!("exit {code}"),
            Some(Err(error)) => {
                self.failure = Some(error);
                return Some(Try::Impossible);
            }
            None if now < *deadline => return None,
            None => {
                let how = format!("no end in {}s", self.patience_ms / 1000);
                self.patience_ms = self.patience_ms.saturating_mul(2);
                how
            }
        };
        let line = last_line(output);
        self.said = Some(if line.is_empty() { how } else { format!("{how}: {line}") });
        self.failure = None;
        Some(Try::Failed)
    }

    pub fn end_try(&mut self, services: &mut Services) {
        if self.command.take().is_some() {
            self.kill(services);
            services.keeper.order(Order::Forget(Key::Harness(self.key())));
        }
    }

    /// The keeper signals only one that it has yet to reap.
    fn kill(&self, services: &mut Services) {
        let signal = Signal::SIGKILL as i32;
        services.keeper.order(Order::Signal { harness: self.key(), signal, foreground: None });
    }
}
