//! Setting, saving and reading modes. Those that are only remembered are in `modes.rs`.

use super::budget::ROW;
use super::modes::{self, ALLOW_132_COLUMNS, CLUSTERS, KEEP_SCREEN};
use super::row::Row;
use super::state::State;

/// What kitty saves and restores when no mode is named.
const KITTY_SAVES: [u16; 14] =
    [1, 5, 7, 8, 25, 1000, 1002, 1003, 1004, 1005, 1006, 2004, 2031, 2048];

fn named(modes: &[u16]) -> &[u16] {
    if modes == [0] { &KITTY_SAVES } else { modes }
}

impl State {
    pub fn set_ansi_mode(&mut self, mode: u16, on: bool) {
        match (mode, on) {
            // A locked keyboard and local echo are only undone: the prefix must work on a return.
            (2, true) => self.add_reset("\x1b[2l"),
            (12, false) => self.add_reset("\x1b[12h"),
            (4, _) => self.insert_mode = on,
            (20, _) => self.newline_mode = on,
            _ => {}
        }
    }

    /// DECCOLM. The width is the viewer's to choose, but the rest of it holds.
    fn switch_columns(&mut self, on: bool) {
        if self.modes.is_on(ALLOW_132_COLUMNS) {
            self.reset_region();
            self.go_to(0, 0);
            if !self.modes.is_on(KEEP_SCREEN) {
                self.erase_rows(0..self.rows);
            }
        }
        // tmux clears the screen into its scrollback, whether that is allowed or not.
        self.spill_all();
        self.spill(|spill| spill.clears = Some(if on { b"\x1b[?3h" } else { b"\x1b[?3l" }));
    }

    pub fn set_private_mode(&mut self, mode: u16, on: bool) {
        self.work += modes::LOOKUP_WORK;
        if on {
            self.start_reports(mode);
        }
        match mode {
            // VT52's sequences, Tektronix's, and no alternate screen. None is done here.
            2 if !on => self.add_reset("\x1b<"),
            38 if on => self.add_reset("\x1b\x03"),
            1046 if !on => self.add_reset("\x1b[?1046h"),
            3 => self.switch_columns(on),
            6 => {
                self.cursor.origin_mode = on;
                self.touched.origin_mode |= on;
                self.go_to(0, 0);
            }
            7 => self.autowrap = on,
            47 | 1047 | 1049 if on => self.enter_alternate(mode),
            47 | 1047 | 1049 => self.leave_alternate(mode),
            69 => {
                self.side_margins = on;
                if !on && self.has_side_margins() {
                    self.region_cols = 0..self.cols;
                    self.cursor.pending_wrap = false;
                }
            }
            1048 if on => self.save_cursor(),
            1048 => self.restore_cursor(),
            2026 => self.synchronized = on,
            _ => {
                self.modes.set(mode, on);
                self.touched.modes.note(mode, on);
                self.clusters.are_counted = self.modes.is_on(CLUSTERS);
            }
        }
    }

    /// Enters the alternate screen by mode 47, 1047 or 1049. Its rows exist only while it is in use.
    fn enter_alternate(&mut self, mode: u16) {
        self.spill_all();
        if self.alternate.is_some() {
            return;
        }
        if mode == 1049 {
            self.save_cursor();
        } else {
            self.touched.old_alternate = true;
        }
        std::mem::swap(&mut self.screen, &mut self.hidden_screen);
        self.alternate = Some(mode);
        self.screen.rows.resize_with(self.rows, Row::default);
        self.work += self.rows * ROW;
        self.cursor.pending_wrap = false;
        if mode == 1049 {
            self.erase((0..self.rows, 0..self.cols));
        }
    }

    fn leave_alternate(&mut self, mode: u16) {
        if self.alternate.take().is_none() {
            // Some terminals restore the saved cursor even so.
            return self.spill(|spill| spill.restored = true);
        }
        self.spill_all();
        self.work += self.screen.rows.iter().map(Row::weight).sum::<usize>();
        self.screen.rows = Default::default();
        self.drop_alternate_images();
        self.screen.saved.pending_wrap = false;
        std::mem::swap(&mut self.screen, &mut self.hidden_screen);
        self.cursor.pending_wrap = false;
        if mode == 1049 {
            self.restore_cursor();
        }
    }

    /// `None` for one that is not known.
    pub fn private_mode(&self, mode: u16) -> Option<bool> {
        match mode {
            6 => Some(self.cursor.origin_mode),
            7 => Some(self.autowrap),
            47 | 1047 | 1049 => Some(self.alternate.is_some()),
            69 => Some(self.side_margins),
            _ => self.modes.get(mode),
        }
    }

    /// XTSAVE.
    pub fn save_modes(&mut self, modes: &[u16]) {
        for &mode in named(modes) {
            self.work += modes::LOOKUP_WORK;
            match self.private_mode(mode) {
                Some(on) => self.modes.save(mode, on),
                None if mode == 1048 => self.save_cursor(),
                None => {}
            }
        }
    }

    /// XTRESTORE.
    pub fn restore_modes(&mut self, modes: &[u16]) {
        for &mode in named(modes) {
            self.work += modes::LOOKUP_WORK;
            match self.modes.saved(mode) {
                // Turning off one way to track the mouse would turn off another that is on.
                Some(on) if mode == 6 || self.private_mode(mode) != Some(on) => {
                    self.set_private_mode(mode, on)
                }
                None if mode == 1048 => self.restore_cursor(),
                _ => {}
            }
        }
    }
}
