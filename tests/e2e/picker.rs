//! The picker, through a PTY.

use alacritty_terminal::term::TermMode;
use nix::sys::signal::Signal;

use crate::support::{Host, Screen, Terminal, signal};

/// A harness that says `I am SLUG`, and then answers each line.
pub fn echoer(host: &Host, slug: &str) -> String {
    let script =
        format!("echo I am {slug}; while read -r line; do echo \"{slug} got $line\"; done");
    let name = host.start(&["--name", slug, "sh", "-c", &script]);
    host.wait_for_text(&name, "I am");
    name
}

fn row_has(screen: &Screen, words: &[&str]) -> bool {
    screen.rows.iter().any(|row| words.iter().all(|word| row.contains(word)))
}

#[track_caller]
fn wait_for_row(terminal: &mut Terminal, words: &[&str]) {
    terminal.wait_for(&format!("a row with {words:?}"), |screen| row_has(screen, words));
}

fn open(host: &Host) -> Terminal {
    let mut terminal = host.terminal(80, 24, &[]);
    terminal.wait_for_text("q quit");
    terminal
}

#[test]
fn without_a_terminal_there_is_help_or_an_error() {
    let host = Host::new();
    assert!(host.ok(&[]).contains("Usage: harness"));
    host.run(&["attach"]).assert_failed(1, "no harness is running");
    echoer(&host, "one");
    host.run(&["attach"]).assert_failed(1, "needs a terminal");
    echoer(&host, "two");
    host.run(&["attach"]).assert_failed(1, "several harnesses");
}

#[test]
fn with_nothing_to_list_it_shows_how_to_start_and_starts_no_server() {
    let host = Host::new();
    let mut terminal = open(&host);
    terminal.wait_for_text("harness run PROGRAM");
    assert!(!host.socket().exists());
    let name = echoer(&host, "late");
    wait_for_row(&mut terminal, &[&name, "running"]);
    terminal.send("q");
    assert_eq!(terminal.exit_code(), 0);
    terminal.assert_restored();
    assert!(terminal.lines().is_empty());
}

#[test]
fn a_shell_starts_the_server_and_takes_keys_typed_ahead() {
    let host = Host::new();
    let mut terminal = open(&host);
    terminal.send("cecho $((6 * 7))\r");
    terminal.wait_for("the answer", |screen| screen.rows.iter().any(|row| row.ends_with("42")));
    terminal.type_line("exit 3");
    assert_eq!(terminal.exit_code(), 3);
    terminal.assert_restored();
}

#[test]
fn it_previews_moves_filters_and_attaches() {
    let host = Host::new();
    let (one, two) = (echoer(&host, "one"), echoer(&host, "two"));
    let mut terminal = host.terminal(80, 24, &["attach"]);
    terminal.wait_for_line("I am one");
    host.ok(&["send", "--enter", &one, "news"]);
    terminal.wait_for_line("one got news");
    terminal.send("\x1b[B");
    terminal.wait_for_line("I am two");
    terminal.send("k");
    terminal.wait_for_line("I am one");
    terminal.send("/zzz");
    terminal.wait_for_text("Nothing matches");
    terminal.send("\x15TWO");
    terminal.wait_for("one row", |screen| screen.contains(&two) && !screen.contains(&one));
    terminal.send("\rhello\r");
    terminal.wait_for_line("two got hello");
    assert!(!terminal.mode().contains(TermMode::ALT_SCREEN));
    terminal.detach();
    terminal.assert_restored();
}

#[test]
fn it_follows_events_and_shows_titles_as_text() {
    let host = Host::new();
    let name = host.pad(r"read x; printf '\033]2;busy\007\007'; read x; exit 7");
    let mut terminal = open(&host);
    host.ok(&["send", "--enter", &name, ""]);
    wait_for_row(&mut terminal, &[&format!("! {name}"), "busy"]);
    host.ok(&["send", "--enter", &name, ""]);
    // The released client has the second wording.
    terminal.wait_for("its status", |screen| {
        ["exit 7", "exited 7"].iter().any(|status| row_has(screen, &[&name, status]))
    });
    host.start(&["--name", "odd", "sh", "-c", "cat", "\x1b]52;c;eA==\x07\nx"]);
    terminal.wait_for_text(r"\e]52;c;eA==\u{7}\nx");
    assert_eq!(terminal.count_raw("\x1b]52"), 0);
    host.ok(&["rm", &name]);
    terminal.wait_for("it to go", |screen| !screen.contains(&name));
}

#[test]
fn it_stops_restarts_and_removes_after_asking() {
    let host = Host::new();
    let name = echoer(&host, "one");
    let mut terminal = open(&host);
    // Neither a no nor a paste is a yes.
    terminal.send("xn\x1b[200~xy\x1b[201~s");
    terminal.wait_for_text(&format!("stop {name}? (y/n)"));
    terminal.send("y");
    wait_for_row(&mut terminal, &[&name, "stopped"]);
    terminal.send("\r");
    terminal.wait_for_text("/ search");
    terminal.send("qr");
    wait_for_row(&mut terminal, &[&name, "running"]);
    let pid = host.pid(&name);
    terminal.send("ry");
    terminal.wait_until("a new run", |_| {
        host.info(&name)["pid"].as_i64().is_some_and(|new| new != i64::from(pid))
    });
    terminal.send("xy");
    terminal.wait_for_text("Nothing is running");
    assert!(host.names().is_empty());
}

#[test]
fn a_slow_stop_does_not_hold_it() {
    let host = Host::new();
    let slow = host.pad("trap '' HUP TERM; echo ready; cat");
    host.wait_for_text(&slow, "ready");
    echoer(&host, "two");
    let mut terminal = open(&host);
    terminal.send("xy");
    wait_for_row(&mut terminal, &[&slow, "stopping"]);
    terminal.send("j\rhi\r");
    terminal.wait_for_line("two got hi");
    assert_eq!(host.info(&slow)["state"], "stopping");
    host.ok(&["rm", "--force", &slow]);
}

#[test]
fn a_read_only_viewer_changes_nothing() {
    let host = Host::new();
    let names = [echoer(&host, "one"), echoer(&host, "two")];
    let pid = host.pid(&names[0]);
    let mut terminal = host.terminal(80, 24, &["attach", "--ro"]);
    terminal.wait_for_text("q quit");
    terminal.send("xysyryc");
    terminal.wait_for_text("read-only");
    terminal.send("\r\x02ky\x02c");
    terminal
        .wait_for("the notice", |screen| screen.contains("read-only") && !screen.contains("NAME"));
    terminal.detach();
    assert_eq!((host.names(), host.pid(&names[0])), (names.to_vec(), pid));
}

#[test]
fn it_fits_any_size_and_keeps_up_with_a_flood() {
    let host = Host::new();
    host.pad(r"while :; do printf '\033]2;%s\007日本語 %s\n' $((n += 1)) $n; done");
    let two = echoer(&host, "two");
    let mut terminal = open(&host);
    terminal.wait_for_text("日本語");
    for (cols, rows) in [(2, 1), (5, 2), (12, 3), (30, 6)] {
        let before = terminal.raw.len();
        terminal.resize(cols, rows);
        terminal.wait_until("a redraw", |terminal| terminal.raw.len() > before);
    }
    terminal.send("G");
    wait_for_row(&mut terminal, &["> 1", &two, "running"]);
    terminal.send("q");
    assert_eq!(terminal.exit_code(), 0);
    terminal.assert_restored();
}

#[test]
fn a_signal_sent_while_it_is_suspended_is_not_lost() {
    let host = Host::new();
    let name = echoer(&host, "one");
    for mut terminal in [open(&host), host.attach(&name)] {
        terminal.wait_for_line("I am one");
        signal(terminal.pid(), Signal::SIGTSTP);
        terminal.wait_until("its own modes", |it| !it.is_raw());
        signal(terminal.pid(), Signal::SIGTERM);
        terminal.wait_until("the end", |it| {
            signal(it.pid(), Signal::SIGCONT);
            it.screen().contains("signal 15")
        });
        assert_eq!(terminal.exit_code(), 143);
        terminal.assert_restored();
    }
}

#[test]
fn a_signal_or_the_servers_death_leaves_the_terminal_restored() {
    for (keys, sign) in [("", "x remove"), ("[", "/ search"), ("?", "any key")] {
        let host = Host::new();
        echoer(&host, "one");
        let [mut signalled, mut cut_off, mut orphaned] = [(); 3].map(|()| {
            let mut terminal = open(&host);
            terminal.send(keys);
            terminal.wait_for_text(sign);
            terminal
        });
        signal(signalled.pid(), Signal::SIGTSTP);
        signalled
            .wait_until("its own modes", |it| !it.is_raw() && it.mode() == TermMode::default());
        signalled.wait_until("the picker again", |it| {
            signal(it.pid(), Signal::SIGCONT);
            it.screen().contains(sign)
        });
        signal(signalled.pid(), Signal::SIGTERM);
        assert_eq!(signalled.exit_code(), 143);
        signalled.assert_restored();
        cut_off.hang_up();
        assert_eq!(cut_off.exit_code(), 129);
        host.kill_server();
        assert_eq!(orphaned.exit_code(), 1);
        orphaned.assert_restored();
        assert!(orphaned.screen().contains("the server has gone"));
    }
}
