//! A few bytes can fill the largest screen or a long history, and the server stays small.

use std::fs;

use nix::sys::signal::Signal;

use crate::support::{Host, eventually, is_alive, signal};

fn loop_resident_kib(host: &Host) -> usize {
    field_kib(&format!("/proc/{}/status", host.loop_pid()), "VmRSS")
}

fn field_kib(path: &str, field: &str) -> usize {
    let status = fs::read_to_string(path).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn long_links_copied_over_a_large_screen_take_bounded_memory() {
    let host = Host::new();
    let link = |name: &str| format!("\x1b]8;;http://{}\x07{name}", name.repeat(2500));
    let mut output = link("a") + &link("b");
    for done in (1..10).map(|power| 1 << power) {
        output += &format!("\x1b[1;1;1;{done};1;1;{}$v", done + 1);
    }
    for done in (0..10).map(|power| 1 << power) {
        output += &format!("\x1b[1;1;{done};1000;1;{};1$v", done + 1);
    }
    let path = host.write("output", output);
    let name = host.start(&["--size", "1000x1000", "cat", path.to_str().unwrap()]);
    assert_eq!(host.wait_for_exit(&name), 0);

    let rows = format!("{}\n", "ab".repeat(500)).repeat(1000);
    assert!(host.ok(&["capture", &name]) == rows);
    assert!(host.ok(&["capture", "--ansi", &name]).contains(&"b".repeat(2500)));
    assert_eq!(host.ok(&["logs", "--ansi", "--lines", "1000", &name]).lines().count(), 1000);
    assert!(host.server_peak_kib() < 200_000, "{}", host.server_peak_kib());
}

#[test]
fn a_long_history_is_freed_after_its_harness_is_removed() {
    let host = Host::new();
    host.shell("HARNESS_SCROLLBACK=1000000 harness run -d --name other cat").assert_ok();
    let before = loop_resident_kib(&host);
    let path = host.write("output", "\x1b#8\x1b[2J".repeat(20));
    let run = "HARNESS_SCROLLBACK=1000000 harness run -d --name long --size 2000x1000";
    host.shell(&format!("{run} cat {}", path.display())).assert_ok();
    host.wait_for_exit("long");
    assert!(loop_resident_kib(&host) > before + 35_000);

    host.ok(&["rm", "long"]);
    assert_eq!(host.names().len(), 1);
    eventually("the memory to be given back", || loop_resident_kib(&host) < before + 15_000);
}

/// One row of many colours, copied down the screen: about 2 MB once painted.
fn coloured_screen(letter: &str) -> String {
    let run = |n| format!("\x1b[38;2;{n};200;200m{}", letter.repeat(10));
    let mut output = format!("\x1b[H{}\x1b[m", (0..100).map(run).collect::<String>());
    for done in (0..9).map(|power| 1 << power) {
        output += &format!("\x1b[1;1;{done};1000;1;{};1;1$v", done + 1);
    }
    output
}

#[test]
fn screens_that_take_many_turns_to_copy_outlive_the_loop() {
    let host = Host::new();
    host.gate("go");
    host.write("output", coloured_screen("p") + "\x1b[?1049h" + &coloured_screen("a") + "END");
    let script = r"cd; cat output; read x < go; printf '\033[?1049l\033[HBACK'; cat";
    let name = host.start(&["--size", "1000x500", "sh", "-c", script]);
    host.wait_for_text(&name, "END");
    let alternate = host.ok(&["capture", "--ansi", &name]);
    // The keeper only grows by what it holds.
    let status = format!("/proc/{}/status", host.server_pid());
    eventually("the keeper to have both screens", || field_kib(&status, "RssAnon") > 3000);
    host.ok(&["wait", "--idle", "1s", "--timeout", "30s", &name]);

    let old = host.loop_pid();
    signal(old, Signal::SIGKILL);
    eventually("the loop to die", || !is_alive(old));
    assert!(host.ok(&["capture", "--ansi", &name]) == alternate);
    host.open_gate("go");
    host.wait_for_text(&name, "BACK");
    assert_eq!(host.ok(&["capture", &name]).matches('p').count(), 500 * 1000 - "BACK".len());
}
