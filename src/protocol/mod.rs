//! Frames and messages, as `man/harness-protocol.7` describes them. No I/O.
//!
//! Fields are only ever added, and unknown ones are ignored.

pub mod activity;
mod attach;
mod conversation;
mod event;
pub mod far_link;
pub mod frame;
mod hello;
mod info;
mod log_notes;
mod loop_death;
pub mod message;
pub mod payload;
mod profile;
pub mod reply;
pub mod request;
pub mod send;

pub use attach::{Attach, Close, Commands, Reason, Trail, Visit};
pub use conversation::Conversation;
pub use event::{Change, Event};
pub use hello::{ALSO_STARTED, ClientHello, PROTO_VERSION, ServerHello, VERSION, same_major};
pub use info::{CANNOT_SAVE, Info, Provenance, RunState, START_UNDER_WAY, Status};
pub use log_notes::{LogNote, LogPart, LogSplitter};
pub use loop_death::{is_loop_death, loop_died};
pub use profile::{Backtick, Profile, Zombie};
pub use reply::Reply;
pub use request::{Operation, Request};
