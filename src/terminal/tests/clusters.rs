//! Emoji sequences: how they are counted, and what is painted of them.

use super::super::compare::{assert_same, handed_over, new_stash, painted};
use super::examples::{after, logs};
use crate::limits::ROW_SEAMS;

pub const WARNING: &str = "⚠\u{fe0f}";
pub const FAMILY: &str = "👨\u{200d}👩\u{200d}👧";
const COUNTED: &str = "\x1b[?2027h";

#[test]
fn text_that_came_in_one_run_is_painted_in_one() {
    let line = format!("[{WARNING}]{FAMILY}x🇳🇿🇫🇷y👍🏽z\r\n");
    assert!(painted(&after(30, 2, &line)).starts_with(line.as_bytes()));
}

#[test]
fn mode_2027_counts_clusters() {
    for (text, by_code_point, by_cluster) in [
        (WARNING, 1, 2),
        (FAMILY, 6, 2),
        ("👍🏽", 4, 2),
        ("🇳🇿🇫🇷🇳", 5, 5),
        ("1\u{fe0f}\u{20e3}", 1, 2),
        ("🏳\u{fe0f}\u{200d}🌈", 3, 2),
        ("e\u{301}日本", 5, 5),
    ] {
        assert_eq!(after(20, 2, text).cursor().1, by_code_point, "{text}");
        let terminal = after(20, 2, &format!("{COUNTED}{text}"));
        assert_eq!((terminal.cursor().1, logs(&terminal)), (by_cluster, format!("{text}\n")));
    }
}

#[test]
fn a_cluster_is_one_cell_to_edits_and_at_the_edge() {
    for (output, screen) in [
        (format!("{FAMILY}ab\x1b[3Gx"), format!("{FAMILY}xb")),
        (format!("{WARNING}ab\x1b[2Gx"), " xab".into()),
        ("a👍🏽b\r\x1b[P".into(), "👍🏽b".into()),
        (format!("abc{WARNING}d"), format!("abc\n{WARNING}d")),
        (format!("ab{FAMILY}c"), format!("ab{FAMILY}\nc")),
        (format!("ab\r\x1b[4h{WARNING}"), format!("{WARNING}ab")),
    ] {
        let terminal = after(4, 3, &format!("{COUNTED}{output}"));
        assert_eq!(terminal.capture(false), screen + "\n", "{output:?}");
    }
}

#[test]
fn clusters_keep_their_widths_through_history_an_upgrade_and_a_resize() {
    let output = format!("{WARNING}|{COUNTED}{WARNING}{FAMILY}|\r\n\r\n\r\n");
    let mut terminal = handed_over(&after(7, 2, &output), &new_stash());
    terminal.resize(7, 4);
    assert_same(&terminal, &after(7, 4, &output), b"");
}

#[test]
fn only_a_row_with_a_doubtful_cluster_has_seams_and_they_are_bounded() {
    let placed: String = (1..400).map(|at| format!("\x1b[{}G{WARNING}", 3 * at)).collect();
    let terminal = after(2000, 3, &format!("{placed}\r\n日本語\x1b[3Gx\r\n{WARNING} ab\x08\x08c"));
    let seams = [0, 1, 2].map(|row| terminal.state.screen.rows[row].seams().len());
    assert_eq!(seams, [ROW_SEAMS, 0, 0]);
}
