//! The programs whose output a viewer's `hardstatus` and `caption` show.
//!
//! A thread starts each, since that can hang. Its pipe is read whenever the lines are drawn, and
//! never waited for. The loop reaps it. Nothing is kept over an upgrade: they simply run again.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use crate::config::bytes::{Bytes, name_and_value};
use crate::limits::BACKTICK_BYTES;
use crate::protocol::Backtick;
use crate::server::reactor::{Pending, Task, Workers};
use crate::sys::fd;
use crate::sys::spawn::Apart;

/// The bounds of the time between two looks at a pipe, which grows with its program's age.
const LOOK_MS: (u64, u64) = (20, 500);
const LEAST_GAP_MS: u64 = 1000;

struct Run {
    child: Apart,
    pipe: File,
}

pub struct Ticker {
    pub backtick: Backtick,
    /// The last line.
    pub output: String,
    started_at: Option<u64>,
    starting: Option<Pending<Option<Run>>>,
    run: Option<Run>,
    /// What has come since the last line's end.
    unfinished: Vec<u8>,
}

impl Drop for Run {
    fn drop(&mut self) {
        self.child.kill();
    }
}

fn start(argv: &[Bytes], environment: &[Bytes], folder: &Bytes) -> Option<Run> {
    let mut command = Command::new(argv.first()?.os());
    command.args(argv[1..].iter().map(Bytes::os)).current_dir(folder.path());
    command.env_clear().envs(environment.iter().filter_map(|it| name_and_value(&it.0)));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = Apart::start(&mut command).ok()?;
    let pipe = File::from(OwnedFd::from(child.0.stdout.take()?));
    let run = Run { child, pipe };
    fd::set_nonblocking(&run.pipe, true).ok().map(|_| run)
}

impl Ticker {
    pub fn new(backtick: Backtick) -> Self {
        let (output, unfinished) = Default::default();
        Self { backtick, output, started_at: None, starting: None, run: None, unfinished }
    }

    /// When it is to run next.
    fn due(&self) -> Option<u64> {
        let Some(started_at) = self.started_at else { return Some(0) };
        let Backtick { lifespan_s, refresh_s, .. } = self.backtick;
        let gap = u64::from(lifespan_s.max(refresh_s)) * 1000;
        (gap > 0).then(|| started_at + gap.max(LEAST_GAP_MS))
    }

    /// Returns when to come again. `surroundings` gives the environment and the folder.
    pub fn advance(
        &mut self,
        (workers, task): (&Workers, Task),
        now: u64,
        surroundings: impl FnOnce() -> (Vec<Bytes>, Bytes),
    ) -> Option<u64> {
        if let Some(run) = Pending::take(&mut self.starting) {
            self.run = run;
        }
        self.read();
        if self.run.is_none() && self.starting.is_none() {
            if self.due()? > now {
                return self.due();
            }
            let (argv, (environment, folder)) = (self.backtick.argv.clone(), surroundings());
            self.starting = Some(workers.run(task, move || start(&argv, &environment, &folder)));
            self.started_at = Some(now);
        }
        Some(now + ((now - self.started_at?) / 2).clamp(LOOK_MS.0, LOOK_MS.1))
    }

    /// One read at a time, so a program that floods is held by its pipe.
    fn read(&mut self) {
        let Some(run) = &mut self.run else { return };
        let mut buffer = [0; 16 * BACKTICK_BYTES];
        match run.pipe.read(&mut buffer) {
            Ok(count @ 1..) => self.unfinished.extend_from_slice(&buffer[..count]),
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            _ => {
                self.run = None;
                if !self.unfinished.is_empty() {
                    self.unfinished.push(b'\n');
                }
            }
        }
        let mut lines = self.unfinished.rsplit(|&byte| byte == b'\n');
        let start = |line: &[u8]| line[..line.len().min(BACKTICK_BYTES)].to_vec();
        let rest = start(lines.next().unwrap_or_default());
        if let Some(line) = lines.next() {
            self.output = String::from_utf8_lossy(&start(line)).into();
        }
        self.unfinished = rest;
    }
}
