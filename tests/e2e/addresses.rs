//! `NAME@HOST`.

use serde_json::json;

use crate::all_hosts::{assert_inert, odd_text};
use crate::picker::echoer;
use crate::support::{Network, report};

#[test]
#[ignore = "needs sshd"]
fn every_verb_that_takes_a_name_reaches_the_host() {
    let mut network = Network::new();
    let far = network.add("box");
    let name = echoer(&far.host, "pad");
    let ok = |args: &[&str]| network.run(args).assert_ok();
    ok(&["send", "--enter", "--", "pad@box", "-to me@box"]);
    assert_eq!(ok(&["wait", "pad@box", "--for", "got"]), "pad got -to me@box\n");
    assert!(ok(&["capture", "pad@box"]).contains("I am pad"));
    assert!(ok(&["logs", "-n", "9", "pad@box"]).contains("I am pad"));
    let elsewhere = ["--json", "--socket", "other.sock", "describe", "pad@box"];
    assert_eq!(network.run(&elsewhere).json()["name"], name);
    ok(&["rename", "pad@box", "me@home"]);
    ok(&["keep", "me@home@box"]);
    assert_eq!(far.host.info(&name)["provenance"], "kept");
    ok(&["run", "-d", "--name", "shell", "--in", "pad@box", "sh", "-i"]);
    assert_eq!(far.host.info("shell")["session"], name);
    assert_eq!(ok(&["exec", "shell@box", "echo $((6 * 7))"]), "42\n");

    let mut terminal = network.terminal(&["attach", "me@home@box"]);
    terminal.wait_for_line("I am pad");
    ok(&["detach", "me@home@box"]);
    assert_eq!(terminal.exit_code(), 0);
    for verb in ["stop", "start", "restart"] {
        assert!(ok(&[verb, "me@home@box"]).starts_with(&name));
    }
    assert_eq!(ok(&["rm", "me@home@box", "shell@box"]).lines().count(), 2);

    far.host.write("shop/harness.toml", "[harness.api]\nargs = ['cat']\n");
    far.host.shell("cd shop && harness up").assert_ok();
    assert!(ok(&["ps", "shop@box"]).contains("shop/api"));
    ok(&["down", "shop@box"]);
    assert!(far.host.names().is_empty() && !network.near.socket().exists());
    network.run(&["describe", "pad@box"]).assert_failed(1, "no harness is named 'pad'");
}

#[test]
fn what_has_that_very_name_here_comes_first() {
    let mut network = Network::new();
    network.add_mock("box", "echo asked >> ~/calls; exit 255");
    let labelled = network.near.start(&["--name", "me@box", "cat"]);
    network
        .near
        .write("harness.toml", "[project]\nname = 'p'\n[harness.'api@box']\nargs = ['cat']\n");
    network.run(&["up", "api@box"]).assert_ok();
    for (word, name) in
        [("me@box", &*labelled), ("me@box:0", &labelled), ("p/api@box", "p/api@box")]
    {
        assert_eq!(network.run(&["--json", "describe", word]).json()["name"], name);
    }
    network.run(&["restart", "api@box"]).assert_ok();
    network.run(&["describe", "pad@-F"]).assert_failed(1, "no harness is named 'pad@-F'");
    network.run(&["up", "web@box"]).assert_failed(2, "takes no @HOST");
    assert_eq!(network.near.read("calls"), "");
    network.run(&["describe", "you@box"]).assert_failed(1, "cannot reach box");

    let offered = network.run(&["completions", "--line", "--", "logs", "you@"]).assert_ok();
    assert_eq!(offered, "words\nyou@box\thost\n");
}

#[test]
#[ignore = "needs sshd"]
fn one_command_can_name_harnesses_on_several_machines() {
    let mut network = Network::new();
    let (one, two) = (network.add("one"), network.add("two"));
    let names = [&network.near, &one.host, &two.host].map(|host| echoer(host, "pad"));
    let all = ["pad", "pad@one", "pad@two"];
    let lines = |verb: &str| {
        let printed = network.run(&[&[verb], &all[..]].concat()).assert_ok();
        let mut lines: Vec<String> = printed.lines().map(String::from).collect();
        lines.sort();
        lines
    };
    assert_eq!(lines("logs"), ["pad     | I am pad", "pad@one | I am pad", "pad@two | I am pad"]);

    let script = format!("read -r line; printf '{}'; cat", report("blocked", "May I?"));
    let agents =
        [&one.host, &two.host].map(|host| host.start(&["--name", "agent", "sh", "-c", &script]));
    let wait = network.background(&["wait", "--activity", "blocked", "agent@one", "agent@two"]);
    two.host.ok(&["send", "agent", "--enter"]);
    assert_eq!(wait.finish().assert_ok(), format!("{}@two blocked\n", agents[1]));

    let stopped = network.run(&[&["--json", "stop"], &all[..]].concat()).json();
    let stopped = stopped.as_array().unwrap().iter().map(|it| json!([it["host"], it["name"]]));
    let wanted = [json!([null, names[0]]), json!(["one", names[1]]), json!(["two", names[2]])];
    assert_eq!(stopped.collect::<Vec<_>>(), wanted);

    one.sshd.cut();
    let outcome = network.run(&["rm", "pad@one", "pad@two"]);
    outcome.assert_failed(1, "cannot reach one");
    assert_eq!(outcome.stdout, format!("{}@two: removed\n", names[2]));
}

#[test]
fn a_host_s_output_and_errors_cannot_drive_the_terminal() {
    let mut network = Network::new();
    network.near.write("words", format!("{}\n", odd_text()));
    network.add_mock("odd", "cat ~/words; cat ~/words >&2; exit 3");
    for args in [&["describe", "pad@odd"][..], &["logs", "pad", "pad@odd"]] {
        let mut terminal = network.terminal(args);
        assert_ne!(terminal.exit_code(), 0);
        assert!(terminal.count_raw("odd2Jend") > 0, "{:?}", terminal.screen());
        assert_inert(&terminal);
    }
}
