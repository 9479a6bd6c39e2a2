//! What holds for any output. `HARNESS_TEST_SEEDS` asks for more seeds than the usual few.

use super::super::compare::{
    assert_same, assert_short_paths_equal_vte, handed_over, like, new_stash, painted,
};
use super::super::{Event, INTERRUPT, Mirror, Terminal};
use super::output::{self, Dice};

pub fn seeds(usual: u64) -> impl Iterator<Item = Dice> {
    let count = std::env::var("HARNESS_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(|seed| Dice(seed << 20))
}

fn blank(dice: &mut Dice) -> Terminal {
    Terminal::new(3 + dice.below(20), 1 + dice.below(8), 100_000)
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
            copy.take_events()
                .iter()
                .all(|event| matches!(event, Event::Title | Event::Signal(_) | Event::Reports(_)))
        );
        assert!(!copy.state.synchronized);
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
        for piece in bytes.chunks(1 + dice.below(7)) {
            split.feed(piece);
        }
        assert_same(&whole, &split, &bytes);
        assert_eq!(whole.take_events(), split.take_events());
    }
}

#[test]
fn a_run_of_any_script_equals_its_characters_one_at_a_time() {
    let many_marks = "\u{301}".repeat(33);
    // Letters, marks, a virama, a spacing mark, Hangul's parts, a prepended sign and selectors.
    let letters = "a ж日ก\u{e35}\u{e33}क\u{94d}ा한\u{1100}\u{1161}\u{11a8}\u{600}\u{200b}\u{200d}👍🏽🇳⚠\u{fe0f}‘\u{fe01}";
    let mut pieces: Vec<String> = letters.chars().map(String::from).collect();
    pieces
        .extend([&many_marks, "\r", "\x1b[D", "\x1b[4h", "\x1b[4l", "\x1b[?7l"].map(String::from));
    for mut dice in seeds(3000) {
        let mut whole = blank(&mut dice);
        let mut text = ["", "\x1b[?2027h"][dice.below(2)].to_owned();
        text.extend((0..dice.below(40)).map(|_| pieces[dice.below(pieces.len())].as_str()));
        let mut split = like(&whole);
        whole.feed(text.as_bytes());
        for byte in text.bytes() {
            split.feed(&[byte]);
        }
        assert_same(&whole, &split, text.as_bytes());
    }
}

#[test]
fn the_short_paths_equal_vte_alone() {
    for mut dice in seeds(1000) {
        assert_short_paths_equal_vte(blank(&mut dice), output::any(&mut dice, 60));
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
        let loaded = handed_over(&original, &new_stash());
        assert_same(&original, &loaded, &painted(&original));
        let text = |terminal| painted(terminal).escape_ascii().to_string();
        // Painting writes out the blanks before a pending wrap, and those that end a wrapped row.
        let state = &original.state;
        let cursors = [&state.cursor, &state.screen.saved, &state.hidden_screen.saved];
        let mut rows = state.screen.rows.iter().chain(&state.hidden_screen.rows);
        let has_gap = rows.any(|row| row.wrapped && row.cols < state.cols);
        if !has_gap && cursors.iter().all(|cursor| !cursor.pending_wrap) {
            assert_eq!(text(&original), text(&loaded));
        }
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
        let mut first = Vec::new();
        terminal.undo().write_first(&mut first);
        terminal.feed(&first);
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
        // A reset makes this terminal forget the values that it saved at first.
        let forgets = |mode| matches!(mode, 1007 | 1036) && s.modes.saved(mode).is_none();
        let is_fresh = |mode| s.modes.get(mode) == fresh.modes.get(mode) || forgets(mode);
        assert!((0..3000).chain([9001]).all(is_fresh));
        assert_eq!(format!("{:?}", s.rare()), format!("{:?}", fresh.rare()));
        assert!(!s.guards_areas && s.restyled_extent == 0);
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
