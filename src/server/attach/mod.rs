//! Where viewers meet harnesses: arriving, typing, commands, moving and leaving.

mod activity_line;
mod arrange;
mod arrive;
mod bearings;
mod commands;
mod depart;
mod lead;
mod nesting;
mod orders;
mod output;
mod pointer;
mod regions;
mod resuming;
mod screen_alerts;
mod screen_lines;
mod screen_windows;
mod shell;
mod travel;
mod typing;

pub use arrange::resize;
pub use arrive::{attach, resume};
pub use commands::{finish_chores, run_for_client};
pub use depart::{detach, detach_all};
pub use output::refresh_all;
pub use typing::give_turn;
