//! The lines that set windows apart: borders, captions, and dividers in the scrollback.

use std::collections::HashSet;
use std::fmt::Write;

use super::layout::Region;
use crate::text;

/// Bytes that draw the border to the left of each region.
pub fn borders<W>(regions: &[Region<W>]) -> String {
    let mut line = HashSet::new();
    let (mut caption_starts, mut caption_ends) = (HashSet::new(), HashSet::new());
    for Region { cols, rows, .. } in regions {
        caption_ends.insert((rows.end, cols.end));
        if let Some(col) = cols.start.checked_sub(1) {
            caption_starts.insert((rows.end, col));
            line.extend((rows.start..=rows.end).map(|row| (row, col)));
        }
    }
    let mut cells: Vec<_> = line.iter().copied().collect();
    cells.sort_unstable();
    let mut out = String::from("\x1b[2m");
    for at @ (row, col) in cells {
        let goes_on = line.contains(&(row + 1, col));
        let glyph = match (caption_ends.contains(&at), caption_starts.contains(&at), goes_on) {
            (true, true, true) => '┼',
            (_, true, false) => '┴',
            (false, true, true) => '├',
            (true, false, _) => '┤',
            (false, false, _) => '│',
        };
        // Writing to a string cannot fail.
        _ = write!(out, "\x1b[{};{}H{glyph}", row + 1, col + 1);
    }
    out + "\x1b[0m"
}

/// The same as GNU screen draws them.
pub fn blank_borders<W>(regions: &[Region<W>]) -> String {
    let mut out = String::from("\x1b[7m");
    for Region { cols, rows, .. } in regions.iter().filter(|it| it.cols.start > 0) {
        for row in rows.start..=rows.end {
            // Writing to a string cannot fail.
            _ = write!(out, "\x1b[{};{}H ", row + 1, cols.start);
        }
    }
    out + "\x1b[0m"
}

/// A rule of `cols` columns with a name in it. Only the default colours suit every theme.
pub fn caption(name: &str, cols: usize, has_focus: bool) -> String {
    let name = format!(" {} ", text::cut(&text::inert(name), cols.saturating_sub(3)));
    let rest = "─".repeat(cols.saturating_sub(1 + text::width(&name)));
    let style = if has_focus { "0;1;7" } else { "0" };
    format!("\x1b[2m─\x1b[{style}m{name}\x1b[0;2m{rest}\x1b[0m")
}

/// The line that names a harness in a terminal's scrollback. It is short, so that it never wraps anew.
pub fn divider(name: &str, cols: usize) -> String {
    let text = text::cut(&format!("── {} ──", text::inert(name)), cols.saturating_sub(1));
    format!("\x1b[2m{text}\x1b[0m\r\n")
}
