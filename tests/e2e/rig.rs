//! The tests' own rig: what it starts inherits no signal state, and cannot hang a test.

use std::time::Duration;

use crate::support::{Background, Host};

#[cfg(target_os = "linux")]
mod signals {
    use nix::sys::signal::SigSet;

    use crate::support::{Host, Outcome, Terminal};

    #[test]
    fn a_child_neither_blocks_nor_ignores_any() {
        let host = Host::new();
        SigSet::all().thread_block().unwrap();
        let report = || {
            let mut command = host.program("grep");
            // glibc keeps signals 32 and 33 for itself, and its `posix_spawn` leaves them ignored.
            command.args(["-cE", r"^Sig(Blk|Ign):\s0{7}[01][08]0{7}$", "/proc/self/status"]);
            command
        };
        assert_eq!(Outcome::of(&mut report()).stdout, "2\n");
        let mut terminal = Terminal::open(80, 24, report());
        assert_eq!((terminal.exit_code(), terminal.lines()), (0, vec!["2".to_owned()]));
    }

    /// To ignore a signal is for a whole process, so the test above runs again in one of its own.
    #[test]
    fn nor_when_the_tests_were_started_ignoring_some() {
        let host = Host::new();
        let mut command = host.program("sh");
        command.args(["-c", r#"trap '' HUP INT QUIT PIPE TERM TSTP TTOU; exec "$@""#, "sh"]);
        command.arg(std::env::current_exe().unwrap());
        command.arg("rig::signals::a_child_neither_blocks_nor_ignores_any");
        let report = Outcome::of(&mut command).assert_ok();
        assert!(report.contains(" 1 passed"), "{report}");
    }
}

#[test]
fn a_command_that_does_not_end_is_reported_with_its_output() {
    let host = Host::new();
    host.gate("never");
    let script = "echo first; echo stuck; read x < never";
    let mut process = Background::piped(host.program("sh").args(["-c", script]));
    assert_eq!(process.read_line(), "first");
    crate::support::eventually("the second line", || process.has_output());
    let problem = process.try_finish(Duration::ZERO).unwrap_err();
    assert!(problem.contains(script) && problem.contains(r#"stdout: "stuck\n""#), "{problem}");
}
