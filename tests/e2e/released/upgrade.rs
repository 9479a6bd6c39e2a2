//! A busy released server becomes ours, under the released client's hands, and loses nothing.

use std::fs;
use std::path::{Path, PathBuf};

use alacritty_terminal::term::TermMode;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::released_binary;
use crate::hopping::expect_in;
use crate::picker::echoer;
use crate::support::{BINARY, Background, Host, Outcome, Terminal, Wire, eventually, signal};

const PAD: &str = r#"stty -echo; seq -f line-%g 300
    printf '\033]2;T\007\033[?2004h\033[?1h\033[?1000h\033[32mgreen\033[m\n'
    while read -r line; do echo "pad got $line"; done; exit 5"#;

/// Stops on the alternate screen, in the middle of a sequence.
const FULL: &str = r"stty -echo; echo under; printf '\033[?1049hover\033[3'
    read x; printf '1mred'; read x; printf '\033[?1049l'; cat";

const PIPED: &str = "stty -echo; echo began; while read -r line; do echo $line; done; exit 9";

/// All that is going on at an upgrade. Every client is the released one.
struct Scene {
    /// The live viewer of `pad`.
    terminal: Terminal,
    watcher: Terminal,
    follower: Background,
    piped: Background,
    events: Background,
    /// Waits for `pad` to exit.
    waiter: Wire,
    host: Host,
}

/// Sends a `wait` for `pad`, and returns once the server has it.
fn pending_wait(host: &Host, pattern: Option<&str>) -> Wire {
    let mut wire = Wire::greeted(host, &[]);
    wire.send(2, &json!({ "id": 1, "op": "wait", "name": "pad", "pattern": pattern }));
    assert_eq!(wire.call(json!({ "id": 2, "op": "list" })).1["id"], 2);
    wire
}

impl Scene {
    fn new(released: &Path) -> Self {
        let host = Host::with_binaries(released, None);
        host.write(".config/harness/harness.toml", "[harness.fixed]\nargs = ['cat']\n");
        host.write("harness.toml", "[harness.web]\nargs = ['cat']\nrestart_delay = 0\n");
        host.pad(PAD);
        assert_eq!(host.server_binary().unwrap(), released);
        echoer(&host, "other");
        host.start(&["--name", "full", "sh", "-c", FULL]);
        host.run(&["run", "--wait", "--name", "done", "sh", "-c", "echo bye; exit 7"]);
        host.ok(&["up"]);
        host.wait_for_text("pad", "green");
        host.wait_for_text("full", "over");
        Wire::greeted(&host, &[]).call(json!({ "op": "copy", "text": "kept" }));

        let mut watcher = host.viewer(80, 24, &["--ro", "pad"]);
        watcher.wait_for_line("green");
        // It comes by way of `other`, so that the key `l` has something to remember.
        let mut terminal = host.attach("other");
        expect_in(&mut terminal, "\x02p", "pad");
        let mut follower = Background::start(host.command(&["logs", "-f", "-n", "3", "pad"]));
        follower.skip_to("the history", |line| line == "green");
        let run = ["run", "--wait", "--name", "piped", "sh", "-c", PIPED];
        let mut piped = Background::start(host.command(&run));
        assert_eq!(piped.read_line(), "began");
        let mut events = Background::start(host.command(&["events"]));
        eventually("the subscription", || {
            host.ok(&["restart", "fixed"]);
            events.has_output()
        });
        let waiter = pending_wait(&host, None);
        Self { terminal, watcher, follower, piped, events, waiter, host }
    }

    /// All that the server says of itself and its harnesses, but for the clocks.
    fn facts(&self) -> Vec<Value> {
        let host = &self.host;
        let mut status = host.json(&["daemon", "status"]);
        let added = ["version", "loop_pid", "loop_deaths"];
        status.as_object_mut().unwrap().retain(|field, _| !added.contains(&field.as_str()));
        let state = fs::read_to_string(host.state_file()).unwrap();
        let mut facts = vec![status, serde_json::from_str(&state).unwrap()];
        for name in host.names() {
            let mut info = host.info(&name);
            info["age_s"].take();
            info["idle_s"].take();
            super::answers::drop_added_fields(info.as_object_mut().unwrap());
            facts.push(info);
            facts.push(host.ok(&["logs", "--ansi", "--lines", "all", &name]).into());
            facts.push(host.ok(&["capture", "--ansi", &name]).into());
        }
        facts
    }

    /// Upgrades, and sees a line typed after it reach everyone who was waiting for one.
    fn upgrade_to(&mut self, binary: &Path, word: &str) {
        let answer = format!("pad got {word}");
        let mut waiter = pending_wait(&self.host, Some(&answer));
        let before = self.facts();
        let modes = self.terminal.mode();
        assert!(modes.contains(TermMode::BRACKETED_PASTE | TermMode::MOUSE_REPORT_CLICK));

        Outcome::of(self.host.program(binary).args(["daemon", "upgrade"])).assert_ok();
        assert_eq!(self.host.server_binary().unwrap(), binary.canonicalize().unwrap());
        assert_ne!(self.host.loop_pid(), self.host.server_pid());
        let after = self.facts();
        assert_eq!(after.len(), before.len());
        for (after, before) in after.iter().zip(&before) {
            assert_eq!(after, before);
        }
        assert_eq!(self.host.wait_for_exit("done"), 7);
        self.host.run(&["--socket", "second.sock", "up"]).assert_failed(1, "another server owns");

        self.watcher.type_line("from the watcher");
        self.terminal.type_line(word);
        self.terminal.wait_for_line(&answer);
        self.watcher.wait_for_line(&answer);
        assert_eq!(self.terminal.mode(), modes);
        assert_eq!(waiter.receive().unwrap().1["data"]["line"], answer);
        self.follower.skip_to(&answer, |line| line == answer);
        self.host.ok(&["send", "--enter", "piped", word]);
        assert_eq!(self.piped.read_line(), word);
        self.assert_project_is_supervised();
    }

    fn assert_project_is_supervised(&mut self) {
        let restarts = self.host.info("home/web")["restart_count"].as_u64().unwrap();
        signal(self.host.pid("home/web"), Signal::SIGKILL);
        self.host.wait_for_field("home/web", "restart_count", restarts + 1);
        self.host.wait_for_field("home/web", "state", "running");
        let exit = json!({ "kind": "harness_exited", "name": "home/web", "code": 137 });
        self.events
            .skip_to("the exit", |line| serde_json::from_str::<Value>(line).unwrap() == exit);
    }

    /// Begins and ends in `pad`, with `other` as the one before.
    fn assert_command_keys_work(&mut self) {
        let terminal = &mut self.terminal;
        let names = self.host.names();
        let place = |slug| names.iter().position(|name| name.starts_with(slug)).unwrap();
        expect_in(terminal, "\x02l", "other");
        terminal.send("\x02]\r");
        terminal.wait_for_line("other got kept");
        expect_in(terminal, "\x02p", "pad");
        expect_in(terminal, "\x02n", "other");
        expect_in(terminal, &format!("\x02{}", place("pad")), "pad");
        for (key, text, way_out) in [
            ("?", "send Ctrl-b to the program", "x"),
            ("[", "/ search", "q"),
            ("w", "home/web", "q"),
            ("k", "? (y/n)", "n"),
            ("9", "no harness at 9", ""),
        ] {
            terminal.send(format!("\x02{key}"));
            terminal.wait_for_text(text);
            expect_in(terminal, way_out, "pad");
        }
        terminal.send("\x02cecho; echo $((6 * 7))\r");
        terminal.wait_for_line("42");
        terminal.type_line("exit");
        terminal.wait_until("the return", |_| self.host.info("pad")["viewers"] == 2);
        expect_in(terminal, &format!("\x02{}", place("other")), "other");
        expect_in(terminal, "\x02p", "pad");
        let lines = terminal.lines();
        let count = |number| lines.iter().filter(|line| **line == format!("line-{number}")).count();
        assert!(
            (1..=270).all(|number| count(number) == 1),
            "history is lost or doubled: {lines:?}"
        );
    }

    fn assert_all_ends_well(&mut self) {
        let host = &self.host;
        host.ok(&["send", "--enter", "full"]);
        host.wait_for_text("full", "red");
        assert_eq!(host.ok(&["capture", "--ansi", "full"]).trim(), "over\x1b[31mred\x1b[0m");
        host.ok(&["send", "--enter", "full"]);
        eventually("the first screen", || host.ok(&["capture", "full"]).trim() == "under");

        host.ok(&["send", "--key", "C-d", "piped"]);
        assert_eq!((self.piped.read_rest().as_str(), self.piped.exit_code()), ("", 9));
        assert!(!host.logs("pad").contains("from the watcher"));
        self.watcher.detach();
        self.watcher.assert_restored();
        self.terminal.send("\x04");
        assert_eq!(self.terminal.exit_code(), 5);
        self.terminal.assert_restored();
        assert_eq!(self.waiter.receive().unwrap().1["data"]["code"], 5);
        assert_eq!(self.follower.exit_code(), 5);
        host.ok(&["down"]);
    }
}

/// For an upgrade from ours to ours: another path shows that it took place.
fn copy_of_ours(host: &Host) -> PathBuf {
    let copy = host.home.join("newer");
    Outcome::of(host.program("cp").arg(BINARY).arg(&copy)).assert_ok();
    copy
}

#[test]
#[ignore = "needs a released binary"]
fn nothing_is_lost_and_the_released_client_s_keys_still_work() {
    let mut scene = Scene::new(&released_binary());
    scene.upgrade_to(BINARY.as_ref(), "first");
    scene.assert_command_keys_work();
    scene.upgrade_to(&copy_of_ours(&scene.host), "second");
    scene.assert_command_keys_work();
    scene.assert_all_ends_well();
}

#[test]
#[ignore = "needs a released binary"]
fn a_viewer_stays_attached_through_two_upgrades() {
    let mut scene = Scene::new(&released_binary());
    scene.upgrade_to(BINARY.as_ref(), "first");
    scene.upgrade_to(&copy_of_ours(&scene.host), "second");
    scene.assert_command_keys_work();
    scene.assert_all_ends_well();
}

#[test]
#[ignore = "needs a released binary"]
fn a_client_in_the_pager_or_the_picker_finds_its_way_back() {
    let released = released_binary();
    let host = Host::with_binaries(&released, None);
    echoer(&host, "one");
    let terminals = [("\x02[", "/ search"), ("\x02w", "running")].map(|(keys, text)| {
        let mut terminal = host.attach("one");
        terminal.send(keys);
        terminal.wait_for_text(text);
        terminal
    });
    assert_eq!(host.server_binary().unwrap(), released);
    Outcome::of(host.program(BINARY).args(["daemon", "upgrade"])).assert_ok();
    assert_eq!(host.server_binary().unwrap(), fs::canonicalize(BINARY).unwrap());
    for mut terminal in terminals {
        expect_in(&mut terminal, "q", "one");
        terminal.detach();
        terminal.assert_restored();
    }
}
