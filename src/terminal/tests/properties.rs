//! What holds for any output. `HARNESS_TEST_SEEDS` asks for more seeds than the usual few.

use super::super::row::Row;
use super::super::style::Style;
use super::super::{CatchUp, INTERRUPT, Mirror, Terminal, glyph};
use super::output::{self, Dice};

pub fn seeds(usual: u64) -> impl Iterator<Item = Dice> {
    let count = std::env::var("HARNESS_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(|seed| Dice(seed << 20))
}

fn blank(dice: &mut Dice) -> Terminal {
    Terminal::new(3 + dice.below(20), 1 + dice.below(8), 100_000)
}

fn like(terminal: &Terminal) -> Terminal {
    Terminal::new(terminal.size().0, terminal.size().1, 100_000)
}

/// A row's cells, whether they are text or fill, after checking its invariants.
fn cells(row: &Row, cols: usize) -> String {
    assert_eq!(glyph::fit(&row.text, usize::MAX), (row.text.len(), row.cols), "{row:?}");
    assert!(
        row.cols <= cols && row.runs.last().map_or(0, |run| run.end) == row.text.len(),
        "{row:?}"
    );
    assert!(row.runs.windows(2).all(|two| two[0].end < two[1].end && two[0].style != two[1].style));
    let mut row = row.clone();
    row.pad_to(cols);
    let (mut pen, mut out) = (Style::PLAIN, Vec::new());
    for (text, style) in row.pieces() {
        pen.change_to(style, &mut out);
        out.extend_from_slice(text);
    }
    format!("{:?} {}\n", String::from_utf8(out).unwrap(), row.wrapped)
}

/// Everything but history that can be seen now or can change what later output does.
fn describe(terminal: &Terminal) -> String {
    let s = &terminal.state;
    let mut text = String::new();
    for screen in [&s.screen, &s.hidden_screen] {
        text.extend(screen.rows.iter().map(|row| cells(row, s.cols)));
        text += &format!("{:?}\n{:?}\n", screen.saved, screen.keyboard);
    }
    let tabs: Vec<usize> = (0..s.cols).filter(|&col| s.is_tab_stop(col)).collect();
    let switches =
        [s.autowrap, s.insert_mode, s.newline_mode, s.side_margins, s.application_keypad];
    text += &format!("{:?}\n{:?}\n", s.cursor, (&s.region_rows, &s.region_cols, tabs, switches));
    text += &format!("{:?}\n", (s.alternate, s.modify_other_keys, s.cursor_shape, &s.modes));
    text += &format!("{:?}\n{:?}\n", (&s.title, &s.titles, &s.settings), terminal.unfinished());
    // Each terminal counts its own links.
    regex_lite::Regex::new("total: .*? }+").unwrap().replace_all(&text, "").into_owned()
}

fn history(terminal: &Terminal) -> String {
    let (mut row, mut text) = (Row::default(), Vec::new());
    for record in terminal.state.history.from(0) {
        record.unpack(&mut row);
        text.extend(row.text.iter().filter(|&&byte| byte != b' '));
    }
    String::from_utf8(text).unwrap()
}

pub fn painted(terminal: &Terminal) -> Vec<u8> {
    let (mut out, mut catch_up) =
        (Vec::new(), CatchUp::new(terminal.first_line(), terminal.size().0));
    while !catch_up.history(terminal, 50, &mut out) {}
    catch_up.screen(terminal, &mut out);
    out.extend_from_slice(terminal.unfinished().unwrap());
    out
}

#[track_caller]
fn assert_same(left: &Terminal, right: &Terminal, bytes: &[u8]) {
    let (size, bytes) = (left.size(), bytes.escape_ascii());
    for (left, right) in describe(left).lines().zip(describe(right).lines()) {
        assert_eq!(left, right, "at {size:?} after {bytes}");
    }
    assert_eq!(history(left), history(right), "at {size:?} after {bytes}");
}

#[test]
fn a_painted_terminal_equals_the_original_and_stays_equal() {
    for mut dice in seeds(1500) {
        let (mut original, bytes) = (blank(&mut dice), output::any(&mut dice, 60));
        let (before, after) = bytes.split_at(dice.below(bytes.len()));
        original.feed(before);
        let mut copy = like(&original);
        copy.feed(&painted(&original));
        assert!(
            copy.take_replies().is_empty() && !copy.take_attention() && !copy.state.synchronized
        );
        assert_same(&original, &copy, before);
        original.feed(after);
        copy.feed(after);
        assert_same(&original, &copy, &[before, b" CUT ", after].concat());
    }
}

#[test]
fn splitting_the_input_anywhere_changes_nothing() {
    for mut dice in seeds(500) {
        let (mut whole, bytes) = (blank(&mut dice), output::any(&mut dice, 60));
        let mut split = like(&whole);
        whole.feed(&bytes);
        bytes.chunks(1 + dice.below(7)).for_each(|piece| split.feed(piece));
        assert_same(&whole, &split, &bytes);
        assert_eq!(whole.take_replies(), split.take_replies());
    }
}

#[test]
fn the_short_paths_equal_vte_alone() {
    for mut dice in seeds(1000) {
        let (mut quick, mut bytes) = (blank(&mut dice), output::any(&mut dice, 60));
        // An OSC has no short path, and does not go through vte: make each an ignored string.
        (1..bytes.len()).for_each(|at| bytes[at] += u8::from(bytes[at - 1..=at] == *b"\x1b]"));
        bytes.push(0x18);
        let mut plain = like(&quick);
        quick.feed(&bytes);
        vte::Parser::new().advance(&mut plain.state, &bytes);
        assert_same(&quick, &plain, &bytes);
    }
}

#[test]
fn a_saved_terminal_loads_as_it_was_at_any_sizes() {
    for mut dice in seeds(500) {
        let mut original = blank(&mut dice);
        for _ in 0..4 {
            original.resize(dice.below(24), dice.below(9));
            original.feed(&output::any(&mut dice, 20));
        }
        original.resize(dice.below(24), dice.below(9));
        let mut bytes = Vec::new();
        let saved = original.save(&mut bytes);
        let loaded = Terminal::load(&saved, &bytes).unwrap();
        assert_same(&original, &loaded, &bytes);
        assert_eq!(original.top_line(), loaded.top_line());
    }
}

#[test]
fn resizing_loses_no_text_and_keeps_the_cursor_after_it() {
    for mut dice in seeds(300) {
        let (mut terminal, mut expected) = (blank(&mut dice), String::new());
        for _ in 0..30 {
            let piece = dice.pick(&["word", "日本語", "a-long-line-of-text-", "e\u{301}", "x\r\n"]);
            expected += &piece.replace('\r', "");
            terminal.feed(piece.as_bytes());
            terminal.resize(dice.below(24), dice.below(9));
        }
        assert_eq!(super::examples::logs(&terminal).trim_end(), expected.trim_end());
    }
}

#[test]
fn undoing_leaves_the_defaults() {
    for mut dice in seeds(500) {
        let (mut terminal, bytes) = (blank(&mut dice), output::any(&mut dice, 60));
        terminal.feed(&bytes[..dice.below(bytes.len())]);
        let mut undo = INTERRUPT.to_vec();
        terminal.undo().write(&mut undo);
        terminal.feed(&undo);
        let (s, fresh) = (&terminal.state, like(&terminal).state);
        assert!(s.alternate.is_none() && s.autowrap && !s.insert_mode && !s.cursor.origin_mode);
        assert!(s.cursor.pen.is_plain() && s.titles.is_empty() && s.settings.is_empty());
        assert_eq!((s.cursor.charsets.sets, s.cursor.charsets.active), ([b'B'; 4], 0));
        assert_eq!((&s.region_rows, &s.region_cols), (&fresh.region_rows, &fresh.region_cols));
        assert_eq!((s.screen.keyboard.current, s.modify_other_keys, s.cursor_shape), (0, 0, 0));
        assert!((0..3000).all(|mode| s.modes.get(mode) == fresh.modes.get(mode)));
        assert!((1..s.cols).all(|col| s.is_tab_stop(col) == fresh.is_tab_stop(col)));
    }
}

#[test]
fn a_mirror_shows_the_screen_after_each_update() {
    for mut dice in seeds(300) {
        let (mut original, mut mirror) = (blank(&mut dice), Mirror::default());
        let (mut shown, (cols, rows)) = (like(&original), original.size());
        for _ in 0..10 {
            original.feed(&output::any(&mut dice, 6));
            let (mut changes, mut again) = (Vec::new(), Vec::new());
            mirror.update(&original, cols, rows, &mut changes);
            mirror.update(&original, cols, rows, &mut again);
            shown.feed(&changes);
            assert_eq!(
                (shown.capture(false), shown.cursor().2),
                (original.capture(false), original.cursor().2)
            );
            assert_eq!(again, b"");
        }
    }
}
