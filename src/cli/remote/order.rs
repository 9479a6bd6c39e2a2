//! A command line on its way through ssh and a login shell of any kind.
//!
//! Shells disagree on quoting, and some cannot carry a newline or a byte that is not UTF-8. So the
//! words travel as one word of URL-safe base64, each ended by a NUL. Machines differ in their
//! versions of harness, so this form must stay readable.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::marks;

/// The far end is called with this and the packed order.
pub const FLAG: &str = "--relayed";

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
/// The PATH of a command that ssh runs seldom has the user's own folders.
const PLACES: &str =
    r#"harness "$HOME/.local/bin/harness" "$HOME/bin/harness" "$HOME/.cargo/bin/harness""#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    First,
    /// The link dropped before anything was painted.
    Resume,
    /// The terminal still shows what the last link painted.
    Repaint,
}

#[derive(Debug, PartialEq)]
pub struct Order {
    /// Names this stay to the server, and its marks to us.
    pub token: String,
    pub stage: Stage,
    pub words: Vec<OsString>,
}

impl Order {
    /// The line for the login shell. sh, csh and fish all leave these single quotes' text alone.
    pub fn shell_line(&self) -> String {
        format!(
            "exec sh -c 'for h in {PLACES}; do command -v \"$h\" >/dev/null && exec \"$h\" {FLAG} \"$1\"; done; {}; exit 127' sh {}",
            marks::missing_command(&self.token),
            self.pack()
        )
    }

    fn pack(&self) -> String {
        let mut bytes = format!("{}\0{}\0", self.token, self.stage as u8).into_bytes();
        for word in &self.words {
            bytes.extend_from_slice(word.as_bytes());
            bytes.push(0);
        }
        let (mut packed, mut bits, mut count) = (String::new(), 0_usize, 0);
        // The extra byte pushes the last bits out, and too little of it is written to be read back.
        for (at, &byte) in bytes.iter().chain(&[0]).enumerate() {
            (bits, count) = (bits << 8 | usize::from(byte), count + 8);
            while count >= 6 && (at < bytes.len() || count > 8) {
                count -= 6;
                packed.push(DIGITS[bits >> count & 63].into());
            }
        }
        packed
    }

    pub fn unpack(packed: &OsStr) -> Option<Self> {
        let (mut bytes, mut bits, mut count) = (Vec::new(), 0_usize, 0);
        for digit in packed.as_bytes() {
            (bits, count) =
                (bits << 6 | DIGITS.iter().position(|known| known == digit)?, count + 6);
            if count >= 8 {
                count -= 8;
                bytes.push((bits >> count) as u8);
            }
        }
        let mut words = bytes.strip_suffix(&[0])?.split(|&byte| byte == 0);
        let token = str::from_utf8(words.next()?).ok()?.to_owned();
        let stage = match words.next()? {
            b"0" => Stage::First,
            b"1" => Stage::Resume,
            b"2" => Stage::Repaint,
            _ => return None,
        };
        Some(Self {
            token,
            stage,
            words: words.map(|word| OsStr::from_bytes(word).into()).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_and_length_comes_back() {
        let bytes: Vec<u8> = (1..=255).rev().collect();
        for length in 0..=bytes.len() {
            let words = vec!["".into(), OsStr::from_bytes(&bytes[..length]).into(), "".into()];
            let stage = [Stage::First, Stage::Resume, Stage::Repaint][length / 3 % 3];
            let order = Order { token: "t".into(), stage, words };
            assert_eq!(Order::unpack(order.pack().as_ref()), Some(order));
        }
    }
}
