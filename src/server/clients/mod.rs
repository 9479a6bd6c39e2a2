//! The socket and its connections: taking frames in, and sending answers and events out.

mod caller;
mod connection;
mod current;
mod listener;
mod outbox;
mod table;

pub use caller::Caller;
pub use current::{Current, Listing, Stage};
pub use listener::{Listener, refuse};
pub use outbox::Piece;
pub use table::Clients;
