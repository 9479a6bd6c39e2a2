//! Tells the near end of `--host` where its terminal is; see `protocol/far_link.rs`.

use crate::protocol::far_link::{Mark, Place};
use crate::protocol::{Attach, Visit};

pub struct Places {
    token: String,
    /// The harness in focus. It is empty after an upgrade, until the viewer's first turn.
    name: String,
    /// The row that it was last told is at the top of the screen.
    top_line: Option<u64>,
}

impl Places {
    /// `None` for a terminal that would show the marks.
    pub fn of(options: &Attach) -> Option<Self> {
        let token = options.token.clone().filter(|_| options.marks_places)?;
        Some(Self { token, name: String::new(), top_line: None })
    }

    pub fn follow(&mut self, name: &str) {
        if self.name != name {
            self.name = name.into();
            self.top_line = None;
        }
    }

    pub fn is_news(&self, top_line: u64) -> bool {
        !self.name.is_empty() && self.top_line != Some(top_line)
    }

    pub fn write(&self, mark: &Mark, out: &mut Vec<u8>) {
        out.extend_from_slice(mark.text(&self.token).as_bytes());
    }

    pub fn write_place(&mut self, line: u64, is_mid_replay: bool, out: &mut Vec<u8>) {
        self.top_line = (!is_mid_replay).then_some(line);
        let visit = Visit { name: self.name.clone(), line };
        self.write(&Mark::At(Place { visit, is_mid_replay }), out);
    }
}
