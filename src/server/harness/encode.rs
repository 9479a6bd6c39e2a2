//! Keys and pastes as a terminal in the program's modes would send them.

use crate::key::{ALT, Base, CTRL, Key, SHIFT};
use crate::terminal::InputModes;

pub const PASTE_START: &[u8] = b"\x1b[200~";
pub const PASTE_END: &[u8] = b"\x1b[201~";

const KITTY_ALL_KEYS: u8 = 8;

pub fn key(Key { base, modifiers }: Key, modes: InputModes) -> String {
    let held = modifiers + 1;
    match base {
        Base::Character(c) => character(c, modifiers, modes),
        // In the kitty protocol, F3 gives way to the cursor report.
        Base::Function('R') if modes.kitty_flags != 0 => {
            key(Key { base: Base::Numbered(13), modifiers }, modes)
        }
        Base::Cursor(letter) | Base::Function(letter) if modifiers != 0 => {
            format!("\x1b[1;{held}{letter}")
        }
        Base::Cursor(letter) if !modes.application_cursor => format!("\x1b[{letter}"),
        Base::Cursor(letter) | Base::Function(letter) => format!("\x1bO{letter}"),
        Base::Numbered(number) if modifiers != 0 => format!("\x1b[{number};{held}~"),
        Base::Numbered(number) => format!("\x1b[{number}~"),
    }
}

fn character(c: char, modifiers: u8, modes: InputModes) -> String {
    let is_text = !c.is_control() && modifiers & !SHIFT == 0;
    let is_ambiguous = !is_text && (modifiers != 0 || c == '\x1b');
    if modes.kitty_flags & KITTY_ALL_KEYS != 0 || modes.kitty_flags != 0 && is_ambiguous {
        let shift = if c.is_ascii_uppercase() { SHIFT } else { 0 };
        return match (c.to_ascii_lowercase() as u32, modifiers | shift) {
            (code, 0) => format!("\x1b[{code}u"),
            (code, modifiers) => format!("\x1b[{code};{}u", modifiers + 1),
        };
    }
    if (c, modifiers) == ('\t', SHIFT) {
        return "\x1b[Z".into();
    }
    if modes.modify_other_keys >= 2 && !is_text && modifiers != 0 {
        return format!("\x1b[27;{};{}~", modifiers + 1, c as u32);
    }
    let sent = match c {
        ' ' | '@'..='z' if modifiers & CTRL != 0 => char::from(c as u8 & 0x1f),
        '/' if modifiers & CTRL != 0 => '\x1f',
        '?' if modifiers & CTRL != 0 => '\x7f',
        '\x7f' if modifiers & CTRL != 0 => '\x08',
        _ if modifiers & SHIFT != 0 => c.to_ascii_uppercase(),
        _ => c,
    };
    if modifiers & ALT != 0 { format!("\x1b{sent}") } else { sent.into() }
}

/// Text that cannot end the paste that it is in. `before` is the end of the text so far.
pub fn pasteable(before: &[u8], text: &[u8]) -> Vec<u8> {
    let joined = [before, text].concat();
    let mut safe = Vec::with_capacity(joined.len());
    let mut kept_from = 0;
    for at in memchr::memmem::find_iter(&joined, PASTE_END) {
        // Any of the tildes after it would complete the mark.
        let tilde = at + PASTE_END.len() - 1;
        safe.extend_from_slice(&joined[kept_from..tilde]);
        kept_from = tilde + joined[tilde..].iter().take_while(|&&byte| byte == b'~').count();
    }
    safe.extend_from_slice(&joined[kept_from..]);
    safe.drain(..before.len().min(safe.len()));
    safe
}

pub fn paste(text: &[u8], modes: InputModes) -> Vec<u8> {
    match modes.bracketed_paste && !text.is_empty() {
        true => [PASTE_START, &pasteable(b"", text), PASTE_END].concat(),
        false => text.to_vec(),
    }
}
