//! `doctor`: what on this host would get in the way, and the remedy. It changes nothing.

mod finding;
mod kept;
mod logout;

use std::fmt::Write;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use nix::unistd::{AccessFlags, access};
use serde_json::json;

use self::finding::{Finding, Status, fail, ok, warn, warn_of};
use crate::client::{Client, Wants, connect_to_stored};
use crate::cmdline::{Args, Context, Verb, check_keys, output};
use crate::config::conditions::Conditions;
use crate::config::file::Global;
use crate::config::paths::{self, Paths};
use crate::config::state::{self, State, Unusable};
use crate::config::terminfo;
use crate::error::{Code, Context as _, Error, Result, cause};
use crate::protocol::reply::Daemon;
use crate::protocol::request::{CheckConditions, DaemonInfo};
use crate::protocol::{ALSO_STARTED, VERSION};
use crate::screen::Script;
use crate::sys::{account, process, pty};
use crate::text;

pub const DOCTOR: Verb = Verb::new("doctor", "Check this host, and say how to mend it", doctor)
    .details("It exits 1 only for what stops harness from working, and changes nothing.");

/// With fewer open files than this, the server has room for only a few dozen harnesses.
const AMPLE_OPEN_FILES: u64 = 256;

fn doctor(args: &Args) -> Result<u8> {
    let mut findings = Vec::new();
    let mut add =
        |check, outcome: Result<Finding>| findings.push((check, outcome.unwrap_or_else(fail)));
    let mut server_pid = None;
    let mut kept = Vec::new();
    match Context::new(args) {
        Err(error) => add("settings", Err(error)),
        Ok(Context { paths, .. }) => {
            let folder = socket(&paths);
            let is_reachable = folder.is_ok();
            add("socket", folder);
            match is_reachable.then(|| Client::connect(&paths, Wants::Control)) {
                None => {}
                Some(Err(error)) => add("server", Err(error)),
                Some(Ok(None)) => {
                    add("server", Ok(ok("none is running; `harness run` starts one")));
                    if let Ok(Some(mut stored)) = connect_to_stored(&paths) {
                        kept = kept::check(&mut stored);
                    }
                }
                Some(Ok(Some(mut client))) => {
                    add("server", server(&mut client));
                    kept = kept::check(&mut client);
                    server_pid = client.call(&DaemonInfo {}).ok().map(|daemon| daemon.pid);
                    for notice in &client.hello.notices {
                        add("server", Ok(notice_at_start(notice)));
                    }
                    if let Some(finding) = conditions(&mut client) {
                        add("caller", Ok(finding));
                    }
                }
            }
            add("config", config(&paths));
        }
    }
    for finding in screen_files() {
        add("screenrc", Ok(finding));
    }
    add("state", Ok(stored_state()));
    for finding in kept {
        add("kept", Ok(finding));
    }
    add("terminfo", Ok(terminal_type()));
    add("limits", limits());
    add("logout", Ok(logout::check(server_pid)));

    let works = findings.iter().all(|(_, finding)| finding.status != Status::Fail);
    let mut page = String::new();
    let mut checks = Vec::new();
    for (check, Finding { status, message, next }) in &findings {
        let status = status.word();
        _ = writeln!(page, "{status:6}{check:10}{}", text::inert(message));
        if let Some(next) = next {
            _ = writeln!(page, "{:16}next: {}", "", text::inert(next));
        }
        checks.push(json!({ "check": check, "status": status, "message": message, "next": next }));
    }
    if args.json() {
        output::json(&json!({ "ok": works, "checks": checks }))?;
    } else {
        output::print(page)?;
    }
    Ok(u8::from(!works))
}

/// Whether files could be made in a folder, which need not exist yet.
fn check_writable(folder: &Path, next: &str) -> Result<()> {
    let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    // Looking up `.` fails for what is not a folder.
    let allowed = access(&nearest.join("."), AccessFlags::W_OK).map_err(std::io::Error::from);
    allowed.or_next(Code::BadRequest, || format!("cannot write in {}", nearest.display()), next)
}

fn socket(paths: &Paths) -> Result<Finding> {
    paths.check_socket_folder()?;
    paths::check_private(&paths.root)?;
    check_writable(&paths.root, "set HARNESS_TMPDIR to a folder that you can write to")?;
    let shown = paths.socket.display();
    let next = "set HARNESS_SOCKET to another path";
    match paths.socket.symlink_metadata() {
        Ok(found) if found.file_type().is_socket() || found.is_symlink() => {}
        Ok(_) => {
            return Err(Error::new(Code::BadRequest, format!("{shown} is not a socket"))
                .next(format!("move it away, or {next}")));
        }
        Err(_) => check_writable(&paths.socket, next)?,
    }
    Ok(ok(format!("{shown}, in a folder that is safe from other users")))
}

fn notice_at_start(notice: &str) -> Finding {
    if notice.starts_with(ALSO_STARTED) {
        return ok(notice);
    }
    warn(format!("at its start it said: {notice}"), "if that is mended, there is nothing to do")
}

/// `None` for a server that is too old to say.
fn conditions(client: &mut Client) -> Option<Finding> {
    let request = CheckConditions { conditions: Conditions::of_this_process() };
    Some(match client.call(&request).ok()?.warning {
        Some(warning) => warn(
            warning,
            "when its programs may end, run `harness daemon stop` and start them from this shell; \
             or set HARNESS_SOCKET, for a second server",
        ),
        None => ok("the server can give programs your groups, limits and priority"),
    })
}

fn server(client: &mut Client) -> Result<Finding> {
    let Daemon { version, pid, log, loop_deaths, .. } = client.call(&DaemonInfo {})?;
    if version != VERSION {
        let next = "`harness daemon upgrade` moves it to this binary, and ends no program";
        return Ok(warn(format!("it is version {version}, and this binary is {VERSION}"), next));
    }
    if !loop_deaths.is_empty() {
        let deaths = loop_deaths.iter().map(|death| format!("{} at {}", death.cause, death.at));
        let found = format!("its loop {}", deaths.collect::<Vec<_>>().join(", and "));
        let next = format!("the programs ran on, but history was lost; see {}", log.text());
        return Ok(warn(found, &next));
    }
    Ok(ok(format!("version {version}, pid {pid}; its log is {}", log.text())))
}

/// Bad settings stop `run` and `attach`. A bad harness stops only the file's own harnesses.
fn config(paths: &Paths) -> Result<Finding> {
    let Global { settings, harnesses, .. } = Global::read(paths);
    check_keys(&settings?)?;
    Ok(match (harnesses, paths.config.as_ref().filter(|path| path.exists())) {
        (Err(error), _) => warn_of(error),
        (Ok(_), Some(path)) => ok(format!("{} is valid", path.display())),
        (Ok(_), None) => ok("there is no global file, and none is needed"),
    })
}

/// What `harness screen` would pass over. With nothing to tell of, there is no finding.
fn screen_files() -> Vec<Finding> {
    let problems = Script::of_start(None).map_or_else(|error| vec![error], |it| it.problems);
    problems.into_iter().map(warn_of).collect()
}

/// Scratchpads need no state, so nothing here is a failure.
fn stored_state() -> Finding {
    let elsewhere = "to keep projects, set XDG_STATE_HOME to a folder that you can write to";
    let Some(folder) = paths::state_folder() else { return warn("HOME is not set", elsewhere) };
    let path = folder.join(state::FILE_NAME);
    let shown = path.display();
    match (State::read(&path), check_writable(&folder, elsewhere)) {
        (_, Err(error)) => warn_of(error),
        (Ok(_), _) => ok(format!("projects are kept in {shown}")),
        (Err(Unusable::Corrupt(why)), _) => warn(
            format!("{shown} is corrupt: {why}"),
            "the next server sets it aside; then run `harness up` in each project",
        ),
        (Err(Unusable::Newer(_)), _) => {
            warn(format!("{shown} was written by a newer harness"), "use that version")
        }
        (Err(Unusable::Unreadable(why)), _) => {
            warn(format!("cannot read {shown}: {why}"), "check its owner and its permissions")
        }
    }
}

fn terminal_type() -> Finding {
    let best = terminfo::TERMS[0];
    let next = format!("install ncurses-base, or copy the entry for {best} to ~/.terminfo/x/");
    match terminfo::best(account::variable) {
        Some(term) if term == best => ok(format!("programs get TERM={term}")),
        Some(term) => warn(format!("there is no {best}, so programs get TERM={term}"), next),
        None => warn("there is none, so full-screen programs may not start", next),
    }
}

fn limits() -> Result<Finding> {
    if let Err(error) = pty::open(80, 24) {
        return Err(Error::new(Code::SpawnFailed, format!("cannot open a PTY: {}", cause(&error)))
            .next("mount devpts on /dev/pts, or raise kernel.pty.max"));
    }
    // The server raises its soft limit to the hard one.
    Ok(match process::open_files().1 {
        most @ ..AMPLE_OPEN_FILES => warn(
            format!("only {most} files may be open, and each harness and viewer takes some"),
            "raise `ulimit -Hn`: nofile in /etc/security/limits.conf",
        ),
        _ => ok("a PTY can be opened, and the limit on open files is ample"),
    })
}
