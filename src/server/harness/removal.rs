//! Removing a harness: it is stopped first, and gives up its name and its files once it is at rest.

use super::{Harness, Owner, Registration};
use crate::error::{Code, Error, Result};
use crate::keeper::Key;
use crate::protocol::Change;
use crate::server::reactor::Task;
use crate::server::services::Services;
use crate::server::storage::folders::{self, Removal};
use crate::supervisor::lifecycle::{Event, Leftovers};

impl Harness {
    /// Whether a user may remove it.
    pub fn check_removable(&self) -> Result<()> {
        if self.owner == Owner::Config {
            let name = self.name();
            let message =
                format!("{name} is defined in the global config file, and cannot be removed");
            return Err(Error::new(Code::NotRemovable, message)
                .next("stop it, or take it out of that file and run `harness reload`"));
        }
        Ok(())
    }

    /// Stops it, and has it forgotten.
    pub fn remove(&mut self, grace_ms: u64, services: &mut Services) {
        self.remove_in_turn(grace_ms, false, services);
    }

    pub fn remove_in_turn(&mut self, grace_ms: u64, has_dependents: bool, services: &mut Services) {
        self.registration = Registration::Leaving;
        // As when a terminal is closed, a job under `nohup` outlives a scratchpad that has exited.
        if self.is_scratch() && self.life.is_at_rest() {
            self.life.leftovers = Leftovers::None;
        }
        self.on_in_turn(Event::Stop { grace_ms }, has_dependents, services);
    }

    /// Stops a scratchpad for a reason that is not its user's. One that is kept stays.
    pub fn end_unasked(&mut self, grace_ms: u64, services: &mut Services) {
        if self.kept.is_none() {
            self.remove(grace_ms, services);
        } else {
            self.on(Event::Stop { grace_ms }, services);
        }
    }

    pub(super) fn is_due_to_go(&self) -> bool {
        matches!(self.registration, Registration::Leaving | Registration::UntilExit)
            && self.life.is_at_rest()
            && !self.turn.holds_stop()
    }

    /// Gives up its name and its files, if it is to be forgotten and has stopped. Returns whether
    /// it did so now.
    pub(super) fn forget_if_done(&mut self, services: &mut Services) -> bool {
        if !self.is_due_to_go() {
            return false;
        }
        self.registration = Registration::Gone;
        services.keeper.mark(Key::Harness(self.id().0));
        self.cleaner = Removal::begin(&services.paths, &self.scratch_dir);
        // Taken, so that a viewer that is still leaving cannot make it again.
        folders::unlink_agent(&services.paths, &std::mem::take(&mut self.agent_link));
        self.console.logs.remove(services.now());
        // Answers the captures that wait for a change.
        self.console.revision += 1;
        services.reactor.wake(Task::Harness(self.id()));
        if self.is_announced() {
            services.emit(self.name(), Change::HarnessRemoved);
        }
        true
    }
}
