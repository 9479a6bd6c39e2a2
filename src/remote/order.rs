//! A command line on its way through ssh and a login shell of any kind.
//!
//! Shells disagree on quoting, and some cannot carry a newline or a byte that is not UTF-8. So the
//! words travel as one word of URL-safe base64, each ended by a NUL. Machines differ in their
//! versions of harness, so this form must stay readable.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::marks;

/// The far end is called with this and the packed order.
pub const FLAG: &str = "--relayed";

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
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    }

    pub fn unpack(packed: &OsStr) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(packed.as_bytes()).ok()?;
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
    fn the_packed_form_is_url_safe_and_has_no_padding() {
        let order = Order { token: "t".into(), stage: Stage::Resume, words: vec!["~~~???".into()] };
        assert_eq!(order.pack(), "dAAxAH5-fj8_PwA");
    }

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
