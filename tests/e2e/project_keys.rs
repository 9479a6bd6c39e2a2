//! `command`, `env`, `depends_on` and `ready` as people type them.

use serde_json::{Value, json};

use crate::support::Host;

/// The stored definition of `web`, which has these lines and does not run.
fn stored(host: &Host, lines: &str) -> Value {
    let file = format!(
        "[harness.db]\ncommand = 'cat'\nenabled = false\n[harness.web]\nenabled = false\n{lines}"
    );
    host.write("harness.toml", file);
    host.ok(&["up"]);
    let state: Value = serde_json::from_slice(&std::fs::read(host.state_file()).unwrap()).unwrap();
    state["harnesses"][1]["definition"].clone()
}

#[test]
fn each_usual_form_is_read_as_it_is_meant() {
    let host = Host::new();
    assert_eq!(stored(&host, "command = 'a | b'")["args"], json!(["-c", "a | b"]));
    assert_eq!(stored(&host, "command = ['npm', 'run dev']")["args"], json!(["npm", "run dev"]));
    assert!(host.read(".local/state/harness/state.json").starts_with(r#"{"version":1,"#));
    let variables = json!([["B", "3.10"], ["A", "true"], ["c.d", "x=y"]]);
    for (lines, key, value) in [
        ("env = { B = 3.10, A = true, 'c.d' = 'x=y' }", "variables", &variables),
        ("env = ['B=3.10', 'A=true', 'c.d=x=y']", "variables", &variables),
        ("env.B = 3.10\nenv.A = true\nenv.'c.d' = 'x=y'", "variables", &variables),
        ("[harness.web.env]\nB = 3.10 # why\nA = true\n'c.d' = 'x=y'", "variables", &variables),
        ("depends_on = 'db'", "depends_on", &json!(["db"])),
        ("depends_on = []", "depends_on", &json!(null)),
        ("ready.port = '5432'", "ready", &json!({ "port": 5432, "timeout": null })),
        (
            "ready = { timeout = '1m30s', exit = 0 }",
            "ready",
            &json!({ "exit": 0, "timeout": 90.0 }),
        ),
        (
            "[harness.web.ready]\nlog = '\\d'\ntimeout = 5",
            "ready",
            &json!({ "log": "\\d", "timeout": 5.0 }),
        ),
        (
            "ready.command = ['CMD-SHELL', 'a b']",
            "ready",
            &json!({ "command": ["-c", "a b"], "timeout": null }),
        ),
    ] {
        assert_eq!(stored(&host, &format!("command = 'cat'\n{lines}"))[key], *value, "{lines}");
    }
}

#[test]
fn a_mistake_is_refused_with_its_line_and_starts_nothing() {
    let host = Host::new();
    for (lines, words) in [
        ("depends_on = ['bd']", "web depends on 'bd': the file has no [harness.bd]"),
        ("depends_on = 'db, cache'", "web depends on 'db, cache'"),
        ("depends_on = ['web']", "depends_on goes in a cycle: web -> web"),
        ("depends_on = { db = { condition = 'service_healthy' } }", "wrong type for 'depends_on'"),
        ("depends-on = ['db']", "unknown key 'depends-on'; the nearest is 'depends_on'"),
        ("depends = ['db']", "unknown key 'depends'; the nearest is 'depends_on'"),
        ("environment = ['A=1']", "unknown key 'environment'; the nearest is 'env'"),
        ("healthcheck = { test = 'true' }", "unknown key 'healthcheck'; the nearest is 'ready'"),
        ("timeout = 30", "unknown key 'timeout'"),
        ("env = '.env'", "wrong type for 'env'"),
        ("env = [\n'A=1',\n'SECRET']", "expected \"NAME=value\" in env"),
        ("env = { A = ['x'] }", "wrong type for 'A'"),
        ("env = { 'A B' = 'x' }", "'A B' cannot name a variable"),
        ("env = { A = '${B:?}' }", "the value of A has a ${"),
        ("[harness.web.env]\nA = 1\nrestart = 'no'", "'restart' is under the heading of env"),
        ("command = 'cat'", "command and args both say what to run"),
        ("[harness.other]\ncommand = ' '", "the command is empty"),
        ("[harness.other]\nharness = 'codex'\ncommand = 'x'", "command and harness both"),
        ("[harness.other]\ncommand = 'npm\u{a0}start'", "the command has a no-break space"),
        ("ready = 5432", "wrong type for 'ready'"),
        ("ready = { timeout = 3 }", "ready does not say what to wait for"),
        ("[harness.web.ready]\nport = 1\nlog = 'x'", "ready has both 'port' and 'log'"),
        ("ready = { port = '5432:5432' }", "bad value for 'port'"),
        ("ready = { port = 70000 }", "bad value for 'port'"),
        ("ready = { port = 0 }", "port cannot be 0"),
        ("ready = { log = 'ready (' }", "bad regex"),
        ("ready = { log = \"\\bready\" }", "bad value for 'log'"),
        ("ready = { command = [] }", "the command is empty"),
        ("ready = { exit = true }", "bad value for 'exit'"),
        ("ready = { http = 'localhost/up' }", "ready has no 'http'"),
        ("ready = { port = 1, retries = 3 }", "unknown key 'retries'; the nearest is 'timeout'"),
        ("ready = { port = 1, timeout = 'soon' }", "bad value for 'timeout'"),
        ("[harness.web.ready]\nport = 1\ntimeout = 0", "timeout is out of range"),
        ("ready = { exit = 0 }\nrestart = 'always'", "it is ready when it has exited"),
    ] {
        let file = format!("[harness.db]\nargs = ['cat']\n[harness.web]\nargs = ['cat']\n{lines}");
        host.write("harness.toml", &file);
        host.run(&["up"])
            .assert_failed(1, &format!("harness.toml:{}: {words}", file.lines().count()));
    }
    let link =
        |(name, next)| format!("[harness.{name}]\ncommand = 'cat'\ndepends_on = ['{next}']\n");
    host.write("harness.toml", [("a", "b"), ("b", "c"), ("c", "a")].map(link).concat());
    host.run(&["up"])
        .assert_failed(1, "harness.toml:3: depends_on goes in a cycle: a -> b -> c -> a");
    assert!(host.names().is_empty());
}

#[test]
fn env_goes_over_the_env_file_and_may_use_what_is_set_before_it() {
    let host = Host::new();
    host.write("bin/file", "");
    host.script("bin/show", r#"echo "$A $B $C $HARNESS_NAME."; cat"#);
    host.write(".env", "A=file\nB=secret");
    let env =
        "PATH = '$HOME/bin:$PATH', A = 'own', C = '$A-${B}-${D:-none}-$$B', HARNESS_NAME = 'x'";
    let file = format!("[harness.web]\nargs = ['show']\nenv_file = '.env'\nenv = {{ {env} }}");
    host.write("harness.toml", &file);
    host.ok(&["up"]);
    assert_eq!(host.wait_for_text("home/web", r"\.$"), "own secret own-secret-none-$B home/web.");
    assert!(!host.read(".local/state/harness/state.json").contains("secret"));

    host.write(".env", "");
    host.run(&["restart", "web"]).assert_failed(1, "C in env uses $B, which is not set");
}

#[test]
fn a_state_file_of_version_3_loads() {
    let host = Host::new();
    host.write(".local/state/harness/state.json", include_str!("../samples/state-3.json"));
    host.ok(&["start", "shop/web"]);
    assert_eq!(host.logs("shop/web"), "serving on 3000\n");
    assert_eq!([&host.info("shop/db")["ready"], &host.info("shop/migrate")["ready"]], [true, true]);
}
