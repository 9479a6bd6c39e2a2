//! Harnesses that outlive the server: those of projects and of the global file.
//!
//! `stored.rs` has what is stored of them, `apply.rs` makes the running ones match a file, and
//! `files.rs` decides when.

mod apply;
mod files;
mod plan;
mod records;
mod stored;

pub use plan::Changes;
pub use stored::Durable;
