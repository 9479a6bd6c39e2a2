//! `harness test` with any command: its output, files, signals and mistakes.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::{Background, Host, Outcome};

const LATEST: &str = ".harness/test-results/latest.txt";

fn project() -> Host {
    let host = Host::new();
    host.write(".git", "");
    host
}

fn output_of(report: &Value) -> String {
    fs::read_to_string(report["output_path"].as_str().unwrap()).unwrap()
}

/// Starts a suite, and returns once its first line has been shown. Its stdin stays open.
fn begin(host: &Host, command: &str) -> Background {
    let mut harness = host.command(&["test", "--json", "--command", command]);
    let mut child = Background::piped(harness.stdin(Stdio::piped()).process_group(0));
    child.read_error_line();
    child
}

#[test]
fn output_is_shown_saved_without_colour_and_reported() {
    let host = project();
    let suite =
        r"echo FAILED a::b >&2; printf '\033[31m1 failed\033(B\033[m, 2 passed in 0.50s'; exit 3";
    let outcome = host.run(&["test", "--command", suite]);
    assert_eq!(outcome.code, 3);
    let (shown, described) = outcome.stdout.split_once("\n\n").unwrap();
    assert!(shown.starts_with("FAILED a::b\n\x1b[31m"), "{shown:?}");
    let verdict = "FAILED (command, exit 3): 1 failed, 2 passed in 0.50s\n  FAILED a::b\nOutput: /";
    assert!(described.starts_with(verdict), "{described}");
    assert_eq!(host.read(LATEST), "FAILED a::b\n1 failed, 2 passed in 0.50s");
    assert_eq!(host.read(".harness/.gitignore"), "*\n");

    let again = host.run(&["test", "--last"]);
    assert_eq!((again.code, &*again.stdout), (3, described));
    let report = host.run(&["test", "--last", "--json"]).json();
    assert_eq!(output_of(&report), host.read(LATEST));
    let fields = ["passed", "failed", "errors", "duration_s", "returncode", "fast"];
    assert_eq!(json!(fields.map(|name| &report[name])), json!([2, 1, 0, 0.5, 3, true]));
}

#[test]
fn without_a_summary_the_counts_are_null_and_the_status_decides() {
    let report = project().json(&["test", "--command", "echo ERROR is only a word"]);
    assert_eq!((&report["passed"], &report["failed_lines"]), (&Value::Null, &json!([])));
}

#[test]
fn arguments_stay_text_and_a_subfolder_uses_the_root() {
    let host = project();
    host.write("sub/file", "");
    host.shell("cd sub; harness test --command 'printf %s,' -k 'a b' '$(id)' -- --full")
        .assert_ok();
    assert_eq!(host.read(LATEST), "-k,a b,$(id),--full,");
}

#[test]
fn huge_lines_and_raw_bytes_are_saved_whole() {
    let host = project();
    let suite = r"head -c 5000000 /dev/zero; printf '\377\n'; yes FAILED a | head -n 250; exit 1";
    let report = host.run(&["test", "--json", "--command", suite]).json();
    assert_eq!(fs::metadata(host.home.join(LATEST)).unwrap().len(), 5_000_002 + 250 * 9);
    assert_eq!(report["failed_lines"].as_array().unwrap().len(), 200);
    assert_eq!(report["failed_lines_omitted"], 50);
}

#[test]
fn a_closed_pipe_costs_neither_the_output_nor_the_status() {
    let host = project();
    host.shell("{ harness test --command 'seq 200000; exit 4'; echo $? > status; } | head -n 1");
    assert_eq!(host.read("status"), "4\n");
    assert!(host.read(LATEST).ends_with("\n200000\n"));
}

#[test]
fn a_background_process_that_holds_the_pipe_does_not_hold_the_report() {
    let host = project();
    let outcome = begin(&host, "exec 3<&0; cat <&3 & echo 1 passed in 1s").finish();
    assert_eq!(outcome.json()["passed"], 1);
}

#[test]
fn a_signal_reaches_the_whole_suite_and_leaves_a_true_report() {
    for (to_group, signal) in [(false, Signal::SIGTERM), (true, Signal::SIGINT)] {
        let host = project();
        let child = begin(&host, "sh -c 'echo began; exec cat'; echo went on");
        let pid = Pid::from_raw(child.pid());
        if to_group { killpg(pid, signal) } else { kill(pid, signal) }.unwrap();
        let outcome = child.finish();
        assert_eq!(outcome.code, 128 + signal as i32, "{outcome:?}");
        assert_eq!(outcome.json()["interrupted"], signal.as_str());
        assert!(host.read(LATEST).starts_with("began\n") && !host.read(LATEST).contains("went on"));
    }
}

#[test]
fn nohup_still_protects_the_suite() {
    let host = project();
    host.shell("nohup harness test --command 'kill -HUP $$ $PPID; echo lived'").assert_ok();
    assert_eq!(host.read(LATEST), "lived\n");
}

#[test]
fn runs_at_once_keep_their_own_files_and_old_ones_are_pruned() {
    let host = project();
    let notes = host.write(".harness/test-results/notes.txt", "mine");
    let mut long = begin(&host, "echo long; read line; echo $line");
    let reports: Vec<Value> =
        (0..24).map(|run| host.json(&["test", "--command", &format!("echo {run}")])).collect();
    (14..24).for_each(|run| assert_eq!(output_of(&reports[run]), format!("{run}\n")));
    long.write(b"done\n");
    assert_eq!(output_of(&long.finish().json()), "long\ndone\n");
    assert_eq!(host.read(LATEST), "long\ndone\n");
    // Twenty copies, the two latest files and the notes.
    assert_eq!(fs::read_dir(notes.parent().unwrap()).unwrap().count(), 23);
}

#[test]
fn mistakes_say_what_to_do() {
    let host = project();
    host.run(&["test"]).assert_failed(1, "looked for run_tests.py, pytest.ini");
    host.run(&["test", "--runner", "script"]).assert_failed(1, "run_tests.py");
    host.run(&["test", "--last"]).assert_failed(1, "no test run");
    host.run(&["test", "--runner", "jest"]).assert_failed(2, "script, pytest or cargo");
    host.run(&["test", "--full", "--fast"]).assert_failed(2, "cannot go with");
    host.run(&["test", "--command", " "]).assert_failed(2, "empty");
    for (marker, missing) in
        [("Cargo.toml", "cargo"), ("tox.ini", "pytest"), ("run_tests.py", "Python")]
    {
        host.write(marker, "[pytest]\n");
        let outcome = Outcome::of(host.command(&["test"]).env("PATH", &host.home));
        outcome.assert_failed(127, &format!("{missing} is not installed"));
    }
    assert!(!host.home.join(".harness").exists());
    host.write(".harness", "a file in the way");
    host.run(&["test", "--command", "true"]).assert_failed(1, "cannot write");
}

#[test]
fn a_report_of_a_newer_version_is_left_alone() {
    let (host, path) = (project(), ".harness/test-results/latest.json");
    host.write(path, r#"{"version":2}"#);
    assert_eq!(host.error_code(&["test", "--last"]), "version_mismatch");
    assert_eq!(host.error_code(&["test", "--command", "true"]), "version_mismatch");
    assert_eq!(host.read(path), r#"{"version":2}"#);
}
