//! `daemon upgrade`: the binary changes, and nothing else does.

use serde_json::json;

use crate::support::{BINARY, Background, Host, Outcome, Wire};

#[test]
fn programs_history_statuses_viewers_and_waits_all_stay() {
    let host = Host::new();
    host.pad(r"stty -echo; seq 500; printf '\033]2;T\007\033[?1049hover\033[3'; read x; printf '1mred'; read x; printf '\033[?1049l'; cat");
    host.run(&["run", "--wait", "--name", "done", "sh", "-c", "echo bye; exit 7"]);
    host.wait_for_text("pad", "over");
    let mut watcher = host.viewer(80, 24, &["--ro", "pad"]);
    let mut terminal = host.attach("pad");
    terminal.wait_for_text("over");
    let mut wire = Wire::greeted(&host, &[]);
    wire.send(2, &json!({ "id": 1, "op": "wait", "name": "pad", "pattern": "red" }));
    wire.call(json!({ "id": 2, "op": "list" }));
    let facts = || {
        (
            host.server_pid(),
            host.pid("pad"),
            host.logs("pad"),
            host.logs("done"),
            host.info("pad")["title"].clone(),
        )
    };
    let before = facts();

    host.ok(&["daemon", "upgrade"]);
    assert_eq!((facts(), host.wait_for_exit("done")), (before, 7));
    terminal.type_line("");
    terminal.wait_for_line("overred");
    watcher.wait_for_line("overred");
    assert_eq!(wire.receive().unwrap().1["data"]["line"], "overred");
    assert_eq!(host.ok(&["capture", "--ansi", "pad"]).trim(), "over\x1b[31mred\x1b[0m");
    terminal.type_line("");
    terminal.wait_for_line("500");
    terminal.detach();
    terminal.assert_restored();
    assert_eq!(host.shell("grep -r pad- $HARNESS_TMPDIR").stdout, "");
}

#[test]
fn no_byte_is_lost_under_a_flood() {
    let host = Host::new();
    let script =
        "n=0; until [ -e enough ]; do seq $((n + 1)) $((n + 20000)); n=$((n + 20000)); done";
    let mut run = Background::start(host.command(&["run", "--wait", "sh", "-c", script]));
    assert_eq!(run.read_line(), "1");
    let output = std::thread::scope(|scope| {
        let reader = scope.spawn(|| run.read_rest());
        let outcomes = [(); 4].map(|()| host.run(&["daemon", "upgrade"]).code);
        host.write("enough", "");
        assert_eq!(outcomes, [0; 4]);
        // `read_rest` has a deadline, and so the join has.
        reader.join().unwrap()
    });
    assert!(output.lines().zip(2..).all(|(line, number)| line == number.to_string()));
    assert_eq!((output.lines().count() % 20_000, run.exit_code()), (19_999, 0));
}

#[test]
fn timers_and_the_state_s_lock_stay_and_programs_inherit_nothing() {
    let host = Host::new();
    host.write(
        "harness.toml",
        "[harness.web]\nargs = ['-c', \"trap '' TERM; echo READY; cat\"]\nstop_timeout = 1",
    );
    host.ok(&["up"]);
    host.wait_for_text("home/web", "READY");
    let mut wire = Wire::greeted(&host, &[]);
    wire.send(2, &json!({ "id": 1, "op": "stop", "name": "home/web" }));
    host.ok(&["daemon", "upgrade"]);
    assert_eq!(wire.receive().unwrap().1["data"]["last_exit_code"], 137);
    host.run(&["--socket", "second.sock", "up"]).assert_failed(1, "another server owns");
    let script = "for n in 3 4 5 6 7 8 9; do (: <&$n) 2>/dev/null && echo open $n; done; echo ${HARNESS_HANDOVER-none}";
    assert_eq!(host.ok(&["run", "--wait", "sh", "-c", script]), "none\r\n");
}

#[test]
#[cfg(target_os = "linux")]
fn the_server_becomes_the_calling_binary() {
    let host = Host::new();
    host.pad("cat");
    let copy = host.home.join("newer");
    Outcome::of(host.program("cp").arg(BINARY).arg(&copy)).assert_ok();
    Outcome::of(host.program(&copy).args(["daemon", "upgrade"])).assert_ok();
    for pid in [host.server_pid(), host.loop_pid()] {
        assert_eq!(std::fs::read_link(format!("/proc/{pid}/exe")).unwrap(), copy);
    }
}

#[test]
fn a_binary_that_cannot_take_the_state_leaves_the_server_as_it_was() {
    let host = Host::new();
    host.pad("cat");
    let mut terminal = host.attach("pad");
    let mut wire = Wire::greeted(&host, &[]);
    for (binary, words) in [
        (host.script("refuses", "echo too new for me; exit 1"), "too new for me"),
        (host.script("ignores", "exit 0"), "it said nothing"),
        (host.home.join("missing"), "No such file"),
    ] {
        let (kind, error) = wire.call(json!({ "id": 1, "op": "daemon_upgrade", "binary": binary }));
        assert!(kind == 11 && error["message"].as_str().unwrap().contains(words), "{error}");
    }
    terminal.type_line("still here");
    terminal.wait_for_line("still here");
}

#[test]
fn a_sample_of_each_version_of_the_handover_loads() {
    let host = Host::new();
    let check = |sample: &[u8]| {
        let file = std::fs::File::open(host.write("handover", sample)).unwrap();
        Outcome::of(host.command(&["daemon"]).env("HARNESS_HANDOVER", "check").stdin(file))
    };
    // The unit tests of `server/handover` compare what is loaded.
    let newest = include_bytes!("../samples/handover-3");
    assert_eq!(check(newest).assert_ok(), "handover loaded\n");
    check(&newest[..newest.len() - 10]).assert_failed(1, "cannot read the handover");
    assert_eq!(check(include_bytes!("../samples/handover-2")).assert_ok(), "handover loaded\n");
    let sample = include_bytes!("../samples/handover-1");
    assert_eq!(check(sample).assert_ok(), "handover loaded\n");
    check(&sample[..sample.len() - 10]).assert_failed(1, "cannot read the handover");
    check(b"harness handover 999\n").assert_failed(1, "handover 999");
}

/// A binary that passes the check after running `check`, and runs `serve` once it is the loop.
fn impostor(host: &Host, check: &str, serve: &str) -> std::path::PathBuf {
    let test = r#"[ "$HARNESS_HANDOVER" = check ]"#;
    host.script("impostor", &format!("if {test}; then {check}; exec {BINARY} daemon; fi; {serve}"))
}

#[test]
fn a_binary_that_fails_after_its_exec_is_only_a_death_of_the_loop() {
    let host = Host::new();
    host.pad("cat");
    let mut terminal = host.attach("pad");
    let before = (host.server_pid(), host.pid("pad"));
    let binary = impostor(&host, ":", "exit 3");
    let request = json!({ "id": 1, "op": "daemon_upgrade", "binary": binary });
    let (kind, error) = Wire::greeted(&host, &[]).call(request);
    assert!(kind == 11 && error["message"].as_str().unwrap().contains("loop died"), "{error}");
    terminal.type_line("still here");
    terminal.wait_for_line("still here");
    assert_eq!((host.server_pid(), host.pid("pad")), before);
    host.ok(&["daemon", "upgrade"]);
}

#[test]
fn a_binary_that_is_replaced_during_its_check_is_never_run() {
    let host = Host::new();
    host.pad("cat");
    let other = host.script("other", "exit 3");
    let binary = impostor(&host, &format!("mv {} $0", other.display()), "exit 3");
    let request = json!({ "id": 1, "op": "daemon_upgrade", "binary": binary });
    let (_, error) = Wire::greeted(&host, &[]).call(request);
    assert!(error["message"].as_str().unwrap().contains("changed while"), "{error}");
    assert_eq!(host.json(&["daemon", "status"])["loop_deaths"], json!([]));
}

#[test]
fn everything_outlives_a_loop_that_dies_after_an_upgrade() {
    let host = Host::new();
    host.pad("cat; exit 4");
    let mut terminal = host.attach("pad");
    host.ok(&["daemon", "upgrade"]);
    host.kill_loop();
    terminal.type_line("still here");
    terminal.wait_for_line("still here");
    terminal.send("\x04");
    assert_eq!((terminal.exit_code(), host.wait_for_exit("pad")), (4, 4));
}
