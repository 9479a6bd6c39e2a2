//! screen's commands that tell something.

use super::runner::{HEAVY, Runner};
use crate::error::Result;
use crate::screenrc;
use crate::server::attach::screen_windows;
use crate::server::harness::Harness;

impl Runner<'_> {
    fn format(&self, format: &str, window: &Harness) -> String {
        screen_windows::format(self.server, self.viewer(), window, format)
    }

    pub(super) fn say(&mut self, format: &str) -> Result<()> {
        self.sequel.message = self.format(format, self.harness()?);
        Ok(())
    }

    pub(super) fn say_of_each(&mut self, format: &str) -> Result<()> {
        self.spend(self.windows().count() * HEAVY / 2)?;
        self.sequel.message = self.windows().map(|window| self.format(format, window)).collect();
        Ok(())
    }

    pub(super) fn say_windows(&mut self) -> Result<()> {
        let harness = self.harness()?;
        let windows = screen_windows::listed(self.server, self.viewer(), harness);
        let current = self.viewer().map(|_| harness.place.number);
        self.sequel.message = screenrc::window_list(&windows, current);
        Ok(())
    }

    pub(super) fn say_info(&mut self) -> Result<()> {
        let terminal = &self.harness()?.console.terminal;
        let ((row, col, _), (cols, rows)) = (terminal.cursor(), terminal.size());
        let history = terminal.scrollback();
        self.say(&format!("({},{})/({cols},{rows})+{history} UTF-8 %n(%t)", col + 1, row + 1))
    }
}
