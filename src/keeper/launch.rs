//! Becoming a program, in a child of the keeper.
//!
//! All that touches the program's files is done here, so a hung mount holds only this child.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::link::Record;
use super::messages::Launch;
use crate::config::bytes::{Bytes, name_and_value, value_among};
use crate::config::{env_file, expansion, read_text, terminfo};
use crate::error::{Code, Context, Error, Result, cause};
use crate::sys::spawn::{self, ProcessDefaults};
use crate::sys::{account, fd, process};
use crate::text;

const UTF8_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
pub const OUT_OF_ROOM: &str =
    "remove harnesses that you no longer need, or raise the limit that was reached";

/// Returns the child's pid, and a pipe that has an `Error` on it unless it closes at the `exec`.
pub fn fork(Record { bytes, fds }: Record) -> io::Result<(i32, OwnedFd)> {
    let mut fds = fds.into_iter();
    let terminal = fds.next().ok_or(ErrorKind::InvalidInput)?;
    let stdin = fds.next();
    let (reader, writer) = io::pipe()?;
    fd::set_nonblocking(&reader, true)?;
    let writer = OwnedFd::from(writer);
    let keep: Vec<&OwnedFd> = [&terminal, &writer].into_iter().chain(&stdin).collect();
    let pid = process::fork(&keep, || {
        let Err(error) = become_program(&bytes, &terminal, stdin.as_ref());
        let report = serde_json::to_vec(&error).unwrap_or_default();
        // If this fails too, the keeper still has the status.
        _ = writer.try_clone().and_then(|writer| File::from(writer).write_all(&report));
        126
    })?;
    Ok((pid, reader.into()))
}

pub fn no_process(error: &io::Error) -> Error {
    Error::new(Code::SpawnFailed, format!("cannot start a process: {}", cause(error)))
        .next(OUT_OF_ROOM)
}

fn become_program(
    launch: &[u8],
    terminal: &OwnedFd,
    stdin: Option<&OwnedFd>,
) -> Result<Infallible> {
    let launch: Launch =
        serde_json::from_slice(launch).map_err(|error| no_process(&error.into()))?;
    spawn::take_terminal(terminal).map_err(|error| no_process(&error))?;
    if let Some(stdin) = stdin {
        nix::unistd::dup2_stdin(stdin).map_err(|error| no_process(&error.into()))?;
    }
    let home = || account::home().filter(|home| home.is_dir()).unwrap_or_else(|| "/".into());
    // A relative one counts from the root, where the server is. An empty one is no folder.
    let workdir = match &launch.workdir {
        None => home(),
        Some(folder) if folder.0.is_empty() => PathBuf::new(),
        Some(folder) => Path::new("/").join(folder.path()),
    };
    let workdir = match &launch.last_folder {
        Some(last) => nearest_to(last.path(), workdir).unwrap_or_else(home),
        None => workdir,
    };
    let failed = || format!("cannot start in the folder {}", workdir.display());
    let next = "give a folder that exists as the workdir";
    std::env::set_current_dir(&workdir).or_next(Code::SpawnFailed, failed, next)?;
    let mut command = command(&launch, &workdir)?;
    ProcessDefaults { umask: launch.umask, open_files: launch.open_files }.apply();
    if let Some(conditions) = &launch.conditions {
        conditions.adopt();
    }
    let error = command.exec();
    if error.raw_os_error() == Some(nix::libc::ENOEXEC) {
        // If there is no shell either, the first error says more.
        _ = through_shell(&command).exec();
    }
    Err(exec_error(command.get_program(), &error))
}

/// For a script with no `#!` line. glibc gives one to the shell by itself, and musl does not.
fn through_shell(command: &Command) -> Command {
    // Without `/proc`, busybox's `exec` cannot run such a script either.
    let find_and_run = r#"exec /bin/sh "$(command -v "$0")" "$@""#;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", find_and_run]).arg(command.get_program()).args(command.get_args());
    shell.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

/// The system gives a folder without the links that the user came by, so `given` is preferred if it
/// leads there too.
fn nearest_to(folder: &Path, given: PathBuf) -> Option<PathBuf> {
    if given.canonicalize().is_ok_and(|real| real == folder) {
        return Some(given);
    }
    let mut near = folder.ancestors().filter(|it| it.parent().is_some() || *it == folder);
    near.find(|it| std::env::set_current_dir(it).is_ok()).map(Into::into)
}

fn command(launch: &Launch, workdir: &Path) -> Result<Command> {
    let inherited = || launch.inherited.iter().filter_map(|it| name_and_value(&it.0));
    let variable = |wanted: &str| value_among(inherited(), wanted).map(OsString::from);
    let mut words = launch.argv.iter().map(Bytes::os);
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).env_clear().envs(inherited());
    if ["LC_ALL", "LC_CTYPE", "LANG"].iter().all(|name| variable(name).is_none()) {
        command.env("LANG", UTF8_LOCALE);
    }
    if variable("PWD").is_none_or(|folder| {
        folder != workdir && Path::new(&folder).canonicalize().ok() != workdir.canonicalize().ok()
    }) {
        command.env("PWD", workdir);
    }
    command.env("TERM", terminfo::best(variable).unwrap_or(terminfo::TERMS[0]));
    command.env("SSH_AUTH_SOCK", launch.agent_link.os());
    if let Some(file) = &launch.env_file {
        for (name, value) in read_env_file(&workdir.join(file.path()))? {
            command.env(OsStr::from_bytes(&name), OsStr::from_bytes(&value));
        }
    }
    let fixed = || launch.fixed.iter().map(|(name, value)| (name, value.os()));
    // Before the variables too, which may use them.
    command.envs(fixed());
    for (name, value) in &launch.variables {
        let value = expand(name, value, &command)?;
        command.env(name, OsStr::from_bytes(&value));
    }
    command.envs(fixed());
    for (name, rest) in &launch.after_pid {
        command.env(name, format!("{}{rest}", std::process::id()));
    }
    Ok(command)
}

/// From the variables that the command has so far.
fn expand(name: &str, value: &str, command: &Command) -> Result<Vec<u8>> {
    let lookup =
        |wanted: &str| Some(command.get_envs().find(|it| it.0 == wanted)?.1?.as_bytes().into());
    expansion::expand(value, lookup).map_err(|mistake| {
        let message = match mistake {
            expansion::Mistake::Unset(other) => {
                format!("{name} in env uses ${other}, which is not set")
            }
            expansion::Mistake::Form => format!("{name} in env cannot be expanded"),
        };
        Error::new(Code::SpawnFailed, message).next(
            "set it in the env_file, give a default as in ${NAME:-text}, or write $$ for a dollar",
        )
    })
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
fn exec_error(program: &OsStr, error: &io::Error) -> Error {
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
