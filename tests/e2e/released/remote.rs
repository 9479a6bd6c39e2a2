//! `--host` with a released binary at one end.

use std::fs;
use std::path::Path;

use super::released_binary;
use crate::remote::Pair;
use crate::support::{BINARY, Host, Sshd};

fn with_binaries(near: &Path, far: &Path, server: &Path) -> (Pair, Sshd) {
    let pair =
        Pair { near: Host::with_binaries(near, None), far: Host::with_binaries(server, None) };
    fs::create_dir_all(pair.far.home.join(".local/bin")).unwrap();
    std::os::unix::fs::symlink(far, pair.far.home.join(".local/bin/harness")).unwrap();
    let sshd = Sshd::start(&pair.near, &pair.far, "");
    pair.far.start(&["cat"]);
    (pair, sshd)
}

#[test]
#[ignore = "needs a released binary"]
fn verbs_and_reconnects_work_whichever_part_is_released() {
    let (old, new) = (&*released_binary(), Path::new(BINARY));
    for (near, far, server) in [(new, old, old), (old, new, new), (new, new, old)] {
        let (pair, sshd) = with_binaries(near, far, server);
        assert_eq!(pair.run(&["--json", "list"]).json().as_array().unwrap().len(), 1);
        let mut terminal = pair.pad("stty -echo; seq 100; read -r word; seq 101 200; cat");
        terminal.wait_for_line("100");
        sshd.cut();
        terminal.wait_for_text("lost the connection to box");
        pair.far.wait_for_field("pad", "viewers", 0);
        pair.far.ok(&["send", "--enter", "pad", "go"]);
        sshd.mend();
        terminal.wait_for_line("200");
        let numbers = terminal.lines().into_iter().filter_map(|line| line.parse().ok());
        assert_eq!(numbers.collect::<Vec<u32>>(), (1..=200).collect::<Vec<_>>());
        terminal.detach();
        terminal.assert_restored();
        assert_eq!((terminal.count_raw("\x1e"), pair.far.read("starts")), (0, "start\n".into()));
    }
}

#[test]
#[ignore = "needs a released binary"]
fn install_upgrades_a_released_server() {
    let old = released_binary();
    let (pair, _sshd) = with_binaries(BINARY.as_ref(), &old, &old);
    assert_eq!(pair.run(&["--json", "install"]).json()["upgraded"], true);
    assert_eq!(pair.far.server_binary(), Some(pair.far.home.join(".local/bin/harness")));
    assert_eq!(pair.far.json(&["list"])[0]["state"], "running");
}
