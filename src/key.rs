//! Keys and their names, for `send` and for bindings: `Enter`, `C-c`, `M-Up`, `F5`, `x`.

use std::fmt::{self, Display};

use crate::error::{Error, Result};
use crate::text;

pub const SHIFT: u8 = 1;
pub const ALT: u8 = 2;
pub const CTRL: u8 = 4;
const CTRL_SHIFT: u8 = CTRL | SHIFT;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    /// Includes Enter, Tab, Esc and Backspace, by the characters that they send.
    Character(char),
    /// `CSI letter`, or `SS3 letter` in application mode.
    Cursor(char),
    /// `SS3 letter`: F1 to F4.
    Function(char),
    /// `CSI number ~`.
    Numbered(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    pub base: Base,
    pub modifiers: u8,
}

/// The first name of each is the one that is shown.
const NAMES: [(Base, &[&str]); 27] = {
    use Base::*;
    [
        (Character('\r'), &["Enter", "Return"]),
        (Character('\t'), &["Tab"]),
        (Character('\x1b'), &["Esc", "Escape"]),
        (Character(' '), &["Space"]),
        (Character('\x7f'), &["Backspace", "BSpace"]),
        (Cursor('A'), &["Up"]),
        (Cursor('B'), &["Down"]),
        (Cursor('C'), &["Right"]),
        (Cursor('D'), &["Left"]),
        (Cursor('F'), &["End"]),
        (Cursor('H'), &["Home"]),
        (Numbered(2), &["Insert", "IC"]),
        (Numbered(3), &["Delete", "Del", "DC"]),
        (Numbered(5), &["PageUp", "PgUp", "PPage"]),
        (Numbered(6), &["PageDown", "PgDn", "NPage"]),
        (Function('P'), &["F1"]),
        (Function('Q'), &["F2"]),
        (Function('R'), &["F3"]),
        (Function('S'), &["F4"]),
        (Numbered(15), &["F5"]),
        (Numbered(17), &["F6"]),
        (Numbered(18), &["F7"]),
        (Numbered(19), &["F8"]),
        (Numbered(20), &["F9"]),
        (Numbered(21), &["F10"]),
        (Numbered(23), &["F11"]),
        (Numbered(24), &["F12"]),
    ]
};

fn named(name: &str) -> Option<Base> {
    let has_it = |names: &[&str]| names.iter().any(|other| other.eq_ignore_ascii_case(name));
    NAMES.iter().find(|(_, names)| has_it(names)).map(|(base, _)| *base)
}

impl Key {
    /// A character or a control character, with no other modifier.
    pub const fn of(c: char) -> Self {
        Self { base: Base::Character(c), modifiers: 0 }
    }

    /// The one form of a key that terminals send in several. Ctrl and Shift become part of the
    /// character where they can, so `C-i` is `Tab`, and `S-a` is `A`.
    pub fn normal(self) -> Self {
        let Self { base: Base::Character(c), modifiers } = self else { return self };
        let (c, used) = match (c, modifiers & CTRL_SHIFT) {
            (' ' | '@'..='z', CTRL) => (char::from(c as u8 & 0x1f), CTRL),
            ('@' | '^' | '_', CTRL_SHIFT) => (char::from(c as u8 & 0x1f), CTRL_SHIFT),
            ('/', CTRL) => ('\x1f', CTRL),
            (_, SHIFT) if !c.is_control() => (c.to_uppercase().next().unwrap_or(c), SHIFT),
            _ => return self,
        };
        Self { base: Base::Character(c), modifiers: modifiers & !used }
    }

    /// The character that it types, if it is just that.
    pub fn character(self) -> Option<char> {
        let Self { base: Base::Character(c), modifiers: 0 } = self else { return None };
        Some(c)
    }

    /// For a control character, the character that gives it with Ctrl: `b` for Ctrl-b.
    pub fn without_ctrl(self) -> Option<char> {
        let control = self.character().filter(|&c| c < ' ')?;
        Some(char::from(control as u8 | 0x40).to_ascii_lowercase())
    }

    pub fn parse(name: &str) -> Result<Self> {
        const MODIFIERS: [(&str, u8); 10] = [
            ("c-", CTRL),
            ("ctrl-", CTRL),
            ("control-", CTRL),
            ("^", CTRL),
            ("m-", ALT),
            ("a-", ALT),
            ("alt-", ALT),
            ("meta-", ALT),
            ("s-", SHIFT),
            ("shift-", SHIFT),
        ];
        let (mut rest, mut modifiers) =
            (if name.eq_ignore_ascii_case("btab") { "S-Tab" } else { name }, 0);
        while let Some((form, bit)) = MODIFIERS.iter().find(|(form, _)| {
            let start = rest.get(..form.len()).map(|start| start.replace('+', "-"));
            rest.len() > form.len() && start.is_some_and(|start| start.eq_ignore_ascii_case(form))
        }) {
            (rest, modifiers) = (&rest[form.len()..], modifiers | bit);
        }
        let single = rest.parse::<char>().ok().filter(|c| !c.is_control());
        let single = single.map(|c| if modifiers & CTRL != 0 { c.to_ascii_lowercase() } else { c });
        let base = single.map(Base::Character).or_else(|| named(rest)).ok_or_else(|| {
            Error::usage(format!("unknown key '{}'", text::cut(name, 60))).next(
                "give one character, Enter, Tab, Esc, Space, Backspace, Up, Down, Left, Right, Home, \
                 End, Insert, Delete, PageUp, PageDown or F1 to F12, after any of C-, M- and S-",
            )
        })?;
        Ok(Self { base, modifiers })
    }
}

/// As people say it, and as `parse` reads it: `Ctrl-b`, `Alt-Up`, `F12`.
impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (bit, name) in [(CTRL, "Ctrl-"), (ALT, "Alt-"), (SHIFT, "Shift-")] {
            if self.modifiers & bit != 0 {
                f.write_str(name)?;
            }
        }
        match (NAMES.iter().find(|(base, _)| *base == self.base), self.base) {
            (Some((_, names)), _) => f.write_str(names[0]),
            (None, Base::Character('\0')) => f.write_str("Ctrl-Space"),
            (None, Base::Character(c)) => match Self::of(c).without_ctrl() {
                Some(letter) => write!(f, "Ctrl-{letter}"),
                None => write!(f, "{c}"),
            },
            (None, _) => f.write_str("that key"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_key_has_one_name_that_reads_back() {
        for (form, name) in [
            ("^B", "Ctrl-b"),
            ("C-i", "Tab"),
            ("ctrl+@", "Ctrl-Space"),
            ("S-a", "A"),
            ("M-C-x", "Alt-Ctrl-x"),
            ("c-LEFT", "Ctrl-Left"),
            ("f12", "F12"),
            ("`", "`"),
            ("§", "§"),
        ] {
            let key = Key::parse(form).unwrap().normal();
            assert_eq!(key.to_string(), name);
            assert_eq!(Key::parse(name).unwrap().normal(), key);
        }
    }
}
