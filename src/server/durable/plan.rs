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
    Remove(HarnessId),
    Define(Rc<Origin>, Box<Definition>),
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
