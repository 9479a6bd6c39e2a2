//! The status line, and all that must work as it does without one.

use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Flags;

use crate::support::{Host, Terminal};

fn with_status(host: &Host, setting: &str, name: &str) -> Terminal {
    let mut command = host.command(&["attach", name]);
    command.env("HARNESS_STATUS", setting);
    Terminal::open(80, 24, command)
}

/// Its scrollback and screen hold just these numbers, each once and in order, and no status line.
#[track_caller]
fn assert_numbers(terminal: &Terminal, last: usize) {
    let mut lines = terminal.lines();
    lines.pop_if(|line| line.contains('│'));
    let numbers: Vec<usize> = lines.iter().filter_map(|line| line.parse().ok()).collect();
    assert!(numbers.iter().copied().eq(1..=last), "{lines:?}");
    assert!(!lines.iter().any(|line| line.contains('│')), "{lines:?}");
}

#[test]
fn it_comes_with_a_second_window_and_goes_with_it_and_no_line_is_lost_or_doubled() {
    let host = Host::new();
    let [one] = host.session(["one"]);
    let mut terminal = host.attach(&one);
    terminal.expect_in("!seq 50\r", "one");
    assert_eq!(host.size(&one), (80, 24));
    let two = host.start(&["--in", &one, "cat"]);
    terminal.wait_for_last_row("one │ 0 one*  1 cat ");
    assert_eq!(host.size(&one), (80, 23));
    terminal.expect_in("!seq 51 100\r", "one");
    host.ok(&["rm", &two]);
    terminal.wait_for_size(&host, &one, (80, 24));
    terminal.expect_in("!seq 101 150\r", "one");
    assert_numbers(&terminal, 150);
}

#[test]
fn the_setting_turns_it_on_for_one_window_and_off_for_several() {
    let host = Host::new();
    let [lone] = host.session(["lone"]);
    let mut terminal = with_status(&host, "on", &lone);
    let host_name = host.shell("uname -n").assert_ok();
    terminal.wait_for_last_row("lone │ 0 lone*");
    assert!(
        terminal
            .screen()
            .last_row()
            .contains(&host_name[..host_name.len().min(3)].trim().to_owned())
    );
    let reversed = |col| terminal.cell(23, col).flags.contains(Flags::INVERSE);
    assert_eq!([1, 9, 79].map(reversed), [true, false, true]);
    terminal.detach();
    terminal.assert_restored();
    assert!(!terminal.lines().iter().any(|line| line.contains('│')));

    let [one, two] = host.session(["one", "two"]);
    let mut terminal = with_status(&host, "off", &one);
    terminal.send("\x02n");
    terminal.wait_for_last_row(&format!("1 two ({two})"));
    assert_eq!(host.size(&two), (80, 24));
}

#[test]
fn the_scrollback_gets_every_line_through_a_flood_a_stall_and_a_return() {
    let host = Host::new();
    let [one, _] = host.session(["one", "two"]);
    let mut terminal = host.attach(&one);
    terminal.expect_in("!seq 5000\r", "one");
    // The terminal reads nothing meanwhile.
    host.ok(&[
        "send",
        "--enter",
        &one,
        "!seq 5001 9000 | sed 's/$/                                        /'; echo done-$((1+1))",
    ]);
    host.wait_for_text(&one, "done-2");
    terminal.wait_for_line("done-2");
    terminal.wait_for_last_row("one*");
    assert_numbers(&terminal, 9000);
    let mut terminal = host.attach(&one);
    terminal.wait_for_line("done-2");
    terminal.wait_for_last_row("one*");
    assert_numbers(&terminal, 9000);
}

#[test]
fn clearing_resetting_and_full_screen_programs_leave_it_in_place_and_out_of_the_scrollback() {
    let host = Host::new();
    let [one, _] = host.session(["one", "two"]);
    let mut terminal = host.attach(&one);
    for output in [
        r"\033[H\033[2J",
        r"\033[H\033[J",
        r"\033[?1049h\033[999;1Hx\n",
        r"\033[?1049l",
        r"\033[r\033[999B\n\n",
        r"\033c",
    ] {
        terminal.expect_in(&format!("!printf '{output}'\r"), "one");
        terminal.wait_for_last_row("0 one*");
        let lines = terminal.lines();
        assert_eq!(
            lines.iter().filter(|line| line.contains('│')).count(),
            1,
            "{output}: {lines:?}"
        );
        let rows = terminal.screen().rows[..23].join("\n");
        assert_eq!(rows.trim_end(), host.ok(&["capture", &one]).trim_end(), "{output}");
    }
    assert!(host.is_live(&one));
}

#[test]
fn a_resize_loses_no_line_and_leaves_one_status_line() {
    let host = Host::new();
    let [one, _] = host.session(["one", "two"]);
    let mut terminal = host.attach(&one);
    let mut last = 0;
    for (cols, rows, count) in [(80, 12, 60), (100, 30, 5), (100, 40, 60), (100, 20, 60)] {
        terminal.expect_in(&format!("!seq {} {}\r", last + 1, last + count), "one");
        last += count;
        terminal.resize(cols, rows);
        terminal.wait_for_size(&host, &one, (cols.into(), usize::from(rows) - 1));
        terminal.expect_in("", "one");
        terminal.wait_for_last_row("0 one*");
        assert_numbers(&terminal, last);
    }
    terminal.resize(40, 2);
    terminal.wait_for_size(&host, &one, (40, 2));
}

#[test]
fn what_is_for_the_terminal_itself_still_passes_and_is_answered() {
    let host = Host::new();
    let [one, _] = host.session(["one", "two"]);
    let mut terminal = host.attach(&one);
    terminal.wait_until_live(&host, &one);
    let passed =
        "\x1b]52;c;aGk=\x07\x1b]9;done\x07\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\x1b[>1u\x07";
    host.write("passed", passed);
    let ask = r"printf '\033[999;999H\033[6n\033[18t\033]11;?\a'";
    terminal.type_line(&format!("!stty raw -echo; cat passed; {ask}; exec cat >replies"));
    let replies = "\x1b[23;80R\x1b[8;23;80t\x1b]11;rgb:1212/3434/5656\x07";
    terminal.wait_until("the replies", |_| host.read("replies") == replies);
    assert_eq!(terminal.count_raw(passed), 1);
    assert!(terminal.mode().contains(TermMode::DISAMBIGUATE_ESC_CODES));
}

#[test]
fn a_click_on_a_tab_goes_there_and_reaches_no_program() {
    let host = Host::new();
    let [one, _] = host.session(["one", "two"]);
    let mut terminal = host.attach(&one);
    terminal.type_line(r"!stty raw -echo; printf '\033[?1000;1006h'; exec cat >typed");
    terminal.wait_until("the mouse", |it| it.mode().contains(TermMode::SGR_MOUSE));
    let click = |col, row| format!("\x1b[<0;{col};{row}M\x1b[<0;{col};{row}m");
    terminal.send([click(70, 24), click(3, 23), click(18, 24)].concat());
    terminal.wait_for_last_row("two*");
    terminal.expect_in("", "two");
    host.wait_for_file("typed", &click(3, 23));
    assert!(!host.logs("two").contains('<'));
}

#[test]
fn it_follows_commands_and_bells_and_keeps_titles_and_labels_as_text() {
    let host = Host::new();
    let shell = host.start(&["sh", "-i"]);
    let bell =
        host.start(&["--in", &shell, "--name", "bell", "sh", "-c", r"read x; printf '\a'; cat"]);
    let mut terminal = host.attach(&shell);
    terminal.wait_for_last_row("0 sh*");
    terminal.type_line(r"printf '\033]2;a\342\200\256b %%s\a'; cat");
    terminal.wait_for_last_row("0 cat*");
    terminal.wait_for_last_row(r"a\u{202e}b %s │");
    host.ok(&["send", "--enter", &bell, ""]);
    terminal.wait_for_last_row("1 bell!");
    host.ok(&["rename", &bell, "\x1b[2J\n."]);
    terminal.wait_for_last_row(r"1 \e[2J\n.!");
    terminal.send("\x02n\x02n");
    terminal.wait_for("no mark", |it| it.last_row().contains(r"cat*  1 \e[2J\n. "));
}

#[test]
fn it_outlives_an_upgrade_and_a_death_of_the_loop_and_goes_with_the_server() {
    let host = Host::new();
    let [one, _] = host.session(["one", "two"]);
    let mut terminal = host.attach(&one);
    terminal.expect_in("!seq 50\r", "one");
    host.ok(&["daemon", "upgrade"]);
    terminal.expect_in("!seq 51 100\r", "one");
    assert_numbers(&terminal, 100);
    host.ok(&["rename", "--session", &one, "kept"]);
    host.kill_loop();
    terminal.expect_in("\x02n", "two");
    terminal.wait_for_last_row("kept │ 0 one  1 two*");
    host.kill_server();
    terminal.exit_code();
    terminal.assert_restored();
    assert!(!terminal.lines().iter().any(|line| line.contains('│')));
}
