//! A project of thousands is applied over many rounds, and is whole whatever comes between them.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Host, Wire, eventually, is_alive};

const REQUEST: u8 = 2;
const CROWD: usize = 3000;

fn up(host: &Host, count: usize) -> Value {
    let define = |n| json!({ "name": format!("h{n}"), "args": ["cat"], "enabled": false });
    let harnesses: Vec<Value> = (0..count).map(define).collect();
    json!({ "id": "up", "op": "project_up", "name": "p", "root": host.home, "harnesses": harnesses })
}

/// Sends an `up` with another request behind it, and returns the answers in the order of those.
fn up_and_then(host: &Host, request: Value) -> [Value; 2] {
    let mut wire = Wire::greeted(host, &[]);
    let mut bytes = Vec::new();
    for payload in [up(host, CROWD), request].map(|it| it.to_string()) {
        bytes.extend((payload.len() as u32 + 1).to_be_bytes());
        bytes.push(REQUEST);
        bytes.extend(payload.bytes());
    }
    wire.0.write_all(&bytes).unwrap();
    let mut answers = [(); 2].map(|()| wire.receive().unwrap().1);
    answers.sort_by_key(|answer| answer["id"] != "up");
    answers
}

fn count(answer: &Value, field: &str) -> usize {
    answer["data"][field].as_array().unwrap().len()
}

#[test]
fn other_requests_are_answered_while_a_project_is_applied() {
    let host = Host::new();
    host.pad("cat");
    let [up, status] = up_and_then(&host, json!({ "op": "daemon_info" }));
    let so_far = status["data"]["harnesses"].as_u64().unwrap();
    assert!((2..1000).contains(&so_far), "{so_far}");
    assert_eq!([count(&up, "added"), count(&up, "harnesses")], [CROWD; 2]);
    assert_eq!(up["data"]["harnesses"][CROWD - 1]["name"], format!("p/h{}", CROWD - 1));
}

#[test]
fn a_down_behind_an_up_removes_all_of_it() {
    let host = Host::new();
    let pad = host.start(&["cat"]);
    let [up, down] = up_and_then(&host, json!({ "op": "project_down", "name": "p" }));
    assert_eq!([count(&up, "added"), count(&down, "removed")], [CROWD; 2]);
    assert_eq!(host.names(), [pad]);
}

#[test]
fn an_upgrade_or_a_stop_behind_an_up_keeps_all_of_it() {
    let binary = env!("CARGO_BIN_EXE_harness");
    for op in ["daemon_upgrade", "daemon_stop"] {
        let host = Host::new();
        host.pad("cat");
        let server = host.server_pid();
        let mut wire = Wire::greeted(&host, &[]);
        wire.send(REQUEST, &up(&host, CROWD));
        wire.send(REQUEST, &json!({ "op": op, "binary": binary, "force": true }));
        while wire.receive().unwrap().1["op"] != op {}
        drop(wire);
        if op == "daemon_stop" {
            eventually("the server to end", || !is_alive(server));
            host.pad("cat");
        }
        assert_eq!(host.names().len(), CROWD + 1, "{op}");
    }
}
