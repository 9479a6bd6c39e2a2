//! Coming and going: however an attach ends, the terminal is put back and nothing is lost.

use alacritty_terminal::term::TermMode;
use nix::sys::signal::Signal;

use crate::support::{Host, Terminal, signal};

const MODES: &str = r"\033[?1h\033[?1002h\033[?1006h\033[?1004h\033[?2004h\033[>1u\033[>4;2m\033]2;T\007\033[?25l\033[31m";

fn with_modes(host: &Host) -> Terminal {
    // With an echo, the reports of the focus would show.
    host.pad(&format!("stty -echo; printf '{MODES}READY'; read x; exit 5"));
    host.wait_for_text("pad", "READY");
    let mut terminal = host.attach("pad");
    terminal.wait_until("the modes", |terminal| {
        terminal.count_raw("\x1b[>4;2m") == 1 && terminal.title.is_some()
    });
    terminal
}

#[track_caller]
fn assert_left(terminal: &mut Terminal, code: i32, words: &str) {
    assert_eq!(terminal.exit_code(), code);
    terminal.assert_restored();
    let raw = String::from_utf8_lossy(&terminal.raw).into_owned();
    assert!(raw.rfind("\x1b[>4m") > raw.rfind("\x1b[>4;2m"));
    let lines = terminal.lines();
    assert!(lines[0] == "READY" && lines[1].contains(words), "{lines:?}");
}

#[test]
fn modes_are_set_again_on_return_and_undone_on_detach() {
    let host = Host::new();
    let mut terminal = with_modes(&host);
    let set =
        TermMode::APP_CURSOR | TermMode::MOUSE_DRAG | TermMode::SGR_MOUSE | TermMode::FOCUS_IN_OUT;
    assert!(
        terminal
            .mode()
            .contains(set | TermMode::BRACKETED_PASTE | TermMode::DISAMBIGUATE_ESC_CODES)
    );
    assert_eq!(
        (terminal.title.as_deref(), terminal.mode().contains(TermMode::SHOW_CURSOR)),
        (Some("T"), false)
    );
    terminal.send("\x1b[98;5ud");
    assert_left(&mut terminal, 0, "harness attach pad-");
    assert_eq!(host.info("pad")["state"], "running");
}

#[test]
fn a_signal_to_the_client_undoes_the_modes() {
    for sent in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT] {
        let host = Host::new();
        let mut terminal = with_modes(&host);
        signal(terminal.pid(), sent);
        assert_left(&mut terminal, 128 + sent as i32, "harness attach pad-");
        assert_eq!(host.info("pad")["state"], "running");
    }
}

#[test]
fn the_program_s_exit_undoes_the_modes_and_is_the_client_s() {
    let host = Host::new();
    let mut terminal = with_modes(&host);
    terminal.type_line("");
    assert_left(&mut terminal, 5, "exited with status 5");
}

#[test]
fn the_server_s_death_undoes_the_modes_and_the_next_command_starts_clean() {
    let host = Host::new();
    let mut terminal = with_modes(&host);
    host.kill_server();
    assert_left(&mut terminal, 1, "the server has gone");
    let name = host.start(&["cat"]);
    assert_eq!(host.names(), [name]);
}

#[test]
fn detach_rm_and_a_stopping_server_each_say_what_happened() {
    for (args, code, words) in [
        (&["detach", "pad"][..], 0, "detached"),
        (&["stop", "pad"], 129, "is stopped"),
        (&["rm", "pad"], 129, "was removed"),
        (&["daemon", "stop", "--force"], 1, "server is stopping"),
    ] {
        let host = Host::new();
        let mut terminal = with_modes(&host);
        host.ok(args);
        assert_left(&mut terminal, code, words);
    }
}

#[test]
fn a_quick_program_s_output_and_status_are_shown() {
    let host = Host::new();
    for args in [
        &["run", "--name", "pad", "sh", "-c", "echo out; exit 7"][..],
        &["attach", "pad"],
        &["run", "--rm", "sh", "-c", "echo out; exit 7"],
    ] {
        let mut terminal = host.terminal(80, 24, args);
        assert_eq!((terminal.exit_code(), terminal.screen().has_line("out")), (7, true));
    }
    assert_eq!((host.logs("pad").as_str(), host.names().len()), ("out\n", 1));
}

#[test]
fn a_dropped_connection_loses_nothing() {
    let host = Host::new();
    let mut first = host.terminal(80, 24, &["run", "--name", "pad", "sh"]);
    first.wait_for_line("$");
    first.type_line("echo $((6 * 7))");
    first.wait_for("the answer", |screen| screen.has_line("42") && screen.has_line("$"));
    let before = first.screen();
    first.hang_up();
    host.wait_for_field("pad", "viewers", 0);
    first.exit_code();
    host.attach("pad").wait_for("the same screen", |screen| *screen == before);
}

#[test]
fn a_suspended_client_gives_the_terminal_back_until_it_goes_on() {
    let host = Host::new();
    let mut terminal = with_modes(&host);
    signal(terminal.pid(), Signal::SIGTSTP);
    let stat = format!("/proc/{}/stat", terminal.pid());
    terminal.wait_until("the stop", |terminal| {
        let is_stopped =
            std::fs::read_to_string(&stat).map_or(!terminal.is_raw(), |stat| stat.contains(") T "));
        is_stopped && terminal.title.is_none()
    });
    terminal.assert_restored();
    assert_eq!(host.info("pad")["viewers"], 0);
    signal(terminal.pid(), Signal::SIGCONT);
    terminal.wait_until("the modes", |terminal| terminal.mode().contains(TermMode::MOUSE_DRAG));
}

#[test]
fn a_killed_client_affects_no_one_else() {
    let host = Host::new();
    host.recording_pad("");
    let (mut other, killed) = (host.attach("pad"), host.attach("pad"));
    signal(killed.pid(), Signal::SIGKILL);
    host.wait_for_field("pad", "viewers", 1);
    other.send("still here");
    host.wait_for_file("input", "still here");
}

#[test]
fn a_resize_reaches_the_program() {
    let host = Host::new();
    let mut terminal = host.terminal(
        80,
        24,
        &["run", "sh", "-c", "trap 'stty size' WINCH; stty size; while :; do read x; done"],
    );
    terminal.wait_for_line("24 80");
    terminal.resize(100, 30);
    terminal.wait_for_line("30 100");
}

#[test]
fn terminals_of_absurd_sizes_are_clamped() {
    let host = Host::new();
    host.recording_pad("");
    for (size, clamped) in [((0, 0), (80, 24)), ((1, 1), (2, 1)), ((9999, 9999), (2000, 1000))] {
        let mut terminal = host.viewer(size.0, size.1, &["pad"]);
        let info = host.info("pad");
        assert!(info["cols"] == clamped.0 && info["rows"] == clamped.1, "{info}");
        terminal.detach();
    }
    assert_eq!(host.logs("pad"), "READY\n");
}

#[test]
fn a_harness_cannot_be_attached_inside_itself_or_in_a_loop() {
    let host = Host::new();
    for name in ["a", "b"] {
        host.start(&["--name", name, "sh"]);
    }
    host.ok(&[
        "send",
        "--enter",
        "a",
        "env -i $(command -v harness) --socket $HARNESS_SOCKET attach a",
    ]);
    host.wait_for_text("a", "inside itself");
    host.ok(&["send", "--enter", "a", "harness attach b"]);
    host.wait_for_field("b", "viewers", 1);
    host.ok(&["send", "--enter", "b", "harness attach a"]);
    host.wait_for_text("b", "loop");
    host.ok(&["send", "--enter", "b", "harness detach"]);
    host.wait_for_field("b", "viewers", 0);
}

#[test]
fn attaching_needs_a_terminal_and_finds_the_only_one_running() {
    let host = Host::new();
    host.recording_pad("");
    host.ok(&["run", "--wait", "true"]);
    host.run(&["attach", "pad"]).assert_failed(1, "terminal");
    host.terminal(80, 24, &["a"]).wait_for_line("READY");
}
