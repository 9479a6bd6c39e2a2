//! A harness's screen, kept current by requests that the server answers when it changes.

use serde_json::Value;

use super::Setting;
use super::document::Document;
use crate::client::Client;
use crate::error::Result;
use crate::json::object;
use crate::protocol::frame::Kind;

/// The least time between two captures, so that a flood costs little.
const PAUSE_MS: u64 = 100;

pub struct Preview {
    pub name: String,
    /// Its own connection, since only closing that ends a request that is waiting.
    pub client: Client,
    /// When to ask again; `None` while an answer is awaited, or after a refusal.
    pub due: Option<u64>,
    revision: Option<u64>,
    document: Document,
    /// The row to keep in view, if not the last.
    focus: Option<usize>,
}

impl Preview {
    pub fn open(setting: &Setting, name: &str) -> Result<Self> {
        let (client, document) = (setting.client()?, Document::default());
        Ok(Self { name: name.into(), client, due: Some(0), revision: None, document, focus: None })
    }

    pub fn advance(&mut self, now: u64) -> Result<()> {
        while let Some(frame) = self.client.try_receive()? {
            let data = &frame.json::<Value>()?["data"];
            // The name of one that has gone may be the start of another's.
            if frame.kind == Kind::Response && data["name"] == self.name.as_str() {
                self.document = Document::parse(data["text"].as_str().unwrap_or_default());
                let cursor =
                    data["cursor"]["row"].as_u64().filter(|_| data["cursor"]["visible"] == true);
                self.focus =
                    (data["alternate_screen"] == true).then(|| cursor.unwrap_or(0) as usize);
                (self.revision, self.due) = (data["revision"].as_u64(), Some(now + PAUSE_MS));
            }
        }
        if self.due.take_if(|due| now >= *due).is_some() {
            let fields = object! { "name": self.name, "ansi": true, "after": self.revision };
            self.client.request("capture", fields)?;
        }
        Ok(())
    }

    /// As much as fits: the newest output, or a full-screen program's from the top to its cursor.
    pub fn rows(&self, cols: usize, height: usize) -> Vec<String> {
        let rows = self.document.rows(cols, false);
        let end = self.focus.map_or(rows.len(), |row| rows.len().min(row + 1));
        let shown = rows.iter().skip(end.saturating_sub(height)).take(height);
        shown.map(|row| self.document.render(row, &[])).collect()
    }
}
