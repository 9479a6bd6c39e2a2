//! Coverage-guided fuzzers for the parsers. `scripts/fuzz` builds and runs them.
//!
//! `FUZZ_TARGET` names the parser, and `FUZZ_CPU_SECONDS` ends the run. The first bytes of an input
//! choose sizes and settings. An input that takes too much CPU time is a finding.

#![no_main]

mod clock;
mod emulator;
mod keyboard;
mod screen;
mod texts;

// The product's own sources, of which the fuzzers use a part.
#[allow(dead_code)]
#[path = "../../../src/config/bytes.rs"]
mod bytes;
#[allow(dead_code)]
#[path = "../../../src/session/command.rs"]
mod command;
#[allow(dead_code)]
#[path = "../../../src/config/env_file.rs"]
mod env_file;
#[allow(dead_code)]
#[path = "../../../src/error.rs"]
mod error;
#[allow(dead_code)]
#[path = "../../../src/escape/mod.rs"]
mod escape;
#[allow(dead_code)]
#[path = "../../../src/protocol/frame.rs"]
mod frame;
#[allow(dead_code)]
#[path = "../../../src/session/identify.rs"]
mod identify;
#[allow(dead_code)]
#[path = "../../../src/json.rs"]
mod json;
#[allow(dead_code)]
#[path = "../../../src/key.rs"]
mod key;
#[allow(dead_code)]
#[path = "../../../src/session/keymap.rs"]
mod keymap;
#[allow(dead_code)]
#[path = "../../../src/server/viewer/keys/mod.rs"]
mod keys;
#[allow(dead_code)]
#[path = "../../../src/limits.rs"]
mod limits;
#[allow(dead_code)]
#[path = "../../../src/protocol/profile.rs"]
mod profile;
#[allow(dead_code, unused_imports)]
#[path = "../../../src/screenrc"]
mod screenrc {
    mod dialect;
    mod facts;
    mod format;
    mod keys;
    mod line;
    mod order;
    mod parse;
    mod pen;
    mod profile;
    mod qualifiers;
    mod vocabulary;
    pub mod words;

    pub use dialect::Dialect;
    pub use facts::{Facts, Listed};
    pub use format::draw;
    pub use order::Order;
    pub use profile::{apply, check_size, variable};
}
#[allow(dead_code)]
#[path = "../../../src/session/status.rs"]
mod status;
#[allow(dead_code, unused_imports)]
#[path = "../../../src/workbench/suite/summary/mod.rs"]
mod summary;
#[allow(dead_code, unused_imports)]
#[path = "../../../src/terminal/mod.rs"]
mod terminal;
#[allow(dead_code)]
#[path = "../../../src/text.rs"]
mod text;

mod config {
    pub(crate) use crate::bytes;
}

mod protocol {
    pub use crate::profile::{Backtick, Profile, Zombie};
}

/// The part of it that the scanner and screen's commands need.
mod session {
    pub use crate::command::{Axis, Command, Direction, Page};
    pub use crate::identify::identify;
    pub use crate::keymap::Keymap;
    pub use crate::status::StatusRows;
}

use std::sync::LazyLock;
use std::time::Duration;

use nix::sys::signal::{Signal, raise};

struct Target {
    check: fn(&[u8]),
    /// For one input of 4 KiB. Instrumented code is about ten times slower than the product.
    limit: Duration,
}

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let (check, milliseconds): (fn(&[u8]), u64) = match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("terminal") => (emulator::check, 250),
        // It has a tighter limit of its own for each turn.
        Ok("large") => (emulator::check_large, 2500),
        Ok("keys") => (keyboard::check, 25),
        Ok("status") => (texts::status_reports, 25),
        Ok("frame") => (texts::frames, 25),
        Ok("env_file") => (texts::variables, 25),
        Ok("summary") => (texts::summaries, 100),
        Ok("screenrc") => (screen::commands, 1000),
        Ok("format") => (screen::formats, 250),
        _ => panic!("set FUZZ_TARGET to one of the targets that scripts/fuzz names"),
    };
    Target { check, limit: Duration::from_millis(milliseconds) }
});

static RUN_TIME: LazyLock<Duration> = LazyLock::new(|| match std::env::var("FUZZ_CPU_SECONDS") {
    Ok(seconds) => Duration::from_secs(seconds.parse().expect("FUZZ_CPU_SECONDS is a number")),
    Err(_) => Duration::MAX,
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    clock::assert_within(TARGET.limit, || clock::cost(|| (TARGET.check)(input)));
    let used = clock::used();
    if used >= *RUN_TIME {
        eprintln!("CPU used: {} s", used.as_secs());
        // libFuzzer's own limit is in wall time. At this signal it prints its figures and exits.
        raise(Signal::SIGUSR1).expect("a signal to ourselves");
    }
});
