//! A terminal that is painted from the screen, at a bounded rate, with a message on its last row.

use crate::terminal::{Mirror, Terminal};
use crate::text;

const FRAME_MS: u64 = 16;

/// What the terminal has been sent. A new one assumes nothing.
#[derive(Default)]
pub struct Painting {
    mirror: Mirror,
    revision: Option<u64>,
    message: Option<String>,
    next_frame: u64,
}

impl Painting {
    pub fn shows(&self, revision: u64, message: Option<&str>) -> bool {
        self.revision == Some(revision) && self.message.as_deref() == message
    }

    pub fn next_frame(&self) -> u64 {
        self.next_frame
    }

    /// Writes what has changed, unless the last frame was too recent.
    pub fn update(
        &mut self,
        terminal: &Terminal,
        revision: u64,
        message: Option<&str>,
        size: [u16; 4],
        now: u64,
        out: &mut Vec<u8>,
    ) {
        if self.shows(revision, message) || now < self.next_frame {
            return;
        }
        let cols = usize::from(size[0]);
        if message.is_none() {
            self.remove_message(terminal, size, out);
        }
        self.mirror.update(terminal, cols, size[1].into(), out);
        if let Some(message) = message {
            let bar = text::fit(&format!(" {message}"), cols);
            out.extend_from_slice(
                format!("\x1b[?25l\x1b[9999H\x1b[2K\x1b[7m{bar}\x1b[0m").as_bytes(),
            );
        }
        self.revision = Some(revision);
        self.message = message.map(String::from);
        self.next_frame = now + FRAME_MS;
    }

    /// Brings back what a message has covered. The mirror knows nothing of it, so it starts anew.
    pub fn remove_message(&mut self, terminal: &Terminal, size: [u16; 4], out: &mut Vec<u8>) {
        if self.message.take().is_some() {
            self.mirror = Mirror::default();
            self.mirror.update(terminal, size[0].into(), size[1].into(), out);
        }
    }

    /// After an undo, takes the cursor to the start of a free row below what is shown.
    pub fn park(&self, out: &mut Vec<u8>) {
        self.mirror.park(out);
    }
}
