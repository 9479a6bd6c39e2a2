//! `state.json`, and the logs that outlive a server.

use std::fs;
use std::os::unix::fs::MetadataExt;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::projects::{GLOBAL, cats};
use crate::support::{Host, signal};

#[test]
fn projects_and_what_was_stopped_survive_however_the_server_ends() {
    let host = Host::new();
    host.write(GLOBAL, cats(&["global"]));
    host.write("harness.toml", cats(&["runs", "rests"]));
    host.ok(&["up"]);
    host.ok(&["stop", "home/rests", "global"]);
    let ends: [&dyn Fn(); 2] = [&|| host.kill_server(), &|| _ = host.ok(&["daemon", "stop"])];
    for end in ends {
        end();
        assert!(host.run(&["list"]).stderr.contains("these projects: home"));
        assert!(host.run(&["up"]).stderr.contains("also started with the server: home/runs\n"));
        let states =
            ["home/runs", "home/rests", "global"].map(|name| host.info(name)["state"].clone());
        assert_eq!(states, ["running", "stopped", "stopped"]);
    }
    assert_eq!(host.state_file().metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(host.state_file().parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);
}

#[test]
fn a_state_file_of_version_1_loads() {
    let host = Host::new();
    host.write(".local/state/harness/state.json", include_str!("../samples/state-1.json"));
    host.ok(&["start", "shop/web"]);
    host.wait_for_text("shop/web", "^serving with /usr/bin:/bin$");
    let (web, worker) = (host.info("shop/web"), host.info("shop/worker"));
    assert_eq!(
        [&web["restart"], &web["description"], &worker["state"]],
        ["on-failure", "preview", "stopped"]
    );
}

#[test]
fn sigterm_stops_the_harnesses_gently_and_they_come_back_with_their_history() {
    let host = Host::new();
    let script = "trap 'echo saved >> work; echo the reason; exit' TERM; echo READY; while :; do read x; done";
    host.write("harness.toml", format!("[harness.web]\nargs = ['-c', \"{script}\"]"));
    let mut server = host.serve(host.command(&["daemon"]));
    host.ok(&["up"]);
    host.wait_for_text("home/web", "READY");
    signal(server.pid(), Signal::SIGTERM);
    assert_eq!((server.exit_code(), host.read("work").as_str()), (0, "saved\n"));
    host.start(&["cat"]);
    host.wait_for_text("home/web", "READY");
    assert_eq!(host.logs("home/web"), "READY\nthe reason\nREADY\n");
}

#[test]
fn a_durable_harness_s_log_is_bounded_and_goes_with_it() {
    let host = Host::new();
    host.write("harness.toml", "[harness.web]\nargs = ['seq', '700000']\nrestart = 'no'");
    host.ok(&["up"]);
    host.wait_for_exit("home/web");
    let folder = host.state_file().with_file_name("logs/v1");
    let sizes = || {
        fs::read_dir(&folder)
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len())
            .collect::<Vec<_>>()
    };
    assert!(sizes().len() == 2 && sizes().iter().all(|&size| size <= 1 << 20), "{:?}", sizes());
    host.ok(&["stop", "home/web"]);
    host.kill_server();
    host.start(&["cat"]);
    assert_eq!(host.ok(&["logs", "--lines", "2", "home/web"]), "699999\n700000\n");
    host.ok(&["down"]);
    assert!(sizes().is_empty());
}

#[test]
fn a_second_server_serves_scratchpads_only_and_says_so() {
    let host = Host::new();
    host.write("harness.toml", cats(&["web"]));
    host.ok(&["up"]);
    let second = host.run(&["--socket", "second.sock", "run", "cat"]);
    assert!(second.code == 0 && second.stderr.contains("scratchpads only"), "{second:?}");
    host.run(&["--socket", "second.sock", "up"]).assert_failed(1, "another server owns");
    assert_eq!(host.json(&["--socket", "second.sock", "list"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_corrupt_file_is_set_aside_and_a_newer_one_left_alone() {
    let host = Host::new();
    host.write("harness.toml", cats(&["web"]));
    let newer = json!({ "version": 99, "projects": "of another shape" }).to_string();
    host.write(".local/state/harness/state.json", &newer);
    assert!(host.run(&["run", "cat"]).stderr.contains("newer harness"));
    host.run(&["up"]).assert_failed(1, "version 99");
    host.ok(&["daemon", "stop", "--force"]);
    assert_eq!(fs::read_to_string(host.state_file()).unwrap(), newer);

    host.write(".local/state/harness/state.json", "{\"version\": 1, \"proj");
    let outcome = host.run(&["up"]);
    assert!(outcome.code == 0 && outcome.stderr.contains("corrupt"), "{outcome:?}");
    assert_eq!(
        host.shell("cat .local/state/harness/state.json.corrupt-*").stdout,
        "{\"version\": 1, \"proj"
    );
}

#[test]
fn a_write_that_finds_no_room_leaves_the_earlier_state_whole() {
    let host = Host::new();
    let mut limited = host.program("sh");
    limited.args(["-c", "ulimit -f 4; exec harness daemon"]);
    let _server = host.serve(limited);
    host.write("harness.toml", cats(&["web"]));
    host.ok(&["up"]);
    let before = fs::read(host.state_file()).unwrap();
    host.write(
        "harness.toml",
        format!("{}description = '{}'", cats(&["web", "big"]), "x".repeat(9000)),
    );
    let outcome = host.run(&["up"]);
    assert!(outcome.stderr.contains("cannot save"), "{outcome:?}");
    assert_eq!(fs::read(host.state_file()).unwrap(), before);
    assert_eq!(host.info("home/big")["state"], "running");
}
