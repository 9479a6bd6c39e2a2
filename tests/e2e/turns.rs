//! Long work keeps its place and yields, and its results are whole.
//!
//! A connection is heard for only a few frames in a turn, so pings that are sent behind a request
//! count the turns that pass before its answer.

use std::io::Write;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Host, Wire, eventually, signal};

const REQUEST: u8 = 2;
const PING: u8 = 9;
const PONG: u8 = 10;
/// Takes a new state of its automaton for nearly every letter of `noise`.
const SLOW_PATTERN: &str = "a[ab]{900}c";

fn noise(letters: usize) -> String {
    let mut state = 1_u64;
    let letter = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        ['a', 'b'][(state >> 40) as usize % 2]
    };
    (0..letters).map(letter).collect()
}

/// The process that does the server's work.
fn loop_pid(host: &Host) -> i32 {
    let status = host.json(&["daemon", "status"]);
    status["loop_pid"].as_i64().or(status["pid"].as_i64()).unwrap() as i32
}

/// Sends the frames in one write, so that they are all there when the first is read.
fn send_together(wire: &mut Wire, frames: impl IntoIterator<Item = (u8, Value)>) {
    let mut bytes = Vec::new();
    for (kind, message) in frames {
        let payload = message.to_string();
        bytes.extend((payload.len() as u32 + 1).to_be_bytes());
        bytes.push(kind);
        bytes.extend(payload.bytes());
    }
    wire.0.write_all(&bytes).unwrap();
}

/// Makes requests, and sees that the loop goes round several times before any is answered.
#[track_caller]
fn assert_yields(wire: &mut Wire, requests: impl IntoIterator<Item = Value>) {
    let requests = requests.into_iter().map(|request| (REQUEST, request));
    send_together(wire, requests.chain(vec![(PING, Value::Null); 100]));
    for _ in 0..100 {
        assert_eq!(wire.receive().unwrap().0, PONG);
    }
}

/// Starts `pad` with these fields of a `scratch_run`.
fn start(host: &Host, script: &str, mut fields: Value) -> Wire {
    host.start(&["--name", "other", "cat"]);
    let mut wire = Wire::greeted(host, &[]);
    fields["op"] = "scratch_run".into();
    fields["name"] = "pad".into();
    fields["workdir"] = json!(host.home);
    fields["args"] = json!(["sh", "-c", script]);
    let (kind, answer) = wire.call(fields);
    assert_eq!(kind, 3, "{answer}");
    wire
}

#[test]
fn a_wait_sees_one_among_many_updates_of_a_long_line() {
    let host = Host::new();
    host.gate("go");
    let update = |n| if n == 19_000 { "\rREADY".into() } else { format!("\r{n:5}") };
    host.write("output", "x".repeat(5000) + &(0..20_000).map(update).collect::<String>());
    let mut wire = start(&host, "read x < go; cat output", json!({}));
    assert_yields(&mut wire, [json!({ "op": "wait", "name": "pad", "pattern": "READY" })]);
    host.open_gate("go");
    assert!(wire.receive().unwrap().1["data"]["line"].as_str().unwrap().contains("xREADYx"));
}

#[test]
fn a_slow_search_yields_and_goes_on_after_an_upgrade() {
    let host = Host::new();
    let line = format!("{}a{}c", noise(15_000), noise(900));
    host.write("output", format!("{}\n{line}\n", noise(15_000)));
    let mut wire = start(&host, "cat output", json!({}));
    host.wait_for_exit("pad");
    assert_yields(&mut wire, [json!({ "op": "wait", "name": "pad", "pattern": SLOW_PATTERN })]);
    host.ok(&["daemon", "upgrade"]);
    assert!(wire.receive().unwrap().1["data"]["line"] == line);
}

#[test]
fn many_slow_searches_time_out_before_they_are_done_and_let_the_program_go_on() {
    let host = Host::new();
    // The match is minutes of work away.
    host.write("output", format!("{}\na{}c\n", noise(700_000), noise(900)));
    let mut wire = start(&host, "cat output; echo READY; cat", json!({}));
    host.wait_for_text("pad", "READY");
    let wait = json!({ "op": "wait", "name": "pad", "pattern": SLOW_PATTERN, "timeout_ms": 100 });
    send_together(&mut wire, vec![(REQUEST, wait); 256]);
    for _ in 0..256 {
        assert_eq!(wire.receive().unwrap().1["code"], "timeout");
    }
    host.ok(&["send", "--enter", "pad", "alive"]);
    host.wait_for_text("pad", "alive");
}

#[test]
fn a_wait_times_out_while_the_server_is_stopped() {
    let host = Host::new();
    host.pad("cat");
    let pid = loop_pid(&host);
    signal(pid, Signal::SIGSTOP);
    let outcome = host.run(&["wait", "--for", "never", "--timeout", "100ms", "pad"]);
    signal(pid, Signal::SIGCONT);
    outcome.assert_failed(124, "the server does not answer");
}

#[test]
fn a_key_stops_the_pager_s_search() {
    let host = Host::new();
    host.write("output", noise(700_000));
    host.pad("cat output; echo; echo READY; cat");
    host.wait_for_text("pad", "READY");
    let mut terminal = host.attach("pad");
    terminal.wait_for_line("READY");
    terminal.send("\x02[");
    terminal.wait_for_text("/ search");
    terminal.send(format!("/{SLOW_PATTERN}\r"));
    terminal.wait_for_text("searching");
    terminal.send("\x03");
    terminal.wait_for_text("the search was stopped");
}

/// Output that takes many turns to a read, with a numbered line now and then.
fn costly_lines(count: usize) -> String {
    let costly = "\x1b[?1049h\x1b#8\x1b[?1049l".repeat(40);
    (1..=count).map(|n| format!("{costly}line {n}\r\n")).collect()
}

fn numbered_lines(count: usize) -> String {
    (1..=count).map(|n| format!("line {n}\n")).collect()
}

#[test]
fn costly_output_loses_nothing_to_an_upgrade_and_comes_before_the_exit() {
    let host = Host::new();
    host.write("output", costly_lines(30));
    start(&host, "cat output; exit 3", json!({ "cols": 500, "rows": 200 }));
    host.ok(&["daemon", "upgrade"]);
    assert_eq!(host.wait_for_exit("pad"), 3);
    assert_eq!(host.ok(&["capture", "pad"]), numbered_lines(30));
}

#[test]
fn a_live_viewer_gets_costly_output_once_and_unchanged() {
    let host = Host::new();
    host.gate("go");
    let output = costly_lines(20);
    host.write("output", &output);
    host.pad("stty -opost; echo READY; read x < go; cat output; cat");
    let mut terminal = host.viewer(200, 50, &["pad"]);
    terminal.wait_for_text("READY");
    host.open_gate("go");
    terminal.wait_for_text("line 20");
    assert_eq!(terminal.count_raw(&output), 1);
}

#[test]
fn a_log_is_replayed_whole_before_the_new_run_and_its_queries_are_not_answered() {
    let host = Host::new();
    host.write("output", costly_lines(300) + "\x1b[?2004hOLD\x1b[6n");
    host.write("web", "stty -echo; cat output; exec sleep 999");
    host.write(
        ".config/harness/harness.toml",
        "[harness.web]\nargs = ['sh', 'web']\nworkdir = '~'\n",
    );
    host.start(&["cat"]);
    host.wait_for_text("web", "OLD");
    host.ok(&["daemon", "stop", "--force"]);

    host.write("web", "stty raw -echo; echo NEW; exec cat > input");
    host.start(&["cat"]);
    let mut terminal = host.attach("web");
    assert!(host.ok(&["logs", "-n", "all", "web"]).starts_with(&(numbered_lines(300) + "OLD\n")));
    assert_eq!(host.wait_for_text("web", "OLD|NEW"), "NEW");
    terminal.wait_for_line("NEW");
    host.ok(&["send", "web", "typed"]);
    host.wait_for_file("input", "typed");
}

#[test]
#[cfg(target_os = "linux")]
fn input_for_a_program_that_has_closed_its_terminal_costs_nothing() {
    let host = Host::new();
    host.pad("exec < /dev/null > /dev/null 2>&1; echo yes > closed; exec sleep 999");
    host.wait_for_file("closed", "yes\n");
    host.run_with_input(&["send", "pad", "-"], "a line\n".repeat(15_000).as_bytes()).assert_ok();
    let stat = format!("/proc/{}/stat", loop_pid(&host));
    let ticks = || {
        let stat = std::fs::read_to_string(&stat).unwrap();
        stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2).collect::<Vec<_>>().join(" ")
    };
    eventually("a pause in which the server uses no CPU", || {
        let before = ticks();
        // It asks nothing of the server.
        host.shell("sleep 0.3");
        ticks() == before
    });
}

const BUSY: &str = r"stty raw -echo; printf '\033[?2004hREADY\r\n'; read x < go; cat > input";

#[track_caller]
fn assert_gets_one_cut_paste(host: &Host, sent: usize) {
    eventually("the last key", || host.read("input").ends_with('!'));
    let input = host.read("input");
    let body = input.strip_prefix("\x1b[200~").unwrap().strip_suffix("\x1b[201~!").unwrap();
    assert!(body.len() < sent && body.bytes().all(|byte| byte == b'x'));
}

#[test]
fn a_viewer_s_paste_that_is_cut_is_closed() {
    let host = Host::new();
    host.gate("go");
    host.pad(BUSY);
    host.wait_for_text("pad", "READY");
    let mut terminal = host.attach("pad");
    terminal.send(format!("\x1b[200~{}\x1b[201~", "x".repeat(6_000_000)));
    terminal.wait_for_text("input is discarded");
    terminal.detach();
    host.open_gate("go");
    eventually("the end of the paste", || host.read("input").ends_with('~'));
    let mut terminal = host.attach("pad");
    terminal.send("!");
    assert_gets_one_cut_paste(&host, 6_000_000);
}

#[test]
fn a_paste_from_send_that_is_refused_half_way_is_closed() {
    let host = Host::new();
    host.gate("go");
    let mut wire = start(&host, BUSY, json!({}));
    host.wait_for_text("pad", "READY");
    let piece = json!({ "op": "send", "name": "pad", "text": "x".repeat(3_000_000), "more": true });
    for _ in 0..3 {
        wire.send(REQUEST, &piece);
    }
    while wire.receive().unwrap().1["code"] != "timeout" {}
    host.open_gate("go");
    eventually("the end of the paste", || host.read("input").ends_with('~'));
    host.ok(&["send", "--raw", "pad", "!"]);
    assert_gets_one_cut_paste(&host, 9_000_000);
}

#[test]
fn the_largest_sends_arrive_whole_and_in_order() {
    let host = Host::new();
    host.recording_pad(r"\033[?2004h");
    let text = "0123456789abcdef".repeat(1_000_000);
    let mut wire = Wire::greeted(&host, &[]);
    assert_eq!(wire.call(json!({ "op": "send", "name": "pad", "text": text })).0, 3);
    let keys = ["a", "Up"].repeat(100_000);
    assert_eq!(wire.call(json!({ "op": "send", "name": "pad", "keys": keys })).0, 3);
    let all = format!("\x1b[200~{text}\x1b[201~{}", "a\x1b[A".repeat(100_000));
    eventually("all of it", || host.read("input") == all);
}

#[test]
fn large_frames_keep_their_order_among_small_ones() {
    let host = Host::new();
    host.pad("cat");
    let mut wire = Wire::greeted(&host, &[]);
    let padded = |id: usize| json!({ "id": id, "op": "list", "x": "x".repeat(id % 2 * 2_000_000) });
    send_together(&mut wire, (0..8).map(|id| (REQUEST, padded(id))));
    for id in 0..8 {
        assert_eq!(wire.receive().unwrap().1["id"], id);
    }
    let large = json!("y".repeat(5_000_000));
    wire.send(PING, &large);
    assert!(wire.receive() == Some((PONG, large)));
    let refusal = wire.call(json!({ "id": "z".repeat(5000), "op": "list" })).1;
    assert!(refusal["message"].as_str().unwrap().contains("id is longer"), "{refusal}");
}

#[test]
fn logs_in_one_reply_are_the_newest_whole_lines_that_fit() {
    let host = Host::new();
    // A quote takes two bytes in JSON.
    let line = |n| format!("{n:05}{}\n", "\"".repeat(2995));
    host.write("output", (0..3000).map(line).collect::<String>());
    let mut wire = start(&host, "cat output", json!({ "cols": 2000, "scrollback": 100_000 }));
    host.wait_for_exit("pad");
    let answer = wire.call(json!({ "op": "logs", "name": "pad", "lines": "all" })).1;
    let text = answer["data"]["text"].as_str().unwrap();
    let first = 3000 - text.lines().count();
    assert!((1..250).contains(&first), "{first}");
    assert!(text == (first..3000).map(line).collect::<String>());
    let answer = wire.call(json!({ "op": "logs", "name": "pad", "lines": 100 })).1;
    assert!(answer["data"]["text"] == (2900..3000).map(line).collect::<String>());
}

#[test]
#[cfg(target_os = "linux")]
fn many_captures_of_the_largest_screen_share_one_text() {
    let host = Host::new();
    host.gate("go");
    let script = r"printf '\033#8\033[HREADY'; read x < go; printf '\033[HAGAIN'; cat";
    let mut wire = start(&host, script, json!({ "cols": 2000, "rows": 1000 }));
    host.wait_for_text("pad", "READY");
    let after = wire.call(json!({ "op": "capture", "name": "pad" })).1["data"]["revision"].take();
    let capture = json!({ "op": "capture", "name": "pad", "ansi": true, "after": after });
    assert_yields(&mut wire, vec![capture; 256]);
    host.open_gate("go");
    let row = "E".repeat(2000) + "\n";
    let screen = format!("AGAIN{}", &row.repeat(1000)[5..]);
    assert!(wire.receive().unwrap().1["data"]["text"] == screen);
    assert!(host.ok(&["capture", "pad"]) == screen);
    let status = std::fs::read_to_string(format!("/proc/{}/status", loop_pid(&host))).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() < 100_000, "{peak}");
}

#[test]
fn many_readers_each_get_every_line() {
    let host = Host::new();
    host.gate("go");
    host.pad("read x < go; seq 3000; exit 4");
    let follow = || {
        let mut wire = Wire::greeted(&host, &[]);
        wire.call(json!({ "op": "logs", "name": "pad", "follow": true }));
        wire
    };
    let readers: Vec<Wire> = std::iter::repeat_with(follow).take(150).collect();
    host.open_gate("go");
    let lines: String = (1..=3000).map(|n| format!("{n}\n")).collect();
    for mut reader in readers {
        let mut text = Vec::new();
        while let (6, piece) = reader.receive_bytes().unwrap() {
            text.extend(piece);
        }
        assert!(text == lines.as_bytes());
    }
}

#[test]
fn a_list_of_huge_commands_abridges_only_those() {
    let host = Host::new();
    let modest = host.start(&["sh", "-c", "cat", "1", "2", "3", "4", "5", "6", "7"]);
    let mut wire = Wire::greeted(&host, &[]);
    let args = [vec!["sh", "-c", "cat"], vec!["a"; 150_000]].concat();
    for _ in 0..7 {
        assert_eq!(wire.call(json!({ "op": "scratch_run", "name": "huge", "args": args })).0, 3);
    }
    let list = host.json(&["ls"]);
    let words = |info: &Value| info["command"].as_array().unwrap().len();
    assert_eq!(
        Vec::from_iter(list.as_array().unwrap().iter().map(words)),
        [10, 8, 8, 8, 8, 8, 8, 8]
    );
    assert_eq!(list[0]["name"], modest);
    assert_eq!(words(&host.info(list[1]["name"].as_str().unwrap())), 150_003);
}

#[test]
fn the_longest_list_is_whole_and_in_order() {
    let host = Host::new();
    let first = host.start(&["cat"]);
    let names = (1..4096).map(|n| format!("h{n:04}"));
    let define = |name| json!({ "name": name, "args": ["cat"], "enabled": false });
    let harnesses: Vec<Value> = names.clone().map(define).collect();
    let up = json!({ "op": "project_up", "name": "p", "root": host.home, "harnesses": harnesses });
    assert_eq!(Wire::greeted(&host, &[]).call(up).0, 3);
    let all: Vec<String> = [first].into_iter().chain(names.map(|it| format!("p/{it}"))).collect();
    assert!(host.names() == all);
}
