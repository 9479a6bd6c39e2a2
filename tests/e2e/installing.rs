//! `--host HOST install`.

use std::fs;
use std::path::PathBuf;

use crate::remote::Pair;
use crate::support::{BINARY, Fault, Host, eventually};

const OLD: &str = "#!/bin/sh\necho old\n";

/// A host with no harness, whose PATH has only these tools. `before` runs there first, and `input`
/// is what ssh's stdin goes through.
fn with_tools(tools: &str, before: &str, input: &str) -> Pair {
    let pair = Pair::new();
    let link =
        format!("mkdir tools; for tool in {tools}; do ln -s $(command -v $tool) tools; done");
    pair.far.shell(&link).assert_ok();
    let (home, root) = (pair.far.home.display(), pair.far.root.display());
    pair.mock(&format!(
        "for line; do :; done; cd {home}; {before}\n\
         {input} env HOME={home} HARNESS_TMPDIR={root} PATH={home}/tools sh -c \"$line\""
    ));
    pair
}

fn with_old_binary(before: &str, input: &str) -> Pair {
    let pair = with_tools("sh cat chmod rm uname", before, input);
    pair.far.write(".local/bin/harness", OLD);
    pair
}

fn installed(host: &Host) -> PathBuf {
    host.home.join(".local/bin/harness")
}

fn assert_only_file_is(host: &Host, bytes: &[u8]) {
    assert_eq!(fs::read_dir(host.home.join(".local/bin")).unwrap().count(), 1);
    assert!(fs::read(installed(host)).unwrap() == bytes, "the file is another");
}

fn assert_installs(pair: &Pair) {
    pair.run(&["list"]).assert_failed(127, "`harness --host box install`");
    assert!(!pair.far.home.join(".local").exists());
    let result = pair.run(&["--json", "install"]).json();
    assert_eq!(result["path"], installed(&pair.far).to_str().unwrap(), "{result}");
    assert_eq!(result["upgraded"], false);
    assert_only_file_is(&pair.far, &fs::read(BINARY).unwrap());
    assert_eq!(pair.run(&["run", "--wait", "sh", "-c", "printf there"]).assert_ok(), "there");
}

#[test]
fn a_host_with_few_tools_gets_harness_when_asked() {
    assert_installs(&with_tools("sh cat chmod mkdir", "", ""));
    Host::new().run(&["install"]).assert_failed(2, "needs --host");
}

#[test]
#[ignore = "needs busybox"]
fn busybox_alone_will_do() {
    assert_installs(&with_tools("busybox", "ln -sf busybox tools/sh", ""));
}

#[test]
#[ignore = "needs sshd"]
fn a_running_server_moves_to_the_copy_and_its_programs_run_on() {
    let (pair, sshd) = Pair::with_sshd("");
    pair.far.pad("echo ready; cat");
    let pid = pair.far.info("pad")["pid"].clone();
    let mut terminal = pair.terminal(&["install"]);
    assert_eq!(terminal.exit_code(), 0, "{:?}", terminal.screen());
    assert!(terminal.count_raw("%") > 2 && terminal.screen().contains("MB to box: 100%"));
    assert!(terminal.lines().concat().contains("upgraded the running server"));
    assert_eq!(pair.far.server_binary(), Some(installed(&pair.far)));
    assert_eq!((&pair.far.info("pad")["pid"], sshd.calls()), (&pid, 1));
}

#[test]
fn a_copy_that_lacks_only_its_last_byte_replaces_nothing() {
    // Such a copy still runs.
    let length = fs::metadata(BINARY).unwrap().len();
    let pair = with_old_binary("", &format!("{{ read -r go; echo; head -c {}; }} |", length - 1));
    pair.run(&["install"]).assert_failed(1, "did not arrive whole");
    assert_only_file_is(&pair.far, OLD.as_bytes());
}

#[test]
fn a_write_that_fails_replaces_nothing() {
    let pair = with_old_binary("trap '' XFSZ; ulimit -f 100", "");
    pair.run(&["install"]).assert_failed(1, "cannot write to ~/.local/bin on box");
    assert_only_file_is(&pair.far, OLD.as_bytes());
}

#[test]
#[ignore = "needs sshd"]
fn a_connection_that_drops_replaces_nothing() {
    let (pair, sshd) = Pair::with_sshd("");
    pair.far.write(".local/bin/harness", OLD);
    // The far end's only words during the copy are those that ask for more of it.
    sshd.fail_after(5000, Fault::Kill);
    pair.run(&["install"]).assert_failed(1, "while copying");
    let files = || fs::read_dir(pair.far.home.join(".local/bin")).unwrap().count();
    eventually("the part to be removed", || files() == 1);
    assert_only_file_is(&pair.far, OLD.as_bytes());
}

#[test]
fn a_file_that_cannot_run_there_replaces_nothing() {
    let pair = with_old_binary("", "");
    let start = fs::read(BINARY).unwrap()[..4096].to_vec();
    pair.near.write("cut", &start);
    pair.near.write("text", OLD);
    pair.run(&["install", "--from", "cut"]).assert_failed(126, "does not run on box");
    pair.run(&["install", "--from", "text"]).assert_failed(1, "not a compiled program");
    pair.run(&["install", "--from", "."]).assert_failed(1, "not a compiled program");
    pair.run(&["install", "--from", "none"]).assert_failed(1, "cannot read none");

    fs::remove_file(pair.far.home.join("tools/uname")).unwrap();
    pair.far.script("tools/uname", "echo Linux mips");
    let outcome = pair.run(&["install"]);
    outcome.assert_failed(1, "box is Linux mips, and");
    assert!(outcome.stderr.contains("--from FILE") && !outcome.stderr.contains("copying"));
    assert_only_file_is(&pair.far, OLD.as_bytes());
}

#[test]
#[cfg(all(target_os = "linux", not(target_feature = "crt-static")))]
fn a_binary_that_is_not_static_gets_a_warning() {
    let outcome = with_old_binary("", "").run(&["install", "--from", BINARY]);
    assert!(outcome.stderr.contains("is not static"), "{outcome:?}");
    outcome.assert_ok();
}
