//! `daemon install` and `daemon uninstall`: the server as a systemd user unit. Neither ends a server.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::json;

use crate::client::{self, Client, Wants};
use crate::cmdline::{Args, Context, Flag, Verb, output};
use crate::config::paths::{self, Paths};
use crate::error::{Code, Context as _, Error, Result};
use crate::protocol::request::DaemonInfo;
use crate::sys::account;
use crate::systemd::logind::{LINGER, Logind};
use crate::systemd::{manager, unit};
use crate::workbench::files;

pub const INSTALL: Verb =
    Verb::new("daemon install", "Have systemd start the server at login or boot", install)
        .flags(&[Flag::switch("force", "Replace a unit that you wrote yourself").short('f')]);

pub const UNINSTALL: Verb = Verb::new("daemon uninstall", "Undo that, ending nothing", uninstall)
    .flags(&[Flag::switch("force", "Remove a unit that you wrote yourself").short('f')]);

/// How long the unit's server may take to listen.
const START_PATIENCE: Duration = Duration::from_secs(15);

fn install(args: &Args) -> Result<u8> {
    let paths = Context::new(args)?.paths;
    let logind = Logind::here().ok_or_else(|| {
        Error::new(Code::BadRequest, "systemd is not running here")
            .next("have this system's own service manager run `harness daemon`")
    })?;
    manager::check().map_err(|why| {
        Error::new(Code::BadRequest, format!("cannot reach your systemd user manager ({why})"))
            .next(format!("log in as this user directly, not by su or sudo; or {LINGER} first"))
    })?;
    let (name, path) = (unit::name(&paths), unit::path(&paths)?);
    let text = unit::text(&lasting_binary()?, &paths)?;
    let is_changed = read_own(&path, args)?.is_none_or(|old| old != text.as_bytes());
    if is_changed {
        let folder = path.parent().unwrap_or(&path);
        paths::make_folders(folder).map_err(|error| files::cannot_write(folder, &error))?;
        files::replace(&path, text.as_bytes())?;
    }
    // By its path, since the manager may have another XDG_CONFIG_HOME.
    systemctl(&["enable", &path.to_string_lossy()], &name)?;
    if server_pid(&paths)?.is_none() {
        systemctl(&["start", &name], &name)?;
    }
    let pid = wait_for_server(&paths, &name)?;
    let is_run_by_unit = main_pid(&name)? == pid;
    if args.json() {
        let lingers = logind.lingers();
        let path = path.to_string_lossy();
        return output::json(&json!({
            "unit": name, "path": path, "changed": is_changed, "active": is_run_by_unit, "linger": lingers,
        }))
        .map(|()| 0);
    }
    let done = if is_changed { "wrote and enabled" } else { "already installed:" };
    output::note(&format!("{done} {}", path.display()));
    output::note(&if is_run_by_unit {
        format!("{name} is running the server, as pid {pid}")
    } else {
        format!(
            "the server that is running is left as it is; when its programs may end, run \
             `harness daemon stop` and `systemctl --user start {name}`"
        )
    });
    if !logind.lingers() {
        output::note(&format!("to start it at boot and keep it after your last logout, {LINGER}"));
    }
    Ok(0)
}

fn uninstall(args: &Args) -> Result<u8> {
    let paths = Context::new(args)?.paths;
    let (name, path) = (unit::name(&paths), unit::path(&paths)?);
    let is_installed = read_own(&path, args)?.is_some();
    if is_installed {
        systemctl(&["disable", &name], &name)?;
        let failed = || format!("cannot remove {}", path.display());
        fs::remove_file(&path).or_next(
            Code::BadRequest,
            failed,
            "check its folder's permissions",
        )?;
        systemctl(&["daemon-reload"], &name)?;
    }
    if args.json() {
        let path = path.to_string_lossy();
        output::json(&json!({ "unit": name, "path": path, "removed": is_installed }))?;
    } else if !is_installed {
        output::note(&format!("nothing is installed: there is no {}", path.display()));
    } else {
        output::note(&format!("disabled and removed {}", path.display()));
        if server_pid(&paths)?.is_some() {
            output::note("the server runs on; `harness daemon stop` ends it");
        }
    }
    Ok(0)
}

/// The unit's file, if there is one. One that the user wrote is ours to touch only with `--force`.
fn read_own(path: &Path, args: &Args) -> Result<Option<Vec<u8>>> {
    let failed = || format!("cannot read {}", path.display());
    let old = match fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        read => read.or_next(Code::BadRequest, failed, "check its owner and its permissions")?,
    };
    if !old.starts_with(unit::MARK.as_bytes()) && !args.has("force") {
        let message = format!("{} was not written by `harness daemon install`", path.display());
        return Err(
            Error::new(Code::BadRequest, message).next("keep it, or add --force to lose it")
        );
    }
    Ok(Some(old))
}

/// This binary, by its name on the `PATH` if it has one: a package manager keeps that link, and
/// removes the file that it leads to now.
fn lasting_binary() -> Result<PathBuf> {
    let own = client::own_binary()?;
    let folders = account::variable("PATH").unwrap_or_default();
    let is_own =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|it| it == own);
    Ok(env::split_paths(&folders).map(|folder| folder.join("harness")).find(is_own).unwrap_or(own))
}

fn failure(message: String, name: &str) -> Error {
    Error::new(Code::DaemonUnreachable, message)
        .next(format!("see `systemctl --user status {name}`"))
}

fn systemctl(words: &[&str], name: &str) -> Result<String> {
    manager::systemctl(words).map_err(|why| failure(why, name))
}

/// 0 unless the unit is running.
fn main_pid(name: &str) -> Result<u32> {
    Ok(systemctl(&["show", "--property=MainPID", "--value", name], name)?
        .trim()
        .parse()
        .unwrap_or(0))
}

fn server_pid(paths: &Paths) -> Result<Option<u32>> {
    let client = Client::connect(paths, Wants::Control)?;
    client.map(|mut client| Ok(client.call(&DaemonInfo {})?.pid)).transpose()
}

/// Until it listens, the next command would start a server of its own.
fn wait_for_server(paths: &Paths, name: &str) -> Result<u32> {
    let began = Instant::now();
    loop {
        if let Some(pid) = server_pid(paths)? {
            return Ok(pid);
        }
        if main_pid(name)? == 0 || began.elapsed() > START_PATIENCE {
            return Err(failure(format!("{name} is enabled, but its server did not start"), name));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
