//! The released server and ours give the same answers, to either client and to raw requests.

use std::path::Path;

use regex_lite::Regex;
use serde_json::{Map, Value, json};

use super::released_binary;
use crate::support::{BINARY, Host, Wire};

/// What was asked, and the answer.
type Transcript = Vec<(String, Value)>;

/// Fields whose values differ from run to run. Only their types are compared.
const CHANGING: [&str; 6] = ["pid", "started_at", "age_s", "idle_s", "idle_ms", "revision"];

/// Fields that a release did not have.
const ADDED: [&str; 15] = [
    "loop_pid",
    "loop_deaths",
    "suspended",
    "session",
    "session_label",
    "session_pid",
    "window",
    "cwd",
    "foreground",
    "conversation",
    "activity",
    "activity_kind",
    "activity_source",
    "activity_s",
    "activity_reason",
];

/// Messages that have been reworded or corrected since a release: the old words, and the new.
const REWORDED: [(&str, &str); 3] = [
    (r#"invalid type: string \"x\", expected u8"#, "expected a whole number"),
    ("nul byte found in provided data", "file name contained an unexpected NUL byte"),
    // An empty workdir was blamed on the program.
    (
        r#"127,"id":1,"message":"cannot run 'cat': command not found","next":"check its spelling, your PATH, and a script's #! line"#,
        r#"1,"id":1,"message":"cannot start in the folder : No such file or directory","next":"give a folder that exists as the workdir"#,
    ),
];

/// Where `age_s` is in a row of the brief list.
const BRIEF_AGE: usize = 8;

fn blank(value: &mut Value) {
    match value {
        Value::Number(_) => *value = 0.into(),
        Value::String(_) => *value = "".into(),
        _ => {}
    }
}

pub fn drop_added_fields(fields: &mut Map<String, Value>) {
    // An info has gained a message, but an error has always had one.
    if fields.contains_key("activity") {
        fields.remove("message");
    }
    fields.retain(|name, _| !ADDED.contains(&name.as_str()));
}

fn blank_changing_fields(value: &mut Value) {
    match value {
        Value::Array(items) => {
            for item in items {
                if let Some(age) = item.get_mut(BRIEF_AGE).filter(|age| age.is_number()) {
                    blank(age);
                }
                blank_changing_fields(item);
            }
        }
        Value::Object(fields) => {
            drop_added_fields(fields);
            for (name, field) in fields {
                if CHANGING.contains(&name.as_str()) {
                    blank(field);
                }
                blank_changing_fields(field);
            }
        }
        _ => {}
    }
}

/// Has `ask` question each server through this client, and fails with every difference.
fn assert_same_answers(client: &Path, ask: fn(&Host) -> Transcript) {
    // The suffix of a name, and the hashes in the paths of logs and scratch folders.
    let random = Regex::new(r"-[0-9a-z]{4}\b|/[0-9a-f]{6,10}\b").unwrap();
    let [released, ours] = [released_binary(), BINARY.into()].map(|server| {
        let host = Host::with_binaries(client, Some(&server));
        set_scene(&host);
        let mut lines = Vec::new();
        for (question, mut answer) in ask(&host) {
            blank_changing_fields(&mut answer);
            let mut answer = answer.to_string().replace(host.root.to_str().unwrap(), "ROOT");
            for (old, new) in REWORDED {
                answer = answer.replace(old, new);
            }
            lines.push((question, random.replace_all(&answer, "~").into_owned()));
        }
        lines
    });
    assert_eq!(released.len(), ours.len());
    let mut differences = String::new();
    for ((question, released), (_, ours)) in released.iter().zip(&ours) {
        if released != ours {
            differences += &format!("\n{question}\n  released: {released}\n  ours:     {ours}");
        }
    }
    assert!(differences.is_empty(), "the servers answer differently:{differences}");
}

fn set_scene(host: &Host) {
    host.write(".config/harness/harness.toml", "[harness.fixed]\nargs = ['cat']\n");
    host.write("harness.toml", "[harness.web]\nargs = ['cat']\ndescription = 'the site'\n");
    let script = r#"stty -echo; printf '\033]2;T\007\033[31mred\033[m\n'
        while read -r line; do [ "$line" != hello ] || echo "got $line"; done"#;
    host.pad(script);
    host.wait_for_text("pad", "red");
    let done = host.run(&["run", "--wait", "--name", "done", "sh", "-c", "echo bye; exit 7"]);
    assert_eq!(done.code, 7);
}

/// Every verb that needs a server and no terminal, with its exit code.
const COMMAND_LINES: &[(&str, i32)] = &[
    ("daemon status", 0),
    ("list", 0),
    ("describe pad", 0),
    ("describe nosuch", 1),
    ("logs pad", 0),
    ("logs --ansi --lines all pad", 0),
    ("logs --follow done", 7),
    ("capture pad", 0),
    ("capture --ansi pad", 0),
    ("send --enter pad hello", 0),
    ("wait --for got pad", 0),
    ("wait --idle 10ms done", 0),
    ("wait --for never --timeout 10ms pad", 124),
    ("wait done", 7),
    ("send --key Up --raw pad text", 0),
    ("send done text", 1),
    ("detach pad", 0),
    ("run -d --name extra --size 100x30 cat", 0),
    ("run -d --name extra --reuse cat", 0),
    ("run -d no-such-program", 127),
    ("stop extra", 0),
    ("start extra", 0),
    ("restart extra", 0),
    ("rm --force extra", 0),
    ("rm fixed", 1),
    ("up", 0),
    ("up", 0),
    ("ps", 0),
    ("down", 0),
    ("down nosuch", 1),
    ("reload", 0),
    ("daemon stop", 1),
    ("rm --exited", 0),
    ("stop --all", 0),
    ("list", 0),
    ("daemon stop", 0),
];

fn run_every_verb(host: &Host) -> Transcript {
    let mut transcript = Transcript::new();
    for &(line, code) in COMMAND_LINES {
        let outcome = host.run(&Vec::from_iter(["--json"].into_iter().chain(line.split(' '))));
        assert_eq!(outcome.code, code, "{line}: {outcome:?}");
        let stdout = serde_json::from_str(&outcome.stdout).unwrap_or(json!(outcome.stdout));
        transcript.push((line.into(), json!({ "stdout": stdout, "stderr": outcome.stderr })));
    }
    transcript
}

#[test]
#[ignore = "needs a released binary"]
fn for_the_released_client() {
    assert_same_answers(&released_binary(), run_every_verb);
}

#[test]
#[ignore = "needs a released binary"]
fn for_our_client() {
    assert_same_answers(BINARY.as_ref(), run_every_verb);
}

/// Sends each request as it is, and then with each of its fields set to a value of each type.
fn send_every_request(host: &Host) -> Transcript {
    // Some are taken as paths, so none may be one that can be created.
    let values = json!([null, true, 70_000, -1, 1.5, "/dev/null/x", [], [0], ["x"], {}]);
    let run_fields = "name args harness workdir env umask cols rows scrollback log rm reuse \
                      in_scratch attach pipe token description stop_signal stop_timeout";
    let web = json!([{ "name": "web", "args": ["cat"], "workdir": null, "unknown": 1 }]);
    let requests = [
        (json!({}), "op"),
        (json!({ "op": "levitate" }), ""),
        (json!({ "op": "daemon_info" }), "id unknown"),
        (json!({ "op": "list" }), "brief"),
        (json!({ "op": "describe", "name": "pad" }), "name"),
        (json!({ "op": "logs", "name": "pad" }), "name lines ansi stream follow"),
        (json!({ "op": "capture", "name": "pad" }), "name ansi after"),
        (json!({ "op": "wait", "name": "done" }), "name pattern idle_ms timeout_ms"),
        (json!({ "op": "send", "name": "pad", "text": "x" }), "name text keys raw more"),
        (json!({ "op": "copy", "text": [255, 1] }), "text"),
        (json!({ "op": "detach", "name": "pad" }), "name"),
        (json!({ "op": "start", "name": "pad" }), "name"),
        (json!({ "op": "stop", "name": "done" }), "name timeout_ms"),
        (json!({ "op": "restart", "name": "fixed" }), "name"),
        (json!({ "op": "remove", "name": "fixed" }), "name force timeout_ms"),
        (json!({ "op": "project_up", "name": "shop", "harnesses": web }), "name root harnesses"),
        (json!({ "op": "project_down", "name": "shop" }), "name root"),
        (json!({ "op": "reload" }), "config path"),
        (json!({ "op": "daemon_upgrade" }), "binary"),
        (json!({ "op": "daemon_stop", "force": null }), ""),
        (json!({ "op": "scratch_run", "args": ["cat"] }), run_fields),
    ];
    let mut transcript = Transcript::new();
    for (mut request, fields) in requests {
        request["id"] = 1.into();
        let mut variants = vec![request.clone()];
        for field in fields.split_whitespace() {
            for value in values.as_array().unwrap() {
                let mut variant = request.clone();
                variant[field] = value.clone();
                variants.push(variant);
            }
        }
        for variant in variants {
            // A connection each, since some answers are followed by a stream.
            let (kind, answer) = Wire::greeted(host, &[]).call(variant.clone());
            transcript.push((variant.to_string(), json!({ "kind": kind, "answer": answer })));
        }
    }
    transcript
}

#[test]
#[ignore = "needs a released binary"]
fn for_raw_requests_with_nulls_unknown_fields_and_wrong_types() {
    assert_same_answers(BINARY.as_ref(), send_every_request);
}
