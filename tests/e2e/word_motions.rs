//! The pager's motions by words.

use crate::support::{Host, Terminal};

fn pager(host: &Host, cols: u16, script: &str) -> Terminal {
    let name = host.pad(&format!("{script}; echo end; while read -r x; do echo \"got $x\"; done"));
    let mut terminal = host.viewer(cols, 24, &[&name]);
    terminal.wait_for_line("end");
    terminal.send("\x02[");
    terminal.wait_for_text("q quit");
    terminal
}

#[test]
fn they_count_wide_characters_and_cross_the_ends_of_rows_and_lines() {
    let host = Host::new();
    let long = "x".repeat(40);
    let mut terminal = pager(&host, 40, &format!("echo '日本 a.b {long} z'; echo; echo '  last'"));
    for (keys, cursor) in [
        ("g", (0, 0)),
        ("e", (0, 2)),
        ("w", (0, 5)),
        ("E", (0, 7)),
        ("b", (0, 6)),
        ("W", (0, 9)),
        ("e", (1, 8)),
        ("2w", (2, 0)),
        ("w", (3, 2)),
        ("4B", (0, 5)),
        ("999999w", (4, 2)),
        ("999999b", (0, 0)),
    ] {
        terminal.send(keys);
        terminal.wait_for(&format!("{keys} to lead to {cursor:?}"), |it| it.cursor == cursor);
    }
}

#[test]
fn they_select_and_b_turns_pages_again_after_a_page_key() {
    let host = Host::new();
    let mut terminal = pager(&host, 80, "seq 100; echo 'see /tmp/café.txt now'");
    terminal.send("wGb");
    terminal.wait_for("the page before", |screen| screen.rows[0] == "57");
    terminal.send("?now\rvbbbby\x02]\r");
    terminal.wait_for_line("got /café.txt n");
    terminal.send("\x02[g/^see\rWvEy\x02]\r");
    terminal.wait_for_line("got /tmp/café.txt");
    terminal.send("\x02[\x02d");
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.screen().contains("detached"));
    terminal.assert_restored();
}
