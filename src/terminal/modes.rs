//! The private modes that are only remembered. One table drives restoring and undoing them.
//!
//! They are restored in the order in which the program last set them, because terminals settle
//! conflicts between mouse modes in different ways.

use super::encode::{csi, number};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Undone always, since a dead link may have left it behind.
    Common,
    /// Common, and it turns the others of its kind off.
    Tracking,
    Encoding,
    /// Undone only if the program has touched it.
    Rare,
    /// Rare, and its default is the user's choice. So "off" is restored too, and the terminal is
    /// asked to save the user's value and to put it back.
    Preference,
}

use Kind::*;

pub const CURSOR_KEYS: u16 = 1;
pub const CURSOR_VISIBLE: u16 = 25;
pub const REVERSE_WRAP: u16 = 45;
pub const REVERSE_WRAP_ANYWHERE: u16 = 1045;
pub const TAB_WRAPS: u16 = 41;
pub const APPLICATION_KEYPAD: u16 = 66;
pub const WIN32_KEYS: u16 = 9001;
/// DECNCSM: a switch between 80 and 132 columns does not erase the screen.
pub const KEEP_SCREEN: u16 = 95;
pub const ALLOW_132_COLUMNS: u16 = 40;
pub const FOCUS_REPORTS: u16 = 1004;
pub const BRACKETED_PASTE: u16 = 2004;
pub const THEME_REPORTS: u16 = 2031;
pub const SIZE_REPORTS: u16 = 2048;
pub const CLUSTERS: u16 = 2027;

/// The work of finding a mode and changing it.
pub const LOOKUP_WORK: usize = 100;

/// From this row on, a mode does something only in a terminal that has it.
const FIRST_FOREIGN: usize = 30;
/// So do these, which have earlier rows.
const EARLIER_FOREIGN: [u16; 7] = [67, 1007, 1016, 1034, 1036, 1042, 7727];

/// Number, default, kind. The handover names a mode by its place, so new ones go at the end.
const TABLE: [(u16, bool, Kind); 60] = [
    (CURSOR_KEYS, false, Common),
    (5, false, Common), // Reverse video.
    (9, false, Tracking),
    (12, false, Preference), // Blinking cursor.
    (CURSOR_VISIBLE, true, Common),
    (ALLOW_132_COLUMNS, false, Rare),
    (REVERSE_WRAP, false, Rare),
    (APPLICATION_KEYPAD, false, Rare),
    (67, false, Preference), // Backspace sends BS.
    (80, false, Rare),       // Sixel scrolling.
    (1000, false, Tracking),
    (1002, false, Tracking),
    (1003, false, Tracking),
    (FOCUS_REPORTS, false, Common),
    (1005, false, Encoding),
    (1006, false, Encoding),
    (1007, true, Preference), // The wheel sends arrows on the alternate screen.
    (1015, false, Common),    // urxvt's mouse encoding.
    (1016, false, Common),    // Mouse positions in pixels.
    (1034, false, Preference), // Meta sets the eighth bit.
    (1036, true, Preference), // Meta sends ESC.
    (1042, true, Preference), // A bell marks the window urgent.
    (BRACKETED_PASTE, false, Common),
    (CLUSTERS, false, Preference),
    (THEME_REPORTS, false, Common),
    (SIZE_REPORTS, false, Common),
    (7727, false, Rare), // mintty's application Esc.
    (TAB_WRAPS, false, Rare),
    (KEEP_SCREEN, false, Rare),
    (REVERSE_WRAP_ANYWHERE, false, Rare),
    (4, false, Rare),          // Smooth scrolling.
    (8, true, Rare),           // Keys repeat.
    (42, false, Rare),         // National character sets.
    (44, false, Rare),         // The margin bell.
    (1001, false, Rare),       // The mouse highlights.
    (1010, true, Preference),  // Output scrolls to the end,
    (1011, false, Preference), // and so does a key.
    (1035, true, Preference),  // Alt and Num Lock are special.
    (1037, false, Preference), // Delete sends DEL.
    (1039, true, Preference),  // Alt sends ESC.
    (1040, true, Rare),        // What becomes of a selection.
    (1041, false, Rare),
    (1044, false, Rare),
    (1043, false, Preference), // A bell raises the window.
    (1050, false, Rare),       // The function keys of other terminals.
    (1051, false, Rare),
    (1052, false, Rare),
    (1053, false, Rare),
    (1060, false, Rare),
    (1061, false, Rare),
    (1070, true, Rare),  // Each sixel image has colours of its own.
    (2001, false, Rare), // Clicks and pastes for readline.
    (2002, false, Rare),
    (2003, false, Rare),
    (2005, false, Rare),
    (2006, false, Rare),
    (5522, false, Rare), // kitty's paste events.
    (8452, false, Rare), // The cursor ends beside a sixel image.
    (WIN32_KEYS, false, Rare),
    (19997, false, Rare), // kitty sends signals for keys.
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Modes {
    changed: Vec<(u16, bool)>,
    /// What XTSAVE has saved.
    saved: Vec<(u16, bool)>,
}

/// A bit for each row of the table.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TouchedModes {
    /// The program has ever set or reset it, and it is not undone anyway.
    pub set: u64,
    /// The first thing that the program did was to turn it on, so the user is taken to have it off.
    pub raised: u64,
}

const _: () = assert!(TABLE.len() <= u64::BITS as usize);

impl TouchedModes {
    pub fn note(&mut self, mode: u16, on: bool) {
        if let Some((index, _, kind @ (Rare | Preference))) = row(mode) {
            self.raised |= u64::from(on && kind == Preference) << index & !self.set;
            self.set |= 1 << index;
        }
    }
}

/// Whether the emulator only remembers it for a terminal, which may not have it.
pub fn is_foreign(mode: u16) -> bool {
    EARLIER_FOREIGN.contains(&mode) || row(mode).is_some_and(|(index, ..)| index >= FIRST_FOREIGN)
}

fn row(mode: u16) -> Option<(usize, bool, Kind)> {
    let index = TABLE.iter().position(|row| row.0 == mode)?;
    Some((index, TABLE[index].1, TABLE[index].2))
}

pub fn write(out: &mut Vec<u8>, mode: u16, action: u8) {
    out.extend_from_slice(b"\x1b[?");
    number(out, mode.into());
    out.push(action);
}

pub fn write_switch(out: &mut Vec<u8>, mode: u16, on: bool) {
    write(out, mode, if on { b'h' } else { b'l' });
}

/// Gives a mode the value that the terminal has saved, or this one if it saves none.
pub fn put_back(out: &mut Vec<u8>, mode: u16, otherwise: bool) {
    write_switch(out, mode, otherwise);
    write(out, mode, b'r');
}

impl Modes {
    /// `None` for a mode that is not in the table.
    pub fn get(&self, mode: u16) -> Option<bool> {
        let changed = self.changed.iter().find(|(number, _)| *number == mode);
        changed.map(|&(_, on)| on).or_else(|| row(mode).map(|(_, default, _)| default))
    }

    pub fn is_on(&self, mode: u16) -> bool {
        self.get(mode) == Some(true)
    }

    pub fn set(&mut self, mode: u16, on: bool) {
        let Some((_, default, kind)) = row(mode) else { return };
        let exclusive = kind == Tracking || kind == Encoding && on;
        let rival = |other| exclusive && row(other).is_some_and(|row| row.2 == kind);
        self.changed.retain(|&(other, _)| other != mode && !rival(other));
        if on != default || kind == Preference {
            self.changed.push((mode, on));
            // The painter sets this one early, wherever the program did.
            self.changed.sort_by_key(|&(other, _)| other != CLUSTERS);
        }
    }

    /// The mode need not be in the table.
    pub fn save(&mut self, mode: u16, on: bool) {
        match self.saved.binary_search_by_key(&mode, |&(other, _)| other) {
            Ok(at) => self.saved[at].1 = on,
            Err(at) => self.saved.insert(at, (mode, on)),
        }
    }

    pub fn saved(&self, mode: u16) -> Option<bool> {
        self.saved.iter().find(|(number, _)| *number == mode).map(|&(_, on)| on)
    }

    /// Those that are saved and not in the table.
    pub fn saved_others(&self) -> impl Iterator<Item = (u16, bool)> {
        self.saved.iter().copied().filter(|&(mode, _)| row(mode).is_none())
    }

    /// Sets the modes on a terminal that has the defaults, all but those that `skip` names.
    pub fn restore(&self, skip: &[u16], out: &mut Vec<u8>) {
        for &(mode, on) in &self.saved {
            if let Some((_, default, _)) = row(mode) {
                write_saved(out, mode, on, default);
            }
        }
        for &(mode, on) in self.changed.iter().filter(|(mode, _)| !skip.contains(mode)) {
            write_switch(out, mode, on);
        }
    }
}

/// Has a terminal save a value of a mode, which is at its default before and after.
pub fn write_saved(out: &mut Vec<u8>, mode: u16, on: bool, default: bool) {
    if on != default {
        write_switch(out, mode, on);
    }
    write(out, mode, b's');
    if on != default {
        write_switch(out, mode, default);
    }
}

/// Puts back the defaults of the common modes, and of those that have been touched.
pub fn undo(touched: TouchedModes, out: &mut Vec<u8>) {
    for (index, &(mode, default, kind)) in TABLE.iter().enumerate() {
        match kind {
            Rare | Preference if touched.set & 1 << index == 0 => {}
            Preference => put_back(out, mode, default && touched.raised & 1 << index == 0),
            _ => write_switch(out, mode, default),
        }
    }
}

/// Has a terminal that no program has changed save the user's choices, for `undo`.
pub fn save_preferences(out: &mut Vec<u8>) {
    let preferences = TABLE.iter().filter(|row| row.2 == Preference);
    csi(out, "?", &preferences.map(|row| row.0.into()).collect::<Vec<_>>(), "s");
}
