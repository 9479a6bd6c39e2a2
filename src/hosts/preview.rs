//! When to ask a host for the screen that the picker shows. One capture is open at a time, and the
//! host answers it once the screen has changed.

use crate::error::Code;
use crate::protocol::reply::Captured;
use crate::protocol::request::Capture;

/// The least time between two captures, and the time after one that was refused.
const PAUSE_MS: u64 = 150;
const RETRY_MS: u64 = 2000;
/// A capture that waits for a change cannot be taken back, so it lapses.
const CAPTURE_MS: u64 = 5000;

pub struct Preview {
    pub name: String,
    /// Of the last screen that came.
    revision: Option<u64>,
    /// The id of the open request.
    awaited: Option<u64>,
    due: u64,
}

impl Preview {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), revision: None, awaited: None, due: 0 }
    }

    /// When the next request is to go. `None` while one is open.
    pub fn due(&self) -> Option<u64> {
        self.awaited.is_none().then_some(self.due)
    }

    /// `send` makes the request, and returns its id.
    pub fn ask(&mut self, send: impl FnOnce(&Capture) -> u64) {
        let (name, after) = (self.name.clone(), self.revision);
        let timeout_ms = after.map(|_| CAPTURE_MS);
        self.awaited = Some(send(&Capture { name, ansi: true, after, timeout_ms }));
    }

    /// Returns whether this is a screen to show.
    pub fn take_screen(&mut self, id: u64, captured: &Captured, now: u64) -> bool {
        if self.awaited.take_if(|awaited| *awaited == id).is_none() {
            return false;
        }
        self.due = now + PAUSE_MS;
        // If the harness has gone, the server may take its name as the start of another's.
        if captured.name != self.name {
            return false;
        }
        self.revision = Some(captured.revision);
        true
    }

    /// A refusal of any other request changes nothing.
    pub fn take_refusal(&mut self, id: u64, code: Code, now: u64) {
        if self.awaited.take_if(|awaited| *awaited == id).is_some() {
            self.due = now + if code == Code::Timeout { PAUSE_MS } else { RETRY_MS };
        }
    }

    /// The server is another, which knows neither the request nor the revision.
    pub fn start_over(&mut self) {
        self.awaited = None;
        self.revision = None;
    }
}
