//! `--host` over logins that are odd, and links that fail.

use std::process::Stdio;

use crate::remote::{EVERY_MODE, Pair};
use crate::support::{Background, Fault, Host, Sshd, Terminal, eventually, is_alive};

/// Prints numbered lines until there is a file named `stop`. Some are wider than the terminal.
const NUMBERS: &str = r#"stty -echo; n=0; until [ -e stop ]; do
    awk -v n=$n 'BEGIN { for (i = n + 1; i <= n + 15; i++) printf "%d %0" (i * 37 % 130 + 1) "d\n", i, 0 }'
    n=$((n + 15)); echo $n > next; mv next count; sleep 0.1
done; echo "end $n"; cat"#;

fn numbered(number: usize) -> String {
    format!("{number} {}", "0".repeat(number * 37 % 130 + 1))
}

/// Puts options before the key in `authorized_keys`.
fn restrict_key(pair: &Pair, options: &str) {
    pair.near.write("key.pub", format!("{options} {}", pair.near.read("key.pub")));
}

#[test]
#[ignore = "needs sshd"]
fn a_greeting_stays_out_of_stdout() {
    let (pair, _sshd) = Pair::with_sshd("");
    restrict_key(&pair, r#"command="printf 'Welcome'; eval \"$SSH_ORIGINAL_COMMAND\"""#);
    let outcome = pair.run(&["run", "-d", "cat"]);
    assert_eq!(outcome.stdout, format!("{}\n", pair.far.names()[0]));
    assert!(outcome.stderr.starts_with("Welcome"), "{outcome:?}");
    assert_eq!(pair.run(&["--json", "list"]).json().as_array().unwrap().len(), 1);
}

const SHOW_LOGIN: [&str; 5] =
    ["run", "--wait", "/bin/sh", "-c", r#"printf '%s' "$COLOUR $(umask)$HARNESS_NEAR_END""#];

#[test]
#[ignore = "needs sshd"]
fn a_program_has_the_variables_of_a_login() {
    let (pair, _sshd) = Pair::with_sshd("");
    let profile = "echo hello; read -r answer; export COLOUR='sea\ngreen'; umask 027";
    pair.far.write(".profile", profile);
    pair.far.write(".zprofile", profile);
    assert_eq!(pair.run(&SHOW_LOGIN).assert_ok().replace('\r', ""), "sea\ngreen 0027");
    let mut terminal = pair.terminal(&SHOW_LOGIN);
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.screen().has_line("green 0027"), "{:?}", terminal.screen());
}

fn with_login_shell(shell: &str) -> Pair {
    let pair = Pair::with_mock("sh");
    let path = pair.far.shell(&format!("command -v {shell}")).assert_ok();
    let mock = pair.near.read("bin/ssh").replace("HOME=", &format!("SHELL={} HOME=", path.trim()));
    pair.near.script("bin/ssh", &mock);
    pair
}

#[test]
#[ignore = "needs fish, tcsh and zsh"]
fn each_shell_s_own_profile_counts() {
    for (shell, file, text) in [
        ("zsh", ".zprofile", "export COLOUR=red"),
        ("tcsh", ".login", "setenv COLOUR red\n"),
        ("fish", ".config/fish/config.fish", "status is-login; and set -x COLOUR red"),
        ("sh", ".profile", "export COLOUR=red; exec /bin/sh"),
    ] {
        let pair = with_login_shell(shell);
        pair.far.write(file, text);
        assert!(pair.run(&SHOW_LOGIN).assert_ok().starts_with("red "), "{shell}");
    }
}

#[test]
fn a_profile_that_ends_the_shell_does_not_stop_the_verb() {
    let pair = with_login_shell("sh");
    pair.far.write(".profile", "exit 1");
    let outcome = pair.run(&["run", "-d", "/bin/sh"]);
    assert!(outcome.stderr.contains("the variables of a login are missing"), "{outcome:?}");
    assert_eq!(outcome.assert_ok().trim(), pair.far.names()[0]);
}

#[test]
#[ignore = "needs sshd"]
fn only_an_attach_needs_a_pty() {
    let (pair, _sshd) = Pair::with_sshd("");
    restrict_key(&pair, "no-pty");
    let mut terminal = pair.terminal(&["run", "-d", "cat"]);
    assert_eq!(terminal.exit_code(), 0, "{:?}", terminal.screen());
    assert_eq!(terminal.lines(), pair.far.names());

    let mut terminal = pair.terminal(&["run", "cat"]);
    assert_eq!(terminal.exit_code(), 1);
    assert!(terminal.screen().contains("attaching needs a terminal"), "{:?}", terminal.screen());
    assert_eq!(pair.far.names().len(), 1);
}

#[test]
#[ignore = "needs sshd"]
fn a_verb_that_waits_with_no_terminal_ends_there_when_its_link_does() {
    let (pair, sshd) = Pair::with_sshd("");
    restrict_key(&pair, r#"command="echo $$ > ~/pid; eval \"$SSH_ORIGINAL_COMMAND\"""#);
    pair.far.pad("echo ready; cat");
    let mut logs = Background::start(pair.command(&["logs", "--follow", "pad"]));
    assert_eq!(logs.read_line().trim(), "ready");
    let pid = pair.far.read("pid").trim().parse().unwrap();
    assert!(is_alive(pid));
    sshd.cut();
    assert_eq!(logs.exit_code(), 1);
    eventually("the far end to go", || !is_alive(pid));
}

#[test]
#[ignore = "needs sshd"]
fn a_refused_login_ends_the_tries_though_ssh_is_told_to_be_quiet() {
    let (pair, sshd) = Pair::with_sshd("LogLevel QUIET");
    let mut terminal = pair.pad("echo ready; cat");
    terminal.wait_for_line("ready");
    pair.near.write("key.pub", "");
    sshd.fail_after(0, Fault::Kill);
    terminal.send("x");
    assert_eq!((terminal.exit_code(), sshd.calls()), (1, 2));
    assert!(terminal.screen().contains("cannot log in to box"), "{:?}", terminal.screen());
}

#[test]
#[ignore = "needs sshd"]
fn the_terminal_s_size_follows_and_a_long_paste_arrives() {
    let (pair, _sshd) = Pair::with_sshd("");
    let mut terminal = pair.pad("stty raw -echo; stty size; head -c 300000 | wc -c; cat");
    terminal.wait_for_line("24 80");
    terminal.resize(100, 30);
    terminal.wait_until("the size", |_| pair.far.info("pad")["cols"] == 100);
    terminal.send("x".repeat(300_000));
    terminal.wait_for_text("300000");
}

/// A connection of the user's own, with no keep-alives, which every later ssh shares.
fn with_master(options: &str) -> (Pair, Sshd, Background) {
    let pair = Pair::new();
    let socket = pair.near.root.join("master");
    let options = format!("{options}\nControlPath {}", socket.display());
    let sshd = Sshd::start(&pair.near, &pair.far, &options);
    let mut command = pair.near.program(pair.near.home.join("bin/ssh"));
    command.args(["-MN", "-o", "ServerAliveInterval=0", "box"]).stdin(Stdio::null());
    let master = Background::start(command);
    eventually("the master", || socket.exists());
    (pair, sshd, master)
}

fn assert_detaches_while_frozen(pair: &Pair, sshd: &Sshd, keys: &str) {
    let script = format!("{EVERY_MODE}; cat");
    let mut terminal =
        pair.terminal(&["--prefix", "C-g", "run", "--name=pad", "sh", "-c", &script]);
    terminal.wait_for_text("drawn");
    sshd.silence();
    terminal.send(keys);
    assert_eq!(terminal.exit_code(), 0, "{:?}", terminal.screen());
    let way_back = format!("harness --host box attach {}", pair.far.names()[0]);
    assert!(terminal.lines().concat().contains(&way_back), "{:?}", terminal.screen());
    terminal.assert_restored();
    assert_eq!((sshd.calls(), &pair.far.info("pad")["state"]), (1, &"running".into()));
}

#[test]
#[ignore = "needs sshd"]
fn a_frozen_link_is_left_by_the_keys_that_detach() {
    let (pair, sshd) = Pair::with_sshd("ServerAliveInterval 600");
    assert_detaches_while_frozen(&pair, &sshd, "\x1b[103;5ud");
    let (pair, sshd, _master) = with_master("ServerAliveInterval 600");
    assert_detaches_while_frozen(&pair, &sshd, "\x07d");
}

#[test]
#[ignore = "needs sshd"]
fn a_frozen_master_is_noticed_and_an_idle_one_is_kept() {
    let (pair, sshd, _master) = with_master("ServerAliveInterval 1\nServerAliveCountMax 3");
    let mut terminal = pair.pad("echo ready; sleep 6; echo rested; cat");
    terminal.wait_for_line("rested");
    assert_eq!((sshd.calls(), terminal.count_raw("\0")), (1, 0));
    sshd.silence();
    pair.far.ok(&["send", "--enter", "pad", "meanwhile"]);
    terminal.wait_for_line("meanwhile");
    assert_eq!((sshd.calls(), &pair.far.info("pad")["viewers"]), (2, &1.into()));
    terminal.detach();
    terminal.assert_restored();
}

#[test]
#[ignore = "needs sshd"]
fn screen_s_flags_reconnect_with_their_keys_and_start_nothing() {
    let (pair, sshd) = Pair::with_sshd("");
    pair.far.write(".screenrc", "escape ^Gg\n");
    let script = "echo start >> ~/starts; echo ready; cat";
    let start = ["screen", "-S", "work", "sh", "-c", script];
    let or_start = ["screen", "-dR", "work", "sh", "-c", script];
    for (words, text) in [(&start, "first"), (&or_start, "second")] {
        let mut terminal = pair.terminal(words);
        terminal.wait_for_line("ready");
        sshd.cut();
        terminal.wait_for_text("lost the connection");
        pair.far.ok(&["send", "--enter", "work", text]);
        sshd.mend();
        terminal.wait_for_line(text);
        terminal.send("\x07d");
        assert_eq!(terminal.exit_code(), 0, "{:?}", terminal.screen());
    }

    let mut terminal = pair.terminal(&or_start);
    terminal.wait_for_line("ready");
    sshd.cut();
    terminal.wait_for_text("lost the connection");
    pair.far.ok(&["rm", "work"]);
    sshd.mend();
    assert_eq!(terminal.exit_code(), 1);
    assert!(terminal.screen().contains("the program is gone"), "{:?}", terminal.screen());
    assert_eq!(pair.far.read("starts"), "start\n");
}

#[test]
#[ignore = "needs sshd"]
fn a_window_that_was_shown_before_the_drop_is_not_replayed_after_it() {
    let (pair, sshd) = Pair::with_sshd("");
    let mut terminal = pair.pad("seq 100; cat");
    terminal.wait_for_line("100");
    pair.far.ok(&["run", "-d", "--in", "pad", "sh", "-c", "echo other; cat"]);
    terminal.send("\x02n");
    terminal.wait_for_line("other");
    sshd.cut();
    terminal.wait_for_text("lost the connection");
    sshd.mend();
    terminal.wait_for_line("other");
    terminal.send("\x02n");
    terminal.wait_for_line("100");
    let numbers: Vec<u32> = terminal.lines().iter().filter_map(|line| line.parse().ok()).collect();
    assert_eq!(numbers, (1..=100).collect::<Vec<_>>());
}

/// Shows what comes until the condition holds, and has each pause between two tries cut short.
fn hurry_until(terminal: &mut Terminal, what: &str, mut condition: impl FnMut(&Terminal) -> bool) {
    let mut was_pausing = false;
    terminal.wait_until(what, |terminal| {
        let is_pausing = terminal.screen().contains("Reconnecting in");
        if is_pausing && !was_pausing {
            terminal.send("\r");
        }
        was_pausing = is_pausing;
        condition(terminal)
    });
}

/// `HARNESS_TEST_CUTS` is how often the link fails, and seeds where: in a login, a replay or live output.
fn assert_each_line_comes_once(settings: &str) {
    let cuts: u64 = std::env::var("HARNESS_TEST_CUTS").map_or(5, |it| it.parse().unwrap());
    let mut state = cuts + settings.len() as u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let (pair, sshd) =
        Pair::with_sshd("ServerAliveInterval 1\nServerAliveCountMax 1\nConnectTimeout 3");
    pair.far.write(
        ".config/harness/harness.toml",
        format!("[settings]\nscrollback = 100000\n{settings}"),
    );
    let mut terminal = pair.pad(NUMBERS);
    terminal.wait_for_text(" 000");
    assert_eq!(pair.far.size("pad").1 < 24, settings.contains("status"));
    for _ in 0..cuts {
        // Or else it would fall ever further behind, and live output would never be cut.
        if below(2) == 0 {
            let count: usize = pair.far.read("count").trim().parse().unwrap_or(0);
            let number = |row: &String| row.split_once(' ')?.0.parse::<usize>().ok();
            hurry_until(&mut terminal, "the present", |it| {
                it.screen().rows.iter().filter_map(number).any(|number| number > count)
            });
        }
        sshd.fail_after(below(16_000), [Fault::Kill, Fault::Freeze][below(2)]);
        hurry_until(&mut terminal, "the link to fail", |_| sshd.has_failed());
    }
    pair.far.write("stop", "");
    hurry_until(&mut terminal, "the last line", |it| {
        it.screen().rows.iter().any(|row| row.starts_with("end "))
    });
    terminal.detach();

    // The first is the harness's name.
    let lines = terminal.lines().split_off(1);
    let end = lines.iter().position(|line| line.starts_with("end ")).unwrap();
    for (at, line) in lines[..end].iter().enumerate() {
        assert_eq!(*line, numbered(at + 1), "after {:?}", &lines[at.saturating_sub(2)..at]);
    }
    assert_eq!(lines[end], format!("end {end}"));
    assert_eq!((pair.far.read("starts"), pair.far.names().len()), ("start\n".into(), 1));
    assert!(sshd.calls() as u64 > cuts);
    println!("{end} lines came once each, over {} connections", sshd.calls());
}

#[test]
#[ignore = "needs sshd"]
fn each_line_comes_once_wherever_the_link_fails() {
    assert_each_line_comes_once("");
}

#[test]
#[ignore = "needs sshd"]
fn each_line_comes_once_under_a_status_line() {
    assert_each_line_comes_once("status = \"on\"\n");
}

/// In a shell that the terminal shows, an attach to the outer harness must end by itself.
fn assert_loop_ends(terminal: &mut Terminal, attach: &str) {
    terminal.type_line(&format!("{attach}; echo status $?"));
    terminal.wait_for_line("status 1");
    assert!(terminal.lines().concat().contains("made a loop"), "{:?}", terminal.screen());
    terminal.type_line("echo $((6 * 7))");
    terminal.wait_for_line("42");
}

/// A terminal that shows `outer` of one server, and in it `inner` of another. Also returns the command
/// that would close the loop.
fn nested(hosts: &[Host; 2], status: &str) -> (Terminal, String) {
    let attach = |host: &Host, name: &str| {
        host.write(".config/harness/harness.toml", format!("[settings]\nstatus = '{status}'\n"));
        host.ok(&["run", "-d", "--name", name, "sh"]);
        let socket = host.json(&["daemon", "status"])["socket"].clone();
        format!("harness --socket {socket} attach {name}")
    };
    let (to_outer, to_inner) = (attach(&hosts[0], "outer"), attach(&hosts[1], "inner"));
    let mut terminal = hosts[0].attach("outer");
    terminal.type_line(&to_inner);
    hosts[1].wait_for_field("inner", "viewers", 1);
    terminal.type_line("echo $((5 * 5))");
    terminal.wait_for_line("25");
    (terminal, to_outer)
}

#[test]
fn an_attach_that_loops_back_through_another_server_is_ended() {
    let hosts = [Host::new(), Host::new()];
    let (mut terminal, attach) = nested(&hosts, "off");
    assert_loop_ends(&mut terminal, &attach);
    assert_eq!(hosts[0].info("outer")["viewers"], 1);
}

/// Status lines make each viewer resize the next, so either may be the one to find the loop.
#[test]
fn a_loop_under_status_lines_is_ended() {
    let hosts = [Host::new(), Host::new()];
    let (mut terminal, attach) = nested(&hosts, "on");
    terminal.type_line(&attach);
    terminal.wait_until("the loop to be found", |_| {
        (hosts[0].logs("outer") + &hosts[1].logs("inner")).contains("made a loop")
    });
    terminal.detach();
}

#[test]
#[ignore = "needs sshd"]
fn an_attach_that_loops_back_through_ssh_is_ended() {
    let (pair, _sshd) = Pair::with_sshd("");
    pair.far.ok(&["run", "-d", "--name", "pad", "sh"]);
    let mut terminal = pair.far.attach("pad");
    let path = pair.near.home.join("bin");
    assert_loop_ends(
        &mut terminal,
        &format!("PATH={}:$PATH harness --host box attach pad", path.display()),
    );
}
