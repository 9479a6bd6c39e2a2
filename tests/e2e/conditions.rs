//! The limits, priority, groups and tty settings that a program starts with.

use crate::support::{Background, Host};

/// Prints the soft limits on open files and on the stack, and the nice value.
const REPORT: &str = "echo $(ulimit -Sn) $(ulimit -Ss) $(nice)";

/// A server that a shell line starts, which ends in the command that is to run it.
fn serve_after(host: &Host, line: &str) -> Background {
    let mut command = host.program("sh");
    command.args(["-c", &format!("{line} harness daemon")]);
    host.serve(command)
}

#[test]
fn a_scratchpad_has_its_caller_s_limits_and_priority_in_every_run() {
    let host = Host::new();
    let _server = serve_after(&host, "ulimit -Sn 256; ulimit -Ss 4000; exec");
    let caller = "ulimit -Sn 900; ulimit -Hn 950; ulimit -Ss 5000; nice -n 3";
    let program = format!("sh -c '{REPORT} $(ulimit -Hn)'");
    let direct = host.shell(&format!("{caller} {program}")).assert_ok();
    assert!(direct.starts_with("900 5000 "), "{direct}");
    let started = host.shell(&format!("{caller} harness run -d --name pad {program}"));
    assert_eq!((started.code, started.stderr.as_str()), (0, ""));
    host.wait_for_exit("pad");
    host.ok(&["daemon", "upgrade"]);
    host.ok(&["start", "pad"]);
    host.wait_for_exit("pad");
    assert_eq!(host.logs("pad"), direct.repeat(2));
}

#[test]
fn a_durable_harness_s_do_not_depend_on_who_started_the_server() {
    let reports = ["", "ulimit -Sn 256; ulimit -Ss 4000; ulimit -St 9000;"].map(|limits| {
        let host = Host::new();
        let args = format!("['-c', '{REPORT} $(ulimit -St)']");
        host.write("harness.toml", format!("[harness.web]\nargs = {args}\nrestart = 'no'"));
        host.shell(&format!("{limits} harness up")).assert_ok();
        host.wait_for_exit("home/web");
        host.logs("home/web")
    });
    assert_eq!(reports[0], reports[1]);
    assert!(reports[0].starts_with("1024 8192 "), "{reports:?}");
}

#[test]
fn a_hard_limit_or_a_priority_is_either_given_or_named() {
    for (server, program, words) in [
        ("ulimit -n 300; exec", "sh -c 'ulimit -Hn'", "hard limit on nofile"),
        ("exec nice -n 19", "nice", "priority"),
    ] {
        let host = Host::new();
        let _server = serve_after(&host, server);
        let direct = host.shell(program).assert_ok();
        let through = host.shell(&format!("harness run --wait {program}"));
        let is_given = through.stdout.trim() == direct.trim();
        assert_eq!(through.stderr.contains(words), !is_given, "{through:?}");
        let report = host.ok(&["doctor"]);
        let is_named = report.lines().any(|line| line.starts_with("warn") && line.contains(words));
        assert_eq!(is_named, !is_given, "{report}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_group_that_the_server_lacks_is_named() {
    let host = Host::new();
    host.pad("exec cat");
    let with_group = |verb| host.shell(&format!("setpriv --groups 70001 harness {verb}"));
    for verb in ["run -d true", "screen -dm true"] {
        let outcome = with_group(verb);
        assert!(outcome.code == 0 && outcome.stderr.contains("group 70001"), "{outcome:?}");
    }
    assert!(with_group("doctor").assert_ok().contains("group 70001"));
}

#[test]
fn a_pty_starts_with_the_caller_s_settings_and_so_does_a_new_shell_s() {
    let host = Host::new();
    let mut terminal = host.shell_terminal(80, 24, "stty erase ^H -ixon; harness run sh");
    for file in ["first", "second"] {
        terminal
            .wait_for("a new prompt", |screen| screen.has_line("$") && !screen.contains("stty"));
        terminal.type_line(&format!("stty -a > modes; echo cax\x08t > {file}"));
        host.wait_for_file(file, "cat\n");
        let modes = host.read("modes");
        assert!(modes.contains(" -ixon") && modes.contains(" icanon"), "{modes}");
        terminal.wait_for_text("stty");
        terminal.send("\x02c");
    }
}
