//! screen's command lines. Each scenario states its result once, and holds for `harness`, for a link
//! named `screen`, and for GNU screen itself.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::support::{Background, Host, Outcome, Terminal, eventually, is_alive, signal};

/// A host with one of the three as its screen.
pub struct Rig {
    pub host: Host,
    program: PathBuf,
    prefix: &'static str,
}

impl Rig {
    pub fn harness() -> Self {
        let host = Host::new();
        Self { program: host.client.clone(), host, prefix: "\x02" }
    }

    pub fn link() -> Self {
        let host = Host::new();
        let program = host.root.join("screen");
        symlink(&host.client, &program).unwrap();
        Self { host, program, prefix: "\x01" }
    }

    pub fn gnu() -> Self {
        let host = Host::new();
        fs::DirBuilder::new().mode(0o700).create(host.root.join("sockets")).unwrap();
        host.write(".screenrc", "startup_message off\ndeflogin off\nmsgwait 0\nmsgminwait 0\n");
        let rig = Self { host, program: "screen".into(), prefix: "\x01" };
        assert!(rig.run("-v").stdout.contains("(GNU)"));
        rig
    }

    /// `line` is the arguments, as a shell reads them.
    pub fn command(&self, line: &str) -> Command {
        self.shell(&format!("exec \"$SCREEN\" {line}"))
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = self.host.program("sh");
        command.args(["-c", script]).env("SCREEN", &self.program);
        command.env("SCREENDIR", self.host.root.join("sockets"));
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn expect(&self, code: i32, line: &str) {
        let outcome = self.run(line);
        assert_eq!(outcome.code, code, "{line}: {outcome:?}");
        assert!(code != 0 || outcome.stdout.is_empty() && outcome.stderr.is_empty(), "{outcome:?}");
    }

    pub fn terminal(&self, line: &str) -> Terminal {
        // GNU screen's `-D` hangs up the parent of the viewer, which must not be the test.
        Terminal::open(80, 24, self.shell(&format!("\"$SCREEN\" {line}; exit $?")))
    }

    /// The fields of each row of `-ls`.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let listing = self.run("-ls").stdout;
        let rows = listing.lines().filter_map(|line| line.strip_prefix('\t'));
        rows.map(|row| row.split('\t').map(String::from).collect()).collect()
    }

    /// Each is a name and a state, in the order of the alphabet.
    #[track_caller]
    pub fn wait_for_sessions(&self, expected: &[&str]) {
        eventually(&format!("the sessions {expected:?}"), || {
            let shown =
                |row: &Vec<String>| format!("{} {}", row[0].split_once('.').unwrap().1, row[2]);
            let mut sessions: Vec<String> = self.rows().iter().map(shown).collect();
            sessions.sort();
            sessions == expected
        });
    }

    /// Starts a shell line, and returns when that has run up to `ready`.
    #[track_caller]
    pub fn start(&self, flags: &str, script: &str) {
        _ = fs::remove_file(self.host.home.join("ready"));
        self.expect(0, &format!("{flags} sh -c 'ready() {{ echo $$ >ready; }}; {script}'"));
        eventually("the program", || self.host.read("ready").ends_with('\n'));
    }

    #[track_caller]
    pub fn wait_for_file(&self, name: &str, expected: &str) {
        eventually(&format!("{expected:?} in {name}"), || self.host.read(name) == expected);
    }

    #[track_caller]
    pub fn detach(&self, terminal: &mut Terminal) {
        terminal.send(format!("{}d", self.prefix));
        assert_eq!(terminal.exit_code(), 0);
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        for socket in fs::read_dir(self.host.root.join("sockets")).into_iter().flatten().flatten() {
            let line = format!("-S '{}' -X quit", socket.file_name().display());
            Outcome::discard(&mut self.command(&line));
        }
    }
}

/// After `by_the_name:` come scenarios that need screen's own files or keys, which `harness` lacks.
macro_rules! with_each_screen {
    (by_the_name: $($scenario:ident),* $(,)?) => {$(
        $crate::screen::with_each_screen!(@module $scenario {});
    )*};
    ($($scenario:ident),* $(,)?) => {$(
        $crate::screen::with_each_screen!(@module $scenario {
            #[test]
            fn as_harness() {
                super::$scenario(&super::Rig::harness());
            }
        });
    )*};
    (@module $scenario:ident { $($more:item)* }) => {
        mod $scenario {
            $($more)*

            #[test]
            fn through_a_link() {
                super::$scenario(&super::Rig::link());
            }

            #[test]
            #[ignore = "needs screen"]
            fn with_gnu_screen() {
                super::$scenario(&super::Rig::gnu());
            }
        }
    };
}
pub(crate) use with_each_screen;

with_each_screen!(
    with_no_session_all_fails,
    every_spelling_starts_and_ends_a_session,
    a_listing_has_screen_s_form,
    a_session_goes_when_its_program_exits,
    stuff_expands_escapes_and_adds_no_enter,
    hardcopies_and_logs_are_written,
    a_command_inside_a_session_means_that_one,
    the_foreground_form_lasts_as_long_as_its_program,
    viewers_attach_share_and_take_over,
    capital_r_attaches_or_starts,
);

fn with_no_session_all_fails(rig: &Rig) {
    for line in ["-ls", "-list", "-wipe", "-ls web"] {
        let outcome = rig.run(line);
        assert!(outcome.code == 1 && outcome.stdout.starts_with("No Sockets found"), "{outcome:?}");
    }
    rig.expect(9, "-q -ls");
    for line in ["-S a -X quit", "-X quit", "-S a -Q select .", "-d a", "-r", "-S a", "-S a -X"] {
        rig.expect(1, line);
    }
    for line in ["-r", "-r a", "-x a", "-d -r a"] {
        assert_eq!(rig.terminal(line).exit_code(), 1, "{line}");
    }
}

fn every_spelling_starts_and_ends_a_session(rig: &Rig) {
    for (start, end) in [
        ("-dmS My.app_1", "-S My.app_1 -X quit"),
        ("-d -m -S My.app_1", "-X -S My.app_1 quit"),
        ("-S My.app_1 -dm", "-XS My.app_1 quit"),
        ("-AmdS My.app_1", "-S My.app_1 -X kill"),
        ("-dmSL My.app_1", "-r My.app_1 -X quit"),
        ("-dmUS My.app_1 -h 500 -fn -ln -t main", "-S My.app_1 -p main -X quit"),
    ] {
        rig.start(start, "ready; exec sleep 99");
        rig.expect(0, "-S My.app_1 -Q select .");
        rig.expect(0, end);
        rig.wait_for_sessions(&[]);
        eventually("the program to end", || {
            !is_alive(rig.host.read("ready").trim().parse().unwrap())
        });
        rig.expect(1, end);
    }
}

fn a_listing_has_screen_s_form(rig: &Rig) {
    rig.start("-dmS web", "ready; cat");
    let form = r"^There is a screen on:\r?\n\t\d+\.web\t\(\d\d/\d\d/\d\d \d\d:\d\d:\d\d\)\t\(Detached\)\n1 Socket in /.*\.\r?\n$";
    let listing = rig.run("-ls").assert_ok();
    assert!(regex_lite::Regex::new(form).unwrap().is_match(&listing), "{listing}");
    let full_name = rig.rows()[0][0].clone();
    rig.start("-dmS web2", "ready; cat");
    rig.start("-dmS db", "ready; cat");
    assert!(rig.run("-list web").assert_ok().contains("\n2 Sockets in "));
    assert!(rig.run("-wipe").assert_ok().starts_with("There are screens on:"));
    rig.expect(13, "-q -ls");
    rig.expect(1, "-X quit");
    rig.expect(1, "-S we -X stuff x");
    rig.expect(0, "-S d -Q select .");
    rig.expect(0, "-S web -Q select .");
    assert_eq!(rig.run("-S db -Q windows").assert_ok(), "0 sh");
    rig.expect(0, &format!("-S {full_name} -X quit"));
    rig.wait_for_sessions(&["db (Detached)", "web2 (Detached)"]);
}

fn a_session_goes_when_its_program_exits(rig: &Rig) {
    rig.expect(0, r#"-dmS job sh -c 'printf "%s|" "$@" >out; read line' sh 'a b' '' -x '$HOME'"#);
    rig.wait_for_file("out", "a b||-x|$HOME|");
    rig.expect(0, r"-S job -X stuff '\n'");
    rig.wait_for_sessions(&[]);
    rig.expect(1, "-S job -Q select .");
    assert_eq!(rig.terminal("-S job sh -c 'exit 3'").exit_code(), 0);
}

fn stuff_expands_escapes_and_adds_no_enter(rig: &Rig) {
    rig.start("-dmS in", r#"stty raw -echo; printf "\033[?2004h"; ready; cat >got"#);
    let mut expected = String::new();
    for (line, bytes) in [
        ("-X stuff 'two words'", "two words"),
        (r"-p 0 -X stuff 'a\nb\rc\015^M^c^?\t'", "a\nb\rc\r\r\x03\x7f\t"),
        (r"-p0 -X stuff '\\ \e \$ \^ \101\18 é # $(x)'", "\\ \\e $ ^ A\x018 é # $(x)"),
        (r#"-X stuff '"$TERMINAL_OF_NONE${LANG}" -x'"#, "\"C.UTF-8\" -x"),
        ("-X stuff \"it's\n\"", "it's\n"),
        (r#"-X eval 'stuff "stop"\015'"#, "stop\r"),
        (r#"-X eval 'stuff "say a b"' "stuff ' c'" 'stuff ^M'"#, "say a b c\r"),
    ] {
        rig.expect(0, &format!("-S in {line}"));
        expected += bytes;
        rig.wait_for_file("got", &expected);
    }
}

fn hardcopies_and_logs_are_written(rig: &Rig) {
    let numbers =
        |from: u32, end: &str| (from..=30).map(|n| format!("{n}{end}")).collect::<String>();
    rig.start("-L -dmS long", "seq 30; ready; cat");
    rig.start("-L -Logfile my.log -dmS short", "echo hi; ready; cat");
    for (line, file, expected) in [
        ("-S long -X hardcopy", "hardcopy.0", numbers(8, "\n") + "\n"),
        ("-S long -X hardcopy -h all", "all", numbers(1, "\n") + "\n"),
        ("-S short -X hardcopy \"$HOME/one\"", "one", format!("hi{}", "\n".repeat(24))),
    ] {
        eventually(line, || rig.run(line).code == 0 && rig.host.read(file) == expected);
    }
    rig.expect(0, "-S long -X quit");
    rig.expect(0, "-S short -X quit");
    rig.wait_for_file("screenlog.0", &numbers(1, "\r\n"));
    rig.wait_for_file("my.log", "hi\r\n");
}

fn a_command_inside_a_session_means_that_one(rig: &Rig) {
    rig.start("-dmS other", "ready; cat");
    rig.start("-dmS own", r#"ready; read line; "$SCREEN" -X quit; cat"#);
    rig.expect(0, r"-S own -X stuff '\n'");
    rig.wait_for_sessions(&["other (Detached)"]);
}

fn the_foreground_form_lasts_as_long_as_its_program(rig: &Rig) {
    rig.expect(0, "-DmS unit sh -c 'echo done >out; exit 7'");
    assert_eq!(rig.host.read("out"), "done\n");
    rig.host.script(
        "service",
        "trap 'echo saved >out; exit' HUP; echo up >out; while :; do read line; done",
    );
    let mut unit = Background::start(rig.command("-DmS unit ./service"));
    rig.wait_for_file("out", "up\n");
    rig.wait_for_sessions(&["unit (Detached)"]);
    signal(unit.pid(), Signal::SIGTERM);
    assert_eq!(unit.exit_code(), 1);
    rig.wait_for_file("out", "saved\n");
    rig.wait_for_sessions(&[]);

    let mut unit = Background::start(rig.command("-D -m -S unit ./service"));
    rig.wait_for_file("out", "up\n");
    rig.expect(0, "-S unit -X quit");
    assert_eq!(unit.exit_code(), 0);
}

fn viewers_attach_share_and_take_over(rig: &Rig) {
    let mut first = rig.terminal("-S work sh -c 'echo hello; cat'");
    first.wait_for_line("hello");
    rig.wait_for_sessions(&["work (Attached)"]);
    assert_eq!(rig.terminal("-r work").exit_code(), 1);
    let mut second = rig.terminal("-x work");
    second.wait_for_line("hello");
    second.type_line("shared");
    first.wait_for_line("shared");
    rig.detach(&mut second);

    let mut third = rig.terminal("-d -r work");
    third.wait_for_line("shared");
    assert_eq!(first.exit_code(), 0);
    assert_eq!(rig.run("-d work").code, 0);
    assert_eq!(third.exit_code(), 0);
    rig.wait_for_sessions(&["work (Detached)"]);
    rig.expect(1, "-d work");
    for line in ["-r", "-r wo"] {
        let mut again = rig.terminal(line);
        again.wait_for_line("shared");
        rig.detach(&mut again);
    }
}

fn capital_r_attaches_or_starts(rig: &Rig) {
    let mut first = rig.terminal("-R main");
    first.wait_for_text("$");
    first.type_line("echo $((6 * 7))");
    first.wait_for_line("42");
    rig.detach(&mut first);
    let mut earlier = rig.terminal("-R");
    earlier.wait_for_line("42");
    for line in ["-DR main", "-dRR", "-D -RR -S main"] {
        let mut later = rig.terminal(line);
        later.wait_for_line("42");
        earlier.exit_code();
        rig.wait_for_sessions(&["main (Attached)"]);
        earlier = later;
    }
    let mut twin = rig.terminal("-R main");
    twin.wait_for_text("$");
    rig.wait_for_sessions(&["main (Attached)", "main (Attached)"]);
    rig.detach(&mut twin);
    rig.detach(&mut earlier);
    assert_eq!(rig.terminal("-R").exit_code(), 1);
    rig.terminal("-RR").wait_for_text("$");
}

#[test]
fn what_is_not_offered_is_refused_by_name_and_does_nothing() {
    let rig = Rig::link();
    rig.start("-dmS web2", "ready; cat");
    for (line, words) in [
        ("-S web2 -X exec top", "`exec top` is not offered"),
        ("-S web2 -X eval quit 'multiuser on'", "`multiuser on` is not offered"),
        ("-S web2 -X eval 'stuff \"a'", "not closed"),
        ("-S web2 -X stuff a b", "one argument"),
        ("-S web2 -X hardcopy no/such", "cannot write"),
        ("-S web -X quit", "only its whole name"),
        ("-dmS ann/a cat", "`-S ann/a` is not offered"),
        ("-h many -dmS a cat", "bad value 'many'"),
        ("-d sleep 9", "unexpected argument 'sleep'"),
        ("-r web2 top", "unexpected argument 'top'"),
        ("-dmS", "-S needs a value"),
        ("-Z", "unknown flag -Z"),
    ] {
        rig.run(line).assert_failed(1, words);
    }
    rig.run("-dmS a nosuchcmd").assert_failed(127, "command not found");
    rig.wait_for_sessions(&["web2 (Detached)"]);
}

#[test]
fn our_own_flags_and_verbs_stay_ours() {
    let rig = Rig::link();
    let host = &rig.host;
    assert!(host.ok(&["-h"]).contains("Usage: harness"));
    assert!(host.ok(&["-V"]).starts_with("harness "));
    host.run(&["-Z"]).assert_failed(2, "unknown flag -Z");
    host.ok(&["--socket", "other.sock", "-dmS", "far", "cat"]);
    rig.expect(1, "-S far -Q select .");
    rig.expect(0, "--socket=other.sock -S far -Q select .");
    host.ok(&["screen", "--socket", "other.sock", "-S", "far", "-Q", "select", "."]);
    assert!(rig.run("--socket other.sock daemon status").assert_ok().contains("other.sock"));
    rig.expect(0, "--socket other.sock daemon stop --force");

    rig.start("-dmS My.app", "ready; cat");
    assert_eq!(host.info(&rig.rows()[0][0])["name"], host.info("My.app")["name"]);
    assert_eq!(host.error_code(&["describe", "1.My.app"]), "unknown_harness");
}

#[test]
fn a_chosen_prefix_beats_ctrl_a() {
    let rig = Rig::link();
    rig.start("-T vt220 -dmS keys", "echo $TERM; ready; cat");
    for (line, keys) in [("-e^Tt -r", "\x14d"), ("--prefix C-g -r", "\x07d")] {
        let mut terminal = rig.terminal(line);
        terminal.wait_for_line("vt220");
        terminal.send(keys);
        assert_eq!(terminal.exit_code(), 0);
    }
}

#[test]
fn a_profile_that_starts_screen_does_not_nest_without_end() {
    let rig = Rig::link();
    let mut terminal = rig.terminal(r#"-S outer sh -c '"$SCREEN" -R; echo "status $?"; cat'"#);
    terminal.wait_for_line("status 1");
    rig.wait_for_sessions(&["outer (Attached)"]);
}

#[test]
fn a_project_s_harness_is_reached_only_by_its_name() {
    let rig = Rig::link();
    rig.host.write("harness.toml", "[harness.web]\nargs = ['cat']\n");
    rig.host.ok(&["up"]);
    let name = rig.host.names().remove(0);
    rig.expect(1, "-X quit");
    rig.expect(0, &format!("-S {name} -X quit"));
    assert_eq!(rig.host.info(&name)["state"], "stopped");
}
