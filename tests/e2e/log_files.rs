//! `--log`: whose file it is, and what becomes of output when its reader is slow or missing.

use std::fs::File;
use std::io::Read;
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::support::{Host, Task, Wire, eventually};

/// What a terminal gets from `seq`.
pub fn numbers(last: usize) -> String {
    (1..=last).map(|number| format!("{number}\r\n")).collect()
}

/// Waits until `seq` has written about as much as a log's queue holds.
#[track_caller]
pub fn wait_for_full_queue(host: &Host, name: &str) {
    let screen = || host.ok(&["capture", name]);
    eventually("a full queue", || screen().lines().any(|line| line.parse().unwrap_or(0) > 140_000));
}

#[test]
fn a_path_that_names_a_descriptor_means_the_caller_s() {
    let host = Host::new();
    host.start(&["--log", "other", "cat"]);
    let script = r#"
        run() { harness run --wait --log "$@" >/dev/null; }
        { echo before >&3; run /dev/fd/3 echo shared; echo after >&3; } 3>shared
        run /dev/fd/14 echo fourteen 14>fourteen
        ln -s /dev/stderr link
        run /dev/stderr echo direct 2>&1 | grep -v echo- >direct
        run link echo linked 2>&1 | grep -v echo- >linked
        run >(cat >substituted; echo closed >>substituted) echo substituted
        harness screen -L -Logfile /dev/fd/14 -Dm echo screen 14>screen"#;
    crate::support::Outcome::of(host.program("bash").args(["-c", script])).assert_ok();
    assert_eq!(host.read("shared"), "before\nshared\r\nafter\n");
    for name in ["fourteen", "direct", "linked"] {
        assert_eq!(host.read(name), format!("{name}\r\n"));
    }
    host.wait_for_file("screen", "screen\r\n");
    host.wait_for_file("substituted", "substituted\r\nclosed\n");
    assert_eq!(host.read("other"), "");
    host.shell("harness run --log /dev/fd/7 cat").assert_failed(1, "cannot open the log /dev/fd/7");
    host.shell("harness run --log /dev/fd/7 cat 7<other").assert_failed(1, "for reading only");
}

#[test]
fn the_caller_s_pipe_stays_blocking_and_holds_the_program() {
    use nix::fcntl::{FcntlArg, OFlag, fcntl};

    let host = Host::new();
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut command =
        host.command(&["run", "--name", "seq", "--log", "/dev/stdin", "seq", "400000"]);
    command.stdin(writer.try_clone().unwrap()).stdout(std::process::Stdio::null());
    let status = Task::start(move || command.status().unwrap()).finish("run");
    assert!(status.success());
    wait_for_full_queue(&host, "seq");
    host.ok(&["daemon", "upgrade"]);
    assert_eq!(host.info("seq")["state"], "running");
    assert_eq!(fcntl(&writer, FcntlArg::F_GETFL).unwrap() & OFlag::O_NONBLOCK.bits(), 0);
    drop(writer);
    let mut all = String::new();
    let reading = Task::start(move || reader.read_to_string(&mut all).map(|_| all));
    assert!(reading.finish("the pipe to close").unwrap() == numbers(400_000));
    host.ok(&["start", "seq"]);
    host.wait_for_exit("seq");
    assert!(host.info("seq")["problem"].as_str().unwrap().contains("pipe was closed"));
}

#[test]
fn a_script_s_path_never_reaches_the_server_s_own_descriptors() {
    let host = Host::new();
    host.start(&["--log", "other", "cat"]);
    host.shell("ln -s /dev/fd folder; ln -s folder/1 link").assert_ok();
    let mut wire = Wire::greeted(&host, &[]);
    let mut run = |log: &str| {
        wire.call(
            json!({ "op": "scratch_run", "args": ["echo", "hi"], "log": host.home.join(log) }),
        )
    };
    let mut own = vec!["/dev/stderr", "/dev/fd/1", "/dev/../dev//fd/./2", "folder/2", "link"];
    if cfg!(target_os = "linux") {
        own.extend(["/proc/self/fd/1", "/proc/thread-self/fd/1", "/proc/self/cwd/dev/null"]);
    }
    for log in own {
        let (kind, error) = run(log);
        assert!(kind == 11 && error.to_string().contains("the server's own"), "{log}: {error}");
    }
    assert_eq!((run("missing/log").0, run("plain").0), (11, 3));
    host.wait_for_file("plain", "hi\r\n");
    let (kind, _) = wire.call(json!({ "op": "scratch_run", "args": ["cat"], "log_passed": true }));
    assert_eq!((kind, host.names().len()), (11, 2));
}

#[test]
fn a_fifo_gets_every_line_however_late_its_reader_comes() {
    for last in [10, 50_000, 400_000] {
        let host = Host::new();
        host.gate("fifo");
        host.start(&["--name", "seq", "--rm", "--log", "fifo", "seq", &last.to_string()]);
        match last {
            400_000 => wait_for_full_queue(&host, "seq"),
            _ => eventually("the harness to go", || host.names().is_empty()),
        }
        let path = host.home.join("fifo");
        let reading = Task::start(|| std::io::read_to_string(File::open(path)?));
        assert!(reading.finish("the FIFO to close").unwrap() == numbers(last), "{last}");
    }
}

#[test]
fn after_the_loop_s_death_a_log_goes_on_with_nothing_twice_and_a_warning() {
    let host = Host::new();
    let script = "stty -echo; echo before; read x; echo after";
    let name = host.start(&["--log", "log", "sh", "-c", script]);
    host.wait_for_text(&name, "before");
    host.kill_loop();
    host.ok(&["send", "--enter", &name, ""]);
    assert_eq!((host.wait_for_exit(&name), host.read("log").as_str()), (0, "before\r\nafter\r\n"));
    assert!(host.info(&name)["problem"].as_str().unwrap().contains("loop died"));
}

#[test]
fn output_that_nobody_reads_is_never_lost_in_silence() {
    let host = Host::new();
    host.gate("fifo");
    let outcome = host.shell("harness run --wait --name seq --log fifo seq 400000 >/dev/null");
    assert!(outcome.code == 0 && outcome.stderr.contains("not being read"), "{outcome:?}");
    let mut fifo = File::open(host.home.join("fifo")).unwrap();
    host.ok(&["rm", "seq"]);
    let mut text = String::new();
    let text = Task::start(move || fifo.read_to_string(&mut text).map(|_| text));
    let text = text.finish("the FIFO to close").unwrap();
    let (kept, note) = text.split_once("\r\n[harness: ").unwrap();
    let missing: usize = note.split(' ').next().unwrap().parse().unwrap();
    let all = numbers(400_000);
    assert!(all.starts_with(kept) && kept.len() + missing == all.len(), "{note}");
}

#[test]
fn a_warning_about_a_log_is_printed_as_text() {
    let host = Host::new();
    let listener = UnixListener::bind(host.home.join("mock")).unwrap();
    let server = Task::start(move || {
        let mut wire = Wire::over(listener.accept().unwrap().0);
        wire.receive();
        wire.send(1, &json!({ "proto_version": "1.0", "daemon_version": "9" }));
        let id = wire.receive().unwrap().1["id"].clone();
        wire.send(3, &json!({ "id": id, "op": "scratch_run", "data": { "name": "one" } }));
        wire.send(8, &json!({ "reason": "exited", "code": 0, "warning": "lost\x1b[2J" }));
    });
    let outcome = host.run(&["--socket", "mock", "run", "--wait", "true"]);
    server.finish("the mock's one client");
    assert!(outcome.stderr.contains(r"harness: lost\e[2J"), "{outcome:?}");
}
