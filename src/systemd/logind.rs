//! What logind does to a user's processes at logout.
//!
//! If it kills, it ends what is in the session's scope. Whether it does or not, it ends the user's
//! manager and all under that after the last logout, unless the user lingers.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::sys::{account, inspect};

pub const LINGER: &str = "run `loginctl enable-linger`";
const YES: [&str; 6] = ["yes", "y", "true", "t", "on", "1"];

pub struct Logind {
    /// Of the file system.
    root: PathBuf,
    user: String,
}

impl Logind {
    /// `None` where systemd does not run.
    pub fn here() -> Option<Self> {
        Self::under(Path::new("/"), &account::user().unwrap_or_default().to_string_lossy())
    }

    fn under(root: &Path, user: &str) -> Option<Self> {
        let runs = root.join("run/systemd/system").exists();
        runs.then(|| Self { root: root.into(), user: user.into() })
    }

    pub fn kills(&self) -> bool {
        kills_under(&config(&self.root), &self.user)
    }

    pub fn lingers(&self) -> bool {
        self.root.join("var/lib/systemd/linger").join(&self.user).exists()
    }
}

/// Whose a process is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    /// A login session's.
    Session,
    /// The user's service manager's.
    Manager,
    /// A system service's, as under cron, which no logout ends.
    Elsewhere,
}

impl Home {
    pub fn of(pid: u32) -> Self {
        Self::among(&inspect::control_groups(pid as i32))
    }

    fn among(groups: &str) -> Self {
        let is = |unit: &str, start, end| unit.starts_with(start) && unit.ends_with(end);
        let home = groups.split(['/', '\n']).find_map(|unit| match unit {
            _ if is(unit, "session-", ".scope") => Some(Self::Session),
            _ if is(unit, "user@", ".service") => Some(Self::Manager),
            _ => None,
        });
        home.unwrap_or(Self::Elsewhere)
    }
}

/// Whether this process has come from a login. In a container, its control group may not say.
pub fn is_logged_in() -> bool {
    account::variable("XDG_SESSION_ID").is_some() || Home::of(std::process::id()) != Home::Elsewhere
}

/// The main file and then the drop-ins by name. Of files with one name, the first folder's counts.
fn config(root: &Path) -> String {
    let folders =
        ["etc", "run", "usr/local/lib", "usr/lib"].map(|at| root.join(at).join("systemd"));
    let main =
        folders.iter().find_map(|folder| fs::read_to_string(folder.join("logind.conf")).ok());
    let mut drop_ins = BTreeMap::new();
    for folder in &folders {
        for entry in fs::read_dir(folder.join("logind.conf.d")).into_iter().flatten().flatten() {
            let path = entry.path();
            if path.extension() == Some("conf".as_ref()) {
                drop_ins.entry(entry.file_name()).or_insert(path);
            }
        }
    }
    let drop_ins = drop_ins.values().filter_map(|path| fs::read_to_string(path).ok());
    drop_ins.fold(main.unwrap_or_default(), |all, text| all + "\n" + &text)
}

fn kills_under(config: &str, user: &str) -> bool {
    let mut chosen = None;
    let mut built_in = None;
    let mut only = Vec::new();
    let mut spared = None;
    for (key, value) in config.lines().filter_map(|line| line.split_once('=')) {
        let value = value.trim();
        let is_on = YES.iter().any(|yes| value.eq_ignore_ascii_case(yes));
        match key.trim() {
            "KillOnlyUsers" => add_users(&mut only, value),
            "KillExcludeUsers" => add_users(spared.get_or_insert_default(), value),
            "KillUserProcesses" => chosen = Some(is_on),
            // The default differs by distribution, and the shipped file has it as a comment.
            "#KillUserProcesses" => built_in = built_in.or(Some(is_on)),
            _ => {}
        }
    }
    if spared.map_or(user == "root", |spared| spared.contains(&user)) {
        return false;
    }
    if only.is_empty() { chosen.or(built_in).unwrap_or(false) } else { only.contains(&user) }
}

/// An empty value starts the list anew.
fn add_users<'a>(users: &mut Vec<&'a str>, value: &'a str) {
    if value.is_empty() {
        users.clear();
    }
    users.extend(value.split_whitespace());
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
            assert_eq!(kills_under(config, user), kills, "{config} for {user}");
        }
    }

    #[test]
    fn a_control_group_says_whose_a_process_is() {
        let user = "/user.slice/user-1000.slice";
        for (groups, home) in [
            (format!("0::{user}/session-c2.scope\n"), Home::Session),
            (format!("3:cpu:/\n1:name=systemd:{user}/session-4.scope\n0::/\n"), Home::Session),
            (format!("0::{user}/user@1000.service/session.slice/session-x.scope\n"), Home::Manager),
            ("0::/system.slice/cron.service\n".into(), Home::Elsewhere),
        ] {
            assert_eq!(Home::among(&groups), home, "{groups}");
        }
    }

    #[test]
    fn drop_ins_beat_the_main_file_in_the_order_of_their_names() {
        let root = std::env::temp_dir().join(format!("harness-logind-{}", std::process::id()));
        let kills_after = |name: &str, kills: &str| {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), format!("[Login]\nKillUserProcesses={kills}")).unwrap();
            Logind::under(&root, "ann").is_some_and(|logind| logind.kills())
        };
        let answers = [
            kills_after("etc/systemd/logind.conf", "yes"),
            kills_after("run/systemd/system/unit", ""),
            kills_after("usr/lib/systemd/logind.conf.d/50.conf", "no"),
            kills_after("etc/systemd/logind.conf.d/10.conf", "yes"),
            kills_after("etc/systemd/logind.conf.d/50.conf", "yes"),
        ];
        fs::remove_dir_all(&root).unwrap();
        assert_eq!(answers, [false, true, false, false, true]);
    }
}
