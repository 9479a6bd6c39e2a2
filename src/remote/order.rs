//! A command line on its way through ssh and a login shell of any kind.
//!
//! Shells disagree on quoting, and some cannot carry a newline or a byte that is not UTF-8. So the
//! words travel as one word of URL-safe base64, each ended by a NUL. Machines differ in their
//! versions of harness, so this form must stay readable.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rand::TryRng;
use serde_json::json;

use super::marks;
use crate::protocol::far_link::NearEnd;
use crate::sys::{account, clock};

/// The far end is called with this and the packed order.
pub const FLAG: &str = "--relayed";

/// The line's status if it was to have a terminal, and has none.
pub const NO_TERMINAL: i32 = 125;

/// Carries the `NearEnd`. It is not in the order, whose form an older far end must still read.
const NEAR_END_VARIABLE: &str = "HARNESS_NEAR_END";

/// The PATH of a command that ssh runs seldom has the user's own folders. The folder that
/// `install` uses comes first.
const PLACES: &str =
    r#""$HOME/.local/bin/harness" harness "$HOME/bin/harness" "$HOME/.cargo/bin/harness""#;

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
    /// Random. The server finds the viewer by it after a reconnect, and the far end's marks carry it.
    pub token: String,
    pub stage: Stage,
    pub words: Vec<OsString>,
}

impl Order {
    /// The line for the login shell, with no terminal. On stdout, a mark ends the login's greeting.
    pub fn shell_line(&self) -> String {
        self.line_for(&[marks::greeted_command(&self.token), self.search()])
    }

    /// The same with a terminal. If that is refused, sshd runs the line all the same.
    pub fn terminal_line(&self, near_end: &NearEnd) -> String {
        let packed = BASE64_URL_SAFE_NO_PAD.encode(json!(near_end).to_string());
        self.line_for(&[
            format!("[ -t 0 ] || exit {NO_TERMINAL}"),
            format!("export {NEAR_END_VARIABLE}={packed}"),
            self.search(),
        ])
    }

    /// Has sh take these steps, with the order as `$1`. sh, csh and fish all leave the text in single
    /// quotes alone, if it has no `!`, newline or double backslash.
    pub fn line_for(&self, steps: &[String]) -> String {
        format!("exec sh -c '{}' sh {}", steps.join("; "), self.pack())
    }

    fn search(&self) -> String {
        format!(
            r#"for h in {PLACES}; do command -v "$h" >/dev/null && exec "$h" {FLAG} "$1"; done; {}; exit 127"#,
            marks::machine_command(&self.token, "uname"),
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

pub fn new_token() -> String {
    let fallback = |_| clock::monotonic_ms() << 22 | u64::from(std::process::id());
    format!("{:016x}", rand::rngs::SysRng.try_next_u64().unwrap_or_else(fallback))
}

/// The JSON that came beside the order. No program is to inherit it.
pub fn take_near_end() -> Option<OsString> {
    let packed = account::variable(NEAR_END_VARIABLE)?;
    account::set_variable(NEAR_END_VARIABLE.as_ref(), None);
    Some(OsStr::from_bytes(&BASE64_URL_SAFE_NO_PAD.decode(packed.as_bytes()).ok()?).into())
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
