//! Reaching or starting the server, making requests, and lending it the terminal.

mod action;
mod agent;
mod connection;
mod lend;
mod locale;
mod patience;
mod response;
mod scope;
mod scratch;
mod sessions;
mod signals;
mod start;
mod stored;
mod tty;

pub use action::Action;
pub use agent::Agent;
pub use connection::{Client, Wants, not_running, server_lost, too_old_for};
pub use lend::{Departure, lend};
pub use locale::locale_warning;
pub use patience::within;
pub use response::{Answer, Response};
pub use scratch::{leave_status_row, scratch_run, surroundings, use_serial};
pub use sessions::{by_session, in_session_order};
pub use signals::Signals;
pub use start::{connect_or_start, detach_if_asked, own_binary};
pub use stored::{connect_to_look, connect_to_stored, find_stored};
pub use tty::{Tty, ended_by};
