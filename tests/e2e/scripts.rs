//! `send`, `capture`, `wait`, `events`, `run --wait` and `logs --follow`.

use serde_json::{Value, json};

use crate::support::{Background, Host, Wire, eventually};

#[test]
fn send_encodes_keys_for_the_program_s_modes() {
    for (modes, sent) in [
        ("", "\x1b[B\x03\x1b[15~\x1bx\x1b[Z\r"),
        (r"\033[?1h", "\x1bOB\x03\x1b[15~\x1bx\x1b[Z\r"),
        (r"\033[>1u", "\x1b[B\x1b[99;5u\x1b[15~\x1b[120;3u\x1b[9;2u\r"),
        (r"\033[>4;2m", "\x1b[B\x1b[27;5;99~\x1b[15~\x1b[27;3;120~\x1b[Z\r"),
    ] {
        let host = Host::new();
        host.recording_pad(modes);
        let keys = ["Down", "C-c", "F5", "M-x", "S-Tab"].map(|key| ["--key", key]).concat();
        host.ok(&[&["send", "--enter", "pad", "Enter $x"], &keys[..]].concat());
        host.wait_for_file("input", &format!("Enter $x{sent}"));
    }
}

#[test]
fn text_is_one_paste_that_it_cannot_end_and_enter_is_a_write_of_its_own() {
    let host = Host::new();
    host.pad(r"stty raw -echo; printf '\033[?2004hREADY'; dd bs=999 count=1 of=first 2>/dev/null; cat > rest");
    host.wait_for_text("pad", "READY");
    host.ok(&["send", "--enter", "pad", "two\nlines\x1b[201~~"]);
    host.wait_for_file("rest", "\r");
    assert_eq!(host.read("first"), "\x1b[200~two\nlines\x1b[201\x1b[201~");
}

#[test]
fn send_takes_text_of_any_size_from_stdin() {
    let host = Host::new();
    host.recording_pad(r"\033[?2004h");
    let text = "0123456789é\n".repeat(500_000);
    host.run_with_input(&["send", "pad", "-"], text.as_bytes()).assert_ok();
    eventually("all of it", || host.read("input") == format!("\x1b[200~{text}\x1b[201~"));
}

#[test]
fn a_line_that_a_cooked_terminal_would_cut_is_refused() {
    let host = Host::new();
    host.pad("cat > input");
    host.run(&["send", "--enter", "pad", &"x".repeat(4096)]).assert_failed(1, "was not sent");
    let fits = "y".repeat(1000);
    host.ok(&["send", "--enter", "pad", &fits]);
    host.wait_for_file("input", &format!("{fits}\n"));
}

#[test]
fn wait_takes_neither_the_echo_nor_an_old_line_and_misses_no_quick_one() {
    let host = Host::new();
    host.gate("go");
    host.start(&["--name", "pad", "sh"]);
    host.wait_for_text("pad", r"^\$ $");
    host.ok(&["send", "--enter", "pad", "echo DONE; seq 1000"]);
    host.wait_for_text("pad", "^1000$");
    assert_eq!(host.wait_for_text("pad", "^DONE$"), "DONE");
    host.ok(&["send", "--enter", "pad", "echo DONE"]);
    host.wait_for_text("pad", r"^\$ $");

    host.ok(&["send", "--enter", "pad", "read x < go; echo DONE"]);
    for old in ["^DONE$", r"\$ "] {
        assert_eq!(
            host.error_code(&["wait", "--for", old, "--timeout", "200ms", "pad"]),
            "timeout"
        );
    }
    let mut waiting = Background::start(host.command(&["wait", "--for", "^DONE$", "pad"]));
    host.open_gate("go");
    assert_eq!((waiting.read_line().as_str(), waiting.exit_code()), ("DONE", 0));
}

#[test]
fn a_waiter_sees_a_line_that_is_overwritten_or_leaves_history_at_once() {
    for output in [r"printf '50%%\r\033[K100%%\n'", "echo 50%; seq 50000"] {
        let host = Host::new();
        host.gate("go");
        let script = format!("read x < go; {output}; cat");
        crate::support::Outcome::of(
            host.command(&["run", "--name", "pad", "sh", "-c", &script])
                .env("HARNESS_SCROLLBACK", "0"),
        )
        .assert_ok();
        let mut wire = Wire::greeted(&host, &[]);
        wire.send(2, &json!({ "id": 1, "op": "wait", "name": "pad", "pattern": "^50%" }));
        assert_eq!(wire.call(json!({ "id": 2, "op": "list" })).1["id"], 2);
        host.open_gate("go");
        assert_eq!(wire.receive().unwrap().1["data"]["line"], "50%");
    }
}

#[test]
fn wait_says_when_the_program_exits_first_and_knows_quiet() {
    let host = Host::new();
    host.pad("echo last; read x; exit 3");
    host.ok(&["wait", "--idle", "100ms", "pad"]);
    host.run(&["wait", "--idle", "1h", "--timeout", "0.05", "pad"]).assert_failed(124, "quiet");
    host.ok(&["send", "--enter", "pad"]);
    host.run(&["wait", "--for", "never", "pad"]).assert_failed(1, "exited with status 3");
    assert_eq!(host.run(&["wait", "--json", "pad"]).json()["code"], 3);
    assert_eq!(host.error_code(&["send", "pad", "x"]), "not_running");
}

#[test]
fn a_bad_regex_time_or_key_is_a_usage_error() {
    let host = Host::new();
    host.run(&["wait", "--for", "(", "pad"]).assert_failed(2, "regex");
    host.run(&["wait", "--for", "(a{999}){999}", "pad"]).assert_failed(2, "regex");
    host.run(&["wait", "--timeout", "soon", "pad"]).assert_failed(2, "--timeout");
    host.run(&["wait", "--idle=-1", "pad"]).assert_failed(2, "--idle");
    host.run(&["send", "--key", "Hyper-x", "pad"]).assert_failed(2, "Hyper-x");
}

#[test]
fn capture_gives_the_screen_with_or_without_styles() {
    let host = Host::new();
    host.pad(r"printf '\033]2;T\007> \033[2msuggestion\033[0m\n\n'; cat");
    host.wait_for_text("pad", "suggestion");
    assert_eq!(host.ok(&["capture", "pad"]), "> suggestion\n");
    assert_eq!(host.ok(&["capture", "--ansi", "pad"]), "> \x1b[2msuggestion\x1b[0m\n");
    let screen = host.json(&["capture", "pad"]);
    assert_eq!(
        [&screen["cols"], &screen["rows"], &screen["cursor"]["row"], &screen["title"]],
        [&json!(80), &json!(24), &json!(2), &json!("T")]
    );
}

#[test]
fn events_tell_of_each_change() {
    let host = Host::new();
    host.start(&["cat"]);
    let mut events = Background::start(host.command(&["events"]));
    eventually("the subscription", || {
        host.ok(&["restart", "cat"]);
        events.has_output()
    });
    let name = host.run(&["run", "--rm", "--wait", "sh", "-c", "exit 3"]).stderr.trim().to_owned();
    let all =
        std::iter::repeat_with(|| serde_json::from_str::<Value>(&events.read_line()).unwrap());
    let its: Vec<Value> = all.filter(|event| event["name"] == name).take(4).collect();
    assert_eq!(
        its,
        [
            json!({ "kind": "harness_state_changed", "name": name, "from": "stopped", "to": "running" }),
            json!({ "kind": "harness_exited", "name": name, "code": 3 }),
            json!({ "kind": "harness_state_changed", "name": name, "from": "running", "to": "exited" }),
            json!({ "kind": "harness_removed", "name": name }),
        ]
    );
}

#[test]
fn a_subscriber_that_does_not_read_is_told_and_let_go() {
    let host = Host::new();
    host.gate("go");
    host.pad(r"read x < go; n=0; while :; do n=$((n + 1)); printf '\033]2;%0999d\007' $n; done");
    let mut wire = Wire::greeted(&host, &["events"]);
    host.open_gate("go");
    let count = || host.info("pad")["title"].as_str().map_or(0, |title| title.parse().unwrap());
    eventually("many titles", || count() > 30_000);
    let last = std::iter::from_fn(|| wire.receive()).take(30_000).last().unwrap();
    assert!(last.0 == 11 && last.1["message"].as_str().unwrap().contains("not read"), "{last:?}");
}

#[test]
fn run_wait_loses_no_byte_to_a_slow_reader_and_holds_the_program_meanwhile() {
    let host = Host::new();
    let mut run = Background::start(host.command(&[
        "run",
        "--wait",
        "--name",
        "pad",
        "sh",
        "-c",
        "seq 500000; exit 9",
    ]));
    assert_eq!(run.read_line(), "1");
    host.ok(&["wait", "--idle", "200ms", "pad"]);
    assert_eq!(host.info("pad")["state"], "running");
    let rest = run.read_rest();
    assert!(rest == (2..=500_000).map(|n| format!("{n}\r\n")).collect::<String>());
    assert_eq!(run.exit_code(), 9);
}

#[test]
fn the_program_goes_on_when_run_wait_is_cut_off() {
    let host = Host::new();
    let mut run = Background::start(host.command(&[
        "run",
        "--wait",
        "--name",
        "pad",
        "sh",
        "-c",
        "seq 500000; exit 9",
    ]));
    assert_eq!(run.read_line(), "1");
    drop(run);
    assert_eq!(
        (host.wait_for_exit("pad"), host.ok(&["logs", "--lines", "1", "pad"]).as_str()),
        (9, "500000\n")
    );
}

#[test]
fn logs_follow_the_program_to_its_end() {
    let host = Host::new();
    host.pad(r"stty -echo; echo one; printf tw; read x; printf '\033[1mo\n'; seq 3 3000; printf last; exit 6");
    host.wait_for_text("pad", "tw");
    let mut follower = Background::start(host.command(&["logs", "--follow", "pad"]));
    assert_eq!(follower.read_line(), "one");
    host.ok(&["send", "--enter", "pad"]);
    let rest = follower.read_rest();
    assert_eq!(
        rest,
        format!("two\n{}last\n", (3..=3000).map(|n| format!("{n}\n")).collect::<String>())
    );
    assert_eq!(follower.exit_code(), 6);
}

#[test]
#[ignore = "needs python3"]
fn a_python_prompt_is_driven_without_a_sleep() {
    let host = Host::new();
    host.start(&["--name", "py", "python3", "-q"]);
    for number in [2, 3, 4] {
        host.wait_for_text("py", "^>>> $");
        host.ok(&["send", "--enter", "py", &format!("{number} ** 10")]);
        assert_eq!(host.wait_for_text("py", r"^\d+$"), i32::pow(number, 10).to_string());
    }
    host.wait_for_text("py", "^>>> $");
    host.ok(&["send", "--key", "C-d", "py"]);
    assert_eq!(host.wait_for_exit("py"), 0);
}
