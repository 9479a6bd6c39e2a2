//! Gathering a save of one session, over as many rounds as its new rows take to copy.
//!
//! A program that is told to end may clear its screen and its history, and a viewer closes the
//! regions of windows that have ended. Neither may replace a good save.

use std::collections::HashMap;
use std::path::Path;

use crate::protocol::Profile;
use crate::server::harness::Harness;
use crate::server::harness::registry::Harnesses;
use crate::server::reactor::HarnessId;
use crate::server::snapshot;
use crate::stored::file::{self, Contents, Loaded};
use crate::stored::record::{Blocks, Layout, Node, Picture, Session};
use crate::terminal::Budget;

/// A window with fewer rows than its last save is believed if its program is still running after
/// this long. With the pause between saves, that stays under five seconds.
const SHRINK_MS: u64 = 1500;
const WINDOW_WORK: usize = 30_000;

/// The last save.
#[derive(Default)]
pub struct Saved {
    pub session: Session,
    /// By the names of its windows.
    pub looks: HashMap<String, Look>,
    /// `None` unless this loop has written it.
    pub contents: Option<Contents>,
    /// All its blocks, from when it is read back until the next save.
    pub read_back: Option<Blocks>,
}

impl Saved {
    /// What a file holds, so that no save is made without knowing what it replaces. It can block.
    pub fn read(path: &Path) -> Self {
        let Ok(Loaded { mut session, blocks, .. }) = file::read(path) else {
            return Self { read_back: Some(Blocks::new()), ..Self::default() };
        };
        let read_back = Some(session.set_keys_apart(blocks));
        let look = Look { revision: None, shrank_at: None };
        let looks = session.windows.iter().map(|it| (it.name.clone(), look)).collect();
        Self { session, looks, contents: None, read_back }
    }
}

#[derive(Clone, Copy)]
pub struct Look {
    /// The revision that the picture shows, if that is known.
    pub revision: Option<u64>,
    pub shrank_at: Option<u64>,
}

#[derive(Default)]
pub struct Draft {
    pictures: HashMap<String, Picture>,
    pub looks: HashMap<String, Look>,
    /// Those that the file does not have.
    pub blocks: Blocks,
    /// A picture has been held back, and is to be looked at again.
    pub is_doubtful: bool,
}

pub fn stored<'a>(harnesses: &'a Harnesses, session: &str) -> impl Iterator<Item = &'a Harness> {
    harnesses.windows_of(session).filter(|window| window.is_stored())
}

/// One that has scrolled on with a full history may have a row less, and has cleared nothing.
fn has_shrunk(old: &Picture, new: &Picture) -> bool {
    let has_gone_on = new.top_line > old.top_line
        && new.history_rows() >= old.history_rows().min(new.scrollback as u64);
    new.height() < old.height() && !has_gone_on
}

impl Draft {
    /// Returns the session once it has a picture of every window.
    pub fn advance(
        &mut self,
        name: &str,
        saved: &Saved,
        harnesses: &mut Harnesses,
        now: u64,
        budget: &mut Budget,
    ) -> Option<Session> {
        let is_stopping = harnesses.is_stopping();
        let lacking = stored(harnesses, name).filter(|it| !self.pictures.contains_key(it.name()));
        for id in lacking.map(Harness::id).collect::<Vec<_>>() {
            let window = harnesses.get_mut(id).filter(|_| !budget.is_spent())?;
            budget.spend(WINDOW_WORK);
            window.note_folder();
            let is_cut_off = is_stopping || window.is_cut_off();
            let (picture, look) = self.look_at(window, is_cut_off, saved, now, budget)?;
            self.pictures.insert(window.name().into(), picture);
            self.looks.insert(window.name().into(), look);
        }
        let pictures = std::mem::take(&mut self.pictures);
        Some(describe(name, pictures, saved.session.layout.as_ref(), harnesses))
    }

    fn look_at(
        &mut self,
        window: &Harness,
        is_cut_off: bool,
        saved: &Saved,
        now: u64,
        budget: &mut Budget,
    ) -> Option<(Picture, Look)> {
        let old = saved.session.windows.iter().find(|it| it.name == window.name());
        let old = old.map(|it| &it.picture).zip(saved.looks.get(window.name()).copied());
        let revision = Some(window.console.revision);
        if let Some((picture, look)) = old.filter(|(_, look)| look.revision == revision) {
            return Some((picture.clone(), look));
        }
        let picture = self.copy(window, saved.contents.as_ref(), budget)?;
        if let Some((old, look)) = old.filter(|(old, _)| has_shrunk(old, &picture)) {
            let shrank_at = look.shrank_at.unwrap_or(now);
            if is_cut_off || now < shrank_at + SHRINK_MS {
                self.is_doubtful |= !is_cut_off;
                return Some((old.clone(), Look { shrank_at: Some(shrank_at), ..look }));
            }
        }
        Some((picture, Look { revision, shrank_at: None }))
    }

    fn copy(
        &mut self,
        window: &Harness,
        contents: Option<&Contents>,
        budget: &mut Budget,
    ) -> Option<Picture> {
        let (terminal, mut copies) = (&window.console.terminal, Vec::new());
        let is_new =
            |key| !self.blocks.contains_key(&key) && !contents.is_some_and(|it| it.has(key));
        let history = terminal.copy_history(budget, is_new, &mut copies);
        self.blocks.extend(copies);
        let history = history?.into_iter().map(Into::into).collect();
        let (screen, bytes) = terminal.copy_screen(budget);
        self.blocks.insert(screen.key, bytes);
        let (cols, rows) = terminal.size();
        Some(Picture {
            cols,
            rows,
            scrollback: terminal.scrollback(),
            first_line: terminal.first_line(),
            top_line: terminal.top_line(),
            history,
            screen: screen.into(),
        })
    }
}

/// The session as it is now, with these pictures.
pub fn describe(
    name: &str,
    mut pictures: HashMap<String, Picture>,
    old_layout: Option<&Layout>,
    harnesses: &Harnesses,
) -> Session {
    let place = stored(harnesses, name).next().map(|first| &first.place);
    let without_secrets = |profile: &Profile| Profile {
        pid: None,
        variables: Vec::new(),
        registers: Vec::new(),
        ..profile.clone()
    };
    let record = |it: &Harness| Some(it.record(pictures.remove(it.name())?));
    Session {
        name: name.into(),
        label: place.and_then(|it| it.session_label.clone()),
        profile: place.and_then(|it| it.profile.as_deref()).map(without_secrets),
        layout: better_layout(layout_of(name, harnesses), old_layout, harnesses),
        windows: stored(harnesses, name).filter_map(record).collect(),
    }
}

fn layout_of(session: &str, harnesses: &Harnesses) -> Option<Layout> {
    let snapshot::Layout { nodes, focus, zoomed, .. } = harnesses.sessions.save_layout(session)?;
    let name = |id| harnesses.get(HarnessId(id)).map_or("", Harness::name).to_owned();
    let node = |node| match node {
        snapshot::Node::Region(id) => Node::Region(name(id)),
        snapshot::Node::Split { side_by_side, parts } => Node::Split { side_by_side, parts },
    };
    let nodes = nodes.into_iter().map(|(share, it)| (share, node(it))).collect();
    Some(Layout { nodes, focus: name(focus), zoomed })
}

/// The old one, if the new one is smaller for want of a window that has been cut off.
fn better_layout(
    new: Option<Layout>,
    old: Option<&Layout>,
    harnesses: &Harnesses,
) -> Option<Layout> {
    let count = new.as_ref().map_or(0, |it| it.windows().count());
    let is_missed = |name: &str| {
        harnesses.named(name).is_some_and(|it| it.is_stored() && it.is_cut_off())
            && new.as_ref().is_none_or(|new| new.windows().all(|other| other != name))
    };
    let is_better = |old: &&Layout| old.windows().count() > count && old.windows().any(is_missed);
    old.filter(is_better).cloned().or(new)
}
