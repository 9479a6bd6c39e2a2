//! `depends_on` and `ready`: the order of starts and stops, and what `up` makes of it.

use std::net::TcpListener;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::projects::GLOBAL;
use crate::support::{Background, Host, eventually, is_alive, signal};

/// Writes its start and its stop to `order`. It says `ready` once it has been sent a line, unless
/// the file `quick` exists. The last to start is the slowest to stop.
const SERVICE: &str = r#"name=${HARNESS_NAME#*/}
trap '[ $name != web ] || [ ! -p slow ] || read x < slow; echo "-$name" >> ~/order; exit' TERM
echo "+$name" >> ~/order
[ -e ~/quick ] || read x
echo ready
while :; do read x; done"#;

/// Not in the order of their starts, and with a job in the middle.
const STACK: &str = "
[harness.web]
args = ['service']
depends_on = ['migrate']
ready = { log = '^ready$' }

[harness.migrate]
command = 'echo +migrate >> ~/order'
depends_on = ['db']
ready = { exit = 0 }

[harness.db]
args = ['service']
ready = { log = '^ready$' }
";

const STARTS: &str = "+db +migrate +web";

fn stack_in(file: &str) -> Host {
    let host = Host::new();
    let service = host.script("service", SERVICE);
    host.write(file, STACK.replace("'service'", &format!("'{}'", service.display())));
    host
}

fn quick_stack() -> Host {
    let host = stack_in("harness.toml");
    host.write("quick", "");
    host
}

/// What has happened since the last call.
fn order(host: &Host) -> String {
    let order = host.read("order").split_whitespace().collect::<Vec<_>>().join(" ");
    host.write("order", "");
    order
}

fn let_be_ready(host: &Host, name: &str) {
    host.wait_for_field(name, "state", "running");
    host.ok(&["send", "--enter", name]);
}

fn up_in_background(host: &Host) -> Background {
    let mut up = Background::piped(&mut host.command(&["up"]));
    while !up.read_error_line().contains("waiting for home/migrate") {}
    up
}

#[test]
fn up_starts_each_when_its_dependencies_are_ready_and_returns_when_all_are() {
    let host = stack_in("harness.toml");
    let up = up_in_background(&host);
    let web = host.info("home/web");
    assert_eq!(
        [&web["state"], &web["waits_for"], &web["depends_on"], &web["pid"]],
        [&json!("waiting"), &json!("home/migrate"), &json!(["home/migrate"]), &json!(null)]
    );
    let table = host.ok(&["ps"]);
    assert!(table.contains("waiting (for db)") && table.contains("running (not ready)"), "{table}");
    let_be_ready(&host, "home/db");
    let_be_ready(&host, "home/web");
    let outcome = up.finish();
    assert!(outcome.code == 0 && outcome.stderr.ends_with("home/web      ready\n"), "{outcome:?}");
    assert!(
        !outcome.stdout.contains("not ready") && outcome.stdout.contains("(exit 0)"),
        "{outcome:?}"
    );
    assert_eq!(order(&host), STARTS);

    let again = host.json(&["up"]);
    assert!(again["harnesses"].as_array().unwrap().iter().all(|it| it["ready"] == true), "{again}");
    assert_eq!(order(&host), "");
}

#[test]
fn down_stops_in_reverse_order_whatever_happens_to_its_client_and_the_loop() {
    let host = quick_stack();
    host.ok(&["up"]);
    host.gate("slow");
    let down = Background::piped(&mut host.command(&["down"]));
    host.wait_for_field("home/web", "state", "stopping");
    drop(down);
    host.ok(&["daemon", "upgrade"]);
    host.kill_loop();
    assert_eq!(host.info("home/db")["state"], "running");
    host.open_gate("slow");
    eventually("all to go", || host.names().is_empty());
    assert_eq!(order(&host), format!("{STARTS} -web -db"));

    std::fs::remove_file(host.home.join("slow")).unwrap();
    host.ok(&["up"]);
    assert_eq!(host.ok(&["down"]), "home/web: removed\nhome/migrate: removed\nhome/db: removed\n");
}

#[test]
fn a_project_is_stopped_started_and_restarted_in_order() {
    let host = quick_stack();
    host.ok(&["up"]);
    order(&host);
    let lines = "home/db: running\nhome/migrate: exited\nhome/web: running\n";
    assert_eq!(
        (host.ok(&["restart", "home"]), order(&host)),
        (lines.into(), format!("-web -db {STARTS}"))
    );
    assert_eq!(
        (host.json(&["stop", "home"])[2]["state"].clone(), order(&host)),
        (json!("stopped"), "-web -db".into())
    );
    assert_eq!((host.ok(&["start", "home"]), order(&host)), (lines.into(), STARTS.into()));

    host.ok(&["stop", "db", "web"]);
    // The job is done, but still stands for the database.
    host.ok(&["start", "web"]);
    assert_eq!(order(&host), "-web -db +db +web");
    // One alone is not its dependents' business.
    host.ok(&["restart", "db"]);
    assert_eq!(order(&host), "-db +db");
}

#[test]
fn a_project_with_no_order_is_a_name_for_its_harnesses_too() {
    let host = Host::new();
    host.write("harness.toml", crate::projects::cats(&["a", "b", "off"]) + "enabled = false");
    host.ok(&["up"]);
    assert_eq!(host.ok(&["stop", "home"]).matches("stopped").count(), 3);
    let outcome = host.run(&["start", "home"]);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("home/a: running\nhome/b: running\n", ""));
}

#[test]
fn the_order_holds_without_the_client_and_through_an_upgrade_and_a_death_of_the_loop() {
    let host = stack_in("harness.toml");
    let mut up = up_in_background(&host);
    signal(up.pid(), Signal::SIGINT);
    up.exit_code();
    let up = up_in_background(&host);
    host.ok(&["daemon", "upgrade"]);
    host.kill_loop();
    assert_eq!(host.info("home/migrate")["waits_for"], "home/db");
    let_be_ready(&host, "home/db");
    host.wait_for_field("home/web", "state", "running");
    host.kill_loop();
    assert_eq!([&host.info("home/db")["ready"], &host.info("home/web")["ready"]], [true, false]);
    let_be_ready(&host, "home/web");
    up.finish().assert_ok();
    assert_eq!(order(&host), STARTS);
}

#[test]
fn a_new_server_keeps_the_order_and_takes_no_old_line_for_a_sign() {
    for (file, db, web) in [("harness.toml", "home/db", "home/web"), (GLOBAL, "db", "web")] {
        let host = stack_in(file);
        host.write("quick", "");
        host.start(&["cat"]);
        host.ok(&[if file == GLOBAL { "reload" } else { "up" }]);
        host.ok(&["daemon", "stop", "--force"]);
        assert_eq!(order(&host), format!("{STARTS} -web -db"));

        std::fs::remove_file(host.home.join("quick")).unwrap();
        host.start(&["cat"]);
        host.wait_for_file("order", "+db\n");
        assert_eq!(host.logs(db).lines().next(), Some("ready"));
        assert_eq!(
            (&host.info(db)["ready"], &host.info(web)["state"]),
            (&json!(false), &json!("waiting"))
        );
        let_be_ready(&host, db);
        host.wait_for_file("order", "+db\n+migrate\n+web\n");
    }
}

#[test]
fn up_takes_some_with_what_they_need_and_leaves_the_rest_alone() {
    let host = quick_stack();
    host.run(&["up", "wbe"]).assert_failed(1, "the file has no [harness.wbe]");
    host.ok(&["up", "migrate"]);
    assert_eq!(
        (host.names(), order(&host)),
        (vec!["home/migrate".into(), "home/db".into()], "+db +migrate".into())
    );
    host.ok(&["stop", "db"]);
    let outcome = host.run(&["up"]);
    outcome.assert_failed(1, "home/db is not ready: it is stopped; waiting for it: home/web");
    host.ok(&["up", "-d", "home/web"]);
    assert_eq!(order(&host), "-db +db +web");
    host.ok(&["up", "db"]);
    assert_eq!((host.names().len(), order(&host)), (3, String::new()));
}

/// A project in which `web` waits for `db`, which has these lines.
fn waiting_for(db: &str) -> Host {
    let host = Host::new();
    host.write(
        "harness.toml",
        format!("[harness.web]\ncommand = 'cat'\ndepends_on = 'db'\n[harness.db]\n{db}\n"),
    );
    host
}

#[test]
fn a_port_is_tried_until_it_opens_even_after_the_timeout_and_then_no_more() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let host =
        waiting_for(&format!("command = 'cat'\nready = {{ port = {port}, timeout = '100ms' }}"));
    let words = format!("home/db is not ready: timed out after 0.1s of waiting for port {port}");
    host.run(&["up"]).assert_failed(1, &words);
    assert_eq!(host.error_code(&["up"]), "not_ready");
    assert_eq!(
        (&host.info("home/db")["overdue"], &host.info("home/web")["state"]),
        (&json!(true), &json!("waiting"))
    );

    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    host.wait_for_field("home/web", "state", "running");
    host.ok(&["up"]);
    host.ok(&["daemon", "upgrade"]);
    host.ok(&["restart", "web"]);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.incoming().map_while(Result::ok).count(), 1);
}

#[test]
fn a_command_has_its_harness_s_folder_and_variables_and_is_not_run_once_it_has_succeeded() {
    let check = "echo $A$B >> tries; [ $(wc -l < tries) -ge 3 ]";
    let host = waiting_for(&format!(
        "command = 'cat'\nworkdir = 'data'\nenv = {{ A = 1 }}\nenv_file = '.env'\nready.command = '{check}'"
    ));
    host.write("data/file", "");
    host.write(".env", "B=2");
    host.ok(&["up"]);
    host.kill_loop();
    host.ok(&["restart", "web"]);
    assert_eq!(host.read("data/tries"), "12\n12\n12\n");
}

#[test]
fn a_command_that_hangs_holds_nothing_and_goes_with_the_loop_or_the_harness() {
    let host = waiting_for(
        "command = 'cat'\nready.command = 'trap \"\" HUP; echo $$ > pid; exec sleep 300'",
    );
    host.ok(&["up", "--no-wait"]);
    let next_pid = |last: i32| {
        let read = || host.read("pid").trim().parse().unwrap_or(last);
        eventually("another try", || read() != last);
        read()
    };
    let first = next_pid(0);
    host.kill_loop();
    let second = next_pid(first);
    host.ok(&["down"]);
    eventually("both tries to end", || !is_alive(first) && !is_alive(second));
}

#[test]
fn up_names_what_failed_with_its_last_lines_and_tries_it_again() {
    let says = "command = 'seq 20; echo no such table; [ -e fixed ]";
    for (db, words) in [
        (
            format!("{says}'\nready = {{ exit = 0 }}"),
            "it ended with exit 1; waiting for it: home/web",
        ),
        (
            format!("{says} && echo up && cat'\nready = {{ log = 'up' }}\nrestart_delay = 0"),
            "it keeps ending, last with exit 1",
        ),
    ] {
        let host = waiting_for(&db);
        let outcome = host.run(&["up"]);
        outcome.assert_failed(1, &format!("home/db is not ready: {words}"));
        assert!(outcome.stderr.contains("home/db | 20\nhome/db | no such table\n"), "{outcome:?}");
        assert!(!outcome.stderr.contains("| 1\n"), "{outcome:?}");
        let error = &host.run(&["--json", "up"]).json()["error"];
        assert!(error["message"].as_str().unwrap().contains("\nno such table"), "{error}");
        host.write("fixed", "");
        host.ok(&["up"]);
        assert_eq!(host.info("home/web")["state"], "running");
    }
}

#[test]
fn up_says_why_a_check_fails_and_a_corrected_one_needs_no_restart() {
    let host = waiting_for("command = 'cat'\nready.command = ['no-such-check']");
    host.run(&["up"]).assert_failed(1, "cannot run 'no-such-check': command not found");
    let pid = host.pid("home/db");
    let check = |new: &str| {
        let file = host.read("harness.toml");
        host.write("harness.toml", format!("{}{new}", &file[..file.find("ready").unwrap()]));
    };
    check("ready = { command = 'echo no response; exit 2', timeout = 0.1 }");
    host.run(&["up"]).assert_failed(1, "timed out");
    let problem = || host.info("home/db")["problem"].to_string();
    eventually("its words", || problem().contains("(exit 2: no response)"));
    check("ready = { command = ['CMD', 'true'] }");
    host.ok(&["up"]);
    assert_eq!(
        (host.pid("home/db"), &host.info("home/db")["config_changed"]),
        (pid, &json!(false))
    );
}

#[test]
fn a_line_counts_if_it_is_overwritten_or_is_the_program_s_last() {
    for command in [r#"printf "is up\rhidden\n"; cat"#, "seq 5000; echo is up"] {
        let host =
            waiting_for(&format!("command = '{command}'\nrestart = 'no'\nready.log = 'is up'"));
        host.ok(&["up"]);
        assert_eq!(host.info("home/web")["state"], "running");
    }
}

#[test]
fn one_that_cannot_start_holds_its_dependents_until_it_is_removed() {
    let host = waiting_for("args = ['./missing']");
    host.run(&["up"]).assert_failed(1, "home/db: cannot run './missing'");
    assert_eq!(host.info("home/web")["state"], "waiting");
    host.ok(&["rm", "db"]);
    host.wait_for_field("home/web", "state", "running");
    host.ok(&["daemon", "stop"]);
    assert_eq!(host.ok(&["start", "web"]), "home/web: running\n");
}
