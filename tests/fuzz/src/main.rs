//! Coverage-guided fuzzers for the parsers. `scripts/fuzz` builds and runs them.
//!
//! `FUZZ_TARGET` names the parser. The first bytes of an input choose sizes and settings.

#![no_main]

mod emulator;
mod keyboard;
mod texts;

// The product's own sources, of which the fuzzers use a part.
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
#[path = "../../../src/json.rs"]
mod json;
#[allow(dead_code)]
#[path = "../../../src/server/viewer/keys.rs"]
mod keys;
#[allow(dead_code)]
#[path = "../../../src/limits.rs"]
mod limits;
#[allow(dead_code)]
#[path = "../../../src/session/command.rs"]
mod session;
#[allow(dead_code, unused_imports)]
#[path = "../../../src/workbench/suite/summary/mod.rs"]
mod summary;
#[allow(dead_code, unused_imports)]
#[path = "../../../src/terminal/mod.rs"]
mod terminal;

use std::sync::LazyLock;

static CHECK: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("terminal") => emulator::check,
        Ok("keys") => keyboard::check,
        Ok("frame") => texts::frames,
        Ok("env_file") => texts::variables,
        Ok("summary") => texts::summaries,
        _ => panic!("set FUZZ_TARGET to terminal, keys, frame, env_file or summary"),
    });

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK(input));
