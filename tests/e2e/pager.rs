//! The history pager, through a PTY.

use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use crate::support::{Host, Terminal};

const NUMBERS: &str = "n=0; while [ $n -lt 200 ]; do echo line $((n += 1)); done";

/// A viewer of a script that then says `ready` and answers each line.
fn viewer(host: &Host, script: &str, flags: &[&str]) -> (String, Terminal) {
    let name =
        host.pad(&format!("{script}; echo ready; while read -r x; do echo \"got $x\"; done"));
    let mut terminal = host.viewer(80, 24, &[flags, &[&name]].concat());
    terminal.wait_for_text("ready");
    (name, terminal)
}

fn open(terminal: &mut Terminal) {
    terminal.send("\x02[");
    terminal.wait_for_text("/ search");
}

#[track_caller]
fn expect_top(terminal: &mut Terminal, keys: &str, top: &str) {
    terminal.send(keys);
    terminal.wait_for(&format!("{top:?} at the top"), |screen| screen.rows[0] == top);
}

#[track_caller]
fn expect_cursor(terminal: &mut Terminal, keys: &str, line: &str) {
    terminal.send(keys);
    terminal.wait_for(&format!("the cursor on {line:?}"), |it| it.rows[it.cursor.0] == line);
}

#[test]
fn it_has_the_keys_of_less() {
    let host = Host::new();
    let (_, mut terminal) = viewer(&host, NUMBERS, &[]);
    open(&mut terminal);
    for (keys, top) in [
        ("", 179),
        ("k", 178),
        ("b", 155),
        ("u", 143),
        ("g", 1),
        (" ", 24),
        ("3j", 27),
        ("\x1b[6~", 50),
        ("120g", 120),
        ("50%", 101),
        ("G", 179),
    ] {
        expect_top(&mut terminal, keys, &format!("line {top}"));
    }
}

#[test]
fn it_searches_both_ways_and_takes_a_bad_regex_as_text() {
    let host = Host::new();
    let (_, mut terminal) = viewer(&host, &format!("echo 'Call f(x'; {NUMBERS}"), &[]);
    open(&mut terminal);
    expect_cursor(&mut terminal, "?e 1.0$\r", "line 190");
    expect_cursor(&mut terminal, "n", "line 180");
    expect_cursor(&mut terminal, "N", "line 190");
    expect_cursor(&mut terminal, "/call f(\r", "Call f(x");
    assert_eq!(terminal.cell(0, 0).bg, Color::Named(NamedColor::Yellow));
    terminal.send("/LINE\r");
    terminal.wait_for_text("not found");
}

#[test]
fn colours_are_kept_and_lines_wrap_at_the_new_width() {
    let host = Host::new();
    let script = r"printf '\033[31mr\033[1;32;44m%0100d\033[0mp\n' 0";
    let (_, mut terminal) = viewer(&host, script, &[]);
    open(&mut terminal);
    terminal.resize(40, 10);
    terminal.wait_for("three rows", |screen| screen.rows[2] == format!("{}p", "0".repeat(21)));
    let colours = |row, col| (terminal.cell(row, col).fg, terminal.cell(row, col).bg);
    let named = |fg, bg| (Color::Named(fg), Color::Named(bg));
    assert_eq!(colours(0, 0), named(NamedColor::Red, NamedColor::Background));
    assert_eq!(colours(2, 0), named(NamedColor::Green, NamedColor::Blue));
    assert_eq!(colours(2, 21), named(NamedColor::Foreground, NamedColor::Background));
}

#[test]
fn a_selection_goes_to_the_clipboard_and_can_be_pasted() {
    let host = Host::new();
    let (name, mut terminal) = viewer(&host, "echo 'say héllo'; echo second", &[]);
    terminal.send("\x02[?h.llo\rv$y\x02]\r");
    terminal.wait_for_line("got héllo");
    assert_eq!(terminal.count_raw("\x1b]52;c;aMOpbGxv\x07"), 1);

    let mut watcher = host.viewer(80, 24, &["--ro", &name]);
    watcher.send("\x02[gY");
    watcher.wait_until("its own copy", |it| it.count_raw("\x1b]52;c;c2F5IGjDqWxsbw==\x07") == 1);
    watcher.detach();
    terminal.send("\x02]!\r");
    terminal.wait_for_line("got héllo!");

    terminal.send("\x02[gVj\r\x02]\r");
    terminal.wait_for("both lines", |it| it.contains("got say héllo") && it.contains("got second"));
}

#[test]
fn leaving_restores_the_screen_its_modes_and_the_scrollback() {
    let full_screen = r"printf '\033[?1049h\033[?1h\033[?2004h\033[?1000h\033[5;9H'";
    for script in [NUMBERS.to_owned(), format!("{NUMBERS}; {full_screen}")] {
        let host = Host::new();
        let (_, mut terminal) = viewer(&host, &script, &[]);
        terminal.type_line("x");
        terminal
            .wait_for("the answer", |it| it.cursor.0 > 0 && it.rows[it.cursor.0 - 1] == "got x");
        let before = (terminal.screen(), terminal.mode(), terminal.lines());
        open(&mut terminal);
        expect_top(&mut terminal, "g", "line 1");
        terminal.send("q");
        terminal.wait_until("all as it was", |it| (it.screen(), it.mode(), it.lines()) == before);
    }
}

#[test]
fn the_program_runs_on_and_its_exit_is_reported_afterwards() {
    let host = Host::new();
    let name = host.pad(&format!("echo ready; read x; {NUMBERS}; exit 5"));
    let mut terminal = host.attach(&name);
    terminal.wait_for_line("ready");
    open(&mut terminal);
    host.ok(&["send", "--enter", &name, ""]);
    assert_eq!(host.wait_for_exit(&name), 5);
    terminal.send("R");
    terminal.wait_for_line("line 200");
    assert!(terminal.mode().contains(TermMode::ALT_SCREEN));
    terminal.send("q");
    assert_eq!(terminal.exit_code(), 5);
    terminal.assert_restored();
    assert_eq!(terminal.lines().iter().filter(|line| line.starts_with("line ")).count(), 200);
}

#[test]
fn an_empty_history_takes_every_key() {
    let host = Host::new();
    let mut terminal = host.attach(&host.pad("cat"));
    open(&mut terminal);
    terminal.send("jk bdugG$0ln9%/x*\rnNvhl$Vy");
    terminal.detach();
    terminal.assert_restored();
}
