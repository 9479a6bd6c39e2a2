//! What the two ends of `--host` tell each other during an attach, so that it outlasts the link.
//!
//! The far end speaks in marks, among the terminal's bytes, and the near end takes them out. A mark
//! is RS, the stay's token, a word and RS. The token keeps a program's output, or another `--host`
//! inside this one, from being taken for a mark.
//!
//! The server cannot know how much of what it wrote got through. So it puts whatever scrolls the
//! terminal between `Hold` and `At`, and the near end shows all of that or none of it. The terminal
//! is then always at the last `Place` that came.

use serde::{Deserialize, Serialize};

use super::attach::{Trail, Visit};

pub const EDGE: u8 = 0x1e;
/// Shows that the link works. Terminals ignore it, and one byte can go between any two others.
pub const BEAT: u8 = 0;

/// What a near end that understands these marks sends with its order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NearEnd {
    /// Where its terminal is in each harness that it has shown, the latest last.
    pub visits: Vec<Visit>,
    /// How often it wants a `BEAT`.
    pub beat_ms: Option<u64>,
}

impl NearEnd {
    pub fn trail(&self) -> Trail {
        let in_scrollback = self.visits.last().map(|visit| visit.name.clone());
        Trail { visits: self.visits.clone(), in_scrollback, ..Trail::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub visit: Visit,
    /// The visit's line belongs at the cursor. Otherwise it is the first of the screen.
    pub is_mid_replay: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// What came before on stdout was the login's greeting.
    Greeted,
    /// The login worked, and harness has the order.
    Began,
    Finished(u8),
    /// What `uname -sm` says. It comes in place of `Began` where there is no harness.
    Machine(String),
    /// The terminal is about to be a viewer. These name the prefix, and the keys that detach after it.
    Viewing(Vec<String>),
    Hold,
    At(Place),
    /// Ends a hold whose `At` may have been thrown away.
    Release,
}

impl Mark {
    pub fn text(&self, token: &str) -> String {
        let word = match self {
            Self::Greeted => "G".into(),
            Self::Began => "B".into(),
            Self::Finished(code) => format!("F{code}"),
            Self::Machine(machine) => format!("M{machine}"),
            Self::Viewing(keys) => format!("V{}", keys.join(" ")),
            Self::Hold => "H".into(),
            Self::At(Place { visit: Visit { name, line }, is_mid_replay }) => {
                format!("{}{line} {name}", if *is_mid_replay { 'C' } else { 'T' })
            }
            Self::Release => "R".into(),
        };
        format!("\x1e{token}{word}\x1e")
    }

    /// `None` for a mark from a later version.
    pub fn parse(word: &[u8]) -> Option<Self> {
        Some(match str::from_utf8(word).ok()?.split_at_checked(1)? {
            ("G", _) => Self::Greeted,
            ("B", _) => Self::Began,
            ("F", code) => Self::Finished(code.parse().ok()?),
            ("M", machine) => Self::Machine(machine.into()),
            ("V", keys) => Self::Viewing(keys.split_whitespace().map(String::from).collect()),
            ("H", _) => Self::Hold,
            (kind @ ("C" | "T"), place) => {
                let (line, name) = place.split_once(' ')?;
                let visit = Visit { name: name.into(), line: line.parse().ok()? };
                Self::At(Place { visit, is_mid_replay: kind == "C" })
            }
            ("R", _) => Self::Release,
            _ => return None,
        })
    }
}
