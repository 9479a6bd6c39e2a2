//! Hearing of a harness that is not in view: the line, the notification, the key and `notify`.

use crate::support::{Background, Host, eventually, report};

const CONFIG: &str = ".config/harness/harness.toml";
const NOTIFY: &str = r#"[settings]
notify = ["sh", "-c", 'echo "$HARNESS_EVENT $HARNESS_LABEL $HARNESS_EXIT_CODE|$HARNESS_MESSAGE" >>~/told']
"#;

#[test]
fn a_terminal_hears_of_another_session_and_the_key_goes_there() {
    let host = Host::new();
    host.session(["here"]);
    for label in ["ringer", "agent"] {
        host.puppet(&[], label);
    }
    let mut terminal = host.attach("here");
    host.say("ringer", r"I rang\a");
    terminal.wait_for_text("ringer rang");
    host.say("agent", &format!("I ask{}", report("blocked", "approve \u{202e}it")));
    let line = r"agent is blocked: approve \u{202e}it";
    terminal.wait_for_text(&format!("{line}  (Ctrl-b !)"));
    assert_eq!(terminal.count_raw(&format!("\x1b]9;harness: {line}\x07")), 1);

    // The one that is blocked stays in need when it has been seen.
    for text in ["I ask", "I rang", "I ask"] {
        terminal.send("\x02!");
        terminal.wait_for_line(text);
    }
    terminal.send("\x02!");
    terminal.wait_for_text("no other harness needs you");
    host.say("agent", &format!(r"{}\r\nI am done", report("done", "")));
    terminal.wait_for_text("I am done");
    assert_eq!(terminal.count_raw("\x1b]9;"), 2);
}

#[test]
fn the_status_line_marks_windows_and_names_the_one_in_need() {
    let host = Host::new();
    host.write(CONFIG, "[settings]\nalerts = false");
    host.session(["here"]);
    host.puppet(&["--in", "here"], "agent");
    let mut terminal = host.viewer(100, 24, &["here"]);
    for (state, mark) in [("working", "…"), ("error", "✗"), ("done", "✓"), ("blocked", "?")] {
        host.say("agent", &report(state, "approve Bash"));
        terminal.wait_for_last_row(&format!("1 agent{mark} "));
    }
    terminal.wait_for_last_row("agent blocked ");
    assert!(terminal.screen().last_row().contains("s: approve Bash"));
    assert_eq!(terminal.count_raw("\x1b]9;"), 0);
}

#[test]
fn a_notification_waits_for_the_end_of_the_program_s_sequence() {
    let host = Host::new();
    host.puppet(&[], "here");
    host.puppet(&["--in", "here"], "agent");
    let mut terminal = host.attach("here");
    terminal.wait_until_live(&host, "here");
    host.say("here", r"\033]2;a long");
    terminal.wait_until("half a title", |it| it.count_raw("]2;a long") == 1);
    host.say("agent", &report("done", ""));
    host.wait_for_activity("agent", "done", "osc7501");
    host.say("here", r"er title\a");
    terminal.wait_until("the notification", |it| it.count_raw("]9;harness: agent is done") == 1);
    assert_eq!(terminal.count_raw("]2;a longer title\x07"), 1);
}

#[test]
fn notify_runs_with_no_one_attached_and_gets_text_as_text() {
    let host = Host::new();
    host.write(CONFIG, NOTIFY);
    host.puppet(&[], "pad");
    host.say("pad", &report("blocked", "$(touch made) `touch made`"));
    let mut told = "blocked pad |$(touch made) `touch made`\n".to_owned();
    host.wait_for_file("told", &told);
    // Neither of these is news to whoever asked for it.
    host.ok(&["stop", "pad"]);
    host.ok(&["run", "--wait", "true"]);
    host.start(&["--rm", "--name", "job", "sh", "-c", "exit 7"]);
    told += "error job 7|\n";
    host.wait_for_file("told", &told);
}

#[test]
fn a_flood_of_news_is_a_few_alerts_and_the_last_word_is_among_them() {
    let host = Host::new();
    host.write(CONFIG, NOTIFY);
    host.puppet(&[], "pad");
    let began = std::time::Instant::now();
    for turn in 0..40 {
        host.say("pad", &report("blocked", &turn.to_string()));
        host.wait_for_field("pad", "message", turn.to_string());
    }
    eventually("the last", || host.read("told").contains("|39\n"));
    let allowed = 4 + began.elapsed().as_secs() as usize / 5;
    assert!(host.read("told").lines().count() <= allowed, "{}", host.read("told"));
}

#[test]
fn a_notify_that_cannot_run_is_in_the_log() {
    let host = Host::new();
    host.write(CONFIG, "[settings]\nnotify = ['no-such-program']");
    host.puppet(&[], "pad");
    host.say("pad", r"\a");
    eventually("the log", || host.server_logs().contains("`notify`, no-such-program: No such"));
    host.write(CONFIG, "[settings]\nnotify = 'say hello'");
    host.run(&["reload"]).assert_failed(1, ":2: wrong type for 'notify'");
}

#[test]
fn the_end_of_what_a_caller_waits_for_is_no_news_but_its_question_is() {
    let host = Host::new();
    host.write(CONFIG, NOTIFY);
    // The prompt marks a command's end only once the `exec` has gone.
    let prompt =
        r#"PS1='$(s=$?; [ -e held ] && rm held && read _ <late; printf "\033]133;D;$s\a")$ '"#;
    host.write(".shrc", prompt);
    host.gate("late");
    host.start(&["--name", "pad", "env", "ENV=.shrc", "sh"]);
    let line = r"printf '\033]133;C\a'; sh -c 'exit 3'";
    assert_eq!(host.run(&["exec", "pad", &format!(": >held; {line}")]).code, 3);
    host.open_gate("late");
    host.wait_for_activity("pad", "error", "prompt_marks");
    host.ok(&["send", "--enter", "pad", r"printf '\033]133;C\a'"]);
    eventually("the typed command's end", || !host.read("told").is_empty());
    let told = host.read("told");
    assert!(told.starts_with("done pad") && told.lines().count() == 1, "{told}");
    assert_eq!(host.run(&["exec", "pad", "exit 5"]).code, 5);

    let job = "printf Password:; read _ <late; exit 6";
    let mut caller =
        Background::start(host.command(&["run", "--wait", "--name", "job", "sh", "-c", job]));
    let told = told + "blocked job |Password:\n";
    host.wait_for_file("told", &told);
    host.open_gate("late");
    assert_eq!(caller.exit_code(), 6);
    host.start(&["--name", "last", "true"]);
    host.wait_for_file("told", &(told + "done last 0|\n"));
}
