//! Starting a program: its environment, its folder and its PTY.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::channel::{Channel, Slot, token};
use super::folders;
use super::harness::Harness;
use super::hub::Hub;
use crate::config::bytes::Bytes;
use crate::config::socket::CLAIM_VARIABLE;
use crate::config::{env_file, read_text, terminfo};
use crate::error::{Code, Context, Error, Result, cause};
use crate::sys::{account, pty, spawn, tty};

/// They speak of a terminal or a server that the program is not in.
const DROPPED: [&str; 6] =
    ["TMUX", "TMUX_PANE", "STY", "WINDOW", CLAIM_VARIABLE, super::handover::VARIABLE];
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const UTF8_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

/// What a program inherits.
#[derive(Default, Serialize, Deserialize)]
pub struct Inheritance {
    /// Each `NAME=value` ends in a NUL.
    variables: Bytes,
    umask: u32,
}

impl Inheritance {
    fn of(variables: impl Iterator<Item = (OsString, OsString)>, umask: u32) -> Self {
        let variables: Vec<Bytes> = variables.map(Bytes::assignment).collect();
        Self::of_caller(&variables, umask)
    }

    pub fn of_caller(variables: &[Bytes], umask: u32) -> Self {
        let mut joined: Vec<u8> =
            variables.iter().flat_map(|variable| variable.0.iter().copied().chain([0])).collect();
        joined.shrink_to_fit();
        Self { variables: Bytes(joined), umask }
    }

    pub fn of_server(umask: u32) -> Self {
        Self::of(std::env::vars_os(), umask)
    }

    /// The short set that does not depend on who started the server.
    pub fn durable(path: Option<&Bytes>) -> Self {
        let is_locale = |name: &OsStr| {
            name == "LANG" || name == "LANGUAGE" || name.as_bytes().starts_with(b"LC_")
        };
        let fixed = [
            ("HOME", account::home().map(OsString::from)),
            ("USER", account::user()),
            ("SHELL", Some(account::shell())),
            ("PATH", Some(path.map_or(DEFAULT_PATH.into(), |path| path.os().into()))),
        ];
        let fixed = fixed.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        Self::of(fixed.chain(std::env::vars_os().filter(|(name, _)| is_locale(name))), 0o022)
    }

    fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.0.split(|&byte| byte == 0).filter_map(|variable| {
            let (name, value) = variable.split_at(variable.iter().position(|&byte| byte == b'=')?);
            Some((OsStr::from_bytes(name), OsStr::from_bytes(&value[1..])))
        })
    }

    pub fn get(&self, wanted: &str) -> Option<&OsStr> {
        self.variables()
            .find(|(name, value)| *name == wanted && !value.is_empty())
            .map(|(_, value)| value)
    }

    /// The best terminal type that this host can describe to the program.
    fn term(&self) -> &'static str {
        terminfo::best(|name| self.get(name).map(OsString::from)).unwrap_or(terminfo::TERMS[0])
    }
}

pub struct Launched {
    pub pid: i32,
    pub pty: Channel,
    pub device: u64,
}

pub fn launch(harness: &Harness, hub: &Hub) -> Result<Launched> {
    folders::make(&hub.paths, harness.scratch_dir.path())?;
    let workdir = harness.workdir();
    let failed = || format!("cannot start in the folder {}", workdir.display());
    // Looking up `.` needs the same right as going there.
    let entered = std::fs::metadata(Bytes([workdir.as_os_str().as_bytes(), b"/."].concat()).path());
    entered.or_next(Code::SpawnFailed, failed, "give a folder that exists as the workdir")?;

    let mut command = command(harness, &workdir, hub)?;
    let (cols, rows) = harness.console.terminal.size();
    let open = || -> io::Result<(Channel, File)> {
        let (master, slave) = pty::open(cols as u16, rows as u16)?;
        let mut master = Channel::new(master.into(), token(harness.console.id, Slot::Main));
        master.register(hub.registry())?;
        Ok((master, slave))
    };
    let (pty, slave) =
        open().or_next(Code::SpawnFailed, || "cannot open a terminal".into(), OUT_OF_ROOM)?;
    let device = tty::device(&slave);
    let birthright =
        spawn::Birthright { umask: harness.inheritance.umask, open_files: hub.open_files };
    let pid = spawn::on_terminal(&mut command, slave, birthright)
        .map_err(|error| spawn_error(command.get_program(), &error))?;
    Ok(Launched { pid, pty, device })
}

const OUT_OF_ROOM: &str =
    "remove harnesses that you no longer need, or raise the limit that was reached";

fn command(harness: &Harness, workdir: &Path, hub: &Hub) -> Result<Command> {
    let (argv, inherited) = (harness.definition.argv(), &harness.inheritance);
    let mut command = Command::new(argv[0].os());
    command.args(argv[1..].iter().map(Bytes::os)).current_dir(workdir).env_clear();
    command.envs(
        inherited.variables().filter(|(name, _)| !DROPPED.iter().any(|dropped| name == dropped)),
    );
    if ["LC_ALL", "LC_CTYPE", "LANG"].iter().all(|name| inherited.get(name).is_none()) {
        command.env("LANG", UTF8_LOCALE);
    }
    if inherited.get("PWD").is_some_and(|folder| {
        folder != workdir && Path::new(folder).canonicalize().ok() != workdir.canonicalize().ok()
    }) {
        command.env("PWD", workdir);
    }
    command.env("TERM", inherited.term()).env("SSH_AUTH_SOCK", harness.console.agent_link.os());
    if let Some(file) = &harness.definition.env_file {
        let path = workdir.join(file.path());
        let failed = || format!("cannot read the env_file {}", path.display());
        let text = read_text(&path).or_next(
            Code::SpawnFailed,
            failed,
            "create it, or correct env_file",
        )?;
        let variables = env_file::parse(&text).map_err(|mistake| {
            let message = format!("{}:{}: {}", path.display(), mistake.line, mistake.what);
            Error::new(Code::SpawnFailed, message)
                .next("correct that line, and start the harness again")
        })?;
        command.envs(
            variables
                .iter()
                .map(|(name, value)| (OsStr::from_bytes(name), OsStr::from_bytes(value))),
        );
    }
    command.env("HARNESS_NAME", harness.name()).env("HARNESS_SOCKET", &hub.paths.socket);
    command.env("HARNESS_TMP", harness.scratch_dir.os());
    Ok(command)
}

/// With the exit code that a shell gives.
fn spawn_error(program: &OsStr, error: &io::Error) -> Error {
    let program = crate::text::cut(&program.to_string_lossy(), 200);
    let failure =
        |why: &str| Error::new(Code::SpawnFailed, format!("cannot run '{program}': {why}"));
    let out_of_room = [nix::libc::EAGAIN, nix::libc::ENOMEM, nix::libc::EMFILE, nix::libc::ENFILE];
    match error.kind() {
        ErrorKind::NotFound if program.contains([' ', '|', '&', ';', '>', '<', '$']) => {
            failure("command not found")
                .next(format!(
                    "no shell reads it; for a shell line, use `harness run sh -c {}`",
                    crate::text::shell_quote(&program)
                ))
                .exit(127)
        }
        ErrorKind::NotFound => failure("command not found")
            .next("check its spelling, your PATH, and a script's #! line")
            .exit(127),
        _ if error.raw_os_error().is_some_and(|code| out_of_room.contains(&code)) => {
            failure(&cause(error)).next(OUT_OF_ROOM)
        }
        _ => failure(&cause(error))
            .next("check that it is a program, and that you may run it (chmod +x)")
            .exit(126),
    }
}
