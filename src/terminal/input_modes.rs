//! What a program has asked of the keyboard, the mouse and the terminal's reports, and giving those
//! modes to a terminal that shows it in a pane.

use super::emulator::Terminal;
use super::encode::csi;
use super::modes::{
    self, BRACKETED_PASTE, CURSOR_KEYS, FOCUS_REPORTS, SIZE_REPORTS, THEME_REPORTS, WIN32_KEYS,
};
use crate::escape::mouse::{Encoding, Tracking};

/// What decides how a key or a paste is encoded.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputModes {
    pub application_cursor: bool,
    pub bracketed_paste: bool,
    pub modify_other_keys: u8,
    pub kitty_flags: u8,
}

/// What a program has asked of the keyboard and the cursor. The default is a terminal's own.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Controls {
    cursor_keys: bool,
    bracketed_paste: bool,
    focus_reports: bool,
    application_keypad: bool,
    newline_mode: bool,
    modify_other_keys: u8,
    kitty_flags: u8,
    cursor_shape: u8,
}

impl Controls {
    /// Writes what takes a terminal from `self` to `next`, and becomes `next`.
    pub fn change_to(&mut self, next: Self, out: &mut Vec<u8>) {
        for (mode, was, is) in [
            (CURSOR_KEYS, self.cursor_keys, next.cursor_keys),
            (BRACKETED_PASTE, self.bracketed_paste, next.bracketed_paste),
            (FOCUS_REPORTS, self.focus_reports, next.focus_reports),
        ] {
            if was != is {
                modes::write_switch(out, mode, is);
            }
        }
        if self.application_keypad != next.application_keypad {
            out.extend_from_slice(if next.application_keypad { b"\x1b=" } else { b"\x1b>" });
        }
        if self.newline_mode != next.newline_mode {
            csi(out, "", &[20], if next.newline_mode { "h" } else { "l" });
        }
        if self.modify_other_keys != next.modify_other_keys {
            csi(out, ">", &[4, next.modify_other_keys.into()], "m");
        }
        if self.kitty_flags != next.kitty_flags {
            csi(out, "=", &[next.kitty_flags.into(), 1], "u");
        }
        if self.cursor_shape != next.cursor_shape {
            csi(out, "", &[next.cursor_shape.into()], " q");
        }
        *self = next;
    }
}

impl Terminal {
    pub fn input_modes(&self) -> InputModes {
        let state = &self.state;
        InputModes {
            application_cursor: state.modes.is_on(CURSOR_KEYS),
            bracketed_paste: state.modes.is_on(BRACKETED_PASTE),
            modify_other_keys: state.modify_other_keys,
            kitty_flags: state.screen.keyboard.current,
        }
    }

    pub fn wants_key_releases(&self) -> bool {
        const KITTY_RELEASES: u8 = 2;
        let state = &self.state;
        state.screen.keyboard.current & KITTY_RELEASES != 0 || state.modes.is_on(WIN32_KEYS)
    }

    pub fn controls(&self) -> Controls {
        let state = &self.state;
        Controls {
            cursor_keys: state.modes.is_on(CURSOR_KEYS),
            bracketed_paste: state.modes.is_on(BRACKETED_PASTE),
            focus_reports: state.modes.is_on(FOCUS_REPORTS),
            application_keypad: state.application_keypad,
            newline_mode: state.newline_mode,
            modify_other_keys: state.modify_other_keys,
            kitty_flags: state.screen.keyboard.current,
            cursor_shape: state.cursor_shape,
        }
    }

    /// Which reports of the mouse the program wants, if any.
    pub fn mouse_tracking(&self) -> Option<Tracking> {
        Tracking::ALL.into_iter().find(|tracking| self.state.modes.is_on(tracking.mode()))
    }

    pub fn mouse_encoding(&self) -> Encoding {
        let chosen = Encoding::MODES.into_iter().find(|&(mode, _)| self.state.modes.is_on(mode));
        chosen.map_or(Encoding::Bytes, |(_, encoding)| encoding)
    }

    pub fn wants_focus_reports(&self) -> bool {
        self.state.modes.is_on(FOCUS_REPORTS)
    }

    pub fn wants_theme_reports(&self) -> bool {
        self.state.modes.is_on(THEME_REPORTS)
    }

    /// Such a program may pay no heed to SIGWINCH.
    pub fn wants_size_reports(&self) -> bool {
        self.state.modes.is_on(SIZE_REPORTS)
    }
}
