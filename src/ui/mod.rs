//! What the client draws itself, on the alternate screen: the picker, the pager and short dialogs.

mod captions;
mod colour;
mod dialog;
mod document;
mod history;
mod keys;
mod listing;
mod others;
mod pager;
mod picker;
mod preview;
mod roster;
mod screen;
mod search;
mod viewer;
mod words;

pub use captions::{Captions, host_caption, with_foreground};
pub use colour::{activity_colour, state_colour};
pub use dialog::{confirm, list_keys, tell};
pub use pager::{Paged, page};
pub use picker::{Choice, pick};
pub use screen::Screen;
pub use viewer::Viewer;
