//! Each version's sample is made into a live server, and what that holds is compared with it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixDatagram;

use serde_json::{Value, json};

use super::convert::{self, Contents};
use crate::keeper::HANDOVER_VERSION;
use crate::server::clients::Caller;
use crate::server::parts::Server;
use crate::server::reactor::Reactor;
use crate::server::snapshot::{self, Draft, Inherited, Loaded};
use crate::sys::fd;
use crate::terminal::compare::painted;
use crate::terminal::{Terminal, Transcript};

const VERSION_1: &[u8] = include_bytes!("../../../tests/samples/handover-1");
const VERSION_2: &[u8] = include_bytes!("../../../tests/samples/handover-2");
const VERSION_3: &[u8] = include_bytes!("../../../tests/samples/handover-3");

/// The heading, the first line of JSON, and the emulators of a file of version 1 or 2.
fn split(file: &[u8]) -> (&[u8], Value, &[u8]) {
    let lines: Vec<&[u8]> = file.splitn(3, |&byte| byte == b'\n').collect();
    (lines[0], serde_json::from_slice(lines[1]).unwrap(), lines[2])
}

/// All before the JSON, the server, and the emulators of a file of version 3.
fn split_3(file: &[u8]) -> (&[u8], Value, Value) {
    let offset = file.split(|&byte| byte == b'\n').nth(1).unwrap();
    let (raw, json) = file.split_at(serde_json::from_slice(offset).unwrap());
    let mut values = serde_json::Deserializer::from_slice(json).into_iter().map(Result::unwrap);
    (raw, values.next().unwrap(), values.next().unwrap())
}

fn new_file() -> File {
    fd::nameless_file(&std::env::temp_dir()).unwrap()
}

fn read(bytes: &[u8]) -> io::Result<Loaded> {
    let file = new_file();
    file.write_all_at(bytes, 0).unwrap();
    snapshot::read(file)
}

fn restore(bytes: &[u8]) -> io::Result<(Server, Option<Caller>)> {
    let loaded = read(bytes)?;
    let stand_ins = Inherited::stand_ins(&loaded.server.descriptors).unwrap();
    convert::restore(loaded, Reactor::new().unwrap(), stand_ins, link())
}

/// The emulators of one file have come through another unchanged.
fn assert_same_emulators(old: &[u8], new: &[u8]) {
    let [old, new] = [old, new].map(|file| read(file).unwrap().terminals);
    assert_eq!(old.len(), new.len());
    for (old, new) in old.iter().zip(&new) {
        let facts = |it: &Terminal| (it.save_screen(&mut Vec::new()), it.first_line(), painted(it));
        assert_eq!(facts(old), facts(new));
    }
}

fn link() -> Option<OwnedFd> {
    Some(UnixDatagram::unbound().unwrap().into())
}

/// The live server, and the file that it would hand over.
fn take_up(file: &[u8]) -> (Server, Vec<u8>) {
    let (server, caller) = restore(file).unwrap();
    let (draft, mut again) = (Draft::new(new_file()), Vec::new());
    let (mut file, _) =
        convert::write(&server, &caller.unwrap(), &draft, Contents::Whole("harness".as_ref()))
            .unwrap();
    file.read_to_end(&mut again).unwrap();
    (server, again)
}

/// Takes out the descriptors' numbers, each of which must be in the snapshot's list, and used once.
fn without_descriptor_numbers(mut snapshot: Value) -> Value {
    fn replace(value: &mut Value, unused: &mut HashSet<Value>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| replace(item, unused)),
            Value::Object(fields) => {
                for (key, value) in fields.iter_mut().filter(|(_, value)| !value.is_null()) {
                    match key.as_str() {
                        "fd" | "lock" | "folder_lock" | "passed" => {
                            assert!(unused.remove(&value.take()))
                        }
                        "socket" if value.is_number() => assert!(unused.remove(&value.take())),
                        "owned" => assert!(unused.remove(&value[1].take())),
                        _ => replace(value, unused),
                    }
                }
            }
            _ => {}
        }
    }
    let Value::Array(numbers) = snapshot["descriptors"].take() else { panic!("no descriptors") };
    replace(&mut snapshot, &mut numbers.into_iter().collect());
    snapshot
}

/// `new` has all that `old` has, and perhaps fields that have been added since.
fn assert_holds(new: &Value, old: &Value, place: &str) {
    match (new, old) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, old) in fields {
                assert_holds(&new[key], old, &format!("{place}/{key}"));
            }
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).for_each(|(new, old)| assert_holds(new, old, place));
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

/// For each harness: its name, status, pid and viewers, and all its text.
fn summary(server: &Server) -> Vec<(String, String)> {
    let summarise = |harness: &crate::server::harness::Harness| {
        let viewers = server.services.viewers.of(harness.id()).count();
        let line =
            format!("{} {} {:?} {viewers}", harness.name(), harness.status(0), harness.pid());
        let (terminal, mut text) = (&harness.console.terminal, Vec::new());
        Transcript::new(terminal, usize::MAX, true).read(terminal, usize::MAX, &mut text);
        (line, String::from_utf8(text).unwrap())
    };
    server.harnesses.registered().map(summarise).collect()
}

#[test]
fn version_1_has_its_programs_screens_and_modes() {
    let (mut server, _) = take_up(VERSION_1);
    let numbers: String = (1..=40).map(|number| format!("{number}\n")).collect();
    let (lines, texts): (Vec<String>, Vec<String>) = summary(&server).into_iter().unzip();
    assert_eq!(
        lines,
        [
            "shop/web stopping Some(32205) 0",
            "shop/loop restarting (exit 1) None 0",
            "sh-c-echo-bye-exit-7-aoni exited (exit 7) None 0",
            "pad-perw running Some(32211) 2",
        ]
    );
    assert_eq!(texts[..3], ["up\n", "", "bye\n"]);
    assert_eq!(texts[3].replace(' ', ""), numbers + "\x1b[1mover\x1b[0m\n");

    let pad = server.harnesses.named("pad-perw").unwrap().id();
    let terminal = &mut server.harnesses.get_mut(pad).unwrap().console.terminal;
    assert_eq!((terminal.size(), terminal.title(), terminal.top_line()), ((40, 10), Some("T"), 32));
    assert!(terminal.is_on_alternate() && terminal.input_modes().bracketed_paste);
    terminal.feed(b"1mred");
    assert_eq!(terminal.capture(true).trim(), "\x1b[1mover\x1b[0;1;31mred\x1b[0m");
}

#[test]
fn version_1_keeps_every_field() {
    let (heading, mut old, emulators) = split(VERSION_1);
    // What the server had none of at the moment of the sample.
    let pad = "/core/harnesses/3/1";
    let caller = json!({ "connection": 10, "id": "x", "op": "remove" });
    let applied = json!({ "name": "shop", "added": ["a"], "removed": ["b"], "changed": ["c"],
        "harnesses": [], "failures": [{ "name": "d", "error": { "code": "timeout", "message": "m", "exit": 124 } }] });
    let replay = json!({ "line": 3, "stream": { "width": 40, "col": 2, "tinted": true } });
    for (place, value) in [
        (format!("{pad}/console/tokens"), json!([["t", 5], ["u", null]])),
        (format!("{pad}/console/held_for"), json!(8)),
        (format!("{pad}/console/piped_to"), json!(10)),
        (format!("{pad}/console/input/open_paste"), json!([10, [104, 105]])),
        (format!("{pad}/console/pty/queue"), json!([1, 2, 255])),
        (format!("{pad}/console/pty/sent"), json!(2)),
        (format!("{pad}/console/waiters/1/ended"), json!(9)),
        (
            format!("{pad}/console/viewers/0/view"),
            json!({ "CatchingUp": { "replay": replay, "behind_at": 7 } }),
        ),
        (
            format!("{pad}/console/viewers/0/ending"),
            json!({ "reason": "removed", "code": 1, "gone": true, "deadline": 4 }),
        ),
        (format!("{pad}/console/viewers/1/keys/state"), json!({ "Paste": 2 })),
        (format!("{pad}/console/viewers/1/keys/armed"), json!([2])),
        (
            format!("{pad}/console/viewers/1/queries/open"),
            json!([[{ "text": "a", "certain": true }, 6]]),
        ),
        (format!("{pad}/sweep"), json!({ "due": 1, "pause_ms": 2, "signalled": true })),
        (format!("{pad}/reaped"), json!(3)),
        ("/connections/2/1/decoder".into(), json!({ "bytes": [97, 98, 99], "start": 1 })),
        ("/core/notices".into(), json!(["hello"])),
        ("/copied".into(), json!("copied")),
    ] {
        *old.pointer_mut(&place).unwrap() = value;
    }
    for answer in [json!({ "name": "gone" }), applied.clone()] {
        let job = json!({ "asker": caller, "awaited": [], "answer": answer });
        old["core"]["jobs"].as_array_mut().unwrap().push(job);
    }
    let (_, again) = take_up(&[heading, old.to_string().as_bytes(), emulators].join(&b'\n'));
    let (_, new, _) = split_3(&again);
    assert_same_emulators(VERSION_1, &again);

    // Each entry is a field that has kept its name, or `old:new`.
    let compare = |old: &Value, new: &Value, fields: &str| {
        for field in fields.split_whitespace() {
            let (from, to) = field.split_once(':').unwrap_or((field, field));
            let was = old.pointer(&format!("/{from}")).unwrap_or_else(|| panic!("no {from}"));
            assert_eq!(Some(was), new.pointer(&format!("/{to}")), "{field}");
        }
    };
    let each = |old: &Value, new: &Value, fields: &str| {
        let [old, new] = [old, new].map(|list| list.as_array().unwrap());
        assert_eq!(old.len(), new.len(), "{fields}");
        old.iter().zip(new).for_each(|(old, new)| compare(old, new, fields));
    };
    let core = &old["core"];
    compare(&old, &new, "open_files copied asker:caller core/notices:durable/notices");
    compare(&old, &new["paths"], "root socket config config_is_named");
    compare(core, &new, "umask started_at leaves_at had_client listener/identity");
    compare(
        core,
        &new,
        "last_id:clients/last_id last_id:harnesses/last_id stopping:harnesses/stopping",
    );
    compare(&core["durable"], &new["durable"], "scrollback projects path records store/owned/0");
    compare(
        &core["durable"]["store"],
        &new["durable"]["store"],
        "problem dirty last_write written",
    );
    each(&core["jobs"], &new["jobs"], "asker:caller awaited");
    let answers = [0, 1, 2].map(|at| new["jobs"][at]["answer"].clone());
    assert_eq!(
        answers,
        [json!("Info"), json!({ "Removed": "gone" }), json!({ "Applied": applied })]
    );
    let connections = &new["clients"]["connections"];
    each(
        &old["connections"],
        connections,
        "1/id:id 1/pid:pid 1/subscribed:subscribed 1/harnesses:harnesses 1/greeted:greeted 1/closing:closing",
    );
    assert_eq!(connections[2]["unread"], "bc");

    for at in 0..4 {
        let (old, new) = (&core["harnesses"][at][1], &new["harnesses"]["all"][at]);
        compare(
            old,
            new,
            "provenance:owner standing:registration inheritance:environment label definition",
        );
        compare(old, new, "outdated scratch_dir stopped_by_user life failure started_at");
        compare(old, new, "console/agent_link:agent_link");
        let (console, source) = (&new["console"], &new["console"]["source"]);
        compare(
            &old["console"],
            console,
            "id name revision attention last_output last_send held_for",
        );
        compare(&old["console"], console, "piped_to tokens readers logs/problem");
        let (input, new_input) = (&old["console"]["input"], &console["input"]);
        compare(input, new_input, "discarding full progress pause_ends open_paste line_bytes");
        each(&input["steps"], &new_input["steps"], "pause_ms bytes asker:caller");
        each(
            &old["console"]["waiters"],
            &console["waiters"],
            "asker:caller until deadline ended:code",
        );
        assert_eq!(old["console"]["logs"]["durable"]["path"], console["logs"]["durable"]);
        assert_eq!(old["console"]["logs"]["user"]["written"], console["logs"]["user"]["written"]);
        assert_eq!(old["console"]["pty"].is_null(), source.is_null());
        if !source.is_null() {
            compare(old, &source["Process"], "pid reaped session console/device:device");
            compare(old, new, "session:session/id sweep:session/sweep");
        }
    }
    let console = &new["harnesses"]["all"][3]["console"];
    assert_eq!(console["source"]["Process"]["pty"]["queue"], json!([255]));
    assert_eq!([0, 1].map(|at| console["waiters"][at]["has_ended"].clone()), [false, true]);
    let viewers = &core["harnesses"][3][1]["console"]["viewers"];
    for fields in [
        "connection attached_at ending tty/written options/read_only options/prefix keys/state keys/armed",
        "view:view/mode size:view/size top_line:view/top_line silent:view/silent",
    ] {
        each(viewers, &new["viewers"], fields);
    }
    for at in 0..2 {
        assert_holds(&new["viewers"][at]["view"]["queries"], &viewers[at]["queries"], "queries");
    }
}

#[test]
fn version_2_is_handed_on_as_it_came() {
    let (server, again) = take_up(VERSION_2);
    let ((_, sample, _), (_, new, _)) = (split(VERSION_2), split_3(&again));
    assert_holds(&without_descriptor_numbers(new), &without_descriptor_numbers(sample), "");
    assert_same_emulators(VERSION_2, &again);
    let (lines, texts): (Vec<String>, Vec<String>) = summary(&server).into_iter().unzip();
    assert_eq!(
        lines,
        [
            "shop/web stopping Some(17300) 1",
            "shop/loop restarting (exit 1) None 0",
            "done-dlcs exited (exit 7) None 0",
            "pad-8yvw running Some(17306) 2",
            "sh-n86l running Some(17316) 0"
        ]
    );
    assert_eq!(texts[..3], ["up\n", "", "bye\n"]);
    assert!(texts[3].contains("40\n") && texts[3].ends_with("over\x1b[0m\n"), "{:?}", texts[3]);
}

#[test]
fn version_3_is_handed_on_as_it_came() {
    let (server, again) = take_up(VERSION_3);
    let [(raw, sample, emulators), (new_raw, new, _)] = [VERSION_3, &again].map(split_3);
    assert_holds(&without_descriptor_numbers(new), &without_descriptor_numbers(sample), "");
    assert_same_emulators(VERSION_3, &again);
    // The queues lie between the first two lines and the first screen.
    let queues = 40..emulators[0]["screen"]["at"].as_u64().unwrap() as usize;
    assert_eq!((queues.len(), &new_raw[queues.clone()]), (818, &raw[queues]));
    assert_eq!(server.copied, Vec::from_iter((0..=255).chain(0..=255)));
    let (_, texts): (Vec<String>, Vec<String>) = summary(&server).into_iter().unzip();
    assert_eq!(texts[..3], ["up\n", "", "bye\n"]);
    assert!(texts[3].contains("40\n") && texts[3].ends_with("over\x1b[0m\n"), "{:?}", texts[3]);
    let styled = "\x1b[1;31mred\x1b]8;;http://x/\x1b\\\x1b[0;48;2;1;2;3m日e\u{301}";
    assert!(texts[4].contains(styled) && texts[4].contains(&"w".repeat(100)), "{:?}", texts[4]);
}

/// Why the sample of version 3 is refused, once it has been changed.
fn refusal(change: impl FnOnce(&mut Value, &mut Value)) -> String {
    let (raw, mut server, mut emulators) = split_3(VERSION_3);
    change(&mut server, &mut emulators);
    let file = [raw, format!("{server}\n{emulators}\n").as_bytes()].concat();
    restore(&file).err().expect("it was taken up").to_string()
}

#[test]
fn a_build_that_could_not_succeed_the_keeper_refuses_the_snapshot() {
    let why = refusal(|server, _| server["keeper"]["hands_over"] = json!(HANDOVER_VERSION + 1));
    assert!(why.contains("the keeper's is of version"), "{why}");
}

#[test]
fn a_snapshot_cannot_name_bytes_that_it_does_not_have() {
    let far = json!({ "at": 100, "length": u64::MAX / 2 });
    for why in [
        refusal(|server, _| server["copied"] = far.clone()),
        refusal(|_, emulators| emulators[0]["screen"] = far.clone()),
        refusal(|_, emulators| emulators[3]["history"]["blocks"][0]["bytes"] = far.clone()),
    ] {
        assert!(why.contains("end of file"), "{why}");
    }
    assert!(refusal(|_, emulators| *emulators = json!([])).contains("for each harness"));
}

#[test]
fn a_snapshot_cannot_name_a_descriptor_that_is_not_handed_over() {
    let loaded = read(VERSION_2).unwrap();
    let none = Inherited::claim(&Default::default());
    let error = convert::restore(loaded, Reactor::new().unwrap(), none, link()).err().unwrap();
    assert!(error.to_string().contains("was not handed over"), "{error}");
}
