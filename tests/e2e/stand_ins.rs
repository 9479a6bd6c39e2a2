//! The process that stands for one of screen's sessions, as scripts use it: `kill` and `ps`.

use std::fs;

use nix::sys::signal::Signal;

use crate::faults::assert_falls_asleep;
use crate::screen::Rig;
use crate::serial::Device;
use crate::support::{Background, eventually, is_alive, signal};

const SAVES: &str = r#"trap "echo saved >out; exit" HUP; ready; while :; do read line; done"#;

impl Rig {
    /// Of the only session.
    fn listed_pid(&self) -> i32 {
        self.rows()[0][0].split_once('.').unwrap().0.parse().unwrap()
    }

    fn program_pid(&self) -> i32 {
        self.host.read("ready").trim().parse().unwrap()
    }
}

fn of_process(pid: i32, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap().replace('\0', " ")
}

#[track_caller]
fn wait_for_end(pid: i32) {
    eventually(&format!("{pid} to end"), || !is_alive(pid));
}

fn the_listed_pid_is_screen_in_ps_and_killing_it_hangs_up(rig: &Rig) {
    rig.host.script("second.sh", "echo $STY >second; cat");
    for death in [Signal::SIGTERM, Signal::SIGKILL] {
        rig.start("-dmS web", &format!("echo $STY >out; {SAVES}"));
        let pid = rig.listed_pid();
        assert_eq!(rig.host.read("out"), format!("{pid}.web\n"));
        assert_eq!(of_process(pid, "comm"), "screen\n");
        assert!(of_process(pid, "cmdline").contains("SCREEN -dmS web sh -c ready()"));
        rig.expect(0, &format!("-S {pid} -X screen ./second.sh"));
        rig.wait_for_file("second", &format!("{pid}.web\n"));
        rig.expect(0, &format!("-S {pid}.web -Q select ."));

        signal(pid, death);
        rig.wait_for_file("out", "saved\n");
        wait_for_end(pid);
        eventually("the wipe", || rig.run("-wipe").code == 1);
        rig.wait_for_sessions(&[]);
    }
}

fn it_outlives_the_first_window_and_ends_with_the_last(rig: &Rig) {
    rig.start("-dmS web", "ready; read line");
    let pid = rig.listed_pid();
    rig.expect(0, "-S web -X screen sh -c 'echo up >out; read line'");
    rig.wait_for_file("out", "up\n");
    rig.expect(0, r"-S web -p 0 -X stuff '\n'");
    wait_for_end(rig.program_pid());
    assert_eq!(rig.listed_pid(), pid);
    assert!(is_alive(pid));
    rig.expect(0, r"-S web -p 1 -X stuff '\n'");
    wait_for_end(pid);
}

fn in_the_foreground_screen_s_own_pid_is_the_session_s(rig: &Rig) {
    rig.host.script("service", &format!("ready() {{ echo $STY >out; }}; {SAVES}"));
    let unit = Background::start(rig.command("-DmS unit ./service"));
    rig.wait_for_file("out", &format!("{}.unit\n", unit.pid()));
    rig.wait_for_sessions(&["unit (Detached)"]);
    assert_eq!(rig.listed_pid(), unit.pid());
    assert!(of_process(unit.pid(), "cmdline").contains("SCREEN -DmS unit ./service"));
    signal(unit.pid(), Signal::SIGKILL);
    rig.wait_for_file("out", "saved\n");
}

crate::screen::with_each_screen!(
    the_listed_pid_is_screen_in_ps_and_killing_it_hangs_up,
    it_outlives_the_first_window_and_ends_with_the_last,
    in_the_foreground_screen_s_own_pid_is_the_session_s,
);

#[test]
fn it_passes_signals_on_through_an_upgrade_a_crash_and_a_restart() {
    let rig = Rig::link();
    let host = &rig.host;
    rig.start("-dmS web", &format!(r#"trap "echo >>got" USR1; {SAVES}"#));
    let pid = rig.listed_pid();
    let upgrade = || drop(host.ok(&["daemon", "upgrade"]));
    let restart = || {
        fs::remove_file(host.home.join("ready")).unwrap();
        host.ok(&["restart", &format!("{pid}.web")]);
        eventually("the program", || host.read("ready").ends_with('\n'));
    };
    let upsets: [&dyn Fn(); 4] = [&|| (), &upgrade, &|| host.kill_loop(), &restart];
    for (count, upset) in upsets.into_iter().enumerate() {
        upset();
        signal(pid, Signal::SIGUSR1);
        rig.wait_for_file("got", &"\n".repeat(count + 1));
        assert_eq!(rig.listed_pid(), pid);
    }
    assert_eq!(host.info("web")["session_pid"], pid);

    // No loop sees this death.
    let loop_pid = host.loop_pid();
    signal(loop_pid, Signal::SIGSTOP);
    signal(pid, Signal::SIGTERM);
    wait_for_end(pid);
    signal(loop_pid, Signal::SIGKILL);
    wait_for_end(rig.program_pid());
}

#[test]
fn it_sleeps_and_holds_nothing_of_its_caller_s() {
    let rig = Rig::link();
    rig.start("-dmS web 7>held", "ready; cat");
    let pid = rig.listed_pid();
    assert_eq!(fs::read_link(format!("/proc/{pid}/cwd")).unwrap().as_os_str(), "/");
    for entry in fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten() {
        let target = fs::read_link(entry.path()).unwrap_or("/dev/null".into());
        let target = target.to_string_lossy();
        assert!(target == "/dev/null" || target.starts_with("socket:"), "{target}");
    }
    assert_falls_asleep(pid);
}

#[test]
fn it_ends_however_its_session_does() {
    let rig = Rig::link();
    let host = &rig.host;
    let endings: [&dyn Fn(); 4] = [
        &|| rig.expect(0, "-S web -X quit"),
        &|| drop(host.ok(&["rm", "web"])),
        &|| drop(host.ok(&["daemon", "stop", "--force"])),
        &|| host.kill_server(),
    ];
    for end in endings {
        rig.start("-dmS web", "ready; cat");
        let pid = rig.listed_pid();
        end();
        wait_for_end(pid);
    }
}

#[test]
fn a_start_that_fails_leaves_none() {
    let rig = Rig::link();
    let missing = rig.host.home.join("missing").display().to_string();
    rig.run(&format!("-dmS web {missing}")).assert_failed(127, "missing");
    eventually("it to end", || {
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        let words = |it: fs::DirEntry| fs::read_to_string(it.path().join("cmdline"));
        !processes.any(|it| words(it).is_ok_and(|words| words.contains(&missing)))
    });
}

#[test]
fn a_serial_line_has_one_too() {
    let rig = Rig::link();
    let _device = Device::plug_in(&rig.host);
    rig.expect(0, "-dmS board ./port");
    let pid = rig.listed_pid();
    signal(pid, Signal::SIGUSR1);
    assert!(of_process(pid, "cmdline").contains("SCREEN -dmS board ./port"));
    signal(pid, Signal::SIGTERM);
    eventually("the line to close", || rig.host.names().is_empty());
}
