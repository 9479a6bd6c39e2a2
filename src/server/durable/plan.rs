//! What is left to do of applying a file, and what has been done.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::config::definition::Definition;
use crate::protocol::reply::Applied;
use crate::server::harness::{Environment, Owner};
use crate::server::reactor::HarnessId;

#[derive(Default)]
pub struct Plan {
    pub steps: VecDeque<Step>,
    pub changes: Changes,
}

pub enum Step {
    Remove {
        id: HarnessId,
        /// Others that are being removed depend on it.
        has_dependents: bool,
    },
    Define(Rc<Origin>, Box<Definition>),
    /// By its full name, and even if a user has stopped it.
    Start {
        name: String,
        /// It was not named, so a job that is done need not run again.
        is_dependency: bool,
    },
    DropUnclaimedRecords,
}

/// What the harnesses of one file have in common.
pub struct Origin {
    pub owner: Owner,
    pub environment: Environment,
}

/// What applying a file has done.
#[derive(Default)]
pub struct Changes {
    pub report: Applied,
    /// The report is due once these have settled.
    pub awaited: Vec<HarnessId>,
}
