//! An upgrade with long histories and queues: all of it crosses, or all of it stays.

use std::fs;

use serde_json::json;

use crate::support::{BINARY, Host, Outcome, Wire, eventually};

const LINES: usize = 60_000;

/// About 4 MB, which takes many turns to move. Returns its text.
fn long_history(host: &Host) -> String {
    let script = format!("seq -f '%70.0f' {LINES}; echo done; cat");
    let mut command = host.command(&["run", "-d", "--name", "pad", "sh", "-c", &script]);
    Outcome::of(command.env("HARNESS_SCROLLBACK", (2 * LINES).to_string())).assert_ok();
    host.wait_for_text("pad", "done");
    let text = history(host);
    assert_eq!(text.lines().count(), LINES + 1);
    text
}

fn history(host: &Host) -> String {
    host.ok(&["logs", "--lines", &(2 * LINES).to_string(), "pad"])
}

/// The bytes of the loop's files that have no name.
fn nameless_bytes(loop_pid: i32) -> u64 {
    let fds = fs::read_dir(format!("/proc/{loop_pid}/fd")).unwrap().flatten().map(|it| it.path());
    let is_nameless = |target: std::path::PathBuf| target.to_string_lossy().contains("memfd:");
    let nameless = fds.filter(|fd| fs::read_link(fd).is_ok_and(is_nameless));
    nameless.filter_map(|fd| fs::metadata(fd).ok()).map(|file| file.len()).sum()
}

#[test]
fn a_long_history_crosses_upgrades_in_a_row_and_their_files_are_closed() {
    let host = Host::new();
    let before = long_history(&host);
    let loop_pid = host.loop_pid();
    for _ in 0..3 {
        host.ok(&["daemon", "upgrade"]);
    }
    // Nobody has asked for the history, or for anything.
    eventually("the history to leave the file", || nameless_bytes(loop_pid) < 1000);
    assert!(history(&host) == before);
    host.ok(&["daemon", "upgrade"]);
    assert!(history(&host) == before);
}

#[test]
fn an_upgrade_that_runs_out_of_room_half_way_is_refused_and_loses_nothing() {
    let host = Host::new();
    // No file of this server's can be as long as the history.
    host.shell("ulimit -f 2000; harness run -d --name first cat").assert_ok();
    let before = long_history(&host);
    let loop_pid = host.loop_pid();
    host.run(&["daemon", "upgrade"]).assert_failed(1, "cannot write down its state");
    eventually("the history to leave the file", || nameless_bytes(loop_pid) < 1000);
    assert!(history(&host) == before);
    host.ok(&["rm", "pad"]);
    host.ok(&["daemon", "upgrade"]);
    assert_eq!(host.loop_pid(), loop_pid);
}

#[test]
fn queued_input_crosses_raw_and_is_no_part_of_the_check() {
    const BYTES: usize = 1_000_000;
    let host = Host::new();
    host.gate("go");
    host.pad(&format!("stty raw -echo; echo deaf; read x <go; head -c {BYTES} >got"));
    host.wait_for_text("pad", "deaf");
    let input: Vec<u8> = (0..BYTES).map(|at| (at % 251) as u8).collect();
    host.run_with_input(&["send", "--raw", "pad", "-"], &input).assert_ok();

    // Each time that it is run, it notes the length of the snapshot that it is given.
    let script = format!(
        r#"[ "$HARNESS_HANDOVER" = check ] && fd=0 || fd=$HARNESS_HANDOVER
        stat -L -c %s /proc/$$/fd/$fd >>{}/lengths; exec {BINARY} daemon"#,
        host.home.display()
    );
    let request = json!({ "id": 1, "op": "daemon_upgrade", "binary": host.script("new", &script) });
    let (kind, answer) = Wire::greeted(&host, &[]).call(request);
    assert_eq!(kind, 3, "{answer}");
    let lengths: Vec<usize> = host.read("lengths").lines().map(|it| it.parse().unwrap()).collect();
    assert!(lengths[0] < BYTES / 10 && lengths[1].abs_diff(BYTES) < BYTES / 10, "{lengths:?}");

    host.open_gate("go");
    assert_eq!(host.wait_for_exit("pad"), 0);
    assert!(fs::read(host.home.join("got")).unwrap() == input);
}
