//! Harnesses that outlive the server: those of projects and of the global file.
//!
//! `stored.rs` has what is stored of them, `apply.rs` makes the running ones match a file, and
//! `files.rs` decides when.

mod apply;
mod files;
mod records;
mod stored;

pub use apply::Changes;
pub use stored::Durable;
