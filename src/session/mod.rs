//! What a viewer can be told to do, where that takes it, and how it is shown where it is. No I/O
//! and no clock.

mod command;
mod frame;
mod identify;
mod keymap;
pub mod layout;
mod navigation;
mod prompt;
mod shelf;
mod status;
mod words;

pub use command::{Axis, Command, Direction, Page, Target};
pub use frame::{blank_borders, borders, caption, divider};
pub use identify::identify;
pub use keymap::Keymap;
pub use layout::{Layout, Region};
pub use navigation::{Navigation, Window, hidden, is_listed};
pub use prompt::{Prompt, Typed};
pub use shelf::{Shelf, Shelved};
pub use status::{Bar, Line, StatusRows, Tab, bare_message_row, message_row};
pub use words::{READ_ONLY, question};
