//! What a program is doing, and the request that waits for that.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use crate::escape::status::{Kind, State};
use crate::text;

/// The signal that has decided, best first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// OSC 7501.
    Report,
    Title,
    Screen,
    /// A shell's prompt marks.
    Marks,
    Foreground,
}

impl Source {
    pub const ALL: [Self; 5] =
        [Self::Report, Self::Title, Self::Screen, Self::Marks, Self::Foreground];

    pub fn name(self) -> &'static str {
        match self {
            Self::Report => "osc7501",
            Self::Title => "title",
            Self::Screen => "screen",
            Self::Marks => "prompt_marks",
            Self::Foreground => "foreground",
        }
    }

    /// Whether it tells of a shell and its commands, and not of an agent.
    pub fn is_shell_s(self) -> bool {
        matches!(self, Self::Marks | Self::Foreground)
    }
}

/// In JSON, each of these enums is the string that its `name` gives.
macro_rules! words {
    ($($word:ty),*) => {$(
        impl Serialize for $word {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(self.name())
            }
        }

        impl<'de> Deserialize<'de> for $word {
            fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
                let name = String::deserialize(value)?;
                let names = Self::ALL.map(Self::name).join(", ");
                let unknown = || format!("'{}' is not one of {names}", text::cut(&name, 40));
                let found = Self::ALL.into_iter().find(|word| word.name() == name);
                found.ok_or_else(|| serde::de::Error::custom(unknown()))
            }
        }
    )*};
}

words!(State, Kind, Source);

/// A word from a later server is as good as none.
fn if_known<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    value: D,
) -> Result<Option<T>, D::Error> {
    Ok(T::deserialize(serde_json::Value::deserialize(value)?).ok())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    #[serde(rename = "activity", deserialize_with = "if_known")]
    pub state: Option<State>,
    #[serde(rename = "activity_kind", deserialize_with = "if_known")]
    pub kind: Option<Kind>,
    #[serde(rename = "activity_source", deserialize_with = "if_known")]
    pub source: Option<Source>,
    /// How long it has been in that state.
    #[serde(rename = "activity_s")]
    pub seconds: Option<u64>,
    pub message: Option<String>,
}

impl Activity {
    /// Such as `blocked 2m`. That a shell is at its prompt is no news.
    pub fn at_a_glance(&self) -> Option<String> {
        let is_shell_s = self.source.is_some_and(Source::is_shell_s);
        let state = self.state.filter(|&state| state != State::Idle || !is_shell_s)?;
        Some(format!("{} {}", state.name(), text::age(self.seconds?)))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct WaitActivity {
    pub name: String,
    pub states: Vec<State>,
    /// A state counts once `turn` is at least this. Without it, one from before the last `send`
    /// does not.
    pub from_turn: Option<u64>,
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reached {
    pub name: String,
    #[serde(flatten)]
    pub activity: Activity,
    /// Grows whenever the program takes up work, ends it or is blocked.
    pub turn: u64,
    /// What is typed now goes to a shell.
    pub at_shell: bool,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_word_from_a_later_server_is_unknown() {
        let fields = json!({ "activity": "dreaming", "activity_source": "title", "message": "z" });
        let activity: Activity = crate::json::read(&fields).unwrap();
        assert_eq!((activity.state, activity.source), (None, Some(Source::Title)));
        assert_eq!(activity.message.as_deref(), Some("z"));
    }
}
