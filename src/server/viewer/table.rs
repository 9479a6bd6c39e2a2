//! The viewers together, in the order in which they last attached, resized or typed.
//!
//! Of a harness's viewers, the last that may write sets the size and is the only one that can be
//! live. So a dead link never pins either.

use std::io;

use super::{Ending, Viewer};
use crate::server::reactor::{ConnectionId, HarnessId, Reactor};
use crate::server::snapshot::{self, Inherited, Kept};

#[derive(Default)]
pub struct Viewers(Vec<Viewer>);

impl Viewers {
    fn place(&self, connection: ConnectionId) -> Option<usize> {
        self.0.iter().position(|viewer| viewer.connection == connection)
    }

    pub fn get(&self, connection: ConnectionId) -> Option<&Viewer> {
        self.place(connection).map(|at| &self.0[at])
    }

    pub fn get_mut(&mut self, connection: ConnectionId) -> Option<&mut Viewer> {
        self.place(connection).map(|at| &mut self.0[at])
    }

    /// It becomes the latest.
    pub fn add(&mut self, viewer: Viewer) {
        self.0.push(viewer);
    }

    pub fn remove(&mut self, connection: ConnectionId) -> Option<Viewer> {
        self.place(connection).map(|at| self.0.remove(at))
    }

    /// Returns whether it has overtaken another viewer of its harness.
    pub fn make_latest(&mut self, connection: ConnectionId) -> bool {
        let Some(at) = self.place(connection) else { return false };
        let overtakes = self.0[at + 1..].iter().any(|other| other.shows == self.0[at].shows);
        self.0[at..].rotate_left(1);
        overtakes
    }

    pub fn all(&self) -> impl Iterator<Item = &Viewer> {
        self.0.iter()
    }

    pub fn of(&self, harness: HarnessId) -> impl DoubleEndedIterator<Item = &Viewer> {
        self.0.iter().filter(move |viewer| viewer.shows == harness)
    }

    pub fn of_mut(&mut self, harness: HarnessId) -> impl Iterator<Item = &mut Viewer> {
        self.0.iter_mut().filter(move |viewer| viewer.shows == harness)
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

    /// The harness has no more to show.
    pub fn end(&mut self, harness: HarnessId, ending: Ending) {
        for viewer in self.of_mut(harness) {
            viewer.ending = Some(ending);
        }
    }

    /// The harness runs again, so those that a question has kept from leaving can stay.
    pub fn go_on(&mut self, harness: HarnessId) {
        for viewer in self.of_mut(harness).filter(|viewer| viewer.is_asked()) {
            viewer.ending = None;
        }
    }

    pub fn save(&self, kept: &mut Kept) -> Vec<snapshot::Viewer> {
        self.0.iter().map(|viewer| viewer.save(kept)).collect()
    }

    pub fn restore(
        saved: Vec<snapshot::Viewer>,
        reactor: &Reactor,
        inherited: &mut Inherited,
    ) -> io::Result<Self> {
        let viewers = saved.into_iter().map(|viewer| Viewer::restore(viewer, reactor, inherited));
        viewers.collect::<io::Result<_>>().map(Self)
    }
}
