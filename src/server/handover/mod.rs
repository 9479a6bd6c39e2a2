//! Replacing the server's binary while everything runs on.
//!
//! Children and descriptors survive `exec`, and the rest crosses as a snapshot, in a file that has
//! no name. First a child runs the new binary on such a file, and only if that loads it does the
//! server commit.

mod convert;
mod successor;
#[cfg(test)]
mod tests;
mod upgrade;

pub use successor::{Role, check, role, take_over};
pub use upgrade::Upgrade;
