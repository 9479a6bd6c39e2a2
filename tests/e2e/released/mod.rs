//! This tree beside a released binary. `scripts/check-release` builds that and runs these tests.
//!
//! Keys, the picker, the pager and screen's flags are not here: the script runs their own modules
//! again, with the released binary as the client and then as the server.

mod answers;
mod hosts;
mod remote;
mod serial;
mod upgrade;

use std::fs;
use std::path::PathBuf;

use crate::support::BINARY;

fn released_binary() -> PathBuf {
    let path = std::env::var_os("HARNESS_TEST_RELEASED")
        .expect("HARNESS_TEST_RELEASED names no binary; run scripts/check-release");
    assert!(
        fs::read(&path).unwrap() != fs::read(BINARY).unwrap(),
        "{path:?} is this tree's binary"
    );
    fs::canonicalize(path).unwrap()
}
