//! Help, and mistakes on the command line.

use crate::support::Host;

#[test]
fn the_version_is_the_package_s() {
    let expected = format!("harness {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(Host::new().ok(&["--version"]), expected);
}

#[test]
fn an_unknown_verb_is_a_usage_error_with_a_next_step() {
    let host = Host::new();
    host.run(&["htop"]).assert_failed(2, "harness run htop");
    assert_eq!(host.error_code(&["htop"]), "bad_request");
}
