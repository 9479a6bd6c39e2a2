//! The key scanner. An input is a byte of settings and then reads.

use crate::escape::mouse::{Encoding, Mouse};
use crate::key::Key;
use crate::keys::{Input, Scanner, Situation};
use crate::session::{Command, Keymap};

/// Ends a read. The byte after it says how long the pause is and what changes meanwhile.
const PAUSE: u8 = 0xff;
/// A sequence and a prefix of the greatest length, and the keys that were swallowed.
const HELD_BYTES: usize = 150;

pub fn check(input: &[u8]) {
    let choice = usize::from(input.first().unwrap_or(&0) >> 5);
    let prefix = Key::parse(["", "C-a", "", "C-\\", "", "`", "F12", "§"][choice]).ok();
    let (mut scanner, mut at) =
        (Scanner::new(Keymap::new(prefix, false, &[])), Situation::default());
    _ = Command::parse(&String::from_utf8_lossy(input));
    let (mut sent, mut out) = (Vec::new(), Vec::new());
    for read in input.split(|&byte| byte == PAUSE) {
        let &[settings, ref bytes @ ..] = read else { continue };
        at.now += [0, 60, 1100, 6000][usize::from(settings & 3)];
        if scanner.deadline.is_some_and(|deadline| deadline <= at.now) {
            scanner.release(at, &mut out);
        }
        at.reads_reports = settings & 4 != 0;
        at.kitty = settings & 8 != 0;
        at.live = settings & 16 != 0;
        at.reply_due = settings & 32 != 0;
        at.guards_replies = at.reply_due && at.reads_reports;
        at.asking = prefix.is_some() && settings & 64 != 0;
        at.takes_text = at.asking && settings & 128 != 0;
        sent.extend_from_slice(bytes);
        let mut rest = bytes;
        while !rest.is_empty() {
            let (mut found, before) = (Vec::new(), rest.len());
            rest = scanner.scan(rest, at, &mut found);
            assert!(rest.len() < before || !found.is_empty(), "no progress");
            for input in &found {
                if let Input::Report(report) = input {
                    _ = Mouse::parse(report).map(|mouse| mouse.encode(Encoding::Utf8));
                }
            }
            out.append(&mut found);
        }
    }
    let Scanner { sequence, armed, swallowed, .. } = &scanner;
    let held = sequence.len() + armed.as_ref().map_or(0, Vec::len) + 4 * swallowed.len();
    assert!(held <= HELD_BYTES, "{sequence:?} {armed:?} {swallowed:?}");
    if scanner.deadline.is_some() {
        scanner.release(at, &mut out);
    }
    if prefix.is_none() {
        let passed = out.iter().flat_map(|input| match input {
            Input::Typed(bytes) | Input::Report(bytes) | Input::Reply { bytes, .. } => bytes,
            _ => panic!("{input:?} with no prefix"),
        });
        let passed: Vec<u8> = passed.copied().collect();
        assert!(passed == sent, "{} became {}", sent.escape_ascii(), passed.escape_ascii());
    }
}
