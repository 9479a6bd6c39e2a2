//! Frames and messages, as `man/harness-protocol.7` describes them. No I/O.

pub mod frame;
pub mod key;
mod messages;

pub use messages::*;
