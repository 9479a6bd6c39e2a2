//! Compares terminals, for the tests and the fuzzer.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use super::block::{Extent, Stash};
use super::budget::Budget;
use super::emulator::Terminal;
use super::glyph;
use super::paint::CatchUp;
use super::row::Row;
use super::style::Style;

pub fn like(terminal: &Terminal) -> Terminal {
    let mut new = Terminal::new(terminal.size().0, terminal.size().1, 100_000);
    new.set_pixels(terminal.state.pixels);
    new.set_stays_on_sixels(terminal.state.stays_on_sixels);
    new
}

/// Like the server's, it has only zeros where bytes have been taken.
#[derive(Default)]
pub struct MemoryStash(pub RefCell<Vec<u8>>);

impl Stash for MemoryStash {
    fn put(&self, bytes: &[u8]) -> io::Result<Extent> {
        let mut all = self.0.borrow_mut();
        let at = all.len() as u64;
        all.extend_from_slice(bytes);
        Ok(Extent { at, length: bytes.len() })
    }

    fn take(&self, Extent { at, length }: Extent) -> io::Result<Vec<u8>> {
        let mut all = self.0.borrow_mut();
        Ok(all[at as usize..][..length].iter_mut().map(std::mem::take).collect())
    }
}

/// What an upgrade makes of a terminal.
pub fn handed_over(terminal: &Terminal, stash: &Rc<dyn Stash>) -> Terminal {
    let mut bytes = Vec::new();
    let mut loaded = Terminal::load(&terminal.save_screen(&mut bytes), &bytes).unwrap();
    loaded.load_history(&terminal.save_history(stash).unwrap(), stash).unwrap();
    if let Some(images) = terminal.save_images(&**stash).unwrap() {
        loaded.load_images(&images, &**stash).unwrap();
    }
    loaded
}

pub fn new_stash() -> Rc<dyn Stash> {
    Rc::new(MemoryStash::default())
}

/// A row's cells, whether they are text or fill, after checking its invariants.
fn cells(row: &Row, cols: usize) -> String {
    let clusters: Vec<_> = row.clusters().map(|(_, bytes)| bytes).collect();
    let mut counted = row.clone();
    counted.set_clusters(&clusters);
    assert_eq!(counted.cols, row.cols, "{row:?}");
    assert!(
        row.cols <= cols && row.runs.last().map_or(0, |run| run.end) == row.text.len(),
        "{row:?}"
    );
    assert!(row.runs.windows(2).all(|two| two[0].end < two[1].end && two[0].style != two[1].style));
    for col in 0..row.cols {
        let expected =
            if clusters.is_empty() { glyph::fit(&row.text, col) } else { counted.seek(col) };
        assert_eq!(row.seek(col), expected, "{row:?}");
    }
    // A mark is painted at the nearest place that the text has, so its column may differ.
    let marks: Vec<_> = row.marks().iter().map(|mark| &mark.text).collect();
    let rest = (row.wrapped, row.line_size(), marks, clusters);
    format!("{:?} {rest:?}\n", look(row, cols))
}

fn look(row: &Row, cols: usize) -> String {
    let mut row = row.clone();
    row.pad_to(cols);
    let (mut pen, mut out) = (Style::PLAIN, Vec::new());
    for (text, style) in row.pieces() {
        pen.change_to(style, &mut out);
        out.extend_from_slice(text);
    }
    String::from_utf8(out).unwrap()
}

/// How each row of the screen looks, blanks included.
#[cfg(test)]
pub fn rows_of(terminal: &Terminal) -> Vec<String> {
    terminal.state.screen.rows.iter().map(|row| look(row, terminal.state.cols)).collect()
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
    text += &format!(
        "{:?}\n{:?}\n",
        (&s.title, &s.titles, &s.settings, &s.records, s.rare(), s.guards_areas, s.restyled_extent),
        terminal.unfinished()
    );
    // Each terminal counts its own links.
    let mut parts = text.split("total: ");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + part.trim_start_matches(|c| c != '\n' && c != ','))
}

pub fn history(terminal: &Terminal) -> String {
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
    let paint = catch_up.begin_screen(terminal, &mut out);
    let mut paint = paint.with_images(terminal, terminal.image_formats());
    while !paint.advance(terminal, &mut Budget::of_turn(), &mut out) {}
    out.extend_from_slice(terminal.unfinished().unwrap());
    out
}

#[track_caller]
pub fn assert_same(left: &Terminal, right: &Terminal, bytes: &[u8]) {
    let (size, bytes) = (left.size(), bytes.escape_ascii());
    for (left, right) in describe(left).lines().zip(describe(right).lines()) {
        assert_eq!(left, right, "at {size:?} after {bytes}");
    }
    assert_eq!(history(left), history(right), "at {size:?} after {bytes}");
}

/// Feeds a new terminal by the usual paths, and another through vte alone.
pub fn assert_short_paths_equal_vte(mut quick: Terminal, mut bytes: Vec<u8>) {
    // An OSC has no short path, and does not go through vte: make each an ignored string.
    // Bytes that are skipped may stand between ESC and the bracket, so every bracket goes.
    replace(&mut bytes, b']', b'^');
    // vte ends a DCS at 0x9c, which in UTF-8 is part of a character. Images do not go through it.
    if let Some(start) = bytes.iter().position(|&byte| byte == b'P') {
        replace(&mut bytes[start..], 0x9c, 0x9d);
        replace(&mut bytes[start..], b'q', b'z');
    }
    replace(&mut bytes, b'_', b'^');
    bytes.push(0x18);
    let mut plain = like(&quick);
    quick.feed(&bytes);
    vte::Parser::new().advance(&mut plain.state, &bytes);
    assert_same(&quick, &plain, &bytes);
}

fn replace(bytes: &mut [u8], old: u8, new: u8) {
    for byte in bytes {
        if *byte == old {
            *byte = new;
        }
    }
}
