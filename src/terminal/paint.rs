//! The painter: bytes that bring a terminal to this one's state, hidden state included.
//!
//! It writes history from a numbered row, the primary screen, the alternate screen and then the
//! rest. Nothing that acts once is ever repeated: no query, bell or clipboard write, and no
//! synchronized update. Images are painted only for a terminal that is known to show them.

use super::budget::{Budget, PAINTED_BYTE, ROW};
use super::charset::Charsets;
use super::emulator::Terminal;
use super::encode::{csi, go_to, write_title};
use super::image::{Formats, ImagePaint};
use super::modes;
use super::paint_cursor::{rewrite_cell, write_cell};
use super::paint_images::write_images;
use super::row::Row;
use super::state::{Screen, State};
use super::stream::Stream;
use super::style::Style;

/// Erases the screen. `CSI 2 J`, and in tmux `CSI J` at the top, would copy it into scrollback.
pub const ERASE_IN_PLACE: &[u8] = b"\x1b[2H\x1b[J\x1b[H\x1b[2K";
/// The same from the cursor's row on.
pub const ERASE_FROM_ROW: &[u8] = b"\x1b[2G\x1b[J\r\x1b[2K";

/// A replay in progress. It is made in pieces, so that a slow viewer costs little memory.
#[derive(Clone, Debug)]
pub struct CatchUp {
    /// The next row of history to write.
    pub line: u64,
    pub(super) stream: Stream,
}

impl CatchUp {
    /// The terminal has its defaults, with the cursor in the first column and nothing below.
    pub fn new(line: u64, width: usize) -> Self {
        Self { line, stream: Stream::new(width) }
    }

    /// Writes about `budget` bytes of history. Returns whether that was all of it.
    pub fn history(&mut self, terminal: &Terminal, budget: usize, out: &mut Vec<u8>) -> bool {
        let history = &terminal.state.history;
        self.skip_to(history.first(), out);
        let (start, mut read, mut row) = (out.len(), 0, Row::default());
        for record in history.from(self.line) {
            // A row of blanks is long to read, and writes next to nothing.
            if (out.len() - start).max(read / 4) >= budget {
                return false;
            }
            read += record.packed_len();
            record.unpack(&mut row);
            self.stream.write(&row, row.visible_len(), out);
            if !row.wrapped {
                self.stream.end_line(out);
            }
            self.line += 1;
        }
        self.line = history.end();
        true
    }

    /// Leaves rows out, and says how many.
    pub fn skip_to(&mut self, line: u64, out: &mut Vec<u8>) {
        if self.line < line {
            self.end_line(out);
            let notice = format!("\x1b[2m[harness: {} lines skipped]\x1b[0m\r\n", line - self.line);
            out.extend_from_slice(notice.as_bytes());
            self.line = line;
        }
    }

    pub fn is_mid_line(&self) -> bool {
        self.stream.is_mid_line()
    }

    pub fn end_line(&mut self, out: &mut Vec<u8>) {
        if self.is_mid_line() {
            self.stream.end_line(out);
        }
    }

    /// Writes all that comes after history, for a terminal of the same size.
    pub fn screen(self, terminal: &Terminal, out: &mut Vec<u8>) {
        let mut paint = self.begin_screen(terminal, out);
        while !paint.advance(terminal, &mut Budget::of_turn(), out) {}
    }

    /// The same in steps, since the largest screens come to tens of megabytes.
    pub fn begin_screen(mut self, terminal: &Terminal, out: &mut Vec<u8>) -> ScreenPaint {
        if !self.stream.would_wrap(&terminal.state.primary().rows[0]) {
            self.end_line(out);
        }
        let flowing = terminal.state.flowing_rows();
        let flowing = flowing.filter(|&count| count == terminal.state.rows || !self.is_mid_line());
        if let Some(count) = flowing {
            terminal.state.make_room(count, out);
        }
        ScreenPaint { stream: self.stream, is_on_alternate: false, row: 0, flowing, images: None }
    }
}

/// A paint of the screens in progress. It is of no use once the terminal has been fed or resized.
pub struct ScreenPaint {
    stream: Stream,
    is_on_alternate: bool,
    /// The next to write.
    row: usize,
    /// How many rows to write, for the screens of `paint_flowing.rs`.
    flowing: Option<usize>,
    images: Option<ImagePaint>,
}

impl ScreenPaint {
    /// For a terminal that shows these formats.
    pub fn with_images(self, terminal: &Terminal, formats: Formats) -> Self {
        let state = &terminal.state;
        let sixel_rows = state.rows - usize::from(!state.stays_on_sixels);
        Self { images: Some(ImagePaint::new(formats, state.cell(), sixel_rows)), ..self }
    }

    /// Returns whether it has written the last of it.
    pub fn advance(&mut self, terminal: &Terminal, budget: &mut Budget, out: &mut Vec<u8>) -> bool {
        let state = &terminal.state;
        if !self.is_on_alternate {
            if !self.write_rows(state.primary(), budget, out)
                || !self.write_images(state, budget, out)
            {
                return false;
            }
            match self.flowing {
                Some(count) => state.place_cursor_after(count, out),
                None => state.paint_rest_of_primary(out),
            }
            if state.alternate.is_some() {
                out.extend_from_slice(ERASE_IN_PLACE);
                self.stream = Stream::new(state.cols);
                self.is_on_alternate = true;
                self.row = 0;
                self.images = self.images.take().map(ImagePaint::restart);
            }
        }
        if self.is_on_alternate {
            if !self.write_rows(&state.screen, budget, out)
                || !self.write_images(state, budget, out)
            {
                return false;
            }
            paint_saved_state(&state.screen, None, out);
        }
        state.paint_titles(out);
        // After the rows, since a prompt mark among them would drop some.
        state.records.paint(out);
        state.paint_indicators(out);
        state.paint_pushed_pens(out);
        state.paint_pushed_colours(out);
        state.paint_settings(&[], out);
        match self.flowing {
            Some(_) => state.paint_pen(Style::PLAIN, out),
            None => state.paint_cursor(out),
        }
        true
    }

    /// As a full-screen program does, however far the last row has reached in the terminal.
    fn place_next_row(&mut self, out: &mut Vec<u8>) {
        if self.stream.col == self.stream.width {
            // A terminal that counts as we do must still wrap.
            out.push(b' ');
            self.stream.col = 0;
        }
        if !self.stream.is_mid_line() {
            go_to(out, self.row, 0);
        }
    }

    /// Returns whether that was all of them.
    fn write_images(&mut self, state: &State, budget: &mut Budget, out: &mut Vec<u8>) -> bool {
        let Self { images, is_on_alternate, .. } = self;
        images
            .as_mut()
            .is_none_or(|paint| write_images(paint, state, *is_on_alternate, budget, out))
    }

    /// Returns whether that was all of them.
    fn write_rows(&mut self, screen: &Screen, budget: &mut Budget, out: &mut Vec<u8>) -> bool {
        let count = self.flowing.unwrap_or(screen.rows.len());
        let row_at = |index: usize| screen.rows.get(index).filter(|_| index < count);
        while let Some(row) = row_at(self.row) {
            if budget.is_spent() {
                return false;
            }
            let before = out.len();
            self.row += 1;
            self.stream.write_on_screen(row, row_at(self.row), out);
            if self.is_on_alternate && self.row < count && row.has_doubtful_width(0..row.cols) {
                self.place_next_row(out);
            }
            budget.spend(ROW + (out.len() - before) * PAINTED_BYTE);
        }
        true
    }
}

/// Sets the keyboard flags and the saved cursor of the screen in use, and then, by the mode that
/// `then_enter` names, goes to the alternate screen. The pen and the rest end as defaults.
fn paint_saved_state(screen: &Screen, then_enter: Option<u16>, out: &mut Vec<u8>) {
    let mut flags = screen.keyboard.earlier.iter().chain([&screen.keyboard.current]);
    if let Some(&first @ 1..) = flags.next() {
        csi(out, "=", &[first.into(), 1], "u");
    }
    for &flags in flags {
        csi(out, ">", &[flags.into()], "u");
    }

    let (saved, mut pen) = (&screen.saved, Style::PLAIN);
    if saved.origin_mode {
        modes::write_switch(out, 6, true);
    }
    if saved.pending_wrap {
        rewrite_cell(screen, (saved.row, saved.col), (0, 0), &mut pen, out);
        pen.change_to(&saved.pen, out);
        Charsets::default().change_to(saved.charsets, out);
        out.extend_from_slice(b"\x1b7");
        // Writing the last cell has made the terminal forget that the row was wrapped.
        if screen.rows[saved.row].wrapped {
            saved.charsets.change_to(Charsets::default(), out);
            for next in screen.rows.range(saved.row + 1..) {
                write_cell(next, 0, &mut pen, out);
                // In two columns, a wide character is the last cell of its row too.
                if !next.wrapped || next.width_at(0) <= saved.col {
                    break;
                }
            }
            go_to(out, saved.row, saved.col);
            pen.change_to(&saved.pen, out);
            Charsets::default().change_to(saved.charsets, out);
        }
    } else {
        go_to(out, saved.row, saved.col);
        pen.change_to(&saved.pen, out);
        Charsets::default().change_to(saved.charsets, out);
        out.extend_from_slice(b"\x1b7");
    }
    if let Some(mode) = then_enter {
        modes::write_switch(out, mode, true);
    }
    pen.change_to(&Style::PLAIN, out);
    saved.charsets.change_to(Charsets::default(), out);
    if saved.origin_mode {
        modes::write_switch(out, 6, false);
    }
}

impl State {
    /// What follows the primary screen's rows, up to entering the alternate screen.
    fn paint_rest_of_primary(&self, out: &mut Vec<u8>) {
        self.paint_tabs(out);
        for (mode, on) in self.modes.saved_others() {
            // Of these, only wrapping is on by default.
            modes::write_saved(out, mode, on, mode == 7);
        }
        let hidden = &self.hidden_screen;
        if self.alternate.is_none() && hidden.has_saved_state() {
            out.extend_from_slice(b"\x1b[?1049h\x1b[<99u");
            paint_saved_state(hidden, None, out);
            out.extend_from_slice(b"\x1b[?1049l");
        }
        paint_saved_state(self.primary(), self.alternate, out);
    }

    fn paint_tabs(&self, out: &mut Vec<u8>) {
        if self.tabs.is_some() {
            set_tabs((0..self.cols).filter(|&col| self.is_tab_stop(col)), out);
        }
    }

    fn paint_titles(&self, out: &mut Vec<u8>) {
        for (index, title) in self.titles.iter().chain([&self.title]).enumerate() {
            if let Some(title) = title {
                write_title(out, title);
            }
            if index < self.titles.len() {
                out.extend_from_slice(b"\x1b[22;0t");
            }
        }
    }

    /// Sets what does not depend on the layout: colours, and the modes that `skip` does not name.
    pub fn paint_settings(&self, skip: &[u16], out: &mut Vec<u8>) {
        for setting in &self.settings {
            out.extend_from_slice(setting.sequence.as_bytes());
        }
        self.modes.restore(skip, out);
        if self.application_keypad {
            out.extend_from_slice(b"\x1b=");
        }
        if self.newline_mode {
            out.extend_from_slice(b"\x1b[20h");
        }
        if self.modify_other_keys != 0 {
            csi(out, ">", &[4, self.modify_other_keys.into()], "m");
        }
        if self.restyled_extent != 0 {
            csi(out, "", &[self.restyled_extent.into()], "*x");
        }
        if self.cursor_shape != 0 {
            csi(out, "", &[self.cursor_shape.into()], " q");
        }
    }
}

pub fn set_tabs(stops: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
    out.extend_from_slice(b"\x1b[3g");
    for col in stops {
        csi(out, "", &[col + 1], "G\x1bH");
    }
}
