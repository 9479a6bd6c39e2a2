//! The names of keys that `send` takes: `Enter`, `C-c`, `M-Up`, `F5`, `x`.

use crate::error::{Error, Result};
use crate::text;

pub const SHIFT: u8 = 1;
pub const ALT: u8 = 2;
pub const CTRL: u8 = 4;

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

fn named(name: &str) -> Option<Base> {
    use Base::*;
    Some(match name.to_ascii_lowercase().as_str() {
        "enter" | "return" => Character('\r'),
        "tab" => Character('\t'),
        "esc" | "escape" => Character('\x1b'),
        "space" => Character(' '),
        "backspace" | "bspace" => Character('\x7f'),
        "up" => Cursor('A'),
        "down" => Cursor('B'),
        "right" => Cursor('C'),
        "left" => Cursor('D'),
        "end" => Cursor('F'),
        "home" => Cursor('H'),
        "insert" | "ic" => Numbered(2),
        "delete" | "del" | "dc" => Numbered(3),
        "pageup" | "pgup" | "ppage" => Numbered(5),
        "pagedown" | "pgdn" | "npage" => Numbered(6),
        other => match other.strip_prefix('f')?.parse::<u8>().ok()? {
            number @ 1..=4 => Function(char::from(b'P' + number - 1)),
            number @ 5..=12 => Numbered([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number) - 5]),
            _ => return None,
        },
    })
}

impl Key {
    pub fn parse(name: &str) -> Result<Self> {
        const MODIFIERS: [(&str, u8); 9] = [
            ("c-", CTRL),
            ("ctrl-", CTRL),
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
