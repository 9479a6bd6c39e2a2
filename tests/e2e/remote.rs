//! `--host`: through a real sshd where the link matters, and otherwise through a mock `ssh`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use alacritty_terminal::term::TermMode;
use nix::sys::signal::Signal;

use crate::support::{BINARY, Host, Outcome, Sshd, Terminal, signal};

/// Turns on what a full-screen program does.
pub const EVERY_MODE: &str = r"printf '\033]2;far\007\033[?1049h\033[>1u\033[?1;1003;1004;1006;2004h\033=\033[?25l\033[?1007l\033[1;31mdrawn'";

/// In a paint, the modes follow the text, and the keypad's is the last of them.
fn wait_for_every_mode(terminal: &mut Terminal) {
    terminal.wait_until("every mode", |now| {
        now.screen().contains("drawn") && now.mode().contains(TermMode::APP_KEYPAD)
    });
}

/// The user's machine, and the one that it calls `box`.
pub struct Pair {
    pub near: Host,
    pub far: Host,
}

impl Pair {
    pub fn new() -> Self {
        Self { near: Host::new(), far: Host::new() }
    }

    pub fn with_sshd(options: &str) -> (Self, Sshd) {
        let pair = Self::new();
        let sshd = Sshd::start(&pair.near, &pair.far, options);
        (pair, sshd)
    }

    /// An `ssh` that logs its calls, and hands the command to this login shell on the far host.
    pub fn with_mock(shell: &str) -> Self {
        let pair = Self::new();
        let (home, root) = (pair.far.home.display(), pair.far.root.display());
        let shell = pair.far.shell(&format!("command -v {shell}")).assert_ok();
        fs::create_dir_all(pair.far.home.join(".local/bin")).unwrap();
        std::os::unix::fs::symlink(BINARY, pair.far.home.join(".local/bin/harness")).unwrap();
        // Its PATH must not lead to a harness that this machine has installed.
        let tools = r#"mkdir tools && ln -s "$(command -v sh)" "$(command -v uname)" tools"#;
        pair.far.shell(tools).assert_ok();
        pair.mock(&format!(
            "for line; do :; done; cd {home}\n\
             HOME={home} HARNESS_TMPDIR={root} PATH={home}/tools exec {} -c \"$line\"",
            shell.trim()
        ));
        pair
    }

    pub fn mock(&self, body: &str) {
        let start = r#"[ "$1" = -G ] && exec cat ~/settings; echo "$*" >> ~/calls"#;
        self.near.script("bin/ssh", &format!("{start}\n{body}"));
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.near.command(&[&["--host", "box"], args].concat());
        let path = format!("{}/bin:{}", self.near.home.display(), std::env::var("PATH").unwrap());
        command.env("PATH", path);
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    pub fn terminal(&self, args: &[&str]) -> Terminal {
        Terminal::open(80, 24, self.command(args))
    }

    /// Runs a shell line as `pad`, attached. Each start adds a line to the far host's `starts`.
    pub fn pad(&self, script: &str) -> Terminal {
        let script = format!("cd; echo start >> starts; {script}");
        self.terminal(&["run", "--name", "pad", "sh", "-c", &script])
    }
}

fn assert_arguments_arrive(pair: &Pair) {
    let words: [&[u8]; 10] = [
        b"",
        b"a b",
        b"'\"\\",
        b"two\nlines",
        b"$HOME `id` $(id)",
        b"*",
        b"!! ~ %s {a,b};",
        b"\xff\xfe",
        b"--host",
        "да\x1e".as_bytes(),
    ];
    let script = r#"printf '<%s>' "$@" > "$HOME/got""#;
    let mut command = pair.command(&["run", "--wait", "sh", "-c", script, "sh"]);
    Outcome::of(command.args(words.map(OsStr::from_bytes))).assert_ok();
    let wanted = words.map(|word| [b"<", word, b">"].concat()).concat();
    assert_eq!(fs::read(pair.far.home.join("got")).unwrap(), wanted);
    assert_eq!((pair.far.names().len(), pair.near.names().len()), (1, 0));
}

#[test]
fn sessions_are_made_labelled_and_removed_there() {
    let pair = Pair::with_mock("sh");
    pair.run(&["run", "-d", "--name", "work", "sh"]).assert_ok();
    pair.run(&["run", "-d", "--in", "work", "sh"]).assert_ok();
    pair.run(&["rename", "work:1", "it's mine"]).assert_ok();
    assert_eq!(pair.far.info("it's mine")["window"], 1);
    pair.run(&["rename", "it's mine", ""]).assert_ok();
    assert_eq!(pair.run(&["rm", "--session", "work"]).assert_ok().lines().count(), 2);
}

#[test]
fn arguments_arrive_intact() {
    assert_arguments_arrive(&Pair::with_mock("sh"));
}

#[test]
#[ignore = "needs fish, tcsh and zsh"]
fn no_login_shell_spoils_an_argument() {
    ["fish", "tcsh", "zsh"]
        .iter()
        .for_each(|shell| assert_arguments_arrive(&Pair::with_mock(shell)));
}

#[test]
fn errors_come_back_with_their_status_and_hints_name_the_host() {
    let pair = Pair::with_mock("sh");
    pair.run(&["logs", "nope"]).assert_failed(1, "`harness --host box run PROGRAM`");
    assert_eq!(pair.run(&["logs", "--json", "nope"]).json()["error"]["code"], "unknown_harness");
    pair.run(&["run", "-d", "no-such-program"]).assert_failed(127, "command not found");
    assert_eq!(pair.run(&["--version"]).assert_ok(), pair.far.ok(&["--version"]));
}

#[test]
fn only_a_verb_that_reads_stdin_is_given_it() {
    let pair = Pair::new();
    pair.mock("cat >> ~/swallowed");
    pair.near.shell(
        "PATH=~/bin:$PATH; echo kept | harness --host box ls\n\
         for verb in send exec ask; do echo $verb | harness $verb pad@box -; done",
    );
    assert_eq!(pair.near.read("swallowed"), "send\nexec\nask\n");
}

#[test]
fn a_bad_host_never_reaches_ssh() {
    let pair = Pair::with_mock("sh");
    for host in ["-oProxyCommand=true", "-v", "me@-v", "", "a b", "a;b", "a\nb"] {
        pair.run(&["list", "--host", host]).assert_failed(2, "for --host");
    }
    assert_eq!(pair.near.read("calls"), "");
}

#[test]
fn keep_alives_are_asked_for_unless_the_config_has_them() {
    let pair = Pair::with_mock("sh");
    for settings in ["serveraliveinterval 0\n", "serveraliveinterval 60\n"] {
        pair.near.write("settings", settings);
        pair.run(&["list"]).assert_ok();
    }
    let calls = pair.near.read("calls");
    let asked: Vec<bool> = calls.lines().map(|call| call.contains("ServerAlive")).collect();
    assert_eq!(asked, [true, false]);
}

#[test]
fn a_missing_ssh_and_a_harness_that_cannot_start_are_told_apart() {
    let pair = Pair::with_mock("sh");
    Outcome::of(pair.command(&["list"]).env("PATH", "/nowhere"))
        .assert_failed(127, "cannot run ssh");
    fs::remove_file(pair.far.home.join(".local/bin/harness")).unwrap();
    pair.far.script("tools/harness", "echo wrong loader >&2; exit 1");
    let outcome = pair.run(&["list"]);
    outcome.assert_failed(126, "harness did not start on box");
    assert!(outcome.stderr.starts_with("wrong loader\n"), "{outcome:?}");
}

#[test]
#[ignore = "needs sshd"]
fn verbs_run_there_and_a_status_of_255_is_only_a_status() {
    let (pair, sshd) = Pair::with_sshd("RemoteCommand false\nRequestTTY force");
    assert_arguments_arrive(&pair);
    let outcome = pair.run(&["run", "--wait", "--name", "w", "sh", "-c", "printf out; exit 255"]);
    assert_eq!(
        (outcome.code, &*outcome.stdout, outcome.stderr.len()),
        (255, "out", 7),
        "{outcome:?}"
    );

    let mut terminal = pair.pad("exit 255");
    assert_eq!(terminal.exit_code(), 255);
    assert!(terminal.screen().contains("exited with status 255"), "{:?}", terminal.screen());
    assert_eq!(sshd.calls(), 3);
    terminal.assert_restored();
}

#[test]
#[ignore = "needs sshd"]
fn a_cut_connection_comes_back_to_the_same_screen() {
    let (pair, sshd) = Pair::with_sshd("");
    let mut terminal = pair.pad("seq 100; printf 'say: '; read -r word; seq 101 200; cat");
    terminal.wait_for_line("say:");
    let (screen, lines) = (terminal.screen(), terminal.lines());

    sshd.cut();
    terminal.wait_for_text("lost the connection to box");
    terminal.type_line("typed into the void");
    terminal.wait_until("more tries", |_| sshd.calls() > 2);
    sshd.mend();
    terminal.wait_for("the same screen", |now| *now == screen);
    assert_eq!(terminal.lines(), lines);

    // What the program writes in the user's absence arrives once.
    sshd.cut();
    terminal.wait_for_text("lost the connection to box");
    pair.far.wait_for_field("pad", "viewers", 0);
    pair.far.ok(&["send", "--enter", "pad", "go"]);
    pair.far.wait_for_text("pad", "^200$");
    sshd.mend();
    terminal.wait_for_line("200");
    let numbers: Vec<u32> = terminal.lines().iter().filter_map(|line| line.parse().ok()).collect();
    assert_eq!(numbers, (1..=200).collect::<Vec<_>>());

    terminal.type_line("~.");
    terminal.wait_for_line("~.");
    terminal.detach();
    terminal.assert_restored();
    assert!(
        terminal.screen().contains("harness --host box attach pad-"),
        "{:?}",
        terminal.screen()
    );
    assert_eq!(pair.far.read("starts"), "start\n");
    assert!(!pair.far.logs("pad").contains("void"));
}

#[test]
#[ignore = "needs sshd"]
fn a_silent_link_is_noticed_and_its_viewer_replaced() {
    let (pair, sshd) = Pair::with_sshd("ServerAliveInterval 1\nServerAliveCountMax 2");
    pair.far.pad(&format!("{EVERY_MODE}; cat"));
    let mut terminal = pair.terminal(&["attach"]);
    wait_for_every_mode(&mut terminal);
    let viewer = || pair.far.info("pad")["attached"][0]["pid"].clone();
    let (first, mode) = (viewer(), terminal.mode());
    // `attach` with no name would now be ambiguous.
    pair.far.start(&["cat"]);

    sshd.silence();
    terminal.wait_until("a new viewer", |_| viewer() != first);
    terminal.wait_until("the modes", |now| now.screen().contains("drawn") && now.mode() == mode);
    assert_eq!(pair.far.info("pad")["viewers"], 1);
    terminal.detach();
    terminal.assert_restored();
}

#[test]
#[ignore = "needs sshd"]
fn giving_up_or_a_signal_restores_the_terminal_and_leaves_the_program() {
    let (pair, sshd) = Pair::with_sshd("");
    let mut terminal = pair.pad(&format!("{EVERY_MODE}; cat"));
    wait_for_every_mode(&mut terminal);
    assert!(terminal.mode().contains(TermMode::ALT_SCREEN | TermMode::DISAMBIGUATE_ESC_CODES));
    sshd.cut();
    terminal.wait_for_text("Ctrl-C gives up");
    terminal.send("\x03");
    assert_eq!(terminal.exit_code(), 130);
    assert!(terminal.screen().contains("harness --host box attach"), "{:?}", terminal.screen());
    terminal.assert_restored();

    sshd.mend();
    let mut terminal = pair.terminal(&["attach", "pad"]);
    terminal.wait_for_text("drawn");
    signal(terminal.pid(), Signal::SIGTERM);
    assert_eq!(terminal.exit_code(), 143);
    terminal.assert_restored();
    assert_eq!(pair.far.info("pad")["state"], "running");
}

#[test]
#[ignore = "needs sshd"]
fn a_program_that_ended_or_went_meanwhile_is_not_started_again() {
    for (change, code, words) in [
        (&["send", "--enter", "pad", ""][..], 7, "exited with status 7"),
        (&["rm", "pad"], 1, "the program is gone"),
    ] {
        let (pair, sshd) = Pair::with_sshd("");
        let mut terminal = pair.pad("echo ready; read -r line; exit 7");
        terminal.wait_for_line("ready");
        sshd.cut();
        terminal.wait_for_text("lost the connection");
        pair.far.ok(change);
        pair.far.wait_for_exit("pad");
        sshd.mend();
        assert_eq!(terminal.exit_code(), code, "{:?}", terminal.screen());
        assert!(terminal.lines().concat().contains(words), "{:?}", terminal.screen());
        assert_eq!(pair.far.read("starts"), "start\n");
        terminal.assert_restored();
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_dropped_verb_that_does_not_attach_is_an_error() {
    let (pair, sshd) = Pair::with_sshd("");
    let mut terminal = pair.terminal(&["run", "--wait", "sh", "-c", "echo ready; cat"]);
    terminal.wait_for_line("ready");
    sshd.cut();
    assert_eq!(terminal.exit_code(), 1);
    assert!(terminal.screen().contains("lost the connection to box"), "{:?}", terminal.screen());
    assert_eq!(sshd.calls(), 1);
}

#[test]
#[ignore = "needs sshd"]
fn a_failed_login_is_never_tried_again() {
    let (pair, sshd) = Pair::with_sshd("");
    let mut attached = pair.pad("echo ready; cat");
    attached.wait_for_line("ready");
    pair.near.write("key.pub", "");
    let mut refused = pair.terminal(&["attach"]);
    assert_eq!((refused.exit_code(), sshd.calls()), (1, 2));
    assert!(refused.screen().contains("cannot log in to box"), "{:?}", refused.screen());

    sshd.cut();
    sshd.mend();
    assert_eq!(attached.exit_code(), 1);
    assert!(attached.screen().contains("cannot log in to box"), "{:?}", attached.screen());
    attached.assert_restored();
}

#[test]
fn a_refused_connection_is_never_tried_again() {
    let pair = Pair::new();
    pair.mock("echo 'ssh: connect to host box port 22: Connection refused' >&2; exit 255");
    let mut terminal = pair.terminal(&["run", "cat"]);
    assert_eq!(terminal.exit_code(), 1);
    assert!(terminal.screen().contains("cannot reach box: connect to host box port 22"));
    assert_eq!(pair.near.read("calls").lines().count(), 1);
    assert_eq!(pair.run(&["list", "--json"]).json()["error"]["code"], "daemon_unreachable");
}

#[test]
fn behind_a_jump_host_the_cause_is_told_and_not_what_follows_from_it() {
    let pair = Pair::new();
    pair.mock("cat ~/said >&2; exit 255");
    let cause = "channel 0: open failed: connect failed: Connection refused";
    let last = "Connection closed by UNKNOWN port 65535";
    for (first, reason) in [(cause, cause), ("Warning: Permanently added 'jump'", last)] {
        let closed = "kex_exchange_identification: Connection closed by remote host";
        pair.near.write("said", [first, "stdio forwarding failed", closed, last].join("\r\n"));
        pair.run(&["list"]).assert_failed(1, &format!("cannot reach box: {reason}"));
    }
}
