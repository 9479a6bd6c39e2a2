//! What output and requests cost, in counted work and in bytes.

use super::super::compare::{assert_same, like};
use super::super::{Budget, Terminal};
use super::examples::after;
use super::output;
use super::properties::seeds;
use crate::limits::TURN_WORK;

fn spent() -> Budget {
    let mut budget = Budget::of_turn();
    budget.spend(TURN_WORK);
    budget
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
