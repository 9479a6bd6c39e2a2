//! `run --wait --stdin`.

use crate::support::Host;

#[test]
fn every_byte_arrives_with_no_echo_and_then_the_end() {
    let host = Host::new();
    let mut input: Vec<u8> = (0..=255).cycle().take(3_000_000).collect();
    input.extend([b'x'; 100_000]);
    host.write("sent", &input);
    let script = "cat /dev/stdin >got; cmp sent got && test -t 1 && echo same; exit 3";
    let outcome = host.run_with_input(&["run", "--wait", "--stdin", "sh", "-c", script], &input);
    assert_eq!((outcome.code, &*outcome.stdout), (3, "same\r\n"));
    assert_eq!(host.run_with_input(&["run", "--wait", "--stdin", "cat"], b"").assert_ok(), "");
}

#[test]
fn a_program_that_reads_only_the_start_ends_the_command() {
    let host = Host::new();
    let line = format!("yes | '{}' run --wait --stdin --log log head -1", host.client.display());
    assert_eq!(host.shell(&line).assert_ok(), "y\r\n");
    host.wait_for_file("log", "y\r\n");
}

#[test]
fn it_needs_a_new_program_to_wait_for() {
    let host = Host::new();
    host.run(&["run", "-d", "--stdin", "cat"]).assert_failed(2, "needs --wait");
    host.run(&["run", "--wait", "--reuse", "--stdin", "cat"]).assert_failed(2, "--reuse");
}
