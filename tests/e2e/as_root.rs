//! What takes root to set up: a second user, and limits on processes and PTYs.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::{BINARY, Host, Outcome};

/// A host that other users can enter, with a binary that they can run.
fn shared_host() -> Host {
    let host = Host::new();
    fs::set_permissions(&host.root, PermissionsExt::from_mode(0o1777)).unwrap();
    fs::set_permissions(&host.home, PermissionsExt::from_mode(0o755)).unwrap();
    Outcome::of(host.program("cp").arg(BINARY).arg(host.root.join("harness"))).assert_ok();
    host
}

/// A shell line as a user who has no other process.
fn as_user(host: &Host, nth: u32, script: &str) -> Command {
    let (mut command, uid) = (host.program("sh"), stranger(nth));
    command
        .args(["-c", &format!("PATH=$HARNESS_TMPDIR:/usr/bin:/bin; {script}")])
        .uid(uid)
        .gid(uid);
    command
}

fn stranger(nth: u32) -> u32 {
    50_000 + std::process::id() % 1000 * 10 + nth
}

#[test]
#[ignore = "needs root"]
fn another_user_can_neither_connect_nor_read() {
    let host = shared_host();
    host.write(
        "harness.toml",
        "[harness.web]\nargs = ['-c', 'echo secret | tee $HARNESS_TMP/file; cat']",
    );
    host.shell("umask 0; harness up; harness run --log raw.log echo secret").assert_ok();
    host.wait_for_text("home/web", "secret");
    let search = Outcome::of(&mut as_user(
        &host,
        0,
        "grep -rsl secret $HARNESS_TMPDIR/harness-0 .local raw.log",
    ));
    assert_eq!(search.stdout, "");

    // EACCES is told as it is, and is no reason to replace the socket.
    let socket = host.root.join("open.sock");
    host.ok(&["--socket", socket.to_str().unwrap(), "run", "cat"]);
    let run = format!("harness --socket {} run cat", socket.display());
    Outcome::of(&mut as_user(&host, 0, &run)).assert_failed(1, "open.sock: Permission denied");
    // With the file's mode out of the way, the client's own check is next.
    fs::set_permissions(&socket, PermissionsExt::from_mode(0o777)).unwrap();
    Outcome::of(&mut as_user(&host, 0, &run)).assert_failed(1, "another user's server");
    assert_eq!(
        host.json(&["--socket", socket.to_str().unwrap(), "list"]).as_array().unwrap().len(),
        1
    );
}

#[test]
#[ignore = "needs root"]
fn a_server_takes_no_frame_and_so_no_tty_from_another_user() {
    let host = shared_host();
    let _server = crate::support::Background::start(as_user(&host, 1, "exec harness daemon"));
    let socket = host.root.join(format!("harness-{}/default.sock", stranger(1)));
    let mut wire = None;
    crate::support::eventually("the server", || {
        wire = crate::support::Wire::try_connect(socket.clone()).ok();
        wire.is_some()
    });
    // Root passes every file mode, so only the server's check stands in its way.
    let mut wire = wire.unwrap();
    _ = std::io::Write::write_all(&mut wire.0, b"\0\0\0\x18\x01{\"proto_version\":\"1.0\"}");
    assert_eq!(wire.receive(), None);
}

#[test]
#[ignore = "needs root"]
fn a_folder_or_link_that_another_user_planted_is_refused() {
    let host = shared_host();
    fs::create_dir(host.private_root()).unwrap();
    chown(host.private_root(), Some(stranger(2)), None).unwrap();
    host.run(&["run", "cat"]).assert_failed(1, "not a folder that you own");
    fs::remove_dir(host.private_root()).unwrap();

    Outcome::of(&mut as_user(
        &host,
        2,
        "cd ..; ln -s $HOME harness-0; ln -s $HOME/victim mine.sock.lock",
    ))
    .assert_ok();
    host.run(&["run", "cat"]).assert_failed(1, "not a folder that you own");
    host.run(&["--socket", "../mine.sock", "run", "cat"]).assert_failed(1, "mine.sock");
    // With the socket elsewhere, the scratch folders are still not put there.
    host.run(&["--socket", "other.sock", "run", "cat"])
        .assert_failed(1, "not a folder that you own");
    assert!(!host.home.join("victim").exists());
}

#[test]
#[ignore = "needs root, and prlimit"]
fn out_of_processes_a_run_fails_and_the_rest_runs_on() {
    let host = shared_host();
    let script = "prlimit --nproc=6 harness run -d --name first cat; \
        for n in 1 2 3 4 5 6 7; do harness run -d cat || break; done; \
        harness send --enter first alive && harness wait --for alive first; harness daemon stop --force";
    let outcome = Outcome::of(&mut as_user(&host, 3, script));
    assert!(outcome.stdout.ends_with("alive\n"), "{outcome:?}");
    outcome.assert_failed(0, "Resource temporarily unavailable");
}

#[test]
#[ignore = "needs root, and unshare"]
fn out_of_ptys_or_disk_a_run_fails_and_the_rest_runs_on() {
    let host = Host::new();
    let run_until_refused = "harness run -d --name first cat; for n in $(seq 30); do harness run -d cat || break; done; \
        harness send --enter first alive && harness wait --for alive first; harness daemon stop --force";
    for (mounts, words) in [
        (
            "mount -t devpts -o newinstance,max=3 devpts /dev/pts; mount --bind /dev/pts/ptmx /dev/ptmx",
            "cannot open a terminal",
        ),
        (
            "mount -t tmpfs -o nr_inodes=12 tmpfs $HOME; export HARNESS_TMPDIR=$HOME",
            "cannot make the folder",
        ),
    ] {
        let script = format!("set -e; {mounts}; set +e; {run_until_refused}");
        let outcome = Outcome::of(host.program("unshare").args(["--mount", "sh", "-c", &script]));
        assert!(outcome.stdout.ends_with("alive\n"), "{outcome:?}");
        outcome.assert_failed(0, words);
    }
}

#[test]
#[ignore = "needs root"]
fn a_serial_line_s_missing_group_is_named() {
    let host = shared_host();
    let device = crate::serial::Device::plug_in(&host);
    chown(&device.path, Some(0), Some(70_020)).unwrap();
    for (mode, words) in [(0o660, "usermod -aG 70020"), (0o600, "port: Permission denied")] {
        fs::set_permissions(&device.path, PermissionsExt::from_mode(mode)).unwrap();
        Outcome::of(&mut as_user(&host, 9, "harness run --serial port")).assert_failed(1, words);
    }
}
