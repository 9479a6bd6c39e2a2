//! Whether kept sessions are being saved, and whether their files can be read.

use std::collections::BTreeSet;

use super::finding::{Finding, ok, warn};
use crate::client::Client;
use crate::protocol::{CANNOT_SAVE, Provenance};

/// With nothing kept, there is no finding.
pub fn check(client: &mut Client) -> Vec<Finding> {
    let mut windows = client.list().unwrap_or_default();
    windows.retain(|info| info.provenance == Provenance::Kept);
    let problems = windows.iter().flat_map(|info| &info.problem);
    let unsaved: BTreeSet<&String> = problems.filter(|it| it.starts_with(CANNOT_SAVE)).collect();
    let remedy = "make room on that disk, or check the folder's permissions";
    let mut findings: Vec<Finding> = unsaved.into_iter().map(|it| warn(it, remedy)).collect();
    // A server's notices are told with the server.
    for notice in client.hello.notices.iter().filter(|_| client.is_stored) {
        findings.push(warn(notice, "if you have a copy of that file, put it back"));
    }
    let sessions: BTreeSet<&str> = windows.iter().map(|info| info.session_title()).collect();
    if findings.is_empty() && !sessions.is_empty() {
        let names = Vec::from_iter(sessions).join(", ");
        findings.push(ok(format!("these sessions come back after a reboot: {names}")));
    }
    findings
}
