//! Outliving a death of the loop: the records that the keeper is given, and a new loop from them.
//!
//! They hold who runs and who watches, and each screen. They do not hold history, or any request.

mod keeping;
mod rebuild;

pub use keeping::Keeping;
pub use rebuild::rebuild;
