//! Gemini CLI saves a conversation as `tmp/PROJECT/chats/session-TIME-ID.jsonl`, with the first
//! eight digits of its id, and keeps no file open.
//!
//! So a run is given its first id. In `tmp/PROJECT/logs.json`, all that is typed in that run stays
//! under that id, even after `/clear` has made another. The conversation is then the one that holds
//! what has been typed since.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::command::is_id;
use super::files;
use super::run::{Found, Run};
use crate::text::{self, has_word};

const CLEARING: &str = "/clear /new";
const SWITCHING: &str = "/clear /new /resume /chat";

/// Times are RFC 3339 in UTC, so they are compared as text.
struct Typed {
    at: String,
    text: String,
}

impl Typed {
    fn is_among(&self, commands: &str) -> bool {
        self.text.split_whitespace().next().is_some_and(|word| has_word(commands, word))
    }
}

#[derive(Default)]
pub struct Gemini {
    project: Option<PathBuf>,
    is_first_saved: bool,
}

impl Gemini {
    pub fn look(&mut self, home: &Path, run: &Run) -> Found {
        let Some(first) = run.trace.as_deref().filter(|id| is_id(id)) else {
            return Found::Nothing;
        };
        if self.project.is_none() {
            let mut projects = files::entries(&home.join("tmp"));
            self.project = projects.find(|project| chats_of(project, first).next().is_some());
        }
        let Some(project) = &self.project else { return Found::Nothing };
        // It is rewritten in place, so it may be caught empty.
        let Some(typed) = typed_in(project, first, run.began) else { return Found::Nothing };
        if let Some(at) = typed.iter().rposition(|it| it.is_among(SWITCHING)) {
            return match holder_of(project, &typed[at], &typed[at + 1..], run.began) {
                Some(id) => Found::Saved(id),
                None if typed[at].is_among(CLEARING) => Found::Cleared,
                None => Found::Nothing,
            };
        }
        self.is_first_saved = self.is_first_saved
            || chats_of(project, first).any(|chat| !prompts_in(&chat).is_empty());
        if self.is_first_saved { Found::Saved(first.into()) } else { Found::Nothing }
    }
}

fn chats_of(project: &Path, id: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let mark = format!("-{}.json", &id[..8]);
    files::entries(&project.join("chats")).filter(move |chat| files::name(chat).contains(&mark))
}

fn typed_in(project: &Path, id: &str, since: u64) -> Option<Vec<Typed>> {
    let since = text::timestamp(since).replace('Z', "");
    let log = files::json(&files::read(&project.join("logs.json")));
    let own = log.as_array()?.iter().filter(|entry| entry["sessionId"] == id);
    Some(own.filter_map(|it| typed(it, &it["message"])).filter(|it| it.at >= since).collect())
}

fn typed(record: &Value, text: &Value) -> Option<Typed> {
    Some(Typed { at: record["timestamp"].as_str()?.into(), text: text.as_str()?.trim().into() })
}

/// A chat's file begins with a message that Gemini has written in the user's name.
fn prompts_in(chat: &Path) -> Vec<Typed> {
    let bytes = files::read(chat);
    let messages = files::lines(&bytes).filter(|line| files::holds(line, r#""type":"user""#));
    let messages = messages.map(files::json).filter_map(|it| typed(&it, &it["content"][0]["text"]));
    messages.filter(|it| !it.text.starts_with("<session_context>")).collect()
}

/// The chat that holds most of these prompts. Of equals, the first that was begun after the switch.
fn holder_of(project: &Path, switch: &Typed, prompts: &[Typed], since: u64) -> Option<String> {
    if prompts.is_empty() {
        return None;
    }
    let is_recent = |chat: &PathBuf| files::is_written_since(chat, since);
    let ranked = files::entries(&project.join("chats")).filter(is_recent).filter_map(|chat| {
        let header = files::first_record(&chat);
        let began = header["startTime"].as_str()?.to_owned();
        if switch.is_among(CLEARING) && began < switch.at || header["kind"] == "subagent" {
            return None;
        }
        let held = prompts_in(&chat);
        let is_missing =
            |it: &&Typed| !held.iter().any(|held| held.at >= it.at && held.text == it.text);
        let missing = prompts.iter().filter(is_missing).count();
        let id = header["sessionId"].as_str().filter(|id| is_id(id))?;
        (missing < prompts.len()).then(|| (missing, began, id.to_owned()))
    });
    ranked.min().map(|(_, _, id)| id)
}
