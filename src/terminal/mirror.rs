//! Painting for a viewer that is not live: changed rows only, cropped to its size.

use std::hash::{DefaultHasher, Hasher};

use super::emulator::Terminal;
use super::fence::write_row;
use super::modes::{self, CURSOR_VISIBLE};
use super::paint::{csi, go_to, osc};
use super::row::Row;
use super::stream::Stream;

/// What the viewer's terminal has been sent. A new one assumes nothing.
#[derive(Default)]
pub struct Mirror {
    /// A hash of the screen in use, the input modes and the colours.
    setup: Option<u64>,
    title: u64,
    rows: Vec<u64>,
    cursor: Option<(usize, usize)>,
    /// The rows down to the last that is not empty.
    used_rows: usize,
}

pub fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

impl Mirror {
    #[cfg(any(test, fuzzing))]
    pub fn update(&mut self, terminal: &Terminal, cols: usize, rows: usize, out: &mut Vec<u8>) {
        self.update_with(terminal, (cols, rows), None, out);
    }

    /// Writes what has changed; nothing if nothing has. `own_row` is the place and the text of a
    /// row of ours: the one below the others, or the last of them, which it covers.
    pub fn update_with(
        &mut self,
        terminal: &Terminal,
        (cols, rows): (usize, usize),
        own_row: Option<(usize, &str)>,
        out: &mut Vec<u8>,
    ) {
        let (state, start) = (&terminal.state, out.len());
        let mut piece = Vec::new();
        if state.alternate.is_some() {
            modes::write_switch(&mut piece, 1049, true);
        }
        state.paint_settings(&[CURSOR_VISIBLE], &mut piece);
        if state.screen.keyboard.current != 0 {
            csi(&mut piece, ">", &[state.screen.keyboard.current.into()], "u");
        }
        let setup = Some(hash(&piece));
        if self.setup != setup {
            self.setup = setup;
            terminal.undo().without_titles().write(out);
            out.extend_from_slice(&piece);
            self.rows.clear();
        }
        let title = terminal.title().unwrap_or_default();
        let title_hash = hash(title.as_bytes());
        if self.title != title_hash && !title.is_empty() {
            osc(out, "2", title);
        }
        self.title = title_hash;

        // A viewer with fewer rows sees those around the cursor.
        let top = (state.cursor.row + 1).saturating_sub(rows);
        self.rows.resize(own_row.map_or(rows, |(at, _)| at + 1), 0);
        self.used_rows = 0;
        let mut cursor_hidden = false;
        let mut part = Row::default();
        for (index, shown) in self.rows.iter_mut().enumerate() {
            piece.clear();
            if let Some((_, text)) = own_row.filter(|&(at, _)| at == index) {
                write_row(index, text, &mut piece);
            } else if let Some(row) = state.screen.rows.get(top + index) {
                row.slice(0..cols, &mut part);
                Stream::new(cols).write(&part, part.visible_len(), &mut piece);
                if !piece.is_empty() {
                    self.used_rows = index + 1;
                }
            }
            let row_hash = hash(&piece);
            if *shown != row_hash {
                *shown = row_hash;
                if !cursor_hidden {
                    cursor_hidden = true;
                    modes::write_switch(out, CURSOR_VISIBLE, false);
                }
                go_to(out, index, 0);
                out.extend_from_slice(b"\x1b[2K");
                out.extend_from_slice(&piece);
            }
        }

        let visible = state.modes.is_on(CURSOR_VISIBLE)
            && state.cursor.col < cols
            && own_row.is_none_or(|(at, _)| at != state.cursor.row - top);
        let cursor = visible.then_some((state.cursor.row - top, state.cursor.col));
        if self.cursor != cursor || out.len() > start {
            self.cursor = cursor;
            go_to(out, state.cursor.row - top, state.cursor.col);
            modes::write_switch(out, CURSOR_VISIBLE, visible);
        }
    }

    /// After an undo, takes the cursor to the start of a free row below what is shown.
    pub fn park(&self, out: &mut Vec<u8>) {
        go_to(out, self.used_rows.saturating_sub(1), 0);
        out.extend_from_slice(b"\r\n");
    }
}
