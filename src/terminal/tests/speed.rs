//! Times the emulator alone. It is a benchmark, not a test: `scripts/bench --emulator` runs it.

use std::fs;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::super::{Budget, Terminal};
use super::output::Dice;

/// Each with the range of its letters, the marks that may follow one, and the length of a word.
const SCRIPTS: [(&str, RangeInclusive<char>, &[&str], usize); 12] = [
    ("latin", 'a'..='z', &["", "", "", "", "", "", "", "é", "ü"], 6),
    ("vietnamese", 'a'..='z', &["", "", "ế", "ơ", "e\u{323}\u{302}"], 3),
    ("greek", 'α'..='ω', &[""], 6),
    ("cyrillic", 'а'..='я', &[""], 6),
    ("hebrew", 'א'..='ת', &["", "\u{5b8}", "\u{5bc}\u{5b4}"], 5),
    ("arabic", 'ا'..='غ', &["", "", "\u{64e}"], 5),
    ("devanagari", 'क'..='ह', &["", "ा", "\u{947}", "\u{94d}"], 4),
    ("tamil", 'ய'..='வ', &["", "ி", "\u{bcd}"], 5),
    ("thai", 'ก'..='ฮ', &["", "\u{e35}", "\u{e48}", "\u{e37}\u{e49}"], 30),
    ("hangul", '가'..='힣', &[""], 3),
    ("boxes", '─'..='╿', &[""], 40),
    ("emoji", '😀'..='🙏', &["", "", "", "⚠\u{fe0f}", "👍🏽"], 2),
];

fn prose(script: &str, dice: &mut Dice) -> Option<String> {
    let (_, letters, marks, word) = SCRIPTS.iter().find(|it| it.0 == script)?;
    let (first, last) = (u32::from(*letters.start()), u32::from(*letters.end()));
    let mut line = String::new();
    for _ in 0..50 {
        line.extend(char::from_u32(first + dice.below((last - first) as usize) as u32));
        line += marks[dice.below(marks.len())];
        line += if dice.below(*word) == 0 { " " } else { "" };
    }
    Some(line + "\r\n")
}

fn line(kind: &str, dice: &mut Dice, index: usize) -> String {
    if let Some(line) = prose(kind, dice) {
        return line;
    }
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

/// Nanoseconds a byte, in the best of many passes.
fn cost(setup: &str, output: &[u8]) -> f64 {
    let mut terminal = Terminal::new(200, 50, 10_000);
    terminal.feed(setup.as_bytes());
    let pass = |_| {
        let began = Instant::now();
        for read in output.chunks(4095) {
            terminal.feed(read);
            terminal.take_events();
        }
        began.elapsed()
    };
    let best = (0..=20_000_000 / output.len()).map(pass).min().unwrap();
    best.as_nanos() as f64 / output.len() as f64
}

/// `HARNESS_RECORDINGS` may name a folder of files of raw output, such as `run --log` writes.
#[test]
#[ignore = "a benchmark"]
fn benchmark_the_emulator() {
    let kinds = ["plain", "coloured", "full-screen", "cjk"].into_iter();
    let made = kinds.chain(SCRIPTS.iter().map(|it| it.0)).map(|kind| {
        let mut dice = Dice(1);
        let text: String = (0..2000).map(|index| line(kind, &mut dice, index)).collect();
        (kind.to_owned(), text.into_bytes())
    });
    let folder = std::env::var_os("HARNESS_RECORDINGS").map(|it| fs::read_dir(it).unwrap());
    let recorded = folder.into_iter().flatten().flatten().map(|file| {
        (file.file_name().to_string_lossy().into_owned(), fs::read(file.path()).unwrap())
    });
    println!("{:20}{:>8}{:>10}{:>16}", "", "MB/s", "x plain", "with mode 2027");
    let mut plain = None;
    for (name, output) in made.chain(recorded) {
        let [usual, counted] = ["", "\x1b[?2027h"].map(|setup| cost(setup, &output));
        let plain = *plain.get_or_insert(usual);
        println!("{name:20}{:8.0}{:10.1}{:16.1}", 1e3 / usual, usual / plain, counted / plain);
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
