//! Kept sessions: what is stored, and how it comes back.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::support::{Host, Outcome, Terminal, eventually, is_alive, signal};

/// A kept shell named `work`, which has said `first 42`.
fn kept_shell(host: &Host, flags: &[&str]) -> String {
    let name = host.start(&[flags, &["--keep", "--name", "work", "sh"]].concat());
    say(host, "work", "first");
    name
}

#[track_caller]
fn say(host: &Host, name: &str, word: &str) {
    host.ok(&["send", "--enter", name, &format!("echo {word} $((6 * 7))")]);
    host.wait_for_text(name, &format!("{word} 42"));
}

#[track_caller]
fn wait_until_gone(host: &Host) {
    eventually("the server to end", || !host.has_server());
}

#[test]
fn a_scratchpad_is_stored_only_while_it_is_kept() {
    let host = Host::new();
    let name = host.start(&["--name", "work", "sh"]);
    say(&host, "work", "first");
    assert!(host.kept_files().is_empty());
    assert_eq!(host.ok(&["keep", "work"]), format!("{name}: kept\n"));
    assert!(host.has_stored("first 42"));
    assert_eq!(host.info("work")["provenance"], "kept");
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(host.kept_folder()), mode(host.kept_files().remove(0))), (0o700, 0o600));

    assert_eq!(host.json(&["keep", "--undo", "work"])["provenance"], "scratch");
    assert!(host.kept_files().is_empty());
    say(&host, "work", "second");
    host.cut_power();
    assert_eq!(host.json(&["list", "--stored"]), serde_json::json!([]));
}

#[test]
fn a_shell_comes_back_in_its_last_folder_under_its_history() {
    let host = Host::new();
    host.write("deep/er/file", "");
    let mut run = host.command(&["run", "-d", "--keep", "--name", "work", "sh"]);
    let path = format!("/first/bin:{}", std::env::var("PATH").unwrap());
    Outcome::of(run.envs([("TOKEN", "hunter2"), ("PATH", &path), ("LC_TIME", "POSIX")]))
        .assert_ok();
    host.ok(&["send", "--enter", "work", r"cd deep/er; seq 100; printf '\033[31mred\033[m é\n'"]);
    host.wait_for_text("work", "^red");
    host.wait_until_stored("work", "red é");
    let before = host.ok(&["logs", "--ansi", "work"]);
    let screen = host.ok(&["capture", "--ansi", "work"]);
    assert!(!host.has_stored("hunter2") && !host.has_stored("TOKEN"));
    host.cut_power();

    host.ok(&["run", "--wait", "--rm", "true"]);
    let info = host.info("work");
    assert_eq!([&info["state"], &info["provenance"]], ["stopped", "kept"]);
    assert!(info["pid"].is_null());
    assert_eq!(host.ok(&["logs", "--ansi", "work"]), before);
    assert_eq!(host.ok(&["capture", "--ansi", "work"]), screen);

    let mut attach = host.command(&["attach", "work"]);
    attach.envs([("TOKEN", "fresh"), ("LC_ALL", "C")]);
    let mut terminal = Terminal::open(80, 24, attach);
    terminal.wait_for_line("red é");
    host.wait_for_field("work", "state", "running");
    terminal.type_line(r#"echo "<${PWD#$HOME} $TOKEN ${PATH%%:*} $LC_TIME$LC_ALL>""#);
    terminal.wait_for_text("</deep/er fresh /first/bin POSIX>");
    assert!(terminal.lines().contains(&"1".to_owned()), "{:?}", terminal.lines());
}

#[test]
fn a_shell_whose_folder_has_gone_starts_in_the_nearest_that_is_left() {
    let host = Host::new();
    host.write("a/b/file", "");
    kept_shell(&host, &[]);
    host.ok(&["exec", "work", "cd a/b"]);
    host.ok(&["daemon", "stop"]);
    fs::remove_dir_all(host.home.join("a/b")).unwrap();
    host.ok(&["start", "work"]);
    assert_eq!(host.ok(&["exec", "work", "pwd"]), format!("{}/a\n", host.home.display()));
}

#[test]
fn any_other_command_waits_for_enter_and_keeps_its_exact_words() {
    let host = Host::new();
    let script = r#"printf '<%s>' "$@" >> runs; echo ran; exec cat"#;
    host.start(&["--keep", "--name", "job", "sh", "-c", script, "-", "a b", "\x1b[2J", ""]);
    host.wait_for_text("job", "ran");
    for _ in 0..2 {
        host.ok(&["daemon", "stop"]);
        let mut terminal = host.terminal(80, 24, &["attach", "job"]);
        terminal.wait_for_text("press Enter to run sh -c");
        terminal.send("x");
        terminal.wait_for_text("Enter runs its command");
        assert_eq!(host.info("job")["state"], "stopped");
        terminal.detach();
    }
    assert_eq!(host.logs("job").matches("press Enter").count(), 1);
    assert!(host.logs("job").starts_with("ran\n"));
    let mut terminal = host.terminal(80, 24, &["attach", "job"]);
    terminal.wait_for_text("press Enter");
    terminal.send("\r");
    host.wait_for_file("runs", &"<a b><\x1b[2J><>".repeat(2));
    terminal.type_line("back");
    terminal.wait_for("the copy", |it| it.rows.iter().filter(|row| *row == "back").count() == 2);
}

#[test]
fn a_viewer_that_only_watches_starts_nothing() {
    let host = Host::new();
    kept_shell(&host, &[]);
    host.ok(&["daemon", "stop"]);
    let mut terminal = host.terminal(80, 24, &["attach", "--ro", "work"]);
    terminal.wait_for_text("is stopped");
    assert_eq!(host.info("work")["state"], "stopped");
}

#[test]
fn the_key_keeps_a_session_with_its_later_windows_labels_and_regions() {
    let host = Host::new();
    let mut terminal = host.terminal(80, 24, &["run", "--name", "work", "sh"]);
    terminal.wait_for_text("$");
    terminal.send("\x02s");
    terminal.wait_for_text("this session is kept");
    terminal.type_line("echo left $((6 * 7))");
    terminal.wait_for_text("left 42");
    terminal.send("\x02%");
    terminal.wait_until("a second window", |_| host.names().len() == 2);
    say(&host, "work:1", "right");
    host.ok(&["rename", "work:1", "other"]);
    host.ok(&["rename", "--session", "work", "day"]);
    host.wait_until_stored("day", "right 42");
    let names = host.names();
    host.cut_power();

    let mut terminal = host.terminal(80, 24, &["attach", "day"]);
    let has_both = |row: &String| row.contains("left 42") && row.contains('│');
    terminal.wait_for("both regions", |it| it.rows.iter().any(has_both) && it.contains("right 42"));
    terminal.wait_for_last_row("1 other*");
    assert_eq!(host.names(), names);
    for name in &names {
        host.wait_for_field(name, "state", "running");
    }
    // The second was opened by a key, so it goes when its user leaves it, and its history with it.
    terminal.type_line("exit");
    terminal.wait_until("it to go", |_| host.names().len() == 1 && !host.has_stored("right 42"));
    assert!(host.has_stored("left 42"));
}

#[test]
fn rm_forgets_a_window_with_its_history_even_when_no_server_is_running() {
    let host = Host::new();
    kept_shell(&host, &[]);
    host.start(&["--in", "work", "--name", "second", "sh"]);
    say(&host, "second", "secret");
    host.ok(&["daemon", "stop"]);
    assert!(host.has_stored("secret 42"));
    host.ok(&["rm", "second"]);
    assert!(!host.has_stored("secret 42") && host.has_stored("first 42"));
    host.ok(&["rm", "work"]);
    assert!(host.kept_files().is_empty());
}

#[test]
fn nothing_restarts_a_kept_harness_but_its_user_and_reuse_resumes_it() {
    let host = Host::new();
    let run = ["--keep", "--reuse", "--name", "once", "sh", "-c", "echo run >> runs; exit 1"];
    let name = host.start(&run);
    assert_eq!(host.wait_for_exit("once"), 1);
    assert_eq!([&host.info("once")["state"], &host.info("once")["restart"]], ["exited", "no"]);
    host.ok(&["rm", "--exited"]);
    host.ok(&["daemon", "stop"]);
    assert_eq!(host.start(&run), name);
    host.wait_for_file("runs", "run\nrun\n");
}

#[test]
fn deaths_at_shutdown_remove_nothing_and_spoil_nothing() {
    let host = Host::new();
    let tidy = r"trap 'printf \\033[H\\033[2J\\033[3Jwiped\\n; exit 0' HUP TERM";
    let lasting = "seq 100; echo precious; while :; do read x; done";
    let windows = [("dies", ":"), ("tidies", tidy), ("late", tidy)];
    for (name, trap) in windows {
        let place: &[&str] = if name == "dies" { &["--keep"] } else { &["--in", "dies"] };
        let script = format!("{trap}; {lasting}");
        host.start(&[place, &["--rm", "--name", name, "sh", "-c", &script]].concat());
        host.wait_for_text(name, "precious");
    }
    let mut terminal = host.attach("dies");
    terminal.send("\x02%\x02-");
    terminal.wait_until("three regions", |_| host.info("late")["viewers"] == 1);
    host.ok(&["keep", "dies"]);

    // Programs first, with a save between them and the server.
    for name in ["dies", "tidies"] {
        signal(host.pid(name), Signal::SIGTERM);
        host.wait_for_field(name, "state", "exited");
    }
    terminal.wait_for("one region", |screen| !screen.contains("│"));
    host.ok(&["keep", "dies"]);
    signal(host.server_pid(), Signal::SIGTERM);
    wait_until_gone(&host);

    for (name, _) in windows {
        let logs = host.logs(name);
        assert!(logs.starts_with("1\n2\n") && logs.contains("precious"), "{name}: {logs}");
    }
    let mut terminal = host.terminal(80, 24, &["attach", "dies"]);
    terminal.wait_for("three regions", |screen| screen.contains("├"));
}

#[test]
fn the_first_save_of_a_loop_is_no_worse_than_the_file() {
    // It prints only in its first run, and clears everything when it is told to end.
    let script = r"trap 'printf \\033[H\\033[2J\\033[3J; exit 0' HUP
        [ -e ran ] || seq 100; echo run >> ran; while :; do read x; done";
    let preludes: [fn(&Host); 3] = [
        |host| {
            host.cut_power();
            host.ok(&["start", "job"]);
            host.wait_for_file("ran", "run\nrun\n");
        },
        |host| _ = host.ok(&["daemon", "upgrade"]),
        |host| {
            host.kill_loop();
            eventually("a new loop", || host.has_server());
        },
    ];
    for prelude in preludes {
        let host = Host::new();
        host.start(&["--keep", "--name", "job", "sh", "-c", script]);
        host.wait_for_text("job", "100");
        host.wait_for_file("ran", "run\n");
        host.ok(&["keep", "job"]);
        prelude(&host);
        host.ok(&["stop", "job"]);
        host.ok(&["daemon", "stop"]);
        let numbers: String = (1..=100).map(|it| format!("{it}\n")).collect();
        assert!(host.logs("job").starts_with(&numbers), "{}", host.logs("job"));
    }
}

#[test]
fn a_window_in_which_the_shutdown_was_typed_stays() {
    let host = Host::new();
    // As fish does, it exits with 0. The server hears of the shutdown just afterwards.
    let script = "trap '' HUP; read server
        (while kill -0 $$; do :; done; sleep 0.1; kill $server) </dev/null >/dev/null 2>&1 &";
    let name = host.start(&["--keep", "--rm", "sh", "-c", script]);
    host.run(&["send", "--enter", &name, &host.server_pid().to_string()]);
    wait_until_gone(&host);
    assert_eq!(host.json(&["list", "--stored"])[0]["name"], name);
}

#[test]
fn after_a_reboot_the_usual_ways_back_resume_the_session() {
    let host = Host::new();
    let name = kept_shell(&host, &[]);
    for line in [&["attach"][..], &["screen", "-r"], &["screen", "-DR", "work"]] {
        host.ok(&["daemon", "stop"]);
        let mut terminal = host.terminal(80, 24, line);
        terminal.wait_for_line("first 42");
        host.wait_for_field("work", "state", "running");
        assert_eq!(host.names(), [name.as_str()]);
    }
    host.ok(&["daemon", "stop"]);
    host.terminal(80, 24, &["screen", "-ls"]).wait_for_text("work is kept, and stopped");
    host.run(&["screen", "-r", "work"]).assert_failed(1, "no screen session found");
    assert!(!host.has_server());
}

#[test]
fn with_no_server_no_verb_denies_that_a_kept_window_exists() {
    let host = Host::new();
    let name = kept_shell(&host, &[]);
    host.ok(&["daemon", "stop"]);
    assert_eq!(host.info("work")["state"], "stopped");
    assert!(host.ok(&["capture", "work"]).contains("first 42"));
    host.run(&["send", "work", "x"]).assert_failed(1, &format!("harness start {name}"));
    for before in ["attach", "-r"] {
        assert!(host.ok(&["completions", "--line", "--", before, "wo"]).contains("\nwork"));
    }
    assert!(host.ok(&["doctor"]).contains("come back after a reboot: work"));
    fs::write(host.kept_files().remove(0), "rubbish").unwrap();
    assert!(host.ok(&["doctor"]).contains("is damaged"));
    assert!(!host.has_server());
}

#[test]
fn what_a_running_program_clears_or_ends_by_itself_is_believed() {
    let host = Host::new();
    kept_shell(&host, &[]);
    host.gate("gate");
    host.start(&["--in", "work", "--rm", "--name", "brief", "sh", "-c", "read x < gate"]);
    host.ok(&["keep", "work"]);
    host.ok(&["send", "--enter", "work", r"seq 100; echo; echo long$((6 * 7))"]);
    host.wait_until_stored("work", "long42");
    host.ok(&["send", "--enter", "work", r"printf '\033[H\033[2J\033[3J'; echo short$((6 * 7))"]);
    host.open_gate("gate");
    eventually("the window to go", || host.names().len() == 1);
    host.wait_until_stored("work", "short42");
    host.cut_power();
    assert_eq!(host.logs("work"), "short42\n$\n");
    assert_eq!(host.json(&["list", "--stored"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_program_that_outlived_its_server_is_ended_before_it_runs_again() {
    let host = Host::new();
    host.start(&["--keep", "--name", "job", "sh", "-c", "trap '' HUP; echo up; exec sleep 300"]);
    host.wait_for_text("job", "up");
    host.ok(&["keep", "job"]);
    let old = host.pid("job");
    host.kill_server();
    assert!(is_alive(old));
    host.ok(&["stop", "--timeout", "0", "job"]);
    assert!(!is_alive(old));
}

#[test]
fn a_death_of_the_loop_and_an_upgrade_lose_no_stored_history() {
    let host = Host::new();
    kept_shell(&host, &[]);
    host.ok(&["send", "--enter", "work", "seq 5000; echo end$((6 * 7))"]);
    host.wait_until_stored("work", "end42");
    host.kill_loop();
    eventually("a new loop", || host.has_server());
    host.ok(&["daemon", "upgrade"]);
    assert_eq!(host.info("work")["provenance"], "kept");
    say(&host, "work", "later");
    host.wait_until_stored("work", "later 42");
    host.cut_power();
    let logs = host.logs("work");
    assert!(logs.contains("first 42\n") && logs.contains("\n4000\n4001\n"), "{logs}");
    assert!(logs.contains("later 42\n"));
}

#[test]
fn a_session_of_screen_s_outlives_its_stand_in_if_it_is_kept() {
    let host = Host::new();
    host.ok(&["screen", "-dmS", "work", "sh"]);
    host.ok(&["screen", "-S", "work", "-X", "setenv", "TOKEN", "hunter2"]);
    host.ok(&["keep", "work"]);
    assert!(!host.has_stored("hunter2"));
    signal(host.info("work")["session_pid"].as_i64().unwrap() as i32, Signal::SIGTERM);
    host.wait_for_field("work", "state", "stopped");
    assert_eq!(host.kept_files().len(), 1);
}

#[test]
fn screen_s_words_at_a_detach_are_the_same_for_a_kept_session() {
    let host = Host::new();
    kept_shell(&host, &[]);
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_harness"), host.home.join("screen")).unwrap();
    let mut terminal = host.shell_terminal(80, 24, "exec ./screen -r");
    terminal.wait_for_line("first 42");
    terminal.send("\x01d");
    terminal.wait_for_text("[detached from ");
}

#[test]
fn what_cannot_be_kept_is_refused_with_the_cause() {
    let host = Host::new();
    host.write("harness.toml", "[harness.web]\nargs = ['cat']\n");
    host.ok(&["up"]);
    host.run(&["keep", "home"]).assert_failed(1, "is defined in a file");
    host.run(&["keep"]).assert_failed(2, "needs a NAME");
    let other = host.root.join("other.sock");
    let run = ["--socket", other.to_str().unwrap(), "run", "-d", "--keep", "touch", "ran"];
    host.run(&run).assert_failed(1, "another server owns");
    assert!(!host.home.join("ran").exists());
}
