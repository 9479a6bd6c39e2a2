//! `ask` and `wait --activity`, with a stand-in agent.

use crate::support::{Background, Host, report};

const KINDS: [&str; 2] = ["reports", "titles"];

fn with_agent(kind: &str) -> (Host, String) {
    let host = Host::new();
    let name = host.start(&["--name", "pad", &host.agent_program("agent"), kind]);
    (host, name)
}

#[test]
fn each_ask_returns_at_the_end_of_its_own_turn() {
    for kind in KINDS {
        let (host, _) = with_agent(kind);
        for turn in 0..20 {
            assert_eq!(host.ok(&["ask", "pad", &format!("prompt {turn}")]), "done\n");
            assert!(host.read("heard").ends_with(&format!("prompt {turn}\n")));
        }
        assert_eq!(host.read("heard").lines().count(), 20);
        let outcome = host.run(&["ask", "pad", "fail"]);
        assert!(outcome.code == 1 && outcome.stdout.starts_with("error: "), "{outcome:?}");
        assert_eq!(host.run_with_input(&["ask", "pad", "-"], b"again\n").assert_ok(), "done\n");
    }
}

#[test]
fn ask_never_types_into_a_dialog_and_send_warns_that_it_has() {
    for kind in KINDS {
        let (host, _) = with_agent(kind);
        for (prompt, sent) in [("touch", true), ("no, do not run that", false)] {
            let outcome = host.run(&["--json", "ask", "pad", prompt]);
            let json = outcome.json();
            assert_eq!(
                (outcome.code, &json["activity"], &json["sent"]),
                (3, &"blocked".into(), &sent.into())
            );
        }
        assert!(host.run(&["send", "--enter", "pad", "yes"]).stderr.contains("was blocked"));
        // The dialog is from before the send.
        assert!(host.ok(&["wait", "--activity", "blocked,done", "pad"]).ends_with(" done\n"));
        assert_eq!(host.read("heard"), "touch\nyes\n");
        assert_eq!(host.run(&["send", "--enter", "pad", "more"]).stderr, "");
    }
}

#[test]
fn the_server_refuses_a_prompt_once_the_agent_has_moved_on() {
    let host = Host::new();
    host.puppet(&[], "pad");
    host.say("pad", &report("idle", ""));
    let turn = host.json(&["wait", "--activity", "idle", "pad"])["turn"].clone();
    host.say("pad", &report("blocked", ""));
    let now = host.json(&["wait", "--activity", "blocked", "pad"])["turn"].clone();
    let mut wire = crate::support::Wire::greeted(&host, &[]);
    for turn in [turn, now] {
        let send =
            serde_json::json!({ "op": "send", "name": "pad", "keys": ["Enter"], "turn": turn });
        assert_eq!(wire.call(send).1["code"], "not_ready");
    }
}

#[test]
fn asks_wait_for_work_to_end_and_take_turns() {
    let (host, _) = with_agent("reports");
    host.gate("thought");
    host.wait_for_activity("pad", "idle", "osc7501");
    host.ok(&["send", "--enter", "pad", "slow"]);
    host.wait_for_activity("pad", "working", "osc7501");
    assert_eq!(host.run(&["ask", "--timeout", "100ms", "pad", "late"]).code, 124);
    let asks =
        ["a", "b", "c"].map(|prompt| Background::start(host.command(&["ask", "pad", prompt])));
    host.open_gate("thought");
    assert_eq!(asks.map(|mut ask| ask.exit_code()), [0; 3]);
    let heard = host.read("heard");
    let mut heard: Vec<&str> = heard.lines().collect();
    heard.sort_unstable();
    assert_eq!(heard, ["a", "b", "c", "slow"]);
}

#[test]
fn an_enter_that_is_lost_is_pressed_again() {
    let (host, _) = with_agent("reports");
    assert_eq!(host.ok(&["ask", "pad", "deaf"]), "done\n");
    assert_eq!(host.read("heard"), "deaf\n\n");
}

#[test]
fn a_turn_with_no_report_is_known_by_the_empty_input() {
    let host = Host::new();
    let done = report("done", "");
    host.pad(&format!(
        r#"printf '{done}'; while printf '> '; read -r it; do echo "$it" >>heard; done"#
    ));
    host.wait_for_text("pad", ">");
    assert_eq!(
        (host.ok(&["ask", "pad", "hi"]), host.read("heard")),
        ("done\n".into(), "hi\n".into())
    );
}

#[test]
fn ask_fails_if_the_agent_ends_and_types_nothing_at_a_shell() {
    let (host, _) = with_agent("reports");
    host.run(&["ask", "pad", "quit"]).assert_failed(1, "exited with status 4");
    let shell = host.start(&["sh"]);
    host.run(&["ask", &shell, "touch made"]).assert_failed(1, "harness exec");
    host.ok(&["send", "--enter", &shell, "./agent reports"]);
    host.run(&["ask", &shell, "quit"]).assert_failed(1, "the agent has ended");
    let mute = host.start(&["cat"]);
    assert_eq!(host.run(&["ask", "--timeout", "100ms", &mute, "hello"]).code, 124);
    assert!(!host.logs(&shell).contains("touch") && host.logs(&mute).is_empty());
}

#[test]
fn a_wait_takes_the_first_of_several_and_passes_over_one_that_has_ended() {
    let host = Host::new();
    let (ended, name) = (host.start(&["true"]), host.puppet(&[], "b"));
    host.puppet(&[], "a");
    host.wait_for_exit(&ended);
    let mut wait =
        Background::start(host.command(&["wait", "--activity", "done,error", &ended, "a", "b"]));
    host.say("a", &report("working", ""));
    host.say("b", &report("error", ""));
    assert_eq!((wait.read_rest(), wait.exit_code()), (format!("{name} error\n"), 0));

    host.ok(&["send", "b", "x"]);
    assert_eq!(host.run(&["wait", "--activity", "error", "--timeout", "0", "b"]).code, 124);
    host.say("b", &report("error", ""));
    host.ok(&["wait", "--activity", "error", "b"]);

    assert_eq!(host.error_code(&["wait", "--activity", "done", &ended]), "not_running");
    assert_eq!(host.error_code(&["wait", "--activity", "done", "a", "typo"]), "unknown_harness");
    host.run(&["wait", "--activity", "busy", "a"]).assert_failed(2, "working, blocked");
    host.run(&["wait", "a", "b"]).assert_failed(2, "unless --activity");
}
