//! `doctor`: what on this host would get in the way, and the remedy. It changes nothing.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use serde_json::Value;

use crate::client::{Client, Wants};
use crate::cmdline::{Args, Context, Verb, output};
use crate::config::file::Global;
use crate::config::paths::{self, Paths};
use crate::config::state::{self, State, Unusable};
use crate::config::terminfo;
use crate::error::{Code, Context as _, Error, Result, cause};
use crate::json::object;
use crate::protocol::VERSION;
use crate::sys::{account, process, pty};
use crate::text;

pub const DOCTOR: Verb = Verb::new("doctor", "Check this host, and say how to mend it", doctor)
    .details("It exits 1 only for what stops harness from working, and changes nothing.");

/// With fewer open files than this, the server has room for only a few dozen harnesses.
const AMPLE_OPEN_FILES: u64 = 256;

struct Finding {
    /// `ok`, `warn`, or `fail` if harness cannot work.
    status: &'static str,
    message: String,
    next: Option<String>,
}

fn ok(message: impl Into<String>) -> Finding {
    Finding { status: "ok", message: message.into(), next: None }
}

fn warn(message: impl Into<String>, next: impl Into<String>) -> Finding {
    Finding { status: "warn", message: message.into(), next: Some(next.into()) }
}

fn fail(error: Error) -> Finding {
    Finding { status: "fail", message: error.to_string(), next: error.next.clone() }
}

fn doctor(args: &Args) -> Result<u8> {
    let mut findings = Vec::new();
    let mut add =
        |check, outcome: Result<Finding>| findings.push((check, outcome.unwrap_or_else(fail)));
    match Context::new(args) {
        Err(error) => add("settings", Err(error)),
        Ok(Context { paths, .. }) => {
            let (folder, mut notices) = (socket(&paths), Vec::new());
            let is_reachable = folder.is_ok();
            add("socket", folder);
            if is_reachable {
                add("server", server(&paths, &mut notices));
            }
            for notice in notices {
                let message = format!("at its start it said: {notice}");
                add("server", Ok(warn(message, "if that is mended, there is nothing to do")));
            }
            add("config", config(&paths));
        }
    }
    add("state", Ok(stored_state()));
    add("terminfo", Ok(terminal_type()));
    add("limits", limits());
    let user = account::user().unwrap_or_default();
    add("logout", Ok(logout(Path::new("/"), &user.to_string_lossy())));

    let works = findings.iter().all(|(_, finding)| finding.status != "fail");
    let (mut page, mut checks) = (String::new(), Vec::<Value>::new());
    for (check, Finding { status, message, next }) in &findings {
        _ = writeln!(page, "{status:6}{check:10}{}", text::inert(message));
        next.iter().for_each(|next| _ = writeln!(page, "{:16}next: {}", "", text::inert(next)));
        checks.push(object! { "check": check, "status": status, "message": message, "next": next });
    }
    match args.json() {
        true => output::json(&object! { "ok": works, "checks": checks })?,
        false => output::print(page)?,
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
    let (shown, next) = (paths.socket.display(), "set HARNESS_SOCKET to another path");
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

fn server(paths: &Paths, notices: &mut Vec<String>) -> Result<Finding> {
    let Some(mut client) = Client::connect(paths, Wants::Control)? else {
        return Ok(ok("none is running; `harness run` starts one"));
    };
    notices.append(&mut client.hello.notices);
    let info = client.call("daemon_info", object! {})?;
    let field = |name| info[name].as_str().unwrap_or_default();
    let (version, pid) = (field("version"), &info["pid"]);
    if version != VERSION {
        let next = "`harness daemon upgrade` moves it to this binary, and ends no program";
        return Ok(warn(format!("it is version {version}, and this binary is {VERSION}"), next));
    }
    Ok(ok(format!("version {version}, pid {pid}; its log is {}", field("log"))))
}

/// Bad settings stop `run` and `attach`. A bad harness stops only the file's own harnesses.
fn config(paths: &Paths) -> Result<Finding> {
    let Global { settings, harnesses } = Global::read(paths);
    settings?;
    Ok(match (harnesses, paths.config.as_ref().filter(|path| path.exists())) {
        (Err(error), _) => Finding { status: "warn", ..fail(error) },
        (Ok(_), Some(path)) => ok(format!("{} is valid", path.display())),
        (Ok(_), None) => ok("there is no global file, and none is needed"),
    })
}

/// Scratchpads need no state, so nothing here is a failure.
fn stored_state() -> Finding {
    let elsewhere = "to keep projects, set XDG_STATE_HOME to a folder that you can write to";
    let Some(folder) = paths::state_folder() else { return warn("HOME is not set", elsewhere) };
    let path = folder.join(state::FILE_NAME);
    let shown = path.display();
    match (State::read(&path), check_writable(&folder, elsewhere)) {
        (_, Err(error)) => Finding { status: "warn", ..fail(error) },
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
    match terminfo::best(&account::variable) {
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

/// `root` is the root of the file system.
fn logout(root: &Path, user: &str) -> Finding {
    if !root.join("run/systemd/system").exists() {
        return ok("systemd is not running, so logind ends nothing at logout");
    }
    if !logind_kills(&logind_config(root), user) {
        return ok("logind leaves your processes running at logout");
    }
    warn(
        "logind ends your processes at logout (KillUserProcesses), and the server with them",
        "run `loginctl enable-linger`, and start the server with `systemd-run --user harness daemon`",
    )
}

/// The main file and then the drop-ins by name. Of files with one name, the first folder's counts.
fn logind_config(root: &Path) -> String {
    let folders =
        ["etc", "run", "usr/local/lib", "usr/lib"].map(|at| root.join(at).join("systemd"));
    let main =
        folders.iter().find_map(|folder| fs::read_to_string(folder.join("logind.conf")).ok());
    let mut drop_ins: Vec<PathBuf> = Vec::new();
    for folder in &folders {
        for entry in fs::read_dir(folder.join("logind.conf.d")).into_iter().flatten().flatten() {
            let path = entry.path();
            let place = drop_ins.binary_search_by(|other| other.file_name().cmp(&path.file_name()));
            if let (Err(place), true) = (place, path.extension() == Some("conf".as_ref())) {
                drop_ins.insert(place, path);
            }
        }
    }
    let drop_ins = drop_ins.iter().filter_map(|path| fs::read_to_string(path).ok());
    drop_ins.fold(main.unwrap_or_default(), |all, text| all + "\n" + &text)
}

fn logind_kills(config: &str, user: &str) -> bool {
    let (mut chosen, mut built_in, mut only, mut spared) = (None, None, Vec::new(), None);
    for (key, value) in config.lines().filter_map(|line| line.split_once('=')) {
        let is_on =
            ["yes", "true", "on", "1"].iter().any(|on| value.trim().eq_ignore_ascii_case(on));
        let users = match key.trim() {
            "KillOnlyUsers" => &mut only,
            "KillExcludeUsers" => spared.get_or_insert_default(),
            key => {
                match key {
                    "KillUserProcesses" => chosen = Some(is_on),
                    // The default differs by distribution, and the shipped file shows it so.
                    "#KillUserProcesses" => built_in = built_in.or(Some(is_on)),
                    _ => {}
                }
                continue;
            }
        };
        match value.trim() {
            "" => users.clear(),
            names => users.extend(names.split_whitespace()),
        }
    }
    if spared.map_or(user == "root", |spared: Vec<&str>| spared.contains(&user)) {
        return false;
    }
    if only.is_empty() { chosen.or(built_in).unwrap_or(false) } else { only.contains(&user) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logind_s_settings_decide_who_is_killed() {
        for (config, user, kills) in [
            ("#KillUserProcesses=no", "ann", false),
            ("#KillUserProcesses=yes", "ann", true),
            ("KillUserProcesses=no\n#KillUserProcesses=yes", "ann", false),
            ("KillUserProcesses = yes", "ann", true),
            ("KillUserProcesses=yes", "root", false),
            ("KillUserProcesses=yes\nKillExcludeUsers=", "root", true),
            ("KillUserProcesses=yes\nKillExcludeUsers=bo ann", "ann", false),
            ("KillUserProcesses=yes\nKillOnlyUsers=bo", "ann", false),
            ("KillUserProcesses=no\nKillOnlyUsers=ann", "ann", true),
        ] {
            assert_eq!(logind_kills(config, user), kills, "{config} for {user}");
        }
    }

    #[test]
    fn drop_ins_beat_the_main_file_in_the_order_of_their_names() {
        let root = std::env::temp_dir().join(format!("harness-logind-{}", std::process::id()));
        let status_after = |name: &str, kills: &str| {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), format!("[Login]\nKillUserProcesses={kills}")).unwrap();
            logout(&root, "ann").status
        };
        let statuses = [
            status_after("etc/systemd/logind.conf", "yes"),
            status_after("run/systemd/system/unit", ""),
            status_after("usr/lib/systemd/logind.conf.d/50.conf", "no"),
            status_after("etc/systemd/logind.conf.d/10.conf", "yes"),
            status_after("etc/systemd/logind.conf.d/50.conf", "yes"),
        ];
        fs::remove_dir_all(&root).unwrap();
        assert_eq!(statuses, ["ok", "warn", "ok", "ok", "warn"]);
    }
}
