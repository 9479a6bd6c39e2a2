//! What a harness runs and how it is looked after. A scratchpad, a project and the global file all
//! pass the one check here.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::bytes::Bytes;
use super::expansion;
use super::flaw::{Flaw, flaw, invalid};
use super::ready::{Ready, Sign};
use super::serial::{self, BAUD_FORMS, DEFAULT_BAUD};
use crate::error::{Code, Error, Result};
use crate::limits::{DEPENDENCIES, LONGEST_SECONDS};
use crate::sys::serial::Modes;
use crate::text;

pub const GENERIC: &str = "generic";
/// The kind of a definition with a device. It is never written as one.
const SERIAL: &str = "serial";

/// Each kind, and the program that it runs, which is also an alias for it.
const AGENTS: [(&str, &str); 3] =
    [("claude-code", "claude"), ("codex", "codex"), ("crush", "crush")];
pub const KINDS: [&str; 5] = ["claude", "claude-code", "codex", "crush", GENERIC];

const POLICIES: [&str; 4] = ["no", "on-failure", "always", "unless-stopped"];
const STOP_SIGNALS: [&str; 9] =
    ["TERM", "INT", "HUP", "QUIT", "KILL", "USR1", "USR2", "ABRT", "WINCH"];

/// The kind that a word names.
pub fn kind_named(word: &str) -> Option<&'static str> {
    let agent = AGENTS.iter().find(|(kind, program)| word == *kind || word == *program);
    agent.map(|(kind, _)| *kind).or((word == GENERIC).then_some(GENERIC))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restart {
    No,
    OnFailure,
    Always,
}

/// As in `harness.toml`, the protocol and `state.json`. What is absent has its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: Option<String>,
    /// The kind.
    pub harness: Option<String>,
    pub args: Option<Vec<Bytes>>,
    pub workdir: Option<Bytes>,
    pub env_file: Option<Bytes>,
    pub description: Option<String>,
    pub enabled: Option<bool>,
    pub restart: Option<String>,
    pub restart_delay: Option<f64>,
    pub stop_signal: Option<String>,
    pub stop_timeout: Option<f64>,
    /// A serial line's device, in the place of a command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baud: Option<u32>,
    /// The line's other options.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stty: Option<String>,
    /// The file's `env`, in its order and not yet expanded. A `scratch_run` has another `env`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variables: Option<Vec<(String, String)>>,
    /// Names from the same file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<Box<Ready>>,
}

/// Words that start with `-c` are for the shell.
pub fn argv_of(args: &[Bytes]) -> Vec<Bytes> {
    let shell = args.first().filter(|first| first.0 == b"-c").map(|_| Bytes::of("sh"));
    shell.into_iter().chain(args.iter().cloned()).collect()
}

/// One line of `env`. No error shows its value, which may be a secret.
pub fn check_variable(name: &str, value: &str) -> Result<()> {
    if name.is_empty() || name.contains(|c: char| c == '=' || c.is_whitespace() || c.is_control()) {
        let next = "give a name with no blank or '=' in it";
        return Err(invalid(format!("'{}' cannot name a variable", text::cut(name, 40)), next));
    }
    if value.contains('\0') {
        return Err(invalid(format!("the value of {name} holds a NUL byte"), "take it out"));
    }
    expansion::expand(value, |_| Some(Vec::new())).map(drop).map_err(|_| {
        let next = "write $NAME, ${NAME} or ${NAME:-default}, and $$ for a dollar";
        invalid(format!("the value of {name} has a ${{ that cannot be expanded"), next)
    })
}

impl Definition {
    pub fn kind(&self) -> &'static str {
        let unnamed = if self.serial.is_some() { SERIAL } else { GENERIC };
        let named = self.harness.as_deref().and_then(kind_named);
        named.filter(|&kind| kind != GENERIC).unwrap_or(unnamed)
    }

    /// For a serial line it is only shown: the device, the speed and any options.
    pub fn argv(&self) -> Vec<Bytes> {
        if let Some(device) = &self.serial {
            let words = [device.clone(), Bytes::of(self.baud().to_string())];
            return words.into_iter().chain(self.stty.as_ref().map(Bytes::of)).collect();
        }
        let args = self.args.as_deref().unwrap_or_default();
        let agent = AGENTS.iter().find(|(kind, _)| *kind == self.kind()).map(|agent| agent.1);
        match agent {
            Some(program) => [&[Bytes::of(program)], args].concat(),
            None => argv_of(args),
        }
    }

    pub fn depends_on(&self) -> &[String] {
        self.depends_on.as_deref().unwrap_or_default()
    }

    pub fn sign(&self) -> Option<&Sign> {
        Some(&self.ready.as_ref()?.sign)
    }

    /// Whether it has a key that a server without the capability `dependencies` would pass over.
    pub fn needs_dependencies(&self) -> bool {
        self.variables.is_some() || self.depends_on.is_some() || self.ready.is_some()
    }

    fn baud(&self) -> u32 {
        self.baud.unwrap_or(DEFAULT_BAUD)
    }

    pub fn serial_modes(&self) -> Result<Modes> {
        serial::modes(self.baud(), self.stty.as_deref().unwrap_or_default())
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(true)
    }

    pub fn restart(&self) -> Restart {
        match self.restart.as_deref() {
            Some("no") => Restart::No,
            Some("on-failure") => Restart::OnFailure,
            None if matches!(self.sign(), Some(Sign::Exit(_))) => Restart::No,
            _ => Restart::Always,
        }
    }

    pub fn restart_name(&self) -> &'static str {
        POLICIES[self.restart() as usize]
    }

    pub fn restart_delay_ms(&self) -> u64 {
        (self.restart_delay.unwrap_or(1.0) * 1e3) as u64
    }

    /// In capitals, without `SIG`.
    pub fn stop_signal(&self) -> String {
        let name = self.stop_signal.as_deref().unwrap_or("TERM").to_ascii_uppercase();
        name.strip_prefix("SIG").unwrap_or(&name).to_owned()
    }

    pub fn stop_timeout_ms(&self) -> u64 {
        (self.stop_timeout.unwrap_or(10.0) * 1e3) as u64
    }

    pub fn check(&self) -> std::result::Result<(), Flaw> {
        let signal = self.stop_signal();
        for (key, value, choices) in [
            ("harness", self.harness.as_deref().filter(|kind| !kind.is_empty()), &KINDS[..]),
            ("restart", self.restart.as_deref(), &POLICIES),
            ("stop_signal", Some(&signal), &STOP_SIGNALS),
        ] {
            if let Some(value) = value.filter(|value| !choices.contains(value)) {
                let nearest = text::nearest(value, choices).map_or("", |(nearest, _)| nearest);
                let next = format!("use one of {}; the nearest is {nearest}", choices.join(", "));
                return flaw(key, format!("{key} cannot be '{value}'"), &next);
            }
        }
        for (key, seconds) in
            [("restart_delay", self.restart_delay), ("stop_timeout", self.stop_timeout)]
        {
            if seconds.is_some_and(|seconds| !(0.0..=LONGEST_SECONDS).contains(&seconds)) {
                return flaw(
                    key,
                    format!("{key} is out of range"),
                    "give seconds, from 0 to a year",
                );
            }
        }
        self.check_serial()?;
        self.check_order()?;
        for (name, value) in self.variables.iter().flatten() {
            check_variable(name, value).map_err(|error| Flaw { key: "env", error })?;
        }
        let argv = self.argv();
        if argv.first().is_none_or(|program| program.0.is_empty()) {
            let next = "give the program and its arguments as args, or an agent's kind as harness";
            return flaw("args", "there is no command to run", next);
        }
        if argv.iter().chain(&self.workdir).chain(&self.env_file).any(|word| word.0.contains(&0)) {
            return flaw("args", "an argument or a path holds a NUL byte", "take it out");
        }
        Ok(())
    }

    fn check_order(&self) -> std::result::Result<(), Flaw> {
        if self.depends_on().len() > DEPENDENCIES {
            let message = format!("depends_on has more than {DEPENDENCIES} names");
            return flaw("depends_on", message, "take some out");
        }
        let Some(ready) = &self.ready else { return Ok(()) };
        ready.check().map_err(|error| Flaw { key: "ready", error })?;
        match (&ready.sign, self.restart()) {
            (Sign::Exit(0), Restart::Always)
            | (Sign::Exit(1..), Restart::Always | Restart::OnFailure) => {
                let message = "it is ready when it has exited, but would be restarted then";
                flaw("restart", message, "take restart out")
            }
            _ => Ok(()),
        }
    }

    fn check_serial(&self) -> std::result::Result<(), Flaw> {
        let first_given =
            |keys: &[(&'static str, bool)]| keys.iter().find(|it| it.1).map(|it| it.0);
        let example = "give its device as serial, such as /dev/ttyUSB0";
        let Some(device) = &self.serial else {
            return match first_given(&[
                ("baud", self.baud.is_some()),
                ("stty", self.stty.is_some()),
            ]) {
                Some(key) => flaw(key, format!("{key} is only for a serial line"), example),
                None => Ok(()),
            };
        };
        if let Some(key) = first_given(&[
            ("args", self.args.as_ref().is_some_and(|args| !args.is_empty())),
            ("harness", self.kind() != SERIAL),
            ("env_file", self.env_file.is_some()),
            ("env", self.variables.is_some()),
        ]) {
            let message = format!("a serial line runs no program, so it takes no {key}");
            return flaw(key, message, &format!("take out {key} or serial"));
        }
        if device.0.is_empty() {
            return flaw("serial", "the serial line has no device", example);
        }
        if self.baud() == 0 {
            return flaw("baud", "baud cannot be 0", &format!("give {BAUD_FORMS}"));
        }
        let as_flaw =
            |error: Error| Flaw { key: "stty", error: error.code(Code::InvalidProject).exit(1) };
        self.serial_modes().map(drop).map_err(as_flaw)
    }
}

/// The name of a harness in a file, or of a project.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    if name.trim().is_empty()
        || name.starts_with('-')
        || name.contains('/')
        || name.contains(text::is_active)
    {
        let next = "choose a name with no slash or control character that does not start with '-'";
        return Err(invalid(format!("'{name}' cannot name a {what}"), next));
    }
    Ok(())
}

pub fn check_project_name(name: &str) -> Result<()> {
    if name.eq_ignore_ascii_case("scratch") {
        let message = format!("the project name '{name}' is reserved: it marks scratchpads");
        return Err(invalid(message, "set another as name under [project] in harness.toml"));
    }
    check_name("project", name)
}

pub fn check_project(name: &str, harnesses: &[Definition]) -> Result<()> {
    check_project_name(name)?;
    let mut names = HashSet::with_capacity(harnesses.len());
    for definition in harnesses {
        let name = definition.name.as_deref().unwrap_or_default();
        check_name("harness", name)?;
        if !names.insert(name) {
            return Err(invalid(format!("two harnesses are named '{name}'"), "rename one"));
        }
        definition.check().map_err(|flaw| flaw.error.at(name))?;
    }
    Ok(())
}
