//! The protocol as a script speaks it, and clients that speak it badly.

use std::io::Write;
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::support::{Host, Task, Wire};

#[test]
fn a_hello_is_answered_for_the_same_major_version_only() {
    let host = Host::new();
    host.pad("cat");
    let mut wire = Wire::connect(&host);
    wire.send(1, &json!({ "proto_version": "1.7", "from_the_future": [1] }));
    let (kind, hello) = wire.receive().unwrap();
    assert_eq!(
        (kind, &hello["proto_version"], &hello["daemon_version"]),
        (1, &json!("1.0"), &json!(env!("CARGO_PKG_VERSION")))
    );
    wire.send(9, &json!(5));
    assert_eq!(wire.receive(), Some((10, json!(5))));

    let mut wire = Wire::connect(&host);
    wire.send(1, &json!({ "proto_version": "2.0" }));
    assert_eq!(wire.receive().unwrap().1["code"], "version_mismatch");
    assert_eq!(wire.receive(), None);
}

#[test]
fn operations_answer_with_their_id_and_errors_keep_the_connection() {
    let host = Host::new();
    let name = host.pad("echo hello; cat");
    host.wait_for_text("pad", "hello");
    let mut wire = Wire::greeted(&host, &["control"]);
    for (request, code) in [
        (json!({ "id": 4, "op": "levitate" }), "unknown_op"),
        (json!({ "id": 4, "op": "describe" }), "bad_request"),
        (json!({ "id": 4, "op": "describe", "name": 5 }), "bad_request"),
        (json!({ "id": 4, "op": "stop", "name": "nosuch" }), "unknown_harness"),
        (json!({ "id": 4, "op": "scratch_run", "harness": "gemini" }), "invalid_project"),
        (json!({ "id": 4, "op": "project_down", "name": "nosuch" }), "unknown_project"),
    ] {
        let (kind, error) = wire.call(request);
        assert_eq!((kind, &error["id"], &error["code"]), (11, &json!(4), &json!(code)));
    }
    let logs = wire.call(json!({ "id": 5, "op": "logs", "name": "pad", "lines": 10 })).1;
    assert_eq!(logs, json!({ "id": 5, "op": "logs", "data": { "name": name, "text": "hello\n" } }));
    let harnesses = json!([{ "name": "web", "args": ["cat"] }]);
    assert_eq!(
        wire.call(json!({ "id": 6, "op": "project_up", "name": "shop", "harnesses": harnesses })).0,
        3
    );
    assert_eq!(wire.call(json!({ "id": 7, "op": "list" })).1["data"][1]["name"], "shop/web");
    assert_eq!(wire.call(json!({ "id": 8, "op": "project_down", "name": "shop" })).0, 3);
}

#[test]
fn a_bad_or_half_sent_frame_costs_only_its_own_connection() {
    let host = Host::new();
    let name = host.pad("cat");
    let mut half = Wire::greeted(&host, &[]);
    half.0.write_all(b"\0\xff\0\0\x02{\"id\"").unwrap();
    for bytes in [
        &b"\xff\xff\xff\xff\x02"[..],
        b"\0\0\0\0",
        b"\0\0\0\x01\x63",
        b"GET / HTTP/1.1\r\n",
        b"\0\0\0\x03\x02{}",
    ] {
        let mut wire = Wire::connect(&host);
        wire.0.write_all(bytes).unwrap();
        assert_eq!(wire.receive().unwrap().1["code"], "bad_request");
        assert_eq!(wire.receive(), None);
    }
    let mut wire = Wire::greeted(&host, &[]);
    let deep = format!(r#"{{"op":"list","x":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for (kind, payload) in [(2, deep.as_str()), (2, "not JSON"), (5, r#"{"name":"pad"}"#)] {
        wire.send_bytes(kind, payload.as_bytes());
        assert_eq!(wire.receive().unwrap().1["code"], "bad_request");
    }
    assert_eq!(host.names(), [name]);
}

#[test]
fn a_client_that_asks_and_never_reads_is_no_longer_heard() {
    let host = Host::new();
    let name = host.pad("cat");
    let mut wire = Wire::greeted(&host, &[]);
    wire.0.set_write_timeout(Some(std::time::Duration::from_millis(500))).unwrap();
    let requests = b"\0\0\0\x0e\x02{\"op\":\"list\"}".repeat(1000);
    assert!((0..1000).any(|_| wire.0.write_all(&requests).is_err()));
    assert_eq!(host.names(), [name]);
}

#[test]
fn a_client_works_with_an_older_server_and_mentions_the_upgrade_once() {
    let host = Host::new();
    let listener = UnixListener::bind(host.home.join("old")).unwrap();
    let old_server = Task::start(move || {
        for stream in listener.incoming().take(2) {
            let mut wire = Wire::over(stream.unwrap());
            wire.receive();
            wire.send(1, &json!({ "proto_version": "1.0", "daemon_version": "0.0.9" }));
            let id = wire.receive().unwrap().1["id"].clone();
            wire.send(3, &json!({ "id": id, "op": "list", "data": [{ "name": "old-1234", "state": "running" }] }));
        }
    });
    let outcomes = [(); 2].map(|()| host.run(&["--socket", "old", "list"]));
    old_server.finish("two clients of the old server");
    assert!(outcomes.iter().all(|outcome| outcome.stdout.contains("old-1234")), "{outcomes:?}");
    assert_eq!(outcomes.map(|outcome| outcome.stderr.matches("daemon upgrade").count()), [1, 0]);
}
