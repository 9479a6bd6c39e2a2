//! What subscribers are told.

use serde::Serialize;

use super::activity::Activity;
use super::info::RunState;

#[derive(Serialize)]
pub struct Event<'a> {
    pub name: &'a str,
    #[serde(flatten)]
    pub change: Change<'a>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change<'a> {
    HarnessAdded,
    HarnessChanged,
    HarnessRemoved,
    HarnessStateChanged { from: RunState, to: RunState },
    HarnessExited { code: i32 },
    ReadinessChanged { ready: bool, overdue: bool },
    ViewerAttached { viewers: usize },
    ViewerDetached { viewers: usize },
    AttentionChanged { attention: bool },
    ActivityChanged(Activity),
    TitleChanged { title: Option<&'a str> },
    LabelChanged { label: Option<&'a str>, session_label: Option<&'a str> },
}
