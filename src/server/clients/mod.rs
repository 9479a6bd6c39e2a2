//! The socket and its connections: taking frames in, and sending answers and events out.

mod caller;
mod connection;
mod listener;
mod table;

pub use caller::Caller;
pub use listener::{Listener, refuse};
pub use table::Clients;
