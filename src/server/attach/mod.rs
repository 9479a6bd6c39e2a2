//! Where viewers meet harnesses: arriving, typing, commands, moving and leaving.

mod arrange;
mod arrive;
mod bearings;
mod commands;
mod depart;
mod errands;
mod lead;
mod nesting;
mod output;
mod pointer;
mod regions;
mod shell;
mod travel;
mod typing;

pub use arrange::resize;
pub use arrive::{attach, resume};
pub use depart::{detach, detach_all};
pub use output::refresh_all;
pub use typing::give_turn;
