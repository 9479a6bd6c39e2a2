//! What a viewer can be told to do, and where that takes it. No I/O and no clock.

mod command;
mod navigation;

pub use command::{Command, Page, READ_ONLY, Target, question};
pub use navigation::{Navigation, Window};
