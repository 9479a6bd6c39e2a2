//! What the server keeps on disk: the state file, logs and scratch folders.

pub mod folders;
pub mod journal;
mod rotating;
mod store;

pub use rotating::RotatingFile;
pub use store::{Refusal, Store};
