//! The keys after the prefix that move between harnesses, start one or remove one.

use alacritty_terminal::term::TermMode;

use crate::picker::echoer;
use crate::support::{Host, Terminal};

/// Sends keys with a line right behind them, which must reach that harness.
#[track_caller]
pub fn expect_in(terminal: &mut Terminal, keys: &str, slug: &str) {
    let word = format!("w{}", terminal.raw.len());
    terminal.send(format!("{keys}{word}\r"));
    terminal.wait_for_line(&format!("{slug} got {word}"));
}

#[test]
fn each_key_goes_where_it_says_and_no_typing_is_lost() {
    let host = Host::new();
    let names = ["one", "two", "three"].map(|slug| echoer(&host, slug));
    let mut terminal = host.attach(&names[0]);
    for (keys, slug) in [
        ("\x02n", "two"),
        ("\x02 ", "three"),
        ("\x02\x0e", "one"),
        ("\x02p", "three"),
        ("\x021", "two"),
        ("\x02l", "three"),
        ("\x02l", "two"),
        ("\x02n\x02n", "one"),
        ("\x02wj\r", "two"),
        ("\x02\"jq", "two"),
    ] {
        expect_in(&mut terminal, keys, slug);
    }
    terminal.detach();
    terminal.assert_restored();
    assert!(terminal.screen().contains(&format!("harness attach {}", names[1])));
}

#[test]
fn no_history_is_poured_twice() {
    let host = Host::new();
    let names = ["a", "b"].map(|slug| {
        let lines = format!("n=0; while [ $n -lt 100 ]; do echo {slug}-$((n += 1)); done");
        let script = format!("{lines}; while read -r x; do echo {slug} got $x; done");
        let name = host.start(&["--name", slug, "sh", "-c", &script]);
        host.wait_for_text(&name, "-100");
        name
    });
    let mut terminal = host.attach(&names[0]);
    for slug in ["a", "b", "a", "b", "a"] {
        expect_in(&mut terminal, "", slug);
        terminal.send("\x02n");
    }
    expect_in(&mut terminal, "", "b");
    let lines = terminal.lines();
    let count = |wanted: String| lines.iter().filter(|line| **line == wanted).count();
    assert!((1..=70).all(|n| count(format!("a-{n}")) == 1), "{lines:?}");
    assert!((1..=100).all(|n| count(format!("b-{n}")) == 1), "{lines:?}");
}

#[test]
fn those_that_have_ended_are_passed_over_or_explained() {
    let host = Host::new();
    let one = echoer(&host, "one");
    host.wait_for_exit(&host.pad("exit 4"));
    let three = echoer(&host, "three");
    let mut terminal = host.attach(&one);
    expect_in(&mut terminal, "\x02n", "three");
    host.ok(&["rm", &one]);
    terminal.send("\x020");
    // The released client has the second wording.
    terminal.wait_for("its status", |it| it.contains("exit 4") || it.contains("exited 4"));
    expect_in(&mut terminal, "", "three");
    for (key, notice) in [("7", "no harness at 7"), ("l", "in before"), ("n", "no other harness")] {
        terminal.send(format!("\x02{key}"));
        terminal.wait_for_text(notice);
        expect_in(&mut terminal, "", "three");
    }
    terminal.send("\x02[");
    terminal.wait_for_text("/ search");
    host.ok(&["rm", &three]);
    terminal.send("q");
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.screen().contains(&format!("{three} was removed")));
}

#[test]
fn one_that_would_make_a_loop_is_passed_over() {
    let host = Host::new();
    let one = echoer(&host, "one");
    let outer = host.start(&["--name", "outer", "harness", "--prefix", "C-a", "attach", &one]);
    echoer(&host, "three");
    let mut terminal = host.attach(&outer);
    terminal.wait_for_line("I am one");
    expect_in(&mut terminal, "\x01n", "three");
    terminal.send("\x011");
    terminal.wait_for_text("inside itself");
    expect_in(&mut terminal, "", "three");
}

#[test]
fn a_new_shell_starts_in_the_same_folder_and_returns_when_it_exits() {
    let host = Host::new();
    host.write("site/marker", "in the site\n");
    let script = "while read -r x; do echo one got $x; done";
    let one = host.start(&["--workdir", "site", "sh", "-c", script]);
    let mut terminal = host.attach(&one);
    terminal.send("\x02ccat marker\r");
    terminal.wait_for_text("in the site");
    assert_eq!(host.names().len(), 2);
    terminal.type_line("exit");
    terminal.wait_until("the return", |_| host.info(&one)["viewers"] == 1);
    expect_in(&mut terminal, "", "one");
    assert_eq!(host.names(), [one]);
}

#[test]
fn removal_asks_and_moves_on() {
    let host = Host::new();
    let [one, two] = ["one", "two"].map(|slug| echoer(&host, slug));
    let mut terminal = host.attach(&one);
    terminal.send("\x02k");
    terminal.wait_for_text(&format!("remove {one}? (y/n)"));
    expect_in(&mut terminal, "n", "one");
    expect_in(&mut terminal, "\x02ky", "two");
    terminal.wait_until("it to go", |_| host.names() == [two.clone()]);
    terminal.send("\x02ky");
    assert_eq!(terminal.exit_code(), 0);
    terminal.assert_restored();
    assert!(terminal.screen().contains(&format!("{two} was removed")));
}

#[test]
fn a_refused_removal_is_explained() {
    let host = Host::new();
    host.write(".config/harness/harness.toml", "[harness.fixed]\nargs = [\"cat\"]\n");
    echoer(&host, "one");
    let mut terminal = host.attach("fixed");
    terminal.send("\x02ky");
    terminal.wait_for_text("cannot be removed");
    terminal.detach();
    assert_eq!(host.info("fixed")["state"], "running");
}

#[test]
fn help_names_the_prefix_and_any_key_returns() {
    let host = Host::new();
    let one = echoer(&host, "one");
    let mut terminal = host.viewer(80, 24, &["--prefix", "C-a", &one]);
    terminal.wait_for("the first paint", |it| it.has_line("I am one") && it.cursor == (1, 0));
    let before = terminal.screen();
    for key in ["x", "\x1b", "\x1b[A"] {
        terminal.send("\x01?");
        terminal.wait_for_text("send Ctrl-a to the program");
        terminal.send(key);
        terminal.wait_for("the same screen", |screen| *screen == before);
        assert!(!terminal.mode().contains(TermMode::ALT_SCREEN));
    }
    expect_in(&mut terminal, "", "one");
    terminal.send("\x01?\x01d");
    assert_eq!(terminal.exit_code(), 0);
}
