//! The keeper: the server's small process, which is the parent of every program and of the loop.
//!
//! It does almost nothing, so that it cannot fail. It starts, signals and reaps programs, and holds
//! records that it never reads, each with copies of some of the loop's descriptors. If the loop
//! dies it forks another, which is born with those records. It is on no byte's path.

mod backoff;
mod launch;
mod link;
mod messages;
mod programs;
mod succession;
mod watch;

pub use launch::OUT_OF_ROOM;
pub use link::{Link, Record};
pub use messages::{Death, Key, Launch, News, Order, Progress, Run};
pub use succession::{HANDOVER_VERSION, check_handover_version, inherited_handover};
pub use watch::{Birth, Keeper, Outcome};
