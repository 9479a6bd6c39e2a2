//! Serial lines. A PTY stands for the device, and a link that is made anew for plugging it in again.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::projects::GLOBAL;
use crate::support::{Background, DEADLINE, Host, eventually, pty, readable};

/// Dropping it unplugs it, and leaves its link dangling.
pub struct Device {
    far_end: File,
    port: File,
    pub path: PathBuf,
}

impl Device {
    /// As `port` in the home.
    pub fn plug_in(host: &Host) -> Self {
        let device = Self::unlinked();
        symlink(&device.path, host.home.join("port.new")).unwrap();
        fs::rename(host.home.join("port.new"), host.home.join("port")).unwrap();
        device
    }

    fn unlinked() -> Self {
        let (master, port) = pty::open(80, 24).unwrap();
        Self { far_end: master.into(), path: nix::unistd::ttyname(&port).unwrap(), port }
    }

    fn say(&mut self, text: &str) {
        self.far_end.write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    fn expect(&mut self, wanted: impl AsRef<[u8]>) {
        let wanted = wanted.as_ref();
        let mut heard = vec![0; wanted.len()];
        let mut count = 0;
        while count < wanted.len() {
            assert!(readable(&self.far_end, DEADLINE), "heard only {count} bytes");
            count += self.far_end.read(&mut heard[count..]).unwrap();
        }
        assert!(heard == wanted, "heard {}", heard[..count.min(200)].escape_ascii());
    }

    /// Shows that bytes pass both ways. Each call needs a word of its own.
    #[track_caller]
    fn talk(&mut self, host: &Host, name: &str, word: &str) {
        host.ok(&["send", "--enter", name, word]);
        self.expect(format!("{word}\r"));
        self.say(&format!("got {word}\r\n"));
        host.wait_for_text(name, &format!("^got {word}$"));
    }

    #[track_caller]
    fn assert_set(&self, host: &Host, wanted: &str) {
        let mut stty = host.program("stty");
        stty.arg("-a").stdin(self.port.try_clone().unwrap());
        let shown = Background::piped(&mut stty).finish().assert_ok();
        for word in wanted.split(' ') {
            assert!(shown.split_whitespace().any(|it| it == word), "no {word} in {shown}");
        }
    }
}

fn open_line(host: &Host, flags: &[&str]) {
    host.ok(&[&["run", "--name", "line", "--serial", "port"], flags].concat());
}

fn unplug(host: &Host, name: &str, device: Device) {
    drop(device);
    host.wait_for_field(name, "disconnected", true);
}

fn plug_in_again(host: &Host, name: &str) -> Device {
    let device = Device::plug_in(host);
    host.wait_for_field(name, "disconnected", Value::Null);
    device
}

#[test]
fn a_line_is_raw_at_115200_8n1_and_has_history_and_a_log() {
    let host = Host::new();
    let mut device = Device::plug_in(&host);
    open_line(&host, &["--log", "raw.log"]);
    device
        .assert_set(&host, "115200 cs8 -parenb -cstopb clocal -crtscts -ixon -echo -opost -icrnl");
    let output: String = (1..=100).map(|number| format!("{number}\r\n")).collect();
    device.say(&output);
    host.wait_for_text("line", "^100$");
    assert_eq!(host.logs("line"), output.replace('\r', ""));
    host.wait_for_file("raw.log", &output);

    let every_byte: Vec<u8> = (0..=255).cycle().take(100_000).collect();
    host.run_with_input(&["send", "line", "-"], &every_byte).assert_ok();
    device.expect(every_byte);

    let info = host.info("line");
    let command = json!([host.home.join("port"), "115200"]);
    assert_eq!([&info["kind"], &info["command"]], [&json!("serial"), &command]);
    assert_eq!([&info["state"], &info["pid"]], [&json!("running"), &Value::Null]);
}

#[test]
fn a_viewer_types_sends_a_break_leaves_and_returns() {
    let host = Host::new();
    host.write(GLOBAL, "[keys]\nB = 'break'");
    let mut device = Device::plug_in(&host);
    let mut terminal = host.terminal(80, 24, &["run", "--serial", "port", "--baud", "250000"]);
    eventually("the line to open", || host.run(&["send", "port-250000", "a"]).code == 0);
    device.expect("a");
    device.say("login: ");
    terminal.wait_for_text("login:");
    terminal.send("\x03\x02B");
    terminal.wait_for_text("sending a break");
    terminal.send("\x02:break\rroot\r");
    device.expect("\x03root\r");
    terminal.detach();
    host.attach("port-250000").wait_for_text("login:");
}

#[test]
fn a_script_sends_a_break_but_only_on_a_line() {
    let host = Host::new();
    let mut device = Device::plug_in(&host);
    open_line(&host, &[]);
    assert_eq!(host.json(&["send", "--break", "line"])["queued"], false);
    host.ok(&["send", "--break", "line", "h"]);
    device.expect("h");
    host.pad("cat");
    host.run(&["send", "--break", "pad"]).assert_failed(1, "is not a serial line");
    host.ok(&["stop", "line"]);
    host.run(&["send", "--break", "line"]).assert_failed(1, "is not running");
}

#[test]
fn an_unplugged_line_says_so_and_comes_back_as_it_was_set() {
    let host = Host::new();
    let mut device = Device::plug_in(&host);
    open_line(&host, &["--baud", "9600", "--stty", "8N2,crtscts", "--log", "raw.log"]);
    let mut terminal = host.attach("line");
    device.say("before");
    terminal.wait_for_line("before");
    unplug(&host, "line", device);
    terminal.wait_for_text("port has gone; waiting for it]");
    assert!(host.ok(&["list"]).contains("running (disconnected)"));
    eventually("the cause", || host.ok(&["describe", "line"]).contains("there is no device"));
    host.run(&["send", "line", "lost"]).assert_failed(1, "is not connected");
    host.run(&["send", "--break", "line"]).assert_failed(1, "is not connected");

    let mut device = plug_in_again(&host, "line");
    terminal.wait_for_text("port is back]");
    device.assert_set(&host, "9600 cstopb crtscts");
    device.talk(&host, "line", "after");
    assert_eq!(host.info("line")["problem"], Value::Null);
    host.wait_for_file("raw.log", "beforegot after\r\n");

    unplug(&host, "line", device);
    host.ok(&["rm", "line"]);
    assert!(host.names().is_empty());
}

#[test]
fn a_pty_by_its_own_name_is_not_waited_for() {
    let host = Host::new();
    let device = Device::unlinked();
    host.ok(&["run", "--name", "line", "--serial", device.path.to_str().unwrap()]);
    drop(device);
    assert_eq!(host.wait_for_exit("line"), 0);
    assert!(host.logs("line").ends_with("has closed]\n"));
}

#[test]
fn a_stop_frees_the_port_and_a_restart_takes_it_again() {
    let host = Host::new();
    let mut device = Device::plug_in(&host);
    open_line(&host, &[]);
    assert!(device.port.try_lock().is_err());
    host.run(&["run", "--serial", "port"]).assert_failed(1, "port is in use");
    host.ok(&["restart", "line"]);
    device.talk(&host, "line", "restarted");

    host.ok(&["send", "line", "last words"]);
    host.ok(&["stop", "line"]);
    assert_eq!(host.info("line")["state"], "stopped");
    device.expect("last words");
    device.port.try_lock().unwrap();
    host.run(&["start", "line"]).assert_failed(1, "port is in use");
    device.port.unlock().unwrap();
    host.ok(&["start", "line"]);
    device.talk(&host, "line", "started");

    host.ok(&["rm", "--force", "line"]);
    open_line(&host, &[]);
    device.talk(&host, "line", "anew");
}

#[test]
fn a_restart_frees_a_line_that_the_far_end_has_stopped() {
    let host = Host::new();
    let mut device = Device::plug_in(&host);
    open_line(&host, &["--stty", "ixon"]);
    device.say("\x13stopped\r\n");
    host.wait_for_text("line", "^stopped$");
    assert_eq!(host.json(&["send", "line", "held"])["queued"], true);
    host.ok(&["restart", "line"]);
    device.talk(&host, "line", "free");
}

#[test]
fn each_mistake_has_its_own_error_and_registers_nothing() {
    let host = Host::new();
    let _device = Device::plug_in(&host);
    host.write("file", "");
    host.gate("fifo");
    for (flags, code, words) in [
        ("--serial gone", 1, "there is no device"),
        ("--serial file", 1, "file is not a serial line"),
        ("--serial fifo", 1, "fifo is not a serial line"),
        ("--serial /dev/null", 1, "/dev/null is not a serial line"),
        ("--serial port --baud 0", 2, "bad value '0' for --baud"),
        ("--serial port --baud fast", 2, "such as 9600"),
        ("--serial port --stty cs9", 2, "no option 'cs9'"),
        ("--serial port 9600", 2, "give a speed with --baud"),
        ("--baud 9600 cat", 2, "need --serial"),
    ] {
        let words_typed: Vec<&str> = ["run"].into_iter().chain(flags.split(' ')).collect();
        host.run(&words_typed).assert_failed(code, words);
    }
    assert!(host.names().is_empty());
    let mut terminal = host.shell_terminal(80, 24, "harness run --serial $(tty); read x");
    terminal.wait_for_text("is this terminal");
}

#[test]
fn a_line_outlives_an_upgrade_and_the_loop_whether_it_is_there_or_not() {
    let host = Host::new();
    let mut device = Device::plug_in(&host);
    open_line(&host, &[]);
    let upsets: [(&str, &dyn Fn()); 2] =
        [("upgrade", &|| _ = host.ok(&["daemon", "upgrade"])), ("death", &|| host.kill_loop())];
    for (word, upset) in upsets {
        upset();
        assert!(device.port.try_lock().is_err());
        device.talk(&host, "line", word);
        unplug(&host, "line", device);
        // Its answer comes only once the keeper is up to date.
        host.ok(&["start", "line"]);
        upset();
        assert_eq!(host.info("line")["disconnected"], true);
        device = plug_in_again(&host, "line");
        device.talk(&host, "line", &format!("{word} and back"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_server_does_not_get_it_as_its_terminal_and_lets_go_of_one_that_has_gone() {
    let host = Host::new();
    let device = Device::plug_in(&host);
    open_line(&host, &[]);
    let pids = [host.server_pid(), host.loop_pid()];
    for pid in pids {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        assert_eq!(stat.rsplit_once(") ").unwrap().1.split(' ').nth(4), Some("0"));
    }
    let has_pty = |pid: &i32| {
        let open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
        open.flat_map(|fd| fd.path().read_link()).any(|file| file.starts_with("/dev/pts"))
    };
    eventually("both to hold it", || pids.iter().all(has_pty));
    crate::faults::assert_falls_asleep(host.loop_pid());
    unplug(&host, "line", device);
    eventually("both to close it", || !pids.iter().any(has_pty));
}

#[test]
fn a_project_s_line_comes_back_with_the_server_from_a_state_of_version_2() {
    let host = Host::new();
    let mut device = Device::plug_in(&host);
    let version = || {
        serde_json::from_slice::<Value>(&fs::read(host.state_file()).unwrap()).unwrap()["version"]
            .clone()
    };
    let program = "[harness.cat]\nargs = ['cat']\n";
    let line = "[harness.board]\nserial = 'port'\nbaud = 57_600\nstty = 'ixoff'\n";
    host.write("harness.toml", format!("{program}{line}"));
    host.ok(&["up"]);
    device.assert_set(&host, "57600 ixoff");
    device.talk(&host, "home/board", "first");
    assert_eq!(version(), 2);

    host.ok(&["daemon", "stop"]);
    host.ok(&["start", "home/board"]);
    device.talk(&host, "home/board", "second");
    assert_eq!(host.logs("home/board"), "got first\ngot second\n");

    host.write("harness.toml", program);
    host.ok(&["up"]);
    assert_eq!(version(), 1);
}

#[test]
fn a_state_file_of_version_2_loads() {
    let host = Host::new();
    host.write(".local/state/harness/state.json", include_str!("../samples/state-2.json"));
    host.pad("cat");
    assert_eq!(host.info("lab/board")["command"], json!(["/srv/lab/port", "9600", "7E1,crtscts"]));
}

#[test]
fn a_mistake_in_a_file_is_named_with_its_line() {
    let host = Host::new();
    for (table, words) in [
        ("serial = 'port'\nargs = ['cat']", ":3: a serial line runs no program"),
        ("serial = 'port'\nharness = 'codex'", ":3: a serial line runs no program"),
        ("args = ['cat']\nbaud = 9600", ":3: baud is only for a serial line"),
        ("serial = 'port'\nbaud = '9600'", ":3: wrong type for 'baud'"),
        ("serial = 'port'\nbaud = 115.200", ":3: bad value for 'baud'"),
        ("serial = 'port'\nbaud = -1", ":3: bad value for 'baud'"),
        ("serial = 'port'\nspeed = 9600", "the nearest is 'baud'"),
        ("serial = 'port'\nstty = '8N3'", ":3: a serial line has no option '8N3'"),
        ("serial = ''", ":2: the serial line has no device"),
        ("serial = 'port'", "there is no device"),
    ] {
        host.write("harness.toml", format!("[harness.board]\n{table}\n"));
        host.run(&["up"]).assert_failed(1, words);
    }
}

#[test]
fn screen_s_line_takes_its_tty_options() {
    let host = Host::new();
    let mut device = Device::plug_in(&host);
    for (options, wanted) in [
        (&[][..], "115200 ixon -ixoff"),
        (&["115200,cs8,-ixon"], "115200 cs8 -ixon"),
        (&["9600:ixoff;istrip"], "9600 ixon ixoff istrip"),
        (&["1200,bogus", "8N2"], "1200 cstopb"),
    ] {
        let outcome = host.run(&[&["screen", "-dmS", "line", "./port"], options].concat());
        assert_eq!(outcome.stderr.contains("'bogus'"), options.len() == 2, "{outcome:?}");
        outcome.assert_ok();
        device.assert_set(&host, wanted);
        // A script would `kill` this number, and 0 is its own group.
        assert!(!host.run(&["screen", "-ls"]).stdout.contains("\t0.line"));
        host.ok(&["screen", "-S", "line", "-X", "stuff", "AT\\r"]);
        device.expect("AT\r");
        host.ok(&["screen", "-S", "line", "-X", "break"]);
        host.ok(&["screen", "-S", "line", "-X", "quit"]);
    }
    let gone = host.run(&["screen", "-dm", "/dev/ttyNONE0", "9600"]);
    gone.assert_failed(1, "there is no device /dev/ttyNONE0");
}
