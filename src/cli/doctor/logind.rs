//! Whether systemd's logind would end the server when its user logs out.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::finding::{Finding, ok, warn};

/// `root` is the root of the file system.
pub fn logout(root: &Path, user: &str) -> Finding {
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

fn logind_kills(config: &str, user: &str) -> bool {
    let mut chosen = None;
    let mut built_in = None;
    let mut only = Vec::new();
    let mut spared = None;
    for (key, value) in config.lines().filter_map(|line| line.split_once('=')) {
        let value = value.trim();
        let is_on = ["yes", "true", "on", "1"].iter().any(|on| value.eq_ignore_ascii_case(on));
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
            assert_eq!(logind_kills(config, user), kills, "{config} for {user}");
        }
    }

    #[test]
    fn drop_ins_beat_the_main_file_in_the_order_of_their_names() {
        let root = std::env::temp_dir().join(format!("harness-logind-{}", std::process::id()));
        let status_after = |name: &str, kills: &str| {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), format!("[Login]\nKillUserProcesses={kills}")).unwrap();
            logout(&root, "ann").status.word()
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
