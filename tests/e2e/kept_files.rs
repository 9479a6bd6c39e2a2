//! The files of kept sessions under faults, and what is shown of all that is stored with no server.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Host, eventually};

/// Two saves: one with `early`, and one with `late` too.
fn two_saves(host: &Host, name: &str) {
    host.start(&["--name", name, "sh", "-c", "stty -echo; echo early; exec cat"]);
    host.wait_for_text(name, "early");
    host.ok(&["keep", name]);
    host.ok(&["send", "--enter", name, "late"]);
    host.wait_for_text(name, "late");
    host.ok(&["keep", name]);
}

fn with_project(host: &Host) {
    host.write("harness.toml", "[harness.web]\nargs = ['-c', 'echo served | tee -a runs; cat']\n");
    host.ok(&["up"]);
    host.wait_for_text("home/web", "served");
}

#[test]
fn a_file_that_is_cut_anywhere_loads_as_of_the_save_before() {
    let host = Host::new();
    two_saves(&host, "work");
    host.cut_power();
    let file = host.kept_files().remove(0);
    let whole = fs::read(&file).unwrap();
    let mut seen = Vec::new();
    for length in (0..whole.len()).step_by(23).chain([whole.len() - 1, whole.len()]) {
        fs::write(&file, &whole[..length]).unwrap();
        let outcome = host.run(&["logs", "work"]);
        assert_eq!(outcome.stderr.contains("damaged"), outcome.code != 0, "{outcome:?}");
        seen.push(outcome.stdout);
    }
    seen.dedup();
    assert_eq!(seen, ["", "early\n", "early\nlate\n"]);
}

#[test]
fn a_damaged_file_is_set_aside_and_costs_only_its_own_session() {
    let host = Host::new();
    for name in ["a", "b", "c", "d"] {
        two_saves(&host, name);
    }
    host.cut_power();
    let files = host.kept_files();
    let mut contents: Vec<Vec<u8>> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    contents[0][100] ^= 1;
    *contents[1].last_mut().unwrap() ^= 1;
    contents[2]["harness kept ".len()] = b'2';
    for (file, bytes) in files.iter().zip(&contents) {
        fs::write(file, bytes).unwrap();
    }

    let said = host.run(&["start", "d"]).stderr;
    for words in ["its session is lost", "an earlier save is used", "from a newer harness"] {
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(host.names().len(), 2);
    assert_eq!(host.logs("b"), "early\n");
    assert!(host.logs("d").starts_with("early\nlate\n"));
    host.ok(&["daemon", "stop"]);
    let left: Vec<Vec<u8>> = host.kept_files().iter().map(|file| fs::read(file).unwrap()).collect();
    assert!(contents[..3].iter().all(|bytes| left.contains(bytes)));
    assert!(!host.run(&["start", "d"]).stderr.contains("damaged"));
}

#[test]
fn a_save_that_fails_is_told_and_tried_again() {
    let host = Host::new();
    host.pad("echo early; exec cat");
    host.wait_for_text("pad", "early");
    fs::write(host.kept_folder(), "not a folder").unwrap();
    let outcome = host.run(&["keep", "pad"]);
    assert!(outcome.stderr.contains("cannot save"), "{outcome:?}");
    assert!(host.info("pad")["problem"].as_str().unwrap().contains("cannot save"));
    assert!(host.ok(&["doctor"]).contains("cannot save"));
    fs::remove_file(host.kept_folder()).unwrap();
    host.wait_for_field("pad", "problem", json!(null));
    assert!(host.has_stored("early"));

    // A file that someone has taken away is written anew.
    fs::remove_dir_all(host.kept_folder()).unwrap();
    host.ok(&["send", "--enter", "pad", "late"]);
    eventually("a new file", || host.has_stored("late") && host.has_stored("early"));
}

#[test]
fn a_save_adds_only_what_is_new_and_the_file_stays_bounded() {
    let host = Host::new();
    host.start(&["--keep", "--name", "work", "sh"]);
    let length = || fs::metadata(host.kept_files().remove(0)).unwrap().len();
    let fill = |letter: char| {
        host.ok(&["exec", "work", &format!("seq -f '{letter}%080g' 10000")]);
        host.ok(&["keep", "work"]);
    };
    fill('a');
    let full = length();
    host.ok(&["exec", "work", "echo more"]);
    host.ok(&["keep", "work"]);
    assert!((full + 1..full + 100_000).contains(&length()), "{full} {}", length());
    for letter in 'b'..='h' {
        fill(letter);
        assert!(length() < 4 * full);
    }
    // A resize takes rows back from history, and puts others there.
    for rows in [60, 10] {
        host.viewer(50, rows, &["work"]).detach();
        host.ok(&["keep", "work"]);
    }
    let logs = host.logs("work");
    host.ok(&["daemon", "stop"]);
    assert_eq!(host.logs("work").trim_end(), logs.trim_end());

    // A server that only holds it writes nothing.
    let before = fs::read(host.kept_files().remove(0)).unwrap();
    host.ok(&["keep", "work"]);
    host.ok(&["daemon", "stop"]);
    assert!(fs::read(host.kept_files().remove(0)).unwrap() == before);
}

#[test]
fn with_no_server_list_and_logs_show_what_is_stored_and_start_nothing() {
    let host = Host::new();
    with_project(&host);
    two_saves(&host, "work");
    let names = host.names();
    host.ok(&["daemon", "stop"]);

    let listed = host.run(&["ls"]);
    let rows: Vec<Vec<&str>> =
        listed.stdout.lines().skip(1).map(|row| row.split_whitespace().take(2).collect()).collect();
    assert_eq!(rows, [[&names[0], "stopped"], [&names[1], "stopped"]]);
    assert!(listed.stderr.contains("no server is running"), "{listed:?}");
    assert_eq!(host.json(&["list"]), json!([]));
    let stored = host.json(&["list", "--stored"]);
    assert_eq!([&stored[0]["provenance"], &stored[1]["provenance"]], ["project", "kept"]);
    assert_eq!(host.logs("home/web"), "served\n");
    assert_eq!(host.ok(&["logs", "-f", "-n", "1", "work:0"]), "late\n");
    assert_eq!(host.error_code(&["logs", "other"]), "unknown_harness");
    assert_eq!(host.error_code(&["rm", "home/web"]), "not_removable");
    assert!(!host.has_server());
    assert_eq!(host.read("runs"), "served\n");
}

#[test]
fn what_another_server_is_running_is_not_shown_as_stopped() {
    let host = Host::new();
    with_project(&host);
    let other = host.root.join("other.sock");
    assert_eq!(host.ok(&["--socket", other.to_str().unwrap(), "ls"]), "");
}

#[test]
fn with_no_server_the_picker_shows_what_is_stored_and_enter_resumes_it() {
    let host = Host::new();
    with_project(&host);
    host.start(&["--keep", "--name", "work", "sh"]);
    host.ok(&["exec", "work", "echo old$((6 * 7))"]);
    host.ok(&["daemon", "stop"]);

    let mut terminal = host.terminal(80, 24, &[]);
    terminal.wait_for("a preview", |it| it.contains("home/web") && it.has_line("served"));
    terminal.send("\r");
    terminal.wait_for("the pager", |it| it.has_line("served") && !it.contains("work-"));
    terminal.send("qj");
    terminal.wait_for_line("old42");
    assert!(!host.has_server());
    terminal.send("\r");
    terminal.wait_until("the shell", |_| host.has_server() && host.info("work")["viewers"] == 1);
    terminal.type_line("echo new$((6 * 7))");
    terminal.wait_for("both", |it| it.has_line("old42") && it.contains("new42"));
}

#[test]
fn a_kept_session_of_version_1_opens() {
    let host = Host::new();
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/kept-1");
    fs::create_dir_all(host.kept_folder()).unwrap();
    for sample in fs::read_dir(samples).unwrap().flatten() {
        fs::copy(sample.path(), host.kept_folder().join(sample.file_name())).unwrap();
    }
    let numbers: String = (1..=40).map(|number| format!("{number}\n")).collect();
    assert!(host.logs("day:0").contains(&numbers));
    assert_eq!(host.ok(&["logs", "--ansi", "build"]), "\x1b[31mred\x1b[0m é\n");
    let mut terminal = host.terminal(80, 24, &["attach", "day"]);
    terminal.wait_for("both regions", |it| it.contains("│") && it.contains("press Enter"));
    terminal.wait_for_last_row("1 build*");
    assert_eq!(host.info("day:0")["cwd"], "/usr");
}
