//! A released server has no serial lines.

use std::fs;

use super::released_binary;
use crate::projects::GLOBAL;
use crate::serial::Device;
use crate::support::{BINARY, Host};

const LINE: &str = "[harness.board]\nserial = '~/port'\n";

#[test]
#[ignore = "needs a released binary"]
fn its_server_is_said_to_need_an_upgrade_and_runs_nothing() {
    let host = Host::with_binaries(BINARY.as_ref(), Some(&released_binary()));
    let _device = Device::plug_in(&host);
    let pad = host.pad("cat");
    host.write("harness.toml", LINE);
    host.write(GLOBAL, LINE);
    for line in ["run --serial port", "screen -dm ./port", "up", "reload", "send --break pad"] {
        host.run(&Vec::from_iter(line.split(' '))).assert_failed(1, "harness daemon upgrade");
    }
    assert_eq!(host.names(), [pad]);
}

#[test]
#[ignore = "needs a released binary"]
fn its_server_leaves_a_state_with_a_line_alone() {
    let host = Host::with_binaries(&released_binary(), None);
    let stored = include_str!("../../samples/state-2.json");
    host.write(".local/state/harness/state.json", stored);
    assert!(host.run(&["run", "cat"]).stderr.contains("newer harness"));
    host.ok(&["daemon", "stop", "--force"]);
    assert_eq!(fs::read_to_string(host.state_file()).unwrap(), stored);
}
