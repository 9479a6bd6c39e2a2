//! The variables and the umask that a login would give. ssh runs a command without one.
//!
//! A login shell is asked for them on the side, with no terminal. So a profile that prints, asks a
//! question, fails or starts a multiplexer cannot get in the way of the command.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::Signal;

use crate::client::own_binary;
use crate::cmdline::output;
use crate::config::bytes::name_and_value;
use crate::error::{Result, cause};
use crate::sys::{account, clock, fd, process, spawn};

/// The login shell calls harness with this, to have it `report`.
pub const FLAG: &str = "--relayed-login";
/// It saves quoting a path for every kind of shell.
const BINARY_VARIABLE: &str = "HARNESS_BINARY";
const PATIENCE_MS: u64 = 15_000;
const MOST_BYTES: usize = 4 * 1024 * 1024;
const START: &[u8] = b"\0harness login\0";
const END: &[u8] = b"\0\0";
/// They tell of the shell that was asked, and not of the login.
const OF_THE_SHELL: [&str; 5] = ["PWD", "OLDPWD", "SHLVL", "_", BINARY_VARIABLE];

/// Prints the umask and the variables, between `START` and `END` and with a NUL between each two.
pub fn report() -> Result<u8> {
    let mut bytes = [START, process::current_umask().to_string().as_bytes()].concat();
    for (name, value) in std::env::vars_os() {
        bytes.extend([b"\0", name.as_bytes(), b"=", value.as_bytes()].concat());
    }
    output::print([&bytes, END].concat()).map(|()| 0)
}

/// Gives them to this process, which must have no other thread yet.
pub fn adopt() {
    let shell = account::shell();
    let report = match ask(&shell) {
        Ok(report) => report,
        Err(error) => {
            let (shell, cause) = (shell.display(), cause(&error));
            return output::note(&format!(
                "the variables of a login are missing, since `{shell} -l` failed: {cause}"
            ));
        }
    };
    let mut fields = report.split(|&byte| byte == 0);
    if let Some(umask) = fields.next().and_then(|it| str::from_utf8(it).ok()?.parse().ok()) {
        process::set_umask(umask);
    }
    let is_the_login_s = |name: &OsStr| !OF_THE_SHELL.iter().any(|other| name == *other);
    let earlier: Vec<OsString> = std::env::vars_os().map(|(name, _)| name).collect();
    let unset = earlier.iter().map(|name| (name.as_os_str(), None));
    let set = fields.filter_map(name_and_value).map(|(name, value)| (name, Some(value)));
    for (name, value) in unset.chain(set).filter(|(name, _)| is_the_login_s(name)) {
        account::set_variable(name, value);
    }
}

fn ask(shell: &OsStr) -> io::Result<Vec<u8>> {
    let binary = own_binary().map_err(|error| io::Error::other(error.message))?;
    let line = format!("exec \"${BINARY_VARIABLE}\" {FLAG}");
    // On stdin too: csh takes `-l` only by itself, and a profile may `exec` another shell.
    let (input, mut writer) = io::pipe()?;
    writeln!(writer, "{line}")?;
    drop(writer);
    let mut command = Command::new(shell);
    command.arg("-l").env(BINARY_VARIABLE, binary);
    if !shell.as_bytes().ends_with(b"csh") {
        command.args(["-c", &line]);
    }
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = spawn::without_terminal(&mut command)?;
    let report = read_report(&mut child);
    // Not its whole group, since a profile may start an agent that is to stay.
    process::signal(child.id() as i32, Signal::SIGKILL);
    child.wait()?;
    report
}

/// No end of the output is awaited, since what a profile starts may hold it open.
fn read_report(child: &mut Child) -> io::Result<Vec<u8>> {
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let end = clock::monotonic_ms() + PATIENCE_MS;
    let (mut bytes, mut buffer) = (Vec::new(), vec![0; 64 * 1024]);
    while bytes.len() < MOST_BYTES {
        let left = end.saturating_sub(clock::monotonic_ms());
        if left == 0 || !fd::wait_readable(&[stdout.as_fd()], Some(left as u32))[0] {
            return Err(io::Error::other(format!("it took over {} s", PATIENCE_MS / 1000)));
        }
        match fd::read(&stdout, &mut buffer)? {
            0 => return Err(io::Error::other("it ended in its profile")),
            count => bytes.extend_from_slice(&buffer[..count]),
        }
        let rest = memchr::memmem::find(&bytes, START).map(|at| &bytes[at + START.len()..]);
        if let Some(report) = rest.and_then(|it| Some(&it[..memchr::memmem::find(it, END)?])) {
            return Ok(report.into());
        }
    }
    Err(io::Error::other("it printed too much"))
}
