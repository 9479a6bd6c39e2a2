//! The poller, the timers and queued descriptors. It knows what it wakes only by number.

mod agenda;
mod channel;
mod poller;
mod signals;
mod task;

pub use agenda::earliest;
pub use channel::{Channel, Read, Readiness};
pub use poller::Reactor;
pub use signals::{Signal, Signals};
pub use task::{ConnectionId, HarnessId, Port, Task};
