//! Sessions from the command line: adding windows, naming them, labels, and removing them all.

use serde_json::json;

use crate::support::{Host, Wire, eventually};

/// The session `work`, of three windows that each run `cat`. Returns their names.
pub fn work(host: &Host) -> [String; 3] {
    [
        host.start(&["--name", "work", "cat"]),
        host.start(&["--in", "work", "--name", "edit", "cat"]),
        host.start(&["--in", "edit", "--name", "tail", "cat"]),
    ]
}

fn place(host: &Host, name: &str) -> String {
    let info = host.info(name);
    format!("{}:{}", info["session"].as_str().unwrap(), info["window"])
}

#[test]
fn a_window_keeps_its_number_and_the_session_outlives_the_first() {
    let host = Host::new();
    let [first, _, third] = work(&host);
    assert_eq!(place(&host, &third), format!("{first}:2"));
    host.ok(&["rm", "work:0", "work:1"]);
    assert_eq!(place(&host, &third), format!("{first}:2"));
    host.run(&["logs", "work"]).assert_failed(1, "work:2");
    host.run(&["attach", "work"]).assert_failed(1, "needs a terminal");
    for (session, number) in [("work", 0), (&first, 1), ("work:2", 3)] {
        let added = host.start(&["--in", session, "cat"]);
        assert_eq!(place(&host, &added), format!("{first}:{number}"));
    }
}

#[test]
fn a_session_that_is_not_there_starts_nothing() {
    let host = Host::new();
    host.run(&["run", "-d", "--in", "work", "cat"]).assert_failed(1, "no server is running");
    assert!(!host.socket().exists());
    let only = host.pad("cat");
    assert_eq!(host.error_code(&["run", "--in", "work", "cat"]), "unknown_harness");
    assert_eq!(host.names(), [only]);
}

#[test]
fn a_project_is_a_session() {
    let host = Host::new();
    host.write("shop/harness.toml", "[harness.web]\nargs = ['cat']\n[harness.db]\nargs = ['cat']");
    host.shell("cd shop && harness up").assert_ok();
    host.run(&["attach"]).assert_failed(1, "needs a terminal");
    let added = host.start(&["--in", "shop", "cat"]);
    let places = ["shop/web", "shop/db", &added].map(|name| place(&host, name));
    assert_eq!(places, ["shop:0", "shop:1", "shop:2"]);
    host.ok(&["rm", "--session", "shop/db"]);
    assert!(host.names().is_empty());
}

#[test]
fn attach_returns_to_the_window_that_was_last_shown() {
    let host = Host::new();
    let [_, _, third] = work(&host);
    host.ok(&["send", &third, "the third"]);
    host.attach(&third).detach();
    host.ok(&["rm", "work:0"]);
    for line in [&["attach"][..], &["attach", "work"], &["-r", "work"]] {
        let mut terminal = host.terminal(80, 24, line);
        terminal.wait_for_line("the third");
        terminal.detach();
    }
    let mut terminal =
        host.terminal(80, 24, &["run", "--in", "work", "sh", "-c", "stty size; cat"]);
    terminal.wait_for_line("23 80");
    assert_eq!(host.info("work:0")["rows"], 23);
}

#[test]
fn every_verb_takes_a_number_and_a_label() {
    let host = Host::new();
    let [first, second, _] = work(&host);
    host.ok(&["rename", &second, "my notes"]);
    host.ok(&["rename", "--session", &second, "día"]);
    for name in ["día:1", &format!("{first}:1"), "work:1", "my notes", "edit"] {
        host.ok(&["send", "--enter", name, "hello"]);
        assert_eq!(host.wait_for_text(name, "hello"), "hello");
        for verb in ["describe", "logs", "capture", "detach"] {
            assert_eq!(host.json(&[verb, name])["name"], *second, "{verb} {name}");
        }
        for verb in ["stop", "start", "restart"] {
            assert_eq!(host.json(&[verb, name, "día:2"])[0]["name"], *second, "{verb} {name}");
        }
        host.attach(name).detach();
    }
    host.run(&["logs", "día:7"]).assert_failed(1, "has no window 7");
}

#[test]
fn a_rename_is_announced_and_an_empty_one_takes_the_label_off() {
    let host = Host::new();
    let [first, second, _] = work(&host);
    let mut events = Wire::greeted(&host, &["events"]);
    assert_eq!(host.json(&["rename", "work:1", "vi"]), json!({ "name": second, "label": "vi" }));
    let event = std::iter::from_fn(|| events.receive()).find(|it| it.1["kind"] == "label_changed");
    let event = event.unwrap().1;
    assert_eq!([&event["name"], &event["label"], &event["session_label"]], [&second, "vi", "work"]);
    assert_eq!(
        host.json(&["rename", "--session", "vi", ""]),
        json!({ "name": first, "label": null })
    );
    host.ok(&["rename", "vi", ""]);
    let info = host.info(&second);
    assert!(info["label"].is_null() && info["session_label"].is_null(), "{info}");
    assert_eq!(host.error_code(&["rename", "vi", "x"]), "unknown_harness");
    host.run(&["rename", &second]).assert_failed(2, "needs NAME TEXT");
}

#[test]
fn reuse_still_finds_what_has_been_renamed() {
    let host = Host::new();
    let lines = [&["--reuse", "--name", "сайт", "cat"][..], &["--reuse", "cat", "-u"]];
    let names = lines.map(|line| host.start(line));
    for label in ["one", "two"] {
        for name in &names {
            host.ok(&["rename", name, label]);
        }
        host.ok(&["daemon", "upgrade"]);
        assert_eq!(lines.map(|line| host.start(line)), names);
    }
}

#[test]
fn removing_sessions_goes_on_past_what_cannot_be_removed() {
    let host = Host::new();
    host.write(".config/harness/harness.toml", "[harness.fixed]\nargs = ['cat']\n");
    let other = host.pad("cat");
    work(&host);
    host.start(&["--in", "fixed", "cat"]);
    let outcome = host.run(&["rm", "--session", "fixed", "nosuch", "work", "tail"]);
    outcome.assert_failed(1, "nosuch");
    assert!(outcome.stderr.contains("fixed"), "{outcome:?}");
    assert_eq!(outcome.stdout.matches(": removed\n").count(), 4, "{outcome:?}");
    assert_eq!(host.names(), ["fixed", &other]);
    host.run(&["rm", "--session", "--exited"]).assert_failed(2, "needs a NAME");
}

#[test]
fn removal_never_guesses_among_sessions_and_works_from_inside() {
    let host = Host::new();
    let own =
        host.start(&["--name", "twin", "sh", "-c", "read x; harness rm --session twin:0; cat"]);
    let ended = host.start(&["--name", "twin", "true"]);
    host.wait_for_exit(&ended);
    assert_eq!(host.error_code(&["rm", "--session", "twin"]), "ambiguous_name");
    host.ok(&["rm", &ended]);
    for _ in 0..5 {
        host.start(&["--in", &own, "cat"]);
    }
    let other = host.pad("cat");
    host.ok(&["send", "--enter", &own, ""]);
    eventually("the session to go", || host.names() == [&*other]);
}

#[test]
fn sessions_and_labels_are_completed() {
    let host = Host::new();
    let [first, ..] = work(&host);
    host.ok(&["rename", "edit", "vim"]);
    let offers = |line: &str| {
        host.shell(&format!("harness completions --line -- {line} | cut -f1")).assert_ok()
    };
    for line in ["run --in ''", "rm --session ''", "rename --session w"] {
        assert_eq!(offers(line), "words\nwork\n", "{line}");
    }
    assert_eq!(offers("attach w"), format!("words\n{first}\nwork\n"));
    assert_eq!(offers("logs v"), "words\nvim\n");
    assert_eq!(offers("stop work:"), "words\nwork:0\nwork:1\nwork:2\n");
}

#[test]
fn screen_s_flags_see_one_session_with_its_windows() {
    let host = Host::new();
    let [first, second, third] = work(&host);
    host.ok(&["rename", &first, "top"]);
    let mut viewer = host.attach(&third);
    let listing = host.ok(&["-ls"]);
    assert!(listing.contains(".work\t") && listing.contains("(Attached)\n1 Socket"), "{listing}");
    assert_eq!(host.ok(&["-S", "work", "-Q", "windows"]), "0 top  1 cat  2 cat");
    host.ok(&["-d", "work"]);
    assert_eq!(viewer.exit_code(), 0);
    host.ok(&["-S", "work", "-p", "1", "-X", "stuff", "by number\n"]);
    host.wait_for_text(&second, "by number");
    host.ok(&["-S", "work:1", "-X", "stuff", "by name\n"]);
    host.wait_for_text(&second, "by name");
    host.ok(&["-S", "work", "-p", "top", "-X", "kill"]);
    assert_eq!(host.names(), [second, third]);
    let mut terminal = host.terminal(80, 24, &["-r", "work", "-p", "1"]);
    terminal.wait_for_line("by name");
    terminal.detach();
    let other = host.pad("cat");
    host.ok(&["-S", "work", "-X", "quit"]);
    assert_eq!(host.names(), [other]);
}
