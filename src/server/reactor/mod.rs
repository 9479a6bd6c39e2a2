//! The poller, the timers, queued descriptors, and threads for what can block. It knows what it
//! wakes only by number.

mod agenda;
mod channel;
mod poller;
mod room;
mod signals;
mod task;
mod workers;

pub use agenda::earliest;
pub use channel::{Channel, Read, Readiness};
pub use poller::Reactor;
pub use room::RoomWatch;
pub use signals::Signals;
pub use task::{ConnectionId, HarnessId, Port, Task};
pub use workers::{MOMENT, Pending, Workers, lock};
