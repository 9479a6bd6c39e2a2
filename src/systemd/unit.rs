//! The user unit that starts a server at login, or at boot for a user who lingers.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::config::paths::{self, Paths};
use crate::error::{Code, Error, Result};
use crate::sys::account;

/// A file that starts otherwise is the user's own.
pub const MARK: &str = "# Written by `harness daemon install`";

/// Each socket has a unit of its own.
pub fn name(paths: &Paths) -> String {
    if paths.has_usual_socket() {
        return "harness.service".into();
    }
    format!("harness-{}.service", paths.server_id())
}

pub fn path(paths: &Paths) -> Result<PathBuf> {
    let folder = paths::config_home().ok_or_else(|| {
        Error::new(Code::BadRequest, "HOME is not set, so there is no place for a unit")
            .next("set HOME or XDG_CONFIG_HOME")
    })?;
    Ok(folder.join("systemd/user").join(name(paths)))
}

/// The manager has none of this shell's variables, so those that choose the server's files go here.
pub fn text(binary: &Path, paths: &Paths) -> Result<String> {
    let set = |name| account::variable(name).map(PathBuf::from);
    let variables = [
        ("HARNESS_TMPDIR", set("HARNESS_TMPDIR").and(paths.root.parent().map(PathBuf::from))),
        ("HARNESS_SOCKET", (!paths.has_usual_socket()).then(|| paths.socket.clone())),
        ("HARNESS_CONFIG", paths.named_config().map(PathBuf::from)),
        ("XDG_CONFIG_HOME", set("XDG_CONFIG_HOME")),
        ("XDG_STATE_HOME", set("XDG_STATE_HOME")),
    ];
    let mut environment = String::new();
    for (name, value) in variables {
        if let Some(value) = value {
            environment += &format!("Environment=\"{name}={}\"\n", escaped(value.as_os_str())?);
        }
    }
    if binary.to_string_lossy().contains(['"', '\'', '\\']) {
        return Err(unfit(binary.as_os_str()));
    }
    Ok(format!(
        "{MARK}. Change it with `systemctl --user edit`.
[Unit]
Description=harness server

[Service]
ExecStart=\"{}\" daemon
ExecReload=/bin/sh -c 'kill -HUP $MAINPID'
{environment}KillMode=mixed
OOMPolicy=continue

[Install]
WantedBy=default.target
",
        escaped(binary.as_os_str())?
    ))
}

/// For a place between double quotes.
fn escaped(path: &OsStr) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    let text = text.ok_or_else(|| unfit(path))?;
    Ok(text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}

fn unfit(path: &OsStr) -> Error {
    let message = format!("systemd cannot take the path {}", path.to_string_lossy());
    Error::new(Code::BadRequest, message)
        .next("use a path in UTF-8, with no quotes, backslashes or control characters")
}
