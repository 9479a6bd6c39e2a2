//! Kept sessions: scratchpads that their user has chosen to have stored.
//!
//! `archive.rs` has them all, `saving.rs` decides when each is written, `draft.rs` what is written,
//! and `revival.rs` brings them back.

mod archive;
mod draft;
mod revival;
mod saving;

pub use archive::Archive;
pub use revival::{restore_histories, revive};
