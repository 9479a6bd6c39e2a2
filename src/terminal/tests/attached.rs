//! Prompt marks and line sizes.

use super::super::compare::{handed_over, new_stash, painted};
use super::super::row::Row;
use super::super::{Mirror, Terminal};
use super::examples::after;
use crate::limits::MARK_BYTES;

/// Output in which `<A>` stands for a mark.
fn marked(output: &str) -> String {
    output.replace('<', "\x1b]133;").replace('>', "\x1b\\")
}

/// History and the screen as they are painted, with the marks written in the same way.
fn replay(terminal: &Terminal) -> String {
    let text = String::from_utf8(painted(terminal)).unwrap();
    let rows = text.split("\x1b[1;1H").next().unwrap().trim_end();
    rows.replace("\x1b]133;", "<").replace("\x1b\\", ">")
}

#[test]
fn a_row_is_no_larger_for_what_few_rows_have() {
    assert!(size_of::<Row>() <= 120);
}

#[test]
fn marks_are_painted_where_they_came_through_history_sizes_and_an_upgrade() {
    let commands = "<A;aid=1>$ <B>echo 日本語 text\r\n<C>日本語 text\r\n<D;0>".repeat(5);
    let session = commands + "<A>$ <B>";
    let mut terminal = after(30, 4, &marked(&session));
    assert_eq!(replay(&terminal), session);
    for (cols, rows) in [(7, 3), (40, 30), (5, 40), (30, 2)] {
        terminal.resize(cols, rows);
        terminal = handed_over(&terminal, &new_stash());
        assert_eq!(replay(&terminal), session, "at {cols}x{rows}");
    }
}

#[test]
fn a_mark_outlives_the_erasing_of_its_line_but_not_that_of_the_screen() {
    for (output, expected) in [
        ("<A>\r\x1b[J\x1b[2K$ <B>", "<A>$ <B>"),
        ("<A>$ <B>\r<A>longer$ <B>", "<A>longer$ <B>"),
        ("\n<A>$ \x1b[H\x1b[Jx", "x"),
        ("<A>\x1b[2Jx", "x"),
        ("<A>$ \x1b[2Jx", "<A>$\r\n  x"),
        ("<L><Z>x", "x"),
    ] {
        assert_eq!(replay(&after(20, 3, &marked(output))), expected, "{output:?}");
    }
}

#[test]
fn a_mark_at_the_start_of_a_continued_row_is_painted_in_that_row() {
    let terminal = after(4, 3, &marked("abc% \r<A>$"));
    assert_eq!(replay(&terminal), "abc%$\r<A>$");
}

#[test]
fn a_row_s_marks_are_bounded() {
    let long = format!("<C;cmdline={}>", "x".repeat(MARK_BYTES));
    assert_eq!(replay(&after(20, 3, &marked(&long.repeat(1000)))), "<C>");
}

#[test]
fn a_line_s_size_is_painted_from_history_and_by_a_mirror_until_it_is_erased() {
    let output = "\x1b#3big\r\n\x1b#4big\r\nsmall\r\n\x1b#6wide";
    let mut terminal = handed_over(&after(20, 2, output), &new_stash());
    assert_eq!(replay(&terminal), output);

    let (mut mirror, mut shown) = (Mirror::default(), after(20, 2, ""));
    for (more, sizes) in [("", b"56"), ("\x1b[H\x1b#3\x1b[J", b"35"), ("\x1b[2J", b"55")] {
        let mut out = Vec::new();
        terminal.feed(more.as_bytes());
        mirror.update(&terminal, 20, 2, &mut out);
        shown.feed(&out);
        assert_eq!(&[0, 1].map(|row| shown.state.screen.rows[row].line_size() as u8), sizes);
    }
}
