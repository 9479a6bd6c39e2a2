//! What is said of one harness.

use crate::protocol::activity::{Activity, Source, State};
use crate::server::reactor::{ConnectionId, HarnessId};
use crate::text;

const NAME_COLS: usize = 40;
const MESSAGE_COLS: usize = 200;

pub enum News {
    /// It is blocked, is done or has an error.
    State(State),
    /// A shell is back at its prompt after this command, whose status is not known.
    Ended(Option<String>),
    Bell,
    Exit(i32),
}

/// It holds all the facts, since its harness may be gone by the time that it is told.
pub struct Alert {
    pub harness: HarnessId,
    pub news: News,
    pub name: String,
    pub label: Option<String>,
    pub session: String,
    pub window: u32,
    /// Those that showed it at the time, and so have seen for themselves.
    pub viewers: Vec<ConnectionId>,
    pub is_running: bool,
    pub activity: Activity,
}

impl Alert {
    pub fn is_blocked(&self) -> bool {
        matches!(self.news, News::State(State::Blocked))
    }

    /// Only these are told to a viewer with screen's keys, which has screen's own messages.
    pub fn is_from_agent(&self) -> bool {
        matches!(self.news, News::State(_)) && !self.activity.source.is_some_and(Source::is_shell_s)
    }

    fn event(&self) -> &'static str {
        match self.news {
            News::State(state) => state.name(),
            News::Ended(_) | News::Exit(0) => "done",
            News::Exit(_) => "error",
            News::Bell => "bell",
        }
    }

    /// One line of inert text.
    pub fn line(&self) -> String {
        let what = match &self.news {
            News::State(State::Error) => "has failed".into(),
            News::State(state) => format!("is {}", state.name()),
            News::Ended(command) => {
                format!("has finished {}", command.as_deref().unwrap_or("a command"))
            }
            News::Bell if self.activity.message.is_some() => "says".into(),
            News::Bell => "rang".into(),
            News::Exit(code) => format!("exited with status {code}"),
        };
        let who = self.label.as_ref().unwrap_or(&self.name);
        let shorten = |text: &str, cols| text::cut(&text::inert(text), cols);
        let message =
            self.activity.message.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        format!("{} {}", shorten(who, NAME_COLS), shorten(&(what + &message), MESSAGE_COLS))
    }

    /// For `notify`. What does not apply is empty.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let Activity { state, kind, message, .. } = &self.activity;
        let code = if let News::Exit(code) = self.news { code.to_string() } else { String::new() };
        vec![
            ("HARNESS_EVENT", self.event().into()),
            ("HARNESS_TEXT", self.line()),
            ("HARNESS_NAME", self.name.clone()),
            ("HARNESS_LABEL", text::inert(self.label.as_deref().unwrap_or_default())),
            ("HARNESS_SESSION", self.session.clone()),
            ("HARNESS_WINDOW", self.window.to_string()),
            ("HARNESS_VIEWERS", self.viewers.len().to_string()),
            ("HARNESS_ACTIVITY", state.map_or("", State::name).into()),
            ("HARNESS_ACTIVITY_KIND", kind.map_or("", |kind| kind.name()).into()),
            ("HARNESS_MESSAGE", text::inert(message.as_deref().unwrap_or_default())),
            ("HARNESS_EXIT_CODE", code),
        ]
    }
}
