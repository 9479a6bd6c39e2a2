//! The command line of `ssh` for one host. The user's config stands, but for what would keep us from
//! working or from telling why a link has failed.

use std::process::{Command, Stdio};

use super::failure;
use crate::config::hosts;
use crate::error::{Error, Result};

/// The `ServerAliveInterval` of `ADJUSTMENTS`.
const KEEP_ALIVE_S: u64 = 5;

/// A line of `ssh -G`, by its start, and the option that it calls for.
const ADJUSTMENTS: [(&str, &str); 6] = [
    // Without these, a link that has gone silent is not noticed for hours.
    ("serveraliveinterval 0", "ServerAliveInterval=5"),
    ("connecttimeout none", "ConnectTimeout=15"),
    // ssh refuses to have two commands.
    ("remotecommand ", "RemoteCommand=none"),
    // Only ssh's words tell a refused login, which must not be tried again, from a host that is down.
    ("loglevel QUIET", "LogLevel=ERROR"),
    ("loglevel SILENT", "LogLevel=ERROR"),
    ("loglevel FATAL", "LogLevel=ERROR"),
];

/// How often a link is to show that it works, and how long a silence means that it does not.
#[derive(Clone, Copy)]
pub struct KeepAlive {
    pub interval_ms: u64,
    pub silence_ms: u64,
}

pub struct Ssh {
    pub host: String,
    /// Set if the connection may be a shared one, which ignores our options for keep-alives.
    pub shared: Option<KeepAlive>,
    options: Vec<&'static str>,
}

impl Ssh {
    /// Reads the user's config for the host. It does not connect.
    pub fn new(host: &str) -> Result<Self> {
        check_host(host)?;
        let mut query = Command::new("ssh");
        query.args(["-G", "--", host]).stdin(Stdio::null());
        let config = query.output().map_err(failure::cannot_start)?.stdout;
        let config = String::from_utf8_lossy(&config);
        let value = |start: &str| config.lines().find_map(|line| line.strip_prefix(start));
        let number = |start| value(start)?.parse::<u16>().ok().filter(|&it| it > 0).map(u64::from);
        let needed = ADJUSTMENTS.iter().filter(|(setting, _)| value(setting).is_some());
        let interval_ms = number("serveraliveinterval ").unwrap_or(KEEP_ALIVE_S) * 1000;
        let silence_ms = interval_ms * (number("serveralivecountmax ").unwrap_or(3) + 1);
        Ok(Self {
            host: host.into(),
            shared: value("controlpath ").map(|_| KeepAlive { interval_ms, silence_ms }),
            options: needed.flat_map(|(_, option)| ["-o", option]).collect(),
        })
    }

    /// Runs `line` in the login shell there. `options` are ssh's, such as `-T`.
    pub fn command(&self, options: &[&str], line: &str) -> Command {
        let mut command = Command::new("ssh");
        command.args(options).args(&self.options).args(["--", &self.host, line]);
        command
    }

    /// From now on, each command makes a connection of its own.
    pub fn stop_sharing(&mut self) {
        if self.shared.take().is_some() {
            self.options.extend(["-o", "ControlPath=none"]);
        }
    }
}

fn check_host(host: &str) -> Result<()> {
    let Some(flaw) = hosts::flaw(host) else { return Ok(()) };
    Err(Error::usage(format!("bad value '{host}' for --host: {flaw}"))
        .next(format!("give {}; ssh's options go in ~/.ssh/config", hosts::FORMS)))
}
