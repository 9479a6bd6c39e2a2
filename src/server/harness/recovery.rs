//! A harness's two records with the keeper, and a harness from them after the loop has died.

use std::io;

use super::Harness;
use super::source::Source;
use crate::keeper::{Key, Run};
use crate::server::keeper_link::KeeperLink;
use crate::server::reactor::Reactor;
use crate::server::services::Services;
use crate::server::snapshot::{self, BulkGoes, Inherited};
use crate::sys::pty;
use crate::terminal::{Budget, INTERRUPT, Terminal};

const HISTORY_LOST: &str =
    "[harness: the server's loop died, and the history before this was lost]";

impl Harness {
    pub fn keep(&self, keeper: &mut KeeperLink) {
        keeper.keep_value(Key::Harness(self.id().0), |kept| {
            kept.bulk_goes = BulkGoes::Nowhere;
            self.save(kept).without_requests()
        });
    }

    pub fn keep_screen(&mut self, services: &mut Services, budget: &mut Budget) {
        self.screen_copy.keep(&mut self.console, services, budget);
    }

    /// With `is_culprit`, its screen may be what kills the loop, and is left empty.
    pub fn recover(
        mut saved: snapshot::Harness,
        screen: Option<snapshot::Screen>,
        is_culprit: bool,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let Some(screen) = screen else {
            // It was added in the loop's last moment, and has not run.
            let terminal = Terminal::new(80, 24, crate::config::settings::DEFAULT_SCROLLBACK);
            return Self::restore(saved, terminal, reactor, inherited);
        };
        let loaded =
            if is_culprit { None } else { Terminal::load(&screen.terminal, &screen.bytes.0) };
        let is_lost = screen.had_history || loaded.is_none();
        let mut terminal = loaded.unwrap_or_else(|| screen.terminal.empty_terminal());
        // The rest of a sequence that it was in may have been read by the loop that died.
        terminal.feed(INTERRUPT);
        if is_lost {
            terminal.add_history_note(HISTORY_LOST);
        }
        saved.console.revision = screen.revision + 1;
        saved.console.attention = screen.attention;
        saved.console.activity = screen.activity;
        saved.console.tokens = screen.tokens;
        saved.console.last_output = reactor.now();
        Self::restore(saved, terminal, reactor, inherited)
    }

    /// After `recover`, goes on with what the keeper knows of its program.
    pub fn resume(&mut self, run: Option<&Run>, services: &mut Services) {
        // The screen may be from before the last resize.
        let process = self.console.source.as_ref().and_then(Source::process);
        let size = process.and_then(|it| pty::size(&it.pty).ok());
        if let Some(size) = size.filter(|size| size[0] > 0 && size[1] > 0) {
            self.console.set_size(size, 0, &mut services.reactor);
        }
        let Some(process) = self.console.source.as_ref().and_then(Source::process) else { return };
        match run.filter(|run| run.number == process.number) {
            Some(run) => {
                process.ask_to_redraw();
                self.hear(run.clone(), services);
            }
            // The loop died before it had asked for the start, so that is done anew.
            None if !process.has_begun() => self.console.source = None,
            // It had ended before there was a keeper.
            None => {}
        }
    }
}
