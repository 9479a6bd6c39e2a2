//! `logs` of several harnesses, restarts in a log, and the names that a project's folder adds.

use regex_lite::Regex;
use serde_json::json;

use crate::projects::cats;
use crate::support::{Background, Host};

/// Each says what it is sent, and exits with 3 at `die`.
fn shop(names: &[&str]) -> Host {
    let host = Host::new();
    host.script(
        "parrot",
        "stty -echo; echo up; while read x; do [ $x != die ] || exit 3; echo $x; done",
    );
    let define = |name| format!("[harness.{name}]\nargs = ['./parrot']\nrestart_delay = 0\n");
    let harnesses: String = names.iter().map(define).collect();
    host.write("harness.toml", format!("[project]\nname = 'shop'\n{harnesses}"));
    host.ok(&["up"]);
    for name in names {
        host.wait_for_text(&format!("shop/{name}"), "^up$");
    }
    host
}

fn say(host: &Host, name: &str, word: &str) {
    let restarts = host.info(name)["restart_count"].as_u64().unwrap();
    host.ok(&["send", "--enter", name, word]);
    if word == "die" {
        // A `wait` that came before the exit would end with that run.
        host.wait_for_field(name, "restart_count", restarts + 1);
    }
    host.wait_for_text(name, if word == "die" { "^up$" } else { word });
}

fn without_times(text: &str) -> String {
    Regex::new(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d").unwrap().replace_all(text, "TIME").into()
}

#[test]
fn a_project_s_lines_come_in_the_order_of_their_writing_under_their_names() {
    let host = shop(&["db", "worker"]);
    for (name, word) in [("worker", "one"), ("db", "two"), ("worker", "die"), ("db", "three")] {
        say(&host, name, word);
    }
    let end = "worker | one\ndb     | two\nworker | --- restarted at TIME, after exit 3 ---\n\
        worker | up\ndb     | three\n";
    let all_end_so = || {
        for words in [&["logs", "shop"][..], &["logs", "db", "shop/worker", "db"], &["logs"]] {
            let text = without_times(&host.ok(words));
            assert!(text.ends_with(end) && text.lines().count() == 7, "{text}");
        }
    };
    all_end_so();
    host.ok(&["daemon", "upgrade"]);
    all_end_so();

    let last = host.json(&["logs", "-n", "1", "shop"]);
    let kinds: Vec<_> = last.as_array().unwrap().iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds, ["restart", "line", "line"]);
    assert_eq!(
        [&last[0]["code"], &last[2]["name"], &last[2]["text"]],
        [&json!(3), &json!("shop/db"), &json!("three")]
    );
    assert!(host.ok(&["logs", "--ansi", "shop"]).ends_with("\x1b[36mdb     |\x1b[0m three\n"));
    host.run(&["logs", "db", "nosuch"]).assert_failed(1, "no harness is named 'nosuch'");
}

#[test]
fn one_log_keeps_its_text_and_marks_restarts_on_stderr_even_those_of_an_earlier_server() {
    let host = shop(&["web"]);
    say(&host, "web", "die");
    host.ok(&["daemon", "stop"]);
    host.ok(&["up"]);
    host.wait_for_text("web", "^up$");
    assert_eq!(host.logs("shop"), "up\nup\nup\n");
    assert_eq!(
        without_times(&host.shell("harness logs web 2>&1").stdout),
        "up\nharness: shop/web restarted at TIME, after exit 3\n\
         up\nharness: shop/web restarted at TIME, by a new server\nup\n"
    );
}

#[test]
fn following_goes_through_restarts_stops_and_additions_until_all_have_ended() {
    let host = shop(&["a", "b"]);
    let mut logs = Background::piped(&mut host.command(&["logs", "-f", "-n", "1", "shop"]));
    let mut expect = |lines: &[&str]| {
        for line in lines {
            assert_eq!(
                without_times(logs.read_line().trim_end()).replace("b | up", "a | up"),
                line.replace("b | up", "a | up")
            );
        }
    };
    expect(&["a | up", "a | up"]);
    say(&host, "b", "one");
    expect(&["b | one"]);
    say(&host, "a", "die");
    expect(&["a | --- restarted at TIME, after exit 3 ---", "a | up"]);
    host.ok(&["stop", "shop/a"]);
    expect(&["a | --- ended with exit 143 ---"]);
    host.ok(&["start", "shop/a"]);
    expect(&["a | --- restarted at TIME, after exit 143 ---", "a | up"]);
    host.write("harness.toml", host.read("harness.toml") + "[harness.c]\nargs = ['./parrot']");
    host.ok(&["up"]);
    expect(&["c | up"]);
    host.ok(&["down"]);
    let outcome = logs.finish();
    assert_eq!((outcome.code, outcome.stdout.matches("ended with exit 143").count()), (0, 3));
}

#[test]
fn a_short_name_works_in_the_project_s_folder_unless_it_means_something_else() {
    let host = Host::new();
    host.write("webshop/harness.toml", cats(&["web", "db", "pad"]));
    host.write("webshop/src/file", "");
    let inside = |line: &str| host.shell(&format!("cd webshop/src && harness {line}"));
    inside("up").assert_ok();
    let pad = host.pad("cat");
    // `web` is also the start of all three names.
    assert_eq!(inside("--json describe web").json()["name"], "webshop/web");
    assert_eq!(inside("--json describe pad").json()["name"], pad);
    for line in [
        "send --enter db hello",
        "wait --for hello db",
        "capture db",
        "rename db store",
        "detach db",
    ] {
        inside(line).assert_ok();
    }
    assert!(inside("logs db").assert_ok().starts_with("hello\n"));
    assert_eq!(host.error_code(&["describe", "db"]), "unknown_harness");

    for name in ["db", "webshop"] {
        let mut terminal =
            host.shell_terminal(80, 24, &format!("cd webshop && harness attach {name}"));
        terminal.wait_for_text("store");
        host.wait_for_field("webshop/db", "viewers", 1);
        terminal.detach();
    }
}

#[test]
fn the_list_says_that_a_number_is_an_exit_status() {
    let host = Host::new();
    host.write("harness.toml", "[harness.a]\nargs = ['false']\nrestart_delay = 1000");
    host.ok(&["up"]);
    host.wait_for_field("home/a", "state", "restarting");
    assert!(host.ok(&["ls"]).contains("restarting (exit 1)"));
}
