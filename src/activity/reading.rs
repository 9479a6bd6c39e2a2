//! What one signal says.

use crate::escape::status::Record;
use crate::protocol::activity::{Kind, Source, State};

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub state: State,
    pub kind: Option<Kind>,
    pub source: Source,
    pub message: Option<String>,
    /// What was seen, for `describe`.
    pub reason: String,
}

impl Reading {
    pub fn new(state: State, source: Source, reason: impl Into<String>) -> Self {
        Self { state, kind: None, source, message: None, reason: reason.into() }
    }

    pub fn of_record(record: &Record) -> Self {
        let who = if record.app.is_empty() { "the program" } else { &record.app };
        let part = if record.id.is_empty() { String::new() } else { format!(" of {}", record.id) };
        let progress = record.progress.map(|percent| format!("{percent}%")).unwrap_or_default();
        let texts = [&record.message, &record.title, &progress];
        Self {
            kind: record.kind,
            message: texts.into_iter().find(|text| !text.is_empty()).cloned(),
            ..Self::new(record.state, Source::Report, format!("{who} says so{part}"))
        }
    }
}
