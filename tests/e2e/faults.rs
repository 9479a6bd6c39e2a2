//! The server's bad days: deleted files, exhausted resources and hostile output.
#![cfg(target_os = "linux")]

use std::fs;

use crate::support::{Background, Host, Wire, eventually};

fn limited_server(host: &Host, limits: &str) -> Background {
    let mut command = host.program("sh");
    command.args(["-c", &format!("{limits}; exec harness daemon")]);
    host.serve(command)
}

/// Waits until the server has stopped waking up, which a spinning one never does.
#[track_caller]
pub fn assert_falls_asleep(pid: i32) {
    let switches = || {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let lines =
            status.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>();
        status.contains("(sleeping)").then_some(lines)
    };
    let (mut last, mut same) = (None, 0);
    eventually("the server to sleep", || {
        let now = switches();
        same = if now.is_some() && now == last { same + 1 } else { 0 };
        last = now;
        same == 40
    });
}

#[test]
fn an_idle_server_never_wakes() {
    let host = Host::new();
    host.recording_pad("");
    let (mut painted, mut live) = (host.attach("pad"), host.attach("pad"));
    live.wait_for_line("READY");
    painted.wait_for_line("READY");
    assert_falls_asleep(host.loop_pid());
    assert_falls_asleep(host.server_pid());
}

#[test]
fn the_server_is_found_again_after_its_socket_or_folder_is_deleted() {
    let host = Host::new();
    let name = host.pad("cat");
    let pid = host.server_pid();
    let deletions: [&dyn Fn(); 2] = [&|| fs::remove_file(host.socket()).unwrap(), &|| {
        fs::remove_dir_all(host.private_root()).unwrap()
    }];
    for delete in deletions {
        delete();
        assert_eq!((&host.names()[0], host.server_pid()), (&name, pid));
        Wire::greeted(&host, &[]);
        delete();
        host.start(&["cat"]);
        assert_eq!(host.server_pid(), pid);
    }
}

#[test]
fn out_of_descriptors_a_request_fails_and_the_rest_runs_on() {
    let host = Host::new();
    let server = limited_server(&host, "ulimit -n 40");
    let loop_pid = host.loop_pid();
    host.pad("cat");
    let mut terminal = host.attach("pad");
    let refusal = (0..40).map(|_| host.run(&["run", "cat"])).find(|outcome| outcome.code != 0);
    refusal.unwrap().assert_failed(1, "Too many open files");

    let crowd: Vec<Wire> = (0..40).map(|_| Wire::connect(&host)).collect();
    host.run(&["list"]).assert_failed(1, "cannot take a connection");
    assert_falls_asleep(loop_pid);
    assert_falls_asleep(server.pid());
    terminal.type_line("still here");
    terminal.wait_for_line("still here");
    drop(crowd);
    eventually("room again", || host.run(&["rm", "pad"]).code == 0);
}

#[test]
fn the_server_raises_its_own_limit_and_programs_do_not_get_that() {
    let host = Host::new();
    let _server = limited_server(&host, "ulimit -S -n 30");
    (0..40).for_each(|_| _ = host.start(&["cat"]));
    let line = "ulimit -S -n 50; harness run --wait sh -c 'ulimit -n'";
    assert_eq!(host.shell(line).assert_ok(), "50\r\n");
    // A client that sends no limits gets those that the server started with.
    let args = ["sh", "-c", "ulimit -n"];
    let request = serde_json::json!({ "id": 1, "op": "scratch_run", "name": "bare", "args": args });
    crate::support::Wire::greeted(&host, &[]).call(request);
    host.wait_for_exit("bare");
    assert_eq!(host.logs("bare"), "30\n");
}

#[test]
fn a_log_that_blocks_or_fails_holds_nothing_up() {
    let host = Host::new();
    host.gate("fifo");
    for (log, problem) in [("fifo", "not being read"), ("/dev/full", "No space left")] {
        let name = host.start(&["--log", log, "seq", "400000"]);
        assert_eq!(host.wait_for_exit(&name), 0);
        assert!(host.info(&name)["problem"].as_str().unwrap().contains(problem));
    }
    assert_eq!(host.shell("head -n 1 fifo").stdout, "1\r\n");
}

#[test]
fn the_server_s_own_log_is_bounded() {
    let host = Host::new();
    host.pad("cat");
    let mut wire = Wire::greeted(&host, &[]);
    let binary = host.script("wordy", "printf '%0400d' 0; exit 1");
    for _ in 0..200 {
        wire.call(serde_json::json!({ "op": "daemon_upgrade", "binary": binary }));
    }
    assert!((1..=64 * 1024).contains(&host.server_logs().len()));
}

#[test]
fn hostile_output_costs_bounded_memory_and_the_others_go_on() {
    let host = Host::new();
    let mut seed = 1_u64;
    let noise = std::iter::repeat_with(|| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 56) as u8
    });
    let links: String =
        (0..300_000).map(|n| format!("\x1b]8;;https://example.com/{n}\x07x")).collect();
    let outputs: [Vec<u8>; 6] = [
        format!("\x1b]2;{}\x07", "t".repeat(30_000_000)).into(),
        format!("e{}", "\u{301}".repeat(2_000_000)).into(),
        links.into(),
        "x\x1b[65535b\x1b[65535@\x1b[65535S\x1b[65535L\x1b[22t\x1b[>1u".repeat(5000).into(),
        "\x1b[6n\x1b[c".repeat(500_000).into(),
        noise.take(5_000_000).collect(),
    ];
    host.pad("cat");
    let mut terminal = host.attach("pad");
    for (index, output) in outputs.iter().enumerate() {
        host.write("output", output);
        let name = host.start(&["sh", "-c", "stty raw -echo; cat output"]);
        terminal.type_line(&format!("line {index}"));
        terminal.wait_for_line(&format!("line {index}"));
        assert_eq!(host.wait_for_exit(&name), 0);
        host.terminal(80, 24, &["attach", "--lines", "50", &name]).exit_code();
    }
    assert!(host.server_peak_kib() < 40_000, "{}", host.server_peak_kib());
}

#[test]
fn past_the_limit_of_waiting_requests_comes_a_refusal() {
    let host = Host::new();
    host.pad("cat");
    let mut wire = Wire::greeted(&host, &[]);
    (0..=256)
        .for_each(|id| wire.send(2, &serde_json::json!({ "id": id, "op": "wait", "name": "pad" })));
    let (kind, error) = wire.receive().unwrap();
    assert!(kind == 11 && error["id"] == 256, "{error}");
}
