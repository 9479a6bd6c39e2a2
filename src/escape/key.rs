//! The parameters of a key that is sent as a control sequence.
//!
//! The kitty protocol sends `CSI code:shifted:base ; modifiers:event u`, and modifyOtherKeys sends
//! `CSI 27 ; modifiers ; code ~`. Arrows and function keys have their modifiers in the same place.

use super::win32;

/// Shift, Alt, Ctrl, Super, Hyper and Meta, without Caps Lock and Num Lock.
const HELD_MODIFIERS: u32 = 63;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KeyParameters {
    /// The first parameter, which names the key of `CSI number ~`.
    pub number: Option<u32>,
    /// The key's code point, in the two encodings that have one.
    pub code: Option<u32>,
    /// What the key gives with Shift.
    pub shifted: Option<u32>,
    /// The key at the same place in the US layout.
    pub base_layout: Option<u32>,
    /// A bit for each modifier that is held, as in `key::Key`.
    pub modifiers: u8,
    pub is_release: bool,
}

impl KeyParameters {
    /// Reads what stands between `CSI` and the final byte. `None` if a code is due and missing.
    pub fn parse(values: &[u8], action: u8) -> Option<Self> {
        if action == b'_' {
            let (values, action) = win32::as_kitty_key(values)?;
            return Self::parse(values.as_bytes(), action);
        }
        let field = |index: usize, part: usize| -> Option<u32> {
            let text = values.split(|&b| b == b';').nth(index)?.split(|&b| b == b':').nth(part)?;
            str::from_utf8(text).ok()?.parse().ok()
        };
        let number = field(0, 0);
        let code = match (action, number) {
            (b'u', _) => Some(number?),
            (b'~', Some(27)) => Some(field(2, 0)?),
            _ => None,
        };
        Some(Self {
            number,
            code,
            shifted: field(0, 1),
            base_layout: field(0, 2),
            modifiers: (field(1, 0).unwrap_or(1).saturating_sub(1) & HELD_MODIFIERS) as u8,
            is_release: field(1, 1) == Some(3),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::{CTRL, SHIFT};

    #[test]
    fn both_encodings_give_the_code_and_the_modifiers_without_locks() {
        for (values, action) in [("98;5", b'u'), ("98;133", b'u'), ("27;5;98", b'~')] {
            let key = KeyParameters::parse(values.as_bytes(), action).unwrap();
            assert_eq!((key.code, key.modifiers, key.is_release), (Some(98), CTRL, false));
        }
        assert_eq!(KeyParameters::parse(b"27;5", b'~'), None);
    }

    #[test]
    fn alternate_keys_and_releases_are_read() {
        let key = KeyParameters::parse(b"1080:1048:98;2:3", b'u').unwrap();
        assert_eq!((key.shifted, key.base_layout), (Some(1048), Some(98)));
        assert_eq!((key.modifiers, key.is_release), (SHIFT, true));
    }
}
