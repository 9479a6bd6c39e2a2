//! A program starts as its caller expects, and the caller's terminal is left as it was.

use std::os::unix::fs::symlink;

use nix::sys::signal::Signal;

use crate::support::{Host, signal};

#[test]
fn reuse_goes_by_the_name_or_the_command_as_typed() {
    let host = Host::new();
    let long = "a".repeat(40);
    let (first, second) = (format!("{long}1"), format!("{long}2"));
    let calls: [&[&str]; 6] = [
        &["--name", "сайт", "cat"],
        &["--name", "база", "cat"],
        &["--name", &first, "cat"],
        &["--name", &second, "cat"],
        &["sh", "-c", "cat", "один"],
        &["sh", "-c", "cat", "два"],
    ];
    let start_all = || calls.map(|args| host.start(&[&["--reuse"], args].concat()));
    let names = start_all();
    assert_eq!(start_all(), names);
    assert_eq!(host.names(), names);
    let unnamed = host.start(&["cat"]);
    assert_eq!(host.start(&["--reuse", "--name", "cat", "true"]), unnamed);
}

#[test]
fn a_folder_keeps_the_path_by_which_it_was_given() {
    let host = Host::new();
    host.write("deep/real/sub/file", "");
    symlink("deep/real", host.home.join("link")).unwrap();
    for (before, flag, path) in [
        ("", "--workdir link", "link"),
        ("", "--workdir ./link/sub/../", "link"),
        ("cd deep/real;", "--workdir ~/link", "link"),
        ("cd link;", "", "link"),
        ("cd link;", "--workdir sub", "link/sub"),
        ("cd link;", "--workdir ..", "deep"),
        ("cd link; PWD=/", "", "deep/real"),
    ] {
        let expected = format!("{}/{path}\r\n", host.home.display());
        for program in ["sh -c pwd", "printenv PWD"] {
            let line = format!("{before} harness run --wait {flag} {program}");
            assert_eq!(host.shell(&line).assert_ok(), expected, "{line}");
        }
    }
}

#[test]
fn what_describes_the_caller_s_terminal_is_dropped() {
    let host = Host::new();
    let print = "harness run --wait sh -c \
        'env | grep -E \"^(COLUMNS|LINES|TERMCAP|GPG_TTY|ZELLIJ|TERM_PROGRAM)\" | sort'";
    let stale = "COLUMNS=80 LINES=9 TERMCAP=x GPG_TTY=x ZELLIJ=0 TERM_PROGRAM_VERSION=3";
    assert_eq!(host.shell(&format!("{stale} TERM_PROGRAM=tmux {print}")).assert_ok(), "");
    assert_eq!(
        host.shell(&format!("{stale} TERM_PROGRAM=WezTerm {print}")).assert_ok(),
        "TERM_PROGRAM=WezTerm\r\nTERM_PROGRAM_VERSION=3\r\n"
    );
}

#[test]
fn a_terminal_that_comes_as_dev_tty_attaches_under_its_own_name() {
    let host = Host::new();
    host.pad("echo READY; exec cat");
    for line in [
        "harness attach pad </dev/tty",
        "harness attach pad <>/dev/tty >/dev/tty",
        "echo pad | xargs -o harness attach",
    ] {
        let mut terminal = host.shell_terminal(80, 24, &format!("tty >name; {line}"));
        terminal.wait_for_line("READY");
        assert_eq!(host.info("pad")["attached"][0]["tty"], host.read("name").trim(), "{line}");
        terminal.detach();
        terminal.assert_restored();
    }
}

#[test]
fn the_terminal_of_a_killed_client_gets_its_modes_back() {
    let host = Host::new();
    host.recording_pad("\\033[?1000h");
    // The shell outlives the client, so that the terminal does not hang up.
    let mut terminal = host.shell_terminal(80, 24, "harness attach pad; exec sleep 99");
    terminal.wait_for_line("READY");
    assert!(terminal.is_raw());
    signal(host.info("pad")["attached"][0]["pid"].as_i64().unwrap() as i32, Signal::SIGKILL);
    host.wait_for_field("pad", "viewers", 0);
    terminal.drain();
    terminal.assert_restored();
}

#[test]
fn all_asks_at_a_terminal_before_it_ends_a_scratchpad() {
    let host = Host::new();
    let name = host.pad("exec cat");
    for verb in ["restart", "stop"] {
        let pid = host.pid("pad");
        for (answer, code) in [("\r", 1), ("no\r", 1), ("\x04", 1), ("y\r", 0)] {
            assert_eq!(host.pid("pad"), pid);
            let mut terminal = host.terminal(80, 24, &[verb, "--all"]);
            terminal.wait_for_text("[y/N]");
            assert!(terminal.screen().contains(&name));
            terminal.send(answer);
            assert_eq!(terminal.exit_code(), code);
        }
        assert_ne!(host.info("pad")["pid"], pid);
    }
    // With nothing to lose, with an answer given, and for a script, there is no question.
    for args in [&["restart"][..], &["restart", "--yes"], &["restart", "--json"]] {
        assert_eq!(host.terminal(80, 24, &[args, &["--all"]].concat()).exit_code(), 0);
    }
    host.ok(&["stop", "--all"]);
    assert_eq!(host.info("pad")["state"], "stopped");
}

#[test]
fn doctor_finds_no_fault_in_a_project_that_came_back() {
    let host = Host::new();
    host.write("harness.toml", "[harness.web]\nargs = ['cat']");
    host.ok(&["up"]);
    host.ok(&["daemon", "stop"]);
    host.pad("exec cat");
    let report = host.json(&["doctor"]);
    let checks = report["checks"].as_array().unwrap().iter();
    let of_server: Vec<_> = checks.filter(|found| found["check"] == "server").collect();
    assert!(of_server.iter().all(|found| found["status"] == "ok"), "{report}");
    assert!(of_server.iter().any(|found| found.to_string().contains("home/web")), "{report}");
}
