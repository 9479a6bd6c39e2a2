//! What output and requests cost, in counted work and in bytes.

use super::super::compare::{assert_same, like, painted};
use super::super::{Budget, CatchUp, Mirror, Terminal, Transcript};
use super::examples::{after, logs};
use super::output;
use super::properties::seeds;
use crate::limits::{
    MAX_COLS, MAX_ROWS, REWRAPPED_ROWS, ROW_LINK_BYTES, SCREEN_RUNS, SCREEN_TEXT_BYTES, TURN_WORK,
};

fn spent() -> Budget {
    let mut budget = Budget::of_turn();
    budget.spend(TURN_WORK);
    budget
}

#[test]
fn the_largest_screen_is_painted_in_small_steps() {
    let mut terminal = Terminal::new(2000, 1000, 0);
    terminal.feed(b"\x1b#8\x1b[?1049h\x1b#8");
    let (mut whole, mut pieces) = (Vec::new(), Vec::new());
    CatchUp::new(0, 2000).screen(&terminal, &mut whole);
    let mut paint = CatchUp::new(0, 2000).begin_screen(&terminal, &mut pieces);
    let mut is_done = false;
    while !is_done {
        let before = pieces.len();
        is_done = paint.advance(&terminal, &mut Budget::of_turn(), &mut pieces);
        assert!(pieces.len() - before < 300_000);
    }
    assert!(pieces == whole && whole.len() > 4_000_000);
}

#[test]
fn a_spent_budget_still_makes_progress_and_changes_no_result() {
    for mut dice in seeds(200) {
        let (mut whole, bytes) = (Terminal::new(20, 5, 100_000), output::any(&mut dice, 60));
        let (mut stepped, mut rest) = (like(&whole), &bytes[..]);
        whole.feed(&bytes);
        while !rest.is_empty() {
            let taken = stepped.feed_within(rest, &mut spent());
            assert!(taken > 0);
            rest = &rest[taken..];
        }
        assert_same(&whole, &stepped, &bytes);
    }
}

#[test]
fn a_read_of_plain_text_fits_in_a_turn() {
    let (text, mut budget) = ("a line of a build's log\r\n".repeat(2600), Budget::of_turn());
    assert_eq!(after(80, 24, "").feed_within(text.as_bytes(), &mut budget), text.len());
    assert!(!budget.is_spent());
}

#[test]
fn a_turn_of_costly_sequences_ends_between_two() {
    for costly in ["\x1b#8", "\x1b[65535b", "\x1b['}", "\x1b[2J", "\x1bc", "\x1b[?1049h\x1b[?1049l"]
    {
        let (mut terminal, mut budget) = (after(1000, 1000, "\x1b#8x"), Budget::of_turn());
        let taken = terminal.feed_within(costly.repeat(500).as_bytes(), &mut budget);
        assert!(budget.is_spent() && taken < 100 * costly.len(), "{costly:?}: {taken}");
        assert_eq!(terminal.unfinished(), Some(&b""[..]), "{costly:?}");
    }
}

#[test]
fn a_turn_ends_inside_a_sequence_that_never_does() {
    for (start, endless) in [("\x1b[", "\n"), ("\x1b[", "1"), ("\x1b_", "A"), ("", "\x1b]2;t")] {
        let output = format!("{start}{}", endless.repeat(2 * TURN_WORK));
        let mut terminal = after(80, 24, "");
        assert!(terminal.feed_within(output.as_bytes(), &mut Budget::of_turn()) < output.len());
        assert!(terminal.state.work < TURN_WORK * 11 / 10, "{endless:?}");
    }
}

/// The work of some output.
fn cost(terminal: &mut Terminal, output: &str) -> usize {
    let (mut rest, mut work) = (output.as_bytes(), 0);
    while !rest.is_empty() {
        rest = &rest[terminal.feed_within(rest, &mut Budget::of_turn())..];
        work += terminal.state.work;
    }
    work
}

/// A screen with one row copied to all the others.
fn copies_of(row: &str, cols: usize, rows: usize) -> Terminal {
    let copy = |power| format!("\x1b[1;1;{};{cols};1;{};1$v", 1 << power, (1 << power) + 1);
    after(cols, rows, &format!("{row}{}", (0..=rows.ilog2()).map(copy).collect::<String>()))
}

const REPEAT_SETUPS: [&str; 7] = [
    "",
    "\x1b[4h",
    "\x1b[4h\x1b(0",
    "\x1b[4h\x1b[?7l",
    "\x1b[4h\x1b[2;5r",
    "\x1b[4h\x1b[?69h\x1b[3;5s",
    "\x1b[4h\x1b[?69h\x1b[3;190s",
];

#[test]
fn the_largest_repeat_is_less_than_two_turns_in_any_mode() {
    for (cols, rows, most) in [(200, 50, TURN_WORK / 10), (1000, 1000, 2 * TURN_WORK)] {
        for setup in REPEAT_SETUPS {
            let mut terminal = after(cols, rows, setup);
            for _ in 0..3 {
                let work = cost(&mut terminal, "q\x1b[65535b");
                assert!(work < most, "{cols}x{rows} {setup:?}: {work}");
            }
        }
    }
}

#[test]
fn a_repeat_shows_what_its_characters_would_one_at_a_time() {
    for (setup, c) in REPEAT_SETUPS.iter().flat_map(|setup| [(setup, "q"), (setup, "日")]) {
        for count in [1, 5, 17, 40, 333] {
            let start = format!("{}{setup}\x1b[3;3H{c}", "ab漢de".repeat(11));
            let repeated = after(11, 6, &format!("{start}\x1b[{count}b"));
            // A sequence after each character keeps them from being written as a run.
            let typed = after(11, 6, &format!("{start}{}", format!("{c}\x1b[m").repeat(count)));
            assert_eq!(
                (repeated.capture(false), repeated.cursor()),
                (typed.capture(false), typed.cursor()),
                "{setup:?} {c} {count}"
            );
        }
    }
}

#[test]
fn a_combining_mark_costs_the_same_in_a_row_of_any_length() {
    let text = format!("e{}", "\u{301}".repeat(10)).repeat(4000);
    let [narrow, wide] = [20, MAX_COLS].map(|cols| {
        let mut terminal = after(cols, 5, "");
        let work = cost(&mut terminal, &text);
        assert_eq!(logs(&terminal).trim_end(), text);
        work
    });
    assert!(wide < narrow * 11 / 10 && narrow < 50 * text.len(), "{narrow} {wide}");
}

#[test]
fn a_row_is_decoded_once_however_often_it_is_edited() {
    let mut terminal = after(MAX_COLS, 2, &"ж".repeat(MAX_COLS));
    let edits = "\x1b[1900G─\x1b[5Gx\x1b[1001G日";
    let (first, second) = (cost(&mut terminal, edits), cost(&mut terminal, edits));
    assert!(second < first / 2, "{first} {second}");
    let runs = [4, 995, 897, 100].map(|count| "ж".repeat(count));
    let expected = format!("{}x{}日{}─{}\n", runs[0], runs[1], runs[2], runs[3]);
    assert_eq!(terminal.capture(false), expected);
}

#[test]
fn links_that_alternate_in_every_cell_cost_a_bounded_amount_in_each_row() {
    let link = |name: &str| format!("\x1b]8;;http://{}\x07{name}", name.repeat(2500));
    let mut terminal = copies_of(&(link("a") + &link("b")).repeat(100), 200, 20);
    let most = 21 * (ROW_LINK_BYTES + 300);
    let (mut mirrored, mut saved) = (Vec::new(), Vec::new());
    Mirror::default().update(&terminal, 200, 20, &mut mirrored);
    terminal.save_screen(&mut saved);
    for bytes in [terminal.capture(true).into_bytes(), painted(&terminal), mirrored, saved] {
        assert!((20 * 5000..most).contains(&bytes.len()), "{}", bytes.len());
    }

    terminal.feed(b"\x1b[2J");
    let (mut transcript, mut read) = (Transcript::new(&terminal, usize::MAX, true), Vec::new());
    while !transcript.read(&terminal, 100, &mut read) {}
    assert!((20 * 5000..most).contains(&read.len()), "{}", read.len());
    assert_eq!(logs(&terminal), format!("{}\n", "ab".repeat(100)).repeat(20));
}

#[test]
fn a_huge_screen_loses_marks_and_styles_past_its_bounds_and_no_text() {
    let cell = |col: usize| format!("\x1b[3{}me{}", col % 7, "\u{301}".repeat(31));
    let mut terminal = copies_of(&(0..1000).map(cell).collect::<String>(), 1000, 400);
    let rows = &terminal.state.screen.rows;
    assert!(rows.iter().map(|row| row.runs.len()).sum::<usize>() <= SCREEN_RUNS);
    assert!(rows.iter().map(|row| row.text.len()).sum::<usize>() <= SCREEN_TEXT_BYTES);
    let (mut transcript, mut piece) = (Transcript::new(&terminal, 400, false), Vec::new());
    assert!(!transcript.read(&terminal, 100, &mut piece) && piece.len() < 300_000);

    assert!(cost(&mut terminal, "\x1b[H\x1b['~") < 10 * TURN_WORK);
    terminal.feed(b"\x1b[9;3H\x1b[J\x1b[H\x1b[8M");
    assert_eq!(terminal.capture(false).replace('\u{301}', ""), "ee\n");
}

#[test]
fn a_resize_costs_the_same_with_any_history() {
    let work = |lines: usize| {
        let mut terminal = Terminal::new(20, 5, 1_000_000);
        terminal.feed(format!("{}\r\n", "x".repeat(19_999)).repeat(lines).as_bytes());
        terminal.state.work = 0;
        terminal.resize(MAX_COLS, MAX_ROWS);
        let work = terminal.state.work;
        assert_eq!(logs(&terminal).len(), 20_000 * lines);
        work
    };
    assert_eq!(work(20), work(60));
    assert!(work(20) < 3 * TURN_WORK);
}

#[test]
fn narrowing_a_large_screen_makes_few_rows_and_loses_no_text() {
    let mut terminal = Terminal::new(MAX_COLS, 100, 1_000_000);
    let text: String = (0..99).map(|n| format!("{n:x>1999}\n")).collect();
    terminal.feed(text.replace('\n', "\r\n").as_bytes());
    terminal.resize(2, 3);
    assert!(terminal.top_line() < REWRAPPED_ROWS as u64 + 100);
    assert_eq!((logs(&terminal), terminal.capture(false)), (text, "x9\n8\n".into()));
}

#[test]
fn cleared_history_is_gone_at_once_and_freed_in_turns() {
    for clear in ["\x1b[3J", "\x1bc"] {
        let mut terminal = Terminal::new(MAX_COLS, 1, 1_000_000);
        terminal.feed("x\x1b[1998b\r\n".repeat(6000).as_bytes());
        terminal.feed(clear.as_bytes());
        assert_eq!(logs(&terminal), "");
        for _ in 0..2 {
            assert!(terminal.has_work());
            terminal.work_within(&mut Budget::of_turn());
        }
        assert!(!terminal.has_work());
    }
}

#[test]
fn lines_are_counted_across_chunks_and_after_rows_are_taken_back() {
    let mut terminal = Terminal::new(4, 2, 100_000);
    terminal.feed("abcdef\r\n".repeat(9000).as_bytes());
    terminal.resize(4, 1000);
    let top = terminal.top_line();
    assert_eq!(top, 2 * 9000 - 999);
    for count in [1, 3000, 8000] {
        assert_eq!(terminal.history_start(count), top - 1 - 2 * count as u64);
    }
}

#[test]
fn a_replay_of_blank_rows_is_bounded_by_what_it_reads() {
    let terminal = after(MAX_COLS, 1, &" \x1b[1998b\r\n".repeat(1000));
    let mut replay = CatchUp::new(0, MAX_COLS);
    assert!(!replay.history(&terminal, 4000, &mut Vec::new()));
    assert!((1..10).contains(&replay.line), "{}", replay.line);
}

#[test]
fn only_a_long_history_takes_turns_to_discard() {
    let mut terminal = Terminal::new(MAX_COLS, 1, 1_000_000);
    for (lines, at_once) in [(100, true), (6000, false)] {
        terminal.feed("x\x1b[1998b\r\n".repeat(lines).as_bytes());
        assert_eq!((terminal.discard_history(), terminal.has_work()), (at_once, !at_once));
    }
}
