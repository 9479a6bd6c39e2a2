//! An independent emulator shows the same after a return as it would have all along.

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::Processor;

use super::super::Terminal;
use super::super::compare::painted;
use super::output::{EDITS, MODES, MOVES, STYLES, TEXT, WIDE};
use super::properties::seeds;

/// What Alacritty shows, with what cannot be seen left out.
pub fn seen(cols: usize, rows: usize, bytes: &[u8]) -> Vec<String> {
    let config = Config { kitty_keyboard: true, ..Config::default() };
    let mut term = Term::new(config, &TermSize::new(cols, rows), VoidListener);
    <Processor>::new().advance(&mut term, bytes);
    let cells = term.grid().display_iter().map(|cell| {
        let spacers = Flags::WIDE_CHAR_SPACER | Flags::LEADING_WIDE_CHAR_SPACER;
        // Not by its flag for a wrap, which a scroll can leave in the last row and a paint cannot.
        let gap = cell.c == ' ' && cell.point.column.0 + 1 == cols;
        if gap
            || cell.flags.intersects(spacers)
            || cell.c == ' ' && cell.flags - Flags::WRAPLINE == Flags::empty()
        {
            return format!("{:?} blank {:?}", cell.point, cell.bg);
        }
        let link = cell.hyperlink().map(|link| link.uri().to_owned());
        let look = (cell.fg, cell.bg, cell.flags - Flags::WRAPLINE, cell.underline_color(), link);
        format!("{:?} {:?}{:?} {look:?}", cell.point, cell.c, cell.zerowidth().unwrap_or_default())
    });
    let palette: Vec<_> = (0..14).map(|index| term.colors()[index]).collect();
    let rest = (term.grid().cursor.point, term.mode(), term.cursor_style(), palette);
    cells.chain([format!("{rest:?}")]).collect()
}

/// The text in Alacritty's scrollback, without blanks.
pub fn scrollback(cols: usize, rows: usize, bytes: &[u8]) -> String {
    let mut term = Term::new(Config::default(), &TermSize::new(cols, rows), VoidListener);
    <Processor>::new().advance(&mut term, bytes);
    let lines = (1..=term.history_size() as i32).rev().map(|up| &term.grid()[Line(-up)]);
    lines.flatten().map(|cell| cell.c).filter(|&c| c != ' ').collect()
}

#[test]
fn alacritty_shows_the_same_through_a_return_as_without() {
    for (round, mut dice) in seeds(1000).enumerate() {
        let (cols, rows) = (16 + dice.below(20), 3 + dice.below(8));
        let mut bytes = Vec::new();
        for _ in 0..50 {
            // Alacritty leaves halves of wide characters behind when it edits, so no round has both.
            let kinds: &[&[&str]] = match round % 2 {
                0 => &[TEXT, TEXT, STYLES, MOVES, MODES, EDITS],
                _ => &[&["word ", "\r\n", "да нет"], WIDE, STYLES],
            };
            let kind = kinds[dice.below(kinds.len())];
            // It also keeps a pending wrap where xterm drops it, which a move settles.
            if kind == EDITS || kind == MODES {
                bytes.extend(b"\x1b[D");
            }
            let template = dice.pick(kind);
            dice.fill(template, &mut bytes);
        }
        let (before, after) = bytes.split_at(dice.below(bytes.len()));
        let mut terminal = Terminal::new(cols, rows, 1000);
        terminal.feed(before);
        let through = seen(cols, rows, &[&painted(&terminal), after].concat());
        for (through, direct) in through.iter().zip(&seen(cols, rows, &bytes)) {
            let (before, after) = (before.escape_ascii(), after.escape_ascii());
            assert_eq!(through, direct, "{cols}x{rows}: {before} CUT {after}");
        }
    }
}
