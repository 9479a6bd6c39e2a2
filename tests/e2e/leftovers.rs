//! What a run leaves in its session, and what a killed server leaves running.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::{Background, Host, eventually, is_alive, signal};

/// Leaves a worker that no hang-up ends, and notes its pid.
const LEAVE_WORKER: &str = "trap '' HUP; sleep 99 & echo $! >> pids";
/// Notes each process of an earlier run that is still alive.
const NOTE_OVERLAP: &str = "for pid in $(cat pids); do \
    grep -qs '^State:.[^Z]' /proc/$pid/status && echo $pid >> overlap; done";

fn up(host: &Host, script: &str, keys: &str) {
    host.write("pids", "");
    let script = format!("{NOTE_OVERLAP}; {script}");
    host.write("harness.toml", format!("[harness.web]\nargs = ['-c', {script:?}]\n{keys}"));
    host.ok(&["up"]);
}

fn pids(host: &Host) -> Vec<i32> {
    host.read("pids").lines().map(|line| line.parse().unwrap()).collect()
}

fn wait_for_pids(host: &Host, count: usize) -> Vec<i32> {
    eventually(&format!("{count} pids"), || pids(host).len() >= count);
    pids(host)
}

#[track_caller]
fn assert_all_ended(host: &Host) {
    let alive: Vec<i32> = pids(host).into_iter().filter(|&pid| is_alive(pid)).collect();
    assert_eq!((alive, host.read("overlap")), (vec![], String::new()));
}

#[test]
fn a_restart_by_policy_ends_the_last_run_s_workers_first() {
    for trap in ["", "trap '' TERM;"] {
        let host = Host::new();
        up(
            &host,
            &format!("{trap} {LEAVE_WORKER}; exit 1"),
            "restart_delay = 0\nstop_timeout = 0.2",
        );
        wait_for_pids(&host, 3);
        host.ok(&["down"]);
        assert_all_ended(&host);
    }
}

#[test]
fn workers_outlive_an_exit_until_a_request_ends_them() {
    for request in [&["stop", "home/web"][..], &["rm", "home/web"], &["down"], &["daemon", "stop"]]
    {
        let host = Host::new();
        up(&host, LEAVE_WORKER, "restart = 'no'");
        host.wait_for_exit("home/web");
        host.ok(&["start", "home/web"]);
        host.wait_for_exit("home/web");
        host.ok(&["daemon", "upgrade"]);
        host.kill_loop();
        assert!(is_alive(pids(&host)[1]));
        host.ok(request);
        assert_all_ended(&host);
    }
}

#[test]
fn a_stop_while_a_restart_waits_ends_them() {
    let host = Host::new();
    let keys = "restart_delay = 999\nstop_timeout = 999";
    up(&host, &format!("trap '' TERM; {LEAVE_WORKER}; exit 1"), keys);
    host.wait_for_field("home/web", "state", "restarting");
    assert_eq!(host.json(&["stop", "--timeout", "0", "home/web"])[0]["state"], "stopped");
    assert_all_ended(&host);
}

#[test]
fn a_stop_finds_a_worker_that_was_born_after_the_exit() {
    let host = Host::new();
    host.gate("go");
    host.pad(
        "trap '' HUP; (read x < go; sleep 0.05; sleep 99 & echo $! >> pids) & echo $! > parent",
    );
    host.wait_for_exit("pad");
    host.open_gate("go");
    wait_for_pids(&host, 1);
    eventually("its parent to end", || !is_alive(host.read("parent").trim().parse().unwrap()));
    host.ok(&["stop", "pad"]);
    assert_all_ended(&host);
}

#[test]
fn a_killed_server_s_program_is_stopped_before_it_runs_again() {
    let lives_on = format!("{LEAVE_WORKER}; echo $$ >> pids; exec sleep 99");
    let ignores_term = format!("trap '' TERM; {lives_on}");
    let hangs_up = format!("sleep 0.05; ({LEAVE_WORKER}); echo $$ >> pids; exec sleep 99");
    for script in [&lives_on, &ignores_term, &hangs_up] {
        let host = Host::new();
        up(&host, script, "stop_timeout = 0.2");
        let old = wait_for_pids(&host, 2);
        host.kill_server();
        assert!(is_alive(old[0]));
        assert_eq!(host.json(&["up"])["harnesses"][0]["state"], "running");
        assert!(!old.into_iter().any(is_alive));
        wait_for_pids(&host, 4);
        host.ok(&["down"]);
        assert_all_ended(&host);
    }
}

#[test]
fn it_is_stopped_too_if_it_is_not_to_run_again() {
    let file = ".config/harness/harness.toml";
    let web = "[harness.web]\nargs = ['-c', \"trap '' HUP; echo $$ >> ~/pids; exec sleep 99\"]\n";
    for later in [format!("{web}enabled = false"), String::new()] {
        let host = Host::new();
        host.write(file, web);
        host.ok(&["start", "web"]);
        let old = wait_for_pids(&host, 1)[0];
        host.kill_server();
        host.write(file, later);
        host.pad("exec cat");
        eventually("the old program to end", || !is_alive(old));
    }
}

#[test]
fn a_process_that_only_has_the_stored_pid_is_left_alone() {
    for field in ["pid", "start", "epoch"] {
        let host = Host::new();
        let mut command = host.program("setsid");
        command.args(["sleep", "99"]);
        let stranger = Background::start(command);
        up(&host, "trap '' HUP; echo $$ >> pids; exec sleep 99", "");
        let old = wait_for_pids(&host, 1)[0];
        host.kill_server();
        let mut state: Value =
            serde_json::from_slice(&fs::read(host.state_file()).unwrap()).unwrap();
        let run = &mut state["harnesses"][0]["run"];
        assert_eq!(run["pid"], old);
        // As if the number had gone to another, now or after a reboot.
        match field {
            "epoch" => run["epoch"] = "another boot".into(),
            _ => run["start"] = 1.into(),
        }
        if field == "pid" {
            run["pid"] = stranger.pid().into();
        }
        fs::write(host.state_file(), state.to_string()).unwrap();
        assert_eq!(host.json(&["up"])["harnesses"][0]["state"], "running");
        assert!(is_alive(old) && is_alive(stranger.pid()));
        signal(old, Signal::SIGKILL);
    }
}
