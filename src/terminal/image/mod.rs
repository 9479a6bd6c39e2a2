//! Images in kitty's protocol, as sixels and in iTerm2's protocol.
//!
//! They are kept as the strings that came, and only their size is read. `../imaging.rs` gives them
//! their place on the screen.

mod format;
pub mod iterm;
pub mod kitty;
mod paint;
mod picture;
mod saved;
mod sixel;
mod spot;
mod store;

pub use format::{Format, Formats, Graphics};
pub use paint::{ImagePaint, Piece};
pub use picture::{Incoming, Picture};
pub use saved::SavedImages;
pub use spot::{Extent, Spot};
pub use store::{Images, Placement};
