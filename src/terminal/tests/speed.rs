//! Times the emulator alone. It is a benchmark, not a test: `scripts/bench --emulator` runs it.

use std::time::{Duration, Instant};

use super::super::{Budget, Terminal};
use super::output::Dice;

fn line(kind: &str, dice: &mut Dice, index: usize) -> String {
    let mut letters = |first: u32, span: usize, count: usize| -> String {
        (0..count).filter_map(|_| char::from_u32(first + dice.below(span) as u32)).collect()
    };
    let mut coloured = |runs: usize, width: usize| -> String {
        let style = |run: usize| ["32", "1;34", "38;5;208"][(run + index) % 3];
        (0..runs)
            .map(|run| format!("\x1b[{}m{}\x1b[0m", style(run), letters(97, 26, width)))
            .collect()
    };
    match kind {
        "coloured" => coloured(7, 14) + "\r\n",
        "full-screen" => format!("{}\x1b[K\x1b[{};1H", coloured(4, 47), index % 50 + 1),
        "cjk" => letters(0x4e00, 20_000, 36) + &letters(0x1f600, 64, 4) + "\r\n",
        _ => letters(97, 26, 60 + index * 37 % 80) + "\r\n",
    }
}

#[test]
#[ignore = "a benchmark"]
fn benchmark_the_emulator() {
    for kind in ["plain", "coloured", "cjk", "full-screen"] {
        let (mut dice, mut terminal) = (Dice(1), Terminal::new(200, 50, 10_000));
        let text: String = (0..2000).map(|index| line(kind, &mut dice, index)).collect();
        let (rounds, began) = (200_000_000 / text.len(), Instant::now());
        for _ in 0..rounds {
            for read in text.as_bytes().chunks(4095) {
                terminal.feed(read);
            }
        }
        let speed = (rounds * text.len()) as f64 / began.elapsed().as_secs_f64() / 1e6;
        println!("{kind:12}{speed:6.0} MB/s");
        assert!(!terminal.capture(false).is_empty());
    }
}

#[test]
#[ignore = "a benchmark"]
fn benchmark_the_emulators_turns() {
    let marked = format!("e{}", "\u{301}".repeat(10));
    let styled: String = (0..1000).map(|col| format!("\x1b[3{}mж", col % 7)).collect();
    for (kind, setup, piece, count) in [
        ("plain", "", "a line of a build's log\r\n", 100_000),
        ("marks", "", &marked, 50_000),
        ("repeat", "\x1b[4hx", "\x1b[65535b", 500),
        ("margins", "\x1b[4h\x1b[?69h\x1b[2;190s", "x\x1b[65535b", 500),
        ("columns", "\x1b[233$x", "\x1b['}", 500),
        ("edits", &styled, "\x1b[900Gx\x1b[5G日\x1b[900G─\x1b[5Gab", 10_000),
    ] {
        let (mut terminal, output) = (Terminal::new(1000, 1000, 10_000), piece.repeat(count));
        terminal.feed(setup.as_bytes());
        let (mut rest, mut turns) = (output.as_bytes(), Vec::new());
        while !rest.is_empty() {
            let began = Instant::now();
            rest = &rest[terminal.feed_within(rest, &mut Budget::of_turn())..];
            turns.push(began.elapsed());
        }
        let (all, longest) = (turns.iter().sum::<Duration>(), turns.iter().max().unwrap());
        println!("{kind:12}{all:8.1?} in {} turns, the longest {longest:.1?}", turns.len());
    }
}
