//! A view, to and from a snapshot.

use super::{Live, Mode, Painting, View};
use crate::server::snapshot;
use crate::terminal::{Fence, Formats};

impl View {
    pub fn save(&self, queries: snapshot::Queries) -> snapshot::View {
        snapshot::View {
            size: self.size,
            mode: match self.mode {
                Mode::Live(Live { joining, allowance, waiting_since, full_since }) => {
                    snapshot::Mode::Live { joining, allowance, waiting_since, full_since }
                }
                Mode::CatchingUp { ref replay, behind_at } => {
                    snapshot::Mode::CatchingUp { replay: replay.clone().into(), behind_at }
                }
                Mode::Painted(_) => snapshot::Mode::Painted,
            },
            top_line: self.top_line,
            wants_skip: self.wants_skip,
            silent: self.silent,
            queries,
            answers: Vec::new(),
            divider: self.divider.clone(),
            lacks: self.lacks.0,
            has_kitty_images: self.has_kitty_images,
        }
    }

    pub fn restore(saved: snapshot::View, status_rows: usize) -> Self {
        Self {
            size: saved.size,
            mode: match saved.mode {
                snapshot::Mode::Live { joining, allowance, waiting_since, full_since } => {
                    Mode::Live(Live { joining, allowance, waiting_since, full_since })
                }
                snapshot::Mode::CatchingUp { replay, behind_at } => {
                    Mode::CatchingUp { replay: replay.into(), behind_at }
                }
                snapshot::Mode::Painted => Mode::Painted(Painting::default()),
            },
            top_line: saved.top_line,
            sent_line: saved.top_line,
            silent: saved.silent,
            wants_skip: saved.wants_skip,
            interrupted_at: None,
            fence: Fence::of(status_rows).map(Fence::inherited),
            divider: saved.divider,
            lacks: Formats(saved.lacks),
            has_kitty_images: saved.has_kitty_images,
            last_screen: None,
        }
    }
}
