//! screen's `layout`.

use super::regions::{FIRST_BLANK, is_blank};
use super::runner::Runner;
use crate::error::Result;
use crate::keeper::Key;
use crate::screenrc::{Layouts, Order};
use crate::server::attach::arrange::has_ended;
use crate::server::chores::Step;
use crate::server::reactor::HarnessId;
use crate::session::{Layout, Shelf};
use crate::supervisor::names;

fn title_of(name: Option<&str>) -> String {
    name.and_then(names::label).unwrap_or_else(|| "layout".into())
}

impl Runner<'_> {
    pub(super) fn edit_layouts(&mut self, step: Layouts) -> Result<()> {
        let mut shelf =
            self.server.harnesses.sessions.shelves.remove(&self.session).unwrap_or_default();
        let outcome = self.edit_shelf(&mut shelf, step);
        if !shelf.all.is_empty() {
            self.server.harnesses.sessions.shelves.insert(self.session.clone(), shelf);
        }
        self.server.services.keeper.mark(Key::Server);
        outcome
    }

    fn edit_shelf(&mut self, shelf: &mut Shelf<HarnessId>, step: Layouts) -> Result<()> {
        match step {
            Layouts::New(title) => {
                let at = shelf.add(title_of(title.as_deref()), Layout::of(FIRST_BLANK))?;
                self.switch(shelf, at);
            }
            Layouts::Save(name) => {
                let found = shelf.find(name.as_deref());
                let at =
                    found.or_else(|_| shelf.add(title_of(name.as_deref()), self.layout.clone()))?;
                shelf.all[at].layout = self.layout.clone();
                shelf.current = Some(shelf.all[at].number);
            }
            Layouts::Select(name) => self.switch(shelf, shelf.find(Some(&name))?),
            Layouts::Attach(name) if self.sequel.viewer.is_none() => {
                self.steps.push_back(Step::Order(Order::Layouts(Layouts::Select(name))));
            }
            Layouts::Attach(_) => {}
            Layouts::Next => self.switch(shelf, shelf.neighbour(true)?),
            Layouts::Previous => self.switch(shelf, shelf.neighbour(false)?),
            Layouts::Remove(name) => shelf.remove(shelf.find(name.as_deref())?),
            Layouts::Title(title) => {
                let at = shelf.find(None)?;
                shelf.all[at].title = title_of(Some(&title));
            }
            // Files say this before they have any.
            Layouts::AutoSave(autosaves) => {
                if let Ok(at) = shelf.find(None) {
                    shelf.all[at].autosaves = autosaves;
                }
            }
            Layouts::Show => self.sequel.message = shelf.list(),
        }
        Ok(())
    }

    fn switch(&mut self, shelf: &mut Shelf<HarnessId>, to: usize) {
        let mut layout = shelf.switch(to, &self.layout);
        for window in layout.windows().into_iter().filter(|&it| !is_blank(it)) {
            match has_ended(self.server, window) {
                true if layout.is_split() => layout.close(window),
                true => layout = Layout::of(FIRST_BLANK),
                false => {}
            }
        }
        self.layout = layout;
        self.show(self.layout.focus);
    }
}
