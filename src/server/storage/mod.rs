//! What the server keeps on disk: the state file, logs and scratch folders.

mod agents;
pub mod folders;
pub mod journal;
mod sink;
mod spool;
mod store;

pub use agents::AgentChoice;
pub use sink::{Kind, Sink};
pub use spool::Spool;
pub use store::{Opened, Refusal, Store};
