//! `doctor` names each fault with its remedy, and fails only for what stops harness.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Host, Outcome};

/// The report has such a finding, with a remedy unless it is `ok`, and this exit code.
#[track_caller]
fn assert_finding(outcome: &Outcome, code: i32, check: &str, status: &str, words: &str) {
    let report = outcome.json();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let found = checks.find(|found| found["check"] == check && found["status"] == status);
    let found = found.unwrap_or_else(|| panic!("no {status} for {check}: {report}"));
    assert!(found.to_string().contains(words), "{found}");
    assert_eq!(found["next"].is_string(), status != "ok", "{found}");
    assert_eq!((outcome.code, &report["ok"]), (code, &(code == 0).into()));
}

fn doctor(host: &Host) -> Outcome {
    host.run(&["doctor", "--json"])
}

#[test]
fn a_sound_host_passes_and_is_left_as_it_was() {
    let host = Host::new();
    let page = host.ok(&["doctor"]);
    for check in ["socket", "server", "config", "state", "terminfo", "limits", "logout"] {
        assert!(page.lines().any(|line| line.split_whitespace().nth(1) == Some(check)), "{page}");
    }
    assert!(!host.private_root().exists() && fs::read_dir(&host.home).unwrap().count() == 0);
    host.pad("cat");
    assert_finding(&doctor(&host), 0, "server", "ok", &format!("pid {}", host.server_pid()));
}

#[test]
fn what_stops_run_is_a_failure() {
    let host = Host::new();
    host.write("file", "");
    host.write("bad.toml", "[settings]\nprefix = 'x'\n");
    for (variable, check, words) in [
        ("HARNESS_SOCKET=file", "socket", "not a socket"),
        ("HARNESS_SOCKET=file/a.sock", "socket", "cannot write in"),
        ("HARNESS_TMPDIR=file", "socket", "file"),
        ("HARNESS_SCROLLBACK=lots", "settings", "HARNESS_SCROLLBACK"),
        ("HARNESS_CONFIG=bad.toml", "config", "bad.toml:2"),
    ] {
        assert_finding(
            &host.shell(&format!("{variable} harness doctor --json")),
            1,
            check,
            "fail",
            words,
        );
        assert_ne!(host.shell(&format!("{variable} harness run -d true")).code, 0, "{variable}");
    }
    fs::create_dir(host.private_root()).unwrap();
    fs::set_permissions(host.private_root(), fs::Permissions::from_mode(0o777)).unwrap();
    assert_finding(&doctor(&host), 1, "socket", "fail", "chmod 700");
}

#[test]
fn what_run_survives_is_a_warning() {
    let host = Host::new();
    assert_finding(&host.shell("ulimit -n 64; harness doctor --json"), 0, "limits", "warn", "64");
    assert_finding(&host.shell("unset HOME; harness doctor --json"), 0, "state", "warn", "HOME");
    host.write(".config/harness/harness.toml", "[harness.web]\nargz = []\n");
    host.write(".local/state/harness/state.json", "{");
    assert_finding(&doctor(&host), 0, "config", "warn", "harness.toml:2");
    assert_finding(&doctor(&host), 0, "state", "warn", "corrupt");
    host.pad("cat");
    assert_finding(&doctor(&host), 0, "server", "warn", "set aside");
}

#[test]
fn the_terminal_type_is_the_one_that_programs_get() {
    let host = Host::new();
    host.write(".terminfo/x/xterm-256color", "");
    let term = host.ok(&["run", "--wait", "printenv", "TERM"]);
    assert_finding(&doctor(&host), 0, "terminfo", "ok", &format!("TERM={}", term.trim()));
}
