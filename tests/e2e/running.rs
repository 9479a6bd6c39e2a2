//! What a program is given, how the server comes and goes, and mistakes at the start.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Host, eventually, is_alive};

#[test]
fn a_program_gets_its_own_caller_s_environment_folder_and_umask() {
    let host = Host::new();
    host.shell("FOO=1 ONLY_FIRST=1 harness run -d cat").assert_ok();
    let script = "mkdir sub; cd sub; umask 027; FOO=2 TMUX=x STY=y harness run --wait \
        sh -c 'echo $FOO ${ONLY_FIRST-no} ${TMUX-no} ${STY-no} $(umask) ${PWD##*/} $HARNESS_SOCKET'";
    assert_eq!(
        host.shell(script).assert_ok(),
        format!("2 no no no 0027 sub {}\r\n", host.socket().display())
    );
    let outcome =
        host.run(&["run", "--workdir", "sub", "--wait", "sh", "-c", "echo $HARNESS_NAME $PWD"]);
    assert_eq!(
        outcome.stdout.trim(),
        format!("{} {}/sub", outcome.stderr.trim(), host.home.display())
    );
}

#[test]
fn the_argv_arrives_as_typed() {
    let host = Host::new();
    let printed =
        host.ok(&["run", "--wait", "printf", "[%s]", "a b", "$HOME", "", "-d", "--json", "--"]);
    assert_eq!(printed, "[a b][$HOME][][-d][--json][--]");
    let script =
        r#"b=$(printf '\377'); V=$b harness run --wait sh -c 'printf "$V$0" | od -An -to1' "$b""#;
    assert_eq!(
        host.shell(script).assert_ok().split_whitespace().collect::<Vec<_>>(),
        ["377", "377"]
    );
    assert_eq!(host.json(&["list"])[1]["command"][3], json!([255]));
}

#[test]
fn a_program_starts_with_default_signals_and_no_stray_descriptors() {
    let host = Host::new();
    host.shell("trap '' INT HUP; exec 7> stray; harness run -d cat").assert_ok();
    assert_eq!(host.run(&["run", "--wait", "sh", "-c", "kill -INT $$; exit 1"]).code, 130);
    let script = "for n in 3 4 5 6 7 8 9; do (: >&$n) 2>/dev/null && echo open $n; done; echo done";
    assert_eq!(host.ok(&["run", "--wait", "sh", "-c", script]), "done\r\n");
}

#[test]
fn what_cannot_start_says_why_and_registers_nothing() {
    let host = Host::new();
    let kept = host.start(&["cat"]);
    host.write("plain", "not a program");
    for (args, code, words) in [
        (&["nosuchcmd"][..], 127, "nosuchcmd"),
        (&["a && b"], 127, "sh -c"),
        (&["./plain"], 126, "Permission denied"),
        (&["--workdir", "missing", "cat"], 1, "missing"),
        (&["--workdir", "plain", "cat"], 1, "Not a directory"),
        (&["--log", "missing/log", "cat"], 1, "missing/log"),
        (&["--frobnicate", "cat"], 2, "--frobnicate"),
        (&["--size", "big", "cat"], 2, "--size"),
        (&["--kind", "gemini", "cat"], 2, "claude-code"),
        (&["--prefix", "b", "cat"], 2, "--prefix"),
        (&[], 2, "needs a command"),
    ] {
        host.run(&[&["run", "-d"], args].concat()).assert_failed(code, words);
    }
    assert_eq!(host.error_code(&["run", "nosuchcmd"]), "spawn_failed");
    host.shell("HARNESS_SCROLLBACK=lots harness run cat").assert_failed(2, "HARNESS_SCROLLBACK");
    host.shell("HARNESS_PREFIX=ctrl harness run cat").assert_failed(2, "HARNESS_PREFIX");
    assert_eq!(host.names(), [kept]);
}

#[test]
fn a_bad_place_for_the_socket_is_refused() {
    let host = Host::new();
    host.run(&["--socket", &"s".repeat(120), "run", "cat"]).assert_failed(1, "too long");
    let file = host.write("precious", "data");
    host.run(&["--socket", "precious", "run", "cat"]).assert_failed(1, "precious");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "data");
    std::fs::create_dir(host.private_root()).unwrap();
    std::fs::set_permissions(host.private_root(), PermissionsExt::from_mode(0o755)).unwrap();
    host.run(&["run", "cat"]).assert_failed(1, "chmod 700");
    assert!(!host.socket().exists());
}

#[test]
fn the_first_command_does_not_hold_its_caller_s_pipes() {
    let host = Host::new();
    assert!(host.shell("harness run -d sleep 99 3>&1 | cat").assert_ok().starts_with("sleep-99-"));
}

#[test]
fn twenty_first_commands_make_one_server_even_over_a_dead_one_s_socket() {
    let host = Host::new();
    for _ in 0..2 {
        let printed =
            host.shell("for n in $(seq 20); do harness run -d cat & done; wait").assert_ok();
        let (mut printed, mut listed) = (printed.lines().collect::<Vec<_>>(), host.names());
        printed.sort();
        listed.sort();
        listed.dedup();
        assert_eq!((listed.len(), &printed), (20, &listed.iter().map(String::as_str).collect()));
        host.kill_server();
        assert!(host.socket().exists());
    }
}

#[test]
fn a_server_that_started_itself_leaves_when_it_has_nothing() {
    let host = Host::new();
    let name = host.start(&["cat"]);
    let pid = host.server_pid();
    host.ok(&["rm", &name]);
    eventually("the server to leave", || !is_alive(pid));
    let outcome = host.run(&["list"]);
    assert_eq!((outcome.code, outcome.stdout.as_str()), (0, ""));
    assert!(outcome.stderr.contains("no server"), "{outcome:?}");
    assert_eq!(host.error_code(&["logs", &name]), "unknown_harness");
    assert_eq!(host.error_code(&["daemon", "status"]), "daemon_unreachable");
}

#[test]
fn commands_that_meet_a_leaving_server_still_work() {
    let host = Host::new();
    let script = "for j in 1 2 3; do (for n in $(seq 15); do harness run --rm --wait printf x; done) & done; wait";
    assert_eq!(host.shell(script).assert_ok(), "x".repeat(45));
}

#[test]
fn a_server_in_the_foreground_stays_and_is_the_only_one() {
    let host = Host::new();
    let mut server = host.serve(host.command(&["daemon", "run"]));
    host.run(&["daemon"]).assert_failed(1, "already running");
    let name = host.start(&["cat"]);
    host.run(&["daemon", "stop"]).assert_failed(1, &name);
    host.ok(&["rm", &name]);
    assert_eq!(host.server_pid(), server.pid());
    host.ok(&["daemon", "stop"]);
    assert_eq!((server.exit_code(), host.socket().exists()), (0, false));
}

#[test]
fn a_server_in_the_background_of_a_terminal_can_be_lent_that_terminal() {
    let host = Host::new();
    let script = "set -m; harness daemon & until harness daemon status >/dev/null 2>&1; do :; done; harness run sed s/a/b/";
    let mut terminal = host.shell_terminal(80, 24, script);
    terminal.wait_until("raw mode", |terminal| terminal.is_raw());
    terminal.type_line("cat");
    terminal.wait_for_line("cbt");
}

#[test]
fn an_unknown_terminal_and_no_locale_still_give_utf8() {
    let host = Host::new();
    let script = "unset LANG; TERM=xterm-nosuch harness run sh -c 'echo $TERM $LANG é; stty -a | grep -o .iutf8; cat'";
    let mut terminal = host.shell_terminal(80, 24, script);
    terminal.wait_for_line(" iutf8");
    assert!(terminal.screen().contains("UTF-8 é") && !terminal.screen().contains("nosuch"));
}

#[test]
fn the_size_is_the_flag_s_or_the_terminal_s_or_80x24() {
    let host = Host::new();
    assert_eq!(host.ok(&["run", "--wait", "stty", "size"]), "24 80\r\n");
    for (asked, given) in [("100x30", "30 100"), ("0x0", "1 2"), ("9999x9999", "1000 2000")] {
        assert_eq!(host.ok(&["run", "--size", asked, "--wait", "stty", "size"]).trim(), given);
    }
    host.terminal(90, 33, &["run", "--wait", "stty", "size"]).wait_for_line("33 90");
}

#[test]
fn rm_reuse_and_log_do_what_they_say() {
    let host = Host::new();
    let twice = host
        .shell("for n in 1 2; do harness run -d --reuse --name web cat & done; wait")
        .assert_ok();
    let names = host.names();
    assert_eq!(twice, format!("{0}\n{0}\n", names[0]));
    host.write("raw.log", "before\n");
    host.ok(&["run", "--rm", "--wait", "--log", "raw.log", "printf", "\\033[1mbold\\n"]);
    assert_eq!((host.read("raw.log").as_str(), host.names()), ("before\n\x1b[1mbold\r\n", names));
}

#[test]
fn with_no_command_at_a_terminal_it_runs_the_shell() {
    let host = Host::new();
    let mut terminal = host.terminal(80, 24, &["run"]);
    terminal.wait_for_line("$");
    terminal.type_line("exit 3");
    assert_eq!((terminal.exit_code(), &host.info("sh")["command"]), (3, &json!(["/bin/sh"])));
}

#[test]
fn the_caller_s_path_finds_a_script_with_no_first_line_and_many_arguments() {
    let host = Host::new();
    host.start(&["cat"]);
    let script = "mkdir bin; echo 'echo $#' > bin/count; chmod +x bin/count; \
        PATH=$HOME/bin:$PATH harness run --wait count $(seq 20000)";
    assert_eq!(host.shell(script).assert_ok(), "20000\r\n");
}
