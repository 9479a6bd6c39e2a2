//! screen's commands that are waiting for a file, which a thread reads or writes.
//!
//! Nothing here is kept over an upgrade: the commands that were still to follow are dropped.

use std::collections::VecDeque;
use std::fs::File;
use std::path::PathBuf;

use super::reactor::{ConnectionId, HarnessId, Pending};
use crate::error::Result;
use crate::screenrc::Order;
use crate::terminal::Transcript;

pub enum Step {
    Order(Order),
    /// The window that the next steps are about.
    About(HarnessId),
    /// For the viewer, if there is one.
    Tell(String),
    TakeLog(Result<File>),
    /// The next piece of a hardcopy with history.
    CopyHistory(Transcript, File, PathBuf),
}

pub struct Chore {
    /// Gives the steps that come before the rest.
    pub work: Option<Pending<Result<Vec<Step>>>>,
    pub rest: VecDeque<Step>,
    pub window: HarnessId,
    /// Of whoever gave the orders.
    pub connection: ConnectionId,
    pub viewer: Option<ConnectionId>,
    /// How many more orders they may run.
    pub allowance: usize,
}
