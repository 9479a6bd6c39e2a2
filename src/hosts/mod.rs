//! Many machines as one list.
//!
//! A `Fleet` has a `Host` for each. A host's `link` is one ssh, on a thread of its own, so none can
//! delay another. At its far end the `bridge` carries the protocol between stdio and the server.
//! All that comes back is untrusted until `message` has bounded it.

mod address;
pub mod bridge;
mod condition;
mod fleet;
mod host;
mod link;
mod message;
mod preview;

pub use address::Address;
pub use condition::{Condition, State};
pub use fleet::Fleet;
pub use host::{Host, Purpose};
pub use message::inert_json;
