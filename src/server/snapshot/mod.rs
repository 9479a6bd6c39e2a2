//! The server written down as plain data, for another build to take up.
//!
//! No live structure derives serde. Each has a `save` and a `restore` that convert to and from the
//! types here, so it can change freely. A change here is a change of format: give a new field a
//! default, or else raise `VERSION` and migrate, as `v1.rs` does. Times are milliseconds on the
//! monotonic clock, which runs on across an `exec`.

mod activity;
mod bulk;
mod descriptors;
mod file;
mod harness;
mod record;
mod resuming;
mod server;
mod shared;
mod stash;
mod v1;
mod viewer;

pub use activity::*;
pub use bulk::Bulk;
pub use descriptors::{BulkGoes, Inherited, Kept};
pub use file::{Draft, HANDOVER_VARIABLE, Loaded, has_keeper, read};
pub use harness::*;
pub use record::*;
pub use resuming::*;
pub use server::*;
pub use shared::*;
pub use viewer::*;
