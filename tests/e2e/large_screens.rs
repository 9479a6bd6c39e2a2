//! A few bytes can fill the largest screen or a long history, and the server stays small.

use std::fs;

use crate::support::{Host, eventually};

fn loop_resident_kib(host: &Host) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", host.loop_pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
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
