//! The key that a terminal means by a character or a sequence.

use crate::escape::key::KeyParameters;
use crate::escape::win32;
use crate::key::{ALT, Base, CTRL, Key, SHIFT};

/// What Shift gives in the US layout, for a terminal that sends the key and does not say.
const UNSHIFTED: &str = "`1234567890-=[]\\;',./";
const SHIFTED: &str = "~!@#$%^&*()_+{}|:\"<>?";
/// Kitty numbers the keys that have no character from the private use area.
const KEYPAD_ENTER: u32 = 57414;
const NO_CHARACTERS: std::ops::Range<u32> = 0xe000..0xf900;

/// In its normal form. With `by_place`, a key of a layout that is not Latin is taken for the Latin
/// one at its place, if the terminal says.
pub fn identify(sent: &[u8], by_place: bool) -> Option<Key> {
    let key = match sent {
        [0x1b, b'[', values @ .., b'_'] => {
            let (values, action) = win32::as_kitty_key(values)?;
            of_sequence(values.as_bytes(), action, by_place)?
        }
        [0x1b, b'[', values @ .., action] => of_sequence(values, *action, by_place)?,
        &[0x1b, b'O', letter] => Key { base: of_letter(letter)?, modifiers: 0 },
        [0x1b, rest @ ..] if !rest.is_empty() => Key { modifiers: ALT, ..identify(rest, false)? },
        _ => Key::of(str::from_utf8(sent).ok()?.parse().ok()?),
    };
    Some(key.normal())
}

fn of_letter(letter: u8) -> Option<Base> {
    match letter {
        b'A'..=b'D' | b'F' | b'H' => Some(Base::Cursor(letter.into())),
        b'P'..=b'S' => Some(Base::Function(letter.into())),
        b'M' => Some(Base::Character('\r')),
        _ => None,
    }
}

fn of_sequence(values: &[u8], action: u8, by_place: bool) -> Option<Key> {
    let key = KeyParameters::parse(values, action)?;
    let modifiers = key.modifiers;
    let base = match (action, key.code, key.number) {
        (_, Some(KEYPAD_ENTER), _) => Base::Character('\r'),
        (_, Some(code), _) if NO_CHARACTERS.contains(&code) => return None,
        (_, Some(code), _) => {
            let is_foreign = code > 127 && (by_place || modifiers & CTRL != 0);
            let place = key.base_layout.filter(|_| is_foreign);
            let c = char::from_u32(place.unwrap_or(code))?;
            let told = key.shifted.filter(|_| place.is_none()).and_then(char::from_u32);
            let usual = UNSHIFTED.find(c).filter(|_| action == b'u');
            let shifted = told.or(usual.and_then(|at| SHIFTED.chars().nth(at)));
            Base::Character(shifted.filter(|_| modifiers & SHIFT != 0).unwrap_or(c))
        }
        (b'~', _, Some(1 | 7)) => Base::Cursor('H'),
        (b'~', _, Some(4 | 8)) => Base::Cursor('F'),
        (b'~', _, Some(number @ 11..=14)) => of_letter(b'P' + number as u8 - 11)?,
        (b'~', _, number) => Base::Numbered(number?.try_into().ok()?),
        (b'Z', ..) => return Some(Key { base: Base::Character('\t'), modifiers: SHIFT }),
        _ => of_letter(action)?,
    };
    Some(Key { base, modifiers })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_the_same_in_every_encoding() {
        for (name, forms) in [
            ("F12", &["\x1b[24~", "\x1b[24;129~", "\x1b[123;88;0;1;0;1_"][..]),
            ("Ctrl-b", &["\x02", "\x1b[66;48;2;1;40;1_"]),
            ("@", &["@", "\x1b[50;3;64;1;16;1_", "\x1b[81;16;64;1;9;1_"]),
            ("Enter", &["\r", "\x1b[13;28;13;1;0;1_"]),
            ("F1", &["\x1bOP", "\x1b[P", "\x1b[11~"]),
            ("Up", &["\x1b[A", "\x1bOA", "\x1b[1;1:1A"]),
            ("Ctrl-Left", &["\x1b[1;5D", "\x1b[37;75;0;1;264;1_"]),
            ("%", &["%", "\x1b[53;2u", "\x1b[53:37;2u", "\x1b[27;2;37~"]),
            ("Alt-a", &["\x1ba", "\x1b[97;3u", "\x1b[27;3;97~"]),
            ("Ctrl-^", &["\x1e", "\x1b[54:94;6u"]),
            ("§", &["§", "\x1b[167u"]),
            ("Q", &["Q", "\x1b[1081:1049:113;2u"]),
        ] {
            for form in forms {
                assert_eq!(identify(form.as_bytes(), true).unwrap().to_string(), name, "{form:?}");
            }
        }
        assert_eq!(identify(b"\x1b[1081::113u", false), Some(Key::of('й')));
    }
}
