//! What a program is doing, by each kind of signal.

use serde_json::{Value, json};

use crate::support::{Host, Wire, recorder, report};

const QUERY: &str = "\x1b]7501;?\x1b\\";
const CLEAR: &str = "\x1b]7501;state=clear\x1b\\";

fn fields(host: &Host, name: &str) -> Value {
    let info = host.info(name);
    json!(["activity", "activity_kind", "activity_source", "message"].map(|it| &info[it]))
}

#[test]
fn a_report_is_in_the_info_the_events_the_table_and_describe() {
    let host = Host::new();
    let name = host.puppet(&[], "pad");
    assert_eq!(fields(&host, "pad"), json!([null, null, null, null]));
    assert!(host.info("pad")["activity_s"].is_null() && !host.ok(&["ls"]).contains("ACTIVITY"));
    let mut events = Wire::greeted(&host, &["events"]);
    let blocked = report("blocked:kind=permission:app=claude", "approve \u{202e}Bash");
    host.say("pad", &(report("working", "") + &blocked));
    let mut changes = std::iter::from_fn(|| events.receive()).map(|(_, event)| event);
    for state in ["working", "blocked"] {
        let event = changes.find(|it| it["kind"] == "activity_changed").unwrap();
        assert_eq!((&event["name"], &event["activity"]), (&json!(name), &json!(state)));
    }
    let meant = json!(["blocked", "permission", "osc7501", "approve \u{202e}Bash"]);
    assert_eq!(fields(&host, "pad"), meant);
    let table = host.ok(&["ls"]);
    assert!(table.contains(" blocked ") && table.contains(r"↳ approve \u{202e}Bash"), "{table}");
    assert!(host.ok(&["describe", "pad"]).contains("osc7501: claude says so"));

    let mut terminal = host.terminal(80, 24, &["ls"]);
    terminal.wait_for_line(r"  ↳ approve \u{202e}Bash");
    let mut picker = host.terminal(100, 24, &[]);
    picker.wait_for("the state and the message", |it| {
        it.contains("blocked ") && it.contains("approve")
    });
    host.say("pad", &report("error", "it broke"));
    picker.wait_for("the next", |it| it.contains("error ") && it.contains("it broke"));
}

#[test]
fn the_query_is_answered_once_and_before_the_one_behind_it() {
    let asking = r"\033]7501;?\033\\\033[c";
    let host = Host::new();
    host.recording_pad(asking);
    host.wait_for_file("input", &format!("{QUERY}\x1b[?62;22c"));

    // This terminal knows the protocol too.
    let host = Host::new();
    let mut terminal = host.terminal(80, 24, &["run", "sh", "-c", &recorder(asking)]);
    terminal.wait_for_text("READY");
    terminal.send(format!("{QUERY}."));
    terminal.wait_until("the key", |_| host.read("input").ends_with('.'));
    assert_eq!(host.read("input"), format!("{QUERY}\x1b[?6c."));
}

#[test]
fn a_terminal_gets_the_records_on_a_return_and_has_them_cleared_on_leaving() {
    let host = Host::new();
    host.puppet(&[], "pad");
    host.say("pad", &(report("idle", "") + &report("working:id=a:progress=7", "hi")));
    host.wait_for_activity("pad", "working", "osc7501");
    let record = "\x1b]7501;state=working:id=a:progress=7:msg=aGk=\x1b\\";
    for flags in [&["pad"][..], &["--ro", "pad"]] {
        let mut terminal = host.viewer(80, 24, flags);
        terminal.wait_until("the records", |it| it.count_raw(record) == 1);
        terminal.detach();
        let raw = String::from_utf8_lossy(&terminal.raw).into_owned();
        assert!(raw.rfind(CLEAR) > raw.rfind(record));
    }
}

#[test]
fn an_exit_keeps_a_result_and_drops_work() {
    let host = Host::new();
    for (state, left) in
        [("working", Value::Null), ("blocked", Value::Null), ("error", json!("error"))]
    {
        let name = host.start(&["printf", &report(state, "")]);
        host.wait_for_exit(&name);
        assert_eq!(host.info(&name)["activity"], left);
    }
}

#[test]
fn a_notification_s_text_is_the_message_until_a_send_which_clears_attention_too() {
    let host = Host::new();
    host.puppet(&[], "pad");
    host.say("pad", r"\033]777;notify;make;all done\a");
    host.wait_for_field("pad", "attention", true);
    assert_eq!(fields(&host, "pad"), json!([null, null, null, "make: all done"]));
    host.ok(&["send", "--enter", "pad", "ok"]);
    assert_eq!(
        (&host.info("pad")["attention"], &fields(&host, "pad")[3]),
        (&json!(false), &Value::Null)
    );
}

#[test]
fn titles_and_the_screen_decide_where_nothing_is_reported() {
    let host = Host::new();
    host.puppet(&[], "pad");
    for (output, state, source) in [
        (r"\033]0;✳ Topic\a", "idle", "title"),
        (r"\033]0;◐ Topic\a", "working", "title"),
        (r" Do you want to proceed?\n\033]0;✳ Topic\a", "blocked", "screen"),
        (r"\033[2J\033]0;◑ Topic\a", "working", "title"),
        (r"\033]0;✳ Topic\a", "done", "title"),
        (r"\033]0;notes\aPassword: ", "blocked", "screen"),
        (&report("idle", ""), "idle", "osc7501"),
    ] {
        host.say("pad", output);
        host.wait_for_activity("pad", state, source);
    }
}

#[test]
fn work_that_the_user_has_ended_is_not_done() {
    let host = Host::new();
    host.puppet(&[], "pad");
    host.say("pad", r"\033]0;✦  Working…\a");
    host.wait_for_activity("pad", "working", "title");
    host.ok(&["send", "--key", "Esc", "pad"]);
    host.say("pad", r"\033]0;◇  Ready\a");
    assert!(host.ok(&["wait", "--activity", "idle,done", "pad"]).ends_with(" idle\n"));
}

#[test]
fn a_user_s_rule_counts_after_a_reload_and_a_bad_one_names_its_line() {
    let (host, file) = (Host::new(), ".config/harness/harness.toml");
    host.puppet(&[], "pad");
    let rule =
        "[[activity]]\nprogram = 'sh'\nscreen = '^Pick'\nstate = 'blocked'\nkind = 'question'\n";
    for (good, bad, told) in [
        ("^Pick", "(", ":3: bad regex"),
        ("'blocked'", "'stuck'", ":4: bad value for 'state'"),
        ("'blocked'", "'done'", ":5: only a blocked state"),
        ("screen", "scren", ":3: unknown key 'scren'; the nearest is 'screen'"),
        ("screen = '^Pick'", "", ":1: this rule looks at nothing"),
        ("[[activity]]", "[activity]", ":1: wrong type for 'activity'"),
    ] {
        host.write(file, rule.replace(good, bad));
        host.run(&["reload"]).assert_failed(1, told);
    }
    host.write(file, rule);
    host.ok(&["reload"]);
    host.ok(&["daemon", "upgrade"]);
    host.say("pad", r"Pick a colour\n");
    host.wait_for_activity("pad", "blocked", "screen");
    assert_eq!(fields(&host, "pad"), json!(["blocked", "question", "screen", "Pick a colour"]));
}

#[test]
fn prompt_marks_tell_of_a_command_and_its_status() {
    let host = Host::new();
    host.puppet(&[], "pad");
    for (marks, state) in [
        ("D;0 A B", "idle"),
        ("C", "working"),
        ("D;0 A", "done"),
        ("C D;2 A", "error"),
        ("C D;130 A", "idle"),
    ] {
        let output: String = marks.split(' ').map(|mark| format!(r"\033]133;{mark}\a")).collect();
        host.say("pad", &output);
        host.wait_for_activity("pad", state, "prompt_marks");
    }
}

#[test]
fn a_shell_works_while_a_command_is_in_its_foreground_and_a_script_says_nothing() {
    for shell in ["sh", "bash"] {
        let host = Host::new();
        host.gate("go");
        let script = host.start(&["--name", "script", shell, "-c", "echo READY; cat; true"]);
        let name = host.start(&["--name", "pad", shell]);
        host.wait_for_activity(&name, "idle", "foreground");
        host.ok(&["send", "--enter", &name, "cat go"]);
        let either = ["wait", "--activity", "idle,working", &script, &name];
        assert_eq!(host.ok(&either), format!("{name} working\n"));
        host.open_gate("go");
        host.ok(&["wait", "--activity", "idle", &name]);
        // It may be over before anyone looks.
        host.ok(&["send", "--enter", &name, "echo ran >file"]);
        host.ok(&["wait", "--activity", "idle", &name]);
        assert_eq!(
            (host.read("file").as_str(), &host.info(&script)["activity"]),
            ("ran\n", &Value::Null)
        );
    }
}

#[test]
fn a_loop_in_a_shell_that_edits_its_line_is_work() {
    let host = Host::new();
    let name = host.start(&["bash", "--norc"]);
    host.wait_for_text(&name, r"\$ $");
    host.ok(&["send", &name, "read -r"]);
    host.ok(&["wait", "--activity", "idle", &name]);
    host.ok(&["send", "--enter", &name]);
    host.wait_for_activity(&name, "working", "foreground");
}

#[test]
fn an_agent_in_a_shell_counts_only_while_it_is_in_the_foreground() {
    for (kind, source) in [("reports", "osc7501"), ("titles", "title")] {
        let host = Host::new();
        let (agent, name) = (host.agent_program("agent"), host.start(&["sh"]));
        host.ok(&["send", "--enter", &name, &format!("echo $$; {agent} {kind}")]);
        host.wait_for_activity(&name, "idle", source);
        assert_eq!(host.run(&["ask", &name, "touch"]).code, 3);
        if kind == "reports" {
            host.ok(&["send", "--key", "C-z", &name]);
            host.wait_for_activity(&name, "idle", "foreground");
            host.ok(&["send", "--enter", &name, "fg"]);
            host.wait_for_activity(&name, "blocked", source);
        }
        host.ok(&["send", "--key", "C-c", &name]);
        host.wait_for_activity(&name, "idle", "foreground");
        host.ok(&["send", "--enter", &name, "cat"]);
        host.wait_for_activity(&name, "working", "foreground");
    }
}

#[test]
fn activity_and_a_wait_outlive_an_upgrade_and_activity_a_death_of_the_loop() {
    let host = Host::new();
    host.puppet(&[], "pad");
    host.say("pad", &report("working", ""));
    let mut wire = Wire::greeted(&host, &[]);
    wire.call(json!({ "id": 1, "op": "wait_activity", "name": "pad", "states": ["working"] }));
    wire.send(2, &json!({ "id": 2, "op": "wait_activity", "name": "pad", "states": ["blocked"] }));
    wire.call(json!({ "id": 3, "op": "list" }));
    host.ok(&["daemon", "upgrade"]);
    assert_eq!(host.info("pad")["activity"], "working");
    host.say("pad", &report("blocked:kind=auth", "log in"));
    assert_eq!(wire.receive().unwrap().1["data"]["message"], "log in");

    // By its next answer, the keeper has a screen that is newer than the report.
    host.ok(&["daemon", "upgrade"]);
    host.ok(&["rename", "pad", "pad"]);
    host.kill_loop();
    assert_eq!(fields(&host, "pad"), json!(["blocked", "auth", "osc7501", "log in"]));
}

#[test]
#[ignore = "needs tcsh"]
fn tcsh_is_a_shell_under_the_name_of_csh_too() {
    let host = Host::new();
    let name = host.pad(r#"ln -s "$(command -v tcsh)" csh && exec ./csh -f"#);
    host.wait_for_activity(&name, "idle", "foreground");
    host.ok(&["send", "--enter", &name, "sleep 100"]);
    host.wait_for_activity(&name, "working", "foreground");
}
