//! History on its way through an upgrade.

use std::rc::Rc;

use super::super::block::{Block, Extent, SavedHistory, Stash};
use super::super::compare::{MemoryStash, assert_same, handed_over, new_stash, painted};
use super::super::record::pack;
use super::super::row::Row;
use super::super::{Budget, Terminal};
use super::examples::logs;
use super::output::{self, Dice};
use crate::limits::{MAX_COLS, TURN_WORK};

/// Spelt out by the description in `block.rs`.
const BLOCK: &[u8] = b"\x06\0\0\x11\0wrap\
    \x27\0\0\x16\x05\x01\x02\x03a\xe6\x97\xa5e\xcc\x81!\
    \x01\x09\x82\0\x01\
    \x03\x16\x89\x02\x83\x84\x84\x08\x0a;http://x/\
    \x03\x20";

fn numbered_lines(count: usize) -> Terminal {
    let mut terminal = Terminal::new(80, 3, count);
    for number in 0..count {
        terminal.feed(format!("\x1b[32m{number:70}\x1b[m 日\r\n").as_bytes());
    }
    terminal
}

/// One turn's worth.
fn step(terminal: &mut Terminal, before: u64, stash: Option<&Rc<dyn Stash>>) -> Option<u64> {
    terminal.move_history(before, stash, &mut Budget::of_turn()).unwrap()
}

fn read_row(text: &[u8]) -> Option<Row> {
    let mut row = Row::default();
    row.text = text.into();
    let mut bytes = Vec::new();
    pack(&row, &mut bytes);
    let block = Block { bytes: Extent { at: 0, length: bytes.len() }, rows: 1, line_ends: 1 };
    block.read(&bytes, |read| row = read.clone()).map(|()| row)
}

#[test]
fn a_block_is_read_and_written_as_it_is_described() {
    let stash = new_stash();
    let block = Block { bytes: stash.put(BLOCK).unwrap(), rows: 2, line_ends: 1 };
    let mut terminal = Terminal::new(20, 2, 10);
    terminal.feed(b"\n\n\n");
    terminal.load_history(&SavedHistory { first_line: 0, blocks: vec![block] }, &stash).unwrap();
    let mut expected = Terminal::new(20, 2, 10);
    expected.feed(
        "wrap\x1b[1;31ma\x1b[0;48;5;9;58;2;1;2;3m\x1b]8;;http://x/\x07日\x1b[me\u{301}\x1b]8;;\x07!\
         \x1b[44m\x1b[K\x1b[m\r\n\n"
            .as_bytes(),
    );
    let text = |terminal| String::from_utf8(painted(terminal)).unwrap();
    assert_eq!(text(&terminal), text(&expected));
    let written = terminal.save_history(&stash).unwrap().blocks[0];
    assert_eq!(stash.take(written.bytes).unwrap(), BLOCK);
}

#[test]
fn text_is_measured_anew_and_must_be_printable() {
    assert_eq!(read_row("日e\u{301}".as_bytes()).unwrap().cols, 3);
    assert_eq!(read_row("\u{301}x".as_bytes()).unwrap().text, " \u{301}x".as_bytes());
    assert_eq!(read_row("日".repeat(MAX_COLS).as_bytes()).unwrap().cols, MAX_COLS);
    for text in [&b"a\x1b[2J"[..], b"\xc2\x9b", b"\xe6\x97", b"\xff"] {
        assert!(read_row(text).is_none(), "{text:?}");
    }
}

#[test]
fn histories_move_in_bounded_turns_and_an_exec_copies_and_reads_none() {
    let (memory, mut terminal) = (Rc::new(MemoryStash::default()), numbered_lines(40_000));
    let stash: Rc<dyn Stash> = memory.clone();
    let held = || memory.0.borrow().iter().filter(|&&byte| byte == b' ').count();
    let before = painted(&terminal);
    let move_all = |terminal: &mut Terminal, stash| {
        let (mut next, mut turns) = (Some(u64::MAX), 0);
        while let Some(before) = next {
            let was = held();
            next = step(terminal, before, stash);
            assert!(held().abs_diff(was) < TURN_WORK / 2);
            turns += 1;
        }
        assert!(turns > 3);
    };
    move_all(&mut terminal, Some(&stash));
    let all = held();
    let mut loaded = handed_over(&terminal, &stash);
    assert_eq!(held(), all);
    move_all(&mut loaded, None);
    drop(terminal);
    assert_eq!((held(), Rc::strong_count(&memory)), (0, 2));
    assert!(painted(&loaded) == before);
}

#[test]
fn a_terminal_works_as_ever_while_its_history_moves() {
    for seed in 0..30 {
        let mut dice = Dice(seed);
        let [mut moved, mut still] = [(); 2].map(|()| numbered_lines(1000));
        let mut stash = new_stash();
        for _ in 0..12 {
            let before = dice.below(moved.top_line() as usize + 500) as u64;
            match dice.below(4) {
                0 => stash = new_stash(),
                1 => _ = step(&mut moved, before, None),
                _ => _ = step(&mut moved, before, Some(&stash)),
            }
            let mut bytes = output::any(&mut dice, 5);
            bytes.extend("a line of some length\r\n".repeat(dice.below(2) * 600).bytes());
            let (cols, rows) = (dice.below(100), dice.below(500));
            for terminal in [&mut moved, &mut still] {
                terminal.resize(cols, rows);
                terminal.feed(&bytes);
            }
        }
        let loaded = handed_over(&moved, &stash);
        assert_same(&still, &loaded, b"");
        assert_eq!(still.first_line(), loaded.first_line());
        assert!(logs(&still) == logs(&loaded), "seed {seed}");
    }
}

#[test]
fn damage_costs_only_its_block_and_says_so() {
    let memory = Rc::new(MemoryStash::default());
    let original = numbered_lines(1000);
    let loaded = handed_over(&original, &(memory.clone() as _));
    memory.0.borrow_mut()[20] = 0x1b;
    let (before, after) = (logs(&original), logs(&loaded));
    assert!(after.starts_with("[harness: these lines were lost in an upgrade]\n"));
    assert!(after.lines().skip(500).eq(before.lines().skip(500)));
    assert_eq!(after.lines().count(), 1000);
}

#[test]
fn no_damage_to_a_block_breaks_a_terminal() {
    for at in 0..BLOCK.len() {
        for byte in [0, 1, 2, 0x1b, 0x30, 0x7f, 0x80, 0xff] {
            let (stash, mut bytes) = (new_stash(), BLOCK.to_vec());
            bytes[at] = byte;
            let blocks = vec![Block { bytes: stash.put(&bytes).unwrap(), rows: 2, line_ends: 1 }];
            let mut terminal = Terminal::new(20, 2, 10);
            terminal.feed(b"\n\n\nend");
            terminal.load_history(&SavedHistory { first_line: 0, blocks }, &stash).unwrap();
            assert!(logs(&terminal).ends_with("end\n"));
            // This takes the rows back to the screen, where their invariants are checked.
            terminal.resize(3, 40);
            assert_same(&terminal, &handed_over(&terminal, &stash), &bytes);
        }
    }
}

#[test]
fn blocks_that_cannot_be_are_refused() {
    let mut terminal = numbered_lines(10);
    for (length, rows, line_ends) in [(100, 0, 0), (100, 2, 3), (9, 2, 2), (100, 9, 9)] {
        let blocks = vec![Block { bytes: Extent { at: 0, length }, rows, line_ends }];
        let saved = SavedHistory { first_line: 0, blocks };
        assert!(terminal.load_history(&saved, &new_stash()).is_err(), "{saved:?}");
    }
}
