//! Replacing the server's binary while everything runs on.
//!
//! Children and descriptors survive `exec`, and the rest crosses as a snapshot, in a file that has
//! no name. First a child runs the new binary on such a file, and only if that loads it does the
//! loop commit. Histories move into the file in turns before the `exec`, and out of it after. The
//! keeper follows once the new loop runs, so a binary that fails after its `exec` is only a death of
//! the loop.

mod convert;
mod histories;
mod successor;
#[cfg(test)]
mod tests;
mod upgrade;

pub use convert::{restore, save_core};
pub use histories::HistoryMove;
pub use successor::{Role, check, keeper_followed, role, take_over};
pub use upgrade::Upgrade;
