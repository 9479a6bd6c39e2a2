//! What outlives the server in the state folder, beside `state.json`: kept sessions and output logs.
//!
//! Every call here can block, so the server makes them on threads. With no server running, a client
//! reads the same files through `reader.rs`.

mod capture;
mod catalog;
pub mod file;
pub mod kept_folder;
mod logs;
pub mod reader;
pub mod record;
mod rotating;

pub use capture::capture_without_text;
pub use catalog::Catalog;
pub use logs::{DURABLE_SIZE, log_path};
pub use rotating::{Place, RotatingFile};
