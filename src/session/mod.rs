//! What a viewer can be told to do, and where that takes it. No I/O and no clock.

mod command;
mod navigation;
mod words;

pub use command::{Command, Page, Target};
pub use navigation::{Navigation, Window};
pub use words::{READ_ONLY, question};
