//! The emulator and its painter. An input is a property, a size, a number and then output.

use std::time::Duration;

use crate::clock;
use crate::terminal::compare::{
    assert_same, assert_short_paths_equal_vte, handed_over, like, new_stash, painted,
};
use crate::terminal::{Budget, Event, Mirror, Terminal, Transcript};

/// Never part of UTF-8. The two bytes after it are a new size.
const RESIZE: u8 = 0xff;

const LARGE_COLS: [usize; 8] = [2, 80, 200, 257, 641, 1000, 1999, 2000];
const LARGE_ROWS: [usize; 6] = [1, 50, 200, 500, 999, 1000];
/// An input on a large screen is left after this many turns or resizes.
const LARGE_STEPS: usize = 10;

/// Instrumented code is ten to fifteen times slower, so this is about 15 ms of the product's.
const STEP_LIMIT: Duration = Duration::from_millis(200);

/// No turn of output and no resize is slow, at any size. The property and the number are unused, so
/// that an input of `check` is one of this too.
pub fn check_large(input: &[u8]) {
    let &[_, cols, rows, _, ref bytes @ ..] = input else { return };
    clock::assert_within(STEP_LIMIT, || longest_step(large_size(cols, rows), bytes));
}

pub fn check(input: &[u8]) {
    let &[property, cols, rows, number, ref bytes @ ..] = input else { return };
    let (cols, rows) = size(cols, rows);
    let (terminal, number) = (Terminal::new(cols, rows, 100_000), usize::from(number));
    match property % 5 {
        0 => survives(Terminal::new(cols, rows, number), bytes),
        1 => splits(terminal, bytes, 1 + number % 16),
        2 => assert_short_paths_equal_vte(terminal, bytes.to_vec()),
        3 => paints(terminal, bytes, bytes.len().saturating_sub(number)),
        _ => loads(terminal, bytes),
    }
}

fn size(cols: u8, rows: u8) -> (usize, usize) {
    (usize::from(cols % 24), usize::from(rows % 9))
}

fn large_size(cols: u8, rows: u8) -> (usize, usize) {
    let pick = |sizes: &[usize], byte: u8| sizes[usize::from(byte) % sizes.len()];
    (pick(&LARGE_COLS, cols), pick(&LARGE_ROWS, rows))
}

/// The most CPU time that the loop would be held for, by a turn of output or a resize.
fn longest_step((cols, rows): (usize, usize), mut bytes: &[u8]) -> Duration {
    let (mut terminal, mut longest) = (Terminal::new(cols, rows, 1_000_000), Duration::ZERO);
    for _ in 0..LARGE_STEPS {
        let step = clock::cost(|| match *bytes {
            [RESIZE, cols, rows, ref rest @ ..] => {
                let (cols, rows) = large_size(cols, rows);
                terminal.resize(cols, rows);
                bytes = rest;
            }
            _ => {
                let end = bytes.iter().position(|&byte| byte == RESIZE).unwrap_or(bytes.len());
                bytes = &bytes[terminal.feed_within(&bytes[..end], &mut Budget::of_turn())..];
                terminal.work_within(&mut Budget::of_turn());
            }
        });
        longest = longest.max(step);
    }
    terminal.save_screen(&mut Vec::new());
    longest
}

fn feed_and_resize(terminal: &mut Terminal, bytes: &[u8]) {
    let mut pieces = bytes.split(|&byte| byte == RESIZE);
    terminal.feed(pieces.next().unwrap_or_default());
    for piece in pieces {
        if let &[cols, rows, ref output @ ..] = piece {
            let (cols, rows) = size(cols, rows);
            terminal.resize(cols, rows);
            terminal.feed(output);
        }
    }
}

/// With little history, and with everything that reads a terminal.
fn survives(mut terminal: Terminal, bytes: &[u8]) {
    let ((cols, rows), mut out) = (terminal.size(), Vec::new());
    feed_and_resize(&mut terminal, bytes);
    let (row, col, _) = terminal.cursor();
    assert!(col < terminal.size().0 && row < terminal.size().1);
    Mirror::default().update(&terminal, cols, rows, &mut out);
    terminal.undo().write(&mut out);
    terminal.capture(true);
    let mut transcript = Transcript::new(&terminal, 1000, true);
    while !transcript.read(&terminal, 50, &mut out) {}
    if terminal.unfinished().is_some() {
        painted(&terminal);
    }
}

fn splits(mut whole: Terminal, bytes: &[u8], length: usize) {
    let mut split = like(&whole);
    whole.feed(bytes);
    for piece in bytes.chunks(length) {
        split.feed(piece);
    }
    assert_same(&whole, &split, bytes);
    assert_eq!(whole.take_events(), split.take_events());
}

fn paints(mut original: Terminal, bytes: &[u8], cut: usize) {
    let (before, after) = bytes.split_at(cut);
    original.feed(before);
    if original.unfinished().is_none() {
        return;
    }
    let mut copy = like(&original);
    copy.feed(&painted(&original));
    assert!(copy.take_events().iter().all(|event| matches!(
        event,
        Event::Title | Event::Signal(_) | Event::Reports(_) | Event::KittyImage
    )));
    assert_same(&original, &copy, before);
    original.feed(after);
    copy.feed(after);
    assert_same(&original, &copy, &[before, b" CUT ", after].concat());
}

fn loads(mut original: Terminal, bytes: &[u8]) {
    feed_and_resize(&mut original, bytes);
    let loaded = handed_over(&original, &new_stash());
    assert_same(&original, &loaded, bytes);
    assert_eq!(original.top_line(), loaded.top_line());
}
