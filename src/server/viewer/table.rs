//! The viewers together, in the order in which they last attached, resized or typed.
//!
//! Of a harness's viewers, the last that may write sets the size and is the only one that can be
//! live. So a dead link never pins either.

use std::collections::BTreeMap;
use std::io;

use super::colours::Colours;
use super::queries::{self, Query};
use super::{COMMAND_START_MS, Ending, Errand, Viewer};
use crate::server::reactor::{ConnectionId, HarnessId, Reactor, Task};
use crate::server::snapshot::{self, Inherited, Kept};

/// The least time between two looks at a viewer's session.
const LOOK_GAP_MS: u64 = 40;

fn look_by(viewer: &mut Viewer, at: u64, reactor: &mut Reactor) {
    if viewer.bearings.due.is_none_or(|due| at < due) {
        viewer.bearings.due = Some(at);
        reactor.wake(Task::Viewer(viewer.connection));
    }
}

#[derive(Default)]
pub struct Viewers {
    all: Vec<Viewer>,
    pub errands: Vec<Errand>,
    pub colours: Colours,
}

impl Viewers {
    fn place(&self, connection: ConnectionId) -> Option<usize> {
        self.all.iter().position(|viewer| viewer.connection == connection)
    }

    pub fn get(&self, connection: ConnectionId) -> Option<&Viewer> {
        self.place(connection).map(|at| &self.all[at])
    }

    pub fn get_mut(&mut self, connection: ConnectionId) -> Option<&mut Viewer> {
        self.place(connection).map(|at| &mut self.all[at])
    }

    /// It becomes the latest.
    pub fn add(&mut self, viewer: Viewer) {
        self.all.push(viewer);
    }

    pub fn remove(&mut self, connection: ConnectionId) -> Option<Viewer> {
        self.place(connection).map(|at| self.all.remove(at))
    }

    /// Returns whether it has overtaken another viewer of one of its harnesses.
    pub fn make_latest(&mut self, connection: ConnectionId) -> bool {
        let Some(at) = self.place(connection) else { return false };
        let is_rival = |other: &Viewer| self.all[at].shape.windows().any(|it| other.shows(it));
        let overtakes = self.all[at + 1..].iter().any(is_rival);
        self.all[at..].rotate_left(1);
        overtakes
    }

    pub fn all(&self) -> impl Iterator<Item = &Viewer> {
        self.all.iter()
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Viewer> {
        self.all.iter_mut()
    }

    pub fn of(&self, harness: HarnessId) -> impl DoubleEndedIterator<Item = &Viewer> {
        self.all.iter().filter(move |viewer| viewer.shows(harness))
    }

    pub fn of_mut(&mut self, harness: HarnessId) -> impl Iterator<Item = &mut Viewer> {
        self.all.iter_mut().filter(move |viewer| viewer.shows(harness))
    }

    pub fn connections_of(&self, harness: HarnessId) -> Vec<ConnectionId> {
        self.of(harness).map(|viewer| viewer.connection).collect()
    }

    /// Those of a harness's viewers that may type, the latest first.
    pub fn writers(&self, harness: HarnessId) -> impl Iterator<Item = &Viewer> {
        self.of(harness).rev().filter(|viewer| !viewer.options.read_only)
    }

    /// The one whose size the harness takes.
    pub fn lead(&self, harness: HarnessId) -> Option<&Viewer> {
        self.writers(harness).next().or_else(|| self.of(harness).next_back())
    }

    pub fn live_mut(&mut self, harness: HarnessId) -> Option<&mut Viewer> {
        self.of_mut(harness).find(|viewer| viewer.view.is_live())
    }

    /// The writer of a harness, if it takes what the program has for the terminal itself.
    pub fn relaying_mut(&mut self, harness: HarnessId) -> Option<&mut Viewer> {
        self.of_mut(harness)
            .filter(|it| !it.options.read_only)
            .last()
            .filter(|it| it.takes_relays())
    }

    /// Whether the keys of any viewer go to it.
    pub fn is_focus(&self, harness: HarnessId) -> bool {
        self.writers(harness).any(|viewer| viewer.focus() == harness)
    }

    /// Leaves a program's query to its live terminal, or asks a painted one by `sequence` if there is
    /// one, or else takes the emulator's answer. Returns what the program is to be sent now.
    pub fn ask(&mut self, harness: HarnessId, query: Query, sequence: &str, now: u64) -> Vec<u8> {
        let asked = if let Some(viewer) = self.live_mut(harness) {
            viewer.tty.pass_query(harness, query, now);
            viewer.connection
        } else if let Some(viewer) = self.relaying_mut(harness).filter(|_| !sequence.is_empty()) {
            viewer.tty.relay_query(harness, query, sequence, now);
            viewer.connection
        } else {
            let all = self.all.iter_mut().map(|viewer| &mut viewer.tty.queries);
            return queries::answer(all, harness, &query.answer, now);
        };
        // Two terminals would not answer in order.
        let others = self.all.iter_mut().filter(|viewer| viewer.connection != asked);
        others.flat_map(|viewer| viewer.tty.queries.hand_over(harness, now)).collect()
    }

    /// Something that a status line tells of may have changed, in any harness.
    pub fn note_change(&mut self, reactor: &mut Reactor) {
        for viewer in self.all.iter_mut().filter(|viewer| viewer.has_commands()) {
            let soon = viewer.bearings.last_look + LOOK_GAP_MS;
            look_by(viewer, soon, reactor);
        }
    }

    /// A window of this session has written something, as one does when another command starts in it.
    pub fn note_output(&mut self, session: &str, reactor: &mut Reactor) {
        for viewer in self.all.iter_mut().filter(|it| it.bearings.session == session) {
            if viewer.shape.has_status() || viewer.shape.is_split() {
                viewer.bearings.last_output = Some(reactor.now());
                look_by(viewer, reactor.now() + COMMAND_START_MS[0], reactor);
            }
        }
    }

    /// The harness has no more to show.
    pub fn end(&mut self, harness: HarnessId, ending: Ending) {
        for viewer in self.of_mut(harness).filter(|viewer| viewer.focus() == harness) {
            viewer.ending = Some(ending);
        }
    }

    /// The harness runs again, so those that a question has kept from leaving can stay.
    pub fn go_on(&mut self, harness: HarnessId) {
        for viewer in self.of_mut(harness).filter(|it| it.focus() == harness && it.is_asked()) {
            viewer.ending = None;
        }
    }

    pub fn save(&self, kept: &mut Kept) -> Vec<snapshot::Viewer> {
        self.all.iter().map(|viewer| viewer.save(kept)).collect()
    }

    pub fn restore(
        saved: Vec<snapshot::Viewer>,
        errands: Vec<snapshot::Errand>,
        colours: BTreeMap<String, String>,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let viewers = saved.into_iter().map(|viewer| Viewer::restore(viewer, reactor, inherited));
        let errands = errands.into_iter().map(Errand::restore).collect();
        Ok(Self { all: viewers.collect::<io::Result<_>>()?, errands, colours: Colours(colours) })
    }
}
