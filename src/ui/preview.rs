//! A harness's screen, kept current by requests that the server answers when it changes.

use super::document::Document;
use super::viewer::Viewer;
use crate::client::{Client, Response};
use crate::error::Result;
use crate::protocol::reply::Captured;
use crate::protocol::request::Capture;

/// The least time between two captures, so that a flood costs little.
const PAUSE_MS: u64 = 100;

pub struct Preview {
    pub name: String,
    /// Its own connection, since only closing that ends a request that is waiting.
    pub client: Client,
    /// When to ask again; `None` while an answer is awaited, or after a refusal.
    pub due: Option<u64>,
    revision: Option<u64>,
    pub picture: Picture,
}

/// A screen as it was captured.
#[derive(Default)]
pub struct Picture {
    document: Document,
    /// The row to keep in view, if not the last.
    focus: Option<usize>,
}

impl Preview {
    pub fn open(viewer: &Viewer, name: &str) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            client: viewer.connect()?,
            due: Some(0),
            revision: None,
            picture: Picture::default(),
        })
    }

    pub fn advance(&mut self, now: u64) -> Result<()> {
        while let Some(frame) = self.client.try_receive()? {
            let Some(response) = Response::of(&frame)? else { continue };
            let Ok(answer) = response.answer::<Capture>() else { continue };
            let captured = answer.reply;
            // The name of one that has gone may be the start of another's.
            if captured.name == self.name {
                self.picture = Picture::of(&captured);
                self.revision = Some(captured.revision);
                self.due = Some(now + PAUSE_MS);
            }
        }
        if self.due.take_if(|due| now >= *due).is_some() {
            let name = self.name.clone();
            self.client.request(&Capture {
                name,
                ansi: true,
                after: self.revision,
                timeout_ms: None,
            })?;
        }
        Ok(())
    }
}

impl Picture {
    pub fn of(captured: &Captured) -> Self {
        let cursor_row = if captured.cursor.visible { captured.cursor.row } else { 0 };
        let focus = captured.alternate_screen.then_some(cursor_row);
        Self { document: Document::parse(&captured.text), focus }
    }

    /// As much as fits: the newest output, or a full-screen program's from the top to its cursor.
    pub fn rows(&self, cols: usize, height: usize) -> Vec<String> {
        let rows = self.document.rows(cols, false);
        let end = self.focus.map_or(rows.len(), |row| rows.len().min(row.saturating_add(1)));
        let shown = rows.iter().skip(end.saturating_sub(height)).take(height);
        shown.map(|row| self.document.render(row, &[])).collect()
    }
}
