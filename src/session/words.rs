//! What the server and the client's own screens both say to a user.

use crate::text;

/// The notice for a command that a read-only viewer may not give.
pub const READ_ONLY: &str = "this viewer is read-only";

/// Asks whether to do something to a harness. A long name leaves room for the rest.
pub fn question(verb: &str, name: &str, cols: usize) -> String {
    format!("{verb} {}? (y/n)", text::cut(name, cols.saturating_sub(verb.len() + 9)))
}
