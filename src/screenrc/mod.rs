//! GNU screen's command language and its format strings. No I/O and no clock.
//!
//! A line from a file, `-X`, a key or the prompt is split into words (`words`), and the words are
//! read as an `Order` (`parse`). Those that last change a session's `Profile` (`profile`).

mod dialect;
mod facts;
mod format;
pub mod keys;
mod line;
mod order;
mod parse;
mod pen;
mod profile;
mod qualifiers;
mod vocabulary;
mod window;
pub mod words;

pub use dialect::Dialect;
pub use facts::{Facts, Listed, Time, window_list};
pub use format::{draw, has_escape, plain};
pub use order::{Amount, Layouts, NewWindow, Order, Regions, Setting};
pub use profile::{USUAL_CAPTION, apply, check_size, silence_wait_s, status_rows, variable};
pub use vocabulary::{is_command, not_offered};
pub use window::{buffer_file, hardcopy_file, log_file, prepare};

#[cfg(test)]
mod tests;
