//! GNU screen's command language and its format strings. No I/O and no clock.
//!
//! A line from a file, `-X`, a key or the prompt is split into words (`words`), and the words are
//! read as an `Order` (`order`). Those that last change a session's `Profile` (`profile`).

mod format;
pub mod keys;
mod line;
mod order;
mod pen;
mod profile;
mod vocabulary;
mod window;
pub mod words;

pub use format::{Facts, Listed, Time, draw, has_escape, plain, window_list};
pub use order::{Amount, NewWindow, Order, Regions, Setting};
pub use profile::{USUAL_CAPTION, apply, check_size, status_rows, variable};
pub use vocabulary::{is_command, not_offered};
pub use window::prepare;

#[cfg(test)]
mod tests;
