//! Keys under mode 9001, which Windows Terminal sends as
//! `CSI virtual key ; scan code ; character ; is down ; modifiers ; repeats _`.

const ALT_KEYS: u32 = 0b11;
const CTRL_KEYS: u32 = 0b1100;
const SHIFT_KEY: u32 = 0b1_0000;
/// Any of kitty's codes for a modifier will do.
const MODIFIER: u32 = 57441;

/// The same key in the kitty protocol: what stands before its final byte, and that byte.
pub fn as_kitty_key(values: &[u8]) -> Option<(String, u8)> {
    let mut fields = str::from_utf8(values).ok()?.split(';').map(|it| it.parse().unwrap_or(0_u32));
    let [key, _scan_code, character, is_down, state] = [(); 5].map(|()| fields.next().unwrap_or(0));
    let (mut shift, mut alt) = (state & SHIFT_KEY != 0, state & ALT_KEYS != 0);
    let mut ctrl = state & CTRL_KEYS != 0;
    let (name, action) = match (key, character) {
        (16..=18 | 20 | 91 | 92 | 144 | 160..=165, _) => (MODIFIER.to_string(), b'u'),
        (8, _) => ("127".into(), b'u'),
        (9 | 13 | 27 | 32, _) => (key.to_string(), b'u'),
        (33..=40 | 45 | 46 | 112..=123, 0) => function_key(key),
        (65..=90, ..32) => ((key + 32).to_string(), b'u'),
        (_, 28..32) => ((character + 64).to_string(), b'u'),
        (48..=57, 0) => (key.to_string(), b'u'),
        _ => {
            // The character says it all, and AltGr counts as Ctrl and Alt.
            shift = false;
            if ctrl && alt {
                ctrl = false;
                alt = false;
            }
            let place = if (65..=90).contains(&key) { key + 32 } else { character };
            (format!("{character}::{place}"), b'u')
        }
    };
    let modifiers = 1 + u32::from(shift) + 2 * u32::from(alt) + 4 * u32::from(ctrl);
    Some((format!("{name};{modifiers}:{}", if is_down == 0 { 3 } else { 1 }), action))
}

fn function_key(key: u32) -> (String, u8) {
    let number = match key {
        33 | 34 => key - 28,
        35..=40 => return ("1".into(), b"FHDACB"[key as usize - 35]),
        45 | 46 => key - 43,
        112..=116 => key - 101,
        117..=121 => key - 100,
        _ => key - 99,
    };
    (number.to_string(), b'~')
}
