//! Asking the user's service manager, through systemd's own programs.

use std::ffi::OsStr;
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::error::cause;
use crate::sys::{fd, random};

/// A manager answers in milliseconds, and its programs wait for minutes if it does not.
const PATIENCE: Duration = Duration::from_secs(10);
/// Without it, one program that runs out of memory ends all the others. Before 253, systemd refuses
/// it for a scope, and does not need it.
const SPARE_THE_REST: &str = "--property=OOMPolicy=continue";

/// What a program has printed; or, in one line, why it failed.
pub type Outcome = Result<String, String>;

pub fn systemctl(words: &[impl AsRef<OsStr>]) -> Outcome {
    run(Command::new("systemctl").arg("--user").args(words))
}

/// Fails if there is no manager to ask.
pub fn check() -> Outcome {
    systemctl(&["show", "--property=Version"])
}

/// Runs a command to its end in a new scope, which lasts while anything that it has started does.
/// It has our descriptors that stay open across an `exec`.
pub fn run_in_scope(command: &Command) -> Outcome {
    let attempt = |properties: &[&str]| {
        let mut scoped = Command::new("systemd-run");
        scoped.args(["--user", "--scope", "--quiet", "--collect", "--description=harness server"]);
        scoped.arg(format!("--unit=harness-{:08x}", random::number())).args(properties);
        scoped.arg("--").arg(command.get_program()).args(command.get_args());
        run(scoped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?)))))
    };
    match attempt(&[SPARE_THE_REST]) {
        Err(why) if why.contains("OOMPolicy") || why.contains("unknown property") => attempt(&[]),
        outcome => outcome,
    }
}

fn run(command: &mut Command) -> Outcome {
    let name = Path::new(command.get_program()).display().to_string();
    let cannot = |error| format!("cannot run {name}: {}", cause(&error));
    let (reader, writer) = std::io::pipe().map_err(cannot)?;
    command.stdin(Stdio::null()).stdout(writer.try_clone().map_err(cannot)?).stderr(writer);
    let started = command.spawn();
    // The command holds our ends of the pipe.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = started.map_err(cannot)?;
    let printed = read_in_time(reader);
    if printed.is_none() {
        // It fails only if it has just ended.
        _ = child.kill();
    }
    let status = child.wait().map_err(cannot)?;
    match printed {
        Some(printed) if status.success() => Ok(printed),
        Some(printed) => Err(match printed.lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => format!("{name}: {}", line.trim()),
            None => format!("{name} ended with {status}"),
        }),
        None => Err(format!("{name} did not answer")),
    }
}

/// All until the pipe closes; `None` if that takes too long.
fn read_in_time(mut reader: PipeReader) -> Option<String> {
    let deadline = Instant::now() + PATIENCE;
    let (mut bytes, mut piece) = (Vec::new(), [0; 4096]);
    loop {
        let left = deadline.checked_duration_since(Instant::now())?;
        if !fd::wait_readable(&[reader.as_fd()], Some(left.as_millis() as u32))[0] {
            return None;
        }
        match reader.read(&mut piece).ok()? {
            0 => return Some(String::from_utf8_lossy(&bytes).into()),
            count => bytes.extend(&piece[..count]),
        }
    }
}
