//! Projects and the global file: applying them, and restarts.

use std::io::{Read, Write};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{DEADLINE, Host, connect_to_port, eventually, is_alive, signal};

pub const GLOBAL: &str = ".config/harness/harness.toml";

pub fn cats(names: &[&str]) -> String {
    names.iter().map(|name| format!("[harness.{name}]\nargs = ['cat']\n")).collect()
}

#[test]
fn up_finds_the_file_above_and_applies_the_difference() {
    let host = Host::new();
    host.write("shop/harness.toml", cats(&["same", "changed", "removed"]));
    host.write("shop/src/deep/file", "");
    host.shell("cd shop/src/deep && harness up").assert_ok();
    assert_eq!(host.names(), ["shop/same", "shop/changed", "shop/removed"]);
    let pids = ["shop/same", "shop/changed", "shop/removed"].map(|name| host.pid(name));
    let info = host.info("shop/same");
    assert_eq!(
        [&info["provenance"], &info["project"], &info["restart"]],
        ["project", "shop", "always"]
    );
    assert_eq!(info["workdir"], host.home.join("shop").to_str().unwrap());

    host.write(
        "shop/harness.toml",
        cats(&["same", "added"]) + "[harness.changed]\nargs = ['-c', 'echo new; cat']",
    );
    let outcome = host.shell("cd shop && harness up");
    assert!(outcome.stderr.contains("harness restart shop/changed"), "{outcome:?}");
    assert_eq!(host.names(), ["shop/same", "shop/changed", "shop/added"]);
    assert_eq!(
        (pids.map(is_alive), &host.info("shop/changed")["config_changed"]),
        ([true, true, false], &json!(true))
    );
    host.ok(&["restart", "shop/changed"]);
    host.wait_for_text("shop/changed", "^new$");
    assert_eq!(host.info("shop/changed")["config_changed"], false);
}

#[test]
fn ps_lists_rm_takes_one_and_down_takes_the_rest() {
    let host = Host::new();
    let pad = host.start(&["cat"]);
    host.write("harness.toml", "[project]\nname = 'shop'\n".to_owned() + &cats(&["a", "b"]));
    host.ok(&["project", "up"]);
    host.ok(&["rm", "shop/a"]);
    let listed = host.json(&["ps"]);
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["name"]), (1, &json!("shop/b")));
    let pid = host.pid("shop/b");
    host.write("harness.toml", "broken [");
    host.ok(&["down"]);
    assert_eq!((host.names(), is_alive(pid)), (vec![pad], false));
    assert_eq!(host.error_code(&["down"]), "unknown_project");
}

#[test]
fn the_same_name_from_another_folder_is_a_collision() {
    let host = Host::new();
    for folder in ["one", "two"] {
        host.write(&format!("{folder}/shop/harness.toml"), cats(&[folder]));
    }
    host.shell("cd one/shop && harness up").assert_ok();
    assert_eq!(
        host.shell("cd two/shop && harness up --json").json()["error"]["code"],
        "project_collision"
    );
    assert_eq!(host.names(), ["shop/one"]);
}

#[test]
fn one_that_cannot_start_fails_up_and_the_others_run() {
    let host = Host::new();
    host.write(
        "harness.toml",
        cats(&["good"])
            + "[harness.bad]\nargs = ['./later']\n[harness.off]\nargs = ['cat']\nenabled = false",
    );
    host.run(&["up"]).assert_failed(1, "home/bad: cannot run './later'");
    let states =
        || ["good", "bad", "off"].map(|name| host.info(&format!("home/{name}"))["state"].clone());
    assert_eq!(states(), ["running", "failed", "stopped"]);
    host.script("later", "exec cat");
    host.ok(&["up"]);
    assert_eq!(states(), ["running", "running", "stopped"]);
}

#[test]
fn the_global_file_s_harnesses_start_with_the_server_and_follow_a_reload() {
    let host = Host::new();
    host.write(GLOBAL, cats(&["kept", "dropped"]));
    let first = host.run(&["run", "--rm", "--wait", "true"]);
    assert!(first.stderr.contains("also started with the server: kept, dropped"), "{first:?}");
    assert_eq!(host.info("kept")["provenance"], "config");
    assert_eq!(host.error_code(&["rm", "kept"]), "not_removable");
    let pids = [host.pid("kept"), host.pid("dropped")];

    host.write(GLOBAL, cats(&["kept", "dropped"]) + "restrat = 'no'");
    assert_eq!(host.error_code(&["reload"]), "reload_failed");
    assert_eq!(pids.map(is_alive), [true, true]);
    host.write(GLOBAL, cats(&["new", "kept"]) + "description = 'other'");
    host.ok(&["reload"]);
    assert_eq!(
        (host.names(), pids.map(is_alive)),
        (vec!["kept".into(), "new".into()], [true, false])
    );
    assert_eq!(host.info("kept")["config_changed"], true);
    host.write(GLOBAL, cats(&["new", "kept"]));
    signal(host.server_pid(), Signal::SIGHUP);
    host.wait_for_field("kept", "config_changed", false);
}

#[test]
fn a_broken_harness_in_the_global_file_stops_neither_run_nor_the_settings() {
    for broken in ["[harness.bad]\nargs = 5", "[harness.bad]\nargs = [\"unclosed"] {
        let host = Host::new();
        host.write(GLOBAL, format!("[settings]\nscrollback = 7\n{broken}"));
        let outcome = host.run(&["run", "--wait", "--name", "pad", "seq", "100"]);
        assert!(outcome.code == 0 && outcome.stderr.contains("harness.toml:4"), "{outcome:?}");
        assert_eq!(host.logs("pad").lines().count(), 7 + 23);
    }
}

#[test]
fn each_policy_restarts_what_it_should() {
    let host = Host::new();
    let define = |name: &str, restart: &str, code: u8| {
        format!(
            "[harness.{name}]\nargs = ['-c', 'read x; exit {code}']\nrestart = '{restart}'\nrestart_delay = 0\n"
        )
    };
    let cases = [
        ("no", 1, false),
        ("on-failure", 0, false),
        ("on-failure", 1, true),
        ("unless-stopped", 0, true),
    ];
    host.write(
        "harness.toml",
        cases.map(|(restart, code, _)| define(&format!("{restart}{code}"), restart, code)).concat(),
    );
    host.ok(&["up"]);
    for (restart, code, restarts) in cases {
        let name = format!("home/{restart}{code}");
        host.ok(&["send", "--enter", &name]);
        host.wait_for_field(&name, "last_exit_code", code);
        host.wait_for_field(&name, "state", if restarts { "running" } else { "exited" });
        assert_eq!(host.info(&name)["restart_count"], u8::from(restarts));
    }
}

#[test]
fn a_crash_loop_is_flapping_and_a_stop_ends_it() {
    let host = Host::new();
    host.write("harness.toml", "[harness.web]\nargs = ['false']\nrestart_delay = 0");
    host.ok(&["up"]);
    host.wait_for_field("home/web", "flapping", true);
    assert!(host.ok(&["ps"]).contains("flapping"));
    assert_eq!(host.json(&["stop", "home/web"])[0]["state"], "stopped");
}

#[test]
fn the_stop_signal_and_timeout_are_the_definition_s() {
    let host = Host::new();
    let script = "trap 'echo INT' INT; echo READY; while :; do read x; done";
    host.write(
        "harness.toml",
        format!(
            "[harness.web]\nargs = ['-c', \"{script}\"]\nstop_signal = 'SIGINT'\nstop_timeout = 0.5"
        ),
    );
    host.ok(&["up"]);
    host.wait_for_text("home/web", "READY");
    assert_eq!(host.json(&["stop", "home/web"])[0]["last_exit_code"], 137);
    assert_eq!(host.logs("home/web"), "READY\nINT\n");
}

#[test]
fn a_viewer_stays_through_restarts() {
    let host = Host::new();
    host.write("harness.toml", "[harness.web]\nargs = ['-c', 'echo . >> runs; echo run $(wc -l < runs); exec cat']\nrestart_delay = 0");
    host.ok(&["up"]);
    let mut terminal = host.attach("home/web");
    terminal.wait_for_line("run 1");
    signal(host.pid("home/web"), Signal::SIGKILL);
    terminal.wait_for_line("run 2");
    host.ok(&["restart", "home/web"]);
    terminal.wait_for_line("run 3");
    assert_eq!(terminal.lines(), ["run 1", "run 2", "run 3"]);
    terminal.detach();
}

#[test]
#[ignore = "needs python3"]
fn a_web_server_serves_again_after_it_and_then_the_server_are_killed() {
    let host = Host::new();
    host.write("site/index.html", "the page");
    let args = "['python3', '-u', '-m', 'http.server', '--bind', '127.0.0.1', '0']";
    host.write(
        "harness.toml",
        format!("[harness.web]\nargs = {args}\nworkdir = 'site'\nrestart_delay = 0"),
    );
    let assert_serves = || {
        let line = host.wait_for_text("home/web", r"port \d+ ");
        let port: u16 =
            line.split("port ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
        let mut stream = connect_to_port(port).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.set_write_timeout(Some(DEADLINE)).unwrap();
        stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
        let mut page = String::new();
        stream.read_to_string(&mut page).expect("the web server should send its page");
        assert!(page.ends_with("the page"), "{page}");
    };
    host.ok(&["up"]);
    assert_serves();
    signal(host.pid("home/web"), Signal::SIGKILL);
    host.wait_for_field("home/web", "restart_count", 1);
    assert_serves();
    let orphan = host.pid("home/web");
    host.kill_server();
    eventually("the hang-up", || !is_alive(orphan));
    host.start(&["cat"]);
    assert_serves();
}
