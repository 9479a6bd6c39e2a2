//! Starting a program: its environment, its folder and its PTY.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use super::environment::Environment;
use super::process::Process;
use crate::config::bytes::Bytes;
use crate::config::definition::Definition;
use crate::config::{env_file, read_text};
use crate::error::{Code, Context, Error, Result, cause};
use crate::server::reactor::{HarnessId, Port};
use crate::server::services::Services;
use crate::server::storage::folders;
use crate::sys::spawn::{self, ProcessDefaults};
use crate::sys::{pty, tty};
use crate::text;

const UTF8_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
const OUT_OF_ROOM: &str =
    "remove harnesses that you no longer need, or raise the limit that was reached";

pub struct Launch<'a> {
    pub id: HarnessId,
    pub name: &'a str,
    pub definition: &'a Definition,
    pub environment: &'a Environment,
    pub workdir: &'a Path,
    pub scratch_dir: &'a Path,
    pub agent_link: &'a Path,
    /// Columns and rows.
    pub size: (usize, usize),
}

impl Launch<'_> {
    pub fn start(&self, services: &Services) -> Result<Process> {
        folders::make(&services.paths, self.scratch_dir)?;
        let failed = || format!("cannot start in the folder {}", self.workdir.display());
        // Looking up `.` needs the same right as going there.
        let inside = Bytes([self.workdir.as_os_str().as_bytes(), b"/."].concat());
        let entered = std::fs::metadata(inside.path());
        entered.or_next(Code::SpawnFailed, failed, "give a folder that exists as the workdir")?;

        let mut command = self.command(&services.paths.socket)?;
        let opened =
            pty::open(self.size.0 as u16, self.size.1 as u16).and_then(|(master, slave)| {
                Ok((services.reactor.watch(master, Port::Source(self.id))?, slave))
            });
        let (pty, slave) =
            opened.or_next(Code::SpawnFailed, || "cannot open a terminal".into(), OUT_OF_ROOM)?;
        let device = tty::device(&slave);
        let defaults = ProcessDefaults { umask: self.environment.umask, ..services.defaults };
        let pid = spawn::on_terminal(&mut command, slave, defaults)
            .map_err(|error| spawn_error(command.get_program(), &error))?;
        Ok(Process::new(pid, pty, device))
    }

    fn command(&self, socket: &Path) -> Result<Command> {
        let Self { environment, workdir, .. } = *self;
        let argv = self.definition.argv();
        let mut command = Command::new(argv[0].os());
        command.args(argv[1..].iter().map(Bytes::os)).current_dir(workdir).env_clear();
        command.envs(environment.passed_on());
        if ["LC_ALL", "LC_CTYPE", "LANG"].iter().all(|name| environment.get(name).is_none()) {
            command.env("LANG", UTF8_LOCALE);
        }
        if environment.get("PWD").is_some_and(|folder| {
            folder != workdir
                && Path::new(folder).canonicalize().ok() != workdir.canonicalize().ok()
        }) {
            command.env("PWD", workdir);
        }
        command.env("TERM", environment.term()).env("SSH_AUTH_SOCK", self.agent_link);
        if let Some(file) = &self.definition.env_file {
            for (name, value) in read_env_file(&workdir.join(file.path()))? {
                command.env(OsStr::from_bytes(&name), OsStr::from_bytes(&value));
            }
        }
        command.env("HARNESS_NAME", self.name).env("HARNESS_SOCKET", socket);
        command.env("HARNESS_TMP", self.scratch_dir);
        Ok(command)
    }
}

fn read_env_file(path: &Path) -> Result<Vec<env_file::Variable>> {
    let failed = || format!("cannot read the env_file {}", path.display());
    let text =
        read_text(path).or_next(Code::SpawnFailed, failed, "create it, or correct env_file")?;
    env_file::parse(&text).map_err(|mistake| {
        let message = format!("{}:{}: {}", path.display(), mistake.line, mistake.what);
        Error::new(Code::SpawnFailed, message)
            .next("correct that line, and start the harness again")
    })
}

/// With the exit code that a shell gives.
fn spawn_error(program: &OsStr, error: &io::Error) -> Error {
    let program = text::cut(&program.to_string_lossy(), 200);
    let failure =
        |why: &str| Error::new(Code::SpawnFailed, format!("cannot run '{program}': {why}"));
    let out_of_room = [nix::libc::EAGAIN, nix::libc::ENOMEM, nix::libc::EMFILE, nix::libc::ENFILE];
    match error.kind() {
        ErrorKind::NotFound if program.contains([' ', '|', '&', ';', '>', '<', '$']) => {
            failure("command not found")
                .next(format!(
                    "no shell reads it; for a shell line, use `harness run sh -c {}`",
                    text::shell_quote(&program)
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
