//! What a harness works with: the loop, its clients and viewers, the keeper, and the places on disk.

use super::alerts::Alerts;
use super::clients::Clients;
use super::keeper_link::KeeperLink;
use super::reactor::Reactor;
use super::storage::journal;
use super::viewer::Errand;
use super::viewer::table::Viewers;
use super::witness::Witness;
use crate::config::paths::Paths;
use crate::keeper::Key;
use crate::protocol::{Change, Close, Event};
use crate::sys::spawn::ProcessDefaults;

pub struct Services {
    pub reactor: Reactor,
    pub clients: Clients,
    pub viewers: Viewers,
    pub alerts: Alerts,
    pub keeper: KeeperLink,
    pub witness: Witness,
    pub paths: Paths,
    /// Those that the server started with, before it changed its own.
    pub defaults: ProcessDefaults,
}

impl Services {
    pub fn now(&self) -> u64 {
        self.reactor.now()
    }

    /// Tells the subscribers of a change in the harness with this name.
    pub fn emit(&mut self, name: &str, change: Change) {
        self.clients.emit(&Event { name, change }, &mut self.reactor);
        self.viewers.note_change(&mut self.reactor);
    }

    /// Lets the clients of these errands go, with this close; see `viewer/errand.rs`.
    pub fn end_errands(&mut self, why: &Close, is_over: impl Fn(&Errand) -> bool) {
        for Errand { client, name, .. } in self.viewers.errands.extract_if(.., |it| is_over(it)) {
            self.clients.send_close(client, &Close { name, ..why.clone() });
            self.keeper.mark(Key::Server);
        }
    }

    pub fn log(&self, message: &str) {
        journal::write_from_loop(&self.paths, message, self.reactor.workers());
    }
}
