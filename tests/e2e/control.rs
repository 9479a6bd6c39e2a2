//! Names, the table, and starting, stopping and removing.

use serde_json::json;

use crate::support::{Host, is_alive};

#[test]
fn a_name_is_a_full_name_a_slug_or_for_looking_a_prefix() {
    let host = Host::new();
    let other = host.start(&["--name", "web2", "cat"]);
    assert_eq!(host.error_code(&["rm", "web"]), "not_removable");
    assert_eq!(host.error_code(&["stop", "web"]), "unknown_harness");
    assert_eq!(host.info("we")["name"], other);

    let (first, second) =
        (host.start(&["--name", "web", "cat"]), host.start(&["--name", "web", "cat"]));
    host.run(&["logs", "web"]).assert_failed(1, &format!("{first}, {second}"));
    host.ok(&["stop", &first]);
    assert_eq!(host.info("web")["name"], second);
    assert_eq!(host.error_code(&["rm", "web"]), "ambiguous_name");
}

#[test]
fn start_stop_and_restart_are_idempotent_and_keep_history() {
    let host = Host::new();
    host.pad("echo run; printf '\\033[?1049h\\033[?1000hup'; exec cat");
    let first = host.pid("pad");
    host.ok(&["start", "pad"]);
    assert_eq!(host.pid("pad"), first);
    host.wait_for_text("pad", "up");
    host.ok(&["restart", "pad"]);
    assert!(!is_alive(first) && is_alive(host.pid("pad")));
    host.wait_for_text("pad", "up");
    for _ in 0..2 {
        assert_eq!(host.json(&["stop", "--all"])[0]["state"], "stopped");
    }
    assert_eq!(host.info("pad")["last_exit_code"], 129);
    host.ok(&["start", "--all"]);
    host.wait_for_text("pad", "up");
    assert_eq!(host.logs("pad"), "run\nrun\nrun\nup\n");
}

#[test]
fn rm_ends_the_whole_session_without_waiting_out_the_grace() {
    let host = Host::new();
    host.pad("set -m; nohup sh -c 'echo $$ > child; echo READY > /dev/tty; exec sleep 99' >/dev/null 2>&1 & sleep 99");
    host.wait_for_text("pad", "READY");
    let pids = [host.pid("pad"), host.read("child").trim().parse().unwrap()];
    // With this grace, waiting for SIGKILL would outlast the child.
    host.ok(&["rm", "--timeout", "1h", "pad"]);
    assert_eq!(pids.map(is_alive), [false, false]);
}

#[test]
fn a_program_gets_one_signal_and_then_sigkill() {
    let host = Host::new();
    host.pad("trap 'echo HUP >> got' HUP; trap 'echo TERM >> got' TERM; echo READY; while :; do read x; done");
    host.wait_for_text("pad", "READY");
    assert_eq!(host.json(&["stop", "--timeout", "500ms", "pad"])[0]["last_exit_code"], 137);
    assert_eq!(host.read("got"), "HUP\n");
    host.ok(&["start", "pad"]);
    host.wait_for_text("pad", "READY");
    host.ok(&["rm", "--force", "pad"]);
    assert_eq!(host.read("got"), "HUP\n");
}

#[test]
fn removing_one_that_exited_signals_nothing() {
    let host = Host::new();
    let running = host.start(&["cat"]);
    host.pad("trap '' HUP; sleep 99 & echo $! > child");
    host.wait_for_exit("pad");
    host.ok(&["rm", "--exited"]);
    let child = host.read("child").trim().parse().unwrap();
    assert!(is_alive(child));
    crate::support::signal(child, nix::sys::signal::SIGKILL);
    assert_eq!(host.names(), [running]);
}

#[test]
fn a_program_that_closes_its_terminal_is_still_running() {
    let host = Host::new();
    host.gate("go");
    host.pad("exec >/dev/null 2>&1 </dev/null; read x < go; echo back > /dev/tty; exit 4");
    host.run(&["wait", "--timeout", "100ms", "pad"]).assert_failed(124, "did not exit");
    host.open_gate("go");
    assert_eq!((host.wait_for_exit("pad"), host.logs("pad").as_str()), (4, "back\n"));
}

#[test]
fn one_bad_name_does_not_stop_the_others() {
    let host = Host::new();
    let names = [host.start(&["cat"]), host.start(&["cat"]), host.start(&["cat"])];
    host.run(&["rm", &names[0], "nosuch", &names[1]]).assert_failed(1, "nosuch");
    assert_eq!(host.names(), names[2..]);
    host.run(&["stop"]).assert_failed(2, "--all");
}

#[test]
fn an_info_has_every_field_and_no_environment() {
    let host = Host::new();
    host.shell("TOKEN=hunter2 harness run -d --name pad cat").assert_ok();
    let info = host.info("pad");
    let fields = "name state provenance project kind command workdir pid last_exit_code restart restart_count \
        enabled flapping config_changed cols rows viewers title attention idle_s started_at scratch_dir attached";
    fields.split_whitespace().for_each(|field| assert!(info.get(field).is_some(), "{field}"));
    assert_eq!((&info["last_exit_code"], &info["attached"]), (&json!(null), &json!([])));
    assert!(!info.to_string().contains("hunter2"));
}

#[test]
fn the_table_keeps_names_whole_and_text_inert() {
    let host = Host::new();
    let script = "printf '\\033]2;a\\302\\233b\\342\\200\\256c\\007READY'; cat";
    let name = host.start(&[
        "--name",
        &"n".repeat(40),
        "sh",
        "-c",
        script,
        "\x1b]52;c;aGk=\x07\nsecond line",
    ]);
    host.wait_for_text(&name, "READY");
    for text in [host.ok(&["list"]), host.ok(&["describe", &name])] {
        assert!(!text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{text:?}");
        assert!(text.contains(r"\e]52;c;aGk=\u{7}\nsecond line"), "{text}");
    }
    let mut coloured = host.terminal(30, 24, &["list"]);
    assert_eq!(coloured.exit_code(), 0);
    assert!(coloured.count_raw(&name) == 1 && coloured.count_raw("\x1b[32mrunning") == 1);
    let mut plain = host.shell_terminal(80, 24, "NO_COLOR=1 harness list");
    assert_eq!((plain.exit_code(), plain.count_raw("\x1b")), (0, 0));
}

#[test]
fn logs_give_the_last_lines_joined_and_plain() {
    let host = Host::new();
    host.shell("HARNESS_SCROLLBACK=500 harness run --wait --name pad sh -c \"seq 1000; printf '\\033[1m%0200d\\n' 7\"").assert_ok();
    let long = format!("{:0200}\n", 7);
    assert_eq!(host.ok(&["logs", "--lines", "2", "pad"]), format!("1000\n{long}"));
    assert_eq!(host.ok(&["logs", "pad"]).lines().count(), 200);
    assert_eq!(host.logs("pad").lines().next(), Some("481"));
    assert_eq!(host.json(&["logs", "--lines", "1", "pad"])["text"], long);
    assert_eq!(host.shell("harness logs --lines all pad | head -1").stderr, "");
}
