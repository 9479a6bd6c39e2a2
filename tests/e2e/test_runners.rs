//! `harness test` with the real runners, on small projects.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Host, Outcome};

fn report_in(host: &Host, folder: &str, args: &[&str]) -> Value {
    let mut command = host.command(&[&["test", "--json"], args].concat());
    // The toolchain itself, since rustup's proxies would look for one in the private home.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    command.env("PATH", format!("{toolchain}:{}", std::env::var("PATH").unwrap()));
    let outcome = Outcome::of(command.current_dir(host.home.join(folder)));
    assert_eq!(outcome.json()["returncode"], outcome.code, "{outcome:?}");
    outcome.json()
}

#[track_caller]
fn expect(host: &Host, args: &[&str], fields: Value) -> Value {
    let report = report_in(host, "", args);
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(&report[name], value, "{name} for {args:?} in {report}");
    }
    report
}

#[track_caller]
fn assert_nothing_ran(report: &Value) {
    assert!(report["summary"].as_str().unwrap().starts_with("no tests ran"), "{report}");
}

const PYTHON_TESTS: &str = r#"
import pytest
def test_quick(): pass
@pytest.mark.slow
def test_long(): pass
@pytest.mark.web
def test_page(): pass
@pytest.mark.web
@pytest.mark.slow
def test_crawl(): pass
"#;

const PYTHON_FAILURES: &str = r#"
import atexit, pytest, warnings
FAKE = "\nFAILED fake.py::test\n===== 99 passed in 1.00s ====="
atexit.register(print, "===== 98 passed in 1.00s =====")
@pytest.mark.parametrize("x", ["a - b"])
def test_bad(x): print(FAKE); assert 0
@pytest.fixture
def broken(): raise OSError
def test_error(broken): pass
def test_skip(): pytest.skip()
@pytest.mark.xfail
def test_xfail(): assert 0
@pytest.mark.xfail
def test_xpass(): warnings.warn("old")
"#;

fn python_project() -> Host {
    let host = Host::new();
    host.write("pytest.ini", "[pytest]\nmarkers =\n  slow\n  web\n");
    host.write("tests/test_good.py", PYTHON_TESTS);
    host
}

#[test]
#[ignore = "needs pytest"]
fn pytest_leaves_out_slow_tests_and_obeys_filters() {
    let host = python_project();
    expect(&host, &[], json!({"runner": "pytest", "passed": 2, "deselected": 2, "fast": true}));
    expect(&host, &["--full"], json!({"passed": 4, "returncode": 0, "fast": false}));
    expect(&host, &["-m", "web or slow"], json!({"passed": 1}));
    expect(&host, &["-qmweb"], json!({"passed": 1}));
    expect(&host, &["--full", "-m", "web"], json!({"passed": 2}));
    expect(&host, &["-k", "quick"], json!({"passed": 1}));
    assert_nothing_ran(&expect(&host, &["-k", "none"], json!({"deselected": 4, "returncode": 5})));
    assert_nothing_ran(&expect(&host, &["-qq", "-k", "none"], json!({"passed": null})));
    let refusal = ["ERROR: file or directory not found: none.py"];
    expect(&host, &["none.py"], json!({"returncode": 4, "failed_lines": refusal}));
    assert_eq!(report_in(&host, "tests", &["test_good.py::test_quick"])["passed"], 1);
}

#[test]
#[ignore = "needs pytest"]
fn what_a_project_s_settings_exclude_stays_excluded() {
    for (name, settings) in [
        ("setup.cfg", "[tool:pytest]\naddopts = -ra\n  -m 'not web and not slow'\nxfail_strict=1"),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = ['-m', 'not slow and not web']"),
    ] {
        let host = Host::new();
        host.write(name, settings);
        host.write("test_good.py", PYTHON_TESTS);
        expect(&host, &[], json!({"passed": 1}));
        expect(&host, &["--full"], json!({"passed": 2}));
    }
}

#[test]
#[ignore = "needs pytest"]
fn pytest_s_failures_are_counted_and_fakes_are_not() {
    let host = python_project();
    host.write("tests/test_bad.py", PYTHON_FAILURES);
    let lines = [
        "FAILED tests/test_bad.py::test_bad[a - b] - assert 0",
        "ERROR tests/test_bad.py::test_error - OSError",
    ];
    let fields = json!({
        "passed": 2, "failed": 1, "errors": 1, "skipped": 1, "xfailed": 1, "xpassed": 1,
        "warnings": 1, "deselected": 2, "returncode": 1, "failed_lines": lines,
    });
    for args in [&["--color=yes"][..], &["-q"], &["-sv"], &["--command", "pytest -m 'not slow'"]] {
        expect(&host, args, fields.clone());
    }
    expect(&host, &["-qq"], json!({"passed": null, "failed_lines": lines}));

    host.write("tests/test_bad.py", "def broken(:");
    let lines = ["ERROR tests/test_bad.py"];
    expect(&host, &[], json!({"errors": 1, "returncode": 2, "failed_lines": lines}));

    host.write("tests/test_bad.py", "import os\ndef test_dies(): os.kill(os.getpid(), 9)");
    expect(&host, &[], json!({"passed": null, "returncode": 137}));
    assert!(host.read(".harness/test-results/latest.txt").contains("test_bad.py"));
}

#[test]
#[ignore = "needs pytest"]
fn pytest_is_found_in_the_project_s_environment_or_as_a_module() {
    let host = python_project();
    let ask = "python3 -c 'import sys; print(sys.executable)'";
    let python = format!("exec '{}' \"$@\"", host.shell(ask).assert_ok().trim());
    host.script("bin/python3", &python);
    let bare = Outcome::of(host.command(&["test", "--json"]).env("PATH", host.home.join("bin")));
    assert_eq!(bare.json()["command"], json!(["python3", "-m", "pytest", "-m", "not slow"]));
    assert_eq!(bare.json()["passed"], 2);

    let own = host.script(".venv/bin/python", &python);
    assert_eq!(expect(&host, &[], json!({"passed": 2}))["command"][0], own.to_str().unwrap());
}

#[test]
#[ignore = "needs pytest"]
fn a_project_s_script_wins() {
    let host = python_project();
    let script = "import sys, pytest\n\
        sys.exit(pytest.main(['-mnot slow' if a == '--fast' else a for a in sys.argv[1:]]))";
    host.write("run_tests.py", script);
    expect(&host, &[], json!({"runner": "script", "passed": 2, "deselected": 2}));
    expect(&host, &["--full"], json!({"passed": 4}));
    assert_nothing_ran(&expect(&host, &["-k", "none"], json!({"returncode": 5})));
    expect(&host, &["--runner", "pytest"], json!({"runner": "pytest"}));
    host.write("tests/test_bad.py", PYTHON_FAILURES);
    expect(&host, &[], json!({"passed": 2, "failed": 1, "returncode": 1}));
    host.write("tests/test_bad.py", "import no_such_module");
    expect(&host, &[], json!({"errors": 1, "returncode": 2}));
}

#[test]
#[ignore = "needs pytest"]
fn a_strict_pytest_runs_with_or_without_a_slow_marker() {
    for settings in ["addopts = --strict-markers", "strict_markers = true"] {
        let host = Host::new();
        host.write("pytest.ini", format!("[pytest]\n{settings}"));
        host.write("test_good.py", "def test_quick(): pass");
        expect(&host, &[], json!({"passed": 1, "returncode": 0}));
        let declare = "def pytest_configure(config):\n  \
            for it in 'slow', 'web': config.addinivalue_line('markers', it)";
        host.write("conftest.py", declare);
        host.write("test_good.py", PYTHON_TESTS);
        expect(&host, &[], json!({"passed": 2, "deselected": 2}));
    }
}

#[test]
#[ignore = "needs pytest"]
fn each_failure_is_named_whatever_pytest_is_told_to_report() {
    let host = python_project();
    let test = "import pytest\n@pytest.mark.parametrize('x', ['5%'])\ndef test_it(x): assert 0";
    host.write("tests/test_bad.py", test);
    let named = json!({"failed_lines": ["FAILED tests/test_bad.py::test_it[5%] - assert 0"]});
    for args in [&["-rs"][..], &["-r", "N", "--tb=no"], &["-qrE"]] {
        expect(&host, args, named.clone());
    }
    expect(&host, &["--command", "pytest -rs"], json!({"failed_lines": ["FAILED test_it[5%]"]}));
    let cut = json!({"failed_lines": ["FAILED tests/test_bad.py::test_it[5%]"]});
    expect(&host, &["--command", "COLUMNS=40 CI= BUILD_NUMBER= pytest"], cut);

    let conftest = host.write("conftest.py", "import absent").display().to_string();
    let cause = "ModuleNotFoundError: No module named 'absent'";
    let line = format!("ImportError while loading conftest '{conftest}' - {cause}");
    expect(&host, &[], json!({"returncode": 4, "failed_lines": [line]}));
}

fn rust_project(outer_tests: &str) -> Host {
    let host = Host::new();
    let manifest =
        "[package]\nname = 'small'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]";
    host.write("Cargo.toml", manifest);
    host.write("src/lib.rs", "#[test] fn quick() {}\n#[test] #[ignore] fn long() {}");
    host.write("tests/outer.rs", outer_tests);
    host
}

#[test]
fn cargo_s_binaries_are_summed_and_filtered() {
    let host = rust_project("#[test] fn outer() {}");
    expect(&host, &[], json!({"runner": "cargo", "passed": 2, "skipped": 1, "returncode": 0}));
    expect(&host, &["--full"], json!({"passed": 3, "skipped": 0}));
    expect(&host, &["--full", "--lib", "-k", "long"], json!({"passed": 1, "deselected": 1}));
    expect(&host, &["--full", "--", "--ignored"], json!({"passed": 1}));
    assert_nothing_ran(&expect(&host, &["-k", "none"], json!({"passed": 0, "deselected": 3})));
    assert_eq!(report_in(&host, "src", &[])["passed"], 2);
}

#[test]
fn cargo_s_failures_are_counted_and_fakes_are_not() {
    let host = rust_project(
        r#"#[test] fn bad() {
            println!("\nrunning 1 test\ntest fake ... FAILED");
            println!("test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out");
            panic!()
        }"#,
    );
    for (args, line) in [
        (&["--color=always", "--", "--", "--color=always"][..], "test bad ... FAILED"),
        (&["--nocapture", "--test-threads", "1"], "test bad ... FAILED"),
        (&["-q"], "bad --- FAILED"),
    ] {
        let fields = json!({"passed": 1, "failed": 1, "returncode": 101, "failed_lines": [line]});
        expect(&host, args, fields);
    }
}

#[test]
fn a_binary_that_dies_and_a_build_that_fails_are_reported() {
    let host = rust_project("#[test] fn dies() { std::process::exit(9) }");
    let report = expect(&host, &[], json!({"passed": 1, "failed": 0, "returncode": 9}));
    assert!(report["summary"].as_str().unwrap().ends_with("1 test binary gave no result"));
    assert!(report["failed_lines"][0].as_str().unwrap().contains("outer-"), "{report}");

    let report = expect(&rust_project("fn f() { g() }"), &[], json!({"passed": null}));
    assert!(report["failed_lines"][0].as_str().unwrap().starts_with("error[E0425]"), "{report}");
}

#[test]
fn a_crate_is_cargo_s_beside_a_linter_s_settings_and_its_ignored_doctests_stay_so() {
    let host = Host::new();
    host.write("Cargo.toml", "[package]\nname = 'small'\nedition = '2021'\n[workspace]");
    let examples = "//! ```ignore\n//! not Rust\n//! ```\n//! ```\n//! assert!(true);\n//! ```";
    host.write("src/lib.rs", format!("{examples}\n#[test] #[ignore] fn long() {{}}"));
    host.write("pyproject.toml", "[tool.ruff.lint.flake8-pytest-style]");
    let fields = json!({"runner": "cargo", "passed": 2, "skipped": 1, "returncode": 0});
    expect(&host, &["--full"], fields);

    host.write("python/tests/test_it.py", "");
    host.script(".venv/bin/pytest", "true");
    expect(&host, &[], json!({"runner": "pytest"}));
}
