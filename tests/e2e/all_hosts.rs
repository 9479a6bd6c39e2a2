//! `hosts`, and `list`, `events` and the picker over all of them.

use serde_json::{Value, json};

use crate::picker::echoer;
use crate::support::{Background, Host, Network, Terminal, eventually, is_alive, report};

const SETTINGS: &str = ".config/harness/harness.toml";

#[track_caller]
fn wait_for_row(terminal: &mut Terminal, words: &[&str]) {
    terminal.wait_for(&format!("a row with {words:?}"), |screen| {
        screen.rows.iter().any(|row| words.iter().all(|word| row.contains(word)))
    });
}

/// Narrows the picker to one row.
#[track_caller]
fn select(terminal: &mut Terminal, address: &str) {
    terminal.send(format!("/\x15{address}\t"));
    terminal.wait_for_text(&format!("/{address}  Esc shows all"));
}

#[track_caller]
fn skip_to(events: &mut Background, wanted: Value) {
    events.skip_to(&wanted.to_string(), |line| {
        let event: Value = serde_json::from_str(line).unwrap();
        wanted.as_object().unwrap().iter().all(|(key, value)| event.get(key) == Some(value))
    });
}

#[test]
fn a_host_that_ssh_could_misread_is_refused_with_its_line() {
    let host = Host::new();
    for (value, words) in [
        (r#"["-F"]"#, "cannot start with '-'"),
        (r#"["me@-F"]"#, "cannot start with '-'"),
        (r#"["ssh://-F"]"#, "cannot start with '-'"),
        (r#"["box -p 22"]"#, "cannot hold spaces"),
        (r#"["box,pi"]"#, "its own quotes"),
        (r#"["box*"]"#, "a pattern"),
        (r#"["box\u200b"]"#, "invisible"),
        (r#"["box", ""]"#, "it is empty"),
        (r#""box""#, "a list of quoted names"),
        ("[22]", "a list of quoted names"),
    ] {
        host.write(SETTINGS, format!("[settings]\nhosts = {value}\n"));
        let outcome = host.run(&["ls", "--all-hosts"]);
        outcome.assert_failed(2, words);
        outcome.assert_failed(2, "harness.toml:2");
    }
}

#[test]
fn without_the_flag_no_host_is_asked_and_nothing_is_added() {
    let mut network = Network::new();
    network.add_mock("box", "echo asked >> ~/calls; exit 255");
    let name = network.near.pad("cat");
    assert!(network.run(&["ls"]).assert_ok().starts_with("NAME "));
    assert_eq!(network.run(&["--json", "ls"]).json()[0].get("host"), None);
    assert_eq!(network.near.read("calls"), "");

    network.near.write(SETTINGS, "[settings]\nhosts = ['box', ' box ']\n");
    assert_eq!(network.rows(), [format!("- {name} running"), "box - down".into()]);
    assert_eq!(network.near.read("calls"), "asked\n");
}

#[test]
#[ignore = "needs sshd"]
fn every_host_has_its_harnesses_or_a_row_that_says_why_not() {
    let mut network = Network::new();
    let greeting = r#"ForceCommand echo Welcome; echo '{"motd"' >&2; eval "$SSH_ORIGINAL_COMMAND""#;
    let chatty = network.add_with("chatty", greeting);
    let (asleep, down) = (network.add("asleep"), network.add("down"));
    let locked = network.add_with("locked", "AuthenticationMethods password");
    let _keyless = network.add_with("keyless", "AuthorizedKeysFile none");
    let _bare = network.add_with("bare", "SetEnv HOME=/nonexistent PATH=/usr/bin:/bin");
    down.sshd.cut();
    let (here, there) = (network.near.pad("cat"), chatty.host.pad("cat"));
    let kept = asleep.host.start(&["--keep", "cat"]);
    asleep.host.ok(&["daemon", "stop", "--force"]);
    assert_eq!(
        network.rows(),
        [
            &format!("- {here} running"),
            &format!("chatty {there} running"),
            "asleep - no_server",
            &format!("asleep {kept} stopped"),
            "down - down",
            "locked - password",
            "keyless - refused",
            "bare - no_harness",
        ]
    );
    assert_eq!((chatty.sshd.calls(), locked.sshd.calls()), (1, 1));
    assert!(!asleep.host.socket().exists());

    let table = network.run(&["ls", "--all-hosts", "--timeout", "5m"]).assert_ok();
    let rows: Vec<String> =
        table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for start in [
        "HOST NAME STATE AGE VIEWERS",
        &format!("(here) {here} running"),
        &format!("chatty {there} running"),
        "locked - password it asks for a password; give it a key",
        "bare - no_harness harness is not installed; run `harness --host bare install`",
    ] {
        assert!(rows.iter().any(|row| row.starts_with(start)), "{start}\n{table}");
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_slow_host_holds_up_no_other_row() {
    let mut network = Network::new();
    let gate = network.near.home.join("gate");
    let login = format!(r#"ForceCommand cat {}; eval "$SSH_ORIGINAL_COMMAND""#, gate.display());
    let (slow, quick) = (network.add_with("slow", &login), network.add("quick"));
    let (late, early) = (slow.host.pad("cat"), quick.host.pad("cat"));
    network.near.shell("mkfifo gate").assert_ok();

    let mut list = network.background(&["ls", "--all-hosts", "--timeout", "5m"]);
    list.skip_to("the quick host", |row| row.starts_with("quick") && row.contains(&early));
    network.near.shell(": > gate").assert_ok();
    list.skip_to("the slow host", |row| {
        let folder = slow.host.home.to_str().unwrap();
        row.starts_with("slow") && row.contains(&late) && row.contains(folder)
    });
    assert_eq!(list.exit_code(), 0);
}

#[test]
fn a_host_that_never_answers_is_given_up_and_its_ssh_ended() {
    let mut network = Network::new();
    network.add_mock("mute", "echo $$ > ~/pid; exec sleep 1000");
    let listed = network.run(&["--json", "ls", "--all-hosts", "--timeout", "1"]).json();
    assert_eq!(
        (&listed[1]["state"], &listed[1]["problem"]),
        (&json!("slow"), &json!("no answer in 1 s"))
    );
    // On a busy machine it may be ended before it has written this.
    if let Ok(pid) = network.near.read("pid").trim().parse() {
        eventually("its ssh to end", || !is_alive(pid));
    }
}

#[test]
#[ignore = "needs sshd"]
fn events_carry_their_host_and_outlast_servers_and_links() {
    let mut network = Network::new();
    let far = network.add("box");
    let locked = network.add_with("locked", "AuthenticationMethods password");
    network.near.pad("cat");
    let mut events = network.background(&["events", "--all-hosts"]);
    let mut awaited =
        vec![json!([null, "up"]), json!(["box", "no_server"]), json!(["locked", "password"])];
    while !awaited.is_empty() {
        let event: Value = serde_json::from_str(&events.read_line()).unwrap();
        awaited.retain(|it| *it != json!([event["host"], event["state"]]));
    }
    let here = network.near.start(&["cat"]);
    skip_to(&mut events, json!({ "host": null, "name": here, "to": "running" }));

    let there = far.host.pad("cat");
    let is_up = json!({ "host": "box", "kind": "host_changed", "state": "up" });
    skip_to(&mut events, is_up.clone());
    far.host.ok(&["rename", &there, "one"]);
    skip_to(&mut events, json!({ "host": "box", "name": there, "label": "one" }));
    assert_eq!(far.sshd.calls(), 1);

    far.sshd.cut();
    skip_to(&mut events, json!({ "host": "box", "state": "down" }));
    far.sshd.mend();
    skip_to(&mut events, is_up);
    far.host.ok(&["daemon", "stop", "--force"]);
    skip_to(&mut events, json!({ "host": "box", "state": "no_server" }));
    assert_eq!(locked.sshd.calls(), 1);
}

#[test]
#[ignore = "needs sshd"]
fn the_picker_shows_and_drives_a_host_over_one_connection() {
    let mut network = Network::new();
    let far = network.add("box");
    let (here, there) = (echoer(&network.near, "near"), echoer(&far.host, "far"));
    let mut terminal = network.terminal(&[]);
    wait_for_row(&mut terminal, &["HOST", "NAME", "STATE"]);
    wait_for_row(&mut terminal, &["(here)", &here, "running"]);
    wait_for_row(&mut terminal, &["box", &there, "running"]);
    terminal.send("j");
    terminal.wait_for_line("I am far");
    far.host.ok(&["send", &there, "news", "--enter"]);
    terminal.wait_for_line("far got news");

    let agent = far.host.pad(&format!("printf '{}'; cat", report("blocked", "May I?")));
    wait_for_row(&mut terminal, &["!", "box", &agent, "blocked"]);

    terminal.send("[");
    terminal.wait_for("the pager", |screen| {
        screen.has_line("far got news") && !screen.contains("HOST")
    });
    terminal.send("q,mine\r");
    far.host.wait_for_field(&there, "label", "mine");
    terminal.send("s");
    terminal.wait_for_text(&format!("stop {there}@box? (y/n)"));
    terminal.send("y");
    terminal.wait_for("it to stop", |screen| {
        screen.rows.iter().any(|row| {
            row.starts_with('>') && !row.contains("running") && !row.contains("stopping")
        })
    });
    terminal.send("r");
    wait_for_row(&mut terminal, &[">", &there, "running"]);
    terminal.send("xy");
    terminal.wait_for("it to go", |screen| !screen.contains(&there));
    assert_eq!((far.host.names(), network.near.names()), (vec![agent], vec![here]));
    assert_eq!(far.sshd.calls(), 1);
    terminal.send("q");
    assert_eq!(terminal.exit_code(), 0);
    terminal.assert_restored();
}

#[test]
#[ignore = "needs sshd"]
fn enter_attaches_there_and_a_detach_comes_back_to_the_picker() {
    let mut network = Network::new();
    let far = network.add("box");
    let (here, there) = (echoer(&network.near, "near"), echoer(&far.host, "far"));
    let mut terminal = network.terminal(&["--prefix", "C-a", "attach", &here]);
    terminal.wait_for_line("I am near");
    terminal.send("\x01w");
    wait_for_row(&mut terminal, &["box", &there]);
    terminal.send("j\r");
    far.host.wait_for_field(&there, "viewers", 1);
    terminal
        .wait_for("the attach", |screen| screen.has_line("I am far") && !screen.contains("HOST"));
    terminal.type_line("hello");
    terminal.wait_for_line("far got hello");
    terminal.send("\x01d");
    wait_for_row(&mut terminal, &[">", "box", &there]);
    // The list's, and the attach's.
    assert_eq!(far.sshd.calls(), 2);

    terminal.send("q");
    network.near.wait_for_field(&here, "viewers", 1);
    terminal.type_line("again");
    terminal.wait_for_line("near got again");
    terminal.send("\x01d");
    assert_eq!(terminal.exit_code(), 0);
    terminal.assert_restored();
}

#[test]
#[ignore = "needs sshd"]
fn a_password_is_asked_for_only_on_enter_and_ctrl_c_comes_back() {
    let mut network = Network::new();
    let locked = network.add_with("locked", "AuthenticationMethods password");
    let mut terminal = network.terminal(&[]);
    wait_for_row(&mut terminal, &["locked", "it asks for a password"]);
    assert_eq!(terminal.count_raw("'s password:"), 0);
    terminal.send("r");
    eventually("another try", || locked.sshd.calls() == 2);
    terminal.send("\r");
    terminal.wait_for_text("'s password:");
    terminal.send("\x03");
    wait_for_row(&mut terminal, &[">", "locked", "it asks for a password"]);
    terminal.send("q");
    assert_eq!(terminal.exit_code(), 0);
    terminal.assert_restored();
}

#[test]
#[ignore = "needs sshd"]
fn a_frozen_host_leaves_the_picker_usable() {
    let mut network = Network::new();
    let (frozen, well) = (network.add("frozen"), network.add("well"));
    let (stuck, fine) = (echoer(&frozen.host, "stuck"), echoer(&well.host, "fine"));
    let mut terminal = network.terminal(&[]);
    wait_for_row(&mut terminal, &["frozen", &stuck]);
    wait_for_row(&mut terminal, &["well", &fine]);
    frozen.sshd.silence();
    select(&mut terminal, &stuck);
    terminal.send("[");
    terminal.wait_for_text("Esc gives up");
    terminal.send("q");
    terminal.wait_for_text("given up");
    terminal.send("/\x15\tG");
    terminal.wait_for_line("I am fine");
    wait_for_row(&mut terminal, &["frozen", "slow", "no answer"]);
    frozen.sshd.cut();
    wait_for_row(&mut terminal, &["frozen", "down"]);
    frozen.sshd.mend();
    wait_for_row(&mut terminal, &["frozen", &stuck, "running"]);
}

#[test]
#[ignore = "needs sshd"]
fn esc_gives_up_on_a_frozen_host_s_history_after_other_keys_too() {
    let mut network = Network::new();
    let frozen = network.add("frozen");
    let stuck = echoer(&frozen.host, "stuck");
    let mut terminal = network.terminal(&[]);
    wait_for_row(&mut terminal, &["frozen", &stuck]);
    frozen.sshd.silence();
    select(&mut terminal, &stuck);
    terminal.send("[");
    terminal.wait_for_text("Esc gives up");
    terminal.send("j\x1b[B\x1b");
    terminal.wait_for_text("given up");
}

#[test]
#[ignore = "needs sshd"]
fn what_is_stored_is_shown_and_only_an_action_starts_a_server() {
    let mut network = Network::new();
    let far = network.add("box");
    let script = "echo \"my home is $HOME\"; echo \"$HOME\" >> ~/homes; cat";
    let name = far.host.start(&["--keep", "--name", "pad", "sh", "-c", script]);
    far.host.wait_for_text(&name, "my home");
    far.host.ok(&["daemon", "stop", "--force"]);
    let mut terminal = network.terminal(&[]);
    wait_for_row(&mut terminal, &["box", "no_server"]);
    select(&mut terminal, &name);
    terminal.wait_for_text("my home is");
    assert!(!far.host.socket().exists());

    terminal.send("r");
    wait_for_row(&mut terminal, &["box", &name, "running"]);
    far.host.wait_for_file("homes", &format!("{}\n", far.host.home.display()).repeat(2));
}

/// Each would leave a trace in `Terminal::raw`.
const SEQUENCES: [&str; 5] = ["\x1b]2;set\x07", "\x1b[>4;2m", "\x1b[6n", "\u{9b}2J", "\u{202e}"];

fn frame(kind: u8, message: &Value) -> Vec<u8> {
    let payload = message.to_string();
    [&(payload.len() as u32 + 1).to_be_bytes()[..], &[kind], payload.as_bytes()].concat()
}

fn hello() -> Vec<u8> {
    frame(1, &json!({ "proto_version": "1.0" }))
}

fn list_of(entries: Value) -> Vec<u8> {
    [hello(), frame(3, &json!({ "id": 1, "op": "list", "data": entries }))].concat()
}

#[track_caller]
pub fn assert_inert(terminal: &Terminal) {
    for sequence in SEQUENCES {
        assert_eq!(terminal.count_raw(sequence), 0, "{sequence:?}");
    }
}

pub fn odd_text() -> String {
    format!("odd{}end", SEQUENCES.concat())
}

#[test]
fn a_host_s_text_is_inert_wherever_it_is_shown() {
    let (mut network, odd) = (Network::new(), odd_text());
    let entry = json!({
        "name": odd, "state": odd, "title": odd, "label": odd, "message": odd, "problem": odd,
        "session": odd, "command": [odd], "cwd": odd, "foreground": odd, "host": "other",
    });
    let entries = json!([entry, entry, { "name": "" }, { "name": "a b" }, { "name": "plain" }]);
    network.near.write("first", list_of(entries));
    let screen = json!({
        "name": odd, "text": format!("screen {odd}"), "cols": 80, "rows": 24, "revision": 1,
        "alternate_screen": true, "cursor": { "row": u64::MAX, "col": 0, "visible": true },
    });
    let answers = (1..9).map(|id| frame(3, &json!({ "id": id, "op": "capture", "data": screen })));
    let event = frame(4, &json!({ "kind": "title_changed", "title": odd, "host": "other" }));
    network.near.write("more", answers.chain([event]).collect::<Vec<_>>().concat());
    network.add_mock("odd", "cat ~/first; while cat ~/more; do sleep 0.1; done");
    network.near.write("words", &odd);
    network.add_mock("loud", "cat ~/words >&2; exit 255");

    let rows = network.rows();
    assert_eq!(rows[2..], ["odd a b -", "odd plain -", "loud - down"]);
    assert!(rows[1].starts_with(&format!("odd {odd} ")));
    for args in [&["ls", "--all-hosts"][..], &["ls", "--all-hosts", "--json"]] {
        let mut terminal = network.terminal(args);
        assert_eq!(terminal.exit_code(), 0);
        assert!(terminal.count_raw("plain") > 0 && terminal.count_raw("down") > 0);
        assert_inert(&terminal);
    }
    let mut events = network.terminal(&["events", "--all-hosts"]);
    events.wait_until("an event", |it| it.count_raw(r#"{"host":"odd","kind":"title_changed""#) > 1);
    assert_inert(&events);

    let mut picker = network.terminal(&[]);
    picker.wait_for_text("screen odd");
    picker.send("G");
    picker.wait_for_text("r tries again");
    assert_inert(&picker);

    let offered = network.run(&["completions", "--line", "--", "--host", "odd", "attach", ""]);
    assert_eq!(offered.assert_ok(), "words\nplain\tstopped: \n");
}

#[test]
fn what_a_host_sends_is_bounded() {
    let mut network = Network::new();
    let many: Value = (0..5000).map(|number| json!({ "name": format!("n{number}") })).collect();
    let deep = format!(r#"{{"op":"list","data":{}{}}}"#, "[".repeat(100), "]".repeat(100));
    let deep = [&(deep.len() as u32 + 1).to_be_bytes()[..], &[3], deep.as_bytes()].concat();
    for (host, bytes) in [
        ("long", list_of(json!([{ "name": "a", "title": "é".repeat(100_000) }]))),
        ("many", list_of(many)),
        ("huge", [hello(), vec![0xff; 8]].concat()),
        ("deep", [hello(), deep].concat()),
        ("wrong", list_of(json!([{ "name": 7 }]))),
        ("later", frame(1, &json!({ "proto_version": "2.0" }))),
    ] {
        network.near.write(host, bytes);
        network.add_mock(host, &format!("cat ~/{host}; cat > /dev/null"));
    }
    network.add_mock("endless", "yes welcome");
    let listed = network.run(&["--json", "ls", "--all-hosts", "--timeout", "5m"]).json();
    let of = |host: &str| -> Vec<&Value> {
        listed.as_array().unwrap().iter().filter(|entry| entry["host"] == host).collect()
    };
    assert_eq!(of("long")[0]["title"], "é".repeat(2048));
    assert_eq!(of("many").len(), 4096);
    for host in ["huge", "deep", "wrong", "later", "endless"] {
        assert_eq!(of(host)[0]["state"], "broken", "{host}");
    }
}

#[test]
fn the_rows_of_a_long_list_hold_less_text_and_its_json_all() {
    let mut network = Network::new();
    let (path, bytes) = ("~".repeat(600), vec![b'^'; 600]);
    for (host, count) in [("few", 1), ("many", 1024)] {
        let entries = (0..count).map(|number| match number {
            1 => json!({ "name": "bytes", "cwd": bytes }),
            _ => json!({ "name": format!("n{number}"), "cwd": path }),
        });
        network.near.write(host, list_of(entries.collect()));
        network.add_mock(host, &format!("cat ~/{host}; cat > /dev/null"));
    }
    let table = network.run(&["ls", "--all-hosts", "--timeout", "5m"]).assert_ok();
    let longest = |host: &str, mark: char| {
        let rows = table.lines().filter(|row| row.starts_with(host));
        rows.map(|row| row.matches(mark).count()).max()
    };
    let lengths = [longest("few", '~'), longest("many", '~'), longest("many", '^')];
    assert_eq!(lengths, [600, 256, 256].map(Some));
    let listed = network.run(&["--json", "ls", "--all-hosts", "--timeout", "5m"]).json();
    assert_eq!(listed.as_array().unwrap().last().unwrap()["cwd"], path);
}
