//! The loop dies, and the keeper carries everything over to the next one.

use alacritty_terminal::term::TermMode;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Background, Host, Wire, eventually, is_alive, signal};

const HISTORY_LOST: &str = "the history before this was lost";

/// A screen is promised as it was a second before.
fn settle(host: &Host, name: &str) {
    host.ok(&["wait", "--idle", "1s", "--timeout", "30s", name]);
}

#[test]
fn programs_screens_modes_and_viewers_outlive_the_loop() {
    let host = Host::new();
    host.pad(r"stty -echo; seq 500; printf '\033]2;T\007\033[?2004h\033[31mred\033[m\n'; cat");
    host.run(&["run", "--wait", "--name", "done", "sh", "-c", "echo bye; exit 7"]);
    host.wait_for_text("pad", "red");
    let mut watcher = host.viewer(80, 24, &["--ro", "pad"]);
    watcher.wait_for_line("red");
    let mut terminal = host.attach("pad");
    terminal.wait_for_line("red");
    settle(&host, "pad");
    let facts = || {
        let fields = ["name", "pid", "state", "title", "viewers", "last_exit_code"];
        let infos = ["pad", "done"].map(|name| host.info(name));
        let screens = ["pad", "done"].map(|name| host.ok(&["capture", "--ansi", name]));
        (host.server_pid(), infos.map(|info| fields.map(|field| info[field].clone())), screens)
    };
    let before = facts();

    for death in [Signal::SIGKILL, Signal::SIGABRT] {
        let old = host.loop_pid();
        signal(old, death);
        eventually("the loop to die", || !is_alive(old));
        assert_eq!(facts(), before);
        assert_ne!(host.loop_pid(), old);
    }
    assert_eq!(host.logs("pad").matches(HISTORY_LOST).count(), 1);
    assert_eq!(host.logs("done").trim(), "bye");
    watcher.type_line("from the watcher");
    terminal.type_line("typed");
    terminal.wait_for_line("typed");
    watcher.wait_for_line("typed");
    assert!(terminal.mode().contains(TermMode::BRACKETED_PASTE));
    assert!(!host.logs("pad").contains("from the watcher"));
    terminal.detach();
    terminal.assert_restored();
}

#[test]
fn an_exit_that_no_loop_saw_keeps_its_status_and_its_last_words() {
    let host = Host::new();
    host.gate("go");
    host.pad("read x < go; echo last words; exit 9");
    let (pid, loop_pid) = (host.pid("pad"), host.loop_pid());
    signal(loop_pid, Signal::SIGSTOP);
    host.open_gate("go");
    eventually("the program to end", || !is_alive(pid));
    signal(loop_pid, Signal::SIGKILL);
    eventually("the loop to die", || !is_alive(loop_pid));
    assert_eq!(host.wait_for_exit("pad"), 9);
    assert!(host.logs("pad").contains("last words"));
}

#[test]
fn a_request_in_flight_is_told_what_happened() {
    let host = Host::new();
    host.pad("echo began; cat");
    let mut follower = Background::piped(&mut host.command(&["logs", "-f", "pad"]));
    assert_eq!(follower.read_line(), "began");
    let mut wire = Wire::greeted(&host, &[]);
    wire.send(2, &json!({ "id": 1, "op": "wait", "name": "pad" }));
    wire.call(json!({ "id": 2, "op": "list" }));
    host.kill_loop();
    let (kind, error) = wire.receive().unwrap();
    assert!(kind == 11 && error["message"].as_str().unwrap().contains("loop died"), "{error}");
    follower.finish().assert_failed(1, "loop died");
}

#[test]
fn a_stop_in_flight_is_not_told_that_the_programs_have_gone() {
    let host = Host::new();
    host.pad("trap '' HUP TERM; echo READY; cat");
    host.wait_for_text("pad", "READY");
    let stop = Background::piped(&mut host.command(&["stop", "--timeout", "1h", "pad"]));
    host.wait_for_field("pad", "state", "stopping");
    host.kill_loop();
    stop.finish().assert_failed(1, "loop died");
    host.ok(&["rm", "--force", "pad"]);
}

#[test]
fn a_removal_that_the_loop_had_begun_is_finished_by_the_next() {
    let host = Host::new();
    host.pad("cat");
    let folder = std::path::PathBuf::from(host.info("pad")["scratch_dir"].as_str().unwrap());
    let aside = folder.with_file_name("gone-0123abcd");
    std::fs::create_dir_all(aside.join("tree")).unwrap();
    host.kill_loop();
    eventually("the folder that was set aside to go", || !aside.exists());
    assert!(folder.is_dir());
}

#[test]
fn the_program_is_asked_to_redraw() {
    let host = Host::new();
    host.pad("trap 'echo redrawn' WINCH; echo READY; while :; do sleep 0.05; done");
    host.wait_for_text("pad", "READY");
    host.kill_loop();
    host.wait_for_text("pad", "redrawn");
}

#[test]
fn a_project_is_not_started_twice_and_is_still_supervised() {
    let host = Host::new();
    host.write("harness.toml", "[harness.web]\nargs = ['cat']\nrestart_delay = 0\n");
    host.ok(&["up"]);
    let pid = host.pid("home/web");
    host.kill_loop();
    assert_eq!(host.pid("home/web"), pid);
    host.run(&["--socket", "second.sock", "up"]).assert_failed(1, "another server owns");
    signal(pid, Signal::SIGKILL);
    host.wait_for_field("home/web", "restart_count", 1);
    host.wait_for_field("home/web", "state", "running");
}

#[test]
fn the_picker_carries_on() {
    let host = Host::new();
    host.pad("cat");
    let mut terminal = host.attach("pad");
    terminal.send("\x02w");
    terminal.wait_for_text("running");
    host.kill_loop();
    host.ok(&["send", "--enter", "pad", "in the preview"]);
    terminal.wait_for_text("in the preview");
}

#[test]
fn the_log_and_doctor_tell_of_each_death_even_when_they_come_fast() {
    let host = Host::new();
    host.pad("cat");
    let pid = host.pid("pad");
    (0..6).for_each(|_| host.kill_loop());
    assert_eq!(host.pid("pad"), pid);
    assert_eq!(host.server_logs().matches("SIGKILL").count(), 6, "{}", host.server_logs());
    assert_eq!(host.json(&["daemon", "status"])["loop_deaths"].as_array().unwrap().len(), 6);
    let page = host.ok(&["doctor"]);
    let line = page.lines().find(|line| line.contains("loop")).unwrap();
    assert!(line.starts_with("warn") && line.contains("SIGKILL"), "{page}");
}

#[test]
fn a_killed_keeper_takes_the_loop_and_the_scratchpads_with_it() {
    let host = Host::new();
    host.pad(r"printf '\033[?1049hfull'; cat");
    let pid = host.pid("pad");
    let mut terminal = host.attach("pad");
    terminal.wait_for_text("full");
    host.kill_server();
    assert_eq!(terminal.exit_code(), 1);
    terminal.assert_restored();
    eventually("the program to end", || !is_alive(pid));
    assert!(host.names().is_empty());
}

#[test]
fn a_stop_that_comes_while_the_loop_is_dead_is_obeyed() {
    let host = Host::new();
    host.pad("trap 'echo > stopped; exit' HUP; echo READY; while :; do sleep 0.05; done");
    host.wait_for_text("pad", "READY");
    let (pid, loop_pid) = (host.server_pid(), host.loop_pid());
    signal(loop_pid, Signal::SIGSTOP);
    signal(pid, Signal::SIGTERM);
    signal(loop_pid, Signal::SIGKILL);
    eventually("the server to stop", || !is_alive(pid));
    host.wait_for_file("stopped", "\n");
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_kills_the_loop_again_costs_only_its_own_screen() {
    let host = Host::new();
    let mut command = host.program("sh");
    command.args(["-c", "ulimit -d 16000; exec harness daemon"]);
    let _server = host.serve(command);
    host.pad("echo precious; cat");
    host.wait_for_text("pad", "precious");
    settle(&host, "pad");
    // Its history outgrows the memory that the loop may have.
    let mut greedy = host.command(&["run", "-d", "--name", "greedy", "sh", "-c"]);
    greedy.arg(format!("yes {} & read x; kill $!; cat", "x".repeat(79)));
    greedy.env("HARNESS_SCROLLBACK", "1000000");
    Background::start(greedy).finish();
    eventually("two deaths", || host.server_logs().contains("whose screen is now empty"));
    eventually("the flood to end", || host.run(&["send", "--enter", "greedy", ""]).code == 0);
    host.ok(&["wait", "--idle", "200ms", "--timeout", "30s", "greedy"]);
    assert_eq!(host.info("greedy")["state"], "running");
    assert_eq!(host.ok(&["capture", "pad"]).trim(), "precious");
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_has_only_its_terminal_open() {
    let host = Host::new();
    host.pad("cat");
    let _terminal = host.attach("pad");
    host.kill_loop();
    let name = host.start(&["sleep", "600"]);
    let pid = host.pid(&name);
    // The dynamic loader has files open for a moment.
    let open = || std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    eventually("three descriptors", || open() == 3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_that_suspends_itself_goes_on_and_one_that_is_suspended_says_so() {
    let host = Host::new();
    host.pad("kill -STOP 0; echo went on; cat");
    host.wait_for_text("pad", "went on");
    let name = host.start(&["cat"]);
    signal(host.pid(&name), Signal::SIGSTOP);
    host.wait_for_field(&name, "suspended", true);
    assert!(host.ok(&["list"]).contains("suspended"));
    signal(host.pid(&name), Signal::SIGCONT);
    host.wait_for_field(&name, "suspended", false);
}

#[test]
fn daemon_stop_goes_on_and_is_waited_for_through_a_death() {
    let host = Host::new();
    let table = |n| format!("[harness.h{n}]\nargs = ['cat']\nrestart = 'always'\n");
    host.write("harness.toml", (0..80).map(table).collect::<String>());
    host.ok(&["up"]);
    host.pad("trap '' HUP TERM; echo READY; cat");
    host.wait_for_text("pad", "READY");
    let (pid, loop_pid, first) = (host.server_pid(), host.loop_pid(), host.pid("home/h0"));
    let stop = Background::start(host.command(&["daemon", "stop", "--force"]));
    eventually("the stop to begin", || !is_alive(first));
    signal(loop_pid, Signal::SIGKILL);
    stop.finish().assert_ok();
    assert_eq!(host.run(&["daemon", "status"]).code, 1);
    eventually("the server to end", || !is_alive(pid));
}

#[test]
fn the_viewer_that_typed_last_still_leads() {
    let host = Host::new();
    host.pad("echo READY; cat");
    let mut large = host.viewer(120, 40, &["pad"]);
    large.wait_for_line("READY");
    let mut small = host.viewer(60, 20, &["pad"]);
    small.wait_for_line("READY");
    large.type_line("mine");
    host.wait_for_field("pad", "cols", 120);
    host.kill_loop();
    assert_eq!((&host.info("pad")["cols"], &host.info("pad")["viewers"]), (&json!(120), &json!(2)));
}

#[test]
fn the_last_size_and_an_ended_program_s_last_screen_are_never_out_of_date() {
    let host = Host::new();
    host.pad("echo READY; cat");
    let mut terminal = host.viewer(100, 30, &["pad"]);
    terminal.wait_for_line("READY");
    terminal.detach();
    host.run(&["run", "--wait", "--name", "done", "sh", "-c", "echo RESULT"]);
    host.kill_loop();
    assert_eq!(host.info("pad")["cols"], 100);
    assert_eq!(host.logs("done").trim(), "RESULT");
}

#[test]
fn programs_that_suspend_themselves_without_end_do_not_starve_the_keeper() {
    let host = Host::new();
    let names = [(); 12].map(|()| host.start(&["sh", "-c", "while :; do kill -STOP $$; done"]));
    host.kill_loop();
    assert_eq!(host.ok(&["run", "--wait", "echo", "served"]), "served\r\n");
    for name in names {
        host.ok(&["rm", "--force", &name]);
    }
}
