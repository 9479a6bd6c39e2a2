use super::dialect::Dialect;
use super::parser::Parser;
use super::totals::*;
use crate::limits::{FAILED_LINES, TEST_LINE_BYTES};

const BANNER: &str = "===== test session starts =====";
const SHORT: &str = "===== short test summary info =====";
const CAPTURED: &str = "----- Captured stdout call -----";
const FAKE: &str = "===== 99 passed in 9.00s =====";
const REAL: &str = "===== 1 failed, 2 passed in 0.05s =====";
const ONE_OK: &str =
    "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.25s";
const ONE_BAD: &str = "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 1.00s";

fn read(dialect: Dialect, lines: &[&str], status: u8) -> Summary {
    let mut parser = Parser::new(dialect);
    parser.feed(lines.join("\n").as_bytes());
    parser.finish(status)
}

#[test]
fn every_form_of_pytest_s_summary_is_read() {
    let all =
        "= 2 failed, 1 passed, 3 skipped, 4 xfailed, 5 xpassed, 1 warning, 1 error in 0.05s =";
    for (line, counts, duration_ms) in [
        (all, [1, 2, 1, 3, 0, 4, 5, 1], 50),
        ("3 passed, 2 warnings, 2 errors in 61.02s (0:01:01)", [3, 0, 2, 0, 0, 0, 0, 2], 61_020),
        ("1 passed, 2 subtests passed, 1 rerun in 1.5s\r\n", [1, 0, 0, 0, 0, 0, 0, 0], 1500),
        ("== no tests ran in 0.01s ==", [0; 8], 10),
        ("7 deselected in 0.01s", [0, 0, 0, 0, 7, 0, 0, 0], 10),
    ] {
        let totals = read(Dialect::Pytest, &[line], 1).totals.unwrap();
        assert_eq!((totals.counts, totals.duration_ms), (counts, duration_ms), "{line}");
    }
    for line in ["3 files in 2s", "3 passed in time", "3 passed in 1s (or so) we hope"] {
        assert_eq!(read(Dialect::Any, &[line], 0).totals, None, "{line}");
    }
}

#[test]
fn a_summary_that_a_python_test_prints_does_not_count() {
    let outputs: [&[&str]; 6] = [
        &[BANNER, CAPTURED, SHORT, "FAILED fake", FAKE, SHORT, "FAILED a::b[x - y] - no", REAL],
        &[BANNER, FAKE, ".", SHORT, "FAILED a::b[x - y] - no", REAL],
        &[SHORT, "FAILED a::b[x - y] - no", REAL, FAKE, FAKE],
        &[
            CAPTURED,
            BANNER,
            "a.py . [100%]",
            FAKE,
            BANNER,
            FAKE,
            SHORT,
            "FAILED a::b[x - y] - no",
            REAL,
        ],
        &[BANNER, CAPTURED, BANNER, SHORT, "FAILED a::b[x - y] - no", REAL],
        &[BANNER, "running 1 test", ONE_OK, SHORT, "FAILED a::b[x - y] - no", REAL],
    ];
    for dialect in [Dialect::Pytest, Dialect::Script, Dialect::Any] {
        for output in outputs {
            let summary = read(dialect, output, 1);
            assert_eq!(summary.sentence(), "1 failed, 2 passed in 0.05s", "{output:?}");
            assert_eq!(summary.failed.lines, ["FAILED a::b[x - y] - no"], "{output:?}");
        }
        assert_eq!(read(dialect, &[CAPTURED, FAKE, SHORT, "FAILED a::b"], 1).totals, None);
        assert_eq!(read(dialect, &[CAPTURED, FAKE], 1).totals, None);
    }
    assert_eq!(read(Dialect::SilentPytest, &[CAPTURED, FAKE], 1).totals, None);
    assert_eq!(read(Dialect::Pytest, &[BANNER, FAKE], 137).totals, None);
}

#[test]
fn a_script_s_runs_are_added_up() {
    let output = [BANNER, SHORT, "ERROR a.py", REAL, BANNER, "= 4 passed in 1.00s ="];
    let summary = read(Dialect::Script, &output, 1);
    assert_eq!(summary.sentence(), "6 passed, 1 failed in 1.05s");
    assert_eq!(summary.failed.lines, ["ERROR a.py"]);
}

#[test]
fn cargo_s_binaries_are_added_up_without_what_tests_print() {
    let passing = ["running 1 test", "running 1 test", ONE_OK, "test a ... ok", ONE_OK];
    let failing = ["running 1 test", "b --- FAILED", "failures:", "", "---- b stdout ----"];
    let printed = ["test fake ... FAILED", ONE_OK, "     Running x", "running 1 test", FAKE];
    let ending = ["failures:", "    b", "", ONE_BAD, "error: test failed, to rerun pass `--lib`"];
    for dialect in [Dialect::Cargo, Dialect::Any] {
        let summary = read(dialect, &[passing, failing, printed, ending].concat(), 101);
        assert_eq!(summary.sentence(), "1 passed, 1 failed, 3 deselected in 1.25s");
        assert_eq!(summary.failed.lines, ["b --- FAILED"]);
    }
}

#[test]
fn a_binary_that_dies_is_named_and_adds_nothing() {
    let died = "process didn't exit successfully: `x` (signal: 6)";
    let output = ["running 1 test", ONE_OK, "running 1 test", ONE_OK, "error: test failed", died];
    let summary = read(Dialect::Cargo, &output, 101);
    assert_eq!(summary.sentence(), "1 passed, 3 deselected in 0.25s; 1 test binary gave no result");
    assert_eq!(summary.failed.lines, [died]);
}

#[test]
fn any_output_is_read_within_bounds_and_the_same_wherever_it_is_cut() {
    let long = format!("FAILED {}", "é".repeat(TEST_LINE_BYTES));
    let many = "FAILED a::b\ntest a ... FAILED\n".repeat(FAILED_LINES + 1);
    let huge = "18446744073709551615 passed in 18446744073709551.615s";
    let pieces = [
        BANNER,
        SHORT,
        CAPTURED,
        FAKE,
        REAL,
        ONE_OK,
        ONE_BAD,
        &long,
        &many,
        huge,
        "running 1 test",
        "failures:",
        "    a",
        "---- a stdout ----",
        "error: test failed",
        ". [100%]",
        "=",
        "= =",
        "\r",
        "",
        "1 passed in 1.éés",
    ];
    let dialects =
        [Dialect::Pytest, Dialect::SilentPytest, Dialect::Script, Dialect::Cargo, Dialect::Any];
    let mut state = 0x5eed_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for case in 0..1000 {
        let mut output = Vec::new();
        for _ in 0..below(24) {
            output.extend(pieces[below(pieces.len())].as_bytes());
            output.push(if below(8) == 0 { below(256) as u8 } else { b'\n' });
        }
        let dialect = dialects[case % dialects.len()];
        let status = below(3) as u8;
        let mut whole = Parser::new(dialect);
        let mut cut = Parser::new(dialect);
        whole.feed(&output);
        for piece in output.chunks(1 + below(9)) {
            cut.feed(piece);
        }
        let summary = whole.finish(status);
        assert_eq!(summary, cut.finish(status), "case {case}");
        assert!(summary.failed.lines.len() <= FAILED_LINES, "case {case}");
        let is_short = |line: &String| line.chars().count() <= TEST_LINE_BYTES + 16;
        assert!(summary.failed.lines.iter().all(is_short), "case {case}");
        assert!(!summary.sentence().is_empty(), "case {case}");

        // Whatever the tests printed, pytest's own ending decides.
        let mut ended = Parser::new(Dialect::Pytest);
        ended.feed(&output);
        ended.feed(format!("\n{SHORT}\nFAILED real\n{REAL}\n").as_bytes());
        let summary = ended.finish(1);
        assert_eq!(summary.sentence(), "1 failed, 2 passed in 0.05s", "case {case}");
        assert_eq!(summary.failed.lines, ["FAILED real"], "case {case}");
    }
}
