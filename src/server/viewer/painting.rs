//! A terminal that is painted from the screen, at a bounded rate.

use super::shown::Scene;
use crate::terminal::{Mirror, Terminal};

pub const FRAME_MS: u64 = 16;

/// What the terminal has been sent. A new one assumes nothing.
#[derive(Default)]
pub struct Painting {
    mirror: Mirror,
    revision: Option<u64>,
    last_row: Option<String>,
    /// The revision at which a frame began that is still under way.
    begun: Option<u64>,
    next_frame: u64,
}

impl Painting {
    pub fn shows(&self, scene: &Scene) -> bool {
        self.begun.is_none()
            && self.revision == Some(scene.revision)
            && self.last_row.as_deref() == scene.last_row
    }

    pub fn next_frame(&self) -> u64 {
        self.next_frame
    }

    /// Writes what has changed, unless the last frame was too recent. `size` is the window's, and
    /// `last_row` is the place of the terminal's last row.
    pub fn update(
        &mut self,
        scene: &Scene,
        size: (usize, usize),
        last_row: usize,
        now: u64,
        out: &mut Vec<u8>,
    ) {
        if self.shows(scene) || now < self.next_frame {
            return;
        }
        let hides_cursor = last_row < size.1 && scene.terminal.cursor().0 >= last_row;
        let place = if scene.is_notice && hides_cursor { 0 } else { last_row };
        let own_row = scene.last_row.map(|text| (place, text));
        self.begun.get_or_insert(scene.revision);
        if self.mirror.update_with(scene.terminal, size, own_row, out) {
            self.revision = self.begun.take();
            self.last_row = scene.last_row.map(String::from);
            self.next_frame = now + FRAME_MS;
        }
    }

    /// Brings back what a message has covered.
    pub fn remove_message(&mut self, terminal: &Terminal, size: (usize, usize), out: &mut Vec<u8>) {
        if self.last_row.take().is_some() {
            self.mirror.uncover(terminal, size, out);
        }
    }

    /// After an undo, takes the cursor to the start of a free row below what is shown.
    pub fn park(&self, out: &mut Vec<u8>) {
        self.mirror.park(out);
    }
}
