//! screen's commands that choose or open the window that a region shows, and putting the layout
//! that results into effect.

use super::regions::is_blank;
use super::runner::{HEAVY, Runner, refusal};
use crate::error::{Code, Error, Result};
use crate::keeper::Key;
use crate::screenrc::NewWindow;
use crate::server::attach::{arrange, nesting, screen_windows};
use crate::server::harness::Harness;
use crate::server::reactor::HarnessId;
use crate::server::scratchpad;
use crate::session::Layout;

impl Runner<'_> {
    pub(super) fn show(&mut self, window: HarnessId) {
        self.layout.show(window);
        self.has_new_layout = true;
        if !is_blank(window) {
            self.window = window;
        }
    }

    /// A window by its number, its title, or the start of that.
    pub(super) fn find(&self, name: &str) -> Result<HarnessId> {
        let numbered = self.windows().find(|it| it.place.number.to_string() == name);
        let titled = || self.windows().find(|it| screen_windows::title(it) == name);
        let is_number = name.parse::<u32>().is_ok();
        let begun =
            || self.windows().find(|it| !is_number && screen_windows::title(it).starts_with(name));
        let found = numbered.or_else(titled).or_else(begun).map(Harness::id);
        let missing = || Error::new(Code::UnknownHarness, format!("there is no window {name}"));
        found.ok_or_else(|| missing().next("`windows` lists them"))
    }

    /// The next or the previous window by number. Those that have a region are passed over.
    pub(super) fn neighbour(&self, is_onward: bool) -> Result<HarnessId> {
        let (number, in_view) = (self.harness()?.place.number, self.layout.windows());
        let hidden = self.windows().filter(|it| !in_view.contains(&it.id()));
        let distance = |it: &&Harness| it.place.number.wrapping_sub(number);
        let found =
            if is_onward { hidden.min_by_key(distance) } else { hidden.max_by_key(distance) };
        found
            .map(Harness::id)
            .ok_or_else(|| refusal("there is no other window", "`screen` opens one"))
    }

    pub(super) fn open(&mut self, window: &NewWindow) -> Result<HarnessId> {
        self.spend(HEAVY)?;
        let request = screen_windows::request_beside(self.harness()?, window, &self.profile);
        let (id, _) = scratchpad::run(self.server, self.connection, &request, None)?;
        if window.logs || self.profile.logs {
            self.turn_log(id, Some(true))?;
        }
        Ok(id)
    }

    pub(super) fn take_spare_shell(&mut self) -> bool {
        let focus = self.layout.focus;
        self.viewer_mut().and_then(|it| it.spare_shell.take_if(|it| *it == focus)).is_some()
    }

    /// A region cannot stay blank. For a viewer it gets a hidden window or a shell; else it goes.
    pub(super) fn arrange(&mut self) -> Result<()> {
        for blank in self.layout.windows().into_iter().filter(|&it| is_blank(it)) {
            let hidden = self.neighbour(true).ok();
            let shell = if hidden.is_none() && self.viewer().is_some() {
                Some(self.open(&NewWindow::default())?)
            } else {
                None
            };
            if let Some(viewer) = self.viewer_mut() {
                viewer.spare_shell = shell;
            }
            let (focus, window) = (self.layout.focus, hidden.or(shell));
            match window {
                Some(window) => {
                    self.layout.show(blank);
                    self.layout.show(window);
                    self.layout.show(if focus == blank { window } else { focus });
                }
                None if self.layout.is_split() => self.layout.close(blank),
                None => self.layout = Layout::of(self.window),
            }
        }
        self.window = self.layout.focus;
        let Some(viewer) = self.viewer() else {
            self.server.harnesses.sessions.remember(&self.session, &self.layout);
            self.server.services.keeper.mark(Key::Server);
            return Ok(());
        };
        let (connection, host) = (viewer.connection, nesting::host_of_viewer(self.server, viewer));
        for window in self.layout.windows() {
            nesting::check(self.server, window, host)?;
        }
        if self.layout != viewer.layout {
            arrange::arrange(self.server, connection, self.layout.clone());
        }
        Ok(())
    }
}
