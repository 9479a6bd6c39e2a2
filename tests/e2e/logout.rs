//! The server's scope and its unit, with stand-ins for systemd's programs and a `/run` of our own.
#![cfg(target_os = "linux")]

use std::process::Command;

use crate::support::{BINARY, Host, Outcome, Terminal};

/// It notes its words, and marks what it runs. With `old`, it knows no properties.
const SYSTEMD_RUN: &str = r#"
echo "$*" >>"$HOME/scopes"
[ ! -e "$HOME/no-bus" ] || { echo "Failed to connect to bus" >&2; exit 1; }
case $* in *OOMPolicy*) [ ! -e "$HOME/old" ] || { echo "Unknown assignment: OOMPolicy=continue" >&2; exit 1; };; esac
while [ "$1" != -- ]; do shift; done; shift
IN_SCOPE=yes exec "$@""#;

const SYSTEMCTL: &str = r#"
[ ! -e "$HOME/no-bus" ] || { echo "Failed to connect to bus" >&2; exit 1; }
case $2 in
    show) cat "$HOME/main-pid" 2>/dev/null || echo 0; exit;;
    start) [ -e "$HOME/fails" ] || { harness daemon >/dev/null 2>&1 & echo $! >"$HOME/main-pid"; };;
esac
shift; echo "$*" >>"$HOME/orders""#;

/// `logind` in the home holds the settings, and `lingers` there says that `ann` does.
const UNDER_SYSTEMD: &str = r#"
mount -t tmpfs none /run && mount -t tmpfs none /var/lib || exit
mkdir -p /run/systemd/system /run/systemd/logind.conf.d /var/lib/systemd/linger
cp logind /run/systemd/logind.conf.d/zz.conf
[ ! -e lingers ] || touch /var/lib/systemd/linger/ann
export PATH=$HOME/bin:$PATH USER=ann XDG_SESSION_ID=7
exec "$@""#;

const UNIT: &str = ".config/systemd/user/harness.service";
const RUN: [&str; 3] = ["run", "-d", "cat"];

fn host_where(settings: &str) -> Host {
    let host = Host::new();
    host.script("bin/systemd-run", SYSTEMD_RUN);
    host.script("bin/systemctl", SYSTEMCTL);
    host.write("logind", format!("[Login]\nKillOnlyUsers=\nKillExcludeUsers=\n{settings}\n"));
    host
}

fn command(host: &Host, binary: &str, args: &[&str]) -> Command {
    let mut command = host.program("unshare");
    command.args(["--mount", "sh", "-c", UNDER_SYSTEMD, "sh", binary]).args(args);
    command
}

fn run(host: &Host, args: &[&str]) -> Outcome {
    Outcome::of(&mut command(host, BINARY, args))
}

fn is_in_scope(host: &Host) -> bool {
    let variables = std::fs::read(format!("/proc/{}/environ", host.server_pid())).unwrap();
    let variables = String::from_utf8_lossy(&variables);
    assert!(!variables.contains("HARNESS_DETACH"));
    variables.contains("IN_SCOPE=yes")
}

fn logout_finding(host: &Host) -> String {
    let report = run(host, &["--json", "doctor"]).json();
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|check| check["check"] == "logout").unwrap().to_string()
}

#[test]
#[ignore = "needs root"]
fn the_server_gets_a_scope_only_where_logind_would_kill_it() {
    for (settings, is_scoped) in [
        ("KillUserProcesses=yes", true),
        ("KillUserProcesses=no", false),
        ("KillUserProcesses=yes\nKillExcludeUsers=ann", false),
        ("KillUserProcesses=no\nKillOnlyUsers=bo ann", true),
    ] {
        let host = host_where(settings);
        host.write("lingers", "");
        let outcome = run(&host, &RUN);
        assert_eq!((outcome.code, &*outcome.stderr), (0, ""), "{settings}");
        assert_eq!(is_in_scope(&host), is_scoped, "{settings}");
        run(&host, &RUN).assert_ok();
        assert_eq!(host.read("scopes").lines().count(), usize::from(is_scoped));
    }
}

#[test]
#[ignore = "needs root"]
fn lingering_is_mentioned_until_a_terminal_has_shown_it() {
    let host = host_where("KillUserProcesses=yes");
    host.write("old", "");
    assert!(logout_finding(&host).contains("enable-linger"));
    assert!(run(&host, &RUN).stderr.contains("loginctl enable-linger"));
    assert!(is_in_scope(&host));
    host.ok(&["daemon", "stop", "--force"]);
    let mut terminal = Terminal::open(200, 24, command(&host, BINARY, &RUN));
    terminal.wait_for_text("loginctl enable-linger");
    assert_eq!(terminal.exit_code(), 0);
    host.ok(&["daemon", "stop", "--force"]);
    assert_eq!(run(&host, &RUN).stderr, "");
}

#[test]
#[ignore = "needs root"]
fn without_a_scope_the_server_starts_all_the_same_and_says_why() {
    let host = host_where("KillUserProcesses=yes");
    host.write("no-bus", "");
    let outcome = run(&host, &RUN);
    assert!(outcome.stderr.contains("logind will end the server"), "{outcome:?}");
    assert!(outcome.stderr.contains("systemd-run: Failed to connect to bus"), "{outcome:?}");
    assert_eq!(host.info(outcome.assert_ok().trim())["state"], "running");
    assert!(!is_in_scope(&host));
    assert!(logout_finding(&host).contains("can get no scope"));
    run(&host, &["daemon", "install"]).assert_failed(1, "cannot reach your systemd user manager");
    assert_eq!(host.read(UNIT), "");
}

#[test]
#[ignore = "needs root"]
fn install_starts_the_unit_once_and_uninstall_ends_nothing() {
    let host = host_where("");
    let first = run(&host, &["daemon", "install"]);
    assert!(first.stderr.contains("harness.service is running the server"), "{first:?}");
    assert!(first.stderr.contains("enable-linger"));
    let pid = host.server_pid();
    let again = run(&host, &["--json", "daemon", "install"]).json();
    assert_eq!((&again["changed"], &again["active"]), (&false.into(), &true.into()));
    for is_removed in [true, false] {
        assert_eq!(run(&host, &["--json", "daemon", "uninstall"]).json()["removed"], is_removed);
    }
    let enable = format!("enable {}", host.home.join(UNIT).display());
    let orders =
        [&enable, "start harness.service", &enable, "disable harness.service", "daemon-reload"];
    assert_eq!(Vec::from_iter(host.read("orders").lines()), orders);
    assert_eq!((host.server_pid(), host.read(UNIT)), (pid, String::new()));
}

#[test]
#[ignore = "needs root"]
fn install_spares_a_running_server_and_a_unit_of_the_user_s_own() {
    let host = host_where("");
    let name = host.pad("cat");
    host.write(UNIT, "[Service]\n");
    for verb in ["install", "uninstall"] {
        run(&host, &["daemon", verb]).assert_failed(1, "--force");
    }
    assert_eq!(host.read(UNIT), "[Service]\n");
    assert!(run(&host, &["daemon", "install", "--force"]).stderr.contains("is left as it is"));
    assert!(host.read(UNIT).contains("KillMode=mixed") && !host.read("orders").contains("start"));
    assert_eq!(host.info(&name)["state"], "running");
}

#[test]
#[ignore = "needs root"]
fn a_unit_quotes_its_paths_and_a_start_that_fails_is_told() {
    let host = host_where("");
    host.write("fails", "");
    let binary = host.write("my 100%/harness", "");
    Outcome::of(host.program("install").arg(BINARY).arg(&binary)).assert_ok();
    let args = ["--socket", "a \"b\"%.sock", "daemon", "install"];
    let outcome = Outcome::of(&mut command(&host, binary.to_str().unwrap(), &args));
    assert!(outcome.code != 0 && outcome.stderr.contains("did not start"), "{outcome:?}");
    let orders = host.read("orders");
    let unit = host.read(orders.lines().next().unwrap().strip_prefix("enable ").unwrap());
    let home = host.home.display();
    assert!(unit.contains(&format!("ExecStart=\"{home}/my 100%%/harness\" daemon\n")), "{unit}");
    assert!(
        unit.contains(&format!(r#"Environment="HARNESS_SOCKET={home}/a \"b\"%%.sock""#)),
        "{unit}"
    );
    assert_eq!(host.read(UNIT), "");
}
