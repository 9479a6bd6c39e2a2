//! The private modes that are only remembered. One table drives restoring and undoing them.
//!
//! They are restored in the order in which the program last set them, because terminals settle
//! conflicts between mouse modes in different ways.

use super::style::number;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Undone always, since a dead link may have left it behind.
    Common,
    /// Common, and it turns the others of its kind off.
    Tracking,
    Encoding,
    /// Undone only if the program has touched it.
    Rare,
    /// Rare, and its default is the user's choice, so "off" is restored too.
    Preference,
}

use Kind::*;

pub const CURSOR_KEYS: u16 = 1;
pub const CURSOR_VISIBLE: u16 = 25;
pub const REVERSE_WRAP: u16 = 45;
pub const ALLOW_132_COLUMNS: u16 = 40;
pub const FOCUS_REPORTS: u16 = 1004;
pub const BRACKETED_PASTE: u16 = 2004;
pub const THEME_REPORTS: u16 = 2031;
pub const SIZE_REPORTS: u16 = 2048;
pub const CLUSTERS: u16 = 2027;

/// Number, default, kind.
const TABLE: [(u16, bool, Kind); 27] = [
    (CURSOR_KEYS, false, Common),
    (5, false, Common), // Reverse video.
    (9, false, Tracking),
    (12, false, Preference), // Blinking cursor.
    (CURSOR_VISIBLE, true, Common),
    (ALLOW_132_COLUMNS, false, Rare),
    (REVERSE_WRAP, false, Rare),
    (66, false, Rare),       // Application keypad.
    (67, false, Preference), // Backspace sends BS.
    (80, false, Rare),       // Sixel scrolling.
    (1000, false, Tracking),
    (1002, false, Tracking),
    (1003, false, Tracking),
    (1004, false, Common), // Focus reports.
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
    (2031, false, Common), // Reports of the colour scheme.
    (2048, false, Common), // Reports of the size.
    (7727, false, Rare),   // mintty's application Esc.
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Modes {
    changed: Vec<(u16, bool)>,
    /// What XTSAVE has saved.
    saved: Vec<(u16, bool)>,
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

    /// Returns the bit by which `undo` knows that this mode needs it; 0 if it always does.
    pub fn set(&mut self, mode: u16, on: bool) -> u32 {
        let Some((index, default, kind)) = row(mode) else { return 0 };
        let exclusive = kind == Tracking || kind == Encoding && on;
        let rival = |other| exclusive && row(other).is_some_and(|row| row.2 == kind);
        self.changed.retain(|&(other, _)| other != mode && !rival(other));
        if on != default || kind == Preference {
            self.changed.push((mode, on));
            // The painter sets this one early, wherever the program did.
            self.changed.sort_by_key(|&(other, _)| other != CLUSTERS);
        }
        u32::from(matches!(kind, Rare | Preference)) << index
    }

    pub fn save(&mut self, mode: u16) {
        self.saved.retain(|&(other, _)| other != mode);
        self.saved.extend(self.get(mode).map(|on| (mode, on)));
    }

    pub fn saved(&self, mode: u16) -> Option<bool> {
        self.saved.iter().find(|(number, _)| *number == mode).map(|&(_, on)| on)
    }

    /// Sets the modes on a terminal that has the defaults, all but those that `skip` names.
    pub fn restore(&self, skip: &[u16], out: &mut Vec<u8>) {
        for &(mode, on) in &self.saved {
            let differs = row(mode).is_some_and(|(_, default, _)| default != on);
            if differs {
                write_switch(out, mode, on);
            }
            write(out, mode, b's');
            if differs {
                write_switch(out, mode, !on);
            }
        }
        for &(mode, on) in self.changed.iter().filter(|(mode, _)| !skip.contains(mode)) {
            write_switch(out, mode, on);
        }
    }
}

/// Puts back the defaults of the common modes, and of those whose bits are in `touched`.
pub fn undo(touched: u32, out: &mut Vec<u8>) {
    for (index, &(mode, default, kind)) in TABLE.iter().enumerate() {
        if !matches!(kind, Rare | Preference) || touched & 1 << index != 0 {
            write_switch(out, mode, default);
        }
    }
}
