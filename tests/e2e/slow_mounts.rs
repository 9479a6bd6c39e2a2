//! A file system that is slow or hung holds only what is on it.
#![cfg(target_os = "linux")]

use std::fs::{self, File};

use serde_json::json;

use crate::log_files::{numbers, wait_for_full_queue};
use crate::projects::cats;
use crate::support::{Background, Host, Outcome, Wire, eventually};

const STATE: &str = "slow/harness/state.json";

/// A server whose state, config and stderr are in the folder `slow`; see `support/slow_mount.c`.
fn server(host: &Host) -> Background {
    host.write("slow/harness/harness.toml", "");
    let source = host.write("gates/source.c", include_str!("support/slow_mount.c"));
    Outcome::of(host.program("cc").args(["-shared", "-fPIC", "-o", "slow.so"]).arg(source))
        .assert_ok();
    let mut command = host.program("sh");
    command.args(["-c", "LD_PRELOAD=$HOME/slow.so exec harness daemon 2>slow/stderr"]);
    command.envs(["XDG_STATE_HOME", "XDG_CONFIG_HOME"].map(|name| (name, host.home.join("slow"))));
    let server = host.serve(command);
    host.pad("cat");
    server
}

/// One kind of call hangs until this is dropped.
struct Hang(File);

impl Hang {
    fn of(host: &Host, call: &str) -> Self {
        let gate = File::create(host.home.join("gates/next")).unwrap();
        gate.lock().unwrap();
        fs::rename(host.home.join("gates/next"), host.home.join("gates").join(call)).unwrap();
        Self(gate)
    }

    fn calls(&self) -> u64 {
        self.0.metadata().unwrap().len()
    }

    /// Waits for a call to hang, and sees that other harnesses are served meanwhile.
    #[track_caller]
    fn is_reached(&self, host: &Host) {
        eventually("a call to hang", || self.calls() > 0);
        host.ok(&["send", "--enter", "pad", "echoed"]);
        host.wait_for_text("pad", "echoed");
        assert_eq!(host.ok(&["run", "--wait", "--rm", "echo", "served"]), "served\r\n");
    }
}

impl Drop for Hang {
    fn drop(&mut self) {
        self.0.unlock().unwrap();
    }
}

/// Makes a request, and sees that a later one is answered first.
fn ask_in_vain(host: &Host, request: serde_json::Value, meanwhile: impl FnOnce()) -> Wire {
    let mut wire = Wire::greeted(host, &[]);
    wire.send(2, &request);
    meanwhile();
    assert_eq!(wire.call(json!({ "op": "daemon_info" })).1["op"], "daemon_info");
    wire
}

fn up(names: &[&str]) -> serde_json::Value {
    let cat = |name| json!({ "name": name, "args": ["cat"] });
    json!({ "op": "project_up", "name": "p", "harnesses": names.iter().map(cat).collect::<Vec<_>>() })
}

#[test]
fn up_is_answered_once_the_state_is_stored_and_the_last_state_wins() {
    let host = Host::new();
    let _server = server(&host);
    let hang = Hang::of(&host, "fsync");
    let mut first = ask_in_vain(&host, up(&["one"]), || hang.is_reached(&host));
    let mut second = ask_in_vain(&host, up(&["one", "two"]), || {});
    host.ok(&["restart", "pad"]);
    host.ok(&["rm", "pad"]);
    assert_eq!((host.read(STATE).as_str(), hang.calls()), ("", 1));
    drop(hang);
    assert!(first.receive().unwrap().0 == 3 && host.read(STATE).contains("p/one"));
    assert!(second.receive().unwrap().0 == 3 && host.read(STATE).contains("p/two"));
}

#[test]
fn a_state_that_is_being_stored_crosses_an_upgrade() {
    let host = Host::new();
    let _server = server(&host);
    let hang = Hang::of(&host, "fsync");
    let mut wire = ask_in_vain(&host, up(&["one"]), || hang.is_reached(&host));
    host.ok(&["daemon", "upgrade"]);
    drop(hang);
    assert!(wire.receive().unwrap().0 == 3 && host.read(STATE).contains("p/one"));
}

#[test]
fn a_hung_log_holds_its_program_and_loses_nothing_even_in_an_upgrade() {
    for call in ["write", "written"] {
        let host = Host::new();
        let _server = server(&host);
        let hang = Hang::of(&host, call);
        let name = host.start(&["--log", "slow/log", "seq", "400000"]);
        hang.is_reached(&host);
        wait_for_full_queue(&host, &name);
        host.ok(&["daemon", "upgrade"]);
        assert_eq!(host.info(&name)["state"], "running");
        drop(hang);
        assert_eq!(host.wait_for_exit(&name), 0);
        assert!(host.read("slow/log") == numbers(400_000), "{call}");
    }
}

#[test]
fn a_wait_is_answered_once_the_log_has_the_output() {
    let host = Host::new();
    let _server = server(&host);
    let hang = Hang::of(&host, "write");
    let ends = host.start(&["--log", "slow/ends", "echo", "last"]);
    let stays = host.start(&["--log", "slow/stays", "sh", "-c", "echo ready; cat"]);
    let shown =
        || eventually("the output", || host.logs(&ends) + &host.logs(&stays) == "last\nready\n");
    let mut exit = ask_in_vain(&host, json!({ "op": "wait", "name": ends }), shown);
    let mut text =
        ask_in_vain(&host, json!({ "op": "wait", "name": stays, "pattern": "ready" }), || {});
    drop(hang);
    assert!(exit.receive().unwrap().0 == 3 && host.read("slow/ends") == "last\r\n");
    assert!(text.receive().unwrap().0 == 3 && host.read("slow/stays") == "ready\r\n");
}

#[test]
fn a_harness_with_a_hung_log_can_be_removed_and_its_server_stopped() {
    let host = Host::new();
    let mut server = server(&host);
    let hang = Hang::of(&host, "write");
    let name = host.start(&["--log", "slow/log", "yes"]);
    hang.is_reached(&host);
    host.ok(&["rm", &name]);
    host.ok(&["daemon", "stop", "--force"]);
    assert_eq!(server.exit_code(), 0);
    assert!(host.server_logs().contains("bytes that it had not taken"));
}

#[test]
fn a_durable_log_that_hangs_holds_only_its_harness() {
    for call in ["open", "write"] {
        let host = Host::new();
        let _server = server(&host);
        let hang = Hang::of(&host, call);
        let mut wire = Wire::greeted(&host, &[]);
        let web = json!({ "name": "web", "args": ["seq", "20000"], "restart": "no" });
        wire.send(2, &json!({ "op": "project_up", "name": "p", "harnesses": [web] }));
        eventually("the state and the log to hang", || hang.calls() == 2);
        hang.is_reached(&host);
        host.ok(&["daemon", "upgrade"]);
        drop(hang);
        assert_eq!(host.wait_for_exit("p/web"), 0);
        let log = fs::read_dir(host.home.join("slow/harness/logs/v1")).unwrap().next().unwrap();
        assert!(fs::read_to_string(log.unwrap().path()).unwrap() == numbers(20_000), "{call}");
    }
}

#[test]
fn a_request_that_waits_for_a_file_keeps_its_place_even_in_an_upgrade() {
    let host = Host::new();
    let _server = server(&host);
    host.write("slow/harness/harness.toml", cats(&["global"]));
    let run = json!({ "op": "scratch_run", "args": ["cat"], "log": host.home.join("slow/log") });
    for request in [run, json!({ "op": "reload" })] {
        let hang = Hang::of(&host, "open");
        let mut wire = Wire::greeted(&host, &[]);
        wire.send(2, &request);
        wire.send(2, &json!({ "op": "list" }));
        hang.is_reached(&host);
        host.ok(&["daemon", "upgrade"]);
        drop(hang);
        let mut answers = [wire.receive().unwrap(), wire.receive().unwrap()];
        answers.sort_by_key(|(_, answer)| answer["op"] == "list");
        assert_eq!(answers.each_ref().map(|(kind, _)| *kind), [3, 3], "{answers:?}");
        assert_eq!(answers[1].1["data"].as_array().unwrap().len(), host.names().len());
    }
    assert_eq!(host.names().len(), 3);
}

#[test]
fn an_agent_on_a_hung_mount_holds_nothing() {
    let host = Host::new();
    let _server = server(&host);
    let hang = Hang::of(&host, "stat");
    let shown = host
        .shell("SSH_AUTH_SOCK=$HOME/slow/agent harness run --wait sh -c 'readlink $SSH_AUTH_SOCK'");
    assert!(shown.assert_ok().ends_with("/slow/agent\r\n"));
    hang.is_reached(&host);
}

#[test]
fn a_flood_reaches_its_log_in_few_writes_and_the_threads_end() {
    let host = Host::new();
    let _server = server(&host);
    let writes = host.write("gates/write", "");
    let hang = Hang::of(&host, "written");
    let name = host.start(&["--log", "slow/log", "seq", "100000"]);
    eventually("the output", || host.ok(&["logs", "--lines", "1", &name]) == "100000\n");
    drop(hang);
    host.wait_for_exit(&name);
    assert!((1..20).contains(&writes.metadata().unwrap().len()));
    let status = host.json(&["daemon", "status"]);
    let pid = status.get("loop_pid").unwrap_or(&status["pid"]);
    eventually("one thread", || fs::read_dir(format!("/proc/{pid}/task")).unwrap().count() == 1);
}
