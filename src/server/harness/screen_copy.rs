//! The keeper's copy of a screen: when to renew it, and writing it.
//!
//! A screen of the usual size is written at once. A larger one is painted over many turns, while
//! its program waits, so that the copy is of one moment. A thread then makes the record.

use super::console::Console;
use crate::config::bytes::Bytes;
use crate::keeper::Key;
use crate::server::reactor::{Pending, Task};
use crate::server::services::Services;
use crate::server::snapshot;
use crate::terminal::{Budget, CatchUp, ScreenPaint};

/// The copy of a screen that keeps changing is renewed this long after it was last painted.
const SCREEN_AGE_MS: u64 = 500;

#[derive(Default)]
pub struct ScreenCopy {
    /// What the last copy shows, or the one that is being made.
    revision: Option<u64>,
    not_before: u64,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    Painting(ScreenPaint, Vec<u8>),
    Encoding(Option<Pending<Vec<u8>>>),
    /// It waits for room on the link.
    Encoded(Vec<u8>),
}

impl ScreenCopy {
    /// In the harness's turn. Returns when it next needs one.
    pub fn advance(&mut self, console: &mut Console, services: &mut Services) -> Option<u64> {
        let key = Key::Screen(console.id.0);
        match &mut self.stage {
            Stage::Idle if self.revision == Some(console.revision) => {}
            Stage::Idle if services.now() < self.not_before => return Some(self.not_before),
            Stage::Idle => services.keeper.mark(key),
            Stage::Painting(..) => {
                // Output waits for the paint, but a resize does not.
                if self.revision != Some(console.revision) {
                    self.begin(console);
                }
                if let Some(screen) = self.paint(console, services, &mut Budget::of_turn()) {
                    let task = Task::Harness(console.id);
                    let work = services.reactor.workers().run(task, || encode(screen));
                    self.stage = Stage::Encoding(Some(work));
                }
                return Some(services.now());
            }
            Stage::Encoding(work) => {
                if let Some(record) = Pending::take(work) {
                    self.stage = Stage::Encoded(record);
                    services.keeper.mark(key);
                }
            }
            Stage::Encoded(_) => {}
        }
        None
    }

    /// Sends a copy, or sees that one is being made. Its work is taken from `budget`.
    pub fn keep(&mut self, console: &mut Console, services: &mut Services, budget: &mut Budget) {
        let (key, task) = (Key::Screen(console.id.0), Task::Harness(console.id));
        match &mut self.stage {
            Stage::Idle => {
                self.begin(console);
                // One of its own, so that what others have spent does not make this screen large.
                let mut own = Budget::of_turn();
                match self.paint(console, services, &mut own) {
                    Some(screen) => services.keeper.keep(key, &encode(screen), &[]),
                    None => services.reactor.wake(task),
                }
                budget.spend(Budget::of_turn().left() - own.left());
            }
            Stage::Painting(..) | Stage::Encoding(_) => {}
            Stage::Encoded(record) => {
                services.keeper.keep_large(key, std::mem::take(record));
                self.stage = Stage::Idle;
                // The screen may have changed meanwhile.
                services.reactor.wake(task);
            }
        }
    }

    fn begin(&mut self, console: &Console) {
        let (terminal, mut bytes) = (&console.terminal, Vec::new());
        let start = CatchUp::new(terminal.top_line(), terminal.size().0);
        self.stage = Stage::Painting(start.begin_screen(terminal, &mut bytes), bytes);
        self.revision = Some(console.revision);
    }

    /// Returns the screen once all of it is painted.
    fn paint(
        &mut self,
        console: &mut Console,
        services: &Services,
        budget: &mut Budget,
    ) -> Option<snapshot::Screen> {
        let Stage::Painting(paint, bytes) = &mut self.stage else { return None };
        console.is_being_copied = !paint.advance(&console.terminal, budget, bytes);
        if console.is_being_copied {
            return None;
        }
        let mut bytes = std::mem::take(bytes);
        self.stage = Stage::Idle;
        self.not_before = services.now() + SCREEN_AGE_MS;
        Some(snapshot::Screen {
            terminal: console.terminal.save_painted(&mut bytes),
            bytes: Bytes(bytes),
            had_history: console.terminal.first_line() < console.terminal.top_line(),
            revision: console.revision,
            attention: console.attention(),
            activity: console.save_activity(),
            tokens: console.tokens.save(),
        })
    }
}

fn encode(screen: snapshot::Screen) -> Vec<u8> {
    snapshot::write_record(|_| screen).0
}
