//! screen's commands that change one window, or the numbers of all.

use super::runner::{Runner, refusal};
use crate::error::Result;
use crate::keeper::Key;
use crate::screenrc;
use crate::server::harness::Harness;
use crate::server::reactor::HarnessId;
use crate::server::services::Services;
use crate::supervisor::names;

impl Runner<'_> {
    pub(super) fn work_on_window(&mut self, work: impl FnOnce(&mut Harness, &mut Services)) {
        self.server.services.keeper.mark(Key::Harness(self.window.0));
        self.server.harnesses.work_on(self.window, &mut self.server.services, work);
    }

    pub(super) fn set_title(&mut self, title: &str) {
        let label = names::label(title);
        self.work_on_window(|it, services| {
            // A client takes a label that is the session's name for no title.
            if it.is_scratch() {
                it.definition.description.clone_from(&label);
            }
            it.set_label(label, services);
        });
    }

    pub(super) fn renumber(&mut self, number: u32) {
        self.server.harnesses.renumber(self.window, number, &mut self.server.services);
    }

    pub(super) fn bump(&mut self, is_onward: bool) -> Result<()> {
        let own = self.harness()?.place.number;
        let numbers = self.windows().map(|it| it.place.number);
        let other = match is_onward {
            true => numbers.filter(|&it| it > own).min(),
            false => numbers.filter(|&it| it < own).max(),
        };
        self.renumber(
            other.ok_or_else(|| refusal("there is no window that way", "see `windows`"))?,
        );
        Ok(())
    }

    pub(super) fn collapse(&mut self) {
        let windows: Vec<HarnessId> = self.windows().map(Harness::id).collect();
        for (number, window) in (0..).zip(windows) {
            self.server.harnesses.renumber(window, number, &mut self.server.services);
        }
    }

    pub(super) fn clear(&mut self) {
        self.work_on_window(|it, services| {
            it.console.show(b"\x1b[H\x1b[2J", &mut services.reactor)
        });
    }

    pub(super) fn reset(&mut self) {
        self.work_on_window(|it, services| {
            let mut undo = Vec::new();
            it.console.terminal.undo().write(&mut undo);
            it.console.show(&undo, &mut services.reactor);
        });
    }

    pub(super) fn monitor(&mut self, wish: Option<bool>) -> Result<()> {
        let monitors = wish.unwrap_or(!self.harness()?.console.screen.monitors);
        self.work_on_window(|it, _| {
            it.console.screen.monitors = monitors;
            it.console.screen.has_activity &= monitors;
        });
        let how = if monitors { "now" } else { "no longer" };
        self.sequel.notice = format!("this window is {how} monitored for activity");
        Ok(())
    }

    pub(super) fn silence(&mut self, wish: Option<bool>) -> Result<()> {
        let watches = wish.unwrap_or(self.harness()?.console.screen.silence_s.is_none());
        self.watch_silence(watches.then(|| screenrc::silence_wait_s(&self.profile)));
        Ok(())
    }

    pub(super) fn watch_silence(&mut self, seconds: Option<u32>) {
        self.work_on_window(|it, _| it.console.screen.watch_silence(seconds));
        self.sequel.notice = match seconds {
            Some(seconds) => format!("this window is now monitored for {seconds} s of silence"),
            None => "this window is no longer monitored for silence".into(),
        };
    }
}
