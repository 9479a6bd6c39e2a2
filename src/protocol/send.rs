//! `send`, as a client writes it and as the server reads it.

use serde::{Deserialize, Serialize};

use crate::config::bytes::Bytes;
use crate::error::Result;
use crate::key::Key;

#[derive(Default, Serialize, Deserialize)]
pub struct SendInput {
    pub name: String,
    #[serde(default)]
    pub text: Bytes,
    #[serde(default)]
    pub keys: Vec<String>,
    /// Never as a paste.
    #[serde(default)]
    pub raw: bool,
    /// The text goes on in the next request.
    #[serde(default)]
    pub more: bool,
    /// Only if an agent is ready for a prompt, and is still at this turn. That begins the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
}

/// The same, with all that takes a pass over the whole of it worked out while it was read.
#[derive(Deserialize)]
#[serde(from = "SendInput")]
pub struct Typing {
    pub name: String,
    pub text: Vec<u8>,
    pub lines: LineLengths,
    pub keys: Result<Vec<Key>>,
    pub raw: bool,
    pub more: bool,
    pub turn: Option<u64>,
}

/// Of text as a cooked terminal would gather it.
#[derive(Clone, Copy)]
pub struct LineLengths {
    pub first: usize,
    pub longest: usize,
    /// `None` if there is only one line.
    pub last: Option<usize>,
}

impl From<SendInput> for Typing {
    fn from(SendInput { name, text: Bytes(text), keys, raw, more, turn }: SendInput) -> Self {
        let mut lengths = text.split(|byte| matches!(byte, b'\n' | b'\r' | 4)).map(<[u8]>::len);
        let first = lengths.next().unwrap_or(0);
        let mut lines = LineLengths { first, longest: first, last: None };
        for length in lengths {
            lines.longest = lines.longest.max(length);
            lines.last = Some(length);
        }
        let keys = keys.iter().map(|name| Key::parse(name)).collect();
        Self { name, text, lines, keys, raw, more, turn }
    }
}
