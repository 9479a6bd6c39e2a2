//! Several viewers at once, and slow ones.

use serde_json::json;

use crate::support::Host;

fn size(host: &Host) -> (u64, u64) {
    let info = host.info("pad");
    (info["cols"].as_u64().unwrap(), info["rows"].as_u64().unwrap())
}

#[test]
fn the_latest_to_attach_type_or_resize_sets_the_size() {
    let host = Host::new();
    host.pad("cat");
    let (mut first, mut second) = (host.viewer(100, 30, &["pad"]), host.viewer(60, 20, &["pad"]));
    assert_eq!(size(&host), (60, 20));
    first.send("\x1b[<0;1;1M\x1b[I");
    first.wait_for_text("[I");
    assert_eq!(size(&host), (60, 20));

    first.type_line(&format!("\x15{}", "x".repeat(70)));
    first.wait_for_line(&"x".repeat(70));
    assert_eq!(size(&host), (100, 30));
    second.wait_for_line(&"x".repeat(60));
    second.resize(50, 10);
    host.wait_for_field("pad", "cols", 50);
    second.detach();
    assert_eq!(size(&host), (100, 30));
}

#[test]
fn a_viewer_that_leads_again_gets_the_history_that_it_missed_once() {
    let host = Host::new();
    host.pad("stty -echo; seq 100; read x; seq 101 200; read x; echo 201; cat");
    let mut first = host.attach("pad");
    first.wait_for_line("100");
    let mut second = host.attach("pad");
    second.type_line("");
    first.wait_for_line("200");
    first.type_line("");
    first.wait_until("being live", |terminal| terminal.lines().len() >= 201);
    assert_eq!(first.lines(), (1..=201).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[test]
fn a_read_only_viewer_watches_and_sets_the_size_only_when_alone() {
    let host = Host::new();
    host.pad("stty raw -echo; echo READY; tee input");
    host.wait_for_text("pad", "READY");
    let mut watcher = host.viewer(70, 20, &["--ro", "pad"]);
    assert_eq!(size(&host), (70, 20));
    let mut writer = host.attach("pad");
    watcher.send("ignored");
    watcher.resize(60, 15);
    writer.send("typed");
    watcher.wait_for_text("typed");
    let info = host.info("pad");
    let watching =
        info["attached"].as_array().unwrap().iter().find(|viewer| viewer["read_only"] == true);
    assert_eq!((size(&host), &watching.unwrap()["live"]), ((80, 24), &json!(false)));
    watcher.detach();
    watcher.assert_restored();
    host.wait_for_file("input", "typed");
}

#[test]
fn detach_others_sends_the_others_away() {
    let host = Host::new();
    host.pad("cat");
    let mut first = host.attach("pad");
    let _second = host.viewer(80, 24, &["--detach-others", "pad"]);
    assert_eq!((first.exit_code(), &host.info("pad")["viewers"]), (0, &json!(1)));
}

#[test]
fn a_viewer_that_stops_reading_never_stops_the_program_and_catches_up() {
    let host = Host::new();
    host.gate("go");
    host.pad("read x < go; seq 300000; cat");
    let mut stalled = host.attach("pad");
    host.open_gate("go");
    host.wait_for_text("pad", "^300000$");
    let mut second = host.viewer(100, 30, &["pad"]);
    second.wait_for_line("300000");
    assert_eq!(size(&host), (100, 30));
    second.detach();

    stalled.wait_for_line("300000");
    // Every line is there in order, or is counted in a notice.
    let mut next = 1;
    for line in stalled.lines() {
        match line.strip_prefix("[harness: ").and_then(|rest| rest.strip_suffix(" lines skipped]"))
        {
            Some(count) => next += count.parse::<usize>().unwrap(),
            None => assert_eq!(
                line,
                std::mem::replace(&mut next, line.parse::<usize>().unwrap() + 1).to_string()
            ),
        }
    }
    assert_eq!(next, 300_001);
}

#[test]
fn a_terminal_that_keeps_up_gets_every_byte() {
    let host = Host::new();
    let output: String = (0..4000).map(|n| format!("\x1b[3{}m{n}\x1b[?9999z\r", n % 8)).collect();
    host.write("output", &output);
    let mut terminal = host.terminal(80, 24, &["run", "cat", "output"]);
    assert_eq!((terminal.exit_code(), terminal.count_raw(&output)), (0, 1));
}

#[test]
fn ctrl_c_over_a_slow_link_skips_to_the_prompt() {
    let host = Host::new();
    let script =
        "trap 'echo; echo PROMPT; exec cat' INT; yes 'a line that is written over and over again'";
    let mut terminal = host.terminal(80, 24, &["run", "--name", "pad", "sh", "-c", script]);
    let full_history = || host.run(&["logs", "--lines", "all", "pad"]).stdout.len() > 400_000;
    crate::support::eventually("full history", full_history);
    terminal.send("\x03");
    host.wait_for_text("pad", "PROMPT");
    terminal.wait_for_line("PROMPT");
    // History alone would be over 400 KB.
    assert!(terminal.raw.len() < 100_000, "{}", terminal.raw.len());
}

#[test]
fn a_stalled_viewer_can_be_detached_and_its_harness_removed() {
    let host = Host::new();
    host.pad("yes");
    let mut stalled = host.attach("pad");
    let _also_stalled = host.attach("pad");
    stalled.detach();
    stalled.assert_restored();
    host.ok(&["rm", "pad"]);
    assert!(host.names().is_empty());
}

#[test]
fn a_terminal_that_was_stalled_when_the_server_died_is_restored_once_it_reads() {
    let host = Host::new();
    host.pad(r"read x; printf '\033[?1003h'; seq 100000; cat");
    let mut stalled = host.attach("pad");
    stalled.type_line("");
    stalled.wait_until("the mode", |terminal| terminal.count_raw("\x1b[?1003h") > 0);
    host.wait_for_text("pad", "^100000$");
    host.kill_server();
    crate::support::eventually("the client to end", || !crate::support::is_alive(stalled.pid()));
    assert_eq!(stalled.exit_code(), 1);
    stalled.assert_restored();
}

#[test]
fn output_that_follows_ctrl_c_at_once_is_skipped_too() {
    let host = Host::new();
    host.write("burst", "a line that was on its way\n".repeat(2000) + "PROMPT\n");
    host.pad("stty -isig -icanon; echo READY; dd bs=1 count=1 2>/dev/null; exec cat burst -");
    let mut terminal = host.attach("pad");
    terminal.wait_for_line("READY");
    terminal.send("\x03");
    crate::support::eventually("the skip", || {
        terminal.read(16);
        terminal.count_raw("lines skipped") > 0
    });
    terminal.wait_for_line("PROMPT");
    assert!(terminal.raw.len() < 40_000, "{}", terminal.raw.len());
}
