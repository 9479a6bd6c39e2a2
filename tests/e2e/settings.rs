//! The status line's setting, a prefix of any key, and `[keys]`, as the client reads them.

use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::support::{Host, Task, Wire};

const GLOBAL: &str = ".config/harness/harness.toml";

/// Runs a line at a terminal, against a mock of a server with a session of two windows. The first
/// attach ends so that the client attaches again. Returns the `scratch_run`, if any, and the attaches.
fn sent_by(host: &Host, rows: u16, line: &str) -> (Value, Vec<Value>) {
    let socket = host.home.join("mock");
    let listener = UnixListener::bind(&socket).unwrap();
    let server = Task::start(move || {
        let mut wire = Wire::over(listener.accept().unwrap().0);
        let (mut run, mut attaches) = (Value::Null, Vec::new());
        while let Some((kind, message)) = wire.receive() {
            match kind {
                1 => wire.send(1, &json!({ "proto_version": "1.0", "daemon_version": "9" })),
                5 => {
                    let reason = if attaches.is_empty() { "key" } else { "detached" };
                    wire.send(8, &json!({ "reason": reason, "name": "one", "trail": {} }));
                    attaches.push(message);
                }
                _ => {
                    let window =
                        |name| json!({ "name": name, "state": "running", "session": "work" });
                    let data = match message["op"].as_str().unwrap() {
                        "list" => json!([window("one"), window("two")]),
                        "session" => json!({ "name": "work" }),
                        _ => {
                            run = message.clone();
                            json!({ "name": "two" })
                        }
                    };
                    wire.send(
                        3,
                        &json!({ "id": message["id"], "op": message["op"], "data": data }),
                    );
                }
            }
        }
        (run, attaches)
    });
    let mut terminal = host.shell_terminal(80, rows, &format!("HARNESS_SOCKET=mock {line}"));
    assert_eq!(terminal.exit_code(), 0, "{line}: {:?}", terminal.screen());
    std::fs::remove_file(socket).unwrap();
    server.finish("the client to leave")
}

#[test]
fn a_program_starts_with_the_size_that_its_status_line_leaves() {
    let host = Host::new();
    host.write("on.toml", "[settings]\nstatus = 'on'\n");
    for (rows, line, expected, status) in [
        (24, "harness run", 24, json!("auto")),
        (24, "harness run --in one", 23, json!("auto")),
        (24, "harness run -d --in one", 24, Value::Null),
        (24, "harness run --in one --size 80x30", 30, json!("auto")),
        (24, "HARNESS_STATUS=off harness run --in one", 24, json!("off")),
        (24, "harness --config on.toml run", 23, json!("on")),
        (24, "HARNESS_STATUS=auto harness --config on.toml run", 24, json!("auto")),
        (24, "harness -S web", 24, json!("off")),
        (24, "HARNESS_STATUS=on harness -S web", 23, json!("on")),
        (2, "HARNESS_STATUS=on harness run", 2, json!("on")),
    ] {
        let (run, attaches) = sent_by(&host, rows, &format!("{line} cat"));
        assert_eq!(run["rows"], expected, "{line}");
        assert_eq!(json!(attaches)[0]["commands"]["status"], status, "{line}");
    }
}

#[test]
fn only_a_name_that_the_user_gave_may_mean_a_session() {
    let host = Host::new();
    for (line, name, or_session) in [
        ("harness attach wo", "wo", true),
        ("harness attach", "work", true),
        ("harness -r", "work", true),
        ("harness run cat", "two", false),
    ] {
        let (_, attaches) = sent_by(&host, 24, line);
        let sent: Vec<Value> =
            attaches.iter().map(|it| json!([it["name"], it["or_session"]])).collect();
        assert_eq!(sent, [json!([name, or_session]), json!(["one", false])], "{line}");
    }
}

#[test]
fn an_attach_has_the_keys_and_the_prefix_by_name_and_as_a_byte() {
    let host = Host::new();
    let keys = "[keys]\nv = 'last'\n'C-Left' = 'previous'\nk = false\nc = ''\n";
    host.write(GLOBAL, format!("[settings]\nprefix = '`'\n{keys}"));
    for (line, prefix) in [
        ("harness attach", json!(["`", 96])),
        ("HARNESS_PREFIX=f12 harness attach", json!(["F12", 2])),
        ("harness --prefix ^A attach", json!(["Ctrl-a", 1])),
        ("harness --prefix none attach", json!([null, null])),
        ("harness -e§§ -r", json!(["§", 2])),
    ] {
        let attach = sent_by(&host, 24, line).1.remove(0);
        assert_eq!(json!([attach["commands"]["prefix"], attach["prefix"]]), prefix, "{line}");
        let keys = json!([["v", "last"], ["C-Left", "previous"], ["k", "none"], ["c", "none"]]);
        assert_eq!(attach["commands"]["keys"], keys);
    }
}

#[test]
fn a_bad_setting_or_binding_names_its_line() {
    let host = Host::new();
    host.shell("HARNESS_STATUS=always harness run cat").assert_failed(2, "auto, on or off");
    host.run(&["--prefix", "Esc", "run", "cat"]).assert_failed(2, "not Esc");
    for (text, words) in [
        ("[settings]\n\nstatus = 'yes'", ":3: bad value for 'status'"),
        ("[settings]\nstatus = true", ":2: wrong type for 'status'"),
        ("[keys]\nv = 'last'\nb = 'spilt right'", ":3: there is no command 'spilt'"),
        ("[keys]\nv = 'split sideways'", ":2: cannot read `split sideways`"),
        ("[keys]\n\nF99 = false", ":3: unknown key 'F99'"),
        ("keys = 1", ":1: wrong type for 'keys'"),
        ("[keys]\nx = false\ny = true", ":3: wrong type for 'y'"),
        ("[keys] # mine\nx = 'next'\n% = 'next'", ":3: "),
        ("[keys]\nx = 'next'\nx = 'previous'", ":3: "),
        ("[keys]\n\n\nx = next", ":4: "),
    ] {
        host.write(GLOBAL, text);
        host.run(&["run", "cat"]).assert_failed(2, &format!("harness.toml{words}"));
        let doctor = host.run(&["doctor"]);
        assert!(doctor.code == 1 && doctor.stdout.contains(words), "{doctor:?}");
    }
    assert!(!host.socket().exists());
}

#[test]
fn settings_that_a_mistake_of_syntax_hides_are_not_lost_in_silence() {
    let host = Host::new();
    host.pad("cat");
    for (text, warning) in [
        ("```toml\n[keys]\nx = 'next'\n```", Some("harness.toml:1: ")),
        ("[settings]\nstatus\u{a0}= 'on'", Some("harness.toml:2: ")),
        ("[settings]\nstatus = 'on'\n[harness.web]\nargs = cat", None),
    ] {
        host.write(GLOBAL, text);
        let outcome = host.run(&["run", "-d", "cat"]);
        assert_eq!(
            (outcome.code, outcome.stderr.is_empty()),
            (0, warning.is_none()),
            "{outcome:?}"
        );
        assert!(outcome.stderr.contains(warning.unwrap_or_default()), "{outcome:?}");
    }
}

#[test]
fn keys_belong_in_the_global_file_where_the_server_accepts_them() {
    let host = Host::new();
    let text = "[keys]\nx = 'next'\nk = false\n[harness.fixed]\nargs = ['cat']\n";
    host.write("shop/harness.toml", text);
    host.shell("cd shop && harness up").assert_failed(1, ":1: [keys] belongs in the global file");
    host.write(GLOBAL, text);
    host.pad("cat");
    host.ok(&["reload"]);
    assert_eq!(host.info("fixed")["state"], "running");
}

#[test]
fn the_picker_and_the_pager_know_a_prefix_of_any_key() {
    let host = Host::new();
    host.pad("cat");
    for (prefix, bytes) in
        [("C-b", "\x02"), ("`", "`"), ("§", "§"), ("F12", "\x1b[24~"), ("M-a", "\x1ba")]
    {
        for (keys, sign) in [("", "x remove"), ("[", "/ search")] {
            let mut terminal = host.terminal(80, 24, &["--prefix", prefix]);
            terminal.wait_for_text("q quit");
            terminal.send(keys);
            terminal.wait_for_text(sign);
            if matches!(prefix, "`" | "§") {
                terminal.send(format!("/{bytes}d"));
                terminal.wait_for_text(&format!("/{bytes}d"));
                terminal.send("\x15\x1b[27u");
            }
            terminal.send(format!("{bytes}d"));
            assert_eq!(terminal.exit_code(), 0, "{prefix} {keys}");
            terminal.assert_restored();
        }
    }
}

#[test]
fn the_file_s_prefix_and_keys_hold_in_a_viewer_and_in_its_pages() {
    let host = Host::new();
    let keys = "[keys]\nv = 'split right'\n'%' = false\nd = 'none'\ng = 'detach'\n";
    host.write(GLOBAL, format!("[settings]\nprefix = 'F12'\n{keys}"));
    let mut terminal = host.attach(&host.pad("echo ready; cat"));
    terminal.wait_for_line("ready");
    terminal.send("\x1b[24~?");
    terminal.wait_for_text("any key returns");
    let page = terminal.screen();
    let text = page.rows.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
    for words in
        ["Press F12, then:", " |, v split side by side", " g detach", "F12 send F12 to the program"]
    {
        assert!(text.contains(words), "{words}: {page:?}");
    }
    terminal.send("\x1b[24~d");
    terminal.wait_for_text("F12 d is not bound");
    terminal.send("\x1b[24~[");
    terminal.wait_for_text("/ search");
    terminal.send("\x1b[24~d/still here");
    terminal.wait_for_text("/still here");
    terminal.send("\x1b[24~g");
    assert_eq!(terminal.exit_code(), 0);
    terminal.assert_restored();
}

#[test]
fn the_page_of_keys_takes_one_column_where_two_would_be_cut() {
    let host = Host::new();
    let name = host.pad("echo ready; cat");
    for (cols, footer) in [(80, "any key returns"), (50, "any key shows more")] {
        let mut terminal = host.viewer(cols, 24, &[&name]);
        terminal.send("\x02?");
        terminal.wait_for_text(footer);
        assert!(!terminal.screen().contains("…"), "{:?}", terminal.screen());
    }
}
