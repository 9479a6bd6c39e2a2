//! What a terminal shows, live and after a return.

use alacritty_terminal::term::TermMode;

use crate::support::Host;

fn numbers(last: usize) -> Vec<String> {
    (1..=last).map(|number| number.to_string()).collect()
}

#[test]
fn history_arrives_in_the_terminal_s_own_scrollback_once() {
    let host = Host::new();
    host.pad("seq 3000; cat");
    host.wait_for_text("pad", "^3000$");
    let mut terminal = host.shell_terminal(80, 24, "echo earlier; harness attach pad");
    terminal.wait_for_line("3000");
    assert_eq!(terminal.lines(), [vec!["earlier".into()], numbers(3000)].concat());

    let mut unfinished = host.shell_terminal(80, 24, "printf unfinished; harness attach pad");
    unfinished.wait_for_line("3000");
    assert!(unfinished.lines()[0].starts_with("unfinished "));

    let mut capped = host.viewer(80, 24, &["--lines", "10", "pad"]);
    capped.wait_for_line("3000");
    assert_eq!(capped.lines(), numbers(3000)[3000 - 33..]);
}

#[test]
fn what_is_under_the_alternate_screen_comes_back() {
    let host = Host::new();
    host.pad(
        r"echo UNDER; printf '\033[?1049h\033[5;5HOVER'; read x; printf '\033[?1049lafter'; cat",
    );
    host.wait_for_text("pad", "OVER");
    let mut terminal = host.attach("pad");
    terminal.wait_for("only the alternate screen", |screen| {
        screen.contains("OVER") && !screen.contains("UNDER")
    });
    terminal.type_line("");
    terminal.wait_for("the primary screen", |screen| screen.rows[..2] == ["UNDER", "after"]);
}

#[test]
fn modes_that_a_dead_link_left_are_turned_off() {
    let host = Host::new();
    host.recording_pad("");
    let mut terminal = host.shell_terminal(
        80,
        24,
        r"printf '\033[?1049h\033[?1003h\033[?1006h\033[>3u\033[2;5r'; harness attach pad",
    );
    terminal.wait_for("the screen", |screen| screen.rows[0] == "READY");
    assert_eq!(terminal.mode(), TermMode::default());
}

#[test]
fn an_attach_inside_a_sequence_or_a_character_leaves_no_stray_text() {
    let oversized = r"\033]52;c;%020000d";
    for (before, after, row, line) in [
        (r"\033[21;", "57Hx", 20, format!("{:56}x", "")),
        (r"\320", r"\264\320\260 x", 1, "да x".into()),
        (r"\033]2;ti", r"tle\007x", 1, "x".into()),
        (oversized, r"\007x", 1, "x".into()),
    ] {
        let host = Host::new();
        host.pad(&format!("stty -echo; printf 'READY\\n{before}'; read x; printf '{after}'; cat"));
        host.wait_for_text("pad", "READY");
        let mut terminal = host.attach("pad");
        terminal.type_line("");
        terminal.wait_for("the rest", |screen| screen.rows[row] == line);
        assert_eq!(terminal.lines(), ["READY", &line]);
    }
}

#[test]
fn a_synchronized_update_is_not_left_open() {
    let host = Host::new();
    host.recording_pad(r"\033[?2026h");
    let mut terminal = host.attach("pad");
    terminal.wait_for_line("READY");
    assert_eq!(terminal.count_raw("?2026h"), 0);
}

#[test]
fn lines_that_leave_a_region_enter_history_until_it_is_cleared() {
    let host = Host::new();
    host.pad(
        r"stty -echo; printf '\033[1;10r\033[10H'; seq 300; read x; printf '\033[3Jdone'; cat",
    );
    host.wait_for_text("pad", "^300$");
    let mut terminal = host.attach("pad");
    terminal.wait_for_line("300");
    assert_eq!(terminal.lines(), numbers(300));
    terminal.type_line("");
    terminal.wait_for_line("done");
    assert_eq!(host.logs("pad").lines().next(), Some("292"));
}

#[test]
fn long_lines_are_whole_after_shrinking_and_growing() {
    let host = Host::new();
    host.start(&[
        "--name",
        "pad",
        "--size",
        "160x24",
        "sh",
        "-c",
        r"for n in $(seq 200); do printf '%0150d\n' $n; done; printf 'end> '; cat",
    ]);
    host.wait_for_text("pad", "end>");
    let expected: Vec<String> =
        (1..=200).map(|n| format!("{n:0150}")).chain(["end>".into()]).collect();
    for cols in [60, 160] {
        let mut terminal = host.viewer(cols, 24, &["pad"]);
        terminal
            .wait_for("the prompt", |screen| screen.rows[23] == "end>" && screen.cursor == (23, 5));
        assert_eq!(terminal.lines(), expected);
        terminal.detach();
    }
}

#[test]
fn a_wide_character_at_the_edge_survives_shrinking() {
    let host = Host::new();
    let mut terminal = host.terminal(
        10,
        5,
        &[
            "run",
            "--name",
            "pad",
            "sh",
            "-c",
            r"stty -echo; printf 12345678日; read x; printf '\033[Kend'; cat",
        ],
    );
    terminal.wait_for_line("12345678日");
    terminal.resize(9, 5);
    host.wait_for_field("pad", "cols", 9);
    terminal.type_line("");
    assert_eq!(host.wait_for_text("pad", "end"), "12345678日end");
}

#[test]
fn emoji_come_back_as_they_were_written() {
    let host = Host::new();
    let family = "👨\u{200d}👩\u{200d}👧";
    host.recording_pad(&format!("[⚠\u{fe0f}]x{family}y🇳🇿z"));
    let mut terminal = host.attach("pad");
    terminal.wait_for_text("READY");
    assert_eq!([3, 10, 13].map(|col| terminal.cell(0, col).c), ['x', 'y', 'z']);
    assert_eq!(terminal.count_raw(&format!("[⚠\u{fe0f}]x{family}y🇳🇿z")), 1);
}

#[test]
fn what_acts_once_is_passed_live_and_whole_and_never_replayed() {
    let host = Host::new();
    let image = format!("\x1b_Gf=32;{}\x1b\\", "QUJD".repeat(500_000));
    let output =
        [b"\x1b]52;c;aGk=\x07\x1b]9;done\x07\x07\x1b[?9999z\xff\xc3(", image.as_bytes(), b"END"]
            .concat();
    host.write("output", &output);
    let mut live = host.terminal(80, 24, &["run", "--name", "pad", "sh", "-c", "cat output; cat"]);
    live.wait_until("the end", |terminal| terminal.raw.ends_with(b"END"));
    assert!(live.raw.ends_with(&output));
    assert_eq!(host.info("pad")["attention"], true);

    let mut later = host.attach("pad");
    later.wait_for_text("END");
    assert_eq!(["\x1b]52", "\x1b]9", "\x07", "\x1b_G"].map(|bytes| later.count_raw(bytes)), [0; 4]);
}

#[test]
fn attention_shows_until_someone_attaches_or_types() {
    let host = Host::new();
    host.pad(r"while printf '\007'; do read x; read x; done");
    host.wait_for_field("pad", "attention", true);
    assert!(host.ok(&["list"]).contains("attention"));
    let mut terminal = host.attach("pad");
    assert_eq!(host.info("pad")["attention"], false);
    terminal.send("\r\r");
    host.wait_for_field("pad", "attention", true);
    host.ok(&["send", "pad", "sent"]);
    terminal.send("\x1b[I");
    terminal.wait_for_text("sent^[[I");
    assert_eq!(host.info("pad")["attention"], true);
    terminal.send("x");
    host.wait_for_field("pad", "attention", false);
}
