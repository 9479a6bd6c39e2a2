//! A terminal that is split into regions.

use std::ops::Range;

use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Flags;

use crate::support::{Host, Terminal};

/// `one` on the left, and `two` above `three` on the right, which has the focus.
fn split_in_three(host: &Host) -> ([String; 3], Terminal) {
    let names = host.session(["one", "two", "three"]);
    let mut terminal = host.attach(&names[0]);
    terminal.expect_in("\x02%\x02-", "three");
    (names, terminal)
}

/// The text of some cells, as `capture` would give it.
fn text_of(terminal: &Terminal, cols: Range<usize>, rows: Range<usize>) -> String {
    let row = |row| {
        let cells = cols.clone().map(|col| terminal.cell(row, col));
        let text: String =
            cells.filter(|it| !it.flags.contains(Flags::WIDE_CHAR_SPACER)).map(|it| it.c).collect();
        text.trim_end().to_owned()
    };
    rows.map(row).collect::<Vec<_>>().join("\n").trim_end().into()
}

#[track_caller]
fn wait_for_region(
    host: &Host,
    terminal: &mut Terminal,
    name: &str,
    cols: Range<usize>,
    rows: Range<usize>,
) {
    terminal.wait_for_size(host, name, (cols.len(), rows.len()));
    terminal.wait_until(&format!("the region of {name}"), |terminal| {
        text_of(terminal, cols.clone(), rows.clone()) == host.ok(&["capture", name]).trim_end()
    });
}

#[track_caller]
fn wait_for_three(host: &Host, terminal: &mut Terminal, names: &[String; 3]) {
    wait_for_region(host, terminal, &names[0], 0..40, 0..22);
    wait_for_region(host, terminal, &names[1], 41..80, 0..11);
    wait_for_region(host, terminal, &names[2], 41..80, 12..22);
}

#[test]
fn each_region_shows_its_window_at_its_own_size_and_the_keys_move_among_them() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    for (keys, label) in [
        ("\x02\x1b[A", "two"),
        ("\x02\x1bOD", "one"),
        ("\x02o", "two"),
        ("\x02l", "one"),
        ("\x022", "three"),
    ] {
        terminal.expect_in(keys, label);
    }
    wait_for_three(&host, &mut terminal, &names);
    let screen = terminal.screen();
    assert!(
        screen.rows[11].contains("├─ 1 two ───") && screen.rows[22].contains("──┴─ 2 three ─"),
        "{screen:?}"
    );
    let cursor = &host.json(&["capture", &names[2]])["cursor"];
    assert_eq!(screen.cursor, (12 + cursor["row"].as_u64().unwrap() as usize, 41));

    terminal.send("\x02H\x02\x1b[1;5A\x02:resize left 1\r");
    wait_for_region(&host, &mut terminal, &names[0], 0..34, 0..22);
    wait_for_region(&host, &mut terminal, &names[2], 35..80, 10..22);
    terminal.expect_in("\x02x", "two");
    wait_for_region(&host, &mut terminal, &names[1], 35..80, 0..22);
    assert_eq!(
        (&host.info(&names[2])["state"], &host.info(&names[2])["viewers"]),
        (&"running".into(), &0.into())
    );
    terminal.expect_in("\x02n", "three");
    terminal.send("\x02Q");
    terminal.wait_until_live(&host, &names[2]);
    terminal.send("\x02z");
    terminal.wait_for_last_row("there is only one region");
}

#[test]
fn a_split_starts_a_shell_if_every_window_is_in_view_until_there_is_no_room() {
    let host = Host::new();
    let [one] = host.session(["one"]);
    let mut terminal = host.viewer(80, 9, &[&one]);
    terminal.send("\x02-stty size\r");
    terminal.wait_for_text("3 80");
    terminal.send("\x02-\x02-\x02-");
    terminal.wait_for_last_row("there is no room for another region");
    assert_eq!(host.names().len(), 4);
    terminal.send("exit\r");
    terminal.wait_for_last_row("exited with status 0");
    host.ok(&["rm", "one:1", "one:2"]);
    terminal.wait_for_size(&host, &one, (80, 9));
    terminal.expect_in("", "one");
    assert!(!terminal.mode().contains(TermMode::ALT_SCREEN));
}

#[test]
fn wide_characters_colours_and_erasing_stay_within_their_region() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    let wide = "日本語".repeat(30);
    for name in &names {
        let line =
            format!(r"!printf '\033[44m\033[2J\033[Hx{wide}\n{wide}\033[K\033[0m\nend-%s\n' 1");
        host.ok(&["send", "--enter", name, &line]);
        host.wait_for_text(name, "end-1");
    }
    wait_for_three(&host, &mut terminal, &names);
    let plain = terminal.cell(23, 0).bg;
    for row in 0..6 {
        let border = terminal.cell(row, 40);
        assert_eq!((border.c, border.bg), ('│', plain));
        assert!([39, 41, 79].iter().all(|&col| terminal.cell(row, col).bg != plain), "row {row}");
    }
}

#[test]
fn only_what_has_changed_is_painted_inside_a_synchronized_update() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    wait_for_three(&host, &mut terminal, &names);
    let before = terminal.raw.len();
    terminal.send("@");
    terminal.wait_for_text("@");
    terminal.drain();
    let sent = String::from_utf8_lossy(&terminal.raw[before..]);
    assert!(
        sent.starts_with("\x1b[?2026h") && sent.ends_with("\x1b[?2026l") && sent.len() < 100,
        "{sent:?}"
    );
}

#[test]
fn a_zoom_passes_bytes_again_and_brings_the_lines_into_the_scrollback() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    terminal.expect_in("!seq 100\r", "three");
    for round in 1..=2 {
        terminal.send("\x02z");
        terminal.wait_until_live(&host, &names[2]);
        terminal.wait_for_last_row("2 three*Z");
        terminal.expect_in("!printf '\\033]1337;x\\a'\r", "three");
        assert_eq!(
            (host.size(&names[2]), terminal.count_raw("\x1b]1337;x\x07")),
            ((80, 23), round)
        );
        let numbers = terminal.lines().into_iter().filter_map(|line| line.parse::<usize>().ok());
        assert!(numbers.eq(1..=100), "{:?}", terminal.lines());
        terminal.send("\x02z");
        wait_for_three(&host, &mut terminal, &names);
    }
    terminal.detach();
    terminal.assert_restored();
    assert!(terminal.screen().contains("three got"));
}

#[test]
fn the_mouse_reaches_the_window_under_it_in_that_window_s_own_terms() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    for (name, modes, file) in [(&names[0], "1000", "left"), (&names[1], "1002;1006", "right")] {
        let line = format!(r"!stty raw -echo; printf '\033[?{modes}hready-%s' 1; exec cat >{file}");
        host.ok(&["send", "--enter", name, &line]);
        host.wait_for_text(name, "ready-1");
    }
    terminal.wait_until("the mouse", |it| {
        it.mode().contains(TermMode::MOUSE_DRAG | TermMode::SGR_MOUSE)
    });
    // The wheel on the left; a drag from the right into the left; and one that starts on the border.
    terminal
        .send("\x1b[<64;3;4M\x1b[<0;44;2M\x1b[<32;10;20M\x1b[<0;10;20m\x1b[<0;41;2M\x1b[<0;45;2mk");
    host.wait_for_file("right", "\x1b[<0;3;2M\x1b[<32;1;11M\x1b[<0;1;11mk");
    terminal.send("\x1b[<0;1;1M\x1b[<32;2;1M\x1b[<0;2;1m");
    host.wait_for_file("left", "\x1b[M`#$\x1b[M !!\x1b[M#\"!");
    terminal.expect_in("\x1b[<0;50;15M\x1b[<0;50;15m", "three");
    assert!(!host.logs(&names[2]).contains('<'));
}

#[test]
fn the_terminal_has_the_key_modes_of_the_focus_and_hears_from_every_region() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    let modes = TermMode::APP_CURSOR | TermMode::BRACKETED_PASTE | TermMode::DISAMBIGUATE_ESC_CODES;
    let copied = format!("\x1b]52;c;{}\x1b\\", "QUJD".repeat(10_000));
    host.write(
        "output",
        format!("\x1b[?1;2004h\x1b[>1u{copied}\x1b]9;hi\x07\x07\x1b]11;?\x1b\\\x1b[6n"),
    );
    host.ok(&[
        "send",
        "--enter",
        &names[0],
        r"!stty raw -echo; printf '\033[3;4H'; cat output; exec cat >replies",
    ]);
    let replies = "\x1b]11;rgb:1212/3434/5656\x1b\\\x1b[3;4R";
    terminal.wait_until("the replies", |_| host.read("replies") == replies);
    let counts = [&copied[..], "\x1b]9;hi\x1b\\", "\x07"].map(|bytes| terminal.count_raw(bytes));
    assert_eq!((counts, terminal.mode().intersects(modes)), ([1, 1, 1], false));
    terminal.send("\x020");
    terminal.wait_until("the modes", |it| it.mode().contains(modes));
    terminal.expect_in("\x1b[98;5u2", "three");
    assert!(!terminal.mode().intersects(modes));
}

#[test]
fn a_terminal_that_is_too_small_shows_the_focus_alone_until_it_grows() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    terminal.resize(31, 9);
    wait_for_region(&host, &mut terminal, &names[2], 16..31, 4..7);
    terminal.resize(9, 4);
    wait_for_region(&host, &mut terminal, &names[2], 0..9, 0..3);
    terminal.resize(80, 24);
    wait_for_three(&host, &mut terminal, &names);
}

#[test]
fn a_second_viewer_has_the_regions_in_its_own_size_and_whoever_types_sets_the_windows() {
    let host = Host::new();
    let (names, mut first) = split_in_three(&host);
    let mut second = host.terminal(121, 41, &["attach", "one"]);
    wait_for_region(&host, &mut second, &names[0], 0..60, 0..39);
    second.expect_in(&format!("\x020!echo {}\r", "x日".repeat(20)), "one");
    first.wait_for("the line, cut at the border", |it| {
        it.contains(&format!("{}x│", "x日".repeat(13)))
    });
    second.expect_in("\x02Q", "one");
    first.expect_in("", "three");
    wait_for_three(&host, &mut first, &names);
}

#[test]
fn regions_outlive_a_detach_a_page_an_upgrade_and_a_death_of_the_loop() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    terminal.expect_in("\x021\x02?x", "two");
    wait_for_three(&host, &mut terminal, &names);
    for is_attached in [true, false] {
        host.ok(&["daemon", "upgrade"]);
        if is_attached {
            terminal.expect_in("", "two");
            wait_for_three(&host, &mut terminal, &names);
        }
        host.kill_loop();
        if !is_attached {
            terminal = host.terminal(80, 24, &["attach", "one"]);
            terminal.wait_for_last_row("two*");
        }
        terminal.expect_in("", "two");
        wait_for_three(&host, &mut terminal, &names);
        terminal.detach();
        terminal.assert_restored();
    }
}

#[test]
fn a_region_goes_back_to_the_window_that_it_showed_when_the_one_over_it_ends() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    host.gate("go");
    terminal.send("\x02cexit 3\r");
    terminal.wait_for_last_row("exited with status 3");
    terminal.expect_in("", "three");
    terminal.type_line("!read x <go; harness run --in one sh -c 'read x; exit 4'; echo status $?");
    terminal.expect_in("\x020", "one");
    host.open_gate("go");
    terminal.wait_until("the move", |_| host.info(&names[2])["viewers"] == 0);
    terminal.send("\r");
    terminal.wait_for_text("status 4");
    terminal.expect_in("", "three");
    wait_for_three(&host, &mut terminal, &names);
}

#[test]
fn a_viewer_that_only_watches_does_not_change_what_a_return_shows() {
    let host = Host::new();
    let (names, mut terminal) = split_in_three(&host);
    terminal.detach();
    let mut watcher = host.viewer(80, 24, &["--ro", &names[2]]);
    watcher.send("\x02Q\x020");
    watcher.detach();
    wait_for_three(&host, &mut host.terminal(80, 24, &["attach", "one"]), &names);
}
