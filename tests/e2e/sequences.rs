//! What stays in force in a terminal, across a detach, a switch of windows and a split.

use crate::support::{Host, Terminal};

const SETTINGS: [(&str, &str); 5] = [
    ("\x1b]9;4;1;35\x07", "\x1b]9;4;0\x07"),
    ("\x1b]22;wait\x07", "\x1b]22;\x07"),
    ("\x1b[?1007h", "\x1b[?1007l"),
    ("\x1b[?1036h", "\x1b[?1036l"),
    ("\x1b[?9001h", "\x1b[?9001l"),
];

/// Whether the last of the two that the terminal was sent is `setting`.
fn has(terminal: &Terminal, (setting, reset): (&str, &str)) -> bool {
    let sent = String::from_utf8_lossy(&terminal.raw);
    sent.rfind(setting) > sent.rfind(reset)
}

#[test]
fn settings_are_undone_at_a_detach_and_restored_on_a_return() {
    let host = Host::new();
    host.write("settings", SETTINGS.map(|(setting, _)| setting).concat());
    host.pad("cat settings; echo READY; cat");
    for _ in 0..2 {
        let mut terminal = host.attach("pad");
        terminal.wait_until("the settings", |it| SETTINGS.iter().all(|&pair| has(it, pair)));
        terminal.detach();
        assert_eq!(SETTINGS.map(|pair| has(&terminal, pair)), [false; 5]);
    }
}

#[test]
fn the_prefix_works_under_mode_9001_and_other_keys_pass_unchanged() {
    let host = Host::new();
    host.pad(r"stty -icanon -echo; printf '\033[?9001hREADY\n'; exec cat -v");
    host.wait_for_text("pad", "READY");
    let mut terminal = host.attach("pad");
    let key =
        |code, character, is_down, state| format!("\x1b[{code};0;{character};{is_down};{state};1_");
    terminal.send(key(88, 120, 1, 0));
    terminal.wait_for_line("^[[88;0;120;1;0;1_");
    let chord = [(17, 0, 1, 8), (66, 2, 1, 8), (66, 2, 0, 8), (17, 0, 0, 0), (68, 100, 1, 0)];
    terminal.send(chord.map(|(a, b, c, d)| key(a, b, c, d)).concat() + &key(68, 100, 0, 0));
    assert_eq!(terminal.exit_code(), 0);
    let seen = host.wait_for_text("pad", r"\[17;0;0;0;0;1_");
    assert!(!seen.contains("[66;") && !seen.contains("[68;"), "{seen}");
}

#[test]
fn progress_follows_the_window_in_focus_through_a_switch_and_a_split() {
    let host = Host::new();
    let [one, _] = host.session(["one", "two"]);
    let mut terminal = host.attach(&one);
    terminal.type_line(r"!printf '\033]9;4;1;35\007'");
    for (keys, is_shown) in
        [("", true), ("\x02n", false), ("\x02p", true), ("\x02%", false), ("\x02o", true)]
    {
        terminal.send(keys);
        terminal
            .wait_until(&format!("progress after {keys:?}"), |it| has(it, SETTINGS[0]) == is_shown);
    }
    terminal.detach();
    assert!(!has(&terminal, SETTINGS[0]));
}

#[test]
fn each_prompt_mark_comes_back_once_also_after_an_upgrade() {
    let host = Host::new();
    host.pad(r"for n in $(seq 40); do printf '\033]133;A\007%d$ \033]133;B\007ls\n' $n; done; cat");
    host.wait_for_text("pad", r"^40\$");
    host.ok(&["daemon", "upgrade"]);
    let mut terminal = host.viewer(60, 10, &["pad"]);
    terminal.wait_for_line("40$ ls");
    for number in 1..=40 {
        let prompt = format!("\x1b]133;A\x1b\\{number}$ \x1b]133;B\x1b\\ls");
        assert_eq!(terminal.count_raw(&prompt), 1, "{prompt:?}");
    }
}

#[test]
fn a_small_viewer_that_comes_and_goes_costs_no_line_of_history() {
    let host = Host::new();
    let script = "seq -f %0199g 10100; echo end; cat";
    host.start(&["--name", "pad", "--size", "200x50", "sh", "-c", script]);
    host.wait_for_text("pad", "^end");
    let before = host.logs("pad");
    for (cols, rows) in [(40, 20), (200, 50), (2, 1), (200, 50)] {
        let mut terminal = host.viewer(cols, rows, &["pad"]);
        terminal.wait_for_size(&host, "pad", (cols.into(), rows.into()));
        terminal.detach();
    }
    assert!(host.logs("pad") == before);
}
