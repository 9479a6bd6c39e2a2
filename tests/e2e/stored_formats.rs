//! Files that a released harness wrote, from `tests/samples`, still open whole.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::Host;

fn sample(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name))
        .unwrap()
}

fn project() -> Host {
    let host = Host::new();
    host.write(".git", "");
    host
}

#[test]
fn a_test_report_of_version_1_opens() {
    let host = project();
    let stored = sample("test-report-1.json");
    host.write(".harness/test-results/latest.json", &stored);
    assert_eq!(host.run(&["test", "--last", "--json"]).stdout, stored);
    let outcome = host.run(&["test", "--last"]);
    let page = "FAILED (command, exit 1): 1 failed, 2 passed, 3 skipped, 4 deselected, 5 xfailed, \
        6 xpassed, 7 warnings, 8 errors in 1.50s\n  FAILED test_cart.py::test_total - café\n\
        Output: /srv/shop/.harness/test-results/20261225_132456.txt\n";
    assert_eq!((outcome.code, outcome.stdout.as_str()), (1, page));
}

#[test]
fn a_test_report_keeps_unknown_fields_and_needs_its_status() {
    let host = project();
    let path = ".harness/test-results/latest.json";
    host.write(path, r#"{"version":1,"returncode":0,"retries":2}"#);
    assert_eq!(host.json(&["test", "--last"])["retries"], 2);
    host.write(path, r#"{"version":1,"summary":"2 passed"}"#);
    host.run(&["test", "--last"]).assert_failed(1, "is damaged: no returncode");
}

#[test]
fn results_of_version_1_open() {
    let host = project();
    let names = ["caf--rating-03298352bbbcec42.json", "orders-in-may-ef0271f49a95cfa3.json"];
    let stored = names.map(|name| {
        let contents = sample(&format!("results-1/{name}"));
        host.write(&format!(".harness/results/{name}"), &contents);
        contents.trim_end().to_owned()
    });
    assert_eq!(host.ok(&["result", "list", "--json"]), format!("[{}]\n", stored.join(",")));
    // Naming the keys shows that each still leads to its file.
    let check = ["result", "check", "--json", "café rating", "orders in May"];
    let verdict = host.run_with_input(&check, b"4.5, 1234 and 7").json();
    assert_eq!(verdict["ungrounded"], json!(["7"]));
}

#[test]
fn a_skill_of_version_1_is_known_to_be_unedited() {
    let host = project();
    let files = [("SKILL.md", "SKILL.md"), ("agents/openai.yaml", "openai.yaml")];
    for (path, name) in files {
        let stored = sample(&format!("skill-1/{name}"));
        host.write(&format!(".claude/skills/scratchpad/{path}"), &stored);
        host.write(&format!(".agents/skills/test-harness/{path}"), format!("# mine\n{stored}"));
    }
    let listing = host.ok(&["skills", "install"]);
    let kept: Vec<&str> = listing.lines().filter(|line| line.starts_with("kept")).collect();
    assert_eq!(kept.len(), 2, "{listing}");
    assert!(kept.iter().all(|line| line.contains(".agents/skills/test-harness/")), "{listing}");
    for (path, _) in files {
        let fresh = host.read(&format!(".agents/skills/scratchpad/{path}"));
        assert_eq!(host.read(&format!(".claude/skills/scratchpad/{path}")), fresh);
    }
}

#[test]
fn an_output_log_of_version_1_refills_the_history() {
    let host = Host::new();
    let name = "shop-web-556d5ea3ea430058.log";
    host.write(".local/state/harness/state.json", sample("state-1.json"));
    host.write(&format!(".local/state/harness/logs/v1/{name}"), sample(&format!("logs-1/{name}")));
    host.ok(&["start", "shop/web"]);
    host.wait_for_text("shop/web", "^serving");
    assert_eq!(host.logs("shop/web"), "started\ndone é\nserving with /usr/bin:/bin\n");
}
